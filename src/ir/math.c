/* Elementary functions written in IR. The polynomials are minimax fits of the relative error.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/math.h"

#include <float.h>
#include <math.h>

#include "ir/polynomial.h"

#define SIGN_BIT G_MININT32
#define MANTISSA_BITS 23
#define EXPONENT_BIAS 127
#define INVERSE_SQRT_BITS 0x5f375a86
#define SQRT_HALF_BITS 0x3f3504f3
/* Adding this rounds a small number to a whole one, and leaves that in the sum's low bits. */
#define ROUNDER 0x1.8p23
#define ROUNDER_BITS 0x4b400000

#define POLYNOMIAL(b, x, terms) fk_polynomial_evaluate (b, FK_POLYNOMIAL (b, terms), x)

/* A number as a sum of two floats, for twice the precision. */
typedef struct {
  FkValue high, low;
} Pair;

/* What is lost when @x becomes a float. */
static double rest_of (double x)
{
  return x - (float) x;
}

static FkValue times (FkBuilder *b, FkValue x, double factor)
{
  return fk_ir_mul (b, x, fk_ir_float (b, factor));
}

static FkValue plus (FkBuilder *b, FkValue x, double term)
{
  return fk_ir_add (b, x, fk_ir_float (b, term));
}

/* Returns: @x * @factor + @term, rounded once */
static FkValue times_plus (FkBuilder *b, FkValue x, double factor, FkValue term)
{
  return fk_ir_fma (b, x, fk_ir_float (b, factor), term);
}

static FkValue equals (FkBuilder *b, FkValue x, double number)
{
  return fk_ir_eq (b, x, fk_ir_float (b, number));
}

static FkValue is_below (FkBuilder *b, FkValue x, double number)
{
  return fk_ir_lt (b, x, fk_ir_float (b, number));
}

static FkValue replace_if (FkBuilder *b, FkValue condition, double number, FkValue otherwise)
{
  return fk_ir_select (b, condition, fk_ir_float (b, number), otherwise);
}

static FkValue choose (FkBuilder *b, FkValue condition, double number, double otherwise)
{
  return replace_if (b, condition, number, fk_ir_float (b, otherwise));
}

/* Unlike fk_ir_clamp(), this keeps NaN. */
static FkValue limit (FkBuilder *b, FkValue x, double low, double high)
{
  FkValue raised = fk_ir_max (b, fk_ir_float (b, low), x);
  return fk_ir_min (b, fk_ir_float (b, high), raised);
}

/* Returns: @x, negated if the top bit of the integer @sign is set */
static FkValue flip_sign (FkBuilder *b, FkValue x, FkValue sign)
{
  FkValue bit = fk_ir_and (b, sign, fk_ir_int (b, SIGN_BIT));
  return fk_ir_from_bits (b, fk_ir_xor (b, fk_ir_to_bits (b, x), bit));
}

/* Exact if @large is a multiple of the last place of @small, as any larger float is. */
static Pair add_exactly (FkBuilder *b, FkValue large, FkValue small)
{
  FkValue sum = fk_ir_add (b, large, small);
  return (Pair){ sum, fk_ir_add (b, fk_ir_sub (b, large, sum), small) };
}

static Pair multiply_exactly (FkBuilder *b, FkValue x, FkValue y)
{
  FkValue product = fk_ir_mul (b, x, y);
  return (Pair){ product, fk_ir_fma (b, x, y, times (b, product, -1)) };
}

static Pair multiply_pair (FkBuilder *b, Pair x, FkValue y)
{
  Pair product = multiply_exactly (b, x.high, y);
  return (Pair){ product.high, fk_ir_fma (b, x.low, y, product.low) };
}

static Pair scale_pair (FkBuilder *b, Pair x, double factor)
{
  Pair product = multiply_pair (b, x, fk_ir_float (b, factor));
  return (Pair){ product.high, times_plus (b, x.high, rest_of (factor), product.low) };
}

static FkValue power_of_two (FkBuilder *b, FkValue exponent)
{
  return fk_ir_from_bits (
      b, fk_ir_affine (b, exponent, 1 << MANTISSA_BITS, EXPONENT_BIAS << MANTISSA_BITS));
}

/* Returns: e^@x * 2^n, for |@x| up to log(2) / 2, where @rounded is n + ROUNDER */
static FkValue exp_reduced (FkBuilder *b, Pair x, FkValue rounded)
{
  /* (e^x - 1 - x) / x^2 */
  static const double terms[] = { 0.49999994, 0.166665211, 0.0416682623, 0.00836867001,
    0.0013820912 };

  Pair linear = add_exactly (b, fk_ir_float (b, 1), x.high);
  FkValue square = fk_ir_mul (b, x.high, x.high);
  FkValue tail = fk_ir_fma (b, square, POLYNOMIAL (b, x.high, terms), linear.low);
  tail = fk_ir_fma (b, x.low, fk_ir_add (b, linear.high, tail), tail);

  /* In two steps, so that both factors are normal while the result overflows or is denormal. */
  FkValue n = fk_ir_affine (b, fk_ir_to_bits (b, rounded), 1, -ROUNDER_BITS);
  FkValue half = fk_ir_sar (b, n, fk_ir_int (b, 1));
  FkValue result = fk_ir_add (b, linear.high, tail);
  result = fk_ir_mul (b, result, power_of_two (b, half));
  return fk_ir_mul (b, result, power_of_two (b, fk_ir_isub (b, n, half)));
}

FkValue fk_ir_exp (FkBuilder *b, FkValue x)
{
  x = limit (b, x, -105, 89);
  FkValue rounded = times_plus (b, x, 1 / G_LN2, fk_ir_float (b, ROUNDER));
  FkValue n = plus (b, rounded, -ROUNDER);
  FkValue high = times_plus (b, n, -G_LN2, x);

  return exp_reduced (b, (Pair){ high, times (b, n, -rest_of (G_LN2)) }, rounded);
}

/* Writes a positive @x as (1 + f) * 2^@exponent, with 1 + f from sqrt(1/2) to sqrt(2). Returns: f
 */
static FkValue split_exponent (FkBuilder *b, FkValue x, FkValue *exponent)
{
  FkValue is_denormal = is_below (b, x, FLT_MIN);
  FkValue normal = fk_ir_select (b, is_denormal, times (b, x, 1 << MANTISSA_BITS), x);
  FkValue bits = fk_ir_affine (b, fk_ir_to_bits (b, normal), 1, -SQRT_HALF_BITS);
  FkValue mantissa = fk_ir_affine (b, fk_ir_field (b, bits, 0, MANTISSA_BITS), 1, SQRT_HALF_BITS);
  FkValue whole = fk_ir_to_float (b, fk_ir_sar (b, bits, fk_ir_int (b, MANTISSA_BITS)));

  *exponent = fk_ir_add (b, whole, choose (b, is_denormal, -MANTISSA_BITS, 0));
  return plus (b, fk_ir_from_bits (b, mantissa), -1);
}

/* Returns: @logarithm if @x is positive and finite, else what any logarithm of @x is */
static FkValue fix_logarithm (FkBuilder *b, FkValue x, FkValue logarithm)
{
  logarithm = fk_ir_select (b, is_below (b, x, INFINITY), logarithm, x);
  logarithm = replace_if (b, equals (b, x, 0), -INFINITY, logarithm);
  return replace_if (b, is_below (b, x, 0), NAN, logarithm);
}

FkValue fk_ir_log (FkBuilder *b, FkValue x)
{
  /* (log(1 + f) - f) / f^2 */
  static const double terms[] = { -0.499999881, 0.333333254, -0.250016093, 0.200020134,
    -0.166084304, 0.141805962, -0.132475004, 0.129147291, -0.0762317032 };

  FkValue exponent, f = split_exponent (b, x, &exponent);
  FkValue square = fk_ir_mul (b, f, f);
  FkValue fraction = fk_ir_fma (b, square, POLYNOMIAL (b, f, terms), f);

  return fix_logarithm (b, x, times_plus (b, exponent, G_LN2, fraction));
}

/* Returns: 1.5 log(1 + @f) to some 33 bits. With s = f / (2 + f), that is 3 s + s^3 + ... */
static Pair log_precisely (FkBuilder *b, FkValue f)
{
  /* (3 atanh(s) - 3 s - s^3) / s^5, in s^2 */
  static const double terms[] = { 0.600002289, 0.428206384, 0.351293415 };

  FkValue inverse = fk_ir_div (b, fk_ir_float (b, 1), plus (b, f, 2));
  FkValue s = fk_ir_mul (b, f, inverse);
  FkValue remainder = fk_ir_fma (b, times (b, s, -1), f, times_plus (b, s, -2, f));
  FkValue s_low = fk_ir_mul (b, remainder, inverse);

  Pair square = multiply_exactly (b, s, s);
  Pair cube = multiply_pair (b, square, s);
  FkValue high = times_plus (b, s, 3, cube.high);
  FkValue low = fk_ir_add (b, times_plus (b, s, 3, times (b, high, -1)), cube.high);
  low = fk_ir_add (b, low, cube.low);
  low = fk_ir_fma (b, s_low, times_plus (b, square.high, 3, fk_ir_float (b, 3)), low);

  FkValue fifth = fk_ir_mul (b, cube.high, square.high);
  return add_exactly (b, high, fk_ir_fma (b, fifth, POLYNOMIAL (b, square.high, terms), low));
}

/* For an @x without a sign and a finite @y. */
static FkValue pow_unsigned (FkBuilder *b, FkValue x, FkValue y)
{
  FkValue exponent, f = split_exponent (b, x, &exponent);
  Pair fraction = scale_pair (b, log_precisely (b, f), 1 / (1.5 * G_LN2));
  Pair logarithm = add_exactly (b, exponent, fraction.high);
  logarithm.high = fix_logarithm (b, x, logarithm.high);
  logarithm.low = fk_ir_add (b, logarithm.low, fraction.low);

  /* Where the result is zero or infinite anyway, the low part is noise or NaN. */
  Pair power = multiply_pair (b, logarithm, y);
  FkValue high = limit (b, power.high, -152, 129);
  FkValue low = fk_ir_select (b, fk_ir_eq (b, high, power.high), power.low, fk_ir_float (b, 0));

  FkValue rounded = plus (b, high, ROUNDER);
  Pair rest = { fk_ir_sub (b, high, plus (b, rounded, -ROUNDER)), low };
  return exp_reduced (b, scale_pair (b, rest, G_LN2), rounded);
}

/* Returns: @x^@y in a few instructions, or zero if there is no such way */
static FkValue pow_simply (FkBuilder *b, FkValue x, float y)
{
  if (y == 1)
    return x;
  if (y == -1)
    return fk_ir_div (b, fk_ir_float (b, 1), x);
  if (y == 0.5f)
    return replace_if (b, equals (b, x, -INFINITY), INFINITY, fk_ir_sqrt (b, plus (b, x, 0)));

  FkValue square = fk_ir_mul (b, x, x);
  if (y == 3 || y == 4)
    return fk_ir_mul (b, square, y == 3 ? x : square);
  return y == 2 ? square : 0;
}

static FkValue is_whole (FkBuilder *b, FkValue x)
{
  return fk_ir_eq (b, fk_ir_floor (b, x), x);
}

FkValue fk_ir_pow (FkBuilder *b, FkValue x, FkValue y)
{
  float constant;
  FkValue result = fk_ir_get_float (b, y, &constant) ? pow_simply (b, x, constant) : 0;
  if (result)
    return result;

  /* The largest float is even, and does what infinity does to any base but 1 and -1. */
  y = limit (b, y, -FLT_MAX, FLT_MAX);
  FkValue size = fk_ir_abs (b, x);
  result = pow_unsigned (b, size, y);

  FkValue whole = is_whole (b, y);
  FkValue odd = fk_ir_both (b, whole, fk_ir_not (b, is_whole (b, times (b, y, 0.5))));
  result = fk_ir_select (b, odd, flip_sign (b, result, fk_ir_to_bits (b, x)), result);

  FkValue negative = is_below (b, x, 0);
  negative = fk_ir_both (b, negative, is_below (b, size, INFINITY));
  result = replace_if (b, fk_ir_both (b, negative, fk_ir_not (b, whole)), NAN, result);

  FkValue is_one = equals (b, x, 1);
  return replace_if (b, fk_ir_either (b, is_one, equals (b, y, 0)), 1, result);
}

/* Returns: sin(@x + @quarters * pi / 2) */
static FkValue sin_turned (FkBuilder *b, FkValue x, gint32 quarters)
{
  /* (sin(r) - r) / r^3 and (cos(r) - 1) / r^2, in r^2 */
  static const double sin_terms[] = { -0.166666552, 0.00833218917, -0.000195182845 };
  static const double cos_terms[] = { -0.5, 0.0416666456, -0.00138873095, 2.44323273e-05 };
  static const float quarter[] = { 0x1.921fb6p0f, -0x1.777a5cp-25f, -0x1.ee59dap-50f };

  FkValue n = fk_ir_round (b, times (b, x, 1 / G_PI_2));
  FkValue rough = times_plus (b, n, -quarter[0], x);
  Pair finer = multiply_exactly (b, n, fk_ir_float (b, -quarter[1]));
  Pair rest = add_exactly (b, rough, finer.high);
  FkValue r = rest.high;
  FkValue low = times_plus (b, n, -quarter[2], fk_ir_add (b, rest.low, finer.low));

  /* A large n is not quite the nearest, so what is left is reduced once more. */
  FkValue more = fk_ir_round (b, times (b, r, 1 / G_PI_2));
  r = limit (b, times_plus (b, more, -quarter[0], r), -0.8, 0.8);
  low = limit (b, times_plus (b, more, -quarter[1], low), -0x1p-14, 0x1p-14);
  n = times_plus (b, fk_ir_floor (b, times (b, n, 0.25)), -4, n);
  FkValue quadrant = fk_ir_affine (b, fk_ir_to_int (b, fk_ir_add (b, n, more)), 1, quarters);

  FkValue square = fk_ir_mul (b, r, r);
  FkValue cube = fk_ir_mul (b, square, r);
  FkValue sine = fk_ir_add (b, r, fk_ir_fma (b, cube, POLYNOMIAL (b, square, sin_terms), low));
  FkValue drop = fk_ir_mul (b, r, times_plus (b, low, 2, r));
  FkValue cosine = fk_ir_fma (b, drop, POLYNOMIAL (b, square, cos_terms), fk_ir_float (b, 1));

  FkValue parity = fk_ir_field (b, quadrant, 0, 1);
  FkValue result = fk_ir_select (b, fk_ir_ieq (b, parity, fk_ir_int (b, 0)), sine, cosine);
  return flip_sign (b, result, fk_ir_shl (b, quadrant, fk_ir_int (b, 30)));
}

FkValue fk_ir_sin (FkBuilder *b, FkValue x)
{
  FkValue sine = sin_turned (b, x, 0);
  return fk_ir_select (b, equals (b, x, 0), x, sine);
}

FkValue fk_ir_cos (FkBuilder *b, FkValue x)
{
  return sin_turned (b, x, 1);
}

/* @t is from 0 to 1. */
static FkValue atan_of_fraction (FkBuilder *b, FkValue t)
{
  /* (atan(t) - t) / t^3, in t^2 */
  static const double terms[] = { -0.333331525, 0.199937686, -0.142110243, 0.106658928,
    -0.0755199343, 0.0432094261, -0.0163665209, 0.00292035984 };

  FkValue square = fk_ir_mul (b, t, t);
  FkValue cube = fk_ir_mul (b, square, t);
  return fk_ir_fma (b, cube, POLYNOMIAL (b, square, terms), t);
}

FkValue fk_ir_inverse_sqrt (FkBuilder *b, FkValue x)
{
  /* Halving the exponent's bits gives a guess within 4%, which three of Newton's steps finish. */
  FkValue halved = fk_ir_field (b, fk_ir_to_bits (b, x), 1, 31), minus_half = times (b, x, -0.5);
  FkValue root = fk_ir_from_bits (b, fk_ir_affine (b, halved, -1, INVERSE_SQRT_BITS));

  for (guint step = 0; step < 3; step++) {
    FkValue rest = fk_ir_fma (b, fk_ir_mul (b, minus_half, root), root, fk_ir_float (b, 0.5));
    root = fk_ir_fma (b, root, rest, root);
  }
  return root;
}

FkValue fk_ir_atan_with_inverse (FkBuilder *b, FkValue x, FkValue inverse)
{
  FkValue angle = atan_of_fraction (b, fk_ir_min (b, x, inverse));
  return fk_ir_select (
      b, fk_ir_lt (b, inverse, x), fk_ir_sub (b, fk_ir_float (b, G_PI_2), angle), angle);
}

FkValue fk_ir_atan2 (FkBuilder *b, FkValue y, FkValue x)
{
  FkValue run = fk_ir_abs (b, x), rise = fk_ir_abs (b, y);
  FkValue is_steep = fk_ir_lt (b, run, rise);
  FkValue smaller = fk_ir_select (b, is_steep, run, rise);
  FkValue t = fk_ir_div (b, smaller, fk_ir_select (b, is_steep, rise, run));
  /* Two zeros or two infinities have no quotient. */
  FkValue tie = choose (b, equals (b, run, 0), 0, 1);
  FkValue angle = atan_of_fraction (b, fk_ir_select (b, fk_ir_eq (b, run, rise), tie, t));

  /* The angle is measured from the nearest axis. */
  FkValue x_bits = fk_ir_to_bits (b, x);
  FkValue is_left = fk_ir_ilt (b, x_bits, fk_ir_int (b, 0));
  FkValue quarters = replace_if (b, is_steep, 1, choose (b, is_left, 2, 0));
  angle = flip_sign (b, fk_ir_select (b, is_steep, times (b, angle, -1), angle), x_bits);
  angle = times_plus (b, quarters, G_PI_2, times_plus (b, quarters, rest_of (G_PI_2), angle));
  return flip_sign (b, fk_ir_abs (b, angle), fk_ir_to_bits (b, y));
}
