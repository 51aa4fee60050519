/* Follows a source pad's caps, and allocates its buffers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "output.h"

#include "caps.h"
#include "pool.h"

void fk_output_stop_pool (FkOutput *output)
{
  if (output->pool)
    gst_buffer_pool_set_active (output->pool, FALSE);
  gst_clear_object (&output->pool);
  gst_clear_mini_object (&output->stream);
}

void fk_output_clear (FkOutput *output)
{
  fk_output_stop_pool (output);
  gst_clear_caps (&output->caps);
  *output = (FkOutput){ 0 };
}

gboolean fk_output_set_caps (FkOutput *output, GstCaps *caps, FkLayout layout, GError **error)
{
  FkMedia media;
  if (!fk_media_from_caps (&media, caps, layout, error))
    return FALSE;
  gst_caps_replace (&output->caps, caps);
  output->media = media;
  return TRUE;
}

static gboolean can_use_pool (GstBufferPool *pool, const FkPoolRequest *request)
{
  const FkEngine *engine = request->engine;
  if (!pool || !fk_media_is_raw_video (request->media) || gst_buffer_pool_is_active (pool))
    return FALSE;
  if (request->media->is_cuda)
    return engine->cuda->is_pool_of (pool, engine->context);
  /* A GPU writes pinned memory several times as fast as a neighbour's. */
  return !fk_device_get_cuda_context (engine->device);
}

static void fail_to_allocate (const FkOutput *output, GError **error)
{
  g_set_error (error, FK_ERROR, FK_ERROR_DEVICE,
      "cannot allocate output buffers of %zu bytes in %s memory; free some, or make them smaller "
      "(the limit is under 4 GiB)",
      output->media.info.size, output->media.is_cuda ? "CUDA" : "system");
}

gboolean fk_output_start_pool (
    FkOutput *output, GstPad *pad, FkEngine *engine, GstQuery *query, GError **error)
{
  fk_output_stop_pool (output);
  FkPoolRequest request = {
    .engine = engine,
    .caps = output->caps,
    .media = &output->media,
    .with_video_meta = gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL),
  };
  g_autoptr (GstBufferPool) pool = NULL;
  g_autoptr (GstAllocator) allocator = NULL;
  if (gst_query_get_n_allocation_pools (query) > 0) {
    gst_query_parse_nth_allocation_pool (
        query, 0, &pool, NULL, &request.min_buffers, &request.max_buffers);
  }
  if (gst_query_get_n_allocation_params (query) > 0)
    gst_query_parse_nth_allocation_param (query, 0, &allocator, &request.params);
  output->n_held = request.min_buffers;

  if (output->media.is_cuda) {
    output->stream = pool ? engine->cuda->get_pool_stream (pool, engine->context) : NULL;
    if (!output->stream)
      output->stream = gst_mini_object_ref (engine->stream);
    request.stream = output->stream;
    /* An element that takes anything, such as filesink, maps the buffer and expects plain rows. */
    g_autoptr (GstCaps) taken = gst_pad_peer_query_caps (pad, NULL);
    request.is_unpadded = !request.with_video_meta && !fk_caps_ask_for_cuda (taken) &&
        output->media.info.size <= G_MAXINT;
  }

  if (can_use_pool (pool, &request) && fk_pool_configure (pool, &request, allocator) &&
      gst_buffer_pool_set_active (pool, TRUE)) {
    output->pool = g_steal_pointer (&pool);
    return TRUE;
  }
  request.max_buffers = 0;
  output->pool = fk_pool_new (&request);
  if (output->pool && gst_buffer_pool_set_active (output->pool, TRUE))
    return TRUE;
  fk_output_stop_pool (output);
  fail_to_allocate (output, error);
  return FALSE;
}

guint fk_output_count_sources (const FkOutput *output, const FkTraits *traits)
{
  if (traits->batching != FK_BATCHING_HISTORY)
    return output->n_held;
  /* A clip names only its newest frame. */
  guint items = traits->layout == FK_LAYOUT_CTHW ? 1 : output->media.shape.items;
  return output->n_held + items * (1 + output->n_held) + traits->frames_per_result;
}

GstFlowReturn fk_output_acquire (FkOutput *output, GstBuffer **buffer, GError **error)
{
  if (!output->pool) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "no output buffers were agreed with downstream; run with GST_DEBUG=3 to see what it "
        "refused");
    return GST_FLOW_NOT_NEGOTIATED;
  }
  GstFlowReturn flow = gst_buffer_pool_acquire_buffer (output->pool, buffer, NULL);
  if (flow == GST_FLOW_ERROR)
    fail_to_allocate (output, error);
  return flow;
}
