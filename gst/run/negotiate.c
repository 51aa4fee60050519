/* Chooses a setup's output caps by one of its inputs, and checks that the others fit them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/negotiate.h"

#include "caps/attached.h"
#include "caps/choose.h"
#include "caps/parse.h"
#include "memory/registry.h"
#include "run/layers.h"

/* Sets @item to what the chain makes of @input when nothing constrains it. */
static gboolean query_item (
    const FkSetup *setup, const FkSetupInput *input, FkShape *item, GError **error)
{
  FkResult result;
  if (!fk_chain_query (setup->compiled, &input->shape, 1, NULL, &result, 1, error))
    return fk_blame_pad (input->pad->pad, error);
  *item = result.shape;
  if (item->items > 1) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "sink_%u has a batch of %u already, and fkbatch takes one item from each pad; "
        "use fkfuse for it",
        input->pad->number, item->items);
  }
  return item->items <= 1;
}

/* Checks that each input of a batch gives items like those of @model. */
static gboolean check_items (const FkSetup *setup, const FkSetupInput *model, GError **error)
{
  FkShape wanted = { 0 }, item = { 0 };
  if (!query_item (setup, model, &wanted, error))
    return FALSE;
  for (guint i = 0; i < setup->inputs->len; i++) {
    const FkSetupInput *input = fk_setup_get_input (setup, i);
    if (input == model || !fk_setup_is_new_shape (setup, i))
      continue;
    if (!query_item (setup, input, &item, error))
      return FALSE;
    if (fk_chain_get_traits (setup->compiled, 0)->sizing != FK_SIZING_FREE &&
        (item.width != wanted.width || item.height != wanted.height)) {
      g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
          "sink_%u gives items of %ux%u, but sink_%u of %ux%u; "
          "give them one size with resize:WxH or letterbox:WxH",
          model->pad->number, wanted.width, wanted.height, input->pad->number, item.width,
          item.height);
      return FALSE;
    }
    if (item.channels != wanted.channels) {
      g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
          "sink_%u gives items of %u channels, but sink_%u of %u; "
          "start the chain with read:float3 or read:float1",
          model->pad->number, wanted.channels, input->pad->number, item.channels);
      return FALSE;
    }
  }
  return TRUE;
}

/* Returns: the input by which the caps are chosen. A batch stays on the GPU if any pad is there. */
static const FkSetupInput *find_model (const FkSetup *setup)
{
  for (guint i = 0; setup->kind == FK_ELEMENT_BATCH && i < setup->inputs->len; i++) {
    if (fk_setup_get_input (setup, i)->media.kind != &fk_system_memory)
      return fk_setup_get_input (setup, i);
  }
  return fk_setup_get_input (setup, 0);
}

static void find_fastest_rate (FkSetup *setup)
{
  FkCarryOver *kept = &setup->kept;
  kept->rate_d = 1;
  for (guint i = 0; i < setup->inputs->len; i++) {
    gint n, d;
    if (fk_caps_get_buffer_rate (fk_setup_get_input (setup, i)->caps, &n, &d) &&
        gst_util_fraction_compare (n, d, kept->rate_n, kept->rate_d) > 0) {
      kept->rate_n = n;
      kept->rate_d = d;
    }
  }
}

/* A composition has the nearest rate that downstream takes, as compositor has. */
static void ask_for_rate (FkSetup *setup)
{
  const FkOutputPad *output = fk_setup_get_output (setup, 0);
  g_autoptr (GstCaps) taken = gst_pad_peer_query_caps (output->pad, NULL);
  FkCarryOver *kept = &setup->kept;
  gint chosen_n = 0, chosen_d = 1,
       frames = (gint) CLAMP (output->traits->frames_per_result, 1, G_MAXINT);
  gint wanted_n, wanted_d;

  if (!gst_util_fraction_multiply (kept->rate_n, kept->rate_d, 1, frames, &wanted_n, &wanted_d))
    return;
  for (guint i = 0; i < gst_caps_get_size (taken); i++) {
    g_autoptr (GstStructure) fields = gst_structure_copy (gst_caps_get_structure (taken, i));
    gint n = wanted_n, d = wanted_d;
    if (gst_structure_has_field (fields, "framerate"))
      gst_structure_fixate_field_nearest_fraction (fields, "framerate", n, d);
    gst_structure_get_fraction (fields, "framerate", &n, &d);
    if (gst_util_fraction_compare (n, d, wanted_n, wanted_d) == 0)
      return;
    if (chosen_n == 0) {
      chosen_n = n;
      chosen_d = d;
    }
  }
  setup->canvas.has_own_rate = chosen_n > 0 &&
      gst_util_fraction_multiply (chosen_n, chosen_d, frames, 1, &kept->rate_n, &kept->rate_d);
}

/* The caps of mixed video must hold for its interlaced frames too. */
static FkShape get_widest_shape (const FkSetupInput *input)
{
  FkShape shape = input->shape;
  shape.interlaced = input->media.shape.interlaced;
  return shape;
}

/* An attached tensor is on the GPU if its frame is, before or after the chain. */
static const FkMemoryKind *choose_attached_kind (const FkSetup *setup)
{
  const FkMemoryKind *kind = fk_setup_get_input (setup, 0)->media.kind;
  return fk_memory_choose_mappable (fk_memory_get_kinds (setup->device),
      kind->feature ? kind : fk_setup_get_output (setup, 0)->media.kind);
}

gboolean fk_setup_negotiate (FkSetup *setup, FkKernelCache *cache, GError **error)
{
  if (!setup->compiled)
    return TRUE;
  const FkSetupInput *model = find_model (setup);
  if (setup->kind == FK_ELEMENT_BATCH && !check_items (setup, model, error))
    return FALSE;
  g_autoptr (GstCaps) caps =
      setup->composes ? fk_layers_choose_canvas (setup, error) : gst_caps_copy (model->caps);
  if (!caps)
    return FALSE;
  if (setup->kind != FK_ELEMENT_FUSE) {
    if (setup->kept.rate_d == 0)
      find_fastest_rate (setup);
    if (setup->composes)
      ask_for_rate (setup);
    fk_caps_set_buffer_rate (caps, setup->kept.rate_n, setup->kept.rate_d);
  }

  FkShape inputs[FK_MAX_INPUTS] = { setup->composes ? setup->canvas.shape
                                                    : get_widest_shape (model) },
          chosen[FK_MAX_OUTPUTS], own[FK_MAX_OUTPUTS];
  FkCapsPath path = { setup->compiled, fk_memory_get_kinds (setup->device), .chosen = chosen,
    .items = fk_setup_count_items (setup), .gpu_index = setup->device->gpu_index };
  path.n_inputs =
      setup->kind == FK_ELEMENT_MIX && !setup->composes ? fk_setup_count_kernel_inputs (setup) : 0;
  for (guint i = 1; i < path.n_inputs; i++)
    inputs[i] = i < setup->inputs->len ? get_widest_shape (fk_setup_get_input (setup, i)) : *inputs;
  path.inputs = path.n_inputs ? inputs : NULL;
  path.preferred = fk_setup_query_file (setup, cache, model, own) ? own : NULL;
  for (; path.output < setup->outputs->len; path.output++) {
    FkOutputPad *output = fk_setup_get_output (setup, path.output);
    output->caps = output->pad
        ? fk_path_choose_caps (&path, output->pad, caps, inputs, error)
        : fk_path_get_attached_caps (&path, choose_attached_kind (setup), caps, inputs, error);
    if (!output->caps ||
        !fk_media_from_caps (&output->media, output->caps, output->traits->layout, error))
      return output->pad && fk_blame_pad (output->pad, error);
    chosen[path.output] = fk_media_get_constraint (&output->media);

    FkResult result;
    if (inputs->orientation && fk_path_query (&path, inputs, &chosen[path.output], &result, NULL))
      output->orientation = result.shape.orientation;
  }
  return TRUE;
}

gboolean fk_setup_is_identity (const FkSetup *setup)
{
  if (setup->kind != FK_ELEMENT_FUSE || !setup->compiled || setup->device->kernel_file)
    return FALSE;
  for (guint i = 1; i < setup->outputs->len; i++) {
    if (fk_setup_get_output (setup, i)->pad)
      return FALSE;
  }
  const FkSetupInput *input = fk_setup_get_input (setup, 0);
  const FkOutputPad *output = fk_setup_get_output (setup, 0);
  FkRect picture = fk_shape_get_picture (&input->shape);
  FkShape stated = input->media.shape;
  stated.colorimetry = input->shape.colorimetry;
  return output->traits->is_identity && input->media.kind == output->media.kind &&
      input->media.placement == output->media.placement &&
      input->shape.orientation == output->orientation &&
      fk_shape_equal (&stated, &output->media.shape) &&
      picture.width == output->media.shape.width && picture.height == output->media.shape.height;
}
