/* Adds up taps by a table of a library's weights, in that library's arithmetic.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/library-pass.h"

#include <math.h>
#include <string.h>

#include "ir/integers.h"
#include "plan/costs.h"
#include "stage/library-table.h"
#include "stage/scratch.h"
#include "stage/spread.h"
#include "stage/taps.h"

/* A library's rounding moves a first tap on by less than this more than the ratio does. */
#define RATIO_MARGIN 0.02

typedef struct {
  FkStage stage;
  FkAxis axis;
  FkArithmetic arithmetic;
  FkLibraryTable table;
  gboolean is_looped;
  gint32 iterations[2];
  FkSpreadLoops close; /* The last of these stands for the two loops above. */
} Pass;

/* One result that is being built. */
typedef struct {
  FkLowering *lowering;
  const Pass *pass;
  FkPoint point;
  FkValue biased_first, first;
  guint mask;
} Sum;

/* A split weight has a total for each of its parts. */
typedef struct {
  FkValue v[2][4];
} Totals;

static gint32 get_step (FkAxis axis)
{
  return axis == FK_AXIS_X ? FK_LIBRARY_STEP_ALONG_X : FK_LIBRARY_STEP_ALONG_Y;
}

/* Returns: the result's entry in @row of the table, where each has so many @bytes */
static FkValue read_table (const Sum *sum, FkValue row, guint bytes)
{
  const FkLibraryTable *table = &sum->pass->table;
  FkBuilder *b = sum->lowering->b;
  FkValue units = fk_ir_imul (b, row, fk_size_get_count (sum->lowering, &table->row_units));
  /* The clamp changes nothing, but shows that the offset does not wrap. */
  FkValue start = fk_ir_affine (b, fk_ir_iclamp (b, units, 0, 1 << 20), 4 * FK_WEIGHT_LANES, 0);
  FkValue column =
      fk_ir_affine (b, sum->point.at[sum->pass->axis], (gint32) bytes, FK_LIBRARY_HEADER_BYTES);

  return fk_sized_table_read (sum->lowering, &table->table, fk_ir_iadd (b, start, column), bytes);
}

static FkValue read_weights (const Sum *sum, FkValue first_row, gint32 row)
{
  return read_table (sum, fk_ir_affine (sum->lowering->b, first_row, 1, 1 + row), 4);
}

/* Where the sizes are known, bounds that the table keeps to anyway tell the planner which samples
 * a tile needs. */
static FkValue find_first (const Sum *sum, FkValue biased)
{
  const FkLibraryTable *table = &sum->pass->table;
  gint32 in = table->filter.in, out = table->filter.out;
  FkBuilder *b = sum->lowering->b;
  FkValue first = fk_ir_affine (b, biased, 1, -FK_LIBRARY_FIRST_BIAS);

  if (!sum->lowering->record &&
      (sum->pass->axis == FK_AXIS_Y || fk_stage_is_kept (sum->pass->stage.source))) {
    gint32 taps = fk_library_filter_count_taps (&table->filter);
    gint32 ratio = (gint32) fk_ceil_div (in, out),
           before = table->is_inside || taps >= in ? table->taps : taps / 2;
    FkValue start =
        fk_ir_floor_div (b, fk_ir_affine (b, sum->point.at[sum->pass->axis], in, 0), out);
    first = fk_ir_imin (b, first, fk_ir_affine (b, start, 1, ratio));
    first = fk_ir_imax (b, first, fk_ir_affine (b, start, 1, -before - 2));
  }
  if (!table->is_inside)
    return first;
  return sum->lowering->record ? fk_ir_imax (b, first, fk_ir_int (b, 0))
                               : fk_ir_iclamp (b, first, 0, in - table->taps);
}

static FkPixel take_tap (const Sum *sum, FkValue first_tap, gint32 k)
{
  const Pass *pass = sum->pass;
  FkBuilder *b = sum->lowering->b;
  FkValue index = fk_ir_affine (b, fk_ir_iadd (b, sum->first, first_tap), 1, k);
  FkPoint point = sum->point;

  point.at[pass->axis] = pass->table.is_inside
      ? index
      : fk_ir_confine (b, index, fk_size_get_count (sum->lowering, &pass->table.filter.in));
  return fk_stage_sample (sum->lowering, pass->stage.source, FK_GROUP_MAIN, point);
}

static FkValue add_product (
    FkBuilder *b, FkSumKind kind, FkValue total, FkValue sample, FkValue weight)
{
  if (kind == FK_SUM_FUSED)
    return fk_ir_fma (b, sample, fk_ir_from_bits (b, weight), total);
  if (kind == FK_SUM_PRODUCTS)
    return fk_ir_add (b, total, fk_ir_mul (b, sample, fk_ir_from_bits (b, weight)));
  if (kind == FK_SUM_INTEGERS)
    return fk_ir_iadd (b, total, fk_ir_imul (b, fk_ir_to_int (b, sample), weight));

  FkValue product = fk_ir_imul (b, fk_ir_to_int (b, sample), fk_ir_field (b, weight, 0, 12));
  return fk_ir_iadd (b, total, fk_ir_sar (b, product, fk_ir_int (b, 16)));
}

/* Adds taps @k and @k + 1 after @first_tap, whose weights start at @first_row. */
static void add_pair (
    const Sum *sum, FkValue first_tap, FkValue first_row, gint32 k, Totals *totals)
{
  FkSumKind kind = sum->pass->arithmetic.sum;
  FkBuilder *b = sum->lowering->b;
  FkPixel one = take_tap (sum, first_tap, k), other = take_tap (sum, first_tap, k + 1);
  FkValue weights[] = { read_weights (sum, first_row, kind == FK_SUM_BYTES ? k / 2 : k),
    kind == FK_SUM_BYTES ? 0 : read_weights (sum, first_row, k + 1) };

  FK_FOR_EACH_PLACE (c, sum->mask) {
    FkValue *total = &totals->v[0][c];
    if (kind == FK_SUM_BYTES || kind == FK_SUM_WIDE_BYTES) {
      FkValue bytes =
          fk_ir_deposit (b, fk_ir_to_int (b, one.v[c]), fk_ir_to_int (b, other.v[c]), 8);
      for (guint part = 0; part < 2 && weights[part]; part++)
        totals->v[part][c] =
            fk_ir_op (b, FK_OP_DOT_LOW, bytes, weights[part], totals->v[part][c], 0);
    } else if (kind == FK_SUM_FUSED_PAIRS) {
      FkValue second = fk_ir_mul (b, other.v[c], fk_ir_from_bits (b, weights[1]));
      *total = fk_ir_add (b, *total, add_product (b, FK_SUM_FUSED, second, one.v[c], weights[0]));
    } else {
      *total = add_product (b, kind, *total, one.v[c], weights[0]);
      *total = add_product (b, kind, *total, other.v[c], weights[1]);
    }
  }
}

static void add_taps (const Sum *sum, FkValue first_pair, gint32 count, Totals *totals)
{
  FkBuilder *b = sum->lowering->b;
  FkValue first_tap = fk_ir_affine (b, first_pair, 2, 0);

  for (gint32 k = 0; k < count; k += 2)
    add_pair (sum, first_tap, sum->pass->arithmetic.sum == FK_SUM_BYTES ? first_pair : first_tap, k,
        totals);
}

/* Each of *@count iterations adds @step taps, from the pair @done on. Returns: the pairs it adds */
static FkValue add_in_loop (
    const Sum *sum, const gint32 *count, gint32 step, FkValue done, Totals *totals)
{
  FkBuilder *b = sum->lowering->b;
  FkValue iterations = fk_size_get_count (sum->lowering, count);
  guint n_values = sum->pass->arithmetic.sum == FK_SUM_WIDE_BYTES ? 8 : 4;
  FkLoop loop;

  if (iterations == fk_ir_int (b, 0))
    return iterations;
  fk_ir_begin_loop (b, &loop, iterations, (const FkValue *) totals, n_values);
  memcpy (totals, loop.values, n_values * sizeof (FkValue));
  add_taps (sum, fk_ir_iadd (b, done, fk_ir_affine (b, loop.index, step / 2, 0)), step, totals);
  memcpy (loop.values, totals, n_values * sizeof (FkValue));
  fk_ir_end_loop (b, &loop);
  memcpy (totals, loop.values, n_values * sizeof (FkValue));
  return fk_ir_affine (b, iterations, step / 2, 0);
}

static void add_in_loops (const Sum *sum, Totals *totals)
{
  const Pass *pass = sum->pass;
  FkBuilder *b = sum->lowering->b;
  gint32 step = get_step (pass->axis);
  FkValue zero = fk_ir_int (b, 0);
  Sum close = *sum;

  for (guint i = 0; i + 1 < pass->close.count; i++) {
    close.first = find_first (sum, fk_spread_state (b, pass->close.rises[i], sum->biased_first));
    add_in_loop (&close, &pass->close.iterations[i], step / 2, zero, totals);
  }
  FkValue done = add_in_loop (sum, &pass->iterations[0], step, zero, totals);
  add_in_loop (sum, &pass->iterations[1], step / 2, done, totals);
}

static FkValue finish (const Sum *sum, FkValue total)
{
  const FkArithmetic *how = &sum->pass->arithmetic;
  FkBuilder *b = sum->lowering->b;
  FkValue bits = fk_ir_int (b, how->bits), one = fk_ir_int (b, 1);
  FkValue real = how->sum >= FK_SUM_PRODUCTS ? total : fk_ir_to_float (b, total);

  if (how->finish == FK_FINISH_NONE)
    return real;
  if (how->finish == FK_FINISH_DROP_BITS)
    return fk_ir_to_float (b, fk_ir_field (b, total, (guint) how->bits, 16));
  if (how->finish == FK_FINISH_SCALE) {
    real = fk_ir_mul (b, real, fk_size_get_float (sum->lowering, &how->scale));
    return fk_ir_to_float (b, fk_ir_to_unsigned (b, real, 8));
  }
  if (how->finish == FK_FINISH_ROUND_OWN)
    bits = fk_sized_table_read (sum->lowering, &sum->pass->table.table, fk_ir_int (b, 0), 1);
  total = fk_ir_iadd (b, total, fk_ir_shr (b, fk_ir_shl (b, one, bits), one));
  return fk_ir_to_float (b, fk_ir_iclamp (b, fk_ir_sar (b, total, bits), 0, G_MAXUINT8));
}

static FkPixel sample_pass (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Pass *self = (const Pass *) stage;
  FkBuilder *b = lowering->b;
  Sum sum = { lowering, self, point, .mask = fk_picture_get_mask (&stage->picture, group) };
  FkValue zero = fk_ir_int (b, 0);
  FkPixel pixel = { 0 };
  Totals totals;

  sum.biased_first = read_table (&sum, zero, 2);
  sum.first = find_first (&sum,
      self->is_looped ? sum.biased_first
                      : fk_spread_state (b, self->close.rises[0], sum.biased_first));
  if (self->arithmetic.sum == FK_SUM_NONE)
    return take_tap (&sum, zero, 0);
  for (guint i = 0; i < 8; i++)
    totals.v[i / 4][i % 4] = self->arithmetic.sum >= FK_SUM_PRODUCTS ? fk_ir_float (b, -0.0) : zero;
  if (self->is_looped)
    add_in_loops (&sum, &totals);
  else
    add_taps (&sum, zero, self->table.taps, &totals);

  FK_FOR_EACH_PLACE (c, sum.mask) {
    FkValue total = totals.v[0][c];
    if (self->arithmetic.sum == FK_SUM_WIDE_BYTES)
      total = fk_ir_iadd (b, fk_ir_shl (b, total, fk_ir_int (b, 8)), totals.v[1][c]);
    pixel.v[c] = finish (&sum, total);
  }
  return pixel;
}

static void init_table (Pass *self, const FkLibraryFilter *filter)
{
  FkSumKind sum = self->arithmetic.sum;
  const FkSchedule *schedule = &self->stage.graph->schedule;
  gint32 step = get_step (self->axis), taps = fk_library_filter_count_taps (filter);
  FkPacking packing = sum == FK_SUM_BYTES ? FK_PACKING_HALVES
      : sum == FK_SUM_WIDE_BYTES          ? FK_PACKING_SPLIT
                                          : FK_PACKING_WORDS;

  self->is_looped = !fk_weights_count_fixed_taps (filter->weights) &&
      (schedule->is_general || taps > FK_MOST_UNROLLED_LIBRARY_TAPS ||
          schedule->loops == FK_CHOICE_ALWAYS);
  /* Along y, a whole row shares the cost of a clamp. */
  fk_library_table_init (&self->table, filter, packing,
      sum == FK_SUM_NONE    ? 1
          : self->is_looped ? step / 2
                            : 2,
      self->axis == FK_AXIS_X && sum <= FK_SUM_PRODUCTS);
}

static void choose_loops (Pass *self)
{
  const FkLibraryFilter *filter = &self->table.filter;
  gint32 step = get_step (self->axis), taps = self->table.taps;
  double ratio = (double) filter->in / filter->out + RATIO_MARGIN;
  gboolean may_be_close = self->table.is_inside && !fk_stage_is_for_gpu (&self->stage);

  if (may_be_close && self->is_looped) {
    self->close =
        fk_spread_loops_new (self->stage.source, FK_GROUP_MAIN, ratio, step / 2, taps / (step / 2));
    taps = self->close.iterations[self->close.count - 1] * (step / 2);
  } else if (may_be_close && !fk_graph_is_general (self->stage.graph)) {
    self->close.rises[0] = (gint32) ceil (16 * ratio);
  }
  self->iterations[0] = taps / step;
  self->iterations[1] = taps % step != 0;
}

FkStage *fk_stage_library_pass (
    FkStage *source, const FkLibraryFilter *filter, const FkArithmetic *arithmetic)
{
  gboolean is_general = fk_graph_is_general (source->graph);
  gint32 fixed = fk_weights_count_fixed_taps (filter->weights);
  gint32 taps =
      is_general ? fixed ?: FK_TYPICAL_LIBRARY_TAPS : fk_library_filter_count_taps (filter);
  double reuse = !is_general ? (double) taps * filter->out / filter->in
      : taps > 2             ? FK_TYPICAL_LIBRARY_REUSE
                             : 1;

  /* Loops do not nest, and a long filter's taps are better loaded than computed. */
  if (!fixed && source->work.reads > 1)
    source = fk_stage_keep (source);
  if (taps > 1)
    source = fk_stage_keep_if (source, (guint) taps,
        fk_stage_is_worth_turning (source, reuse) ||
            fk_stage_is_worth_keeping (source, (guint) taps, reuse));

  Pass *self = fk_stage_new (source, sizeof *self, sample_pass, 0);
  FkAxis axis = filter->is_along_x ? FK_AXIS_X : FK_AXIS_Y;
  FkWork *work = &self->stage.work;

  self->axis = axis;
  self->arithmetic = *arithmetic;
  init_table (self, filter);
  choose_loops (self);
  fk_graph_note_choice (source->graph, (filter->weights * 2 + axis) * 2 + self->table.is_inside);
  fk_graph_note_choice (source->graph, arithmetic->finish);

  fk_stage_count_taps (&self->stage, fixed ? taps : MAX (taps, 2));
  self->stage.picture.size[axis] = filter->out;
  work->period[axis] = 1;
  work->gathers |= axis == FK_AXIS_X;
  work->is_linear &= axis != FK_AXIS_X;
  work->is_crossed &= axis != FK_AXIS_Y;
  work->steps_evenly = work->shares_rows = FALSE;
  return &self->stage;
}
