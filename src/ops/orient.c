/* Obeys an input's orientation for a model and in a composition, or where the chain asks for that.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/orient.h"

#include "format/orientation.h"
#include "ops/geometry.h"
#include "ops/outcome.h"
#include "stage/remap.h"

/* A model is to see each chroma sample where it belongs. Video keeps its samples, as it does
 * through `rotate`. */
static FkStage *turn (FkContext *context, FkStage *stage, FkOrientation orientation)
{
  if (orientation == FK_ORIENTATION_ROTATE_0)
    return stage;
  FkTurn how = fk_orientation_get_turn (orientation);
  if (how.transposes)
    stage = fk_geometry_drop_fields (context, stage);
  return fk_stage_orient (stage, how, !fk_context_expects (context, FK_OUTCOME_TENSOR));
}

/* A model has seen its picture upright, so its result must be turned to fit stored video again. */
static gboolean follows_first_input (const FkContext *context)
{
  return context->input_buffer > 0 &&
      (context->input->layout != FK_LAYOUT_VIDEO || context->mix.first->layout != FK_LAYOUT_VIDEO);
}

FkStage *fk_orient_input (FkContext *context, const FkCall *read, FkStage *stored)
{
  const FkArg *orient = fk_call_get (read, "orient");
  FkOrientation own = context->input->orientation;

  if (!orient->is_given && follows_first_input (context)) {
    FkOrientation first =
        fk_picture_get_orientation (&context->mix.stages[0]->picture, context->mix.first);
    return own == first
        ? stored
        : turn (context, turn (context, stored, own), fk_orientation_invert (first));
  }
  if (own == FK_ORIENTATION_ROTATE_0 ||
      !(orient->is_given ? orient->integer
                         : context->is_layer || fk_context_expects (context, FK_OUTCOME_TENSOR)))
    return stored;

  FkStage *upright = turn (context, stored, own);
  upright->picture.mapping.obeyed = own;
  return upright;
}

/* A chain may also do the turn with its own ops, and a player must not repeat that. */
FkOrientation fk_picture_get_orientation (const FkPicture *picture, const FkShape *input)
{
  const FkSourceMapping *mapping = &picture->mapping;
  gboolean is_upright = mapping->obeyed != FK_ORIENTATION_ROTATE_0 ||
      fk_orientation_of_matrix (picture->is_batch ? mapping->from_batch : mapping->to_source) ==
          input->orientation;
  return is_upright ? FK_ORIENTATION_ROTATE_0 : input->orientation;
}

gboolean fk_picture_lies_as (
    const FkPicture *picture, const FkShape *input, FkOrientation orientation)
{
  const FkRect *window = &input->window;
  const gint32 size[] = { (gint32) (window->width ? window->width : input->width),
    (gint32) (window->width ? window->height : input->height) };
  gboolean transposes = fk_orientation_get_turn (orientation).transposes;
  gboolean lies_so = !picture->mapping.moves_live && picture->mapping.is_projective &&
      picture->size[0] == size[transposes] && picture->size[1] == size[!transposes];
  double expected[9];

  fk_orientation_get_matrix (orientation, size, expected);
  for (guint i = 0; i < G_N_ELEMENTS (expected); i++)
    lies_so &= picture->mapping.to_source[i] == expected[i];
  return lies_so;
}
