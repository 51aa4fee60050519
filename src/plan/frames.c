/* Names and describes a plan's inputs and outputs.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/frames.h"

#include "plan/apply.h"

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
  } else if (shape.layout == FK_LAYOUT_PATCHES) {
    g_string_printf (text, "patches %s %ux%u items %u", fk_type_get_name (shape.type),
        shape.patches, shape.patch_values, shape.items);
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
