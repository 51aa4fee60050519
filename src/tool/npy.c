/* How frames map to the type and the dimensions of a .npy file.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "npy.h"

#include "command.h"

#define PREAMBLE_BYTES 128

/* One frame, or one item of a tensor. */
typedef struct {
  const char *type;
  guint64 sides[4];
  guint rank;
  gboolean is_flat; /* Plain bytes, which may have any dimensions. */
} Layout;

static Layout lay_out_tensor (const FkShape *shape)
{
  static const char *const types[] = { [FK_TYPE_UCHAR] = "|u1",
    [FK_TYPE_CHAR] = "|i1",
    [FK_TYPE_USHORT] = "<u2",
    [FK_TYPE_SHORT] = "<i2",
    [FK_TYPE_INT] = "<i4",
    [FK_TYPE_HALF] = "<f2",
    [FK_TYPE_FLOAT] = "<f4",
    [FK_TYPE_BFLOAT] = "<V2", /* NumPy saves the bfloat16 of ml_dtypes as this. */
    [FK_TYPE_LONG] = "<i8" };
  guint dimensions[FK_MAX_DIMENSIONS];
  Layout layout = { types[shape->type], .rank = fk_shape_get_dimensions (shape, dimensions) - 1 };

  for (guint i = 0; i < layout.rank; i++)
    layout.sides[i] = dimensions[i + 1];
  return layout;
}

static Layout lay_out (const FkShape *shape)
{
  if (shape->layout != FK_LAYOUT_VIDEO)
    return lay_out_tensor (shape);

  /* Six pixels are a whole group of every format. */
  const FkShape six = { .width = 6, .height = 1, .format = shape->format };
  FkPlaneSize planes[FK_MAX_PLANES];
  FkModel model = fk_format_get_model (shape->format);
  guint depth = fk_format_get_depth (shape->format), sample_bytes = depth > 8 ? 2 : 1;
  gboolean is_packed = fk_shape_get_planes (&six, planes) == 1 && model != FK_MODEL_YUV &&
      planes[0].row_bytes % (6 * sample_bytes) == 0 && (model != FK_MODEL_RGB || depth % 8 == 0);
  if (!is_packed)
    return (Layout){ "|u1", { fk_shape_get_bytes (shape) }, 1, TRUE };

  g_autofree char *name = g_ascii_strdown (fk_format_get_name (shape->format), -1);
  const char *wide = g_str_has_suffix (name, "be") ? ">u2" : "<u2";
  return (Layout){ depth > 8 ? wide : "|u1",
    { shape->height, shape->width, planes[0].row_bytes / 6 / sample_bytes },
    model == FK_MODEL_RGB ? 3 : 2 };
}

static char *print_sides (const Layout *layout)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < layout->rank; i++)
    g_string_append_printf (text, ", %" G_GUINT64_FORMAT, layout->sides[i]);
  return g_string_free (text, FALSE);
}

static guint count_items (const FkShape *shape)
{
  return shape->layout == FK_LAYOUT_VIDEO ? 1 : shape->items;
}

/* Dimensions of 1 may be there or not. Returns: whether @dimensions end in those of @layout, and in
 * @count the product of the others */
static gboolean match_sides (const char *dimensions, const Layout *layout, guint64 *count)
{
  g_auto (GStrv) words = g_strsplit_set (dimensions, ", L", -1);
  guint rank = layout->rank;
  guint64 wanted = 1;

  *count = 1;
  for (guint i = g_strv_length (words); i-- > 0;) {
    guint64 side = *words[i] ? g_ascii_strtoull (words[i], NULL, 10) : 1;
    while (wanted == 1 && rank > 0)
      wanted = layout->sides[--rank];
    if (wanted == 1 && !g_uint64_checked_mul (count, *count, side))
      return FALSE;
    if (wanted == 1 || side == 1)
      continue;
    if (layout->is_flat ? side == 0 || wanted % side != 0 : side != wanted)
      return FALSE;
    wanted /= side;
  }
  while (wanted == 1 && rank > 0)
    wanted = layout->sides[--rank];
  return wanted == 1;
}

gboolean fkc_npy_check_header (
    const char *header, const FkShape *shape, guint64 *frames, GError **error)
{
  g_auto (GStrv) fields = g_regex_split_simple (
      "^(?=.*descr.\\s*:\\s*['\"]([<>|][a-zV][0-9]+))(?=.*fortran_order.\\s*:\\s*(True|False))"
      ".*shape.\\s*:\\s*\\(([0-9, L]*)\\).*",
      header, G_REGEX_RAW | G_REGEX_DOTALL, 0);
  Layout layout = lay_out (shape);
  g_autofree char *sides = print_sides (&layout), *name = fk_shape_print (shape);

  if (g_strv_length (fields) < 4) {
    return fkc_fail (error, FK_ERROR_FILE,
        "its header is not that of an array of numbers; save it again with numpy.save()");
  }
  if (g_str_equal (fields[2], "True")) {
    return fkc_fail (
        error, FK_ERROR_FILE, "it is in Fortran's order; save numpy.ascontiguousarray() of it");
  }
  if (!g_str_equal (fields[1], layout.type) || !match_sides (fields[3], &layout, frames)) {
    return fkc_fail (error, FK_ERROR_FILE,
        "it holds %s of shape (%.80s), but %s is %s of shape (N%s); change --in or the array",
        fields[1], fields[3], name, layout.type, sides);
  }
  if (*frames % count_items (shape) != 0) {
    return fkc_fail (error, FK_ERROR_FILE,
        "its %" G_GUINT64_FORMAT " items are no multiple of %u; change items= in --in", *frames,
        shape->items);
  }
  *frames /= count_items (shape);
  return TRUE;
}

GString *fkc_npy_new_preamble (const FkShape *shape, guint64 frames)
{
  static const char version_and_length[] = { 1, 0, PREAMBLE_BYTES - 10, 0 };
  Layout layout = lay_out (shape);
  g_autofree char *sides = print_sides (&layout);
  GString *text = g_string_new (FKC_NPY_MAGIC);

  g_string_append_len (text, version_and_length, sizeof version_and_length);
  g_string_append_printf (text,
      "{'descr': '%s', 'fortran_order': False, 'shape': (%" G_GUINT64_FORMAT "%s), }", layout.type,
      frames * count_items (shape), sides);
  g_string_append_printf (text, "%*s", (int) (PREAMBLE_BYTES - text->len), "\n");
  return text;
}
