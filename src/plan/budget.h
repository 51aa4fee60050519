/* Keeps the time that a GPU's compiler needs for a plan to some seconds.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/plan.h"

/* A plan with too much code loses fast bodies, and if that is not enough its passes are
 * interpreted. Only a GPU's back end can run it afterwards. */
void fk_plan_keep_to_budget (FkPlan *plan);
