/* Ops that adjust a picture's levels: balance, gamma and window.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "ir/math.h"
#include "ops/contrast.h"
#include "ops/numbers.h"
#include "ops/precision.h"
#include "ops/rounding.h"
#include "ops/table.h"
#include "stage/channels.h"
#include "stage/element.h"
#include "stage/ranks.h"
#include "stage/scratch.h"
#include "stage/yuv.h"

/* videobalance adds brightness * 255 codes, of which white has 219. */
#define BRIGHTNESS_UNIT (255.0 / 219)
#define LEAST_GAMMA 0.01
#define MOST_GAMMA 100

typedef struct {
  FkScalar brightness, contrast, saturation, hue;
} Balance;

/* Luma becomes luma * @gain + @lift, and chroma turns by a matrix of @cosine and @sine. */
typedef struct {
  FkValue gain, lift, cosine, sine;
} Factors;

static Factors get_factors (FkLowering *lowering, const Balance *balance, double white)
{
  FkBuilder *b = lowering->b;
  FkValue saturation = fk_scalar_lower (lowering, &balance->saturation);
  FkValue angle = fk_ir_mul (b, fk_scalar_lower (lowering, &balance->hue), fk_ir_float (b, G_PI));

  return (Factors){ fk_scalar_lower (lowering, &balance->contrast),
    fk_ir_scale (b, fk_scalar_lower (lowering, &balance->brightness), BRIGHTNESS_UNIT * white),
    fk_ir_mul (b, fk_ir_cos (b, angle), saturation),
    fk_ir_mul (b, fk_ir_sin (b, angle), saturation) };
}

static void lower_balance (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const FkPicture *picture = &map->stage.picture;
  FkBuilder *b = lowering->b;
  Factors factors = get_factors (lowering, map->data, picture->white);

  if (picture->channels == 1) {
    pixel->v[0] = fk_ir_fma (b, pixel->v[0], factors.gain, factors.lift);
    return;
  }

  double to_yuv[3][3];
  fk_matrix_get_rows (picture->colorimetry.matrix, to_yuv);
  const double *luma = to_yuv[0], red = 2 * (1 - luma[0]), blue = 2 * (1 - luma[2]);
  const double from_u[] = { 0, -blue * luma[2] / luma[1], blue };
  const double from_v[] = { red, -red * luma[0] / luma[1], 0 };
  FkValue luma_excess = fk_ir_sub (b, factors.gain, factors.cosine);
  FkPixel in = *pixel;

  for (guint row = 0; row < 3; row++) {
    pixel->v[row] = factors.lift;
    for (guint c = 0; c < 3; c++) {
      FkValue turn = fk_ir_float (b, from_u[row] * to_yuv[2][c] - from_v[row] * to_yuv[1][c]);
      FkValue weight = row == c ? factors.cosine : fk_ir_float (b, 0);
      weight = fk_ir_fma (b, luma_excess, fk_ir_float (b, luma[c]), weight);
      weight = fk_ir_fma (b, factors.sine, turn, weight);
      pixel->v[row] = fk_ir_fma (b, in.v[c], weight, pixel->v[row]);
    }
  }
}

/* In YUV, each plane is adjusted on its own grid. */
typedef struct {
  FkStage stage;
  const Balance *balance;
} YuvBalance;

static FkPixel sample_yuv (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkBuilder *b = lowering->b;
  Factors factors =
      get_factors (lowering, ((const YuvBalance *) stage)->balance, stage->picture.yuv.luma_span);
  FkPixel pixel = fk_stage_sample (lowering, stage->source, group, point);
  FkValue u = pixel.v[1], v = pixel.v[2];

  if (group == FK_GROUP_MAIN) {
    pixel.v[0] = fk_ir_fma (b, pixel.v[0], factors.gain, factors.lift);
  } else {
    FkValue minus_sine = fk_ir_mul (b, factors.sine, fk_ir_float (b, -1));
    pixel.v[1] = fk_ir_fma (b, v, factors.sine, fk_ir_mul (b, u, factors.cosine));
    pixel.v[2] = fk_ir_fma (b, u, minus_sine, fk_ir_mul (b, v, factors.cosine));
  }
  return pixel;
}

static FkStage *balance_yuv (FkStage *source, const Balance *balance)
{
  YuvBalance *self = fk_stage_new (source, sizeof *self, sample_yuv, 3);
  self->balance = balance;
  self->stage.ignores_siting = TRUE;
  self->stage.picture.values.changes_colours = TRUE;
  return &self->stage;
}

/* Lets a resize before it put the chroma straight on the grid that is needed after it. */
static FkStage *convert_yuv (FkStage *stage, const FkGrid *grid)
{
  FkGrid pixels = fk_picture_get_grid (&stage->picture, FK_GROUP_MAIN);
  FkStage *source = fk_stage_regrid (stage->source, grid ? grid : &pixels);
  FkStage *balanced = balance_yuv (source, ((const YuvBalance *) stage)->balance);
  return grid ? balanced : fk_stage_to_rgb (balanced);
}

static FkStage *apply_balance (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  Balance *self = fk_graph_alloc (context->graph, sizeof *self);

  self->brightness = *fk_arg_get_numbers (context, fk_call_get (call, "brightness"));
  self->contrast = *fk_arg_get_numbers (context, fk_call_get (call, "contrast"));
  self->saturation = *fk_arg_get_numbers (context, fk_call_get (call, "saturation"));
  self->hue = *fk_arg_get_numbers (context, fk_call_get (call, "hue"));
  if (source->picture.space != FK_SPACE_YUV || source->picture.yuv.rounds_to_half)
    return fk_stage_recolour (fk_stage_to_gray_or_colour (source), lower_balance, self, 9);

  FkStage *stage = balance_yuv (source, self);
  stage->convert = convert_yuv;
  return stage;
}

/* The numbers of an op that passes a fourth channel through, unless it is given four. */
typedef struct {
  guint channels;
  const FkScalar *numbers[2];
  FkPrecision precision;
  gboolean stops_at_white;
  /* A window between percentiles has the samples on either side of each. */
  const FkRanks *ranks;
  FkLevels levels;
} PerColour;

static PerColour *get_per_colour (
    FkContext *context, const FkCall *call, FkStage **stage, GError **error)
{
  PerColour *self = fk_graph_alloc (context->graph, sizeof *self);
  guint most = 3;

  for (guint i = 0; i < MIN (call->n_args, G_N_ELEMENTS (self->numbers)); i++) {
    *stage = fk_arg_prepare (&call->args[i], *stage);
    most = MAX (most, call->args[i].leaves->len);
  }
  self->channels = MIN ((*stage)->picture.channels, most);
  for (guint i = 0; i < MIN (call->n_args, G_N_ELEMENTS (self->numbers)); i++) {
    self->numbers[i] = fk_arg_get_channels (context, &call->args[i], self->channels, error);
    if (!self->numbers[i])
      return NULL;
  }
  return self;
}

static void lower_gamma (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const PerColour *self = map->data;
  FkBuilder *b = lowering->b;
  FkValue one = fk_ir_float (b, 1);
  double from = map->stage.source->picture.white, white = map->stage.picture.white;

  for (guint c = 0; c < self->channels; c++) {
    FkValue gamma = fk_scalar_lower (lowering, &self->numbers[0][c]);
    gamma = fk_ir_clamp (b, gamma, LEAST_GAMMA, MOST_GAMMA);
    double share = MAX (fk_builder_get_facts (b, pixel->v[c])->high / from, 1);
    double most = MAX (white, from) * pow (share, 1 / fk_builder_get_facts (b, gamma)->low);
    FkValue raised = fk_ir_quick_power (b,
        self->stops_at_white ? fk_ir_clamp (b, pixel->v[c], 0, from) : pixel->v[c],
        (FkPower){ fk_ir_div (b, one, gamma), from, white, self->precision,
            map->stage.graph->schedule.target });
    /* A rough power is as close at 1 as anywhere. */
    pixel->v[c] = self->precision == FK_PRECISION_ROUGH
        ? raised
        : fk_ir_select (
              b, fk_ir_eq (b, gamma, one), fk_ir_max (b, pixel->v[c], fk_ir_float (b, 0)), raised);
    pixel->v[c] = fk_element_show_range (lowering, pixel->v[c], 0, most);
  }
}

static FkStage *apply_gamma (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  FkPrecision precision = fk_call_choose_gamma_precision (context, call);
  double white = source->picture.white;

  if (precision == FK_PRECISION_ROUGH && call->args[0].leaves->len <= 3)
    source = fk_stage_to_rgb_for_curve (source);
  PerColour *self = get_per_colour (context, call, &source, error);
  if (!self)
    return NULL;
  self->precision = precision;
  /* One clamp before the curve then serves in place of one before it and one after. */
  self->stops_at_white =
      precision == FK_PRECISION_ROUGH && fk_call_is_clamped_next (context, call, &source->picture);
  FkStage *stage = fk_stage_recolour (source, lower_gamma, self, 20 * self->channels);
  stage->picture.white = white;
  return stage;
}

/* Returns: where the percentile at @end of the window lies among the sorted samples */
static FkValue locate_percentile (
    FkLowering *lowering, const PerColour *self, guint c, guint end, FkValue n_pixels)
{
  FkBuilder *b = lowering->b;
  FkValue percent = fk_ir_clamp (b, fk_scalar_lower (lowering, &self->numbers[end][c]), 0, 100);
  FkValue last = fk_ir_to_float (b, fk_ir_affine (b, n_pixels, 1, -1));

  return fk_ir_mul (b, last, fk_ir_div (b, percent, fk_ir_float (b, 100)));
}

static FkValue find_rank (
    FkLowering *lowering, gconstpointer data, guint c, guint index, FkValue n_pixels)
{
  FkBuilder *b = lowering->b;
  FkValue below = fk_ir_floor (b, locate_percentile (lowering, data, c, index / 2, n_pixels));

  return fk_ir_affine (b, fk_ir_to_int (b, below), 1, (gint32) index % 2);
}

/* A percentile is interpolated between the two samples around it, as in NumPy. */
static FkValue lower_end (FkLowering *lowering, const FkMap *map, guint c, guint end, FkValue item)
{
  const PerColour *self = map->data;
  FkBuilder *b = lowering->b;
  FkValue samples[2];

  if (!self->ranks)
    return fk_scalar_lower (lowering, &self->numbers[end][c]);
  for (guint i = 0; i < 2; i++) {
    samples[i] = fk_ranks_read (lowering, self->ranks, c, 2 * end + i, item);
    if (self->levels.bits > 0)
      samples[i] = fk_levels_get_sample (b, self->levels, samples[i]);
  }
  FkValue place =
      locate_percentile (lowering, self, c, end, fk_stage_count_pixels (lowering, &map->stage));
  FkValue share = fk_ir_sub (b, place, fk_ir_floor (b, place));
  return fk_ir_fma (b, fk_ir_sub (b, samples[1], samples[0]), share, samples[0]);
}

static void lower_window (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const PerColour *self = map->data;
  const FkPicture *source = &map->stage.source->picture;
  FkBuilder *b = lowering->b;

  for (guint c = 0; c < self->channels; c++) {
    FkValue low = lower_end (lowering, map, c, 0, point.at[FK_AXIS_ITEM]);
    FkValue span = fk_ir_sub (b, lower_end (lowering, map, c, 1, point.at[FK_AXIS_ITEM]), low);
    /* A quotient, so that the top and the halves come out exactly. */
    FkValue raised = fk_ir_mul (b, fk_ir_sub (b, pixel->v[c], low), fk_ir_float (b, 255));
    pixel->v[c] = fk_ir_clamp (b, fk_ir_div (b, raised, span), 0, 255);
  }
  if (self->channels < source->channels)
    pixel->v[FK_ALPHA] = fk_ir_scale (b, pixel->v[FK_ALPHA], 255 / source->white);
}

static gboolean is_percentage (const FkScalar *number)
{
  return number->lower || (number->value >= 0 && number->value <= 100);
}

static FkStage *apply_window (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  gboolean has_percentiles = fk_call_get (call, "percentiles")->integer;
  PerColour *self = get_per_colour (context, call, &source, error);
  if (!self)
    return NULL;
  for (guint c = 0; c < self->channels; c++) {
    const FkScalar *low = &self->numbers[0][c], *high = &self->numbers[1][c];
    if (has_percentiles && (!is_percentage (low) || !is_percentage (high)))
      return fk_refuse (error, "a percentile is out of range; give numbers from 0 to 100");
    if (!low->lower && !high->lower && (float) low->value == (float) high->value)
      return fk_refuse (error, "\"lo\" equals \"hi\"; give a range, or use \"threshold\"");
  }

  if (has_percentiles) {
    source = fk_stage_share_twice (source);
    self->levels = fk_call_find_exact_levels (context, call, source);
    self->ranks =
        fk_ranks_find (&(FkRanking){ source, self->channels, self->levels, 4, find_rank, self });
  }

  FkStage *stage = fk_stage_recolour (source, lower_window, self, 8 * self->channels);
  stage->work.slots += has_percentiles;
  fk_picture_set_white (&stage->picture, 255);
  return stage;
}

const FkOp fk_level_ops[] = {
  { { "balance", "Adjust brightness, contrast, saturation and hue as videobalance does",
        "balance:contrast=1.2,saturation=1.5,hue=0.1" },
      FK_PARAMS ({ "brightness", FK_PARAM_NUMBER, .fallback = "0", .least = -1, .most = 1 },
          { "contrast", FK_PARAM_NUMBER, .fallback = "1", .most = 2 },
          { "saturation", FK_PARAM_NUMBER, .fallback = "1", .most = 2 },
          { "hue", FK_PARAM_NUMBER, .fallback = "0", .least = -1, .most = 1 }),
      .apply = apply_balance, .effects = FK_EFFECT_MILD },
  { { "gamma", "Give white * (v / white)^(1 / g), which brightens if g is above 1", "gamma:2.2" },
      FK_PARAMS ({ "g", FK_PARAM_NUMBERS, FK_PARAM_REQUIRED | FK_PARAM_REST, .least = LEAST_GAMMA,
          .most = MOST_GAMMA }),
      .apply = apply_gamma, .effects = FK_EFFECTS_OF_CURVE },
  { { "window", "Stretch lo..hi, or those percentiles, to 0..255, clamped; white becomes 255",
        "window:64,192" },
      FK_PARAMS ({ "lo", FK_PARAM_NUMBERS, FK_PARAM_REQUIRED },
          { "hi", FK_PARAM_NUMBERS, FK_PARAM_REQUIRED },
          { "percentiles", FK_PARAM_BOOLEAN, FK_PARAM_NAMED, "false" }),
      .apply = apply_window, .effects = FK_EFFECT_PER_SAMPLE },
  { { NULL } },
};
