/* What `write` does for a tensor, and the quantised numbers that `read` takes from one.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"

#define FK_QUANTISING_PARAMS                                                         \
  { "scale", FK_PARAM_CONSTANT, FK_PARAM_NAMED, "1", .least = 1e-30, .most = 1e30 }, \
  {                                                                                  \
    "zero", FK_PARAM_INTEGER, FK_PARAM_NAMED, "0", .least = -32768, .most = 65535    \
  }

#define FK_MAX_PATCH_SIDE 128
#define FK_MAX_PATCH_FRAMES 8
#define FK_MAX_MERGE 4
#define FK_MAX_PATCH_GROUPS 65535 /* A group is a square of merged patches. */

/* Returns: whether the `read` or `write` @call has a scale or a zero point */
gboolean fk_call_quantises (const FkCall *call);

/* Returns: the numbers that the integers of @stage stand for, by the `read` @call */
FkStage *fk_tensor_dequantise (const FkCall *call, FkStage *stage);

/* Checks the arguments of the `write` @call that only tensors have. */
gboolean fk_tensor_check_write (const FkCall *call, const FkTraits *traits, GError **error);

/* Completes the output's shape, which has its size, and makes its sink.
 * Returns: the stage that is written; or NULL with @error set */
FkStage *fk_tensor_write (FkContext *context, const FkCall *call, FkStage *stage, GError **error);
