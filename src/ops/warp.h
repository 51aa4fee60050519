/* What the ops share that move pixels by a formula.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/numbers.h"
#include "stage/warp.h"

extern const char *const fk_warp_filter_names[];
FkFilterKind fk_call_get_warp_filter (const FkCall *call, const FkStage *source);

#define FK_SAMPLING_PARAMS                                        \
  { "filter", FK_PARAM_CHOICE, .choices = fk_warp_filter_names }, \
      { "border", FK_PARAM_CHOICE, .choices = fk_border_names },  \
  {                                                               \
    "fill", FK_PARAM_NUMBERS, FK_PARAM_NAMED, "0"                 \
  }

/* Completes @warp by the FK_SAMPLING_PARAMS of @call, and applies it. @to_source is the matrix that
 * it locates by, or NULL if there is none. */
FkStage *fk_apply_warp (FkContext *context, const FkCall *call, FkStage *source, FkWarp warp,
    const double to_source[9], GError **error);
