/* Skewing: gaps in the rows of a tile, which move threads at a wide stride into different banks.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/ir.h"

/* A gap follows each run of bytes. No aligned access spans two runs. */
#define FK_SKEW_RUN_BYTES 128
#define FK_SKEW_GAP_BYTES 16

static inline gint64 fk_skew (gint64 column)
{
  return column + column / FK_SKEW_RUN_BYTES * FK_SKEW_GAP_BYTES;
}

/* Returns: whether skewing @slot costs the placed @ir only a few instructions, because each of its
 * accesses there lies a constant distance from one of a few columns */
gboolean fk_ir_is_cheap_to_skew (const FkIr *ir, guint slot);

/* Returns: the placed @ir, with fk_skew() applied to each column of the slots with a bit set */
FkIr *fk_ir_skew (const FkIr *ir, guint32 slots);
