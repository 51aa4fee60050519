/* The colour matrices as stages, and chroma moved from grid to grid.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/yuv.h"

#include <math.h>

#include "format/type.h"
#include "ir/fixed-point.h"
#include "stage/channels.h"
#include "stage/resample.h"
#include "stage/sizes.h"

/* With weights of so many binary places, a float holds the sums of whole RGB exactly. Those of
 * chroma are averaged first, which takes up to three places more. */
#define LUMA_WEIGHT_BITS 15
#define CHROMA_WEIGHT_BITS 13
/* A sum of products that are all coarser than this is then never halfway between two codes. */
#define TIE_BREAKER 0x1p-16
/* The terms of a pixel are red less green, blue less green, green, red and blue. */
#define N_TERMS 5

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

typedef struct {
  FkStage stage;
  double red_from_v, green_from_u, green_from_v, blue_from_u;
  gboolean reads_record; /* Those come with each frame, so that one code serves every matrix. */
} ToRgb;

/* Returns: @sum plus @x times @weight, in the arithmetic that the source asks for */
static FkValue add_product (
    FkLowering *lowering, const ToRgb *self, FkValue sum, FkValue x, const double *weight)
{
  FkBuilder *b = lowering->b;

  if (self->stage.source->picture.yuv.rgb_rounding)
    return fk_fixed_add_product (b, sum, x, *weight);
  return fk_ir_fma (b, x,
      self->reads_record ? fk_size_get_float (lowering, weight) : fk_ir_float (b, *weight), sum);
}

/* A sum in fixed point that is to be a byte starts at a half, so that its whole part is nearest. */
static FkValue begin_sum (FkBuilder *b, const FkPicture *picture, FkValue luma)
{
  if (!picture->yuv.rgb_rounding)
    return scale_luma (b, picture, luma);
  FkValue start = fk_fixed_begin (b, picture->yuv.rgb_rounding == FK_RGB_TO_BYTES ? 0.5 : 0);
  return fk_fixed_add_product (b, start, luma, picture->white / picture->yuv.luma_span);
}

static FkValue finish_sum (FkBuilder *b, const FkPicture *picture, FkValue sum)
{
  if (picture->yuv.rgb_rounding == FK_RGB_TO_BYTES)
    return fk_ir_to_float (b, fk_fixed_floor_to_byte (b, sum));
  return picture->yuv.rgb_rounding ? fk_fixed_clamp (b, sum, picture->white)
                                   : finish_channel (b, picture, sum);
}

/* @yuv is the picture of the stage's source, with the white that the result is to have. */
static FkPixel convert_to_rgb (
    FkLowering *lowering, FkStage *stage, const FkPicture *yuv, FkPoint point)
{
  const ToRgb *self = (const ToRgb *) stage;
  FkBuilder *b = lowering->b;
  FkPixel pixel = fk_stage_sample (lowering, stage->source, FK_GROUP_MAIN, point);
  FkPixel chroma = fk_stage_sample (lowering, stage->source, FK_GROUP_CHROMA, point);
  FkValue y = begin_sum (b, yuv, pixel.v[0]), u = chroma.v[1], v = chroma.v[2];

  pixel.v[0] = add_product (lowering, self, y, v, &self->red_from_v);
  pixel.v[1] = add_product (lowering, self, y, u, &self->green_from_u);
  pixel.v[1] = add_product (lowering, self, pixel.v[1], v, &self->green_from_v);
  pixel.v[2] = add_product (lowering, self, y, u, &self->blue_from_u);
  for (guint c = 0; c < 3; c++)
    pixel.v[c] = finish_sum (b, yuv, pixel.v[c]);
  if (stage->picture.channels == 4)
    pixel.v[FK_ALPHA] = fk_picture_get_alpha (b, yuv, &pixel);
  return pixel;
}

static FkPixel sample_rgb (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  return convert_to_rgb (lowering, stage, &stage->source->picture, point);
}

static FkPixel sample_unit_rgb (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkPicture yuv = stage->source->picture;

  yuv.white = 1;
  return convert_to_rgb (lowering, stage, &yuv, point);
}

static void leave_yuv (FkPicture *picture, guint channels)
{
  picture->space = FK_SPACE_CHANNELS;
  picture->yuv.is_resampled = picture->yuv.rounds_to_half = FALSE;
  picture->yuv.rgb_rounding = FK_RGB_UNROUNDED;
  fk_picture_set_channels (picture, channels);
}

static FkStage *new_rgb (FkStage *yuv, FkSampleFunc *sample, double white)
{
  FkGrid pixels = fk_picture_get_grid (&yuv->picture, FK_GROUP_MAIN);
  ToRgb *self = fk_stage_new (fk_stage_regrid (yuv, &pixels), sizeof *self, sample, 12);
  FkPicture *picture = &self->stage.picture;
  FkLumaWeights weights = fk_matrix_get_weights (picture->colorimetry.matrix);
  double green = 1 - weights.red - weights.blue, unit = white / picture->yuv.chroma_span;

  self->red_from_v = 2 * (1 - weights.red) * unit;
  self->blue_from_u = 2 * (1 - weights.blue) * unit;
  self->green_from_u = -self->blue_from_u * weights.blue / green;
  self->green_from_v = -self->red_from_v * weights.red / green;
  /* A resize that is yet to come needs the range facts that constants give. */
  self->reads_record = yuv->graph->schedule.is_for_lists && picture->yuv.is_resampled;
  fk_graph_note_choice (yuv->graph, self->reads_record);
  leave_yuv (picture, picture->channels);
  picture->white = white;
  return &self->stage;
}

FkStage *fk_stage_to_rgb (FkStage *stage)
{
  return fk_stage_ask_to_convert (stage, NULL) ?: new_rgb (stage, sample_rgb, stage->picture.white);
}

FkStage *fk_stage_to_rgb_for_curve (FkStage *stage)
{
  const FkPicture *yuv = &stage->picture;

  if (stage->make_white_one)
    return stage->make_white_one (stage);
  if (yuv->space != FK_SPACE_YUV || yuv->has_alpha || yuv->channels != 3 || yuv->yuv.rgb_rounding ||
      yuv->yuv.rounds_to_half)
    return stage;

  return fk_stage_ask_to_convert (stage, NULL) ?: new_rgb (stage, sample_unit_rgb, 1);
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

/* Fills @weights with those of red less green, of blue less green, and of green, for place @c. Gray
 * then has no chroma at all. */
static void find_weights (const FkPicture *picture, guint c, double weights[3])
{
  double rows[3][3],
      unit = (c == 0 ? picture->yuv.luma_span : picture->yuv.chroma_span) / picture->white;

  fk_matrix_get_rows (picture->colorimetry.matrix, rows);
  weights[0] = rows[c][0] * unit;
  weights[1] = rows[c][2] * unit;
  weights[2] = c == 0 ? unit : 0;
}

/* find_weights() has the weights of the first three @terms. Chroma needs only the first two. */
static FkValue weigh_terms (
    FkBuilder *b, const FkPicture *picture, guint c, const FkValue terms[N_TERMS])
{
  double weights[3];

  find_weights (picture, c, weights);
  FkValue sum = fk_ir_mul (b, terms[0], fk_ir_float (b, weights[0]));
  for (guint i = 1; i < (c == 0 ? 3 : 2); i++)
    sum = fk_ir_fma (b, terms[i], fk_ir_float (b, weights[i]), sum);
  return sum;
}

/* Rounds the weights of red, green and blue to @bits binary places. Their sum is rounded alike, by
 * a step in the weight that this moves least. */
static void round_weights (double weights[3], int bits)
{
  double rest = round (ldexp (weights[0] + weights[1] + weights[2], bits)), errors[3];
  guint nearest = 0;

  for (guint i = 0; i < 3; i++) {
    double count = round (ldexp (weights[i], bits));
    errors[i] = ldexp (weights[i], bits) - count;
    weights[i] = ldexp (count, -bits);
    rest -= count;
  }
  for (guint i = 1; i < 3; i++)
    nearest = errors[i] * rest > errors[nearest] * rest ? i : nearest;
  weights[nearest] += ldexp (rest, -bits);
}

static FkValue add_products (
    FkBuilder *b, double start, const FkValue *values, const double *weights, guint count)
{
  FkValue sum = fk_ir_float (b, start);

  for (guint i = 0; i < count; i++)
    sum = fk_ir_fma (b, values[i], fk_ir_float (b, weights[i]), sum);
  return sum;
}

static gint32 get_zero_code (const FkPicture *picture, guint c)
{
  return c > 0 ? 128 : picture->yuv.luma_span < G_MAXUINT8 ? 16 : 0;
}

/* These two do what weigh_terms() does in fixed point, and round to a code of 8 bits. The first
 * rounds only the weights, which suits the dot products of interleaved bytes. */
static FkValue weigh_pixel_to_byte (
    FkBuilder *b, const FkPicture *picture, guint c, const FkValue terms[N_TERMS])
{
  gint32 zero = get_zero_code (picture, c);
  const FkValue rgb[] = { terms[3], terms[2], terms[4] };
  double of_terms[3];

  find_weights (picture, c, of_terms);
  double weights[] = { of_terms[0], of_terms[2] - of_terms[0] - of_terms[1], of_terms[1] };
  round_weights (weights, c > 0 ? CHROMA_WEIGHT_BITS : LUMA_WEIGHT_BITS);
  FkValue sum = c > 0
      ? add_products (b, zero + TIE_BREAKER, terms, (const double[]){ weights[0], weights[2] }, 2)
      : add_products (b, zero + TIE_BREAKER, rgb, weights, 3);
  return fk_ir_to_float (b, fk_ir_affine (b, fk_ir_to_unsigned (b, sum, 8), 1, -zero));
}

/* The second rounds each product, so that samples which lie apart stay in 16 bits. */
static FkValue weigh_planes_to_byte (
    FkBuilder *b, const FkPicture *picture, guint c, const FkValue terms[N_TERMS])
{
  gint32 zero = get_zero_code (picture, c);
  FkValue sum = fk_fixed_begin (b, zero + 0.5);
  double weights[3];

  find_weights (picture, c, weights);
  for (guint i = 0; i < (c == 0 ? 3 : 2); i++)
    sum = fk_fixed_add_product (b, sum, terms[i], weights[i]);
  return fk_ir_to_float (b, fk_ir_affine (b, fk_fixed_floor_to_byte (b, sum), 1, -zero));
}

static void find_terms (FkBuilder *b, const FkValue rgb[3], FkValue terms[N_TERMS])
{
  terms[0] = fk_ir_sub (b, rgb[0], rgb[1]);
  terms[1] = fk_ir_sub (b, rgb[2], rgb[1]);
  terms[2] = rgb[1];
  terms[3] = rgb[0];
  terms[4] = rgb[2];
}

FkValue fk_picture_encode_rgb (
    FkBuilder *b, const FkPicture *picture, guint c, const FkValue rgb[3])
{
  FkValue terms[N_TERMS];

  find_terms (b, rgb, terms);
  return weigh_terms (b, picture, c, terms);
}

typedef FkValue WeighFunc (
    FkBuilder *b, const FkPicture *picture, guint c, const FkValue terms[N_TERMS]);

typedef struct {
  FkStage stage;
  WeighFunc *weigh[FK_N_GROUPS];
} ToYuv;

static FkPixel sample_yuv (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkPixel pixel = fk_stage_sample (lowering, stage->source, FK_GROUP_MAIN, point);
  FkValue rgb[3], terms[N_TERMS];

  for (guint c = 0; c < 3; c++)
    rgb[c] = fk_ir_clamp (lowering->b, pixel.v[c], 0, stage->picture.white);
  find_terms (lowering->b, rgb, terms);
  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (&stage->picture, group) & ~(1u << FK_ALPHA))
    pixel.v[c] = ((const ToYuv *) stage)->weigh[group](lowering->b, &stage->picture, c, terms);
  return pixel;
}

FkStage *fk_stage_to_yuv (FkStage *stage, FkMatrix matrix, double luma_span, double chroma_span)
{
  ToYuv *self = fk_stage_new (stage, sizeof *self, sample_yuv, 15);
  FkPicture *picture = &self->stage.picture;

  self->weigh[FK_GROUP_MAIN] = self->weigh[FK_GROUP_CHROMA] = weigh_terms;
  self->stage.work.groups_share_work = TRUE;
  picture->space = FK_SPACE_YUV;
  picture->colorimetry.matrix = matrix;
  picture->yuv.chroma = fk_picture_get_grid (picture, FK_GROUP_MAIN);
  picture->yuv.luma_span = luma_span;
  picture->yuv.chroma_span = chroma_span;
  return &self->stage;
}

static FkValue pass_term (
    FkBuilder *b, const FkPicture *picture, guint c, const FkValue terms[N_TERMS])
{
  return terms[c - 1];
}

static FkPixel sample_weighed (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkPixel pixel = fk_stage_sample (lowering, stage->source, group, point);
  const FkValue terms[N_TERMS] = { pixel.v[1], pixel.v[2] };

  for (guint c = 1; group == FK_GROUP_CHROMA && c < 3; c++)
    pixel.v[c] = ((const ToYuv *) stage)->weigh[group](lowering->b, &stage->picture, c, terms);
  return pixel;
}

/* The terms of chroma are averaged first, which leaves fewer samples to weigh. */
static FkStage *convert_codes (FkStage *stage, const FkGrid *grid)
{
  const ToYuv *self = (const ToYuv *) stage;
  const FkPicture *picture = &stage->picture;
  if (!grid)
    return NULL;

  ToYuv *terms = (ToYuv *) fk_stage_to_yuv (
      stage->source, picture->colorimetry.matrix, picture->yuv.luma_span, picture->yuv.chroma_span);
  terms->weigh[FK_GROUP_MAIN] = self->weigh[FK_GROUP_MAIN];
  terms->weigh[FK_GROUP_CHROMA] = pass_term;
  ToYuv *weighed = fk_stage_new (
      fk_stage_resample_chroma (&terms->stage, grid), sizeof *weighed, sample_weighed, 0);
  weighed->weigh[FK_GROUP_CHROMA] = self->weigh[FK_GROUP_CHROMA];
  return &weighed->stage;
}

FkStage *fk_stage_to_yuv_codes (
    FkStage *stage, FkMatrix matrix, double luma_span, double chroma_span)
{
  ToYuv *self = (ToYuv *) fk_stage_to_yuv (stage, matrix, luma_span, chroma_span);

  /* The caller may average chroma by alpha, which must come before it is rounded. */
  if (stage->picture.values.has_void_colours && stage->picture.has_alpha)
    return &self->stage;
  self->stage.convert = convert_codes;
  if (stage->picture.white == G_MAXUINT8 && luma_span <= G_MAXUINT8)
    self->weigh[FK_GROUP_MAIN] = self->weigh[FK_GROUP_CHROMA] =
        stage->picture.values.has_unpacked_input ? weigh_planes_to_byte : weigh_pixel_to_byte;
  return &self->stage;
}

static FkValue add_gray (FkBuilder *b, double start, const FkValue rgb[3])
{
  double rows[3][3];

  fk_matrix_get_rows (FK_MATRIX_BT601, rows);
  round_weights (rows[0], LUMA_WEIGHT_BITS);
  return add_products (b, start, rgb, rows[0], 3);
}

static void weigh_gray (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  pixel->v[0] = add_gray (lowering->b, -0.0, pixel->v);
}

static void weigh_gray_byte (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  FkBuilder *b = lowering->b;
  pixel->v[0] = fk_ir_to_float (b, fk_ir_to_unsigned (b, add_gray (b, TIE_BREAKER, pixel->v), 8));
}

static FkStage *map_to_gray (FkStage *stage, FkMapFunc *weigh)
{
  if (stage->picture.channels == 1)
    return stage;

  stage = fk_stage_map (fk_stage_to_colour (stage), weigh, NULL, 3);
  stage->picture.channels = 1;
  stage->picture.colours[0] = 0;
  return stage;
}

FkStage *fk_stage_to_gray_codes (FkStage *stage, guint depth)
{
  return depth > 8 ? fk_stage_to_gray (stage) : map_to_gray (stage, weigh_gray);
}

FkStage *fk_stage_to_gray_bytes (FkStage *stage)
{
  return map_to_gray (stage, weigh_gray_byte);
}
