/* Counts the bank conflicts and the cache lines of one warp, for each way to arrange it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/lanes.h"

#include <math.h>

#include "ir/bounds.h"
#include "ir/integers.h"
#include "ir/skew.h"
#include "plan/costs.h"

#define WARP 32
#define BANKS 32
#define SECTOR_BYTES 32
#define LINE_BYTES 128
#define FRAME_PITCH 65536 /* Any that keeps a frame's rows in different lines. */
#define TILE_PITCH (FRAME_PITCH + FK_TILE_ALIGNMENT) /* Any odd multiple of the alignment. */

gboolean fk_lane_rows_fit (guint lane_rows, guint rows)
{
  return -rows % lane_rows <= FK_GPU_MOST_IDLE_ROWS * rows;
}

/* @unit is a power of two. */
static guint count_distinct (const gint64 *addresses, guint count, guint unit, guint *per_bank)
{
  int shift = __builtin_ctz (unit);
  gint64 seen[WARP];
  guint n_distinct = 0;

  for (guint i = 0; i < count; i++) {
    guint k = n_distinct;
    seen[k] = addresses[i] >> shift;
    while (k > 0 && seen[k - 1] != seen[n_distinct])
      k--;
    if (per_bank && k == 0)
      per_bank[seen[n_distinct] & ((4 * BANKS >> shift) - 1)]++;
    n_distinct += k == 0;
  }
  return n_distinct;
}

/* Shared memory serves 128 bytes in a cycle, so wide accesses go in parts of a warp. */
static guint count_shared_cycles (const gint64 addresses[WARP], guint bytes)
{
  guint unit = MAX (bytes, 4), lanes = 4 * BANKS / unit, cycles = 0;

  for (guint first = 0; first < WARP; first += lanes) {
    guint per_bank[BANKS] = { 0 }, most = 0;
    count_distinct (addresses + first, lanes, unit, per_bank);
    for (guint bank = 0; bank < BANKS; bank++)
      most = MAX (most, per_bank[bank]);
    cycles += most;
  }
  return cycles;
}

static double count_cycles (const FkInstruction *in, const gint64 addresses[WARP], gboolean is_tile)
{
  double in_banks = count_shared_cycles (addresses, in->bytes);

  if (is_tile)
    return in_banks;
  /* A frame's bytes pass through the same banks. */
  return fmax (in_banks,
      in->op == FK_OP_STORE
          ? count_distinct (addresses, WARP, SECTOR_BYTES, NULL) * FK_GPU_SECTOR_STORE_CYCLES
          : count_distinct (addresses, WARP, LINE_BYTES, NULL) * FK_GPU_LINE_CYCLES);
}

#define N_ORDERS 5 /* Order i has 2^i lane rows. */

/* The cycles of one warp in one phase. */
typedef struct {
  double in_frames;
  double in_tiles[FK_MAX_SLOTS][2]; /* By memory, as it is and skewed. */
} Cycles;

typedef struct {
  gint32 row, column;
} Address;

/* The warp lies in the middle of the picture, where no border bends its addresses.
 * Returns: the address of each lane in each instruction */
static Address *find_addresses (const FkIr *ir, FkBounds *bounds, guint width, guint lane_rows)
{
  Address *addresses = g_new (Address, (gsize) ir->length * WARP);

  for (guint lane = 0; lane < WARP; lane++) {
    const guint within[] = { lane / lane_rows % width,
      lane / lane_rows / width * lane_rows + lane % lane_rows };
    FkSpan cell[2];
    for (FkAxis axis = 0; axis < 2; axis++) {
      FkSpan all = ir->spans[axis];
      gint32 corner = MAX ((all.first + all.last) / 2 & -WARP, all.first);
      cell[axis].first = cell[axis].last = MIN (corner + (gint32) within[axis], all.last);
    }
    const FkFacts *facts = fk_bounds_evaluate (bounds, cell);
    for (FkValue v = 1; v < ir->length; v++) {
      const FkInstruction *in = &ir->code[v];
      if (in->op == FK_OP_LOAD || in->op == FK_OP_STORE) {
        addresses[(gsize) v * WARP + lane] = (Address){ (gint32) MAX (facts[in->args[0]].low, 0),
          (gint32) CLAMP (facts[in->args[1]].low + in->imm, 0, G_MAXINT32) };
      }
    }
  }
  return addresses;
}

/* @tile_pitch is zero for a frame. */
static double count_access (
    const FkInstruction *in, const Address lanes[WARP], guint tile_pitch, gboolean skews)
{
  gint64 bytes[WARP];

  for (guint lane = 0; lane < WARP; lane++) {
    bytes[lane] = (gint64) lanes[lane].row * (tile_pitch ?: FRAME_PITCH) +
        (skews ? fk_skew (lanes[lane].column) : lanes[lane].column);
  }
  return count_cycles (in, bytes, tile_pitch > 0);
}

void fk_ir_count_warp_cycles (const FkIr *ir, FkWarpCycles cycles[FK_N_WARP_SHAPES])
{
  g_autoptr (FkBounds) bounds = fk_bounds_new (ir, G_MAXUINT32);
  g_autofree double *repeats = fk_ir_count_repeats (ir);

  for (guint shape = 0; shape < FK_N_WARP_SHAPES; shape++) {
    guint rows = fk_warp_shape_count_rows (shape);
    g_autofree Address *addresses = find_addresses (ir, bounds, WARP / rows, rows);
    double skewed[FK_MAX_SLOTS] = { 0 };
    FkWarpCycles *sums = &cycles[shape];

    *sums = (FkWarpCycles){ 0 };
    for (FkValue v = 1; v < ir->length; v++) {
      const FkInstruction *in = &ir->code[v];
      const Address *lanes = &addresses[(gsize) v * WARP];
      if (in->op != FK_OP_LOAD && in->op != FK_OP_STORE)
        continue;
      sums->in_frame[in->slot] += repeats[v] * count_access (in, lanes, 0, FALSE);
      sums->in_tile[in->slot] += repeats[v] * count_access (in, lanes, TILE_PITCH, FALSE);
      skewed[in->slot] += repeats[v] * count_access (in, lanes, TILE_PITCH, TRUE);
    }
    for (guint s = 0; s < FK_MAX_SLOTS; s++)
      if (skewed[s] < sums->in_tile[s] && fk_ir_is_cheap_to_skew (ir, s))
        sums->in_tile[s] = (skewed[s] + sums->in_tile[s]) / 2;
  }
}

static const FkIr *get_main_body (const FkTiling *tiling, guint phase)
{
  return tiling->passes[phase]->fast.ir ?: tiling->passes[phase]->edge.ir;
}

/* Fills @cycles for each order that suits the phase. Returns: how many those are */
static guint try_orders (const FkTiling *tiling, guint index, Cycles cycles[N_ORDERS])
{
  const FkPhase *phase = &tiling->phases[index];
  const FkIr *ir = get_main_body (tiling, index);
  g_autoptr (FkBounds) bounds = fk_bounds_new (ir, G_MAXUINT32);
  g_autofree double *repeats = fk_ir_count_repeats (ir);
  guint order = 0;

  for (; order < N_ORDERS && fk_lane_rows_fit (1u << order, phase->most_cells[FK_AXIS_Y]);
       order++) {
    g_autofree Address *addresses =
        find_addresses (ir, bounds, phase->most_cells[FK_AXIS_X], 1u << order);
    for (FkValue v = 1; v < ir->length; v++) {
      const FkInstruction *in = &ir->code[v];
      if (in->op != FK_OP_LOAD && in->op != FK_OP_STORE)
        continue;
      const FkTileMemory *memory = fk_tiling_find_memory (tiling, phase->slots[in->slot]);
      for (gboolean skews = FALSE; skews <= (memory != NULL); skews++) {
        double *sum = memory ? &cycles[order].in_tiles[memory - tiling->memories][skews]
                             : &cycles[order].in_frames;
        *sum += repeats[v] *
            count_access (
                in, &addresses[(gsize) v * WARP], memory ? memory->pitch_bytes : 0, skews);
      }
    }
  }
  return order;
}

typedef struct {
  Cycles cycles[FK_MAX_PHASES][N_ORDERS];
  guint n_orders[FK_MAX_PHASES];
} Trials;

/* Gives each phase its best order for the memories as they are. Returns: the cycles of a tile */
static double choose_orders (FkTiling *tiling, const Trials *trials)
{
  double total = 0;

  for (guint p = 0; p < tiling->n_phases; p++) {
    FkPhase *phase = &tiling->phases[p];
    double fewest = G_MAXDOUBLE;
    for (guint order = 0; order < trials->n_orders[p]; order++) {
      const Cycles *cycles = &trials->cycles[p][order];
      double sum = cycles->in_frames;
      for (guint m = 0; m < tiling->n_memories; m++)
        sum += cycles->in_tiles[m][tiling->memories[m].is_skewed];
      sum *= (double) fk_ceil_div (phase->most_cells[FK_AXIS_Y], 1 << order) * (1 << order);
      if (sum < fewest * FK_GPU_ARRANGEMENT_GAIN) {
        fewest = sum;
        phase->lane_rows = 1u << order;
      }
    }
    total += fewest * phase->most_cells[FK_AXIS_X];
  }
  return total;
}

/* A skewed memory is an eighth wider, and its cells must stay whole bytes. */
static gboolean may_skew (const FkTiling *tiling, const FkTileMemory *memory)
{
  gint32 multiple = FK_SKEW_RUN_BYTES / FK_SKEW_GAP_BYTES;
  gboolean may = (memory->cell[FK_AXIS_X] | memory->origin[FK_AXIS_X]) % multiple == 0;

  for (guint p = 0; may && p < tiling->n_phases; p++) {
    for (guint s = 0; s < tiling->phases[p].n_slots; s++)
      if (tiling->phases[p].slots[s] == memory->slot)
        may = fk_ir_is_cheap_to_skew (get_main_body (tiling, p), s);
  }
  return may;
}

void fk_tiling_arrange_lanes (FkTiling *tiling)
{
  g_autofree Trials *trials = g_new0 (Trials, 1);

  for (guint p = 0; p < tiling->n_phases; p++)
    trials->n_orders[p] = try_orders (tiling, p, trials->cycles[p]);
  for (FkTileMemory *m = tiling->memories; m < tiling->memories + tiling->n_memories; m++) {
    double before = choose_orders (tiling, trials);
    m->is_skewed = may_skew (tiling, m);
    m->is_skewed &= choose_orders (tiling, trials) < before * FK_GPU_ARRANGEMENT_GAIN;
  }
  choose_orders (tiling, trials);
}
