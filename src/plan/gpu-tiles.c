/* Chooses a GPU's tile by an estimate of its time, and lays out its shared memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/gpu-tiles.h"

#include <math.h>

#include "ir/integers.h"
#include "ir/tables.h"
#include "plan/costs.h"
#include "plan/lanes.h"
#include "stage/buffer.h"

#define WARP 32

/* What one thread does for one cell. */
typedef struct {
  double instructions;
  double waits; /* How often it must wait for device memory. */
} Work;

static Work measure_cell (const FkPassGroup *group, const FkMember *member)
{
  const FkIr *ir = member->pass->fast.ir ?: member->pass->edge.ir;
  g_autofree double *repeats = fk_ir_count_repeats (ir);
  double loads = 0, instructions = FK_GPU_CELL_OVERHEAD;

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    gboolean is_shared = FALSE;
    for (guint i = 0; i < group->n_memories; i++)
      is_shared |= group->memories[i].slot == member->slots[in->slot];
    loads += in->op == FK_OP_LOAD && in->slot != FK_SLOT_TABLES && !is_shared ? repeats[v] : 0;
    instructions += in->op == FK_OP_CONST || in->op == FK_OP_WORD ? 0 : repeats[v];
  }
  return (Work){ instructions, ceil (loads / FK_GPU_LOADS_IN_FLIGHT) };
}

static double count_all_cells (const FkPass *pass)
{
  return (double) fk_pass_count_cells (pass, FK_AXIS_X) * fk_pass_count_cells (pass, FK_AXIS_Y) *
      pass->items;
}

/* @issued counts the instructions of all warps, and @cycles the life of one thread block.
 * Returns: the time in cycles, which is that of the slower limit, or more where they are close */
static double estimate_time (double issued, double cycles, double n_blocks, double n_resident)
{
  double waves = MAX (n_blocks / (FK_GPU_MULTIPROCESSORS * n_resident), 1);
  return hypot (issued / (FK_GPU_MULTIPROCESSORS * FK_GPU_ISSUE_RATE), waves * cycles) +
      FK_GPU_LAUNCH_CYCLES;
}

static double count_cycles (Work work)
{
  return work.instructions * FK_GPU_INSTRUCTION_CYCLES + work.waits * FK_GPU_MEMORY_CYCLES;
}

/* Returns: the time of a member as a launch of its own, with the trip of its scratch memory */
static double estimate_alone (const FkPassGroup *group, guint index)
{
  const FkPass *pass = group->members[index].pass;
  const FkBuffer *target = &g_array_index (group->buffers, FkBuffer, pass->target);
  Work work = measure_cell (group, &group->members[index]);
  double warps = count_all_cells (pass) / WARP, bytes = 0;

  for (guint p = 0; index > 0 && p < target->n_planes; p++)
    bytes += 2.0 * (double) (target->planes[p].row_bytes * target->planes[p].rows);
  return estimate_time (warps * work.instructions, count_cycles (work), warps,
             FK_GPU_RESIDENT_THREADS / (double) WARP) +
      bytes / FK_GPU_BYTES_PER_CYCLE;
}

static guint count_in (FkCellRange range)
{
  return (guint) (range.end - range.first);
}

typedef struct {
  guint size[2], n_threads;
  double time;
} Candidate;

/* Judges by a tile in the middle of the picture, and keeps the better in @best. */
static void try_size (const FkPassGroup *group, const Work *works, const guint size[2],
    const FkSchedule *schedule, Candidate *best)
{
  guint columns = fk_pass_group_count_tiles (group, size, FK_AXIS_X);
  guint rows = fk_pass_group_count_tiles (group, size, FK_AXIS_Y);
  FkTileRanges ranges = fk_pass_group_find_ranges (group, size, (columns - 1) / 2, (rows - 1) / 2);
  double n_blocks = (double) columns * rows * group->members[0].pass->items, bytes = 0;

  for (const FkTileMemory *m = group->memories; m < group->memories + group->n_memories; m++) {
    const FkCellRange *cells = ranges.cells[m->writer];
    bytes += (double) fk_tile_memory_choose_pitch (m, count_in (cells[FK_AXIS_X])) *
        m->cell[FK_AXIS_Y] * count_in (cells[FK_AXIS_Y]);
  }
  if (bytes > FK_GPU_TILE_BYTES)
    return;

  guint forced = schedule->threads_x * schedule->threads_y;
  for (guint n_threads = forced ?: 2 * WARP; n_threads <= (forced ?: 8 * WARP); n_threads *= 2) {
    double issued = 0, cycles = FK_GPU_MEMORY_CYCLES;
    for (guint i = 0; i < group->n_members; i++) {
      double cells = (double) count_in (ranges.cells[i][0]) * count_in (ranges.cells[i][1]);
      issued += ceil (cells / WARP) * works[i].instructions +
          (double) n_threads / WARP * FK_GPU_PHASE_OVERHEAD;
      cycles += ceil (cells / n_threads) * count_cycles (works[i]);
    }
    double n_resident = floor (
        MIN (FK_GPU_RESIDENT_THREADS / (double) n_threads, FK_GPU_SHARED_BYTES / (bytes + 1024)));
    double time = estimate_time (issued * n_blocks, cycles, n_blocks, MAX (n_resident, 1));
    if (time < best->time)
      *best = (Candidate){ { size[0], size[1] }, n_threads, time };
  }
}

static Candidate search (const FkPassGroup *group, const FkSchedule *schedule, guint most_cells)
{
  static const guint heights[] = { 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64 };
  const FkPass *tiled = group->members[0].pass;
  Candidate best = { .time = INFINITY };
  Work works[FK_MAX_PHASES];

  for (guint i = 0; i < group->n_members; i++)
    works[i] = measure_cell (group, &group->members[i]);
  if (schedule->tile_width) {
    const guint size[] = { schedule->tile_width, schedule->tile_height };
    if (size[0] * size[1] <= most_cells)
      try_size (group, works, size, schedule, &best);
    return best;
  }
  for (guint width = 4; width <= 256; width *= 2) {
    for (guint i = 0; i < G_N_ELEMENTS (heights) && width * heights[i] <= most_cells; i++) {
      if (i == 0 || heights[i - 1] < fk_pass_count_cells (tiled, FK_AXIS_Y))
        try_size (group, works, (const guint[]){ width, heights[i] }, schedule, &best);
    }
    if (width >= fk_pass_count_cells (tiled, FK_AXIS_X))
      break;
  }
  return best;
}

gboolean fk_choose_gpu_tiles (
    const FkPassGroup *group, const FkSchedule *schedule, FkTileChoice *choice)
{
  double apart = estimate_alone (group, group->n_members - 1) +
      (choice->tiling ? choice->time : estimate_alone (group, 0));

  /* Other tiles may need more memory than the one in the middle. */
  for (guint most_cells = FK_GPU_MOST_TILE_CELLS, attempt = 0; attempt < 2; attempt++) {
    Candidate best = search (group, schedule, most_cells);
    if (isinf (best.time) || !fk_choose (schedule->tiles, best.time < apart))
      return FALSE;

    FkTiling *tiling = fk_pass_group_make_tiling (group, best.size);
    if (tiling->shared_bytes <= FK_MAX_SHARED_BYTES) {
      fk_tile_choice_set (choice, tiling);
      choice->n_threads = best.n_threads;
      choice->time = best.time;
      return TRUE;
    }
    fk_pass_group_discard_tiling (tiling);
    most_cells = best.size[0] * best.size[1] / 2;
  }
  return FALSE;
}

static gboolean reads_since (const FkTiling *tiling, guint phase, guint first_writer)
{
  for (guint s = 0; s < tiling->passes[phase]->n_slots; s++) {
    const FkTileMemory *memory = fk_tiling_find_memory (tiling, tiling->phases[phase].slots[s]);
    if (memory && memory->writer >= first_writer && memory->writer < phase)
      return TRUE;
  }
  return FALSE;
}

void fk_lay_out_gpu_tiles (const FkPassGroup *group, const FkTileChoice *choice)
{
  FkTiling *tiling = choice->tiling;
  FkPass *tiled = group->members[0].pass;

  tiled->threads_x = choice->n_threads;
  tiled->threads_y = 1;
  for (guint i = 0, since = 0; i < tiling->n_phases; i++) {
    tiling->phases[i].needs_barrier = reads_since (tiling, i, since);
    since = tiling->phases[i].needs_barrier ? i : since;
    tiling->phases[i].lane_rows = fk_choose_lane_rows (tiling, i);
  }
}
