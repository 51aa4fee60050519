/* Tone curves as IR.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/tone.h"

#include "format/transfer.h"
#include "ir/polynomial.h"

/* With a knee above this PQ signal, which is 3 nits, BT.2390's curve has cheaper forms. */
#define LEAST_FITTED_KNEE 0.21
/* No signal in BT.2020 gives a channel more light in a narrower gamut. */
#define MOST_NITS 20000

/* The bits of a float from this one on number 16 segments in each octave. */
#define SEGMENT_SHIFT 19
#define TWO_BITS 0x40000000

static const FkTransferCurve pq = { FK_TRANSFER_PQ, 1, FK_PQ_NITS };

/* John Hable's curve, divided by @x. In this form it has no difference that cancels near black. */
static FkValue get_hable_slope (FkBuilder *b, FkValue x)
{
  const double shoulder = 0.15, linear = 0.5, angle = 0.1, toe = 0.2, over = 0.02, under = 0.3;

  FkValue top = fk_ir_fma (b, x, fk_ir_float (b, shoulder * (1 - over / under)),
      fk_ir_float (b, linear * (angle - over / under)));
  FkValue bottom = fk_ir_fma (b, x, fk_ir_float (b, shoulder), fk_ir_float (b, linear));
  return fk_ir_div (b, top, fk_ir_fma (b, x, bottom, fk_ir_float (b, toe * under)));
}

static FkValue invert (FkBuilder *b, FkValue x)
{
  return fk_ir_div (b, fk_ir_float (b, 1), x);
}

static FkValue get_hable_factor (FkBuilder *b, const FkTone *tone, FkValue nits)
{
  FkValue unit = invert (b, tone->target_nits);
  FkValue at_peak = get_hable_slope (b, fk_ir_mul (b, tone->peak_nits, unit));

  return fk_ir_mul (b, get_hable_slope (b, fk_ir_mul (b, nits, unit)),
      invert (b, fk_ir_mul (b, tone->peak_nits, at_peak)));
}

static FkValue get_reinhard_factor (FkBuilder *b, const FkTone *tone, FkValue nits)
{
  FkValue scale = fk_ir_div (b, fk_ir_add (b, tone->peak_nits, tone->target_nits), tone->peak_nits);
  return fk_ir_div (b, scale, fk_ir_add (b, nits, tone->target_nits));
}

/* The EETF of ITU-R BT.2390 with black at zero is a spline in PQ, from a knee to the target. All
 * four are signals, or distances between them. */
typedef struct {
  FkValue peak, target, knee, span;
} Spline;

/* A peak below the target needs no curve. It gets a spline of no height, which only clips. */
static Spline make_spline (FkBuilder *b, const FkTone *tone)
{
  FkValue target = fk_transfer_encode (b, pq, tone->target_nits);
  FkValue peak = fk_ir_max (
      b, fk_transfer_encode (b, pq, tone->peak_nits), fk_ir_add (b, target, fk_ir_float (b, 1e-6)));
  FkValue knee = fk_ir_fma (b, fk_ir_sub (b, target, peak), fk_ir_float (b, 0.5), target);

  return (Spline){ peak, target, knee, fk_ir_sub (b, peak, knee) };
}

/* With that knee, the standard's spline is target - span / 3 * (1 - t)^3. */
static FkValue follow_spline (FkBuilder *b, const Spline *spline, FkValue nits)
{
  FkValue below = fk_ir_sub (b, spline->peak, fk_transfer_encode (b, pq, nits));
  FkValue rest = fk_ir_clamp (b, fk_ir_mul (b, below, invert (b, spline->span)), 0, 1);
  FkValue signal = fk_ir_fma (b, fk_ir_mul (b, fk_ir_mul (b, rest, rest), rest),
      fk_ir_mul (b, spline->span, fk_ir_float (b, -1.0 / 3)), spline->target);

  return fk_transfer_decode (b, pq, signal);
}

static FkValue log2_finely (FkBuilder *b, FkValue x)
{
  return fk_ir_quick_log2 (b, x, FK_PRECISION_FINE);
}

/* Returns: the logarithm of the share of the target that 2^@stops nits become */
static FkValue follow_in_stops (FkBuilder *b, FkValue stops, gconstpointer data)
{
  const Spline *spline = data;
  FkValue mapped = follow_spline (b, spline, fk_ir_quick_exp2 (b, stops, FK_PRECISION_FINE));
  return log2_finely (b, fk_ir_div (b, mapped, fk_transfer_decode (b, pq, spline->target)));
}

/* PQ is nearly a logarithm, so the spline is nearly a cubic in the light's logarithm too. */
static FkValue get_fine_factor (
    FkBuilder *b, const FkTone *tone, const Spline *spline, FkValue nits)
{
  FkValue first = log2_finely (b, fk_transfer_decode (b, pq, spline->knee));
  FkValue last = log2_finely (b, fk_transfer_decode (b, pq, spline->peak));
  FkValue width = fk_ir_max (b, fk_ir_sub (b, last, first), fk_ir_float (b, 1e-5));
  FkValue centre = fk_ir_fma (b, width, fk_ir_float (b, 0.5), first), unit = invert (b, width);
  FkPolynomial fit = fk_polynomial_fit (b, follow_in_stops, spline, centre, width, 9);

  FkValue stops = log2_finely (b, nits), minus_one = fk_ir_float (b, -1);
  FkValue place = fk_ir_fma (b, stops, unit, fk_ir_mul (b, fk_ir_mul (b, centre, unit), minus_one));
  FkValue mapped = fk_polynomial_evaluate (b, fit, fk_ir_clamp (b, place, -0.5, 0.5));
  /* Below the knee, the factor that changes nothing is the smaller. */
  FkValue unchanged = fk_ir_mul (b, log2_finely (b, tone->target_nits), minus_one);
  return fk_ir_quick_exp2 (
      b, fk_ir_min (b, fk_ir_sub (b, mapped, stops), unchanged), FK_PRECISION_FINE);
}

static FkValue get_exact_factor (
    FkBuilder *b, const FkTone *tone, const Spline *spline, FkValue nits)
{
  FkValue is_past_knee = fk_ir_lt (b, fk_transfer_decode (b, pq, spline->knee), nits);
  FkValue factor = fk_ir_div (b, follow_spline (b, spline, nits), nits);

  return fk_ir_mul (
      b, fk_ir_select (b, is_past_knee, factor, fk_ir_float (b, 1)), invert (b, tone->target_nits));
}

/* Returns: the largest of @rgb and @least. That one is a number without a sign, which spares maxima
 * and divisions their care for special cases. */
static FkValue find_largest (FkBuilder *b, const FkValue rgb[3], FkValue least)
{
  for (guint c = 0; c < 3; c++)
    least = fk_ir_max (b, rgb[c], least);
  return least;
}

typedef struct {
  const FkTone *tone;
  const Spline *spline;
  FkValue nits; /* What a place of 1 stands for. */
} Places;

static FkValue get_factor_at_place (FkBuilder *b, FkValue place, gconstpointer data)
{
  const Places *places = data;
  return get_exact_factor (b, places->tone, places->spline, fk_ir_mul (b, place, places->nits));
}

/* The light's place is 2 at the knee. Its upper bits then number the segments of up to 16 octaves,
 * in each of which the factor is a line. Its two terms are functions of one byte, and become
 * tables. */
static FkValue get_rough_factor (
    FkBuilder *b, const FkTone *tone, const Spline *spline, const FkValue rgb[3])
{
  FkValue knee = fk_ir_max (b, fk_transfer_decode (b, pq, spline->knee), fk_ir_float (b, 1));
  const Places places = { tone, spline, fk_ir_mul (b, knee, fk_ir_float (b, 0.499999)) };
  FkValue nits = fk_ir_min (b, find_largest (b, rgb, knee), fk_ir_float (b, MOST_NITS));
  FkValue place = fk_ir_mul (b, nits, invert (b, places.nits));
  FkValue segment = fk_ir_sar (b, fk_ir_to_bits (b, place), fk_ir_int (b, SEGMENT_SHIFT));

  segment = fk_ir_iclamp (b, fk_ir_affine (b, segment, 1, -(TWO_BITS >> SEGMENT_SHIFT)), 0, 255);
  FkValue start = fk_ir_from_bits (b, fk_ir_affine (b, segment, 1 << SEGMENT_SHIFT, TWO_BITS));
  FkValue end = fk_ir_from_bits (
      b, fk_ir_affine (b, segment, 1 << SEGMENT_SHIFT, TWO_BITS + (1 << SEGMENT_SHIFT)));
  FkPolynomial line = fk_polynomial_fit_line (b, get_factor_at_place, &places, start, end);

  return fk_ir_fma (b, place, line.terms[1], line.terms[0]);
}

static FkValue get_bt2390_factor (FkBuilder *b, const FkTone *tone, const FkValue rgb[3])
{
  Spline spline = make_spline (b, tone);
  FkValue fits = fk_ir_le (b, fk_ir_float (b, LEAST_FITTED_KNEE), spline.knee);
  FkValue nits = find_largest (b, rgb, fk_ir_float (b, 0)), fitted = 0, exact = 0;

  if (fk_ir_may_be (b, fits, TRUE)) {
    fitted = tone->precision == FK_PRECISION_ROUGH ? get_rough_factor (b, tone, &spline, rgb)
                                                   : get_fine_factor (b, tone, &spline, nits);
  }
  if (fk_ir_may_be (b, fits, FALSE))
    exact = get_exact_factor (b, tone, &spline, nits);
  return fk_ir_branch (b, fits, fitted, exact);
}

FkValue fk_tone_get_exact_factor (FkBuilder *b, const FkTone *tone, FkValue nits)
{
  if (tone->curve != FK_TONE_BT2390)
    return (tone->curve == FK_TONE_HABLE ? get_hable_factor : get_reinhard_factor) (b, tone, nits);

  Spline spline = make_spline (b, tone);
  return get_exact_factor (b, tone, &spline, nits);
}

void fk_tone_map (FkBuilder *b, const FkTone *tone, FkValue rgb[3])
{
  FkValue nits =
      fk_ir_min (b, find_largest (b, rgb, fk_ir_float (b, 0)), fk_ir_float (b, MOST_NITS));
  FkValue factor = tone->curve == FK_TONE_BT2390 ? get_bt2390_factor (b, tone, rgb)
                                                 : fk_tone_get_exact_factor (b, tone, nits);

  for (guint c = 0; c < 3; c++)
    rgb[c] = fk_ir_mul (b, rgb[c], factor);
}
