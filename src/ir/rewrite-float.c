/* Exact rewrites of float instructions. Each holds for NaN, infinity and -0 unless the facts rule
 * those out.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "ir/rewrite.h"

static gboolean is_zero (const FkFacts *x)
{
  return x->low == 0 && x->high == 0 && !x->may_be_nan;
}

static gboolean is_minus_zero (const FkBuilder *b, FkValue v)
{
  gint32 bits;
  return fk_ir_get_int (b, v, &bits) && bits == G_MININT32;
}

static gboolean is_number (const FkFacts *x, double number)
{
  return x->low == number && x->high == number && !x->may_be_nan;
}

/* Returns: the integer that @v is an exact copy of, or zero */
static FkValue as_integer (const FkBuilder *b, FkValue v)
{
  const FkInstruction *in = fk_builder_get (b, v);
  const FkFacts *facts = fk_builder_get_facts (b, v);
  return in->op == FK_OP_TO_FLOAT && facts->low > -0x1p24 && facts->high < 0x1p24 ? in->args[0] : 0;
}

/* Returns: the number that @v is a positive power of two times, far from overflow and underflow; or
 * zero. Such a *@factor changes no rounding, wherever it is applied. */
static FkValue as_scaled (const FkBuilder *b, FkValue v, float *factor)
{
  const FkInstruction *in = fk_builder_get (b, v);
  const FkFacts *x = fk_builder_get_facts (b, in->args[0]);
  int exponent;

  if (in->op != FK_OP_FMUL || !fk_ir_get_float (b, in->args[1], factor) ||
      frexpf (*factor, &exponent) != 0.5f || ABS (exponent) > 24)
    return 0;
  return x->grain >= -24 && MAX (-x->low, x->high) < 0x1p32 ? in->args[0] : 0;
}

/* Kept samples in fixed point then stay whole numbers through sums and extremes. */
static FkValue scale_last (FkBuilder *b, const FkInstruction *in)
{
  float factor, other;
  FkValue x = as_scaled (b, in->args[0], &factor), y = as_scaled (b, in->args[1], &other);

  if (x && in->op == FK_OP_FMUL && fk_ir_get_float (b, in->args[1], &other) &&
      isnormal (factor * other))
    return fk_ir_mul (b, x, fk_ir_float (b, factor * other));
  if (!x || !y || in->op == FK_OP_FMUL || factor != other)
    return 0;
  return fk_ir_mul (b, fk_ir_op (b, in->op, x, y, 0, 0), fk_ir_float (b, factor));
}

static FkValue rewrite_fma (FkBuilder *b, const FkInstruction *in, const FkFacts args[3])
{
  if (is_number (&args[1], 1))
    return fk_ir_add (b, in->args[0], in->args[2]);

  FkValue product = fk_ir_mul (b, in->args[0], in->args[1]);
  if (is_minus_zero (b, in->args[2]))
    return product;
  const FkFacts *facts = fk_builder_get_facts (b, product);
  if (is_zero (&args[0]) || is_zero (&args[1]))
    return fk_ir_add (b, product, in->args[2]);
  return is_zero (&args[2]) && !facts->may_be_minus_zero ? product : 0;
}

static FkValue rewrite_quotient (FkBuilder *b, const FkInstruction *in)
{
  float divisor;
  int exponent;
  if (fk_ir_get_float (b, in->args[1], &divisor) && fabsf (frexpf (divisor, &exponent)) == 0.5f &&
      isnormal (1 / divisor))
    return fk_ir_mul (b, in->args[0], fk_ir_float (b, 1 / divisor));
  return 0;
}

static FkValue rewrite_extreme (const FkInstruction *in, const FkFacts *x, const FkFacts *y)
{
  const FkFacts *lower = in->op == FK_OP_FMIN ? x : y, *upper = in->op == FK_OP_FMIN ? y : x;
  gboolean equal_is_same = !x->may_be_minus_zero && !y->may_be_minus_zero;

  if (in->args[0] == in->args[1] || lower->low >= upper->high)
    return in->args[1];
  if (!x->may_be_nan && !y->may_be_nan &&
      (lower->high < upper->low || (lower->high == upper->low && equal_is_same)))
    return in->args[0];
  return 0;
}

/* Returns: the maximum @in of a clamp and a positive constant within it, as one clamp; or zero */
static FkValue raise_clamp (FkBuilder *b, const FkInstruction *in)
{
  FkInstruction upper = *fk_builder_get (b, in->args[0]), lower = upper;
  float low, high = INFINITY, least;

  if (upper.op == FK_OP_FMIN && fk_ir_get_float (b, upper.args[1], &high))
    lower = *fk_builder_get (b, upper.args[0]);
  if (lower.op != FK_OP_FMAX || !fk_ir_get_float (b, lower.args[1], &low) ||
      !fk_ir_get_float (b, in->args[1], &least) || !(low < least && least < high && least > 0))
    return 0;
  FkValue raised = fk_ir_max (b, lower.args[0], in->args[1]);
  return upper.op == FK_OP_FMIN ? fk_ir_min (b, raised, upper.args[1]) : raised;
}

static FkValue rewrite_to_unsigned (FkBuilder *b, FkValue v, guint bits)
{
  gint32 top = (1 << bits) - 1;
  FkInstruction inner = *fk_builder_get (b, v);
  float limit;

  if (as_integer (b, v))
    return fk_ir_iclamp (b, as_integer (b, v), 0, top);
  if (inner.op == FK_OP_FROUND)
    return fk_ir_to_unsigned (b, inner.args[0], bits);

  if (!fk_ir_get_float (b, inner.args[1], &limit))
    return 0;
  FkValue term = as_integer (b, inner.args[0]);
  if (inner.op == FK_OP_FADD && term && fabsf (limit) < 0x1p24f && limit == floorf (limit))
    return fk_ir_iclamp (b, fk_ir_affine (b, term, 1, (gint32) limit), 0, top);

  /* The conversion saturates anyway. */
  gboolean may_be_nan = fk_builder_get_facts (b, inner.args[0])->may_be_nan;
  if ((inner.op == FK_OP_FMAX && limit <= 0) ||
      (inner.op == FK_OP_FMIN && limit >= (float) top && !may_be_nan))
    return fk_ir_to_unsigned (b, inner.args[0], bits);
  return 0;
}

FkValue fk_rewrite_float (FkBuilder *b, const FkInstruction *in)
{
  const FkFacts args[] = { *fk_builder_get_facts (b, in->args[0]),
    *fk_builder_get_facts (b, in->args[1]), *fk_builder_get_facts (b, in->args[2]) };
  FkValue x = in->args[0];
  FkInstruction inner = *fk_builder_get (b, x);

  switch (in->op) {
    case FK_OP_FADD:
      for (guint i = 0; i < 2; i++)
        if (is_minus_zero (b, in->args[1 - i]) ||
            (is_zero (&args[1 - i]) && !args[i].may_be_minus_zero))
          return in->args[i];
      return scale_last (b, in);
    case FK_OP_FSUB:
      if (x == in->args[1] && !args[0].may_be_nan && isfinite (args[0].high - args[0].low))
        return fk_ir_float (b, 0);
      return is_zero (&args[1]) && !args[1].may_be_minus_zero ? x : 0;
    case FK_OP_FMUL:
      return is_number (&args[1], 1) ? x : scale_last (b, in);
    case FK_OP_FDIV:
      return rewrite_quotient (b, in);
    case FK_OP_FMA:
      return rewrite_fma (b, in, args);
    case FK_OP_FMIN:
    case FK_OP_FMAX: {
      FkValue simpler = rewrite_extreme (in, &args[0], &args[1]) ?: scale_last (b, in);
      return simpler || in->op == FK_OP_FMIN ? simpler : raise_clamp (b, in);
    }
    case FK_OP_FABS:
      return args[0].low >= 0 && !args[0].may_be_minus_zero && !args[0].may_be_nan ? x : 0;
    case FK_OP_FFLOOR:
    case FK_OP_FROUND:
      return inner.op == FK_OP_TO_FLOAT || inner.op == FK_OP_FFLOOR || inner.op == FK_OP_FROUND ? x
                                                                                                : 0;
    case FK_OP_TO_INT:
      return as_integer (b, x);
    case FK_OP_TO_UNSIGNED:
      return rewrite_to_unsigned (b, x, (guint) in->imm);
    case FK_OP_TO_HALF:
      return inner.op == FK_OP_FROM_HALF && fk_builder_get (b, inner.args[0])->op == FK_OP_TO_HALF
          ? inner.args[0]
          : 0;
    case FK_OP_TO_BITS:
      return inner.op == FK_OP_FROM_BITS ? inner.args[0] : 0;
    case FK_OP_FROM_BITS:
      return inner.op == FK_OP_TO_BITS && in->imm == 0 ? inner.args[0] : 0;
    default:
      return 0;
  }
}
