/* Patterns are lines of code in which `$` and one character stand for an operand.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>
#include <string.h>

/* Appends the text of *@pattern up to its next placeholder, and moves *@pattern past that.
 * Returns: the placeholder's character, or zero at the end of the pattern */
static inline char fk_pattern_next (GString *out, const char **pattern)
{
  const char *mark = strchrnul (*pattern, '$');

  g_string_append_len (out, *pattern, mark - *pattern);
  *pattern = *mark ? mark + 2 : mark;
  return *mark ? mark[1] : '\0';
}
