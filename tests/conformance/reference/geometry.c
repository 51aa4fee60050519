/* The reference's geometric ops. Each works along one axis at a time.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "ops.h"

typedef enum {
  NEAREST,
  NEAREST_FLOOR,
  BILINEAR,
  BICUBIC,
  LANCZOS,
  AREA,
  AREA_OF_TWO, /* What OpenCV makes of `area` if either side grows. */
} Filter;

/* Notes that position p along @axis was position p * @scale + @offset before. */
static void note_move (Picture *picture, guint axis, guint length, double scale, double offset)
{
  if (axis == 1 && fabs (scale) == 1 && fmod (offset - (scale < 0), 2) != 0)
    picture->is_bottom_first = !picture->is_bottom_first;
  for (guint row = 0; row < 3; row++) {
    picture->to_source[row][2] += picture->to_source[row][axis] * offset;
    picture->to_source[row][axis] *= scale;
  }
  picture->size[axis] = length;
}

double cubic (double t, double a)
{
  t = fabs (t);
  if (t < 1)
    return (a + 2) * t * t * t - (a + 3) * t * t + 1;
  return t < 2 ? a * (t - 1) * (t - 2) * (t - 2) : 0;
}

double sinc (double t)
{
  return t == 0 ? 1 : sin (G_PI * t) / (G_PI * t);
}

static double weigh_distance (Filter filter, gboolean antialias, double t)
{
  if (filter == BILINEAR)
    return MAX (1 - fabs (t), 0);
  if (filter == BICUBIC)
    return cubic (t, antialias ? -0.5 : -0.75);
  return fabs (t) < 3 ? sinc (t) * sinc (t / 3) : 0;
}

/* Returns: the weight of source pixel @j in result pixel @i, before the weights are normalised */
static double weigh (Filter filter, gboolean antialias, gint in, gint out, gint i, gint j)
{
  double scale = (double) in / out;
  gint first = i * in / out;

  switch (filter) {
    case NEAREST:
      return j == (2 * i + 1) * in / (2 * out);
    case NEAREST_FLOOR:
      return j == first;
    case AREA:
      return MAX (MIN (j + 1, (i + 1) * scale) - MAX (j, i * scale), 0);
    case AREA_OF_TWO: {
      double share = MAX ((i + 1) * in - (first + 1) * out, 0) % in / (double) in;
      return j == first ? 1 - share : j == first + 1 ? share : 0;
    }
    default:
      if (!antialias)
        return weigh_distance (filter, FALSE, j + 0.5 - (i + 0.5) * scale);
      if (j < 0 || j >= in)
        return 0;
      return weigh_distance (filter, TRUE, (j + 0.5 - (i + 0.5) * scale) / MAX (scale, 1));
  }
}

static double *make_weights (Filter filter, gboolean antialias, gint in, gint out)
{
  double *weights = g_new0 (double, (gsize) in *out);

  for (gint i = 0; i < out; i++) {
    double *row = weights + i * in, sum = 0;

    for (gint j = -3; j < in + 3; j++) {
      double weight = weigh (filter, antialias, in, out, i, j);
      row[CLAMP (j, 0, in - 1)] += weight;
      sum += weight;
    }
    for (gint j = 0; j < in; j++)
      row[j] /= sum;
  }
  return weights;
}

/* Returns: the weight of row @j of a field in a result that lies @centre rows from that field's
 * first, and is @scale of them high */
static double weigh_in_field (
    Filter filter, gboolean antialias, double centre, double scale, gint j)
{
  g_assert (filter != NEAREST_FLOOR && filter != AREA_OF_TWO);
  if (filter == NEAREST)
    return j == (gint) floor (centre + 0.5 + 1e-9);
  if (filter == AREA)
    return MAX (MIN (j + 0.5, centre + scale / 2) - MAX (j - 0.5, centre - scale / 2), 0);
  return weigh_distance (filter, antialias, (j - centre) / (antialias ? MAX (scale, 1) : 1));
}

/* A row takes only from its own field, at the place that it has in the frame. */
static double *make_field_weights (Filter filter, gboolean antialias, gint in, gint out)
{
  double *weights = g_new0 (double, (gsize) in *out), scale = (double) in / out;
  gboolean is_cut = antialias && filter != NEAREST && filter != AREA;

  for (gint i = 0; i < out; i++) {
    gint field = i % 2, rows = MAX ((in - field + 1) / 2, 1);
    double *row = weights + i * in, centre = ((i + 0.5) * scale - 0.5 - field) / 2, sum = 0;

    for (gint j = is_cut ? 0 : -in - 3; j < (is_cut ? rows : 2 * in + 3); j++) {
      double weight = weigh_in_field (filter, antialias, centre, scale, j);
      row[MIN (2 * CLAMP (j, 0, rows - 1) + field, in - 1)] += weight;
      sum += weight;
    }
    for (gint j = 0; j < in; j++)
      row[j] /= sum;
  }
  return weights;
}

static void round_planes (Picture *picture, double bias)
{
  for (guint c = 0; c < 4; c++) {
    double *samples = picture->planes[c].samples;
    for (gsize i = 0; i < plane_count (&picture->planes[c]); i++)
      samples[i] = round_to_type (samples[i] + bias, FK_TYPE_UCHAR);
  }
}

/* Pillow's weights have 22 bits, and PyTorch's as many as fit 16. Both round after each pass, with
 * ties going up. OpenCV's result is only near the formula's. */
static void mix_like (Picture *picture, const char *library, guint axis, guint out, double *weights)
{
  guint in = picture->size[axis];
  gboolean is_opencv = g_str_equal (library, "opencv");
  double unit = 0x1p22;

  for (gsize i = 0; g_str_equal (library, "torch") && i < (gsize) in * out; i++)
    while (round (weights[i] * unit) > G_MAXINT16)
      unit /= 2;
  for (gsize i = 0; i < (gsize) in * out; i++)
    weights[i] = round (weights[i] * unit) / unit;
  for (guint c = 0; c < 4; c++)
    plane_mix (&picture->planes[c], axis, pixels (out),
        g_memdup2 (weights, (gsize) in * out * sizeof (double)));
  if (!is_opencv || axis == 1)
    round_planes (picture, 0x1p-24);
  note_move (picture, axis, out, (double) in / out, 0);
}

static void resample_like (Picture *picture, const Op *op, const guint size[2], Filter filter)
{
  const char *library = op_get_text (op, BY_NAME, "like");
  gboolean antialias = op_get_boolean (op, "antialias", !g_str_equal (library, "opencv"));
  gint fewer_rows = (gint) (picture->size[1] - size[1]);
  guint first = g_str_equal (library, "pillow") &&
      fewer_rows > MAX (2 * (gint) (picture->size[0] - size[0]), 0);

  if (filter == NEAREST && !g_str_has_prefix (library, "pillow"))
    filter = NEAREST_FLOOR;
  picture_to_channels (picture);
  round_planes (picture, 0);
  for (guint i = 0; i < 2; i++) {
    guint axis = first ^ i;
    g_autofree double *weights = make_weights (filter, antialias, picture->size[axis], size[axis]);
    mix_like (picture, library, axis, size[axis], weights);
  }
}

/* Chroma goes to full size first, so for subsampled YUV this is right only where it is smooth. */
static void resample (Picture *picture, const Op *op, const guint size[2], gboolean antialias)
{
  static const char *const names[] = { "nearest", "nearest-floor", "bilinear", "bicubic", "lanczos",
    "area" };
  Filter filter = BILINEAR;

  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    filter = op_has_word (op, names[i]) ? i : filter;
  if (filter == AREA && (size[0] > picture->size[0] || size[1] > picture->size[1]))
    filter = AREA_OF_TWO;
  if (op_get_text (op, BY_NAME, "like")) {
    resample_like (picture, op, size, filter);
    return;
  }
  antialias = filter == LANCZOS || op_get_boolean (op, "antialias", antialias);

  if (picture->mosaic)
    picture_set_channels (picture, 3);
  picture_upsample (picture);
  gboolean weighs = filter >= BILINEAR && memcmp (size, picture->size, sizeof picture->size) != 0 &&
      picture_multiply_by_alpha (picture);
  for (guint axis = 0; axis < 2; axis++) {
    guint in = picture->size[axis], out = size[axis];
    g_autofree double *weights = axis == 1 && picture->is_interlaced
        ? make_field_weights (filter, antialias, in, out)
        : make_weights (filter, antialias, in, out);

    for (guint c = 0; c < 4; c++)
      plane_mix (&picture->planes[c], axis, pixels (out),
          g_memdup2 (weights, (gsize) in * out * sizeof (double)));
    note_move (picture, axis, out, (double) in / out, 0);
  }
  if (weighs)
    picture_divide_by_alpha (picture);
  picture->was_weighed |= weighs;
}

static gboolean get_size (const Op *op, guint size[2])
{
  double numbers[MAX_NUMBERS] = { 0 };
  gboolean has_size = op_get_numbers (op, 0, "size", numbers) == 2;

  for (guint axis = 0; has_size && axis < 2; axis++)
    size[axis] = (guint) numbers[axis];
  return has_size;
}

static void apply_resize (Picture *picture, const Op *op)
{
  const guint *in = picture->size;
  guint size[2] = { in[0], in[1] };
  /* Each form gives the scale as a fraction. */
  const double forms[][2] = { { op_get_number (op, BY_NAME, "short", 0), MIN (in[0], in[1]) },
    { op_get_number (op, BY_NAME, "long", 0), MAX (in[0], in[1]) },
    { op_get_number (op, BY_NAME, "width", 0), in[0] },
    { op_get_number (op, BY_NAME, "height", 0), in[1] },
    { op_get_number (op, BY_NAME, "scale", 0), 1 } };
  double least = INFINITY;

  for (guint i = 0; i < G_N_ELEMENTS (forms); i++) {
    if (forms[i][0] == 0 || forms[i][0] / forms[i][1] >= least)
      continue;
    least = forms[i][0] / forms[i][1];
    for (guint axis = 0; axis < 2; axis++) {
      double side = in[axis] * forms[i][0] / forms[i][1];
      gboolean has_both = forms[0][0] > 0 && forms[1][0] > 0;
      size[axis] = MAX (1, (guint) (i >= 2 ? nearbyint (side) : side + (has_both ? 0.5 : 0)));
    }
  }
  get_size (op, size);
  resample (picture, op, size, TRUE);
}

/* Result pixel i is source pixel @first + @direction * i, or the @border's if that is outside. */
static void move_plane (
    Plane *plane, guint axis, Axis to, gint first, gint direction, const char *border)
{
  gint length = (gint) plane->axes[axis].length;
  double *weights = g_new0 (double, (gsize) to.length *length);

  for (gint i = 0; i < (gint) to.length; i++)
    weights[i * length + find_inside (first + direction * i, length, border)] = 1;
  plane_mix (plane, axis, to, weights);
}

void picture_get_fill (
    const Picture *picture, const Op *op, double otherwise, double fill[MAX_NUMBERS])
{
  memcpy (fill, (const double[]){ otherwise, 0, 0, picture->white }, 4 * sizeof *fill);
  if (op_get_numbers (op, BY_NAME, "fill", fill) <= 1)
    fill[1] = fill[2] = fill[0];
  if (g_str_equal (op->name, "letterbox") && !op_get_text (op, BY_NAME, "fill"))
    memcpy (fill, picture->gray, MAX (picture->n_channels, 3) * sizeof *fill);
  if (picture->is_yuv)
    rgb_to_yuv (picture->matrix, fill);
}

/* @margins are left, top, right and bottom. */
static void add_margins (Picture *picture, const Op *op, const guint margins[4], double fill)
{
  const char *border = op_get_text (op, 4, "border");
  double colour[MAX_NUMBERS];

  picture_get_fill (picture, op, fill, colour);
  picture_upsample (picture);

  gboolean is_constant = !border || g_str_equal (border, "constant");
  for (guint axis = 0; axis < 2; axis++) {
    guint inside = picture->size[axis], length = margins[axis] + inside + margins[axis + 2];

    for (guint c = 0; c < 4; c++) {
      Plane *plane = &picture->planes[c];

      move_plane (
          plane, axis, pixels (length), -(gint) margins[axis], 1, is_constant ? "wrap" : border);
      for (gsize i = 0; is_constant && i < plane_count (plane); i++) {
        gsize place = axis ? i / plane->axes[0].length : i % length;
        if (place < margins[axis] || place >= margins[axis] + inside)
          plane->samples[i] = colour[c];
      }
    }
    note_move (picture, axis, length, 1, -(double) margins[axis]);
  }
}

static void apply_pad (Picture *picture, const Op *op)
{
  static const char *const sides[] = { "left", "top", "right", "bottom" };
  guint margins[4], size[2], multiple = (guint) op_get_number (op, BY_NAME, "multiple", 0);

  for (guint i = 0; i < 4; i++)
    margins[i] = (guint) op_get_number (op, i, sides[i], 0);
  for (guint axis = 0; axis < 2; axis++) {
    if (get_size (op, size))
      margins[axis + 2] = size[axis] - picture->size[axis];
    else if (multiple)
      margins[axis + 2] = (multiple - picture->size[axis] % multiple) % multiple;
  }
  add_margins (picture, op, margins, 0);
}

static void apply_letterbox (Picture *picture, const Op *op)
{
  guint box[2] = { picture->size[0], picture->size[1] }, size[2], margins[4];
  guint stride = (guint) op_get_number (op, BY_NAME, "stride", G_MAXINT);

  get_size (op, box);
  double scale = MIN ((double) box[0] / picture->size[0], (double) box[1] / picture->size[1]);
  if (!op_get_boolean (op, "upscale", TRUE))
    scale = MIN (scale, 1);
  for (guint axis = 0; axis < 2; axis++) {
    size[axis] = MAX (1, (guint) nearbyint (picture->size[axis] * scale));
    guint spare = (box[axis] - size[axis]) % stride;
    margins[axis] = op_has_word (op, "topleft") ? 0 : spare / 2;
    margins[axis + 2] = spare - margins[axis];
  }
  resample (picture, op, size, FALSE);
  add_margins (picture, op, margins, 0);
}

static void apply_crop (Picture *picture, const Op *op)
{
  guint margins[4] = { 0 }, centred[2];

  for (guint axis = 0; axis < 2 && get_size (op, centred); axis++) {
    guint lack = MAX (centred[axis], picture->size[axis]) - picture->size[axis];
    margins[axis] = (lack + op_has_word (op, "floor")) / 2;
    margins[axis + 2] = lack - margins[axis];
  }
  if (margins[2] + margins[3] > 0)
    add_margins (picture, op, margins, 0);

  for (guint axis = 0; axis < 2; axis++) {
    guint size[2] = { (guint) op_get_number (op, 2, "w", 0),
      (guint) op_get_number (op, 3, "h", 0) };
    double offset = get_size (op, size)
        ? (op_has_word (op, "floor") || op_has_word (op, "trunc") ? floor : nearbyint) (
              (picture->size[axis] - size[axis]) / 2.0)
        : op_get_number (op, axis, axis ? "y" : "x", 0);

    for (guint c = 0; c < 4; c++) {
      Plane *plane = &picture->planes[c];
      if (plane->axes[axis].step > 1)
        plane->axes[axis].first -= offset;
      else
        move_plane (plane, axis, pixels (size[axis]), (gint) offset, 1, "wrap");
    }
    note_move (picture, axis, size[axis], 1, offset);
  }
}

/* Whole chroma blocks keep their siting. Otherwise each sample stays on its pixel. */
static void flip (Picture *picture, guint axis)
{
  guint length = picture->size[axis];

  for (guint c = 0; c < 4; c++) {
    Axis grid = picture->planes[c].axes[axis];

    if (grid.length * grid.step != length)
      grid.first = length - 1 - (grid.first + (grid.length - 1) * grid.step);
    move_plane (&picture->planes[c], axis, grid, (gint) grid.length - 1, -1, "wrap");
  }
  note_move (picture, axis, length, -1, length);
}

static void apply_flip (Picture *picture, const Op *op)
{
  const char *way = op->n_args > 0 ? op->args[0].text : "h";

  for (guint axis = 0; axis < 2; axis++) {
    if (strchr (way, "hv"[axis]))
      flip (picture, axis);
  }
}

static void apply_transpose (Picture *picture, const Op *op)
{
  picture->has_lost_fields |= picture->is_interlaced;

  Picture old = *picture;

  for (guint c = 0; c < 4; c++) {
    const Plane *plane = &old.planes[c];

    picture->planes[c] = plane_new (plane->axes[1], plane->axes[0], 0);
    for (guint y = 0; y < plane->axes[1].length; y++) {
      for (guint x = 0; x < plane->axes[0].length; x++)
        *plane_at (&picture->planes[c], y, x) = *plane_at (plane, x, y);
    }
    g_free (plane->samples);
  }
  for (guint axis = 0; axis < 2; axis++) {
    picture->size[axis] = old.size[!axis];
    for (guint row = 0; row < 3; row++)
      picture->to_source[row][axis] = old.to_source[row][!axis];
  }
}

static void apply_rotate (Picture *picture, const Op *op)
{
  double degrees = op_get_number (op, 0, "degrees", 0);
  gint quarters = find_inside ((gint) degrees / 90, 4, "wrap");

  if (fmod (degrees, 90) != 0) {
    picture_rotate (picture, op, degrees);
    return;
  }
  if (quarters % 2 == 1)
    apply_transpose (picture, op);
  if (quarters == 1 || quarters == 2)
    flip (picture, 0);
  if (quarters >= 2)
    flip (picture, 1);
}

const ReferenceOp reference_geometry_ops[] = {
  { "resize", apply_resize },
  { "letterbox", apply_letterbox },
  { "crop", apply_crop },
  { "pad", apply_pad },
  { "flip", apply_flip },
  { "transpose", apply_transpose },
  { "rotate", apply_rotate },
  { 0 },
};
