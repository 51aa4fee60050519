/* Finds values that are computed alike from numbers of 16 bits, and matches them two by two.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/ir.h"

/* A narrow value is a whole number of grains, from a range of 16 bits. */
typedef enum {
  FK_TWIN_NONE,
  FK_TWIN_CONSTANT,
  FK_TWIN_LEAF,      /* This narrow float is neither a constant nor an operation. */
  FK_TWIN_OPERATION, /* This is a narrow sum, extreme, choice or rounding of narrow values. */
} FkTwinKind;

typedef struct {
  FkTwinKind kind;
  /* The operands are so ordered that those of values that are computed alike correspond. The
   * factor of a product is second. */
  FkValue args[3];
  /* If given, the value is to be taken from a word that has these two in its halves. */
  FkValue pair[2];
} FkTwin;

/* Returns: (transfer full) (nullable): an entry for each value; NULL if none has found a twin */
FkTwin *fk_ir_find_twins (const FkIr *ir);

/* Returns: the FIELD that the leaf @v converts, but for a constant that is added, if that lies in
 * one half of a word; else NULL */
const FkInstruction *fk_ir_get_leaf_field (const FkIr *ir, FkValue v);
