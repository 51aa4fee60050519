/* Sums and extremes over a filter's taps.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/taps.h"

#include <math.h>
#include <string.h>

#include "plan/costs.h"

gboolean fk_taps_are_looped (const FkTaps *taps)
{
  const FkSchedule *schedule = &taps->source->graph->schedule;
  const FkTargetCosts *costs = taps->source->graph->costs;
  gint32 most = taps->are_bare ? costs->most_bare_taps
      : taps->are_shared       ? costs->most_shared_taps
                               : costs->most_unrolled_taps;

  /* A warp's samples have nothing in common, and each is long enough to hide a loop's cost. */
  if (taps->are_bare && taps->source->work.leaves_rows && taps->source->work.reads > 1)
    most = MIN (most, costs->most_warped_taps);
  return taps->iterations || taps->count > FK_MOST_FORCED_TAPS ||
      (taps->count > 1 && fk_choose (schedule->loops, taps->count > most));
}

void fk_stage_count_taps (FkStage *stage, gint32 count)
{
  guint counted = (guint) MIN (count, FK_MOST_COUNTED_TAPS);
  stage->work.cost = counted * (stage->work.cost + FK_TAP_COST);
  stage->work.reads *= counted;
}

gint32 fk_taps_choose_step (gint32 count)
{
  gint32 best = 8;

  for (gint32 step = 7; step >= 4; step--)
    if (2 * (count % step) - step < 2 * (count % best) - best)
      best = step;
  return best;
}

double fk_combine_get_neutral (FkCombine combine)
{
  /* Adding -0 changes no number, so a first fma is a plain multiply. */
  static const double neutral[] = { -0.0, INFINITY, -INFINITY };
  return neutral[combine];
}

FkPixel fk_pixel_combine (FkBuilder *b, FkCombine combine, FkPixel total, FkPixel part)
{
  static const FkOpcode opcodes[] = { FK_OP_FADD, FK_OP_FMIN, FK_OP_FMAX };

  for (guint c = 0; c < 4; c++)
    if (total.v[c] && part.v[c])
      part.v[c] = fk_ir_op (b, opcodes[combine], part.v[c], total.v[c], 0, 0);
  return part;
}

/* On a GPU an iteration takes several taps, whose loads then overlap and share their addresses.
 * Where the iterations are few, the loops of luma and of chroma mostly get as many, and so become
 * one. */
static gint32 count_taps_per_iteration (const FkTaps *taps)
{
  static const gint32 few_iterations[] = { 5, 3 };

  if (taps->are_bare && !fk_stage_is_for_gpu (taps->source))
    return taps->count > taps->source->graph->costs->most_bare_taps ? FK_BARE_TAPS_PER_ITERATION
                                                                    : 1;
  if (taps->iterations || !fk_stage_is_for_gpu (taps->source) || taps->source->work.reads > 1)
    return 1;
  if (taps->count > 32)
    return taps->source->work.cost > FK_CHEAP_TAP_COST ? 4 : taps->count > 128 ? 16 : 8;
  for (guint i = 0; i < G_N_ELEMENTS (few_iterations); i++)
    if (taps->count % few_iterations[i] == 0)
      return taps->count / few_iterations[i];
  return MAX (taps->count / 4, 1);
}

typedef struct {
  const FkTaps *taps;
  FkTapFunc *tap;
  gpointer data;
} Summand;

/* Combines @count taps from number @first on into @totals. */
static void add_taps (
    FkLowering *lowering, const Summand *summand, FkValue first, gint32 count, FkValue totals[4])
{
  FkBuilder *b = lowering->b;

  for (gint32 k = 0; k < count; k++) {
    FkValue weight = 0;
    FkPixel sample = summand->tap (lowering, fk_ir_affine (b, first, 1, k), &weight, summand->data);
    FK_FOR_EACH_PLACE (c, summand->taps->mask)
      totals[c] = fk_ir_fma (b, sample.v[c], weight, totals[c]);
  }
}

FkPixel fk_taps_combine (FkLowering *lowering, const FkTaps *taps, FkTapFunc *tap, gpointer data)
{
  const Summand summand = { taps, tap, data };
  FkBuilder *b = lowering->b;
  FkPixel result;
  gint32 done = 0;

  for (guint c = 0; c < 4; c++)
    result.v[c] = fk_ir_float (b, fk_combine_get_neutral (FK_COMBINE_SUM));
  if (fk_taps_are_looped (taps) || (lowering->prefers_loops && taps->count > 2)) {
    gint32 step = count_taps_per_iteration (taps);
    FkLoop loop;

    fk_ir_begin_loop (b, &loop,
        taps->iterations ? taps->iterations : fk_ir_int (b, taps->count / step), result.v, 4);
    add_taps (lowering, &summand, fk_ir_affine (b, loop.index, step, 0), step, loop.values);
    fk_ir_end_loop (b, &loop);
    memcpy (result.v, loop.values, sizeof result.v);
    done = taps->count - taps->count % step;
  }
  add_taps (lowering, &summand, fk_ir_int (b, done), taps->count - done, result.v);

  for (guint c = 0; c < 4; c++)
    result.v[c] = taps->mask >> c & 1 ? result.v[c] : 0;
  return result;
}
