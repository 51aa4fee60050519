/* Reads a buffer's crop meta, and lets one kernel serve that crop wherever it moves.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meta/view.h"

#include "meta/fields.h"
#include "meta/format.h"

/* This many columns hold whole blocks of each format that packs several pixels into its words. */
#define PACKED_COLUMNS 48

FkBufferView fk_buffer_get_view (GstBuffer *buffer)
{
  FkBufferView view = {
    .is_interlaced = GST_BUFFER_FLAG_IS_SET (buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED),
    .order = GST_BUFFER_FLAG_IS_SET (buffer, GST_VIDEO_BUFFER_FLAG_TFF)
        ? GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST
        : GST_VIDEO_FIELD_ORDER_BOTTOM_FIELD_FIRST,
  };
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta (buffer);
  if (!crop || crop->width == 0 || crop->height == 0)
    return view;
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  view.crop = (FkRect){ crop->x, crop->y, crop->width, crop->height };
  view.width = meta ? meta->width : 0;
  view.height = meta ? meta->height : 0;
  return view;
}

FkBufferView fk_view_predict (const FkBufferView *last, const GstCaps *caps)
{
  const GstStructure *fields = gst_caps_get_structure (caps, 0);
  gint width = 0, height = 0;

  gst_structure_get_int (fields, "width", &width);
  gst_structure_get_int (fields, "height", &height);
  if (width <= 0 || height <= 0 || (guint) width > last->width || (guint) height > last->height ||
      MAX (last->width, last->height) > FK_MAX_SIDE)
    return (FkBufferView){ 0 };
  return (FkBufferView){ { MIN (last->crop.x, last->width - (guint) width),
                             MIN (last->crop.y, last->height - (guint) height), (guint) width,
                             (guint) height },
    last->width, last->height };
}

gboolean fk_view_apply (
    const FkBufferView *view, const GstVideoInfo *info, FkShape *shape, GError **error)
{
  const FkRect *crop = &view->crop;
  shape->orientation = view->orientation;
  shape->has_geometry = view->has_geometry;
  shape->width = view->surface.width ?: shape->width;
  shape->height = view->surface.height ?: shape->height;
  shape->colorimetry.matrix = view->surface.matrix ?: shape->colorimetry.matrix;
  shape->colorimetry.range = view->surface.range ?: shape->colorimetry.range;
  if (GST_VIDEO_INFO_INTERLACE_MODE (info) == GST_VIDEO_INTERLACE_MODE_MIXED)
    shape->interlaced = view->is_interlaced;
  if (view->order != GST_VIDEO_FIELD_ORDER_UNKNOWN)
    shape->bottom_first =
        !fk_fields_is_top_first (info, view->order == GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST);
  shape->bottom_first &= shape->interlaced;
  if (crop->width == 0 || shape->layout != FK_LAYOUT_VIDEO)
    return TRUE;

  /* The caps usually give the size after the crop, and the video meta the size before it. */
  guint width = view->width ?: shape->width, height = view->height ?: shape->height;
  if ((guint64) crop->x + crop->width > MIN (width, FK_MAX_SIDE) ||
      (guint64) crop->y + crop->height > MIN (height, FK_MAX_SIDE)) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "a buffer's crop meta, %ux%u at %u,%u, is outside its frame of %ux%u; correct it upstream",
        crop->width, crop->height, crop->x, crop->y, width, height);
    return FALSE;
  }
  /* A crop to what the caps say, at the origin, needs no kernel of its own. */
  if (crop->x || crop->y || crop->width != shape->width || crop->height != shape->height) {
    shape->width = width;
    shape->height = height;
    shape->window = *crop;
  }
  return TRUE;
}

FkRect fk_shape_get_picture (const FkShape *shape)
{
  return shape->window.width ? shape->window : (FkRect){ 0, 0, shape->width, shape->height };
}

/* Sets the size after which the layout repeats. */
static void get_block (const FkShape *shape, guint *columns, guint *rows)
{
  GstVideoFormat format = fk_format_to_gst (shape->format);
  if (format == GST_VIDEO_FORMAT_UNKNOWN) { /* Bayer. */
    *columns = *rows = 2;
  } else {
    const GstVideoFormatInfo *info = gst_video_format_get_info (format);
    gboolean is_packed = info->pixel_stride[0] == 0 || GST_VIDEO_FORMAT_INFO_IS_COMPLEX (info);
    *columns = is_packed ? PACKED_COLUMNS : 1U << info->w_sub[1];
    *rows = 1U << info->h_sub[1];
  }
  *rows <<= shape->interlaced != FALSE;
}

/* Chroma is interpolated with the blocks beside the window, so one more is kept on each side. */
static void surround (guint *start, guint *length, guint block, guint side)
{
  guint margin = block > 1 ? block : 0;
  guint end = MIN ((*start + *length + block - 1) / block * block + margin, side);
  *start = MAX (*start / block * block, margin) - margin;
  *length = end - *start;
}

static FkRect get_surroundings (const FkShape *shape)
{
  FkRect part = shape->window;
  guint columns, rows;
  get_block (shape, &columns, &rows);
  surround (&part.x, &part.width, columns, shape->width);
  surround (&part.y, &part.height, rows, shape->height);
  return part;
}

FkShape fk_crop_get_kernel_shape (const FkShape *shape)
{
  FkShape result = *shape;
  if (shape->window.width == 0)
    return result;
  FkRect part = get_surroundings (shape);
  result.width = part.width;
  result.height = part.height;
  result.window.x -= part.x;
  result.window.y -= part.y;
  return result;
}

void fk_crop_move_frame (const FkShape *shape, FkFrame *frame)
{
  if (shape->window.width == 0)
    return;
  FkRect part = get_surroundings (shape);
  FkShape skipped = *shape;
  skipped.width = MAX (part.x, 1);
  skipped.height = MAX (part.y, 1);
  FkPlaneSize planes[FK_MAX_PLANES];
  guint n_planes = fk_shape_get_planes (&skipped, planes);
  for (guint p = 0; p < n_planes; p++) {
    frame->data[p] = (guint8 *) frame->data[p] + (part.x ? planes[p].row_bytes : 0) +
        (part.y ? planes[p].rows * frame->stride_bytes[p] : 0);
  }
}
