/* Runs of ops that change each channel by itself, and cost more than a table would.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"

/* Each op is applied between these two, which return @stage itself unless a run starts or ends.
 * Only the last run before an output of 8 bits counts, since a table's precision is rough. */
FkStage *fk_curves_enter (FkContext *context, const FkCall *call, FkStage *stage);
FkStage *fk_curves_leave (FkContext *context, const FkCall *call, FkStage *stage);
