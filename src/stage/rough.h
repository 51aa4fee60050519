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

/* By weights of so many binary places, the sums of bytes are exact as floats. */
#define FK_BYTE_WEIGHT_BITS 16

/* @weights are symmetric, are not negative, and add up to one. So does the result, which has @bits
 * binary places. @error gets the most that a sum is then off by in levels of 255, which is infinite
 * for live weights. */
FkScalar *fk_weights_round_to (
    FkGraph *graph, const FkScalar *weights, gint32 count, gint bits, double *error);

/* Returns: such @weights rounded to FK_BYTE_WEIGHT_BITS; or @weights themselves if they are live,
 * or a result could be off by nearly a tenth of a level */
const FkScalar *fk_weights_round (FkGraph *graph, const FkScalar *weights, gint32 count);
