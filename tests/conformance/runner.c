/* Runs a kernel that has any number of inputs and outputs, frame after frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runner.h"

#include <string.h>

#include "runtime/schedule.h"

static guint count_inputs (const Setup *setup)
{
  guint count = 0;

  while (count < G_N_ELEMENTS (setup->inputs) && setup->inputs[count])
    count++;
  return count;
}

static FkChain *make_mix (FkChain *chain, const Setup *setup, GError **error)
{
  g_autoptr (GPtrArray) inputs = g_ptr_array_new_with_free_func ((GDestroyNotify) fk_chain_unref);
  guint numbers[FK_MAX_INPUTS + 1];

  for (guint i = 0; i < count_inputs (setup); i++) {
    FkChain *input = fk_chain_new (setup->input_chains[i], error);
    if (!input)
      return NULL;
    g_ptr_array_add (inputs, input);
    numbers[i] = i * MAX (setup->number_step, 1);
  }
  return fk_chain_new_mix (chain, (FkChain **) inputs->pdata, numbers, inputs->len, "sink_", error);
}

FkChain *setup_make_chain (const Setup *setup, GError **error)
{
  g_autoptr (FkChain) chain = fk_chain_new (setup->chain, error);

  if (chain && setup->is_mix)
    return make_mix (chain, setup, error);
  if (chain && setup->kept_taps)
    return fk_chain_keep_taps (chain, setup->kept_taps);
  return g_steal_pointer (&chain);
}

static FkKernel *compile (
    FkDevice *device, const Setup *setup, const FkSchedule *schedule, Runner *into, GError **error)
{
  g_autoptr (FkChain) chain = setup_make_chain (setup, error);
  FkShape inputs[FK_MAX_INPUTS], constraints[FK_MAX_OUTPUTS];
  if (!chain)
    return NULL;

  guint n_inputs = into->n_inputs = count_inputs (setup);
  guint n_outputs = into->n_outputs = fk_chain_count_outputs (chain);
  for (guint i = 0; i < n_inputs; i++)
    inputs[i] = parse_shape (setup->inputs[i]);
  for (guint i = 0; i < n_outputs; i++)
    constraints[i] = parse_shape (setup->outputs[i]);
  return schedule ? fk_kernel_new_scheduled (
                        chain, device, inputs, n_inputs, constraints, n_outputs, schedule, error)
                  : fk_kernel_new (chain, device, inputs, n_inputs, constraints, n_outputs, error);
}

void check_setup_is_refused (const Setup *setup, const char *pattern)
{
  g_autoptr (GError) error = NULL;

  fk_kernel_free (compile (get_portable_device (), setup, NULL, &(Runner){ 0 }, &error));
  check_refusal_message (&(Case) CASE (setup->chain, setup->inputs[0], NULL), error, pattern);
}

Runner *runner_new (FkDevice *device, const Setup *setup, const FkSchedule *schedule)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (Runner) runner = g_new0 (Runner, 1);

  runner->as_case =
      (Case) CASE (g_intern_string (setup->chain), setup->inputs[0], setup->outputs[0]);
  runner->device = device;
  runner->kernel = compile (device, setup, schedule, runner, &error);
  if (!runner->kernel) {
    fail_case (&runner->as_case, "%s", error->message);
    return NULL;
  }
  for (guint i = 0; i < runner->n_inputs; i++) {
    /* The words are the seed, and inputs of one shape must differ. */
    g_autofree char *words = g_strdup_printf ("%s%*s", setup->inputs[i], i, "");
    runner->inputs[i] = make_input (words, i % 3 == 2 ? ASKEW : ALIGNED);
  }
  return g_steal_pointer (&runner);
}

void runner_free (Runner *runner)
{
  g_clear_pointer (&runner->kernel, fk_kernel_free);
  for (guint i = 0; i < FK_MAX_INPUTS; i++)
    g_clear_pointer (&runner->inputs[i], frame_free);
  for (guint i = 0; i < FK_MAX_OUTPUTS; i++)
    g_clear_pointer (&runner->outputs[i], frame_free);
  g_free (runner);
}

guint runner_run (Runner *runner)
{
  const Placement placements[] = { ALIGNED, ASKEW, TIGHT };
  const FkMemory memories[] = { FK_MEMORY_DEVICE, FK_MEMORY_DEVICE, FK_MEMORY_HOST,
    FK_MEMORY_PINNED };
  FkMemory memory = memories[runner->n_runs % G_N_ELEMENTS (memories)];
  Placement placement = placements[runner->n_runs++ % G_N_ELEMENTS (placements)];
  FkStats before, after;

  for (guint i = 0; i < runner->n_outputs; i++) {
    g_clear_pointer (&runner->outputs[i], frame_free);
    if (fk_kernel_will_write (runner->kernel, i))
      runner->outputs[i] = frame_new (&fk_kernel_get_result (runner->kernel, i)->shape, placement);
  }
  fk_device_get_stats (runner->device, &before);
  run_kernel_on_all (runner->kernel, runner->device,
      &(Frames){ runner->inputs, runner->n_inputs, memory },
      &(Frames){ runner->outputs, runner->n_outputs, memory }, FALSE);
  fk_device_get_stats (runner->device, &after);

  for (guint i = 0; i < runner->n_outputs; i++)
    if (runner->outputs[i] && !frame_has_its_guards (runner->outputs[i]))
      fail_case (&runner->as_case, "bytes outside the rows of output %u were written", i);
  return (guint) (after.launches - before.launches);
}

Frame *run_plainly (const char *chain, const Frame *input, const char *output, FkResult *result)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (FkChain) plain = fk_chain_new (chain, &error);
  FkDevice *device = get_portable_device ();
  FkShape constraint = parse_shape (output);
  g_autoptr (FkKernel) kernel =
      plain ? fk_kernel_new (plain, device, &input->shape, 1, &constraint, 1, &error) : NULL;

  if (!kernel) {
    fail_case (&(Case) CASE (chain, "the same input", output), "%s", error->message);
    return NULL;
  }
  if (result)
    *result = *fk_kernel_get_result (kernel, 0);
  return run_on (kernel, device, input, TIGHT, FK_MEMORY_HOST, FK_MEMORY_HOST);
}

gboolean item_equals (const Frame *batch, guint index, const Frame *single)
{
  gsize rows = batch->planes[0].rows / batch->shape.items, bytes = batch->planes[0].row_bytes;
  g_autofree guint8 *zeros = g_malloc0 (bytes);

  if (single && (single->planes[0].rows != rows || single->planes[0].row_bytes != bytes))
    return FALSE;
  for (gsize y = 0; y < rows; y++) {
    if (memcmp (frame_get_row (batch, 0, index * rows + y),
            single ? frame_get_row (single, 0, y) : zeros, bytes) != 0)
      return FALSE;
  }
  return TRUE;
}

FkSchedule draw_any_schedule (GRand *random, FkDevice *device)
{
  FkSchedule schedule = { .target = FK_TARGET_GPU };

  if (g_rand_boolean (random) && !is_gpu (device))
    schedule.target = FK_TARGET_CPU;
  if (g_rand_int_range (random, 0, 3) > 0) {
    schedule.cell_width = g_rand_int (random) % 5;
    schedule.cell_height = g_rand_int (random) % 3;
    schedule.scratch = g_rand_int (random) % 3;
    schedule.loops = g_rand_int (random) % 3;
    schedule.tables = g_rand_int (random) % 3;
    schedule.is_interpreted = schedule.cell_width == 3;
  }
  return schedule;
}

const char *draw_from (GRand *random, const char *const *choices)
{
  return choices[g_rand_int (random) % g_strv_length ((GStrv) choices)];
}

FkRegion draw_region (GRand *random, guint width, guint height)
{
  gint most = g_rand_int_range (random, 0, 4) ? (gint) MAX (width, height) : 4;
  FkRegion region = { 0 };

  region.x = g_rand_int_range (random, -3, (gint) width + 1);
  region.y = g_rand_int_range (random, -3, (gint) height + 1);
  region.width = g_rand_int_range (random, 0, most + 2);
  region.height = g_rand_int_range (random, 0, most + 2);
  return region;
}

gboolean clip_region (const FkRegion *region, guint width, guint height, FkRect *rectangle)
{
  gint64 left = MAX (region->x, 0), top = MAX (region->y, 0);
  gint64 right = MIN (region->x + region->width, width);
  gint64 bottom = MIN (region->y + region->height, height);

  *rectangle =
      (FkRect){ (guint) left, (guint) top, (guint) (right - left), (guint) (bottom - top) };
  return left < right && top < bottom;
}
