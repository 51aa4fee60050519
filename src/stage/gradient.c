/* Sobel's gradient and the unsharp mask, which both smooth by 1:2:1.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/gradient.h"

#include "stage/extension.h"
#include "stage/planes.h"

typedef struct Square Square;

/* @samples are one channel's, row by row. */
typedef FkValue SquareFunc (
    FkLowering *lowering, const Square *square, guint channel, const FkValue samples[9]);

struct Square {
  FkStage stage;
  SquareFunc *func;
  gconstpointer data;
  gint32 step[2]; /* The pixels from one sample to the next. The square is one of pixels. */
};

static FkPixel sample_square (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Square *self = (const Square *) stage;
  FkValue samples[4][9];
  FkPixel pixel = { 0 };

  for (gint32 k = 0; k < 9; k++) {
    FkPoint at = fk_point_move (lowering->b, point, FK_AXIS_X, k % 3);
    FkPixel neighbour = fk_stage_sample (
        lowering, stage->source, group, fk_point_move (lowering->b, at, FK_AXIS_Y, k / 3));
    for (guint c = 0; c < 4; c++)
      samples[c][k] = neighbour.v[c];
  }
  for (guint c = 0; c < stage->picture.channels; c++)
    pixel.v[c] = self->func (lowering, self, c, samples[c]);
  return pixel;
}

/* @func takes @cost instructions. */
static FkStage *filter_plane (
    const FkPlane *plane, SquareFunc *func, gconstpointer data, guint cost)
{
  static const gint32 size[] = { 3, 3 };
  guint channels = plane->stage->picture.channels;
  FkExtension extension = fk_extension_open (plane->stage, size, &plane->border, 0);
  Square *self = fk_stage_new_inner (
      fk_extension_trim (&extension, extension.stage), sizeof *self, sample_square, size);

  *self = (Square){ self->stage, func, data, { plane->step[0], plane->step[1] } };
  fk_stage_count_window (&self->stage, size);
  self->stage.work.cost += cost * channels;
  if (fk_stage_is_for_gpu (&self->stage))
    fk_stage_ask_for_cell (&self->stage, channels == 1 ? 16 : 8, 4);
  return fk_extension_close (&extension, &self->stage, 1);
}

/* Returns: three samples, @stride apart, weighed so that they add up to 4 * @step. Where they lie
 * several pixels apart, more of the three pixels' weights falls to the middle one. */
static FkValue smooth (FkBuilder *b, const FkValue *samples, gsize stride, gint32 step)
{
  FkValue sum = fk_ir_fma (b, samples[stride], fk_ir_float (b, 4 * step - 2), samples[0]);
  return fk_ir_add (b, sum, samples[2 * stride]);
}

static FkValue lower_sharpen (
    FkLowering *lowering, const Square *square, guint channel, const FkValue samples[9])
{
  const FkScalar *amounts = square->data;
  const gint32 *step = square->step;
  FkBuilder *b = lowering->b;
  FkValue rows[3];

  for (gsize y = 0; y < 3; y++)
    rows[y] = smooth (b, &samples[3 * y], 1, step[FK_AXIS_X]);
  FkValue blurred = smooth (b, rows, 1, step[FK_AXIS_Y]);
  FkValue detail =
      fk_ir_fma (b, blurred, fk_ir_float (b, -1.0 / (16 * step[0] * step[1])), samples[4]);
  return fk_ir_fma (b, detail, fk_scalar_lower (lowering, &amounts[channel]), samples[4]);
}

static FkStage *sharpen_plane (const FkPlane *plane, gconstpointer amounts)
{
  return filter_plane (plane, lower_sharpen, amounts, 4);
}

FkStage *fk_stage_sharpen (FkStage *source, const FkBorder *border, const FkScalar *amounts)
{
  return fk_stage_filter_planes (source, &(FkPlaneFilter){ sharpen_plane, amounts, *border, TRUE });
}

static FkValue lower_sobel (
    FkLowering *lowering, const Square *square, guint channel, const FkValue samples[9])
{
  FkGradient direction = (FkGradient) GPOINTER_TO_INT (square->data);
  gint32 across = square->step[FK_AXIS_X], down = square->step[FK_AXIS_Y];
  FkBuilder *b = lowering->b;
  FkValue left = smooth (b, samples, 3, down), top = smooth (b, samples, 1, across);
  FkValue x = fk_ir_sub (b, smooth (b, samples + 2, 3, down), left);
  FkValue y = fk_ir_sub (b, smooth (b, samples + 6, 1, across), top);
  FkValue gradient = direction == FK_GRADIENT_X ? x : y;

  if (direction == FK_GRADIENT_MAGNITUDE)
    gradient = fk_ir_sqrt (b, fk_ir_fma (b, y, y, fk_ir_mul (b, x, x)));
  return fk_ir_scale (b, gradient, 1.0 / (across * down));
}

static FkStage *sobel_plane (const FkPlane *plane, gconstpointer gradient)
{
  return filter_plane (plane, lower_sobel, gradient, 12);
}

FkStage *fk_stage_sobel (FkStage *source, const FkBorder *border, FkGradient gradient)
{
  return fk_stage_filter_planes (
      source, &(FkPlaneFilter){ sobel_plane, GINT_TO_POINTER (gradient), *border, TRUE });
}
