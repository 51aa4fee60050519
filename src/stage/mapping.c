/* A lens has no inverse in closed form, and may show one place twice. So a region is not mapped
 * forwards: the picture is cut into cells, and each cell is clipped to what falls into the region.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/mapping.h"

#include <math.h>
#include <string.h>

#include "format/matrix.h"

/* A cell that has been halved this often is straight to within a small part of a pixel. */
#define FINEST_LEVEL 8
/* From this level on, a cell bulges past its corners by less than half of its size. */
#define FIRST_PRUNED_LEVEL 3
/* This keeps a corner that should be whole from growing a box by its rounding error. */
#define CORNER_SLACK 1e-6
/* Each clip adds a vertex to a convex polygon, and at most doubles those of any other. */
#define MAX_VERTICES 64
/* The way back through a lens is found to within so many pixels, in at most so many steps. */
#define NEWTON_NUDGE 1e-3
#define NEWTON_STEPS 30

/* The mapping's matrix leaves the lenses out. So each lens takes a position back through the matrix
 * that the picture had at that op, bends it, and takes it through that matrix again. */
typedef struct FkLensStep {
  const struct FkLensStep *previous;
  FkBendFunc *bend;
  gsize bytes; /* This counts the numbers too. */
  double to_source[9], from_source[9];
  double numbers[];
} FkLensStep;

/* Its lenses follow it in memory. */
struct FkPointMap {
  FkSourceMapping mapping;
};

void fk_stage_note_lens (FkStage *stage, FkBendFunc *bend, const double *numbers, gsize count)
{
  FkSourceMapping *mapping = &stage->picture.mapping;
  gsize bytes = sizeof (FkLensStep) + count * sizeof *numbers;
  FkLensStep *step = fk_graph_alloc (stage->graph, bytes);

  *step = (FkLensStep){ mapping->last_lens, bend, bytes };
  memcpy (step->numbers, numbers, count * sizeof *numbers);
  memcpy (step->to_source, mapping->to_source, sizeof step->to_source);
  if (fk_matrix_invert (step->to_source, step->from_source))
    mapping->last_lens = step;
}

/* A position in the picture, and the one in the input in homogeneous coordinates. Both are linear
 * along the edge of a cell. */
typedef struct {
  double at[2], source[3];
} Vertex;

static void transform (const double m[9], double p[3])
{
  const double given[] = { p[0], p[1], p[2] };
  for (gsize row = 0; row < 3; row++)
    p[row] = m[3 * row] * given[0] + m[3 * row + 1] * given[1] + m[3 * row + 2] * given[2];
}

static Vertex locate (const FkSourceMapping *mapping, double x, double y)
{
  Vertex vertex = { { x, y }, { x, y, 1 } };
  double *p = vertex.source;

  transform (mapping->to_source, p);
  for (const FkLensStep *lens = mapping->last_lens; lens; lens = lens->previous) {
    transform (lens->from_source, p);
    double at[] = { p[0] / p[2] - 0.5, p[1] / p[2] - 0.5 };
    lens->bend (lens->numbers, at);
    memcpy (p, (const double[]){ at[0] + 0.5, at[1] + 0.5, 1 }, sizeof vertex.source);
    transform (lens->to_source, p);
  }
  return vertex;
}

FkPointMap *fk_picture_copy_point_map (const FkPicture *picture)
{
  gsize bytes = sizeof (FkPointMap);
  for (const FkLensStep *lens = picture->mapping.last_lens; lens; lens = lens->previous)
    bytes += lens->bytes;

  FkPointMap *map = g_malloc (bytes);
  const FkLensStep **link = &map->mapping.last_lens;
  map->mapping = picture->mapping;
  for (guint8 *next = (guint8 *) (map + 1); *link;) {
    FkLensStep *copy = memcpy (next, *link, (*link)->bytes);
    *link = copy;
    link = &copy->previous;
    next += copy->bytes;
  }
  return map;
}

gboolean fk_point_map_apply (const FkPointMap *map, double *x, double *y)
{
  g_return_val_if_fail (map && x && y, FALSE);

  Vertex vertex = locate (&map->mapping, *x, *y);
  *x = vertex.source[0] / vertex.source[2];
  *y = vertex.source[1] / vertex.source[2];
  return isfinite (*x) && isfinite (*y);
}

/* Moves @at by a step of Newton's method towards the position that shows @goal.
 * Returns: how far from the goal it was */
static double approach (const FkPointMap *map, const double goal[2], double at[2])
{
  double p[3][2] = { { at[0], at[1] }, { at[0] + NEWTON_NUDGE, at[1] },
    { at[0], at[1] + NEWTON_NUDGE } };

  for (guint i = 0; i < 3; i++)
    fk_point_map_apply (map, &p[i][0], &p[i][1]);
  double slopes[9] = { p[1][0] - p[0][0], p[2][0] - p[0][0], p[0][0], p[1][1] - p[0][1],
    p[2][1] - p[0][1], p[0][1], 0, 0, 1 };
  double nudges[] = { goal[0], goal[1] };
  if (!fk_matrix_invert (slopes, slopes))
    return NAN;
  fk_matrix_map_point (slopes, nudges);
  for (guint axis = 0; axis < 2; axis++)
    at[axis] += nudges[axis] * NEWTON_NUDGE;
  return hypot (goal[0] - p[0][0], goal[1] - p[0][1]);
}

gboolean fk_point_map_apply_inverse (const FkPointMap *map, double *x, double *y)
{
  g_return_val_if_fail (map && x && y, FALSE);

  double from_source[9], at[] = { *x, *y }, miss = map->mapping.last_lens ? INFINITY : 0;
  if (fk_matrix_invert (map->mapping.to_source, from_source))
    fk_matrix_map_point (from_source, at);
  else
    miss = NAN;
  for (guint i = 0; i < NEWTON_STEPS && miss > NEWTON_NUDGE; i++)
    miss = approach (map, (const double[]){ *x, *y }, at);

  gboolean is_found = miss <= NEWTON_NUDGE && isfinite (at[0] + at[1]);
  *x = is_found ? at[0] : NAN;
  *y = is_found ? at[1] : NAN;
  return is_found;
}

typedef struct {
  double low[2], high[2];
} Box;

static const Box no_box = { { INFINITY, INFINITY }, { -INFINITY, -INFINITY } };

static void include (Box *box, double x, double y)
{
  *box = (Box){ { fmin (box->low[0], x), fmin (box->low[1], y) },
    { fmax (box->high[0], x), fmax (box->high[1], y) } };
}

typedef struct {
  const FkSourceMapping *mapping;
  Box region, found;
} Search;

/* Keeps the part of @polygon where @sign * (the source's position along @axis - @edge) is above
 * zero. Returns: how many vertices that has */
static guint clip (Vertex *polygon, guint count, guint axis, double edge, double sign)
{
  Vertex kept[MAX_VERTICES];
  guint n_kept = 0;

  for (guint i = 0; i < count; i++) {
    const Vertex *from = &polygon[i], *to = &polygon[(i + 1) % count];
    double start = sign * (from->source[axis] - edge * from->source[2]);
    double end = sign * (to->source[axis] - edge * to->source[2]), way = start / (start - end);

    if (start > 0)
      kept[n_kept++] = *from;
    if ((start > 0) == (end > 0) || !isfinite (way))
      continue;
    Vertex *cut = &kept[n_kept++];
    for (guint k = 0; k < 2; k++)
      cut->at[k] = from->at[k] + way * (to->at[k] - from->at[k]);
    for (guint k = 0; k < 3; k++)
      cut->source[k] = from->source[k] + way * (to->source[k] - from->source[k]);
  }
  memcpy (polygon, kept, n_kept * sizeof *kept);
  return n_kept;
}

/* A warp shows the source on both sides of a perspective's horizon. */
static void add_cell (Search *search, const Vertex corners[4])
{
  for (gint side = -1; side <= 1; side += 2) {
    Vertex polygon[MAX_VERTICES];
    guint count = 4;

    memcpy (polygon, corners, count * sizeof *corners);
    for (guint axis = 0; axis < 2; axis++) {
      count = clip (polygon, count, axis, search->region.low[axis], side);
      count = clip (polygon, count, axis, search->region.high[axis], -side);
    }
    for (guint i = 0; i < count; i++)
      include (&search->found, polygon[i].at[0], polygon[i].at[1]);
  }
}

static gboolean holds (const Box *outer, const Box *inner)
{
  return outer->low[0] <= inner->low[0] && outer->low[1] <= inner->low[1] &&
      outer->high[0] >= inner->high[0] && outer->high[1] >= inner->high[1];
}

/* Returns: a box that holds all of the input that the cell with these @corners shows */
static Box find_reach (const Vertex corners[4])
{
  Box reach = no_box;

  for (guint i = 0; i < 4; i++) {
    const double *p = corners[i].source;
    if (p[2] * corners[0].source[2] <= 0)
      return (Box){ { -INFINITY, -INFINITY }, { INFINITY, INFINITY } };
    include (&reach, p[0] / p[2], p[1] / p[2]);
  }
  double bulge = fmax (reach.high[0] - reach.low[0], reach.high[1] - reach.low[1]) / 2;
  return (Box){ { reach.low[0] - bulge, reach.low[1] - bulge },
    { reach.high[0] + bulge, reach.high[1] + bulge } };
}

static void search_cell (Search *search, const Box *cell, guint level)
{
  const Box *region = &search->region;
  if (holds (&search->found, cell))
    return;

  const Vertex corners[] = { locate (search->mapping, cell->low[0], cell->low[1]),
    locate (search->mapping, cell->high[0], cell->low[1]),
    locate (search->mapping, cell->high[0], cell->high[1]),
    locate (search->mapping, cell->low[0], cell->high[1]) };
  const Box reach = find_reach (corners);
  gboolean is_small = level >= FIRST_PRUNED_LEVEL;

  if (is_small &&
      !(reach.low[0] < region->high[0] && reach.low[1] < region->high[1] &&
          reach.high[0] > region->low[0] && reach.high[1] > region->low[1]))
    return;
  if (!search->mapping->last_lens || level == FINEST_LEVEL ||
      (is_small && holds (region, &reach))) {
    add_cell (search, corners);
    return;
  }
  for (guint quarter = 0; quarter < 4; quarter++) {
    Box part = *cell;
    for (guint axis = 0; axis < 2; axis++)
      (quarter >> axis & 1 ? part.low : part.high)[axis] = (cell->low[axis] + cell->high[axis]) / 2;
    search_cell (search, &part, level + 1);
  }
}

gboolean fk_picture_map_region (const FkPicture *picture, const FkRect *region, FkRect *box)
{
  const FkSourceMapping *mapping = &picture->mapping;
  Search search = { mapping,
    { { region->x, region->y }, { region->x + region->width, region->y + region->height } },
    no_box };
  /* An affine map's box is that of the whole region, and is clipped afterwards. */
  gboolean is_affine =
      !mapping->last_lens && mapping->to_source[6] == 0 && mapping->to_source[7] == 0;
  double margin = is_affine ? FK_MAX_SIDE : 0, low[2], high[2];

  search_cell (&search,
      &(Box){ { -margin, -margin }, { picture->size[0] + margin, picture->size[1] + margin } }, 0);
  for (guint axis = 0; axis < 2; axis++) {
    low[axis] = fmax (floor (search.found.low[axis] + CORNER_SLACK), 0);
    high[axis] = fmin (ceil (search.found.high[axis] - CORNER_SLACK), picture->size[axis]);
    if (low[axis] >= high[axis])
      return FALSE;
  }
  *box = (FkRect){ (guint) low[0], (guint) low[1], (guint) (high[0] - low[0]),
    (guint) (high[1] - low[1]) };
  return TRUE;
}
