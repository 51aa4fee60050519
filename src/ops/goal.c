/* Decides where a picture's colours are converted though no op asks for it, and to what.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/goal.h"

#include "ops/precision.h"
#include "ops/rounding.h"
#include "stage/light.h"

/* Returns: whether @call at most moves or filters alpha. A history outlasts the choice of output.
 */
static gboolean passes_alpha_on (const FkCall *call)
{
  static const char *const others[] = { "read", "write", "gray", "balance" };

  for (guint i = 0; i < G_N_ELEMENTS (others); i++)
    if (fk_call_is (call, others[i]))
      return TRUE;
  return (call->op->effects & FK_EFFECTS_OF_CURVE) == FK_EFFECTS_OF_CURVE ||
      (fk_call_has_any (
           call, FK_EFFECT_KEEPS | FK_EFFECT_BLENDS | FK_EFFECT_RESAMPLES | FK_EFFECT_WEIGHS) &&
          !fk_call_has_any (call, FK_EFFECT_PATCHES) && !fk_call_is (call, "history"));
}

void fk_goal_add_calls (FkGoal *goal, const FkCall *last)
{
  for (const FkCall *call = last; call; call = call->previous) {
    gboolean sets_colours = fk_call_is (call, "colorspace") || fk_call_is (call, "lut");

    if (!goal->last_colour_op && (sets_colours || fk_call_is (call, "tonemap")))
      goal->last_colour_op = call;
    if (!goal->last_amplifier && !fk_call_has_any (call, FK_EFFECT_STABLE))
      goal->last_amplifier = call;
    goal->may_read_alpha |= !passes_alpha_on (call);
    goal->chain_sets_colours |= sets_colours;
    goal->keeps_hdr |= fk_call_is (call, "read") && fk_call_get (call, "hdr")->integer;
  }
}

FkGoal fk_goal_new (const FkCall *write, const FkTraits *traits, const FkShape *constraint)
{
  const FkFormat *format = traits->format ? traits->format : constraint->format;
  FkGoal goal = { .is_tensor = traits->layout != FK_LAYOUT_VIDEO,
    .has_patches = traits->layout == FK_LAYOUT_PATCHES };

  if (!goal.is_tensor) {
    guint depth = format ? fk_format_get_depth (format) : traits->depth;
    FkColorimetry stated = constraint->colorimetry;

    if (!format || format->model == FK_MODEL_YUV)
      fk_colorimetry_complete_jpeg (&stated);
    goal.transfer = stated.transfer <= FK_TRANSFER_BT601 ? stated.transfer : FK_TRANSFER_UNKNOWN;
    goal.primaries =
        stated.primaries <= FK_PRIMARIES_EBU3213 ? stated.primaries : FK_PRIMARIES_UNKNOWN;
    goal.is_gray = format && format->model == FK_MODEL_GRAY;
    goal.has_eight_bits = depth > 0 && depth <= 8;
  }
  goal.dithers = fk_call_get (write, "dither")->integer;
  if (goal.is_tensor)
    goal.last_resampled = fk_call_find_resampled (write);
  fk_goal_find_rounder (&goal, write);
  fk_goal_add_calls (&goal, write);
  return goal;
}

gboolean fk_goal_can_share (const FkGoal *goal, const FkGoal *shared)
{
  gboolean has_same_colours = goal->transfer == shared->transfer &&
      goal->primaries == shared->primaries && goal->is_tensor == shared->is_tensor &&
      goal->is_gray == shared->is_gray && goal->has_eight_bits == shared->has_eight_bits &&
      goal->last_colour_op == shared->last_colour_op &&
      goal->chain_sets_colours == shared->chain_sets_colours;
  gboolean has_same_precision = goal->last_amplifier == shared->last_amplifier &&
      goal->last_resampled == shared->last_resampled && goal->dithers == shared->dithers &&
      goal->rounder == shared->rounder;

  return !(goal->may_read_alpha && shared->has_dropped_alpha) &&
      (has_same_colours || !shared->has_decided_colours) &&
      (has_same_precision || !shared->has_decided_precision) &&
      (goal->last_conversion == shared->last_conversion || !shared->has_decided_conversion);
}

/* Returns: whether the chain leaves it to us what becomes of a picture with the tags @have */
static gboolean is_left_to_us (const FkGoal *goal, FkColorimetry have)
{
  if (fk_transfer_is_hdr (have.transfer))
    return !goal->last_colour_op && !goal->keeps_hdr;
  return !goal->chain_sets_colours;
}

static gboolean loses_bits (const FkContext *context)
{
  const FkFormat *input = context->input->format;
  return context->goal.has_eight_bits && (!input || fk_format_get_depth (input) > 8);
}

/* Returns: the transfer and the primaries that a picture with the tags @have is to end in */
static FkColorimetry find_final_tags (const FkContext *context, FkColorimetry have)
{
  const FkGoal *goal = &context->goal;
  FkColorimetry want = { .transfer = goal->transfer, .primaries = goal->primaries };
  gboolean is_hdr = fk_transfer_is_hdr (have.transfer), is_ours = is_left_to_us (goal, have);

  if (!want.transfer && is_ours && is_hdr && (goal->is_tensor || loses_bits (context)))
    want.transfer = FK_TRANSFER_BT709;
  if (!want.transfer && is_ours && have.transfer == FK_TRANSFER_LINEAR && goal->is_tensor)
    want.transfer = FK_TRANSFER_SRGB;
  if (!want.transfer)
    want.transfer = have.transfer;
  if (!want.primaries &&
      ((is_ours && goal->is_tensor) || (is_hdr && !fk_transfer_is_hdr (want.transfer))))
    want.primaries = FK_PRIMARIES_BT709;
  if (!want.primaries)
    want.primaries = have.primaries;
  return want;
}

static FkStage *convert_light (
    const FkGoal *goal, FkStage *stage, FkColorimetry want, FkPrecision precision)
{
  FkColorimetry have = fk_picture_get_tags (&stage->picture);
  gboolean is_gray =
      goal->is_gray || (stage->picture.channels == 1 && stage->picture.space == FK_SPACE_CHANNELS);

  if (fk_transfer_get_encoding (have.transfer) == fk_transfer_get_encoding (want.transfer)) {
    if (is_gray || fk_primaries_share_gamut (have.primaries, want.primaries))
      return stage;
    want.transfer = have.transfer;
  } else if (fk_primaries_share_gamut (have.primaries, want.primaries)) {
    want.primaries = have.primaries;
  }
  if (want.primaries == FK_PRIMARIES_BT2020 && stage->picture.chroma_site)
    want.matrix = FK_MATRIX_BT2020;
  return fk_stage_convert_light (stage, want, TRUE, precision);
}

static FkStage *tonemap (FkStage *stage, FkPrimaries primaries, FkPrecision precision)
{
  const FkToneMapping mapping = { FK_TONE_BT2390, { fk_picture_get_peak_nits (&stage->picture) },
    { FK_SDR_WHITE_NITS },
    fk_primaries_share_gamut (primaries, FK_PRIMARIES_BT709) ? FK_PRIMARIES_BT709 : primaries,
    precision };

  return fk_stage_tonemap (stage, &mapping);
}

/* The new stages count as the work of the op that would do the same. */
static FkStage *convert (
    FkContext *context, FkStage *stage, FkColorimetry want, FkPrecision precision)
{
  FkSourceOp origin = context->graph->origin;
  gboolean ends_hdr = fk_transfer_is_hdr (stage->picture.colorimetry.transfer) &&
      !fk_transfer_is_hdr (want.transfer);

  if (ends_hdr && context->goal.keeps_hdr)
    return fk_stage_retag (stage, want);
  if (ends_hdr) {
    context->graph->origin = (FkSourceOp){ "tonemap" };
    stage = tonemap (
        stage, want.primaries, want.transfer == FK_TRANSFER_LINEAR ? FK_PRECISION_FINE : precision);
  }
  context->graph->origin = (FkSourceOp){ "colorspace" };
  stage = convert_light (&context->goal, stage, want, precision);
  context->graph->origin = origin;
  return stage;
}

/* A mosaic has no colours yet, and waits for `demosaic` or for the output. */
FkStage *fk_goal_convert_input (FkContext *context, const FkCall *call, FkStage *stage)
{
  FkColorimetry have = fk_picture_get_tags (&stage->picture);

  if (fk_colorimetry_is_ordinary (have) || stage->picture.space == FK_SPACE_MOSAIC ||
      stage->picture.layers > 1)
    return stage;
  context->goal.has_decided_colours = TRUE;

  FkColorimetry want = find_final_tags (context, have);
  gboolean ends_hdr = fk_transfer_is_hdr (have.transfer) && !fk_transfer_is_hdr (want.transfer);
  if (!is_left_to_us (&context->goal, have) || (!ends_hdr && !fk_colorimetry_is_ordinary (want)))
    return stage;
  if (!ends_hdr)
    return convert (context, stage, want, fk_call_choose_precision (context, call));
  if (want.transfer != FK_TRANSFER_LINEAR)
    return convert (context, stage, want, fk_call_choose_tone_precision (context, call));
  want.transfer = FK_TRANSFER_BT709;
  return convert (context, stage, want, FK_PRECISION_FINE);
}

/* Returns: whether an op before @call has named the picture's colours */
static gboolean has_chosen_colours (const FkCall *call)
{
  while ((call = call->previous))
    if (fk_call_is (call, "colorspace") ||
        (fk_call_is (call, "lut") && fk_call_get (call, "out")->is_given))
      return TRUE;
  return FALSE;
}

FkStage *fk_goal_trust_lut (FkContext *context, const FkCall *call, FkStage *stage)
{
  FkGoal *goal = &context->goal;
  FkColorimetry have = fk_picture_get_tags (&stage->picture);

  if (fk_colorimetry_is_ordinary (have))
    return stage;
  goal->has_decided_colours = TRUE;
  if (call != goal->last_colour_op)
    return stage;
  if (!fk_transfer_is_hdr (have.transfer)) {
    if (!goal->is_tensor || has_chosen_colours (call))
      return stage;
    FkTransfer transfer = have.transfer == FK_TRANSFER_LINEAR ? FK_TRANSFER_SRGB : have.transfer;
    return convert (
        context, stage, (FkColorimetry){ 0, 0, transfer, FK_PRIMARIES_BT709 }, FK_PRECISION_FINE);
  }
  if (goal->is_tensor)
    return fk_stage_retag (stage, (FkColorimetry){ 0, 0, FK_TRANSFER_BT709, FK_PRIMARIES_BT709 });

  FkColorimetry want = find_final_tags (context, have);
  return fk_transfer_is_hdr (want.transfer) ? stage : fk_stage_retag (stage, want);
}

/* A chain with colour ops of its own mixes in what its first input has. */
FkStage *fk_goal_convert_mixed (FkContext *context, FkStage *stage, FkColorimetry *tags)
{
  FkColorimetry have = fk_picture_get_tags (&stage->picture);

  context->goal.has_decided_colours = TRUE;
  if (!tags->transfer) {
    *tags = is_left_to_us (&context->goal, have)
        ? find_final_tags (context, have)
        : (FkColorimetry){ .transfer = have.transfer, .primaries = have.primaries };
  }
  if (fk_picture_is_mask (&stage->picture))
    return stage;
  return convert (context, stage, *tags, FK_PRECISION_FINE);
}

FkStage *fk_goal_convert_output (FkContext *context, FkStage *stage)
{
  return convert (context, stage, find_final_tags (context, fk_picture_get_tags (&stage->picture)),
      context->goal.has_eight_bits ? FK_PRECISION_ROUGH : FK_PRECISION_FINE);
}
