/* The order in which a warp's threads take the cells of a phase.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/tiling.h"

/* Returns: the `lane_rows` of @phase that costs the fewest trips to shared and device memory. The
 * tiling's memory must be laid out. */
guint fk_choose_lane_rows (const FkTiling *tiling, guint phase);
