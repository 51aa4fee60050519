/* Stores that the threads of an NVIDIA warp make together.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * Where a cell's row takes several stores, each of them writes a part of many sectors, and the L2
 * cache sets the pace. So a warp passes its rows through shared memory, and each store then writes
 * neighbouring pieces. In a frame of any alignment, those are the aligned words of the row. */
#pragma once

#include "ir/pass.h"

#define FK_WARP_THREADS 32
#define FK_MAX_WARP_PIECES 16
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

/* Returns: the shared memory that a thread block of @pass needs for them; zero if there are none */
guint fk_warp_stores_count_bytes (const FkPass *pass);
