/* Hands the rectangles of overlay compositions to a kernel.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meta/overlays.h"

#include "log.h"

/* GStreamer scales the pixels to their place, applies the rectangle's alpha and keeps the result.
 * Returns: whether @overlay is filled, in which case @map holds its pixels */
static gboolean read_rectangle (
    GstVideoOverlayRectangle *rectangle, FkOverlay *overlay, GstBuffer **mapped, GstMapInfo *map)
{
  GstBuffer *pixels =
      gst_video_overlay_rectangle_get_pixels_argb (rectangle, GST_VIDEO_OVERLAY_FORMAT_FLAG_NONE);
  const GstVideoMeta *layout = pixels ? gst_buffer_get_video_meta (pixels) : NULL;

  if (!layout || layout->height == 0 || layout->stride[0] < 4 * (gint64) layout->width ||
      layout->offset[0] + (gsize) layout->stride[0] * (layout->height - 1) +
              4 * (gsize) layout->width >
          gst_buffer_get_size (pixels) ||
      !gst_buffer_map (pixels, map, GST_MAP_READ)) {
    GST_WARNING ("left out an overlay whose pixels cannot be read");
    return FALSE;
  }
  *mapped = gst_buffer_ref (pixels);
  *overlay = (FkOverlay){ .width = layout->width,
    .height = layout->height,
    .pixels = map->data + layout->offset[0],
    .stride_bytes = (gsize) layout->stride[0],
    .serial = (guint64) gst_video_overlay_rectangle_get_seqnum (rectangle) + 1 };
  gst_video_overlay_rectangle_get_render_rectangle (
      rectangle, &overlay->x, &overlay->y, NULL, NULL);
  return TRUE;
}

typedef struct {
  GstBuffer *buffer;
  GstMapInfo map;
} Mapped;

static void unmap (gpointer data)
{
  Mapped *mapped = data;

  gst_buffer_unmap (mapped->buffer, &mapped->map);
  gst_buffer_unref (mapped->buffer);
}

void fk_overlays_give (FkKernel *kernel, GstBuffer *buffer)
{
  g_autoptr (GArray) overlays = g_array_new (FALSE, FALSE, sizeof (FkOverlay));
  g_autoptr (GArray) maps = g_array_new (FALSE, FALSE, sizeof (Mapped));
  gpointer state = NULL;
  GstMeta *meta;

  g_array_set_clear_func (maps, unmap);
  while ((meta = gst_buffer_iterate_meta_filtered (
              buffer, &state, GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE))) {
    GstVideoOverlayComposition *composition = ((GstVideoOverlayCompositionMeta *) meta)->overlay;
    for (guint i = 0; i < gst_video_overlay_composition_n_rectangles (composition); i++) {
      FkOverlay overlay;
      Mapped mapped;
      if (!read_rectangle (gst_video_overlay_composition_get_rectangle (composition, i), &overlay,
              &mapped.buffer, &mapped.map))
        continue;
      g_array_append_val (overlays, overlay);
      g_array_append_val (maps, mapped);
    }
  }
  fk_kernel_set_overlays (kernel, (const FkOverlay *) (gpointer) overlays->data, overlays->len);
}
