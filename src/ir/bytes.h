/* Words that are put together from the bytes of others.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/builder.h"

typedef struct {
  FkValue word; /* The byte comes from this word, or is zero if there is none. */
  guint index;
} FkByte;

/* Returns: the word that has @bytes, lowest first, by as few PERMUTEs as its sources allow */
FkValue fk_ir_gather_bytes (FkBuilder *b, const FkByte bytes[4]);

/* Returns: @v by PERMUTEs, if it deposits whole bytes of other words; else @v */
FkValue fk_ir_permute_deposits (FkBuilder *b, FkValue v);
