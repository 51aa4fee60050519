/* Takes a YUV picture apart into luma and chroma, filters each, and joins the results.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/planes.h"

#include "ir/integers.h"
#include "stage/channels.h"
#include "stage/fields.h"
#include "stage/scalar.h"
#include "stage/yuv.h"

static FkStage *filter_fields (FkPlane plane, const FkPlaneFilter *filter)
{
  FkStage *frame = plane.stage, *fields[2];

  if (!frame->picture.interlaced || !filter->mixes_rows || frame->picture.size[FK_AXIS_Y] == 1)
    return filter->func (&plane, filter->data);
  plane.is_field = TRUE;
  for (gint32 field = 0; field < 2; field++) {
    plane.stage = fk_stage_take_field (frame, field);
    fields[field] = filter->func (&plane, filter->data);
  }
  return fk_stage_weave (fields[0], fields[1]);
}

static FkPixel sample_luma (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkPixel pixel = fk_stage_sample (lowering, stage->source, FK_GROUP_MAIN, point);

  if (stage->picture.channels == 2)
    pixel.v[1] = pixel.v[FK_ALPHA];
  return pixel;
}

static FkPixel sample_chroma (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkPixel pixel = fk_stage_sample (lowering, stage->source, FK_GROUP_CHROMA, point);
  return (FkPixel){ { pixel.v[1], pixel.v[2] } };
}

static FkStage *take_plane (FkStage *source, FkGroup group)
{
  gboolean is_luma = group == FK_GROUP_MAIN;
  FkStage *stage = fk_stage_new (source, sizeof *stage, is_luma ? sample_luma : sample_chroma, 0);
  FkPicture *picture = &stage->picture;
  FkGrid grid = fk_picture_get_grid (picture, group);

  stage->ignores_siting = TRUE;
  picture->space = FK_SPACE_CHANNELS;
  picture->yuv = (FkYuvCoding){ 0 };
  picture->channels = is_luma && picture->channels < 4 ? 1 : 2;
  picture->has_alpha &= picture->channels == 1;
  for (FkAxis axis = 0; axis < 2; axis++) {
    guint step = (guint) source->picture.yuv.chroma.axes[axis].step;
    picture->size[axis] = grid.axes[axis].count;
    stage->work.period[axis] = fk_lcm (stage->work.period[axis], step) / step;
  }
  return stage;
}

/* Returns: place @c of @border's fill in the YUV @stage */
static FkScalar encode_fill (const FkStage *stage, const FkBorder *border, guint c)
{
  const FkPicture *picture = &stage->picture;
  double rows[3][3], span = c == 0 ? picture->yuv.luma_span : picture->yuv.chroma_span;
  FkAddend addends[3];

  fk_matrix_get_rows (picture->colorimetry.matrix, rows);
  for (guint k = 0; k < 3; k++)
    addends[k] = (FkAddend){ border->fill[k], rows[c][k] * span / picture->white };
  return fk_scalar_add_up (stage->graph, addends, 3);
}

static FkStage *filter_group (FkStage *source, FkGroup group, const FkPlaneFilter *filter)
{
  FkGrid grid = fk_picture_get_grid (&source->picture, group);
  FkPlane plane = { take_plane (source, group), group,
    { grid.axes[FK_AXIS_X].step, grid.axes[FK_AXIS_Y].step }, .border = filter->border };

  plane.border.fill[0] = encode_fill (source, &filter->border, group == FK_GROUP_CHROMA);
  plane.border.fill[1] = group == FK_GROUP_CHROMA ? encode_fill (source, &filter->border, 2)
                                                  : filter->border.fill[FK_ALPHA];
  return filter_fields (plane, filter);
}

typedef struct {
  FkStage stage;
  FkStage *planes[FK_N_GROUPS];
  FkPlaneFilter filter;
} Joined;

static FkPixel sample_joined (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkPixel pixel =
      fk_stage_sample (lowering, ((const Joined *) stage)->planes[group], FK_GROUP_MAIN, point);

  if (group == FK_GROUP_CHROMA)
    return (FkPixel){ { 0, pixel.v[0], pixel.v[1] } };
  if (stage->picture.channels == 4)
    pixel.v[FK_ALPHA] = pixel.v[1];
  return pixel;
}

/* Chroma is filtered on the grid that is wanted in the end, so a resize before it works once. */
static FkStage *convert_joined (FkStage *stage, const FkGrid *grid)
{
  if (!grid)
    return NULL;
  return fk_stage_filter_planes (
      fk_stage_regrid (stage->source, grid), &((const Joined *) stage)->filter);
}

static FkWork join_work (const Joined *self)
{
  const FkWork *chroma = &self->planes[FK_GROUP_CHROMA]->work;
  FkWork work = self->planes[FK_GROUP_MAIN]->work;

  work.cost = MAX (work.cost, chroma->cost);
  work.slots += chroma->slots;
  for (FkAxis axis = 0; axis < 2; axis++) {
    guint step = (guint) self->stage.picture.yuv.chroma.axes[axis].step;
    work.period[axis] = fk_lcm (work.period[axis], chroma->period[axis] * step);
  }
  return work;
}

FkStage *fk_stage_filter_planes (FkStage *source, const FkPlaneFilter *filter)
{
  if (source->picture.space != FK_SPACE_YUV)
    return filter_fields ((FkPlane){ source, .step = { 1, 1 }, .border = filter->border }, filter);

  if (source->picture.channels == 4)
    source = fk_stage_with_alpha (source);
  FkStage *luma = filter_group (source, FK_GROUP_MAIN, filter);
  FkStage *chroma = filter_group (source, FK_GROUP_CHROMA, filter);
  Joined *self = fk_stage_new_root (source->graph, sizeof *self, sample_joined);

  self->planes[FK_GROUP_MAIN] = luma;
  self->planes[FK_GROUP_CHROMA] = chroma;
  self->filter = *filter;
  self->stage.source = source;
  self->stage.picture = source->picture;
  self->stage.picture.values = luma->picture.values;
  self->stage.work = join_work (self);
  self->stage.convert = convert_joined;
  self->stage.ignores_siting = TRUE;
  return &self->stage;
}
