/* Fixed point for the samples and weights of a filter whose result is only rounded to 8 bits. The
 * chain and the formats decide where that is so, and so every target computes the same.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* Returns: @source with its channels rounded to a 64th of @level or a little less. Samples of
 * video then fit 16 bits, and their sums are exact. */
FkStage *fk_stage_round_samples (FkStage *source, double level);

/* Returns: @source rounded to a 16th of @level or a little less, if @weights are 16ths too, so that
 * their sums fit 16 bits; or else @source itself */
FkStage *fk_stage_round_for_weights (
    FkStage *source, double level, const FkScalar *weights, gint32 count);

/* @weights are not negative, and add up to one. Returns: those in 65536ths, whose sums over bytes
 * are exact; or @weights if they are live, or a result could be off by a 25th of a level */
const FkScalar *fk_weights_round (FkGraph *graph, const FkScalar *weights, gint32 count);
