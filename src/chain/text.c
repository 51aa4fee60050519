/* The characters of a chain: where they stand, and which of them mean nothing.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "chain/text.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define EXCERPT_CHARACTERS 40

FkPosition fk_text_advance (FkPosition position, const char *from, const char *to)
{
  for (const char *p = from; p < to; p = g_utf8_next_char (p)) {
    if (*p == '\n' && position.line > 0)
      position = (FkPosition){ position.line + 1, 1 };
    else
      position.column++;
  }
  return position;
}

char *fk_position_describe (FkPosition position)
{
  if (position.line == 0)
    return g_strdup_printf ("column %u", position.column);
  return g_strdup_printf ("line %u, column %u", position.line, position.column);
}

char *fk_text_excerpt (const char *from, const char *to)
{
  const char *p = from;

  for (guint n = 0; p < to && n < EXCERPT_CHARACTERS && *p != '\n'; n++)
    p = g_utf8_next_char (p);
  return g_strdup_printf ("%.*s%s", (int) (p - from), from, p < to ? "..." : "");
}

const char *fk_text_skip_word (const char *p, char joiner)
{
  if (!fk_text_starts_word (*p))
    return p;
  while (g_ascii_isalnum (*p) || *p == '_' || *p == joiner)
    p++;
  return p;
}

/* Text copied from a web page brings no-break and zero-width spaces along. */
static gboolean is_blank (gunichar c)
{
  return g_unichar_isspace (c) || c == '\v' || c == 0x200b || c == 0xfeff;
}

static const char *skip_comment (const char *p)
{
  return p + strcspn (p, "\r\n");
}

static const char *skip_blanks_and_comments (const char *p)
{
  while (*p == '#' || is_blank (g_utf8_get_char_validated (p, -1)))
    p = *p == '#' ? skip_comment (p) : g_utf8_next_char (p);
  return p;
}

/* No op starts with a quote, so one in front can only belong to a pair around the whole chain. */
static void blank_outer_quotes (char *text)
{
  char *open = (char *) skip_blanks_and_comments (text);
  if (!fk_text_is_quote (*open))
    return;

  char *candidates[] = { strrchr (open + 1, *open), strchr (open + 1, *open) };
  for (guint i = 0; i < G_N_ELEMENTS (candidates); i++) {
    if (candidates[i] && *skip_blanks_and_comments (candidates[i] + 1) == '\0') {
      *open = *candidates[i] = ' ';
      return;
    }
  }
}

/* Copies @p to @clean. Returns: whether it got to the end, rather than to a byte that is not UTF-8.
 * Comments may be in any encoding. */
static gboolean copy_blanking (const char *p, GString *clean)
{
  char quote = '\0';
  gboolean in_comment = FALSE;

  while (*p) {
    gunichar c = g_utf8_get_char_validated (p, -1);
    gboolean is_valid = g_unichar_validate (c);
    gboolean ends_line = c == '\n' || (c == '\r' && p[1] != '\n');

    in_comment = !ends_line && (in_comment || (c == '#' && !quote));
    if (!is_valid && !in_comment)
      return FALSE;

    if (!quote && (in_comment || is_blank (c))) {
      g_string_append_c (clean, ends_line ? '\n' : ' ');
    } else {
      g_string_append_unichar (clean, c);
      if (*p == quote)
        quote = '\0';
      else if (!quote && fk_text_is_quote (*p))
        quote = *p;
    }
    p = is_valid ? g_utf8_next_char (p) : p + 1;
  }
  return TRUE;
}

static FkPosition first_position (const char *clean)
{
  const char *line_break = strchr (clean, '\n');
  gboolean has_lines = line_break && *fk_text_skip_spaces (line_break) != '\0';

  return (FkPosition){ has_lines ? 1 : 0, 1 };
}

char *fk_text_clean (const char *text, gsize length, FkPosition *start, GError **error)
{
  g_autofree char *copy = g_strndup (text, length);
  g_autoptr (GString) clean = g_string_sized_new (length);
  gboolean has_nul = strlen (copy) < length;
  char *body = copy + (g_str_has_prefix (copy, BYTE_ORDER_MARK) ? strlen (BYTE_ORDER_MARK) : 0);

  blank_outer_quotes (body);
  gboolean is_utf8 = copy_blanking (body, clean);
  if (!is_utf8 || has_nul) {
    FkPosition first = { strchr (clean->str, '\n') ? 1 : 0, 1 };
    g_autofree char *where =
        fk_position_describe (fk_text_advance (first, clean->str, clean->str + clean->len));

    return fk_fail_null (error, FK_ERROR_SYNTAX,
        "the chain has %s at %s; save it as plain text in UTF-8",
        is_utf8 ? "a NUL byte" : "a byte that is not UTF-8", where);
  }

  *start = first_position (clean->str);
  return g_string_free (g_steal_pointer (&clean), FALSE);
}
