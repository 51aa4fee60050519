/* Fusion: passes that hand each other scratch memory become the phases of one tiled pass.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/tables.h"
#include "plan/gpu-tiles.h"
#include "plan/plan.h"

/* Takes the passes that it fuses out of the plan's list, and turns the buffers between them into
 * tiles. The tilings put their ranges in @tables. */
void fk_plan_fuse_passes (FkPlan *plan, FkTables *tables);

/* Returns: the cycles that a GPU would take for @plan once it is fused, which this does not do */
double fk_plan_estimate_gpu_time (FkPlan *plan, FkGpuEstimator *estimator);
