/* Deinterlacing within one frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/deinterlace.h"

#include "ir/integers.h"
#include "stage/alpha.h"
#include "stage/scratch.h"
#include "stage/sizes.h"
#include "stage/taps.h"

typedef struct {
  FkStage stage;
  gboolean weighs_by_alpha;
} Deinterlace;

typedef struct {
  FkPixel pixel;
  FkValue alpha; /* Only if colour is weighed by it. */
} Row;

static Row sample_row (
    FkLowering *lowering, const Deinterlace *self, FkGroup group, FkPoint point, FkValue row)
{
  FkStage *source = self->stage.source;

  point.at[FK_AXIS_Y] = row;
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

/* Returns: the row of the first field that lies at or above row @y + @dy, or else its nearest */
static FkValue find_kept_row (FkBuilder *b, FkValue y, gint32 dy, gint32 first, FkValue rows)
{
  FkValue index = fk_ir_floor_div (b, fk_ir_affine (b, y, 1, dy - first), 2);
  FkValue kept = fk_ir_floor_div (b, fk_ir_affine (b, rows, 1, 1 - first), 2);

  index = fk_ir_confine (b, index, fk_ir_imax (b, kept, fk_ir_int (b, 1)));
  return fk_ir_imin (b, fk_ir_affine (b, index, 2, first), fk_ir_affine (b, rows, 1, -1));
}

/* A row that is kept is the mean of itself and itself, so no row needs a third load or a choice.
 * The second of its rows is the first of the next, so the taps of a filter share their loads. */
static FkPixel sample_linear (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Deinterlace *self = (const Deinterlace *) stage;
  Row rows[2];

  for (gint32 dy = 0; dy < 2; dy++) {
    FkValue row =
        find_kept_row (lowering->b, point.at[FK_AXIS_Y], dy, stage->picture.fields.bottom_first,
            fk_stage_count_samples (lowering, stage->source, group, FK_AXIS_Y));
    rows[dy] = sample_row (lowering, self, group, point, row);
  }
  return average_rows (lowering->b, self, group, rows[0], rows[1]).pixel;
}

/* This border keeps the fields apart. */
static FkPixel sample_blend (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Deinterlace *self = (const Deinterlace *) stage;
  static const FkBorder border = { FK_BORDER_REFLECT101, .is_near = TRUE };
  FkBuilder *b = lowering->b;
  Row rows[3];

  for (gint32 k = 0; k < 3; k++) {
    FkValue row = fk_border_confine (b, &border, fk_ir_affine (b, point.at[FK_AXIS_Y], 1, k - 1),
        fk_stage_count_samples (lowering, stage->source, group, FK_AXIS_Y));
    rows[k] = sample_row (lowering, self, group, point, row);
  }
  Row others = average_rows (b, self, group, rows[0], rows[2]);
  return average_rows (b, self, group, rows[1], others).pixel;
}

FkStage *fk_stage_deinterlace (FkStage *source, FkDeinterlacing method, gboolean weighs_by_alpha)
{
  gint32 taps = method == FK_DEINTERLACE_BLEND ? 3 : 2;
  Deinterlace *self = fk_stage_new (fk_stage_share (source, (guint) taps, taps / 2.0), sizeof *self,
      method == FK_DEINTERLACE_BLEND ? sample_blend : sample_linear, 0);
  FkStage *stage = &self->stage;
  gint32 step =
      stage->picture.space == FK_SPACE_YUV ? stage->picture.yuv.chroma.axes[FK_AXIS_Y].step : 1;

  self->weighs_by_alpha = weighs_by_alpha;
  stage->picture.interlaced = stage->picture.yuv.is_resampled = FALSE;
  fk_stage_count_taps (stage, taps);
  stage->work.shares_rows = TRUE;
  stage->work.period[FK_AXIS_Y] = fk_lcm (stage->work.period[FK_AXIS_Y], 2 * (guint) step);
  return stage;
}
