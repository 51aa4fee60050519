/* Constants that repeat along a row, such as a factor for each channel of interleaved samples.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm-lanes.h"
#include "ir/eval.h"

void fk_lanes_work_out_pattern (const FkLanes *l, FkValue v)
{
  const FkInstruction *in = &l->ir->code[v];
  guint period = l->types[v].period;
  gboolean is_phase = l->ir->code[in->args[0]].op == FK_OP_COORD;

  l->patterns[v] = g_new (guint32, period);
  for (guint x = 0; x < period; x++) {
    guint32 args[3] = { 0 };
    for (guint i = 0; !is_phase && i < fk_opcodes[in->op].n_args; i++) {
      FkValue operand = in->args[i];
      guint own = l->types[operand].period;
      args[i] = own ? l->patterns[operand][x % own] : (guint32) l->ir->code[operand].imm;
    }
    l->patterns[v][x] = is_phase ? x : fk_eval (in->op, args[0], args[1], args[2], in->imm);
  }
}

FkTerm fk_lanes_get_pattern (const FkLanes *l, FkValue v, FkTerm like, int grain)
{
  gboolean counts_grains = l->ir->code[v].type == FK_IR_F32 && like.element != FK_LLVM_FLOAT;
  guint period = l->types[v].period, first = l->vector * l->lanes;
  gint64 numbers[FK_LONGEST_PATTERN + FK_LLVM_MAX_ELEMENTS];
  FkWriter *w = l->w;

  for (guint i = 0; i < period + like.lanes; i++) {
    guint32 bits = l->patterns[v][(first + i) % period];
    numbers[i] = counts_grains ? (gint64) ldexp (fk_as_float (bits), -grain) : bits;
    numbers[i] *= like.element == FK_LLVM_I1 ? -1 : 1;
  }
  if (l->alignment % period == 0)
    return fk_writer_constants (w, like, numbers);

  /* The lanes start at another phase in each iteration. */
  FkTerm stored = like;
  if (like.element == FK_LLVM_I1)
    stored.element = like.lanes > l->lanes ? FK_LLVM_I8 : FK_LLVM_I32;
  FkTerm phase = fk_writer_with_constant (w, "urem", (FkTerm){ FK_LLVM_I32, 1, "%vx" }, period);
  FkTerm x = fk_writer_load_constants (w, stored, numbers, period + like.lanes, phase);
  return like.element == FK_LLVM_I1
      ? fk_writer_compare (w, "icmp slt", x, fk_writer_constant (w, x, 0))
      : x;
}
