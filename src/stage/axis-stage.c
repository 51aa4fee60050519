/* Adds up a filter's taps, with weights from the code, a table, bands or a record.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/axis-stage.h"

#include <math.h>

#include "ir/integers.h"
#include "ir/rewrite.h"
#include "plan/costs.h"
#include "stage/element.h"
#include "stage/fields.h"
#include "stage/scratch.h"
#include "stage/taps.h"

typedef struct {
  FkAxisStage *self;
  FkGroup group;
  gint32 field;
  FkPoint point;
  FkValue first, total;
  const FkTable *weights;
  const float *constants; /* Where all results have the same weights. */
  FkFacts taken;          /* In a trial, these hold for the samples so far. */
} Footprint;

static FkValue filter_first (FkBuilder *b, const FkFilter *filter, FkValue i)
{
  FkFootprint footprint = fk_filter_open (b, filter, i);
  return fk_footprint_get_first (b, &footprint);
}

static FkValue filter_weight (FkBuilder *b, const FkFilter *filter, FkValue i, FkValue k)
{
  FkFootprint footprint = fk_filter_open (b, filter, i);
  return fk_footprint_get_weight (b, &footprint, k);
}

static FkValue filter_total (FkBuilder *b, const FkFilter *filter, FkValue i)
{
  FkFootprint footprint = fk_filter_open (b, filter, i);
  return fk_footprint_get_total (b, &footprint);
}

/* Lanes along x want one tap's weights side by side. All in a row have the same ones along y, and
 * there one load can fetch several taps' weights. */
static FkValue read_weight (FkBuilder *b, const FkTable *weights, FkAxis axis, FkValue i, FkValue k)
{
  return axis == FK_AXIS_X ? fk_table_read (b, weights, i, k) : fk_table_read (b, weights, k, i);
}

static void make_weights (FkTables *tables, FkResampler *resampler, FkAxis axis)
{
  const FkFilter *filter = &resampler->filter;
  FkBuilder *b = fk_table_begin ((guint) filter->out_count, 1);
  FkValue total = filter_total (b, filter, fk_ir_coord (b, FK_AXIS_X));
  FkTable totals = fk_table_finish (tables, b, total);

  /* Along y, rows of whole loads let a GPU fetch four weights at once. */
  const guint sides[] = { (guint) filter->out_count,
    (guint) (axis == FK_AXIS_Y ? fk_ceil_div (filter->taps, 4) * 4 : filter->taps) };
  b = fk_table_begin (sides[axis], sides[1 - axis]);
  FkValue i = fk_ir_coord (b, axis), k = fk_ir_coord (b, 1 - axis);
  FkValue weight = filter_weight (b, filter, i, k);
  total = fk_table_read (b, &totals, i, fk_ir_int (b, 0));
  resampler->weights = fk_table_finish (tables, b, fk_ir_div (b, weight, total));
  resampler->has_weights = TRUE;
}

/* A CPU would work out what depends on the column again in every row. */
static gboolean is_costly_on_cpu (const FkLowering *lowering, const FkStage *stage, FkValue v)
{
  return stage->graph->schedule.target == FK_TARGET_CPU &&
      (fk_builder_get_facts (lowering->b, v)->rate & FK_RATE_COLUMN);
}

static gboolean wants_weights (
    FkLowering *lowering, const FkStage *stage, const FkFilter *filter, FkValue i)
{
  FkBuilder *b = lowering->b;
  if (filter->taps == 1 || lowering->record)
    return FALSE;
  if (filter->is_cut)
    return fk_choose (stage->graph->schedule.tables, TRUE);

  FkValue weight = filter_weight (b, filter, i, fk_ir_int (b, 0));
  gboolean is_cheap = filter->kind == FK_FILTER_BILINEAR && !is_costly_on_cpu (lowering, stage, i);
  return fk_choose (stage->graph->schedule.tables, !fk_ir_is_const (b, weight) && !is_cheap);
}

static FkPixel sample_index (FkLowering *lowering, FkValue index, gpointer data)
{
  Footprint *footprint = data;
  FkAxisStage *self = footprint->self;
  FkStage *source = self->stage.source;
  FkBuilder *b = lowering->b;
  FkPoint point = footprint->point;
  gint32 rows = *fk_picture_find_count (&source->picture, footprint->group, self->axis);

  point.at[self->axis] =
      fk_ir_affine (b, index, self->n_fields[footprint->group], MIN (footprint->field, rows - 1));
  FkPixel pixel = fk_stage_sample (lowering, source, footprint->group, point);
  FK_FOR_EACH_PLACE (
      c, lowering->trial_depth > 0 ? fk_picture_get_mask (&source->picture, footprint->group) : 0)
    fk_facts_include (&footprint->taken, fk_builder_get_facts (b, pixel.v[c]));
  return pixel;
}

static FkPixel sample_tap (FkLowering *lowering, FkValue k, FkValue *weight, gpointer data)
{
  const Footprint *footprint = data;
  FkAxisStage *self = footprint->self;
  const FkFilter *filter = &self->resamplers[footprint->group][footprint->field].filter;
  FkBuilder *b = lowering->b;
  FkValue i = footprint->point.at[self->axis];
  gint32 tap;

  if (footprint->constants && fk_ir_get_int (b, k, &tap))
    *weight = fk_ir_float (b, footprint->constants[tap]);
  else if (footprint->weights)
    *weight = read_weight (b, footprint->weights, self->table_axis, i, k);
  else if (footprint->total)
    *weight = fk_ir_div (b, filter_weight (b, filter, i, k), footprint->total);

  FkValue index = fk_ir_iadd (b, footprint->first, k);
  FkValue count = fk_size_get_count (lowering, &filter->in_count);
  /* Only the rows of a block are worth a guard, which then costs no row of cells. */
  FkAxis guarded = filter->kind == FK_FILTER_AREA ? self->axis : FK_AXIS_X;
  if (!fk_lowering_keep_inside (lowering, guarded, index, count))
    index = fk_ir_confine (b, index, count);
  return sample_index (lowering, index, data);
}

/* Away from the edges, results that lie a whole period apart have the same weights.
 * Returns: (nullable): those of @i, if all its values have them */
static float *find_constants (
    FkLowering *lowering, const FkAxisStage *self, const FkResampler *resampler, FkValue i)
{
  const FkFilter *filter = &resampler->filter;
  FkFootprint footprint = fk_filter_open (lowering->b, filter, i);
  guint result = (guint) fk_builder_get_facts (lowering->b, i)->low;

  if (!fk_ir_is_const (lowering->b, footprint.phase) || filter->taps > FK_MOST_CONSTANT_WEIGHTS ||
      fk_footprint_get_first (lowering->b, &footprint) != footprint.start ||
      result >= (guint) filter->out_count || fk_tables_have_overflowed (lowering->tables))
    return NULL;

  float *constants = g_new (float, filter->taps);
  for (guint k = 0; k < (guint) filter->taps; k++) {
    constants[k] =
        fk_table_peek_along (lowering->tables, &resampler->weights, self->table_axis, result, k);
  }
  return constants;
}

/* Returns: (nullable): the rounded weights of @resampler, if it takes such */
static const FkFixedWeights *get_fixed_weights (
    FkTables *tables, const FkAxisStage *self, FkResampler *resampler)
{
  const FkFilter *filter = &resampler->filter;

  if (self->may_round_weights && fk_weights_may_round (filter->taps) && !resampler->has_weights) {
    make_weights (tables, resampler, self->table_axis);
    if (!fk_tables_have_overflowed (tables)) {
      resampler->fixed = fk_fixed_weights_new (self->stage.graph, tables, &resampler->weights,
          (guint) filter->taps, (guint) filter->out_count);
    }
  }
  return resampler->fixed.taps > 0 ? &resampler->fixed : NULL;
}

/* A band that starts at an even row knows which rows of chroma each of its own rows takes. */
static gint32 choose_run (const FkAxisStage *self, FkGroup group)
{
  const FkStage *source = self->stage.source;

  if (self->axis == FK_AXIS_X)
    return FK_WIDEST_ACCESS / sizeof (float);
  return self->n_fields[group] == 1 && source->picture.space != FK_SPACE_YUV &&
          source->work.period[FK_AXIS_Y] > 1
      ? 2
      : 1;
}

/* Returns: (nullable): the bands of @resampler, if they change no result */
static FkBands *get_bands (
    FkLowering *lowering, const FkAxisStage *self, FkGroup group, FkResampler *resampler)
{
  const FkFilter *filter = &resampler->filter;
  FkBands *bands = &resampler->bands;

  if (!self->has_bands || lowering->trial_depth > 0 || lowering->prefers_loops || filter->taps < 2)
    return NULL;
  if (!bands->filter) {
    FkFacts facts = fk_element_choose (lowering, self->resize.source, group).facts;
    if (!resampler->has_weights)
      make_weights (lowering->tables, resampler, self->table_axis);
    *bands = (FkBands){ filter, &resampler->weights, self->table_axis,
      resampler->fixed.taps > 0 ? &resampler->fixed : NULL, choose_run (self, group),
      fk_bands_are_exact (&facts, self->resize.precision == FK_PRECISION_ROUGH) };
  }
  return bands->are_exact && !fk_tables_have_overflowed (lowering->tables) ? bands : NULL;
}

static FkPixel add_up_taps (FkLowering *lowering, FkResampler *resampler, Footprint *footprint)
{
  FkAxisStage *self = footprint->self;
  FkGroup group = footprint->group;
  const FkFilter *filter = &resampler->filter;
  const FkFixedWeights *fixed = get_fixed_weights (lowering->tables, self, resampler);
  FkValue i = footprint->point.at[self->axis];
  g_autofree float *constants = NULL;
  gboolean is_across_rows = self->axis == FK_AXIS_X && fk_stage_is_kept (self->stage.source);
  /* A GPU's thread then has the loads of all rows in flight at once. */
  gboolean is_down_frame = self->axis == FK_AXIS_Y &&
      self->stage.source->work.cost <= FK_CHEAP_SOURCE &&
      self->stage.graph->schedule.target == FK_TARGET_GPU &&
      filter->taps <= FK_GPU_MOST_UNROLLED_ROWS;
  FkTaps taps = { filter->taps, fk_picture_get_mask (&self->stage.picture, group),
    self->stage.source, .are_bare = filter->is_cut && (is_across_rows || is_down_frame) };
  FkBands *bands = get_bands (lowering, self, group, resampler);
  FkPixel sum;

  footprint->first = filter_first (lowering->b, filter, i);
  if (bands && fk_bands_combine (lowering, bands, i, &taps, sample_index, footprint, &sum))
    return sum;
  if (fixed)
    return fk_fixed_weights_combine (lowering, fixed, i, &taps, sample_tap, footprint);
  if (wants_weights (lowering, &self->stage, filter, i)) {
    if (!resampler->has_weights)
      make_weights (lowering->tables, resampler, self->table_axis);
    footprint->weights = &resampler->weights;
    constants = find_constants (lowering, self, resampler, i);
    footprint->constants = constants;
  } else {
    footprint->total = filter_total (lowering->b, filter, i);
  }
  return fk_taps_combine (lowering, &taps, sample_tap, footprint);
}

/* Returns: the most that a result's negative weights add up to, without their sign */
static double find_overshoot (
    const FkTables *tables, const FkAxisStage *self, FkResampler *resampler)
{
  const FkFilter *filter = &resampler->filter;

  if (filter->kind != FK_FILTER_BICUBIC && filter->kind != FK_FILTER_LANCZOS)
    return 0;
  if (!resampler->has_weights || fk_tables_have_overflowed (tables))
    return INFINITY;
  for (guint i = 0; !resampler->has_overshoot && i < (guint) filter->out_count; i++) {
    double sum = 0;
    for (guint k = 0; k < (guint) filter->taps; k++)
      sum += fdim (0, fk_table_peek_along (tables, &resampler->weights, self->table_axis, i, k));
    resampler->overshoot = MAX (resampler->overshoot, sum);
  }
  resampler->has_overshoot = TRUE;
  return resampler->overshoot;
}

/* Tables of weights hide the range of a sum, by which a later filter's samples may fit 16 bits. */
static FkPixel sample_field (
    FkLowering *lowering, FkAxisStage *self, FkGroup group, gint32 field, FkPoint point)
{
  Footprint footprint = { self, group, field, point, .taken = { INFINITY, -INFINITY } };
  FkResampler *resampler = &self->resamplers[group][field];
  guint mask = fk_picture_get_mask (&self->stage.picture, group);

  if (resampler->sized) {
    return fk_sized_filter_apply (lowering, resampler->sized, self->stage.source,
        point.at[self->axis], mask, sample_index, &footprint);
  }

  FkPixel pixel = add_up_taps (lowering, resampler, &footprint);
  const FkFacts *taken = &footprint.taken;
  if (lowering->trial_depth == 0 || taken->may_be_nan || resampler->filter.taps == 1)
    return pixel;
  double beyond = find_overshoot (lowering->tables, self, resampler) * (taken->high - taken->low);
  FK_FOR_EACH_PLACE (c, mask)
    pixel.v[c] =
        fk_element_show_range (lowering, pixel.v[c], taken->low - beyond, taken->high + beyond);
  return pixel;
}

static FkPixel sample_axis (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkAxisStage *self = (FkAxisStage *) stage;
  FkBuilder *b = lowering->b;

  if (self->n_fields[group] == 0)
    return fk_stage_sample (lowering, stage->source, group, point);
  if (self->n_fields[group] == 1)
    return sample_field (lowering, self, group, 0, point);

  FkValue row = point.at[self->axis], parity = fk_ir_floor_mod (b, row, 2);
  gint32 field;
  point.at[self->axis] = fk_ir_floor_div (b, row, 2);
  if (fk_ir_get_int (b, parity, &field))
    return sample_field (lowering, self, group, field, point);

  FkPixel top = sample_field (lowering, self, group, 0, point);
  FkPixel bottom = sample_field (lowering, self, group, 1, point);
  return fk_fields_choose (b, fk_ir_ieq (b, parity, fk_ir_int (b, 1)), top, bottom,
      fk_picture_get_mask (&stage->picture, group));
}

FkAxisStage *fk_axis_stage_new (FkStage *source, FkAxis axis)
{
  FkAxisStage *self = fk_stage_new (source, sizeof *self, sample_axis, 0);

  self->axis = axis;
  return self;
}

void fk_axis_stage_note_fields (const FkAxisStage *self, FkGroup group)
{
  gint32 rows = *fk_picture_find_count (&self->stage.source->picture, group, self->axis);
  fk_graph_note_choice (self->stage.graph, self->n_fields[group] > 1 && rows == 1);
}

FkGridAxis fk_grid_get_field (FkGridAxis frame, gint32 field, gint32 n_fields)
{
  gint32 count = MAX ((gint32) fk_ceil_div (frame.count - field, n_fields), 1);
  return (FkGridAxis){ frame.step * n_fields, frame.origin + 2 * frame.step * field, count };
}

FkGridAxis fk_grid_get_result_field (FkGridAxis frame, gint32 field, gint32 n_fields)
{
  FkGridAxis rows = fk_grid_get_field (frame, field, n_fields);

  rows.count = (gint32) fk_ceil_div (frame.count, n_fields);
  return rows;
}

gboolean fk_filter_is_identity (const FkFilter *filter)
{
  return filter->taps == 1 && filter->slope == filter->unit && filter->start >= 0 &&
      filter->start < filter->unit && filter->out_count <= filter->in_count;
}
