/* Stores that the threads of an NVIDIA warp make together.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * Where a cell's row takes several stores, each of them writes a part of many sectors, and the L2
 * cache sets the pace. So a warp passes its rows through shared memory, and each store then writes
 * neighbouring pieces. In a frame of any alignment, those are the aligned words of the row. */
#pragma once

#include "ir/pass.h"

#define FK_MAX_WARP_PIECES 16
#define FK_WIDEST_WARP_PIECE 16
/* The words of so many threads start at a multiple of 16 bytes. */
#define FK_LEAST_SEGMENT_LANES 4

/* STOREs of equal size that make up a row of a cell. They are made where the last stands. */
typedef struct {
  FkValue pieces[FK_MAX_WARP_PIECES]; /* The pieces run from left to right. */
  guint n_pieces, piece_bytes;
  FkValue last;
} FkWarpStore;

/* Returns: whether the STORE @v of the fast body of @pass is a piece of one */
gboolean fk_warp_store_find (const FkPass *pass, FkValue v, FkWarpStore *store);

/* All such stores of one thread. */
typedef struct {
  guint32 slots; /* They go to the slots that have a bit here. */
  guint n_rows, bytes;
  guint longest_row_bytes; /* The thread needs so much shared memory. */
  gboolean is_loose, are_narrow;
} FkWarpStores;

FkWarpStores fk_warp_stores_survey (const FkPass *pass);

/* Threads run down @lane_rows rows, and then along rows of @width cells. Returns: how many lanes
 * with neighbouring cells make @stores together, which is zero if each makes its own */
guint fk_warp_stores_count_lanes (const FkWarpStores *stores, guint width, guint lane_rows);
/* The same for the last phase of a tile, which has @shared_bytes besides. */
guint fk_warp_stores_count_tile_lanes (
    const FkWarpStores *stores, guint n_threads, guint width, guint lane_rows, double shared_bytes);

/* Returns: about how many sectors of 32 bytes a warp's @stores touch, made by so many @lanes */
double fk_warp_stores_count_sectors (const FkWarpStores *stores, guint lanes);
