/* Chooses what a GPU's tiles fetch into the L2 cache for later tiles.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/plan.h"

/* Fills in the prefetches of the tiling of @pass, if it has one. */
void fk_pass_plan_prefetches (FkPass *pass, const FkPlan *plan);
