/* Ops that work on light: colorspace and tonemap.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/light.h"

#include "format/transfer.h"
#include "ops/expr.h"
#include "ops/numbers.h"
#include "ops/precision.h"
#include "ops/table.h"
#include "ops/tags.h"

/* FFmpeg's, whose results `hable` and `reinhard` match. */
#define FFMPEG_TARGET_NITS 100

static gboolean check_colorspace (const FkCall *call, FkTraits *traits, GError **error)
{
  FkColorimetry tags;
  return fk_arg_get_tags (fk_call_get (call, "name"), &tags, error);
}

static FkStage *apply_colorspace (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  FkColorimetry have = fk_picture_get_tags (&source->picture), wanted;

  fk_arg_get_tags (fk_call_get (call, "name"), &wanted, NULL);
  wanted.transfer = wanted.transfer ? wanted.transfer : have.transfer;
  wanted.primaries = wanted.primaries ? wanted.primaries : have.primaries;
  if (!fk_transfer_equal (have.transfer, wanted.transfer) || have.primaries != wanted.primaries)
    return fk_stage_convert_light (source, wanted, FALSE, fk_call_choose_precision (context, call));

  if (have.transfer == wanted.transfer &&
      (wanted.matrix <= FK_MATRIX_RGB ||
          (have.matrix == wanted.matrix && have.range == wanted.range)))
    return source;
  return fk_stage_retag (source, wanted);
}

static FkScalar get_nits (FkContext *context, const FkArg *arg, double fallback)
{
  return arg->is_given && !arg->is_auto ? *fk_arg_get_numbers (context, arg)
                                        : (FkScalar){ .value = fallback };
}

static gboolean check_tonemap (const FkCall *call, FkTraits *traits, GError **error)
{
  return !fk_call_get (call, "peak")->is_auto || fk_traits_add_state (traits, "peak=auto", error);
}

static FkStage *apply_tonemap (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  if (!fk_transfer_is_hdr (source->picture.colorimetry.transfer))
    return source;

  FkToneMapping mapping = { (FkToneCurve) fk_call_get (call, "curve")->integer,
    .primaries = FK_PRIMARIES_BT709, .precision = fk_call_choose_tone_precision (context, call) };
  mapping.target_nits = get_nits (context, fk_call_get (call, "target"),
      mapping.curve == FK_TONE_BT2390 ? FK_SDR_WHITE_NITS : FFMPEG_TARGET_NITS);
  mapping.peak_nits =
      get_nits (context, fk_call_get (call, "peak"), fk_picture_get_peak_nits (&source->picture));
  mapping.follows_scene = fk_call_get (call, "peak")->is_auto;
  return fk_stage_tonemap (source, &mapping);
}

const FkOp fk_light_ops[] = {
  { { "colorspace", "Convert primaries and transfer to a colorimetry, or to linear",
        "colorspace:bt2020" },
      FK_PARAMS ({ "name", FK_PARAM_WORD, FK_PARAM_REQUIRED }), check_colorspace,
      apply_colorspace },
  { { "tonemap", "Map PQ or HLG to SDR, from peak to target nits (203 for bt2390, else 100)",
        "read:colorimetry=bt2100-pq|tonemap:hable" },
      FK_PARAMS (
          { "curve", FK_PARAM_CHOICE, .choices = FK_CHOICES ("bt2390", "hable", "reinhard") },
          { "peak", FK_PARAM_NUMBER, FK_PARAM_OR_AUTO, .least = 1, .most = FK_PQ_NITS },
          { "target", FK_PARAM_NUMBER, .least = 1, .most = FK_PQ_NITS }),
      check_tonemap, apply_tonemap },
  { { NULL } },
};
