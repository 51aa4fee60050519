/* The characters of a chain: where they stand, and which of them mean nothing.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "chain/syntax.h"

/* Returns: @text as valid UTF-8, in which comments, the quotes around the whole and every kind of
 * space outside quotes are plain spaces, one for each character, so that positions stay. Sets
 * @start to the position of its first character. */
char *fk_text_clean (const char *text, gsize length, FkPosition *start, GError **error);

/* Returns: the position of @to, given that of @from */
FkPosition fk_text_advance (FkPosition position, const char *from, const char *to);

/* Returns: the start of the text from @from to @to, short enough for a message and on one line */
char *fk_text_excerpt (const char *from, const char *to);

static inline gboolean fk_text_is_quote (char c)
{
  return c == '"' || c == '\'';
}

static inline gboolean fk_text_starts_word (char c)
{
  return g_ascii_isalpha (c) || c == '_';
}

static inline const char *fk_text_skip_spaces (const char *p)
{
  while (g_ascii_isspace (*p))
    p++;
  return p;
}

/* Returns: the end of the word at @p, which may hold @joiner too; @p if none starts there */
const char *fk_text_skip_word (const char *p, char joiner);
