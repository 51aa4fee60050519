/* How closely an op's curves must be followed. Only the chain and the formats decide, so every back
 * end and every schedule makes the same choice.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/power.h"
#include "ops/call.h"
#include "stage/rough.h"

/* Returns: whether each channel that @call gets is a function of one byte of the input. The
 * optimiser then computes @call once for each value of that byte, whatever it costs. */
gboolean fk_call_works_on_bytes (const FkContext *context, const FkCall *call);
/* Returns: the same, but FALSE where a size could change the range of those samples */
gboolean fk_call_always_works_on_bytes (const FkContext *context, const FkCall *call);

/* Returns: whether the result of @call may be off by 0.01 levels. That is so where it goes to 8
 * bits, also if ops that amplify only a few times follow, and on the way to a resized tensor. */
gboolean fk_call_may_lose_a_hundredth (FkContext *context, const FkCall *call);

/* Returns: whether it may be off by nearly 0.1 levels, because no op after it amplifies */
gboolean fk_call_may_lose_a_tenth (FkContext *context, const FkCall *call);

/* Returns: (nullable): the op whose result goes to @write through a resize, and otherwise only
 * through ops that scale it or that amplify nothing */
const FkCall *fk_call_find_resampled (const FkCall *write);

/* Tone mapping is costly, so it is also rough on the way to a tensor of floats, if that is resized.
 * At its full size, such a tensor takes longer to write than to compute. */
FkPrecision fk_call_choose_tone_precision (FkContext *context, const FkCall *call);

/* So is `gamma`, for YUV of up to 10 bits, whose codes are far coarser than the error. */
FkPrecision fk_call_choose_gamma_precision (FkContext *context, const FkCall *call);

/* Returns: rough precision if the result of @call goes to 8 bits through no op that may amplify,
 * and it does not work on bytes */
FkPrecision fk_call_choose_precision (FkContext *context, const FkCall *call);

/* Returns: rough precision if the result of @call goes to video of 8 bits, with no op after it that
 * may amplify */
FkPrecision fk_call_choose_filter_precision (FkContext *context, const FkCall *call);

/* Returns: the range of the samples that @call gets or fills in */
FkSampleRange fk_call_find_sample_range (const FkContext *context, const FkCall *call);

/* Chooses the precision of a resize's weights. A rough one also needs an input of at most 8
 * bits. */
FkPrecision fk_call_choose_weight_precision (FkContext *context, const FkCall *call);

/* Does the same for a warp's weights, which are also rough on the way to a resize into a tensor. */
FkPrecision fk_call_choose_warp_precision (FkContext *context, const FkCall *call);
