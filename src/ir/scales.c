/* Moves constant factors through sums and extremes, until a later product takes them in. A power of
 * two changes no rounding, wherever it is applied, as long as nothing overflows or underflows.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/builder.h"
#include "ir/eval.h"
#include "ir/optimise.h"

/* Numbers and factors stay so far from the limits of a float that their quotients do too. */
#define LARGEST_NUMBER 0x1p48
#define FINEST_GRAIN (-72)
#define LARGEST_FACTOR 0x1p24

/* A float is exactly `rest` times `factor`. */
typedef struct {
  FkValue rest;
  double factor;
} Scaled;

static gboolean is_moderate (const FkFacts *facts)
{
  return !facts->may_be_nan && facts->grain >= FINEST_GRAIN &&
      MAX (-facts->low, facts->high) < LARGEST_NUMBER;
}

static gboolean is_factor (double factor)
{
  return fabs (factor) < LARGEST_FACTOR && fabs (factor) * LARGEST_FACTOR > 1 &&
      (float) factor == factor;
}

static gboolean is_power_of_two (double factor)
{
  int exponent;
  return frexp (factor, &exponent) == 0.5;
}

static FkValue apply_factor (FkBuilder *b, Scaled x)
{
  return fk_ir_mul (b, x.rest, fk_ir_float (b, x.factor));
}

/* Returns: @x times @weight plus @z, rounded once */
static FkValue add_weighted (FkBuilder *b, FkValue x, double weight, FkValue z)
{
  return weight == -1 ? fk_ir_sub (b, z, x) : fk_ir_fma (b, x, fk_ir_float (b, weight), z);
}

/* The product of @x may round, since an FMA does not. That of @z is exact. The smaller power of two
 * is taken out, so that whole weights stay whole. */
static Scaled add (FkBuilder *b, Scaled x, Scaled z)
{
  if (fk_ir_is_const (b, z.rest))
    return (Scaled){ add_weighted (b, x.rest, x.factor, z.rest), 1 };
  if (is_power_of_two (x.factor) && (x.factor < z.factor || !is_power_of_two (z.factor)))
    return (Scaled){ add_weighted (b, z.rest, z.factor / x.factor, x.rest), x.factor };
  if (is_power_of_two (z.factor))
    return (Scaled){ add_weighted (b, x.rest, x.factor / z.factor, z.rest), z.factor };
  return (Scaled){ add_weighted (b, x.rest, x.factor, apply_factor (b, z)), 1 };
}

static Scaled take_extreme (FkBuilder *b, FkOpcode op, Scaled x, Scaled y)
{
  float limit;

  if (fk_ir_get_float (b, y.rest, &limit))
    y = (Scaled){ fk_ir_float (b, limit / x.factor), x.factor };
  if (!is_power_of_two (x.factor) || y.factor != x.factor)
    return (Scaled){ 0 };
  return (Scaled){ fk_ir_op (b, op, x.rest, y.rest, 0, 0), x.factor };
}

static Scaled multiply (FkBuilder *b, Scaled x, const FkFacts *product)
{
  gboolean is_exact = ldexp (MAX (-product->low, product->high), -product->grain) < 0x1p23;
  return is_exact || is_power_of_two (x.factor) ? x : (Scaled){ apply_factor (b, x), 1 };
}

/* Returns: the float @v from the forms of its operands; or no rest if no factor can be moved */
static Scaled move_factors (FkBuilder *b, const FkIr *ir, FkValue v, const Scaled *forms)
{
  const FkInstruction *in = &ir->code[v];
  Scaled x = forms[in->args[0]], y = forms[in->args[1]];
  float weight;

  for (guint i = 0; i < fk_opcodes[in->op].n_args; i++)
    if (!is_moderate (&ir->facts[in->args[i]]))
      return (Scaled){ 0 };
  if (in->op == FK_OP_FADD)
    return add (b, x, y);
  if (in->op == FK_OP_FSUB && !fk_ir_is_const (b, y.rest))
    return add (b, (Scaled){ y.rest, -y.factor }, x);
  if (in->op == FK_OP_FMIN || in->op == FK_OP_FMAX)
    return take_extreme (b, in->op, x, y);
  if ((in->op != FK_OP_FMUL && in->op != FK_OP_FMA) || !fk_ir_get_float (b, y.rest, &weight) ||
      !is_factor (x.factor * weight))
    return (Scaled){ 0 };

  x.factor *= weight;
  return in->op == FK_OP_FMA ? add (b, x, forms[in->args[2]]) : multiply (b, x, &ir->facts[v]);
}

/* A number is rounded to a grain by adding a lift, whose last bit is worth that, and taking it away
 * again. Returns: the count of grains @x as the low @bits of the sum, if it is that; or zero */
static FkValue take_lifted_bits (FkBuilder *b, Scaled x, gint32 bits)
{
  FkInstruction difference = *fk_builder_get (b, x.rest);
  const FkFacts *sum = fk_builder_get_facts (b, difference.args[0]);
  float lift;

  if (difference.op != FK_OP_FSUB || !fk_ir_get_float (b, difference.args[1], &lift) ||
      lift * x.factor != 0x1.8p23 || !is_power_of_two (x.factor) || sum->may_be_nan ||
      sum->low < lift || (sum->high - lift) * x.factor >= 1 << bits)
    return 0;
  return fk_ir_field (b, fk_ir_to_bits (b, difference.args[0]), 0, (guint) bits);
}

static guint count_work (const FkIr *ir)
{
  guint count = 0;

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++)
    count += fk_opcode_is_arithmetic (in->op) && in->op != FK_OP_TO_BITS;
  return count;
}

FkIr *fk_ir_sink_scales (const FkIr *ir)
{
  g_autofree FkValue *map = g_new0 (FkValue, ir->length);
  g_autofree Scaled *forms = g_new0 (Scaled, ir->length);
  FkBuilder *b = fk_builder_new (ir->spans);

  /* Each product is also built in full, and dropped if all its users take its factor in. */
  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];

    fk_builder_set_origin (b, ir->facts[v].origin);
    if (in->type == FK_IR_F32 && fk_opcode_is_arithmetic (in->op) && is_moderate (&ir->facts[v]))
      forms[v] = move_factors (b, ir, v, forms);
    if (forms[v].rest)
      map[v] = apply_factor (b, forms[v]);
    else if (in->op == FK_OP_TO_UNSIGNED)
      map[v] = take_lifted_bits (b, forms[in->args[0]], in->imm);
    if (!map[v])
      map[v] = fk_ir_copy (b, ir, v, map);
    if (!forms[v].rest || fk_ir_is_const (b, map[v]))
      forms[v] = (Scaled){ map[v], 1 };
  }

  g_autoptr (FkIr) result = fk_builder_finish (b);
  return count_work (result) < count_work (ir) ? g_steal_pointer (&result) : NULL;
}
