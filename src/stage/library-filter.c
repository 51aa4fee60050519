/* Works out each library's weights with that library's precision and order of operations, since a
 * last bit decides how a weight rounds, or which sample is nearest.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/library-filter.h"

#include <math.h>
#include <string.h>

#include "ir/integers.h"
#include "ir/level.h"

#define LANES FK_WEIGHT_LANES
#define PILLOW_BITS 22
#define OPENCV_BITS 11
#define OPENCV_EXACT_BITS 8
#define MOST_FIXED_TAPS 8

#define INLINE static inline __attribute__ ((always_inline))
/* GCC would else unroll some of these loops before it vectorises, and leave them scalar. */
#define FOR_LANES(i) _Pragma ("GCC unroll 2") for (guint i = 0; i < LANES; i++)
#define FOR_TAPS(k, taps) _Pragma ("GCC unroll 8") for (gint32 k = 0; k < (taps); k++)
/* No result's weights lie on another's, whatever the pitch. */
#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma ("GCC ivdep")
#endif
#define FOR_RESULTS(i, count) INDEPENDENT for (gint32 i = 0; i < (count); i++)

gint32 fk_weights_count_fixed_taps (FkWeights weights)
{
  switch (weights) {
    case FK_WEIGHTS_PILLOW_NEAREST ... FK_WEIGHTS_OPENCV_NEAREST:
      return 1;
    case FK_WEIGHTS_TORCH_LINEAR:
    case FK_WEIGHTS_OPENCV_LINEAR:
    case FK_WEIGHTS_OPENCV_LINEAR_EXACT:
    case FK_WEIGHTS_OPENCV_AREA_LINEAR:
      return 2;
    case FK_WEIGHTS_TORCH_CUBIC:
    case FK_WEIGHTS_OPENCV_CUBIC:
    case FK_WEIGHTS_IPP_CUBIC:
      return 4;
    case FK_WEIGHTS_OPENCV_LANCZOS:
      return MOST_FIXED_TAPS;
    default:
      return 0;
  }
}

/* Returns: the samples that a filter which widens spans before it does */
static gint32 get_diameter (FkWeights weights)
{
  return weights == FK_WEIGHTS_BOX    ? 1
      : weights == FK_WEIGHTS_CUBIC   ? 4
      : weights == FK_WEIGHTS_LANCZOS ? 6
                                      : 2;
}

gint32 fk_library_filter_count_taps (const FkLibraryFilter *filter)
{
  gint32 fixed = fk_weights_count_fixed_taps (filter->weights);
  gboolean is_area = filter->weights >= FK_WEIGHTS_OPENCV_AREA_WHOLE;

  if (fixed)
    return fixed;
  gint64 span =
      (gint64) MAX (filter->in, filter->out) * (is_area ? 1 : get_diameter (filter->weights));
  /* Where a smooth filter reaches one more sample, that has no weight. */
  gboolean has_steps =
      filter->weights == FK_WEIGHTS_BOX || filter->weights == FK_WEIGHTS_OPENCV_AREA;
  return (gint32) MIN (fk_ceil_div (span, filter->out) + has_steps, filter->in);
}

/* OpenCV starts from the inverse. */
static double get_opencv_scale (const FkLibraryFilter *filter)
{
  return 1 / ((double) filter->out / filter->in);
}

static void pick_nearest (const FkLibraryFilter *filter, gint32 *firsts)
{
  double scale = (double) filter->in / filter->out, running = scale / 2;
  float single = (float) filter->in / (float) filter->out;

  for (gint32 i = 0; i < filter->out; i++) {
    double at = running;
    running += scale;
    if (filter->weights == FK_WEIGHTS_TORCH_NEAREST)
      at = (float) i * single;
    else if (filter->weights == FK_WEIGHTS_TORCH_NEAREST_EXACT)
      at = (float) (fmaxf ((float) (single * (i + 0.5) - 0.5), 0) + 0.5);
    else if (filter->weights == FK_WEIGHTS_OPENCV_NEAREST)
      at = i * get_opencv_scale (filter);
    firsts[i] = MIN ((gint32) at, filter->in - 1);
  }
}

/* Unlike libm's sine, this goes into vectors. It is as exact, and no weight of 22 bits lies near
 * enough to a tie to tell the two apart. Returns: sin(pi x) */
INLINE double sine_of_half_turns (double x)
{
  double turn = x - 2 * ((x / 2 + 0x1.8p52) - 0x1.8p52);
  double angle = G_PI * (fabs (turn) > 0.5 ? copysign (1, turn) - turn : turn), sum = 0;
  double term = 1 / 51090942171709440000.0; /* This is 1 / 21!. */

#pragma GCC unroll 10
  for (int n = 20; n > 0; n -= 2) {
    sum = angle * angle * (term - sum);
    term *= n * (n + 1);
  }
  return angle * (1 - sum);
}

INLINE double sinc (double x)
{
  return x == 0 ? 1 : sine_of_half_turns (x) / (G_PI * x);
}

/* This is sinc(x) sinc(x / 3), whose first sine follows from the second. */
INLINE double lanczos (double x)
{
  double sine = sine_of_half_turns (x * (1.0 / 3)), square = sine * sine;
  return x == 0 ? 1 : square * (9 - 12 * square) / (G_PI * G_PI * x * x);
}

/* This is Keys' cubic at the distance @x. */
INLINE double cubic (double x, double a)
{
  double inner = ((a + 2) * x - (a + 3)) * x * x + 1;
  double outer = ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
  return x < 1 ? inner : x < 2 ? outer : 0;
}

INLINE double weigh (FkWeights weights, double offset)
{
  double x = fabs (offset);

  switch (weights) {
    case FK_WEIGHTS_BOX:
      return offset > -0.5 && offset <= 0.5 ? 1 : 0;
    case FK_WEIGHTS_TRIANGLE:
      return x < 1 ? 1 - x : 0;
    case FK_WEIGHTS_HAMMING:
      return x == 0 ? 1 : x < 1 ? sinc (x) * (0.54f + 0.46f * sine_of_half_turns (0.5 - x)) : 0;
    case FK_WEIGHTS_CUBIC:
      return cubic (x, -0.5);
    default:
      return x < 3 ? lanczos (x) : 0;
  }
}

INLINE gint32 round_half_away (double x)
{
  return (gint32) (x + copysign (0.5, x));
}

/* Returns: the most bits with which PyTorch's weights of up to @largest fit 16 */
static gint32 fit_bits (double largest)
{
  gint32 bits = 0;

  while (bits < PILLOW_BITS && round_half_away (largest * (2 << bits)) <= G_MAXINT16)
    bits++;
  return bits;
}

typedef double Lanes[LANES];

/* Fills @taps + 1 rows of @rows with the weights of the results from @start on, which are yet to be
 * divided by their @totals. */
INLINE void weigh_lanes (const FkLibraryFilter *filter, FkWeights weights, gint32 start,
    gint32 taps, gint32 *firsts, Lanes *restrict rows, double *restrict totals)
{
  double scale = (double) filter->in / filter->out, stretch = MAX (scale, 1);
  double support = get_diameter (weights) / 2.0 * stretch, inverse = 1 / stretch;
  Lanes centres, samples, ends, sums = { 0 };
  gint32 in = filter->in, last = filter->out - 1, longest = taps;

  FOR_LANES (i) {
    centres[i] = (MIN (start + (gint32) i, last) + 0.5) * scale;
    gint32 first = MAX ((gint32) (centres[i] - support + 0.5), 0);
    gint32 end = MIN ((gint32) (centres[i] + support + 0.5), in);
    samples[i] = firsts[i] = first;
    ends[i] = end;
    longest = MAX (longest, end - first);
  }
  for (gint32 k = 0; k < MIN (longest, taps + 1); k++) {
    FOR_LANES (i) {
      double weight = weigh (weights, (samples[i] - centres[i] + 0.5) * inverse);
      rows[k][i] = samples[i] < ends[i] ? weight : 0;
      sums[i] += rows[k][i];
      samples[i]++;
    }
  }
  memcpy (totals, sums, sizeof sums);
}

/* With the remainder's correction, a product with the @inverse of @total is the quotient to the
 * last bit, in a fifth of the time. */
INLINE double divide (double x, double total, double inverse, gboolean has_fma)
{
  return has_fma ? fma (fma (-(x * inverse), total, x), inverse, x * inverse) : x / total;
}

/* Stores the quotients of @rows and @totals with so many @bits of fraction. Returns: the largest */
INLINE gint32 round_lanes (Lanes *restrict rows, double *restrict totals, gint32 taps, gint32 bits,
    gboolean has_fma, FkWeight *restrict weights, gsize pitch)
{
  double unit = 1.0 / (1 << bits);
  gint32 peaks[LANES] = { 0 }, largest = 0;
  Lanes inverses;

  /* A power of two changes no digit of a quotient. */
  FOR_LANES (i) {
    totals[i] = (totals[i] + (totals[i] == 0)) * unit;
    inverses[i] = 1 / totals[i];
  }
  for (gint32 k = 0; k < taps; k++) {
    FOR_LANES (i) {
      gint32 whole = round_half_away (divide (rows[k][i], totals[i], inverses[i], has_fma));
      weights[k * pitch + i].whole = whole;
      peaks[i] = MAX (peaks[i], whole);
    }
  }
  FOR_LANES (i)
    largest = MAX (largest, peaks[i]);
  return largest;
}

/* PyTorch's bits follow from the largest weight of all. That is mostly near an edge, so the bits
 * of the first results seldom have to be taken back. */
INLINE gint32 tabulate_widening (const FkLibraryFilter *filter, FkWeights kind, gboolean has_fma,
    gint32 *firsts, FkWeight *restrict weights, gsize pitch)
{
  gint32 taps = fk_library_filter_count_taps (filter), bits = PILLOW_BITS;
  g_autofree Lanes *block = g_new (Lanes, taps + 2);
  /* Vectors that straddle two lines of the cache take twice as long. */
  Lanes *rows = (Lanes *) ((guint8 *) block + (-(guintptr) block % 64));

  for (gint32 start = 0; start < filter->out;) {
    Lanes totals;
    weigh_lanes (filter, kind, start, taps, firsts + start, rows, totals);
    gint32 largest = round_lanes (rows, totals, taps, bits, has_fma, weights + start, pitch);

    start += LANES;
    for (; filter->is_torch && largest > G_MAXINT16; largest >>= 1, bits--)
      start = 0;
  }
  return bits;
}

/* Returns: @x, which fits an integer, rounded down */
INLINE gint32 round_down (double x)
{
  return (gint32) x - ((gint32) x > x);
}

/* Fills a column of @rows for result @i, as if the picture had no edges. Returns: the first sample
 */
INLINE gint32 weigh_like_torch (
    FkLibraryFilter filter, gint32 i, gint32 taps, double *rows, gsize pitch)
{
  double at = (double) filter.in / filter.out * (i + 0.5) - 0.5;

  at = taps == 2 ? MAX (at, 0) : at;
  gint32 before = round_down (at), start = before + 1 - taps / 2;
  FOR_TAPS (k, taps) {
    double distance = fabs ((start + k - before) - (at - before));
    rows[k * pitch + i] = taps == 2 ? 1 - distance : cubic (distance, -0.75);
  }
  return start;
}

/* PyTorch adds up the taps beyond an edge before it rounds them, and counts each partial sum as a
 * weight. Returns: the largest */
static double fold_like_torch (gint32 in, gint32 taps, gint32 *first, double *column, gsize pitch)
{
  double sums[4] = { 0 }, largest = 0;
  gint32 start = *first;

  *first = MAX (start, 0);
  for (gint32 k = 0; k < taps; k++) {
    double *sum = &sums[CLAMP (start + k, 0, in - 1) - *first];
    *sum += column[k * pitch];
    largest = MAX (largest, *sum);
  }
  for (gint32 k = 0; k < taps; k++)
    column[k * pitch] = sums[k];
  return largest;
}

INLINE gint32 tabulate_like_torch (
    FkLibraryFilter filter, gint32 taps, gint32 *firsts, FkWeight *weights, gsize pitch)
{
  g_autofree double *rows = g_new (double, taps *pitch);
  double largest = 0;

  FOR_RESULTS (i, filter.out)
    firsts[i] = weigh_like_torch (filter, i, taps, rows, pitch);
  for (gint32 i = 0; i < filter.out; i++) {
    double peak = firsts[i] < 0 || firsts[i] + taps > filter.in
        ? fold_like_torch (filter.in, taps, &firsts[i], rows + i, pitch)
        : MAX (rows[(taps / 2 - 1) * pitch + i], rows[taps / 2 * pitch + i]);
    largest = MAX (largest, peak);
  }
  gint32 bits = fit_bits (largest);
  for (gint32 k = 0; k < taps; k++)
    for (gint32 i = 0; i < filter.out; i++)
      weights[k * pitch + i].whole = round_half_away (rows[k * pitch + i] * (1 << bits));
  return bits;
}

INLINE void weigh_opencv_cubic (float t, float row[4])
{
  const float a = -0.75f, far = t + 1, back = 1 - t;

  row[0] = ((a * far - 5 * a) * far + 8 * a) * far - 4 * a;
  row[1] = ((a + 2) * t - (a + 3)) * t * t + 1;
  row[2] = ((a + 2) * back - (a + 3)) * back * back + 1;
  row[3] = 1 - row[0] - row[1] - row[2];
}

/* At distances that are whole numbers apart, sin(pi d) differs only in its sign, and so drops out
 * when the weights are normalised. */
INLINE void weigh_opencv_lanczos (float t, float row[8])
{
  double turn = -(t + 3) / 4, sine = sine_of_half_turns (turn),
         cosine = sine_of_half_turns (turn + 0.5);
  /* Each tap turns the angle on by five eighths, for the quarter of pi and the sign. */
  const double turned[] = { sine, -M_SQRT1_2 * sine - M_SQRT1_2 * cosine, cosine,
    M_SQRT1_2 * sine - M_SQRT1_2 * cosine };
  float total = 0;

  FOR_TAPS (k, 8) {
    float distance = t + 3 - (float) k;
    double x = -distance * G_PI / 4;
    row[k] =
        fabsf (distance) < 1e-6f ? 1e30f : (float) ((k < 4 ? 1 : -1) * turned[k % 4] / (x * x));
    total += row[k];
  }
  FOR_TAPS (k, 8)
    row[k] *= 1 / total;
}

/* Sets @fraction to how far result @i lies beyond a sample. Returns: that sample */
INLINE gint32 locate_like_opencv (
    const FkLibraryFilter *filter, double scale, gint32 i, float *fraction)
{
  if (filter->weights != FK_WEIGHTS_OPENCV_AREA_LINEAR) {
    float at = (float) ((i + 0.5) * scale - 0.5);
    *fraction = at - (float) round_down (at);
    return round_down (at);
  }
  gint32 before = round_down (i * scale);
  float share = (float) ((i + 1) - (before + 1) * ((double) filter->out / filter->in));
  *fraction = share <= 0 ? 0 : share - (float) round_down (share);
  return before;
}

/* Returns: @x, which is small, rounded with ties to even */
INLINE gint32 round_to_even (double x)
{
  return (gint32) ((x + 0x1.8p52) - 0x1.8p52);
}

INLINE gint32 tabulate_like_opencv (
    FkLibraryFilter filter, gint32 taps, gint32 *firsts, FkWeight *weights, gsize pitch)
{
  double scale = get_opencv_scale (&filter);

  FOR_RESULTS (i, filter.out) {
    float t, row[MOST_FIXED_TAPS];
    gint32 before = locate_like_opencv (&filter, scale, i, &t);

    /* Along y it weighs the edge's row twice instead, which rounds otherwise. */
    if (taps == 2 && filter.is_along_x && (before < 0 || before >= filter.in - 1)) {
      before = CLAMP (before, 0, filter.in - 1);
      t = 0;
    }
    row[0] = 1 - t;
    row[1] = t;
    if (taps == 4)
      weigh_opencv_cubic (t, row);
    else if (taps > 4)
      weigh_opencv_lanczos (t, row);
    firsts[i] = before + 1 - taps / 2;
    FOR_TAPS (k, taps)
      weights[k * pitch + i].whole = round_to_even (row[k] * (1 << OPENCV_BITS));
  }
  return OPENCV_BITS;
}

/* These two locate their results in double precision. */
INLINE gint32 tabulate_exactly (
    FkLibraryFilter filter, gboolean is_ipp, gint32 *firsts, FkWeight *weights, gsize pitch)
{
  double scale = is_ipp ? (double) filter.in / filter.out : get_opencv_scale (&filter);

  FOR_RESULTS (i, filter.out) {
    double at = (i + 0.5) * scale - 0.5, t = at - round_down (at);

    firsts[i] = round_down (at) - is_ipp;
    if (is_ipp) {
      double far = 1 + (float) t;
      FOR_TAPS (k, 4)
        weights[k * pitch + i].real = (float) cubic (fabs (far - k), -0.75);
    } else {
      weights[pitch + i].whole = round_to_even (t * (1 << OPENCV_EXACT_BITS));
      weights[i].whole = (1 << OPENCV_EXACT_BITS) - weights[pitch + i].whole;
    }
  }
  return OPENCV_EXACT_BITS;
}

/* OpenCV leaves out a sample of which less than a thousandth is covered. */
static void tabulate_areas (
    const FkLibraryFilter *filter, gint32 *firsts, FkWeight *weights, gsize pitch)
{
  double scale = get_opencv_scale (filter);

  for (gint32 i = 0; i < filter->out; i++) {
    double from = i * scale, to = from + scale, width = MIN (scale, filter->in - from);
    gint32 end = MIN (round_down (to), filter->in - 1), start = MIN (-round_down (-from), end);
    gboolean has_head = start - from > 1e-3;
    FkWeight *weight = weights + i;

    firsts[i] = start - has_head;
    for (gint32 sample = firsts[i]; sample < end; sample++, weight += pitch)
      weight->real = (float) ((sample < start ? start - from : 1) / width);
    if (to - end > 1e-3)
      weight->real = (float) (MIN (to - end, MIN (width, 1)) / width);
  }
}

static void tabulate_whole_areas (
    const FkLibraryFilter *filter, gint32 *firsts, FkWeight *weights, gsize pitch)
{
  gint32 taps = filter->in / filter->out;

  for (gint32 i = 0; i < filter->out; i++)
    firsts[i] = i * taps;
  for (gsize i = 0; i < taps * pitch; i++)
    weights[i].whole = 1;
}

/* Each kind is a constant of its loops, so that they go into vectors. */
INLINE gint32 tabulate (
    const FkLibraryFilter *filter, gboolean has_fma, gint32 *firsts, FkWeight *weights, gsize pitch)
{
  switch (filter->weights) {
    case FK_WEIGHTS_PILLOW_NEAREST ... FK_WEIGHTS_OPENCV_NEAREST:
      pick_nearest (filter, firsts);
      return 0;
    case FK_WEIGHTS_BOX:
      return tabulate_widening (filter, FK_WEIGHTS_BOX, has_fma, firsts, weights, pitch);
    case FK_WEIGHTS_TRIANGLE:
      return tabulate_widening (filter, FK_WEIGHTS_TRIANGLE, has_fma, firsts, weights, pitch);
    case FK_WEIGHTS_HAMMING:
      return tabulate_widening (filter, FK_WEIGHTS_HAMMING, has_fma, firsts, weights, pitch);
    case FK_WEIGHTS_CUBIC:
      return tabulate_widening (filter, FK_WEIGHTS_CUBIC, has_fma, firsts, weights, pitch);
    case FK_WEIGHTS_LANCZOS:
      return tabulate_widening (filter, FK_WEIGHTS_LANCZOS, has_fma, firsts, weights, pitch);
    case FK_WEIGHTS_TORCH_LINEAR:
      return tabulate_like_torch (*filter, 2, firsts, weights, pitch);
    case FK_WEIGHTS_TORCH_CUBIC:
      return tabulate_like_torch (*filter, 4, firsts, weights, pitch);
    case FK_WEIGHTS_OPENCV_LINEAR_EXACT:
      return tabulate_exactly (*filter, FALSE, firsts, weights, pitch);
    case FK_WEIGHTS_IPP_CUBIC:
      return tabulate_exactly (*filter, TRUE, firsts, weights, pitch);
    case FK_WEIGHTS_OPENCV_AREA_WHOLE:
      tabulate_whole_areas (filter, firsts, weights, pitch);
      return 0;
    case FK_WEIGHTS_OPENCV_AREA:
      tabulate_areas (filter, firsts, weights, pitch);
      return 0;
    case FK_WEIGHTS_OPENCV_CUBIC:
      return tabulate_like_opencv (*filter, 4, firsts, weights, pitch);
    case FK_WEIGHTS_OPENCV_LANCZOS:
      return tabulate_like_opencv (*filter, MOST_FIXED_TAPS, firsts, weights, pitch);
    default:
      return tabulate_like_opencv (*filter, 2, firsts, weights, pitch);
  }
}

#ifdef __x86_64__
__attribute__ ((target ("avx2,fma"))) static gint32 tabulate_with_avx2 (
    const FkLibraryFilter *filter, gint32 *firsts, FkWeight *weights, gsize pitch)
{
  return tabulate (filter, TRUE, firsts, weights, pitch);
}

__attribute__ ((target ("avx512f,avx512dq,avx512vl,fma"))) static gint32 tabulate_with_avx512 (
    const FkLibraryFilter *filter, gint32 *firsts, FkWeight *weights, gsize pitch)
{
  return tabulate (filter, TRUE, firsts, weights, pitch);
}
#endif

/* Each new size waits for its weights. The results are the same with any instructions. */
gint32 fk_library_filter_tabulate (
    const FkLibraryFilter *filter, gint32 *firsts, FkWeight *weights, gsize pitch)
{
#ifdef __x86_64__
  if (fk_get_cpu_level () == FK_CPU_AVX512)
    return tabulate_with_avx512 (filter, firsts, weights, pitch);
  if (fk_get_cpu_level () == FK_CPU_AVX2)
    return tabulate_with_avx2 (filter, firsts, weights, pitch);
#endif
  return tabulate (filter, FALSE, firsts, weights, pitch);
}
