/* The op draw, which paints outlines and key points on a canvas.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "ops/geometry.h"
#include "ops/listener.h"
#include "ops/numbers.h"
#include "ops/outcome.h"
#include "ops/picking.h"
#include "ops/table.h"
#include "stage/canvas.h"
#include "stage/channels.h"
#include "stage/mapping.h"

#define N_COLOURS (FK_CANVAS_COLOURS - 1)
#define N_SHADES 3
#define LEAST_LUMA 90
/* With this seed the commonest labels, such as person, car, face and 0 to 5, look unlike each
 * other. */
#define HASH_SEED 204705u
/* By default a line has a pixel for so many of the picture's shorter side, and at least two. */
#define PIXELS_PER_THICKNESS 360

typedef struct {
  FkListener listener;
  FkPicking picking;
  FkPicture picture;
  FkCanvas *canvas;
  guint32 palette[FK_CANVAS_COLOURS];
  guint n_given; /* So many colours were given. If none were, a label picks its own. */
  double thickness;
} Drawing;

/* An outline, or a dot around the first corner. */
typedef struct {
  double corners[4][2];
  gboolean is_dot;
  FkRect bounds; /* This is the part of the picture that it lies in. */
  guint8 colour;
} Figure;

/* A label's colour depends on nothing else, so that it is the same in every frame and process. */
static guint8 choose_colour (const Drawing *self, const char *label)
{
  guint32 hash = HASH_SEED; /* FNV-1a */
  guint index = 0;

  if (self->n_given > 0) {
    while (self->n_given > 1 && !g_str_equal (self->picking.labels[index], label))
      index++;
    return (guint8) (1 + index);
  }
  for (const char *c = label; c && *c; c++)
    hash = (hash ^ (guint8) *c) * 16777619u;
  return (guint8) (1 + hash % N_COLOURS);
}

/* Returns: the first pixel whose centre is not before @position, kept from 0 to @size */
static guint find_pixel (double position, gint32 size)
{
  return (guint) fmin (fmax (ceil (position - 0.5), 0), size);
}

/* Adds @figure, which reaches so far past its first @n_corners, if any of it is in the picture. */
static void add_figure (
    const Drawing *self, Figure figure, guint n_corners, double reach, GArray *figures)
{
  guint from[2], to[2];

  for (guint axis = 0; axis < 2; axis++) {
    double low = INFINITY, high = -INFINITY;
    for (guint i = 0; i < n_corners; i++) {
      if (!isfinite (figure.corners[i][axis]))
        return;
      low = fmin (low, figure.corners[i][axis] - reach);
      high = fmax (high, figure.corners[i][axis] + reach);
    }
    from[axis] = find_pixel (low, self->picture.size[axis]);
    to[axis] = find_pixel (high, self->picture.size[axis]);
  }
  figure.bounds = (FkRect){ from[0], from[1], to[0] - from[0], to[1] - from[1] };
  if (figure.bounds.width > 0 && figure.bounds.height > 0)
    g_array_append_val (figures, figure);
}

/* Returns: twice the area of a triangle, which is negative if it goes anticlockwise */
static double measure_turn (const double from[2], const double to[2], const double next[2])
{
  return (to[0] - from[0]) * (next[1] - from[1]) - (to[1] - from[1]) * (next[0] - from[0]);
}

static gboolean is_convex (double p[4][2])
{
  for (guint i = 0; i < 4; i++) {
    if (!(measure_turn (p[i], p[(i + 1) % 4], p[(i + 2) % 4]) * measure_turn (p[0], p[1], p[2]) >
            0))
      return FALSE;
  }
  return TRUE;
}

/* What a lens bends, or what is no convex quadrilateral, gets the box around it. */
static void add_outline (const Drawing *self, const FkPointMap *map, const FkRegion *region,
    Figure figure, GArray *figures)
{
  double (*p)[2] = figure.corners, centre[2];
  FkRect box;

  fk_picking_get_corners (&self->picking, region, p);
  for (guint axis = 0; axis < 2; axis++)
    centre[axis] = (p[0][axis] + p[1][axis] + p[2][axis] + p[3][axis]) / 4;
  for (guint i = 0; i < 4; i++) {
    for (guint axis = 0; axis < 2; axis++)
      p[i][axis] = centre[axis] + (p[i][axis] - centre[axis]) * self->picking.expansion;
    fk_point_map_apply_inverse (map, &p[i][0], &p[i][1]);
  }
  if (self->picture.mapping.last_lens || !is_convex (p)) {
    if (!fk_picking_clip (&self->picking, region, &box) ||
        !fk_picture_map_region (&self->picture, &box, &box))
      return;
    for (guint i = 0; i < 4; i++) {
      p[i][0] = box.x + (i == 1 || i == 2 ? box.width : 0);
      p[i][1] = box.y + (i >= 2 ? box.height : 0);
    }
  }
  add_figure (self, figure, 4, 0, figures);
}

static double get_dot_radius (const Drawing *self)
{
  return self->thickness + 1;
}

static void add_dots (const Drawing *self, const FkPointMap *map, const FkRegionDetail *detail,
    Figure figure, GArray *figures)
{
  figure.is_dot = TRUE;
  for (gsize i = 0; detail && detail->points && i < detail->n_points; i++) {
    figure.corners[0][0] = detail->points[2 * i];
    figure.corners[0][1] = detail->points[2 * i + 1];
    fk_point_map_apply_inverse (map, &figure.corners[0][0], &figure.corners[0][1]);
    add_figure (self, figure, 1, get_dot_radius (self), figures);
  }
}

/* Fills the pixels of the figure's bounds whose centres lie in a box. */
static void fill (
    const Drawing *self, const Figure *figure, double left, double top, double right, double bottom)
{
  const FkRect *bounds = &figure->bounds;
  gint32 end_x = (gint32) (bounds->x + bounds->width),
         end_y = (gint32) (bounds->y + bounds->height);
  guint x = find_pixel (fmax (left, bounds->x), end_x),
        y = find_pixel (fmax (top, bounds->y), end_y);
  const FkRect box = { x, y, find_pixel (fmax (right, x), end_x) - x,
    find_pixel (fmax (bottom, y), end_y) - y };

  fk_canvas_fill (self->canvas, box, figure->colour);
}

static void paint_dot (const Drawing *self, const Figure *figure)
{
  const double *centre = figure->corners[0];
  double radius = get_dot_radius (self);

  for (guint y = figure->bounds.y; y < figure->bounds.y + figure->bounds.height; y++) {
    double down = y + 0.5 - centre[1], half = sqrt (fmax (radius * radius - down * down, 0));
    fill (self, figure, centre[0] - half, y, centre[0] + half, y + 1);
  }
}

static void paint_box (const Drawing *self, const Figure *figure)
{
  const double *first = figure->corners[0], *opposite = figure->corners[2];
  double left = fmin (first[0], opposite[0]), right = fmax (first[0], opposite[0]);
  double top = fmin (first[1], opposite[1]), bottom = fmax (first[1], opposite[1]);

  fill (self, figure, left, top, right, top + self->thickness);
  fill (self, figure, left, bottom - self->thickness, right, bottom);
  fill (self, figure, left, top, left + self->thickness, bottom);
  fill (self, figure, right - self->thickness, top, right, bottom);
}

/* A position lies a x + b y + c pixels inside an edge. */
typedef struct {
  double a, b, c;
} Edge;

/* Fills @span with the part of the row at @y that lies at least @depth inside all @edges.
 * Returns: whether there is one */
static gboolean find_span (const Edge edges[4], double y, double depth, double span[2])
{
  span[0] = -INFINITY;
  span[1] = INFINITY;
  for (const Edge *edge = edges; edge < edges + 4; edge++) {
    double lack = depth - edge->b * y - edge->c;
    if (edge->a > 0)
      span[0] = fmax (span[0], lack / edge->a);
    else if (edge->a < 0)
      span[1] = fmin (span[1], lack / edge->a);
    else if (lack > 0)
      return FALSE;
  }
  return span[0] < span[1];
}

/* An outline lies inside its region: it is the region less what is further inside than a line. */
static void paint_quadrilateral (const Drawing *self, const Figure *figure)
{
  const double (*p)[2] = figure->corners;
  Edge edges[4];

  for (guint i = 0; i < 4; i++) {
    const double *from = p[i], *to = p[(i + 1) % 4];
    double length =
        copysign (hypot (to[0] - from[0], to[1] - from[1]), measure_turn (p[0], p[1], p[2]));
    double a = (from[1] - to[1]) / length, b = (to[0] - from[0]) / length;
    edges[i] = (Edge){ a, b, -a * from[0] - b * from[1] };
  }
  for (guint y = figure->bounds.y; y < figure->bounds.y + figure->bounds.height; y++) {
    double outer[2], inner[2];
    if (!find_span (edges, y + 0.5, 0, outer))
      continue;
    if (!find_span (edges, y + 0.5, self->thickness, inner))
      inner[0] = inner[1] = outer[1];
    fill (self, figure, outer[0], y, inner[0], y + 1);
    fill (self, figure, inner[1], y, outer[1], y + 1);
  }
}

static void paint (const Drawing *self, const Figure *figure)
{
  const double (*p)[2] = figure->corners;
  gboolean is_upright = TRUE;

  for (guint i = 0; i < 4; i++)
    is_upright &= p[i][0] == p[(i + 1) % 4][0] || p[i][1] == p[(i + 1) % 4][1];
  (figure->is_dot ? paint_dot : is_upright ? paint_box : paint_quadrilateral) (self, figure);
}

static void set_regions (FkListener *listener, const FkRegion *regions, guint count)
{
  const Drawing *self = (const Drawing *) listener;
  g_autofree FkPointMap *map = fk_picture_copy_point_map (&self->picture);
  g_autoptr (GArray) figures = g_array_new (FALSE, FALSE, sizeof (Figure));
  FkRect bounds = { 0 };

  for (guint i = 0; i < count; i++) {
    if (!fk_picking_takes (&self->picking, &regions[i]))
      continue;
    const Figure figure = { .colour = choose_colour (self, regions[i].label) };
    add_outline (self, map, &regions[i], figure, figures);
    add_dots (self, map, regions[i].detail, figure, figures);
  }
  for (guint i = 0; i < figures->len; i++)
    bounds = fk_rect_join (bounds, g_array_index (figures, Figure, i).bounds);
  fk_canvas_clear (self->canvas, bounds);
  for (guint i = 0; i < figures->len; i++)
    paint (self, &g_array_index (figures, Figure, i));
}

static void follow (FkListener *listener, const FkListener *live)
{
  Drawing *self = (Drawing *) listener;

  self->picking = ((const Drawing *) live)->picking;
  self->picture = ((const Drawing *) live)->picture;
}

/* All are bright, so that they show on most pictures: a pure hue, a paler and a darker one. */
static void fill_default_palette (guint32 palette[FK_CANVAS_COLOURS])
{
  static const double least[N_SHADES] = { 0, 110, 0 }, most[N_SHADES] = { 255, 255, 200 };
  static const double weights[] = { 0.299, 0.587, 0.114 };

  for (guint i = 0; i < N_COLOURS; i++) {
    guint shade = i % N_SHADES;
    double sixths = 6.0 * (i - shade) / N_COLOURS;
    double levels[3], luma = 0;
    for (guint c = 0; c < 3; c++) {
      double distance = fabs (sixths - 2 * c), share = 2 - MIN (distance, 6 - distance);
      levels[c] = least[shade] + (most[shade] - least[shade]) * CLAMP (share, 0, 1);
      luma += weights[c] * levels[c];
    }
    double whitening = MAX (LEAST_LUMA - luma, 0) / (255 - luma);
    palette[1 + i] = 255;
    for (guint c = 0; c < 3; c++)
      palette[1 + i] =
          palette[1 + i] << 8 | (guint32) lrint (levels[c] + (255 - levels[c]) * whitening);
  }
}

static void read_colours (FkContext *context, const FkArg *color, Drawing *self)
{
  const FkScalar *numbers = fk_arg_get_numbers (context, color);

  self->n_given = MAX (color->rows, 1);
  guint width = color->leaves->len / self->n_given;
  for (guint i = 0; i < self->n_given; i++, numbers += width) {
    self->palette[1 + i] = width == 4 ? (guint32) lrint (CLAMP (numbers[3].value, 0, 255)) : 255;
    for (guint c = 0; c < 3; c++) {
      double level = numbers[MIN (c, width - 1)].value;
      self->palette[1 + i] = self->palette[1 + i] << 8 | (guint32) lrint (CLAMP (level, 0, 255));
    }
  }
}

static gboolean check_draw (const FkCall *call, FkTraits *traits, GError **error)
{
  const FkArg *color = fk_call_get (call, "color"), *type = fk_call_get (call, "type");
  guint count = MAX (color->rows, 1), width = color->is_given ? color->leaves->len / count : 3;

  traits->uses_regions = TRUE;
  if (width == 2 || width > 4) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "a colour has %u numbers; write (r,g,b) or (r,g,b,a), or a list of those", width);
  }
  if (count > N_COLOURS) {
    return fk_fail (
        error, FK_ERROR_LIMIT, "%u colours are past the limit of %d; give fewer", count, N_COLOURS);
  }
  if (count > 1 && (!type->labels || g_strv_length (type->labels) != count)) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "there are %u colours, and each needs its label; list as many in type=(person,car)", count);
  }
  return TRUE;
}

static FkStage *apply_draw (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkArg *color = fk_call_get (call, "color"), *thickness = fk_call_get (call, "thickness");
  const gint32 *size = source->picture.size;

  if (source->picture.is_batch || source->picture.items > 1) {
    return fk_refuse (error,
        "regions belong to one frame, and the picture here is a batch; send single frames, and put "
        "this op before the one that makes a batch");
  }
  source = fk_context_choose_space (context, source);
  if (source->picture.space != FK_SPACE_YUV)
    source = fk_stage_to_colour (source);

  Drawing *self = fk_context_add_listener (
      context, sizeof *self, (FkListener){ .set_regions = set_regions, .follow = follow });
  self->picking = fk_call_get_picking (context, call);
  self->picture = source->picture;
  self->thickness = thickness->is_given
      ? thickness->integer
      : fmax (round ((double) MIN (size[0], size[1]) / PIXELS_PER_THICKNESS), 2);
  if (color->is_given)
    read_colours (context, color, self);
  else
    fill_default_palette (self->palette);
  self->canvas = fk_canvas_new (source, self->palette);
  return fk_stage_show_canvas (source, self->canvas);
}

const FkOp fk_draw_ops[] = {
  { { "draw", "Outline the frame's regions in a colour for each label, and mark their key points",
        "draw:thickness=3" },
      FK_PARAMS ({ "thickness", FK_PARAM_INTEGER, .least = 1, .most = FK_MAX_NEIGHBOURHOOD },
          { "color", FK_PARAM_NUMBERS, FK_PARAM_NAMED | FK_PARAM_FIXED | FK_PARAM_COLOURS,
              .form = "(r,g,b) or (r,g,b,a), or one for each label of type=" },
          FK_PICKING_PARAMS),
      check_draw, apply_draw, .effects = FK_EFFECT_KEEPS | FK_EFFECT_PATCHES | FK_EFFECT_STABLE },
  { { NULL } },
};
