/* Splits a chain into its ops and their arguments.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "chain/syntax.h"

#include <string.h>

#include "chain/text.h"

typedef struct {
  const char *p;
  /* The last place whose position was worked out. It only moves on, which keeps the time linear. */
  const char *mark;
  FkPosition mark_position;
  guint op_number;
  FkSyntaxOp *op;
  GError **error;
} Splitter;

static FkPosition move_mark (Splitter *s)
{
  s->mark_position = fk_text_advance (s->mark_position, s->mark, s->p);
  s->mark = s->p;
  return s->mark_position;
}

static char *describe_place (const Splitter *s, const char *place)
{
  return fk_position_describe (fk_text_advance (s->mark_position, s->mark, place));
}

G_GNUC_PRINTF (3, 4)
static gboolean fail (Splitter *s, FkError code, const char *format, ...)
{
  va_list args;
  va_start (args, format);
  g_autofree char *cause = g_strdup_vprintf (format, args);
  va_end (args);

  g_autofree char *where = fk_position_describe (s->op->position);
  if (!s->op->name)
    return fk_fail (s->error, code, "op %u at %s: %s", s->op_number, where, cause);
  g_autofree char *name = fk_text_excerpt (s->op->name, s->op->name + strlen (s->op->name));
  return fk_fail (s->error, code, "op %u \"%s\" at %s: %s", s->op_number, name, where, cause);
}

/* Fails with: the "C" at column N, then @problem, which holds the remedy. */
static gboolean fail_at (Splitter *s, const char *place, const char *problem)
{
  g_autofree char *where = describe_place (s, place);
  const char *quote = *place == '"' ? "'" : "\"";

  return fail (s, FK_ERROR_SYNTAX, "the %s%.*s%s at %s %s", quote,
      (int) (g_utf8_next_char (place) - place), place, quote, where, problem);
}

static gboolean is_curly_quote (const char *p)
{
  gunichar c = g_utf8_get_char (p);
  return (c >= 0x2018 && c <= 0x201f) || c == 0xab || c == 0xbb;
}

static gboolean fail_curly_quote (Splitter *s)
{
  return fail_at (s, s->p, "is a typographic quote; use a straight ' or \"");
}

static gboolean ends_op (char c)
{
  return c == '|' || c == '\0';
}

/* Moves to the comma, bar or end that closes the value. */
static gboolean skip_value (Splitter *s)
{
  const char *open[FK_MAX_BRACKET_DEPTH];
  guint depth = 0;

  for (; *s->p && (depth > 0 || (*s->p != ',' && *s->p != '|')); s->p = g_utf8_next_char (s->p)) {
    char c = *s->p;

    if (fk_text_is_quote (c)) {
      const char *close = strchr (s->p + 1, c);
      if (!close)
        return fail_at (s, s->p, "is never closed; end the text with the same quote");
      s->p = close;
    } else if (c == '(' || c == '[') {
      if (depth == FK_MAX_BRACKET_DEPTH)
        return fail (s, FK_ERROR_LIMIT, "brackets are nested past the limit of %d deep; use fewer",
            FK_MAX_BRACKET_DEPTH);
      open[depth++] = s->p;
    } else if (c == ')' || c == ']') {
      if (depth == 0)
        return fail_at (s, s->p, "closes no bracket; remove it, or open one before");
      if (*open[--depth] != (c == ')' ? '(' : '['))
        return fail_at (s, s->p, "closes a bracket of the other kind; pair ( with ) and [ with ]");
    } else if (is_curly_quote (s->p)) {
      return fail_curly_quote (s);
    }
  }
  if (depth > 0)
    return fail_at (s, open[depth - 1], "is never closed; add the closing bracket");
  return TRUE;
}

/* Starts on the colon or comma before the argument. */
static gboolean parse_arg (Splitter *s, FkSyntaxArg *arg)
{
  const char *opener = s->p;

  s->p = fk_text_skip_spaces (s->p + 1);
  const char *key_end = fk_text_skip_word (s->p, '-');
  const char *equals = fk_text_skip_spaces (key_end);
  if (key_end > s->p && equals[0] == '=' && equals[1] != '=') {
    arg->key = g_ascii_strdown (s->p, key_end - s->p);
    opener = equals;
    s->p = fk_text_skip_spaces (equals + 1);
  }
  if (*s->p == ',' || ends_op (*s->p))
    return fail_at (s, opener,
        arg->key ? "has no value after it; give one, or leave the argument out"
                 : "has no argument after it; give one, or remove it");

  const char *start = s->p;
  arg->position = move_mark (s);
  if (!skip_value (s))
    return FALSE;
  arg->text = g_strchomp (g_strndup (start, s->p - start));
  return TRUE;
}

static gboolean fail_without_name (Splitter *s)
{
  if (*s->p == '|')
    return fail (s, FK_ERROR_SYNTAX,
        "there is no op before this \"|\"; remove it (in an expression, write \"or\" for \"||\")");
  if (is_curly_quote (s->p))
    return fail_curly_quote (s);
  if (fk_text_is_quote (*s->p))
    return fail_at (s, s->p, "is not one of a pair around the whole chain; remove it");
  return fail_at (s, s->p, "cannot start an op; start with its name, as in \"mul:2\"");
}

/* Something other than a colon or a bar follows the name: guess what was meant. */
static gboolean fail_after_name (Splitter *s)
{
  const char *from = s->p, *to = from + strcspn (from, "|\n");

  while (to > from && g_ascii_isspace (to[-1]))
    to--;
  if (is_curly_quote (from))
    return fail_curly_quote (s);
  if (*from == '!' || *from == ';' || *from == ',')
    return fail_at (s, from, "does not join ops; put \"|\" between ops and \":\" before arguments");
  if (*from == '=' && strcmp (s->op->name, "ops") == 0)
    return fail (s, FK_ERROR_SYNTAX, "\"ops=\" is no part of the chain; remove it");

  if (*from == '(' && to[-1] == ')')
    to--;
  if (*from == '(' || *from == '=')
    from++;
  g_autofree char *name = fk_text_excerpt (s->op->name, s->op->name + strlen (s->op->name));
  g_autofree char *rest = fk_text_excerpt (from, to);
  return fail (s, FK_ERROR_SYNTAX, "a \":\" must come before the arguments; write \"%s:%s\"%s",
      name, g_strstrip (rest), fk_text_starts_word (*s->p) ? ", or put \"|\" between two ops" : "");
}

/* Ends on the bar or the end after the op. */
static gboolean parse_op (Splitter *s)
{
  FkSyntaxOp *op = s->op;
  const char *name_end = fk_text_skip_word (s->p, '-');

  op->position = move_mark (s);
  if (name_end == s->p)
    return fail_without_name (s);
  op->name = g_ascii_strdown (s->p, name_end - s->p);
  if (s->op_number > FK_MAX_OPS)
    return fail (s, FK_ERROR_LIMIT, "the chain is past the limit of %d ops; use fewer", FK_MAX_OPS);

  s->p = fk_text_skip_spaces (name_end);
  if (*s->p != ':' && !ends_op (*s->p))
    return fail_after_name (s);

  GArray *args = g_array_new (FALSE, FALSE, sizeof (FkSyntaxArg));
  gboolean ok = TRUE;
  while (ok && !ends_op (*s->p)) {
    FkSyntaxArg arg = { 0 };
    ok = parse_arg (s, &arg);
    g_array_append_val (args, arg);
  }
  op->n_args = args->len;
  op->args = (FkSyntaxArg *) g_array_free (args, FALSE);
  return ok;
}

FkSyntax *fk_syntax_parse (const char *text, gssize length, GError **error)
{
  if (!text) {
    text = "";
    length = 0;
  }
  gsize n_bytes = length < 0 ? strlen (text) : (gsize) length;
  if (n_bytes > FK_MAX_CHAIN_BYTES) {
    return fk_fail_null (error, FK_ERROR_LIMIT,
        "the chain is past the limit of %d KiB (%d bytes); shorten it", FK_MAX_CHAIN_BYTES / 1024,
        FK_MAX_CHAIN_BYTES);
  }

  Splitter s = { .error = error };
  g_autofree char *clean = fk_text_clean (text, n_bytes, &s.mark_position, error);
  if (!clean)
    return NULL;
  s.mark = clean;
  s.p = fk_text_skip_spaces (clean);
  /* An empty chain may have a trailing bar like any other. */
  if (*s.p == '|' && *fk_text_skip_spaces (s.p + 1) == '\0')
    s.p = "";

  GArray *ops = g_array_new (FALSE, FALSE, sizeof (FkSyntaxOp));
  gboolean ok = TRUE;
  while (ok && *s.p) {
    FkSyntaxOp op = { 0 };
    s.op = &op;
    s.op_number++;
    ok = parse_op (&s);
    g_array_append_val (ops, op);
    if (*s.p == '|')
      s.p = fk_text_skip_spaces (s.p + 1);
  }

  FkSyntax *syntax = g_new (FkSyntax, 1);
  syntax->n_ops = ops->len;
  syntax->ops = (FkSyntaxOp *) g_array_free (ops, FALSE);
  if (ok)
    return syntax;
  fk_syntax_free (syntax);
  return NULL;
}

void fk_syntax_free (FkSyntax *syntax)
{
  if (!syntax)
    return;
  for (guint i = 0; i < syntax->n_ops; i++) {
    FkSyntaxOp *op = &syntax->ops[i];

    for (guint j = 0; j < op->n_args; j++) {
      g_free (op->args[j].key);
      g_free (op->args[j].text);
    }
    g_free (op->args);
    g_free (op->name);
  }
  g_free (syntax->ops);
  g_free (syntax);
}
