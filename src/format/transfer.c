/* Transfer functions as IR.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/transfer.h"

#include <math.h>

#include "format/colour.h"
#include "ir/polynomial.h"

#define LOG2_10 3.321928094887362

/* Less light than this many doublings below PQ's most has a signal that 16 bits round to zero. */
#define PQ_STOPS 44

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

static FkValue zero_unless_positive (FkBuilder *b, FkValue x, FkValue result)
{
  FkValue zero = fk_ir_float (b, 0);
  return fk_ir_select (b, fk_ir_lt (b, zero, x), result, zero);
}

/* Returns: the logarithm of @x / @unit */
static FkValue log2_of_share (FkBuilder *b, FkValue x, double unit)
{
  return fk_ir_quick_log2 (b, line (b, x, 1 / unit, 0), FK_PRECISION_FINE);
}

/* The light of SMPTE ST 2084 is (x P(x) / Q(x))^2, by a minimax fit to within 4e-7 of the light
 * plus 2e-6 nits. Far less would not do: a narrower gamut takes one channel from another, and what
 * is left may lie where the output's curve is steepest. */
static FkValue decode_pq (FkBuilder *b, FkTransferCurve curve, FkValue signal)
{
  static const double p[] = { 0.0857677952, 61.81628187, 4502.954777, 27216.62022, 31095.87592,
    1730.768214, 2359.533917 };
  static const double q[] = { 1, 1221.639156, 111343.6809, 246700.7837, -530475.5817, 286195.5875,
    -48019.44898 };

  /* The terms take up the signal's scale, where floats can hold them. */
  if (curve.signal < 1 || curve.signal > G_MAXUINT16) {
    signal = line (b, signal, 1 / curve.signal, 0);
    curve.signal = 1;
  }
  double top[G_N_ELEMENTS (p)], bottom[G_N_ELEMENTS (q)];
  for (guint i = 0; i < G_N_ELEMENTS (p); i++) {
    top[i] = p[i] * sqrt (curve.light) / pow (curve.signal, i + 1);
    bottom[i] = q[i] / pow (curve.signal, i);
  }

  signal = fk_ir_clamp (b, signal, 0, curve.signal);
  /* The maximum changes nothing, but shows that the division needs no care for extremes. */
  FkValue divisor = fk_ir_max (
      b, fk_polynomial_evaluate (b, FK_POLYNOMIAL (b, bottom), signal), fk_ir_float (b, 1));
  FkValue ratio =
      fk_ir_div (b, fk_polynomial_evaluate (b, FK_POLYNOMIAL (b, top), signal), divisor);
  FkValue root = fk_ir_mul (b, signal, ratio);
  return fk_ir_mul (b, root, root);
}

/* The signal is the fourth power of a polynomial in the light's logarithm, to within 4e-7. */
static FkValue encode_pq (FkBuilder *b, FkTransferCurve curve, FkValue light)
{
  static const double terms[] = { 0.317578091, 0.654890112, 0.447070811, -0.250049262, -0.470927127,
    0.101596327, 0.423357327, -0.0863511901, -0.281682255, 0.108848826, 0.0838724772, -0.0536983152,
    0.00549408175 };

  light = fk_ir_clamp (b, light, ldexp (curve.light, -PQ_STOPS), curve.light);
  FkValue place = line (b, log2_of_share (b, light, curve.light), 2.0 / PQ_STOPS, 1);
  FkValue root = fk_polynomial_evaluate (b, FK_POLYNOMIAL (b, terms), place);
  root = fk_ir_mul (b, root, root);
  return line (b, fk_ir_mul (b, root, root), curve.signal, 0);
}

static FkValue decode_hlg (FkBuilder *b, FkTransferCurve curve, FkValue signal)
{
  signal = fk_ir_max (b, signal, fk_ir_float (b, 0));
  FkValue exponent = line (b, signal, 1 / (HLG_A * G_LN2 * curve.signal), -HLG_C / (HLG_A * G_LN2));
  FkValue high = line (b, fk_ir_quick_exp2 (b, exponent, curve.precision), curve.light / 12,
      curve.light * HLG_B / 12);
  FkValue root = line (b, signal, sqrt (curve.light / 3) / curve.signal, 0);
  return fk_ir_select (
      b, fk_ir_le (b, signal, fk_ir_float (b, curve.signal / 2)), fk_ir_mul (b, root, root), high);
}

static FkValue encode_hlg (FkBuilder *b, FkTransferCurve curve, FkValue light)
{
  FkValue logarithm =
      fk_ir_quick_log2 (b, line (b, light, 12 / curve.light, -HLG_B), curve.precision);
  FkValue high = line (b, logarithm, curve.signal * HLG_A * G_LN2, curve.signal * HLG_C);
  FkValue low = fk_ir_quick_power (b, light,
      (FkPower){
          fk_ir_float (b, 0.5), curve.light / 3, curve.signal, curve.precision, curve.target });
  return fk_ir_select (b, fk_ir_lt (b, fk_ir_float (b, curve.light / 12), light), high, low);
}

/* Returns: the doublings of light that a logarithmic signal spans */
static double get_stops (FkTransfer transfer)
{
  return LOG2_10 * (transfer == FK_TRANSFER_LOG100 ? 2 : 2.5);
}

static FkValue decode_log (FkBuilder *b, FkTransferCurve curve, FkValue signal)
{
  double stops = get_stops (curve.transfer);
  FkValue light =
      fk_ir_quick_exp2 (b, line (b, signal, stops / curve.signal, -stops), curve.precision);
  return zero_unless_positive (b, signal, line (b, light, curve.light, 0));
}

static FkValue encode_log (FkBuilder *b, FkTransferCurve curve, FkValue light)
{
  FkValue signal = line (b, log2_of_share (b, light, curve.light),
      curve.signal / get_stops (curve.transfer), curve.signal);
  return zero_unless_positive (b, fk_ir_min (b, signal, light), signal);
}

/* Returns: @x * @slope below @knee, else @curve */
static FkValue add_toe (FkBuilder *b, FkValue x, double knee, double slope, FkValue curve)
{
  return fk_ir_select (b, fk_ir_lt (b, x, fk_ir_float (b, knee)), line (b, x, slope, 0), curve);
}

FkValue fk_transfer_decode (FkBuilder *b, FkTransferCurve curve, FkValue signal)
{
  const PowerLaw *law = &power_laws[curve.transfer];

  if (curve.transfer == FK_TRANSFER_PQ)
    return decode_pq (b, curve, signal);
  if (curve.transfer == FK_TRANSFER_HLG)
    return decode_hlg (b, curve, signal);
  if (curve.transfer == FK_TRANSFER_LOG100 || curve.transfer == FK_TRANSFER_LOG316)
    return decode_log (b, curve, signal);
  if (law->power == 0)
    return fk_ir_scale (b, signal, curve.light / curve.signal);

  FkValue light = fk_ir_quick_power (b,
      line (b, signal, 1 / (law->gain * curve.signal), 1 - 1 / law->gain),
      (FkPower){ fk_ir_float (b, 1 / law->power), 1, curve.light, curve.precision, curve.target });
  if (law->knee == 0)
    return light;
  return add_toe (b, signal, law->knee * law->slope * curve.signal,
      curve.light / (law->slope * curve.signal), light);
}

FkValue fk_transfer_encode (FkBuilder *b, FkTransferCurve curve, FkValue light)
{
  const PowerLaw *law = &power_laws[curve.transfer];

  if (curve.transfer == FK_TRANSFER_PQ)
    return encode_pq (b, curve, light);
  if (curve.transfer == FK_TRANSFER_HLG)
    return encode_hlg (b, curve, light);
  if (curve.transfer == FK_TRANSFER_LOG100 || curve.transfer == FK_TRANSFER_LOG316)
    return encode_log (b, curve, light);
  if (law->power == 0)
    return fk_ir_scale (b, light, curve.signal / curve.light);

  FkValue raised = fk_ir_quick_power (b, light,
      (FkPower){ fk_ir_float (b, law->power), curve.light, 1, curve.precision, curve.target });
  /* The two terms add up to a full signal exactly. */
  double gain = (float) (law->gain * curve.signal);
  FkValue signal = line (b, raised, gain, curve.signal - gain);
  if (law->knee == 0)
    return signal;
  return add_toe (
      b, light, law->knee * curve.light, law->slope * curve.signal / curve.light, signal);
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
  FkValue gamma = line (b, log2_of_share (b, peak_nits, 1000), 0.42 / LOG2_10, 1.2);
  return fk_ir_max (b, gamma, fk_ir_float (b, 0.1));
}

/* Multiplies @rgb by @scale, and by its luminance as a share of @full to the power of @gamma - 1.
 */
static void raise_luminance (
    FkBuilder *b, FkValue rgb[3], double full, FkValue gamma, FkValue scale)
{
  double rows[3][3];
  fk_matrix_get_rows (FK_MATRIX_BT2020, rows);

  FkValue luminance = line (b, rgb[0], rows[0][0] / full, 0);
  for (guint c = 1; c < 3; c++)
    luminance = fk_ir_fma (b, rgb[c], fk_ir_float (b, rows[0][c] / full), luminance);
  FkValue factor = fk_ir_quick_power (b, luminance, (FkPower){ line (b, gamma, 1, -1), 1, 1 });
  factor = fk_ir_mul (b, factor, scale);
  for (guint c = 0; c < 3; c++)
    rgb[c] = fk_ir_mul (b, rgb[c], factor);
}

void fk_hlg_to_display (FkBuilder *b, FkValue rgb[3], FkValue peak_nits)
{
  raise_luminance (b, rgb, 1, get_system_gamma (b, peak_nits), peak_nits);
}

void fk_hlg_to_scene (FkBuilder *b, FkValue rgb[3], double peak_nits)
{
  FkValue gamma = get_system_gamma (b, fk_ir_float (b, peak_nits));
  raise_luminance (
      b, rgb, peak_nits, fk_ir_div (b, fk_ir_float (b, 1), gamma), fk_ir_float (b, 1 / peak_nits));
}
