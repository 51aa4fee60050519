/* Tables that a GPU's thread block copies into shared memory before it starts.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * There an address has 32 bits, and lanes that read different cache lines need not wait for each
 * other. A table may also have each entry repeated across a whole row of the banks. Each lane then
 * reads the copy in its own banks, so a warp's lookups never conflict. The IR still loads from the
 * buffer of tables, and a back end may leave it at that. */
#pragma once

#include "ir/pass.h"

#define FK_BANK_ROW_BYTES 128
/* A table that is not repeated is made of such aligned pieces. */
#define FK_SHARED_PIECE_BYTES 16

/* Returns: whether @in is a LOAD from the buffer of tables with a known range. @read is then that
 * range, with the size of its entries if they could be repeated. */
gboolean fk_ir_looks_up (const FkIr *ir, const FkInstruction *in, FkSharedTable *read);

/* Returns: the shared memory that @table takes, which is whole rows of the banks */
guint fk_shared_table_count_bytes (const FkSharedTable *table);
guint fk_pass_count_shared_table_bytes (const FkPass *pass);

/* A lane reads so many bytes after the start of the shared tables: the index, shifted to the right
 * and times the step, plus the offset, plus (lane * entry_bytes) % FK_BANK_ROW_BYTES. */
typedef struct {
  FkValue index;
  gint32 step_bytes, offset_bytes;
  guint entry_bytes, shift;
} FkSharedLookup;

/* Returns: whether one of the shared tables of @pass, which may be %NULL, has all that @in may read
 */
gboolean fk_pass_find_shared_lookup (
    const FkPass *pass, const FkIr *ir, const FkInstruction *in, FkSharedLookup *lookup);
