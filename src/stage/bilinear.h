/* A bilinear sample with weights in fixed point. Its sum over bytes is exact, as floats and as
 * integers alike, so one instruction can take two samples.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* Four samples that lie side by side, and the place between them. */
typedef struct {
  FkPixel samples[2][2]; /* These are by column, and then by row. */
  guint mask;            /* This has a bit for each place that they fill. */
  FkValue fractions[2];  /* These floats run from 0 at the first sample to 1 at the second. */
} FkSquare;

/* The weights are rounded to 14 binary places, and still add up to one. So a sum of bytes is off by
 * at most 0.024. Returns: the sum, times the float @factor from 0 to 1 */
FkPixel fk_square_add_rounded (FkBuilder *b, const FkSquare *square, FkValue factor);
