/* Deinterlacing within one frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/deinterlace.h"

#include "ir/integers.h"
#include "stage/window.h"

typedef struct {
  FkStage stage;
  gboolean blends;
} Deinterlace;

/* This border keeps the fields apart. */
static FkPixel sample_row (
    FkLowering *lowering, FkStage *source, FkGroup group, FkPoint point, gint32 dy)
{
  static const FkBorder border = { .kind = FK_BORDER_REFLECT101 };
  point.at[FK_AXIS_Y] = fk_ir_affine (lowering->b, point.at[FK_AXIS_Y], 1, dy);
  return fk_border_sample (lowering, &border, source, group, point);
}

static FkValue average (FkBuilder *b, FkValue x, FkValue y)
{
  FkValue sum = fk_ir_add (b, x, y);
  return fk_ir_mul (b, sum, fk_ir_float (b, 0.5));
}

static FkPixel sample_deinterlace (
    FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkBuilder *b = lowering->b;
  FkPixel above = sample_row (lowering, stage->source, group, point, -1);
  FkPixel pixel = sample_row (lowering, stage->source, group, point, 0);
  FkPixel below = sample_row (lowering, stage->source, group, point, 1);
  FkValue parity = fk_ir_floor_mod (b, point.at[FK_AXIS_Y], 2);
  FkValue is_kept = fk_ir_ieq (b, parity, fk_ir_int (b, 0));

  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (&stage->picture, group)) {
    FkValue other = average (b, above.v[c], below.v[c]);
    pixel.v[c] = ((const Deinterlace *) stage)->blends
        ? average (b, pixel.v[c], other)
        : fk_ir_select (b, is_kept, pixel.v[c], other);
  }
  return pixel;
}

FkStage *fk_stage_deinterlace (FkStage *source, gboolean blends)
{
  static const gint32 size[] = { 1, 3 };
  Deinterlace *self =
      fk_stage_new (fk_stage_share_window (source, size), sizeof *self, sample_deinterlace, 0);
  FkStage *stage = &self->stage;
  gint32 step =
      stage->picture.space == FK_SPACE_YUV ? stage->picture.yuv.chroma.axes[FK_AXIS_Y].step : 1;

  self->blends = blends;
  stage->picture.interlaced = stage->picture.yuv.is_resampled = FALSE;
  fk_stage_count_window (stage, size);
  stage->work.period[FK_AXIS_Y] = fk_lcm (stage->work.period[FK_AXIS_Y], 2 * (guint) step);
  return stage;
}
