/* The optimiser's steps for a body that has PRODUCTs.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/quads.h"

#include "ir/builder.h"

guint fk_ir_find_quad_axes (const FkIr *ir)
{
  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++)
    if (in->op == FK_OP_PRODUCT)
      return 1u << in->imm;
  return 0;
}

static gint compare_ranks (gconstpointer left, gconstpointer right, gpointer data)
{
  FkValue v = *(const FkValue *) left, w = *(const FkValue *) right;
  const FkValue *ranks = data;

  return ranks[v] != ranks[w] ? (int) ranks[v] - (int) ranks[w] : (int) v - (int) w;
}

FkIr *fk_ir_drain_products (const FkIr *ir)
{
  g_autofree FkValue *ranks = g_new0 (FkValue, ir->length), *map = g_new0 (FkValue, ir->length);
  g_autofree gboolean *follows = g_new0 (gboolean, ir->length);
  g_autoptr (GArray) order = g_array_new (FALSE, FALSE, sizeof (FkValue));
  FkBuilder *b = fk_builder_new (ir->spans);

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];

    for (guint i = 0; i < FK_MAX_OPERANDS; i++) {
      follows[v] |= follows[in->args[i]];
      ranks[v] = MAX (ranks[v], ranks[in->args[i]]);
    }
    if (in->op != FK_OP_CONST &&
        !(follows[v] && (fk_opcode_is_arithmetic (in->op) || in->op == FK_OP_WORD)))
      ranks[v] = v;
    follows[v] |= in->op == FK_OP_PRODUCT;
    g_array_append_val (order, v);
  }
  g_array_sort_with_data (order, compare_ranks, ranks);
  for (guint i = 0; i < order->len; i++) {
    FkValue v = g_array_index (order, FkValue, i);
    map[v] = fk_ir_copy (b, ir, v, map);
  }
  return fk_builder_finish (b);
}

FkIr *fk_ir_guard_stores (const FkIr *ir)
{
  g_autofree FkValue *map = g_new0 (FkValue, ir->length);
  FkBuilder *b = fk_builder_new (ir->spans);
  FkValue has_cell = fk_ir_op (b, FK_OP_HAS_CELL, 0, 0, 0, 0);

  for (FkValue v = 1; v < ir->length; v++) {
    FkValue condition = ir->code[v].op == FK_OP_STORE ? ir->code[v].args[2] : 0;
    FkValue unguarded = map[condition];

    if (condition)
      map[condition] = fk_ir_both (b, unguarded, has_cell);
    map[v] = fk_ir_copy (b, ir, v, map);
    map[condition] = unguarded;
  }
  return fk_builder_finish (b);
}
