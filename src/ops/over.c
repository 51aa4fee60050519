/* Porter and Duff's "over", on each plane of the canvas's own format.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/over.h"

#include "chain/syntax.h"
#include "ir/integers.h"
#include "ops/numbers.h"
#include "plan/costs.h"
#include "stage/channels.h"
#include "stage/fields.h"
#include "stage/overlay.h"
#include "stage/scratch.h"

typedef struct {
  FkStage stage;
  FkStage *layer; /* It has the canvas's space and grids, but its own scale. */
  FkScalar alpha;
} Over;

/* Returns: the layer's share of the colour at the pixel @point. Sets @alpha to the result's. */
static FkValue find_share (FkLowering *lowering, const Over *self, FkPoint point, FkValue *alpha)
{
  const FkPicture *top = &self->layer->picture, *picture = &self->stage.picture;
  FkBuilder *b = lowering->b;
  FkValue share = fk_ir_clamp (b, fk_scalar_lower (lowering, &self->alpha), 0, 1);

  if (top->has_alpha) {
    FkPixel pixel = fk_stage_sample (lowering, self->layer, FK_GROUP_MAIN, point);
    FkValue own = fk_ir_div (b, fk_picture_get_alpha (b, top, &pixel), fk_ir_float (b, top->white));
    share = fk_ir_mul (b, share, fk_ir_clamp (b, own, 0, 1));
  }
  if (!picture->has_alpha)
    return share;
  *alpha = fk_stage_sample (lowering, self->stage.source, FK_GROUP_MAIN, point).v[FK_ALPHA];
  return fk_ir_cover_alpha (b, share, picture->alpha_white, alpha);
}

/* A sample of chroma is covered as far as its block is. */
static FkValue find_chroma_share (FkLowering *lowering, const Over *self, FkPoint point)
{
  const FkPicture *picture = &self->stage.picture;
  const FkGridAxis *axes = picture->yuv.chroma.axes;
  gint32 count =
      picture->has_alpha || self->layer->picture.has_alpha ? axes[0].step * axes[1].step : 1;
  FkValue sum = 0, alpha;

  for (gint32 i = 0; i < count; i++) {
    const gint32 k[] = { i % axes[0].step, i / axes[0].step };
    FkPoint pixel = point;
    for (FkAxis axis = 0; axis < 2; axis++)
      pixel.at[axis] =
          fk_picture_find_pixel (lowering, picture, FK_GROUP_CHROMA, axis, point.at[axis], k[axis]);
    FkValue share = find_share (lowering, self, pixel, &alpha);
    sum = sum ? fk_ir_add (lowering->b, sum, share) : share;
  }
  return fk_ir_scale (lowering->b, sum, 1.0 / count);
}

static double get_span (const FkPicture *picture, FkGroup group)
{
  return picture->space != FK_SPACE_YUV ? picture->white
      : group == FK_GROUP_CHROMA        ? picture->yuv.chroma_span
                                        : picture->yuv.luma_span;
}

static FkPixel sample_over (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Over *self = (const Over *) stage;
  FkBuilder *b = lowering->b;
  double scale = get_span (&stage->picture, group) / get_span (&self->layer->picture, group);
  FkPixel pixel = fk_stage_sample (lowering, stage->source, group, point);
  FkPixel top = fk_stage_sample (lowering, self->layer, group, point);
  FkValue alpha = 0;
  FkValue share = group == FK_GROUP_CHROMA ? find_chroma_share (lowering, self, point)
                                           : find_share (lowering, self, point, &alpha);

  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (&stage->picture, group)) {
    pixel.v[c] = c == FK_ALPHA
        ? alpha
        : fk_ir_blend (b, pixel.v[c], fk_ir_scale (b, top.v[c], scale), share);
  }
  return pixel;
}

static FkStage *apply_over (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  FkStage *canvas = context->mix.stages[0];
  FkStage *layer = fk_stage_convert_for_video (context->mix.stages[1], context->mix.first, FALSE);

  layer = fk_stage_share (layer, 1, 1);
  Over *self = fk_stage_new (canvas, sizeof *self, sample_over, FK_BLEND_COST + layer->work.cost);
  FkWork work = layer->work;
  self->layer = layer;
  self->alpha = *fk_arg_get_numbers (context, call->args);
  work.cost = self->stage.work.cost;
  work.slots += canvas->work.slots;
  for (FkAxis axis = 0; axis < 2; axis++)
    work.period[axis] = fk_lcm (work.period[axis], canvas->work.period[axis]);
  self->stage.work = work;
  return &self->stage;
}

FkCall *fk_over_new_call (const char *alpha)
{
  static const FkParam params[] = { { "alpha", FK_PARAM_NUMBER }, { 0 } };
  static const FkOp op = { { "over" }, params, .apply = apply_over, .effects = FK_EFFECT_STABLE };
  g_autofree char *text = g_strconcat ("over:", alpha, NULL);
  g_autoptr (FkSyntax) syntax = fk_syntax_parse (text, -1, NULL);

  return fk_call_new (&op, syntax->ops, NULL, NULL);
}
