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

/* Returns: how an input in YUV of 8 bits, with the tags @have, may become RGB */
FkRgbRounding fk_call_choose_rgb_rounding (FkContext *context, FkColorimetry have);
