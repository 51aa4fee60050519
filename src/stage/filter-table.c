/* The formulas of filter.c as loops over results, which a compiler turns into vector code.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/filter-table.h"

#include <math.h>

#include "ir/integers.h"
#include "ir/level.h"

#define INLINE static inline __attribute__ ((always_inline))
#define CHUNK 64
#define FINEST_BITS 15
#define EXACT_BITS 24 /* Those of a float's significand. */

/* Adding this rounds a double to a whole number. */
#define ROUNDER 0x1.8p52

/* Some results of a filter, side by side. */
typedef struct {
  guint count;
  gint32 phases[CHUNK];
  gint32 skipped[CHUNK]; /* The samples from a footprint's start to its first tap. */
} Chunk;

INLINE float weigh_cubic (float a, float t)
{
  float inner = fmaf (fmaf (t, a + 2, -1), t, -1), outer = (t - 2) * (t - 2) * a;
  return t < 2 ? (t - 1) * (t < 1 ? inner : outer) : 0;
}

INLINE float sin_of_half_turns (float x)
{
  float whole = nearbyintf (x), r = x - whole, square = r * r, sum = fk_sine_terms[0];

#pragma GCC unroll 8
  for (guint i = 1; i < G_N_ELEMENTS (fk_sine_terms); i++)
    sum = fmaf (sum, square, fk_sine_terms[i]);
  return r * sum * ((gint32) whole & 1 ? -1.0f : 1.0f);
}

INLINE float weigh_lanczos (float t)
{
  float slow = t * (float) (1.0 / 3), product = sin_of_half_turns (t) * sin_of_half_turns (slow);
  float weight = product / (t * slow * (float) (G_PI * G_PI));
  return t < 0x1p-16f ? 1 : t < 3 ? weight : 0;
}

INLINE void weigh_by_distance (const FkFilter *f, const Chunk *c, gint32 k, float *restrict row)
{
  guint32 unit = (guint32) f->unit, centre = (guint32) (f->reach * fk_filter_get_radius (f->kind));
  float reach = (float) f->reach, a = f->is_cut ? -0.5f : -0.75f;

  for (guint i = 0; i < c->count; i++) {
    guint32 units = (guint32) (c->skipped[i] + k + 1) * unit - centre - (guint32) c->phases[i];
    row[i] = fabsf ((float) (gint32) units / reach);
  }
  for (guint i = 0; f->kind == FK_FILTER_BILINEAR && i < c->count; i++)
    row[i] = row[i] < 1 ? 1 - row[i] : 0;
  for (guint i = 0; f->kind == FK_FILTER_BICUBIC && i < c->count; i++)
    row[i] = weigh_cubic (a, row[i]);
  for (guint i = 0; f->kind == FK_FILTER_LANCZOS && i < c->count; i++)
    row[i] = weigh_lanczos (row[i]);
}

INLINE void weigh_tap (const FkFilter *f, const Chunk *c, gint32 k, float *restrict row)
{
  gint32 unit = (gint32) f->unit, slope = (gint32) f->slope;
  float inverse = (float) (1.0 / unit);

  if (f->taps == 1) {
    for (guint i = 0; i < c->count; i++)
      row[i] = 1;
  } else if (f->kind == FK_FILTER_AREA) {
    for (guint i = 0; i < c->count; i++) {
      gint32 overlap = MIN ((k + 1) * unit, c->phases[i] + slope) - MAX (k * unit, c->phases[i]);
      row[i] = (float) MAX (overlap, 0) / (float) slope;
    }
  } else if (f->kind == FK_FILTER_AREA_LINEAR) {
    for (guint i = 0; i < c->count; i++) {
      float second = (float) MAX (c->phases[i] + slope - unit, 0) / (float) slope;
      row[i] = k == 0 ? 1 - second : second;
    }
  } else if (f->kind == FK_FILTER_BILINEAR && !f->is_cut) {
    for (guint i = 0; i < c->count; i++)
      row[i] = k == 0 ? 1 - (float) c->phases[i] * inverse : (float) c->phases[i] * inverse;
  } else {
    weigh_by_distance (f, c, k, row);
  }
}

INLINE void weigh_chunk (const FkFilter *f, const Chunk *c, float *weights, gsize pitch)
{
  gboolean is_divided = f->is_cut && f->taps > 1;
  float totals[CHUNK] = { 0 };

  for (gint32 k = 0; k < f->taps; k++) {
    float *row = weights + (gsize) k * pitch;
    weigh_tap (f, c, k, row);
    for (guint i = 0; is_divided && i < c->count; i++)
      totals[i] += row[i];
  }
  for (gint32 k = 0; is_divided && k < f->taps; k++)
    for (guint i = 0; i < c->count; i++)
      weights[(gsize) k * pitch + i] /= totals[i];
}

INLINE void tabulate (const FkFilter *filter, gint32 *firsts, float *weights, gsize pitch)
{
  const FkFilter f = *filter;
  /* Positions are far below 2^53, and half a unit keeps each quotient away from a whole number. */
  double slope = (double) f.slope, unit = (double) f.unit, inverse = 1 / unit;
  Chunk c;

  for (gint32 done = 0; done < f.out_count; done += CHUNK) {
    c.count = (guint) MIN (f.out_count - done, CHUNK);
    for (gint32 i = 0; i < (gint32) c.count; i++) {
      double position = slope * (done + i) + (double) f.start;
      double whole = floor ((position + 0.5) * inverse);
      gint32 start = (gint32) whole;
      gint32 first = f.is_cut ? MIN (MAX (start, 0), f.in_count - f.taps) : start;
      firsts[done + i] = first;
      c.phases[i] = (gint32) (position - whole * unit);
      c.skipped[i] = first - start;
    }
    weigh_chunk (&f, &c, weights + done, pitch);
  }
}

/* Rounding the running sum carries each error on to the next weight. Returns: whether the weights
 * of these @count results fit 16 bits, and every partial sum over bytes a float */
INLINE gboolean round_chunk (const float *restrict exact, float *restrict rounded, guint taps,
    gsize pitch, guint count, gint bits)
{
  gint32 one = 1 << bits, befores[CHUNK] = { 0 }, sizes[CHUNK] = { 0 }, most = 0, most_size = 0;
  float unit = 1 / (float) one;
  double sums[CHUNK] = { 0 };

  for (guint k = 0; k < taps; k++) {
    for (guint i = 0; i < count; i++) {
      sums[i] += exact[k * pitch + i];
      gint32 total = (gint32) (sums[i] * one + ROUNDER - ROUNDER);
      gint32 weight = (k + 1 < taps ? total : one) - befores[i];
      rounded[k * pitch + i] = (float) weight * unit;
      most = MAX (most, ABS (weight));
      sizes[i] += ABS (weight);
      befores[i] = total;
    }
  }
  for (guint i = 0; i < count; i++)
    most_size = MAX (most_size, sizes[i]);
  return most <= G_MAXINT16 && (gint64) most_size * G_MAXUINT8 < 1 << EXACT_BITS;
}

INLINE gint round_all (const float *exact, float *rounded, guint taps, guint count)
{
  gint bits = FINEST_BITS;

  for (guint done = 0; done < count;) {
    gboolean fits =
        round_chunk (exact + done, rounded + done, taps, count, MIN (count - done, CHUNK), bits);
    done = fits ? done + CHUNK : 0;
    bits -= !fits;
  }
  return bits;
}

/* Defines both functions for one set of instructions. */
#define DEFINE_LEVEL(name, attributes)                                     \
  attributes static void tabulate_##name (                                 \
      const FkFilter *filter, gint32 *firsts, float *weights, gsize pitch) \
  {                                                                        \
    tabulate (filter, firsts, weights, pitch);                             \
  }                                                                        \
  attributes static gint round_##name (                                    \
      const float *exact, float *rounded, guint taps, guint count)         \
  {                                                                        \
    return round_all (exact, rounded, taps, count);                        \
  }

DEFINE_LEVEL (plainly, )
#ifdef __x86_64__
DEFINE_LEVEL (with_avx2, __attribute__ ((target ("avx2,fma"))))
DEFINE_LEVEL (with_avx512, __attribute__ ((target ("avx512f,avx512dq,avx512vl,fma"))))
#define CHOOSE(name)                                                \
  (fk_get_cpu_level () == FK_CPU_AVX512        ? name##_with_avx512 \
          : fk_get_cpu_level () == FK_CPU_AVX2 ? name##_with_avx2   \
                                               : name##_plainly)
#else
#define CHOOSE(name) name##_plainly
#endif

void fk_filter_tabulate (const FkFilter *filter, gint32 *firsts, float *weights, gsize pitch)
{
  CHOOSE (tabulate) (filter, firsts, weights, pitch);
}

gint fk_filter_round_weights (const float *exact, float *rounded, guint taps, guint count)
{
  return CHOOSE (round) (exact, rounded, taps, count);
}
