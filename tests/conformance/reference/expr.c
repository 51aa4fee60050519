/* The reference's ops that make new channels of a whole pixel: expr and argmax.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "chain/node.h"
#include "ops.h"

typedef struct {
  const Picture *picture;
  guint x, y, c;
} Place;

/* Gray serves as any colour. */
static const Plane *get_channel (const Picture *picture, guint c)
{
  return &picture->planes[picture->n_channels == 1 && c != ALPHA ? 0 : c];
}

static double look_up (const char *name, Place at)
{
  static const char colours[] = "rgba", others[] = "cxywhntp";
  const Picture *picture = at.picture;
  const double numbers[] = { at.c, at.x, at.y, picture->size[0], picture->size[1], 0, 0, G_PI };

  /* The reference knows only a first frame. */
  if (g_str_equal (name, "prev") || g_str_equal (name, "last"))
    name = "v";
  if (strchr (others, *name))
    return numbers[strchr (others, *name) - others];
  guint c = *name == 'v' ? at.c : (guint) (strchr (colours, *name) - colours);
  return *plane_at (get_channel (picture, c), at.x, at.y);
}

static double call (const char *name, double p, double q, double r, Place at)
{
  const Plane *plane = get_channel (at.picture, at.c);

  if (g_str_equal (name, "at"))
    return plane_interpolate (
        plane, (const double[]){ at.x + p, at.y + q }, TAPS_NEAREST, "replicate", 0);
  if (g_str_equal (name, "sample"))
    return plane_interpolate (plane, (const double[]){ p, q }, TAPS_BILINEAR, "replicate", 0);

  double t = fmin (fmax ((r - p) / (q - p), 0), 1);
  const struct {
    const char *name;
    double value;
  } results[] = { { "+", p + q }, { "-", p - q }, { "*", p * q }, { "/", p / q },
    { "%", p - q * floor (p / q) }, { "^", pow (p, q) }, { "neg", -p }, { "<", p < q },
    { "<=", p <= q }, { ">", p > q }, { ">=", p >= q }, { "==", p == q }, { "!=", p != q },
    { "and", p != 0 && q != 0 }, { "or", p != 0 || q != 0 }, { "not", p == 0 },
    { "?:", p != 0 ? q : r }, { "min", fmin (fmin (p, q), r) }, { "max", fmax (fmax (p, q), r) },
    { "clamp", fmin (fmax (p, q), r) }, { "mix", p * (1 - r) + q * r }, { "abs", fabs (p) },
    { "floor", floor (p) }, { "ceil", ceil (p) }, { "round", nearbyint (p) }, { "sqrt", sqrt (p) },
    { "pow", pow (p, q) }, { "exp", exp (p) }, { "log", log (p) }, { "sin", sin (p) },
    { "cos", cos (p) }, { "atan2", atan2 (p, q) }, { "hypot", hypot (p, q) }, { "step", q >= p },
    { "smoothstep", t * t * (3 - 2 * t) } };

  for (guint i = 0; i < G_N_ELEMENTS (results); i++) {
    if (g_str_equal (results[i].name, name))
      return results[i].value;
  }
  g_error ("the reference lacks the function \"%s\"", name);
}

static double evaluate (const FkNode *node, Place at)
{
  double operands[3] = { NAN, NAN, NAN };

  if (node->kind == FK_NODE_NUMBER)
    return node->number;
  if (node->kind == FK_NODE_WORD)
    return look_up (node->text, at);
  g_assert (node->kind == FK_NODE_CALL && node->n_children <= 3);
  for (guint i = 0; i < node->n_children; i++)
    operands[i] = evaluate (node->children[i], at);
  return call (node->text, operands[0], operands[1], operands[2], at);
}

static double reduce (const char *name, const FkNode *operand, Place at)
{
  double count = (double) at.picture->size[0] * at.picture->size[1];
  double sum = 0, squares = 0, least = INFINITY, most = -INFINITY;

  for (at.y = 0; at.y < at.picture->size[1]; at.y++) {
    for (at.x = 0; at.x < at.picture->size[0]; at.x++) {
      double value = evaluate (operand, at);
      sum += value;
      squares += value * value;
      least = fmin (least, value);
      most = fmax (most, value);
    }
  }
  if (g_str_equal (name, "std"))
    return sqrt (MAX (squares / count - pow (sum / count, 2), 0));
  if (g_str_has_suffix (name, "imum"))
    return g_str_equal (name, "minimum") ? least : most;
  return g_str_equal (name, "mean") ? sum / count : sum;
}

/* Turns the statistics in @node into numbers, from the innermost outwards. */
static void work_out_statistics (FkNode *node, Place at)
{
  static const char *const names[] = { "mean", "std", "minimum", "maximum", "sum", NULL };

  for (guint i = 0; i < node->n_children; i++)
    work_out_statistics (node->children[i], at);
  if (node->kind == FK_NODE_CALL && g_strv_contains (names, node->text)) {
    node->number = reduce (node->text, node->children[0], at);
    node->kind = FK_NODE_NUMBER;
  }
}

static void apply_expr (Picture *picture, const Op *op)
{
  guint n_channels = op->n_args > 1 ? op->n_args : picture->n_channels;
  Plane results[4];

  picture_leave_yuv (picture);
  for (guint c = 0; c < n_channels; c++) {
    g_autoptr (FkNode) node = fk_node_parse (&op->args[op->n_args > 1 ? c : 0], NULL);

    work_out_statistics (node, (Place){ picture, .c = c });
    results[c] = plane_new (pixels (picture->size[0]), pixels (picture->size[1]), 0);
    for (guint y = 0; y < picture->size[1]; y++) {
      for (guint x = 0; x < picture->size[0]; x++)
        *plane_at (&results[c], x, y) = evaluate (node, (Place){ picture, x, y, c });
    }
  }
  for (guint c = 0; c < n_channels; c++) {
    g_free (picture->planes[c].samples);
    picture->planes[c] = results[c];
  }
  picture->n_channels = n_channels;
}

static void apply_argmax (Picture *picture, const Op *op)
{
  Plane *planes = picture->planes;

  picture_to_channels (picture);
  for (gsize i = 0; i < plane_count (&planes[0]); i++) {
    guint best = 0;

    for (guint c = 1; c < picture->n_channels; c++)
      best = planes[c].samples[i] > planes[best].samples[i] ? c : best;
    planes[0].samples[i] = best;
    if (picture->n_channels == 4)
      planes[ALPHA].samples[i] = picture->white;
  }
  picture->n_channels = 1;
}

const ReferenceOp reference_expr_ops[] = {
  { "expr", apply_expr },
  { "argmax", apply_argmax },
  { 0 },
};
