/* Counts the bank conflicts and the cache lines of one warp, for each order of its threads.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/lanes.h"

#include "ir/bounds.h"
#include "ir/integers.h"
#include "plan/costs.h"

#define WARP 32
#define BANKS 32
#define SECTOR_BYTES 32
#define LINE_BYTES 128
#define FRAME_PITCH 65536 /* Any that keeps a frame's rows in different lines. */

static guint count_distinct (const gint64 *addresses, guint count, gint64 unit, guint *per_bank)
{
  guint n_distinct = 0;

  for (guint i = 0; i < count; i++) {
    guint k = 0;
    while (addresses[k] / unit != addresses[i] / unit)
      k++;
    n_distinct += k == i;
    if (per_bank && k == i)
      per_bank[addresses[i] / unit % ((gint64) 4 * BANKS / unit)]++;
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
  if (is_tile)
    return count_shared_cycles (addresses, in->bytes);
  if (in->op == FK_OP_STORE)
    return count_distinct (addresses, WARP, SECTOR_BYTES, NULL) * FK_GPU_SECTOR_STORE_CYCLES;
  return count_distinct (addresses, WARP, LINE_BYTES, NULL);
}

typedef struct {
  const FkTiling *tiling;
  const FkPhase *phase;
  const FkIr *ir;
  FkBounds *bounds;
  const double *repeats;
} Trial;

static const FkTileMemory *find_memory (const Trial *trial, const FkInstruction *in)
{
  return fk_tiling_find_memory (trial->tiling, trial->phase->slots[in->slot]);
}

/* The warp lies in the middle of the picture, where no border bends its addresses. */
static double try_order (const Trial *trial, guint lane_rows)
{
  const FkIr *ir = trial->ir;
  g_autofree gint64 *addresses = g_new (gint64, (gsize) ir->length * WARP);
  guint width = trial->phase->most_cells[FK_AXIS_X];
  double cycles = 0;

  for (guint lane = 0; lane < WARP; lane++) {
    const guint within[] = { lane / lane_rows % width,
      lane / lane_rows / width * lane_rows + lane % lane_rows };
    FkSpan cell[2];
    for (FkAxis axis = 0; axis < 2; axis++) {
      FkSpan all = ir->spans[axis];
      gint32 corner = MAX ((all.first + all.last) / 2 & -WARP, all.first);
      cell[axis].first = cell[axis].last = MIN (corner + (gint32) within[axis], all.last);
    }
    const FkFacts *facts = fk_bounds_evaluate (trial->bounds, cell);
    for (FkValue v = 1; v < ir->length; v++) {
      const FkInstruction *in = &ir->code[v];
      if (in->op != FK_OP_LOAD && in->op != FK_OP_STORE)
        continue;
      const FkTileMemory *memory = find_memory (trial, in);
      double address = facts[in->args[0]].low * (memory ? memory->pitch_bytes : FRAME_PITCH) +
          facts[in->args[1]].low + in->imm;
      addresses[(gsize) v * WARP + lane] = (gint64) MAX (address, 0);
    }
  }
  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    if (in->op == FK_OP_LOAD || in->op == FK_OP_STORE)
      cycles += trial->repeats[v] *
          count_cycles (in, &addresses[(gsize) v * WARP], find_memory (trial, in) != NULL);
  }
  return cycles;
}

guint fk_choose_lane_rows (const FkTiling *tiling, guint phase)
{
  const FkIr *ir = tiling->passes[phase]->fast.ir ?: tiling->passes[phase]->edge.ir;
  guint height = tiling->phases[phase].most_cells[FK_AXIS_Y], best = 1;
  if (height % 2 != 0)
    return 1;

  g_autoptr (FkBounds) bounds = fk_bounds_new (ir, G_MAXUINT32);
  g_autofree double *repeats = fk_ir_count_repeats (ir);
  const Trial trial = { tiling, &tiling->phases[phase], ir, bounds, repeats };
  double fewest = try_order (&trial, 1);

  for (guint lane_rows = 2; lane_rows <= FK_GPU_MOST_LANE_ROWS && height % lane_rows == 0;
       lane_rows *= 2) {
    double cycles = try_order (&trial, lane_rows);
    if (cycles < fewest * FK_GPU_LANE_ORDER_GAIN) {
      fewest = cycles;
      best = lane_rows;
    }
  }
  return best;
}
