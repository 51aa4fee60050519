/* Runs on the CPU. The worker threads share the rows of one frame, or the frames of a list.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "backend/pool.h"
#include "runtime/measures.h"
#include "runtime/run.h"

/* Fewer threads take a frame each where their scratch memory would exceed this. */
#define MOST_LIST_BYTES (512 << 20)

typedef struct {
  const FkRun *runs;
  /* Each thread has a workspace, and after it the memory of one run. */
  guint8 *seats;
  gsize workspace_bytes, seat_bytes;
  atomic_int most_launches;
  GError *_Atomic error;
} List;

static gboolean launch_counted (const FkRun *run, guint end, GError **error)
{
  FkExecutor *executor = run->kernel->executor;
  const FkLaunch launch = { .arguments = &executor->arguments, .workspace = executor->workspace };
  gint count = fk_run_launch (run, 0, end, &launch, error);

  executor->device->counters.launches += (guint) MAX (count, 0);
  return count >= 0;
}

static gboolean run_one (FkKernel *kernel, const FkFrame *inputs, const FkFrame *outputs,
    const FkRunOptions *options, GError **error)
{
  FkExecutor *executor = kernel->executor;
  const FkRun run = { kernel, executor->frames };

  if (!fk_run_begin (&run, inputs, outputs, options, error))
    return FALSE;
  if (executor->plan->schedule->is_general) {
    if (!fk_arena_reset (&executor->arena, fk_run_measure_memory (&run), error))
      return FALSE;
    fk_run_place_memory (&run, executor->arena.data);
  }
  if (!fk_run_send_feeds (&run, NULL, error) || !fk_run_begin_measures (&run, NULL, error) ||
      !launch_counted (&run, executor->plan->passes->len, error))
    return FALSE;
  fk_run_end (&run);
  return TRUE;
}

static void copy_feeds (const FkRun *run)
{
  for (guint i = 0; i < run->kernel->executor->plan->buffers->len; i++) {
    const FkFeed *feed = fk_run_get_feed (run, i);
    if (feed && feed->content->len > 0)
      memcpy (run->frames[i].data[0], feed->content->data, feed->content->len);
  }
}

/* Threads that find no frame left help with the rows of the others'. */
static void run_part (gpointer data, guint part, guint n_parts, guint seat)
{
  List *list = data;
  const FkRun *run = &list->runs[part];
  const FkExecutor *executor = run->kernel->executor;
  FkArguments arguments = executor->arguments;
  guint8 *workspace = list->seats + seat * list->seat_bytes;
  const FkLaunch launch = { .arguments = &arguments, .workspace = workspace };
  GError *error = NULL, *none = NULL;

  fk_run_place_memory (run, workspace + list->workspace_bytes);
  copy_feeds (run);
  gint count = fk_run_launch (
      run, executor->plan->n_setup_passes, executor->plan->passes->len, &launch, &error);
  for (gint most = 0;
       most < count && !atomic_compare_exchange_weak (&list->most_launches, &most, count);)
    continue;
  if (error && !atomic_compare_exchange_strong (&list->error, &none, error))
    g_error_free (error);
}

/* Fills each executor's tables, and finds how large a seat must be. */
static gboolean prepare_list (List *list, guint count, GError **error)
{
  g_autoptr (GPtrArray) executors = g_ptr_array_new ();
  gsize memory_bytes = 0;

  for (const FkRun *run = list->runs; run < list->runs + count; run++) {
    FkExecutor *executor = run->kernel->executor;
    gsize own_bytes = fk_run_measure_memory (run);
    memory_bytes = MAX (memory_bytes, own_bytes);
    if (g_ptr_array_find (executors, executor, NULL))
      continue;
    g_ptr_array_add (executors, executor);
    list->workspace_bytes = MAX (list->workspace_bytes, fk_arena_round (executor->workspace_bytes));
    if (!launch_counted (run, executor->plan->n_setup_passes, error))
      return FALSE;
  }
  list->seat_bytes = list->workspace_bytes + memory_bytes;
  return TRUE;
}

/* Each frame runs on the best code that its kernel has, and all in one job of the pool. */
static gboolean run_list (const FkRun *runs, guint count, GError **error)
{
  FkExecutor *first = runs->kernel->executor;
  List list = { runs };
  if (!prepare_list (&list, count, error))
    return FALSE;

  gsize n_affordable = MAX (MOST_LIST_BYTES / MAX (list.seat_bytes, 1), 1);
  guint n_seats = (guint) MIN (MIN (count, first->device->n_threads), n_affordable);
  if (!fk_arena_reset (&first->arena, MAX (n_seats * list.seat_bytes, 1), error))
    return FALSE;
  list.seats = first->arena.data;
  first->fed_kernel = NULL;
  fk_pool_run (run_part, &list, count, n_seats);
  first->device->counters.launches += (guint) list.most_launches;
  if (list.error)
    g_propagate_error (error, list.error);
  return !list.error;
}

gboolean fk_run_on_cpu (FkKernel *const *kernels, const FkFrame *inputs, const FkFrame *outputs,
    guint count, const FkRunOptions *options, GError **error)
{
  if (count == 1)
    return run_one (kernels[0], inputs, outputs, options, error);

  const FkPlan *plan = kernels[0]->executor->plan;
  g_autofree FkRun *runs = fk_runs_new (kernels, count);
  for (gsize i = 0; i < count; i++) {
    if (!fk_run_begin (
            &runs[i], &inputs[i * plan->n_inputs], &outputs[i * plan->n_outputs], options, error))
      return FALSE;
  }
  if (!run_list (runs, count, error))
    return FALSE;
  for (guint i = 0; i < count; i++)
    fk_run_end (&runs[i]);
  return TRUE;
}
