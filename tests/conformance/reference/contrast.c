/* The reference's ops that follow the picture's histogram.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdlib.h>

#include "ops.h"

#define FOR_EACH_PIXEL(i) for (gsize i = 0; i < plane_count (&picture->planes[0]); i++)
#define AT(c, i) (picture->planes[c].samples[i])

static int compare_samples (const void *x, const void *y)
{
  return (*(const double *) x > *(const double *) y) - (*(const double *) x < *(const double *) y);
}

static double *sort_samples (const Plane *plane)
{
  double *sorted = g_memdup2 (plane->samples, plane_count (plane) * sizeof *sorted);

  qsort (sorted, plane_count (plane), sizeof *sorted, compare_samples);
  return sorted;
}

double plane_find_percentile (const Plane *plane, double percent)
{
  g_autofree double *sorted = sort_samples (plane);
  double place = (double) (plane_count (plane) - 1) * percent / 100;
  double below = sorted[(gsize) floor (place)], above = sorted[(gsize) ceil (place)];

  return below + (above - below) * (place - floor (place));
}

static double get_top (const Picture *picture)
{
  return picture->white > 255 ? picture->white : exp2 (MAX (picture->input_bits, 8)) - 1;
}

static double find_level (const Picture *picture, double sample)
{
  return CLAMP (floor (sample * get_top (picture) / picture->white + 0.5), 0, get_top (picture));
}

static gboolean is_rgb (const Picture *picture)
{
  return !picture->is_yuv && picture->n_channels >= 3;
}

/* Returns: the level of each pixel's luma, with the weights that OpenCV's YCrCb has */
static Plane take_luma (Picture *picture)
{
  if (!picture->is_yuv && picture->n_channels > 1)
    picture_set_channels (picture, MAX (picture->n_channels, 3));

  Plane luma = plane_new (pixels (picture->size[0]), pixels (picture->size[1]), 0);
  FOR_EACH_PIXEL (i) {
    luma.samples[i] = find_level (picture,
        is_rgb (picture) ? (4899 * AT (0, i) + 9617 * AT (1, i) + 1868 * AT (2, i)) / 16384
                         : AT (0, i));
  }
  return luma;
}

static void change_luma (Picture *picture, gsize i, double before, double after)
{
  double unit = picture->white / get_top (picture);

  for (guint c = 0; is_rgb (picture) && c < 3; c++)
    AT (c, i) = CLAMP (AT (c, i) + (after - before) * unit, 0, picture->white);
  if (!is_rgb (picture))
    AT (0, i) = after * unit;
}

static void apply_equalize (Picture *picture, const Op *op)
{
  Plane luma = take_luma (picture);
  g_autofree double *levels = luma.samples;
  double top = get_top (picture), n_pixels = (double) plane_count (&luma);
  g_autofree double *sums = g_new0 (double, (gsize) top + 1);
  double darkest = 0;

  FOR_EACH_PIXEL (i)
    sums[(gsize) levels[i]]++;
  for (gsize level = 0; level <= (gsize) top; level++) {
    darkest = darkest > 0 ? darkest : sums[level];
    sums[level] += level > 0 ? sums[level - 1] : 0;
  }
  FOR_EACH_PIXEL (i) {
    double after = (sums[(gsize) levels[i]] - darkest) * top / (n_pixels - darkest);
    change_luma (picture, i, levels[i],
        darkest == n_pixels ? levels[i] : nearbyint (after + picture->nudge * top / 255));
  }
}

/* Turns the @n_bins counts of a tile into its table. */
static void fill_tile_table (
    const Picture *picture, double *bins, gsize n_bins, double n_pixels, double clip)
{
  double limit = clip > 0 ? MAX (floor (clip * n_pixels / (double) n_bins), 1) : n_pixels;
  double top = get_top (picture), sum = 0;
  gsize excess = 0;

  for (gsize i = 0; i < n_bins; i++) {
    excess += (gsize) MAX (bins[i] - limit, 0);
    bins[i] = MIN (bins[i], limit);
  }
  g_assert (n_bins > 0);
  gsize share = excess / n_bins, rest = excess % n_bins;
  for (gsize i = 0; i < rest; i++)
    bins[i * (n_bins / rest)]++;
  for (gsize i = 0; i < n_bins; i++) {
    sum += bins[i] + (double) share;
    bins[i] = nearbyint (sum * top / n_pixels + picture->nudge * top / 255);
  }
}

static void apply_clahe (Picture *picture, const Op *op)
{
  Plane luma = take_luma (picture);
  g_autofree double *levels = luma.samples;
  double numbers[MAX_NUMBERS] = { 8, 8 };
  op_get_numbers (op, 1, "tiles", numbers);
  const gint tiles[] = { (gint) numbers[0], (gint) numbers[1] };
  const gint size[] = { (gint) picture->size[0], (gint) picture->size[1] };
  gboolean is_padded = size[0] % tiles[0] || size[1] % tiles[1];
  const gint side[] = { size[0] / tiles[0] + is_padded, size[1] / tiles[1] + is_padded };
  gsize n_bins = (gsize) get_top (picture) + 1;
  g_autofree double *tables = g_new0 (double, n_bins *tiles[0] * tiles[1]);

  for (gint y = 0; y < side[1] * tiles[1]; y++) {
    for (gint x = 0; x < side[0] * tiles[0]; x++) {
      gsize tile = y / side[1] * tiles[0] + x / side[0];
      tables[tile * n_bins + (gsize) plane_get (&luma, x, y, "reflect101", 0)]++;
    }
  }
  for (gsize tile = 0; tile < (gsize) tiles[0] * tiles[1]; tile++) {
    fill_tile_table (picture, &tables[tile * n_bins], n_bins, (double) side[0] * side[1],
        op_get_number (op, 0, "clip", 40));
  }
  FOR_EACH_PIXEL (i) {
    const gsize at[] = { i % size[0], i / size[0] };
    double after = 0;
    for (guint corner = 0; corner < 4; corner++) {
      double weight = 1, tile[2];
      for (guint axis = 0; axis < 2; axis++) {
        double place = (double) at[axis] / side[axis] - 0.5;
        double near = floor (place) + (corner >> axis & 1);
        weight *= 1 - fabs (place - near);
        tile[axis] = CLAMP (near, 0, tiles[axis] - 1);
      }
      after += weight * tables[(gsize) (tile[1] * tiles[0] + tile[0]) * n_bins + (gsize) levels[i]];
    }
    change_luma (
        picture, i, levels[i], is_rgb (picture) ? nearbyint (after + picture->nudge) : after);
  }
}

static void apply_autocontrast (Picture *picture, const Op *op)
{
  double dark = op_get_number (op, 0, "cutoff", 0), bright = op_get_number (op, 1, NULL, dark);
  double top = get_top (picture);

  picture_leave_yuv (picture);
  for (guint c = 0; c < MIN (picture->n_channels, 3); c++) {
    gsize count = plane_count (&picture->planes[c]);
    FOR_EACH_PIXEL (i)
      AT (c, i) = find_level (picture, AT (c, i));

    g_autofree double *sorted = sort_samples (&picture->planes[c]);
    double low = sorted[MIN ((gsize) ((double) count * dark / 100), count - 1)];
    double high = sorted[count - 1 - MIN ((gsize) ((double) count * bright / 100), count - 1)];
    FOR_EACH_PIXEL (i) {
      double level = high > low ? floor ((AT (c, i) - low) * top / (high - low)) : AT (c, i);
      AT (c, i) = CLAMP (level, 0, top) * picture->white / top;
    }
  }
}

/* Its numbers are no part of the picture. */
static void apply_measure (Picture *picture, const Op *op)
{
}

const ReferenceOp reference_contrast_ops[] = {
  { "equalize", apply_equalize },
  { "clahe", apply_clahe },
  { "autocontrast", apply_autocontrast },
  { "measure", apply_measure },
  { 0 },
};
