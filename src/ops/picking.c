/* Picks regions by label, expands and clips them, and turns them with the picture.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/picking.h"

#include <math.h>
#include <string.h>

#include "format/matrix.h"
#include "format/orientation.h"
#include "ops/numbers.h"
#include "ops/orient.h"

/* This keeps a corner that should be whole from growing a box by its rounding error. */
#define CORNER_SLACK 1e-6

FkPicking fk_picking_of_input (const FkShape *input)
{
  const FkRect *window = &input->window;
  return (FkPicking){ .expansion = 1,
    .size = { (gint32) (window->width ? window->width : input->width),
        (gint32) (window->width ? window->height : input->height) } };
}

FkPicking fk_call_get_picking (FkContext *context, const FkCall *call)
{
  const FkArg *expand = fk_call_get (call, "expand");
  double expansion = fk_arg_get_numbers (context, expand)->value;
  FkPicking picking = fk_picking_of_input (context->input);

  context->controls.has_live_geometry |= expand->is_live;
  picking.labels = (const char *const *) fk_call_get (call, "type")->labels;
  picking.expansion = fmin (fmax (expansion, expand->param->least), expand->param->most);
  picking.is_live = expand->is_live;
  return picking;
}

gboolean fk_context_check_unmoved (
    const FkContext *context, const FkStage *source, const char *subject, GError **error)
{
  const FkPicture *picture = &source->picture;

  if (fk_picture_lies_as (picture, context->input, picture->mapping.obeyed) && !picture->is_batch)
    return TRUE;
  return fk_fail (error, FK_ERROR_ARGUMENT,
      "%s are in the input's coordinates, and an earlier op has moved the pixels; put this op "
      "before it",
      subject);
}

gboolean fk_picking_takes (const FkPicking *picking, const FkRegion *region)
{
  return !picking->labels || (region->label && g_strv_contains (picking->labels, region->label));
}

static gboolean has_corners (const FkRegion *region)
{
  const double *corners = region->detail ? region->detail->corners : NULL;

  for (guint i = 0; corners && i < 8; i++)
    if (!isfinite (corners[i]))
      return FALSE;
  return corners != NULL;
}

static double get_radians (const FkRegion *region)
{
  double degrees = region->detail ? region->detail->angle_degrees : 0;
  return isfinite (degrees) ? fmod (degrees, 360) * G_PI / 180 : 0;
}

gboolean fk_region_is_turned (const FkRegion *region)
{
  return has_corners (region) || get_radians (region) != 0;
}

void fk_picking_get_matrix (const FkPicking *picking, double to_upright[9])
{
  fk_orientation_get_matrix (picking->obeyed, picking->size, to_upright);
  fk_matrix_invert (to_upright, to_upright);
}

/* Given corners say which side is the top. A box's top is the side that the upright picture has
 * there, before the angle turns it. */
void fk_picking_get_corners (const FkPicking *picking, const FkRegion *region, double corners[4][2])
{
  double m[9], sine = sin (get_radians (region)), cosine = cos (get_radians (region));
  const double halves[] = { fmax ((double) region->width, 0) / 2,
    fmax ((double) region->height, 0) / 2 };

  fk_picking_get_matrix (picking, m);
  for (gsize i = 0; i < 4; i++) {
    double right = i == 1 || i == 2 ? 1 : -1, down = i >= 2 ? 1 : -1;
    double x = (m[0] * right + m[3] * down) * halves[0];
    double y = (m[1] * right + m[4] * down) * halves[1];

    corners[i][0] = (double) region->x + halves[0] + x * cosine - y * sine;
    corners[i][1] = (double) region->y + halves[1] + x * sine + y * cosine;
    if (has_corners (region))
      memcpy (corners[i], region->detail->corners + 2 * i, sizeof corners[i]);
    fk_matrix_map_point (m, corners[i]);
  }
}

void fk_region_get_corners (const FkRegion *region, double corners[8])
{
  g_return_if_fail (region && corners);

  double pairs[4][2];
  fk_picking_get_corners (&(FkPicking){ .size = { 1, 1 } }, region, pairs);
  memcpy (corners, pairs, sizeof pairs);
}

/* A double would lose the few pixels that are left of a huge side which starts far outside. */
static double find_end (gint64 start, gint64 side)
{
  gint64 end;
  return __builtin_add_overflow (start, side, &end) ? (double) start + (double) side : (double) end;
}

/* The stored box around a region. */
typedef struct {
  double starts[2], ends[2], sides[2];
} Bounds;

static Bounds find_bounds (const FkRegion *region)
{
  Bounds bounds = { { (double) region->x, (double) region->y },
    { find_end (region->x, region->width), find_end (region->y, region->height) },
    { (double) region->width, (double) region->height } };
  double corners[8];

  if (!fk_region_is_turned (region))
    return bounds;
  fk_region_get_corners (region, corners);
  for (guint axis = 0; axis < 2; axis++) {
    double low = INFINITY, high = -INFINITY;
    for (guint i = axis; i < 8; i += 2) {
      low = fmin (low, corners[i]);
      high = fmax (high, corners[i]);
    }
    bounds.starts[axis] = floor (low + CORNER_SLACK);
    bounds.ends[axis] = ceil (high - CORNER_SLACK);
    if (has_corners (region) || bounds.sides[axis] > 0)
      bounds.sides[axis] = high - low;
  }
  return bounds;
}

gboolean fk_picking_clip (const FkPicking *picking, const FkRegion *region, FkRect *rectangle)
{
  double from[2], to[2];

  if (!fk_picking_takes (picking, region))
    return FALSE;
  const Bounds bounds = find_bounds (region);
  for (guint axis = 0; axis < 2; axis++) {
    double margin = bounds.sides[axis] * (picking->expansion - 1) / 2;
    from[axis] = fmax (floor (bounds.starts[axis] - margin + 0.5), 0);
    to[axis] = fmin (floor (bounds.ends[axis] + margin + 0.5), picking->size[axis]);
    if (bounds.sides[axis] <= 0 || from[axis] >= to[axis])
      return FALSE;
  }
  const FkRect stored = { (guint) from[0], (guint) from[1], (guint) (to[0] - from[0]),
    (guint) (to[1] - from[1]) };
  *rectangle = fk_orientation_move_rect (picking->obeyed, picking->size, stored);
  return TRUE;
}
