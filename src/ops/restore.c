/* A warp whose matrix follows from the geometry that comes with each frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/restore.h"

#include <math.h>
#include <string.h>

#include "format/matrix.h"
#include "ops/geometry.h"
#include "ops/lineage.h"
#include "ops/listener.h"
#include "ops/picking.h"
#include "stage/feed.h"
#include "stage/warp.h"

/* At this position no filter reaches the picture. */
#define OUTSIDE (-8)

/* This is the feed. Its positions have their origin at the corner of the first pixel. */
typedef struct {
  float matrix[9];
  float sides[2];        /* This is the size of the source. */
  float low[2], high[2]; /* The source's pixels that show the frame have their centres in here. */
} Terms;

/* One of the two pictures. */
typedef struct {
  gint32 input_size[2], size[2];
  double to_input[9];
} Side;

typedef struct {
  FkListener listener;
  guint input;
  Side frame, source;
  FkInputGeometry geometry;
  FkFeed *feed;
} Restoring;

static void scale_result (double matrix[9], double x, double y)
{
  fk_matrix_multiply ((const double[]){ x, 0, 0, 0, y, 0, 0, 0, 1 }, matrix, matrix);
}

/* Fills the matrix from the first input to the source. Returns: whether there is one */
static gboolean find_matrix (const Restoring *self, double matrix[9])
{
  const FkInputGeometry *geometry = &self->geometry;
  const gint32 *frame = self->frame.input_size, *given = self->source.input_size;
  double from_input[9];

  memcpy (matrix, geometry->to_source, sizeof geometry->to_source);
  scale_result (matrix, (double) frame[0] / (geometry->source_width ?: (guint) frame[0]),
      (double) frame[1] / (geometry->source_height ?: (guint) frame[1]));
  if (!fk_matrix_invert (matrix, matrix) || !fk_matrix_invert (self->source.to_input, from_input))
    return FALSE;
  scale_result (matrix, (double) given[0] / (geometry->width ?: (guint) given[0]),
      (double) given[1] / (geometry->height ?: (guint) given[1]));
  fk_matrix_multiply (from_input, matrix, matrix);
  return TRUE;
}

/* Without a matrix the terms stay zero, and no position lies inside the source. */
static void write_terms (const Restoring *self)
{
  Terms *terms = fk_feed_rewrite (self->feed, sizeof *terms);
  double matrix[9], shown[] = { 0, 0, self->frame.input_size[0], self->frame.input_size[1] };

  if (!find_matrix (self, matrix))
    return;
  fk_matrix_map_box (matrix, shown);
  fk_matrix_multiply (matrix, self->frame.to_input, matrix);
  for (guint i = 0; i < 9; i++)
    terms->matrix[i] = (float) matrix[i];
  for (guint axis = 0; axis < 2; axis++) {
    terms->sides[axis] = (float) self->source.size[axis];
    terms->low[axis] = (float) (fmax (shown[axis], 0) + 0.5);
    terms->high[axis] = (float) (fmin (shown[2 + axis], self->source.size[axis]) - 0.5);
  }
}

static void set_geometry (FkListener *listener, guint input, const FkInputGeometry *geometry)
{
  Restoring *self = (Restoring *) listener;
  const FkInputGeometry *last = &self->geometry;
  gboolean is_same = geometry->width == last->width && geometry->height == last->height &&
      geometry->source_width == last->source_width &&
      geometry->source_height == last->source_height;

  for (guint i = 0; i < 9; i++)
    is_same &= geometry->to_source[i] == last->to_source[i];
  if (input != self->input || is_same)
    return;
  self->geometry = *geometry;
  write_terms (self);
}

static void follow (FkListener *listener, const FkListener *live)
{
  Restoring *self = (Restoring *) listener;

  self->frame = ((const Restoring *) live)->frame;
  self->source = ((const Restoring *) live)->source;
  write_terms (self);
}

/* The padding of a letterbox must not bleed into the frame's edge, so positions are kept off it. */
static void locate (FkLowering *lowering, gconstpointer data, FkValue at[2])
{
#define TERM(name, index)                 \
  fk_ir_from_bits (b,                     \
      fk_feed_read (lowering, self->feed, \
          fk_ir_int (b, (gint32) (offsetof (Terms, name) + sizeof (float) * (index))), 4))
  const Restoring *self = data;
  FkBuilder *b = lowering->b;
  FkValue half = fk_ir_float (b, 0.5), is_inside = fk_ir_bool (b, TRUE), p[3];

  for (gsize row = 0; row < 3; row++) {
    p[row] = TERM (matrix, 3 * row + 2);
    for (gsize axis = 2; axis-- > 0;)
      p[row] = fk_ir_fma (b, fk_ir_add (b, at[axis], half), TERM (matrix, 3 * row + axis), p[row]);
  }
  FkValue scale = fk_ir_div (b, fk_ir_float (b, 1), p[2]);
  for (gsize axis = 0; axis < 2; axis++) {
    FkValue position = fk_ir_mul (b, p[axis], scale);
    is_inside = fk_ir_both (b, is_inside, fk_ir_le (b, fk_ir_float (b, 0), position));
    is_inside = fk_ir_both (b, is_inside, fk_ir_lt (b, position, TERM (sides, axis)));
    p[axis] = fk_ir_min (b, fk_ir_max (b, position, TERM (low, axis)), TERM (high, axis));
  }
  for (gsize axis = 0; axis < 2; axis++)
    at[axis] = fk_ir_select (b, is_inside, fk_ir_sub (b, p[axis], half), fk_ir_float (b, OUTSIDE));
#undef TERM
}

static Side describe_side (const FkShape *input, const FkPicture *picture)
{
  const FkPicking whole = fk_picking_of_input (input);
  Side side = { { whole.size[0], whole.size[1] }, { picture->size[0], picture->size[1] } };

  memcpy (side.to_input, picture->mapping.to_source, sizeof side.to_input);
  return side;
}

FkStage *fk_restore_input (FkContext *context, guint input, FkStage *source, const FkStage *frame)
{
  const FkPicture *picture = &source->picture;

  if (!picture->mapping.is_projective || !frame->picture.mapping.is_projective ||
      picture->items > 1)
    return source;

  Restoring *self = fk_context_add_listener (
      context, sizeof *self, (FkListener){ .set_geometry = set_geometry, .follow = follow });
  self->input = input;
  self->frame = describe_side (context->mix.first, &frame->picture);
  self->source = describe_side (&context->mix.first[input], picture);
  self->feed = fk_feed_new (context->graph, sizeof (Terms));
  write_terms (self);

  FkWarp warp = { locate, self, 40, { frame->picture.size[0], frame->picture.size[1] },
    fk_picture_holds_classes (picture) ? FK_FILTER_NEAREST : FK_FILTER_BILINEAR };
  source = fk_geometry_drop_fields (context, fk_geometry_prepare (source));
  FkStage *stage = fk_geometry_warp (context, source, warp);
  stage->work.slots++;
  return stage;
}
