/* Tables of 256 bytes as LLVM IR: they stay in registers, and a lookup shuffles those.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm-load.h"

typedef struct {
  const FkLanes *l;
  FkTerm start; /* Of the table's row. */
  gint64 offset;
} Table;

static FkTerm load_part (const Table *table, guint bytes, guint index)
{
  return fk_writer_load (
      table->l->w, (FkTerm){ FK_LLVM_I8, bytes }, table->start, table->offset + bytes * index);
}

static FkTerm choose_half (FkWriter *w, FkTerm x, const FkTerm halves[2])
{
  FkTerm is_upper = fk_writer_compare (w, "icmp slt", x, fk_writer_constant (w, x, 0));
  return fk_writer_select (w, is_upper, halves[1], halves[0]);
}

static FkTerm look_up_with_vbmi (const Table *table, FkTerm x)
{
  FkTerm halves[2];

  for (guint i = 0; i < 2; i++) {
    const FkTerm args[] = { load_part (table, 64, 2 * i), x, load_part (table, 64, 2 * i + 1) };
    halves[i] = fk_writer_call (table->l->w, x, "x86.avx512.vpermi2var.qi.512", args, 3);
  }
  return choose_half (table->l->w, x, halves);
}

/* A shuffle serves 16 entries, and gives zero for a negative index. So an index that falls by 16
 * from part to part picks from all parts up to its own, and those hold differences. */
static FkTerm look_up_with_avx2 (const Table *table, FkTerm x)
{
  FkWriter *w = table->l->w;
  FkTerm index = fk_writer_with_constant (w, "and", x, 127), halves[2];

  for (guint i = 0; i < 16; i++) {
    FkTerm part = load_part (table, 16, i / 2 + i % 2 * 8);
    if (i >= 2)
      part = fk_writer_binary (w, "xor", part, load_part (table, 16, i / 2 - 1 + i % 2 * 8));
    if (i >= 2 && i % 2 == 0)
      index = fk_writer_with_constant (w, "sub", index, 16);

    const FkTerm args[] = { fk_writer_join (w, (FkTerm[]){ part, part }, 2), index };
    FkTerm picked = fk_writer_call (w, x, "x86.avx2.pshuf.b", args, 2);
    halves[i % 2] = i < 2 ? picked : fk_writer_binary (w, "xor", halves[i % 2], picked);
  }
  return choose_half (w, x, halves);
}

/* TBX leaves the lanes whose index is beyond its 64 entries as they are. */
static FkTerm look_up_with_neon (const Table *table, FkTerm x)
{
  FkTerm args[6] = { x };

  for (guint i = 0; i < 4; i++) {
    for (guint k = 0; k < 4; k++)
      args[1 + k] = load_part (table, 16, 4 * i + k);
    args[5] = fk_writer_with_constant (table->l->w, "sub", x, 64 * i);
    args[0] = fk_writer_call (table->l->w, x, "aarch64.neon.tbx4.v16i8", args, 6);
  }
  return args[0];
}

FkTerm fk_lanes_look_up (const FkLanes *l, FkValue v)
{
  const FkInstruction *in = &l->ir->code[v];
  const Table table = { l, fk_load_locate_row (&(FkLoad){ l, in }, 0), in->imm };
  FkTerm given = fk_lanes_get_narrow_operand (l, v, 1);
  FkTerm x = fk_writer_slice (l->w, given, 0, 4 * l->target->lanes);

  switch (fk_llvm_target_get_lookup (l->target)) {
    case FK_LOOKUP_VBMI:
      x = look_up_with_vbmi (&table, x);
      break;
    case FK_LOOKUP_AVX2:
      x = look_up_with_avx2 (&table, x);
      break;
    default:
      x = look_up_with_neon (&table, x);
  }
  return fk_writer_slice (l->w, x, 0, given.lanes);
}
