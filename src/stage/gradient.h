/* Filters that find or stress edges, from a square of 3 by 3. They treat planes and fields as those
 * of "stage/linear.h" do.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/border.h"

typedef enum {
  FK_GRADIENT_MAGNITUDE,
  FK_GRADIENT_X,
  FK_GRADIENT_Y,
} FkGradient;

/* The magnitude is not linear, so for that @source is not in YUV. */
FkStage *fk_stage_sobel (FkStage *source, const FkBorder *border, FkGradient gradient);

/* Adds to each channel its difference from a 1:2:1 blur, times its entry in @amounts, which last as
 * long as the graph. In YUV there are two, which are equal. */
FkStage *fk_stage_sharpen (FkStage *source, const FkBorder *border, const FkScalar *amounts);
