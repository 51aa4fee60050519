/* Sorts the runs that a caller asks for into lists that can share their launches.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "runtime/loose.h"
#include "runtime/run.h"

typedef struct {
  FkKernel **kernels;
  FkFrame *inputs, *outputs;
  guint count;
} List;

static gboolean run_list (FkKernel *const *kernels, const FkFrame *inputs, const FkFrame *outputs,
    guint count, const FkRunOptions *options, GError **error)
{
  return (kernels[0]->device->gpu ? fk_run_on_gpu : fk_run_on_cpu) (
      kernels, inputs, outputs, count, options, error);
}

static gboolean can_join (const FkKernel *first, const FkKernel *other)
{
  return first->executor->takes_lists && other->executor->takes_lists &&
      (first->executor == other->executor || !first->device->gpu) &&
      fk_run_state_runs_alike (first->state, other->state) &&
      (!first->executor->alternates || fk_run_state_has_same_half (first->state, other->state));
}

static void append (List *list, FkKernel *kernel, const FkFrame *inputs, const FkFrame *outputs)
{
  gsize n_inputs = kernel->applied->n_inputs, n_outputs = kernel->applied->n_outputs;

  memcpy (&list->inputs[list->count * n_inputs], inputs, n_inputs * sizeof *inputs);
  memcpy (&list->outputs[list->count * n_outputs], outputs, n_outputs * sizeof *outputs);
  list->kernels[list->count++] = kernel;
  kernel->is_listed = kernel->memories->len > 0;
}

/* Only the runs of one kernel depend on each other, and they keep their order. */
static gboolean run_sorted (FkKernel *const *kernels, const FkFrame *inputs, const FkFrame *outputs,
    guint count, const FkRunOptions *options, GError **error)
{
  gsize n_inputs = kernels[0]->applied->n_inputs, n_outputs = kernels[0]->applied->n_outputs;
  g_autofree FkKernel **joined = g_new (FkKernel *, count);
  g_autofree FkFrame *frames = g_new (FkFrame, count * (n_inputs + n_outputs));
  g_autofree gboolean *is_done = g_new0 (gboolean, count);

  for (gsize first = 0; first < count; first++) {
    List list = { joined, frames, frames + count * n_inputs };
    gsize end = kernels[first]->executor->takes_lists ? count : first + 1;
    if (is_done[first])
      continue;
    append (&list, kernels[first], &inputs[first * n_inputs], &outputs[first * n_outputs]);
    for (gsize i = first + 1; i < end && (is_done[i] || !kernels[i]->is_listed); i++) {
      if (is_done[i] || !can_join (kernels[first], kernels[i]))
        continue;
      append (&list, kernels[i], &inputs[i * n_inputs], &outputs[i * n_outputs]);
      is_done[i] = TRUE;
    }
    for (guint i = 0; i < list.count; i++)
      list.kernels[i]->is_listed = FALSE;
    if (!run_list (list.kernels, list.inputs, list.outputs, list.count, options, error))
      return FALSE;
  }
  return TRUE;
}

gboolean fk_kernels_run (FkKernel *const *kernels, const FkFrame *inputs, const FkFrame *outputs,
    guint count, const FkRunOptions *options, GError **error)
{
  if (count == 0)
    return TRUE;
  g_return_val_if_fail (kernels && kernels[0] && inputs && outputs, FALSE);

  guint n_alike = 1;
  for (guint i = 1; i < count; i++) {
    g_return_val_if_fail (kernels[i] && kernels[i]->applied->chain == kernels[0]->applied->chain &&
            kernels[i]->device == kernels[0]->device && kernels[i]->owner == kernels[0]->owner,
        FALSE);
  }
  for (gsize i = 0; i < count; i++) {
    const FkApplied *applied = kernels[i]->applied;
    fk_kernel_note_alignment (
        kernels[i], &inputs[i * applied->n_inputs], &outputs[i * applied->n_outputs]);
    if (!kernels[i]->owner)
      fk_kernel_loosen (kernels[i], options ? options->stream : NULL);
  }
  if (kernels[0]->owner)
    kernels[0]->owner->prepare_runs (kernels, count);
  while (
      n_alike < count && kernels[0]->memories->len == 0 && can_join (kernels[0], kernels[n_alike]))
    n_alike++;
  return (n_alike == count ? run_list : run_sorted) (
      kernels, inputs, outputs, count, options, error);
}

gboolean fk_kernel_run (FkKernel *kernel, const FkFrame *inputs, const FkFrame *outputs,
    const FkRunOptions *options, GError **error)
{
  return fk_kernels_run (&kernel, inputs, outputs, 1, options, error);
}

gboolean fk_kernel_run_many (FkKernel *kernel, const FkFrame *inputs, const FkFrame *outputs,
    guint count, const FkRunOptions *options, GError **error)
{
  g_return_val_if_fail (kernel && kernel->executor->n_ports == 2, FALSE);

  g_autofree FkKernel **kernels = g_new (FkKernel *, count);
  for (guint i = 0; i < count; i++)
    kernels[i] = kernel;
  return fk_kernels_run (kernels, inputs, outputs, count, options, error);
}
