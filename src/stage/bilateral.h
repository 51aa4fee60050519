/* A blur that keeps edges: neighbours count by how near they are, in place and in colour.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/power.h"
#include "stage/border.h"

typedef struct {
  gint32 radius;
  FkScalar sigma_colour, sigma_space;
  FkPrecision precision;
} FkBilateral;

/* As in OpenCV, the distance between two colours is the sum of those of their channels. @source is
 * not in YUV. */
FkStage *fk_stage_bilateral (FkStage *source, const FkBilateral *filter, const FkBorder *border);
