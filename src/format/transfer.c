/* Transfer functions as IR.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/transfer.h"

#include "format/colour.h"

#define MANTISSA_BITS 23
#define SQRT_HALF_BITS 0x3f3504f3
/* A sum with it has the nearest whole number in its low bits. */
#define ROUNDER 0x1.8p23

#define LOG2_10 3.321928094887362

#define PQ_M1 (2610.0 / 16384)
#define PQ_M2 (2523.0 / 32)
#define PQ_C3 (2392.0 / 128)
#define PQ_GAP (21.0 / 128) /* Both 1 - c1 and c2 - c3. */

#define HLG_A 0.17883277
#define HLG_B 0.28466892
#define HLG_C 0.55991073

/* Below @knee, the signal is @slope * light. From there on it is @gain * light^@power + 1 - @gain.
 */
typedef struct {
  double power, gain, knee, slope;
} PowerLaw;

static const PowerLaw power_laws[FK_TRANSFER_BT601 + 1] = {
  [FK_TRANSFER_GAMMA18] = { 1 / 1.8, 1 },
  [FK_TRANSFER_GAMMA20] = { 1 / 2.0, 1 },
  [FK_TRANSFER_GAMMA22] = { 1 / 2.2, 1 },
  [FK_TRANSFER_GAMMA28] = { 1 / 2.8, 1 },
  [FK_TRANSFER_ADOBERGB] = { 256.0 / 563, 1 },
  [FK_TRANSFER_BT601] = { 0.45, 1.099, 0.018, 4.5 },
  [FK_TRANSFER_BT709] = { 0.45, 1.099, 0.018, 4.5 },
  [FK_TRANSFER_BT2020_10] = { 0.45, 1.099, 0.018, 4.5 },
  [FK_TRANSFER_BT2020_12] = { 0.45, 1.0993, 0.0181, 4.5 },
  [FK_TRANSFER_SMPTE240M] = { 0.45, 1.1115, 0.0228, 4 },
  [FK_TRANSFER_SRGB] = { 1 / 2.4, 1.055, 0.0031308, 12.92 },
};

/* Returns: @x * @scale + @offset */
static FkValue line (FkBuilder *b, FkValue x, double scale, double offset)
{
  FkValue factor = fk_ir_float (b, scale);
  return offset == 0 ? fk_ir_mul (b, x, factor) : fk_ir_fma (b, x, factor, fk_ir_float (b, offset));
}

/* Returns: @base + @x * (@terms[0] + @x * (@terms[1] + ...)) */
static FkValue add_series (FkBuilder *b, FkValue base, FkValue x, const double *terms, guint count)
{
  FkValue sum = fk_ir_float (b, terms[count - 1]);
  for (guint i = count - 1; i-- > 0;)
    sum = fk_ir_fma (b, sum, x, fk_ir_float (b, terms[i]));
  return fk_ir_fma (b, sum, x, base);
}

static FkValue zero_unless_positive (FkBuilder *b, FkValue x, FkValue result)
{
  FkValue zero = fk_ir_float (b, 0);
  return fk_ir_select (b, fk_ir_lt (b, zero, x), result, zero);
}

/* For a positive @x. Zero gives -127. */
static FkValue quick_log2 (FkBuilder *b, FkValue x)
{
  static const double terms[] = { 1.44269477, -0.721357149, 0.480939441, -0.3600872, 0.286707546,
    -0.250069305, 0.236889786, -0.14574296 };

  FkValue bits = fk_ir_affine (b, fk_ir_to_bits (b, x), 1, -SQRT_HALF_BITS);
  FkValue exponent = fk_ir_to_float (b, fk_ir_sar (b, bits, fk_ir_int (b, MANTISSA_BITS)));
  FkValue mantissa = fk_ir_affine (b, fk_ir_field (b, bits, 0, MANTISSA_BITS), 1, SQRT_HALF_BITS);
  FkValue excess = fk_ir_sub (b, fk_ir_from_bits (b, mantissa), fk_ir_float (b, 1));
  return add_series (b, exponent, excess, terms, G_N_ELEMENTS (terms));
}

static FkValue quick_exp2 (FkBuilder *b, FkValue x)
{
  static const double terms[] = { 0.693146978, 0.240222421, 0.0555073375, 0.00967151287,
    0.00132647239 };

  x = fk_ir_clamp (b, x, -125, 127);
  FkValue rounded = fk_ir_add (b, x, fk_ir_float (b, ROUNDER));
  FkValue rest = fk_ir_sub (b, x, fk_ir_sub (b, rounded, fk_ir_float (b, ROUNDER)));
  FkValue mantissa = add_series (b, fk_ir_float (b, 1), rest, terms, G_N_ELEMENTS (terms));
  FkValue exponent = fk_ir_shl (b, fk_ir_to_bits (b, rounded), fk_ir_int (b, MANTISSA_BITS));
  return fk_ir_from_bits (b, fk_ir_iadd (b, fk_ir_to_bits (b, mantissa), exponent));
}

FkValue fk_ir_curve_power (FkBuilder *b, FkValue x, FkValue y)
{
  return zero_unless_positive (b, x, quick_exp2 (b, fk_ir_mul (b, quick_log2 (b, x), y)));
}

static FkValue power (FkBuilder *b, FkValue x, double y)
{
  return fk_ir_curve_power (b, x, fk_ir_float (b, y));
}

/* The standard's first power is so near to 1 that a float would lose its digits, so this works with
 * its distance from 1. */
static FkValue decode_pq (FkBuilder *b, FkValue signal)
{
  static const double expm1_terms[] = { 1, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120 };

  FkValue logarithm = line (b, quick_log2 (b, fk_ir_clamp (b, signal, 1e-7, 1)), G_LN2 / PQ_M2, 0);
  FkValue excess =
      add_series (b, fk_ir_float (b, -0.0), logarithm, expm1_terms, G_N_ELEMENTS (expm1_terms));
  FkValue ratio = fk_ir_div (b, line (b, excess, 1, PQ_GAP), line (b, excess, -PQ_C3, PQ_GAP));
  return power (b, ratio, 1 / PQ_M1);
}

static FkValue encode_pq (FkBuilder *b, FkValue light)
{
  FkValue root = power (b, fk_ir_clamp (b, light, 0, 1), PQ_M1);
  FkValue excess = fk_ir_div (b, line (b, root, PQ_GAP, -PQ_GAP), line (b, root, PQ_C3, 1));
  return quick_exp2 (b, line (b, quick_log2 (b, line (b, excess, 1, 1)), PQ_M2, 0));
}

static FkValue decode_hlg (FkBuilder *b, FkValue signal)
{
  signal = fk_ir_max (b, signal, fk_ir_float (b, 0));
  FkValue exponent = line (b, signal, 1 / (HLG_A * G_LN2), -HLG_C / (HLG_A * G_LN2));
  FkValue high = line (b, quick_exp2 (b, exponent), 1.0 / 12, HLG_B / 12);
  FkValue low = line (b, fk_ir_mul (b, signal, signal), 1.0 / 3, 0);
  return fk_ir_select (b, fk_ir_le (b, signal, fk_ir_float (b, 0.5)), low, high);
}

static FkValue encode_hlg (FkBuilder *b, FkValue light)
{
  light = fk_ir_max (b, light, fk_ir_float (b, 0));
  FkValue high = line (b, quick_log2 (b, line (b, light, 12, -HLG_B)), HLG_A * G_LN2, HLG_C);
  FkValue low = fk_ir_sqrt (b, line (b, light, 3, 0));
  return fk_ir_select (b, fk_ir_le (b, light, fk_ir_float (b, 1.0 / 12)), low, high);
}

/* Returns: the doublings of light that a logarithmic signal spans */
static double get_stops (FkTransfer transfer)
{
  return LOG2_10 * (transfer == FK_TRANSFER_LOG100 ? 2 : 2.5);
}

/* Returns: @x * @slope below @knee, else @curve */
static FkValue add_toe (FkBuilder *b, FkValue x, double knee, double slope, FkValue curve)
{
  if (knee == 0)
    return curve;
  return fk_ir_select (b, fk_ir_lt (b, x, fk_ir_float (b, knee)), line (b, x, slope, 0), curve);
}

FkValue fk_transfer_decode (FkBuilder *b, FkTransfer transfer, FkValue signal)
{
  const PowerLaw *law = &power_laws[transfer];

  if (transfer == FK_TRANSFER_PQ)
    return decode_pq (b, signal);
  if (transfer == FK_TRANSFER_HLG)
    return decode_hlg (b, signal);
  if (transfer == FK_TRANSFER_LOG100 || transfer == FK_TRANSFER_LOG316) {
    double stops = get_stops (transfer);
    return zero_unless_positive (b, signal, quick_exp2 (b, line (b, signal, stops, -stops)));
  }
  if (law->power == 0)
    return signal;
  FkValue curve = power (b, line (b, signal, 1 / law->gain, 1 - 1 / law->gain), 1 / law->power);
  return add_toe (b, signal, law->knee * law->slope, law->knee > 0 ? 1 / law->slope : 0, curve);
}

FkValue fk_transfer_encode (FkBuilder *b, FkTransfer transfer, FkValue light)
{
  const PowerLaw *law = &power_laws[transfer];

  if (transfer == FK_TRANSFER_PQ)
    return encode_pq (b, light);
  if (transfer == FK_TRANSFER_HLG)
    return encode_hlg (b, light);
  if (transfer == FK_TRANSFER_LOG100 || transfer == FK_TRANSFER_LOG316) {
    FkValue signal = line (b, quick_log2 (b, light), 1 / get_stops (transfer), 1);
    return zero_unless_positive (b, fk_ir_min (b, signal, light), signal);
  }
  if (law->power == 0)
    return light;
  FkValue curve = line (b, power (b, light, law->power), law->gain, 1 - law->gain);
  return add_toe (b, light, law->knee, law->slope, curve);
}

gboolean fk_transfer_equal (FkTransfer x, FkTransfer y)
{
  const PowerLaw *first = &power_laws[x], *second = &power_laws[y];
  return x == y ||
      (first->power > 0 && first->power == second->power && first->gain == second->gain);
}

/* Returns: 1.2 + 0.42 log10(@peak_nits / 1000), kept away from zero */
static FkValue get_system_gamma (FkBuilder *b, FkValue peak_nits)
{
  FkValue gamma = line (b, quick_log2 (b, line (b, peak_nits, 1e-3, 0)), 0.42 / LOG2_10, 1.2);
  return fk_ir_max (b, gamma, fk_ir_float (b, 0.1));
}

static void raise_luminance (FkBuilder *b, FkValue rgb[3], FkValue gamma)
{
  double rows[3][3];
  fk_matrix_get_rows (FK_MATRIX_BT2020, rows);

  FkValue luminance = line (b, rgb[0], rows[0][0], 0);
  for (guint c = 1; c < 3; c++)
    luminance = fk_ir_fma (b, rgb[c], fk_ir_float (b, rows[0][c]), luminance);
  FkValue factor = fk_ir_curve_power (b, luminance, line (b, gamma, 1, -1));
  for (guint c = 0; c < 3; c++)
    rgb[c] = fk_ir_mul (b, rgb[c], factor);
}

void fk_hlg_to_display (FkBuilder *b, FkValue rgb[3], FkValue peak_nits)
{
  raise_luminance (b, rgb, get_system_gamma (b, peak_nits));
}

void fk_hlg_to_scene (FkBuilder *b, FkValue rgb[3], FkValue peak_nits)
{
  raise_luminance (b, rgb, fk_ir_div (b, fk_ir_float (b, 1), get_system_gamma (b, peak_nits)));
}
