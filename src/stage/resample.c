/* Separable resampling: one stage along y, then one along x.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/resample.h"

#include <math.h>

#include "ir/integers.h"
#include "ir/rewrite.h"
#include "plan/costs.h"
#include "stage/bands.h"
#include "stage/element.h"
#include "stage/fields.h"
#include "stage/fixed-weights.h"
#include "stage/scratch.h"
#include "stage/sized-filter.h"
#include "stage/taps.h"

#define MAX_PERIOD 4

/* A filter with its table of weights, once that is made. */
typedef struct {
  FkFilter filter;
  gboolean has_weights;
  FkTable weights;
  FkFixedWeights fixed; /* It has no taps unless the weights are rounded. */
  FkSizedFilter *sized; /* A resize in a general kernel has this in place of those. */
  FkBands bands;
  gboolean has_overshoot;
  double overshoot;
} Resampler;

typedef struct {
  FkStage *source;
  gint32 size[2];
  FkFilterKind kind;
  gboolean antialias;
  FkPrecision precision;
  gboolean is_live;
  FkInset insets[2];
} Resize;

typedef struct {
  FkStage stage;
  FkAxis axis;
  FkAxis table_axis; /* Along which the results run in a table of weights. */
  gboolean may_round_weights;
  gint32 n_fields[FK_N_GROUPS];
  Resampler resamplers[FK_N_GROUPS][2];
  gboolean has_bands;
  Resize resize; /* This is the whole of which the stage is a part, if it is one. */
} AxisStage;

typedef struct {
  AxisStage *self;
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

static void make_weights (FkTables *tables, Resampler *resampler, FkAxis axis)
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
  AxisStage *self = footprint->self;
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
  AxisStage *self = footprint->self;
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
    FkLowering *lowering, const AxisStage *self, const Resampler *resampler, FkValue i)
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
    gboolean is_along_x = self->table_axis == FK_AXIS_X;
    constants[k] = *(const float *) fk_table_peek (
        lowering->tables, &resampler->weights, is_along_x ? result : k, is_along_x ? k : result);
  }
  return constants;
}

/* Returns: (nullable): the rounded weights of @resampler, if it takes such */
static const FkFixedWeights *get_fixed_weights (
    FkTables *tables, const AxisStage *self, Resampler *resampler)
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
static gint32 choose_run (const AxisStage *self, FkGroup group)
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
    FkLowering *lowering, const AxisStage *self, FkGroup group, Resampler *resampler)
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

static FkPixel add_up_taps (FkLowering *lowering, Resampler *resampler, Footprint *footprint)
{
  AxisStage *self = footprint->self;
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
static double find_overshoot (const FkTables *tables, const AxisStage *self, Resampler *resampler)
{
  const FkFilter *filter = &resampler->filter;
  gboolean is_along_x = self->table_axis == FK_AXIS_X;

  if (filter->kind != FK_FILTER_BICUBIC && filter->kind != FK_FILTER_LANCZOS)
    return 0;
  if (!resampler->has_weights || fk_tables_have_overflowed (tables))
    return INFINITY;
  for (guint i = 0; !resampler->has_overshoot && i < (guint) filter->out_count; i++) {
    double sum = 0;
    for (guint k = 0; k < (guint) filter->taps; k++)
      sum += fdim (0,
          *(const float *) fk_table_peek (
              tables, &resampler->weights, is_along_x ? i : k, is_along_x ? k : i));
    resampler->overshoot = MAX (resampler->overshoot, sum);
  }
  resampler->has_overshoot = TRUE;
  return resampler->overshoot;
}

/* Tables of weights hide the range of a sum, by which a later filter's samples may fit 16 bits. */
static FkPixel sample_field (
    FkLowering *lowering, AxisStage *self, FkGroup group, gint32 field, FkPoint point)
{
  Footprint footprint = { self, group, field, point, .taken = { INFINITY, -INFINITY } };
  Resampler *resampler = &self->resamplers[group][field];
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
  AxisStage *self = (AxisStage *) stage;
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

/* Each field keeps its rows' places in the frame. Where the frame has only one row, both have it.
 */
static FkGridAxis get_field (FkGridAxis frame, gint32 field, gint32 n_fields)
{
  gint32 count = MAX ((gint32) fk_ceil_div (frame.count - field, n_fields), 1);
  return (FkGridAxis){ frame.step * n_fields, frame.origin + 2 * frame.step * field, count };
}

/* The same for a result, whose second field may be asked for a row that it does not have. */
static FkGridAxis get_result_field (FkGridAxis frame, gint32 field, gint32 n_fields)
{
  FkGridAxis rows = get_field (frame, field, n_fields);

  rows.count = (gint32) fk_ceil_div (frame.count, n_fields);
  return rows;
}

static gboolean is_identity (const FkFilter *filter)
{
  return filter->taps == 1 && filter->slope == filter->unit && filter->start >= 0 &&
      filter->start < filter->unit && filter->out_count <= filter->in_count;
}

/* In a cell that spans a simple ratio, loads are regular, and rows share their taps. A GPU
 * gains by that only where it reads kept rows. */
static guint find_period (const AxisStage *self, gint32 in)
{
  const FkPicture *picture = &self->stage.picture;
  gint32 out = picture->size[self->axis];
  guint period = (guint) (out / fk_gcd (in, out)), before = self->stage.work.period[self->axis];

  if (period > MAX_PERIOD ||
      (self->stage.graph->schedule.target == FK_TARGET_GPU &&
          (self->axis == FK_AXIS_Y || !fk_stage_is_kept (self->stage.source))))
    return 1;
  period *= before / (guint) fk_gcd ((gint64) period * in / out, before);
  if (picture->space == FK_SPACE_YUV && self->axis == FK_AXIS_X) {
    const FkFilter *chroma = &self->resamplers[FK_GROUP_CHROMA][0].filter;
    gint64 samples = chroma->unit / fk_gcd (chroma->slope, chroma->unit);
    period = fk_lcm (period, (guint) (samples * picture->yuv.chroma.axes[FK_AXIS_X].step));
  }
  return period <= (self->axis == FK_AXIS_X || out > in ? MAX_PERIOD : 2) ? period : 1;
}

/* Along y a filter reads whole runs of each row, and along x it gathers. So the result of the first
 * is kept even where few samples are read twice. */
static FkStage *share_source (FkStage *source, FkAxis axis, gint32 taps, double reuse)
{
  FkWork *work = &source->work;
  gboolean suits = axis == FK_AXIS_Y ? fk_stage_is_worth_turning (source, reuse)
                                     : source->graph->schedule.scratch == FK_CHOICE_AUTO &&
          work->reads > 1 && (taps > 2 || reuse > FK_LEAST_KEPT_REUSE);

  if (axis == FK_AXIS_Y && source->graph->schedule.scratch == FK_CHOICE_AUTO &&
      fk_bands_can_warp (source, taps))
    return fk_stage_keep_if (source, (guint) taps, reuse > FK_GPU_MOST_WARPED_BAND_REUSE);
  /* A CPU's rows of a band would each hold the code of a costly source, and spill its tables. */
  suits |= axis == FK_AXIS_Y && !fk_stage_is_for_gpu (source) &&
      !fk_graph_is_general (source->graph) && source->graph->schedule.scratch == FK_CHOICE_AUTO &&
      work->cost > FK_CHEAP_SOURCE && reuse > FK_LEAST_KEPT_REUSE;
  work->is_resized_next |= suits && axis == FK_AXIS_X;
  return fk_stage_keep_if (
      source, (guint) taps, suits || fk_stage_is_worth_keeping (source, (guint) taps, reuse));
}

/* Only sized filters can count in parts of a pixel. */
static gboolean is_sized (const Resize *resize)
{
  return resize->is_live || fk_graph_is_general (resize->source->graph);
}

/* Fills @filters with one for the frame, or one for each field. Returns: how many there are, which
 * is zero where the samples stay as they are */
static gint32 make_filters (const FkPicture *source, FkGroup group, FkAxis axis,
    const Resize *resize, FkGridAxis to, FkFilter filters[2])
{
  FkGridAxis from = fk_picture_get_grid (source, group).axes[axis];
  gint32 in = source->size[axis], out = resize->size[axis];

  filters[0] = fk_filter_new_inset (
      resize->kind, resize->antialias, from, in, resize->insets[axis], to, out);
  if (is_identity (&filters[0]) && !is_sized (resize))
    return 0;
  if (axis != FK_AXIS_Y || !source->interlaced)
    return 1;
  for (gint32 field = 0; field < 2; field++) {
    filters[field] = fk_filter_new (resize->kind, resize->antialias, get_field (from, field, 2), in,
        get_result_field (to, field, 2), out);
  }
  return 2;
}

/* Returns: the taps that no size exceeds, or zero if they grow with the ratio */
static gint32 count_most_taps (const Resize *resize)
{
  if (resize->kind == FK_FILTER_NEAREST || resize->kind == FK_FILTER_NEAREST_FLOOR)
    return 1;
  return resize->kind == FK_FILTER_BILINEAR && !resize->antialias ? 2 : 0;
}

/* A field of a single row stands for both, which changes the code. */
static void note_fields (const AxisStage *self, FkGroup group)
{
  gint32 rows = *fk_picture_find_count (&self->stage.source->picture, group, self->axis);
  fk_graph_note_choice (self->stage.graph, self->n_fields[group] > 1 && rows == 1);
}

static void make_sized_filters (AxisStage *self, const Resize *resize)
{
  FkWork *work = &self->stage.work;

  for (FkGroup group = 0; group < FK_N_GROUPS; group++) {
    for (gint32 field = 0; field < self->n_fields[group]; field++) {
      Resampler *resampler = &self->resamplers[group][field];
      resampler->sized = fk_graph_alloc (self->stage.graph, sizeof *resampler->sized);
      fk_sized_filter_init (resampler->sized, &resampler->filter, self->stage.source, group,
          self->axis, count_most_taps (resize), self->may_round_weights);
    }
    note_fields (self, group);
  }
  self->stage.ignores_siting = TRUE;
  work->period[self->axis] = 1;
  work->gathers |= self->axis == FK_AXIS_X;
  work->steps_evenly = work->shares_rows = FALSE;
  work->is_linear &= self->axis != FK_AXIS_X;
  work->is_crossed &= self->axis != FK_AXIS_Y;
}

static AxisStage *resize_axis (
    FkStage *source, FkAxis axis, const Resize *resize, const FkGrid *chroma)
{
  gint32 in = source->picture.size[axis], out = resize->size[axis];
  gboolean is_yuv = source->picture.space == FK_SPACE_YUV;
  FkFilter filters[FK_N_GROUPS][2] = { 0 };
  gint32 n_fields[FK_N_GROUPS] = { 0 };
  gboolean is_general = is_sized (resize);

  for (FkGroup group = 0; group <= (is_yuv ? FK_GROUP_CHROMA : FK_GROUP_MAIN); group++) {
    FkGridAxis to = group == FK_GROUP_CHROMA ? chroma->axes[axis] : (FkGridAxis){ 1, 1, out };
    n_fields[group] = make_filters (&source->picture, group, axis, resize, to, filters[group]);
  }

  gint32 taps = filters[FK_GROUP_MAIN][0].taps;
  double reuse = (double) taps * out / in;
  if (is_general) {
    taps = count_most_taps (resize) ?: FK_TYPICAL_TAPS;
    reuse = count_most_taps (resize) ? 1 : FK_TYPICAL_REUSE;
  }
  if (taps > 1)
    source = share_source (source, axis, taps, reuse);
  AxisStage *self = fk_stage_new (source, sizeof *self, sample_axis, 0);
  self->axis = axis;
  self->table_axis = axis;
  self->resize = *resize;
  self->may_round_weights = axis == FK_AXIS_Y && resize->precision == FK_PRECISION_ROUGH;
  for (FkGroup group = 0; group <= (is_yuv ? FK_GROUP_CHROMA : FK_GROUP_MAIN); group++) {
    for (gint32 field = 0; field < 2; field++)
      self->resamplers[group][field].filter = filters[group][field];
    self->n_fields[group] = n_fields[group];
    taps = is_general ? taps : MAX (taps, filters[group][0].taps);
  }

  fk_stage_count_taps (&self->stage, taps);
  self->stage.picture.size[axis] = out;
  if (is_yuv)
    self->stage.picture.yuv.chroma.axes[axis] = chroma->axes[axis];
  if (is_general) {
    make_sized_filters (self, resize);
  } else if (in != out) {
    self->stage.work.period[axis] = find_period (self, in);
    self->stage.work.gathers |= axis == FK_AXIS_X && self->stage.work.period[axis] == 1 && in % out;
    self->stage.work.steps_evenly =
        axis == FK_AXIS_X && !self->stage.work.gathers && fk_stage_is_kept (source);
    self->stage.work.is_linear &= axis != FK_AXIS_X;
    self->stage.work.is_crossed &= axis != FK_AXIS_Y;
    self->stage.work.shares_rows = FALSE;
    self->has_bands = fk_bands_plan (&self->stage, axis, taps, (double) in / out);
  }
  /* A cell that has whole pairs of rows knows which field each is in. */
  if (n_fields[FK_GROUP_MAIN] == 2)
    self->stage.work.period[axis] *= 2;
  if (is_yuv && n_fields[FK_GROUP_CHROMA] == 2)
    self->stage.work.period[axis] =
        fk_lcm (self->stage.work.period[axis], 2 * (guint) chroma->axes[axis].step);
  return self;
}

static FkStage *convert_resized (FkStage *stage, const FkGrid *grid);

static FkStage *build_resize (const Resize *resize, const FkGrid *chroma)
{
  const gint32 *in = resize->source->picture.size, *out = resize->size;
  double to_previous[9] = { [8] = 1 };
  AxisStage *down = resize_axis (resize->source, FK_AXIS_Y, resize, chroma);
  AxisStage *across = resize_axis (&down->stage, FK_AXIS_X, resize, chroma);
  FkPicture *picture = &across->stage.picture;

  across->stage.convert = convert_resized;
  picture->yuv.is_resampled = picture->space == FK_SPACE_YUV;
  for (gsize axis = 0; axis < 2; axis++) {
    FkInset inset = resize->insets[axis];
    to_previous[4 * axis] =
        (in[axis] - (double) (inset.before + inset.after) / FK_PIXEL_PARTS) / out[axis];
    to_previous[3 * axis + 2] = (double) inset.before / FK_PIXEL_PARTS;
  }
  fk_picture_move (picture, to_previous);
  picture->mapping.moves_live |= resize->is_live;
  /* The result's caps cannot follow a live rectangle, which is taken to have the result's shape. */
  if (!resize->is_live)
    fk_picture_stretch (picture, (gint64) in[0] * out[1], (gint64) in[1] * out[0]);
  return &across->stage;
}

/* Chroma goes straight to the grid that is wanted in the end, so it is filtered only once. */
static FkStage *convert_resized (FkStage *stage, const FkGrid *grid)
{
  return grid ? build_resize (&((AxisStage *) stage)->resize, grid) : NULL;
}

FkStage *fk_stage_resize (FkStage *source, const FkInset *insets, const gint32 size[2],
    FkFilterKind kind, gboolean antialias, FkPrecision precision)
{
  const gint32 *in = source->picture.size;
  Resize resize = { source, { size[0], size[1] }, fk_filter_choose (kind, in, size), antialias,
    precision, insets != NULL };

  for (FkAxis axis = 0; insets && axis < 2; axis++)
    resize.insets[axis] = insets[axis];
  const FkGrid pixels = fk_grid_of_pixels (size);
  return build_resize (&resize, &pixels);
}

static FkFilter make_chroma_filter (const FkPicture *picture, FkGridAxis from, FkGridAxis to)
{
  FkFilterKind kind = to.step > from.step ? FK_FILTER_AREA
      : picture->yuv.repeats_chroma       ? FK_FILTER_NEAREST
                                          : FK_FILTER_BILINEAR;
  return fk_filter_new (kind, FALSE, from, 1, to, 1);
}

/* A repeated sample serves the pixels of its block, wherever in that it is sited. */
static FkGridAxis centre_if_repeated (
    const FkPicture *picture, FkAxis axis, FkGridAxis from, FkGridAxis to)
{
  if (picture->yuv.repeats_chroma && to.step < from.step &&
      fk_site_is_cosited (picture->chroma_site, axis))
    from.origin += from.step - 1;
  return from;
}

static FkStage *resample_chroma_axis (FkStage *source, FkAxis axis, FkGridAxis to)
{
  const FkPicture *picture = &source->picture;
  FkGridAxis from = centre_if_repeated (picture, axis, picture->yuv.chroma.axes[axis], to);
  gint32 n_fields = axis == FK_AXIS_Y && picture->interlaced ? 2 : 1;
  AxisStage *self = fk_stage_new (source, sizeof *self, sample_axis, 0);

  for (gint32 field = 0; field < n_fields; field++) {
    self->resamplers[FK_GROUP_CHROMA][field].filter = make_chroma_filter (
        picture, get_field (from, field, n_fields), get_result_field (to, field, n_fields));
  }

  const FkFilter *filter = &self->resamplers[FK_GROUP_CHROMA][0].filter;
  self->axis = axis;
  self->n_fields[FK_GROUP_CHROMA] = n_fields == 1 && is_identity (filter) ? 0 : n_fields;
  fk_graph_note_choice (source->graph, self->n_fields[FK_GROUP_CHROMA]);
  note_fields (self, FK_GROUP_CHROMA);
  self->stage.picture.yuv.chroma.axes[axis] = to;
  self->stage.picture.yuv.is_resampled = FALSE;

  /* Neighbours share their taps, so the work grows far less than by the count of those. */
  self->stage.work.cost += 6 * (guint) filter->taps;
  self->stage.work.period[axis] =
      fk_lcm (self->stage.work.period[axis], (guint) (MAX (from.step, to.step) * n_fields));
  return &self->stage;
}

/* Where fields are apart, a sample is worked out for both and then picked. */
static guint count_chroma_taps (const FkPicture *picture, const FkGrid *grid)
{
  guint taps = picture->interlaced ? 2 : 1;

  for (FkAxis axis = 0; axis < 2; axis++) {
    FkGridAxis to = grid->axes[axis];
    FkGridAxis from = centre_if_repeated (picture, axis, picture->yuv.chroma.axes[axis], to);
    taps *= (guint) make_chroma_filter (picture, from, to).taps;
  }
  return taps;
}

static guint count_block (const FkGrid *grid)
{
  return (guint) (grid->axes[FK_AXIS_X].step * grid->axes[FK_AXIS_Y].step);
}

FkStage *fk_stage_resample_chroma (FkStage *source, const FkGrid *grid)
{
  guint taps = count_chroma_taps (&source->picture, grid);
  const FkSchedule *schedule = &source->graph->schedule;

  /* A CPU gathers far faster a pixel to a lane than a block of them with its neighbours. Its lanes
   * would also each compute the neighbours that sited chroma reaches. */
  gboolean is_costly = taps > count_block (grid) && source->work.cost > FK_CPU_COSTLIEST_RESITED;
  gboolean keeps = taps > 1 && (source->work.gathers || is_costly) &&
      source->work.groups_share_work && schedule->target == FK_TARGET_CPU &&
      schedule->scratch == FK_CHOICE_AUTO;

  source = fk_stage_bound (source, keeps ? (guint) grid->axes[FK_AXIS_Y].step : taps);
  source = resample_chroma_axis (source, FK_AXIS_Y, grid->axes[FK_AXIS_Y]);
  return resample_chroma_axis (
      keeps ? fk_stage_keep (source) : source, FK_AXIS_X, grid->axes[FK_AXIS_X]);
}
