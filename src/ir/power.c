/* Powers and logarithms for the curves of pictures. The constant polynomials are minimax fits.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/power.h"

#include <float.h>
#include <math.h>

#include "ir/polynomial.h"

#define MANTISSA_BITS 23
#define EXPONENT_BIAS 127
#define SQRT_HALF_BITS 0x3f3504f3
/* A sum with it has the nearest whole number in its low bits. */
#define ROUNDER 0x1.8p23

/* For exponents between these, a short polynomial gives the power of a mantissa. */
#define LEAST_MILD_EXPONENT (-0.25)
#define LEAST_ROUGH_EXPONENT 0.125
#define MOST_MILD_EXPONENT 3
/* A rough power stays this many doublings or fewer below its full value, at 0.03 levels of 255. */
#define ROUGH_STOPS 12.9
#define LOG2_THREE_HALVES 0.5849625007211562

gboolean fk_ir_may_be (const FkBuilder *b, FkValue condition, gboolean truth)
{
  const FkFacts *facts = fk_builder_get_facts (b, condition);
  return truth ? facts->high > 0 : facts->low < 1;
}

FkValue fk_ir_branch (FkBuilder *b, FkValue condition, FkValue if_true, FkValue if_false)
{
  if (!fk_ir_may_be (b, condition, FALSE))
    return if_true;
  if (!fk_ir_may_be (b, condition, TRUE))
    return if_false;
  FkValue otherwise = fk_ir_merge (b, fk_ir_not (b, condition), if_false, fk_ir_float (b, 0));
  return fk_ir_merge (b, condition, if_true, otherwise);
}

/* Returns: the mantissa in a float's @bits, from 1 to 2 */
static FkValue get_mantissa (FkBuilder *b, FkValue bits)
{
  FkValue fraction = fk_ir_field (b, bits, 0, MANTISSA_BITS);
  return fk_ir_from_bits (b, fk_ir_affine (b, fraction, 1, EXPONENT_BIAS << MANTISSA_BITS));
}

/* Read as a number, the bits of a float are nearly its logarithm. The polynomial is the rest. */
static FkValue rough_log2 (FkBuilder *b, FkValue x)
{
  static const double terms[] = { -128.512882, 3.07015341, -2.12072451, 0.645157875,
    -0.0816172879 };

  FkValue bits = fk_ir_to_bits (b, x);
  FkValue rest = fk_polynomial_evaluate (b, FK_POLYNOMIAL (b, terms), get_mantissa (b, bits));
  return fk_ir_fma (b, fk_ir_to_float (b, bits), fk_ir_float (b, ldexp (1, -MANTISSA_BITS)), rest);
}

FkValue fk_ir_quick_log2 (FkBuilder *b, FkValue x, FkPrecision precision)
{
  static const double terms[] = { 0, 1.44269477, -0.721357149, 0.480939441, -0.3600872, 0.286707546,
    -0.250069305, 0.236889786, -0.14574296 };

  if (precision == FK_PRECISION_ROUGH)
    return rough_log2 (b, x);
  FkValue bits = fk_ir_affine (b, fk_ir_to_bits (b, x), 1, -SQRT_HALF_BITS);
  FkValue mantissa = fk_ir_affine (b, fk_ir_field (b, bits, 0, MANTISSA_BITS), 1, SQRT_HALF_BITS);
  FkPolynomial series = FK_POLYNOMIAL (b, terms);
  series.terms[0] = fk_ir_to_float (b, fk_ir_sar (b, bits, fk_ir_int (b, MANTISSA_BITS)));
  return fk_polynomial_evaluate (
      b, series, fk_ir_sub (b, fk_ir_from_bits (b, mantissa), fk_ir_float (b, 1)));
}

FkValue fk_ir_quick_exp2 (FkBuilder *b, FkValue x, FkPrecision precision)
{
  static const double rough_terms[] = { 0.999927971, 0.693261057, 0.242612934, 0.0551722564 };
  static const double fine_terms[] = { 1, 0.693146978, 0.240222421, 0.0555073375, 0.00967151287,
    0.00132647239 };

  x = fk_ir_clamp (b, x, -125, 127);
  FkValue rounded = fk_ir_add (b, x, fk_ir_float (b, ROUNDER));
  FkValue rest = fk_ir_sub (b, x, fk_ir_sub (b, rounded, fk_ir_float (b, ROUNDER)));
  FkValue mantissa = fk_polynomial_evaluate (b,
      precision == FK_PRECISION_ROUGH ? FK_POLYNOMIAL (b, rough_terms)
                                      : FK_POLYNOMIAL (b, fine_terms),
      rest);
  FkValue exponent = fk_ir_shl (b, fk_ir_to_bits (b, rounded), fk_ir_int (b, MANTISSA_BITS));
  return fk_ir_from_bits (b, fk_ir_iadd (b, fk_ir_to_bits (b, mantissa), exponent));
}

/* Returns: the polynomial of @degree in t for (1.5 + t)^@y, from the binomial series */
static FkPolynomial expand_power (FkBuilder *b, FkValue y, guint degree)
{
  FkPolynomial series = { degree + 4 };

  series.terms[0] =
      fk_ir_quick_exp2 (b, fk_ir_mul (b, y, fk_ir_float (b, LOG2_THREE_HALVES)), FK_PRECISION_FINE);
  for (guint k = 1; k <= series.degree; k++) {
    FkValue ratio =
        fk_ir_fma (b, y, fk_ir_float (b, 1 / (1.5 * k)), fk_ir_float (b, (1.0 - k) / (1.5 * k)));
    series.terms[k] = fk_ir_mul (b, series.terms[k - 1], ratio);
  }
  return fk_polynomial_economise (b, series, degree);
}

/* The fine form takes 1 to exactly 1. */
static FkValue raise_mantissa (FkBuilder *b, FkValue mantissa, FkPower power)
{
  if (power.precision == FK_PRECISION_ROUGH) {
    FkPolynomial cubic = fk_polynomial_shift (b, expand_power (b, power.exponent, 3), 1.5);
    return fk_polynomial_evaluate (b, cubic, mantissa);
  }
  FkPolynomial series = fk_polynomial_shift (b, expand_power (b, power.exponent, 6), 0.5);
  series.terms[0] = fk_ir_float (b, 1);
  return fk_polynomial_evaluate (b, series, fk_ir_sub (b, mantissa, fk_ir_float (b, 1)));
}

/* Returns: the @scale of an octave of @x, with limits that it never reaches. They tell later stages
 * that the power is finite, and cost nothing in a table. */
static FkValue show_range (FkBuilder *b, FkValue scale, FkValue x, FkPower power)
{
  const FkFacts range = *fk_builder_get_facts (b, x);
  float exponent;

  if (!fk_ir_get_float (b, power.exponent, &exponent) || !(exponent > 0) || !(power.to > 0) ||
      range.may_be_nan)
    return scale;
  double least = power.to * pow (range.low / 2 / power.from, exponent) / 2;
  double most = power.to * pow (range.high / power.from, exponent) * 2;
  /* The scale's own logarithm is held to the range of normal floats. */
  return range.low >= FLT_MIN && least > 0x1p-100 * power.to && most < 0x1p100 * power.to
      ? fk_ir_clamp (b, scale, least, most)
      : scale;
}

/* A float is its mantissa times a power of two, and each is raised by itself. The second is a
 * function of one byte, which the optimiser makes a table. A GPU's warp needs about one cache line
 * of that. @x has no sign. */
static FkValue raise_parts (FkBuilder *b, FkValue x, FkPower power)
{
  FkValue bits = fk_ir_to_bits (b, x);
  FkValue octave = fk_ir_to_float (b, fk_ir_shr (b, bits, fk_ir_int (b, MANTISSA_BITS)));
  FkValue logarithm = fk_ir_sub (b, octave, fk_ir_float (b, EXPONENT_BIAS + log2 (power.from)));
  FkValue scale = fk_ir_quick_exp2 (b, fk_ir_mul (b, logarithm, power.exponent), FK_PRECISION_FINE);

  /* The first changes nothing, but shows the sign. The second takes zero to zero. */
  scale = fk_ir_max (b, fk_ir_mul (b, scale, fk_ir_float (b, power.to)), fk_ir_float (b, 0));
  scale = fk_ir_min (b, scale, fk_ir_mul (b, octave, fk_ir_float (b, 0x1p116)));
  scale = show_range (b, scale, x, power);
  return fk_ir_mul (b, raise_mantissa (b, get_mantissa (b, bits), power), scale);
}

/* A rough result need not fall to zero. That leaves so few octaves that their table fits a CPU's
 * registers. */
static FkValue raise_mildly (FkBuilder *b, FkValue x, FkPower power)
{
  if (power.precision == FK_PRECISION_ROUGH) {
    FkValue stops = fk_ir_div (b, fk_ir_float (b, -ROUGH_STOPS), power.exponent);
    FkValue least =
        fk_ir_mul (b, fk_ir_quick_exp2 (b, stops, FK_PRECISION_FINE), fk_ir_float (b, power.from));
    return raise_parts (b, fk_ir_max (b, x, fk_ir_max (b, least, fk_ir_float (b, 0))), power);
  }
  x = fk_ir_mul (b, x, fk_ir_float (b, 1 / power.from));
  power.from = 1;
  return raise_parts (b, fk_ir_max (b, x, fk_ir_float (b, 0)), power);
}

static FkValue raise_by_logarithm (FkBuilder *b, FkValue x, FkPower power)
{
  FkValue share = fk_ir_mul (b, x, fk_ir_float (b, 1 / power.from)), zero = fk_ir_float (b, 0);
  FkValue logarithm = fk_ir_mul (b, fk_ir_quick_log2 (b, share, FK_PRECISION_FINE), power.exponent);
  FkValue raised = fk_ir_quick_exp2 (b, logarithm, FK_PRECISION_FINE);

  return fk_ir_select (
      b, fk_ir_lt (b, zero, share), fk_ir_mul (b, raised, fk_ir_float (b, power.to)), zero);
}

/* A live exponent takes the way that a constant of its value would, and so gives the same bytes. */
FkValue fk_ir_quick_power (FkBuilder *b, FkValue x, FkPower power)
{
  double least = power.precision == FK_PRECISION_ROUGH ? LEAST_ROUGH_EXPONENT : LEAST_MILD_EXPONENT;
  FkValue is_mild = fk_ir_both (b, fk_ir_le (b, fk_ir_float (b, least), power.exponent),
      fk_ir_le (b, power.exponent, fk_ir_float (b, MOST_MILD_EXPONENT)));
  FkValue mildly = fk_ir_may_be (b, is_mild, TRUE) ? raise_mildly (b, x, power) : 0;
  FkValue steeply = fk_ir_may_be (b, is_mild, FALSE) ? raise_by_logarithm (b, x, power) : 0;

  return fk_ir_branch (b, is_mild, mildly, steeply);
}
