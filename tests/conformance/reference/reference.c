/* Runs a chain's ops one after another, and hands them their arguments.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "chain/node.h"
#include "ops.h"

static const FkSyntaxArg *find_arg (const Op *op, guint index, const char *key)
{
  for (guint i = 0; i < op->n_args; i++) {
    if (op->args[i].key ? g_strcmp0 (op->args[i].key, key) == 0 : i == index)
      return &op->args[i];
  }
  return NULL;
}

const char *op_get_text (const Op *op, guint index, const char *key)
{
  const FkSyntaxArg *arg = find_arg (op, index, key);
  return arg ? arg->text : NULL;
}

static guint flatten (const FkNode *node, double numbers[MAX_NUMBERS], guint n)
{
  if (node->kind != FK_NODE_LIST && node->kind != FK_NODE_SIZE) {
    g_assert_cmpuint (n, <, MAX_NUMBERS);
    return n + fk_node_evaluate (node, &numbers[n], NULL);
  }
  for (guint i = 0; i < node->n_children; i++)
    n = flatten (node->children[i], numbers, n);
  return n;
}

guint op_get_numbers (const Op *op, guint index, const char *key, double numbers[MAX_NUMBERS])
{
  const FkSyntaxArg *arg = find_arg (op, index, key);
  g_autoptr (FkNode) node = arg ? fk_node_parse (arg, NULL) : NULL;

  return node ? flatten (node, numbers, 0) : 0;
}

double op_get_number (const Op *op, guint index, const char *key, double otherwise)
{
  double numbers[MAX_NUMBERS] = { 0 };
  return op_get_numbers (op, index, key, numbers) == 1 ? numbers[0] : otherwise;
}

double op_get_for_channel (const Op *op, guint index, const char *key, guint c, double otherwise)
{
  double numbers[MAX_NUMBERS] = { 0 };
  guint n = op_get_numbers (op, index, key, numbers);

  return n == 0 ? otherwise : numbers[n == 1 ? 0 : c];
}

gboolean op_get_boolean (const Op *op, const char *key, gboolean otherwise)
{
  const char *text = op_get_text (op, BY_NAME, key);
  return text ? strchr ("ty1", *text) != NULL : otherwise;
}

gboolean op_has_word (const Op *op, const char *word)
{
  for (guint i = 0; i < op->n_args; i++) {
    if (g_str_equal (op->args[i].text, word))
      return TRUE;
  }
  return FALSE;
}

const char *op_get_border (const Op *op, const char *otherwise)
{
  static const char *const names[] = { "constant", "replicate", "reflect", "reflect101", "wrap" };

  for (guint i = 0; i < G_N_ELEMENTS (names); i++) {
    if (op_has_word (op, names[i]))
      return names[i];
  }
  return otherwise;
}

gboolean op_get_type (const Op *op, FkType *type, guint *n_channels)
{
  for (guint i = 0; i < op->n_args; i++) {
    g_autofree char *name = g_strdup (op->args[i].text);
    char *last = name + strlen (name) - 1;

    *n_channels = 0;
    if (fk_type_find (name, type))
      return TRUE;
    *n_channels = *last - '0';
    *last = '\0';
    if (fk_type_find (name, type))
      return TRUE;
  }
  *n_channels = 0;
  return FALSE;
}

/* picture_read() does its work. */
static void apply_nothing (Picture *picture, const Op *op)
{
}

/* reference_write() does the rest of its work. */
static void quantise (Picture *picture, const Op *op)
{
  double scale = op_get_number (op, BY_NAME, "scale", 1),
         zero = op_get_number (op, BY_NAME, "zero", 0);

  if (scale == 1 && zero == 0)
    return;
  picture_leave_yuv (picture);
  for (guint c = 0; c < picture->n_channels; c++) {
    double *samples = picture->planes[c].samples;
    for (gsize i = 0; i < plane_count (&picture->planes[c]); i++)
      samples[i] = nearbyint (picture_nudge (picture, samples[i] / scale)) + zero;
  }
}

static const ReferenceOp *find_op (const char *name)
{
  static const ReferenceOp io_ops[] = { { "read", apply_nothing }, { "write", quantise },
    { "cvt", picture_convert }, { "demosaic", picture_demosaic }, { 0 } };
  const ReferenceOp *const families[] = { io_ops, reference_warp_ops, reference_neighbourhood_ops,
    reference_expr_ops, reference_pixel_ops, reference_geometry_ops, reference_grading_ops,
    reference_contrast_ops, reference_composite_ops };

  for (guint i = 0; i < G_N_ELEMENTS (families); i++) {
    for (const ReferenceOp *op = families[i]; op->name; op++) {
      if (g_str_equal (op->name, name))
        return op;
    }
  }
  return NULL;
}

gboolean reference_has_op (const char *name)
{
  return find_op (name) != NULL;
}

static gboolean keeps_gray (const ReferenceOp *op)
{
  const ReferenceOp *const families[] = { reference_geometry_ops, reference_warp_ops,
    reference_neighbourhood_ops };

  for (guint i = 0; i < G_N_ELEMENTS (families); i++)
    for (const ReferenceOp *other = families[i]; other->name; other++)
      if (other == op)
        return !g_str_equal (op->name, "conv") && !g_str_equal (op->name, "sobel");
  return g_str_equal (op->name, "overlay");
}

/* Sends a flat picture through the first @count ops, and fills @gray from its middle. */
static void find_gray (const FkSyntax *syntax, guint count, Picture *flat, double gray[4])
{
  enum {
    SIDE = 65
  };

  picture_to_channels (flat);
  flat->size[0] = flat->size[1] = SIDE;
  flat->is_interlaced = FALSE;
  for (guint c = 0; c < 4; c++) {
    g_free (flat->planes[c].samples);
    flat->planes[c] = plane_new (
        pixels (SIDE), pixels (SIDE), c == ALPHA ? flat->white : flat->white * 114 / 255);
  }
  for (guint i = 0; i < count; i++)
    if (!keeps_gray (find_op (syntax->ops[i].name)))
      find_op (syntax->ops[i].name)->apply (flat, &syntax->ops[i]);
  for (guint c = 0; c < 4; c++)
    gray[c] = *plane_at (&flat->planes[c < flat->n_channels ? c : 0], SIDE / 2, SIDE / 2);
}

static Picture *run_ops (const FkSyntax *syntax, const Frame *input, const Outlook *outlook)
{
  static const Op bare = { 0 };
  gboolean has_read = syntax->n_ops > 0 && g_str_equal (syntax->ops[0].name, "read");
  Picture *picture = picture_read (input, has_read ? &syntax->ops[0] : &bare, outlook);

  for (guint i = 0; i < syntax->n_ops; i++) {
    const ReferenceOp *op = find_op (syntax->ops[i].name);
    if (!op)
      g_error ("the reference lacks the op \"%s\"", syntax->ops[i].name);
    if (g_str_equal (op->name, "letterbox")) {
      g_autoptr (Picture) flat = picture_read (input, has_read ? &syntax->ops[0] : &bare, outlook);
      flat->stays_yuv = FALSE;
      find_gray (syntax, i, flat, picture->gray);
    }
    op->apply (picture, &syntax->ops[i]);
  }
  return picture;
}

Picture *reference_run (const char *chain, const Frame *input, const FkShape *written, double nudge)
{
  g_autoptr (FkSyntax) syntax = fk_syntax_parse (chain, -1, NULL);
  Outlook outlook = { written, nudge,
    input->shape.format && input->shape.format->model == FK_MODEL_YUV && written->format &&
        written->format->model != FK_MODEL_RGB };

  for (;;) {
    g_autoptr (Picture) picture = run_ops (syntax, input, &outlook);
    if (picture->has_lost_fields || (picture->is_interlaced && !written->format))
      outlook.deinterlaces = TRUE;
    else if (outlook.stays_yuv && !picture_is_written_in_yuv (picture))
      outlook.stays_yuv = FALSE;
    else
      return g_steal_pointer (&picture);
  }
}
