/* Runs the kernels of a call.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "call.h"

#include "result.h"

static const FkPyPicture *get_picture (const FkPyCall *call, guint index)
{
  return &g_array_index (call->pictures, FkPyPicture, index);
}

static gboolean repeats_kernel (const FkPyCall *call, guint index)
{
  return index > 0 && call->kernels[index] == call->kernels[index - 1];
}

static gboolean has_batching (const FkPyCall *call, guint output, FkBatching batching)
{
  return fk_chain_get_traits (call->chain, output)->batching == batching;
}

static gboolean remembers (const FkPyCall *call)
{
  for (guint o = 0; o < call->n_outputs; o++)
    if (has_batching (call, o, FK_BATCHING_HISTORY) ||
        fk_chain_get_traits (call->chain, o)->has_state)
      return TRUE;
  return FALSE;
}

void fk_py_call_clear (FkPyCall *call)
{
  for (guint i = 0; call->kernels && i < call->pictures->len; i++)
    if (!repeats_kernel (call, i))
      fk_kernel_free (call->kernels[i]);
  for (guint o = 0; o < call->n_outputs; o++)
    g_clear_pointer (&call->outputs[o].items, g_array_unref);
  for (guint i = 0; call->regions && i < call->pictures->len; i++) {
    g_free (call->regions[i].regions);
    g_free (call->regions[i].details);
  }
  g_free (call->regions);
  g_clear_pointer (&call->params, fk_params_free);
  g_clear_pointer (&call->pictures, g_array_unref);
  g_free (call->programs);
  g_free (call->kernels);
  g_free (call->frames);
}

static gboolean find_kernel (FkPyCall *call, guint index, GError **error)
{
  FkKernel *kernel = fk_program_get_kernel (call->programs[index], FK_TIER_GENERAL,
      &get_picture (call, index)->shape, 1, NULL, call->n_outputs, error);
  if (!kernel)
    return FALSE;

  call->kernels[index] = kernel;
  if (repeats_kernel (call, index)) {
    fk_kernel_free (kernel);
    return TRUE;
  }
  if (index > 0 && remembers (call)) {
    g_set_error_literal (error, FK_ERROR, FK_ERROR_SHAPE,
        "its size or format is not that of the frame before, which \"history\", prev, last and "
        "peak=auto need; give one clip to a call");
    return FALSE;
  }
  return !call->params || fk_kernel_set_params (kernel, call->params, error);
}

/* Gets the kernels of the first pictures that share a program together, which is quicker where
 * their sizes are new. Returns: (transfer full): those kernels, up to the first that fails */
static GPtrArray *prefetch_kernels (const FkPyCall *call)
{
  guint count = 0;
  while (count < call->pictures->len && call->programs[count] == call->programs[0])
    count++;

  GPtrArray *kernels = g_ptr_array_new_full (count, (GDestroyNotify) fk_kernel_free);
  g_autofree FkShape *shapes = g_new (FkShape, count);
  for (guint i = 0; i < count; i++)
    shapes[i] = get_picture (call, i)->shape;
  g_ptr_array_set_size (kernels, (gint) count);
  fk_program_get_kernels (
      call->programs[0], FK_TIER_GENERAL, shapes, NULL, count, (FkKernel **) kernels->pdata, NULL);
  return kernels;
}

gboolean fk_py_call_find_kernels (FkPyCall *call, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GPtrArray) held =
      call->pictures->len > 1 ? prefetch_kernels (call) : NULL;

  call->kernels = g_new0 (FkKernel *, call->pictures->len);
  for (guint i = 0; i < call->pictures->len; i++) {
    if (find_kernel (call, i, error))
      continue;
    if (call->pictures->len > 1)
      g_prefix_error (error, "picture %u: ", i);
    return FALSE;
  }
  return TRUE;
}

/* Each run writes a whole batch, and the next one starts behind its valid items. */
static gsize count_region_rows (const FkPyCall *call, guint output)
{
  gsize before = 0, most = 0;

  for (guint i = 0; i < call->pictures->len; i++) {
    gsize items = fk_py_call_get_shape (call, i, output)->items;
    gsize count = call->regions[i].count;
    most = MAX (most, before + MAX ((count + items - 1) / items, 1) * items);
    before += count;
  }
  return most;
}

/* Leftover frames add a result only where a hop skips frames, or an earlier call left some. */
static gsize count_history_rows (const FkPyCall *call, guint output)
{
  const FkShape *shape = fk_py_call_get_shape (call, 0, output);
  guint period = fk_chain_get_traits (call->chain, output)->frames_per_result;
  gboolean has_extra = call->ends && (!call->starts || MAX (shape->frames, shape->items) < period);
  gsize results = (call->pictures->len + period - 1) / period + has_extra;

  return results * (gsize) fk_py_result_describe (shape).sides[0];
}

gsize fk_py_call_count_rows (const FkPyCall *call, guint output)
{
  return has_batching (call, output, FK_BATCHING_REGIONS) ? count_region_rows (call, output)
                                                          : count_history_rows (call, output);
}

/* Returns: how many valid items the last run of picture number @index wrote */
static guint note_items (FkPyCall *call, guint index, guint output)
{
  g_autofree FkItem *items =
      g_new0 (FkItem, MAX (fk_py_call_get_shape (call, index, output)->items, 1));
  guint count = fk_kernel_get_items (call->kernels[index], output, items);

  for (guint i = 0; call->outputs[output].items && i < count; i++) {
    const FkPyItem item = { items[i], index - MIN (items[i].age, index) };
    g_array_append_val (call->outputs[output].items, item);
  }
  return count;
}

static void note_result (FkPyCall *call, guint index, guint number)
{
  FkPyOutput *output = &call->outputs[number];
  guint count = note_items (call, index, number);
  if (!output->is_open)
    return;

  const FkShape *shape = fk_py_call_get_shape (call, index, number);
  gsize all_rows = (gsize) fk_py_result_describe (shape).sides[0];
  gsize rows = has_batching (call, number, FK_BATCHING_REGIONS) ? count : all_rows;
  gsize bytes = fk_shape_get_bytes (shape) / all_rows * rows;
  output->rows += rows;
  output->rest.data[0] = (guint8 *) output->rest.data[0] + bytes;
  output->rest_bytes -= bytes;
}

static gboolean run_once (FkPyCall *call, guint index, GError **error)
{
  FkKernel *kernel = call->kernels[index];
  FkFrame *frames = &call->frames[(gsize) index * call->n_outputs];
  gboolean writes[FK_MAX_OUTPUTS] = { FALSE };

  for (guint o = 0; o < call->n_outputs; o++) {
    const FkPyOutput *output = &call->outputs[o];
    writes[o] = fk_kernel_will_write (kernel, o);
    if (!writes[o] || !output->is_open)
      continue;
    g_assert (output->rest_bytes >= fk_shape_get_bytes (fk_py_call_get_shape (call, index, o)));
    frames[o] = output->rest;
  }
  if (!fk_kernel_run (kernel, &get_picture (call, index)->frame, frames, &call->options, error))
    return FALSE;
  for (guint o = 0; o < call->n_outputs; o++)
    if (writes[o])
      note_result (call, index, o);
  return TRUE;
}

static gboolean run_one_by_one (FkPyCall *call, GError **error)
{
  guint last = call->pictures->len - 1;

  for (guint i = 0; i <= last; i++) {
    const FkPyRegions *given = call->regions ? &call->regions[i] : NULL;
    guint runs = given ? fk_kernel_set_regions (call->kernels[i], given->regions, given->count) : 1;
    if (given && !fk_kernel_check_regions (call->kernels[i], error))
      return FALSE;
    while (runs-- > 0)
      if (!run_once (call, i, error))
        return FALSE;
  }
  return !call->ends || !fk_kernel_drain (call->kernels[last]) || run_once (call, last, error);
}

static gboolean run_together (FkPyCall *call, GError **error)
{
  guint count = call->pictures->len;
  g_autofree FkFrame *inputs = g_new (FkFrame, count);

  for (guint i = 0; i < count; i++)
    inputs[i] = get_picture (call, i)->frame;
  for (guint first = 0, end = 0; first < count; first = end) {
    while (end < count && call->programs[end] == call->programs[first])
      end++;
    if (!fk_kernels_run (&call->kernels[first], &inputs[first],
            &call->frames[(gsize) first * call->n_outputs], end - first, &call->options, error))
      return FALSE;
  }
  for (guint o = 0; o < call->n_outputs; o++)
    for (guint i = 0; call->outputs[o].items && i < count; i++)
      note_items (call, i, o);
  return TRUE;
}

gboolean fk_py_call_run (FkPyCall *call, GError **error)
{
  for (guint i = 0; call->starts && i < call->pictures->len; i++)
    if (!repeats_kernel (call, i))
      fk_kernel_reset (call->kernels[i]);
  return call->regions || remembers (call) ? run_one_by_one (call, error)
                                           : run_together (call, error);
}
