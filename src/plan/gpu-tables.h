/* Chooses the tables that a GPU's pass copies into shared memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/pass.h"
#include "ir/schedule.h"

/* Call this once the tiles of @pass are laid out. One without tiles may get larger thread blocks.
 */
void fk_pass_share_tables (FkPass *pass, gsize buffer_bytes, const FkSchedule *schedule);

/* Returns: whether @pass could have persistent thread blocks, if it stays without tiles */
gboolean fk_pass_may_be_persistent (const FkPass *pass);
