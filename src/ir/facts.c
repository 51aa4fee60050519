/* Range analysis: what is known of an instruction's result, given what is of its operands.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/eval.h"
#include "ir/rewrite.h"

#define FINEST_GRAIN (-149)

static const FkFacts any_float = {
  .low = -INFINITY, .high = INFINITY, .may_be_nan = TRUE, .may_be_minus_zero = TRUE
};
static const FkFacts any_integer = { .low = G_MININT32, .high = G_MAXINT32 };

gboolean fk_facts_are_bounded (const FkFacts *facts)
{
  return facts->low > G_MININT32 || facts->high < G_MAXINT32;
}

static FkFacts integers (double low, double high)
{
  if (low < G_MININT32 || high > G_MAXINT32)
    return any_integer;
  return (FkFacts){ .low = low, .high = high };
}

static FkFacts unsigned_bits (guint bits)
{
  return integers (0, ldexp (1, (int) bits) - 1);
}

static guint bits_of (double high)
{
  return high < 1 ? 0 : g_bit_storage ((gulong) high);
}

static FkFacts either_of (const FkFacts *x, const FkFacts *y)
{
  return (FkFacts){ .low = MIN (x->low, y->low),
    .high = MAX (x->high, y->high),
    .may_be_nan = x->may_be_nan || y->may_be_nan,
    .may_be_minus_zero = x->may_be_minus_zero || y->may_be_minus_zero };
}

gboolean fk_facts_include (FkFacts *range, const FkFacts *other)
{
  gboolean grows = other->low < range->low || other->high > range->high ||
      other->may_be_nan > range->may_be_nan ||
      other->may_be_minus_zero > range->may_be_minus_zero || other->grain < range->grain;

  range->low = MIN (range->low, other->low);
  range->high = MAX (range->high, other->high);
  range->may_be_nan |= other->may_be_nan;
  range->may_be_minus_zero |= other->may_be_minus_zero;
  range->grain = MIN (range->grain, other->grain);
  return grows;
}

static FkFacts integer_product (const FkFacts *x, const FkFacts *y)
{
  double p = x->low * y->low, q = x->low * y->high, r = x->high * y->low, s = x->high * y->high;
  return integers (MIN (MIN (p, q), MIN (r, s)), MAX (MAX (p, q), MAX (r, s)));
}

static FkFacts shifted_right (const FkFacts *x, const FkFacts *count)
{
  if (count->low != count->high)
    return integers (MIN (x->low, 0), MAX (x->high, 0));
  int shift = (gint32) count->low & 31;
  return integers (floor (ldexp (x->low, -shift)), floor (ldexp (x->high, -shift)));
}

static FkFacts derive_integer (const FkInstruction *in, const FkFacts *x, const FkFacts *y)
{
  gboolean are_positive = x->low >= 0 && y->low >= 0;

  switch (in->op) {
    case FK_OP_IADD:
      return integers (x->low + y->low, x->high + y->high);
    case FK_OP_IMUL:
      return integer_product (x, y);
    case FK_OP_UDIV:
      return x->low < 0 ? integers (0, floor ((double) G_MAXUINT32 / in->imm))
                        : integers (floor (x->low / in->imm), floor (x->high / in->imm));
    case FK_OP_IMIN:
      return integers (MIN (x->low, y->low), MIN (x->high, y->high));
    case FK_OP_IMAX:
      return integers (MAX (x->low, y->low), MAX (x->high, y->high));
    case FK_OP_AND:
      /* To clear the low bits is to round down. */
      if (y->low == y->high && y->low < 0 && (-(gint64) y->low & ~(gint64) y->low) == 0)
        return integers ((gint32) x->low & (gint32) y->low, (gint32) x->high & (gint32) y->low);
      return integers (0, MIN (x->low < 0 ? INFINITY : x->high, y->low < 0 ? INFINITY : y->high));
    case FK_OP_OR:
    case FK_OP_XOR:
      return are_positive ? unsigned_bits (bits_of (MAX (x->high, y->high))) : any_integer;
    case FK_OP_DEPOSIT:
      return are_positive ? integers (0, x->high + ldexp (y->high, in->imm)) : any_integer;
    case FK_OP_SHR:
      return x->low >= 0 ? shifted_right (x, y) : any_integer;
    case FK_OP_SAR:
      return shifted_right (x, y);
    case FK_OP_FIELD: {
      FkFacts field = unsigned_bits (FK_FIELD_BITS (in->imm));
      int shift = FK_FIELD_SHIFT (in->imm);
      if (x->low >= 0 && floor (ldexp (x->high, -shift)) <= field.high)
        return integers (floor (ldexp (x->low, -shift)), floor (ldexp (x->high, -shift)));
      return field;
    }
    case FK_OP_TO_INT:
    case FK_OP_TO_UNSIGNED: {
      double low = (gint32) fk_eval (in->op, fk_as_bits ((float) x->low), 0, 0, in->imm);
      double high = (gint32) fk_eval (in->op, fk_as_bits ((float) x->high), 0, 0, in->imm);
      return x->may_be_nan ? integers (MIN (low, 0), MAX (high, 0)) : integers (low, high);
    }
    case FK_OP_TO_BITS: /* Floats without a sign are in the order of their bits. */
      if (x->low < 0 || x->may_be_nan || x->may_be_minus_zero)
        return any_integer;
      return integers (fk_as_bits (fabsf ((float) x->low)), fk_as_bits (fabsf ((float) x->high)));
    case FK_OP_TO_HALF:
      return unsigned_bits (16);
    case FK_OP_LOAD:
      return unsigned_bits (8 * MIN (in->bytes, 4u));
    case FK_OP_LANE:
      return unsigned_bits (5);
    case FK_OP_LOOP:
      return integers (0, MAX (x->high - 1, 0));
    default:
      return any_integer;
  }
}

/* Only a word whose highest byte is fixed has a simple range here. */
static FkFacts derive_high_dot (const FkFacts *const args[3])
{
  guint32 low = (guint32) (gint32) args[0]->low, high = (guint32) (gint32) args[0]->high;

  if (low >> 24 != high >> 24 || args[1]->low != args[1]->high)
    return any_integer;
  double first = (gint32) fk_dot (low >> 16, (gint32) args[1]->low);
  double last = (gint32) fk_dot (high >> 16, (gint32) args[1]->low);
  return integers (MIN (first, last) + args[2]->low, MAX (first, last) + args[2]->high);
}

static gboolean may_have_sign (const FkFacts *x)
{
  return x->low < 0 || x->may_be_minus_zero;
}

/* For a product that cannot underflow: a zero times a factor of the other sign. */
static gboolean may_give_minus_zero (const FkFacts *x, const FkFacts *y)
{
  return x->may_be_minus_zero || y->may_be_minus_zero ||
      (x->low <= 0 && x->high >= 0 && y->low < 0) || (y->low <= 0 && y->high >= 0 && x->low < 0);
}

static gboolean is_finite (const FkFacts *x)
{
  return !x->may_be_nan && isfinite (x->low) && isfinite (x->high);
}

/* Products of floats are exact as doubles, so they show which corners give the extremes. */
static void bound_product (FkOpcode op, const FkFacts *const args[3], FkFacts *facts)
{
  const float x[] = { (float) args[0]->low, (float) args[0]->high };
  const float y[] = { (float) args[1]->low, (float) args[1]->high };
  const double products[] = { (double) x[0] * y[0], (double) x[1] * y[0], (double) x[0] * y[1],
    (double) x[1] * y[1] };
  guint least = 0, most = 0;

  for (guint corner = 1; corner < G_N_ELEMENTS (products); corner++) {
    least = products[corner] < products[least] ? corner : least;
    most = products[corner] > products[most] ? corner : most;
  }
  if (op == FK_OP_FMUL) {
    /* GCC 12 would drop the rounding of the two doubles, as it puts them in one vector. */
    facts->low = x[least & 1] * y[least >> 1];
    facts->high = x[most & 1] * y[most >> 1];
  } else {
    facts->low = fmaf (x[least & 1], y[least >> 1], (float) args[2]->low);
    facts->high = fmaf (x[most & 1], y[most >> 1], (float) args[2]->high);
  }
}

static void bound_sum (FkOpcode op, const FkFacts *x, const FkFacts *y, FkFacts *facts)
{
  facts->low = (float) x->low + (float) (op == FK_OP_FADD ? y->low : -y->high);
  facts->high = (float) x->high + (float) (op == FK_OP_FADD ? y->high : -y->low);
}

static void bound_by_corners (FkOpcode op, const FkFacts *const args[3], FkFacts *facts)
{
  for (guint corner = 0; corner < 1u << fk_opcodes[op].n_args; corner++) {
    float x = (float) (corner & 1 ? args[0]->high : args[0]->low);
    float y = (float) (corner & 2 ? args[1]->high : args[1]->low);
    double result = fk_as_float (fk_eval (op, fk_as_bits (x), fk_as_bits (y), 0, 0));
    facts->low = MIN (facts->low, result);
    facts->high = MAX (facts->high, result);
  }
}

/* For an operation that is monotonic in each operand. Rounding is too, so the extremes are among
 * the results at the corners. */
static FkFacts from_corners (const FkInstruction *in, const FkFacts *const args[3])
{
  guint n_args = fk_opcodes[in->op].n_args;
  FkFacts facts = { .low = INFINITY, .high = -INFINITY };

  g_assert (n_args <= 3);
  for (guint i = 0; i < n_args; i++) {
    if (!is_finite (args[i]))
      return any_float;
    facts.may_be_minus_zero |= may_have_sign (args[i]);
  }
  if (in->op == FK_OP_FMUL || in->op == FK_OP_FMA)
    bound_product (in->op, args, &facts);
  else if (in->op == FK_OP_FADD || in->op == FK_OP_FSUB)
    bound_sum (in->op, args[0], args[1], &facts);
  else
    bound_by_corners (in->op, args, &facts);
  /* A sum cannot underflow, so it is -0 only if its first term is. */
  if (in->op == FK_OP_FADD)
    facts.may_be_minus_zero = args[0]->may_be_minus_zero && args[1]->may_be_minus_zero;
  else if (in->op == FK_OP_FSUB)
    facts.may_be_minus_zero = args[0]->may_be_minus_zero;
  else if ((in->op == FK_OP_FMUL || in->op == FK_OP_FMA) &&
      args[0]->grain + args[1]->grain >= FINEST_GRAIN)
    facts.may_be_minus_zero = may_give_minus_zero (args[0], args[1]) &&
        (in->op == FK_OP_FMUL || args[2]->may_be_minus_zero);
  return facts;
}

/* A finite term changes neither NaN nor an infinity, so it only moves the other's range. */
static FkFacts derive_sum (const FkInstruction *in, const FkFacts *const args[3])
{
  const FkFacts *x = args[0], *y = args[1];
  if (is_finite (x) == is_finite (y))
    return from_corners (in, args);

  FkFacts facts = { .may_be_nan = x->may_be_nan || y->may_be_nan,
    .may_be_minus_zero = x->may_be_minus_zero && (in->op == FK_OP_FSUB || y->may_be_minus_zero) };
  bound_sum (in->op, x, y, &facts);
  return facts;
}

/* A NaN in the first operand gives the second. */
static FkFacts extreme (gboolean is_min, const FkFacts *x, const FkFacts *y)
{
  FkFacts facts = either_of (x, y);
  facts.may_be_nan = y->may_be_nan;
  if (is_min) {
    facts.high = x->may_be_nan ? y->high : MIN (x->high, y->high);
  } else {
    facts.low = x->may_be_nan ? y->low : MAX (x->low, y->low);
    if (y->low >= 0)
      facts.may_be_minus_zero = y->may_be_minus_zero;
  }
  return facts;
}

static FkFacts take_stated_facts (gint32 imm)
{
  double most = fk_as_float ((guint32) imm & 0xffff0000u);

  return (FkFacts){ .low = imm & FK_MAY_BE_NEGATIVE ? -most : 0,
    .high = most,
    .may_be_minus_zero = (imm & FK_MAY_BE_MINUS_ZERO) != 0 };
}

static FkFacts magnitude_of (const FkFacts *x)
{
  return (FkFacts){ .low = MAX (MAX (x->low, -x->high), 0),
    .high = MAX (-x->low, x->high),
    .may_be_nan = x->may_be_nan };
}

static FkFacts derive_float (const FkInstruction *in, const FkFacts *const args[3])
{
  const FkFacts *x = args[0], *y = args[1];

  switch (in->op) {
    case FK_OP_FADD:
    case FK_OP_FSUB:
      return derive_sum (in, args);
    case FK_OP_FMUL:
    case FK_OP_FMA:
      if (in->args[0] == in->args[1]) {
        const FkFacts size = magnitude_of (x);
        return from_corners (in, (const FkFacts *const[]){ &size, &size, args[2] });
      }
      return from_corners (in, args);
    case FK_OP_FFLOOR:
    case FK_OP_FROUND:
      return from_corners (in, args);
    case FK_OP_FDIV:
      return y->low > 0 || y->high < 0 ? from_corners (in, args) : any_float;
    case FK_OP_FSQRT:
      return x->low >= 0 ? from_corners (in, args) : any_float;
    case FK_OP_FMIN:
    case FK_OP_FMAX:
      return extreme (in->op == FK_OP_FMIN, x, y);
    case FK_OP_FABS:
      return magnitude_of (x);
    case FK_OP_TO_FLOAT:
      return (FkFacts){ .low = (float) x->low,
        .high = (float) (in->imm > 0 ? MIN (x->high, in->imm) : x->high) };
    case FK_OP_FROM_BITS:
      if (in->imm != 0)
        return take_stated_facts (in->imm);
      if (x->low < 0 || x->high > fk_as_bits (INFINITY))
        return any_float;
      return (FkFacts){ .low = fk_as_float ((guint32) x->low),
        .high = fk_as_float ((guint32) x->high) };
    default:
      return any_float;
  }
}

static FkFacts derive_bool (const FkInstruction *in, const FkFacts *x, const FkFacts *y)
{
  gboolean are_numbers = !x->may_be_nan && !y->may_be_nan;

  switch (in->op) {
    case FK_OP_ILT:
    case FK_OP_FLT:
      return integers (are_numbers && x->high < y->low, x->low < y->high);
    case FK_OP_FLE:
      return integers (are_numbers && x->high <= y->low, x->low <= y->high);
    case FK_OP_IEQ:
    case FK_OP_FEQ:
      return integers (0, x->low <= y->high && y->low <= x->high);
    case FK_OP_BOTH:
      return integers (MIN (x->low, y->low), MIN (x->high, y->high));
    case FK_OP_EITHER:
      return integers (MAX (x->low, y->low), MAX (x->high, y->high));
    default:
      return integers (0, 1);
  }
}

static FkFacts derive_constant (const FkInstruction *in)
{
  float value = fk_as_float ((guint32) in->imm);
  if (in->type != FK_IR_F32)
    return integers (in->imm, in->imm);
  if (isnan (value))
    return any_float;
  return (FkFacts){ .low = value, .high = value, .may_be_minus_zero = in->imm == G_MININT32 };
}

static guint8 derive_rate (const FkIr *ir, const FkInstruction *in)
{
  static const guint8 axis_rates[FK_N_AXES] = { FK_RATE_COLUMN, FK_RATE_ROW, FK_RATE_ITEM };
  guint8 rate = 0;

  for (guint i = 0; i < FK_MAX_OPERANDS && in->args[i]; i++)
    rate |= ir->facts[in->args[i]].rate;
  switch (in->op) {
    case FK_OP_COORD:
      return axis_rates[in->imm];
    case FK_OP_LANE:
    case FK_OP_HAS_CELL:
      return FK_RATE_COLUMN | FK_RATE_ROW;
    case FK_OP_PARAM:
    case FK_OP_LOAD:
      return rate | FK_RATE_FRAME;
    case FK_OP_LOOP:
      return rate | FK_RATE_STEP;
    case FK_OP_CARRY: /* Its later values are not yet known. */
      return FK_RATE_FRAME | FK_RATE_ITEM | FK_RATE_ROW | FK_RATE_COLUMN | FK_RATE_STEP;
    default:
      return rate;
  }
}

/* Returns: the grain that floats have because they lie far from zero */
static gint16 get_spacing (const FkFacts *facts)
{
  double least = MAX (facts->low, -facts->high);
  return (gint16) (least >= 1 ? MIN (ilogb (least), 23) - 23 : FINEST_GRAIN);
}

/* Rounding only ever makes a result coarser. */
static gint16 derive_grain (const FkInstruction *in, const FkFacts *const args[3])
{
  int product = MAX (args[0]->grain + args[1]->grain, FINEST_GRAIN),
      exponent = in->imm >> 23 & 0xff;

  switch (in->op) {
    case FK_OP_CONST:
      if (((guint32) in->imm << 1) == 0)
        return 0;
      return (gint16) MIN (
          MAX (exponent, 1) - 150 + __builtin_ctz ((guint32) in->imm | 1u << 23), 0);
    case FK_OP_TO_FLOAT:
    case FK_OP_FFLOOR:
    case FK_OP_FROUND:
      return 0;
    case FK_OP_FROM_BITS:
      return (gint16) (in->imm != 0 ? -(in->imm >> 8 & 0xff) : FINEST_GRAIN);
    case FK_OP_FABS:
      return args[0]->grain;
    case FK_OP_FADD:
    case FK_OP_FSUB: {
      /* Either the sum or the other term is at least half as large as a term. */
      int spacing = MAX (get_spacing (args[0]), get_spacing (args[1]));
      return (gint16) MAX (MIN (args[0]->grain, args[1]->grain), spacing - 1);
    }
    case FK_OP_FMIN:
    case FK_OP_FMAX:
      return MIN (args[0]->grain, args[1]->grain);
    case FK_OP_SELECT:
    case FK_OP_MERGE:
      return MIN (args[1]->grain, args[2]->grain);
    case FK_OP_FMUL:
      return (gint16) product;
    case FK_OP_FMA:
      return (gint16) MIN (product, args[2]->grain);
    default:
      return FINEST_GRAIN;
  }
}

static void derive_affine_form (
    const FkIr *ir, const FkInstruction *in, FkValue self, FkFacts *facts)
{
  const FkFacts *x = &ir->facts[in->args[0]];
  const FkInstruction *y = &ir->code[in->args[1]];

  if (in->op == FK_OP_CONST) {
    facts->offset = in->imm;
  } else if ((in->op == FK_OP_IADD || in->op == FK_OP_IMUL) && y->op == FK_OP_CONST) {
    facts->base = x->base;
    facts->scale = x->scale;
    if (in->op == FK_OP_IMUL)
      facts->scale = (gint32) ((guint32) x->scale * (guint32) y->imm);
    facts->offset = (gint32) fk_eval (in->op, (guint32) x->offset, (guint32) y->imm, 0, 0);
  } else {
    facts->base = self;
    facts->scale = 1;
  }
}

FkFacts fk_derive_facts (const FkIr *ir, const FkInstruction *in, FkValue self)
{
  const FkFacts *const args[] = { &ir->facts[in->args[0]], &ir->facts[in->args[1]],
    &ir->facts[in->args[2]] };
  FkFacts facts;

  if (in->op == FK_OP_CONST)
    facts = derive_constant (in);
  else if (in->op == FK_OP_COORD)
    facts = integers (ir->spans[in->imm].first, ir->spans[in->imm].last);
  else if (in->op == FK_OP_SELECT || in->op == FK_OP_MERGE)
    facts = either_of (args[1], args[2]);
  else if (in->type == FK_IR_F32)
    facts = derive_float (in, args);
  else if (in->type == FK_IR_BOOL)
    facts = derive_bool (in, args[0], args[1]);
  else if (in->op == FK_OP_DOT_HIGH)
    facts = derive_high_dot (args);
  else
    facts = derive_integer (in, args[0], args[1]);

  facts.may_be_minus_zero &= facts.low <= 0 && facts.high >= 0;
  facts.rate = derive_rate (ir, in);
  if (in->type == FK_IR_F32)
    facts.grain = MAX (derive_grain (in, args), get_spacing (&facts));
  if (in->type == FK_IR_I32)
    derive_affine_form (ir, in, self, &facts);
  return facts;
}
