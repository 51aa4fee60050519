/* Builds a resize from one stage along y and one along x, and chooses what is kept between them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/resample.h"

#include "ir/integers.h"
#include "plan/costs.h"
#include "stage/axis-stage.h"
#include "stage/scratch.h"
#include "stage/taps.h"

/* In a cell that spans a simple ratio, loads are regular, and rows share their taps. A GPU
 * gains by that only where it reads kept rows. */
static guint find_period (const FkAxisStage *self, gint32 in)
{
  const FkPicture *picture = &self->stage.picture;
  gint32 out = picture->size[self->axis];
  guint period = (guint) (out / fk_gcd (in, out)), before = self->stage.work.period[self->axis];

  if (period > FK_LONGEST_RESIZE_PERIOD ||
      (self->stage.graph->schedule.target == FK_TARGET_GPU &&
          (self->axis == FK_AXIS_Y || !fk_stage_is_kept (self->stage.source))))
    return 1;
  period *= before / (guint) fk_gcd ((gint64) period * in / out, before);
  if (picture->space == FK_SPACE_YUV && self->axis == FK_AXIS_X) {
    const FkFilter *chroma = &self->resamplers[FK_GROUP_CHROMA][0].filter;
    gint64 samples = chroma->unit / fk_gcd (chroma->slope, chroma->unit);
    period = fk_lcm (period, (guint) (samples * picture->yuv.chroma.axes[FK_AXIS_X].step));
  }
  return period <= (self->axis == FK_AXIS_X || out > in ? FK_LONGEST_RESIZE_PERIOD : 2) ? period
                                                                                        : 1;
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
static gboolean is_sized (const FkResize *resize)
{
  return resize->is_live || fk_graph_is_general (resize->source->graph);
}

/* Fills @filters with one for the frame, or one for each field. Returns: how many there are, which
 * is zero where the samples stay as they are */
static gint32 make_filters (const FkPicture *source, FkGroup group, FkAxis axis,
    const FkResize *resize, FkGridAxis to, FkFilter filters[2])
{
  FkGridAxis from = fk_picture_get_grid (source, group).axes[axis];
  gint32 in = source->size[axis], out = resize->size[axis];

  filters[0] = fk_filter_new_inset (
      resize->kind, resize->antialias, from, in, resize->insets[axis], to, out);
  if (fk_filter_is_identity (&filters[0]) && !is_sized (resize))
    return 0;
  if (axis != FK_AXIS_Y || !source->interlaced)
    return 1;
  for (gint32 field = 0; field < 2; field++) {
    filters[field] = fk_filter_new (resize->kind, resize->antialias,
        fk_grid_get_field (from, field, 2), in, fk_grid_get_result_field (to, field, 2), out);
  }
  return 2;
}

/* Returns: the taps that no size exceeds, or zero if they grow with the ratio */
static gint32 count_most_taps (const FkResize *resize)
{
  if (resize->kind == FK_FILTER_NEAREST || resize->kind == FK_FILTER_NEAREST_FLOOR)
    return 1;
  return resize->kind == FK_FILTER_BILINEAR && !resize->antialias ? 2 : 0;
}

static void make_sized_filters (FkAxisStage *self, const FkResize *resize)
{
  FkWork *work = &self->stage.work;

  for (FkGroup group = 0; group < FK_N_GROUPS; group++) {
    for (gint32 field = 0; field < self->n_fields[group]; field++) {
      FkResampler *resampler = &self->resamplers[group][field];
      resampler->sized = fk_graph_alloc (self->stage.graph, sizeof *resampler->sized);
      fk_sized_filter_init (resampler->sized, &resampler->filter, self->stage.source, group,
          self->axis, count_most_taps (resize), self->may_round_weights);
    }
    fk_axis_stage_note_fields (self, group);
  }
  self->stage.ignores_siting = TRUE;
  work->period[self->axis] = 1;
  work->gathers |= self->axis == FK_AXIS_X;
  work->steps_evenly = work->shares_rows = FALSE;
  work->is_linear &= self->axis != FK_AXIS_X;
  work->is_crossed &= self->axis != FK_AXIS_Y;
}

static FkAxisStage *resize_axis (
    FkStage *source, FkAxis axis, const FkResize *resize, const FkGrid *chroma)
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
  FkAxisStage *self = fk_axis_stage_new (source, axis);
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

static FkStage *build_resize (const FkResize *resize, const FkGrid *chroma)
{
  const gint32 *in = resize->source->picture.size, *out = resize->size;
  double to_previous[9] = { [8] = 1 };
  FkAxisStage *down = resize_axis (resize->source, FK_AXIS_Y, resize, chroma);
  FkAxisStage *across = resize_axis (&down->stage, FK_AXIS_X, resize, chroma);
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
  return grid ? build_resize (&((FkAxisStage *) stage)->resize, grid) : NULL;
}

FkStage *fk_stage_resize (FkStage *source, const FkInset *insets, const gint32 size[2],
    FkFilterKind kind, gboolean antialias, FkPrecision precision)
{
  const gint32 *in = source->picture.size;
  FkResize resize = { source, { size[0], size[1] }, fk_filter_choose (kind, in, size), antialias,
    precision, insets != NULL };

  for (FkAxis axis = 0; insets && axis < 2; axis++)
    resize.insets[axis] = insets[axis];
  const FkGrid pixels = fk_grid_of_pixels (size);
  return build_resize (&resize, &pixels);
}
