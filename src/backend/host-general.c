/* Splits the grid of a general pass into cells and edges, and those among the worker threads.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/host-general.h"

#include <fenv.h>

#include "backend/counters.h"
#include "backend/pool.h"
#include "backend/rolling.h"
#include "interpreter/interpreter.h"
#include "ir/integers.h"
#include "ir/sized-grid.h"
#include "plan/costs.h"

typedef struct {
  const FkLaunch *launch;
  const FkGeneralRoutine *routines;
  const FkSizedGrid *grid;
  FkSpan columns[FK_MAX_PHASES]; /* The cells of each phase that are needed. */
  FkRolling *rolling;
  guint8 *rolling_memory;
  gsize seat_bytes;
} Job;

/* One phase, on one thread. */
typedef struct {
  const FkPass *pass;
  const FkGeneralRoutine *routine;
  const FkArguments *arguments;
  guint item;
  FkSpan blocks; /* Only these columns have their sources. */
  gpointer workspace;
} Work;

static gint32 measure (FkSpan span)
{
  return span.last + 1 - span.first;
}

/* Returns: FALSE, with nothing done, if the compiled body needs more columns */
static gboolean call_rows (const Work *w, gboolean is_fast, FkSpan columns, FkSpan rows)
{
  for (gint32 y = rows.first; y <= rows.last; y++)
    if (!w->routine->function (w->arguments, is_fast, w->item, y, columns.first, columns.last + 1))
      return FALSE;
  return TRUE;
}

static void run_edge (const Work *w, FkSpan columns, FkSpan rows)
{
  if (measure (columns) <= 0 || measure (rows) <= 0)
    return;
  if (!w->routine->function || !call_rows (w, FALSE, columns, rows))
    fk_interpreter_run_area (w->routine->byte_code, FALSE, w->arguments, w->item,
        (const FkSpan[]){ columns, rows }, w->workspace);
}

/* Returns: whether the fast body has served the cells */
static gboolean run_cells (const Work *w, FkSpan columns, FkSpan rows)
{
  if (measure (columns) <= 0 || measure (rows) <= 0)
    return FALSE;
  if (w->routine->function)
    return call_rows (w, TRUE, columns, rows);
  fk_interpreter_run_area (w->routine->byte_code, TRUE, w->arguments, w->item,
      (const FkSpan[]){ columns, rows }, w->workspace);
  return TRUE;
}

typedef struct {
  const Job *job;
  gpointer workspace;
} Seat;

static void run_rows (
    gpointer data, guint phase, const FkArguments *arguments, guint item, FkCellRange range)
{
  const Seat *seat = data;
  const Job *job = seat->job;
  const FkPass *pass = fk_pass_get_phase (job->launch->pass, phase);
  const FkSizedPhase *sized = &job->grid->phases[phase];
  gint32 width = (gint32) fk_pass_get_cell (pass, FK_AXIS_X);
  gint32 height = (gint32) fk_pass_get_cell (pass, FK_AXIS_Y);
  FkSpan all = job->columns[phase];
  const Work w = { pass, &job->routines[phase], arguments, item,
    { all.first * width, MIN ((all.last + 1) * width, (gint32) sized->width) - 1 },
    seat->workspace };
  const FkSpan cells = { MAX (all.first, (gint32) sized->first_cell_x),
    MIN (all.last, (gint32) sized->end_cell_x - 1) };
  FkSpan rows = { range.first, MIN (range.end, (gint32) sized->end_cell_y) - 1 };

  if (run_cells (&w, cells, rows)) {
    const FkSpan beside = { rows.first * height, (rows.last + 1) * height - 1 };
    run_edge (&w, (FkSpan){ w.blocks.first, cells.first * width - 1 }, beside);
    run_edge (&w, (FkSpan){ (cells.last + 1) * width, w.blocks.last }, beside);
    range.first = (guint16) (rows.last + 1);
  }
  run_edge (&w, w.blocks,
      (FkSpan){ range.first * height, MIN (range.end * height, (gint32) sized->height) - 1 });
}

static guint count_rows (const Job *job)
{
  const FkPass *pass = job->launch->pass;
  return (guint) fk_ceil_div (job->grid->phases[fk_pass_count_phases (pass) - 1].height,
      fk_pass_get_cell (pass, FK_AXIS_Y));
}

/* The edges of a few rows follow their cells while those are in the cache. */
static void run_bands (Seat *seat, const FkArguments *arguments, guint part, guint n_parts)
{
  guint64 rows = count_rows (seat->job), total = rows * seat->job->grid->items;
  guint64 most = seat->job->routines->function ? 1 : FK_INTERPRETED_STRIP_ROWS;

  for (guint64 i = total * part / n_parts, end = total * (part + 1) / n_parts, count; i < end;
       i += count) {
    count = MIN (MIN (end - i, rows - i % rows), most);
    run_rows (seat, 0, arguments, (guint) (i / rows),
        (FkCellRange){ (guint16) (i % rows), (guint16) (i % rows + count) });
  }
}

static void run_part (gpointer data, guint part, guint n_parts, guint seat_number)
{
  const Job *job = data;
  const FkLaunch *launch = job->launch;
  Seat seat = { job, (guint8 *) launch->workspace + seat_number * job->seat_bytes };
  fenv_t theirs;

  fegetenv (&theirs);
  fesetenv (FE_DFL_ENV);
  if (job->rolling) {
    fk_rolling_run (job->rolling, launch->pass->tiling, launch->arguments, NULL, part, n_parts,
        job->rolling_memory + seat_number * fk_rolling_get_bytes (job->rolling), run_rows, &seat);
  } else if (launch->pass->n_counters > 0 && n_parts > 1) {
    FkArguments own;
    fk_counters_lend (launch, job->grid->items, &own);
    run_bands (&seat, &own, part, n_parts);
    fk_counters_return (launch, job->grid->items, &own);
  } else {
    run_bands (&seat, launch->arguments, part, n_parts);
  }
  fesetenv (&theirs);
}

static FkSpan find_columns (const Job *job, guint phase)
{
  const FkPass *pass = job->launch->pass;
  const FkSizedPhase *sized = &job->grid->phases[phase];
  FkSpan all = { G_MAXINT32, -1 };

  if (!pass->tiling)
    return (
        FkSpan){ 0, (gint32) fk_ceil_div (sized->width, fk_pass_get_cell (pass, FK_AXIS_X)) - 1 };

  const FkCellRange *ranges =
      fk_sized_phase_find_ranges (sized, FK_AXIS_X, job->launch->records[0]);
  for (guint i = 0; i < job->grid->columns.value; i++)
    all = (FkSpan){ MIN (all.first, ranges[i].first), MAX (all.last, ranges[i].end - 1) };
  return all;
}

void fk_host_launch_general (
    const FkLaunch *launch, const FkGeneralRoutine *routines, guint n_threads, gsize seat_bytes)
{
  const FkPass *pass = launch->pass;
  Job job = { launch, routines, fk_pass_find_grid (pass, launch->records[0]),
    .seat_bytes = seat_bytes };
  double least =
      routines->function ? FK_LEAST_COMPILED_PER_THREAD : FK_LEAST_INTERPRETED_PER_THREAD;
  double work = 0;

  for (guint p = 0; p < fk_pass_count_phases (pass); p++) {
    job.columns[p] = find_columns (&job, p);
    work += routines[p].work * job.grid->phases[p].width * job.grid->phases[p].height;
  }
  if (pass->n_counters > 0)
    least = MAX (least, routines->work * pass->n_counters * FK_CPU_BLOCKS_PER_COUNTER);
  n_threads = (guint) CLAMP (MIN (work / least, count_rows (&job)) * job.grid->items, 1, n_threads);

  guint share = n_threads > 1 && pass->n_counters == 0 ? FK_PARTS_PER_THREAD : 1;
  if (pass->tiling) {
    job.rolling = fk_rolling_new_general (
        pass, launch->records[0], routines->function ? 1 : FK_INTERPRETED_STRIP_ROWS);
    job.rolling_memory = g_aligned_alloc (
        1, n_threads * fk_rolling_get_bytes (job.rolling) + FK_SCRATCH_SLACK_BYTES, 64);
    share = CLAMP (fk_rolling_count_cheap_parts (job.rolling) / n_threads, 1, share);
  }
  fk_pool_run (run_part, &job, n_threads * share, n_threads);
  g_clear_pointer (&job.rolling, fk_rolling_free);
  g_aligned_free (job.rolling_memory);
}
