/* Finds the ops that pick, and rounds before the first of them that keeps its source in memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/rounding.h"

#include <math.h>

#include "ops/batch.h"
#include "ops/outcome.h"
#include "ops/tensors.h"
#include "stage/light.h"

static gboolean ranks (const FkCall *call)
{
  return fk_call_is (call, "median") || fk_call_is (call, "erode") || fk_call_is (call, "dilate");
}

static gboolean rotates_by_multiple (const FkCall *call, double degrees)
{
  const FkArg *angle = fk_call_is (call, "rotate") ? fk_call_get (call, "degrees") : NULL;
  return angle && !angle->is_live && fmod (angle->number, degrees) == 0;
}

static gboolean transposes (const FkCall *call)
{
  return fk_call_is (call, "transpose") ||
      (rotates_by_multiple (call, 90) && !rotates_by_multiple (call, 180));
}

static gboolean picks (const FkCall *call)
{
  return (call->op->effects & FK_EFFECTS_OF_MOVE) == FK_EFFECTS_OF_MOVE ||
      fk_call_is (call, "pad") || fk_call_cuts_plain_tiles (call) ||
      rotates_by_multiple (call, 90) || ranks (call);
}

static gboolean converts (const FkCall *call)
{
  return fk_call_is (call, "read")
      ? !fk_call_get (call, "type")->is_given && !fk_call_quantises (call)
      : fk_call_is (call, "gray");
}

/* Only a rank filter knows what it makes of NaN, so a turn before one does not round. */
void fk_goal_find_rounder (FkGoal *goal, const FkCall *write)
{
  const FkCall *call = write->previous;

  if (goal->dithers || fk_call_quantises (write))
    return;
  for (; call && picks (call); call = call->previous)
    if (ranks (call) || (transposes (call) && !(goal->rounder && ranks (goal->rounder))))
      goal->rounder = call;
  goal->last_conversion = call && converts (call) ? call : NULL;
}

/* Returns: whether the output converts nothing of a picture with the tags @have */
static gboolean keeps_colours (FkGoal *goal, FkColorimetry have)
{
  goal->has_decided_colours = goal->has_decided_precision = TRUE;
  return fk_colorimetry_is_ordinary (have) &&
      fk_transfer_get_encoding (goal->transfer) == FK_ENCODING_SDR &&
      (!goal->primaries || fk_primaries_share_gamut (goal->primaries, have.primaries));
}

/* The data is the call. A minimum or a median takes NaN for infinity. */
static void lower_rounding (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const FkPicture *picture = &map->stage.picture;
  gboolean raises_nan = ranks (map->data) && !fk_call_is (map->data, "dilate");
  FkBuilder *b = lowering->b;

  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (picture, FK_GROUP_MAIN)) {
    FkValue sample = pixel->v[c];
    if (c == FK_ALPHA && picture->alpha_white != G_MAXUINT8)
      continue;
    if (raises_nan && c < picture->channels)
      sample = fk_ir_min (b, sample, fk_ir_float (b, G_MAXUINT8));
    pixel->v[c] = fk_ir_to_float (b, fk_ir_to_unsigned (b, sample, 8));
  }
}

FkStage *fk_call_round_early (FkContext *context, const FkCall *call, FkStage *source)
{
  if (call != context->goal.rounder || source->picture.space != FK_SPACE_CHANNELS ||
      source->picture.layers > 1 || !fk_context_expects (context, FK_OUTCOME_PLAIN_BYTES) ||
      !keeps_colours (&context->goal, fk_picture_get_tags (&source->picture)))
    return source;
  return fk_stage_map (source, lower_rounding, call, 0);
}

/* A tap with other ops may round otherwise, whichever way this goes. */
static gboolean is_last_conversion (FkGoal *goal, const FkCall *call, const FkPicture *picture)
{
  goal->has_decided_conversion = TRUE;
  return call == goal->last_conversion && keeps_colours (goal, fk_picture_get_tags (picture));
}

gboolean fk_call_ends_in_bytes (FkContext *context, const FkCall *call, const FkPicture *picture)
{
  FkGoal *goal = &context->goal;

  /* A rank filter takes NaN for an infinity, and a byte cannot hold it. */
  return is_last_conversion (goal, call, picture) && !(goal->rounder && ranks (goal->rounder)) &&
      fk_context_expects (context, FK_OUTCOME_PLAIN_BYTES);
}

/* A tap would stand between the two in the text. */
gboolean fk_call_is_clamped_next (FkContext *context, const FkCall *call, const FkPicture *picture)
{
  FkGoal *goal = &context->goal;

  return call->later && call->later->previous == call && fk_call_is (call->later, "write") &&
      !goal->is_tensor && !goal->is_gray && !picture->values.keeps_headroom &&
      keeps_colours (goal, fk_picture_get_tags (picture));
}

FkRgbRounding fk_call_choose_rgb_rounding (
    FkContext *context, const FkCall *call, const FkPicture *picture)
{
  FkGoal *goal = &context->goal;

  if (!is_last_conversion (goal, call, picture))
    return FK_RGB_UNROUNDED;
  if (fk_context_expects (context, FK_OUTCOME_PLAIN_BYTES))
    return FK_RGB_TO_BYTES;
  return goal->rounder && ranks (goal->rounder) && !goal->is_tensor &&
          fk_context_expects (context, FK_OUTCOME_EIGHT_BITS)
      ? FK_RGB_TO_64THS
      : FK_RGB_UNROUNDED;
}
