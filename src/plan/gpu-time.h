/* An estimate of the time that a GPU takes for a kernel.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * A multiprocessor is limited by the instructions that it issues, by its logic unit, which takes
 * two cycles for each, or by its L1 cache, which serves shared memory too. Device memory limits the
 * whole GPU. With few resident threads, the time that one thread block lives counts instead. */
#pragma once

#include "plan/lanes.h"

/* What one warp does for its cells of a pass. */
typedef struct {
  double instructions, logic;
  double loads[FK_MAX_SLOTS], rows[FK_MAX_SLOTS]; /* The loads lie in so many rows. */
  FkWarpCycles cycles[FK_N_WARP_SHAPES];
  double lookups;     /* These loads go to any place of a large table. */
  double table_bytes; /* This is the size of that table. */
  guint registers;
} FkCellWork;

void fk_cell_work_measure (FkCellWork *work, const FkPass *pass);

/* What one thread block does. It starts as zeros, but for its first three fields. */
typedef struct {
  guint n_threads;
  double n_blocks, shared_bytes;
  double instructions, logic, cache_cycles, rows, lookups, table_bytes;
  double life; /* This counts the cycles that the block would take alone. */
  guint registers;
} FkBlockWork;

/* Adds a phase of @cells, whose slots are in shared memory if they have a bit in @tile_slots. */
void fk_block_work_add (
    FkBlockWork *block, const FkCellWork *work, const guint cells[2], guint32 tile_slots);

/* Returns: how many such blocks a multiprocessor holds */
guint fk_block_work_count_resident (const FkBlockWork *block);

/* Returns: the cycles of a launch of such blocks, which moves @bytes to and from device memory */
double fk_block_work_estimate (const FkBlockWork *block, double bytes);
