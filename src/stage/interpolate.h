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

/* Returns: whether the next function serves @group of @stage with this @border */
gboolean fk_stage_has_squares (const FkStage *stage, FkGroup group, FkBorderKind border);

/* Takes a bilinear sample with weights in fixed point, as "stage/bilinear.h" says, and multiplies
 * it by @factor. A constant @border counts as a replicated one. */
FkPixel fk_stage_interpolate_roughly (FkLowering *lowering, FkStage *stage, FkGroup group,
    FkBorderKind border, const FkValue at[2], FkValue item, FkValue factor);

/* Returns: @pixel, a sum whose weights add up to @inside, with @fill for the rest. The sum took
 * samples of @stage, and @is_convex if it has no negative weight. */
FkPixel fk_pixel_add_fill (FkBuilder *b, const FkStage *stage, FkPixel pixel, FkPixel fill,
    FkValue inside, gboolean is_convex);

/* Returns: the float @at as an integer that fk_border_sample() can take; NaN is far outside */
FkValue fk_position_round (FkBuilder *b, FkValue at);

/* Call this while applying an op that will interpolate @stage, since a tiny picture takes other
 * code. */
void fk_stage_note_interpolation (const FkStage *stage, FkFilterKind filter);
