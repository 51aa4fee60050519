/* Finds the planes of the input that tiles read whole, from the top down.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/prefetch.h"

#include "ir/bounds.h"
#include "ir/integers.h"
#include "ir/tiling.h"
#include "plan/costs.h"

/* What a phase reads of one plane. */
typedef struct {
  FkSpan all[2];
  FkSpan upper, lower; /* The two halves of the tiles read these rows. */
  double bytes;        /* Its loads add up to so many. */
} Reading;

static void find_rectangle (const FkIr *ir, guint slot, FkSpan rows, FkSpan rectangle[2])
{
  g_autoptr (FkBounds) bounds = fk_bounds_new (ir, 1u << slot);
  FkSpan rectangles[FK_MAX_SLOTS][2];

  fk_bounds_empty (rectangles);
  fk_bounds_extend (bounds, FK_OP_LOAD, (const FkSpan[]){ ir->spans[FK_AXIS_X], rows }, rectangles);
  for (FkAxis axis = 0; axis < 2; axis++)
    rectangle[axis] = rectangles[slot][axis];
}

static double count_in (FkSpan span)
{
  return span.last + 1.0 - span.first;
}

/* Returns: the rows of the cells of @phase, within @all, for the corners of these @tile_rows */
static FkSpan find_cell_rows (const FkTiling *tiling, guint phase, FkSpan tile_rows, FkSpan all)
{
  FkSpan rows = { all.last, all.first };

  for (guint corner = 0; corner < 4; corner++) {
    FkCellRange range =
        fk_tiling_get_range (tiling, phase, FK_AXIS_Y, corner % 2 * (tiling->counts[FK_AXIS_X] - 1),
            corner / 2 ? tile_rows.last : tile_rows.first);
    rows = (FkSpan){ MIN (rows.first, range.first), MAX (rows.last, range.end - 1) };
  }
  return (FkSpan){ MAX (rows.first, all.first), CLAMP (rows.last, rows.first, all.last) };
}

static Reading measure_reading (const FkTiling *tiling, guint phase, guint slot)
{
  const FkIr *ir = tiling->passes[phase]->fast.ir ?: tiling->passes[phase]->edge.ir;
  g_autofree double *repeats = fk_ir_count_repeats (ir);
  FkSpan rows = ir->spans[FK_AXIS_Y], part[2];
  gint32 last = (gint32) tiling->counts[FK_AXIS_Y] - 1;
  Reading reading = { 0 };

  find_rectangle (ir, slot, rows, reading.all);
  find_rectangle (ir, slot, find_cell_rows (tiling, phase, (FkSpan){ 0, last / 2 }, rows), part);
  reading.upper = part[FK_AXIS_Y];
  find_rectangle (
      ir, slot, find_cell_rows (tiling, phase, (FkSpan){ last / 2 + 1, last }, rows), part);
  reading.lower = part[FK_AXIS_Y];
  for (FkValue v = 1; v < ir->length; v++)
    if (ir->code[v].op == FK_OP_LOAD && ir->code[v].slot == slot)
      reading.bytes += repeats[v] * ir->code[v].bytes;
  reading.bytes *= count_in (ir->spans[FK_AXIS_X]) * count_in (rows);
  return reading;
}

/* A flip, a turn or a lens reads elsewhere, and a strong shrink with two taps skips rows. */
static gboolean runs_down (const Reading *reading, const FkPlaneSize *plane)
{
  double rows = count_in (reading->all[FK_AXIS_Y]), width = count_in (reading->all[FK_AXIS_X]);

  return reading->all[FK_AXIS_Y].last < (gint32) MIN (plane->rows, FK_MAX_SIDE) &&
      reading->upper.last - reading->lower.first < rows * FK_GPU_MOST_PREFETCHED_SLANT &&
      reading->bytes >= rows * width * FK_GPU_LEAST_PREFETCHED_SHARE &&
      width >= (double) plane->row_bytes * FK_GPU_LEAST_PREFETCHED_SHARE;
}

static void add_prefetch (FkTiling *tiling, guint slot, const Reading *reading)
{
  for (guint i = 0; i < tiling->n_prefetches; i++)
    if (tiling->prefetches[i].slot == slot)
      return;
  if (tiling->n_prefetches < FK_MAX_PREFETCHES) {
    tiling->prefetches[tiling->n_prefetches++] = (FkPrefetch){ slot, reading->all[FK_AXIS_Y],
      (guint) (count_in (reading->all[FK_AXIS_X]) / FK_GPU_LEAST_PREFETCHED_SHARE) };
  }
}

void fk_pass_plan_prefetches (FkPass *pass, const FkPlan *plan)
{
  FkTiling *tiling = pass->tiling;

  if (!tiling || pass->is_general || pass->items > 1)
    return;
  guint resident = plan->schedule->limits.n_multiprocessors * tiling->resident_blocks;
  guint ahead = (guint) fk_ceil_div (resident, tiling->counts[FK_AXIS_X]);
  if (ahead == 0 || ahead >= tiling->counts[FK_AXIS_Y])
    return;

  for (guint p = 0; p < tiling->n_phases; p++) {
    const FkPhase *phase = &tiling->phases[p];
    for (guint s = 0; s < phase->n_slots; s++) {
      FkSlot slot = pass->slots[phase->slots[s]];
      const FkBuffer *buffer = fk_plan_get_buffer (plan, slot.buffer);
      if (buffer->role != FK_BUFFER_INPUT)
        continue;
      Reading reading = measure_reading (tiling, p, s);
      if (reading.bytes > 0 && runs_down (&reading, &buffer->planes[slot.plane]))
        add_prefetch (tiling, phase->slots[s], &reading);
    }
  }
  tiling->rows_ahead = tiling->n_prefetches > 0 ? ahead : 0;
}
