/* Moves chroma to another grid, along y and then along x.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/integers.h"
#include "plan/costs.h"
#include "stage/axis-stage.h"
#include "stage/scratch.h"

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
  FkAxisStage *self = fk_axis_stage_new (source, axis);

  for (gint32 field = 0; field < n_fields; field++) {
    self->resamplers[FK_GROUP_CHROMA][field].filter = make_chroma_filter (picture,
        fk_grid_get_field (from, field, n_fields), fk_grid_get_result_field (to, field, n_fields));
  }

  const FkFilter *filter = &self->resamplers[FK_GROUP_CHROMA][0].filter;
  self->n_fields[FK_GROUP_CHROMA] = n_fields == 1 && fk_filter_is_identity (filter) ? 0 : n_fields;
  fk_graph_note_choice (source->graph, self->n_fields[FK_GROUP_CHROMA]);
  fk_axis_stage_note_fields (self, FK_GROUP_CHROMA);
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
