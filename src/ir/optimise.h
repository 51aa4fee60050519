/* The optimiser's steps, in the order that they run. None changes a computed bit.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/pass.h"
#include "ir/tables.h"

/* Returns: the columns of @ir, less a few at either end if that makes clamps idle. A body that is
 * built for those alone has regular loads. */
FkSpan fk_ir_find_interior (const FkIr *ir);

/* Joins loops, which then share their loads and wait for memory together.
 * Returns: (nullable): %NULL if there are none to join */
FkIr *fk_ir_fuse_loops (const FkIr *ir);

/* How many different columns of pictures the loads of a body read. */
typedef struct {
  guint regular; /* These grow by a constant from one column of the body to the next. */
  guint gathered;
} FkLoadCount;

FkLoadCount fk_ir_count_loads (const FkIr *ir);

/* Moves the constants that are subtracted from samples to the results of their exact sums. */
FkIr *fk_ir_defer_offsets (const FkIr *ir);

/* Replaces what depends on a single byte, and takes @least_cost instructions in a row to work out,
 * by a table with an entry for each value of that byte. If it @pairs, two floats that depend on
 * the same byte lie side by side, where one load gets both.
 * Returns: (nullable): %NULL if there is nothing to replace */
FkIr *fk_ir_tabulate (const FkIr *ir, FkTables *tables, guint least_cost, gboolean pairs);

typedef struct {
  gsize row_bytes; /* No access is widened past these. */
  /* This is the size of the widest access, which must be aligned. If it is zero, accesses need no
   * alignment, loads stop at 4 bytes and a store may also have 12. */
  guint alignment;
  gboolean is_loose; /* That holds only from the start of a row, which may lie anywhere. */
  /* The row's length is not known. An access that is not aligned then ends where a narrow one does.
   */
  gboolean is_open;
} FkSlotLimits;

/* Merges neighbouring loads, and neighbouring stores. */
FkIr *fk_ir_widen (const FkIr *ir, const FkSlotLimits limits[FK_MAX_SLOTS]);

/* Loads bytes that lie side by side from a column of any alignment as aligned words.
 * Returns: (nullable): %NULL if there are none */
FkIr *fk_ir_realign (const FkIr *ir, const FkSlotLimits limits[FK_MAX_SLOTS]);

/* Computes numbers of 16 bits two at a time, in the halves of a word, where both are computed
 * alike. On a GPU that @compares_halves of any size, extremes of bytes are those of the upper bytes
 * of the halves. Returns: (nullable): %NULL if that saves too little */
FkIr *fk_ir_pair (const FkIr *ir, gboolean compares_halves);

/* Moves constant factors through sums, into the products that follow those.
 * Returns: (nullable): %NULL if that saves nothing */
FkIr *fk_ir_sink_scales (const FkIr *ir);

/* Puts each instruction in its region: outside every loop that it does not depend on, and inside
 * an `if` where only a MERGE needs it. Back ends take only placed IR. */
FkIr *fk_ir_place (const FkIr *ir);

/* Reorders placed IR within its regions so that, where it can, a float is not used until @latency
 * instructions later. The result's facts have no affine forms to rely on. */
FkIr *fk_ir_interleave (const FkIr *ir, guint latency);
