/* The reference's ops that change alpha, and its weighing of colours by alpha.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "../../common/image.h"
#include "ops.h"

gboolean picture_multiply_by_alpha (Picture *picture)
{
  const FkShape *written = picture->written;
  const Plane *alpha = &picture->planes[ALPHA];

  if (picture->n_channels == 4 ||
      !(written->format ? written->format->has_alpha : written->channels == 4))
    return FALSE;
  for (guint c = 0; c < picture->n_channels; c++) {
    /* Subsampled chroma is beyond this reference. */
    for (gsize i = 0;
         plane_count (&picture->planes[c]) == plane_count (alpha) && i < plane_count (alpha); i++)
      picture->planes[c].samples[i] *= alpha->samples[i] / picture->white;
  }
  return TRUE;
}

void picture_divide_by_alpha (Picture *picture)
{
  const Plane *alpha = &picture->planes[ALPHA];

  for (guint c = 0; c < picture->n_channels; c++) {
    for (gsize i = 0;
         plane_count (&picture->planes[c]) == plane_count (alpha) && i < plane_count (alpha); i++) {
      double share = alpha->samples[i] / picture->white;
      picture->planes[c].samples[i] *= share > 0 ? 1 / share : 0;
    }
  }
  for (gsize i = 0; i < plane_count (alpha); i++)
    alpha->samples[i] = fmax (alpha->samples[i], 0);
}

static void make_colour (Picture *picture)
{
  picture_to_planes (picture);
  picture_set_channels (picture, MAX (picture->n_channels, 3));
}

/* Returns: planes of the picture's size, with the colour of an RGBA file of 8 bits in the picture's
 * own space, and at ALPHA the share of each pixel that it covers */
static Picture *spread_image (const Picture *picture, const Op *op)
{
  g_autofree char *path = g_strndup (op->args[0].text + 1, strlen (op->args[0].text) - 2);
  g_autoptr (FkImage) image = load_image (path, NULL);
  double left = nearbyint (op_get_number (op, 1, "x", 0));
  double top = nearbyint (op_get_number (op, 2, "y", 0));
  double opacity = op_get_number (op, 3, "opacity", 1);
  Picture *spread = g_memdup2 (picture, sizeof *picture);

  for (guint c = 0; c < 4; c++) {
    spread->planes[c] = plane_new (pixels (picture->size[0]), pixels (picture->size[1]), 0);
    for (guint i = 0; i < picture->size[0] * picture->size[1]; i++) {
      guint row = i / picture->size[0];
      double x = i % picture->size[0] - left, y = row - top;
      if (x < 0 || x >= image->width || y < 0 || y >= image->height)
        continue;
      const guint8 *rgba = (const guint8 *) image->samples + 4 * (gsize) (y * image->width + x);
      spread->planes[c].samples[i] = rgba[c] / 255.0 * (c == ALPHA ? opacity : picture->white);
    }
  }
  picture_adopt_srgb (spread);
  if (picture->is_yuv)
    picture_change_colours (spread, picture->matrix, rgb_to_yuv);
  return spread;
}

/* Returns: pixel number @k of the block of sample @i. Interlaced blocks take every other row. */
static guint find_pixel (const Picture *picture, const Plane *plane, guint axis, guint i, gint k)
{
  guint step = plane->axes[axis].step, n_fields = axis && picture->is_interlaced ? 2 : 1;
  gint pixel = ((gint) (i / n_fields * step) + k) * (gint) n_fields + (gint) (i % n_fields);

  return (guint) CLAMP (pixel, 0, (gint) picture->size[axis] - 1);
}

/* Returns: how much pixel number @k of a block counts for the colour at the sample's site */
static double weigh_pixel (Axis grid, gint k)
{
  if (grid.step == 2 && grid.first == 0)
    return k == 0 ? 2 : 1;
  return k >= 0;
}

/* A sample is covered by the mean of the @shares in its block. */
static void blend_sample (
    Picture *picture, guint c, const Plane *colours, const Plane *shares, guint x, guint y)
{
  Plane *plane = &picture->planes[c];
  const Axis *axes = plane->axes;
  double covered = 0, sum = 0, total = 0;

  for (gint ky = -1; ky < (gint) axes[1].step; ky++) {
    for (gint kx = -1; kx < (gint) axes[0].step; kx++) {
      guint column = find_pixel (picture, plane, 0, x, kx);
      guint row = find_pixel (picture, plane, 1, y, ky);
      double share = *plane_at (shares, column, row);
      double weight = share * weigh_pixel (axes[0], kx) * weigh_pixel (axes[1], ky);

      sum += weight * *plane_at (colours, column, row);
      total += weight;
      covered += kx >= 0 && ky >= 0 ? share / (axes[0].step * axes[1].step) : 0;
    }
  }
  if (covered > 0)
    *plane_at (plane, x, y) += covered * (sum / total - *plane_at (plane, x, y));
}

static void apply_overlay (Picture *picture, const Op *op)
{
  make_colour (picture);

  g_autoptr (Picture) image = spread_image (picture, op);
  double *alphas = picture->planes[ALPHA].samples, *shares = image->planes[ALPHA].samples;
  for (gsize i = 0; i < plane_count (&picture->planes[ALPHA]); i++) {
    double alpha = shares[i] + alphas[i] / picture->white * (1 - shares[i]);
    shares[i] = shares[i] > 0 ? shares[i] / alpha : 0;
    alphas[i] = alpha * picture->white;
  }
  for (guint c = 0; c < 3; c++) {
    guint width = picture->planes[c].axes[0].length;
    for (guint i = 0; i < plane_count (&picture->planes[c]); i++)
      blend_sample (picture, c, &image->planes[c], &image->planes[ALPHA], i % width, i / width);
  }
}

static void apply_chromakey (Picture *picture, const Op *op)
{
  double key[MAX_NUMBERS] = { 0 }, similarity = op_get_number (op, 1, "similarity", 0.01);
  double blend = op_get_number (op, 2, "blend", 0);
  g_autoptr (Picture) rgb = picture_copy (picture);

  op_get_numbers (op, 0, "color", key);
  rgb_to_yuv (FK_MATRIX_BT601, key);
  rgb->stays_yuv = FALSE;
  make_colour (rgb);
  make_colour (picture);
  picture_change_colours (rgb, FK_MATRIX_BT601, rgb_to_yuv);
  for (gsize i = 0; i < plane_count (&picture->planes[ALPHA]); i++) {
    double distance =
        hypot (rgb->planes[1].samples[i] - key[1], rgb->planes[2].samples[i] - key[2]);
    double excess = picture_nudge (picture, distance) / (sqrt (2) * picture->white) - similarity;
    picture->planes[ALPHA].samples[i] *= blend > 0 ? CLAMP (excess / blend, 0, 1) : excess > 0;
  }
}

const ReferenceOp reference_composite_ops[] = {
  { "overlay", apply_overlay },
  { "chromakey", apply_chromakey },
  { 0 },
};
