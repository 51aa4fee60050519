/* The stage that samples its source at computed positions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/warp.h"

#include "plan/costs.h"
#include "stage/scratch.h"
#include "stage/sizes.h"
#include "stage/taps.h"

typedef struct {
  FkStage stage;
  FkWarp warp;
} Warp;

/* Returns: how much of a bilinear or nearest sample at @at comes from inside the picture */
static FkValue get_coverage (
    FkLowering *lowering, const FkWarp *warp, const FkStage *source, const FkValue at[2])
{
  FkBuilder *b = lowering->b;
  FkValue coverage = fk_ir_float (b, 1);

  for (FkAxis axis = 0; axis < 2; axis++) {
    FkValue position = warp->filter == FK_FILTER_NEAREST
        ? fk_ir_to_float (b, fk_position_round (b, at[axis]))
        : at[axis];
    FkValue count =
        fk_ir_to_float (b, fk_stage_count_samples (lowering, source, FK_GROUP_MAIN, axis));
    FkValue half = fk_ir_float (b, 0.5), middle = fk_ir_fma (b, count, half, fk_ir_float (b, -0.5));
    FkValue distance = fk_ir_abs (b, fk_ir_sub (b, position, middle));
    FkValue depth = fk_ir_sub (b, fk_ir_fma (b, count, half, half), distance);
    coverage = fk_ir_mul (b, coverage, fk_ir_clamp (b, depth, 0, 1));
  }
  return coverage;
}

static void move_to_grid (
    FkBuilder *b, const FkStage *source, FkGroup group, const FkValue at[2], FkValue on_grid[2])
{
  FkGrid grid = fk_picture_get_grid (&source->picture, group);

  for (FkAxis axis = 0; axis < 2; axis++) {
    double scale = 1.0 / grid.axes[axis].step, origin = (grid.axes[axis].origin - 1) / 2.0;
    on_grid[axis] =
        fk_ir_fma (b, at[axis], fk_ir_float (b, scale), fk_ir_float (b, -origin * scale));
  }
}

/* A constant border starts where the luma's does. On the chroma's own grid it would reach into the
 * picture's outer pixels. */
static FkPixel sample_chroma (
    FkLowering *lowering, const FkWarp *warp, FkStage *source, const FkValue at[2], FkValue item)
{
  static const FkBorder replicate = { .kind = FK_BORDER_REPLICATE };
  FkBuilder *b = lowering->b;
  const FkGridAxis *axes = source->picture.yuv.chroma.axes;
  gboolean fades = warp->border.kind == FK_BORDER_CONSTANT && axes[0].step * axes[1].step > 1;
  FkValue on_grid[2];

  move_to_grid (b, source, FK_GROUP_CHROMA, at, on_grid);
  FkPixel pixel = fk_stage_interpolate (lowering, source, FK_GROUP_CHROMA, warp->filter,
      fades ? &replicate : &warp->border, on_grid, item);
  if (!fades)
    return pixel;

  FkPixel fill = fk_border_get_fill (lowering, &warp->border, &source->picture, FK_GROUP_CHROMA);
  FkValue inside = get_coverage (lowering, warp, source, at),
          outside = fk_ir_sub (b, fk_ir_float (b, 1), inside);
  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (&source->picture, FK_GROUP_CHROMA))
    pixel.v[c] = fk_ir_fma (b, pixel.v[c], inside, fk_ir_mul (b, fill.v[c], outside));
  return pixel;
}

/* Luma and chroma have a constant border in common here. */
static FkPixel sample_roughly (FkLowering *lowering, const FkWarp *warp, FkStage *source,
    FkGroup group, const FkValue at[2], FkValue item)
{
  FkBuilder *b = lowering->b;
  gboolean has_fill = warp->border.kind == FK_BORDER_CONSTANT && !warp->stays_inside;
  FkValue inside = has_fill ? get_coverage (lowering, warp, source, at) : fk_ir_float (b, 1);
  FkValue on_grid[2];

  move_to_grid (b, source, group, at, on_grid);
  FkPixel pixel = fk_stage_interpolate_roughly (
      lowering, source, group, warp->border.kind, on_grid, item, inside);
  if (!has_fill)
    return pixel;
  return fk_pixel_add_fill (b, source, pixel,
      fk_border_get_fill (lowering, &warp->border, &source->picture, group), inside, TRUE);
}

FkPixel fk_warp_sample (FkLowering *lowering, const FkWarp *warp, FkStage *source, FkGroup group,
    const FkValue at[2], FkValue item)
{
  if (warp->is_rough && fk_stage_has_squares (source, group, warp->border.kind))
    return sample_roughly (lowering, warp, source, group, at, item);
  if (group == FK_GROUP_CHROMA)
    return sample_chroma (lowering, warp, source, at, item);
  return fk_stage_interpolate (lowering, source, group, warp->filter, &warp->border, at, item);
}

static FkPixel sample_warp (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Warp *self = (const Warp *) stage;
  FkGrid grid = fk_picture_get_grid (&stage->picture, group);
  FkBuilder *b = lowering->b;
  FkValue at[2];

  /* The pixels of a cell share one conversion. */
  for (FkAxis axis = 0; axis < 2; axis++) {
    FkValue pixel = fk_ir_affine (b, point.at[axis], grid.axes[axis].step, 0);
    gint32 offset = fk_builder_get_facts (b, pixel)->offset;

    offset = ABS (offset) <= 2 * FK_MAX_SIDE ? offset : 0;
    at[axis] = fk_ir_add (b, fk_ir_to_float (b, fk_ir_affine (b, pixel, 1, -offset)),
        fk_ir_float (b, offset + (grid.axes[axis].origin - 1) / 2.0));
  }
  self->warp.locate (lowering, self->warp.data, at);
  return fk_warp_sample (lowering, &self->warp, stage->source, group, at, point.at[FK_AXIS_ITEM]);
}

static FkStage *convert_warp (FkStage *stage, const FkGrid *grid)
{
  if (!grid)
    return NULL;
  FkStage *converted = fk_stage_new_root (stage->graph, sizeof (Warp), sample_warp);
  *(Warp *) converted = *(const Warp *) stage;
  converted->picture.yuv.chroma = *grid;
  converted->work.groups_share_work = grid->axes[FK_AXIS_X].step * grid->axes[FK_AXIS_Y].step == 1;
  return converted;
}

/* A GPU's tile holds the box of the source that its pixels read. Each tap then takes one load, with
 * an address of 32 bits. */
static FkStage *share_source (FkStage *source, guint taps, double reuse)
{
  gboolean is_gpu = fk_stage_is_for_gpu (source);
  gboolean repeats_filter = is_gpu && source->graph->schedule.scratch == FK_CHOICE_AUTO &&
      source->work.reads > 1 && reuse > FK_LEAST_KEPT_REUSE;
  gboolean repeats_pad = !is_gpu && source->work.is_padded && reuse > 1 &&
      source->graph->schedule.scratch == FK_CHOICE_AUTO;
  FkStage *shared = fk_stage_keep_if (source, taps,
      repeats_filter || repeats_pad || fk_stage_is_worth_keeping (source, taps, reuse));

  if (is_gpu && shared != source)
    fk_stage_prefer_words (shared);
  return shared;
}

FkStage *fk_stage_warp (FkStage *source, const FkWarp *warp)
{
  const gint32 *in = source->picture.size, *out = warp->size;
  gint32 side = fk_interpolation_count_taps (warp->filter), taps = side * side;
  double reuse =
      fk_graph_is_general (source->graph) ? taps : (double) taps * out[0] * out[1] / in[0] / in[1];
  Warp *self =
      fk_stage_new (share_source (source, (guint) taps, reuse), sizeof *self, sample_warp, 8);
  FkStage *stage = &self->stage;

  self->warp = *warp;
  fk_stage_note_interpolation (source, warp->filter);
  stage->convert = convert_warp;
  fk_stage_count_taps (stage, taps);
  stage->work.cost += warp->cost;
  stage->work.is_linear = stage->work.is_crossed = stage->work.shares_rows = FALSE;
  stage->work.groups_share_work = TRUE; /* Their positions. */
  stage->work.leaves_rows = stage->work.gathers = TRUE;
  for (FkAxis axis = 0; axis < 2; axis++) {
    stage->work.period[axis] = 1;
    stage->picture.size[axis] = out[axis];
  }
  stage->picture.yuv.chroma = fk_picture_get_grid (&stage->picture, FK_GROUP_MAIN);
  stage->picture.yuv.is_resampled = stage->picture.space == FK_SPACE_YUV;
  return stage;
}
