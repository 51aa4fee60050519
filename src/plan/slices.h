/* Slices: where a GPU cannot keep a stage in tiles, its passes take turns at a few hundred rows.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/plan.h"

/* Cuts passes that share much scratch memory into slices, so that this memory does not grow with
 * the frame. Such passes then follow each other in @plan. */
void fk_plan_slice_passes (FkPlan *plan);
