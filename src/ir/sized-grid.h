/* The grid of a general pass for one frame. It lies in that frame's record, where a GPU reads it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/tiling.h"

/* The quotient of a number n by `value` is the upper word of 2 * n * `inverse`, provided that n
 * times `value` is below 2^31. */
typedef struct {
  guint32 value, inverse;
} FkDivisor;

static inline FkDivisor fk_divisor_new (guint32 value)
{
  return (FkDivisor){ value, G_MAXINT32 / MAX (value, 1) + 1 };
}

/* A pass that has no tiles is its own only phase. The first five fields are as in FkPass. */
typedef struct {
  guint32 width, height;
  guint32 first_cell_x, end_cell_x, end_cell_y;
  /* The rest is for tiles. */
  guint32 ranges[2];  /* Here in the record is an FkCellRange for each column or row of tiles. */
  guint32 most_cells; /* The longest of those ranges span so many cells together, */
  FkDivisor most_columns; /* in rows of this many. */
  guint32 most_rows, unused;
} FkSizedPhase;

/* The first three fields are as in FkTileMemory. */
typedef struct {
  guint32 offset_bytes, pitch_bytes, row_bytes, unused;
} FkSizedMemory;

typedef struct {
  guint32 items;
  guint32 n_edge_thread_blocks; /* Without tiles, a GPU's first ones take the edge blocks. */
  FkDivisor columns;            /* Those of cells, or the tiles, lie in rows of this many. */
  FkDivisor block_columns;  /* So do the thread blocks of an unaligned frame that has no tiles. */
  guint32 thread_blocks[2]; /* These are for an unaligned frame and for an aligned one. */
  guint32 tile_rows, shared_bytes, unused[2];
  FkSizedPhase phases[]; /* An FkSizedMemory for each memory follows them. */
} FkSizedGrid;

/* Returns: the offset in the grid of memory number @index, which may be one past the last */
static inline guint fk_sized_grid_locate_memory (const FkPass *pass, guint index)
{
  return sizeof (FkSizedGrid) + fk_pass_count_phases (pass) * sizeof (FkSizedPhase) +
      index * sizeof (FkSizedMemory);
}

static inline const FkSizedGrid *fk_pass_find_grid (const FkPass *pass, const guint8 *record)
{
  return (gconstpointer) (record + pass->grid_offset_bytes);
}

static inline const FkSizedMemory *fk_pass_find_memories (const FkPass *pass, const guint8 *record)
{
  return (gconstpointer) (record + pass->grid_offset_bytes + fk_sized_grid_locate_memory (pass, 0));
}

static inline const FkCellRange *fk_sized_phase_find_ranges (
    const FkSizedPhase *phase, FkAxis axis, const guint8 *record)
{
  return (gconstpointer) (record + phase->ranges[axis]);
}
