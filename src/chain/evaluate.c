/* Works out constant expressions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "chain/node.h"

#include <math.h>
#include <string.h>

#include "chain/text.h"

/* Identifier, name, operands, result. Emitted launchers get the results as text, so these call only
 * the C library, and have no product and sum that a compiler could fuse to another value. As in
 * Python, a remainder has the sign of the divisor. */
#define FUNCTIONS(X)                                                              \
  X (add, "+", 2, a + b)                                                          \
  X (subtract, "-", 2, a - b)                                                     \
  X (multiply, "*", 2, (a) * (b))                                                 \
  X (divide, "/", 2, a / b)                                                       \
  X (modulo, "%", 2, (c = fmod (a, b), c != 0 && (c < 0) != (b < 0) ? c + b : c)) \
  X (power, "^", 2, pow (a, b))                                                   \
  X (negate, "neg", 1, -a)                                                        \
  X (less, "<", 2, a < b)                                                         \
  X (at_most, "<=", 2, a <= b)                                                    \
  X (greater, ">", 2, a > b)                                                      \
  X (at_least, ">=", 2, a >= b)                                                   \
  X (equal, "==", 2, a == b)                                                      \
  X (unequal, "!=", 2, a != b)                                                    \
  X (both, "and", 2, a != 0 && b != 0)                                            \
  X (either, "or", 2, a != 0 || b != 0)                                           \
  X (opposite, "not", 1, a == 0)                                                  \
  X (choose, "?:", 3, a != 0 ? b : c)                                             \
  X (min, "min", 2, a < b ? a : b)                                                \
  X (max, "max", 2, a > b ? a : b)                                                \
  X (clamp, "clamp", 3, fmin (fmax (a, b), c))                                    \
  X (mix, "mix", 3, fma (b - a, c, a))                                            \
  X (abs, "abs", 1, fabs (a))                                                     \
  X (floor, "floor", 1, floor (a))                                                \
  X (ceil, "ceil", 1, ceil (a))                                                   \
  X (round, "round", 1, nearbyint (a))                                            \
  X (sqrt, "sqrt", 1, sqrt (a))                                                   \
  X (pow, "pow", 2, pow (a, b))                                                   \
  X (exp, "exp", 1, exp (a))                                                      \
  X (log, "log", 1, log (a))                                                      \
  X (sin, "sin", 1, sin (a))                                                      \
  X (cos, "cos", 1, cos (a))                                                      \
  X (atan2, "atan2", 2, atan2 (a, b))                                             \
  X (hypot, "hypot", 2, hypot (a, b))                                             \
  X (step, "step", 2, b >= a)                                                     \
  X (smoothstep, "smoothstep", 3, (c = fmin (fmax ((c - a) / (b - a), 0), 1), c * c * (3 - 2 * c)))

#define X(id, name, n_operands, result)                   \
  static double apply_##id (double a, double b, double c) \
  {                                                       \
    return (result);                                      \
  }
FUNCTIONS (X)
#undef X

typedef struct {
  const char *name;
  guint n_operands;
  double (*apply) (double a, double b, double c);
  const char *source;
} Function;

static const Function functions[] = {
#define X(id, name, n_operands, result) { name, n_operands, apply_##id, #result },
  FUNCTIONS (X)
#undef X
};

static const Function *find_function (const char *name)
{
  for (guint i = 0; i < G_N_ELEMENTS (functions); i++)
    if (strcmp (name, functions[i].name) == 0)
      return &functions[i];
  return NULL;
}

const char *fk_function_get_source (const char *name)
{
  return find_function (name)->source;
}

/* Fails with: @what "TEXT" at column N, then @problem, which holds the remedy. */
static gboolean fail (const FkNode *node, const char *what, const char *problem, GError **error)
{
  g_autofree char *where = fk_position_describe (node->position);
  g_autoptr (GString) subject = g_string_new (what);

  if (node->text) {
    g_autofree char *text = fk_text_excerpt (node->text, node->text + strlen (node->text));
    g_string_append_printf (subject, " \"%s%s\"", node->kind == FK_NODE_LIVE ? "@" : "", text);
  }
  return fk_fail (error, FK_ERROR_ARGUMENT, "%s at %s %s", subject->str, where, problem);
}

static gboolean fail_unknown_function (const FkNode *node, GError **error)
{
  const char *names[G_N_ELEMENTS (functions) + 1] = { NULL };
  guint n = 0;

  /* The operators come first. */
  for (guint i = 0; i < G_N_ELEMENTS (functions); i++) {
    if (n > 0 || functions[i].apply == apply_min)
      names[n++] = functions[i].name;
  }
  g_autofree char *remedy = fk_suggest (node->text, names);
  g_autofree char *problem = g_strconcat ("is not known in a constant; ", remedy, NULL);
  return fail (node, "the function", problem, error);
}

typedef struct {
  FkLiveFunc *get;
  gconstpointer data;
} Lives;

static gboolean evaluate (const FkNode *node, const Lives *lives, double *value, GError **error);

static gboolean evaluate_call (
    const FkNode *node, const Lives *lives, double *value, GError **error)
{
  const Function *function = find_function (node->text);

  if (!function)
    return fail_unknown_function (node, error);

  gboolean takes_more = function->apply == apply_min || function->apply == apply_max;
  if (takes_more ? node->n_children < 2 : node->n_children != function->n_operands) {
    g_autofree char *problem = g_strdup_printf ("has %u value%s; give it %u%s", node->n_children,
        node->n_children == 1 ? "" : "s", function->n_operands, takes_more ? " or more" : "");
    return fail (node, "the function", problem, error);
  }

  double operands[3] = { 0 };
  for (guint i = 0; i < node->n_children; i++) {
    if (!evaluate (node->children[i], lives, &operands[takes_more ? MIN (i, 1) : i], error))
      return FALSE;
    if (takes_more && i > 0)
      operands[0] = function->apply (operands[0], operands[1], 0);
  }
  *value = function->apply (operands[0], operands[1], operands[2]);
  return TRUE;
}

static gboolean evaluate (const FkNode *node, const Lives *lives, double *value, GError **error)
{
  static const char *const nouns[] = {
    [FK_NODE_SIZE] = "the size",
    [FK_NODE_WORD] = "the word",
    [FK_NODE_TEXT] = "the text",
    [FK_NODE_LIVE] = "the live value",
    [FK_NODE_LIST] = "the list",
    [FK_NODE_LAUNCH_WORD] = "the term",
  };

  if (node->kind == FK_NODE_CALL)
    return evaluate_call (node, lives, value, error);
  if (node->kind == FK_NODE_LIVE && lives->get) {
    *value = lives->get (node->text, lives->data);
    return TRUE;
  }
  if (node->kind == FK_NODE_NUMBER) {
    *value = node->number;
    return TRUE;
  }
  if (node->kind == FK_NODE_WORD && strcmp (node->text, "pi") == 0) {
    *value = G_PI;
    return TRUE;
  }
  return fail (
      node, nouns[node->kind], "is not a constant number; write one like 2, 0.5 or 1/255", error);
}

double fk_node_compute (const FkNode *node, FkLiveFunc *get_live, gconstpointer data)
{
  double value = NAN;
  evaluate (node, &(Lives){ get_live, data }, &value, NULL);
  return value;
}

gboolean fk_node_evaluate (const FkNode *node, double *value, GError **error)
{
  return fk_node_evaluate_live (node, NULL, NULL, value, error);
}

gboolean fk_node_evaluate_live (
    const FkNode *node, FkLiveFunc *get_live, gconstpointer data, double *value, GError **error)
{
  const Lives lives = { get_live, data };
  if (!evaluate (node, &lives, value, error))
    return FALSE;
  if (isfinite ((float) *value))
    return TRUE;

  const FkNode whole = { .position = node->position };
  if (isfinite (*value))
    return fail (
        &whole, "the number", "is too large for a float; keep it from -3.4e38 to 3.4e38", error);
  return fail (&whole, "the expression",
      "has no finite value; look for a division by zero, an overflow, or a root or logarithm of a "
      "negative number",
      error);
}
