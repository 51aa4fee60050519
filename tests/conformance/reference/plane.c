/* Planes of samples, and how they move from one grid to another.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops.h"

Plane plane_new (Axis across, Axis down, double value)
{
  g_assert (across.length > 0 && down.length > 0);
  Plane plane = { { across, down }, g_new0 (double, (gsize) across.length *down.length) };

  for (gsize i = 0; i < plane_count (&plane); i++)
    plane.samples[i] = value;
  return plane;
}

gsize plane_count (const Plane *plane)
{
  return (gsize) plane->axes[0].length * plane->axes[1].length;
}

void plane_mix (Plane *plane, guint axis, Axis to, double *weights)
{
  Plane result = plane_new (axis ? plane->axes[0] : to, axis ? to : plane->axes[1], 0);
  guint from_length = plane->axes[axis].length;

  for (guint i = 0; i < to.length; i++) {
    for (guint j = 0; j < from_length; j++) {
      double weight = weights[(gsize) i * from_length + j];

      for (guint k = 0; weight != 0 && k < plane->axes[!axis].length; k++) {
        *plane_at (&result, axis ? k : i, axis ? i : k) +=
            weight * *plane_at (plane, axis ? k : j, axis ? j : k);
      }
    }
  }
  g_free (weights);
  g_free (plane->samples);
  *plane = result;
}

gint find_inside (gint i, gint length, const char *border)
{
  gint repeats_edge = g_str_equal (border, "reflect");

  if (g_str_equal (border, "replicate") || length == 1)
    return CLAMP (i, 0, length - 1);
  if (g_str_equal (border, "wrap"))
    return (i % length + length) % length;
  while (i < 0 || i >= length)
    i = i < 0 ? -i - repeats_edge : 2 * (length - 1) - i + repeats_edge;
  return i;
}

double plane_get (const Plane *plane, gint x, gint y, const char *border, double fill)
{
  gint width = (gint) plane->axes[0].length, height = (gint) plane->axes[1].length;

  if (x >= 0 && x < width && y >= 0 && y < height)
    return *plane_at (plane, x, y);
  if (g_str_equal (border, "constant"))
    return fill;
  return *plane_at (plane, find_inside (x, width, border), find_inside (y, height, border));
}

/* Each new sample is the mean over a box about its site: as wide as its block, but at least one old
 * sample wide, which makes it a bilinear interpolation. */
void plane_regrid (Plane *plane, guint axis, Axis to, gboolean nearest)
{
  Axis from = plane->axes[axis];
  double *weights = g_new0 (double, (gsize) to.length *from.length);
  double width = MAX (1, (double) to.step / from.step);

  for (guint i = 0; i < to.length; i++) {
    double centre = (to.first + i * to.step - from.first) / from.step;

    if (nearest && to.step < from.step)
      centre = floor (centre + 0.5 - 1e-9);
    for (gint j = (gint) floor (centre - width); j <= (gint) ceil (centre + width); j++) {
      double overlap = MIN (j + 0.5, centre + width / 2) - MAX (j - 0.5, centre - width / 2);
      weights[i * from.length + find_inside (j, from.length, "replicate")] +=
          MAX (overlap, 0) / width;
    }
  }
  plane_mix (plane, axis, to, weights);
}
