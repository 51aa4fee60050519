/* The colours that an output is to have, and the conversions that bring a picture there though no
 * op asks for them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"

/* Returns: the goal of the output that @write ends, which has @traits and must meet @constraint */
FkGoal fk_goal_new (const FkCall *write, const FkTraits *traits, const FkShape *constraint);

/* Notes the ops up to @last, which come before those that @goal knows of. */
void fk_goal_add_calls (FkGoal *goal, const FkCall *last);

/* Returns: whether the ops that were applied for @shared would come out the same for @goal */
gboolean fk_goal_can_share (const FkGoal *goal, const FkGoal *shared);

/* These four return @stage itself where it needs no conversion. */

/* Converts a picture that has just been read, if it is to become ordinary SDR. The ops after it
 * then see what they would see of an SDR input. */
FkStage *fk_goal_convert_input (FkContext *context, const FkCall *call, FkStage *stage);

/* Takes the result of the `lut` @call for SDR, if it is the chain's way there from HDR. A linear or
 * wide result is converted for a tensor, as it is later for ordinary caps. */
FkStage *fk_goal_trust_lut (FkContext *context, const FkCall *call, FkStage *stage);

/* Converts an input of a mix to the colours that the mix works in. The first input settles those,
 * and leaves them in @tags for the others. */
FkStage *fk_goal_convert_mixed (FkContext *context, FkStage *stage, FkColorimetry *tags);

/* Converts a picture that is about to be written as video. */
FkStage *fk_goal_convert_output (FkContext *context, FkStage *stage);
