/* Medians as networks of minima and maxima.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/median.h"

#include "stage/window.h"

static void put_in_order (FkBuilder *b, FkValue *low, FkValue *high)
{
  FkValue least = fk_ir_min (b, *low, *high);
  *high = fk_ir_max (b, *low, *high);
  *low = least;
}

/* Batcher's merge exchange, on @count samples that lie @step apart. */
static void sort (FkBuilder *b, FkValue *samples, gsize count, gsize step)
{
  gsize top = (gsize) 1 << (g_bit_storage (count - 1) - 1);

  for (gsize p = top; p > 0; p /= 2)
    for (gsize q = top, r = 0, d = p; d > 0; d = q - p, q /= 2, r = p)
      for (gsize i = 0; i + d < count; i++)
        if ((i & p) == r)
          put_in_order (b, &samples[i * step], &samples[(i + d) * step]);
}

/* Once columns and rows are sorted, a sample is known to be above those up and left of it and below
 * those down and right, which rules out as many at the low end as at the high one. Neighbours share
 * the columns, and comparisons that the middle does not need are dead code. */
static FkValue lower_median (
    FkLowering *lowering, guint channel, FkValue *samples, gconstpointer data)
{
  gsize side = GPOINTER_TO_SIZE (data), half = side * side / 2 + 1, count = 0;

  for (gsize i = 0; i < side; i++)
    sort (lowering->b, samples + i, side, side);
  for (gsize i = 0; i < side; i++)
    sort (lowering->b, samples + i * side, side, 1);
  for (gsize i = 0; i < side * side; i++) {
    gsize x = i % side, y = i / side;
    if ((x + 1) * (y + 1) <= half && (side - x) * (side - y) <= half)
      samples[count++] = samples[i];
  }
  sort (lowering->b, samples, count, 1);
  return samples[count / 2];
}

FkStage *fk_stage_median (FkStage *source, gint32 side, const FkBorder *border)
{
  return fk_stage_window (
      source, side, border, lower_median, GINT_TO_POINTER (side), side == 3 ? 20 : 160);
}
