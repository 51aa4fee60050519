/* Takes attached tensors to their detectors, and the results back to the frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/detect.h"

#include "meta/attached.h"
#include "meta/detections.h"
#include "run/detectors.h"

static GPtrArray *new_detections (void)
{
  return g_ptr_array_new_with_free_func ((GDestroyNotify) gst_structure_free);
}

/* Adds to @found what is in the tensor that the last launch has made for output number @index. */
static gboolean search (const FkFrameLaunch *launch, guint index, GPtrArray *found, GError **error)
{
  const char *name = fk_setup_get_output (launch->setup, index)->name;
  const GPtrArray *tensors = launch->attached[index];
  g_autofree FkFrameOrigin *origins = g_new (FkFrameOrigin, launch->n_shown);
  for (guint i = 0; i < launch->n_shown; i++)
    origins[i] = fk_launch_get_origin (launch, launch->shown[i], index);
  guint n_surfaces = fk_setup_count_items (launch->setup) ? launch->n_shown : 0;
  g_autoptr (GPtrArray) own = new_detections ();
  if (!fk_detectors_call (
          launch->setup->detectors, name, tensors->pdata[tensors->len - 1], own, error) ||
      !fk_detections_map (own, origins, n_surfaces, error)) {
    g_prefix_error (error, "the detector of \"%s\" failed: ", name);
    return FALSE;
  }
  g_ptr_array_extend_and_steal (found, g_steal_pointer (&own));
  return TRUE;
}

/* The shown frames are the surfaces of one buffer, or just one frame. */
static void mark (const FkFrameLaunch *launch, const GPtrArray *found)
{
  GstBuffer **buffer = &launch->shown[0]->buffer;
  for (guint i = 1; i < launch->n_shown; i++)
    gst_clear_buffer (&launch->shown[i]->buffer);
  fk_buffer_open_for_metas (buffer);
  fk_detections_write (found, *buffer);
  for (guint i = 1; i < launch->n_shown; i++)
    launch->shown[i]->buffer = gst_buffer_ref (*buffer);
}

/* The options of @launch skip all outputs but number @index. */
static GstFlowReturn detect (FkFrameLaunch *launch, guint count, guint index, GError **error)
{
  FkInputFrame *frame = launch->frames[0];
  g_autoptr (GPtrArray) found = new_detections ();
  guint n_runs = fk_launch_set_regions (launch, frame, error);
  for (guint run = 0; run < n_runs; run++) {
    gboolean has_tensor = fk_kernel_will_write (fk_input_frame_get_kernel (frame), index);
    if (!has_tensor && launch->options.is_partial)
      break;
    GstFlowReturn flow = fk_launch_run (launch, count, error);
    if (flow != GST_FLOW_OK)
      return flow;
    if (has_tensor && !search (launch, index, found, error))
      return GST_FLOW_ERROR;
  }
  /* The model has waited for the kernel by now. A frame that is no longer held needs no copy. */
  fk_stream_sync_drain (launch->runner->sync);
  if (found->len > 0)
    mark (launch, found);
  return n_runs > 0 ? GST_FLOW_OK : GST_FLOW_ERROR;
}

GstFlowReturn fk_launch_detect (FkFrameLaunch *launch, guint count, GError **error)
{
  const FkSetup *setup = launch->setup;
  guint16 all = fk_setup_get_output_mask (setup), done = launch->options.skipped_outputs;
  GstFlowReturn flow = GST_FLOW_OK;
  for (guint i = 1; flow == GST_FLOW_OK && i < setup->outputs->len; i++) {
    if (!fk_detectors_have (setup->detectors, fk_setup_get_output (setup, i)->name))
      continue;
    done |= 1U << i;
    launch->options.skipped_outputs = all ^ 1U << i;
    launch->options.is_partial = done != all;
    flow = detect (launch, count, i, error);
  }
  launch->options.skipped_outputs = done;
  launch->options.is_partial = FALSE;
  return flow;
}
