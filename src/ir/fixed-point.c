/* Builds sums in fixed point, and finds them again. A weight is an odd number of 2^-15, so that no
 * product with a number below 256 is a tie, and a sum rounds as its terms do by themselves.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/fixed-point.h"

#include <math.h>

#define WEIGHT_BITS 15
#define REACH 1024
#define REACH_OF_16_BITS 512

/* These take the lift and a half away, and add enough to break a tie but less than a 64th. */
#define FLOOR_FACTOR (1 + 0x1p-16)
#define FLOOR_TERM (-FK_FIXED_LIFT * FLOOR_FACTOR - 0.5)

FkValue fk_fixed_begin (FkBuilder *b, double start)
{
  return fk_ir_float (b, FK_FIXED_LIFT + start);
}

FkValue fk_fixed_add_product (FkBuilder *b, FkValue sum, FkValue x, double weight)
{
  if (weight != round (weight))
    weight = ldexp (2 * floor (ldexp (weight, WEIGHT_BITS - 1)) + 1, -WEIGHT_BITS);
  return fk_ir_fma (b, x, fk_ir_float (b, weight), sum);
}

FkValue fk_fixed_clamp (FkBuilder *b, FkValue sum, double high)
{
  return fk_ir_sub (
      b, fk_ir_clamp (b, sum, FK_FIXED_LIFT, FK_FIXED_LIFT + high), fk_ir_float (b, FK_FIXED_LIFT));
}

FkValue fk_fixed_floor_to_byte (FkBuilder *b, FkValue sum)
{
  return fk_ir_to_unsigned (
      b, fk_ir_fma (b, sum, fk_ir_float (b, FLOOR_FACTOR), fk_ir_float (b, FLOOR_TERM)), 8);
}

static gboolean is_constant (const FkIr *ir, FkValue v, double number)
{
  return ir->code[v].op == FK_OP_CONST && ir->code[v].type == FK_IR_F32 &&
      ir->facts[v].low == number;
}

static gboolean is_near_lift (const FkFacts *facts)
{
  return !facts->may_be_nan && facts->low > FK_FIXED_LIFT - REACH &&
      facts->high < FK_FIXED_LIFT + REACH;
}

/* Sets @shift and @weight as fk_ir_is_rounded_product() does, for the product of @x and @factor. */
static gboolean fit_product (const FkIr *ir, FkValue x, FkValue factor, int *shift, gint32 *weight)
{
  const FkFacts *number = &ir->facts[x], *constant = &ir->facts[factor];

  if (ir->code[factor].op != FK_OP_CONST || constant->may_be_nan || number->may_be_nan)
    return FALSE;
  *shift = WEIGHT_BITS + number->grain + constant->grain - FK_FIXED_GRAIN;
  double count = ldexp (constant->low, -constant->grain);
  if (*shift < 0 || *shift >= WEIGHT_BITS || !(fabs (count) < 0x1p20) || fmod (count, 2) == 0)
    return FALSE;
  *weight = (gint32) count;
  return ldexp (MAX (-number->low, number->high), *shift - number->grain) < 1 << (WEIGHT_BITS - 1);
}

gboolean fk_ir_is_rounded_product (const FkIr *ir, FkValue v, int *shift, gint32 *weight)
{
  const FkInstruction *in = &ir->code[v], *sum = &ir->code[in->args[0]];

  return in->op == FK_OP_FSUB && is_constant (ir, in->args[1], FK_FIXED_LIFT) &&
      sum->op == FK_OP_FMA && is_constant (ir, sum->args[2], FK_FIXED_LIFT) &&
      is_near_lift (&ir->facts[in->args[0]]) &&
      fit_product (ir, sum->args[0], sum->args[1], shift, weight);
}

/* A sum is `rest` plus `offset`, and has no rest while it is a constant. Any other value has no
 * offset. */
typedef struct {
  FkValue rest;
  double offset;
} Sum;

typedef struct {
  const FkIr *ir;
  FkBuilder *b;
  FkValue *map;
  Sum *sums;
} Splitter;

static FkValue add_number (FkBuilder *b, FkValue x, double number)
{
  return fk_ir_add (b, x, fk_ir_float (b, number));
}

/* The constants go into the terms, which pixels may share. A sum that would leave 16 bits is moved
 * to the middle of them. */
static Sum add_term (const Splitter *s, Sum sum, FkValue term, const FkFacts *result)
{
  double offset = sum.rest ? sum.offset : FK_FIXED_LIFT;

  if (result->low < offset - REACH_OF_16_BITS || result->high >= offset + REACH_OF_16_BITS)
    offset = round ((result->low + result->high) / 2);
  term = add_number (s->b, term, sum.offset - offset);
  return (Sum){ sum.rest ? fk_ir_add (s->b, sum.rest, term) : term, offset };
}

/* Returns: the term that the FMA or FADD @in adds to a sum; or zero if its rounding is not known */
static FkValue find_term (const Splitter *s, const FkInstruction *in)
{
  const FkFacts *facts = s->ir->facts;
  FkValue x = s->map[in->args[0]], factor = s->map[in->args[1]];
  FkValue lift = fk_ir_float (s->b, FK_FIXED_LIFT);
  gint32 weight;
  int shift;

  if (in->op == FK_OP_FADD)
    return facts[in->args[0]].grain >= FK_FIXED_GRAIN ? x : 0;
  if (!fit_product (s->ir, in->args[0], in->args[1], &shift, &weight))
    return 0;
  return fk_ir_sub (s->b, fk_ir_fma (s->b, x, factor, lift), lift);
}

static Sum find_sum (const Splitter *s, FkValue v)
{
  const FkInstruction *in = &s->ir->code[v];
  const FkFacts *facts = &s->ir->facts[v];
  Sum first = s->sums[in->args[0]], last = s->sums[in->args[in->op == FK_OP_FMA ? 2 : 1]];

  if (in->type != FK_IR_F32 || !is_near_lift (facts))
    return (Sum){ 0 };
  if (in->op == FK_OP_CONST)
    return (Sum){ 0, facts->low };
  if ((in->op == FK_OP_FMIN || in->op == FK_OP_FMAX) && first.rest && last.offset && !last.rest) {
    FkValue limit = fk_ir_float (s->b, last.offset - first.offset);
    return (Sum){ fk_ir_op (s->b, in->op, first.rest, limit, 0, 0), first.offset };
  }

  FkValue term =
      (in->op == FK_OP_FMA || in->op == FK_OP_FADD) && last.offset ? find_term (s, in) : 0;
  return term ? add_term (s, last, term, facts) : (Sum){ 0 };
}

/* Returns: @v from the rest of the sum whose lift it takes away; or zero if it takes none away */
static FkValue finish_sum (const Splitter *s, FkValue v)
{
  const FkIr *ir = s->ir;
  const FkInstruction *in = &ir->code[v], *inner = &ir->code[in->args[0]];
  FkValue lifted = in->op == FK_OP_FSUB ? in->args[0] : inner->args[0];
  Sum sum = s->sums[lifted];
  FkBuilder *b = s->b;

  if (!sum.rest)
    return 0;
  if (in->op == FK_OP_FSUB && is_constant (ir, in->args[1], FK_FIXED_LIFT))
    return add_number (b, sum.rest, sum.offset - FK_FIXED_LIFT);
  if (in->op == FK_OP_TO_UNSIGNED && in->imm == 8 && inner->op == FK_OP_FMA &&
      is_constant (ir, inner->args[1], FLOOR_FACTOR) &&
      is_constant (ir, inner->args[2], FLOOR_TERM))
    return fk_ir_to_unsigned (
        b, add_number (b, fk_ir_floor (b, sum.rest), sum.offset - FK_FIXED_LIFT), 8);
  if (in->op != FK_OP_FIELD || in->imm != FK_FIELD (0, 16) || inner->op != FK_OP_TO_BITS ||
      ir->facts[lifted].low < FK_FIXED_LIFT)
    return 0;

  FkValue number = add_number (b, sum.rest, sum.offset - FK_FIXED_LIFT);
  return fk_ir_to_unsigned (b, fk_ir_mul (b, number, fk_ir_float (b, 1 << -FK_FIXED_GRAIN)), 16);
}

gboolean fk_ir_has_fixed_sums (const FkIr *ir)
{
  for (FkValue v = 1; v < ir->length; v++)
    if (ir->code[v].op == FK_OP_FMA && is_near_lift (&ir->facts[v]))
      return TRUE;
  return FALSE;
}

FkIr *fk_ir_split_fixed_sums (const FkIr *ir)
{
  g_autofree FkValue *map = g_new0 (FkValue, ir->length);
  g_autofree Sum *sums = g_new0 (Sum, ir->length);
  const Splitter s = { ir, fk_builder_new (ir->spans), map, sums };

  /* Both forms are built, and what nothing uses is dropped. */
  for (FkValue v = 1; v < ir->length; v++) {
    fk_builder_set_origin (s.b, ir->facts[v].origin);
    sums[v] = find_sum (&s, v);
    map[v] = finish_sum (&s, v) ?: fk_ir_copy (s.b, ir, v, map);
  }
  return fk_builder_finish (s.b);
}
