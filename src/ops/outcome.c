/* Guesses what becomes of a picture, and finds it out afterwards.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/outcome.h"

#include "format/access.h"
#include "stage/channels.h"

gboolean fk_context_expects (FkContext *context, FkOutcome fact)
{
  context->outcome.asked |= fact;
  return (context->outcome.expected & fact) != 0;
}

FkStage *fk_context_choose_space (FkContext *context, FkStage *source)
{
  if (source->picture.space == FK_SPACE_YUV && fk_context_expects (context, FK_OUTCOME_STAYS_YUV))
    return source;
  return fk_stage_to_channels (source);
}

static gboolean is_subsampled (const FkFormat *format)
{
  return format && format->model == FK_MODEL_YUV &&
      fk_format_get_step (format, 1, FK_AXIS_X) * fk_format_get_step (format, 1, FK_AXIS_Y) > 1;
}

static gboolean holds_plain_bytes (const FkFormat *format)
{
  for (guint c = 0; format && c < 4; c++)
    if (format->components[c].depth != 0 && format->components[c].depth != 8)
      return FALSE;
  return format && (format->model == FK_MODEL_RGB || format->model == FK_MODEL_GRAY);
}

guint fk_outcome_guess (const FkTraits *traits, const FkShape *constraint)
{
  const FkFormat *format = traits->format ? traits->format : constraint->format;

  if (traits->layout != FK_LAYOUT_VIDEO)
    return FK_OUTCOME_TENSOR;
  return (is_subsampled (format) ? FK_OUTCOME_SUBSAMPLED : 0) |
      (!format || format->model != FK_MODEL_RGB ? FK_OUTCOME_STAYS_YUV : 0) |
      (!format || fk_format_get_depth (format) <= 8 ? FK_OUTCOME_EIGHT_BITS : 0) |
      (holds_plain_bytes (format) ? FK_OUTCOME_PLAIN_BYTES : 0) |
      (!format || format->has_alpha ? FK_OUTCOME_WRITES_ALPHA : 0);
}

/* A gray format takes the luma as it is. */
static gboolean stays_yuv (const FkPicture *picture, const FkShape *shape)
{
  if (picture->space != FK_SPACE_YUV || !shape->format)
    return FALSE;
  return shape->format->model == FK_MODEL_GRAY ||
      (shape->format->model == FK_MODEL_YUV &&
          shape->colorimetry.matrix == picture->colorimetry.matrix);
}

/* Gray that is made of colours is a weighted sum. */
static gboolean rounds_plainly (const FkPicture *picture, const FkShape *shape)
{
  gboolean is_gray = shape->format ? shape->format->model == FK_MODEL_GRAY : shape->channels == 1;

  if (picture->white != G_MAXUINT8 || (is_gray && picture->channels > 1))
    return FALSE;
  return shape->format
      ? holds_plain_bytes (shape->format) && shape->colorimetry.range == FK_RANGE_FULL
      : shape->type == FK_TYPE_UCHAR;
}

guint fk_outcome_find (const FkAppliedOutput *output)
{
  const FkShape *shape = &output->result.shape;
  guint facts = 0;

  if (shape->layout != FK_LAYOUT_VIDEO)
    facts |= FK_OUTCOME_TENSOR;
  if (stays_yuv (&output->picture, shape))
    facts |= FK_OUTCOME_STAYS_YUV;
  if (shape->format ? fk_format_get_depth (shape->format) <= 8
                    : fk_type_get_bytes (shape->type) == 1 && output->picture.white <= 255)
    facts |= FK_OUTCOME_EIGHT_BITS;
  if (shape->format ? shape->format->has_alpha : shape->channels == 4)
    facts |= FK_OUTCOME_WRITES_ALPHA;
  if (rounds_plainly (&output->picture, shape))
    facts |= FK_OUTCOME_PLAIN_BYTES;
  if (output->picture.fields.are_lost)
    facts |= FK_OUTCOME_LOSES_FIELDS;
  if (shape->interlaced)
    facts |= FK_OUTCOME_INTERLACED;
  if (output->is_only_patched)
    facts |= FK_OUTCOME_ONLY_PATCHED;
  if (is_subsampled (shape->format))
    facts |= FK_OUTCOME_SUBSAMPLED;
  return facts;
}
