/* Kernels: a plan with its module and its memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "plan/budget.h"
#include "plan/frames.h"
#include "runtime/kernel-private.h"
#include "runtime/schedule.h"
#include "runtime/storage.h"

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
  const FkGpu *gpu = device->gpu;

  kernel->ports = g_new (FkPort, kernel->n_ports);
  for (guint i = 0; i < kernel->n_ports; i++)
    fk_port_init (&kernel->ports[i], device, kernel->plan, i);
  kernel->writes_own_memory = kernel->plan->n_setup_passes > 0;
  for (guint i = kernel->n_ports; i < kernel->plan->buffers->len; i++) {
    FkBufferRole role = fk_plan_get_buffer (kernel->plan, i)->role;
    kernel->writes_own_memory |= role != FK_BUFFER_TABLE && role != FK_BUFFER_TILE;
  }

  if (!fk_gpu_enter (gpu, error))
    return FALSE;
  kernel->own_stream = fk_gpu_new_stream (gpu, error);
  kernel->memory_free = kernel->own_stream ? fk_gpu_new_event (gpu, error) : NULL;
  fk_gpu_leave (gpu);
  return kernel->memory_free != NULL;
}

/* Returns: a kernel that owns @plan, and has no code or memory yet */
static FkKernel *begin_kernel (FkDevice *device, FkPlan *plan)
{
  FkKernel *kernel = g_new0 (FkKernel, 1);
  kernel->n_holders = 1;
  kernel->device = fk_device_ref (device);
  kernel->plan = plan;
  kernel->n_inputs = plan->n_inputs;
  kernel->n_ports = plan->n_inputs + plan->n_outputs;
  kernel->frames = g_new0 (FkFrame, plan->buffers->len);
  kernel->blocks = g_ptr_array_new ();
  kernel->state = fk_run_state_new (plan);
  kernel->feeders = g_array_new (FALSE, FALSE, sizeof (FkFeeder));
  return kernel;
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
  if (device->backend->gpu)
    plan = fk_plan_keep_to_budget (plan);

  g_autoptr (FkKernel) kernel = begin_kernel (device, plan);
  kernel->module = fk_module_acquire (device, plan->passes, error);
  if (!kernel->module || !fk_storage_allocate (device, plan, kernel->frames, kernel->blocks, error))
    return NULL;
  for (guint i = 0; i < plan->buffers->len; i++) {
    const FkFeeder feeder = { device, fk_plan_get_buffer (plan, i)->feed,
      kernel->frames[i].data[0] };
    if (feeder.feed)
      g_array_append_val (kernel->feeders, feeder);
  }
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

FkKernel *fk_kernel_new_external (
    FkDevice *device, FkPlan *plan, FkExternalCode *code, GError **error)
{
  g_autoptr (FkKernel) kernel = begin_kernel (device, plan);

  kernel->external = code;
  if (!prepare_for_gpu (kernel, error))
    return NULL;
  code->fit_ports (code, kernel->ports, kernel->n_ports);
  kernel->writes_own_memory = code->writes_own_memory;
  return g_steal_pointer (&kernel);
}

static void wait_for_own_work (const FkKernel *kernel, const FkGpu *gpu)
{
  /* Such a stream may be gone by now. */
  if (kernel->used_unknown_stream) {
    fk_gpu_wait_all (gpu);
    return;
  }
  if (kernel->used_default_stream)
    fk_gpu_wait_stream (gpu, NULL, NULL);
  if (kernel->has_queued)
    fk_gpu_wait_event (gpu, kernel->memory_free, NULL);
}

static void clear_gpu_state (FkKernel *kernel)
{
  const FkGpu *gpu = kernel->device->gpu;
  if (!fk_gpu_enter (gpu, NULL))
    return;

  wait_for_own_work (kernel, gpu);
  if (kernel->memory_free)
    fk_gpu_free_event (gpu, kernel->memory_free);
  if (kernel->own_stream)
    fk_gpu_free_stream (gpu, kernel->own_stream);
  for (guint i = 0; i < kernel->n_ports; i++)
    fk_port_clear (&kernel->ports[i]);
  for (guint i = 0; i < kernel->feeders->len; i++)
    fk_feeder_clear (&g_array_index (kernel->feeders, FkFeeder, i));
  fk_gpu_leave (gpu);
}

void fk_kernel_free (FkKernel *kernel)
{
  if (!kernel || --kernel->n_holders > 0)
    return;

  if (kernel->ports)
    clear_gpu_state (kernel);
  for (guint i = 0; i < kernel->blocks->len; i++)
    fk_device_free (kernel->device, FK_MEMORY_DEVICE, kernel->blocks->pdata[i]);
  fk_device_free (kernel->device, FK_MEMORY_HOST, kernel->workspace);
  if (kernel->module)
    fk_module_release (kernel->device, kernel->module);
  if (kernel->external)
    kernel->external->free (kernel->external);

  g_ptr_array_unref (kernel->blocks);
  g_array_unref (kernel->feeders);
  fk_run_state_free (kernel->state);
  g_free (kernel->ports);
  g_free (kernel->frames);
  fk_plan_free (kernel->plan);
  fk_device_unref (kernel->device);
  g_free (kernel);
}

gboolean fk_kernel_set_params (FkKernel *kernel, const FkParams *params, GError **error)
{
  g_return_val_if_fail (kernel && params, FALSE);
  return kernel->external
      ? kernel->external->set_params (kernel->external, kernel->state, params, error)
      : fk_run_state_set_params (kernel->state, params, error);
}

guint fk_kernel_set_regions (FkKernel *kernel, const FkRegion *regions, guint n_regions)
{
  g_return_val_if_fail (kernel && (regions || n_regions == 0), 1);
  return fk_run_state_set_regions (kernel->state, regions, n_regions);
}

gboolean fk_kernel_map_region (
    const FkKernel *kernel, guint output, const FkRegion *region, FkRect *box)
{
  g_return_val_if_fail (output < kernel->plan->n_outputs && region && box, FALSE);
  return fk_plan_map_region (kernel->plan, output, region, box);
}

FkPointMap *fk_kernel_copy_point_map (const FkKernel *kernel, guint output)
{
  g_return_val_if_fail (output < kernel->plan->n_outputs, NULL);
  return fk_plan_copy_point_map (kernel->plan, output);
}

gboolean fk_kernel_will_write (const FkKernel *kernel, guint output)
{
  g_return_val_if_fail (output < kernel->n_ports - kernel->n_inputs, FALSE);
  return fk_run_state_will_write (kernel->state, output);
}

guint fk_kernel_get_items (const FkKernel *kernel, guint output, FkItem *items)
{
  g_return_val_if_fail (output < kernel->n_ports - kernel->n_inputs && items, 0);
  return fk_run_state_get_items (kernel->state, output, items);
}

void fk_kernel_reset (FkKernel *kernel)
{
  fk_run_state_reset (kernel->state);
}

gboolean fk_kernel_will_keep (const FkKernel *kernel)
{
  return fk_run_state_will_keep (kernel->state);
}

gboolean fk_kernel_drain (FkKernel *kernel)
{
  return fk_run_state_drain (kernel->state);
}

/* Returns: the number of the buffer that holds the frames of `history`, or zero */
static guint find_ring (const FkKernel *kernel)
{
  guint index = kernel->plan->buffers->len - 1;
  while (index > 0 && fk_plan_get_buffer (kernel->plan, index)->role != FK_BUFFER_STATE)
    index--;
  return index;
}

/* Gives @kernel the ring @ring in place of its own, once no queued run uses that. */
static void replace_ring (FkKernel *kernel, const FkFrame *ring)
{
  const FkGpu *gpu = kernel->device->gpu;
  if (kernel->has_queued && fk_gpu_enter (gpu, NULL)) {
    fk_gpu_wait_event (gpu, kernel->memory_free, NULL);
    fk_gpu_leave (gpu);
  }
  FkFrame *own = &kernel->frames[find_ring (kernel)];
  g_ptr_array_remove (kernel->blocks, own->data[0]);
  g_ptr_array_add (kernel->blocks, ring->data[0]);
  *own = *ring;
}

gboolean fk_kernel_take_history (FkKernel *kernel, FkKernel *from)
{
  guint own = find_ring (kernel), other = find_ring (from);
  if (!own || !other || kernel == from || kernel->device != from->device ||
      memcmp (fk_plan_get_buffer (kernel->plan, own)->planes,
          fk_plan_get_buffer (from->plan, other)->planes, sizeof (FkPlaneSize[FK_MAX_PLANES])) != 0)
    return FALSE;
  const FkFrame empty = kernel->frames[own];
  replace_ring (kernel, &from->frames[other]);
  replace_ring (from, &empty);
  fk_run_state_take_history (kernel->state, from->state);
  return TRUE;
}

const FkResult *fk_kernel_get_result (const FkKernel *kernel, guint output)
{
  return fk_plan_get_result (kernel->plan, output);
}

guint fk_kernel_get_n_passes (const FkKernel *kernel)
{
  return kernel->external ? 1 : kernel->plan->passes->len - kernel->plan->n_setup_passes;
}

const char *const *fk_kernel_get_warnings (const FkKernel *kernel)
{
  return kernel->plan->warnings;
}
