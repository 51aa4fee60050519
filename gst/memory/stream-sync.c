/* Picks a launch's stream, and guards what other streams write or will reuse.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/stream-sync.h"

#include <dlfcn.h>
#include <string.h>

#define EVENT_DISABLE_TIMING 2
#define NOT_READY 600
#define STREAM_NON_BLOCKING 1
#define STREAM_LEGACY GINT_TO_POINTER (1)
#define STREAM_PER_THREAD GINT_TO_POINTER (2)

/* This is enough for most kernels on a 4K frame. */
#define POLL_MICROSECONDS 100

/* libgstcuda wraps only some of these, so all come from the driver that it has loaded. Each returns
 * zero on success. */
static struct {
  int (*push_context) (gpointer context);
  int (*pop_context) (gpointer *context);
  int (*new_stream) (gpointer *stream, guint flags);
  int (*query_stream) (gpointer stream);
  int (*finish_stream) (gpointer stream);
  int (*free_stream) (gpointer stream);
  int (*follow_event) (gpointer stream, gpointer event, guint flags);
  int (*new_event) (gpointer *event, guint flags);
  int (*record_event) (gpointer event, gpointer stream);
  int (*await_event) (gpointer event);
  int (*free_event) (gpointer event);
  int (*fill) (gpointer data, guchar value, gsize bytes, gpointer stream);
} driver;

struct FkStreamSync {
  FkSharedDevice *device;
  GstCudaStream *stream; /* The last launch was queued on it. */
  gpointer plain_stream; /* It serves surfaces on a device that has no GstCudaStream. */
  gpointer written;      /* This event orders two streams. */
  gpointer read;         /* This event says that the kernel is done with the held buffers. */
  GPtrArray *held;
};

static gpointer load_driver (gpointer unused)
{
  void *library = dlopen ("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  driver.push_context = dlsym (library, "cuCtxPushCurrent_v2");
  driver.pop_context = dlsym (library, "cuCtxPopCurrent_v2");
  driver.new_stream = dlsym (library, "cuStreamCreate");
  driver.free_stream = dlsym (library, "cuStreamDestroy_v2");
  driver.query_stream = dlsym (library, "cuStreamQuery");
  driver.finish_stream = dlsym (library, "cuStreamSynchronize");
  driver.follow_event = dlsym (library, "cuStreamWaitEvent");
  driver.new_event = dlsym (library, "cuEventCreate");
  driver.record_event = dlsym (library, "cuEventRecord");
  driver.await_event = dlsym (library, "cuEventSynchronize");
  driver.free_event = dlsym (library, "cuEventDestroy_v2");
  driver.fill = dlsym (library, "cuMemsetD8Async");
  return library;
}

static gboolean enter (FkStreamSync *self)
{
  fk_cuda_ignore_other_captures ();
  return driver.push_context (fk_device_get_cuda_context (self->device->device)) == 0;
}

/* Leaves the context in which a call of the driver gave @result. Returns: whether it succeeded */
static gboolean leave (int result)
{
  gpointer context;
  driver.pop_context (&context);
  return result == 0;
}

/* Returns: the CUstream of @stream, or NULL for NULL */
static gpointer get_handle (GstCudaStream *stream)
{
  return stream ? fk_cuda_stream_get_handle (stream) : NULL;
}

gboolean fk_stream_sync_finish (FkStreamSync *self)
{
  gpointer stream = get_handle (self->stream) ?: self->plain_stream;
  return !stream || (enter (self) && leave (driver.finish_stream (stream)));
}

/* Records @event, which is made if it is NULL, after the work that the CUstream @stream has now. */
static gboolean record (FkStreamSync *self, gpointer *event, gpointer stream)
{
  return enter (self) &&
      leave ((*event ? 0 : driver.new_event (event, EVENT_DISABLE_TIMING))
              ?: driver.record_event (*event, stream));
}

/* Makes what the CUstream @later gets from now on wait for what @earlier, which may be NULL, has.
 */
static gboolean order (FkStreamSync *self, gpointer earlier, gpointer later)
{
  return !earlier || earlier == later ||
      (record (self, &self->written, earlier) && enter (self) &&
          leave (driver.follow_event (later, self->written, 0)));
}

FkStreamSync *fk_stream_sync_new (FkSharedDevice *device)
{
  static GOnce loaded = G_ONCE_INIT;
  if (fk_device_get_cuda_context (device->device))
    g_once (&loaded, load_driver, NULL);
  FkStreamSync *self = g_new0 (FkStreamSync, 1);
  self->device = fk_shared_device_ref (device);
  self->held = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_buffer_unref);
  return self;
}

void fk_stream_sync_drain (FkStreamSync *self)
{
  /* If both waits fail, it is a fault of the device, which the next launch reports. */
  if (self->held->len > 0 && !(enter (self) && leave (driver.await_event (self->read))))
    fk_stream_sync_finish (self);
  g_ptr_array_set_size (self->held, 0);
}

void fk_stream_sync_free (FkStreamSync *self)
{
  fk_stream_sync_drain (self);
  fk_stream_sync_finish (self);
  if (self->written && enter (self))
    leave (driver.free_event (self->written));
  if (self->read && enter (self))
    leave (driver.free_event (self->read));
  if (self->plain_stream && enter (self))
    leave (driver.free_stream (self->plain_stream));
  fk_cuda_stream_replace (&self->stream, NULL);
  g_ptr_array_unref (self->held);
  fk_shared_device_unref (self->device);
  g_free (self);
}

static GstCudaStream *get_stream (const FkMapping *mapping)
{
  return mapping->frame.memory == FK_MEMORY_DEVICE ? mapping->location.stream : NULL;
}

static GstCudaStream *choose_stream (const FkStreamSync *self, const FkLaunchBuffers *buffers)
{
  gboolean writes = FALSE;
  for (guint i = 0; i < buffers->n_outputs; i++) {
    if (get_stream (&buffers->outputs[i]))
      return get_stream (&buffers->outputs[i]);
    writes = writes || buffers->outputs[i].buffer;
  }
  if (!writes && self->stream)
    return self->stream;
  return get_stream (buffers->inputs) ?: self->device->stream;
}

static gboolean fail (GError **error)
{
  g_set_error (error, FK_ERROR, FK_ERROR_DEVICE,
      "a CUDA stream failed, in this element or in one that shares its context; "
      "run the pipeline under compute-sanitizer to find where");
  return FALSE;
}

static gboolean has_surfaces (const FkMapping *mappings, guint count)
{
  gboolean has_one = FALSE;
  for (guint i = 0; i < count; i++)
    has_one |= mappings[i].location.uses_default_stream;
  return has_one;
}

/* DeepStream's own elements wait for their work, but others beside them leave it on a default
 * stream. This thread's is also ordered after the legacy one, and holds up no other. Asking first
 * spares most frames the event, which takes as long as a small kernel. */
static gboolean follow_default_streams (FkStreamSync *self, gpointer stream)
{
  return (enter (self) &&
             leave (
                 driver.query_stream (STREAM_LEGACY) ?: driver.query_stream (STREAM_PER_THREAD))) ||
      order (self, STREAM_PER_THREAD, stream);
}

/* Without CUDA memory, only surfaces keep a run from waiting for its own work. */
static gboolean is_needed (const FkStreamSync *self, const FkLaunchBuffers *buffers)
{
  return self->device->context || has_surfaces (buffers->inputs, buffers->n_inputs) ||
      has_surfaces (buffers->outputs, buffers->n_outputs);
}

gboolean fk_stream_sync_begin (
    FkStreamSync *self, const FkLaunchBuffers *buffers, FkRunOptions *options, GError **error)
{
  if (!is_needed (self, buffers))
    return TRUE;
  GstCudaStream *stream = choose_stream (self, buffers);
  if (!stream && !self->plain_stream &&
      !(enter (self) && leave (driver.new_stream (&self->plain_stream, STREAM_NON_BLOCKING))))
    return fail (error);
  options->stream = get_handle (stream) ?: self->plain_stream;
  options->caller_waits = TRUE;
  fk_cuda_ignore_other_captures ();
  /* Runs of one kernel share its scratch memory, so two streams must not overlap. */
  if (stream != self->stream && !fk_stream_sync_finish (self))
    return fail (error);
  fk_cuda_stream_replace (&self->stream, stream);

  if (has_surfaces (buffers->inputs, buffers->n_inputs) &&
      !follow_default_streams (self, options->stream))
    return fail (error);
  for (guint i = 0; i < buffers->n_inputs; i++) {
    const FkMemoryLocation *location = &buffers->inputs[i].location;
    if ((location->is_pending || location->needs_upload) &&
        !order (self, get_handle (get_stream (&buffers->inputs[i])), options->stream))
      return fail (error);
  }
  /* An output's last reader may still be at work on the output's own stream. */
  for (guint i = 0; i < buffers->n_outputs; i++) {
    if (!order (self, get_handle (get_stream (&buffers->outputs[i])), options->stream))
      return fail (error);
  }
  return TRUE;
}

gboolean fk_stream_sync_zero (
    FkStreamSync *self, const FkMapping *output, gsize offset, gsize bytes, GError **error)
{
  guint8 *data = (guint8 *) output->frame.data[0] + offset;
  if (output->frame.memory != FK_MEMORY_DEVICE) {
    memset (data, 0, bytes);
    return TRUE;
  }
  gpointer stream = fk_cuda_stream_get_handle (self->stream);
  return bytes == 0 || (enter (self) && leave (driver.fill (data, 0, bytes, stream))) ||
      fail (error);
}

/* DeepStream makes the context's waits sleep, and waking up takes 30 microseconds or more, which is
 * longer than most kernels. So the stream is polled for a short while first. */
static gboolean finish_soon (FkStreamSync *self)
{
  if (!enter (self))
    return FALSE;
  gpointer stream = get_handle (self->stream) ?: self->plain_stream;
  gint64 deadline = g_get_monotonic_time () + POLL_MICROSECONDS;
  int result = NOT_READY;
  while (result == NOT_READY && g_get_monotonic_time () < deadline)
    result = driver.query_stream (stream);
  return leave (result == NOT_READY ? driver.finish_stream (stream) : result);
}

static gboolean guard_buffers (FkStreamSync *self, const FkLaunchBuffers *buffers)
{
  fk_stream_sync_drain (self);
  /* Those who read a surface know no stream to wait for. */
  if (!self->stream || has_surfaces (buffers->outputs, buffers->n_outputs))
    return finish_soon (self);
  for (guint i = 0; i < buffers->n_outputs; i++) {
    const FkMapping *output = &buffers->outputs[i];
    /* A run into system memory has waited, but not one after it that only feeds a history. */
    if (output->buffer && !get_stream (output))
      return fk_stream_sync_finish (self);
    if (output->buffer &&
        !order (self, get_handle (self->stream), get_handle (get_stream (output))))
      return FALSE;
  }
  for (guint i = 0; i < buffers->n_inputs; i++) {
    /* The next write to an input waits only for its own stream, or for nothing on the CPU. */
    const FkMapping *input = &buffers->inputs[i];
    if (input->frame.memory == FK_MEMORY_DEVICE &&
        (get_stream (input) != self->stream || input->location.needs_upload))
      g_ptr_array_add (self->held, gst_buffer_ref (input->buffer));
  }
  return self->held->len == 0 || record (self, &self->read, get_handle (self->stream));
}

gboolean fk_stream_sync_end (
    FkStreamSync *self, const FkLaunchBuffers *buffers, gboolean has_run, GError **error)
{
  if (!is_needed (self, buffers) || (has_run && guard_buffers (self, buffers)))
    return has_run;
  fk_stream_sync_finish (self);
  g_ptr_array_set_size (self->held, 0);
  return has_run && fail (error);
}
