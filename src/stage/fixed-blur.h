/* A wide blur in fixed point. Each pass takes samples that are rounded to 15 bits.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/border.h"
#include "stage/mask.h"
#include "stage/rough.h"

/* Blurs @source, which is not in YUV, by symmetric @weights that add up to one along each axis. The
 * result is to be rounded to 8 bits, of which @level is the last. The samples and their border lie
 * in @range. Only what the @demand reads is right.
 * Returns: (nullable): the result; or NULL for a narrow blur, and where it could be off by too much
 */
FkStage *fk_stage_blur_in_fixed_point (FkStage *source, const gint32 size[2],
    const FkBorder *border, const FkScalar *const weights[2], double level, FkSampleRange range,
    const FkDemand *demand);
