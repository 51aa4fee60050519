/* Tables of 256 entries as LLVM IR: they stay in registers, and a lookup shuffles those.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm-load.h"
#include "ir/tables.h"

#define VBMI_BYTES 64

typedef struct {
  const FkLanes *l;
  FkTerm start; /* Of the table's row. */
  gint64 offset;
  guint plane; /* If this is not zero, the entries are words, and it counts their bytes from 1. */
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

/* Returns: register number @index of the table's bytes. Those of words are sorted once in a row. */
static FkTerm load_register (const Table *table, guint index)
{
  FkWriter *w = table->l->w;
  int picks[VBMI_BYTES];
  FkTerm halves[2];

  if (!table->plane)
    return load_part (table, VBMI_BYTES, index);
  for (guint i = 0; i < VBMI_BYTES / 2; i++)
    picks[i] = (int) (4 * i + table->plane - 1);
  for (guint i = 0; i < 2; i++) {
    halves[i] = fk_writer_shuffle (w, load_part (table, VBMI_BYTES, 4 * index + 2 * i),
        load_part (table, VBMI_BYTES, 4 * index + 2 * i + 1), picks, VBMI_BYTES / 2);
  }
  return fk_writer_join (w, halves, 2);
}

static FkTerm look_up_with_vbmi (const Table *table, FkTerm x)
{
  FkTerm halves[2];

  for (guint i = 0; i < 2; i++) {
    const FkTerm args[] = { load_register (table, 2 * i), x, load_register (table, 2 * i + 1) };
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

/* Returns: a register of bytes, whose number @first + @step * i is the index of lane i; or no name
 */
static FkTerm find_indices (const FkLanes *l, FkValue index, guint *first, guint *step)
{
  const FkInstruction *in = &l->ir->code[index];
  const FkLaneValue *value = fk_lanes_at (l, index);
  FkLanes all = *l;
  gint64 offset;

  if (value->word.name) {
    *first = value->shift / 8, *step = 4;
    return fk_writer_reinterpret (l->w, value->word, FK_LLVM_I8);
  }
  if (in->op != FK_OP_LOAD || in->bytes != 1 || l->types[in->args[0]].slope != 0 ||
      l->types[in->args[1]].slope != 1 || l->n_vectors < 2)
    return (FkTerm){ 0 };
  *first = l->vector * l->lanes, *step = 1;
  all.vector = 0;
  FkTerm pointer = fk_lanes_locate (&all, in, 0, &offset);
  FkTerm bytes =
      fk_writer_load (l->w, (FkTerm){ FK_LLVM_I8, l->n_vectors * l->lanes }, pointer, offset);
  return fk_writer_slice (l->w, bytes, 0, VBMI_BYTES);
}

/* Each byte of the entries is looked up by itself, for a whole register of indices. All the loads
 * that have their index in that register share those four lookups. */
FkTerm fk_load_look_up_words (const FkLoad *load)
{
  const FkLanes *l = load->l;
  const FkInstruction *in = load->in, *column = &l->ir->code[in->args[1]];
  const FkFacts *range = &l->ir->facts[in->args[1]];
  int picks[VBMI_BYTES];
  FkTerm planes[4], pairs[2];
  guint first, step;

  if (fk_llvm_target_get_lookup (l->target) != FK_LOOKUP_VBMI || 4 * l->lanes != VBMI_BYTES ||
      in->slot != FK_SLOT_TABLES || in->bytes != 4 ||
      l->ir->facts[in->args[0]].rate & (FK_RATE_COLUMN | FK_RATE_STEP) ||
      fk_ir_find_column_unit (l->ir, in->args[1]) != 4 || range->low != 0 ||
      range->high != 4 * G_MAXUINT8)
    return (FkTerm){ 0 };

  FkTerm indices = find_indices (l, column->args[0], &first, &step);
  if (!indices.name)
    return indices;
  for (guint i = 0; i < 4; i++)
    planes[i] =
        look_up_with_vbmi (&(Table){ l, fk_load_locate_row (load, 0), in->imm, i + 1 }, indices);

  /* The halves of two results are sorted at once. */
  guint apart = step == 1 ? l->lanes : 1, second = first / apart % 2;
  for (guint i = 0; i < VBMI_BYTES; i++)
    picks[i] = (int) (i % 2 * VBMI_BYTES + first + (i % 4 / 2 - second) * apart + i / 4 * step);
  for (gsize i = 0; i < 2; i++) {
    pairs[i] = fk_writer_reinterpret (l->w,
        fk_writer_freeze (
            l->w, fk_writer_shuffle (l->w, planes[2 * i], planes[2 * i + 1], picks, VBMI_BYTES)),
        FK_LLVM_I16);
  }
  for (guint i = 0; i < VBMI_BYTES / 2; i++)
    picks[i] = (int) (i % 2 * VBMI_BYTES / 2 + i / 2 * 2 + second);
  return fk_writer_reinterpret (
      l->w, fk_writer_shuffle (l->w, pairs[0], pairs[1], picks, VBMI_BYTES / 2), FK_LLVM_I32);
}
