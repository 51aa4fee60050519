/* Takes a body's values as vectors, as single lanes and as addresses.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm-lanes.h"

FkLaneValue *fk_lanes_at (const FkLanes *l, FkValue v)
{
  return &l->values[v * l->n_vectors + l->vector];
}

gboolean fk_lanes_is_scalar (const FkLanes *l, FkValue v)
{
  return fk_lanes_at (l, v)->term.lanes <= 1;
}

gboolean fk_lanes_is_uniform (const FkLanes *l, FkValue v)
{
  return fk_lanes_is_scalar (l, v) && fk_lanes_at (l, v)->slope == 0;
}

gboolean fk_lanes_is_wide (const FkLanes *l, FkValue v)
{
  return !l->types[v].bits && !l->types[v].period;
}

FkLlvmElement fk_lanes_get_element (FkIrType type)
{
  return type == FK_IR_BOOL ? FK_LLVM_I1 : type == FK_IR_F32 ? FK_LLVM_FLOAT : FK_LLVM_I32;
}

FkLlvmElement fk_lanes_get_integer (guint bytes)
{
  return bytes == 1 ? FK_LLVM_I8 : bytes == 2 ? FK_LLVM_I16 : FK_LLVM_I32;
}

gint64 fk_lanes_get_growth (const FkLanes *l, FkValue v, guint lane)
{
  return (gint64) fk_lanes_at (l, v)->slope * (l->vector * l->lanes + lane);
}

FkTerm fk_lanes_get_vector (const FkLanes *l, FkValue v)
{
  FkLaneValue x = *fk_lanes_at (l, v);
  FkWriter *w = l->w;

  if (x.term.lanes == l->lanes)
    return x.term;
  if (l->ir->code[v].op == FK_OP_CONST)
    return fk_writer_constant (w, (FkTerm){ x.term.element, l->lanes }, l->ir->code[v].imm);
  if (x.term.element == FK_LLVM_I1) {
    /* Words stay masks from block to block, where a vector of bits would be packed and unpacked. */
    FkTerm masks =
        fk_writer_splat (w, fk_writer_convert (w, "sext", x.term, FK_LLVM_I32), l->lanes);
    return fk_writer_compare (w, "icmp slt", masks, fk_writer_constant (w, masks, 0));
  }

  FkTerm vector = fk_writer_splat (w, x.term, l->lanes);
  if (x.slope == 0)
    return vector;
  return fk_writer_binary (w, "add", vector,
      fk_writer_ramp (w, l->lanes, (guint32) fk_lanes_get_growth (l, v, 0), (guint32) x.slope));
}

FkTerm fk_lanes_get_lane (const FkLanes *l, FkValue v, guint lane)
{
  FkTerm x = fk_writer_extract (l->w, fk_lanes_at (l, v)->term, lane);
  gint64 growth = fk_lanes_get_growth (l, v, lane);
  return growth ? fk_writer_with_constant (l->w, "add", x, growth) : x;
}

gsize fk_lanes_locate_slot (guint slot)
{
  return G_STRUCT_OFFSET (FkArguments, slots) + slot * 2 * sizeof (guint64);
}

FkTerm fk_lanes_get_argument (const FkLanes *l, FkLlvmElement element, gsize offset)
{
  return fk_writer_load (
      l->w, (FkTerm){ element, 1 }, (FkTerm){ FK_LLVM_POINTER, 1, "%arguments" }, (gint64) offset);
}

/* Lanes leave a vector faster in pairs. The freeze keeps LLVM from undoing that. */
FkTerm fk_lanes_take_word (FkWriter *w, FkTerm words, guint lane)
{
  FkTerm pair = fk_writer_extract (w, fk_writer_reinterpret (w, words, FK_LLVM_I64), lane / 2);
  return fk_writer_field (w, fk_writer_freeze (w, pair), lane % 2 * 32, 32);
}

static FkTerm get_index (const FkLanes *l, FkValue v, guint lane)
{
  if (l->ir->code[v].op == FK_OP_CONST)
    return fk_writer_constant (l->w, (FkTerm){ FK_LLVM_I64, 1 }, l->ir->code[v].imm);

  FkTerm index = fk_lanes_at (l, v)->term;
  if (index.lanes > 1 && l->ir->facts[v].low >= 0)
    return fk_lanes_take_word (l->w, index, lane);
  index = fk_writer_extract (l->w, index, lane);
  return fk_writer_convert (l->w, l->ir->facts[v].low >= 0 ? "zext" : "sext", index, FK_LLVM_I64);
}

FkTerm fk_lanes_locate (const FkLanes *l, const FkInstruction *access, guint lane, gint64 *offset)
{
  FkValue row = access->args[0], column = access->args[1];
  gsize slot = fk_lanes_locate_slot (access->slot);
  FkTerm pointer = fk_lanes_get_argument (l, FK_LLVM_POINTER, slot);
  FkTerm stride = fk_lanes_get_argument (l, FK_LLVM_I64, slot + sizeof (guint64));
  FkWriter *w = l->w;

  if (l->ir->facts[row].high > 0)
    pointer = fk_writer_advance (
        w, pointer, fk_writer_binary (w, "mul", get_index (l, row, lane), stride));
  pointer = fk_writer_advance (w, pointer, get_index (l, column, lane));

  gint64 rows = fk_lanes_get_growth (l, row, lane);
  if (rows)
    pointer = fk_writer_advance (w, pointer, fk_writer_with_constant (w, "mul", stride, rows));
  *offset = access->imm + fk_lanes_get_growth (l, column, lane);
  return pointer;
}

FkTerm fk_lanes_shuffle_fours (const FkLanes *l, FkTerm x, FkTerm y, const guint four[4])
{
  int picks[FK_LLVM_MAX_LANES];

  for (guint i = 0; i < l->lanes; i++)
    picks[i] = (int) (four[i % 4] / 4 * l->lanes + i / 4 * 4 + four[i % 4] % 4);
  return fk_writer_shuffle (l->w, x, y, picks, l->lanes);
}

FkTerm fk_lanes_zip (const FkLanes *l, FkTerm x, FkTerm y, gboolean upper)
{
  guint first = upper ? 2 : 0;
  return fk_lanes_shuffle_fours (l, x, y, (guint[]){ first, first + 4, first + 1, first + 5 });
}

FkTerm fk_lanes_transpose (const FkLanes *l, const FkTerm rows[4], guint column)
{
  FkTerm top = fk_lanes_zip (l, rows[0], rows[1], column >= 2);
  FkTerm bottom = fk_lanes_zip (l, rows[2], rows[3], column >= 2);
  guint first = column % 2 * 2;
  return fk_lanes_shuffle_fours (
      l, top, bottom, (guint[]){ first, first + 1, first + 4, first + 5 });
}

FkTerm fk_lanes_call_x86 (const FkLanes *l, const char *in_avx2, const char *in_avx512,
    FkLlvmElement element, FkTerm x, FkTerm y)
{
  guint bytes = element == FK_LLVM_I8 ? 1 : element == FK_LLVM_I16 ? 2 : 4;
  const char *name = l->lanes == 16 ? fk_writer_print (l->w, "x86.avx512.%s.512", in_avx512)
                                    : fk_writer_print (l->w, "x86.avx2.%s", in_avx2);

  return fk_writer_call (
      l->w, (FkTerm){ element, 4 * l->lanes / bytes }, name, (FkTerm[]){ x, y }, 2);
}
