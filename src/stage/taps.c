/* Sums and extremes over a filter's taps.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/taps.h"

#include <math.h>

/* Unrolling lets the pixels of a cell share taps, and a CPU load them without gathering. Where they
 * have none in common, it mostly costs a GPU's compiler time. By target, and by whether they share.
 */
static const gint32 most_unrolled[2][2] = {
  [FK_TARGET_CPU] = { 32, 255 }, [FK_TARGET_GPU] = { 8, 32 }
};

#define MAX_FORCED_TAPS 256 /* Even if the schedule asks for no loops. */
#define TAP_COST 4
#define MAX_COUNTED_TAPS 64 /* Past these a loop adds time, which the costs need not know of. */

gboolean fk_taps_are_looped (const FkTaps *taps)
{
  const FkSchedule *schedule = &taps->source->graph->schedule;
  gint32 most = most_unrolled[schedule->target][taps->are_shared];
  return taps->turns || taps->count > MAX_FORCED_TAPS ||
      (taps->count > 1 && fk_choose (schedule->loops, taps->count > most));
}

void fk_stage_count_taps (FkStage *stage, gint32 count)
{
  guint counted = (guint) MIN (count, MAX_COUNTED_TAPS);
  stage->work.cost = counted * (stage->work.cost + TAP_COST);
  stage->work.reads *= counted;
}

static FkValue combine (FkBuilder *b, FkCombine how, FkValue total, FkValue sample, FkValue weight)
{
  if (how == FK_COMBINE_SUM)
    return fk_ir_fma (b, sample, weight, total);
  return how == FK_COMBINE_MIN ? fk_ir_min (b, sample, total) : fk_ir_max (b, sample, total);
}

FkPixel fk_taps_combine (FkLowering *lowering, const FkTaps *taps, FkTapFunc *tap, gpointer data)
{
  /* Adding -0 changes no number, so the first fma is a plain multiply. */
  static const double neutral[] = { -0.0, INFINITY, -INFINITY };
  FkBuilder *b = lowering->b;
  gboolean is_looped = fk_taps_are_looped (taps);
  FkLoop loop;
  FkPixel result = { 0 };

  for (guint c = 0; c < 4; c++)
    result.v[c] = loop.values[c] = fk_ir_float (b, neutral[taps->combine]);
  if (is_looped)
    fk_ir_begin_loop (
        b, &loop, taps->turns ? taps->turns : fk_ir_int (b, taps->count), result.v, 4);
  for (gint32 k = 0; k < (is_looped ? 1 : taps->count); k++) {
    FkValue weight = 0;
    FkPixel sample = tap (lowering, is_looped ? loop.index : fk_ir_int (b, k), &weight, data);
    FK_FOR_EACH_PLACE (c, taps->mask)
      loop.values[c] = combine (b, taps->combine, loop.values[c], sample.v[c], weight);
  }
  if (is_looped)
    fk_ir_end_loop (b, &loop);

  for (guint c = 0; c < 4; c++)
    result.v[c] = taps->mask >> c & 1 ? loop.values[c] : 0;
  return result;
}
