/* Tensors in CUDA memory: orders the element's stream and the consumers' against each other.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tensor.h"

#include <dlfcn.h>
#include <gst/cuda/gstcuda.h>

/* The driver's functions that libgstcuda 1.24 has no wrapper for. */
static struct {
  CUresult (*stream_wait_event) (CUstream stream, CUevent event, unsigned flags);
  CUresult (*stream_get_context) (CUstream stream, CUcontext *context);
  CUresult (*get_current_context) (CUcontext *context);
  CUresult (*get_current_device) (CUdevice *device);
  CUresult (*retain_primary_context) (CUcontext *context, CUdevice device);
  CUresult (*release_primary_context) (CUdevice device);
} driver;

typedef struct {
  CUcontext context;
  CUstream stream;
} Queue;

typedef struct {
  Queue queue;
  gboolean holds_primary_context;
  CUdevice device;
} Consumer;

/* Returns: (nullable): the name of what is missing */
static gpointer load_driver (gpointer unused)
{
  const struct {
    const char *name;
    gpointer slot;
  } symbols[] = {
    { "cuStreamWaitEvent", &driver.stream_wait_event },
    { "cuStreamGetCtx", &driver.stream_get_context },
    { "cuCtxGetCurrent", &driver.get_current_context },
    { "cuCtxGetDevice", &driver.get_current_device },
    { "cuDevicePrimaryCtxRetain", &driver.retain_primary_context },
    { "cuDevicePrimaryCtxRelease_v2", &driver.release_primary_context },
  };
  gpointer library = dlopen ("libcuda.so.1", RTLD_NOW);

  if (!library)
    return "libcuda.so.1";
  for (guint i = 0; i < G_N_ELEMENTS (symbols); i++) {
    if (!(*(gpointer *) symbols[i].slot = dlsym (library, symbols[i].name)))
      return (gpointer) symbols[i].name;
  }
  return NULL;
}

GstMapFlags fk_tensor_locate (FkTensor *tensor)
{
  GstMemory *first = gst_buffer_peek_memory (tensor->buffer, 0);

  if (gst_buffer_n_memory (tensor->buffer) != 1 || !gst_is_cuda_memory (first))
    return GST_MAP_READ;

  GstCudaMemory *memory = GST_CUDA_MEMORY_CAST (first);

  tensor->info.memory = FK_MEMORY_DEVICE;
  tensor->info.cuda_context = gst_cuda_context_get_handle (memory->context);
  tensor->info.stream = gst_cuda_stream_get_handle (gst_cuda_memory_get_stream (memory));
  g_object_get (memory->context, "cuda-device-id", &tensor->info.gpu_index, NULL);
  tensor->consumers = g_array_new (FALSE, FALSE, sizeof (Consumer));
  return (GstMapFlags) (GST_MAP_READ | GST_MAP_CUDA);
}

static Queue get_producer (const FkTensor *tensor)
{
  return (Queue){ tensor->info.cuda_context, tensor->info.stream };
}

static CUresult wait_for_event (Queue waiter, CUevent event)
{
  CUcontext popped;
  CUresult result = CuCtxPushCurrent (waiter.context);

  if (result == CUDA_SUCCESS) {
    result = driver.stream_wait_event (waiter.stream, event, 0);
    CuCtxPopCurrent (&popped);
  }
  return result;
}

/* Makes @later, or this thread if it is NULL, wait for the work that @earlier has now. */
static CUresult order_after (Queue earlier, const Queue *later)
{
  CUcontext popped;
  CUevent event;
  CUresult result = CuCtxPushCurrent (earlier.context);

  if (result != CUDA_SUCCESS)
    return result;
  result = CuEventCreate (&event, CU_EVENT_DISABLE_TIMING);
  if (result == CUDA_SUCCESS) {
    result = CuEventRecord (event, earlier.stream);
    if (result == CUDA_SUCCESS)
      result = later ? wait_for_event (*later, event) : CuEventSynchronize (event);
    CuEventDestroy (event); /* The driver keeps it for as long as a stream waits for it. */
  }
  CuCtxPopCurrent (&popped);
  return result;
}

static CUresult find_consumer (const FkTensor *tensor, CUstream stream, Consumer *consumer)
{
  CUdevice current;

  if (stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD) {
    consumer->queue.stream = stream;
    return driver.stream_get_context (stream, &consumer->queue.context);
  }

  /* The tensor may be dropped in another thread. The legacy stream serves there too, because it
   * is ordered against the default streams of all threads. */
  consumer->queue.stream = CU_STREAM_LEGACY;

  CUresult result = CuDeviceGet (&consumer->device, (int) tensor->info.gpu_index);
  if (result != CUDA_SUCCESS)
    return result;
  if (driver.get_current_device (&current) == CUDA_SUCCESS && current == consumer->device)
    return driver.get_current_context (&consumer->queue.context);

  result = driver.retain_primary_context (&consumer->queue.context, consumer->device);
  consumer->holds_primary_context = result == CUDA_SUCCESS;
  return result;
}

static void clear_consumer (Consumer *consumer)
{
  if (consumer->holds_primary_context)
    driver.release_primary_context (consumer->device);
}

static gboolean has_consumer (const FkTensor *tensor, Queue queue)
{
  for (guint i = 0; i < tensor->consumers->len; i++) {
    const Queue *known = &g_array_index (tensor->consumers, Consumer, i).queue;

    if (known->context == queue.context && known->stream == queue.stream)
      return TRUE;
  }
  return FALSE;
}

gboolean fk_tensor_use_on_stream (FkTensor *tensor, gpointer stream, GError **error)
{
  static GOnce loaded = G_ONCE_INIT;

  g_return_val_if_fail (tensor, FALSE);

  if (!tensor->consumers)
    return TRUE;

  const char *missing = g_once (&loaded, load_driver, NULL);
  if (missing) {
    g_set_error (error, FK_ERROR, FK_ERROR_DEVICE,
        "%s was not found; install NVIDIA's driver for CUDA 11 or later", missing);
    return FALSE;
  }

  g_autoptr (GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new (&tensor->lock);
  Consumer consumer = { 0 };
  CUresult result = find_consumer (tensor, stream, &consumer);

  if (result == CUDA_SUCCESS && !has_consumer (tensor, consumer.queue)) {
    result = order_after (get_producer (tensor), &consumer.queue);
    if (result == CUDA_SUCCESS) {
      g_array_append_val (tensor->consumers, consumer);
      return TRUE;
    }
  }
  clear_consumer (&consumer);

  if (result != CUDA_SUCCESS) {
    const char *name = NULL;

    CuGetErrorName (result, &name);
    g_set_error (error, FK_ERROR, FK_ERROR_DEVICE,
        "the stream cannot wait for the tensor (%s); give a live stream of GPU %u",
        name ? name : "unknown error", tensor->info.gpu_index);
  }
  return result == CUDA_SUCCESS;
}

void fk_tensor_release_consumers (FkTensor *tensor)
{
  g_autoptr (GArray) consumers = g_steal_pointer (&tensor->consumers);
  Queue producer = get_producer (tensor);

  for (guint i = 0; consumers && i < consumers->len; i++) {
    Consumer *consumer = &g_array_index (consumers, Consumer, i);

    /* Memory without a stream may be written next on any, so then this thread has to wait. */
    if (!producer.stream || order_after (consumer->queue, &producer) != CUDA_SUCCESS)
      order_after (consumer->queue, NULL);
    clear_consumer (consumer);
  }
}
