/* Escapes the bytes that a terminal or a log should not get.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "chain/message.h"

char *fk_message_escape (const char *text, gboolean keeps_lines)
{
  g_return_val_if_fail (text, NULL);

  GString *escaped = g_string_new (NULL);
  while (*text) {
    gunichar c = g_utf8_get_char_validated (text, -1);
    if (g_unichar_validate (c) && (!g_unichar_iscntrl (c) || (keeps_lines && c == '\n'))) {
      g_string_append_unichar (escaped, c);
      text = g_utf8_next_char (text);
    } else {
      g_string_append_printf (escaped, "\\x%02x", (guchar) *text++);
    }
  }
  return g_string_free (escaped, FALSE);
}

void fk_error_escape (GError **error)
{
  if (!error || !*error)
    return;
  g_autofree char *raw = (*error)->message;
  (*error)->message = fk_message_escape (raw, FALSE);
}
