/* Chooses a GPU's tile by an estimate of its time, and lays out its shared memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/gpu-tiles.h"

#include <math.h>

#include "ir/integers.h"
#include "ir/skew.h"
#include "ir/tables.h"
#include "plan/costs.h"
#include "plan/lanes.h"
#include "stage/buffer.h"

#define WARP 32

/* What one thread does for one cell. */
typedef struct {
  double instructions;
  double waits; /* How often it must wait for device memory. */
  guint registers;
} Work;

/* Returns: the most values that are live at once, and what a thread needs besides. A compiler makes
 * the stores of a cell as early as it can, so their operands do not count. */
static guint count_registers (const FkIr *ir)
{
  g_autofree gboolean *is_live = g_new0 (gboolean, ir->length);
  guint live = 0, most = 0;

  for (FkValue v = ir->length - 1; v > 0; v--) {
    const FkInstruction *in = &ir->code[v];
    live -= is_live[v];
    for (guint i = 0; in->op != FK_OP_STORE && i < FK_MAX_OPERANDS && in->args[i]; i++) {
      FkValue arg = in->args[i];
      live += !is_live[arg] && ir->code[arg].op != FK_OP_CONST;
      is_live[arg] = ir->code[arg].op != FK_OP_CONST;
    }
    most = MAX (most, live);
  }
  return most + FK_GPU_SPARE_REGISTERS;
}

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
  return (Work){ instructions, ceil (loads / FK_GPU_LOADS_IN_FLIGHT), count_registers (ir) };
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

/* Returns: the threads of a multiprocessor, if each of them seems to need @registers */
static double count_resident_threads (guint registers)
{
  return FK_GPU_REGISTERS /
      CLAMP (registers * FK_GPU_SQUEEZE, FK_GPU_USUAL_REGISTERS, FK_GPU_MOST_REGISTERS);
}

static guint count_group_registers (const FkPassGroup *group, const Work *works)
{
  guint most = 0;

  for (guint i = 0; i < group->n_members; i++)
    most = MAX (most, works[i].registers);
  return most;
}

static guint count_resident_blocks (guint registers, guint n_threads, double shared_bytes)
{
  double by_memory = FK_GPU_SHARED_BYTES / (shared_bytes + FK_GPU_RESERVED_SHARED_BYTES);
  return (guint) MAX (MIN (count_resident_threads (registers) / n_threads, by_memory), 1);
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
             count_resident_threads (work.registers) / WARP) +
      bytes / FK_GPU_BYTES_PER_CYCLE;
}

static guint count_in (FkCellRange range)
{
  return (guint) (range.end - range.first);
}

typedef struct {
  guint size[2], n_threads, registers;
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
    guint n_resident =
        count_resident_blocks (count_group_registers (group, works), n_threads, bytes);
    double crowding = MIN (n_resident, n_blocks / FK_GPU_MULTIPROCESSORS) *
            (bytes + FK_GPU_RESERVED_SHARED_BYTES) -
        FK_GPU_HARMLESS_SHARED_BYTES;
    issued *= n_blocks * (1 + MAX (crowding, 0) / FK_GPU_CROWDING_SHARED_BYTES);
    double time = estimate_time (issued, cycles, n_blocks, n_resident);
    if (time < best->time)
      *best = (Candidate){ { size[0], size[1] }, n_threads, count_group_registers (group, works),
        time };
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
      choice->registers = best.registers;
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

static void skew_body (FkBody *body, guint32 slots)
{
  g_autoptr (FkIr) straight = body->ir;
  body->ir = straight ? fk_ir_skew (straight, slots) : NULL;
}

/* Where the gaps would not fit into shared memory, all stays as it is. */
static void skew_memories (FkTiling *tiling)
{
  FkTiling wider = *tiling;

  for (guint i = 0; i < tiling->n_memories; i++) {
    FkTileMemory *m = &wider.memories[i];
    tiling->memories[i].is_skewed = FALSE;
    if (!m->is_skewed)
      continue;
    m->cell[FK_AXIS_X] += m->cell[FK_AXIS_X] * FK_SKEW_GAP_BYTES / FK_SKEW_RUN_BYTES;
    m->origin[FK_AXIS_X] +=
        m->origin[FK_AXIS_X] * FK_SKEW_GAP_BYTES / FK_SKEW_RUN_BYTES - FK_SKEW_GAP_BYTES;
    m->row_bytes = (guint) fk_skew (m->row_bytes);
  }
  fk_tiling_place_memories (&wider);
  if (wider.shared_bytes > FK_MAX_SHARED_BYTES)
    return;

  *tiling = wider;
  for (guint p = 0; p < tiling->n_phases; p++) {
    guint32 slots = 0;
    for (guint s = 0; s < tiling->phases[p].n_slots; s++) {
      const FkTileMemory *memory = fk_tiling_find_memory (tiling, tiling->phases[p].slots[s]);
      slots |= (guint32) (memory && memory->is_skewed) << s;
    }
    if (slots) {
      skew_body (&tiling->passes[p]->edge, slots);
      skew_body (&tiling->passes[p]->fast, slots);
    }
  }
}

void fk_lay_out_gpu_tiles (const FkPassGroup *group, const FkTileChoice *choice)
{
  FkTiling *tiling = choice->tiling;
  FkPass *tiled = group->members[0].pass;

  tiled->threads_x = choice->n_threads;
  tiled->threads_y = 1;
  for (guint i = 0, since = 0, busy = 0; i < tiling->n_phases; i++) {
    FkPhase *phase = &tiling->phases[i];
    phase->needs_barrier = reads_since (tiling, i, since);
    if (phase->needs_barrier) {
      since = i;
      busy = 0;
    }
    phase->first_thread = busy % choice->n_threads;
    if (choice->n_threads % WARP == 0)
      busy +=
          WARP * (guint) fk_ceil_div ((gint64) phase->most_cells[0] * phase->most_cells[1], WARP);
  }
  fk_tiling_arrange_lanes (tiling);
  skew_memories (tiling);
  if (choice->registers * FK_GPU_SQUEEZE <= FK_GPU_MOST_REGISTERS)
    tiling->resident_blocks =
        count_resident_blocks (choice->registers, choice->n_threads, tiling->shared_bytes);
}
