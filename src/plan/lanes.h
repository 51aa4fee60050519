/* Keeps a warp's threads out of each other's banks and cache lines.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/tiling.h"

/* Sets each phase's `lane_rows`, and each memory's `is_skewed`, to what costs the fewest cycles of
 * the L1 cache. The caller then skews the memories and their accesses. */
void fk_tiling_arrange_lanes (FkTiling *tiling);

/* Returns: whether few threads idle if they run down @lane_rows at a time of so many @rows */
gboolean fk_lane_rows_fit (guint lane_rows, guint rows);

/* A warp of shape i has its cells in 2^i rows. */
#define FK_N_WARP_SHAPES 4

/* What a warp asks of the caches. The first two count cycles of the L1 cache for each slot, by
 * where that slot lies. */
typedef struct {
  double in_frame[FK_MAX_SLOTS], in_tile[FK_MAX_SLOTS];
  double sectors[FK_MAX_SLOTS]; /* Its stores to a frame touch so many, if each is made alone. */
} FkWarpCycles;

/* Fills @cycles for the main body of @pass, before the size of its tiles is known. */
void fk_pass_count_warp_cycles (const FkPass *pass, FkWarpCycles cycles[FK_N_WARP_SHAPES]);
