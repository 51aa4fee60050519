/* The median of a square around each pixel.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/border.h"

/* @side is 3 or 5, and @source is not in YUV. */
FkStage *fk_stage_median (FkStage *source, gint32 side, const FkBorder *border);
