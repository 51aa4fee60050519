/* Porter and Duff's "over", for straight alpha on both sides.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/overlay.h"

#include "stage/fields.h"
#include "stage/yuv.h"

#define COST 40

typedef struct {
  FkStage stage;
  FkImageFunc *image;
  gconstpointer data;
} Overlay;

/* The image at one pixel of the picture. */
typedef struct {
  FkPixel colour; /* In the picture's own space. */
  FkValue is_inside;
  FkValue share; /* Of the image in the result's colour, where it is inside. */
  FkValue alpha; /* The result's, likewise. */
} Top;

/* Exact at both ends. */
static FkValue blend (FkBuilder *b, FkValue under, FkValue over, FkValue share)
{
  return fk_ir_fma (b, over, share, fk_ir_mul (b, under, fk_ir_sub (b, fk_ir_float (b, 1), share)));
}

static FkValue divide_or_zero (FkBuilder *b, FkValue dividend, FkValue divisor)
{
  FkValue zero = fk_ir_float (b, 0);
  return fk_ir_select (b, fk_ir_lt (b, zero, divisor), fk_ir_div (b, dividend, divisor), zero);
}

static Top sample_top (FkLowering *lowering, const Overlay *self, FkPoint point)
{
  const FkPicture *picture = &self->stage.picture;
  FkBuilder *b = lowering->b;
  Top top = { 0 };
  FkPixel rgba = self->image (lowering, self->data, picture, point, &top.is_inside);

  top.colour = rgba;
  top.share = rgba.v[FK_ALPHA];
  for (guint c = 0; picture->space == FK_SPACE_YUV && c < 3; c++)
    top.colour.v[c] = fk_picture_encode_rgb (b, picture, c, rgba.v);
  if (picture->has_alpha) {
    FkValue opaque = fk_ir_float (b, picture->alpha_white);
    FkPixel under = fk_stage_sample (lowering, self->stage.source, FK_GROUP_MAIN, point);
    top.alpha = blend (b, under.v[FK_ALPHA], opaque, top.share);
    top.share = divide_or_zero (b, fk_ir_mul (b, top.share, opaque), top.alpha);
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
  FkValue zero = fk_ir_float (b, 0), is_touched = fk_ir_bool (b, FALSE);
  FkValue covered = zero, total = zero, sums[] = { zero, zero, zero };
  Tap taps[2][MAX_TAPS] = { 0 };
  guint columns = list_taps (axes[0], taps[0]), rows = list_taps (axes[1], taps[1]);

  for (guint i = 0; i < columns * rows; i++) {
    const Tap *pair[] = { &taps[0][i % columns], &taps[1][i / columns] };
    FkPoint place = point;
    for (FkAxis axis = 0; axis < 2; axis++)
      place.at[axis] =
          fk_picture_find_pixel (b, picture, FK_GROUP_CHROMA, axis, point.at[axis], pair[axis]->k);

    Top top = sample_top (lowering, self, place);
    FkValue share = fk_ir_select (b, top.is_inside, top.share, zero);
    FkValue weight = fk_ir_scale (b, share, pair[0]->weight * pair[1]->weight);
    total = fk_ir_add (b, total, weight);
    for (guint c = 1; c < 3; c++)
      sums[c] = fk_ir_fma (b, top.colour.v[c], weight, sums[c]);
    if (pair[0]->is_in_block && pair[1]->is_in_block) {
      covered = fk_ir_add (b, covered, share);
      is_touched = fk_ir_either (b, is_touched, top.is_inside);
    }
  }

  FkPixel pixel = fk_stage_sample (lowering, self->stage.source, FK_GROUP_CHROMA, point);
  covered = fk_ir_scale (b, covered, 1.0 / (axes[0].step * axes[1].step));
  for (guint c = 1; c < 3; c++) {
    FkValue blended = blend (b, pixel.v[c], divide_or_zero (b, sums[c], total), covered);
    pixel.v[c] = fk_ir_merge (b, is_touched, blended, pixel.v[c]);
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
  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (&stage->picture, group)) {
    FkValue blended = c == FK_ALPHA ? top.alpha : blend (b, pixel.v[c], top.colour.v[c], top.share);
    pixel.v[c] = fk_ir_merge (b, top.is_inside, blended, pixel.v[c]);
  }
  return pixel;
}

/* The picture is converted as it would be without the image. */
static FkStage *convert_overlay (FkStage *stage, const FkGrid *grid)
{
  const Overlay *self = (const Overlay *) stage;
  return grid ? fk_stage_overlay (fk_stage_regrid (stage->source, grid), self->image, self->data)
              : NULL;
}

FkStage *fk_stage_overlay (FkStage *source, FkImageFunc *image, gconstpointer data)
{
  gboolean is_yuv = source->picture.space == FK_SPACE_YUV;
  Overlay *self = fk_stage_new (source, sizeof *self, sample_overlay, is_yuv ? 3 * COST : COST);

  self->image = image;
  self->data = data;
  self->stage.convert = convert_overlay;
  self->stage.picture.values.changes_colours = TRUE;
  return &self->stage;
}
