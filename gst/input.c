/* Follows a sink pad's caps and buffers, and offers upstream a pool.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "input.h"

#include "pool.h"

void fk_input_clear (FkInput *input)
{
  gst_clear_caps (&input->caps);
  g_free (input->spare.data);
  *input = (FkInput){ 0 };
}

gboolean fk_input_set_caps (FkInput *input, GstCaps *caps, FkLayout layout, GError **error)
{
  FkMedia media;
  if (!fk_media_from_caps (&media, caps, layout, error))
    return FALSE;
  gst_caps_replace (&input->caps, caps);
  input->media = media;
  return TRUE;
}

gboolean fk_input_get_shape (
    const FkInput *input, GstBuffer *buffer, FkShape *shape, GError **error)
{
  *shape = input->media.shape;
  if (input->media.is_mixed)
    shape->interlaced = buffer && GST_BUFFER_FLAG_IS_SET (buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED);
  if (!buffer || shape->layout != FK_LAYOUT_VIDEO)
    return TRUE;
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta (buffer);
  if (!crop || crop->width == 0 || crop->height == 0)
    return TRUE;

  /* The caps usually give the size after the crop, and the video meta the size before it. */
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  guint width = meta ? meta->width : shape->width, height = meta ? meta->height : shape->height;
  if ((guint64) crop->x + crop->width > MIN (width, FK_MAX_SIDE) ||
      (guint64) crop->y + crop->height > MIN (height, FK_MAX_SIDE)) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "a buffer's crop meta, %ux%u at %u,%u, is outside its frame of %ux%u; correct it upstream",
        crop->width, crop->height, crop->x, crop->y, width, height);
    return FALSE;
  }
  /* A crop to what the caps say, at the origin, needs no kernel of its own. */
  gboolean is_plain =
      crop->x == 0 && crop->y == 0 && crop->width == shape->width && crop->height == shape->height;
  if (!is_plain) {
    shape->width = width;
    shape->height = height;
    shape->window = (FkRect){ crop->x, crop->y, crop->width, crop->height };
  }
  return TRUE;
}

gboolean fk_input_propose_allocation (
    FkEngine *engine, FkLayout layout, FkCudaStream *stream, guint n_held, GstQuery *query)
{
  FkMedia media;
  FkPoolRequest request = { .engine = engine, .media = &media, .stream = stream };
  gboolean needs_pool;
  gst_query_parse_allocation (query, &request.caps, &needs_pool);
  if (!request.caps || !gst_caps_is_fixed (request.caps) ||
      !fk_media_from_caps (&media, request.caps, layout, NULL) || (media.is_cuda && !engine->cuda))
    return FALSE;

  if (media.shape.layout == FK_LAYOUT_VIDEO) {
    gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
    gst_query_add_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, NULL);
  }
  g_autoptr (GstBufferPool) pool = needs_pool ? fk_pool_new (&request) : NULL;
  guint size = (guint) media.info.size;
  if (pool) {
    /* Upstream configures the pool anew with the query's size and allocator. */
    g_autoptr (GstStructure) config = gst_buffer_pool_get_config (pool);
    GstAllocator *allocator = NULL;
    gst_buffer_pool_config_get_params (config, NULL, &size, NULL, NULL);
    gst_buffer_pool_config_get_allocator (config, &allocator, NULL);
    if (allocator)
      gst_query_add_allocation_param (query, allocator, &request.params);
  }
  gst_query_add_allocation_pool (query, pool, size, n_held, 0);
  return TRUE;
}
