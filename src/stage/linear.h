/* Blurs and convolutions, for any picture but a mosaic. YUV stays YUV, and its chroma gets the
 * filter that covers the same area. Each field of interlaced video is filtered as a picture of its
 * own. SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/power.h"
#include "stage/border.h"
#include "stage/mask.h"
#include "stage/rough.h"

/* Blurs by a Gaussian over a rectangle of odd @size, or takes its mean if @sigma is NULL. With a
 * @mask, the result is right only inside that. The samples and their border lie in @range. */
FkStage *fk_linear_blur (FkStage *source, const gint32 size[2], const FkBorder *border,
    const FkScalar *sigma, FkPrecision precision, FkSampleRange range, FkMask *mask);

/* @weights fill a rectangle of odd @size, row by row, and last as long as the graph. */
FkStage *fk_linear_convolve (
    FkStage *source, const gint32 size[2], const FkBorder *border, const FkScalar *weights);
