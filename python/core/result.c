/* The axes of the array that holds a tensor or a frame of video.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "result.h"

static FkPyArrayShape describe_tensor (const FkShape *shape)
{
  guint dimensions[FK_MAX_DIMENSIONS];
  FkPyArrayShape array = { shape->type, fk_shape_get_dimensions (shape, dimensions) };

  for (guint i = 0; i < array.rank; i++)
    array.sides[i] = dimensions[i];
  return array;
}

/* Subsampled planes lie below each other in rows of the frame's width, as OpenCV has them. */
static FkPyArrayShape describe_video (const FkShape *shape)
{
  FkPlaneSize planes[FK_MAX_PLANES];
  guint n_planes = fk_shape_get_planes (shape, planes);
  gint64 bytes = (gint64) fk_shape_get_bytes (shape), height = shape->height, width = shape->width;
  gboolean is_deep = fk_format_get_depth (shape->format) > 8 && planes[0].row_bytes % 2 == 0;
  FkType type = is_deep ? FK_TYPE_USHORT : FK_TYPE_UCHAR;
  gint64 values = bytes / fk_type_get_bytes (type), depth = values / (width * height);

  if (depth > 1 && values == depth * width * height && n_planes == 1)
    return (FkPyArrayShape){ type, 4, { 1, height, width, depth } };
  if (depth > 1 && bytes == (gint64) (n_planes * planes[0].row_bytes * planes[0].rows) &&
      depth == n_planes && fk_format_get_model (shape->format) == FK_MODEL_RGB)
    return (FkPyArrayShape){ type, 4, { 1, depth, height, width } };
  if (values % width == 0)
    return (FkPyArrayShape){ type, 3, { 1, values / width, width } };
  return (FkPyArrayShape){ type, 2, { 1, values } };
}

FkPyArrayShape fk_py_result_describe (const FkShape *shape)
{
  return shape->layout == FK_LAYOUT_VIDEO ? describe_video (shape) : describe_tensor (shape);
}

guint8 *fk_py_result_place (const FkShape *shape, guint8 *data, FkFrame *frame)
{
  FkPlaneSize planes[FK_MAX_PLANES];
  guint n_planes = fk_shape_get_planes (shape, planes);

  for (guint p = 0; p < n_planes; p++) {
    frame->data[p] = data;
    data += planes[p].row_bytes * planes[p].rows;
  }
  return data;
}
