/* The reference's ops for levels, looks and alpha.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "chain/node.h"
#include "file/cube.h"
#include "ops.h"
#include "ops/colormaps.h"

#define FOR_EACH_PIXEL(i) for (gsize i = 0; i < plane_count (&picture->planes[0]); i++)
#define AT(c, i) (picture->planes[c].samples[i])

static char *get_path (const Op *op)
{
  return g_strndup (op->args[0].text + 1, strlen (op->args[0].text) - 2);
}

static void make_colour (Picture *picture)
{
  picture_leave_yuv (picture);
  picture_set_channels (picture, MAX (picture->n_channels, 3));
}

static void change_white (Picture *picture, double white)
{
  FOR_EACH_PIXEL (i)
    AT (ALPHA, i) *= white / picture->white;
  picture->white = white;
}

#define BIT_OPS(X)                            \
  X (and, (v) & (p))                          \
  X (or, v | p)                               \
  X (xor, v ^ p)                              \
  X (shl, (v) * (G_GINT64_CONSTANT (1) << p)) \
  X (shr, (gint64) floor (ldexp ((double) v, (int) -p)))

#define X(name, result)                                                                      \
  static void apply_##name (Picture *picture, const Op *op)                                  \
  {                                                                                          \
    picture_leave_yuv (picture);                                                             \
    for (guint c = 0; c < picture->n_channels; c++) {                                        \
      gint64 p = (gint64) op_get_for_channel (op, 0, "value", c, 0);                         \
      FOR_EACH_PIXEL (i) {                                                                   \
        gint64 v = (gint64) round_to_type (picture_nudge (picture, AT (c, i)), FK_TYPE_INT); \
        AT (c, i) = (gint32) (result);                                                       \
      }                                                                                      \
    }                                                                                        \
  }
BIT_OPS (X)
#undef X

static void apply_balance (Picture *picture, const Op *op)
{
  double lift = op_get_number (op, 0, "brightness", 0) * picture->white * 255 / 219;
  double contrast = op_get_number (op, 1, "contrast", 1);
  double saturation = op_get_number (op, 2, "saturation", 1);
  double hue = op_get_number (op, 3, "hue", 0) * G_PI;

  if (picture->mosaic)
    make_colour (picture);
  gboolean is_rgb = !picture->is_yuv && picture->n_channels > 1;
  FkMatrix matrix = picture->stems_from_yuv ? picture->matrix : FK_MATRIX_BT601;
  if (is_rgb)
    picture_change_colours (picture, matrix, rgb_to_yuv);
  FOR_EACH_PIXEL (i)
    AT (0, i) = AT (0, i) * contrast + lift;
  for (gsize i = 0; picture->n_channels > 1 && i < plane_count (&picture->planes[1]); i++) {
    double length = hypot (AT (1, i), AT (2, i)), angle = atan2 (AT (2, i), AT (1, i));
    AT (1, i) = saturation * length * cos (angle - hue);
    AT (2, i) = saturation * length * sin (angle - hue);
  }
  if (is_rgb)
    picture_change_colours (picture, matrix, yuv_to_rgb);
}

static void apply_gamma (Picture *picture, const Op *op)
{
  picture_leave_yuv (picture);
  for (guint c = 0; c < MIN (picture->n_channels, 3); c++) {
    double gamma = op_get_for_channel (op, 0, "g", c, NAN);
    FOR_EACH_PIXEL (i)
      AT (c, i) = picture->white *
          pow (fmax (picture_nudge (picture, AT (c, i)), 0) / picture->white, 1 / gamma);
  }
}

static void apply_window (Picture *picture, const Op *op)
{
  picture_leave_yuv (picture);
  for (guint c = 0; c < MIN (picture->n_channels, 3); c++) {
    double low = op_get_for_channel (op, 0, "lo", c, NAN);
    double high = op_get_for_channel (op, 1, "hi", c, NAN);
    if (op_get_boolean (op, "percentiles", FALSE)) {
      low = plane_find_percentile (&picture->planes[c], low);
      high = plane_find_percentile (&picture->planes[c], high);
    }
    FOR_EACH_PIXEL (i)
      AT (c, i) = 255 * CLAMP ((AT (c, i) - low) / (high - low), 0, 1);
  }
  change_white (picture, 255);
}

/* The maps' values are the library's, which another test compares with OpenCV's. */
static void apply_colormap (Picture *picture, const Op *op)
{
  guint map = 0;
  gsize length;

  for (guint i = 0; fk_colormap_names[i]; i++)
    map = op_has_word (op, fk_colormap_names[i]) ? i : map;
  g_autofree guint8 *colours = g_base64_decode (fk_colormaps[map], &length);
  make_colour (picture);
  picture_set_channels (picture, 1);
  FOR_EACH_PIXEL (i) {
    double level = AT (0, i) * 255 / picture->white + picture->nudge;
    for (guint c = 0; c < 3; c++)
      AT (c, i) =
          colours[3 * (gsize) round_to_type (level, FK_TYPE_UCHAR) + c] * picture->white / 255;
  }
  picture->n_channels = 3;
  memcpy (picture->letters, "rgba", 4);
}

static void apply_palette (Picture *picture, const Op *op)
{
  g_autoptr (FkNode) list = fk_node_parse (&op->args[0], NULL);

  change_white (picture, 255);
  picture->n_channels = 3;
  for (guint k = 0; k < list->n_children; k++)
    picture->n_channels = MAX (picture->n_channels, list->children[k]->n_children);
  FOR_EACH_PIXEL (i) {
    double index = nearbyint (picture_nudge (picture, AT (0, i)));
    const FkNode *colour = list->children[(guint) CLAMP (index, 0, list->n_children - 1)];
    for (guint c = 0; c < picture->n_channels; c++)
      AT (c, i) = c < colour->n_children ? colour->children[c]->number : 255;
  }
}

/* Returns: the entry at a @point of the grid */
static const float *get_entry (const FkCube *cube, const guint point[3])
{
  guint side = cube->grid.points;
  gsize index = cube->curves.points + point[0] + side * (point[1] + side * point[2]);
  return (const float *) cube->entries->data + index * FK_CUBE_ENTRY_FLOATS;
}

static double find_place (const FkCubeTable *table, guint c, double value, guint *point)
{
  double share = (value - table->low[c]) / (table->high[c] - table->low[c]);
  double place = CLAMP (share, 0, 1) * (table->points - 1);
  *point = MIN ((guint) place, table->points - 2);
  return place - *point;
}

/* A corner's weight in a tetrahedron is by how much the fractions of the axes that it has moved
 * along exceed those of the others. */
static void look_up (const FkCube *cube, gboolean is_trilinear, double rgb[3])
{
  guint first[3];
  double fractions[3];

  for (guint c = 0; c < 3; c++) {
    fractions[c] = find_place (&cube->grid, c, rgb[c], &first[c]);
    rgb[c] = 0;
  }
  for (guint corner = 0; corner < 8; corner++) {
    double product = 1, moved = 1, stayed = 0;
    guint point[3];
    for (guint c = 0; c < 3; c++) {
      guint step = corner >> c & 1;
      point[c] = first[c] + step;
      product *= step ? fractions[c] : 1 - fractions[c];
      moved = step ? fmin (moved, fractions[c]) : moved;
      stayed = step ? stayed : fmax (stayed, fractions[c]);
    }
    for (guint c = 0; c < 3; c++)
      rgb[c] += get_entry (cube, point)[c] * (is_trilinear ? product : fmax (moved - stayed, 0));
  }
}

static void apply_lut (Picture *picture, const Op *op)
{
  g_autofree char *path = get_path (op);
  g_autoptr (FkCube) cube = fk_cube_load (path, NULL);
  const float *curves = (const float *) cube->entries->data;

  make_colour (picture);
  FOR_EACH_PIXEL (i) {
    double rgb[3];
    for (guint c = 0, point; c < 3; c++) {
      rgb[c] = AT (c, i) / picture->white;
      if (cube->curves.points) {
        double fraction = find_place (&cube->curves, c, rgb[c], &point);
        rgb[c] = curves[point * FK_CUBE_ENTRY_FLOATS + c] * (1 - fraction) +
            curves[(point + 1) * FK_CUBE_ENTRY_FLOATS + c] * fraction;
      }
    }
    if (cube->grid.points)
      look_up (cube, op_has_word (op, "trilinear"), rgb);
    for (guint c = 0; c < 3; c++)
      AT (c, i) = rgb[c] * picture->white;
  }
}

const ReferenceOp reference_grading_ops[] = {
  { "and", apply_and },
  { "or", apply_or },
  { "xor", apply_xor },
  { "shl", apply_shl },
  { "shr", apply_shr },
  { "balance", apply_balance },
  { "gamma", apply_gamma },
  { "window", apply_window },
  { "colormap", apply_colormap },
  { "palette", apply_palette },
  { "lut", apply_lut },
  { "colorspace", picture_convert_light },
  { "tonemap", picture_tonemap },
  { 0 },
};
