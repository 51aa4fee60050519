/* What each primitive must compute, said another way than "ir/eval.h" says it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/ir.h"

typedef struct {
  FkOpcode op;
  FkIrType result, operands[3];
  gint32 imm;
} Primitive;

/* Every arithmetic primitive, some with several types or immediates. */
extern const Primitive primitives[];
extern const guint n_primitives;

/* Returns: the bits of value number @index among those at which arithmetic goes wrong most */
guint32 get_edge_value (FkIrType type, guint index);
guint count_edge_values (FkIrType type);

guint32 apply_formula (const Primitive *primitive, const guint32 operands[3]);
/* All NaNs count as the same. */
gboolean are_same (FkIrType type, guint32 a, guint32 b);
