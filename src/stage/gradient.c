/* Sobel's gradient and the unsharp mask, which both smooth by 1:2:1.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/gradient.h"

#include "stage/window.h"

/* Returns: three samples, @step apart, weighed 1:2:1 */
static FkValue smooth (FkBuilder *b, const FkValue *samples, gsize step)
{
  FkValue sum = fk_ir_fma (b, samples[step], fk_ir_float (b, 2), samples[0]);
  return fk_ir_add (b, sum, samples[2 * step]);
}

static FkValue lower_sharpen (
    FkLowering *lowering, guint channel, FkValue *samples, gconstpointer data)
{
  FkBuilder *b = lowering->b;
  FkValue rows[3];

  for (gsize y = 0; y < 3; y++)
    rows[y] = smooth (b, &samples[3 * y], 1);
  FkValue blurred = smooth (b, rows, 1);
  FkValue detail = fk_ir_fma (b, blurred, fk_ir_float (b, -1.0 / 16), samples[4]);
  return fk_ir_fma (
      b, detail, fk_scalar_lower (lowering, (const FkScalar *) data + channel), samples[4]);
}

FkStage *fk_stage_sharpen (FkStage *source, const FkBorder *border, const FkScalar *amounts)
{
  return fk_stage_window (source, 3, border, lower_sharpen, amounts, 4);
}

static FkValue lower_sobel (
    FkLowering *lowering, guint channel, FkValue *samples, gconstpointer data)
{
  FkGradient gradient = (FkGradient) GPOINTER_TO_INT (data);
  FkBuilder *b = lowering->b;
  FkValue left = smooth (b, samples, 3), top = smooth (b, samples, 1);
  FkValue x = fk_ir_sub (b, smooth (b, samples + 2, 3), left);
  FkValue y = fk_ir_sub (b, smooth (b, samples + 6, 1), top);

  if (gradient != FK_GRADIENT_MAGNITUDE)
    return gradient == FK_GRADIENT_X ? x : y;
  return fk_ir_sqrt (b, fk_ir_fma (b, y, y, fk_ir_mul (b, x, x)));
}

FkStage *fk_stage_sobel (FkStage *source, const FkBorder *border, FkGradient gradient)
{
  return fk_stage_window (source, 3, border, lower_sobel, GINT_TO_POINTER (gradient), 12);
}
