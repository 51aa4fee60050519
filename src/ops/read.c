/* The ops that say what the input's numbers are: read, demosaic and cvt.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/geometry.h"
#include "ops/goal.h"
#include "ops/orient.h"
#include "ops/outcome.h"
#include "ops/rounding.h"
#include "ops/table.h"
#include "ops/tensors.h"
#include "stage/channels.h"
#include "stage/demosaic.h"
#include "stage/source.h"

/* A GPU launches no more items than this. */
#define MAX_LAYERS 65535

static gboolean check_read (const FkCall *call, FkTraits *traits, GError **error)
{
  static const char *const for_video[] = { "chroma", "bits" };
  const FkArg *colorimetry = fk_call_get (call, "colorimetry"), *type = fk_call_get (call, "type");
  gboolean is_tensor = fk_call_get (call, "layout")->is_given;
  gboolean orients = fk_call_get (call, "orient")->integer;
  FkColorimetry tags;

  for (guint i = 0; is_tensor && i < G_N_ELEMENTS (for_video); i++) {
    if (fk_call_get (call, for_video[i])->is_given)
      return fk_fail (error, FK_ERROR_ARGUMENT, "a tensor has no \"%s\"; remove it", for_video[i]);
  }
  if (!is_tensor && fk_call_get (call, "white")->is_given) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "only a tensor takes \"white\"; for video write read:ushort or bits=");
  }
  if (!is_tensor && fk_call_quantises (call)) {
    return fk_fail (error, FK_ERROR_ARGUMENT,
        "only a tensor takes \"scale\" and \"zero\"; for video use \"sub\" and \"mul\"");
  }
  if (colorimetry->is_given && !fk_colorimetry_parse (colorimetry->text, &tags)) {
    g_autofree char *remedy = fk_suggest (colorimetry->text, fk_colorimetry_names);
    return fk_fail (
        error, FK_ERROR_ARGUMENT, "unknown colorimetry \"%s\"; %s", colorimetry->text, remedy);
  }

  traits->is_identity = (!type->is_given || (type->type == FK_TYPE_FLOAT && !type->channels)) &&
      !colorimetry->is_given && !fk_call_get (call, "bits")->is_given && !orients &&
      !fk_call_quantises (call);
  if (orients)
    traits->sizing = FK_SIZING_DERIVED;
  return TRUE;
}

static void override_colorimetry (const char *text, FkColorimetry *tags)
{
  FkColorimetry given = { 0 };
  fk_colorimetry_parse (text, &given);
  *tags = (FkColorimetry){ given.range ? given.range : tags->range,
    given.matrix ? given.matrix : tags->matrix, given.transfer ? given.transfer : tags->transfer,
    given.primaries ? given.primaries : tags->primaries };
}

static FkStage *read_tensor (FkContext *context, const FkCall *call, GError **error)
{
  const FkShape *shape = context->input;
  const FkArg *colorimetry = fk_call_get (call, "colorimetry");

  if (shape->channels > 4 && fk_call_get (call, "type")->channels) {
    return fk_refuse (error,
        "the tensor has %u channels, and a type has at most 4; remove the count, or check that the "
        "layout is %s",
        shape->channels, fk_call_get (call, "layout")->text);
  }
  if (shape->channels * shape->items > MAX_LAYERS) {
    return fk_fail_null (error, FK_ERROR_LIMIT,
        "the tensor has %u channels in all its items, past the limit of %d; send smaller batches",
        shape->channels * shape->items, MAX_LAYERS);
  }

  FkStage *stage = fk_stage_new_tensor (
      context->graph, shape, context->input_buffer, fk_call_get (call, "white")->number);
  if (colorimetry->is_given)
    override_colorimetry (colorimetry->text, &stage->picture.colorimetry);
  return fk_tensor_dequantise (call, stage);
}

static FkStage *read_video (FkContext *context, const FkCall *call, GError **error)
{
  const FkArg *type = fk_call_get (call, "type"), *colorimetry = fk_call_get (call, "colorimetry");
  guint bits = (guint) fk_call_get (call, "bits")->integer;
  FkShape shape = *context->input;

  if (bits > fk_format_get_depth (shape.format)) {
    return fk_refuse (error, "bits=%u, but %s has only %u; give at most that", bits,
        shape.format->name, fk_format_get_depth (shape.format));
  }
  if (colorimetry->is_given) {
    override_colorimetry (colorimetry->text, &shape.colorimetry);
    /* A name such as bt709 brings YUV's limited range along, which is not meant for RGB. */
    if (shape.format->model != FK_MODEL_YUV && g_ascii_isalpha (colorimetry->text[0]))
      shape.colorimetry.range = context->input->colorimetry.range;
  }
  fk_shape_complete_colour (&shape);

  gboolean is_ushort = type->is_given && type->type == FK_TYPE_USHORT;
  const FkReading reading = { .bits = bits,
    .white = is_ushort ? (1 << (bits ? bits : 16)) - 1 : 255,
    .repeats_chroma = fk_call_get (call, "chroma")->integer,
    .keeps_headroom = shape.format->model != FK_MODEL_YUV &&
        shape.colorimetry.range == FK_RANGE_LIMITED &&
        fk_context_expects (context, FK_OUTCOME_ONLY_PATCHED) };
  FkStage *stage = fk_stage_new_video (context->graph, &shape, context->input_buffer, &reading);

  /* A window is a stage of its own, which converts its source in place of itself. */
  if (shape.format->model == FK_MODEL_YUV && fk_format_get_depth (shape.format) == 8 && !bits) {
    FkRgbRounding rounding = fk_call_choose_rgb_rounding (context, call, &stage->picture);
    for (FkStage *part = stage; part; part = part->source)
      part->picture.yuv.rgb_rounding = rounding;
  }
  return stage;
}

static FkStage *apply_read (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkArg *type = fk_call_get (call, "type");
  FkStage *stage = context->input->layout == FK_LAYOUT_VIDEO ? read_video (context, call, error)
                                                             : read_tensor (context, call, error);
  if (!stage)
    return NULL;
  if (stage->picture.interlaced && fk_context_expects (context, FK_OUTCOME_LOSES_FIELDS))
    stage = fk_geometry_drop_fields (context, stage);
  stage = fk_goal_convert_input (context, call, fk_orient_input (context, call, stage));
  if (context->input->layout == FK_LAYOUT_VIDEO && context->input->channels && !type->channels)
    stage = fk_stage_with_channels (stage, MIN (context->input->channels, 4));
  if (!type->is_given)
    return stage;

  if (type->channels)
    stage = fk_stage_with_channels (stage, type->channels);
  if (type->type != FK_TYPE_HALF || stage->picture.space != FK_SPACE_YUV)
    return fk_stage_round (stage, type->type);
  stage = fk_stage_relabel (stage);
  stage->picture.yuv.rounds_to_half = TRUE;
  return stage;
}

static FkStage *apply_demosaic (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  if (source->picture.space != FK_SPACE_MOSAIC) {
    return fk_refuse (error,
        "the picture here is not a Bayer mosaic; give the chain Bayer input, and "
        "put the op before all that need colour");
  }
  return fk_goal_convert_input (context, call,
      fk_stage_demosaic (source, (FkDemosaic) fk_call_get (call, "method")->integer));
}

static FkStage *apply_cvt (FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  const FkArg *type = fk_call_get (call, "type");

  if (type->type == FK_TYPE_UCHAR || type->type == FK_TYPE_USHORT) {
    source = fk_stage_relabel (fk_stage_to_channels (source));
    fk_picture_set_white (&source->picture, type->type == FK_TYPE_UCHAR ? G_MAXUINT8 : G_MAXUINT16);
  }
  if (type->channels)
    source = fk_stage_with_channels (source, type->channels);
  return fk_stage_round (source, type->type);
}

const FkOp fk_read_ops[] = {
  { { "read", "Read the input: video, or a tensor if a layout is given", "read:uchar4|mul:2" },
      FK_PARAMS ({ "type", FK_PARAM_TYPE },
          { "layout", FK_PARAM_CHOICE, FK_PARAM_OPTIONAL, .choices = FK_CHOICES ("chw", "hwc") },
          { "chroma", FK_PARAM_CHOICE, .choices = FK_CHOICES ("bilinear", "nearest") },
          { "bits", FK_PARAM_INTEGER, FK_PARAM_NAMED, .least = 1, .most = 16 },
          { "colorimetry", FK_PARAM_WORD, FK_PARAM_NAMED },
          { "orient", FK_PARAM_BOOLEAN, FK_PARAM_NAMED,
              .form = "true or false; by default, true for a tensor" },
          { "hdr", FK_PARAM_CHOICE, FK_PARAM_NAMED, .choices = FK_CHOICES ("auto", "keep") },
          { "white", FK_PARAM_CONSTANT, FK_PARAM_NAMED, "255", .least = 1e-30, .most = 1e30 },
          FK_QUANTISING_PARAMS),
      check_read, apply_read },
  { { "demosaic", "Interpolate the colours of a Bayer mosaic", "demosaic:malvar", "rggb" },
      FK_PARAMS ({ "method", FK_PARAM_CHOICE, .choices = FK_CHOICES ("bilinear", "malvar") }),
      .apply = apply_demosaic, .effects = FK_EFFECT_KEEPS },
  { { "cvt", "Round and saturate to a type, keeping the numbers", "mul:2|cvt:uchar|div:2" },
      FK_PARAMS ({ "type", FK_PARAM_TYPE, FK_PARAM_REQUIRED }), .apply = apply_cvt,
      .effects = FK_EFFECT_PER_SAMPLE },
  { { NULL } },
};
