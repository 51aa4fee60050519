/* Collects a grid's statements, and prints them through a language's patterns.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/grid-code.h"

#include "emit/pattern.h"

typedef struct {
  FkGridOp op;
  char *name;
  FkGridValue operands[4];
  FkGridBody *body;
  guint opening; /* For an end, the statement that began its region. */
  guint outer;   /* For such a statement, the one that began the region around it. */
  gboolean is_used;
} Statement;

struct FkGridCode {
  GArray *statements; /* The first is empty. */
  guint open;
  const FkPass *sharer;
  gboolean continues;
};

static Statement *get_statement (const FkGridCode *code, guint number)
{
  return &g_array_index (code->statements, Statement, number);
}

static void clear_statement (gpointer data)
{
  g_free (((Statement *) data)->name);
  g_free (((Statement *) data)->body);
}

FkGridCode *fk_grid_code_new (void)
{
  FkGridCode *code = g_new0 (FkGridCode, 1);

  code->statements = g_array_set_size (g_array_new (FALSE, TRUE, sizeof (Statement)), 1);
  g_array_set_clear_func (code->statements, clear_statement);
  return code;
}

void fk_grid_code_free (FkGridCode *code)
{
  g_array_unref (code->statements);
  g_free (code);
}

static gboolean is_constant (FkGridValue value)
{
  return !value.name && !value.statement;
}

static gboolean equals (FkGridValue value, gint32 number)
{
  return is_constant (value) && value.constant == number;
}

static gint32 compute (FkGridOp op, gint32 x, gint32 y)
{
  switch (op) {
    case FK_GRID_ADD:
      return (gint32) ((guint32) x + (guint32) y);
    case FK_GRID_SUB:
      return (gint32) ((guint32) x - (guint32) y);
    case FK_GRID_MUL:
      return (gint32) ((guint32) x * (guint32) y);
    case FK_GRID_MUL_HIGH:
      return (gint32) ((guint64) (guint32) x * (guint32) y >> 32);
    case FK_GRID_DIV:
      return x / MAX (y, 1);
    case FK_GRID_MIN:
      return MIN (x, y);
    case FK_GRID_MAX:
      return MAX (x, y);
    case FK_GRID_AND:
      return x & y;
    default:
      return x >> y;
  }
}

/* Returns: whether the statement needs no code, because its result is @result */
static gboolean fold (FkGridOp op, const FkGridValue operands[4], FkGridValue *result)
{
  FkGridValue x = operands[0], y = operands[1];

  if (op <= FK_GRID_SHR && is_constant (x) && is_constant (y))
    *result = (FkGridValue){ .constant = compute (op, x.constant, y.constant) };
  else if (op == FK_GRID_CHOOSE && is_constant (x) && is_constant (y))
    *result = operands[x.constant < y.constant ? 2 : 3];
  else if ((op == FK_GRID_ADD && equals (x, 0)) || (op == FK_GRID_MUL && equals (y, 0)))
    *result = y;
  else if (((op == FK_GRID_ADD || op == FK_GRID_SUB) && equals (y, 0)) ||
      ((op == FK_GRID_MUL || op == FK_GRID_DIV) && (equals (y, 1) || equals (x, 0))))
    *result = x;
  else
    return FALSE;
  return TRUE;
}

static gboolean opens_region (FkGridOp op)
{
  return op == FK_GRID_IF || op == FK_GRID_IF_SET || op == FK_GRID_FOR;
}

FkGridValue fk_grid_code_add (
    FkGridCode *code, FkGridOp op, const char *name, const FkGridValue operands[4])
{
  Statement statement = { op, .outer = code->open };
  FkGridValue result = { .statement = code->statements->len };

  if (fold (op, operands, &result))
    return result;
  if (code->continues && (op == FK_GRID_RETURN || op == FK_GRID_RETURN_UNLESS))
    statement.op = op == FK_GRID_RETURN ? FK_GRID_CONTINUE : FK_GRID_CONTINUE_UNLESS;
  statement.name = name ? g_strdup (name) : g_strdup_printf ("g%u", result.statement);
  memcpy (statement.operands, operands, sizeof statement.operands);
  g_array_append_val (code->statements, statement);
  if (opens_region (op))
    code->open = result.statement;
  return result;
}

void fk_grid_code_add_body (FkGridCode *code, const FkGridBody *body)
{
  const Statement statement = { FK_GRID_BODY, .body = g_memdup2 (body, sizeof *body) };

  statement.body->sharer = code->sharer;
  g_array_append_val (code->statements, statement);
}

void fk_grid_code_set_sharer (FkGridCode *code, const FkPass *pass)
{
  code->sharer = pass;
}

void fk_grid_code_continue_for_return (FkGridCode *code)
{
  code->continues = TRUE;
}

void fk_grid_code_end (FkGridCode *code)
{
  Statement end = *get_statement (code, code->open);

  end.op = end.op == FK_GRID_FOR ? FK_GRID_END_FOR : FK_GRID_END_IF;
  end.name = g_strdup (end.name);
  end.opening = code->open;
  code->open = end.outer;
  g_array_append_val (code->statements, end);
}

static void put_value (const FkGridCode *code, const char *prefix, FkGridValue value, GString *out)
{
  if (is_constant (value))
    g_string_append_printf (out, "%d", value.constant);
  else
    g_string_append_printf (
        out, "%s%s", prefix, value.name ?: get_statement (code, value.statement)->name);
}

static void put_statement (
    const FkGridCode *code, guint number, const FkGridSyntax *syntax, guint indent, GString *out)
{
  const Statement *s = get_statement (code, number);
  g_auto (GStrv) lines = g_strsplit (syntax->patterns[s->op], "\n", 0);

  for (char **line = lines; *line; line++) {
    const char *rest = *line;
    g_string_append_printf (out, "%*s", (int) (2 * indent), "");
    for (char name; (name = fk_pattern_next (out, &rest));) {
      if (name == 'l')
        g_string_append_printf (out, "%u", s->opening ?: number);
      else if (name == 'd')
        g_string_append_printf (
            out, "%s%s", s->op == FK_GRID_COMMENT ? "" : syntax->prefix, s->name);
      else
        put_value (code, syntax->prefix, s->operands[name - '0'], out);
    }
    g_string_append_c (out, '\n');
  }
}

void fk_grid_code_print (FkGridCode *code, const FkGridSyntax *syntax, guint indent, GString *out)
{
  for (guint i = code->statements->len - 1; i > 0; i--) {
    Statement *s = get_statement (code, i);
    s->is_used |= s->op > FK_GRID_READ_RECORD;
    for (guint k = 0; s->is_used && k < G_N_ELEMENTS (s->operands); k++)
      get_statement (code, s->operands[k].statement)->is_used = TRUE;
  }
  for (guint i = 1; i < code->statements->len; i++) {
    const Statement *s = get_statement (code, i);
    indent -= s->opening > 0;
    if (s->body)
      syntax->put_body (out, s->body, indent, syntax->data);
    else if (s->is_used)
      put_statement (code, i, syntax, indent, out);
    indent += opens_region (s->op);
  }
}
