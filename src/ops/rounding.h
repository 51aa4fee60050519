/* The ops at the end of a chain that only pick samples: moves, and rank filters. Rounding commutes
 * with those, so a picture that ends in bytes can be bytes before them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"

/* Sets what @goal knows of the ops that pick, from @write backwards. */
void fk_goal_find_rounder (FkGoal *goal, const FkCall *write);

/* Returns: @source, rounded to bytes if @call is the op to do that, and the result stays the same
 */
FkStage *fk_call_round_early (FkContext *context, const FkCall *call, FkStage *source);

/* Returns: whether what the `gray` @call makes of @picture is only moved, and rounded to bytes */
gboolean fk_call_ends_in_bytes (FkContext *context, const FkCall *call, const FkPicture *picture);

/* Returns: whether what @call makes of @picture is written next, as video that clamps each channel
 * to black and white before anything else happens to it */
gboolean fk_call_is_clamped_next (FkContext *context, const FkCall *call, const FkPicture *picture);

/* Returns: how the @picture in YUV of 8 bits, which the `read` @call gets, may become RGB */
FkRgbRounding fk_call_choose_rgb_rounding (
    FkContext *context, const FkCall *call, const FkPicture *picture);
