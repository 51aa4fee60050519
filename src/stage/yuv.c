/* The colour matrices as stages, and chroma moved from grid to grid.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/yuv.h"

#include <math.h>

#include "format/type.h"
#include "stage/channels.h"
#include "stage/resample.h"

/* With weights of so many binary places, a float holds the luma of whole RGB exactly, and also the
 * mean of chroma over eight parts. They are off by at most 0.02 and 0.07 of a level. */
#define LUMA_WEIGHT_BITS 15
#define CHROMA_WEIGHT_BITS 12

static gboolean serves (const FkGrid *have, const FkGrid *want)
{
  for (FkAxis axis = 0; axis < 2; axis++) {
    const FkGridAxis *x = &have->axes[axis], *y = &want->axes[axis];
    if (x->step != y->step || x->origin != y->origin || x->count < y->count)
      return FALSE;
  }
  return TRUE;
}

FkStage *fk_stage_regrid (FkStage *stage, const FkGrid *grid)
{
  if (serves (&stage->picture.yuv.chroma, grid))
    return stage;
  FkStage *converted = fk_stage_ask_to_convert (stage, grid);
  return converted ? converted : fk_stage_resample_chroma (stage, grid);
}

/* One multiply serves where it takes the code of white to white exactly. */
static FkValue scale_luma (FkBuilder *b, const FkPicture *picture, FkValue luma)
{
  double factor = picture->white / picture->yuv.luma_span;
  if ((float) picture->yuv.luma_span * (float) factor == (float) picture->white)
    return fk_ir_mul (b, luma, fk_ir_float (b, factor));
  return fk_ir_scale (b, luma, factor);
}

static FkValue finish_channel (FkBuilder *b, const FkPicture *picture, FkValue value)
{
  value = fk_ir_clamp (b, value, 0, picture->white);
  return picture->yuv.rounds_to_half ? fk_type_round (b, FK_TYPE_HALF, value) : value;
}

static FkPixel sample_rgb (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const FkPicture *yuv = &stage->source->picture;
  FkBuilder *b = lowering->b;
  FkPixel pixel = fk_stage_sample (lowering, stage->source, FK_GROUP_MAIN, point);
  FkPixel chroma = fk_stage_sample (lowering, stage->source, FK_GROUP_CHROMA, point);
  FkLumaWeights weights = fk_matrix_get_weights (yuv->colorimetry.matrix);
  double green = 1 - weights.red - weights.blue, unit = yuv->white / yuv->yuv.chroma_span;
  double red_from_v = 2 * (1 - weights.red) * unit, blue_from_u = 2 * (1 - weights.blue) * unit;
  FkValue y = scale_luma (b, yuv, pixel.v[0]), u = chroma.v[1], v = chroma.v[2];

  pixel.v[0] = fk_ir_fma (b, v, fk_ir_float (b, red_from_v), y);
  pixel.v[1] = fk_ir_fma (b, u, fk_ir_float (b, -blue_from_u * weights.blue / green), y);
  pixel.v[1] = fk_ir_fma (b, v, fk_ir_float (b, -red_from_v * weights.red / green), pixel.v[1]);
  pixel.v[2] = fk_ir_fma (b, u, fk_ir_float (b, blue_from_u), y);
  for (guint c = 0; c < 3; c++)
    pixel.v[c] = finish_channel (b, yuv, pixel.v[c]);
  if (stage->picture.channels == 4)
    pixel.v[FK_ALPHA] = fk_picture_get_alpha (b, yuv, &pixel);
  return pixel;
}

static void leave_yuv (FkPicture *picture, guint channels)
{
  picture->space = FK_SPACE_CHANNELS;
  picture->yuv.is_resampled = picture->yuv.rounds_to_half = FALSE;
  fk_picture_set_channels (picture, channels);
}

FkStage *fk_stage_to_rgb (FkStage *stage)
{
  FkStage *converted = fk_stage_ask_to_convert (stage, NULL);
  if (converted)
    return converted;

  FkGrid pixels = fk_picture_get_grid (&stage->picture, FK_GROUP_MAIN);
  FkStage *rgb = fk_stage_new (fk_stage_regrid (stage, &pixels), sizeof *rgb, sample_rgb, 12);
  leave_yuv (&rgb->picture, rgb->picture.channels);
  return rgb;
}

static FkPixel sample_luma (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const FkPicture *yuv = &stage->source->picture;
  FkPixel pixel = fk_stage_sample (lowering, stage->source, FK_GROUP_MAIN, point);
  pixel.v[0] = finish_channel (lowering->b, yuv, scale_luma (lowering->b, yuv, pixel.v[0]));
  return pixel;
}

FkStage *fk_stage_take_luma (FkStage *stage)
{
  FkStage *luma = fk_stage_new (stage, sizeof *luma, sample_luma, 3);
  leave_yuv (&luma->picture, 1);
  return luma;
}

/* A weight of zero @bits stays as it is. */
static FkValue get_weight (FkBuilder *b, double weight, int bits)
{
  return fk_ir_float (b, bits ? ldexp (round (ldexp (weight, bits)), -bits) : weight);
}

/* Both forms start from differences, so that gray has no chroma at all. */
static FkValue encode_rgb (
    FkBuilder *b, const FkPicture *picture, guint c, const FkValue rgb[3], int bits)
{
  double rows[3][3],
      unit = (c == 0 ? picture->yuv.luma_span : picture->yuv.chroma_span) / picture->white;
  fk_matrix_get_rows (picture->colorimetry.matrix, rows);

  FkValue red = fk_ir_sub (b, rgb[0], rgb[1]), blue = fk_ir_sub (b, rgb[2], rgb[1]);
  FkValue sum = fk_ir_mul (b, red, get_weight (b, rows[c][0] * unit, bits));
  sum = fk_ir_fma (b, blue, get_weight (b, rows[c][2] * unit, bits), sum);
  return c == 0 ? fk_ir_fma (b, rgb[1], get_weight (b, unit, bits), sum) : sum;
}

FkValue fk_picture_encode_rgb (
    FkBuilder *b, const FkPicture *picture, guint c, const FkValue rgb[3])
{
  return encode_rgb (b, picture, c, rgb, 0);
}

typedef struct {
  FkStage stage;
  int weight_bits[FK_N_GROUPS];
} ToYuv;

static FkPixel sample_yuv (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkPixel pixel = fk_stage_sample (lowering, stage->source, FK_GROUP_MAIN, point);
  int bits = ((const ToYuv *) stage)->weight_bits[group];
  FkValue rgb[3];

  for (guint c = 0; c < 3; c++)
    rgb[c] = fk_ir_clamp (lowering->b, pixel.v[c], 0, stage->picture.white);
  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (&stage->picture, group) & ~(1u << FK_ALPHA))
    pixel.v[c] = encode_rgb (lowering->b, &stage->picture, c, rgb, bits);
  return pixel;
}

FkStage *fk_stage_to_yuv (FkStage *stage, FkMatrix matrix, double luma_span, double chroma_span)
{
  FkStage *yuv = fk_stage_new (stage, sizeof (ToYuv), sample_yuv, 15);
  FkPicture *picture = &yuv->picture;

  yuv->work.groups_share_work = TRUE;
  picture->space = FK_SPACE_YUV;
  picture->colorimetry.matrix = matrix;
  picture->yuv.chroma = fk_picture_get_grid (picture, FK_GROUP_MAIN);
  picture->yuv.luma_span = luma_span;
  picture->yuv.chroma_span = chroma_span;
  return yuv;
}

FkStage *fk_stage_to_yuv_codes (
    FkStage *stage, FkMatrix matrix, double luma_span, double chroma_span)
{
  ToYuv *self = (ToYuv *) fk_stage_to_yuv (stage, matrix, luma_span, chroma_span);

  if (stage->picture.white == G_MAXUINT8 && luma_span <= G_MAXUINT8) {
    self->weight_bits[FK_GROUP_MAIN] = LUMA_WEIGHT_BITS;
    self->weight_bits[FK_GROUP_CHROMA] = CHROMA_WEIGHT_BITS;
  }
  return &self->stage;
}

static void weigh_gray (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  FkLumaWeights weights = fk_matrix_get_weights (FK_MATRIX_BT601);
  FkBuilder *b = lowering->b;
  FkValue red = get_weight (b, weights.red, LUMA_WEIGHT_BITS);
  FkValue blue = get_weight (b, weights.blue, LUMA_WEIGHT_BITS);
  FkValue green = fk_ir_sub (b, fk_ir_sub (b, fk_ir_float (b, 1), red), blue);

  pixel->v[0] = fk_ir_fma (b, pixel->v[1], green, fk_ir_mul (b, pixel->v[0], red));
  pixel->v[0] = fk_ir_fma (b, pixel->v[2], blue, pixel->v[0]);
}

FkStage *fk_stage_to_gray_codes (FkStage *stage, guint depth)
{
  if (stage->picture.channels == 1 || depth > 8)
    return fk_stage_to_gray (stage);

  stage = fk_stage_map (fk_stage_to_colour (stage), weigh_gray, NULL, 3);
  stage->picture.channels = 1;
  return stage;
}
