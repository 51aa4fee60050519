/* Picks the kind of pool and allocator for each kind of buffer.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "pool.h"

#include "allocator.h"

gboolean fk_pool_configure (
    GstBufferPool *pool, const FkPoolRequest *request, GstAllocator *allocator)
{
  guint size = (guint) request->media->info.size;
  GstStructure *config = gst_buffer_pool_get_config (pool);
  gst_buffer_pool_config_set_params (
      config, request->caps, size, request->min_buffers, request->max_buffers);
  if (allocator)
    gst_buffer_pool_config_set_allocator (config, allocator, &request->params);
  if (fk_media_is_raw_video (request->media) &&
      (request->with_video_meta || request->media->is_cuda))
    gst_buffer_pool_config_add_option (config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  if (request->media->is_cuda)
    request->engine->cuda->set_config_stream (config, request->stream);
  if (gst_buffer_pool_set_config (pool, config))
    return TRUE;

  /* A pool may answer with changes, and then wants them confirmed. */
  config = gst_buffer_pool_get_config (pool);
  if (gst_buffer_pool_config_validate_params (
          config, request->caps, size, request->min_buffers, request->max_buffers))
    return gst_buffer_pool_set_config (pool, config);
  gst_structure_free (config);
  return FALSE;
}

GstBufferPool *fk_pool_new (const FkPoolRequest *request)
{
  const FkMedia *media = request->media;
  FkEngine *engine = request->engine;
  gboolean is_video = fk_media_is_raw_video (media);
  g_autoptr (GstAllocator) allocator = NULL;
  g_autoptr (GstBufferPool) pool = NULL;
  if (media->info.size > G_MAXUINT)
    return NULL;

  if (media->is_cuda && is_video && !request->is_unpadded) {
    pool = engine->cuda->new_pool (engine->context);
  } else {
    pool = is_video ? gst_video_buffer_pool_new () : gst_buffer_pool_new ();
    allocator = media->is_cuda ? fk_allocator_new_device (engine, request->stream, media)
                               : fk_allocator_new_host (engine);
  }
  return fk_pool_configure (pool, request, allocator) ? g_steal_pointer (&pool) : NULL;
}
