/* Ops that mix channels, or know which colour each is.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "ops/numbers.h"
#include "ops/precision.h"
#include "ops/rounding.h"
#include "ops/table.h"
#include "stage/channels.h"
#include "stage/yuv.h"

static const char colour_letters[] = "rgba";

static gboolean check_swizzle (const FkCall *call, FkTraits *traits, GError **error)
{
  const char *order = fk_call_get (call, "order")->text;
  gsize length = strlen (order);

  if (length >= 1 && length <= 4 && strspn (order, "rgbaRGBA01") == length)
    return TRUE;
  return fk_fail (error, FK_ERROR_ARGUMENT,
      "\"%s\" is no order of channels; give one to four of r, g, b, a, 0 and 1, as in bgr", order);
}

static void lower_swizzle (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const FkPicture *source = &map->stage.source->picture;
  const char *order = map->data;
  FkPixel in = *pixel;

  for (guint c = 0; order[c]; c++) {
    char letter = g_ascii_tolower (order[c]);
    if (g_ascii_isdigit (letter))
      pixel->v[c] = fk_ir_float (lowering->b, letter == '1' ? source->white : 0);
    else if (letter == 'a')
      pixel->v[c] = fk_picture_get_alpha (lowering->b, source, &in);
    else
      pixel->v[c] = in.v[strchr (colour_letters, letter) - colour_letters];
  }
}

static FkStage *apply_swizzle (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const char *order = fk_call_get (call, "order")->text;

  source = fk_stage_to_colour (source);
  FkStage *stage = fk_stage_recolour (source, lower_swizzle, order, 0);
  FkPicture *picture = &stage->picture;
  fk_picture_set_channels (picture, (guint) strlen (order));
  for (guint c = 0; order[c]; c++) {
    const char *letter = strchr (colour_letters, g_ascii_tolower (order[c]));
    picture->colours[c] = letter ? source->picture.colours[letter - colour_letters] : '\0';
  }
  picture->made_alpha |= picture->channels == 4 && g_ascii_tolower (order[FK_ALPHA]) != 'a';
  return stage;
}

static FkStage *weigh_gray (FkContext *context, const FkCall *call, FkStage *source)
{
  if (fk_call_ends_in_bytes (context, call, &source->picture))
    return fk_stage_to_gray_bytes (source);
  if (fk_call_choose_filter_precision (context, call) == FK_PRECISION_ROUGH)
    return fk_stage_to_gray_codes (source, 8);
  return fk_stage_to_gray (source);
}

static FkStage *apply_gray (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  if (source->picture.space == FK_SPACE_MOSAIC)
    source = fk_stage_to_colour (source);
  gboolean takes_luma =
      fk_call_get (call, "luma")->integer && source->picture.space == FK_SPACE_YUV;
  FkStage *stage = fk_stage_relabel (
      takes_luma ? fk_stage_take_luma (source) : weigh_gray (context, call, source));
  stage->picture.values.changes_colours = TRUE;
  return stage;
}

typedef struct {
  guint rows, columns;
  const FkScalar *weights, *offsets;
  double gain;
} Matrix;

static void lower_matrix (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const Matrix *matrix = map->data;
  FkBuilder *b = lowering->b;
  FkPixel in = *pixel;

  in.v[FK_ALPHA] = fk_picture_get_alpha (b, &map->stage.source->picture, pixel);
  for (guint row = 0; row < matrix->rows; row++) {
    FkValue sum = fk_ir_scale (b, fk_scalar_lower (lowering, &matrix->offsets[row]), matrix->gain);
    for (guint c = 0; c < matrix->columns; c++) {
      FkValue weight = fk_scalar_lower (lowering, &matrix->weights[row * matrix->columns + c]);
      sum = fk_ir_fma (b, in.v[c], fk_ir_scale (b, weight, matrix->gain), sum);
    }
    pixel->v[row] = sum;
  }
}

static FkStage *make_white_one (FkStage *stage)
{
  Matrix *matrix = fk_graph_alloc (stage->graph, sizeof *matrix);

  *matrix = *(const Matrix *) ((FkMap *) stage)->data;
  matrix->gain = 1 / stage->picture.white;
  FkStage *scaled =
      fk_stage_recolour (stage->source, lower_matrix, matrix, matrix->rows * matrix->columns);
  scaled->origin = stage->origin;
  scaled->picture = stage->picture;
  scaled->picture.white = 1;
  return scaled;
}

static FkStage *apply_matrix (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkArg *rows = fk_call_get (call, "rows");
  Matrix *matrix = fk_graph_alloc (context->graph, sizeof *matrix);
  guint count = rows->leaves->len;

  source = fk_arg_prepare (rows, source);
  guint channels = source->picture.channels;
  matrix->columns = rows->rows ? count / rows->rows : channels == 4 && count == 9 ? 3 : channels;
  matrix->rows = count / matrix->columns;

  /* A colour matrix may leave alpha out, or take in one that rides along. */
  gboolean fits =
      matrix->columns == channels || (MIN (matrix->columns, channels) == 3 && matrix->columns <= 4);
  if (!fits || count % matrix->columns != 0 || matrix->rows > 4) {
    return fk_refuse (error, "these %u numbers do not fit %u channels; give one to four rows of %u",
        count, channels, channels);
  }
  matrix->gain = 1;
  matrix->weights = fk_arg_get_numbers (context, rows);
  matrix->offsets =
      fk_arg_get_channels (context, fk_call_get (call, "offset"), matrix->rows, error);
  if (!matrix->offsets)
    return NULL;

  FkStage *stage = fk_stage_recolour (source, lower_matrix, matrix, count);
  gboolean passes_alpha = channels == 4 && matrix->columns == 3 && matrix->rows == 3;
  fk_picture_set_channels (&stage->picture, passes_alpha ? 4 : matrix->rows);
  memcpy (stage->picture.colours, colour_letters, sizeof stage->picture.colours);
  stage->picture.made_alpha |= matrix->rows == 4;
  if (stage->picture.channels == 3 && !stage->picture.has_alpha)
    stage->make_white_one = make_white_one;
  return stage;
}

typedef struct {
  guint channels;
  FkScalar mean[4], std[4], scale[4];
} Normalization;

/* The means, then the standard deviations, of R, G and B. */
static const double presets[][2][3] = {
  { { 0.485, 0.456, 0.406 }, { 0.229, 0.224, 0.225 } },
  { { 0.48145466, 0.4578275, 0.40821073 }, { 0.26862954, 0.26130258, 0.27577711 } },
};

/* Both quotients are the same for every pixel, which leaves one fma. */
static void lower_normalize (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const Normalization *self = map->data;
  FkBuilder *b = lowering->b;

  for (guint c = 0; c < self->channels; c++) {
    FkValue std = fk_scalar_lower (lowering, &self->std[c]);
    FkValue slope = fk_ir_div (b, fk_scalar_lower (lowering, &self->scale[c]), std);
    FkValue shift = fk_ir_div (b, fk_scalar_lower (lowering, &self->mean[c]), std);
    pixel->v[c] = fk_ir_fma (b, pixel->v[c], slope, fk_ir_sub (b, fk_ir_float (b, 0), shift));
  }
}

static gboolean check_normalize (const FkCall *call, FkTraits *traits, GError **error)
{
  gboolean has_numbers =
      fk_call_get (call, "mean")->is_given || fk_call_get (call, "std")->is_given;

  if (fk_call_get (call, "preset")->is_given != has_numbers)
    return TRUE;
  return fk_fail (error, FK_ERROR_ARGUMENT,
      "it needs either a preset or numbers; write imagenet, clip, or mean=(...),std=(...)");
}

static gboolean take_preset (
    Normalization *self, guint preset, const FkPicture *picture, GError **error)
{
  self->channels = MIN (picture->channels, 3);
  for (guint c = 0; c < self->channels; c++) {
    const char *letter = memchr (colour_letters, picture->colours[c], 3);
    if (!letter) {
      return fk_fail (error, FK_ERROR_ARGUMENT,
          "the preset is for red, green and blue channels, and channel %u is none of "
          "those; give mean= and std=, or put cvt:float3 before it",
          c + 1);
    }
    self->mean[c].value = presets[preset][0][letter - colour_letters];
    self->std[c].value = presets[preset][1][letter - colour_letters];
  }
  return TRUE;
}

static gboolean take_numbers (
    FkContext *context, const FkArg *arg, guint channels, FkScalar numbers[4], GError **error)
{
  const FkScalar *given = fk_arg_get_channels (context, arg, channels, error);
  if (given)
    memcpy (numbers, given, 4 * sizeof *given);
  return given != NULL;
}

/* Both mistakes give a tensor that a model takes without complaint. */
static gboolean check_scale (const Normalization *self, const FkPicture *picture, GError **error)
{
  char digits[G_ASCII_DTOSTR_BUF_SIZE];

  for (guint c = 0; c < self->channels; c++) {
    if ((!self->mean[c].lower && self->mean[c].value > 1) ||
        (!self->std[c].lower && self->std[c].value > 1)) {
      return fk_fail (error, FK_ERROR_ARGUMENT,
          "a mean or std above 1 does not fit values that are first divided by white; "
          "write scale=1 if these are meant for the values as they are");
    }
  }
  if (picture->values.gain > 1.0 / 127 * (1 + 1e-9))
    return TRUE;
  double fitting = picture->values.gain > 0 ? 1 / (picture->values.gain * picture->white) : 1;
  return fk_fail (error, FK_ERROR_ARGUMENT,
      "the values were already scaled down, and it would divide them by white again; "
      "remove the earlier mul or div, or write scale=%s",
      g_ascii_formatd (digits, sizeof digits, "%.6g", fitting));
}

static FkStage *apply_normalize (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkArg *preset = fk_call_get (call, "preset"), *scale = fk_call_get (call, "scale");
  const FkArg *mean = fk_call_get (call, "mean"), *std = fk_call_get (call, "std");
  Normalization *self = fk_graph_alloc (context->graph, sizeof *self);

  if (preset->is_given && source->picture.space == FK_SPACE_MOSAIC)
    source = fk_stage_to_colour (source);
  source = fk_arg_prepare (mean, fk_arg_prepare (std, source));
  self->channels = source->picture.channels;
  if (preset->is_given ? !take_preset (self, (guint) preset->integer, &source->picture, error)
                       : !take_numbers (context, mean, self->channels, self->mean, error) ||
              !take_numbers (context, std, self->channels, self->std, error))
    return NULL;

  for (guint c = 0; c < self->channels; c++) {
    self->scale[c].value = 1 / source->picture.white;
    if (!self->std[c].lower && self->std[c].value == 0)
      return fk_refuse (error, "a std of 0 would divide by zero; give one above 0");
  }
  if (scale->is_given ? !take_numbers (context, scale, self->channels, self->scale, error)
                      : !check_scale (self, &source->picture, error))
    return NULL;

  return fk_stage_recolour (source, lower_normalize, self, self->channels);
}

const FkOp fk_channel_ops[] = {
  { { "swizzle", "Pick and reorder channels: r, g, b, a, 0, and 1 for white", "swizzle:bgr" },
      FK_PARAMS ({ "order", FK_PARAM_WORD, FK_PARAM_REQUIRED }), check_swizzle, apply_swizzle,
      .effects = FK_EFFECT_PER_SAMPLE | FK_EFFECT_STABLE },
  { { "gray", "Make one channel of 0.299 R + 0.587 G + 0.114 B, or of YUV's own luma", "gray" },
      FK_PARAMS ({ "luma", FK_PARAM_BOOLEAN, FK_PARAM_NAMED, "false" }), .apply = apply_gray,
      .effects = FK_EFFECT_STABLE },
  { { "matrix", "Mix channels, with a row of weights for each result",
        "matrix:((0.39,0.77,0.19),(0.35,0.69,0.17),(0.27,0.53,0.13))" },
      FK_PARAMS ({ "rows", FK_PARAM_NUMBERS, FK_PARAM_REQUIRED | FK_PARAM_REST },
          { "offset", FK_PARAM_NUMBERS, FK_PARAM_NAMED, "0" }),
      .apply = apply_matrix },
  { { "normalize", "Give (v * scale - mean) / std, where scale is 1 / white unless given",
        "normalize:imagenet|write:chw" },
      FK_PARAMS ({ "preset", FK_PARAM_CHOICE, FK_PARAM_OPTIONAL,
                     .choices = FK_CHOICES ("imagenet", "clip") },
          { "mean", FK_PARAM_NUMBERS, .fallback = "0" },
          { "std", FK_PARAM_NUMBERS, .fallback = "1" },
          { "scale", FK_PARAM_NUMBERS, FK_PARAM_NAMED }),
      check_normalize, apply_normalize, .effects = FK_EFFECTS_OF_SCALING },
  { { NULL } },
};
