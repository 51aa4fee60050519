/* How one run of a kernel goes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "runtime/kernel-private.h"

/* Checks the caller's frame for buffer number @index, and notes it with all its strides set. */
static gboolean take_frame (FkExecutor *self, guint index, const FkFrame *given, GError **error)
{
  const FkBuffer *buffer = fk_plan_get_buffer (self->plan, index);
  gboolean is_input = index < self->n_inputs;
  const char *side = is_input ? "input" : "output";
  guint number = is_input ? index : index - self->n_inputs;
  FkFrame *frame = &self->frames[index];
  *frame = *given;

  for (guint p = 0; p < buffer->n_planes; p++) {
    const FkPlaneSize *plane = &buffer->planes[p];
    if (!frame->data[p]) {
      return fk_fail (error, FK_ERROR_SHAPE,
          "plane %u of %s %u has no address; give one for each of its %u planes", p, side, number,
          buffer->n_planes);
    }

    if (frame->stride_bytes[p] == 0)
      frame->stride_bytes[p] = plane->row_bytes;
    gssize stride_bytes = (gssize) frame->stride_bytes[p];
    if (stride_bytes > G_MAXUINT32 && plane->rows > 1) {
      return fk_fail (error, FK_ERROR_LIMIT,
          "plane %u of %s %u has a stride past the limit of 4 GiB; put its rows closer together", p,
          side, number);
    }
    if (stride_bytes < (gssize) plane->row_bytes) {
      return fk_fail (error, FK_ERROR_SHAPE,
          "plane %u of %s %u has a stride of %" G_GSSIZE_FORMAT " bytes, shorter than its row; "
          "give %" G_GSIZE_FORMAT " or more",
          p, side, number, stride_bytes, plane->row_bytes);
    }
  }
  return TRUE;
}

/* Returns: whether the current run reads or writes the frame of buffer number @index */
static gboolean is_used (const FkExecutor *self, guint index)
{
  return index < self->n_inputs
      ? fk_run_state_reads_inputs (self->kernel->state)
      : fk_run_state_is_writing (self->kernel->state, index - self->n_inputs);
}

static gboolean take_frames (
    FkExecutor *self, const FkFrame *inputs, const FkFrame *outputs, GError **error)
{
  for (guint i = 0; i < self->n_ports; i++) {
    const FkFrame *frame = i < self->n_inputs ? &inputs[i] : &outputs[i - self->n_inputs];
    if (is_used (self, i) && !take_frame (self, i, frame, error))
      return FALSE;
  }
  return TRUE;
}

static void fill_slots (const FkExecutor *self, const FkPass *pass, FkArguments *arguments)
{
  for (guint s = 0; s < pass->n_slots; s++) {
    const FkFrame *frame = &self->frames[pass->slots[s].buffer];
    arguments->slots[s].address = GPOINTER_TO_SIZE (frame->data[pass->slots[s].plane]);
    arguments->slots[s].stride_bytes = frame->stride_bytes[pass->slots[s].plane];
  }
  arguments->aligned =
      fk_pass_has_fast_body (pass) && fk_pass_is_aligned (pass, &pass->fast, arguments);
}

static gboolean launch (
    FkExecutor *self, guint index, guint frames, gpointer stream, GError **error)
{
  FkDevice *device = self->device;
  const FkLaunch launch = { .pass = self->plan->passes->pdata[index],
    .index = index,
    .arguments = &self->arguments,
    .stream = stream,
    .frames = frames,
    .workspace = self->workspace };
  const FkModule *module = self->code->module;

  if (!module->backend->launch (device->handle, module->handle, &launch, error))
    return FALSE;
  device->counters.launches++;
  return TRUE;
}

static gboolean launch_passes (FkExecutor *self, gpointer stream, GError **error)
{
  if (self->external)
    return self->external->launch (self->external, self->frames, self->was_captured, stream, error);

  for (guint i = 0; i < self->feeders->len; i++) {
    FkFeeder *feeder = &g_array_index (self->feeders, FkFeeder, i);
    const GPtrArray *feeds = self->kernel->applied->context.graph->feeds;
    if (!fk_feeder_send (feeder, feeds->pdata[feeder->number], stream, error))
      return FALSE;
  }
  for (guint i = 0; i < self->plan->passes->len; i++) {
    if (!self->choice.runs_pass[i] && !(self->was_captured && i < self->plan->n_setup_passes))
      continue;
    fill_slots (self, self->plan->passes->pdata[i], &self->arguments);
    if (!launch (self, i, 1, stream, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean queue_work (FkExecutor *self, gpointer stream, GError **error)
{
  for (guint i = 0; i < self->n_inputs; i++) {
    if (is_used (self, i) && !fk_port_send (&self->ports[i], stream, error))
      return FALSE;
  }
  if (!launch_passes (self, stream, error))
    return FALSE;
  for (guint i = self->n_inputs; i < self->n_ports; i++) {
    if (is_used (self, i) && !fk_port_request (&self->ports[i], stream, error))
      return FALSE;
  }
  return TRUE;
}

/* Runs with some frame in system memory, and waits. */
static gboolean run_to_end (FkExecutor *self, gpointer stream, GError **error)
{
  FkDevice *device = self->device;
  gboolean is_well = queue_work (self, stream, error);
  for (guint i = self->n_inputs; is_well && i < self->n_ports; i++)
    is_well = !is_used (self, i) || fk_port_receive (&self->ports[i], stream, error);

  /* After a failure too, so that the GPU is done with the caller's memory. */
  if (!fk_gpu_wait_stream (device->gpu, stream, is_well ? error : NULL) || !is_well)
    return FALSE;

  for (guint i = 0; i < self->n_ports; i++) {
    _Atomic guint64 *counter =
        i < self->n_inputs ? &device->counters.uploads : &device->counters.downloads;
    atomic_fetch_add (
        counter, is_used (self, i) && self->ports[i].frame.memory != FK_MEMORY_DEVICE);
  }
  return TRUE;
}

/* Notes work that is left in @stream with no event after it, which would slow every launch. */
static void note_unmarked_work (FkExecutor *self, const FkRunOptions *options)
{
  self->used_default_stream |= !options->caller_waits && !options->stream;
  self->used_unknown_stream |= !options->caller_waits && options->stream;
}

static gboolean run_entered (FkExecutor *self, const FkRunOptions *options, GError **error)
{
  const FkGpu *gpu = self->device->gpu;
  gboolean uses_system_memory = FALSE, uses_device_memory = FALSE;
  gboolean uses_own_memory = self->writes_own_memory;

  for (guint i = 0; i < self->n_ports; i++) {
    FkPort *port = &self->ports[i];
    if (!is_used (self, i))
      continue;
    if (!fk_port_connect (port, &self->frames[i], error))
      return FALSE;
    uses_system_memory |= port->frame.memory != FK_MEMORY_DEVICE;
    uses_device_memory |= port->frame.memory == FK_MEMORY_DEVICE;
    uses_own_memory |= port->route != FK_ROUTE_DIRECT && port->route != FK_ROUTE_MAPPED;
  }

  /* The default stream would make such a run wait for all that another library has queued there. */
  gpointer stream = options->stream ?: uses_device_memory ? NULL : self->own_stream;

  /* An earlier run on another stream may still be using the kernel's memory. Handles do not tell
   * streams apart, since they are reused. Whoever launches a graph must order it. */
  gboolean must_order = uses_own_memory && !fk_gpu_is_capturing (gpu, stream);
  self->was_captured |= uses_own_memory && !must_order;
  if (must_order && self->has_queued &&
      !fk_gpu_follow_event (gpu, self->memory_free, stream, error))
    return FALSE;
  if (uses_system_memory)
    return run_to_end (self, stream, error);

  self->has_queued = TRUE;
  gboolean is_well = queue_work (self, stream, error);
  if (must_order)
    is_well &= fk_gpu_record_event (gpu, self->memory_free, stream, is_well ? error : NULL);
  if (!must_order || !is_well)
    note_unmarked_work (self, options);
  return is_well;
}

static gboolean run_on_gpu (FkExecutor *self, const FkRunOptions *options, GError **error)
{
  const FkGpu *gpu = self->device->gpu;
  if (!fk_gpu_enter (gpu, error))
    return FALSE;
  gboolean is_well = run_entered (self, options, error);
  fk_gpu_leave (gpu);
  return is_well;
}

/* Lends the executor of @kernel to it, until the next call. Returns: that executor */
static FkExecutor *occupy_executor (FkKernel *kernel)
{
  FkExecutor *self = kernel->executor;

  self->kernel = kernel;
  for (guint i = self->n_ports, n = 0; n < kernel->memories->len; i++) {
    if (fk_plan_get_buffer (self->plan, i)->role == FK_BUFFER_STATE)
      self->frames[i] = g_array_index (kernel->memories, FkStateMemory, n++).frame;
  }
  return self;
}

gboolean fk_kernel_run (FkKernel *kernel, const FkFrame *inputs, const FkFrame *outputs,
    const FkRunOptions *options, GError **error)
{
  g_return_val_if_fail (kernel && inputs && outputs, FALSE);

  FkExecutor *self = occupy_executor (kernel);
  if (!fk_run_state_begin_run (kernel->state, options, &self->arguments, &self->choice, error) ||
      !take_frames (self, inputs, outputs, error))
    return FALSE;
  if (self->external)
    self->external->set_clock (self->external, options);
  if (self->ports ? !run_on_gpu (self, options ?: &(FkRunOptions){ 0 }, error)
                  : !launch_passes (self, NULL, error))
    return FALSE;

  self->device->counters.runs++;
  fk_run_state_end_run (self->kernel->state, &self->choice);
  return TRUE;
}

/* Gathers the slots of the first frames that lie in device memory as the pass needs them.
 * Returns: how many those are, up to what one launch holds */
static guint gather_frames (
    FkExecutor *self, const FkFrame *inputs, const FkFrame *outputs, guint count)
{
  const FkPass *pass = self->plan->passes->pdata[0];
  FkArguments *all = &self->arguments, one;
  guint n = 0;

  all->aligned = TRUE;
  for (; n < MIN (count, FK_MAX_SLOTS / pass->n_slots); n++) {
    if (inputs[n].memory != FK_MEMORY_DEVICE || outputs[n].memory != FK_MEMORY_DEVICE ||
        !take_frames (self, &inputs[n], &outputs[n], NULL))
      break;
    fill_slots (self, pass, &one);
    if (!fk_pass_is_aligned (pass, &pass->edge, &one))
      break;
    memcpy (&all->slots[(gsize) n * pass->n_slots], one.slots, pass->n_slots * sizeof *one.slots);
    all->aligned &= one.aligned;
  }
  return n;
}

static gboolean run_gathered (
    FkExecutor *self, guint count, const FkRunOptions *options, GError **error)
{
  const FkGpu *gpu = self->device->gpu;

  if (!fk_run_state_begin_run (
          self->kernel->state, options, &self->arguments, &self->choice, error) ||
      !fk_gpu_enter (gpu, error))
    return FALSE;
  gpointer stream = options ? options->stream : NULL;
  note_unmarked_work (self, options ?: &(FkRunOptions){ 0 });
  gboolean is_well = launch (self, 0, count, stream, error);
  fk_gpu_leave (gpu);
  if (is_well) {
    self->device->counters.runs += count;
    fk_run_state_end_run (self->kernel->state, &self->choice);
  }
  return is_well;
}

/* Frames cannot share a launch where they would share the kernel's own memory. */
gboolean fk_kernel_run_many (FkKernel *kernel, const FkFrame *inputs, const FkFrame *outputs,
    guint count, const FkRunOptions *options, GError **error)
{
  g_return_val_if_fail (
      kernel && kernel->executor->n_ports == 2 && (count == 0 || (inputs && outputs)), FALSE);

  FkExecutor *self = occupy_executor (kernel);
  gboolean can_gather = self->ports && !self->writes_own_memory && !self->external;
  for (guint i = 0, n; i < count; i += MAX (n, 1)) {
    n = can_gather ? gather_frames (self, &inputs[i], &outputs[i], count - i) : 0;
    if (n > 0 ? !run_gathered (self, n, options, error)
              : !fk_kernel_run (kernel, &inputs[i], &outputs[i], options, error))
      return FALSE;
  }
  return TRUE;
}
