/* Keeps the time that a GPU's compiler needs for a plan to some seconds.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/plan.h"

/* Returns: whether a GPU compiles all of @plan, even if no two passes share their code */
gboolean fk_plan_is_within_budget (const FkPlan *plan);

/* A plan with too much code loses fast bodies. If that is not enough its taps become loops, and at
 * last its passes are interpreted. Takes @plan. Returns: one that only a GPU's back end can run */
FkPlan *fk_plan_keep_to_budget (FkPlan *plan);
