/* Tiles for the CPU: strips of whole rows, whose halo rolls on from one strip to the next.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/schedule.h"
#include "plan/group.h"

/* @choice is that of @group without its last member.
 * Returns: whether that member is better fused, in which case @choice is now for all of @group */
gboolean fk_choose_cpu_tiles (
    const FkPassGroup *group, const FkSchedule *schedule, FkTileChoice *choice);
