/* Kernels: a chain that is applied to its shapes, with its state and its executor.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "plan/general.h"
#include "plan/geometry.h"
#include "runtime/kernel-private.h"
#include "runtime/measures.h"
#include "runtime/schedule.h"

/* General code leaves larger frames to a plan of their own, which knows the limits. */
#define MOST_BOUND_BYTES (G_GUINT64_CONSTANT (1) << 30)

FkKernel *fk_kernel_new_unready (FkDevice *device, FkApplied *applied)
{
  FkKernel *kernel = g_new (FkKernel, 1);

  *kernel = (FkKernel){ device, applied, fk_run_state_new (applied),
    g_array_new (FALSE, FALSE, sizeof (FkStateMemory)) };
  return kernel;
}

static FkStateMemory *get_memory (const FkKernel *kernel, guint index)
{
  return &g_array_index (kernel->memories, FkStateMemory, index);
}

/* @binding is NULL unless @plan is general. */
static FkBuffer get_buffer (const FkPlan *plan, const FkBinding *binding, guint index)
{
  FkBuffer buffer = *fk_plan_get_buffer (plan, index);

  if (binding)
    memcpy (buffer.planes, binding->planes[index], sizeof buffer.planes);
  return buffer;
}

FkBuffer fk_kernel_get_buffer (const FkKernel *kernel, guint index)
{
  return get_buffer (kernel->executor->plan, kernel->binding, index);
}

/* Allocates the state that the kernel lacks. Every plan lays it out alike. */
static gboolean allocate_state (
    FkKernel *kernel, const FkPlan *plan, const FkBinding *binding, GError **error)
{
  for (guint i = 0, n = 0; i < plan->buffers->len; i++) {
    if (fk_plan_get_buffer (plan, i)->role != FK_BUFFER_STATE)
      continue;

    const FkBuffer buffer = get_buffer (plan, binding, i);
    if (n++ < kernel->memories->len) {
      g_assert (
          memcmp (get_memory (kernel, n - 1)->planes, buffer.planes, sizeof buffer.planes) == 0);
      continue;
    }
    FkStateMemory memory = { 0 };
    gpointer block = fk_device_alloc (
        kernel->device, FK_MEMORY_DEVICE, fk_buffer_lay_out (&buffer, NULL, NULL), error);
    if (!block)
      return FALSE;
    memcpy (memory.planes, buffer.planes, sizeof memory.planes);
    fk_buffer_lay_out (&buffer, block, &memory.frame);
    g_array_append_val (kernel->memories, memory);
  }
  return TRUE;
}

/* Takes @made, which may be NULL. */
static FkBinding *bind (const FkKernel *kernel, const FkPlan *plan, FkBinding *made, GError **error)
{
  g_autoptr (FkBinding) binding =
      made ?: fk_binding_new (plan, fk_applied_get_sized (kernel->applied));
  guint64 bytes = 0;

  for (guint i = plan->n_inputs + plan->n_outputs; binding && i < plan->buffers->len; i++) {
    const FkBuffer buffer = get_buffer (plan, binding, i);
    bytes += buffer.role == FK_BUFFER_TILE ? 0 : fk_buffer_lay_out (&buffer, NULL, NULL);
  }
  if (binding && bytes <= MOST_BOUND_BYTES)
    return g_steal_pointer (&binding);
  return fk_fail_null (error, FK_ERROR_LIMIT, "these sizes are too extreme for %s",
      kernel->applied->context.controls.has_live_size
          ? "a live crop or pad; give milder values, or write them into the chain"
          : "a general kernel; use a specialised one");
}

gboolean fk_kernel_set_executor (FkKernel *kernel, FkExecutor *executor, GError **error)
{
  return fk_kernel_set_bound_executor (kernel, executor, NULL, error);
}

gboolean fk_kernel_set_bound_executor (
    FkKernel *kernel, FkExecutor *executor, FkBinding *made, GError **error)
{
  const FkPlan *plan = executor->plan;
  g_autoptr (FkBinding) binding = NULL;

  if ((plan->schedule->is_general && !(binding = bind (kernel, plan, made, error))) ||
      (!executor->external && !allocate_state (kernel, plan, binding, error)))
    return FALSE;

  g_clear_pointer (&kernel->binding, fk_binding_free);
  kernel->binding = g_steal_pointer (&binding);
  kernel->record_place = (FkRecordPlace){ 0 };
  g_autoptr (FkExecutor) old = kernel->executor;
  kernel->executor = fk_executor_ref (executor);
  if (old && old != executor && kernel->memories->len > 0)
    fk_executor_wait_for_state (old);
  return TRUE;
}

/* Owns @external, which may be NULL, even on failure. */
static FkKernel *new_for_code (FkCode *code, FkExternalCode *external, GError **error)
{
  g_autoptr (FkExecutor) executor = fk_executor_new (code, external, error);
  FkApplied *applied = executor ? fk_applied_repeat (code->plan->applied, NULL, error) : NULL;
  g_autoptr (FkKernel) kernel = applied ? fk_kernel_new_unready (code->device, applied) : NULL;

  return kernel && fk_kernel_set_executor (kernel, executor, error) ? g_steal_pointer (&kernel)
                                                                    : NULL;
}

FkKernel *fk_kernel_new_scheduled (const FkChain *chain, FkDevice *device, const FkShape *inputs,
    guint n_inputs, const FkShape *outputs, guint n_outputs, const FkSchedule *schedule,
    GError **error)
{
  g_return_val_if_fail (chain && device && schedule, NULL);
  g_return_val_if_fail (schedule->target == FK_TARGET_GPU || !device->gpu, NULL);

  g_autoptr (FkCode) code =
      fk_code_new (chain, device, inputs, n_inputs, outputs, n_outputs, schedule, NULL, error);
  return code ? new_for_code (code, NULL, error) : NULL;
}

FkKernel *fk_kernel_new (const FkChain *chain, FkDevice *device, const FkShape *inputs,
    guint n_inputs, const FkShape *outputs, guint n_outputs, GError **error)
{
  g_return_val_if_fail (device, NULL);

  FkSchedule schedule = { .target = device->gpu ? FK_TARGET_GPU : FK_TARGET_CPU };
  return fk_kernel_new_scheduled (
      chain, device, inputs, n_inputs, outputs, n_outputs, &schedule, error);
}

FkKernel *fk_kernel_new_external (
    FkDevice *device, FkPlan *plan, FkExternalCode *external, GError **error)
{
  g_autoptr (FkCode) code = fk_code_new_from_plan (device, plan);
  return new_for_code (code, external, error);
}

void fk_kernel_free (FkKernel *kernel)
{
  if (!kernel)
    return;
  if (kernel->owner) {
    kernel->owner->take_back (kernel);
    return;
  }

  if (kernel->executor && kernel->memories->len > 0)
    fk_executor_wait_for_state (kernel->executor);
  for (guint i = 0; i < kernel->memories->len; i++)
    fk_device_free (kernel->device, FK_MEMORY_DEVICE, get_memory (kernel, i)->frame.data[0]);
  g_clear_pointer (&kernel->binding, fk_binding_free);
  g_clear_pointer (&kernel->executor, fk_executor_unref);
  fk_kernel_clear_measures (kernel);
  g_slist_free_full (kernel->retired, (GDestroyNotify) fk_executor_unref);
  g_free (kernel->warnings[0]);
  g_array_unref (kernel->memories);
  fk_run_state_free (kernel->state);
  fk_applied_free (kernel->applied);
  g_free (kernel);
}

/* A few sizes change the stages themselves, as a pad does that splits blocks of chroma. */
static gboolean follow_live_size (FkKernel *kernel, GError **error)
{
  const FkApplied *sized = fk_applied_get_sized (kernel->applied);
  const FkPlan *plan = kernel->executor->plan;

  if (plan->general && fk_applied_get_variant (sized) == plan->general->variant)
    return fk_kernel_set_executor (kernel, kernel->executor, error);
  if (kernel->owner)
    return kernel->owner->find_code (kernel, error);

  g_autoptr (FkCode) code = fk_code_new (sized->chain, kernel->device, sized->inputs,
      sized->n_inputs, sized->constraints, sized->n_outputs, plan->schedule, sized->params, error);
  g_autoptr (FkExecutor) executor = code ? fk_executor_new (code, NULL, error) : NULL;
  return executor && fk_kernel_set_executor (kernel, executor, error);
}

gboolean fk_kernel_set_params (FkKernel *kernel, const FkParams *params, GError **error)
{
  g_return_val_if_fail (kernel && params, FALSE);

  FkExternalCode *external = kernel->executor->external;
  if (external)
    return external->set_params (external, kernel->state, params, error);
  if (!fk_run_state_set_params (kernel->state, params, error))
    return FALSE;
  if (!kernel->applied->context.controls.has_live_size || follow_live_size (kernel, error))
    return TRUE;
  fk_run_state_unset_params (kernel->state);
  return FALSE;
}

guint fk_kernel_set_regions (FkKernel *kernel, const FkRegion *regions, guint n_regions)
{
  g_return_val_if_fail (kernel && (regions || n_regions == 0), 1);
  return fk_run_state_set_regions (kernel->state, regions, n_regions);
}

gboolean fk_kernel_check_regions (const FkKernel *kernel, GError **error)
{
  g_return_val_if_fail (kernel, FALSE);
  return fk_run_state_check_regions (kernel->state, error);
}

void fk_kernel_set_overlays (FkKernel *kernel, const FkOverlay *overlays, guint n_overlays)
{
  g_return_if_fail (kernel && (overlays || n_overlays == 0));
  fk_run_state_set_overlays (kernel->state, overlays, n_overlays);
}

void fk_kernel_set_geometry (FkKernel *kernel, guint input, const FkInputGeometry *geometry)
{
  g_return_if_fail (kernel && geometry);
  fk_run_state_set_geometry (kernel->state, input, geometry);
}

gboolean fk_kernel_map_region (
    const FkKernel *kernel, guint output, const FkRegion *region, FkRect *box)
{
  g_return_val_if_fail (output < kernel->applied->n_outputs && region && box, FALSE);
  return fk_applied_map_region (kernel->applied, output, region, box);
}

FkPointMap *fk_kernel_copy_point_map (const FkKernel *kernel, guint output)
{
  g_return_val_if_fail (output < kernel->applied->n_outputs, NULL);
  return fk_applied_copy_point_map (kernel->applied, output);
}

gboolean fk_kernel_will_write (const FkKernel *kernel, guint output)
{
  g_return_val_if_fail (output < kernel->applied->n_outputs, FALSE);
  return fk_run_state_will_write (kernel->state, output);
}

guint fk_kernel_get_items (const FkKernel *kernel, guint output, FkItem *items)
{
  g_return_val_if_fail (output < kernel->applied->n_outputs && items, 0);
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

gboolean fk_kernel_take_history (FkKernel *kernel, FkKernel *from)
{
  GArray *own = kernel->memories;
  gboolean is_alike = own->len > 0 && own->len == from->memories->len && kernel != from &&
      kernel->device == from->device;

  for (guint i = 0; is_alike && i < own->len; i++) {
    is_alike = memcmp (get_memory (kernel, i)->planes, get_memory (from, i)->planes,
                   sizeof (FkPlaneSize[FK_MAX_PLANES])) == 0;
  }
  if (!is_alike)
    return FALSE;
  fk_executor_wait_for_state (kernel->executor);
  fk_executor_wait_for_state (from->executor);
  kernel->memories = from->memories;
  from->memories = own;
  fk_run_state_take_history (kernel->state, from->state);
  return TRUE;
}

const FkResult *fk_kernel_get_result (const FkKernel *kernel, guint output)
{
  g_return_val_if_fail (output < kernel->applied->n_outputs, NULL);
  return &kernel->applied->outputs[output].result;
}

guint fk_kernel_get_n_passes (const FkKernel *kernel)
{
  const FkPlan *plan = kernel->executor->plan;
  return kernel->executor->external ? 1 : plan->passes->len - plan->n_setup_passes;
}

const char *const *fk_kernel_get_warnings (const FkKernel *kernel)
{
  return kernel->warnings[0] ? (const char *const *) kernel->warnings
                             : kernel->executor->plan->warnings;
}

FkTier fk_kernel_get_tier (const FkKernel *kernel)
{
  return kernel->executor->code->tier;
}
