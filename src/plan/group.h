/* A group: passes that may become the phases of one tiled pass, and what each tile needs of them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/bounds.h"
#include "ir/tiling.h"

typedef struct {
  FkPass *pass;
  FkBounds *edge, *fast;      /* These bound each body's accesses to scratch memory. */
  guint8 slots[FK_MAX_SLOTS]; /* This maps each of the pass's slots to the group's. */
} FkMember;

/* The first member is the pass that is cut into tiles. Each later one writes scratch memory that
 * only earlier ones read, so they run from the last to the first. A memory's writer is a member. */
typedef struct {
  const GArray *buffers; /* FkBuffer: the plan's. */
  FkMember members[FK_MAX_PHASES];
  FkSlot slots[FK_MAX_SLOTS];
  FkTileMemory memories[FK_MAX_SLOTS];
  guint n_members, n_slots, n_memories;
  gboolean has_whole_rows; /* Each member computes all columns of its rows, as on the CPU. */
} FkPassGroup;

/* The cells that each member computes for one tile, by axis. */
typedef struct {
  FkCellRange cells[FK_MAX_PHASES][2];
} FkTileRanges;

/* Grows the @rectangles of the slots of @pass to hold what it loads for @cells, by the bounds of
 * its two bodies. */
void fk_pass_extend_loads (const FkPass *pass, FkBounds *edge, FkBounds *fast,
    const FkCellRange cells[2], FkSpan rectangles[FK_MAX_SLOTS][2]);

void fk_pass_group_init (FkPassGroup *group, const GArray *buffers, FkPass *pass);
void fk_pass_group_clear (FkPassGroup *group);

/* Makes @larger a copy of @group with @writer added. It shares the other members, so either clear
 * it in place of @group, or undo the addition with fk_pass_group_drop_last().
 * Returns: FALSE if there is no room, or if the readers do not follow the writer's items */
gboolean fk_pass_group_add (const FkPassGroup *group, FkPass *writer, FkPassGroup *larger);
void fk_pass_group_drop_last (FkPassGroup *larger);

/* Returns: how many tiles of @size cells cover the grid along @axis */
guint fk_pass_group_count_tiles (const FkPassGroup *group, const guint size[2], FkAxis axis);

FkTileRanges fk_pass_group_find_ranges (
    const FkPassGroup *group, const guint size[2], guint tile_x, guint tile_y);

/* Returns: the bytes in device memory that the group reads and writes: those of scratch memory if
 * @is_scratch is set, and otherwise all others */
double fk_pass_group_count_bytes (const FkPassGroup *group, gboolean is_scratch);

/* Fills @lifetimes with that of each memory. Returns: a bit for each member that needs a barrier */
guint fk_pass_group_find_lifetimes (const FkPassGroup *group, FkLifetime lifetimes[FK_MAX_SLOTS]);

/* Returns: the bytes from row to row where @memory holds @n_cells in each */
guint fk_tile_memory_choose_pitch (const FkTileMemory *memory, guint n_cells);

void fk_tiling_place_memories (FkTiling *tiling);

/* Returns: (transfer full): a tiling that has its phases and memories, but no tiles yet */
FkTiling *fk_pass_group_start_tiling (const FkPassGroup *group);
/* Works out the ranges of every tile, and lays out the memory of one.
 * Returns: (transfer full): a tiling, whose passes stay the caller's until it hands them over */
FkTiling *fk_pass_group_make_tiling (const FkPassGroup *group, const guint size[2]);
/* Frees a tiling that was not given its passes. */
void fk_pass_group_discard_tiling (FkTiling *tiling);

/* The best way that has been found to run a group. It starts as zeros, for a pass on its own. */
typedef struct {
  FkTiling *tiling; /* A GPU's choice has only a size, until it is final. */
  guint size[2];
  guint n_threads;  /* This gives the size of a GPU's thread block. */
  guint registers;  /* Each of its threads needs about so many registers. */
  double time;      /* This is the estimate of a GPU's cost model. */
  double most_time; /* With a longer one, the last member would do better on its own. */
} FkTileChoice;

/* Replaces the tiling of @choice. */
void fk_tile_choice_set (FkTileChoice *choice, FkTiling *tiling);
