/* Shrinks a picture to the means of its blocks, and spreads those out again.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/blocks.h"

#include "ir/integers.h"
#include "plan/costs.h"
#include "stage/planes.h"
#include "stage/scratch.h"
#include "stage/sizes.h"
#include "stage/taps.h"

/* The lengths of a block and of a sample, in the longest unit that makes both whole. */
typedef struct {
  gint32 side, step;
} Lengths;

typedef struct {
  FkStage stage;
  FkAxis axis;
  Lengths lengths;
} Sum;

typedef struct {
  const Sum *self;
  FkPoint start;
} Block;

static FkPixel sample_tap (FkLowering *lowering, FkValue k, FkValue *weight, gpointer data)
{
  const Block *block = data;
  FkStage *source = block->self->stage.source;
  FkAxis axis = block->self->axis;
  FkBuilder *b = lowering->b;
  FkPoint point = block->start;
  FkValue unit = fk_ir_iadd (b, point.at[axis], k), zero = fk_ir_float (b, 0);
  FkValue index = fk_ir_floor_div (b, unit, block->self->lengths.step);
  FkValue count = fk_stage_count_samples (lowering, source, FK_GROUP_MAIN, axis);
  gboolean is_kept_inside = fk_lowering_keep_inside (lowering, FK_AXIS_X, index, count);
  FkValue is_inside = is_kept_inside ? fk_ir_bool (b, TRUE) : fk_ir_ilt (b, index, count);

  *weight = fk_ir_float (b, 1);
  point.at[axis] = is_kept_inside ? index : fk_ir_confine (b, index, count);
  FkPixel pixel = fk_stage_sample (lowering, source, FK_GROUP_MAIN, point);
  for (guint c = 0; c < source->picture.channels; c++)
    pixel.v[c] = fk_ir_select (b, is_inside, pixel.v[c], zero);
  return pixel;
}

static FkPixel sample_sum (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Sum *self = (const Sum *) stage;
  gint32 side = self->lengths.side;
  const FkTaps taps = { side, fk_picture_get_mask (&stage->picture, group), stage->source,
    .are_bare = self->axis == FK_AXIS_Y && side <= FK_MOST_UNROLLED_ROWS };
  Block block = { self, point };

  block.start.at[self->axis] = fk_ir_affine (lowering->b, point.at[self->axis], side, 0);
  return fk_taps_combine (lowering, &taps, sample_tap, &block);
}

static FkStage *add_up (FkStage *source, FkAxis axis, Lengths lengths)
{
  gint32 side = lengths.side;
  g_assert (side > 0);
  Sum *self = fk_stage_new (fk_stage_share (source, (guint) side, 1), sizeof *self, sample_sum, 0);
  FkPicture *picture = &self->stage.picture;
  FkWork *work = &self->stage.work;

  self->axis = axis;
  self->lengths = lengths;
  picture->size[axis] = (gint32) fk_ceil_div ((gint64) picture->size[axis] * lengths.step, side);
  picture->has_alpha = picture->channels == 4;
  fk_stage_count_taps (&self->stage, side);
  work->is_linear &= axis == FK_AXIS_Y;
  work->is_crossed = work->shares_rows = FALSE;
  work->period[axis] = 1;
  work->cell[FK_AXIS_Y] = 0;
  if (fk_stage_is_for_gpu (source) && axis == FK_AXIS_Y)
    fk_stage_ask_for_cell (&self->stage, picture->channels == 1 ? 8 : 4, 1);
  return &self->stage;
}

typedef struct {
  Lengths lengths[2];
  gint32 size[2]; /* That of the picture, in samples. */
} Layout;

static void lower_mean (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const Layout *layout = map->data;
  FkBuilder *b = lowering->b;
  FkValue count = fk_ir_int (b, 1);

  for (FkAxis axis = 0; axis < 2; axis++) {
    Lengths lengths = layout->lengths[axis];
    FkValue all =
        fk_ir_affine (b, fk_size_get_count (lowering, &layout->size[axis]), lengths.step, 0);
    FkValue left = fk_ir_iadd (b, fk_ir_affine (b, point.at[axis], -lengths.side, 0), all);
    count = fk_ir_imul (b, count, fk_ir_iclamp (b, left, 1, lengths.side));
  }
  for (guint c = 0; c < map->stage.picture.channels; c++)
    pixel->v[c] = fk_ir_div (b, pixel->v[c], fk_ir_to_float (b, count));
}

typedef struct {
  FkStage stage;
  FkAxis axis;
  Lengths lengths;
  FkStage *original; /* If given, it has the alpha that rides along. */
} Spread;

/* A sample that lies in several blocks takes the mean of theirs. */
static FkPixel sample_spread (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Spread *self = (const Spread *) stage;
  FkBuilder *b = lowering->b;
  FkPixel pixel = { 0 };

  for (gint32 k = 0; k < self->lengths.step; k++) {
    FkPoint block = point;
    FkValue unit = fk_ir_affine (b, point.at[self->axis], self->lengths.step, k);
    block.at[self->axis] = fk_ir_floor_div (b, unit, self->lengths.side);
    pixel = fk_pixel_combine (
        b, FK_COMBINE_SUM, pixel, fk_stage_sample (lowering, stage->source, group, block));
  }
  for (guint c = 0; c < stage->picture.channels; c++)
    pixel.v[c] = fk_ir_scale (b, pixel.v[c], 1.0 / self->lengths.step);
  if (self->original)
    pixel.v[FK_ALPHA] = fk_stage_sample (lowering, self->original, group, point).v[FK_ALPHA];
  return pixel;
}

static Spread *spread (FkStage *means, FkAxis axis, const Layout *layout)
{
  Spread *self = fk_stage_new (means, sizeof *self, sample_spread, 4);

  *self = (Spread){ self->stage, axis, layout->lengths[axis] };
  self->stage.picture.size[axis] = layout->size[axis];
  self->stage.work.cost *= (guint) self->lengths.step;
  return self;
}

static Lengths measure (gint32 side, gint32 step)
{
  gint32 unit = (gint32) fk_gcd (side, step);
  return (Lengths){ side / unit, step / unit };
}

/* Rows are added up first and spread last, so that all that is done at the full size follows them.
 */
static FkStage *pixelate_plane (const FkPlane *plane, gconstpointer data)
{
  FkStage *source = plane->stage;
  gint32 side = GPOINTER_TO_INT (data);
  const gint32 step[] = { plane->step[FK_AXIS_X], plane->step[FK_AXIS_Y] << plane->is_field };
  Layout *layout = fk_graph_alloc (source->graph, sizeof *layout);
  gboolean is_gpu = fk_stage_is_for_gpu (source);

  *layout = (Layout){ { measure (side, step[FK_AXIS_X]), measure (side, step[FK_AXIS_Y]) },
    { source->picture.size[FK_AXIS_X], source->picture.size[FK_AXIS_Y] } };

  FkStage *stage = add_up (source, FK_AXIS_Y, layout->lengths[FK_AXIS_Y]);
  if (layout->lengths[FK_AXIS_X].side > 2)
    stage = fk_stage_keep (stage);
  stage = add_up (stage, FK_AXIS_X, layout->lengths[FK_AXIS_X]);
  stage = fk_stage_keep (fk_stage_map (stage, lower_mean, layout, 20));
  stage = &spread (stage, FK_AXIS_X, layout)->stage;
  /* A CPU would gather the same means again for each row. */
  stage->work.is_linear = is_gpu;
  Spread *self = spread (is_gpu ? stage : fk_stage_keep (stage), FK_AXIS_Y, layout);

  fk_stage_ask_for_cell (
      &self->stage, is_gpu ? 16 : 0, fk_alignment_of ((guint) self->lengths.side, 4));
  self->stage.picture = source->picture;
  self->stage.picture.values.changes_colours = TRUE;
  if (source->picture.has_alpha && source->picture.channels < 4) {
    self->original = source->work.slots < FK_MAX_READ_SLOTS ? source : fk_stage_keep (source);
    self->stage.work.slots += self->original->work.slots;
    self->stage.work.cost += self->original->work.cost / 4;
  }
  return &self->stage;
}

FkStage *fk_stage_pixelate (FkStage *source, gint32 side)
{
  return fk_stage_filter_planes (
      source, &(FkPlaneFilter){ pixelate_plane, GINT_TO_POINTER (side), .mixes_rows = TRUE });
}
