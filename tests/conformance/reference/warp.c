/* The reference's warps and lens models, by OpenCV's definitions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "chain/print.h"
#include "file/image.h"
#include "ops.h"

/* Turns a result pixel's centre into its place in the source. */
typedef void Locate (const double *numbers, double at[2]);

static double weigh (Taps taps, double distance)
{
  if (taps == TAPS_NEAREST)
    return 1;
  if (taps == TAPS_BILINEAR)
    return 1 - fabs (distance);
  return taps == TAPS_BICUBIC ? cubic (distance, -0.75) : sinc (distance) * sinc (distance / 4);
}

double plane_interpolate (
    const Plane *plane, const double at[2], Taps taps, const char *border, double fill)
{
  double sum = 0, total = 0;
  gint first[2];

  for (guint axis = 0; axis < 2; axis++)
    first[axis] = (gint) floor (at[axis] - taps / 2.0 + 1);
  for (gint y = first[1]; y < first[1] + (gint) taps; y++) {
    for (gint x = first[0]; x < first[0] + (gint) taps; x++) {
      double weight = weigh (taps, x - at[0]) * weigh (taps, y - at[1]);

      sum += weight * plane_get (plane, x, y, border, fill);
      total += weight;
    }
  }
  return sum / total;
}

/* Chroma goes to full size first, so for subsampled YUV this is right only where it is smooth. A
 * @map of (H, W, 2) stands in for the function. */
static void remap (
    Picture *picture, const Op *op, Locate *locate, const double *numbers, const FkImage *map)
{
  Taps taps = op_has_word (op, "nearest") ? TAPS_NEAREST
      : op_has_word (op, "bicubic")       ? TAPS_BICUBIC
      : op_has_word (op, "lanczos")       ? TAPS_LANCZOS
                                          : TAPS_BILINEAR;
  const char *border = op_get_border (op, "constant");
  double size[MAX_NUMBERS] = { map ? map->width : picture->size[0],
    map ? map->height : picture->size[1] },
         fill[MAX_NUMBERS];

  if (picture->mosaic)
    picture_set_channels (picture, 3);
  picture_upsample (picture);
  picture_get_fill (picture, op, 0, fill);
  picture->has_lost_fields |= picture->is_interlaced;
  gboolean weighs = taps != TAPS_NEAREST && picture_multiply_by_alpha (picture);
  for (guint c = 0; weighs && c < 3; c++)
    fill[c] *= fill[ALPHA] / picture->white;
  op_get_numbers (op, BY_NAME, "size", size);
  for (guint axis = 0; axis < 2; axis++)
    picture->size[axis] = (guint) size[axis];

  for (guint c = 0; c < 4; c++) {
    Plane old = picture->planes[c], *plane = &picture->planes[c];

    *plane = plane_new (pixels (picture->size[0]), pixels (picture->size[1]), 0);
    for (guint y = 0; y < picture->size[1]; y++) {
      for (guint x = 0; x < picture->size[0]; x++) {
        double at[2] = { x, y };

        for (guint axis = 0; map && axis < 2; axis++)
          at[axis] = fk_image_get_sample (map, 2 * ((gsize) y * map->width + x) + axis);
        if (locate)
          locate (numbers, at);
        for (guint axis = 0; taps == TAPS_NEAREST && axis < 2; axis++)
          at[axis] += picture->nudge / 10;
        *plane_at (plane, x, y) = plane_interpolate (&old, at, taps, border, fill[c]);
      }
    }
    g_free (old.samples);
  }
  if (weighs)
    picture_divide_by_alpha (picture);
  picture->was_weighed |= weighs;
}

static void project (const double *m, double at[2])
{
  double x = at[0], y = at[1], depth = m[6] * x + m[7] * y + m[8];

  at[0] = (m[0] * x + m[1] * y + m[2]) / depth;
  at[1] = (m[3] * x + m[4] * y + m[5]) / depth;
}

static void append_move (Picture *picture, const double m[9])
{
  for (guint row = 0; row < 3; row++) {
    double old[3];

    memcpy (old, picture->to_source[row], sizeof old);
    for (guint i = 0; i < 3; i++)
      picture->to_source[row][i] = old[0] * m[i] + old[1] * m[3 + i] + old[2] * m[6 + i];
  }
}

static void warp_from (Picture *picture, const Op *op, const double m[9])
{
  remap (picture, op, project, m, NULL);
  append_move (picture, (const double[]){ 1, 0, 0.5, 0, 1, 0.5, 0, 0, 1 });
  append_move (picture, m);
  append_move (picture, (const double[]){ 1, 0, -0.5, 0, 1, -0.5, 0, 0, 1 });
}

static void apply_warp (Picture *picture, const Op *op)
{
  double m[MAX_NUMBERS] = { [8] = 1 }, inverse[9];

  op_get_numbers (op, 0, "matrix", m);
  /* Cofactors give the inverse but for a factor, which a projection does not see. */
  for (guint i = 0; i < 9; i++) {
    guint r1 = (i % 3 + 1) % 3 * 3, r2 = (i % 3 + 2) % 3 * 3, c1 = (i / 3 + 1) % 3;
    guint c2 = (i / 3 + 2) % 3;
    inverse[i] = m[r1 + c1] * m[r2 + c2] - m[r1 + c2] * m[r2 + c1];
  }
  warp_from (picture, op, op_get_boolean (op, "inverse", FALSE) ? m : inverse);
}

void picture_rotate (Picture *picture, const Op *op, double degrees)
{
  /* With y down, undoing a clockwise turn takes a point right of the centre upwards. */
  double c = cos (degrees * G_PI / 180), s = sin (degrees * G_PI / 180);
  double m[9] = { c, s, 0, -s, c, 0, 0, 0, 1 };
  const double centre[2] = { (picture->size[0] - 1) / 2.0, (picture->size[1] - 1) / 2.0 };
  double turned[2] = { centre[0], centre[1] };

  project (m, turned);
  m[2] = centre[0] - turned[0];
  m[5] = centre[1] - turned[1];
  warp_from (picture, op, m);
}

static void locate_pinhole (const double *n, double at[2])
{
  double x = (at[0] - n[2]) / n[0], y = (at[1] - n[3]) / n[1], r2 = x * x + y * y;
  double r4 = r2 * r2, r6 = r4 * r2, p1 = n[6], p2 = n[7];
  double radial =
      (1 + n[4] * r2 + n[5] * r4 + n[8] * r6) / (1 + n[9] * r2 + n[10] * r4 + n[11] * r6);
  double cx = cos (n[16]), sx = sin (n[16]), cy = cos (n[17]), sy = sin (n[17]);
  const double turn[9] = { cy, sy * sx, -sy * cx, 0, cx, sx, sy, -cy * sx, cy * cx };

  at[0] = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + n[12] * r2 + n[13] * r4;
  at[1] = y * radial + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y + n[14] * r2 + n[15] * r4;
  project (turn, at);
  project ((const double[]){ turn[8], 0, -turn[2], 0, turn[8], -turn[5], 0, 0, 1 }, at);
  project ((const double[]){ n[0], 0, n[2], 0, n[1], n[3], 0, 0, 1 }, at);
}

static void locate_fisheye (const double *n, double at[2])
{
  double r = hypot ((at[0] - n[2]) / n[0], (at[1] - n[3]) / n[1]), theta = atan (r), bent = theta;

  for (guint i = 0; i < 4; i++)
    bent += n[4 + i] * pow (theta, 3 + 2 * i);
  for (guint axis = 0; r > 0 && axis < 2; axis++)
    at[axis] = n[2 + axis] + (at[axis] - n[2 + axis]) * bent / r;
}

static void apply_lens (Picture *picture, const Op *op)
{
  static const char *const keys[2][18] = { { "fx", "fy", "cx", "cy", "k1", "k2", "p1", "p2", "k3",
                                               "k4", "k5", "k6", "s1", "s2", "s3", "s4", "taux",
                                               "tauy" },
    { "fx", "fy", "cx", "cy", "k1", "k2", "k3", "k4" } };
  gboolean is_fisheye = g_str_equal (op->name, "fisheye");
  double numbers[18];

  for (guint i = 0; i < G_N_ELEMENTS (numbers); i++)
    numbers[i] = op_get_number (op, i, keys[is_fisheye][i], 0);
  remap (picture, op, is_fisheye ? locate_fisheye : locate_pinhole, numbers, NULL);
  picture->is_bent = TRUE;
}

static void apply_map (Picture *picture, const Op *op)
{
  g_autofree char *path = fk_text_unquote (op->args[0].text);
  g_autoptr (FkFile) file = fk_file_open (path, NULL);
  g_autoptr (FkImage) map = fk_image_read (file, G_MAXSIZE, NULL);

  remap (picture, op, NULL, NULL, map);
  picture->is_bent = TRUE;
}

const ReferenceOp reference_warp_ops[] = {
  { "remap", apply_map },
  { "warp", apply_warp },
  { "undistort", apply_lens },
  { "fisheye", apply_lens },
  { 0 },
};
