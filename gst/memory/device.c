/* Opens a device in the CUDA context that the pipeline shares.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/device.h"

#include "log.h"

static guint get_gpu_index (GstCudaContext *context)
{
  guint index = 0;
  g_object_get (context, "cuda-device-id", &index, NULL);
  return index;
}

gboolean fk_cuda_context_is_on_gpu (GstCudaContext *context, gint gpu_id)
{
  return gpu_id < 0 || get_gpu_index (context) == (guint) gpu_id;
}

void fk_cuda_stream_replace (GstCudaStream **stream, GstCudaStream *other)
{
  GstMiniObject *object = GST_MINI_OBJECT_CAST (*stream);
  gst_mini_object_replace (&object, GST_MINI_OBJECT_CAST (other));
  *stream = other;
}

#ifdef FK_HAVE_GST_CUDA

#include <dlfcn.h>
#include <gst/cuda/gstcuda.h>

#define CAPTURE_THREAD_LOCAL 1

const char *fk_cuda_get_lack (void)
{
  /* 1.22 has a libgstcuda with the same soname and another interface. */
  guint major, minor, micro, nano;
  gst_version (&major, &minor, &micro, &nano);
  return minor < 24 ? "GStreamer 1.24 or later" : NULL;
}

gpointer fk_cuda_stream_get_handle (GstCudaStream *stream)
{
  return gst_cuda_stream_get_handle (stream);
}

/* libgstcuda has no wrapper for this call. It stays NULL until a device can use CUDA memory. */
static CUresult (*_Atomic exchange_capture_mode) (int *mode);

void fk_cuda_ignore_other_captures (void)
{
  if (exchange_capture_mode)
    exchange_capture_mode (&(int){ CAPTURE_THREAD_LOCAL });
}

/* A stream of libgstcuda waits for the default stream, which PyTorch may keep busy for good, and no
 * call of that library wraps another. So its handle, which is all that its private part holds, is
 * exchanged. If a later version lays that part out differently, the stream is left as it is. */
static GstCudaStream *new_stream (GstCudaContext *context)
{
  GstCudaStream *stream = gst_cuda_stream_new (context);
  CUstream *handle = stream ? (CUstream *) stream->priv : NULL, other;
  if (handle && *handle == gst_cuda_stream_get_handle (stream) && gst_cuda_context_push (context)) {
    if (CuStreamCreate (&other, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS) {
      CuStreamDestroy (*handle);
      *handle = other;
    }
    gst_cuda_context_pop (NULL);
  }
  return stream;
}

typedef struct {
  gint gpu_id;
  GstCudaContext *found;
} Search;

/* Returns: whether @wrapper, which may be NULL, holds a context that ends the search */
static gboolean consider (Search *search, GstContext *wrapper)
{
  if (wrapper) {
    gst_structure_get (gst_context_get_structure (wrapper), GST_CUDA_CONTEXT_TYPE,
        GST_TYPE_CUDA_CONTEXT, &search->found, NULL);
  }
  if (search->found && !fk_cuda_context_is_on_gpu (search->found, search->gpu_id))
    gst_clear_object (&search->found);
  return search->found != NULL;
}

static gboolean ask_peer (GstElement *element, GstPad *pad, gpointer search)
{
  g_autoptr (GstQuery) query = gst_query_new_context (GST_CUDA_CONTEXT_TYPE);
  GstContext *wrapper = NULL;
  if (gst_pad_peer_query (pad, query))
    gst_query_parse_context (query, &wrapper);
  return !consider (search, wrapper);
}

/* gst_cuda_ensure_element_context() asks in the same order, but ends by making a private context,
 * whose memory PyTorch could not take. */
static GstCudaContext *find_context (GstElement *element, gint gpu_id)
{
  Search search = { gpu_id };
  g_autoptr (GstContext) given = gst_element_get_context (element, GST_CUDA_CONTEXT_TYPE);
  if (!consider (&search, given))
    gst_element_foreach_src_pad (element, ask_peer, &search);
  if (!search.found)
    gst_element_foreach_sink_pad (element, ask_peer, &search);
  if (search.found)
    return search.found;
  gst_element_post_message (
      element, gst_message_new_need_context (GST_OBJECT (element), GST_CUDA_CONTEXT_TYPE));
  g_autoptr (GstContext) answer = gst_element_get_context (element, GST_CUDA_CONTEXT_TYPE);
  consider (&search, answer);
  return search.found;
}

static GstCudaContext *wrap_primary_context (FkDevice *device, guint gpu_index)
{
  CUdevice gpu;
  GstCudaContext *context = NULL;
  if (CuDeviceGet (&gpu, (int) gpu_index) != CUDA_SUCCESS ||
      !(context = gst_cuda_context_new_wrapped (fk_device_get_cuda_context (device), gpu)))
    return NULL;
  /* The wrapper does not own its handle and may outlive the element. The device retains it. */
  g_object_set_data_full (
      G_OBJECT (context), "fk-device", fk_device_ref (device), (GDestroyNotify) fk_device_unref);
  return g_object_take_ref (context);
}

static gboolean open_device (FkSharedDevice *self, GstElement *element, GstCudaContext *context,
    FkDeviceOptions *options, gint gpu_id, GError **error)
{
  gboolean may_share = !g_str_has_prefix (options->backend, "cpu") &&
      !g_str_equal (options->backend, "hip") && !fk_cuda_get_lack () && gst_cuda_load_library ();
  if (may_share)
    self->context = context ? gst_object_ref (context) : find_context (element, gpu_id);
  if (self->context) {
    options->cuda_context = gst_cuda_context_get_handle (self->context);
    options->gpu_index = get_gpu_index (self->context);
  }
  self->device = fk_device_new (options, error);
  if (!self->device || !may_share || !fk_device_get_cuda_context (self->device)) {
    gst_clear_object (&self->context);
    return self->device != NULL;
  }
  if (self->context)
    fk_device_hold_context (self->device, gst_object_ref (self->context), gst_object_unref);

  exchange_capture_mode =
      dlsym (dlopen ("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), "cuThreadExchangeStreamCaptureMode");
  self->context = self->context ?: wrap_primary_context (self->device, options->gpu_index);
  self->stream = self->context ? new_stream (self->context) : NULL;
  if (!self->stream) {
    g_set_error (error, FK_ERROR, FK_ERROR_DEVICE,
        "cannot make a CUDA stream on %s; check the GPU with nvidia-smi, or set backend=cpu",
        fk_device_get_description (self->device));
  } else if (!options->cuda_context) {
    GstContext *wrapper = gst_context_new_cuda_context (self->context);
    gst_element_post_message (
        element, gst_message_new_have_context (GST_OBJECT (element), wrapper));
  }
  return self->stream != NULL;
}

gboolean fk_shared_device_answer_query (const FkSharedDevice *self, GstQuery *query)
{
  const char *type = NULL;
  if (!self->context || !gst_query_parse_context_type (query, &type) ||
      !g_str_equal (type, GST_CUDA_CONTEXT_TYPE))
    return FALSE;
  g_autoptr (GstContext) wrapper = gst_context_new_cuda_context (self->context);
  gst_query_set_context (query, wrapper);
  return TRUE;
}

#else

const char *fk_cuda_get_lack (void)
{
  return FK_GST_CUDA_LACKS;
}

gpointer fk_cuda_stream_get_handle (GstCudaStream *stream)
{
  g_return_val_if_reached (NULL);
}

void fk_cuda_ignore_other_captures (void)
{
}

static gboolean open_device (FkSharedDevice *self, GstElement *element, GstCudaContext *context,
    FkDeviceOptions *options, gint gpu_id, GError **error)
{
  self->device = fk_device_new (options, error);
  return self->device != NULL;
}

gboolean fk_shared_device_answer_query (const FkSharedDevice *self, GstQuery *query)
{
  return FALSE;
}

#endif

FkSharedDevice *fk_shared_device_new (GstElement *element, GstCudaContext *context,
    FkDeviceOptions options, gint gpu_id, GError **error)
{
  g_autoptr (FkSharedDevice) self = g_atomic_rc_box_new0 (FkSharedDevice);
  options.gpu_index = MAX (gpu_id, 0);
  if (!open_device (self, element, context, &options, gpu_id, error))
    return NULL;
  self->gpu_index = options.gpu_index;
  GST_INFO_OBJECT (element, "back end %s: %s", fk_device_get_backend (self->device),
      fk_device_get_description (self->device));
  if (!self->context && fk_device_get_cuda_context (self->device)) {
    GST_WARNING_OBJECT (element, "frames pass through system memory: CUDA memory needs %s",
        fk_cuda_get_lack () ?: "a driver that libgstcuda can load");
  }
  return g_steal_pointer (&self);
}

FkSharedDevice *fk_shared_device_ref (FkSharedDevice *self)
{
  return g_atomic_rc_box_acquire (self);
}

static void clear_device (gpointer data)
{
  FkSharedDevice *self = data;
  g_clear_pointer (&self->device, fk_device_unref);
  fk_cuda_stream_replace (&self->stream, NULL);
  g_clear_object (&self->context);
  g_free (self->kernel_file);
}

void fk_shared_device_unref (FkSharedDevice *self)
{
  g_atomic_rc_box_release_full (self, clear_device);
}

FkDeviceBlock *fk_device_block_new (FkSharedDevice *owner, FkMemory memory, gsize bytes)
{
  g_autoptr (GError) error = NULL;
  FkDeviceBlock block = { owner, memory, fk_device_alloc (owner->device, memory, bytes, &error) };
  if (!block.data) {
    GST_WARNING ("%s", error->message);
    return NULL;
  }
  fk_shared_device_ref (owner);
  return g_memdup2 (&block, sizeof block);
}

void fk_device_block_free (gpointer data)
{
  g_autofree FkDeviceBlock *block = data;
  fk_device_free (block->owner->device, block->memory, block->data);
  fk_shared_device_unref (block->owner);
}
