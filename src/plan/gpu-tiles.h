/* Tiles for a GPU: a thread block for each, with its halo in shared memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/schedule.h"
#include "plan/group.h"

/* Returns: a table in which the estimates remember what they have measured of each pass */
GHashTable *fk_gpu_works_new (void);

/* Returns: the cycles of @pass as a launch of its own */
double fk_estimate_gpu_pass (const GArray *buffers, FkPass *pass, GHashTable *works);

/* Returns: those that it needs at least, for what it reads and writes of inputs and outputs */
double fk_estimate_gpu_transfers (const GArray *buffers, FkPass *pass);

/* @choice is that of @group without its last member.
 * Returns: whether that member is better fused, in which case @choice is now for all of @group */
gboolean fk_choose_gpu_tiles (
    const FkPassGroup *group, const FkSchedule *schedule, GHashTable *works, FkTileChoice *choice);

/* Gives the final @choice for @group its tiling, with the order of the threads in each phase.
 * Returns: FALSE if the tiles at the picture's edges do not fit into shared memory */
gboolean fk_lay_out_gpu_tiles (
    const FkPassGroup *group, const FkSchedule *schedule, GHashTable *works, FkTileChoice *choice);
