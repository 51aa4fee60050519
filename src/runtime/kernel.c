/* Kernels: a plan with its module and its memory, and how one run goes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/module.h"
#include "runtime/port.h"
#include "runtime/schedule.h"

struct FkKernel {
  FkDevice *device;
  FkPlan *plan;
  const FkModule *module;
  guint n_inputs, n_ports; /* The plan's first n_ports buffers are the inputs and outputs. */
  FkFrame *frames;         /* Where each buffer of the plan lies in the current run. */
  FkArguments arguments;
  gboolean has_params;
  guint first_pass;  /* Of the next run: past the setup passes while their tables hold. */
  GPtrArray *blocks; /* Of device memory. */

  /* On the CPU. */
  gpointer workspace;

  /* On a GPU. */
  FkPort *ports;
  gboolean has_scratch;
  gboolean has_queued;  /* That some run returned before its work was done. */
  gpointer memory_free; /* An event, after the last such run that used memory of the kernel's. */
};

static gboolean prepare_for_cpu (FkKernel *kernel, GError **error)
{
  FkDevice *device = kernel->device;
  gsize bytes = device->backend->get_workspace_bytes (device->handle, kernel->module->handle);
  kernel->workspace = fk_device_alloc (device, FK_MEMORY_HOST, bytes, error);
  return kernel->workspace != NULL;
}

static gboolean prepare_for_gpu (FkKernel *kernel, GError **error)
{
  FkDevice *device = kernel->device;
  const FkGpu *gpu = device->backend->gpu;

  kernel->ports = g_new (FkPort, kernel->n_ports);
  for (guint i = 0; i < kernel->n_ports; i++)
    fk_port_init (&kernel->ports[i], device, kernel->plan, i);
  kernel->has_scratch = kernel->plan->n_setup_passes > 0;
  for (guint i = kernel->n_ports; i < kernel->plan->buffers->len; i++)
    kernel->has_scratch |= fk_plan_get_buffer (kernel->plan, i)->role == FK_BUFFER_SCRATCH;

  if (!gpu->enter (device->handle, error))
    return FALSE;
  kernel->memory_free = gpu->new_event (device->handle, error);
  gpu->leave (device->handle);
  return kernel->memory_free != NULL;
}

FkKernel *fk_kernel_new_scheduled (const FkChain *chain, FkDevice *device, const FkShape *inputs,
    guint n_inputs, const FkShape *outputs, guint n_outputs, const FkSchedule *schedule,
    GError **error)
{
  g_return_val_if_fail (chain && device && schedule, NULL);
  g_return_val_if_fail (schedule->target == FK_TARGET_GPU || !device->backend->gpu, NULL);

  FkPlan *plan = fk_plan_new (chain, inputs, n_inputs, outputs, n_outputs, schedule, error);
  if (!plan)
    return NULL;

  g_autoptr (FkKernel) kernel = g_new0 (FkKernel, 1);
  kernel->device = fk_device_ref (device);
  kernel->plan = plan;
  kernel->n_inputs = n_inputs;
  kernel->n_ports = n_inputs + n_outputs;
  kernel->frames = g_new0 (FkFrame, plan->buffers->len);
  kernel->blocks = g_ptr_array_new ();

  kernel->module = fk_module_acquire (device, plan->passes, error);
  if (!kernel->module || !fk_storage_allocate (device, plan, kernel->frames, kernel->blocks, error))
    return NULL;
  gboolean is_ready =
      device->backend->gpu ? prepare_for_gpu (kernel, error) : prepare_for_cpu (kernel, error);
  return is_ready ? g_steal_pointer (&kernel) : NULL;
}

FkKernel *fk_kernel_new (const FkChain *chain, FkDevice *device, const FkShape *inputs,
    guint n_inputs, const FkShape *outputs, guint n_outputs, GError **error)
{
  g_return_val_if_fail (device, NULL);

  FkSchedule schedule = { .target = device->backend->gpu ? FK_TARGET_GPU : FK_TARGET_CPU };
  return fk_kernel_new_scheduled (
      chain, device, inputs, n_inputs, outputs, n_outputs, &schedule, error);
}

static void clear_gpu_state (FkKernel *kernel)
{
  gpointer handle = kernel->device->handle;
  const FkGpu *gpu = kernel->device->backend->gpu;
  if (!gpu->enter (handle, NULL))
    return;

  /* The streams that it ran on may be gone, and an event for each run would slow every launch. */
  if (kernel->has_queued)
    gpu->wait_all (handle);
  if (kernel->memory_free)
    gpu->free_event (handle, kernel->memory_free);
  for (guint i = 0; i < kernel->n_ports; i++)
    fk_port_clear (&kernel->ports[i]);
  gpu->leave (handle);
}

void fk_kernel_free (FkKernel *kernel)
{
  if (!kernel)
    return;

  if (kernel->ports)
    clear_gpu_state (kernel);
  for (guint i = 0; i < kernel->blocks->len; i++)
    fk_device_free (kernel->device, FK_MEMORY_DEVICE, kernel->blocks->pdata[i]);
  fk_device_free (kernel->device, FK_MEMORY_HOST, kernel->workspace);
  if (kernel->module)
    fk_module_release (kernel->device, kernel->module);

  g_ptr_array_unref (kernel->blocks);
  g_free (kernel->ports);
  g_free (kernel->frames);
  fk_plan_free (kernel->plan);
  fk_device_unref (kernel->device);
  g_free (kernel);
}

gboolean fk_kernel_set_params (FkKernel *kernel, const FkParams *params, GError **error)
{
  g_return_val_if_fail (kernel && params, FALSE);

  if (!fk_plan_set_params (kernel->plan, params, &kernel->arguments, error))
    return FALSE;
  kernel->has_params = TRUE;
  kernel->first_pass = 0;
  return TRUE;
}

const FkResult *fk_kernel_get_result (const FkKernel *kernel, guint output)
{
  g_return_val_if_fail (output < kernel->plan->results->len, NULL);
  return &g_array_index (kernel->plan->results, FkResult, output);
}

guint fk_kernel_get_n_passes (const FkKernel *kernel)
{
  return kernel->plan->passes->len - kernel->plan->n_setup_passes;
}

const char *const *fk_kernel_get_warnings (const FkKernel *kernel)
{
  static const char *const none[] = { NULL };
  return kernel->plan->warnings ? (const char *const *) kernel->plan->warnings : none;
}

/* Checks the caller's frame for buffer number @index, and notes it with all its strides set. */
static gboolean take_frame (FkKernel *kernel, guint index, const FkFrame *given, GError **error)
{
  const FkBuffer *buffer = fk_plan_get_buffer (kernel->plan, index);
  gboolean is_input = index < kernel->n_inputs;
  const char *side = is_input ? "input" : "output";
  guint number = is_input ? index : index - kernel->n_inputs;
  FkFrame *frame = &kernel->frames[index];
  *frame = *given;

  for (guint p = 0; p < buffer->n_planes; p++) {
    const FkPlaneSize *plane = &buffer->planes[p];
    if (!frame->data[p]) {
      g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
          "plane %u of %s %u has no address; give one for each of its %u planes", p, side, number,
          buffer->n_planes);
      return FALSE;
    }

    if (frame->stride_bytes[p] == 0)
      frame->stride_bytes[p] = plane->row_bytes;
    gssize stride_bytes = (gssize) frame->stride_bytes[p];
    if (stride_bytes > G_MAXUINT32 && plane->rows > 1) {
      g_set_error (error, FK_ERROR, FK_ERROR_LIMIT,
          "plane %u of %s %u has a stride past the limit of 4 GiB; put its rows closer together", p,
          side, number);
      return FALSE;
    }
    if (stride_bytes < (gssize) plane->row_bytes) {
      g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
          "plane %u of %s %u has a stride of %" G_GSSIZE_FORMAT " bytes, shorter than its row; "
          "give %" G_GSIZE_FORMAT " or more",
          p, side, number, stride_bytes, plane->row_bytes);
      return FALSE;
    }
  }
  return TRUE;
}

static gboolean launch_passes (FkKernel *kernel, gpointer stream, GError **error)
{
  FkDevice *device = kernel->device;
  FkArguments *arguments = &kernel->arguments;

  for (guint i = kernel->first_pass; i < kernel->plan->passes->len; i++) {
    const FkPass *pass = kernel->plan->passes->pdata[i];
    for (guint s = 0; s < pass->n_slots; s++) {
      const FkFrame *frame = &kernel->frames[pass->slots[s].buffer];
      arguments->slots[s].address = GPOINTER_TO_SIZE (frame->data[pass->slots[s].plane]);
      arguments->slots[s].stride_bytes = frame->stride_bytes[pass->slots[s].plane];
    }
    arguments->aligned = pass->fast.ir && fk_pass_is_aligned (pass, &pass->fast, arguments);

    FkLaunch launch = { pass, i, arguments, stream, kernel->workspace };
    if (!device->backend->launch (device->handle, kernel->module->handle, &launch, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean queue_work (FkKernel *kernel, gpointer stream, GError **error)
{
  for (guint i = 0; i < kernel->n_inputs; i++) {
    if (!fk_port_send (&kernel->ports[i], stream, error))
      return FALSE;
  }
  if (!launch_passes (kernel, stream, error))
    return FALSE;
  for (guint i = kernel->n_inputs; i < kernel->n_ports; i++) {
    if (!fk_port_request (&kernel->ports[i], stream, error))
      return FALSE;
  }
  return TRUE;
}

/* Runs with some frame in system memory, and waits. */
static gboolean run_to_end (FkKernel *kernel, gpointer stream, GError **error)
{
  FkDevice *device = kernel->device;
  gboolean is_well = queue_work (kernel, stream, error);
  for (guint i = kernel->n_inputs; is_well && i < kernel->n_ports; i++)
    is_well = fk_port_receive (&kernel->ports[i], stream, error);

  /* After a failure too, so that the GPU is done with the caller's memory. */
  if (!device->backend->gpu->wait_stream (device->handle, stream, is_well ? error : NULL) ||
      !is_well)
    return FALSE;

  for (guint i = 0; i < kernel->n_ports; i++) {
    _Atomic guint64 *counter =
        i < kernel->n_inputs ? &device->counters.uploads : &device->counters.downloads;
    atomic_fetch_add (counter, kernel->ports[i].frame.memory != FK_MEMORY_DEVICE);
  }
  return TRUE;
}

static gboolean run_entered (FkKernel *kernel, gpointer stream, GError **error)
{
  gpointer handle = kernel->device->handle;
  const FkGpu *gpu = kernel->device->backend->gpu;
  gboolean uses_system_memory = FALSE, uses_own_memory = kernel->has_scratch;

  for (guint i = 0; i < kernel->n_ports; i++) {
    FkPort *port = &kernel->ports[i];
    if (!fk_port_connect (port, &kernel->frames[i], error))
      return FALSE;
    uses_system_memory |= port->frame.memory != FK_MEMORY_DEVICE;
    uses_own_memory |= port->route != FK_ROUTE_DIRECT && port->route != FK_ROUTE_MAPPED;
  }

  /* An earlier run on another stream may still be using the kernel's memory. Handles do not tell
   * streams apart, since they are reused. Whoever launches a graph must order it. */
  gboolean must_order = uses_own_memory && !gpu->is_capturing (handle, stream);
  if (must_order && kernel->has_queued &&
      !gpu->follow_event (handle, kernel->memory_free, stream, error))
    return FALSE;
  if (uses_system_memory)
    return run_to_end (kernel, stream, error);

  kernel->has_queued = TRUE;
  gboolean is_well = queue_work (kernel, stream, error);
  if (must_order)
    is_well &= gpu->record_event (handle, kernel->memory_free, stream, is_well ? error : NULL);
  return is_well;
}

static gboolean run_on_gpu (FkKernel *kernel, gpointer stream, GError **error)
{
  const FkGpu *gpu = kernel->device->backend->gpu;
  if (!gpu->enter (kernel->device->handle, error))
    return FALSE;
  gboolean is_well = run_entered (kernel, stream, error);
  gpu->leave (kernel->device->handle);
  return is_well;
}

gboolean fk_kernel_run (FkKernel *kernel, const FkFrame *inputs, const FkFrame *outputs,
    const FkRunOptions *options, GError **error)
{
  g_return_val_if_fail (kernel && inputs && outputs, FALSE);

  if (kernel->plan->has_lives && !kernel->has_params) {
    g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT,
        "the chain's live values are not set; call fk_kernel_set_params() before the first run");
    return FALSE;
  }
  fk_plan_set_clock (
      options ? options->frame_number : 0, options ? options->time_seconds : 0, &kernel->arguments);

  for (guint i = 0; i < kernel->n_ports; i++) {
    const FkFrame *frame = i < kernel->n_inputs ? &inputs[i] : &outputs[i - kernel->n_inputs];
    if (!take_frame (kernel, i, frame, error))
      return FALSE;
  }

  if (kernel->ports ? !run_on_gpu (kernel, options ? options->stream : NULL, error)
                    : !launch_passes (kernel, NULL, error))
    return FALSE;

  kernel->device->counters.runs++;
  kernel->device->counters.launches += kernel->plan->passes->len - kernel->first_pass;
  kernel->first_pass = kernel->plan->setup_uses_clock ? 0 : kernel->plan->n_setup_passes;
  return TRUE;
}
