/* Picks a kernel's stream, and guards what other streams write or will reuse.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "launcher.h"

#include <string.h>

struct FkLauncher {
  FkEngine *engine;
  FkCudaStream *stream; /* That of the last run. */
  gpointer written;     /* An event that orders two streams. */
  gpointer read;        /* An event: the kernel is done with @held. */
  GPtrArray *held;
};

FkLauncher *fk_launcher_new (FkEngine *engine)
{
  FkLauncher *self = g_new0 (FkLauncher, 1);
  self->engine = fk_engine_ref (engine);
  self->held = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_buffer_unref);
  return self;
}

void fk_launcher_drain (FkLauncher *self)
{
  if (self->held->len == 0)
    return;
  /* If both fail, it is a fault of the device, which the next launch reports. */
  if (!self->engine->cuda->await_event (self->engine->context, self->read, NULL))
    self->engine->cuda->finish_stream (self->stream);
  g_ptr_array_set_size (self->held, 0);
}

void fk_launcher_free (FkLauncher *self)
{
  const FkCudaApi *cuda = self->engine->cuda;
  fk_launcher_drain (self);
  if (self->stream) {
    cuda->finish_stream (self->stream);
    cuda->free_event (self->engine->context, self->written);
    cuda->free_event (self->engine->context, self->read);
    gst_mini_object_unref (self->stream);
  }
  g_ptr_array_unref (self->held);
  fk_engine_unref (self->engine);
  g_free (self);
}

static gboolean is_on_device (const FkMapping *mapping)
{
  return mapping->frame.memory == FK_MEMORY_DEVICE;
}

static FkCudaStream *get_stream (const FkMapping *mapping)
{
  return is_on_device (mapping) ? mapping->cuda.stream : NULL;
}

/* Makes what @later gets from now on wait for what @earlier has. */
static gboolean order_streams (FkLauncher *self, FkCudaStream *earlier, FkCudaStream *later)
{
  const FkCudaApi *cuda = self->engine->cuda;
  return !earlier || earlier == later ||
      (cuda->record_event (&self->written, earlier) &&
          cuda->await_event (self->engine->context, self->written, later));
}

static FkCudaStream *choose_stream (
    const FkLauncher *self, const FkMapping *inputs, const FkMapping *outputs, guint n_outputs)
{
  gboolean writes = FALSE;
  for (guint i = 0; i < n_outputs; i++) {
    if (get_stream (&outputs[i]))
      return get_stream (&outputs[i]);
    writes = writes || outputs[i].buffer;
  }
  return !writes && self->stream ? self->stream : get_stream (inputs) ?: self->engine->stream;
}

/* Makes @stream the launcher's, behind whatever must come first. */
static gboolean enter_stream (FkLauncher *self, FkCudaStream *stream, const FkMapping *inputs,
    guint n_inputs, const FkMapping *outputs, guint n_outputs)
{
  if (stream != self->stream) {
    /* Runs of one kernel share its scratch memory. */
    if (self->stream && !self->engine->cuda->finish_stream (self->stream))
      return FALSE;
    gst_mini_object_replace (&self->stream, stream);
  }
  for (guint i = 0; i < n_inputs; i++) {
    if ((inputs[i].cuda.is_pending || inputs[i].cuda.needs_upload) &&
        !order_streams (self, get_stream (&inputs[i]), stream))
      return FALSE;
  }
  /* An output's last reader may still be at work on the output's own stream. */
  for (guint i = 0; i < n_outputs; i++) {
    if (!order_streams (self, get_stream (&outputs[i]), stream))
      return FALSE;
  }
  return TRUE;
}

/* Sees to it that nobody reads an output or reuses an input before the queued kernel is done. */
static gboolean guard_run (FkLauncher *self, const FkMapping *inputs, guint n_inputs,
    const FkMapping *outputs, guint n_outputs)
{
  const FkCudaApi *cuda = self->engine->cuda;
  fk_launcher_drain (self);
  for (guint i = 0; i < n_outputs; i++) {
    if (!outputs[i].buffer)
      continue;
    /* A run into system memory has waited, but not one after it that only feeds a history. */
    if (!get_stream (&outputs[i]))
      return cuda->finish_stream (self->stream);
    if (!order_streams (self, self->stream, get_stream (&outputs[i])))
      return FALSE;
  }
  for (guint i = 0; i < n_inputs; i++) {
    /* The next write to an input waits only for its own stream, or for nothing on the CPU. */
    if (is_on_device (&inputs[i]) &&
        (get_stream (&inputs[i]) != self->stream || inputs[i].cuda.needs_upload))
      g_ptr_array_add (self->held, gst_buffer_ref (inputs[i].buffer));
  }
  return self->held->len == 0 || cuda->record_event (&self->read, self->stream);
}

void fk_launcher_abandon (FkLauncher *self)
{
  if (self->stream)
    self->engine->cuda->finish_stream (self->stream);
  g_ptr_array_set_size (self->held, 0);
}

static gboolean fail (FkLauncher *self, GError **error)
{
  fk_launcher_abandon (self);
  g_set_error (error, FK_ERROR, FK_ERROR_DEVICE,
      "a CUDA stream failed, in this element or in one that shares its context; "
      "run the pipeline under compute-sanitizer to find where");
  return FALSE;
}

gboolean fk_launcher_begin (FkLauncher *self, const FkMapping *inputs, guint n_inputs,
    const FkMapping *outputs, guint n_outputs, FkRunOptions *options, GError **error)
{
  if (!self->engine->cuda)
    return TRUE;
  FkCudaStream *stream = choose_stream (self, inputs, outputs, n_outputs);
  options->stream = self->engine->cuda->get_stream_handle (stream);
  return enter_stream (self, stream, inputs, n_inputs, outputs, n_outputs) || fail (self, error);
}

gboolean fk_launcher_end (FkLauncher *self, const FkMapping *inputs, guint n_inputs,
    const FkMapping *outputs, guint n_outputs, GError **error)
{
  return !self->engine->cuda || guard_run (self, inputs, n_inputs, outputs, n_outputs) ||
      fail (self, error);
}

gboolean fk_launcher_clear (
    FkLauncher *self, const FkMapping *output, gsize offset, gsize bytes, GError **error)
{
  guint8 *data = (guint8 *) output->frame.data[0] + offset;
  if (is_on_device (output))
    return bytes == 0 || self->engine->cuda->clear (self->stream, data, bytes) ||
        fail (self, error);
  memset (data, 0, bytes);
  return TRUE;
}

gboolean fk_launcher_run (FkLauncher *self, FkKernel *kernel, const FkMapping *inputs,
    guint n_inputs, const FkMapping *outputs, guint n_outputs, FkRunOptions options, GError **error)
{
  FkFrame *frames = g_newa (FkFrame, n_inputs + n_outputs);
  for (guint i = 0; i < n_inputs; i++)
    frames[i] = inputs[i].frame;
  for (guint i = 0; i < n_outputs; i++)
    frames[n_inputs + i] = outputs[i].frame;
  if (!fk_launcher_begin (self, inputs, n_inputs, outputs, n_outputs, &options, error))
    return FALSE;
  if (fk_kernel_run (kernel, frames, frames + n_inputs, &options, error))
    return fk_launcher_end (self, inputs, n_inputs, outputs, n_outputs, error);
  fk_launcher_abandon (self);
  return FALSE;
}
