/* Quick hashes of IR, for finding what an estimate has seen before.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/tables.h"

static inline guint64 fk_fingerprint_add (guint64 hash, guint64 word)
{
  hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
  return hash ^ hash >> 29;
}

/* @ir may be NULL. Where its tables lie makes no difference. */
static inline guint64 fk_fingerprint_add_ir (guint64 hash, const FkIr *ir)
{
  for (FkAxis axis = 0; ir && axis < FK_N_AXES; axis++) {
    hash = fk_fingerprint_add (
        hash, (guint32) ir->spans[axis].first | (guint64) ir->spans[axis].last << 32);
  }
  for (FkValue v = 1; ir && v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    guint32 imm = in->op == FK_OP_LOAD && in->slot == FK_SLOT_TABLES ? 0 : (guint32) in->imm;
    hash = fk_fingerprint_add (
        hash, in->args[0] | (guint64) in->args[1] << 20 | (guint64) in->args[2] << 40);
    hash = fk_fingerprint_add (
        hash, (guint64) imm << 32 | (guint32) (in->op | in->slot << 8 | in->bytes << 16));
  }
  return hash;
}
