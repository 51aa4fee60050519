/* The footprints and weights of Pillow's and OpenCV's filters.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/filter.h"

#include "ir/integers.h"

gint32 fk_filter_get_radius (FkFilterKind kind)
{
  return kind == FK_FILTER_LANCZOS ? 3 : kind == FK_FILTER_BICUBIC ? 2 : 1;
}

static gboolean is_area (FkFilterKind kind)
{
  return kind == FK_FILTER_AREA || kind == FK_FILTER_AREA_LINEAR;
}

/* Moves the start from the result's centre to the footprint's edge. */
static void open_footprint (FkFilter *f, gboolean antialias)
{
  gboolean shrinks = f->slope > f->unit;

  f->reach = f->unit;
  if (f->kind == FK_FILTER_NEAREST) {
    f->start += f->unit / 2;
  } else if (f->kind == FK_FILTER_NEAREST_FLOOR || is_area (f->kind)) {
    f->start += (f->unit - f->slope) / 2;
  } else {
    /* Where a bilinear footprint is not widened, cutting it is the same as repeating the edge. */
    f->is_cut =
        f->kind == FK_FILTER_LANCZOS || (antialias && (shrinks || f->kind == FK_FILTER_BICUBIC));
    if (f->is_cut && shrinks)
      f->reach = f->slope;
    f->start += f->unit - fk_filter_get_radius (f->kind) * f->reach;
  }
}

static gint64 count_taps (const FkFilter *f)
{
  gint64 grain = fk_gcd (f->slope, f->unit);
  gint64 most_phase = f->unit - grain + f->start - fk_floor_div (f->start, grain) * grain;

  if (f->kind == FK_FILTER_NEAREST || f->kind == FK_FILTER_NEAREST_FLOOR)
    return 1;
  if (f->kind == FK_FILTER_AREA_LINEAR)
    return 2;
  if (f->kind == FK_FILTER_AREA)
    return fk_ceil_div (most_phase + f->slope, f->unit);
  gint64 taps =
      fk_ceil_div (2 * f->reach * fk_filter_get_radius (f->kind) + most_phase, f->unit) - 1;
  return f->is_cut ? MIN (taps, f->in_count) : taps;
}

FkFilter fk_filter_new_inset (FkFilterKind kind, gboolean antialias, FkGridAxis from, gint32 in,
    FkInset inset, FkGridAxis to, gint32 out)
{
  gint64 parts = FK_PIXEL_PARTS, length = in * parts - inset.before - inset.after;
  FkFilter f = { .kind = kind,
    .slope = 2 * length * to.step,
    .start = to.origin * length + (2 * (gint64) inset.before - from.origin * parts) * out,
    .unit = 2 * parts * from.step * out,
    .in_count = from.count,
    .out_count = to.count };

  /* Results that fall on samples are those samples, whatever the filter. */
  if (f.slope == f.unit && f.start % f.unit == 0)
    f.kind = FK_FILTER_NEAREST;
  open_footprint (&f, antialias);

  gint64 common = fk_gcd (fk_gcd (f.slope, f.unit), f.start);
  f.slope /= common;
  f.start /= common;
  f.unit /= common;
  f.reach /= common;
  f.taps = (gint32) count_taps (&f);
  return f;
}

FkFilter fk_filter_new (
    FkFilterKind kind, gboolean antialias, FkGridAxis from, gint32 in, FkGridAxis to, gint32 out)
{
  return fk_filter_new_inset (kind, antialias, from, in, (FkInset){ 0 }, to, out);
}

FkFilterKind fk_filter_choose (FkFilterKind kind, const gint32 in[2], const gint32 out[2])
{
  return kind == FK_FILTER_AREA && (out[0] > in[0] || out[1] > in[1]) ? FK_FILTER_AREA_LINEAR
                                                                      : kind;
}

FkFootprint fk_filter_open (FkBuilder *b, const FkFilter *filter, FkValue i)
{
  const FkFilter *f = filter;
  FkFootprint footprint = { .kind = f->kind, .is_cut = f->is_cut };

  footprint.slope = fk_ir_int (b, (gint32) f->slope);
  footprint.unit = fk_ir_int (b, (gint32) f->unit);
  footprint.reach = fk_ir_int (b, (gint32) f->reach);
  footprint.taps = fk_ir_int (b, f->taps);
  footprint.count = f->is_cut ? fk_ir_int (b, f->in_count) : 0;
  footprint.inverse_unit = fk_ir_float (b, 1.0 / (double) f->unit);

  /* Dividing by the common factor first keeps the product within 31 bits. */
  gint64 grain = fk_gcd (f->slope, f->unit);
  FkValue position =
      fk_ir_affine (b, i, (gint32) (f->slope / grain), (gint32) fk_floor_div (f->start, grain));
  gint32 period = (gint32) (f->unit / grain);
  footprint.start = fk_ir_floor_div (b, position, period);
  /* A mask shows the phase's range, so that the builder can drop taps of weight zero. */
  FkValue step = (period & (period - 1)) == 0
      ? fk_ir_floor_mod (b, position, period)
      : fk_ir_isub (b, position, fk_ir_affine (b, footprint.start, period, 0));
  footprint.phase = fk_ir_affine (
      b, step, (gint32) grain, (gint32) (f->start - grain * fk_floor_div (f->start, grain)));
  return footprint;
}

FkValue fk_footprint_get_first (FkBuilder *b, const FkFootprint *footprint)
{
  if (!footprint->is_cut)
    return footprint->start;
  FkValue raised = fk_ir_imax (b, footprint->start, fk_ir_int (b, 0));
  return fk_ir_imin (b, raised, fk_ir_isub (b, footprint->count, footprint->taps));
}

static FkValue weigh_cubic (FkBuilder *b, double a, FkValue t)
{
  FkValue one = fk_ir_float (b, 1), two = fk_ir_float (b, 2), minus_one = fk_ir_float (b, -1);
  FkValue past_one = fk_ir_sub (b, t, one), past_two = fk_ir_sub (b, t, two);

  /* Factored, so that the zeros at 1 and 2 are exact. */
  FkValue inner = fk_ir_fma (b, fk_ir_fma (b, t, fk_ir_float (b, a + 2), minus_one), t, minus_one);
  FkValue square = fk_ir_mul (b, past_two, past_two);
  FkValue outer = fk_ir_mul (b, square, fk_ir_float (b, a));
  return fk_ir_mul (b, past_one, fk_ir_select (b, fk_ir_lt (b, t, one), inner, outer));
}

/* Returns: sin(pi * @x), which is zero at each whole number */
static FkValue sin_of_half_turns (FkBuilder *b, FkValue x)
{
  FkValue whole = fk_ir_round (b, x), r = fk_ir_sub (b, x, whole), square = fk_ir_mul (b, r, r);
  FkValue sum = fk_ir_float (b, fk_sine_terms[0]);
  FkValue is_odd = fk_ir_ieq (b, fk_ir_field (b, fk_ir_to_int (b, whole), 0, 1), fk_ir_int (b, 1));

  for (guint i = 1; i < G_N_ELEMENTS (fk_sine_terms); i++)
    sum = fk_ir_fma (b, sum, square, fk_ir_float (b, fk_sine_terms[i]));
  return fk_ir_mul (
      b, fk_ir_mul (b, r, sum), fk_ir_select (b, is_odd, fk_ir_float (b, -1), fk_ir_float (b, 1)));
}

FkValue fk_filter_weigh_lanczos (FkBuilder *b, gint32 radius, FkValue distance)
{
  FkValue t = distance, slow = fk_ir_mul (b, t, fk_ir_float (b, 1.0 / radius));
  FkValue lobes = sin_of_half_turns (b, t), envelope = sin_of_half_turns (b, slow);
  FkValue angles = fk_ir_mul (b, fk_ir_mul (b, t, slow), fk_ir_float (b, G_PI * G_PI));
  FkValue weight = fk_ir_div (b, fk_ir_mul (b, lobes, envelope), angles);
  FkValue is_centre = fk_ir_lt (b, t, fk_ir_float (b, 0x1p-16));
  return fk_ir_select (b, is_centre, fk_ir_float (b, 1), weight);
}

FkValue fk_filter_weigh (FkBuilder *b, FkFilterKind kind, gboolean is_pillows, FkValue distance)
{
  FkValue weight = kind == FK_FILTER_LANCZOS
      ? fk_filter_weigh_lanczos (b, fk_filter_get_radius (kind), distance)
      : kind == FK_FILTER_BICUBIC ? weigh_cubic (b, is_pillows ? -0.5 : -0.75, distance)
                                  : fk_ir_sub (b, fk_ir_float (b, 1), distance);
  FkValue is_near = fk_ir_lt (b, distance, fk_ir_float (b, fk_filter_get_radius (kind)));
  return fk_ir_select (b, is_near, weight, fk_ir_float (b, 0));
}

static FkValue divide (FkBuilder *b, FkValue numerator, FkValue denominator)
{
  FkValue exact = fk_ir_to_float (b, numerator);
  return fk_ir_div (b, exact, fk_ir_to_float (b, denominator));
}

FkValue fk_filter_weigh_pair (FkBuilder *b, FkValue second, FkValue k)
{
  FkValue first = fk_ir_sub (b, fk_ir_float (b, 1), second);
  return fk_ir_select (b, fk_ir_ieq (b, k, fk_ir_int (b, 0)), first, second);
}

static FkValue weigh_overlap (FkBuilder *b, const FkFootprint *w, FkValue k)
{
  FkValue left = fk_ir_imul (b, k, w->unit), right = fk_ir_iadd (b, left, w->unit);
  FkValue to = fk_ir_imin (b, right, fk_ir_iadd (b, w->phase, w->slope));
  FkValue overlap = fk_ir_isub (b, to, fk_ir_imax (b, left, w->phase));
  return divide (b, fk_ir_imax (b, overlap, fk_ir_int (b, 0)), w->slope);
}

static gboolean has_one_tap (const FkBuilder *b, const FkFootprint *footprint)
{
  gint32 taps;
  return fk_ir_get_int (b, footprint->taps, &taps) && taps == 1;
}

FkValue fk_footprint_get_weight (FkBuilder *b, const FkFootprint *footprint, FkValue k)
{
  const FkFootprint *w = footprint;

  if (has_one_tap (b, w))
    return fk_ir_float (b, 1);
  if (w->kind == FK_FILTER_AREA)
    return weigh_overlap (b, w, k);
  if (w->kind == FK_FILTER_AREA_LINEAR) {
    FkValue beyond = fk_ir_iadd (b, w->phase, fk_ir_isub (b, w->slope, w->unit));
    return fk_filter_weigh_pair (
        b, divide (b, fk_ir_imax (b, beyond, fk_ir_int (b, 0)), w->slope), k);
  }
  if (w->kind == FK_FILTER_BILINEAR && !w->is_cut)
    return fk_filter_weigh_pair (
        b, fk_ir_mul (b, fk_ir_to_float (b, w->phase), w->inverse_unit), k);

  FkValue tap = fk_ir_iadd (b, fk_ir_isub (b, fk_footprint_get_first (b, w), w->start), k);
  FkValue from_start = fk_ir_imul (b, fk_ir_affine (b, tap, 1, 1), w->unit);
  FkValue centre =
      fk_ir_iadd (b, w->phase, fk_ir_affine (b, w->reach, fk_filter_get_radius (w->kind), 0));
  FkValue distance = divide (b, fk_ir_isub (b, from_start, centre), w->reach);
  return fk_filter_weigh (b, w->kind, w->is_cut, fk_ir_abs (b, distance));
}

FkValue fk_footprint_get_total (FkBuilder *b, const FkFootprint *footprint)
{
  if (!footprint->is_cut || has_one_tap (b, footprint))
    return fk_ir_float (b, 1);

  FkValue zero = fk_ir_float (b, 0);
  FkLoop loop;
  fk_ir_begin_loop (b, &loop, footprint->taps, &zero, 1);
  loop.values[0] =
      fk_ir_add (b, loop.values[0], fk_footprint_get_weight (b, footprint, loop.index));
  fk_ir_end_loop (b, &loop);
  return loop.values[0];
}
