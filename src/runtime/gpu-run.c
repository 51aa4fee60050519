/* Runs on a GPU: brings their frames there, orders their stream, and launches them together.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "runtime/list-grid.h"
#include "runtime/measures.h"

/* Frames go into further launches past this number, or past so much scratch and staging memory. */
#define MOST_FRAMES (G_MAXUINT16 / FK_MOST_PARTS_PER_FRAME)
#define MOST_BYTES (G_GUINT64_CONSTANT (1) << 30)

/* The runs that share their launches. Only general code can take more than one in this way. */
typedef struct {
  FkExecutor *executor;
  const FkRun *runs;
  guint count;
  gpointer stream;
  gboolean uses_system_memory, uses_device_memory, uses_own_memory;
  FkStaging needs; /* This is what the arenas must hold. */
} Group;

static gboolean is_general (const Group *group)
{
  return group->executor->plan->schedule->is_general;
}

/* Ports are numbered through all runs. Returns: (nullable): that port, if its run uses it */
static FkPort *get_port (const Group *group, guint number)
{
  FkExecutor *executor = group->executor;
  guint n_ports = executor->n_ports;

  return fk_run_uses (&group->runs[number / n_ports], number % n_ports) ? &executor->ports[number]
                                                                        : NULL;
}

static guint count_ports (const Group *group)
{
  return group->count * group->executor->n_ports;
}

typedef gboolean PortStep (FkPort *port, gpointer stream, GError **error);

static gboolean step_ports (const Group *group, FkBufferRole role, PortStep *step, GError **error)
{
  for (guint i = 0; i < count_ports (group); i++) {
    FkPort *port = get_port (group, i);
    if (port && port->buffer.role == role && !step (port, group->stream, error))
      return FALSE;
  }
  return TRUE;
}

/* Adds the next run to @group, and chooses the routes of its frames. */
static void add_run (Group *group)
{
  FkExecutor *executor = group->executor;
  const FkRun *run = &group->runs[group->count];
  FkPort *ports = fk_executor_get_ports (executor, group->count++);

  for (guint i = 0; i < executor->n_ports; i++) {
    FkPort *port = &ports[i];
    if (!fk_run_uses (run, i))
      continue;
    if (is_general (group))
      fk_port_resize (port, fk_kernel_get_planes (run->kernel, i));
    fk_port_route (port, &run->frames[i], &group->needs);
    group->uses_system_memory |= port->frame.memory != FK_MEMORY_DEVICE;
    group->uses_device_memory |= port->frame.memory == FK_MEMORY_DEVICE;
    group->uses_own_memory |= port->route != FK_ROUTE_DIRECT && port->route != FK_ROUTE_MAPPED;
  }
  group->needs.device_bytes += is_general (group) ? fk_run_measure_memory (run) : 0;
}

static gboolean find_memory (const Group *group, GError **error)
{
  FkExecutor *executor = group->executor;

  if (is_general (group) &&
      (!fk_arena_reset (&executor->arena, group->needs.device_bytes, error) ||
          !fk_arena_reset (&executor->pinned_arena, group->needs.pinned_bytes, error)))
    return FALSE;
  for (const FkRun *run = group->runs; is_general (group) && run < group->runs + group->count;
       run++)
    fk_run_place_memory (run, fk_arena_take (&executor->arena, fk_run_measure_memory (run)));
  for (guint i = 0; i < count_ports (group); i++) {
    FkPort *port = get_port (group, i);
    FkFrame *frame = &group->runs[i / executor->n_ports].frames[i % executor->n_ports];
    if (port && !fk_port_connect (port, frame, error))
      return FALSE;
  }
  return TRUE;
}

static gsize measure_record (const FkKernel *kernel)
{
  return fk_kernel_get_planes (kernel, kernel->executor->record)[0].row_bytes;
}

/* Returns: the room that the feeds of a group of several take among the records. A pass may read
 * past a feed's content, by up to @slack_bytes. */
static gsize measure_feeds (const Group *group, gsize *slack_bytes)
{
  gsize bytes = 0;

  for (guint i = 0; group->count > 1 && i < group->executor->plan->buffers->len; i++) {
    for (guint k = 0; k < group->count && fk_run_get_feed (&group->runs[k], i); k++) {
      const FkFeed *feed = fk_run_get_feed (&group->runs[k], i);
      bytes += fk_arena_round (feed->content->len);
      *slack_bytes = MAX (*slack_bytes, feed->most_bytes);
    }
  }
  return bytes;
}

/* The feeds of several frames travel in the one copy of the records. */
static void add_feeds (const Group *group)
{
  FkExecutor *executor = group->executor;

  executor->fed_kernel = NULL;
  for (guint i = 0; i < executor->plan->buffers->len; i++) {
    for (guint k = 0; k < group->count && fk_run_get_feed (&group->runs[k], i); k++) {
      const GByteArray *content = fk_run_get_feed (&group->runs[k], i)->content;
      gpointer room =
          fk_records_add_passing (&executor->records, content->len, group->runs[k].frames[i].data);
      if (content->len > 0)
        memcpy (room, content->data, content->len);
    }
  }
}

static gboolean begin_records (const Group *group, GError **error)
{
  FkExecutor *executor = group->executor;
  const GPtrArray *passes = executor->plan->passes;
  gsize slack_bytes = 0, new_bytes = measure_feeds (group, &slack_bytes), kept_bytes = 0;

  for (const FkRun *run = group->runs; run < group->runs + group->count; run++) {
    gboolean is_kept = fk_records_have (&executor->records, &run->kernel->record_place);
    *(is_kept ? &kept_bytes : &new_bytes) += fk_arena_round (measure_record (run->kernel));
  }
  for (guint i = 0; group->count > 1 && i < passes->len; i++)
    new_bytes += fk_list_grid_measure (passes->pdata[i], group->count);
  return fk_records_begin (
      &executor->records, new_bytes, new_bytes + kept_bytes, slack_bytes, group->stream, error);
}

/* Sends the records that the GPU lacks. For several frames it also sends the feeds and the slots,
 * and fills @grids for each pass. */
static gboolean send_records (const Group *group, FkListGrid *grids, GError **error)
{
  FkExecutor *executor = group->executor;
  const FkPlan *plan = executor->plan;
  const FkRun *end = group->runs + group->count;

  if (!begin_records (group, error))
    return FALSE;
  for (const FkRun *run = group->runs; run < end; run++) {
    FkKernel *kernel = run->kernel;
    fk_records_add (&executor->records, kernel->binding->record, measure_record (kernel),
        &kernel->record_place);
    run->frames[executor->record].data[0] = kernel->record_place.address;
  }
  if (grids)
    add_feeds (group);
  for (guint i = plan->n_setup_passes; grids && i < plan->passes->len; i++)
    grids[i] = fk_list_grid_add (plan->passes->pdata[i], group->runs, group->count);
  return fk_records_send (&executor->records, group->stream, error);
}

/* Launches the passes of the first run, up to number @end. */
static gboolean launch_first (const Group *group, guint end, GError **error)
{
  FkExecutor *executor = group->executor;
  const FkLaunch launch = { .arguments = &executor->arguments, .stream = group->stream };
  gint count = fk_run_launch (group->runs, 0, end, &launch, error);

  executor->device->counters.launches += (guint) MAX (count, 0);
  return count >= 0;
}

static gboolean launch_many (const Group *group, GError **error)
{
  FkExecutor *executor = group->executor;
  const FkPlan *plan = executor->plan;
  g_autofree FkListGrid *grids = g_new0 (FkListGrid, plan->passes->len);
  g_autofree const guint8 **records = g_new (const guint8 *, group->count);
  FkLaunch launch = { .arguments = &executor->arguments,
    .stream = group->stream,
    .frames = group->count,
    .records = records };

  for (guint i = 0; i < group->count; i++)
    records[i] = group->runs[i].kernel->binding->record;
  if (!send_records (group, grids, error) || !launch_first (group, plan->n_setup_passes, error))
    return FALSE;
  for (launch.index = plan->n_setup_passes; launch.index < plan->passes->len; launch.index++) {
    if (!executor->choice.runs_pass[launch.index])
      continue;
    launch.pass = plan->passes->pdata[launch.index];
    launch.list = grids[launch.index];
    if (!fk_code_launch (executor->code, &launch, error))
      return FALSE;
    executor->device->counters.launches++;
  }
  return TRUE;
}

static gboolean launch_passes (const Group *group, GError **error)
{
  FkExecutor *executor = group->executor;
  FkExternalCode *external = executor->external;

  if (external)
    return external->launch (
        external, group->runs->frames, executor->was_captured, group->stream, error);
  if (group->count > 1)
    return launch_many (group, error);
  return (!is_general (group) || send_records (group, NULL, error)) &&
      fk_run_send_feeds (group->runs, group->stream, error) &&
      fk_run_begin_measures (group->runs, group->stream, error) &&
      launch_first (group, executor->plan->passes->len, error) &&
      fk_run_end_measures (group->runs, group->stream, error);
}

static gboolean queue_work (const Group *group, GError **error)
{
  return step_ports (group, FK_BUFFER_INPUT, fk_port_send, error) && launch_passes (group, error) &&
      step_ports (group, FK_BUFFER_OUTPUT, fk_port_request, error);
}

/* Runs with some frame in system memory, and waits. */
static gboolean run_to_end (const Group *group, GError **error)
{
  FkDevice *device = group->executor->device;
  gboolean is_well =
      queue_work (group, error) && step_ports (group, FK_BUFFER_OUTPUT, fk_port_receive, error);

  /* After a failure too, so that the GPU is done with the caller's memory. */
  if (!fk_gpu_wait_stream (device->gpu, group->stream, is_well ? error : NULL) || !is_well)
    return FALSE;

  for (guint i = 0; i < count_ports (group); i++) {
    const FkPort *port = get_port (group, i);
    if (!port || port->frame.memory == FK_MEMORY_DEVICE)
      continue;
    ++*(port->buffer.role == FK_BUFFER_INPUT ? &device->counters.uploads
                                             : &device->counters.downloads);
  }
  return TRUE;
}

/* Notes work that is left in @stream with no event after it, which would slow every launch. */
static void note_unmarked_work (FkExecutor *executor, const FkRunOptions *options)
{
  executor->used_default_stream |= !options->caller_waits && !options->stream;
  executor->used_unknown_stream |= !options->caller_waits && options->stream;
}

/* General code that serves one kernel of one size is settled once that has run. */
static gboolean keeps_its_memory (const Group *group)
{
  const FkKernel *kernel = group->runs[0].kernel;
  return group->count == 1 && !kernel->owner && kernel->record_place.address;
}

static gboolean run_group (Group *group, const FkRunOptions *options, GError **error)
{
  FkExecutor *executor = group->executor;
  const FkGpu *gpu = executor->device->gpu;

  /* The default stream would make such a run wait for all that another library has queued there. */
  gpointer stream = options->stream ?: group->uses_device_memory ? NULL : executor->own_stream;
  group->stream = stream;

  /* An earlier run on another stream may still be using the executor's memory. Handles do not tell
   * streams apart, since they are reused. Whoever launches a graph must order it. */
  gboolean must_order = group->uses_own_memory && !fk_gpu_is_capturing (gpu, stream);
  if (!must_order && group->runs->kernel->applied->context.controls.has_live_size) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "a CUDA graph cannot capture a crop or a pad of a live size; write its numbers into the "
        "chain, or make this run outside the graph");
  }
  if (!must_order && executor->code->tier != FK_TIER_SPECIALISED && !keeps_its_memory (group)) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "a CUDA graph cannot capture %s code, whose memory other frames use later; "
        "get the kernel with FK_TIER_SPECIALISED",
        fk_tier_get_name (executor->code->tier));
  }
  executor->was_captured |= group->uses_own_memory && !must_order;
  if (!find_memory (group, error) ||
      (must_order && executor->has_queued &&
          !fk_gpu_follow_event (gpu, executor->memory_free, stream, error)))
    return FALSE;
  if (group->uses_system_memory)
    return run_to_end (group, error);

  executor->has_queued = TRUE;
  gboolean is_well = queue_work (group, error);
  if (must_order)
    is_well &= fk_gpu_record_event (gpu, executor->memory_free, stream, is_well ? error : NULL);
  if (!must_order || !is_well)
    note_unmarked_work (executor, options);
  return is_well;
}

/* Specialised code takes the slots of a few frames in its arguments. They must lie in device memory
 * as the pass needs them, and cannot share the executor's own.
 * Returns: how many of the first @runs are gathered */
static guint gather_slots (FkExecutor *executor, const FkRun *runs, guint count)
{
  const FkPass *pass = executor->plan->passes->pdata[0];
  FkArguments *all = &executor->arguments, one;
  guint n = 0;

  if (count == 1 || executor->writes_own_memory || executor->n_ports > 2)
    return 0;
  all->aligned = TRUE;
  for (; n < MIN (count, FK_MAX_SLOTS / pass->n_slots); n++) {
    fk_run_fill_slots (&runs[n], pass, &one);
    if (runs[n].frames[0].memory != FK_MEMORY_DEVICE ||
        runs[n].frames[1].memory != FK_MEMORY_DEVICE ||
        !fk_pass_is_aligned (pass, &pass->edge, &one))
      break;
    memcpy (&all->slots[(gsize) n * pass->n_slots], one.slots, pass->n_slots * sizeof *one.slots);
    all->aligned &= one.aligned;
  }
  return n;
}

static gboolean launch_gathered (
    FkExecutor *executor, guint count, const FkRunOptions *options, GError **error)
{
  const FkLaunch launch = { executor->plan->passes->pdata[0], 0, &executor->arguments,
    options->stream, .frames = count };

  note_unmarked_work (executor, options);
  if (!fk_code_launch (executor->code, &launch, error))
    return FALSE;
  executor->device->counters.launches++;
  return TRUE;
}

/* Returns: how many of @runs it has made, which is zero on failure */
static guint run_some (const FkRun *runs, guint count, const FkRunOptions *options, GError **error)
{
  FkExecutor *executor = runs->kernel->executor;
  guint n_gathered = gather_slots (executor, runs, count);
  if (n_gathered > 0)
    return launch_gathered (executor, n_gathered, options, error) ? n_gathered : 0;

  Group group = { executor, runs, .uses_own_memory = executor->writes_own_memory };
  do
    add_run (&group);
  while (is_general (&group) && group.count < MIN (count, MOST_FRAMES) &&
      group.needs.device_bytes < MOST_BYTES);
  return run_group (&group, options, error) ? group.count : 0;
}

gboolean fk_run_on_gpu (FkKernel *const *kernels, const FkFrame *inputs, const FkFrame *outputs,
    guint count, const FkRunOptions *options, GError **error)
{
  FkExecutor *executor = kernels[0]->executor;
  const FkPlan *plan = executor->plan;
  g_autofree FkRun *many = count > 1 ? fk_runs_new (kernels, count) : NULL;
  const FkRun *runs = many ?: &(FkRun){ kernels[0], executor->frames };

  for (gsize i = 0; i < count; i++) {
    if (!fk_run_begin (
            &runs[i], &inputs[i * plan->n_inputs], &outputs[i * plan->n_outputs], options, error))
      return FALSE;
  }
  if (executor->external)
    executor->external->set_clock (executor->external, options);
  if (!fk_gpu_enter (executor->device->gpu, error))
    return FALSE;

  guint n_done = 0;
  for (guint n = 1; n > 0 && n_done < count; n_done += n) {
    n = run_some (&runs[n_done], count - n_done, options ?: &(FkRunOptions){ 0 }, error);
    for (guint i = 0; i < n; i++)
      fk_run_end (&runs[n_done + i]);
    /* The tables now serve the rest. */
    memset (executor->choice.runs_pass, 0, plan->n_setup_passes * sizeof (gboolean));
  }
  fk_gpu_leave (executor->device->gpu);
  return n_done == count;
}
