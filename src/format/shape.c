/* How many bytes a frame's planes take.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/format.h"
#include "ir/integers.h"

/* Returns: the bytes of a row up to the last word that holds one of @n_samples of @component */
static gsize measure_row (
    const FkPlaneLayout *plane, const FkComponent *component, guint step, gsize n_samples)
{
  guint per_group = plane->group_pixels / step;
  gsize last = n_samples - 1;
  guint bit = component->bit[last % per_group];
  gsize end =
      plane->big_endian ? plane->group_bytes - bit / 8 : fk_ceil_div (bit + component->depth, 8);

  return last / per_group * plane->group_bytes +
      fk_ceil_div (end, plane->word_bytes) * plane->word_bytes;
}

static guint get_video_planes (const FkShape *shape, FkPlaneSize planes[FK_MAX_PLANES])
{
  const FkFormat *format = shape->format;

  for (guint c = 0; c < G_N_ELEMENTS (format->components); c++) {
    const FkComponent *component = &format->components[c];
    if (component->depth == 0)
      continue;

    gboolean is_chroma = c == 1 || c == 2;
    guint step_x = is_chroma ? format->chroma_step_x : 1;
    guint step_y = is_chroma ? format->chroma_step_y : 1;
    gsize row_bytes = measure_row (
        &format->planes[component->plane], component, step_x, fk_ceil_div (shape->width, step_x));
    FkPlaneSize *plane = &planes[component->plane];

    plane->row_bytes = MAX (plane->row_bytes, row_bytes);
    plane->rows = fk_ceil_div (shape->height, step_y << fk_shape_has_one_field (shape));
  }
  return format->n_planes;
}

guint fk_shape_get_planes (const FkShape *shape, FkPlaneSize planes[FK_MAX_PLANES])
{
  g_return_val_if_fail (shape && (shape->layout != FK_LAYOUT_VIDEO || shape->format), 0);

  for (guint p = 0; p < FK_MAX_PLANES; p++)
    planes[p] = (FkPlaneSize){ 0 };
  if (shape->layout == FK_LAYOUT_VIDEO)
    return get_video_planes (shape, planes);

  guint dimensions[FK_MAX_DIMENSIONS], rank = fk_shape_get_dimensions (shape, dimensions);
  guint first_in_row = rank - (shape->layout == FK_LAYOUT_HWC ? 2 : 1);
  planes[0] = (FkPlaneSize){ fk_type_get_bytes (shape->type), 1 };
  for (guint i = 0; i < rank; i++)
    *(i < first_in_row ? &planes[0].rows : &planes[0].row_bytes) *= dimensions[i];
  return 1;
}

guint fk_shape_get_dimensions (const FkShape *shape, guint dimensions[FK_MAX_DIMENSIONS])
{
  g_return_val_if_fail (shape && shape->layout != FK_LAYOUT_VIDEO, 0);

  guint rank = 0;
  dimensions[rank++] = MAX (shape->items, 1);
  if (shape->layout == FK_LAYOUT_PATCHES) {
    dimensions[rank++] = shape->patches;
    dimensions[rank++] = shape->patch_values;
    return rank;
  }
  if (shape->layout != FK_LAYOUT_HWC)
    dimensions[rank++] = shape->channels;
  if (shape->layout == FK_LAYOUT_CTHW)
    dimensions[rank++] = MAX (shape->frames, 1);
  dimensions[rank++] = shape->height;
  dimensions[rank++] = shape->width;
  if (shape->layout == FK_LAYOUT_HWC)
    dimensions[rank++] = shape->channels;
  return rank;
}

gsize fk_shape_get_bytes (const FkShape *shape)
{
  FkPlaneSize planes[FK_MAX_PLANES];
  guint n_planes = fk_shape_get_planes (shape, planes);
  gsize bytes = 0;

  for (guint p = 0; p < n_planes; p++)
    bytes += planes[p].row_bytes * planes[p].rows;
  return bytes;
}
