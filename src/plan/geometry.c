/* Follows positions from an applied chain's input to its outputs, and back.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/geometry.h"

#include <string.h>

#include "ops/batch.h"
#include "stage/mapping.h"

FkApplied *fk_applied_repeat (const FkApplied *applied, const FkParams *params, GError **error)
{
  return fk_chain_apply (applied->chain, applied->inputs, applied->n_inputs, applied->constraints,
      applied->n_outputs, &applied->context.graph->schedule, params, error);
}

static void copy_pickings (FkControls *to, const FkControls *from)
{
  if (to->batch)
    to->batch->picking.expansion = from->batch->picking.expansion;
  for (guint i = 0; i < to->redactions->len; i++) {
    g_array_index (to->redactions, FkRedaction, i).picking.expansion =
        g_array_index (from->redactions, FkRedaction, i).picking.expansion;
  }
}

void fk_applied_update_geometry (FkApplied *applied, const FkParams *params)
{
  g_autoptr (FkApplied) again = fk_applied_repeat (applied, params, NULL);

  if (!again)
    return;
  copy_pickings (&applied->context.controls, &again->context.controls);
  for (guint i = 0; i < applied->n_outputs; i++) {
    FkAppliedOutput *output = &applied->outputs[i];
    output->picture = again->outputs[i].picture;
    output->result.shape.bottom_first = again->outputs[i].result.shape.bottom_first;
    output->result.is_projective = again->outputs[i].result.is_projective;
    memcpy (output->result.to_source, again->outputs[i].result.to_source,
        sizeof output->result.to_source);
  }
  g_clear_pointer (&applied->with_live_values, fk_applied_free);
  applied->with_live_values = g_steal_pointer (&again);
}

/* Returns: whether the items of @output show different parts of the input */
static gboolean has_parts (const FkApplied *applied, guint output)
{
  FkBatching batching = fk_chain_get_traits (applied->chain, output)->batching;
  return batching == FK_BATCHING_REGIONS || batching == FK_BATCHING_FIXED;
}

/* What the input's own window hides must not show up on a border of the result. */
gboolean fk_applied_map_region (
    const FkApplied *applied, guint output, const FkRegion *region, FkRect *box)
{
  const FkPicture *picture = &applied->outputs[output].picture;
  const FkShape *input = &applied->inputs[0];
  const FkPicking whole = { .expansion = 1,
    .size = { (gint32) (input->window.width ? input->window.width : input->width),
        (gint32) (input->window.width ? input->window.height : input->height) } };
  FkRect inside;

  return !has_parts (applied, output) && fk_picking_clip (&whole, region, &inside) &&
      fk_picture_map_region (picture, &inside, box);
}

FkPointMap *fk_applied_copy_point_map (const FkApplied *applied, guint output)
{
  const FkPicture *picture = &applied->outputs[output].picture;
  return has_parts (applied, output) ? NULL : fk_picture_copy_point_map (picture);
}

void fk_applied_locate_item (
    const FkApplied *applied, guint output, const double to_frame[9], double to_source[9])
{
  fk_picture_locate (&applied->outputs[output].picture, to_frame, to_source);
}
