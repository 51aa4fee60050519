/* Finds the format or the tensor in which the library can read an array where it lies.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "picture.h"

typedef struct {
  gint64 size, stride_bytes;
} Axis;

typedef struct {
  guint8 *data;
  Axis items, channels, rows, columns;
  FkType type;
} Axes;

/* Returns: how much an axis of @size looks like the channels */
static guint rate_channels (gint64 size)
{
  return size == 2 ? 1 : size <= 4 ? 2 : 0;
}

static gboolean refuse_sides (const FkPyView *view, const char *problem)
{
  g_autofree char *sides = fk_py_view_print_sides (view);
  return fk_py_fail (fk_py_error, "the array's shape is %s, %s", sides, problem);
}

static gboolean choose_order (const FkPyView *view, const FkPyReading *reading, FkLayout *order)
{
  if (view->rank < 2 || view->rank > 4)
    return refuse_sides (view, "but a picture has 2 or 3 axes, and a batch 4");
  *order = view->rank == 2 ? FK_LAYOUT_HWC : reading->axes;
  if (*order != FK_LAYOUT_VIDEO)
    return TRUE;

  guint first = rate_channels (view->sides[view->rank - 3]);
  guint last = rate_channels (view->sides[view->rank - 1]);
  *order = first == last ? reading->usual_axes : first > last ? FK_LAYOUT_CHW : FK_LAYOUT_HWC;
  return first > 0 || last > 0 ||
      refuse_sides (view,
          "with no axis of up to 4 channels; give layout=\"chw\" or \"hwc\", or give a batch of "
          "gray pictures an axis of 1");
}

static Axes name_axes (const FkPyView *view, FkLayout order)
{
  Axes axes = { view->data, { 1, 0 }, { 1, 0 }, .type = view->type };
  Axis *chw[] = { &axes.items, &axes.channels, &axes.rows, &axes.columns };
  Axis *hwc[] = { &axes.items, &axes.rows, &axes.columns, &axes.channels };
  Axis **named = (order == FK_LAYOUT_CHW || view->rank == 2 ? chw : hwc) + 4 - view->rank;

  for (guint i = 0; i < view->rank; i++)
    *named[i] = (Axis){ view->sides[i], view->strides_bytes[i] };
  return axes;
}

/* The stride of an axis of one means nothing. */
static gboolean has_stride (Axis axis, gint64 bytes)
{
  return axis.size == 1 || axis.stride_bytes == bytes;
}

/* Returns: whether the library can step from row to row, which then takes @stride_bytes */
static gboolean has_rows (const Axes *axes, gint64 pixel_bytes, gsize *stride_bytes)
{
  gint64 row_bytes = axes->columns.size * pixel_bytes;

  *stride_bytes = (gsize) (axes->rows.size == 1 ? row_bytes : axes->rows.stride_bytes);
  return has_stride (axes->columns, pixel_bytes) && (gint64) *stride_bytes >= row_bytes &&
      *stride_bytes <= G_MAXUINT32;
}

/* Returns: (nullable): the name of the format */
static const char *fit_packed (const Axes *axes, FkFrame *frame)
{
  gint64 channels = axes->channels.size;
  gboolean is_reversed = axes->channels.stride_bytes == -1;
  guint8 *lowest = is_reversed ? axes->data - (channels - 1) : axes->data;

  if (!is_reversed && axes->channels.stride_bytes != 1)
    return NULL;
  frame->data[0] = lowest;
  if (has_rows (axes, channels, &frame->stride_bytes[0]))
    return channels == 3 ? (is_reversed ? "BGR" : "RGB") : (is_reversed ? "ABGR" : "RGBA");

  /* Three channels of four. The fourth byte is safe to load if it shares their aligned word. */
  gsize offset = GPOINTER_TO_SIZE (lowest) % 4;
  if (channels != 3 || offset > 1 || !has_rows (axes, 4, &frame->stride_bytes[0]) ||
      frame->stride_bytes[0] % 4 != 0)
    return NULL;
  frame->data[0] = lowest - offset;
  return offset ? (is_reversed ? "xBGR" : "xRGB") : (is_reversed ? "BGRx" : "RGBx");
}

static const char *fit_planar (const Axes *axes, FkFrame *frame)
{
  static const gint64 rgb[] = { 0, 1, 2 }, gbra[] = { 1, 2, 0, 3 };
  gint64 channels = axes->channels.size;

  for (gint64 p = 0; p < channels; p++) {
    frame->data[p] = axes->data + (channels == 4 ? gbra : rgb)[p] * axes->channels.stride_bytes;
    if (!has_rows (axes, 1, &frame->stride_bytes[p]))
      return NULL;
  }
  return channels == 1 ? "GRAY8" : channels == 3 ? "RGBP" : "GBRA";
}

static gboolean fit_video (const Axes *axes, FkPyPicture *picture)
{
  const char *name = axes->channels.size > 1 ? fit_packed (axes, &picture->frame) : NULL;

  name = name ?: fit_planar (axes, &picture->frame);
  picture->shape.format = name ? fk_format_find (name) : NULL;
  return name != NULL;
}

/* All rows of a tensor are the same distance apart, across its channels and items. */
static gboolean fit_tensor_as (const Axes *axes, FkLayout layout, FkPyPicture *picture)
{
  gint64 value_bytes = fk_type_get_bytes (axes->type), channels = axes->channels.size;
  gboolean is_chw = layout == FK_LAYOUT_CHW;
  gsize *stride_bytes = &picture->frame.stride_bytes[0];

  if (!has_rows (axes, is_chw ? value_bytes : value_bytes * channels, stride_bytes))
    return FALSE;
  gint64 plane_bytes = axes->rows.size * (gint64) *stride_bytes;
  picture->frame.data[0] = axes->data;
  picture->shape.layout = layout;
  picture->shape.type = axes->type;
  picture->shape.channels = (guint) channels;
  picture->shape.items = (guint) axes->items.size;
  return has_stride (axes->channels, is_chw ? plane_bytes : value_bytes) &&
      has_stride (axes->items, is_chw ? plane_bytes * channels : plane_bytes);
}

static gboolean fit (const Axes *axes, const FkPyReading *reading, FkPyPicture *picture)
{
  FkLayout other = picture->axes == FK_LAYOUT_CHW ? FK_LAYOUT_HWC : FK_LAYOUT_CHW;
  gboolean is_video = axes->type == FK_TYPE_UCHAR && rate_channels (axes->channels.size) == 2 &&
      !reading->needs_tensor && !reading->is_clip;
  gboolean fits = is_video
      ? fit_video (axes, picture)
      : fit_tensor_as (axes, picture->axes, picture) || fit_tensor_as (axes, other, picture);

  return fits ||
      fk_py_fail (fk_py_needs_copy,
          "the array cannot be read with these strides; give a contiguous copy of it");
}

gboolean fk_py_pictures_add (GArray *pictures, const FkPyView *view, const FkPyReading *reading)
{
  FkPyPicture model = { 0 };

  if (!choose_order (view, reading, &model.axes) ||
      !fk_py_view_get_memory (view, reading->gpu, &model.frame.memory))
    return FALSE;
  for (guint i = 0; i < view->rank; i++) {
    if (view->sides[i] < 1)
      return refuse_sides (view, "which holds no pixel; leave it out");
    if (view->sides[i] > G_MAXINT)
      return refuse_sides (view, "far past the limit for a side; make it smaller");
  }

  Axes axes = name_axes (view, model.axes);
  gint64 count = reading->is_clip ? 1 : axes.items.size;
  axes.items.size /= count;
  model.shape.width = (guint) axes.columns.size;
  model.shape.height = (guint) axes.rows.size;
  for (gint64 i = 0; i < count; i++) {
    FkPyPicture picture = model;
    axes.data = view->data + i * axes.items.stride_bytes;
    if (!fit (&axes, reading, &picture))
      return FALSE;
    g_array_append_val (pictures, picture);
  }
  return TRUE;
}
