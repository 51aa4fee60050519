/* The linear filters, for any picture but a mosaic. YUV stays YUV, and its chroma gets the filter
 * that covers the same area. Each field of interlaced video is filtered as a picture of its own.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/power.h"
#include "stage/gradient.h"

/* A Gaussian over a rectangle of odd @size, or its mean if @sigma is NULL. */
FkStage *fk_linear_blur (FkStage *source, const gint32 size[2], const FkBorder *border,
    const FkScalar *sigma, FkPrecision precision);

/* @weights fill a rectangle of odd @size, row by row, and last as long as the graph. */
FkStage *fk_linear_convolve (
    FkStage *source, const gint32 size[2], const FkBorder *border, const FkScalar *weights);

/* @amounts last as long as the graph. There is one for each channel; in YUV, two that are equal. */
FkStage *fk_linear_sharpen (FkStage *source, const FkBorder *border, const FkScalar *amounts);

/* The magnitude is not linear, so for that @source is not in YUV. */
FkStage *fk_linear_sobel (FkStage *source, const FkBorder *border, FkGradient gradient);

/* The blocks are @side pixels of the frame each way, whatever the plane or the field. */
FkStage *fk_linear_pixelate (FkStage *source, gint32 side);
