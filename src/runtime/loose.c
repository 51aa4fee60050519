/* Finds out when a kernel should move to code that takes frames of any alignment.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/loose.h"

#include "plan/costs.h"

/* Without such code, a frame goes through the edge bodies, or is copied. */
static gboolean is_worth_a_compile (const FkPort *port)
{
  return fk_buffer_lay_out (&port->buffer, NULL, NULL) >= FK_GPU_LEAST_LOOSE_BYTES;
}

/* All inputs change together, and so do all outputs, which bounds the number of compiles. A graph
 * needs the executor that it has captured to stay up to date. */
void fk_kernel_note_alignment (FkKernel *kernel, const FkFrame *inputs, const FkFrame *outputs)
{
  const FkExecutor *executor = kernel->executor;
  guint32 all_inputs = (1u << executor->n_inputs) - 1;

  if (!kernel->device->gpu || executor->external || kernel->keeps_code || executor->was_captured ||
      executor->code->tier != FK_TIER_SPECIALISED)
    return;
  for (guint i = 0; i < executor->n_ports; i++) {
    gboolean is_input = i < executor->n_inputs;
    const FkFrame *frame = is_input ? &inputs[i] : &outputs[i - executor->n_inputs];
    const FkPort *port = &executor->ports[i];
    if (frame->memory == FK_MEMORY_DEVICE && !fk_port_suits_fast_bodies (port, frame) &&
        is_worth_a_compile (port))
      kernel->loose_frames |= is_input ? all_inputs : ~all_inputs;
  }
}

static gboolean is_capturing (const FkGpu *gpu, gpointer stream)
{
  if (!fk_gpu_enter (gpu, NULL))
    return FALSE;
  gboolean result = fk_gpu_is_capturing (gpu, stream);
  fk_gpu_leave (gpu);
  return result;
}

void fk_kernel_loosen (FkKernel *kernel, gpointer stream)
{
  const FkApplied *applied = kernel->applied;
  FkSchedule schedule = *kernel->executor->plan->schedule;

  if (kernel->keeps_code || !(kernel->loose_frames & ~schedule.loose_frames) ||
      is_capturing (kernel->device->gpu, stream))
    return;
  schedule.loose_frames |= kernel->loose_frames;

  g_autoptr (FkCode) code = fk_code_new (applied->chain, kernel->device, applied->inputs,
      applied->n_inputs, applied->constraints, applied->n_outputs, &schedule, NULL, NULL);
  g_autoptr (FkExecutor) executor = code ? fk_executor_new (code, NULL, NULL) : NULL;
  kernel->retired = g_slist_prepend (kernel->retired, fk_executor_ref (kernel->executor));
  kernel->keeps_code = !executor || !fk_kernel_set_executor (kernel, executor, NULL);
}
