/* Recognises the cheaper forms, from the instructions and their facts.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/forms.h"

#include <math.h>

#include "ir/eval.h"

#include "ir/tables.h"

#define MANTISSA_BITS 23

guint fk_form_find_rounded_bytes (const FkIr *ir, FkValue v, FkValue floats[4])
{
  const FkInstruction *in = &ir->code[v];
  guint count = 0;

  if (in->op == FK_OP_DEPOSIT && in->imm > 0 && in->imm % 8 == 0) {
    const FkInstruction *lower = &ir->code[in->args[0]];
    count = (guint) in->imm / 8;
    if ((lower->op == FK_OP_DEPOSIT && lower->imm >= in->imm) ||
        fk_form_find_rounded_bytes (ir, in->args[0], floats) != count)
      return 0;
    in = &ir->code[in->args[1]];
  }
  floats[count] = in->args[0];
  return in->op == FK_OP_TO_UNSIGNED && in->imm == 8 ? count + 1 : 0;
}

gboolean fk_form_find_unpacking (const FkIr *ir, FkValue v, FkUnpacking *unpacking)
{
  if (ir->code[v].op != FK_OP_TO_FLOAT)
    return FALSE;

  const FkFacts *number = &ir->facts[ir->code[v].args[0]];
  const FkInstruction *field = &ir->code[number->base];
  guint shift = FK_FIELD_SHIFT (field->imm), bits = FK_FIELD_BITS (field->imm), first = shift / 8;
  if (field->op != FK_OP_FIELD || number->scale != 1 || number->offset < -G_MAXUINT16 ||
      number->offset > G_MAXUINT16)
    return FALSE;

  if (shift % 8 == 0 && (bits == 8 || bits == 16)) {
    *unpacking = (FkUnpacking){ field->args[0], 0x7400 | (bits == 16 ? first + 1 : 4) << 4 | first,
      .excess = (float) (0x800000 - number->offset) };
    return TRUE;
  }
  if (shift + bits > MANTISSA_BITS)
    return FALSE;
  gint32 lift = 1 << (MANTISSA_BITS - shift);
  *unpacking = (FkUnpacking){ field->args[0], 0, ((1u << bits) - 1) << shift,
    fk_as_bits ((float) lift), (float) (lift - number->offset) };
  return TRUE;
}

static gboolean has_limit (const FkIr *ir, FkValue v, FkOpcode op, float limit)
{
  const FkInstruction *in = &ir->code[v], *second = &ir->code[in->args[1]];
  return in->op == op && second->op == FK_OP_CONST && (guint32) second->imm == fk_as_bits (limit);
}

FkValue fk_form_find_saturation (const FkIr *ir, FkValue v)
{
  FkValue x = ir->code[v].args[0];

  if (has_limit (ir, v, FK_OP_FMIN, 1) && has_limit (ir, x, FK_OP_FMAX, 0))
    x = ir->code[x].args[0];
  else if (!has_limit (ir, v, FK_OP_FMAX, 0) || !(ir->facts[x].high <= 1))
    return 0;
  return ir->facts[x].may_be_minus_zero ? 0 : x;
}

static gboolean has_constant (const FkIr *ir, const FkInstruction *in, FkOpcode op, gint32 bits)
{
  return in->op == op && ir->code[in->args[1]].op == FK_OP_CONST &&
      ir->code[in->args[1]].imm == bits;
}

static gboolean is_compared (const FkIr *ir, FkValue v)
{
  for (const FkInstruction *in = ir->code + v + 1; in < ir->code + ir->length; in++)
    if ((in->op == FK_OP_IEQ || in->op == FK_OP_ILT) && (in->args[0] == v || in->args[1] == v))
      return TRUE;
  return FALSE;
}

/* ptxas 13.0 takes a comparison of such a clamp from the predicate of its VIMNMX.RELU, and gets the
 * wrong answer. */
FkValue fk_form_find_clamp (const FkIr *ir, FkValue v)
{
  const FkInstruction *in = &ir->code[v], *raised = &ir->code[in->args[0]];
  const FkInstruction *top = &ir->code[in->args[1]];

  if (top->op != FK_OP_CONST || top->imm <= 0)
    return 0;
  if (in->op == FK_OP_IMIN)
    return has_constant (ir, raised, FK_OP_IMAX, 0) && !is_compared (ir, v) ? raised->args[0] : 0;
  return in->op == FK_OP_FMIN && has_constant (ir, raised, FK_OP_FMAX, 0) &&
          !ir->facts[raised->args[0]].may_be_nan && !ir->facts[in->args[1]].may_be_nan
      ? raised->args[0]
      : 0;
}

gboolean fk_form_find_funnel (const FkIr *ir, FkValue v, FkFunnel *funnel)
{
  const FkInstruction *in = &ir->code[v];

  for (guint i = 0; in->op == FK_OP_OR && i < 2; i++) {
    const FkInstruction *right = &ir->code[in->args[i]], *left = &ir->code[in->args[1 - i]];
    const FkInstruction *doubled = &ir->code[left->args[0]], *rest = &ir->code[left->args[1]];
    *funnel = (FkFunnel){ right->args[0], doubled->args[0], right->args[1] };
    if (right->op == FK_OP_SHR && left->op == FK_OP_SHL &&
        has_constant (ir, doubled, FK_OP_IMUL, 2) && has_constant (ir, rest, FK_OP_XOR, 31) &&
        rest->args[0] == funnel->distance)
      return TRUE;
  }
  return FALSE;
}

gboolean fk_form_rounds_within_range (const FkIr *ir, const FkInstruction *in)
{
  const FkFacts *x = &ir->facts[in->args[0]];
  return in->op == FK_OP_TO_UNSIGNED && !x->may_be_nan && x->low >= 0 &&
      x->high <= (1 << in->imm) - 1;
}

gboolean fk_form_has_native_extreme (const FkIr *ir, const FkInstruction *in)
{
  const FkFacts *x = &ir->facts[in->args[0]], *y = &ir->facts[in->args[1]];
  gboolean zeros_agree = y->low > 0 || y->high < 0 ||
      (!y->may_be_minus_zero && (in->op == FK_OP_FMAX || !x->may_be_minus_zero));
  return !y->may_be_nan && zeros_agree;
}

gboolean fk_form_can_divide_by_reciprocal (const FkIr *ir, const FkInstruction *in)
{
  const FkFacts *x = &ir->facts[in->args[0]], *d = &ir->facts[in->args[1]];
  /* An odd whole divisor leaves an exact rest and no tie, even where the quotient is denormal. */
  gboolean is_safe_when_tiny = x->grain >= -100 || fmod (d->low, 2) == 1;

  return ir->code[in->args[1]].op == FK_OP_CONST && d->low >= 0x1p-20 && d->high <= 0x1p20 &&
      x->low >= -0x1p100 && x->high <= 0x1p100 && is_safe_when_tiny;
}

static gboolean is_moderate (const FkFacts *x)
{
  double least = MAX (x->low, -x->high), most = MAX (x->high, -x->low);
  return !x->may_be_nan && least >= 0x1p-40 && most <= 0x1p40;
}

gboolean fk_form_has_moderate_quotient (const FkIr *ir, const FkInstruction *in)
{
  const FkFacts *x = &ir->facts[in->args[0]];
  /* A dividend may also be +0, if its grain keeps it from being tiny. */
  gboolean is_coarse = !x->may_be_nan && !x->may_be_minus_zero && x->grain >= -60 &&
      MAX (x->high, -x->low) <= 0x1p40;

  return in->op == FK_OP_FDIV && (is_moderate (x) || is_coarse) &&
      is_moderate (&ir->facts[in->args[1]]);
}

gboolean fk_form_has_moderate_root (const FkIr *ir, const FkInstruction *in)
{
  const FkFacts *x = &ir->facts[in->args[0]];
  return in->op == FK_OP_FSQRT && !x->may_be_nan && !x->may_be_minus_zero && x->low >= 0 &&
      x->high <= 0x1p100 && (x->low >= 0x1p-100 || x->grain >= -100);
}

gboolean fk_form_find_masking (const FkIr *ir, FkValue v, FkMasking *masking)
{
  if (ir->code[v].op != FK_OP_FROM_BITS)
    return FALSE;

  const FkFacts *bits = &ir->facts[ir->code[v].args[0]];
  const FkInstruction *field = &ir->code[bits->base];
  if (field->op != FK_OP_FIELD || FK_FIELD_SHIFT (field->imm) != 0 || bits->scale != 1)
    return FALSE;
  *masking =
      (FkMasking){ field->args[0], (1u << FK_FIELD_BITS (field->imm)) - 1, (guint32) bits->offset };
  return (masking->mask & masking->upper_bits) == 0;
}

gboolean fk_form_reads_entry (const FkIr *ir, const FkInstruction *in)
{
  const FkInstruction *column = &ir->code[in->args[1]], *size = &ir->code[column->args[1]];
  const FkFacts *row = &ir->facts[in->args[0]], *index = &ir->facts[column->args[0]];

  return in->op == FK_OP_LOAD && in->slot == FK_SLOT_TABLES && row->low == 0 && row->high == 0 &&
      column->op == FK_OP_IMUL && size->op == FK_OP_CONST && size->imm > 0 && index->low >= 0 &&
      ir->facts[in->args[1]].low >= 0 && (index->rate & FK_RATE_FRAME) &&
      !(index->rate & FK_RATE_STEP);
}

FkValue fk_form_find_record_index (
    const FkPass *pass, const FkIr *ir, const FkInstruction *in, gint32 *factor)
{
  const FkInstruction *column = &ir->code[in->args[1]], *size = &ir->code[column->args[1]];
  gboolean is_multiple = column->op == FK_OP_IMUL && size->op == FK_OP_CONST;

  if (!pass->is_general || in->slot != FK_SLOT_RECORD)
    return 0;
  *factor = is_multiple ? size->imm : 1;
  return is_multiple ? column->args[0] : in->args[1];
}

/* A general kernel's filter has several loops, which already take several taps at once. */
int fk_form_choose_unrolling (const FkPass *pass, const FkFacts *count)
{
  return count->low == count->high || (pass->is_general && count->rate <= FK_RATE_FRAME) ? 1 : 4;
}

gint32 fk_form_split_row (const FkIr *ir, FkValue *row)
{
  const FkInstruction *sum = &ir->code[*row], *distance = &ir->code[sum->args[1]];

  if (sum->op != FK_OP_IADD || distance->op != FK_OP_CONST || distance->imm <= 0 ||
      ir->facts[sum->args[0]].low < 0)
    return 0;
  *row = sum->args[0];
  return distance->imm;
}
