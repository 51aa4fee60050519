/* Finds the loop that each instruction belongs to.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/ir.h"
#include "plan/costs.h"

#define MAX_DEPTH 64

FkValue *fk_ir_find_loops (const FkIr *ir)
{
  FkValue *loops = g_new0 (FkValue, ir->length), open[MAX_DEPTH];
  /* A mask has a bit for the depth of each loop that a value, or a loop's body, varies with. */
  g_autofree guint64 *masks = g_new0 (guint64, ir->length);
  guint64 bodies[MAX_DEPTH];
  guint depth = 0;

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];

    for (guint i = 0; i < FK_MAX_OPERANDS; i++)
      masks[v] |= masks[in->args[i]];
    if (in->op == FK_OP_LOOP) {
      g_assert (depth < MAX_DEPTH);
      masks[v] |= G_GUINT64_CONSTANT (1) << depth;
      bodies[depth] = masks[v];
      open[depth++] = v;
    } else if (in->op == FK_OP_NEXT) {
      g_assert (depth > 0);
      bodies[depth - 1] |= masks[v];
    } else if (in->op == FK_OP_END && ir->code[in->args[0]].op == FK_OP_LOOP) {
      g_assert (depth > 0);
      depth--;
      masks[v] = bodies[depth] & ~(G_GUINT64_CONSTANT (1) << depth);
    }
    if (masks[v])
      loops[v] = open[g_bit_storage (masks[v]) - 1];
  }
  return loops;
}

double *fk_ir_count_repeats (const FkIr *ir)
{
  double *repeats = g_new (double, ir->length), current = 1;

  for (FkValue v = 0; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    repeats[v] = current;
    if (in->op == FK_OP_LOOP)
      current *= CLAMP (ir->facts[in->args[0]].high, 1, FK_MOST_COUNTED_ITERATIONS);
    else if (in->op == FK_OP_END)
      current = repeats[in->args[0]];
  }
  return repeats;
}

double fk_ir_count_executed (const FkIr *ir)
{
  g_autofree double *repeats = fk_ir_count_repeats (ir);
  double total = 0;

  for (FkValue v = 1; v < ir->length; v++)
    total += ir->code[v].op == FK_OP_CONST || ir->code[v].op == FK_OP_WORD ? 0 : repeats[v];
  return total;
}
