/* The only file that calls libgstcuda.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cuda-api.h"

#ifdef FK_HAVE_GST_CUDA

#include <dlfcn.h>
#include <gst/cuda/gstcuda.h>

G_STATIC_ASSERT (FK_MAP_CUDA == GST_MAP_CUDA);

/* libgstcuda has no wrapper for these. */
static CUresult (*stream_wait_event) (CUstream stream, CUevent event, unsigned flags);
static CUresult (*memset_async) (CUdeviceptr data, guchar value, size_t bytes, CUstream stream);

/* Leaves the context in which @result was obtained. Returns: whether @result is success */
static gboolean pop_after (CUresult result)
{
  gst_cuda_context_pop (NULL);
  return result == CUDA_SUCCESS;
}

static FkCudaContext *wrap_context (gpointer handle, guint gpu_index)
{
  CUdevice device;
  if (CuDeviceGet (&device, (int) gpu_index) != CUDA_SUCCESS)
    return NULL;
  GstCudaContext *context = gst_cuda_context_new_wrapped (handle, device);
  return context ? g_object_take_ref (context) : NULL;
}

static gpointer get_context_handle (FkCudaContext *context)
{
  return gst_cuda_context_get_handle ((GstCudaContext *) context);
}

static GstContext *publish_context (FkCudaContext *context)
{
  return gst_context_new_cuda_context ((GstCudaContext *) context);
}

static FkCudaStream *new_stream (FkCudaContext *context)
{
  return (FkCudaStream *) gst_cuda_stream_new ((GstCudaContext *) context);
}

static gpointer get_stream_handle (FkCudaStream *stream)
{
  return gst_cuda_stream_get_handle (GST_CUDA_STREAM (stream));
}

static gboolean finish_stream (FkCudaStream *stream)
{
  return gst_cuda_context_push (GST_CUDA_STREAM (stream)->context) &&
      pop_after (CuStreamSynchronize (get_stream_handle (stream)));
}

static gboolean clear (FkCudaStream *stream, gpointer data, gsize bytes)
{
  return memset_async && gst_cuda_context_push (GST_CUDA_STREAM (stream)->context) &&
      pop_after (memset_async ((CUdeviceptr) data, 0, bytes, get_stream_handle (stream)));
}

static gboolean record_event (gpointer *event, FkCudaStream *stream)
{
  if (!gst_cuda_context_push (GST_CUDA_STREAM (stream)->context))
    return FALSE;
  CUevent handle = *event;
  CUresult result = handle ? CUDA_SUCCESS : CuEventCreate (&handle, CU_EVENT_DISABLE_TIMING);
  if (result == CUDA_SUCCESS) {
    *event = handle;
    result = CuEventRecord (handle, get_stream_handle (stream));
  }
  return pop_after (result);
}

static gboolean await_event (FkCudaContext *context, gpointer event, FkCudaStream *stream)
{
  if (!gst_cuda_context_push ((GstCudaContext *) context))
    return FALSE;
  if (stream && stream_wait_event)
    return pop_after (stream_wait_event (get_stream_handle (stream), event, 0));
  return pop_after (CuEventSynchronize (event));
}

static void free_event (FkCudaContext *context, gpointer event)
{
  if (event && gst_cuda_context_push ((GstCudaContext *) context))
    pop_after (CuEventDestroy (event));
}

static gboolean describe_memory (GstMemory *memory, FkCudaMemory *description)
{
  if (!gst_is_cuda_memory (memory))
    return FALSE;
  GstCudaMemory *cuda = GST_CUDA_MEMORY_CAST (memory);
  *description = (FkCudaMemory){
    .context = GST_OBJECT_CAST (cuda->context),
    .stream = (FkCudaStream *) gst_cuda_memory_get_stream (cuda),
    .info = &cuda->info,
    .is_pending = GST_MEMORY_FLAG_IS_SET (memory, GST_CUDA_MEMORY_TRANSFER_NEED_SYNC),
    .needs_upload = GST_MEMORY_FLAG_IS_SET (memory, GST_CUDA_MEMORY_TRANSFER_NEED_UPLOAD),
  };
  return TRUE;
}

static GstMemory *wrap_memory (FkCudaStream *stream, const FkCudaBlock *block)
{
  /* The info given here decides what a map for the CPU copies, so it is one that has no padding. */
  GstVideoInfo bytes;
  gst_video_info_set_format (&bytes, GST_VIDEO_FORMAT_GRAY8, 1, 1);
  bytes.width = bytes.stride[0] = (gint) block->row_bytes;
  bytes.height = (gint) (block->bytes / block->row_bytes);
  bytes.size = block->bytes;

  GstMemory *memory = gst_cuda_allocator_alloc_wrapped (NULL, GST_CUDA_STREAM (stream)->context,
      GST_CUDA_STREAM (stream), &bytes, (CUdeviceptr) block->data, block->owner, block->release);
  if (memory && block->info)
    GST_CUDA_MEMORY_CAST (memory)->info = *block->info;
  return memory;
}

static GstBufferPool *new_pool (FkCudaContext *context)
{
  return gst_cuda_buffer_pool_new ((GstCudaContext *) context);
}

static gboolean is_pool_of (GstBufferPool *pool, FkCudaContext *context)
{
  return GST_IS_CUDA_BUFFER_POOL (pool) &&
      GST_CUDA_BUFFER_POOL (pool)->context == (GstCudaContext *) context;
}

static FkCudaStream *get_pool_stream (GstBufferPool *pool, FkCudaContext *context)
{
  GstStructure *config = gst_buffer_pool_get_config (pool);
  GstCudaStream *stream = gst_buffer_pool_config_get_cuda_stream (config);
  gst_structure_free (config);
  if (stream && stream->context != (GstCudaContext *) context)
    gst_clear_cuda_stream (&stream);
  return (FkCudaStream *) stream;
}

static void set_config_stream (GstStructure *config, FkCudaStream *stream)
{
  gst_buffer_pool_config_set_cuda_stream (config, GST_CUDA_STREAM (stream));
}

static const FkCudaApi api = {
  .wrap_context = wrap_context,
  .get_context_handle = get_context_handle,
  .publish_context = publish_context,
  .new_stream = new_stream,
  .get_stream_handle = get_stream_handle,
  .finish_stream = finish_stream,
  .clear = clear,
  .record_event = record_event,
  .await_event = await_event,
  .free_event = free_event,
  .describe_memory = describe_memory,
  .wrap_memory = wrap_memory,
  .new_pool = new_pool,
  .is_pool_of = is_pool_of,
  .get_pool_stream = get_pool_stream,
  .set_config_stream = set_config_stream,
};

const char *fk_cuda_get_lack (void)
{
  /* 1.22 has a libgstcuda with the same soname and another interface. */
  guint major, minor, micro, nano;
  gst_version (&major, &minor, &micro, &nano);
  return minor < 24 ? "GStreamer 1.24 or later" : NULL;
}

static gpointer load (gpointer unused)
{
  if (fk_cuda_get_lack () || !gst_cuda_load_library ())
    return NULL;
  void *driver = dlopen ("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (driver) {
    stream_wait_event = dlsym (driver, "cuStreamWaitEvent");
    memset_async = dlsym (driver, "cuMemsetD8Async");
  }
  return (gpointer) &api;
}

const FkCudaApi *fk_cuda_get_api (void)
{
  static GOnce once = G_ONCE_INIT;
  return g_once (&once, load, NULL);
}

#else

const char *fk_cuda_get_lack (void)
{
  return FK_GST_CUDA_LACKS;
}

const FkCudaApi *fk_cuda_get_api (void)
{
  return NULL;
}

#endif
