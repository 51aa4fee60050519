/* Names, describes and locates a plan's inputs and outputs.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/frames.h"

#include <string.h>

#include "ops/batch.h"
#include "plan/apply.h"
#include "stage/mapping.h"

guint fk_plan_count_frames (const FkPlan *plan)
{
  return plan->n_inputs + plan->n_outputs;
}

FkShape fk_plan_get_shape (const FkPlan *plan, guint index)
{
  guint n_inputs = plan->n_inputs;
  return index < n_inputs ? plan->applied->inputs[index]
                          : fk_plan_get_result (plan, index - n_inputs)->shape;
}

char *fk_plan_name_frame (const FkPlan *plan, guint index)
{
  guint n_inputs = plan->n_inputs;
  return index < n_inputs ? g_strdup_printf ("input %u", index)
                          : g_strdup_printf ("output %u", index - n_inputs);
}

char *fk_plan_describe_frame (const FkPlan *plan, guint index)
{
  const FkShape shape = fk_plan_get_shape (plan, index);
  const FkRect *window = &shape.window;
  GString *text = g_string_new (NULL);

  if (shape.layout == FK_LAYOUT_VIDEO) {
    g_string_printf (
        text, "%s %ux%u", fk_format_get_name (shape.format), shape.width, shape.height);
    if (fk_shape_has_one_field (&shape))
      g_string_append (text, " one field");
  } else {
    g_string_printf (text, "%s %s %ux%u channels %u items %u",
        shape.layout == FK_LAYOUT_HWC ? "hwc" : "chw", fk_type_get_name (shape.type), shape.width,
        shape.height, shape.channels, shape.items);
  }
  if (window->width > 0 && (window->width < shape.width || window->height < shape.height)) {
    g_string_append_printf (
        text, " window %ux%u at %u,%u", window->width, window->height, window->x, window->y);
  }
  return g_string_free (text, FALSE);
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

void fk_plan_update_geometry (FkPlan *plan, const FkParams *params)
{
  FkApplied *applied = plan->applied;
  g_autoptr (FkApplied) again = fk_chain_apply (applied->chain, applied->inputs, applied->n_inputs,
      applied->constraints, applied->n_outputs, plan->schedule, params, NULL);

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
static gboolean has_parts (const FkPlan *plan, guint output)
{
  FkBatching batching = fk_chain_get_traits (plan->chain, output)->batching;
  return batching == FK_BATCHING_REGIONS || batching == FK_BATCHING_FIXED;
}

/* What the input's own window hides must not show up on a border of the result. */
gboolean fk_plan_map_region (const FkPlan *plan, guint output, const FkRegion *region, FkRect *box)
{
  const FkPicture *picture = &plan->applied->outputs[output].picture;
  const FkShape *input = &plan->applied->inputs[0];
  const FkPicking whole = { .expansion = 1,
    .size = { (gint32) (input->window.width ? input->window.width : input->width),
        (gint32) (input->window.width ? input->window.height : input->height) } };
  FkRect inside;

  return !has_parts (plan, output) && fk_picking_clip (&whole, region, &inside) &&
      fk_picture_map_region (picture, &inside, box);
}

FkPointMap *fk_plan_copy_point_map (const FkPlan *plan, guint output)
{
  const FkPicture *picture = &plan->applied->outputs[output].picture;
  return has_parts (plan, output) ? NULL : fk_picture_copy_point_map (picture);
}

void fk_plan_locate_item (
    const FkPlan *plan, guint output, const double to_frame[9], double to_source[9])
{
  fk_picture_locate (&plan->applied->outputs[output].picture, to_frame, to_source);
}
