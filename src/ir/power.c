/* Powers and logarithms for the curves of pictures. The constant polynomials are minimax fits.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/power.h"

#include <float.h>
#include <math.h>

#include "ir/eval.h"
#include "ir/polynomial.h"

#define MANTISSA_BITS 23
#define MANTISSA_DEGREE 6
#define EXPONENT_BIAS 127
#define FINEST_GRAIN_BITS 149
#define SQRT_HALF_BITS 0x3f3504f3
/* A sum with it has the nearest whole number in its low bits. */
#define ROUNDER 0x1.8p23

/* For exponents between these, a short polynomial or a line gives the power of a mantissa. */
#define LEAST_MILD_EXPONENT (-0.25)
#define LEAST_ROUGH_EXPONENT 0x1p-7
#define MOST_MILD_EXPONENT 3
#define MOST_ROUGH_EXPONENT (MOST_STRAIGHT_EXPONENT * (1 << MOST_SQUARINGS))
/* A rough power that is so many doublings below its full value, at 0.047 levels, may be zero. */
#define ROUGH_STOPS 12.4
/* Whole octaves of x give zero, so any other result is at most so many doublings below. */
#define MOST_ROUGH_STOPS 15
/* Its full value stays below the true one by this share, which is more than rounding can add. */
#define ROUGH_HEADROOM 3e-6
/* It is a line in each of 16 segments of an octave, which touches it so far after their start. */
#define SEGMENT_BITS 4
#define SEGMENT_SHIFT (MANTISSA_BITS - SEGMENT_BITS)
#define TANGENT_RATIO 1.025
/* Lines would miss a larger power, so x is squared first, up to so many times. */
#define MOST_STRAIGHT_EXPONENT 1.125
#define MOST_SQUARINGS 7
/* So small an x counts as zero, or its slope could overflow. */
#define LEAST_ROUGH_SHARE 0x1p-96
/* Past this many times its full value, x counts as no larger. */
#define MOST_ROUGH_SHARE 0x1p32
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

/* Returns: @mantissa to the power of @y, from the binomial series. 1 gives exactly 1. */
static FkValue raise_mantissa (FkBuilder *b, FkValue mantissa, FkValue y)
{
  FkPolynomial series = { MANTISSA_DEGREE + 4 };

  series.terms[0] =
      fk_ir_quick_exp2 (b, fk_ir_mul (b, y, fk_ir_float (b, LOG2_THREE_HALVES)), FK_PRECISION_FINE);
  for (guint k = 1; k <= series.degree; k++) {
    FkValue ratio =
        fk_ir_fma (b, y, fk_ir_float (b, 1 / (1.5 * k)), fk_ir_float (b, (1.0 - k) / (1.5 * k)));
    series.terms[k] = fk_ir_mul (b, series.terms[k - 1], ratio);
  }
  series = fk_polynomial_shift (b, fk_polynomial_economise (b, series, MANTISSA_DEGREE), 0.5);
  series.terms[0] = fk_ir_float (b, 1);
  return fk_polynomial_evaluate (b, series, fk_ir_sub (b, mantissa, fk_ir_float (b, 1)));
}

/* Returns: 2^(@octave - @origin) to the power of @y */
static FkValue raise_octave (FkBuilder *b, FkValue octave, FkValue origin, FkValue y)
{
  FkValue logarithm = fk_ir_sub (b, fk_ir_to_float (b, octave), fk_ir_to_float (b, origin));
  return fk_ir_quick_exp2 (b, fk_ir_mul (b, logarithm, y), FK_PRECISION_FINE);
}

static FkValue get_octave (FkBuilder *b, FkValue bits)
{
  return fk_ir_shr (b, bits, fk_ir_int (b, MANTISSA_BITS));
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
 * function of one byte, which the optimiser makes a table. */
static FkValue raise_finely (FkBuilder *b, FkValue x, FkPower power)
{
  x = fk_ir_max (b, fk_ir_mul (b, x, fk_ir_float (b, 1 / power.from)), fk_ir_float (b, 0));
  power.from = 1;

  FkValue bits = fk_ir_to_bits (b, x), octave = get_octave (b, bits);
  FkValue scale = raise_octave (b, octave, fk_ir_int (b, EXPONENT_BIAS), power.exponent);

  /* The first changes nothing, but shows the sign. The second takes zero to zero. */
  scale = fk_ir_max (b, fk_ir_mul (b, scale, fk_ir_float (b, power.to)), fk_ir_float (b, 0));
  scale = fk_ir_min (b, scale, fk_ir_mul (b, fk_ir_to_float (b, octave), fk_ir_float (b, 0x1p116)));
  scale = show_range (b, scale, x, power);
  return fk_ir_mul (b, raise_mantissa (b, get_mantissa (b, bits), power.exponent), scale);
}

/* In a segment that starts at s, the tangent of x^y is a multiple of s^(y - 1) (x + lean * s). */
typedef struct {
  FkValue lean, slope_exponent;
  FkValue factor;
  FkValue first_octave; /* The power is zero in those before. */
  FkValue full_octave;
  FkTarget target;
} Tangents;

/* A GPU looks the slope up in one table, by the upper bits of @start. A CPU multiplies the entries
 * of two, which fit its registers. */
static FkValue find_slope (FkBuilder *b, const Tangents *self, FkValue bits, FkValue start)
{
  FkValue octave = get_octave (b, bits),
          segment = fk_ir_field (b, bits, SEGMENT_SHIFT, SEGMENT_BITS);

  if (self->target == FK_TARGET_GPU) {
    FkValue index = fk_ir_shr (b, start, fk_ir_int (b, SEGMENT_SHIFT));
    octave = fk_ir_sar (b, index, fk_ir_int (b, SEGMENT_BITS));
    segment = fk_ir_isub (b, index, fk_ir_affine (b, octave, 1 << SEGMENT_BITS, 0));
  }

  FkValue mantissa = fk_ir_from_bits (
      b, fk_ir_affine (b, segment, 1 << SEGMENT_SHIFT, EXPONENT_BIAS << MANTISSA_BITS));
  FkValue scale = fk_ir_mul (
      b, raise_octave (b, octave, self->full_octave, self->slope_exponent), self->factor);
  return fk_ir_mul (b, raise_mantissa (b, mantissa, self->slope_exponent),
      fk_ir_select (b, fk_ir_ilt (b, octave, self->first_octave), fk_ir_float (b, 0), scale));
}

static FkValue follow_tangent (FkBuilder *b, const Tangents *self, FkValue x)
{
  FkValue bits = fk_ir_to_bits (b, x);
  FkValue start = fk_ir_and (b, bits, fk_ir_int (b, -(1 << SEGMENT_SHIFT)));
  FkValue line = fk_ir_fma (b, fk_ir_from_bits (b, start), self->lean, x);

  return fk_ir_mul (b, line, find_slope (b, self, bits, start));
}

/* Fits @power.to * (x / @from)^@y, which is zero below the octave of @least. The lines do not quite
 * meet, and are scaled so that none exceeds the full value up to there. */
static Tangents fit_tangents (FkBuilder *b, FkPower power, FkValue y, FkValue from, FkValue least)
{
  FkValue one = fk_ir_float (b, 1), rest = fk_ir_sub (b, y, one), bits = fk_ir_to_bits (b, from);
  Tangents self = { fk_ir_mul (b, fk_ir_div (b, rest, y), fk_ir_float (b, -TANGENT_RATIO)), rest,
    one, get_octave (b, fk_ir_to_bits (b, least)), get_octave (b, bits) };
  FkValue before = fk_ir_from_bits (
      b, fk_ir_affine (b, fk_ir_and (b, bits, fk_ir_int (b, -(1 << SEGMENT_SHIFT))), 1, -1));
  FkValue most = fk_ir_max (b, follow_tangent (b, &self, from), follow_tangent (b, &self, before));

  self.factor = fk_ir_div (b, fk_ir_float (b, power.to * (1 - ROUGH_HEADROOM)), most);
  self.target = power.target;
  return self;
}

/* Returns: the rough @result of @power at @x, with what is known of its range and grain. The first
 * spares later stages their clamps, and the second lets them move factors through sums. */
static FkValue state_range (FkBuilder *b, FkValue result, FkValue x, FkPower power)
{
  double share = fk_builder_get_facts (b, x)->high / (float) power.from;
  double exponent = fk_builder_get_facts (b, power.exponent)->high;
  double most = share <= 1 ? power.to : 1.01 * power.to * pow (share, exponent);

  if (!(most > 0 && most < 0x1p100))
    return result;
  guint32 grain_bits = power.from >= 1 && power.to >= 1
      ? (guint32) MAX (MANTISSA_BITS + MOST_ROUGH_STOPS - ilogb (power.to), 0)
      : FINEST_GRAIN_BITS;
  return fk_ir_op (b, FK_OP_FROM_BITS, fk_ir_to_bits (b, result), 0, 0,
      (gint32) (((fk_as_bits ((float) most) + 0xffff) & 0xffff0000u) | grain_bits << 8));
}

/* This is the same power as @y of @x, which is full at @from. */
typedef struct {
  FkValue x, y, from;
} Straight;

static FkValue is_past (FkBuilder *b, FkPower power, guint squarings)
{
  return fk_ir_lt (
      b, fk_ir_float (b, ldexp (MOST_STRAIGHT_EXPONENT, (int) squarings)), power.exponent);
}

/* The first square is also scaled to be full at 1, which rounding never takes it past. The others
 * are rare, so a live exponent skips them. */
static Straight straighten (FkBuilder *b, FkValue x, FkPower power)
{
  float from = (float) power.from, scale = 1 / from / from;
  while (from * scale * from > 1)
    scale = nextafterf (scale, 0);

  FkValue zero = fk_ir_float (b, 0), one = fk_ir_float (b, 1), squares = is_past (b, power, 0);
  FkValue factor = fk_ir_fma (b, x, fk_ir_select (b, squares, fk_ir_float (b, scale), zero),
      fk_ir_select (b, squares, zero, one));
  FkValue first = fk_ir_mul (b, x, factor), last = first, y = power.exponent;

  for (guint i = 0; i < MOST_SQUARINGS; i++) {
    y = fk_ir_select (b, is_past (b, power, i), fk_ir_mul (b, y, fk_ir_float (b, 0.5)), y);
    if (i > 0)
      last = fk_ir_mul (b, last, fk_ir_select (b, is_past (b, power, i), last, one));
  }
  return (Straight){ fk_ir_merge (b, is_past (b, power, 1), last, first), y,
    fk_ir_select (b, squares, one, fk_ir_float (b, from)) };
}

/* A CPU leaves out all but one of the octaves that give zero, which keeps their table short. */
static FkValue raise_roughly (FkBuilder *b, FkValue x, FkPower power)
{
  double most = MOST_ROUGH_SHARE * MAX (power.from, 1);
  x = fk_ir_clamp (b, x, 0, most);

  Straight straight = straighten (b, x, power);
  FkValue stops = fk_ir_div (b, fk_ir_float (b, -ROUGH_STOPS), straight.y);
  FkValue share = fk_ir_max (
      b, fk_ir_quick_exp2 (b, stops, FK_PRECISION_FINE), fk_ir_float (b, LEAST_ROUGH_SHARE));
  FkValue least = fk_ir_mul (b, share, straight.from);
  const Tangents tangents = fit_tangents (b, power, straight.y, straight.from, least);
  FkValue darkest = fk_ir_float (b, 0);

  if (power.target == FK_TARGET_CPU)
    darkest = fk_ir_max (b, fk_ir_mul (b, least, fk_ir_float (b, 0.5)), darkest);
  FkValue within = fk_ir_min (b, fk_ir_max (b, straight.x, darkest), fk_ir_float (b, most));
  return state_range (b, follow_tangent (b, &tangents, within), x, power);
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
  gboolean is_rough = power.precision == FK_PRECISION_ROUGH;
  FkValue least = fk_ir_float (b, is_rough ? LEAST_ROUGH_EXPONENT : LEAST_MILD_EXPONENT);
  FkValue most = fk_ir_float (b, is_rough ? MOST_ROUGH_EXPONENT : MOST_MILD_EXPONENT);
  FkValue is_mild =
      fk_ir_both (b, fk_ir_le (b, least, power.exponent), fk_ir_le (b, power.exponent, most));
  FkValue mildly =
      fk_ir_may_be (b, is_mild, TRUE) ? (is_rough ? raise_roughly : raise_finely) (b, x, power) : 0;
  FkValue steeply = fk_ir_may_be (b, is_mild, FALSE) ? raise_by_logarithm (b, x, power) : 0;

  return fk_ir_branch (b, is_mild, mildly, steeply);
}
