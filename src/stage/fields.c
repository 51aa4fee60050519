/* Takes interlaced pictures apart, and weaves them together again.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/fields.h"

#include "ir/integers.h"
#include "plan/costs.h"
#include "stage/sizes.h"

FkValue fk_picture_find_pixel (FkLowering *lowering, const FkPicture *picture, FkGroup group,
    FkAxis axis, FkValue index, gint32 k)
{
  FkBuilder *b = lowering->b;
  FkGridAxis grid = fk_picture_get_grid (picture, group).axes[axis];
  FkValue origin = group == FK_GROUP_CHROMA && picture->yuv.has_live_origin
      ? fk_size_get_offset (lowering, &picture->yuv.chroma.axes[axis].origin)
      : fk_ir_int (b, grid.origin);
  /* A crop has cut so many pixels off the first block. */
  FkValue cut =
      fk_ir_floor_div (b, fk_ir_imax (b, fk_ir_affine (b, origin, -1, 1), fk_ir_int (b, 0)), 2);
  FkValue position = fk_ir_isub (b, fk_ir_affine (b, index, grid.step, k), cut);

  if (axis == FK_AXIS_Y && picture->interlaced && grid.step > 1) {
    FkValue field = fk_ir_floor_mod (b, index, 2);
    position = fk_ir_iadd (b, position, fk_ir_affine (b, field, 1 - grid.step, k));
  }
  FkValue count = fk_size_get_count (lowering, &picture->size[axis]);
  return fk_lowering_keep_inside (lowering, FK_AXIS_X, position, count)
      ? position
      : fk_ir_confine (b, position, count);
}

typedef struct {
  FkStage stage;
  gint32 field;
} Field;

static FkPixel sample_field (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkBuilder *b = lowering->b;
  FkValue rows = fk_stage_count_samples (lowering, stage->source, group, FK_AXIS_Y);
  FkValue row = fk_ir_affine (b, point.at[FK_AXIS_Y], 2, ((const Field *) stage)->field);

  point.at[FK_AXIS_Y] = fk_ir_confine (b, row, rows);
  return fk_stage_sample (lowering, stage->source, group, point);
}

static FkStage *new_field (FkStage *source, gint32 field, gint32 rows)
{
  Field *self = fk_stage_new (source, sizeof *self, sample_field, 0);
  FkStage *stage = &self->stage;

  self->field = field;
  stage->picture.size[FK_AXIS_Y] = rows;
  stage->picture.interlaced = FALSE;
  stage->work.period[FK_AXIS_Y] = fk_lcm (stage->work.period[FK_AXIS_Y], 2) / 2;
  return stage;
}

FkStage *fk_stage_take_field (FkStage *source, gint32 field)
{
  return new_field (source, field, (source->picture.size[FK_AXIS_Y] + 1 - field) / 2);
}

FkStage *fk_stage_take_single_field (FkStage *source)
{
  const FkPicture *frame = &source->picture;
  FkStage *stage = new_field (source, frame->fields.bottom_first, (frame->size[FK_AXIS_Y] + 1) / 2);
  FkGridAxis *chroma = &stage->picture.yuv.chroma.axes[FK_AXIS_Y];

  chroma->count = (chroma->count + 1) / 2;
  return stage;
}

/* A body mostly knows which field a row is in. Where it does not, a branch skips the other. */
FkPixel fk_fields_choose (
    FkBuilder *b, FkValue is_bottom, FkPixel top, FkPixel bottom, guint places)
{
  FK_FOR_EACH_PLACE (c, places) {
    FkValue otherwise = fk_ir_merge (b, fk_ir_not (b, is_bottom), top.v[c], fk_ir_float (b, 0));
    top.v[c] = fk_ir_merge (b, is_bottom, bottom.v[c], otherwise);
  }
  return top;
}

typedef struct {
  FkStage stage;
  FkStage *fields[2];
} Weave;

static FkPixel sample_row (FkLowering *lowering, FkStage *field, FkPoint point)
{
  FkBuilder *b = lowering->b;
  FkValue row = fk_ir_floor_div (b, point.at[FK_AXIS_Y], 2);

  point.at[FK_AXIS_Y] =
      fk_ir_confine (b, row, fk_stage_count_samples (lowering, field, FK_GROUP_MAIN, FK_AXIS_Y));
  return fk_stage_sample (lowering, field, FK_GROUP_MAIN, point);
}

static FkPixel sample_weave (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkStage *const *fields = ((const Weave *) stage)->fields;
  FkBuilder *b = lowering->b;
  FkValue parity = fk_ir_floor_mod (b, point.at[FK_AXIS_Y], 2);
  gint32 known;

  if (fk_ir_get_int (b, parity, &known))
    return sample_row (lowering, fields[known], point);
  FkPixel top = sample_row (lowering, fields[0], point);
  FkPixel bottom = sample_row (lowering, fields[1], point);
  return fk_fields_choose (b, fk_ir_ieq (b, parity, fk_ir_int (b, 1)), top, bottom,
      fk_picture_get_mask (&stage->picture, group));
}

FkStage *fk_stage_weave (FkStage *top, FkStage *bottom)
{
  Weave *self = fk_stage_new (top, sizeof *self, sample_weave, 0);
  FkStage *stage = &self->stage;

  self->fields[0] = stage->source;
  self->fields[1] = bottom;
  stage->picture.size[FK_AXIS_Y] += bottom->picture.size[FK_AXIS_Y];
  stage->picture.interlaced = TRUE;
  stage->work.cost += bottom->work.cost;
  stage->work.slots += bottom->work.slots;
  stage->work.period[FK_AXIS_Y] *= 2;
  /* Only the rows of one field share their work. */
  if (stage->work.shares_rows)
    fk_stage_ask_for_cell (stage, 0, 2 * FK_SHARING_CELL);
  return stage;
}
