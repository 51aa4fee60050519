/* Finds the memory of a run's buffers, and launches its passes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/run.h"

#include <string.h>

FkRun *fk_runs_new (FkKernel *const *kernels, guint count)
{
  gsize n_frames = 0;
  for (guint i = 0; i < count; i++)
    n_frames += kernels[i]->executor->plan->buffers->len;

  FkRun *runs = g_malloc (count * sizeof (FkRun) + n_frames * sizeof (FkFrame));
  FkFrame *frames = (FkFrame *) (runs + count);
  for (guint i = 0; i < count; i++) {
    const FkExecutor *executor = kernels[i]->executor;
    runs[i] = (FkRun){ kernels[i], frames };
    memcpy (frames, executor->frames, executor->plan->buffers->len * sizeof *frames);
    frames += executor->plan->buffers->len;
  }
  return runs;
}

/* Checks the caller's frame for buffer number @index, and notes it with all its strides set. */
static gboolean take_frame (const FkRun *run, guint index, const FkFrame *given, GError **error)
{
  const FkExecutor *executor = run->kernel->executor;
  const FkBuffer *buffer = fk_plan_get_buffer (executor->plan, index);
  gboolean is_input = index < executor->n_inputs;
  const char *side = is_input ? "input" : "output";
  guint number = is_input ? index : index - executor->n_inputs;
  FkFrame *frame = &run->frames[index];
  *frame = *given;

  for (guint p = 0; p < buffer->n_planes; p++) {
    const FkPlaneSize *plane = &fk_kernel_get_planes (run->kernel, index)[p];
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

gboolean fk_run_uses (const FkRun *run, guint index)
{
  const FkKernel *kernel = run->kernel;
  guint n_inputs = kernel->executor->n_inputs;

  return index < n_inputs ? fk_run_state_reads_inputs (kernel->state)
                          : fk_run_state_is_writing (kernel->state, index - n_inputs);
}

gboolean fk_run_begin (const FkRun *run, const FkFrame *inputs, const FkFrame *outputs,
    const FkRunOptions *options, GError **error)
{
  const FkKernel *kernel = run->kernel;
  FkExecutor *executor = kernel->executor;
  guint n_inputs = executor->n_inputs;

  if (!fk_run_state_begin_run (
          kernel->state, options, &executor->arguments, &executor->choice, error))
    return FALSE;
  for (guint i = 0; i < executor->n_ports; i++) {
    const FkFrame *frame = i < n_inputs ? &inputs[i] : &outputs[i - n_inputs];
    if (fk_run_uses (run, i) && !take_frame (run, i, frame, error))
      return FALSE;
  }
  for (guint i = executor->n_ports, n = 0; n < kernel->memories->len; i++) {
    if (fk_plan_get_buffer (executor->plan, i)->role == FK_BUFFER_STATE)
      run->frames[i] = g_array_index (kernel->memories, FkStateMemory, n++).frame;
  }
  if (executor->record)
    run->frames[executor->record] = (FkFrame){ .data = { kernel->binding->record } };
  return TRUE;
}

void fk_run_end (const FkRun *run)
{
  FkExecutor *executor = run->kernel->executor;

  executor->device->counters.runs++;
  fk_run_state_end_run (run->kernel->state, &executor->choice);
}

/* Returns: the bytes of block number @block, whose buffers it lays out from @base if that is set */
static gsize lay_out_block (const FkRun *run, guint block, guint8 *base)
{
  const FkExecutor *executor = run->kernel->executor;
  gsize bytes = 0;

  for (guint i = executor->n_ports; i < executor->plan->buffers->len; i++) {
    if (executor->homes[i] != block)
      continue;
    const FkBuffer buffer = fk_kernel_get_buffer (run->kernel, i);
    gsize own_bytes = fk_buffer_lay_out (&buffer, base, base ? &run->frames[i] : NULL);
    bytes = MAX (bytes, own_bytes);
  }
  return bytes + FK_SCRATCH_SLACK_BYTES;
}

gsize fk_run_measure_memory (const FkRun *run)
{
  gsize bytes = 0;

  for (guint block = 0; block < run->kernel->executor->n_homes; block++)
    bytes += lay_out_block (run, block, NULL);
  return bytes;
}

void fk_run_place_memory (const FkRun *run, gpointer base)
{
  guint8 *next = base;

  for (guint block = 0; block < run->kernel->executor->n_homes; block++)
    next += lay_out_block (run, block, next);
}

const FkFeed *fk_run_get_feed (const FkRun *run, guint index)
{
  const FkFeed *planned = fk_plan_get_buffer (run->kernel->executor->plan, index)->feed;
  return planned ? run->kernel->applied->context.graph->feeds->pdata[planned->number] : NULL;
}

gboolean fk_run_send_feeds (const FkRun *run, gpointer stream, GError **error)
{
  FkExecutor *executor = run->kernel->executor;
  /* In an arena, the content lasts only until that is dealt out in another way. */
  gboolean is_lost = executor->plan->schedule->is_general &&
      (executor->fed_kernel != run->kernel || executor->fed_arena_bytes != executor->arena.bytes);

  executor->fed_kernel = run->kernel;
  executor->fed_arena_bytes = executor->arena.bytes;
  for (guint i = executor->n_ports, n = 0; n < executor->feeders->len; i++) {
    const FkFeed *feed = fk_run_get_feed (run, i);
    if (!feed)
      continue;
    FkFeeder *feeder = &g_array_index (executor->feeders, FkFeeder, n++);
    feeder->destination = run->frames[i].data[0];
    feeder->version = is_lost ? 0 : feeder->version;
    if (!fk_feeder_send (feeder, feed, stream, error))
      return FALSE;
  }
  return TRUE;
}

void fk_run_fill_slots (const FkRun *run, const FkPass *pass, FkArguments *arguments)
{
  for (guint s = 0; s < pass->n_slots; s++) {
    const FkFrame *frame = &run->frames[pass->slots[s].buffer];
    arguments->slots[s].address = GPOINTER_TO_SIZE (frame->data[pass->slots[s].plane]);
    arguments->slots[s].stride_bytes = frame->stride_bytes[pass->slots[s].plane];
  }
  arguments->aligned =
      fk_pass_has_fast_body (pass) && fk_pass_is_aligned (pass, &pass->fast, arguments);
}

static void move_to_slice (FkLaunch *launch, guint number)
{
  const FkSlice *slice = launch->slice = &launch->pass->slices[number];
  FkArguments *arguments = launch->arguments;

  arguments->part = (guint32) slice->rows.first | (guint32) slice->rows.last << 16;
  for (guint s = 0; s < launch->pass->n_slots; s++)
    arguments->slots[s].address -=
        (guint64) slice->first_rows[s] * arguments->slots[s].stride_bytes;
}

/* Makes the stream @later wait for what @earlier has queued. The CPU has no streams. */
static gboolean order_streams (
    const FkExecutor *executor, gpointer earlier, gpointer later, GError **error)
{
  const FkGpu *gpu = executor->device->gpu;

  return !gpu ||
      (fk_gpu_record_event (gpu, executor->crossing, earlier, error) &&
          fk_gpu_follow_event (gpu, executor->crossing, later, error));
}

/* Launches the pass of @first and those that take turns with it, slice after slice. */
static gboolean launch_slices (const FkRun *run, const FkLaunch *first, GError **error)
{
  const FkExecutor *executor = run->kernel->executor;
  guint n_passes = 1 + first->pass->n_later_passes;
  gboolean is_well = order_streams (executor, first->stream, executor->side_stream, error);

  for (guint i = 0; is_well && i < n_passes * first->pass->n_slices; i++) {
    FkLaunch launch = *first;
    launch.index += i % n_passes;
    launch.pass = executor->plan->passes->pdata[launch.index];
    launch.stream = i / n_passes % 2 ? executor->side_stream : first->stream;
    fk_run_fill_slots (run, launch.pass, launch.arguments);
    move_to_slice (&launch, i / n_passes);
    is_well = fk_code_launch (executor->code, &launch, error);
  }
  /* After a failure too, since whoever frees the memory waits only for the run's stream. */
  return order_streams (executor, executor->side_stream, first->stream, is_well ? error : NULL) &&
      is_well;
}

gint fk_run_launch (const FkRun *run, guint first, guint end, const FkLaunch *given, GError **error)
{
  const FkExecutor *executor = run->kernel->executor;
  const FkPlan *plan = executor->plan;
  const guint8 *record = plan->schedule->is_general ? run->kernel->binding->record : NULL;
  FkLaunch launch = *given;
  guint count = 0;

  launch.frames = 1;
  launch.records = &record;
  for (launch.index = first; launch.index < end; launch.index += 1 + launch.pass->n_later_passes) {
    gboolean fills_tables = launch.index < plan->n_setup_passes;
    launch.pass = plan->passes->pdata[launch.index];
    if (!executor->choice.runs_pass[launch.index] && !(executor->was_captured && fills_tables))
      continue;
    fk_run_fill_slots (run, launch.pass, launch.arguments);
    if (!(launch.pass->slices ? launch_slices (run, &launch, error)
                              : fk_code_launch (executor->code, &launch, error)))
      return -1;
    count += (1 + launch.pass->n_later_passes) * MAX (launch.pass->n_slices, 1);
  }
  return (gint) count;
}
