/* The reference's ops on the pixels around each one. None is taken apart into two directions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdlib.h>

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
};

static void slide (Picture *picture, const Op *op, Window window, const char *usual_border)
{
  const char *border = op_get_border (op, usual_border);
  gint width = window.size[0], height = window.size[1];
  g_autofree double *samples = g_new0 (double, (gsize) width *height);
  double fill[MAX_NUMBERS];

  picture_to_channels (picture);
  picture_get_fill (picture, op, 0, fill);
  window.op = op;
  for (guint c = 0; c < picture->n_channels; c++) {
    Plane old = picture->planes[c], *plane = &picture->planes[c];

    *plane = plane_new (old.axes[0], old.axes[1], 0);
    window.channel = c;
    for (gsize i = 0; i < plane_count (plane); i++) {
      gint left = (gint) (i % picture->size[0]) - width / 2;
      gint top = (gint) (i / picture->size[0]) - height / 2;

      for (gint k = 0; k < width * height; k++)
        samples[k] = plane_get (&old, left + k % width, top + k / width, border, fill[c]);
      plane->samples[i] = window.reduce (&window, samples, width * height);
    }
    g_free (old.samples);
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
  slide (picture, op, (Window){ { 3, 3 }, sharpen }, "reflect101");
}

static double sobel (const Window *window, double *samples, gint count)
{
  double x = dot ((const double[]){ -1, 0, 1, -2, 0, 2, -1, 0, 1 }, samples, 9);
  double y = dot ((const double[]){ -1, -2, -1, 0, 0, 0, 1, 2, 1 }, samples, 9);

  return op_has_word (window->op, "x") ? x : op_has_word (window->op, "y") ? y : hypot (x, y);
}

static void apply_sobel (Picture *picture, const Op *op)
{
  slide (picture, op, (Window){ { 3, 3 }, sobel }, "reflect101");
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
  if (!g_str_equal (op->name, "erode"))
    window.rank = g_str_equal (op->name, "median") ? last / 2 : last;
  slide (picture, op, window, "replicate");
}

/* A block that the edge cuts is the mean of what is left. */
static void apply_pixelate (Picture *picture, const Op *op)
{
  guint side = (guint) op_get_number (op, 0, "size", 1);

  picture_to_channels (picture);
  for (guint i = 0; i < 2 * picture->n_channels; i++) {
    guint length = picture->size[i % 2];
    double *weights = g_new0 (double, (gsize) length *length);

    for (guint to = 0; to < length; to++) {
      guint start = to - to % side, end = MIN (start + side, length);
      for (guint from = start; from < end; from++)
        weights[to * length + from] = 1.0 / (end - start);
    }
    plane_mix (&picture->planes[i / 2], i % 2, pixels (length), weights);
  }
}

/* Each plane keeps its top field, or blends its rows 1:2:1. */
static void apply_deinterlace (Picture *picture, const Op *op)
{
  if (!picture->is_interlaced)
    return;
  if (picture->mosaic)
    picture_set_channels (picture, 3);
  for (guint c = 0; c < 4; c++) {
    Axis rows = picture->planes[c].axes[1];
    gint length = (gint) rows.length;
    double *weights = g_new0 (double, (gsize) length *length);

    for (gint y = 0; y < length; y++) {
      double own = op_has_word (op, "blend") ? 0.5 : y % 2 == 0;
      for (gint dy = -1; dy <= 1; dy++)
        weights[y * length + find_inside (y + dy, length, "reflect101")] +=
            dy ? (1 - own) / 2 : own;
    }
    plane_mix (&picture->planes[c], 1, rows, weights);
  }
  picture->is_interlaced = FALSE;
}

const ReferenceOp reference_neighbourhood_ops[] = {
  { "blur", apply_blur },
  { "box", apply_box },
  { "conv", apply_conv },
  { "sharpen", apply_sharpen },
  { "sobel", apply_sobel },
  { "median", apply_rank },
  { "erode", apply_rank },
  { "dilate", apply_rank },
  { "pixelate", apply_pixelate },
  { "deinterlace", apply_deinterlace },
  { 0 },
};
