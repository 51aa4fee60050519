/* Keeps a warp's threads out of each other's banks and cache lines.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/tiling.h"

/* Sets each phase's `lane_rows`, and each memory's `is_skewed`, to what costs the fewest cycles of
 * the L1 cache. The caller then skews the memories and their accesses. */
void fk_tiling_arrange_lanes (FkTiling *tiling);
