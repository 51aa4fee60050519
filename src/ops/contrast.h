/* How ops that look at a histogram see a picture's numbers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"
#include "stage/levels.h"

/* Returns: the levels that all samples of @source are sure to lie on; or levels without bits */
FkLevels fk_call_find_exact_levels (
    const FkContext *context, const FkCall *call, const FkStage *source);
