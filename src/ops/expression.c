/* The operators and functions of expressions. A truth is 1 or 0.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/expression.h"

#include "ir/math.h"
#include "ops/live.h"
#include "ops/mix.h"
#include "stage/sizes.h"

#define ANY_NUMBER 0 /* Of operands: two or more. */

typedef FkValue Lower (FkBuilder *b, FkValue x, FkValue y, FkValue z);

static FkValue from_truth (FkBuilder *b, FkValue truth)
{
  FkValue one = fk_ir_float (b, 1);
  return fk_ir_select (b, truth, one, fk_ir_float (b, 0));
}

static FkValue to_truth (FkBuilder *b, FkValue x)
{
  FkInstruction in = *fk_builder_get (b, x);
  FkValue zero = fk_ir_float (b, 0), one = fk_ir_float (b, 1);

  if (in.op == FK_OP_SELECT && in.args[1] == one && in.args[2] == zero)
    return in.args[0];
  return fk_ir_not (b, fk_ir_eq (b, x, zero));
}

static FkValue negate (FkBuilder *b, FkValue x)
{
  return fk_ir_mul (b, x, fk_ir_float (b, -1));
}

/* As in Python, the result has the sign of @y. The quotient can round up to a whole number, and
 * then one @y too many is taken away. */
static FkValue modulo (FkBuilder *b, FkValue x, FkValue y)
{
  /* A large quotient has lost its last digits, but what it leaves is exact, and is divided anew. */
  FkValue rough = fk_ir_div (b, x, y);
  const FkFacts *facts = fk_builder_get_facts (b, rough);
  if (facts->low < -0x1p23 || facts->high > 0x1p23)
    x = fk_ir_fma (b, negate (b, fk_ir_round (b, rough)), y, x);

  FkValue rest = fk_ir_fma (b, negate (b, fk_ir_floor (b, fk_ir_div (b, x, y))), y, x);
  FkValue product = fk_ir_mul (b, rest, y);
  FkValue is_past = fk_ir_lt (b, product, fk_ir_float (b, 0));
  return fk_ir_select (b, is_past, fk_ir_add (b, rest, y), rest);
}

static FkValue smoothstep (FkBuilder *b, FkValue from, FkValue to, FkValue x)
{
  FkValue way = fk_ir_sub (b, x, from);
  FkValue t = fk_ir_clamp (b, fk_ir_div (b, way, fk_ir_sub (b, to, from)), 0, 1);
  FkValue minus_two = fk_ir_float (b, -2);
  FkValue slope = fk_ir_fma (b, t, minus_two, fk_ir_float (b, 3));
  return fk_ir_mul (b, fk_ir_mul (b, t, t), slope);
}

/* Identifier, name, operands, cost, result. The functions follow the operators. */
#define FUNCTIONS(X)                                                                         \
  X (add, "+", 2, 1, fk_ir_add (b, x, y))                                                    \
  X (subtract, "-", 2, 1, fk_ir_sub (b, x, y))                                               \
  X (multiply, "*", 2, 1, fk_ir_mul (b, x, y))                                               \
  X (divide, "/", 2, 4, fk_ir_div (b, x, y))                                                 \
  X (modulo, "%", 2, 10, modulo (b, x, y))                                                   \
  X (power, "^", 2, 70, fk_ir_pow (b, x, y))                                                 \
  X (negate, "neg", 1, 1, negate (b, x))                                                     \
  X (less, "<", 2, 2, from_truth (b, fk_ir_lt (b, x, y)))                                    \
  X (at_most, "<=", 2, 2, from_truth (b, fk_ir_le (b, x, y)))                                \
  X (greater, ">", 2, 2, from_truth (b, fk_ir_lt (b, y, x)))                                 \
  X (at_least, ">=", 2, 2, from_truth (b, fk_ir_le (b, y, x)))                               \
  X (equal, "==", 2, 2, from_truth (b, fk_ir_eq (b, x, y)))                                  \
  X (unequal, "!=", 2, 2, from_truth (b, fk_ir_not (b, fk_ir_eq (b, x, y))))                 \
  X (both, "and", 2, 2, from_truth (b, fk_ir_both (b, to_truth (b, x), to_truth (b, y))))    \
  X (either, "or", 2, 2, from_truth (b, fk_ir_either (b, to_truth (b, x), to_truth (b, y)))) \
  X (opposite, "not", 1, 2, from_truth (b, fk_ir_not (b, to_truth (b, x))))                  \
  X (choose, "?:", 3, 2, fk_ir_select (b, to_truth (b, x), y, z))                            \
  X (min, "min", ANY_NUMBER, 1, fk_ir_min (b, x, y))                                         \
  X (max, "max", ANY_NUMBER, 1, fk_ir_max (b, x, y))                                         \
  X (clamp, "clamp", 3, 2, fk_ir_min (b, fk_ir_max (b, x, y), z))                            \
  X (mix, "mix", 3, 2, fk_ir_fma (b, fk_ir_sub (b, y, x), z, x))                             \
  X (abs, "abs", 1, 1, fk_ir_abs (b, x))                                                     \
  X (floor, "floor", 1, 1, fk_ir_floor (b, x))                                               \
  X (ceil, "ceil", 1, 3, negate (b, fk_ir_floor (b, negate (b, x))))                         \
  X (round, "round", 1, 1, fk_ir_round (b, x))                                               \
  X (sqrt, "sqrt", 1, 4, fk_ir_sqrt (b, x))                                                  \
  X (pow, "pow", 2, 70, fk_ir_pow (b, x, y))                                                 \
  X (exp, "exp", 1, 25, fk_ir_exp (b, x))                                                    \
  X (log, "log", 1, 30, fk_ir_log (b, x))                                                    \
  X (sin, "sin", 1, 40, fk_ir_sin (b, x))                                                    \
  X (cos, "cos", 1, 40, fk_ir_cos (b, x))                                                    \
  X (atan2, "atan2", 2, 40, fk_ir_atan2 (b, x, y))                                           \
  X (hypot, "hypot", 2, 6, fk_ir_sqrt (b, fk_ir_fma (b, y, y, fk_ir_mul (b, x, x))))         \
  X (step, "step", 2, 2, from_truth (b, fk_ir_le (b, x, y)))                                 \
  X (smoothstep, "smoothstep", 3, 12, smoothstep (b, x, y, z))

#define X(id, name, n_operands, cost, result)                               \
  static FkValue lower_##id (FkBuilder *b, FkValue x, FkValue y, FkValue z) \
  {                                                                         \
    return result;                                                          \
  }
FUNCTIONS (X)
#undef X

typedef struct {
  const char *name;
  guint n_operands, cost;
  Lower *lower; /* NULL for those that read other pixels. */
} Function;

static const Function functions[] = {
#define X(id, name, n_operands, cost, result) { name, n_operands, cost, lower_##id },
  FUNCTIONS (X)
#undef X
      { "at", 2, 10 },
  { "sample", 2, 30 },
  { "mean", 1, 2 },
  { "std", 1, 2 },
  { "minimum", 1, 2 },
  { "maximum", 1, 2 },
  { "sum", 1, 2 },
};

static const Function *find_function (const char *name)
{
  for (guint i = 0; i < G_N_ELEMENTS (functions); i++)
    if (g_str_equal (functions[i].name, name))
      return &functions[i];
  return NULL;
}

gboolean fk_function_reads_pixels (const char *name)
{
  return !find_function (name)->lower;
}

static gboolean refuse_at (
    const FkNode *node, const char *cause, const char *remedy, GError **error)
{
  g_autofree char *place = fk_position_describe (node->position);
  return fk_fail (error, FK_ERROR_ARGUMENT, "%s at %s; %s", cause, place, remedy);
}

static gboolean refuse_unknown (
    const FkNode *node, const char *what, const char *const *known, GError **error)
{
  g_autofree char *cause = g_strdup_printf ("unknown %s \"%.64s\"", what, node->text);
  g_autofree char *remedy = fk_suggest (node->text, known);
  return refuse_at (node, cause, remedy, error);
}

static gboolean check_call (const FkNode *node, gboolean has_pixel, GError **error)
{
  const Function *function = find_function (node->text);

  if (!function || (!function->lower && !has_pixel)) {
    const char *names[G_N_ELEMENTS (functions)] = { NULL }, **next = names;
    for (function = find_function ("min"); function < functions + G_N_ELEMENTS (functions);
         function++)
      if (function->lower || has_pixel)
        *next++ = function->name;
    return refuse_unknown (node, "function", names, error);
  }
  if (function->n_operands == ANY_NUMBER ? node->n_children >= 2
                                         : node->n_children == function->n_operands)
    return TRUE;

  g_autofree char *cause = g_strdup_printf (
      "\"%s\" has %u value%s", node->text, node->n_children, node->n_children == 1 ? "" : "s");
  g_autofree char *remedy = function->n_operands == ANY_NUMBER
      ? g_strdup_printf (
            "give it 2 or more, or write \"%simum\" for that of the picture", node->text)
      : g_str_has_suffix (node->text, "imum")
      ? g_strdup_printf ("give it 1 for that of the picture, or write \"%.3s\"", node->text)
      : g_strdup_printf ("give it %u", function->n_operands);
  return refuse_at (node, cause, remedy, error);
}

gboolean fk_expression_check (const FkNode *node, const char *const *words, GError **error)
{
  guint number;
  char letter;

  switch (node->kind) {
    case FK_NODE_NUMBER:
      return fk_node_evaluate (node, &(double){ 0 }, error);
    case FK_NODE_LIVE:
      return TRUE;
    case FK_NODE_WORD:
      if (g_str_equal (node->text, "pi") ||
          (words &&
              (g_strv_contains (words, node->text) ||
                  fk_mix_parse_name (node->text, &number, &letter))))
        return TRUE;
      if (words)
        return refuse_unknown (node, "name", words, error);
      return refuse_at (node, "there is a word where a number belongs",
          "write a number, or @name for a live one", error);
    case FK_NODE_CALL:
      for (guint i = 0; i < node->n_children; i++)
        if (!fk_expression_check (node->children[i], words, error))
          return FALSE;
      return check_call (node, words != NULL, error);
    default:
      return refuse_at (node, "there is a list, a size or a text where a number belongs",
          "write one number", error);
  }
}

static FkValue lower_call (const FkScope *scope, const FkNode *node)
{
  const Function *function = find_function (node->text);
  FkBuilder *b = scope->lowering->b;
  FkValue args[3] = { 0 };

  for (guint i = 0; i < node->n_children; i++) {
    FkValue arg = fk_expression_lower (scope, node->children[i]);
    if (function->n_operands == ANY_NUMBER && i > 0)
      args[0] = function->lower (b, args[0], arg, 0);
    else
      args[i] = arg;
  }
  if (function->n_operands == ANY_NUMBER)
    return args[0];
  return function->lower ? function->lower (b, args[0], args[1], args[2])
                         : scope->lower_name (scope, node->text, args);
}

FkValue fk_function_lower (FkBuilder *b, const char *name, const FkValue operands[3])
{
  return find_function (name)->lower (b, operands[0], operands[1], operands[2]);
}

FkValue fk_expression_lower (const FkScope *scope, const FkNode *node)
{
  FkBuilder *b = scope->lowering->b;

  switch (node->kind) {
    case FK_NODE_NUMBER:
      return fk_ir_float (b, node->number);
    case FK_NODE_SIZE_TERM:
      return fk_size_get_float (scope->lowering, &node->number);
    case FK_NODE_LIVE:
      return fk_ir_param (b, FK_IR_F32,
          fk_lives_find_word (scope->lives, node->text, scope->width, scope->channel));
    case FK_NODE_LAUNCH_WORD:
      return fk_ir_param (b, FK_IR_F32, (guint) node->number);
    case FK_NODE_WORD:
      return g_str_equal (node->text, "pi") ? fk_ir_float (b, G_PI)
                                            : scope->lower_name (scope, node->text, NULL);
    default:
      return lower_call (scope, node);
  }
}

guint fk_expression_get_cost (const FkNode *node)
{
  guint cost = node->kind == FK_NODE_CALL ? find_function (node->text)->cost : 0;
  for (guint i = 0; i < node->n_children; i++)
    cost += fk_expression_get_cost (node->children[i]);
  return cost;
}

guint fk_expression_count (const FkNode *node, const char *name)
{
  guint count =
      (node->kind == FK_NODE_CALL || node->kind == FK_NODE_WORD) && g_str_equal (node->text, name);
  for (guint i = 0; i < node->n_children; i++)
    count += fk_expression_count (node->children[i], name);
  return count;
}
