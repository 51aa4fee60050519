/* Adds up a filter's taps in loops whose counts come with its table. One kernel so serves every
 * ratio: a loop that a size has no use for gets no iterations.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/sized-filter.h"

#include <math.h>
#include <string.h>

#include "ir/integers.h"
#include "ir/rewrite.h"
#include "plan/costs.h"
#include "stage/element.h"
#include "stage/fixed-weights.h"
#include "stage/spread.h"

/* No weight but zero has a digit finer than this, so a product of two and a tame sample's last
 * digit cannot underflow to -0. */
#define WEIGHT_BITS 50
#define FINEST_TAME_GRAIN (-149 + WEIGHT_BITS)
#define MOST_GAIN 4 /* The magnitudes of a result's weights add up to less. */

/* Deals @taps to @loops, whose steps fall. A bare loop takes nothing unless the taps @are_inside,
 * and it takes padding only if that @lies_inside too. Returns: the taps with their padding */
static gint32 deal_taps (FkTapLoop *loops, gint32 taps, gboolean are_inside, gboolean lies_inside)
{
  gint32 done = 0;

  for (FkTapLoop *loop = loops; loop->step; loop++) {
    gint32 left = MAX (taps - done, 0);
    gboolean pads = (!loop->is_bare || lies_inside) && left % loop->step > loop[1].step;

    loop->goes_on = loop > loops;
    loop->iterations = loop->is_bare && !are_inside ? 0 : left / loop->step + pads;
    /* A tile makes room even for the first iteration of a loop that has none. */
    loop->first = loop->iterations > 0 ? done / 2 : 0;
    done += loop->iterations * loop->step;
  }
  return done;
}

static void set_loops (FkTapLoop *loops, gint32 bare_step, gint32 longest, gint32 shortest)
{
  if (bare_step)
    *loops++ = (FkTapLoop){ bare_step, .is_bare = TRUE };
  for (gint32 step = longest; step >= shortest; step -= step > 2 ? 2 : 1)
    *loops++ = (FkTapLoop){ step };
}

/* A GPU's thread waits for memory once in each iteration, so it takes most filters in one. A CPU
 * would pay for the padding. */
static gint32 deal_down (FkSizedFilter *self, const FkFilter *f, gboolean is_gpu, gboolean rounds)
{
  gint32 bare = is_gpu ? 0 : 4;

  set_loops (self->bytes, bare, is_gpu ? 6 : 2, is_gpu ? 4 : 2);
  set_loops (self->floats_beside_bytes, bare, is_gpu ? 4 : 2, 2);
  set_loops (self->floats, bare, is_gpu ? 6 : 2, is_gpu ? 2 : 1);

  gint32 bytes = deal_taps (self->bytes, rounds ? f->taps : 0, f->is_cut, FALSE);
  gint32 beside = deal_taps (self->floats_beside_bytes, rounds ? 0 : f->taps, f->is_cut, FALSE);
  gint32 floats = deal_taps (self->floats, f->taps, f->is_cut, FALSE);
  gint32 most = MAX (floats, MAX (bytes, beside));
  return is_gpu
      ? (gint32) fk_ceil_div (most, FK_GPU_RARE_ROWS_PER_ITERATION) * FK_GPU_RARE_ROWS_PER_ITERATION
      : most;
}

static gint32 deal_across_on_gpu (FkSizedFilter *self, const FkFilter *f)
{
  set_loops (self->floats, 4, 2, 2);
  gint32 padded = deal_taps (self->floats, f->taps, f->is_cut, TRUE);
  return padded <= f->in_count ? padded : deal_taps (self->floats, f->taps, FALSE, FALSE);
}

/* Each spread has loops of its own, and the cheapest that fits takes all taps. An
 * iteration starts by loading all registers that its taps may lie in, so wider spreads have longer
 * steps. */
static gint32 deal_across_on_cpu (
    FkSizedFilter *self, const FkFilter *f, const FkStage *source, FkGroup group)
{
  static const gint32 any_steps[FK_N_SPREADS][3] = { { 6, 4, 2 }, { 8, 6 }, { 4 } };
  const gint32 few_steps[FK_N_SPREADS][3] = { { self->most_taps, self->most_taps - 1 },
    { self->most_taps }, { self->most_taps } };
  FkTapLoop *loop = self->floats, *best = NULL;
  gint32 least = G_MAXINT32;

  for (guint spread = 0; spread < FK_N_SPREADS; spread++) {
    const gint32 *steps = (self->most_taps ? few_steps : any_steps)[spread];
    gint32 rise = fk_spread_find_rise (source, group, spread, steps[0]);
    gboolean fits = !best && (rise == 0 || 16 * f->slope <= rise * f->unit);

    for (guint i = 0; i < 3 && steps[i] && (rise > 0 || spread + 1 == FK_N_SPREADS); i++, loop++) {
      gint32 iterations = (gint32) fk_ceil_div (f->taps, steps[i]);
      *loop = (FkTapLoop){ steps[i], TRUE, .rise = rise };
      if (fits && iterations * (steps[i] + FK_CPU_TAPS_PER_SPAN) < least) {
        least = iterations * (steps[i] + FK_CPU_TAPS_PER_SPAN);
        best = loop;
      }
    }
  }
  best->iterations = (gint32) fk_ceil_div (f->taps, best->step);
  return best->iterations * best->step;
}

static void find_inner_results (FkSizedFilter *self)
{
  const FkFilter *f = &self->weights.filter;
  gint64 first = CLAMP (fk_ceil_div (-f->start, f->slope), 0, f->out_count);
  gint64 end = fk_ceil_div ((f->in_count - self->weights.taps + 1) * f->unit - f->start, f->slope);

  self->first_inner = f->is_cut ? 0 : (gint32) first;
  self->n_inner = f->is_cut ? (self->weights.is_moved_inside ? f->out_count : 0)
                            : (gint32) (CLAMP (end, first, f->out_count) - first);
}

void fk_sized_filter_init (FkSizedFilter *self, const FkFilter *filter, const FkStage *source,
    FkGroup group, FkAxis axis, gint32 most_taps, gboolean may_round)
{
  gboolean is_gpu = fk_stage_is_for_gpu (source);
  gboolean rounds = may_round && fk_weights_may_round (filter->taps);
  FkSizedWeights *weights = &self->weights;

  *self = (FkSizedFilter){ .axis = axis, .most_taps = most_taps, .may_round = may_round };
  if (most_taps && (is_gpu || axis == FK_AXIS_Y)) {
    fk_sized_weights_init (weights, filter, FK_WEIGHTS_IN_ENTRIES, most_taps, FALSE);
  } else if (axis == FK_AXIS_Y) {
    fk_sized_weights_init (
        weights, filter, FK_WEIGHTS_IN_ROWS, deal_down (self, filter, is_gpu, rounds), rounds);
  } else if (is_gpu) {
    fk_sized_weights_init (
        weights, filter, FK_WEIGHTS_IN_COLUMN_PAIRS, deal_across_on_gpu (self, filter), FALSE);
  } else {
    fk_sized_weights_init (weights, filter, FK_WEIGHTS_IN_COLUMNS,
        deal_across_on_cpu (self, filter, source, group), FALSE);
    find_inner_results (self);
  }
}

typedef struct {
  FkLowering *lowering;
  const FkSizedFilter *self;
  FkValue i, first;
  guint mask;
  FkSampleAtFunc *sample;
  gpointer data;
  /* A tame source is finite and never -0, and so a tap of weight zero changes nothing. */
  gboolean is_tame;
  FkFacts facts; /* Those of its samples. */
} Sum;

static FkValue get_number (const Sum *sum, const gint32 *field)
{
  return fk_size_get_count (sum->lowering, field);
}

static FkPixel take_tap (const Sum *sum, FkValue k, gboolean is_bare)
{
  FkBuilder *b = sum->lowering->b;
  FkValue index =
      fk_ir_iadd (b, is_bare ? fk_ir_imax (b, sum->first, fk_ir_int (b, 0)) : sum->first, k);

  if (!is_bare)
    index = fk_ir_confine (b, index, get_number (sum, &sum->self->weights.filter.in_count));
  return sum->sample (sum->lowering, index, sum->data);
}

static void add_product (
    const Sum *sum, FkPixel pixel, FkValue weight, FkValue k, FkValue totals[4])
{
  FkBuilder *b = sum->lowering->b;
  FkValue counts = sum->is_tame || sum->self->most_taps == 1
      ? fk_ir_bool (b, TRUE)
      : fk_sized_weights_is_real (sum->lowering, &sum->self->weights, sum->i, k);

  FK_FOR_EACH_PLACE (c, sum->mask)
    totals[c] = fk_ir_select (b, counts, fk_ir_fma (b, pixel.v[c], weight, totals[c]), totals[c]);
}

static void add_tap (const Sum *sum, FkValue k, gboolean is_bare, FkValue totals[4])
{
  FkPixel pixel = take_tap (sum, k, is_bare);
  FkValue weight = sum->self->most_taps == 1
      ? fk_ir_float (sum->lowering->b, 1)
      : fk_sized_weights_read (sum->lowering, &sum->self->weights, sum->i, k);

  add_product (sum, pixel, weight, k, totals);
}

/* Returns: what makes bytes of the samples, if they are whole numbers in such a range */
static gint32 get_offset (const Sum *sum)
{
  return (gint32) CLAMP (sum->facts.low, -G_MAXUINT8, 0);
}

static void add_bytes (const Sum *sum, FkValue k, gboolean is_bare, FkValue totals[4])
{
  FkBuilder *b = sum->lowering->b;
  FkValue weights = fk_sized_weights_read_halves (sum->lowering, &sum->self->weights, sum->i, k);
  FkPixel upper = take_tap (sum, k, is_bare);
  FkPixel lower = take_tap (sum, fk_ir_affine (b, k, 1, 1), is_bare);

  FK_FOR_EACH_PLACE (c, sum->mask) {
    FkValue low = fk_ir_affine (b, fk_ir_to_int (b, upper.v[c]), 1, -get_offset (sum));
    FkValue high = fk_ir_affine (b, fk_ir_to_int (b, lower.v[c]), 1, -get_offset (sum));
    totals[c] = fk_ir_op (b, FK_OP_DOT_LOW, fk_ir_deposit (b, low, high, 8), weights, totals[c], 0);
  }
}

static void add_in_loop (
    const Sum *sum, const FkTapLoop *taps, FkValue count, gboolean are_bytes, FkValue totals[4])
{
  FkBuilder *b = sum->lowering->b;
  FkLoop loop;

  /* Where a count is a constant, the builder would move the loads out of a loop that never runs. */
  if (count == fk_ir_int (b, 0))
    return;
  fk_ir_begin_loop (b, &loop, count, totals, 4);
  FkValue first = fk_ir_affine (b, loop.index, taps->step, 0);
  if (taps->goes_on)
    first = fk_ir_iadd (b, first, fk_ir_affine (b, get_number (sum, &taps->first), 2, 0));
  for (gint32 k = 0; k < taps->step; k += are_bytes ? 2 : 1)
    (are_bytes ? add_bytes : add_tap) (
        sum, fk_ir_affine (b, first, 1, k), taps->is_bare, loop.values);
  fk_ir_end_loop (b, &loop);
  memcpy (totals, loop.values, 4 * sizeof *totals);
}

static void add_in_loops (Sum sum, const FkTapLoop *loops, gboolean are_bytes, FkValue totals[4])
{
  FkBuilder *b = sum.lowering->b;
  FkValue biased = fk_sized_weights_read_first (sum.lowering, &sum.self->weights, sum.i);

  for (const FkTapLoop *loop = loops; loop->step; loop++) {
    sum.first = fk_ir_affine (b, fk_spread_state (b, loop->rise, biased), 1, -FK_FIRST_TAP_BIAS);
    add_in_loop (&sum, loop, get_number (&sum, &loop->iterations), are_bytes, totals);
  }
}

/* Where the weights are not rounded, these loops are empty and leave zeros. */
static void add_rounded (const Sum *sum, FkValue totals[4])
{
  const FkSizedWeights *weights = &sum->self->weights;
  FkBuilder *b = sum->lowering->b;
  FkValue zero = fk_ir_int (b, 0), whole[] = { zero, zero, zero, zero };
  FkValue scale = fk_sized_weights_read_scale (sum->lowering, weights);
  FkValue lift = fk_ir_to_float (
      b, fk_ir_affine (b, get_number (sum, &weights->is_rounded), get_offset (sum), 0));

  add_in_loops (*sum, sum->self->bytes, TRUE, whole);
  FK_FOR_EACH_PLACE (c, sum->mask)
    totals[c] = fk_ir_fma (b, fk_ir_to_float (b, whole[c]), scale, lift);
}

/* One loop takes all taps, for a body that seldom runs. */
static void add_plainly (Sum sum, gint32 step, FkValue totals[4])
{
  const FkSizedWeights *weights = &sum.self->weights;
  FkBuilder *b = sum.lowering->b;
  FkValue count = fk_ir_floor_div (b, get_number (&sum, &weights->taps), step);

  sum.first = fk_ir_affine (
      b, fk_sized_weights_read_first (sum.lowering, weights, sum.i), 1, -FK_FIRST_TAP_BIAS);
  add_in_loop (&sum, &(FkTapLoop){ step }, count, FALSE, totals);
}

static void add_entry (const Sum *sum, FkValue totals[4])
{
  FkBuilder *b = sum->lowering->b;
  FkTapPair pair = fk_sized_weights_read_entry (sum->lowering, &sum->self->weights, sum->i);
  gint32 count = MIN (sum->self->most_taps, 2);

  for (gint32 k = 0; k < count; k++) {
    FkValue index = pair.samples[k];
    /* Where the size is known, so must the range be that the samples lie in. */
    if (!sum->lowering->record)
      index = fk_ir_confine (b, index, get_number (sum, &sum->self->weights.filter.in_count));
    add_product (sum, sum->sample (sum->lowering, index, sum->data),
        count == 1 ? fk_ir_float (b, 1) : pair.weights[k], fk_ir_int (b, k), totals);
  }
}

/* Returns: whether the body serves only results whose taps need no clamps */
static gboolean keeps_to_inner (const Sum *sum)
{
  const FkSizedFilter *self = sum->self;
  FkValue index = fk_ir_isub (sum->lowering->b, sum->i, get_number (sum, &self->first_inner));

  return fk_lowering_keep_inside (
      sum->lowering, FK_AXIS_X, index, get_number (sum, &self->n_inner));
}

/* A sample that nothing uses shows the source's range. */
static void examine_source (Sum *sum)
{
  const FkSizedWeights *weights = &sum->self->weights;
  FkLowering *lowering = sum->lowering;
  FkBuilder *b = lowering->b;
  FkValue index = weights->layout == FK_WEIGHTS_IN_ENTRIES
      ? fk_sized_weights_read_entry (lowering, weights, sum->i).samples[0]
      : fk_ir_affine (
            b, fk_sized_weights_read_first (lowering, weights, sum->i), 1, -FK_FIRST_TAP_BIAS);
  FkPixel pixel = sum->sample (
      lowering, fk_ir_confine (b, index, get_number (sum, &weights->filter.in_count)), sum->data);
  FkFacts *all = &sum->facts;

  *all = (FkFacts){ .low = INFINITY, .high = -INFINITY };
  FK_FOR_EACH_PLACE (c, sum->mask)
    fk_facts_include (all, fk_builder_get_facts (b, pixel.v[c]));
  sum->is_tame = !all->may_be_nan && !all->may_be_minus_zero &&
      MAX (-all->low, all->high) < 0x1p60 && all->grain >= FINEST_TAME_GRAIN;
}

/* Loops and tables hide the range of a sum, which the next filter and the last rounding want. */
static FkValue state_range (const Sum *sum, FkValue total)
{
  double most = MOST_GAIN * MAX (MAX (-sum->facts.low, sum->facts.high), 1);
  const FkFacts range = { -most, most, .grain = (gint16) (sum->facts.grain - WEIGHT_BITS) };
  return sum->is_tame ? fk_element_state_facts (sum->lowering->b, total, &range) : total;
}

static void add_all (const Sum *sum, gboolean is_gpu, FkValue totals[4])
{
  const FkSizedFilter *self = sum->self;
  FkWeightLayout layout = self->weights.layout;

  if (layout == FK_WEIGHTS_IN_ENTRIES) {
    add_entry (sum, totals);
  } else if (!sum->lowering->has_whole_blocks ||
      (layout == FK_WEIGHTS_IN_COLUMNS && !keeps_to_inner (sum))) {
    add_plainly (*sum,
        !is_gpu                            ? 1
            : layout == FK_WEIGHTS_IN_ROWS ? FK_GPU_RARE_ROWS_PER_ITERATION
                                           : 2,
        totals);
  } else if (self->may_round && sum->is_tame && sum->facts.grain >= 0 &&
      sum->facts.low >= get_offset (sum) && sum->facts.high <= get_offset (sum) + G_MAXUINT8) {
    add_rounded (sum, totals);
    add_in_loops (*sum, self->floats_beside_bytes, FALSE, totals);
  } else {
    add_in_loops (*sum, self->floats, FALSE, totals);
  }
}

FkPixel fk_sized_filter_apply (FkLowering *lowering, const FkSizedFilter *self,
    const FkStage *source, FkValue i, guint mask, FkSampleAtFunc *sample, gpointer data)
{
  Sum sum = { lowering, self, i, 0, mask, sample, data };
  FkValue none = fk_ir_float (lowering->b, -0.0);
  FkPixel total = { { none, none, none, none } };

  examine_source (&sum);
  add_all (&sum, fk_stage_is_for_gpu (source), total.v);
  for (guint c = 0; c < 4; c++)
    total.v[c] = !(mask >> c & 1) ? 0
        : self->most_taps == 1    ? total.v[c]
                                  : state_range (&sum, total.v[c]);
  return total;
}
