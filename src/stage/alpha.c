/* Multiplies colour by alpha before a resampling, and divides it again afterwards. What is
 * resampled in alpha's place is the transparency, whose weighted sum is exactly zero where the
 * picture is opaque; a sum of weights is only nearly one.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/alpha.h"

#include "stage/fields.h"
#include "stage/scalar.h"
#include "stage/sizes.h"
#include "stage/yuv.h"

/* As a share of opaque, an alpha that not even 16 bits tell from none. */
#define LEAST_ALPHA 0x1p-18

FkValue fk_stage_sample_alpha (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkGrid grid = fk_picture_get_grid (&stage->picture, group);
  gint32 across = grid.axes[FK_AXIS_X].step, count = across * grid.axes[FK_AXIS_Y].step;
  FkBuilder *b = lowering->b;
  FkValue sum = 0;

  for (gint32 i = 0; i < count; i++) {
    const gint32 within[] = { i % across, i / across };
    FkPoint pixel = point;
    for (FkAxis axis = 0; group == FK_GROUP_CHROMA && axis < 2; axis++)
      pixel.at[axis] = fk_picture_find_pixel (
          lowering, &stage->picture, group, axis, point.at[axis], within[axis]);
    FkValue alpha = fk_stage_sample (lowering, stage, FK_GROUP_MAIN, pixel).v[FK_ALPHA];
    sum = i == 0 ? alpha : fk_ir_add (b, sum, alpha);
  }
  return fk_ir_scale (b, sum, 1.0 / count);
}

static guint get_colours (const FkStage *stage, FkGroup group)
{
  return fk_picture_get_mask (&stage->picture, group) & ~(1u << FK_ALPHA);
}

typedef struct {
  FkStage stage;
  const gint32 *is_copy;
} Weighed;

/* Returns: what stands for @alpha as a weight */
static FkValue get_weight (
    FkLowering *lowering, const FkStage *stage, const gint32 *is_copy, FkValue alpha)
{
  FkBuilder *b = lowering->b;

  if (!is_copy)
    return alpha;
  return fk_ir_select (b, fk_ir_ieq (b, fk_size_get_count (lowering, is_copy), fk_ir_int (b, 0)),
      alpha, fk_ir_float (b, stage->picture.alpha_white));
}

static FkPixel sample_weighed (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkBuilder *b = lowering->b;
  double opaque = stage->picture.alpha_white;
  FkPixel pixel = fk_stage_sample (lowering, stage->source, group, point);
  FkValue alpha = fk_stage_sample_alpha (lowering, stage->source, group, point);
  FkValue weight = get_weight (lowering, stage, ((const Weighed *) stage)->is_copy, alpha);
  /* One multiply serves where it takes opaque to one exactly. */
  FkValue share = (float) opaque * (float) (1 / opaque) == 1
      ? fk_ir_mul (b, weight, fk_ir_float (b, 1 / opaque))
      : fk_ir_div (b, weight, fk_ir_float (b, opaque));

  FK_FOR_EACH_PLACE (c, get_colours (stage, group))
    pixel.v[c] = fk_ir_mul (b, pixel.v[c], share);
  pixel.v[FK_ALPHA] = fk_ir_sub (b, fk_ir_float (b, opaque), alpha);
  return pixel;
}

/* Chroma has a grid and a filter of its own, so its transparency goes through them in place of U.
 */
static FkPixel sample_chroma_transparency (
    FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkBuilder *b = lowering->b;
  FkValue zero = fk_ir_float (b, 0), opaque = fk_ir_float (b, stage->picture.alpha_white);
  FkValue alpha = fk_stage_sample_alpha (lowering, stage->source, group, point);

  return (FkPixel){ { zero, fk_ir_sub (b, opaque, alpha), zero, zero } };
}

typedef struct {
  FkStage stage;
  FkStage *chroma_transparency;
  gboolean overshoots;
  const gint32 *is_copy;
} Unweighed;

/* Negative weights can leave next to no alpha beside some colour. Their quotient means nothing, and
 * must not swamp the neighbours in a later filter. */
static FkValue limit_quotient (FkBuilder *b, FkValue quotient, FkValue dividend, double white)
{
  FkValue least = fk_ir_min (b, dividend, fk_ir_float (b, -white));
  FkValue most = fk_ir_max (b, dividend, fk_ir_float (b, 2 * white));
  return fk_ir_min (b, fk_ir_max (b, quotient, least), most);
}

static FkPixel sample_unweighed (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Unweighed *self = (const Unweighed *) stage;
  const FkPicture *picture = &stage->picture;
  FkBuilder *b = lowering->b;
  FkPixel pixel = fk_stage_sample (lowering, stage->source, group, point);
  FkValue transparency = group == FK_GROUP_MAIN
      ? pixel.v[FK_ALPHA]
      : fk_stage_sample (lowering, self->chroma_transparency, group, point).v[1];
  FkValue opaque = fk_ir_float (b, picture->alpha_white);
  FkValue alpha = fk_ir_sub (b, opaque, transparency);
  FkValue weight = get_weight (lowering, stage, self->is_copy, alpha);
  FkValue factor = fk_ir_div (
      b, opaque, fk_ir_max (b, weight, fk_ir_float (b, LEAST_ALPHA * picture->alpha_white)));
  double white = picture->space == FK_SPACE_YUV ? picture->yuv.luma_span : picture->white;

  FK_FOR_EACH_PLACE (c, get_colours (stage, group)) {
    FkValue quotient = fk_ir_mul (b, pixel.v[c], factor);
    pixel.v[c] = self->overshoots ? limit_quotient (b, quotient, pixel.v[c], white) : quotient;
  }
  pixel.v[FK_ALPHA] = self->overshoots ? fk_ir_max (b, alpha, fk_ir_float (b, 0)) : alpha;
  return pixel;
}

static FkStage *convert_unweighed (FkStage *stage, const FkGrid *grid);

static FkStage *unweigh (
    FkStage *source, FkStage *chroma_transparency, gboolean overshoots, const gint32 *is_copy)
{
  Unweighed *self = fk_stage_new (source, sizeof *self, sample_unweighed, 16);

  self->chroma_transparency = chroma_transparency;
  self->overshoots = overshoots;
  self->is_copy = is_copy;
  self->stage.convert = convert_unweighed;
  self->stage.picture.values.has_void_colours = TRUE;
  if (chroma_transparency)
    self->stage.work.slots += chroma_transparency->work.slots;
  return &self->stage;
}

/* An op may have described the picture anew since it was made. */
static FkStage *convert_unweighed (FkStage *stage, const FkGrid *grid)
{
  const Unweighed *self = (const Unweighed *) stage;
  if (!grid)
    return NULL;

  FkStage *source = fk_stage_regrid (stage->source, grid);
  FkStage *converted = unweigh (
      source, fk_stage_regrid (self->chroma_transparency, grid), self->overshoots, self->is_copy);
  converted->picture = stage->picture;
  converted->picture.yuv = source->picture.yuv;
  return converted;
}

static FkBorder weigh_border (const FkStage *stage, const FkBorder *border)
{
  const FkScalar alpha = border->fill[FK_ALPHA], white = { .value = stage->picture.white };
  FkGraph *graph = stage->graph;
  FkBorder weighed = *border;

  weighed.fill[FK_ALPHA] =
      fk_scalar_add_up (graph, (const FkAddend[]){ { white, 1 }, { alpha, -1 } }, 2);
  const FkAddend share[] = { { { .value = 1 }, 1 }, { weighed.fill[FK_ALPHA], -1 / white.value } };
  for (guint c = 0; c < 3; c++)
    weighed.fill[c] =
        fk_scalar_multiply (graph, border->fill[c], fk_scalar_add_up (graph, share, 2));
  return weighed;
}

/* @border is the weighed one. Under every matrix, pure blue has a U of half its value. */
static FkStage *resample_chroma_transparency (
    FkStage *source, const FkBorder *border, const FkResampling *resampling)
{
  const FkPicture *picture = &source->picture;
  FkStage *stage = fk_stage_new (source, sizeof *stage, sample_chroma_transparency, 0);

  stage->ignores_siting = picture->yuv.has_live_origin;
  if (!border)
    return resampling->func (stage, NULL, resampling->data);

  const FkAddend blue = { border->fill[FK_ALPHA],
    2 * picture->alpha_white / picture->yuv.chroma_span };
  const FkBorder in_blue = { border->kind, { [2] = fk_scalar_add_up (stage->graph, &blue, 1) } };
  return resampling->func (stage, &in_blue, resampling->data);
}

FkStage *fk_stage_weigh_by_alpha (FkStage *source, const FkResampling *resampling)
{
  Weighed *weighed = fk_stage_new (source, sizeof *weighed, sample_weighed, 6);
  const FkBorder *border = resampling->border;
  FkBorder weighed_border;

  weighed->is_copy = resampling->is_copy;
  weighed->stage.ignores_siting = source->picture.yuv.has_live_origin;
  if (border) {
    weighed_border = weigh_border (source, border);
    border = &weighed_border;
  }
  FkStage *resampled = resampling->func (&weighed->stage, border, resampling->data);
  return unweigh (resampled,
      source->picture.space == FK_SPACE_YUV
          ? resample_chroma_transparency (weighed->stage.source, border, resampling)
          : NULL,
      resampling->overshoots, resampling->is_copy);
}
