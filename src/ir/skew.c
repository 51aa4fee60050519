/* Rewrites the columns of a body's accesses, so that as much as possible stays a constant offset.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/skew.h"

#include "ir/builder.h"
#include "ir/integers.h"
#include "ir/optimise.h"
#include "plan/costs.h"

static gboolean accesses (const FkInstruction *in, guint32 slots)
{
  return (in->op == FK_OP_LOAD || in->op == FK_OP_STORE) && slots >> in->slot & 1;
}

/* Whole runs keep their distance, and so do the bytes below the column's own alignment.
 * Returns: the rest of the offset of @in, which may or may not carry it over a gap */
static gint32 find_crossing_part (const FkIr *ir, const FkInstruction *in)
{
  const FkFacts *column = &ir->facts[in->args[1]];
  guint alignment = fk_alignment_of ((guint32) column->scale, FK_SKEW_RUN_BYTES);
  return in->imm & (FK_SKEW_RUN_BYTES - 1) & -(gint32) alignment;
}

gboolean fk_ir_is_cheap_to_skew (const FkIr *ir, guint slot)
{
  g_autofree guint8 *is_seen = g_new0 (guint8, (gsize) ir->length * FK_SKEW_RUN_BYTES);
  guint n_columns = 0;

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++) {
    if (!accesses (in, 1u << slot))
      continue;
    guint8 *seen = &is_seen[(gsize) in->args[1] * FK_SKEW_RUN_BYTES + find_crossing_part (ir, in)];
    n_columns += !*seen;
    *seen = TRUE;
  }
  return n_columns <= FK_GPU_MOST_SKEWED_COLUMNS;
}

static FkValue skew_access (FkBuilder *b, const FkIr *ir, FkValue v, const FkValue *map)
{
  FkInstruction in = ir->code[v];
  gint32 crossing = find_crossing_part (ir, &in);
  gint32 runs = (gint32) fk_floor_div (in.imm, FK_SKEW_RUN_BYTES);

  for (guint i = 0; i < FK_MAX_OPERANDS; i++)
    in.args[i] = map[in.args[i]];
  FkValue run = fk_ir_floor_div (b, fk_ir_affine (b, in.args[1], 1, crossing), FK_SKEW_RUN_BYTES);
  in.args[1] = fk_ir_iadd (b, in.args[1], fk_ir_affine (b, run, FK_SKEW_GAP_BYTES, 0));
  in.imm += runs * FK_SKEW_GAP_BYTES;
  return fk_ir_emit (b, in);
}

FkIr *fk_ir_skew (const FkIr *ir, guint32 slots)
{
  g_autofree FkValue *map = g_new0 (FkValue, ir->length);
  FkBuilder *b = fk_builder_new (ir->spans);

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    gboolean marks_if =
        in->op == FK_OP_IF || (in->op == FK_OP_END && ir->code[in->args[0]].op == FK_OP_IF);

    fk_builder_set_origin (b, ir->facts[v].origin);
    if (!marks_if)
      map[v] = accesses (in, slots) ? skew_access (b, ir, v, map) : fk_ir_copy (b, ir, v, map);
  }
  g_autoptr (FkIr) skewed = fk_builder_finish (b);
  return fk_ir_place (skewed);
}
