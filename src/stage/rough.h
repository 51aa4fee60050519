/* Fixed point for the samples and weights of a filter whose result is only rounded to 8 bits. The
 * chain and the formats decide where that is so, and so every target computes the same.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* What the chain shows of the range of some samples, where black to white is 0 to 255. */
typedef enum {
  FK_SAMPLES_UNKNOWN,
  FK_SAMPLES_OVERSHOT, /* They lie between -448 and 511. */
  FK_SAMPLES_NOMINAL,  /* They lie between -192 and 320. */
} FkSampleRange;

/* Returns: @source with its channels rounded to whole multiples of two to the power of @grain */
FkStage *fk_stage_round_to_grain (FkStage *source, gint grain);

/* Returns: @source with its channels rounded to a 64th of @level or a little less. Samples of
 * video then fit 16 bits, and their sums are exact. */
FkStage *fk_stage_round_samples (FkStage *source, double level);

/* Returns: @source rounded to a 16th of @level or a little less, if @weights are 16ths too, so that
 * their sums fit 16 bits; or else @source itself */
FkStage *fk_stage_round_for_weights (
    FkStage *source, double level, const FkScalar *weights, gint32 count);

/* @weights are symmetric, are not negative, and add up to one. So does the result, which has @bits
 * binary places. @error gets the most that a sum is then off by in levels of 255, which is infinite
 * for live weights. */
FkScalar *fk_weights_round_to (
    FkGraph *graph, const FkScalar *weights, gint32 count, gint bits, double *error);

/* Returns: such @weights in 65536ths, whose sums over bytes are exact as floats; or @weights
 * themselves if they are live, or a result could be off by nearly a tenth of a level */
const FkScalar *fk_weights_round (FkGraph *graph, const FkScalar *weights, gint32 count);
