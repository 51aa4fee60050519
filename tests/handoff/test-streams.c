/* The hand-off library orders a producer's and a consumer's CUDA streams, in both directions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/gst.h>

static void skip_for_gpu (const char *reason)
{
  if (g_strcmp0 (g_getenv ("FK_REQUIRE_GPU"), "1") == 0)
    g_test_fail_printf ("%s", reason);
  else
    g_test_skip (reason);
}

#ifdef FK_HAVE_GST_CUDA

#include <dlfcn.h>
#include <gst/cuda/gstcuda.h>

#define BYTES 64
#define DELAY_US 100000

#define CHECK(call) g_assert_cmpint ((call), ==, CUDA_SUCCESS)
/* Finds a function of the driver, by the name that cuda.h gives it. */
#define DRIVER(name) ((__typeof__ (&(name))) dlsym (libcuda, G_STRINGIFY (name)))

static gpointer libcuda;
static GstCudaContext *context;

static gboolean open_gpu (void)
{
  CUdevice device;
  CUcontext primary;

  if (context)
    return TRUE;
  if (!gst_cuda_load_library () || CuInit (0) != CUDA_SUCCESS ||
      CuDeviceGet (&device, 0) != CUDA_SUCCESS)
    return FALSE;
  libcuda = dlopen ("libcuda.so.1", RTLD_NOW);
  CHECK (DRIVER (cuDevicePrimaryCtxRetain) (&primary, device));
  gst_cuda_memory_init_once ();
  context = gst_cuda_context_new_wrapped (primary, device);
  return TRUE;
}

static void delay (gpointer unused)
{
  g_usleep (DELAY_US);
}

static GstBuffer *new_buffer (GstCudaStream *stream, CUdeviceptr *data)
{
  GstBuffer *buffer = gst_buffer_new ();
  GstVideoInfo info;

  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_RGBA, BYTES / 4, 1);
  CHECK (CuMemAlloc (data, BYTES));
  gst_buffer_append_memory (
      buffer, gst_cuda_allocator_alloc_wrapped (NULL, context, stream, &info, *data, NULL, NULL));
  return buffer;
}

/* The first write comes late, then the read does: each is overtaken unless it is waited for. */
static void write_read_write (CUstream consumer, gboolean context_is_current)
{
  g_autoptr (GstCaps) caps =
      gst_caps_from_string ("other/tensors,types=uint8,dimensions=(string)4:4:4:1");
  GstCudaStream *stream = gst_cuda_stream_new (context);
  CUstream producer = gst_cuda_stream_get_handle (stream);
  CUdeviceptr data;
  guint8 *seen;

  CHECK (CuMemAllocHost ((void **) &seen, 2));
  g_autoptr (GstBuffer) buffer = new_buffer (stream, &data);
  CHECK (DRIVER (cuMemsetD8Async) (data, 0, BYTES, producer));
  CHECK (DRIVER (cuLaunchHostFunc) (producer, delay, NULL));
  CHECK (DRIVER (cuMemsetD8Async) (data, 1, BYTES, producer));

  if (!context_is_current)
    gst_cuda_context_pop (NULL);
  FkTensor *tensor = fk_tensor_new_from_buffer (buffer, caps, NULL);
  const FkTensorInfo *info = fk_tensor_get_info (tensor);
  g_assert_cmpint (info->memory, ==, FK_MEMORY_DEVICE);
  g_assert_cmpuint ((guintptr) info->data, ==, data);
  g_assert_true (info->stream == producer);
  g_assert_true (info->cuda_context == gst_cuda_context_get_handle (context));
  g_assert_true (fk_tensor_use_on_stream (tensor, consumer, NULL));
  if (!context_is_current)
    gst_cuda_context_push (context);

  CHECK (DRIVER (cuMemcpyDtoHAsync) (&seen[0], data, 1, consumer));
  CHECK (DRIVER (cuLaunchHostFunc) (consumer, delay, NULL));
  CHECK (DRIVER (cuMemcpyDtoHAsync) (&seen[1], data, 1, consumer));
  fk_tensor_unref (tensor);
  CHECK (DRIVER (cuMemsetD8Async) (data, 2, BYTES, producer));
  CHECK (CuStreamSynchronize (consumer));
  g_assert_cmpuint (seen[0], ==, 1);
  g_assert_cmpuint (seen[1], ==, 1);

  tensor = fk_tensor_new_from_buffer (buffer, caps, NULL);
  g_autoptr (FkTensor) copy = fk_tensor_copy_to_host (tensor, NULL);
  g_assert_cmpuint (((const guint8 *) fk_tensor_get_info (copy)->data)[BYTES - 1], ==, 2);

  fk_tensor_unref (tensor);
  CHECK (CuMemFreeHost (seen));
  gst_cuda_stream_unref (stream);
}

static void test_both_wait (void)
{
  CUstream own;

  if (!open_gpu ()) {
    skip_for_gpu ("there is no CUDA device");
    return;
  }
  gst_cuda_context_push (context);
  CHECK (CuStreamCreate (&own, CU_STREAM_NON_BLOCKING));

  const CUstream consumers[] = { own, NULL, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD };
  for (guint i = 0; i < G_N_ELEMENTS (consumers); i++) {
    write_read_write (consumers[i], TRUE);
    write_read_write (consumers[i], FALSE);
  }

  CHECK (CuStreamDestroy (own));
  gst_cuda_context_pop (NULL);
}

#else

static void test_both_wait (void)
{
  skip_for_gpu ("the build lacks " FK_GST_CUDA_LACKS);
}

#endif

int main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_setenv ("GST_REGISTRY_DISABLE", "yes", TRUE);
  gst_init (NULL, NULL);
  g_test_add_func ("/streams/producer-and-consumer-wait-for-each-other", test_both_wait);
  return g_test_run ();
}
