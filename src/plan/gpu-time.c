/* Counts what a pass asks of each part of a GPU, and turns that into a time.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/gpu-time.h"

#include <math.h>

#include "ir/tables.h"
#include "plan/costs.h"

#define WARP 32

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

static gboolean is_logic (FkOpcode op)
{
  switch (op) {
    case FK_OP_IMIN:
    case FK_OP_IMAX:
    case FK_OP_AND:
    case FK_OP_OR:
    case FK_OP_XOR:
    case FK_OP_SHR:
    case FK_OP_SAR:
    case FK_OP_FIELD:
    case FK_OP_PERMUTE:
    case FK_OP_PAIR_MIN:
    case FK_OP_PAIR_MAX:
    case FK_OP_FMIN:
    case FK_OP_FMAX:
    case FK_OP_SELECT:
      return TRUE;
    default:
      return fk_opcodes[op].type == FK_IR_BOOL;
  }
}

/* Returns: the bytes of a table that the LOAD @in picks from by a pixel's value, or zero */
static double measure_lookup (const FkIr *ir, const FkInstruction *in)
{
  const FkFacts *column = &ir->facts[in->args[1]];
  const guint varies = FK_RATE_FRAME | FK_RATE_COLUMN;

  return in->slot == FK_SLOT_TABLES && (column->rate & varies) == varies
      ? column->high - column->low
      : 0;
}

void fk_cell_work_measure (FkCellWork *work, const FkPass *pass)
{
  const FkIr *ir = pass->fast.ir ?: pass->edge.ir;
  g_autofree double *repeats = fk_ir_count_repeats (ir);
  g_autofree guint32 *row_slots = g_new0 (guint32, ir->length);

  *work = (FkCellWork){ fk_ir_count_executed (ir) + FK_GPU_CELL_OVERHEAD,
    .registers = count_registers (ir) };
  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    work->logic += is_logic (in->op) ? repeats[v] : 0;
    if (in->op != FK_OP_LOAD)
      continue;
    work->loads[in->slot] += repeats[v];
    work->rows[in->slot] += row_slots[in->args[0]] >> in->slot & 1 ? 0 : repeats[v];
    row_slots[in->args[0]] |= 1u << in->slot;
    if (measure_lookup (ir, in) > FK_GPU_SMALL_TABLE_BYTES) {
      work->lookups += repeats[v];
      work->table_bytes = MAX (work->table_bytes, measure_lookup (ir, in));
    }
  }
  fk_ir_count_warp_cycles (ir, work->cycles);
}

static double count_cache_cycles (const FkCellWork *work, const guint cells[2], guint32 tile_slots)
{
  double fewest = INFINITY;

  for (guint shape = 0; shape < FK_N_WARP_SHAPES; shape++) {
    const FkWarpCycles *cycles = &work->cycles[shape];
    guint rows = fk_warp_shape_count_rows (shape);
    double sum = 0;
    for (guint s = 0; s < FK_MAX_SLOTS; s++) {
      /* A warp that runs along a narrow tile also spans several rows. */
      guint spanned = shape;
      while (spanned + 1 < FK_N_WARP_SHAPES &&
          cells[FK_AXIS_X] * fk_warp_shape_count_rows (spanned + 1) < 2 * WARP)
        spanned++;
      sum += tile_slots >> s & 1 ? cycles->in_tile[s] : work->cycles[spanned].in_frame[s];
    }
    if (fk_lane_rows_fit (rows, cells[FK_AXIS_Y]))
      fewest = MIN (fewest, sum);
  }
  return fewest;
}

void fk_block_work_add (
    FkBlockWork *block, const FkCellWork *work, const guint cells[2], guint32 tile_slots)
{
  double count = (double) cells[FK_AXIS_X] * cells[FK_AXIS_Y], warps = ceil (count / WARP);
  double cache_cycles = count_cache_cycles (work, cells, tile_slots), loads = 0;

  for (guint s = 0; s < FK_MAX_SLOTS; s++) {
    if (tile_slots >> s & 1)
      continue;
    loads += work->loads[s];
    block->rows += s == FK_SLOT_TABLES ? 0 : work->rows[s] * cells[FK_AXIS_Y];
  }
  block->instructions +=
      warps * work->instructions + (double) block->n_threads / WARP * FK_GPU_PHASE_OVERHEAD;
  block->logic += warps * work->logic;
  block->cache_cycles += warps * cache_cycles;
  block->lookups += warps * work->lookups;
  block->table_bytes = MAX (block->table_bytes, work->table_bytes);
  block->registers = MAX (block->registers, work->registers);
  block->life += ceil (count / block->n_threads) *
      (work->instructions * FK_GPU_INSTRUCTION_CYCLES +
          ceil (loads / FK_GPU_LOADS_IN_FLIGHT) * FK_GPU_MEMORY_CYCLES);
}

guint fk_block_work_count_resident (const FkBlockWork *block)
{
  double threads = FK_GPU_REGISTERS /
      CLAMP (block->registers * FK_GPU_SQUEEZE, FK_GPU_USUAL_REGISTERS, FK_GPU_MOST_REGISTERS);
  double by_memory = FK_GPU_SHARED_BYTES / (block->shared_bytes + FK_GPU_RESERVED_SHARED_BYTES);

  return (guint) MAX (MIN (threads / block->n_threads, by_memory), 1);
}

/* Returns: the L1 cache's cycles for one block, if @shared_bytes of it are taken in all */
static double count_crowded_cycles (const FkBlockWork *block, double shared_bytes)
{
  double room = fdim (FK_GPU_SHARED_BYTES, shared_bytes);
  double missed = block->lookups > 0 ? fdim (1, room / block->table_bytes) : 0;

  return block->cache_cycles / FK_GPU_CACHE_RATE +
      block->lookups * (FK_GPU_LOOKUP_CYCLES + missed * FK_GPU_MISSED_LOOKUP_CYCLES);
}

double fk_block_work_estimate (const FkBlockWork *block, double bytes)
{
  double share = ceil (block->n_blocks / FK_GPU_MULTIPROCESSORS);
  double resident = MIN (fk_block_work_count_resident (block), share);
  double shared_bytes = resident * (block->shared_bytes + FK_GPU_RESERVED_SHARED_BYTES);
  const double limits[] = {
    share * MAX (block->instructions / FK_GPU_ISSUE_RATE, block->logic / FK_GPU_LOGIC_RATE),
    share * count_crowded_cycles (block, shared_bytes),
    share / resident * (block->life + FK_GPU_MEMORY_CYCLES),
    bytes / FK_GPU_BYTES_PER_CYCLE + share * block->rows * FK_GPU_ROW_CYCLES,
  };
  double squares = 0;

  /* The slowest sets the time, and the others add to it where they come close. */
  for (guint i = 0; i < G_N_ELEMENTS (limits); i++)
    squares += limits[i] * limits[i];
  double crowding = shared_bytes > FK_GPU_HARMLESS_SHARED_BYTES ? FK_GPU_CROWDING : 1;
  return sqrt (squares) * crowding + FK_GPU_LAUNCH_CYCLES + block->life * FK_GPU_IDLE_LIVES;
}
