/* Tiles for a GPU: a thread block for each, with its halo in shared memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/schedule.h"
#include "plan/group.h"

/* Remembers what it has found out about each pass and each group, by their code. */
typedef struct FkGpuEstimator FkGpuEstimator;

FkGpuEstimator *fk_gpu_estimator_new (const FkGpuLimits *limits);
void fk_gpu_estimator_free (FkGpuEstimator *estimator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkGpuEstimator, fk_gpu_estimator_free)

/* Returns: how many instructions it has worked out the ranges of so far, which is most of its time
 */
double fk_gpu_estimator_get_effort (const FkGpuEstimator *estimator);

/* Returns: the cycles of @pass as a launch of its own */
double fk_estimate_gpu_pass (const GArray *buffers, FkPass *pass, FkGpuEstimator *estimator);

/* Returns: those that it needs at least, for what it reads and writes of inputs and outputs */
double fk_estimate_gpu_transfers (const GArray *buffers, FkPass *pass);

/* @choice is that of @group without its last member.
 * Returns: whether that member is better fused, in which case @choice is now for all of @group */
gboolean fk_choose_gpu_tiles (const FkPassGroup *group, const FkSchedule *schedule,
    FkGpuEstimator *estimator, FkTileChoice *choice);

/* Gives the final @choice for @group its tiling, with the order of the threads in each phase.
 * Returns: FALSE if the tiles at the picture's edges do not fit into shared memory */
gboolean fk_lay_out_gpu_tiles (const FkPassGroup *group, const FkSchedule *schedule,
    FkGpuEstimator *estimator, FkTileChoice *choice);
