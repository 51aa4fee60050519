/* A wide blur in fixed point. Its pass along y is rounded to 16 bits, and its pass along x adds up
 * integers, so that it is exact in any order.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/border.h"
#include "stage/mask.h"

/* Blurs @source, which is not in YUV, by symmetric @weights that add up to one along each axis. The
 * result is to be rounded to 8 bits, of which @level is the last, and no sample is further than 512
 * such levels from zero. Only what the @demand reads is right.
 * Returns: (nullable): the result; or NULL for a narrow blur, and where it could be off by too much
 */
FkStage *fk_stage_blur_in_fixed_point (FkStage *source, const gint32 size[2],
    const FkBorder *border, const FkScalar *const weights[2], double level, const FkDemand *demand);
