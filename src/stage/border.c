/* OpenCV's five borders, and padding with them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/border.h"

#include <string.h>

#include "ir/integers.h"
#include "plan/costs.h"
#include "stage/scratch.h"
#include "stage/sizes.h"
#include "stage/yuv.h"

/* The edge samples are repeated if @repeats is 1, and not if it is 0. */
static FkValue reflect (FkBuilder *b, FkValue i, FkValue count, gint32 repeats, gboolean is_near)
{
  FkValue period = fk_ir_imax (b, fk_ir_affine (b, count, 2, 2 * (repeats - 1)), fk_ir_int (b, 1));
  const FkFacts *facts = fk_builder_get_facts (b, i);

  if (is_near ||
      (facts->low > -fk_builder_get_facts (b, count)->low &&
          facts->high < fk_builder_get_facts (b, period)->low))
    i = fk_ir_imax (b, i, fk_ir_affine (b, i, -1, -repeats));
  else
    fk_ir_divide_by (b, i, period, &i);
  return fk_ir_imin (b, i, fk_ir_iadd (b, fk_ir_affine (b, i, -1, -repeats), period));
}

FkValue fk_border_confine (FkBuilder *b, const FkBorder *border, FkValue i, FkValue count)
{
  const FkFacts *facts = fk_builder_get_facts (b, i);

  if (facts->low >= 0 && facts->high < fk_builder_get_facts (b, count)->low)
    return i;
  if (border->kind == FK_BORDER_WRAP)
    fk_ir_divide_by (b, i, count, &i);
  else if (border->kind == FK_BORDER_REFLECT || border->kind == FK_BORDER_REFLECT101)
    i = reflect (b, i, count, border->kind == FK_BORDER_REFLECT, border->is_near);
  return fk_ir_confine (b, i, count);
}

void fk_border_set_reach (FkBorder *border, const FkStage *stage, const gint32 reach[2])
{
  const gint32 *size = stage->picture.size;

  border->is_near = fk_graph_is_general (stage->graph) &&
      (border->kind == FK_BORDER_REFLECT || border->kind == FK_BORDER_REFLECT101) &&
      reach[0] < size[0] && reach[1] < size[1];
  fk_graph_note_choice (stage->graph, border->is_near);
}

FkPixel fk_border_get_fill (
    FkLowering *lowering, const FkBorder *border, const FkPicture *picture, FkGroup group)
{
  FkPixel given, pixel = { 0 };

  for (guint c = 0; c < 4; c++)
    given.v[c] = fk_scalar_lower (lowering, &border->fill[c]);
  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (picture, group)) {
    if (c == FK_ALPHA)
      pixel.v[c] = fk_ir_scale (lowering->b, given.v[c], picture->alpha_white / picture->white);
    else if (picture->space == FK_SPACE_YUV)
      pixel.v[c] = fk_picture_encode_rgb (lowering->b, picture, c, given.v);
    else
      pixel.v[c] = given.v[c];
  }
  return pixel;
}

/* Outside a constant border any sample will do. So aligned runs of neighbours are moved inside as a
 * whole, and still share their loads and their chroma. Returns: the length of such runs at @i */
static gint32 count_run (const FkBuilder *b, const FkBorder *border, FkValue i, FkValue count)
{
  const FkFacts *position = fk_builder_get_facts (b, i);
  gint32 samples;

  if (border->kind != FK_BORDER_CONSTANT || !fk_ir_get_int (b, count, &samples) ||
      (position->low >= 0 && position->high < samples))
    return 1;
  return (gint32) fk_alignment_of ((guint32) (position->scale | samples), FK_WIDEST_ACCESS);
}

/* @counts is the part of the grid that is the picture. A pad's border is wide, and in it a CPU
 * would gather its lanes one by one, while a GPU would serve it slowly as an edge. If the sample
 * may be skipped only with its whole cell, that is where @is_cell_inside fails. */
static FkPixel sample_beyond (FkLowering *lowering, const FkBorder *border, FkStage *stage,
    FkGroup group, const FkValue counts[2], gboolean is_pad, FkValue is_cell_inside, FkPoint point)
{
  FkBuilder *b = lowering->b;
  FkValue is_inside = fk_ir_bool (b, TRUE);
  gboolean is_gpu = fk_stage_is_for_gpu (stage);

  for (FkAxis axis = 0; axis < 2; axis++) {
    FkValue i = point.at[axis];
    if (!(is_pad && is_gpu) && fk_lowering_keep_inside (lowering, FK_AXIS_X, i, counts[axis]))
      continue;
    gint32 run = is_pad && is_gpu ? count_run (b, border, i, counts[axis]) : 1;
    FkValue n_runs = fk_ir_floor_div (b, counts[axis], run), number = fk_ir_floor_div (b, i, run);
    is_inside = fk_ir_both (b, is_inside, fk_ir_ilt (b, fk_ir_int (b, -1), number));
    is_inside = fk_ir_both (b, is_inside, fk_ir_ilt (b, number, n_runs));
    point.at[axis] =
        fk_ir_iadd (b, fk_ir_affine (b, fk_border_confine (b, border, number, n_runs), run, 0),
            fk_ir_floor_mod (b, i, run));
  }

  FkPixel pixel = fk_stage_sample (lowering, stage, group, point);
  if (border->kind != FK_BORDER_CONSTANT)
    return pixel;

  /* A cheap sample is not worth a branch. */
  FkOpcode choice = stage->work.reads > 1 || (is_pad && !is_gpu) ? FK_OP_MERGE : FK_OP_SELECT;
  FkPixel fill = fk_border_get_fill (lowering, border, &stage->picture, group);
  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (&stage->picture, group)) {
    if (is_cell_inside)
      pixel.v[c] = fk_ir_op (b, choice, is_cell_inside, pixel.v[c], fill.v[c], 0);
    pixel.v[c] =
        fk_ir_op (b, is_cell_inside ? FK_OP_SELECT : choice, is_inside, pixel.v[c], fill.v[c], 0);
  }
  return pixel;
}

FkPixel fk_border_sample (
    FkLowering *lowering, const FkBorder *border, FkStage *stage, FkGroup group, FkPoint point)
{
  const FkValue counts[] = { fk_stage_count_samples (lowering, stage, group, FK_AXIS_X),
    fk_stage_count_samples (lowering, stage, group, FK_AXIS_Y) };
  return sample_beyond (lowering, border, stage, group, counts, FALSE, 0, point);
}

typedef struct {
  FkStage stage;
  FkStage *original; /* The source, before its chroma was moved. */
  gint32 corner[2];
  FkBorder border;
} Pad;

/* Returns: whether the cell that has @i meets the @count samples from @corner on */
static FkValue meets_cell (FkBuilder *b, FkValue i, FkValue corner, FkValue count)
{
  const FkFacts form = *fk_builder_get_facts (b, i);
  gint32 within = form.offset >= 0 && form.offset < form.scale ? form.offset : 0;
  FkValue first = fk_ir_isub (b, fk_ir_affine (b, i, 1, -within), corner);

  return fk_ir_both (
      b, fk_ir_ilt (b, fk_ir_int (b, -MAX (form.scale, 1)), first), fk_ir_ilt (b, first, count));
}

/* In a general kernel the border may run through any cell. Its pixels share a branch, so that they
 * can also share their loads and loops. */
static FkPixel sample_pad (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Pad *self = (const Pad *) stage;
  FkGrid grid = fk_picture_get_grid (&stage->picture, group);
  FkBuilder *b = lowering->b;
  gboolean shares_branch = lowering->guards && stage->source->work.reads > 1;
  FkValue counts[2], is_cell_inside = shares_branch ? fk_ir_bool (b, TRUE) : 0;

  for (FkAxis axis = 0; axis < 2; axis++) {
    gint32 step = grid.axes[axis].step;
    FkValue corner = fk_ir_floor_div (b, fk_size_get_count (lowering, &self->corner[axis]), step);
    FkValue pixels = fk_stage_count_samples (lowering, stage->source, FK_GROUP_MAIN, axis);
    counts[axis] = fk_ir_floor_div (b, fk_ir_affine (b, pixels, 1, step - 1), step);
    if (shares_branch && (axis == FK_AXIS_Y || fk_stage_is_for_gpu (stage)))
      is_cell_inside =
          fk_ir_both (b, is_cell_inside, meets_cell (b, point.at[axis], corner, counts[axis]));
    point.at[axis] = fk_ir_isub (b, point.at[axis], corner);
  }
  return sample_beyond (
      lowering, &self->border, stage->source, group, counts, TRUE, is_cell_inside, point);
}

static FkStage *convert_pad (FkStage *stage, const FkGrid *grid);

/* In YUV, @chroma is the result's grid, on which the source starts at a whole sample. */
static FkStage *build_pad (FkStage *source, const gint32 corner[2], const gint32 size[2],
    const FkBorder *border, const FkGrid *chroma)
{
  const double to_previous[9] = { 1, 0, -corner[0], 0, 1, -corner[1], 0, 0, 1 };
  FkStage *original = source;

  if (source->picture.space == FK_SPACE_YUV) {
    FkGrid inner = *chroma;
    for (FkAxis axis = 0; axis < 2; axis++)
      inner.axes[axis].count =
          (gint32) fk_ceil_div (source->picture.size[axis], inner.axes[axis].step);
    source = fk_stage_regrid (source, &inner);
  }

  Pad *self = fk_stage_new (source, sizeof *self, sample_pad, 12);
  self->original = original;
  self->border = *border;
  self->stage.convert = convert_pad;
  self->stage.work.is_padded = TRUE;
  self->stage.picture.yuv.chroma = *chroma;
  for (FkAxis axis = 0; axis < 2; axis++) {
    self->corner[axis] = corner[axis];
    self->stage.picture.size[axis] = size[axis];
  }
  fk_picture_note_padding (&self->stage.picture, original->picture.size);
  fk_picture_move (&self->stage.picture, to_previous);
  return &self->stage;
}

static gboolean pads_whole_blocks (const Pad *self, FkAxis axis, FkGridAxis grid)
{
  gint32 end = self->corner[axis] + self->original->picture.size[axis];
  gint32 block = grid.step * (axis == FK_AXIS_Y && self->stage.picture.interlaced ? 2 : 1);
  return grid.step == 1 ||
      (self->border.kind <= FK_BORDER_REPLICATE && self->corner[axis] % block == 0 &&
          (end % block == 0 || end == self->stage.picture.size[axis]) && grid.origin > 0 &&
          grid.origin <= grid.step);
}

static gboolean adds_nothing (const FkStage *source, const gint32 size[2])
{
  return size[0] == source->picture.size[0] && size[1] == source->picture.size[1];
}

/* Padding last keeps the fill exact in RGB, and the picture's own chroma untouched in YUV. */
static FkStage *convert_pad (FkStage *stage, const FkGrid *grid)
{
  const Pad *self = (const Pad *) stage;

  if (!grid)
    return fk_stage_pad (
        fk_stage_to_rgb (self->original), self->corner, stage->picture.size, &self->border);
  if (!pads_whole_blocks (self, FK_AXIS_X, grid->axes[FK_AXIS_X]) ||
      !pads_whole_blocks (self, FK_AXIS_Y, grid->axes[FK_AXIS_Y]))
    return adds_nothing (self->original, stage->picture.size)
        ? fk_stage_regrid (self->original, grid)
        : NULL;
  return build_pad (self->original, self->corner, stage->picture.size, &self->border, grid);
}

/* Chroma stays on its grid if whole blocks are padded, so that a resize or a warp which follows
 * filters it only once. */
static FkGrid choose_grid (const Pad *pad)
{
  const FkPicture *source = &pad->original->picture;
  const gint32 *size = pad->stage.picture.size;
  FkGrid grid = source->yuv.chroma;

  for (FkAxis axis = 0; axis < 2; axis++) {
    if (source->space != FK_SPACE_YUV || source->yuv.repeats_chroma ||
        !pads_whole_blocks (pad, axis, grid.axes[axis]))
      return fk_grid_of_pixels (size);
    grid.axes[axis].count = (gint32) fk_ceil_div (size[axis], grid.axes[axis].step);
  }
  return grid;
}

/* Returns: whether a pad of no width leaves the chroma of @picture where it is */
static gboolean keeps_chroma (const FkPicture *picture, const FkBorder *border)
{
  FkStage whole = { .picture = *picture };
  const Pad pad = { whole, &whole, .border = *border };
  const FkGrid grid = choose_grid (&pad);

  return picture->space != FK_SPACE_YUV || memcmp (&grid, &picture->yuv.chroma, sizeof grid) == 0;
}

FkStage *fk_stage_pad (
    FkStage *source, const gint32 corner[2], const gint32 size[2], const FkBorder *border)
{
  /* A pad of no width stays in general code, which then serves other sizes too. It stays in all
   * YUV, since the ops that follow may convert a pad in another arithmetic than its source. */
  gboolean may_stay = fk_graph_is_general (source->graph) || source->picture.space == FK_SPACE_YUV;
  if (adds_nothing (source, size) && !(may_stay && keeps_chroma (&source->picture, border)))
    return source;
  /* Behind the border's clamps, a filter's neighbours no longer see the taps that they share. Nor
   * do the rows of a CPU's turned cell see that they are neighbours. */
  if ((source->work.shares_rows || (source->work.is_crossed && !fk_stage_is_for_gpu (source))) &&
      source->graph->schedule.scratch == FK_CHOICE_AUTO)
    source = fk_stage_keep (source);
  else if (source->work.cost > FK_CHEAP_SOURCE)
    source = fk_stage_keep_if (source, 1, FALSE);

  Pad pad = { .stage.picture = source->picture,
    .original = source,
    .corner = { corner[0], corner[1] },
    .border = *border };
  memcpy (pad.stage.picture.size, size, sizeof pad.stage.picture.size);
  const FkGrid chroma = choose_grid (&pad);
  return build_pad (source, corner, size, border, &chroma);
}
