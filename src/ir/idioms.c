/* Short runs of instructions that lowering code needs again and again.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "ir/builder.h"
#include "ir/integers.h"

FkValue fk_ir_coord (FkBuilder *b, FkAxis axis)
{
  return fk_ir_op (b, FK_OP_COORD, 0, 0, 0, (gint32) axis);
}

FkValue fk_ir_param (FkBuilder *b, FkIrType type, guint index)
{
  return fk_ir_emit (
      b, (FkInstruction){ .op = FK_OP_PARAM, .type = (guint8) type, .imm = (gint32) index });
}

FkValue fk_ir_affine (FkBuilder *b, FkValue x, gint32 scale, gint32 offset)
{
  FkValue scaled = scale == 1 ? x : fk_ir_imul (b, x, fk_ir_int (b, scale));
  return offset == 0 ? scaled : fk_ir_iadd (b, scaled, fk_ir_int (b, offset));
}

FkValue fk_ir_isub (FkBuilder *b, FkValue x, FkValue y)
{
  return fk_ir_iadd (b, x, fk_ir_affine (b, y, -1, 0));
}

FkValue fk_ir_iclamp (FkBuilder *b, FkValue x, gint32 low, gint32 high)
{
  FkValue raised = fk_ir_imax (b, x, fk_ir_int (b, low));
  return fk_ir_imin (b, raised, fk_ir_int (b, high));
}

FkValue fk_ir_floor_div (FkBuilder *b, FkValue x, gint32 divisor)
{
  if ((divisor & (divisor - 1)) == 0)
    return fk_ir_sar (b, x, fk_ir_int (b, g_bit_nth_lsf ((gulong) divisor, -1)));

  gint64 low = (gint64) CLAMP (fk_builder_get_facts (b, x)->low, -0x1p30, 0);
  gint32 bias = (gint32) fk_ceil_div (-low, divisor);
  FkValue positive = fk_ir_affine (b, x, 1, bias * divisor);
  return fk_ir_affine (b, fk_ir_op (b, FK_OP_UDIV, positive, 0, 0, divisor), 1, -bias);
}

FkValue fk_ir_floor_mod (FkBuilder *b, FkValue x, gint32 divisor)
{
  if ((divisor & (divisor - 1)) == 0)
    return fk_ir_and (b, x, fk_ir_int (b, divisor - 1));

  /* The clamp changes nothing, but shows the range. */
  FkValue whole = fk_ir_affine (b, fk_ir_floor_div (b, x, divisor), divisor, 0);
  return fk_ir_iclamp (b, fk_ir_isub (b, x, whole), 0, divisor - 1);
}

FkValue fk_ir_field (FkBuilder *b, FkValue x, guint shift, guint bits)
{
  return bits == 32 ? x : fk_ir_op (b, FK_OP_FIELD, x, 0, 0, FK_FIELD (shift, bits));
}

FkValue fk_ir_deposit (FkBuilder *b, FkValue base, FkValue x, guint shift)
{
  return fk_ir_op (b, FK_OP_DEPOSIT, base, x, 0, (gint32) shift);
}

FkValue fk_ir_to_unsigned (FkBuilder *b, FkValue x, guint bits)
{
  return fk_ir_op (b, FK_OP_TO_UNSIGNED, x, 0, 0, (gint32) bits);
}

FkValue fk_ir_clamp (FkBuilder *b, FkValue x, double low, double high)
{
  FkValue raised = fk_ir_max (b, x, fk_ir_float (b, low));
  return fk_ir_min (b, raised, fk_ir_float (b, high));
}

FkValue fk_ir_scale (FkBuilder *b, FkValue x, double factor)
{
  /* Both parts have the factor's sign, so that infinity stays infinity. */
  float head = (float) factor;
  if (head == factor)
    return fk_ir_mul (b, x, fk_ir_float (b, head));
  if (fabs ((double) head) > fabs (factor))
    head = nextafterf (head, 0);
  FkValue tail = fk_ir_mul (b, x, fk_ir_float (b, factor - head));
  return fk_ir_fma (b, x, fk_ir_float (b, head), tail);
}

FkValue fk_ir_load (FkBuilder *b, guint slot, FkValue row, FkValue column, guint bytes)
{
  FkInstruction in = {
    .op = FK_OP_LOAD, .slot = (guint8) slot, .bytes = (guint8) bytes, .args = { row, column }
  };
  return fk_ir_emit (b, in);
}

void fk_ir_store (FkBuilder *b, guint slot, FkValue row, FkValue column, guint bytes,
    FkValue condition, FkValue value)
{
  FkInstruction in = { .op = FK_OP_STORE,
    .slot = (guint8) slot,
    .bytes = (guint8) bytes,
    .args = { row, column, condition, value } };
  fk_ir_emit (b, in);
}

void fk_ir_begin_loop (
    FkBuilder *b, FkLoop *loop, FkValue count, const FkValue *first, guint n_values)
{
  FkFacts facts = *fk_builder_get_facts (b, count);
  FkValue iterations = facts.rate & FK_RATE_COLUMN ? fk_ir_int (b, (gint32) facts.high) : count;

  loop->n_values = n_values;
  for (guint i = 0; i < n_values; i++)
    loop->carries[i] = fk_ir_op (b, FK_OP_CARRY, first[i], 0, 0, 0);
  loop->loop = loop->index = fk_ir_op (b, FK_OP_LOOP, iterations, 0, 0, 0);
  loop->is_active = iterations == count ? fk_ir_bool (b, TRUE) : fk_ir_ilt (b, loop->index, count);
  for (guint i = 0; i < n_values; i++)
    loop->values[i] = fk_ir_op (b, FK_OP_CURRENT, loop->carries[i], loop->loop, 0, 0);
}

void fk_ir_end_loop (FkBuilder *b, FkLoop *loop)
{
  for (guint i = 0; i < loop->n_values; i++) {
    FkValue unchanged = fk_ir_op (b, FK_OP_CURRENT, loop->carries[i], loop->loop, 0, 0);
    FkValue next = fk_ir_select (b, loop->is_active, loop->values[i], unchanged);
    fk_ir_op (b, FK_OP_NEXT, loop->carries[i], next, loop->loop, 0);
  }
  FkValue end = fk_ir_op (b, FK_OP_END, loop->loop, 0, 0, 0);
  for (guint i = 0; i < loop->n_values; i++)
    loop->values[i] = fk_ir_op (b, FK_OP_CURRENT, loop->carries[i], end, 0, 0);
}
