/* Tiles for a GPU: a thread block for each, with its halo in shared memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/schedule.h"
#include "plan/group.h"

/* Returns: a table in which the estimates remember what they have measured of each pass */
GHashTable *fk_gpu_works_new (void);

/* Returns: the cycles of @pass as a launch of its own */
double fk_estimate_gpu_pass (const GArray *buffers, FkPass *pass, GHashTable *works);

/* @choice is that of @group without its last member.
 * Returns: whether that member is better fused, in which case @choice is now for all of @group */
gboolean fk_choose_gpu_tiles (
    const FkPassGroup *group, const FkSchedule *schedule, GHashTable *works, FkTileChoice *choice);

/* Completes the final @choice for @group: its threads, and their order in a phase. */
void fk_lay_out_gpu_tiles (const FkPassGroup *group, const FkTileChoice *choice);
