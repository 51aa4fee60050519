/* Tiles: a pass that also runs the passes which feed it, one piece of the picture at a time.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * The grid of the pass is cut into tiles. For each tile, every phase computes the rectangle of its
 * own grid that the later phases read, halo included, into memory that holds only that much: shared
 * memory on a GPU, and rolling rows for each thread on the CPU. A phase's IR addresses that memory
 * as if it were the whole frame, so it is the same with tiles and without. */
#pragma once

#include "ir/pass.h"

#define FK_MAX_PHASES 12
#define FK_MAX_PREFETCHES 4
#define FK_TILE_ALIGNMENT 16
#define FK_MAX_SHARED_BYTES 49152 /* Every GPU gives a thread block this much by default. */

/* The cells from `first` up to `end` along one axis. The last cell of a grid may be cut short, and
 * in a pass without a fast body each block is a cell. */
typedef struct {
  guint16 first, end;
} FkCellRange;

/* Tile (x, y) has the entry start + x * steps[0] + y * steps[1] in a tiling's ranges. */
typedef struct {
  guint start, steps[2];
} FkRangeIndex;

typedef struct {
  guint8 slots[FK_MAX_SLOTS]; /* This maps each of the phase's slots to the tiled pass's. */
  guint n_slots;
  FkRangeIndex ranges[2]; /* Each axis has its own ranges. */
  guint most_cells[2];    /* The longest of those ranges has so many cells. */
  /* On a GPU, neighbouring threads run down this many rows of cells before they go along them. */
  guint lane_rows;
  guint first_thread;     /* This thread takes the first cell, so that idle warps start at once. */
  gboolean needs_barrier; /* All threads must finish the earlier phases first. */
} FkPhase;

/* Barriers cut a tile's phases into periods. A memory is in use from the first of these to the
 * last.
 */
typedef struct {
  guint first, last;
} FkLifetime;

/* This memory stands for one plane of a scratch buffer. Each pair of numbers counts bytes along a
 * row, and then rows. It starts at the writer's first cell, rounded down to FK_TILE_ALIGNMENT
 * bytes. */
typedef struct {
  guint slot;       /* This is a slot of the tiled pass, which the launch gives no address. */
  guint writer;     /* The phase with this number writes the memory. */
  gint32 origin[2]; /* Cell (0, 0) of the writer lies here in the plane. */
  gint32 cell[2];   /* The writer's cells have this size. */
  gint32 item_rows;
  /* If this is set, its rows have the gaps of "ir/skew.h". Its sizes along a row then include
   * those, and its origin is a little further left. */
  gboolean is_skewed;
  guint row_bytes;                 /* A row of the whole plane is this long. */
  guint offset_bytes, pitch_bytes; /* These place the tile in a GPU's shared memory. */
  FkLifetime lifetime;             /* Memories whose lifetimes do not meet may overlap there. */
} FkTileMemory;

/* A GPU's thread blocks start in waves, and those of one wave wait for memory together. So once a
 * tile has its own samples, it asks for a share of those that the next wave will read. */
typedef struct {
  guint slot; /* This is a slot of the tiled pass. */
  FkSpan rows;
  guint most_stride_bytes; /* With a longer stride, too much of each row would be of no use. */
} FkPrefetch;

struct FkTiling {
  guint size[2];   /* A tile has so many cells of the last phase. */
  guint counts[2]; /* One item has so many tiles along each axis. */
  guint n_phases, n_memories;
  FkPhase phases[FK_MAX_PHASES];
  FkTileMemory memories[FK_MAX_SLOTS];
  guint shared_bytes;    /* The memories of one tile take so much together. */
  guint resident_blocks; /* So many thread blocks should fit a multiprocessor, unless it is zero. */
  FkPrefetch prefetches[FK_MAX_PREFETCHES];
  guint n_prefetches, rows_ahead; /* The next wave starts so many rows of tiles later. */
  guint table_offset_bytes;       /* A GPU finds the ranges here in the buffer of tables. */

  /* The last is the tiled pass itself, and the tiling owns the others. */
  FkPass *passes[FK_MAX_PHASES];
  GArray *ranges; /* FkCellRange */
};

/* A pass without tiles is its own only phase. */
static inline guint fk_pass_count_phases (const FkPass *pass)
{
  return pass->tiling ? pass->tiling->n_phases : 1;
}

static inline const FkPass *fk_pass_get_phase (const FkPass *pass, guint index)
{
  return pass->tiling ? pass->tiling->passes[index] : pass;
}

void fk_tiling_free (FkTiling *tiling);
void fk_tiling_hash (const FkTiling *tiling, GChecksum *checksum);

FkCellRange fk_tiling_get_range (
    const FkTiling *tiling, guint phase, FkAxis axis, guint tile_x, guint tile_y);

/* Returns: the rows of cells of @phase that @tile_rows need, where phases compute whole rows */
FkCellRange fk_tiling_find_rows (const FkTiling *tiling, guint phase, FkSpan tile_rows);

/* Returns: (nullable): the memory behind @slot of the tiled pass, unless it is an ordinary slot */
const FkTileMemory *fk_tiling_find_memory (const FkTiling *tiling, guint slot);
