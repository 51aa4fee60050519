/* Stages that find or stress edges, from a square of 3 by 3. Their sources are not in YUV.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/border.h"

typedef enum {
  FK_GRADIENT_MAGNITUDE,
  FK_GRADIENT_X,
  FK_GRADIENT_Y,
} FkGradient;

/* The samples of @source lie @step pixels apart, and the square is one of pixels. */
FkStage *fk_stage_sobel (
    FkStage *source, const FkBorder *border, const gint32 step[2], FkGradient gradient);

/* Adds to each channel its difference from a 1:2:1 blur, times its entry in @amounts, which last as
 * long as the graph. */
FkStage *fk_stage_sharpen (
    FkStage *source, const FkBorder *border, const gint32 step[2], const FkScalar *amounts);
