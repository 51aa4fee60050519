/* The entries of a 3D colour table in fewer bytes, so that a lookup stays in the first cache.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "file/cube.h"
#include "stage/stage.h"

/* Channel c of an entry is low[c] + step[c] * code + slope[c] * point, where the point is its place
 * in the grid along that channel's axis. */
typedef struct {
  GBytes *words; /* This is NULL if the grid is not packed. */
  guint entry_words;
  /* If these are not zeros, a channel's code is so many low bits of the one word. The channels with
   * fewer serve as its fine part. */
  guint bits[3];
  gboolean has_denormals;    /* Such codes are then read as multiples of the least float. */
  gboolean has_dot_products; /* One of those finds a place faster than a shift and a product. */
  double low[3], step[3], slope[3];
} FkPackedGrid;

/* Packs the grid of @cube so that no entry is off by more than 0.01 levels of 255, or by more than
 * 0.08 if it @may_be_coarse. Tell it whether its reader @has_whole_weights, which cannot underflow.
 */
FkPackedGrid fk_packed_grid_new (
    FkGraph *graph, const FkCube *cube, gboolean may_be_coarse, gboolean has_whole_weights);

/* Returns: how many places an entry takes. One of a single word has a place for each byte, so that
 * adding a step to its place leaves nothing to multiply. */
static inline guint fk_packed_grid_get_unit (const FkPackedGrid *grid)
{
  return grid->entry_words == 1 ? sizeof (guint32) : 1;
}

/* Returns: as a float, the code of channel @c in the entry at @place. A cell's diagonal of zeros
 * follows the last entry, so that what is known of a place may reach as far. */
FkValue fk_packed_grid_read (
    FkLowering *lowering, const FkPackedGrid *grid, FkValue place, guint c);

/* A sum of codes, whose weights add up to `total`. It stands for a place that counts from `lift`.
 */
typedef struct {
  FkValue codes;
  double total;
  FkValue place;
  double lift;
} FkGridSum;

/* Returns: channel @c, with @white for 1 */
FkValue fk_packed_grid_decode (
    FkBuilder *b, const FkPackedGrid *grid, guint c, const FkGridSum *sum, double white);
