/* Deinterlacing within one frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/deinterlace.h"

#include "ir/integers.h"
#include "stage/alpha.h"
#include "stage/scratch.h"
#include "stage/taps.h"

typedef struct {
  FkStage stage;
  FkDeinterlacing method;
  gboolean weighs_by_alpha;
} Deinterlace;

typedef struct {
  FkPixel pixel;
  FkValue alpha; /* Only if colour is weighed by it. */
} Row;

/* This border keeps the fields apart. */
static Row sample_row (
    FkLowering *lowering, const Deinterlace *self, FkGroup group, FkPoint point, FkValue dy)
{
  FkStage *source = self->stage.source;
  FkBuilder *b = lowering->b;
  gint32 rows = fk_picture_get_grid (&source->picture, group).axes[FK_AXIS_Y].count;

  point.at[FK_AXIS_Y] =
      fk_border_confine (b, FK_BORDER_REFLECT101, fk_ir_iadd (b, point.at[FK_AXIS_Y], dy), rows);
  FkPixel pixel = fk_stage_sample (lowering, source, group, point);
  return (Row){ pixel,
    self->weighs_by_alpha ? fk_stage_sample_alpha (lowering, source, group, point) : 0 };
}

static FkValue average (FkBuilder *b, FkValue x, FkValue y)
{
  return x == y ? x : fk_ir_mul (b, fk_ir_add (b, x, y), fk_ir_float (b, 0.5));
}

/* Rows of equal alpha get the plain mean, so a row that is averaged with itself stays as it is. */
static Row average_rows (FkBuilder *b, const Deinterlace *self, FkGroup group, Row x, Row y)
{
  Row mean = { .alpha = average (b, x.alpha, y.alpha) };

  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (&self->stage.picture, group)) {
    mean.pixel.v[c] = average (b, x.pixel.v[c], y.pixel.v[c]);
    if (x.alpha == y.alpha || c == FK_ALPHA)
      continue;
    FkValue share = fk_ir_div (b, y.alpha, fk_ir_add (b, x.alpha, y.alpha));
    FkValue weighed = fk_ir_fma (b, fk_ir_sub (b, y.pixel.v[c], x.pixel.v[c]), share, x.pixel.v[c]);
    mean.pixel.v[c] = fk_ir_select (b, fk_ir_eq (b, x.alpha, y.alpha), mean.pixel.v[c], weighed);
  }
  return mean;
}

/* A row that is kept is the mean of itself and itself, so no row needs a third load or a choice. */
static FkPixel sample_deinterlace (
    FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Deinterlace *self = (const Deinterlace *) stage;
  FkBuilder *b = lowering->b;
  FkValue from_first = fk_ir_affine (b, point.at[FK_AXIS_Y], 1, stage->picture.fields.bottom_first);
  FkValue reach =
      self->method == FK_DEINTERLACE_BLEND ? fk_ir_int (b, 1) : fk_ir_floor_mod (b, from_first, 2);
  Row above = sample_row (lowering, self, group, point, fk_ir_affine (b, reach, -1, 0));
  Row mean = average_rows (b, self, group, above, sample_row (lowering, self, group, point, reach));

  if (self->method == FK_DEINTERLACE_LINEAR)
    return mean.pixel;
  Row own = sample_row (lowering, self, group, point, fk_ir_int (b, 0));
  return average_rows (b, self, group, own, mean).pixel;
}

FkStage *fk_stage_deinterlace (FkStage *source, FkDeinterlacing method, gboolean weighs_by_alpha)
{
  gint32 taps = method == FK_DEINTERLACE_BLEND ? 3 : 2;
  Deinterlace *self = fk_stage_new (
      fk_stage_share (source, (guint) taps, taps / 2.0), sizeof *self, sample_deinterlace, 0);
  FkStage *stage = &self->stage;
  gint32 step =
      stage->picture.space == FK_SPACE_YUV ? stage->picture.yuv.chroma.axes[FK_AXIS_Y].step : 1;

  self->method = method;
  self->weighs_by_alpha = weighs_by_alpha;
  stage->picture.interlaced = stage->picture.yuv.is_resampled = FALSE;
  fk_stage_count_taps (stage, taps);
  stage->work.shares_rows = TRUE;
  stage->work.period[FK_AXIS_Y] = fk_lcm (stage->work.period[FK_AXIS_Y], 2 * (guint) step);
  return stage;
}
