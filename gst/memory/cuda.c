/* The CUDA memory of libgstcuda. Only a build that has that library compiles this file.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <gst/cuda/gstcuda.h>
#include <string.h>

#include "memory/cuda-unpadded.h"
#include "memory/kind.h"

/* The pool of libgstcuda knows a fixed list of formats, and cannot be asked for it. */
static gboolean has_format (const char *name)
{
  static const char *const names[] = { "I420", "YV12", "NV12", "NV21", "P010_10LE", "P012_LE",
    "P016_LE", "I420_10LE", "I420_12LE", "Y444", "Y444_10LE", "Y444_12LE", "Y444_16LE", "BGRA",
    "RGBA", "RGBx", "BGRx", "ARGB", "ABGR", "RGB", "BGR", "BGR10A2_LE", "RGB10A2_LE", "Y42B",
    "I422_10LE", "I422_12LE", "YUY2", "UYVY", "RGBP", "BGRP", "GBR", "GBR_10LE", "GBR_12LE",
    "GBR_16LE", "GBRA", NULL };
  guint major, minor, micro, nano;
  gst_version (&major, &minor, &micro, &nano);
  return g_strv_contains (names, name) || (minor >= 26 && g_str_equal (name, "VUYA"));
}

static gboolean locate (GstMemory *memory, const FkSharedDevice *device, FkMemoryLocation *location)
{
  if (!gst_is_cuda_memory (memory))
    return FALSE;
  GstCudaMemory *cuda = GST_CUDA_MEMORY_CAST (memory);
  location->layout = fk_memory_is_unpadded (memory) ? NULL : &cuda->info;
  /* Several objects may wrap one context, so the handles are compared. Memory of another context
   * comes through the host, by a plain map. */
  if (gst_cuda_context_get_handle (cuda->context) != fk_device_get_cuda_context (device->device)) {
    location->foreign_context = cuda->context;
    return TRUE;
  }
  location->memory = FK_MEMORY_DEVICE;
  location->map_flags = GST_MAP_CUDA;
  location->stream = gst_cuda_memory_get_stream (cuda);
  location->is_pending = GST_MEMORY_FLAG_IS_SET (memory, GST_CUDA_MEMORY_TRANSFER_NEED_SYNC);
  location->needs_upload = GST_MEMORY_FLAG_IS_SET (memory, GST_CUDA_MEMORY_TRANSFER_NEED_UPLOAD);
  return TRUE;
}

static GstMemory *alloc (
    const FkPoolRequest *request, gsize bytes, const GstAllocationParams *params)
{
  if (bytes != request->media.info.size)
    return NULL;
  GstMemory *memory =
      fk_unpadded_memory_new (request->device, request->stream, &request->media.info);

  /* Kernels never write what padding the layout has, so it is zeroed once. */
  GstMapInfo map;
  if (memory && bytes != fk_shape_get_bytes (&request->media.shape) &&
      gst_memory_map (memory, &map, GST_MAP_WRITE)) {
    memset (map.data, 0, map.size);
    gst_memory_unmap (memory, &map);
  }
  return memory;
}

static gboolean takes_pool (FkPoolRequest *request, GstBufferPool *pool)
{
  GstCudaContext *context = request->device->context;
  g_autoptr (GstStructure) config = gst_buffer_pool_get_config (pool);
  GstCudaStream *stream = gst_buffer_pool_config_get_cuda_stream (config);
  if (stream && stream->context == context)
    fk_cuda_stream_replace (&request->stream, stream);
  gst_clear_cuda_stream (&stream);
  return GST_IS_CUDA_BUFFER_POOL (pool) && GST_CUDA_BUFFER_POOL (pool)->context == context;
}

static GstBufferPool *new_video_pool (const FkPoolRequest *request)
{
  return gst_cuda_buffer_pool_new (request->device->context);
}

static void configure_pool (const FkPoolRequest *request, GstStructure *config)
{
  if (fk_media_is_raw_video (&request->media))
    gst_buffer_pool_config_add_option (config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  gst_buffer_pool_config_set_cuda_stream (config, request->stream);
}

const FkMemoryKind fk_cuda_memory = {
  .name = "CUDA",
  .feature = FK_CUDA_FEATURE,
  .memory_type = GST_CUDA_MEMORY_TYPE_NAME,
  .has_format = has_format,
  .locate = locate,
  .alloc = alloc,
  .takes_pool = takes_pool,
  .new_video_pool = new_video_pool,
  .configure_pool = configure_pool,
};
