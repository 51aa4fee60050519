/* Tiles for a GPU: a thread block for each, with its halo in shared memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/schedule.h"
#include "plan/group.h"

/* @choice is that of @group without its last member.
 * Returns: whether that member is better fused, in which case @choice is now for all of @group */
gboolean fk_choose_gpu_tiles (
    const FkPassGroup *group, const FkSchedule *schedule, FkTileChoice *choice);

/* Completes the final @choice for @group: its barriers, its threads, and their order in a phase. */
void fk_lay_out_gpu_tiles (const FkPassGroup *group, const FkTileChoice *choice);
