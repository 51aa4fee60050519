/* Keeps a warp's threads out of each other's banks and cache lines.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/tiling.h"

/* Sets each phase's `lane_rows`, and each memory's `is_skewed`, to what costs the fewest cycles of
 * the L1 cache. The caller then skews the memories and their accesses. */
void fk_tiling_arrange_lanes (FkTiling *tiling);

/* Returns: whether few threads idle if they run down @lane_rows at a time of so many @rows */
gboolean fk_lane_rows_fit (guint lane_rows, guint rows);

/* A warp has 32 cells in one row, 8 in each of four, or 4 in each of eight. */
#define FK_N_WARP_SHAPES 3

static inline guint fk_warp_shape_count_rows (guint shape)
{
  return shape > 0 ? 2u << shape : 1;
}

/* The cycles of the L1 cache that a warp takes for each slot, by where that slot lies. */
typedef struct {
  double in_frame[FK_MAX_SLOTS], in_tile[FK_MAX_SLOTS];
} FkWarpCycles;

/* Fills @cycles for the placed @ir, before the size of its tiles is known. */
void fk_ir_count_warp_cycles (const FkIr *ir, FkWarpCycles cycles[FK_N_WARP_SHAPES]);
