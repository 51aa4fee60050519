/* Splits a pass among the worker threads, be it machine code or byte code.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/host.h"

#include <fenv.h>

#include "backend/counters.h"
#include "backend/finishing.h"
#include "backend/host-general.h"
#include "backend/pool.h"
#include "backend/rolling.h"
#include "interpreter/interpreter.h"
#include "ir/sized-grid.h"
#include "plan/costs.h"

typedef struct {
  FkLlvmKernel *function;
  GBytes *byte_code;
  double work;
  double block_work; /* Only a general routine has this, and its function is an FkLlvmRow. */
  guint rows, items, cell_height; /* The rows are those of cells, in one item. */
  FkFinishing finishing;

  /* For a tiled pass. */
  guint first_phase; /* The routine of that phase. */
  FkRolling *rolling;
} Routine;

struct FkHostModule {
  gpointer owned;
  GDestroyNotify free_owned;
  /* One thread's workspace has the interpreter's part, and then the rolling rows. */
  gsize interpreter_bytes, rolling_bytes;
  guint n_routines;
  Routine routines[];
};

typedef struct {
  const FkHostModule *module;
  const FkLaunch *launch;
} Job;

void fk_host_open (
    FkHostDevice *device, const FkDeviceOptions *options, const char *more, FkDeviceFacts *facts)
{
  device->n_threads = options->n_threads;
  facts->description = g_strdup_printf (
      "the CPU, %u thread%s%s", device->n_threads, device->n_threads > 1 ? "s" : "", more);
}

GBytes *fk_host_join_code (const GPtrArray *pieces)
{
  GVariantBuilder builder;

  g_variant_builder_init (&builder, G_VARIANT_TYPE_BYTESTRING_ARRAY);
  for (guint i = 0; i < pieces->len; i++) {
    g_variant_builder_add_value (
        &builder, g_variant_new_from_bytes (G_VARIANT_TYPE_BYTESTRING, pieces->pdata[i], TRUE));
  }
  g_autoptr (GVariant) all = g_variant_ref_sink (g_variant_builder_end (&builder));
  return g_variant_get_data_as_bytes (all);
}

GPtrArray *fk_host_split_code (GBytes *code)
{
  g_autoptr (GVariant) all =
      g_variant_ref_sink (g_variant_new_from_bytes (G_VARIANT_TYPE_BYTESTRING_ARRAY, code, FALSE));
  GPtrArray *pieces = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);

  for (gsize i = 0; i < g_variant_n_children (all); i++) {
    g_autoptr (GVariant) one = g_variant_get_child_value (all, i);
    /* A copy, because the pieces of an array of bytes are not aligned. */
    g_ptr_array_add (pieces, g_bytes_new (g_variant_get_data (one), g_variant_get_size (one)));
  }
  return pieces;
}

static void add_routine (GPtrArray *routines, const FkPass *pass, gboolean runs_in_strips)
{
  FkPass *copy = g_memdup2 (pass, sizeof *pass);

  copy->tiling = NULL;
  copy->runs_in_strips = runs_in_strips;
  g_ptr_array_add (routines, copy);
}

GPtrArray *fk_host_list_routines (const GPtrArray *passes)
{
  GPtrArray *routines = g_ptr_array_new_with_free_func (g_free);

  for (guint i = 0; i < passes->len; i++)
    add_routine (routines, passes->pdata[i], ((const FkPass *) passes->pdata[i])->tiling != NULL);
  for (guint i = 0; i < passes->len; i++) {
    const FkTiling *tiling = ((const FkPass *) passes->pdata[i])->tiling;
    for (guint p = 0; tiling && p + 1 < tiling->n_phases; p++)
      add_routine (routines, tiling->passes[p], TRUE);
  }
  if (routines->len > passes->len)
    fk_passes_share_kernels (routines);
  return routines;
}

static double estimate_work (const FkPass *pass)
{
  return fk_ir_count_executed (pass->edge.ir) * pass->width * pass->height * pass->items;
}

FkHostModule *fk_host_module_new (
    const GPtrArray *routines, gpointer owned, GDestroyNotify free_owned)
{
  FkHostModule *module = g_malloc0 (sizeof *module + routines->len * sizeof (Routine));

  module->owned = owned;
  module->free_owned = free_owned;
  module->n_routines = routines->len;
  for (guint i = 0; i < routines->len; i++) {
    const FkPass *pass = routines->pdata[i];
    module->routines[i] = (Routine){ .work = estimate_work (pass),
      .block_work = pass->is_general ? pass->edge.ir->length : 0,
      .rows = fk_pass_count_cells (pass, FK_AXIS_Y),
      .items = pass->items,
      .cell_height = fk_pass_get_cell (pass, FK_AXIS_Y),
      .finishing = fk_pass_find_finishing (pass) };
  }
  return module;
}

void fk_host_module_set_function (FkHostModule *module, guint index, FkLlvmKernel *function)
{
  module->routines[index].function = function;
}

void fk_host_module_set_byte_code (FkHostModule *module, guint index, GBytes *code)
{
  gsize bytes = (fk_interpreter_get_workspace_bytes (code) + 127) & ~(gsize) 127;

  module->routines[index].byte_code = code;
  module->interpreter_bytes = MAX (module->interpreter_bytes, bytes);
}

void fk_host_module_add_tilings (FkHostModule *module, const GPtrArray *passes)
{
  for (guint i = 0, next = passes->len; i < passes->len; i++) {
    const FkPass *pass = passes->pdata[i];
    const FkTiling *tiling = pass->tiling;
    Routine *routine = &module->routines[i];
    if (!tiling)
      continue;

    routine->first_phase = next;
    for (guint p = 0; p + 1 < tiling->n_phases; p++)
      routine->work += module->routines[next++].work;
    if (routine->block_work > 0)
      continue;

    /* The interpreter lays its lanes down a narrow edge, which needs tall strips. */
    guint merged = routine->byte_code && !pass->slices ? FK_INTERPRETED_STRIP_ROWS : 1;
    merged = MAX (merged / (tiling->size[FK_AXIS_Y] * routine->cell_height), 1);
    routine->rolling =
        fk_rolling_new (tiling, MIN (merged, MAX (tiling->counts[FK_AXIS_Y] / 4, 1)));
    module->rolling_bytes = MAX (module->rolling_bytes, fk_rolling_get_bytes (routine->rolling));
  }
}

void fk_host_unload (gpointer data)
{
  FkHostModule *module = data;
  for (guint i = 0; i < module->n_routines; i++) {
    g_clear_pointer (&module->routines[i].byte_code, g_bytes_unref);
    g_clear_pointer (&module->routines[i].rolling, fk_rolling_free);
  }
  if (module->owned)
    module->free_owned (module->owned);
  g_free (module);
}

static guint count_threads (const FkHostDevice *device, const Routine *routine)
{
  double least = routine->function ? FK_LEAST_COMPILED_PER_THREAD : FK_LEAST_INTERPRETED_PER_THREAD;
  if (routine->block_work > 0)
    return device->n_threads;
  double useful = MIN (routine->work / least, (double) routine->rows * routine->items);
  return (guint) CLAMP (useful, 1, device->n_threads);
}

gsize fk_host_get_workspace_bytes (gpointer device, gpointer data)
{
  const FkHostModule *module = data;
  guint n_seats = 1;
  for (guint i = 0; i < module->n_routines; i++)
    n_seats = MAX (n_seats, count_threads (device, &module->routines[i]));
  return n_seats * (module->interpreter_bytes + module->rolling_bytes);
}

typedef struct {
  const Job *job;
  guint8 *workspace;
} Seat;

/* A compiled routine takes one row of cells as one part of its grid. */
static void run_cells (const Routine *routine, const FkArguments *arguments, guint item,
    FkSpan rows, gpointer workspace)
{
  gint32 height = (gint32) routine->cell_height;

  for (gint32 row = rows.first; routine->function && row <= rows.last; row++) {
    routine->function (
        arguments, item * routine->rows + (guint) row, routine->items * routine->rows);
  }
  if (routine->byte_code) {
    fk_interpreter_run_rows (routine->byte_code, arguments, item,
        (FkSpan){ rows.first * height, (rows.last + 1) * height - 1 }, workspace);
  }
  if (routine->finishing.n_rows > 0)
    fk_finishing_run (&routine->finishing, arguments, item, rows);
}

/* A row that is to be finished is best still in the cache. */
static void run_rows (
    gpointer data, guint phase, const FkArguments *arguments, guint item, FkCellRange rows)
{
  const Seat *seat = data;
  const FkLaunch *launch = seat->job->launch;
  const Routine *routines = seat->job->module->routines, *routine = &routines[launch->index];

  if (phase + 1 < launch->pass->tiling->n_phases)
    routine = &routines[routine->first_phase + phase];
  gint32 step = routine->finishing.n_rows > 0 && !routine->byte_code ? 1 : rows.end - rows.first;
  for (gint32 row = rows.first; row < rows.end; row += step)
    run_cells (routine, arguments, item, (FkSpan){ row, row + step - 1 }, seat->workspace);
}

static void run_range_of_rows (const Routine *routine, const Seat *seat, guint part, guint n_parts)
{
  const FkLaunch *launch = seat->job->launch;
  guint64 first = 0, total = (guint64) routine->rows * routine->items;
  guint64 step = routine->byte_code ? FK_INTERPRETED_STRIP_ROWS : 1;

  if (launch->slice) {
    first = (guint64) launch->slice->rows.first * launch->pass->threads_y;
    total = MIN ((guint64) (launch->slice->rows.last + 1) * launch->pass->threads_y, total) - first;
  }

  guint64 end = first + total * (part + 1) / n_parts;
  for (guint64 i = first + total * part / n_parts, count; i < end; i += count) {
    guint64 row = i % routine->rows;
    count = MIN (step, MIN (end - i, routine->rows - row));
    run_cells (routine, launch->arguments, (guint) (i / routine->rows),
        (FkSpan){ (gint32) row, (gint32) (row + count - 1) }, seat->workspace);
  }
}

static void run_part (gpointer data, guint part, guint n_parts, guint seat_number)
{
  const Job *job = data;
  const FkHostModule *module = job->module;
  const FkLaunch *launch = job->launch;
  const Routine *routine = &module->routines[launch->index];
  Seat seat = { job, launch->workspace };
  fenv_t theirs;

  seat.workspace += seat_number * (module->interpreter_bytes + module->rolling_bytes);
  /* An application may have told its threads to flush denormals, or to round another way. */
  fegetenv (&theirs);
  fesetenv (FE_DFL_ENV);
  if (routine->rolling) {
    fk_rolling_run (routine->rolling, launch->pass->tiling, launch->arguments, launch->slice, part,
        n_parts, seat.workspace + module->interpreter_bytes, run_rows, &seat);
  } else if (routine->finishing.n_rows > 0 || launch->slice) {
    run_range_of_rows (routine, &seat, part, n_parts);
  } else {
    if (routine->function)
      routine->function (launch->arguments, part, n_parts);
    if (routine->byte_code)
      fk_interpreter_run (routine->byte_code, launch->arguments, part, n_parts, seat.workspace);
  }
  fesetenv (&theirs);
}

static void count_part (gpointer data, guint part, guint n_parts, guint seat_number)
{
  const Job *job = data;
  FkLaunch launch = *job->launch;
  FkArguments own;

  fk_counters_lend (job->launch, launch.pass->items, &own);
  launch.arguments = &own;
  run_part (&(Job){ job->module, &launch }, part, n_parts, seat_number);
  fk_counters_return (job->launch, launch.pass->items, &own);
}

static void count (Job *job, guint n_threads)
{
  const FkPass *pass = job->launch->pass;
  double useful =
      (double) pass->width * pass->height / pass->n_counters / FK_CPU_BLOCKS_PER_COUNTER;

  n_threads = (guint) CLAMP (useful, 1, n_threads);
  fk_pool_run (n_threads > 1 ? count_part : run_part, job, n_threads, n_threads);
}

static void launch_general (
    const FkHostDevice *device, const FkHostModule *module, const FkLaunch *launch)
{
  const Routine *last = &module->routines[launch->index];
  guint n_phases = fk_pass_count_phases (launch->pass);
  FkGeneralRoutine phases[FK_MAX_PHASES];

  for (guint p = 0; p < n_phases; p++) {
    const Routine *routine = p + 1 < n_phases ? &module->routines[last->first_phase + p] : last;
    phases[p] = (FkGeneralRoutine){ (FkLlvmRow *) (void (*) (void)) routine->function,
      routine->byte_code, routine->block_work };
  }
  fk_host_launch_general (launch, phases, device->n_threads, module->interpreter_bytes);
}

gboolean fk_host_launch (gpointer device, gpointer module, const FkLaunch *launch, GError **error)
{
  if (launch->pass->is_general) {
    launch_general (device, module, launch);
    return TRUE;
  }

  Job job = { module, launch };
  const Routine *routine = &job.module->routines[launch->index];
  guint n_threads = count_threads (device, routine);
  guint share = n_threads > 1 ? FK_PARTS_PER_THREAD : 1;

  if (routine->rolling)
    share = CLAMP (fk_rolling_count_cheap_parts (routine->rolling) / n_threads, 1, share);
  if (launch->pass->n_counters > 0)
    count (&job, n_threads);
  else
    fk_pool_run (run_part, &job, n_threads * share, n_threads);
  return TRUE;
}
