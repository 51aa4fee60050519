/* Sobel's gradient and the unsharp mask, which both smooth by 1:2:1.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/gradient.h"

#include "stage/window.h"

typedef struct {
  gint32 step[2];
  const FkScalar *amounts;
  FkGradient gradient;
} Square;

/* Returns: three samples, @stride apart, weighed so that they add up to 4 * @step. Where they lie
 * several pixels apart, more of the three pixels' weights falls to the middle one. */
static FkValue smooth (FkBuilder *b, const FkValue *samples, gsize stride, gint32 step)
{
  FkValue sum = fk_ir_fma (b, samples[stride], fk_ir_float (b, 4 * step - 2), samples[0]);
  return fk_ir_add (b, sum, samples[2 * stride]);
}

static FkValue lower_sharpen (
    FkLowering *lowering, guint channel, FkValue *samples, gconstpointer data)
{
  const Square *square = data;
  const gint32 *step = square->step;
  FkBuilder *b = lowering->b;
  FkValue rows[3];

  for (gsize y = 0; y < 3; y++)
    rows[y] = smooth (b, &samples[3 * y], 1, step[FK_AXIS_X]);
  FkValue blurred = smooth (b, rows, 1, step[FK_AXIS_Y]);
  FkValue detail =
      fk_ir_fma (b, blurred, fk_ir_float (b, -1.0 / (16 * step[0] * step[1])), samples[4]);
  return fk_ir_fma (b, detail, fk_scalar_lower (lowering, &square->amounts[channel]), samples[4]);
}

FkStage *fk_stage_sharpen (
    FkStage *source, const FkBorder *border, const gint32 step[2], const FkScalar *amounts)
{
  Square *square = fk_graph_alloc (source->graph, sizeof *square);

  *square = (Square){ { step[0], step[1] }, amounts };
  return fk_stage_window (source, 3, border, lower_sharpen, square, 4);
}

static FkValue lower_sobel (
    FkLowering *lowering, guint channel, FkValue *samples, gconstpointer data)
{
  const Square *square = data;
  gint32 across = square->step[FK_AXIS_X], down = square->step[FK_AXIS_Y];
  FkBuilder *b = lowering->b;
  FkValue left = smooth (b, samples, 3, down), top = smooth (b, samples, 1, across);
  FkValue x = fk_ir_sub (b, smooth (b, samples + 2, 3, down), left);
  FkValue y = fk_ir_sub (b, smooth (b, samples + 6, 1, across), top);
  FkValue gradient = square->gradient == FK_GRADIENT_X ? x : y;

  if (square->gradient == FK_GRADIENT_MAGNITUDE)
    gradient = fk_ir_sqrt (b, fk_ir_fma (b, y, y, fk_ir_mul (b, x, x)));
  return fk_ir_scale (b, gradient, 1.0 / (across * down));
}

FkStage *fk_stage_sobel (
    FkStage *source, const FkBorder *border, const gint32 step[2], FkGradient gradient)
{
  Square *square = fk_graph_alloc (source->graph, sizeof *square);

  *square = (Square){ { step[0], step[1] }, .gradient = gradient };
  return fk_stage_window (source, 3, border, lower_sobel, square, 12);
}
