/* Tone curves as IR.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/tone.h"

#include "format/transfer.h"
#include "ir/polynomial.h"

/* With a knee above this PQ signal, which is 3 nits, a polynomial follows BT.2390's curve. */
#define LEAST_FITTED_KNEE 0.21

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
static FkValue get_fitted_factor (
    FkBuilder *b, const FkTone *tone, const Spline *spline, FkValue nits)
{
  FkValue first = log2_finely (b, fk_transfer_decode (b, pq, spline->knee));
  FkValue last = log2_finely (b, fk_transfer_decode (b, pq, spline->peak));
  FkValue width = fk_ir_max (b, fk_ir_sub (b, last, first), fk_ir_float (b, 1e-5));
  FkValue centre = fk_ir_fma (b, width, fk_ir_float (b, 0.5), first), unit = invert (b, width);
  FkPolynomial fit = fk_polynomial_fit (
      b, follow_in_stops, spline, centre, width, tone->precision == FK_PRECISION_ROUGH ? 6 : 9);

  FkValue stops = fk_ir_quick_log2 (b, nits, tone->precision), minus_one = fk_ir_float (b, -1);
  FkValue place = fk_ir_fma (b, stops, unit, fk_ir_mul (b, fk_ir_mul (b, centre, unit), minus_one));
  FkValue mapped = fk_polynomial_evaluate (b, fit, fk_ir_clamp (b, place, -0.5, 0.5));
  /* Below the knee, the factor that changes nothing is the smaller. */
  FkValue unchanged = fk_ir_mul (b, log2_finely (b, tone->target_nits), minus_one);
  return fk_ir_quick_exp2 (
      b, fk_ir_min (b, fk_ir_sub (b, mapped, stops), unchanged), tone->precision);
}

static FkValue get_exact_factor (
    FkBuilder *b, const FkTone *tone, const Spline *spline, FkValue nits)
{
  FkValue is_past_knee = fk_ir_lt (b, fk_transfer_decode (b, pq, spline->knee), nits);
  FkValue factor = fk_ir_div (b, follow_spline (b, spline, nits), nits);

  return fk_ir_mul (
      b, fk_ir_select (b, is_past_knee, factor, fk_ir_float (b, 1)), invert (b, tone->target_nits));
}

static FkValue get_bt2390_factor (FkBuilder *b, const FkTone *tone, FkValue nits)
{
  Spline spline = make_spline (b, tone);
  FkValue fits = fk_ir_le (b, fk_ir_float (b, LEAST_FITTED_KNEE), spline.knee);
  FkValue fitted = fk_ir_may_be (b, fits, TRUE) ? get_fitted_factor (b, tone, &spline, nits) : 0;
  FkValue exact = fk_ir_may_be (b, fits, FALSE) ? get_exact_factor (b, tone, &spline, nits) : 0;

  return fk_ir_branch (b, fits, fitted, exact);
}

void fk_tone_map (FkBuilder *b, const FkTone *tone, FkValue rgb[3])
{
  /* The zero changes nothing, but shows that maxima and divisions need no care for special cases.
   */
  FkValue largest = fk_ir_float (b, 0);
  for (guint c = 0; c < 3; c++)
    largest = fk_ir_max (b, rgb[c], largest);

  FkValue factor = tone->curve == FK_TONE_BT2390 ? get_bt2390_factor (b, tone, largest)
      : tone->curve == FK_TONE_HABLE             ? get_hable_factor (b, tone, largest)
                                                 : get_reinhard_factor (b, tone, largest);

  for (guint c = 0; c < 3; c++)
    rgb[c] = fk_ir_mul (b, rgb[c], factor);
}
