/* Lays out a filter's table, and adds up taps by it in loops whose counts come with it. One kernel
 * so serves every ratio: a loop that a size has no use for gets no iterations.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/sized-filter.h"

#include <math.h>
#include <string.h>

#include "ir/integers.h"
#include "ir/rewrite.h"
#include "stage/element.h"
#include "stage/filter-table.h"
#include "stage/fixed-weights.h"

#define STEP 4          /* The taps of one iteration. */
#define UNIT 256        /* The bytes that the parts of the table are aligned to. */
#define FIRSTS_START 16 /* Before them is the float that a sum of rounded weights is scaled by. */
#define FIRST_BIAS 64   /* No tap lies further before the picture. */
/* No weight but zero has a digit finer than this, so a product of two and a tame sample's last
 * digit cannot underflow to -0. */
#define WEIGHT_BITS 50
#define FINEST_TAME_GRAIN (-149 + WEIGHT_BITS)
#define MOST_GAIN 4 /* The magnitudes of a result's weights add up to less. */

static gint32 get_step (const FkSizedFilter *self)
{
  return self->most_taps ?: STEP;
}

/* Along x, the taps of a cut filter are padded to whole steps and moved inside the picture. They
 * then need no clamps. */
static gboolean is_moved_inside (const FkSizedFilter *self)
{
  return !self->most_taps && self->filter.is_cut && self->padded_taps <= self->filter.in_count;
}

static void pad_columns (const FkSizedFilter *self, gint32 *firsts, guint8 *padding, float *weights)
{
  const FkFilter *f = &self->filter;
  gsize pitch = (gsize) self->pitch;

  memset (weights + f->taps * pitch, 0, (self->padded_taps - f->taps) * pitch * sizeof *weights);
  memset (padding, 0, (gsize) f->out_count);
  for (gint32 i = f->out_count;
       is_moved_inside (self) && i-- > 0 && firsts[i] + self->padded_taps > f->in_count;) {
    gint32 shift = firsts[i] + self->padded_taps - f->in_count;
    for (gint32 k = f->taps + shift; k-- > 0;)
      weights[k * pitch + i] = k < shift ? 0 : weights[(k - shift) * pitch + i];
    firsts[i] -= shift;
    padding[i] = (guint8) shift;
  }
}

static void fill_rows (const FkSizedFilter *self, gint32 *firsts, guint8 *content)
{
  const FkFilter *f = &self->filter;
  gsize count = (gsize) f->out_count, pitch = (gsize) self->pitch;
  g_autofree float *by_tap = g_new (float, count * f->taps);
  float *rows = (float *) (gpointer) (content + (gsize) self->floats_start * UNIT);

  fk_filter_tabulate (f, firsts, by_tap, count);
  memset (rows, 0, count * pitch * sizeof *rows);
  for (gint32 k = 0; k < f->taps; k++)
    for (gsize i = 0; i < count; i++)
      rows[i * pitch + k] = by_tap[k * count + i];

  gint bits = self->is_rounded
      ? fk_weights_round_rows (rows, (guint) f->taps, (guint) pitch, (guint) count,
            (gint16 *) (gpointer) (content + (gsize) self->halves_start * UNIT))
      : 0;
  *(float *) (gpointer) content = ldexpf (1, -bits);
}

static void fill (gconstpointer table, gpointer data)
{
  const FkSizedFilter *self = table;
  guint8 *content = data;
  g_autofree gint32 *firsts = g_new (gint32, self->filter.out_count);

  if (self->axis == FK_AXIS_Y) {
    fill_rows (self, firsts, content);
  } else {
    float *weights = (float *) (gpointer) (content + (gsize) self->floats_start * UNIT);
    fk_filter_tabulate (&self->filter, firsts, weights, (gsize) self->pitch);
    pad_columns (self, firsts, content + (gsize) self->padding_start * UNIT, weights);
  }
  guint16 *biased = (guint16 *) (gpointer) (content + FIRSTS_START);
  for (gint32 i = 0; i < self->filter.out_count; i++)
    biased[i] = (guint16) (MAX (firsts[i], -FIRST_BIAS) + FIRST_BIAS);
}

static void choose_loops (FkSizedFilter *self)
{
  const FkFilter *f = &self->filter;
  /* The loops of whole steps have no clamps. */
  gint32 steps = f->is_cut ? f->taps / STEP : 0;

  if (self->axis == FK_AXIS_X) {
    gboolean is_bare = is_moved_inside (self);
    self->floats[!is_bare].iterations = is_bare ? self->padded_taps / STEP : f->taps;
    return;
  }
  self->floats[0] = (FkTapLoop){ 0, steps };
  self->floats[1] = (FkTapLoop){ steps * STEP, f->taps - steps * STEP };
  if (self->is_rounded) {
    self->bytes[0] = (FkTapLoop){ 0, steps };
    self->bytes[1] = (FkTapLoop){ steps * STEP, (self->floats[1].iterations + 1) / 2 };
  } else {
    memcpy (self->floats_beside_bytes, self->floats, sizeof self->floats);
  }
}

static gint32 count_units (gint64 bytes)
{
  return (gint32) MIN (fk_ceil_div (bytes, UNIT), G_MAXINT32 / 4);
}

void fk_sized_filter_init (
    FkSizedFilter *self, const FkFilter *filter, FkAxis axis, gint32 most_taps, gboolean may_round)
{
  gint64 count = filter->out_count;

  *self = (FkSizedFilter){ .table.fill = fill,
    .filter = *filter,
    .axis = axis,
    .most_taps = most_taps,
    .may_round = may_round,
    .is_rounded = may_round && fk_weights_may_round (filter->taps),
    .padded_taps = axis == FK_AXIS_X && most_taps
        ? most_taps
        : (gint32) fk_ceil_div (filter->taps, STEP) * STEP };
  self->pitch = axis == FK_AXIS_X ? (gint32) fk_ceil_div (count, STEP) * STEP : self->padded_taps;
  self->pitch_steps = self->pitch / STEP;
  choose_loops (self);

  gint64 n_weights = self->pitch * (axis == FK_AXIS_Y ? count : self->padded_taps);
  self->padding_start = count_units (FIRSTS_START + 2 * count);
  self->floats_start = self->padding_start + (axis == FK_AXIS_X ? count_units (count) : 0);
  self->halves_start = self->floats_start + count_units (4 * n_weights);
  self->table.bytes =
      (gsize) (self->halves_start + (self->is_rounded ? count_units (2 * n_weights) : 0)) * UNIT;
}

void fk_sized_filter_choose_spread (FkSizedFilter *self, const FkStage *source, FkGroup group)
{
  const FkFilter *f = &self->filter;
  gint64 first = CLAMP (fk_ceil_div (-f->start, f->slope), 0, f->out_count);
  gint64 end = fk_ceil_div ((f->in_count - self->padded_taps + 1) * f->unit - f->start, f->slope);

  self->first_inner = f->is_cut ? 0 : (gint32) first;
  self->n_inner = f->is_cut ? (is_moved_inside (self) ? f->out_count : 0)
                            : (gint32) (CLAMP (end, first, f->out_count) - first);
  self->inner = fk_spread_loops_new (source, group, (double) f->slope / (double) f->unit,
      get_step (self), self->padded_taps / get_step (self));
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

static FkValue read_table (const Sum *sum, const gint32 *start, FkValue index, guint bytes)
{
  FkBuilder *b = sum->lowering->b;
  FkValue offset = fk_ir_iadd (b, fk_ir_affine (b, get_number (sum, start), UNIT, 0),
      fk_ir_affine (b, index, (gint32) bytes, 0));
  return fk_sized_table_read (sum->lowering, &sum->self->table, offset, bytes);
}

/* Returns: @row times the pitch, in units of @divisor weights, with its alignment in plain sight */
static FkValue locate_row (const Sum *sum, FkValue row, gint32 divisor)
{
  FkBuilder *b = sum->lowering->b;
  return fk_ir_affine (
      b, fk_ir_imul (b, row, get_number (sum, &sum->self->pitch_steps)), STEP / divisor, 0);
}

static FkValue get_weight (const Sum *sum, FkValue k)
{
  FkBuilder *b = sum->lowering->b;
  FkValue index = sum->self->axis == FK_AXIS_X ? fk_ir_iadd (b, locate_row (sum, k, 1), sum->i)
                                               : fk_ir_iadd (b, locate_row (sum, sum->i, 1), k);
  return fk_ir_from_bits (b, read_table (sum, &sum->self->floats_start, index, 4));
}

static FkPixel take_tap (const Sum *sum, FkValue k, gboolean is_inside)
{
  FkBuilder *b = sum->lowering->b;
  FkValue index =
      fk_ir_iadd (b, is_inside ? fk_ir_imax (b, sum->first, fk_ir_int (b, 0)) : sum->first, k);

  if (!is_inside)
    index = fk_ir_confine (b, index, get_number (sum, &sum->self->filter.in_count));
  return sum->sample (sum->lowering, index, sum->data);
}

/* Returns: whether tap @k is one of the filter's own, and no padding */
static FkValue is_real (const Sum *sum, FkValue k)
{
  FkBuilder *b = sum->lowering->b;

  if (!sum->self->most_taps)
    k = fk_ir_isub (b, k, read_table (sum, &sum->self->padding_start, sum->i, 1));
  return fk_ir_both (b, fk_ir_ilt (b, fk_ir_int (b, -1), k),
      fk_ir_ilt (b, k, get_number (sum, &sum->self->filter.taps)));
}

static void add_tap (
    const Sum *sum, FkValue k, gboolean is_inside, gboolean may_be_padding, FkValue totals[4])
{
  FkBuilder *b = sum->lowering->b;
  FkPixel pixel = take_tap (sum, k, is_inside);
  FkValue weight = sum->self->most_taps == 1 ? fk_ir_float (b, 1) : get_weight (sum, k);
  FkValue counts = may_be_padding && !sum->is_tame ? is_real (sum, k) : fk_ir_bool (b, TRUE);

  FK_FOR_EACH_PLACE (c, sum->mask)
    totals[c] = fk_ir_select (b, counts, fk_ir_fma (b, pixel.v[c], weight, totals[c]), totals[c]);
}

static void add_pair (
    const Sum *sum, FkValue pair, gboolean is_inside, gint32 offset, FkValue totals[4])
{
  FkBuilder *b = sum->lowering->b;
  FkValue weights = read_table (
      sum, &sum->self->halves_start, fk_ir_iadd (b, locate_row (sum, sum->i, 2), pair), 4);
  FkPixel upper = take_tap (sum, fk_ir_affine (b, pair, 2, 0), is_inside);
  FkPixel lower = take_tap (sum, fk_ir_affine (b, pair, 2, 1), is_inside);

  FK_FOR_EACH_PLACE (c, sum->mask) {
    FkValue low = fk_ir_affine (b, fk_ir_to_int (b, upper.v[c]), 1, -offset);
    FkValue high = fk_ir_affine (b, fk_ir_to_int (b, lower.v[c]), 1, -offset);
    totals[c] = fk_ir_op (b, FK_OP_DOT_LOW, fk_ir_deposit (b, low, high, 8), weights, totals[c], 0);
  }
}

/* Where a count is a constant, the builder would move the loads out of a loop that never runs. */
static gboolean never_runs (const Sum *sum, const gint32 *iterations)
{
  return !sum->lowering->record && *iterations == 0;
}

/* Opens the loop number @which of a pair. Returns: the first tap of its iteration, over @unit */
static FkValue begin_loop (const Sum *sum, FkLoop *loop, const FkTapLoop pair[2], guint which,
    gint32 unit, const FkValue totals[4])
{
  FkBuilder *b = sum->lowering->b;

  fk_ir_begin_loop (b, loop, get_number (sum, &pair[which].iterations), totals, 4);
  if (which == 0)
    return fk_ir_affine (b, loop->index, STEP / unit, 0);
  return fk_ir_iadd (b, fk_ir_floor_div (b, get_number (sum, &pair[1].first), unit), loop->index);
}

static void end_loop (const Sum *sum, FkLoop *loop, FkValue totals[4])
{
  fk_ir_end_loop (sum->lowering->b, loop);
  memcpy (totals, loop->values, 4 * sizeof *totals);
}

static void add_floats (const Sum *sum, const FkTapLoop pair[2], FkValue totals[4])
{
  for (guint which = 0; which < 2; which++) {
    FkLoop loop;
    if (never_runs (sum, &pair[which].iterations))
      continue;
    FkValue first = begin_loop (sum, &loop, pair, which, 1, totals);
    gboolean is_padded = which == 0 && sum->self->axis == FK_AXIS_X;
    for (gint32 k = 0; k < (which == 0 ? STEP : 1); k++)
      add_tap (
          sum, fk_ir_affine (sum->lowering->b, first, 1, k), which == 0, is_padded, loop.values);
    end_loop (sum, &loop, totals);
  }
}

/* One short loop takes all taps, for a body that seldom runs. */
static void add_singly (const Sum *sum, FkValue totals[4])
{
  gboolean is_along_x = sum->self->axis == FK_AXIS_X;
  FkBuilder *b = sum->lowering->b;
  FkLoop loop;

  fk_ir_begin_loop (b, &loop,
      get_number (sum, is_along_x ? &sum->self->padded_taps : &sum->self->filter.taps), totals, 4);
  add_tap (sum, loop.index, FALSE, is_along_x, loop.values);
  end_loop (sum, &loop, totals);
}

/* Returns: whether the body serves only results whose taps need no clamps */
static gboolean keeps_to_inner (const Sum *sum, const FkStage *source)
{
  const FkSizedFilter *self = sum->self;

  /* A GPU pays less for a few clamps than for edges. */
  if (self->axis != FK_AXIS_X || (self->most_taps && fk_stage_is_for_gpu (source)))
    return FALSE;
  FkValue index = fk_ir_isub (sum->lowering->b, sum->i, get_number (sum, &self->first_inner));
  return fk_lowering_keep_inside (
      sum->lowering, FK_AXIS_X, index, get_number (sum, &self->n_inner));
}

static void add_inner_taps (Sum *sum, FkValue biased_first, FkValue totals[4])
{
  const FkSpreadLoops *loops = &sum->self->inner;
  FkBuilder *b = sum->lowering->b;
  gint32 step = get_step (sum->self);

  for (guint i = 0; i < loops->count; i++) {
    FkValue count = get_number (sum, &loops->iterations[i]);
    FkLoop loop;

    if (never_runs (sum, &loops->iterations[i]))
      continue;
    sum->first =
        fk_ir_affine (b, fk_spread_loops_state (b, loops, i, biased_first), 1, -FIRST_BIAS);
    fk_ir_begin_loop (b, &loop, count, totals, 4);
    /* Where a loop runs once at most, its index only keeps the taps inside it. */
    if (sum->self->most_taps)
      sum->first = fk_ir_iadd (b, sum->first, loop.index);
    for (gint32 k = 0; k < step; k++)
      add_tap (sum, fk_ir_affine (b, loop.index, sum->self->most_taps ? 0 : step, k), TRUE,
          k > 0 || !sum->self->most_taps, loop.values);
    end_loop (sum, &loop, totals);
  }
}

/* Where the weights are not rounded, these loops are empty and leave zeros. */
static void add_bytes (const Sum *sum, gint32 offset, FkValue totals[4])
{
  FkBuilder *b = sum->lowering->b;
  FkValue zero = fk_ir_int (b, 0), whole[] = { zero, zero, zero, zero };
  FkValue scale =
      fk_ir_from_bits (b, fk_sized_table_read (sum->lowering, &sum->self->table, zero, 4));
  FkValue lift =
      fk_ir_to_float (b, fk_ir_affine (b, get_number (sum, &sum->self->is_rounded), offset, 0));

  for (guint which = 0; which < 2; which++) {
    FkLoop loop;
    if (never_runs (sum, &sum->self->bytes[which].iterations))
      continue;
    FkValue first = begin_loop (sum, &loop, sum->self->bytes, which, 2, whole);
    for (gint32 k = 0; k < (which == 0 ? STEP / 2 : 1); k++)
      add_pair (sum, fk_ir_affine (b, first, 1, k), which == 0, offset, loop.values);
    end_loop (sum, &loop, whole);
  }
  FK_FOR_EACH_PLACE (c, sum->mask)
    totals[c] = fk_ir_fma (b, fk_ir_to_float (b, whole[c]), scale, lift);
}

/* A sample that nothing uses shows the source's range. */
static void examine_source (Sum *sum)
{
  FkPixel pixel = take_tap (sum, fk_ir_int (sum->lowering->b, 0), FALSE);
  FkFacts *all = &sum->facts;

  *all = (FkFacts){ .low = INFINITY, .high = -INFINITY };
  FK_FOR_EACH_PLACE (c, sum->mask)
    fk_facts_include (all, fk_builder_get_facts (sum->lowering->b, pixel.v[c]));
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

FkPixel fk_sized_filter_apply (FkLowering *lowering, const FkSizedFilter *self,
    const FkStage *source, FkValue i, guint mask, FkSampleAtFunc *sample, gpointer data)
{
  FkBuilder *b = lowering->b;
  FkValue biased =
      fk_sized_table_read (lowering, &self->table, fk_ir_affine (b, i, 2, FIRSTS_START), 2);
  Sum sum = { lowering, self, i, fk_ir_affine (b, biased, 1, -FIRST_BIAS), mask, sample, data };
  FkValue none = fk_ir_float (b, -0.0);
  FkPixel total = { { none, none, none, none } };

  examine_source (&sum);
  gint32 offset = (gint32) CLAMP (sum.facts.low, -G_MAXUINT8, 0);
  gboolean adds_bytes = self->may_round && sum.is_tame && sum.facts.grain >= 0 &&
      sum.facts.low >= offset && sum.facts.high <= offset + G_MAXUINT8;

  if (keeps_to_inner (&sum, source)) {
    add_inner_taps (&sum, biased, total.v);
  } else if (self->most_taps) {
    for (gint32 k = 0; k < self->most_taps; k++)
      add_tap (&sum, fk_ir_int (b, k), FALSE, k > 0, total.v);
  } else if (!fk_stage_is_for_gpu (source) && !lowering->has_whole_blocks) {
    add_singly (&sum, total.v);
  } else {
    if (adds_bytes)
      add_bytes (&sum, offset, total.v);
    add_floats (&sum, adds_bytes ? self->floats_beside_bytes : self->floats, total.v);
  }
  for (guint c = 0; c < 4; c++)
    total.v[c] = !(mask >> c & 1) ? 0
        : self->most_taps == 1    ? total.v[c]
                                  : state_range (&sum, total.v[c]);
  return total;
}
