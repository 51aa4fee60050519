/* Follows positions from an applied chain's input to its outputs, and back.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/geometry.h"

#include <string.h>

#include "format/matrix.h"
#include "ops/batch.h"
#include "ops/live-size.h"
#include "stage/mapping.h"

FkApplied *fk_applied_repeat (const FkApplied *applied, const FkParams *params, GError **error)
{
  return fk_chain_apply (applied->chain, applied->inputs, applied->n_inputs, applied->constraints,
      applied->n_outputs, &applied->context.graph->schedule, params, error);
}

FkApplied *fk_applied_repeat_with_margin (const FkApplied *applied, guint margin)
{
  g_autoptr (FkParams) params = fk_params_new ();

  for (const char *const *name = fk_chain_get_live_names (applied->chain); *name; name++)
    fk_params_set (params, *name, &(double){ 1 }, 1);
  fk_params_set (params, FK_TRIAL_MARGIN, &(double){ margin }, 1);
  return fk_applied_repeat (applied, params, NULL);
}

gboolean fk_applied_update_geometry (FkApplied *applied, const FkParams *params, GError **error)
{
  g_autoptr (FkApplied) again = fk_applied_repeat (applied, params, error);

  if (!again)
    return FALSE;
  fk_controls_follow (&applied->context.controls, &again->context.controls);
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
  return TRUE;
}

/* Returns: whether the items of @output show different parts of the input */
static gboolean has_parts (const FkApplied *applied, guint output)
{
  FkBatching batching = fk_chain_get_traits (applied->chain, output)->batching;
  return batching == FK_BATCHING_REGIONS || batching == FK_BATCHING_FIXED;
}

/* The box around a turned region has corners that are no part of it, and that a turn of the picture
 * would move further out. */
static gboolean trim_to_corners (const FkPicture *picture, const FkRegion *region, FkRect *box)
{
  const FkSourceMapping *mapping = &picture->mapping;
  const FkPicking whole = { .expansion = 1, .size = { picture->size[0], picture->size[1] } };
  double from_source[9], corners[8];
  FkRect around;

  if (mapping->last_lens || mapping->to_source[6] != 0 || mapping->to_source[7] != 0 ||
      !fk_matrix_invert (mapping->to_source, from_source))
    return TRUE;
  fk_region_get_corners (region, corners);
  for (gsize i = 0; i < 4; i++)
    fk_matrix_map_point (from_source, &corners[2 * i]);
  if (!fk_picking_clip (
          &whole, &(FkRegion){ .detail = &(FkRegionDetail){ .corners = corners } }, &around))
    return FALSE;

  guint x = MAX (box->x, around.x), y = MAX (box->y, around.y);
  guint right = MIN (box->x + box->width, around.x + around.width);
  guint bottom = MIN (box->y + box->height, around.y + around.height);
  *box = (FkRect){ x, y, right - x, bottom - y };
  return x < right && y < bottom;
}

/* What the input's own window hides must not show up on a border of the result. */
gboolean fk_picture_follow_region (
    const FkPicture *picture, const FkShape *input, const FkRegion *region, FkRect *box)
{
  const FkPicking whole = fk_picking_of_input (input);
  FkRect inside;

  return fk_picking_clip (&whole, region, &inside) &&
      fk_picture_map_region (picture, &inside, box) &&
      (!fk_region_is_turned (region) || trim_to_corners (picture, region, box));
}

gboolean fk_applied_map_region (
    const FkApplied *applied, guint output, const FkRegion *region, FkRect *box)
{
  return !has_parts (applied, output) &&
      fk_picture_follow_region (&applied->outputs[output].picture, applied->inputs, region, box);
}

FkPointMap *fk_applied_copy_point_map (const FkApplied *applied, guint output)
{
  const FkPicture *picture = &applied->outputs[output].picture;
  return has_parts (applied, output) ? NULL : fk_picture_copy_point_map (picture);
}

void fk_applied_locate_item (
    const FkApplied *applied, guint output, const FkCutout *cutout, FkItem *item)
{
  const FkPicture *picture = &applied->outputs[output].picture;
  double content[4];
  guint used[2];

  for (guint axis = 0; cutout && axis < 2; axis++) {
    content[axis] = cutout->corner[axis];
    content[2 + axis] = cutout->corner[axis] + cutout->inner[axis];
  }
  fk_picture_get_used (picture, cutout ? content : NULL, used);
  item->used_width = used[0];
  item->used_height = used[1];
  if (cutout)
    fk_picture_locate (picture, cutout->to_frame, item->to_source);
  else
    memcpy (item->to_source, applied->outputs[output].result.to_source, sizeof item->to_source);
}
