/* Shrinks a picture to the means of its blocks, and spreads those out again.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/blocks.h"

#include "ir/integers.h"
#include "stage/scratch.h"
#include "stage/taps.h"

typedef struct {
  FkStage stage;
  FkAxis axis;
  gint32 side;
} Mean;

typedef struct {
  const Mean *self;
  FkPoint start;
} Block;

static FkPixel sample_tap (FkLowering *lowering, FkValue k, FkValue *weight, gpointer data)
{
  const Block *block = data;
  FkStage *source = block->self->stage.source;
  FkAxis axis = block->self->axis;
  FkBuilder *b = lowering->b;
  FkPoint point = block->start;
  FkValue index = fk_ir_iadd (b, point.at[axis], k), zero = fk_ir_float (b, 0);
  FkValue is_inside = fk_ir_ilt (b, index, fk_ir_int (b, source->picture.size[axis]));

  *weight = fk_ir_float (b, 1);
  point.at[axis] = fk_ir_iclamp (b, index, 0, source->picture.size[axis] - 1);
  FkPixel pixel = fk_stage_sample (lowering, source, FK_GROUP_MAIN, point);
  for (guint c = 0; c < source->picture.channels; c++)
    pixel.v[c] = fk_ir_select (b, is_inside, pixel.v[c], zero);
  return pixel;
}

static FkPixel sample_mean (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Mean *self = (const Mean *) stage;
  const FkTaps taps = { FK_COMBINE_SUM, self->side, fk_picture_get_mask (&stage->picture, group),
    stage->source };
  FkBuilder *b = lowering->b;
  Block block = { self, point };

  block.start.at[self->axis] = fk_ir_affine (b, point.at[self->axis], self->side, 0);
  FkValue left =
      fk_ir_affine (b, block.start.at[self->axis], -1, stage->source->picture.size[self->axis]);
  FkValue count = fk_ir_to_float (b, fk_ir_iclamp (b, left, 1, self->side));
  FkPixel pixel = fk_taps_combine (lowering, &taps, sample_tap, &block);
  FK_FOR_EACH_PLACE (c, taps.mask)
    pixel.v[c] = fk_ir_div (b, pixel.v[c], count);
  return pixel;
}

static FkStage *shrink (FkStage *source, FkAxis axis, gint32 side)
{
  Mean *self =
      fk_stage_new (fk_stage_share (source, (guint) side, 1), sizeof *self, sample_mean, 0);
  FkPicture *picture = &self->stage.picture;

  self->axis = axis;
  self->side = side;
  picture->size[axis] = (gint32) fk_ceil_div (picture->size[axis], side);
  picture->has_alpha = picture->channels == 4;
  fk_stage_count_taps (&self->stage, side);
  self->stage.work.is_linear = self->stage.work.is_crossed = self->stage.work.shares_rows = FALSE;
  self->stage.work.period[axis] = 1;
  return &self->stage;
}

typedef struct {
  FkStage stage;
  FkStage *means;
  gint32 side;
} Spread;

static FkPixel sample_spread (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Spread *self = (const Spread *) stage;
  FkPoint block = point;

  for (FkAxis axis = 0; axis < 2; axis++)
    block.at[axis] = fk_ir_floor_div (lowering->b, point.at[axis], self->side);
  FkPixel pixel = fk_stage_sample (lowering, self->means, group, block);
  if (stage->picture.has_alpha && stage->picture.channels < 4)
    pixel.v[FK_ALPHA] = fk_stage_sample (lowering, stage->source, group, point).v[FK_ALPHA];
  return pixel;
}

FkStage *fk_stage_pixelate (FkStage *source, gint32 side)
{
  FkStage *means = fk_stage_keep (shrink (shrink (source, FK_AXIS_X, side), FK_AXIS_Y, side));
  Spread *self = fk_stage_new (source, sizeof *self, sample_spread, 20);

  self->means = means;
  self->stage.work.slots++;
  self->side = side;
  self->stage.picture.values.changes_colours = TRUE;
  return &self->stage;
}
