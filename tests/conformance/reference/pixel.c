/* The reference's per-pixel ops.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "ops.h"

/* An op's only argument may be spread over several. */
static double get_operand (const Op *op, guint c)
{
  if (op->n_args > 1)
    return op_get_number (op, c, NULL, NAN);
  return op_get_for_channel (op, 0, op->n_args ? op->args[0].key : NULL, c, NAN);
}

/* Name, the arguments p and q of channel c, and what becomes of a value v. */
#define CHANNEL_OPS(X)                                                            \
  X (add, get_operand (op, c), 0, v + p)                                          \
  X (sub, get_operand (op, c), 0, v - p)                                          \
  X (mul, get_operand (op, c), 0, (v) * (p))                                      \
  X (div, get_operand (op, c), 0, v / p)                                          \
  X (min, get_operand (op, c), 0, v < p ? v : p)                                  \
  X (max, get_operand (op, c), 0, v > p ? v : p)                                  \
  X (absdiff, get_operand (op, c), 0, fabs (v - p))                               \
  X (pow, get_operand (op, c), 0, pow (v, p))                                     \
  X (abs, 0, 0, fabs (v))                                                         \
  X (sqr, 0, 0, (v) * (v))                                                        \
  X (sqrt, 0, 0, sqrt (v))                                                        \
  X (log, 0, 0, log (v))                                                          \
  X (exp, 0, 0, exp (v))                                                          \
  X (floor, 0, 0, floor (picture_nudge (picture, v)))                             \
  X (round, 0, 0, nearbyint (picture_nudge (picture, v)))                         \
  X (invert, 0, 0, picture->white - v)                                            \
  X (clamp, op_get_for_channel (op, 0, "lo", c, 0),                               \
      op_get_for_channel (op, 1, "hi", c, picture->white), fmin (fmax (v, p), q)) \
  X (threshold, op_get_for_channel (op, 0, "t", c, NAN),                          \
      op_get_for_channel (op, 1, "max", c, picture->white),                       \
      picture_nudge (picture, v) > p ? q : 0)

#define X(name, first, second, result)                                \
  static void apply_##name (Picture *picture, const Op *op)           \
  {                                                                   \
    picture_leave_yuv (picture);                                      \
    for (guint c = 0; c < picture->n_channels; c++) {                 \
      G_GNUC_UNUSED const double p = (first), q = (second);           \
      for (gsize i = 0; i < plane_count (&picture->planes[c]); i++) { \
        double v = picture->planes[c].samples[i];                     \
        picture->planes[c].samples[i] = (result);                     \
      }                                                               \
    }                                                                 \
  }
CHANNEL_OPS (X)
#undef X

/* Each row has a weight for each plane, and then an offset. */
static void mix_channels (Picture *picture, guint n_rows, double rows[4][5])
{
  for (gsize i = 0; i < plane_count (&picture->planes[0]); i++) {
    double results[4] = { 0 };

    for (guint row = 0; row < n_rows; row++) {
      results[row] = rows[row][4];
      for (guint c = 0; c < 4; c++)
        results[row] += rows[row][c] != 0 ? rows[row][c] * picture->planes[c].samples[i] : 0;
    }
    for (guint row = 0; row < n_rows; row++)
      picture->planes[row].samples[i] = results[row];
  }
  picture->n_channels = n_rows;
}

static void apply_swizzle (Picture *picture, const Op *op)
{
  const char *order = op->args[0].text;
  double rows[4][5] = { 0 };
  char letters[4] = { 0 };

  picture_leave_yuv (picture);
  picture_set_channels (picture, 4);
  for (guint row = 0; order[row]; row++) {
    guint c = strcspn ("rgba", (char[]){ order[row], '\0' });

    rows[row][c] = c < 4 ? 1 : (order[row] - '0') * picture->white;
    letters[row] = c < 4 ? picture->letters[c] : '\0';
  }
  memcpy (picture->letters, letters, strlen (order));
  mix_channels (picture, strlen (order), rows);
}

static void apply_gray (Picture *picture, const Op *op)
{
  /* Without chroma, every colour is the luma. */
  for (guint c = 1; picture->is_yuv && op_get_boolean (op, "luma", FALSE) && c < 3; c++)
    for (gsize i = 0; i < plane_count (&picture->planes[c]); i++)
      picture->planes[c].samples[i] = 0;
  picture_set_channels (picture, picture->mosaic ? 3 : picture->n_channels);
  picture_set_channels (picture, 1);
}

static void apply_matrix (Picture *picture, const Op *op)
{
  double weights[MAX_NUMBERS] = { 0 }, rows[4][5] = { 0 };
  guint n_rows = op_get_numbers (op, 0, "rows", weights) / picture->n_channels;

  picture_leave_yuv (picture);
  for (guint row = 0; row < n_rows; row++) {
    memcpy (rows[row], weights + row * picture->n_channels, picture->n_channels * sizeof (double));
    rows[row][4] = op_get_for_channel (op, 1, "offset", row, 0);
  }
  mix_channels (picture, n_rows, rows);
}

static void apply_normalize (Picture *picture, const Op *op)
{
  /* Mean and deviation of R, G and B, as torchvision and OpenAI's CLIP have them. */
  static const double imagenet[3][2] = { { 0.485, 0.229 }, { 0.456, 0.224 }, { 0.406, 0.225 } };
  static const double clip[3][2] = { { 0.48145466, 0.26862954 }, { 0.4578275, 0.26130258 },
    { 0.40821073, 0.27577711 } };
  gboolean has_preset = op_has_word (op, "imagenet") || op_has_word (op, "clip");
  double rows[4][5] = { 0 };

  picture_leave_yuv (picture);
  if (has_preset)
    picture_set_channels (picture, 3);
  for (guint c = 0; c < picture->n_channels; c++) {
    double mean = op_get_for_channel (op, BY_NAME, "mean", c, 0);
    double deviation = op_get_for_channel (op, BY_NAME, "std", c, 1);

    if (has_preset) {
      guint colour = strcspn ("rg", (char[]){ picture->letters[c], '\0' });
      const double *preset = (op_has_word (op, "clip") ? clip : imagenet)[colour];
      mean = preset[0];
      deviation = preset[1];
    }
    rows[c][c] = op_get_for_channel (op, BY_NAME, "scale", c, 1 / picture->white) / deviation;
    rows[c][4] = -mean / deviation;
  }
  mix_channels (picture, picture->n_channels, rows);
}

const ReferenceOp reference_pixel_ops[] = {
  { "swizzle", apply_swizzle },
  { "gray", apply_gray },
  { "matrix", apply_matrix },
  { "normalize", apply_normalize },
#define X(name, first, second, result) { #name, apply_##name },
  CHANNEL_OPS (X)
#undef X
      { 0 },
};
