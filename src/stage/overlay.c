/* Porter and Duff's "over", for straight alpha on both sides.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/overlay.h"

#include "plan/costs.h"
#include "stage/fields.h"
#include "stage/yuv.h"

#define PAIRS_IN_A_STRIP 8

typedef struct {
  FkStage stage;
  FkPlacedImage image;
} Overlay;

/* The image at one pixel of the picture. */
typedef struct {
  FkPixel colour; /* In the picture's own space. */
  FkValue is_inside;
  FkValue share; /* Of the image in the result's colour, where it is inside. */
  FkValue alpha; /* The result's, likewise. */
} Top;

FkValue fk_ir_blend (FkBuilder *b, FkValue under, FkValue over, FkValue share)
{
  return fk_ir_fma (b, over, share, fk_ir_mul (b, under, fk_ir_sub (b, fk_ir_float (b, 1), share)));
}

static FkValue divide_or_zero (FkBuilder *b, FkValue dividend, FkValue divisor)
{
  FkValue zero = fk_ir_float (b, 0);
  return fk_ir_select (b, fk_ir_lt (b, zero, divisor), fk_ir_div (b, dividend, divisor), zero);
}

FkValue fk_ir_cover_alpha (FkBuilder *b, FkValue cover, double opaque, FkValue *alpha)
{
  *alpha = fk_ir_blend (b, *alpha, fk_ir_float (b, opaque), cover);
  return divide_or_zero (b, fk_ir_mul (b, cover, fk_ir_float (b, opaque)), *alpha);
}

static FkValue lower_corner (FkLowering *lowering, const Overlay *self, FkAxis axis)
{
  FkValue corner =
      fk_ir_to_int (lowering->b, fk_scalar_lower (lowering, &self->image.corner[axis]));
  return fk_ir_iclamp (lowering->b, corner, -FK_MAX_SIDE, FK_MAX_SIDE);
}

/* The pixels of a cell mostly lie in one strip of two rows. They then share one branch, and what
 * luma and chroma have in common stays inside it.
 * Returns: whether the image reaches into the strip of the pixel at @point */
static FkValue is_near (FkLowering *lowering, const Overlay *self, FkPoint point)
{
  FkBuilder *b = lowering->b;
  FkValue reaches = fk_ir_bool (b, TRUE);

  if (self->image.may_cover)
    return self->image.may_cover (lowering, self->image.data, point.at);
  for (FkAxis axis = 0; axis < 2; axis++) {
    gint32 pairs = axis == FK_AXIS_X ? PAIRS_IN_A_STRIP : 1;
    FkValue strip = fk_ir_floor_div (b, fk_ir_floor_div (b, point.at[axis], 2), pairs);
    FkValue start =
        fk_ir_isub (b, fk_ir_affine (b, strip, 2 * pairs, 0), lower_corner (lowering, self, axis));
    reaches = fk_ir_both (b, reaches, fk_ir_ilt (b, fk_ir_int (b, -2 * pairs), start));
    reaches = fk_ir_both (b, reaches, fk_ir_ilt (b, start, fk_ir_int (b, self->image.size[axis])));
  }
  return reaches;
}

static Top sample_top (FkLowering *lowering, const Overlay *self, FkPoint point)
{
  const FkPicture *picture = &self->stage.picture;
  FkBuilder *b = lowering->b;
  FkValue is_inside = fk_ir_bool (b, TRUE), at[] = { point.at[0], point.at[1] };

  for (FkAxis axis = 0; axis < 2 && !self->image.may_cover; axis++) {
    FkValue place = fk_ir_isub (b, point.at[axis], lower_corner (lowering, self, axis));
    at[axis] = fk_ir_iclamp (b, place, 0, self->image.size[axis] - 1);
    is_inside = fk_ir_both (b, is_inside, fk_ir_ieq (b, at[axis], place));
  }

  FkPixel rgba = self->image.sample (lowering, self->image.data, picture, at);
  Top top = { rgba, is_inside, rgba.v[FK_ALPHA] };
  for (guint c = 0; picture->space == FK_SPACE_YUV && c < 3; c++)
    top.colour.v[c] = fk_picture_encode_rgb (b, picture, c, rgba.v);
  if (picture->has_alpha) {
    top.alpha = fk_stage_sample (lowering, self->stage.source, FK_GROUP_MAIN, point).v[FK_ALPHA];
    top.share = fk_ir_cover_alpha (b, top.share, picture->alpha_white, &top.alpha);
  }
  return top;
}

/* A pixel along one axis that counts for a sample of chroma. */
typedef struct {
  gint32 k; /* As fk_picture_find_pixel() takes it. */
  double weight;
  gboolean is_in_block;
} Tap;

#define MAX_TAPS 4

/* Returns: how many @taps there are. A sample on the first of two pixels reaches one further back.
 */
static guint list_taps (FkGridAxis grid, Tap taps[MAX_TAPS])
{
  if (grid.step == 2 && grid.origin == 1) {
    taps[0] = (Tap){ -1, 0.5, FALSE };
    taps[1] = (Tap){ 0, 1, TRUE };
    taps[2] = (Tap){ 1, 0.5, TRUE };
    return 3;
  }
  g_assert (grid.step <= MAX_TAPS);
  for (gint32 k = 0; k < grid.step; k++)
    taps[k] = (Tap){ k, 1, TRUE };
  return (guint) grid.step;
}

/* A sample is covered as far as its block is, so that none outside the image changes. The colour
 * that covers it is the image's around the sample's site. */
static FkPixel sample_chroma (FkLowering *lowering, const Overlay *self, FkPoint point)
{
  const FkPicture *picture = &self->stage.picture;
  const FkGridAxis *axes = picture->yuv.chroma.axes;
  FkBuilder *b = lowering->b;
  FkValue zero = fk_ir_float (b, 0), may_be_covered = fk_ir_bool (b, FALSE);
  FkValue covered = zero, total = zero, sums[] = { zero, zero, zero };
  Tap taps[2][MAX_TAPS] = { 0 };
  guint columns = list_taps (axes[0], taps[0]), rows = list_taps (axes[1], taps[1]);

  for (guint i = 0; i < columns * rows; i++) {
    const Tap *pair[] = { &taps[0][i % columns], &taps[1][i / columns] };
    FkPoint place = point;
    for (FkAxis axis = 0; axis < 2; axis++)
      place.at[axis] = fk_picture_find_pixel (
          lowering, picture, FK_GROUP_CHROMA, axis, point.at[axis], pair[axis]->k);

    Top top = sample_top (lowering, self, place);
    FkValue share = fk_ir_select (b, top.is_inside, top.share, zero);
    FkValue weight = fk_ir_scale (b, share, pair[0]->weight * pair[1]->weight);
    total = fk_ir_add (b, total, weight);
    for (guint c = 1; c < 3; c++)
      sums[c] = fk_ir_fma (b, top.colour.v[c], weight, sums[c]);
    if (pair[0]->is_in_block && pair[1]->is_in_block) {
      covered = fk_ir_add (b, covered, share);
      may_be_covered = fk_ir_either (b, may_be_covered, is_near (lowering, self, place));
    }
  }

  FkPixel pixel = fk_stage_sample (lowering, self->stage.source, FK_GROUP_CHROMA, point);
  covered = fk_ir_scale (b, covered, 1.0 / (axes[0].step * axes[1].step));
  for (guint c = 1; c < 3; c++) {
    FkValue blended = fk_ir_blend (b, pixel.v[c], divide_or_zero (b, sums[c], total), covered);
    pixel.v[c] = fk_ir_merge (b, may_be_covered, blended, pixel.v[c]);
  }
  return pixel;
}

static FkPixel sample_overlay (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Overlay *self = (const Overlay *) stage;
  FkBuilder *b = lowering->b;

  if (group == FK_GROUP_CHROMA)
    return sample_chroma (lowering, self, point);

  FkPixel pixel = fk_stage_sample (lowering, stage->source, group, point);
  Top top = sample_top (lowering, self, point);
  gboolean is_yuv = stage->picture.space == FK_SPACE_YUV;
  FkValue branch =
      is_yuv || self->image.may_cover ? is_near (lowering, self, point) : top.is_inside;
  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (&stage->picture, group)) {
    FkValue blended =
        c == FK_ALPHA ? top.alpha : fk_ir_blend (b, pixel.v[c], top.colour.v[c], top.share);
    if (is_yuv)
      blended = fk_ir_select (b, top.is_inside, blended, pixel.v[c]);
    pixel.v[c] = fk_ir_merge (b, branch, blended, pixel.v[c]);
  }
  return pixel;
}

/* The picture is converted as it would be without the image. */
static FkStage *convert_overlay (FkStage *stage, const FkGrid *grid)
{
  const Overlay *self = (const Overlay *) stage;
  return grid ? fk_stage_overlay (fk_stage_regrid (stage->source, grid), &self->image) : NULL;
}

FkStage *fk_stage_overlay (FkStage *source, const FkPlacedImage *image)
{
  gboolean is_yuv = source->picture.space == FK_SPACE_YUV;
  Overlay *self = fk_stage_new (
      source, sizeof *self, sample_overlay, is_yuv ? 3 * FK_OVERLAY_COST : FK_OVERLAY_COST);

  self->image = *image;
  self->stage.convert = convert_overlay;
  self->stage.work.slots += image->may_cover != NULL;
  self->stage.picture.values.changes_colours = TRUE;
  return &self->stage;
}
