/* Shrinks a picture to the means of its blocks, and spreads those out again.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/blocks.h"

#include "ir/integers.h"
#include "stage/scratch.h"
#include "stage/taps.h"

/* The lengths of a block and of a sample, in the longest unit that makes both whole. */
typedef struct {
  gint32 side, step;
} Lengths;

typedef struct {
  FkStage stage;
  FkAxis axis;
  Lengths lengths;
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
  FkValue unit = fk_ir_iadd (b, point.at[axis], k), zero = fk_ir_float (b, 0);
  FkValue index = fk_ir_floor_div (b, unit, block->self->lengths.step);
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
  gint32 side = self->lengths.side;
  gint32 length = stage->source->picture.size[self->axis] * self->lengths.step;
  const FkTaps taps = { FK_COMBINE_SUM, side, fk_picture_get_mask (&stage->picture, group),
    stage->source };
  FkBuilder *b = lowering->b;
  Block block = { self, point };

  block.start.at[self->axis] = fk_ir_affine (b, point.at[self->axis], side, 0);
  FkValue left = fk_ir_affine (b, block.start.at[self->axis], -1, length);
  FkValue count = fk_ir_to_float (b, fk_ir_iclamp (b, left, 1, side));
  FkPixel pixel = fk_taps_combine (lowering, &taps, sample_tap, &block);
  FK_FOR_EACH_PLACE (c, taps.mask)
    pixel.v[c] = fk_ir_div (b, pixel.v[c], count);
  return pixel;
}

static FkStage *shrink (FkStage *source, FkAxis axis, Lengths lengths)
{
  gint32 side = lengths.side;
  Mean *self =
      fk_stage_new (fk_stage_share (source, (guint) side, 1), sizeof *self, sample_mean, 0);
  FkPicture *picture = &self->stage.picture;

  self->axis = axis;
  self->lengths = lengths;
  picture->size[axis] = (gint32) fk_ceil_div ((gint64) picture->size[axis] * lengths.step, side);
  picture->has_alpha = picture->channels == 4;
  fk_stage_count_taps (&self->stage, side);
  self->stage.work.is_linear = self->stage.work.is_crossed = self->stage.work.shares_rows = FALSE;
  self->stage.work.period[axis] = 1;
  return &self->stage;
}

typedef struct {
  FkStage stage;
  FkStage *means;
  Lengths lengths[2];
} Spread;

/* Returns: the mean of the block that unit number @k of the sample at @point lies in */
static FkPixel sample_block (FkLowering *lowering, const Spread *self, FkPoint point, gint32 k)
{
  const gint32 within[] = { k % self->lengths[0].step, k / self->lengths[0].step };

  for (FkAxis axis = 0; axis < 2; axis++) {
    FkValue unit =
        fk_ir_affine (lowering->b, point.at[axis], self->lengths[axis].step, within[axis]);
    point.at[axis] = fk_ir_floor_div (lowering->b, unit, self->lengths[axis].side);
  }
  return fk_stage_sample (lowering, self->means, FK_GROUP_MAIN, point);
}

static FkPixel sample_spread (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Spread *self = (const Spread *) stage;
  gint32 units = self->lengths[0].step * self->lengths[1].step;
  FkBuilder *b = lowering->b;
  FkPixel pixel = sample_block (lowering, self, point, 0);

  for (guint c = 0; c < stage->picture.channels; c++) {
    for (gint32 k = 1; k < units; k++)
      pixel.v[c] = fk_ir_add (b, pixel.v[c], sample_block (lowering, self, point, k).v[c]);
    pixel.v[c] = fk_ir_scale (b, pixel.v[c], 1.0 / units);
  }
  if (stage->picture.has_alpha && stage->picture.channels < 4)
    pixel.v[FK_ALPHA] = fk_stage_sample (lowering, stage->source, group, point).v[FK_ALPHA];
  return pixel;
}

FkStage *fk_stage_pixelate (FkStage *source, gint32 side, const gint32 step[2])
{
  Lengths lengths[2];
  FkStage *means = source;

  for (FkAxis axis = 0; axis < 2; axis++) {
    gint32 unit = (gint32) fk_gcd (side, step[axis]);
    lengths[axis] = (Lengths){ side / unit, step[axis] / unit };
    means = shrink (means, axis, lengths[axis]);
  }
  means = fk_stage_keep (means);

  Spread *self = fk_stage_new (
      source, sizeof *self, sample_spread, 20 * (guint) (lengths[0].step * lengths[1].step));
  *self = (Spread){ self->stage, means, { lengths[0], lengths[1] } };
  self->stage.work.slots++;
  self->stage.picture.values.changes_colours = TRUE;
  return &self->stage;
}
