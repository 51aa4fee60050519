/* The reference's ops on the pixels around each one. None is taken apart into two directions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdlib.h>
#include <string.h>

#include "ops.h"

typedef struct Window Window;
struct Window {
  gint size[2];
  /* Gets the samples row by row. */
  double (*reduce) (const Window *window, double *samples, gint count);
  const double *weights;
  gint rank;
  const Op *op;
  guint channel;
  gboolean needs_rgb;
};

/* Returns: the rows of @plane from @first on that lie @step apart */
static Plane take_rows (const Plane *plane, guint first, guint step)
{
  Axis rows = plane->axes[1];

  rows.length = (rows.length - first + step - 1) / step;
  Plane part = plane_new (plane->axes[0], rows, 0);
  for (guint y = 0; y < rows.length; y++)
    memcpy (plane_at (&part, 0, y), plane_at (plane, 0, first + y * step),
        part.axes[0].length * sizeof (double));
  return part;
}

/* A sample of chroma fills its block, and gets the mean of what the pixels there come to. */
static double filter_sample (
    const Plane *plane, gint x, gint y, const Window *window, const char *border, double fill)
{
  gint width = window->size[0], height = window->size[1];
  gint across = (gint) plane->axes[0].step, down = (gint) plane->axes[1].step;
  g_autofree double *samples = g_new0 (double, (gsize) width *height);
  double sum = 0;

  for (gint i = 0; i < across * down; i++) {
    gint left = x * across + i % across - width / 2, top = y * down + i / across - height / 2;

    for (gint k = 0; k < width * height; k++) {
      gint column = left + k % width, row = top + k / width;
      samples[k] = plane_get (plane, (gint) floor ((double) column / across),
          (gint) floor ((double) row / down), border, fill);
    }
    sum += window->reduce (window, samples, width * height);
  }
  return sum / (across * down);
}

static guint count_fields (const Picture *picture, const Plane *plane)
{
  return picture->is_interlaced && plane->axes[1].length > 1 ? 2 : 1;
}

static void slide (Picture *picture, const Op *op, Window window, const char *usual_border)
{
  const char *border = op_get_border (op, usual_border);
  double fill[MAX_NUMBERS];

  (window.needs_rgb ? picture_to_channels : picture_to_planes) (picture);
  picture_get_fill (picture, op, 0, fill);
  window.op = op;
  for (guint c = 0; c < picture->n_channels; c++) {
    Plane *plane = &picture->planes[c];
    guint n_fields = count_fields (picture, plane), width = plane->axes[0].length;

    window.channel = c;
    for (guint field = 0; field < n_fields; field++) {
      Plane old = take_rows (plane, field, n_fields);
      for (guint i = 0; i < plane_count (&old); i++) {
        *plane_at (plane, i % width, i / width * n_fields + field) =
            filter_sample (&old, (gint) (i % width), (gint) (i / width), &window, border, fill[c]);
      }
      g_free (old.samples);
    }
  }
}

static Window get_window (const Op *op, guint index, double otherwise)
{
  double sides[MAX_NUMBERS] = { otherwise };
  guint n = op_get_numbers (op, index, "size", sides);

  return (Window){ { (gint) sides[0], (gint) sides[n == 2] } };
}

static double dot (const double *weights, const double *samples, gint count)
{
  double sum = 0;

  for (gint k = 0; k < count; k++)
    sum += samples[k] * (weights ? weights[k] : 1.0 / count);
  return sum;
}

static double weigh (const Window *window, double *samples, gint count)
{
  return dot (window->weights, samples, count);
}

/* OpenCV's getGaussianKernel(), before it is normalised. */
static double get_gaussian (gint size, double sigma, gint k)
{
  static const double small[][9] = { { 1 }, { 1, 2, 1 }, { 1, 4, 6, 4, 1 },
    { 2, 7, 14, 18, 14, 7, 2 }, { 4, 13, 30, 51, 60, 51, 30, 13, 4 } };

  if (sigma <= 0 && size <= 9)
    return small[size / 2][k];
  if (sigma <= 0)
    sigma = 0.3 * ((size - 1) * 0.5 - 1) + 0.8;
  return exp (-pow (k - (size - 1) / 2.0, 2) / (2 * sigma * sigma));
}

static void apply_blur (Picture *picture, const Op *op)
{
  Window window = get_window (op, 0, 0);
  gint width = window.size[0], count = width * window.size[1];
  double sigma = op_get_number (op, 1, "sigma", 0), total = 0;
  g_autofree double *weights = g_new (double, count);

  for (gint k = 0; k < count; k++) {
    weights[k] =
        get_gaussian (width, sigma, k % width) * get_gaussian (window.size[1], sigma, k / width);
    total += weights[k];
  }
  for (gint k = 0; k < count; k++)
    weights[k] /= total;
  window.reduce = weigh;
  window.weights = weights;
  slide (picture, op, window, "reflect101");
}

static void apply_box (Picture *picture, const Op *op)
{
  Window window = get_window (op, 0, 0);

  window.reduce = weigh;
  slide (picture, op, window, "reflect101");
}

static void apply_conv (Picture *picture, const Op *op)
{
  double weights[MAX_NUMBERS];
  Window window = get_window (op, BY_NAME, sqrt (op_get_numbers (op, 0, "weights", weights)));

  window.reduce = weigh;
  window.weights = weights;
  slide (picture, op, window, "reflect101");
}

static double sharpen (const Window *window, double *samples, gint count)
{
  double blurred = dot ((const double[]){ 1, 2, 1, 2, 4, 2, 1, 2, 1 }, samples, 9) / 16;
  return samples[4] +
      op_get_for_channel (window->op, 0, "amount", window->channel, 1) * (samples[4] - blurred);
}

static void apply_sharpen (Picture *picture, const Op *op)
{
  double amounts[MAX_NUMBERS];
  gboolean is_list = op_get_numbers (op, 0, "amount", amounts) > 1;

  slide (picture, op, (Window){ { 3, 3 }, sharpen, .needs_rgb = is_list }, "reflect101");
}

static double sobel (const Window *window, double *samples, gint count)
{
  double x = dot ((const double[]){ -1, 0, 1, -2, 0, 2, -1, 0, 1 }, samples, 9);
  double y = dot ((const double[]){ -1, -2, -1, 0, 0, 0, 1, 2, 1 }, samples, 9);

  return op_has_word (window->op, "x") ? x : op_has_word (window->op, "y") ? y : hypot (x, y);
}

static void apply_sobel (Picture *picture, const Op *op)
{
  gboolean is_magnitude = !op_has_word (op, "x") && !op_has_word (op, "y");
  slide (picture, op, (Window){ { 3, 3 }, sobel, .needs_rgb = is_magnitude }, "reflect101");
}

static int compare (const void *a, const void *b)
{
  double x = *(const double *) a, y = *(const double *) b;
  return (x > y) - (x < y);
}

static double pick_rank (const Window *window, double *samples, gint count)
{
  qsort (samples, (gsize) count, sizeof *samples, compare);
  return samples[window->rank];
}

static void apply_rank (Picture *picture, const Op *op)
{
  Window window = get_window (op, 0, 3);
  gint last = window.size[0] * window.size[1] - 1;

  window.reduce = pick_rank;
  window.needs_rgb = TRUE;
  if (!g_str_equal (op->name, "erode"))
    window.rank = g_str_equal (op->name, "median") ? last / 2 : last;
  slide (picture, op, window, "replicate");
}

/* A sample stands for as many pixels as lie between it and the next of its field. A block that the
 * edge cuts is the mean of what is left. */
static void pixelate_axis (Plane *plane, guint axis, guint side, guint n_fields)
{
  guint length = plane->axes[axis].length, step = plane->axes[axis].step * n_fields;
  double *weights = g_new0 (double, (gsize) length *length);

  for (guint to = 0; to < length; to++) {
    guint field = to % n_fields, pixels = (length - field + n_fields - 1) / n_fields * step;

    for (guint pixel = to / n_fields * step; pixel < (to / n_fields + 1) * step; pixel++) {
      guint start = pixel - pixel % side, end = MIN (start + side, pixels);
      for (guint from = start; from < end; from++)
        weights[to * length + from / step * n_fields + field] += 1.0 / (end - start) / step;
    }
  }
  plane_mix (plane, axis, plane->axes[axis], weights);
}

static void apply_pixelate (Picture *picture, const Op *op)
{
  guint side = (guint) op_get_number (op, 0, "size", 1);

  picture_to_planes (picture);
  for (guint c = 0; c < picture->n_channels; c++) {
    pixelate_axis (&picture->planes[c], 0, side, 1);
    pixelate_axis (&picture->planes[c], 1, side, count_fields (picture, &picture->planes[c]));
  }
}

/* Each plane keeps its first field, or blends its rows 1:2:1. */
void picture_deinterlace (Picture *picture, const Op *op)
{
  if (!picture->is_interlaced)
    return;
  if (picture->mosaic)
    picture_set_channels (picture, 3);
  /* Pixels that are all transparent count alike. */
  for (gsize i = 0; i < plane_count (&picture->planes[ALPHA]); i++)
    picture->planes[ALPHA].samples[i] += 1e-9;
  gboolean weighs = picture_multiply_by_alpha (picture);
  for (guint c = 0; c < 4; c++) {
    Axis rows = picture->planes[c].axes[1];
    gint length = (gint) rows.length;
    double *weights = g_new0 (double, (gsize) length *length);

    for (gint y = 0; y < length; y++) {
      double own = op_has_word (op, "blend") ? 0.5 : y % 2 == picture->is_bottom_first;
      for (gint dy = -1; dy <= 1; dy++)
        weights[y * length + find_inside (y + dy, length, "reflect101")] +=
            dy ? (1 - own) / 2 : own;
    }
    plane_mix (&picture->planes[c], 1, rows, weights);
  }
  if (weighs)
    picture_divide_by_alpha (picture);
  picture->is_interlaced = FALSE;
}

static double gauss (double distance, double sigma)
{
  return distance == 0 ? 1 : exp (-distance * distance / (2 * sigma * sigma));
}

/* The neighbours lie in a disc, and the distance between colours is the sum over the channels. */
static void apply_bilateral (Picture *picture, const Op *op)
{
  const char *border = op_get_border (op, "reflect101");
  double by_colour = op_get_number (op, 1, "sigma_colour", NAN), fill[MAX_NUMBERS];
  double by_space = op_get_number (op, 2, "sigma_space", NAN);
  gint size = (gint) op_get_number (op, 0, "size", NAN);
  gint radius = MAX (size > 0 ? size / 2 : (gint) nearbyint (1.5 * by_space), 1),
       side = 2 * radius + 1;

  picture_to_channels (picture);
  picture_get_fill (picture, op, 0, fill);
  guint n_fields = count_fields (picture, picture->planes), width = picture->size[0];
  guint n_channels = MIN (picture->n_channels, 4);
  for (guint field = 0; field < n_fields; field++) {
    Plane old[4] = { 0 };
    for (guint c = 0; c < n_channels; c++)
      old[c] = take_rows (&picture->planes[c], field, n_fields);
    for (guint i = 0; i < plane_count (old); i++) {
      double sums[4] = { 0 }, samples[4], total = 0;
      for (gint k = 0; k < side * side; k++) {
        gint dx = k % side - radius, dy = k / side - radius;
        double distance = 0;
        for (guint c = 0; c < n_channels; c++) {
          samples[c] = plane_get (
              &old[c], (gint) (i % width) + dx, (gint) (i / width) + dy, border, fill[c]);
          distance += fabs (samples[c] - old[c].samples[i]);
        }
        double weight = dx * dx + dy * dy > radius * radius
            ? 0
            : gauss (distance, by_colour) * gauss (hypot (dx, dy), by_space);
        for (guint c = 0; c < n_channels; c++)
          sums[c] += weight * samples[c];
        total += weight;
      }
      for (guint c = 0; c < n_channels; c++)
        *plane_at (&picture->planes[c], i % width, i / width * n_fields + field) = sums[c] / total;
    }
    for (guint c = 0; c < n_channels; c++)
      g_free (old[c].samples);
  }
}

const ReferenceOp reference_neighbourhood_ops[] = {
  { "bilateral", apply_bilateral },
  { "blur", apply_blur },
  { "box", apply_box },
  { "conv", apply_conv },
  { "sharpen", apply_sharpen },
  { "sobel", apply_sobel },
  { "median", apply_rank },
  { "erode", apply_rank },
  { "dilate", apply_rank },
  { "pixelate", apply_pixelate },
  { "deinterlace", picture_deinterlace },
  { 0 },
};
