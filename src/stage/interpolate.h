/* Samples between pixels, whose centres lie at whole numbers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/border.h"
#include "stage/filter.h"

/* Returns: how many samples @filter takes along each axis */
gint32 fk_interpolation_count_taps (FkFilterKind filter);

/* Samples @stage at the floats @at, which count on the grid of @group and may be anything. */
FkPixel fk_stage_interpolate (FkLowering *lowering, FkStage *stage, FkGroup group,
    FkFilterKind filter, const FkBorder *border, const FkValue at[2], FkValue item);

/* Returns: the float @at as an integer that fk_border_sample() can take; NaN is far outside */
FkValue fk_position_round (FkBuilder *b, FkValue at);

/* Call this while applying an op that will interpolate @stage, since a tiny picture takes other
 * code. */
void fk_stage_note_interpolation (const FkStage *stage, FkFilterKind filter);
