/* Works out the matrix of each item. Positions have their origin at the corner of the first pixel.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/framing.h"

#include <math.h>
#include <string.h>

#include "format/matrix.h"
#include "ops/numbers.h"

#define ARCFACE_SIDE 112
#define ARCFACE_WIDE_SIDE 128

/* InsightFace's places for the eyes, the nose and the mouth's corners, from left to right. */
static const double arcface[] = { 38.2946, 51.6963, 73.5318, 51.5014, 56.0252, 71.7366, 41.5493,
  92.3655, 70.7299, 92.2041 };

static gboolean aligns_as (const FkCall *call, const char *choice)
{
  const FkArg *align = fk_call_get (call, "align");
  return !align->leaves && g_str_equal (align->param->choices[align->integer], choice);
}

gboolean fk_call_check_framing (const FkCall *call, GError **error)
{
  const FkArg *align = fk_call_get (call, "align"), *fit = fk_call_get (call, "fit");
  const GPtrArray *numbers = align->leaves;

  if (numbers &&
      (numbers->len < 4 || numbers->len % 2 || (align->rows && numbers->len != 2 * align->rows))) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "\"align\" needs an x and a y for each of two or more key points; write "
        "align=((x,y),(x,y),...)");
  }
  if (fit->is_given && (numbers || aligns_as (call, "arcface"))) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "the key points decide what an aligned item shows; remove \"fit\", or zoom out with "
        "\"expand\"");
  }
  if (fit->is_given && fit->integer != FK_FIT_LETTERBOX && aligns_as (call, "topleft")) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "fit=%s fills the whole item, which leaves nothing to align; write fit=letterbox",
        fit->param->choices[fit->integer]);
  }
  return TRUE;
}

/* InsightFace gives multiples of 128 a margin. An item that is not square has the face in its
 * middle, which for 96x112 is SphereFace's template. */
static void place_arcface (const gint32 size[2], double *targets)
{
  gboolean has_margin = size[1] % ARCFACE_WIDE_SIDE == 0 && size[1] % ARCFACE_SIDE != 0;
  double scale = (double) size[1] / (has_margin ? ARCFACE_WIDE_SIDE : ARCFACE_SIDE);

  for (guint i = 0; i < G_N_ELEMENTS (arcface); i++)
    targets[i] = arcface[i] * scale + (i % 2 ? 0 : (size[0] - ARCFACE_SIDE * scale) / 2);
}

FkFraming fk_call_get_framing (FkContext *context, const FkCall *call, const FkPicture *picture)
{
  const FkArg *align = fk_call_get (call, "align");
  const gint32 *size = fk_call_get (call, "size")->size;
  FkFraming framing = { { size[0], size[1] }, (FkFit) fk_call_get (call, "fit")->integer,
    aligns_as (call, "topleft"), .pixel_width = fk_picture_get_shown_width (picture, 1) };

  if (framing.is_top_left)
    framing.fit = FK_FIT_LETTERBOX;
  if (!align->leaves && !aligns_as (call, "arcface"))
    return framing;

  guint count = align->leaves ? align->leaves->len : G_N_ELEMENTS (arcface);
  double *targets = fk_graph_alloc (context->graph, count * sizeof *targets);
  const FkScalar *given = align->leaves ? fk_arg_get_numbers (context, align) : NULL;
  for (guint i = 0; given && i < count; i++)
    targets[i] = given[i].value;
  if (!given)
    place_arcface (size, targets);
  framing.targets = targets;
  framing.n_targets = count / 2;
  return framing;
}

/* Makes @matrix start by scaling positions along each axis about @centre. */
static void zoom_out (double matrix[9], const double centre[2], double x, double y)
{
  const double zoom[9] = { x, 0, centre[0] * (1 - x), 0, y, centre[1] * (1 - y), 0, 0, 1 };
  fk_matrix_multiply (matrix, zoom, matrix);
}

/* Fills the similarity that takes the key points nearest to their targets, by least squares.
 * Returns: whether at least two different points were found */
static gboolean fit_similarity (
    const FkFraming *framing, const double *points, const double to_shown[9], double to_item[9])
{
  double count = 0, from[2] = { 0 }, to[2] = { 0 }, square = 0, along = 0, across = 0;

  for (gsize i = 0; i < framing->n_targets; i++) {
    const double *target = framing->targets + 2 * i;
    double p[] = { points[2 * i], points[2 * i + 1] };
    fk_matrix_map_point (to_shown, p);
    if (!isfinite (p[0] + p[1]))
      continue;
    count++;
    square += p[0] * p[0] + p[1] * p[1];
    along += p[0] * target[0] + p[1] * target[1];
    across += p[0] * target[1] - p[1] * target[0];
    for (guint axis = 0; axis < 2; axis++) {
      from[axis] += p[axis];
      to[axis] += target[axis];
    }
  }
  double spread = square - (from[0] * from[0] + from[1] * from[1]) / count;
  double a = (along - (from[0] * to[0] + from[1] * to[1]) / count) / spread;
  double b = (across - (from[0] * to[1] - from[1] * to[0]) / count) / spread;
  const double matrix[9] = { a, -b, (to[0] - a * from[0] + b * from[1]) / count, b, a,
    (to[1] - b * from[0] - a * from[1]) / count, 0, 0, 1 };

  memcpy (to_item, matrix, sizeof matrix);
  return spread > 1e-12 * square;
}

/* The similarity is applied as OpenCV's warpAffine applies it, with pixel centres at whole numbers.
 * So the same key points give the face that a model was trained on. */
static gboolean align (const FkFraming *framing, const FkPicking *picking,
    const FkRegionDetail *detail, double to_frame[9], GError **error)
{
  const double from_shown[9] = { 1 / framing->pixel_width, 0, 0.5, 0, 1, 0.5, 0, 0, 1 };
  static const double to_centres[9] = { 1, 0, -0.5, 0, 1, -0.5, 0, 0, 1 };
  guint count = detail && detail->points ? detail->n_points : 0;
  double to_shown[9];

  if (count == 0 || count != framing->n_targets) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "it has %u key points, and \"align\" needs %u; give it those, or pick other regions with "
        "type=",
        count, framing->n_targets);
  }
  fk_picking_get_matrix (picking, to_shown);
  for (guint i = 0; i < 3; i++)
    to_shown[i] *= framing->pixel_width;
  if (!fit_similarity (framing, detail->points, to_shown, to_frame) ||
      !fk_matrix_invert (to_frame, to_frame)) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "its key points are missing or all in one place; give at least two that differ");
  }
  fk_matrix_multiply (from_shown, to_frame, to_frame);
  fk_matrix_multiply (to_frame, to_centres, to_frame);
  zoom_out (to_frame, (const double[]){ framing->size[0] / 2.0, framing->size[1] / 2.0 },
      picking->expansion, picking->expansion);
  return TRUE;
}

/* Fills the homography that takes the corners of the unit square to @p. */
static void map_unit_square (double p[4][2], double matrix[9])
{
  double right[2], down[2], skew[2];

  for (guint axis = 0; axis < 2; axis++) {
    right[axis] = p[2][axis] - p[3][axis];
    down[axis] = p[2][axis] - p[1][axis];
    skew[axis] = p[0][axis] - p[1][axis] + p[2][axis] - p[3][axis];
  }
  double area = down[0] * right[1] - right[0] * down[1];
  matrix[6] = (right[0] * skew[1] - skew[0] * right[1]) / area;
  matrix[7] = (skew[0] * down[1] - down[0] * skew[1]) / area;
  matrix[8] = 1;
  for (gsize axis = 0; axis < 2; axis++) {
    matrix[3 * axis] = p[1][axis] * (1 + matrix[6]) - p[0][axis];
    matrix[3 * axis + 1] = p[3][axis] * (1 + matrix[7]) - p[0][axis];
    matrix[3 * axis + 2] = p[0][axis];
  }
}

static double measure (const FkFraming *framing, const double from[2], const double to[2])
{
  return hypot ((to[0] - from[0]) * framing->pixel_width, to[1] - from[1]);
}

/* Sets the part of the item that shows something with these @sides. */
static void place (const FkFraming *framing, const double sides[2], FkCutout *cutout)
{
  if (framing->fit != FK_FIT_LETTERBOX)
    return;
  fk_letterbox_fit (sides, framing->size, TRUE, cutout->inner);
  for (guint axis = 0; axis < 2 && !framing->is_top_left; axis++)
    cutout->corner[axis] = (framing->size[axis] - cutout->inner[axis]) / 2;
}

/* Makes the cutout's matrix, which so far starts from a picture of this @size, start from the item.
 */
static void enter_item (FkCutout *cutout, double width, double height)
{
  double x = width / cutout->inner[0], y = height / cutout->inner[1];
  const double matrix[9] = { x, 0, -x * cutout->corner[0], 0, y, -y * cutout->corner[1], 0, 0, 1 };
  fk_matrix_multiply (cutout->to_frame, matrix, cutout->to_frame);
}

static void crop_box (const FkFraming *framing, FkCutout *cutout)
{
  const FkRect *box = &cutout->rectangle;
  const double shift[9] = { 1, 0, box->x, 0, 1, box->y, 0, 0, 1 };

  place (framing, (const double[]){ box->width * framing->pixel_width, box->height }, cutout);
  memcpy (cutout->to_frame, shift, sizeof shift);
  enter_item (cutout, box->width, box->height);
}

/* A quadrilateral is as wide and as high as the longer of each two opposite sides. */
static gboolean straighten (const FkFraming *framing, const FkPicking *picking,
    const FkRegion *region, FkCutout *cutout, GError **error)
{
  double p[4][2], *m = cutout->to_frame, zoom[] = { picking->expansion, picking->expansion };

  fk_picking_get_corners (picking, region, p);
  map_unit_square (p, m);
  if (!(m[6] > -1 && m[7] > -1 && m[6] + m[7] > -1 && isfinite (m[6] + m[7]))) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "its corners do not make a convex quadrilateral; give the top left, top right, bottom "
        "right and bottom left in that order");
  }

  const double sides[] = { fmax (measure (framing, p[0], p[1]), measure (framing, p[3], p[2])),
    fmax (measure (framing, p[0], p[3]), measure (framing, p[1], p[2])) };
  double scale = fmax (sides[0] / framing->size[0], sides[1] / framing->size[1]);
  for (guint axis = 0; axis < 2 && framing->fit == FK_FIT_WIDEN; axis++)
    zoom[axis] *= scale * framing->size[axis] / sides[axis];
  zoom_out (m, (const double[]){ 0.5, 0.5 }, zoom[0], zoom[1]);
  place (framing, sides, cutout);
  enter_item (cutout, 1, 1);
  return TRUE;
}

static gboolean take_matrix (
    const FkPicking *picking, const double to_source[9], double to_frame[9], GError **error)
{
  double inverse[9];

  fk_picking_get_matrix (picking, to_frame);
  fk_matrix_multiply (to_frame, to_source, to_frame);
  return fk_matrix_invert (to_frame, inverse) ||
      fk_fail (error, FK_ERROR_ARGUMENT, "its matrix has no inverse; check its numbers");
}

gboolean fk_framing_cut (const FkFraming *framing, const FkPicking *picking, const FkRegion *region,
    FkCutout *cutout, GError **error)
{
  const FkRegionDetail *detail = region->detail;

  *cutout = (FkCutout){ .inner = { framing->size[0], framing->size[1] }, .is_warped = TRUE };
  if (!fk_picking_takes (picking, region))
    return FALSE;
  if (detail && detail->to_source)
    return take_matrix (picking, detail->to_source, cutout->to_frame, error);
  if (framing->targets)
    return align (framing, picking, detail, cutout->to_frame, error);
  if (!fk_picking_clip (picking, region, &cutout->rectangle))
    return FALSE;
  if (fk_region_is_turned (region) || !fk_framing_crops (framing))
    return straighten (framing, picking, region, cutout, error);
  cutout->is_warped = FALSE;
  crop_box (framing, cutout);
  return TRUE;
}
