/* An estimate of the time that a GPU takes for a kernel.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * A multiprocessor is limited by the instructions that it issues, by its logic unit, which takes
 * two cycles for each, or by its L1 cache, which serves shared memory too. Device memory limits the
 * whole GPU. With few resident threads, the time that one thread block lives counts instead. */
#pragma once

#include "ir/warp-stores.h"
#include "plan/lanes.h"

/* What one run of a body takes. Instructions count as the machine's, of which some do the work of
 * several in the IR. */
typedef struct {
  double instructions, logic, slow;
  double loads[FK_MAX_SLOTS], rows[FK_MAX_SLOTS]; /* The loads lie in so many rows. */
  double accesses;
  double small_lookups, lookups; /* These loads go to any place of a small table, or a large one. */
  double table_bytes;            /* This is the size of the largest. */
} FkBodyWork;

/* What one warp does for its cells of a pass. */
typedef struct {
  FkBodyWork cell, edge; /* The second is for a block that no cell covers. */
  FkWarpCycles cycles[FK_N_WARP_SHAPES];
  FkWarpStores stores;
  guint registers, length;
  gboolean has_quads;
} FkCellWork;

void fk_cell_work_measure (FkCellWork *work, const FkPass *pass);

/* What one thread block does. It starts as zeros, but for its first three fields. */
typedef struct {
  guint n_threads;
  double n_blocks, shared_bytes;
  double instructions, logic, slow; /* These count for whole warps. */
  double cache_cycles, sectors, lookups, table_bytes;
  double frame_cycles; /* These are the cache's cycles that go to frames. */
  double life;         /* This counts the cycles that the block would take alone. */
  double edge_waits;   /* In a corner of the picture, it waits so often more for memory. */
  double length;       /* The code has so many instructions. */
  double frame_bytes, scratch_bytes; /* The whole launch moves these. */
  guint registers, n_phases;
} FkBlockWork;

/* Adds a phase of @cells of @pass, whose slots are in shared memory if they have a bit in
 * @tile_slots. Without any, the cells are the thread block's own shape. */
void fk_block_work_add (FkBlockWork *block, const FkPass *pass, const FkCellWork *work,
    const guint cells[2], guint32 tile_slots);

/* Returns: whether the main body of @pass manages with the usual number of registers */
gboolean fk_pass_has_usual_registers (const FkPass *pass);

/* Returns: whether a compiler is told to manage with fewer than so many @registers */
gboolean fk_gpu_can_squeeze (guint registers);

/* Returns: how many such blocks a multiprocessor holds */
guint fk_block_work_count_resident (const FkBlockWork *block);

/* Returns: the cycles of a launch of such blocks */
double fk_block_work_estimate (const FkBlockWork *block);
