/* Acquires the outputs of a launch, maps its buffers, runs its kernels and describes the results.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/launch.h"

#include "caps/overlays.h"
#include "meta/analytics.h"
#include "meta/carry.h"
#include "meta/detections.h"
#include "meta/geometry.h"
#include "meta/overlays.h"
#include "meta/regions.h"
#include "run/compose.h"
#include "run/measures.h"

void fk_launch_clear (FkFrameLaunch *launch)
{
  for (guint i = 0; i < FK_MAX_OUTPUTS; i++) {
    gst_clear_buffer (&launch->finished[i]);
    g_clear_pointer (&launch->attached[i], g_ptr_array_unref);
  }
  g_clear_pointer (&launch->measured, g_ptr_array_unref);
}

static gboolean is_skipped (const FkFrameLaunch *launch, guint output)
{
  return launch->options.skipped_outputs >> output & 1;
}

guint fk_launch_set_regions (const FkFrameLaunch *launch, const FkInputFrame *frame, GError **error)
{
  gboolean uses_regions = FALSE, makes_batches = FALSE;
  for (guint i = 0; i < launch->setup->outputs->len; i++) {
    const FkTraits *traits = fk_setup_get_output (launch->setup, i)->traits;
    uses_regions |= traits->uses_regions;
    makes_batches |= traits->batching == FK_BATCHING_REGIONS && !is_skipped (launch, i);
  }
  if (!uses_regions)
    return 1;
  if (!fk_analytics_check_readable (frame->buffer, error))
    return 0;
  g_autoptr (GstBuffer) own =
      frame->input->n_surfaces > 1 ? fk_detections_select (frame->buffer, frame->surface) : NULL;
  g_autoptr (GArray) regions = fk_regions_read (own ?: frame->buffer, &frame->input->shape);
  guint count = fk_kernel_set_regions (
      fk_input_frame_get_kernel (frame), (FkRegion *) regions->data, regions->len);
  g_autoptr (GError) skipped = NULL;
  if (makes_batches && !fk_kernel_check_regions (fk_input_frame_get_kernel (frame), &skipped))
    fk_reporter_warn (&launch->runner->reporter, skipped->message);
  return makes_batches ? count : 1;
}

/* Takes as many of the @count waiting frames as one launch can. Those that do not fit into one
 * batch go into the next. */
static void select_frames (FkFrameLaunch *launch, guint count)
{
  launch->n_frames = count;
  launch->n_shown = 0;
  if (launch->setup->kind != FK_ELEMENT_BATCH) {
    for (guint i = 0; i < count; i += fk_setup_count_frames_per_run (launch->setup))
      launch->shown[launch->n_shown++] = launch->frames[i];
    return;
  }
  for (launch->n_frames = 0; launch->n_frames < count; launch->n_frames++) {
    FkInputFrame *frame = launch->frames[launch->n_frames];
    if (!fk_kernel_will_write (fk_input_frame_get_kernel (frame), 0))
      continue;
    if (launch->n_shown == launch->setup->kept.items)
      return;
    launch->shown[launch->n_shown++] = frame;
  }
}

static GstFlowReturn acquire (const FkFrameLaunch *launch, GstBuffer **buffers, GError **error)
{
  const FkSetup *setup = launch->setup;
  /* The pool of a branch that shuts down must not stop the other branches. */
  gboolean must_go_on =
      setup->outputs->len > 1 && !GST_PAD_IS_FLUSHING (launch->frames[0]->pad->pad);
  GstFlowReturn flow = GST_FLOW_OK;
  for (guint i = 0; launch->n_shown > 0 && flow == GST_FLOW_OK && i < setup->outputs->len; i++) {
    if (!is_skipped (launch, i) &&
        fk_kernel_will_write (fk_input_frame_get_kernel (launch->shown[0]), i)) {
      flow = fk_output_pad_acquire (
          fk_setup_get_output (setup, i), setup->device, must_go_on, &buffers[i], error);
    }
  }
  return flow;
}

static gboolean map (
    const FkFrameLaunch *launch, GstBuffer **buffers, FkLaunchBuffers *mapped, GError **error)
{
  const FkSharedDevice *device = launch->setup->device;
  for (guint i = 0; !launch->is_last && i < mapped->n_inputs; i++) {
    FkInputFrame *frame = launch->frames[i];
    if (!fk_mapping_init (&mapped->inputs[i], frame->buffer, frame->surface, &frame->input->media,
            &frame->input->shape, device, &frame->pad->gathered, error))
      return fk_blame_pad (frame->pad->pad, error);
  }
  for (guint i = 0; i < mapped->n_outputs; i++) {
    const FkMedia *media = &fk_setup_get_output (launch->setup, i)->media;
    if (buffers[i] && media->kind->surfaces)
      media->kind->surfaces->set_count (buffers[i], launch->n_shown);
    if (buffers[i] &&
        !fk_mapping_init (
            &mapped->outputs[i], buffers[i], 0, media, &media->shape, device, NULL, error))
      return FALSE;
  }
  return TRUE;
}

/* Gives the kernel of frame number @first what comes with its frames, beside their regions. */
static void give_metas (const FkFrameLaunch *launch, guint first)
{
  FkInputFrame *const *frames = launch->frames + first;
  FkKernel *kernel = fk_input_frame_get_kernel (frames[0]);
  FkInputGeometry geometry;

  if (fk_chain_burns (launch->setup->compiled))
    fk_overlays_give (kernel, frames[0]->buffer);
  for (guint i = 1; !launch->is_last && !launch->setup->composes &&
       i < fk_setup_count_frames_per_run (launch->setup);
       i++)
    if (frames[i]->input->shape.has_geometry &&
        fk_geometry_read_meta (frames[i]->buffer, &geometry))
      fk_kernel_set_geometry (kernel, i, &geometry);
}

/* A frame that takes several launches is measured in each. The bus hears of those that send it. */
static void take_measures (FkFrameLaunch *launch, const FkInputFrame *frame, gint item)
{
  FkMeasures *measures = fk_kernel_get_measures (fk_input_frame_get_kernel (frame));
  if (!measures)
    return;

  gint input = launch->setup->kind == FK_ELEMENT_BATCH ? (gint) frame->pad->number : -1;
  const FkMeasuredFrame model = { { measures, (guint) MAX (item, 0), input }, launch->setup->device,
    frame->buffer->pts };
  if (launch->runner->posts_messages && !launch->options.is_partial)
    g_queue_push_tail (&launch->runner->unposted, fk_measured_frame_new (&model));
  if (item < 0)
    return;
  if (!launch->measured)
    launch->measured = g_ptr_array_new_with_free_func (fk_measured_frame_unref);
  g_ptr_array_add (launch->measured, fk_measured_frame_new (&model));
}

/* Runs the kernel of frame number @first into item number @item of the outputs, which is -1 for a
 * frame that only feeds its history. */
static gboolean run_kernel (
    FkFrameLaunch *launch, const FkLaunchBuffers *mapped, guint first, gint item, GError **error)
{
  const FkSetup *setup = launch->setup;
  FkFrame inputs[FK_MAX_INPUTS] = { 0 }, outputs[FK_MAX_OUTPUTS];
  for (guint i = 0; i < fk_setup_count_kernel_inputs (setup); i++)
    inputs[i] = mapped->inputs[first + (i < setup->inputs->len ? i : 0)].frame;
  for (guint i = 0; i < mapped->n_outputs; i++) {
    if (!fk_mapping_get_item (&mapped->outputs[i], &fk_setup_get_output (setup, i)->media,
            (guint) MAX (item, 0), &outputs[i], error))
      return FALSE;
  }
  const FkFrame *canvas = inputs;
  if (setup->composes && !launch->is_last &&
      !fk_runner_compose (launch->runner, launch->frames, mapped->inputs, outputs, &canvas,
          &launch->options, error))
    return FALSE;
  if (!canvas)
    return TRUE;
  give_metas (launch, first);
  const FkInputFrame *frame = launch->frames[first];
  if (!fk_kernel_run (fk_input_frame_get_kernel (frame), canvas, outputs, &launch->options, error))
    return FALSE;
  take_measures (launch, frame, item);
  return TRUE;
}

static gboolean run_singly (FkFrameLaunch *launch, const FkLaunchBuffers *mapped, GError **error)
{
  guint width = fk_setup_count_frames_per_run (launch->setup);
  for (guint i = 0, item = 0; i < launch->n_frames; i += width) {
    gboolean is_shown = item < launch->n_shown && launch->frames[i] == launch->shown[item];
    if (!fk_launch_set_regions (launch, launch->frames[i], error) ||
        !run_kernel (launch, mapped, i, is_shown ? (gint) item++ : -1, error))
      return FALSE;
  }
  return TRUE;
}

/* Runs all frames at once. Each that is shown is an item of the only output. */
static gboolean run_together (
    const FkFrameLaunch *launch, const FkLaunchBuffers *mapped, GError **error)
{
  const FkMedia *media = &fk_setup_get_output (launch->setup, 0)->media;
  guint count = launch->n_frames;
  g_autofree FkFrame *inputs = g_new0 (FkFrame, 2 * count);
  FkFrame *items = inputs + count;
  g_autofree FkKernel **kernels = g_new (FkKernel *, count);
  for (guint i = 0, item = 0; i < count; i++) {
    gboolean is_shown = item < launch->n_shown && launch->frames[i] == launch->shown[item];
    kernels[i] = fk_input_frame_get_kernel (launch->frames[i]);
    inputs[i] = mapped->inputs[i].frame;
    if (!fk_launch_set_regions (launch, launch->frames[i], error) ||
        (is_shown && !fk_mapping_get_item (mapped->outputs, media, item++, &items[i], error)))
      return FALSE;
  }
  return fk_kernels_run (kernels, inputs, items, count, &launch->options, error);
}

/* Returns: whether each frame has a kernel that can hold its regions until all run */
static gboolean can_hold_regions (const FkFrameLaunch *launch)
{
  gboolean can = launch->setup->kind == FK_ELEMENT_BATCH;
  for (guint i = 0; i < launch->n_frames; i++)
    can &= launch->frames[i]->input->n_surfaces <= 1;
  return can;
}

/* The frames go together, unless each has its own overlays or measures, or takes several pads. */
static gboolean run_batch (FkFrameLaunch *launch, const FkLaunchBuffers *mapped, GError **error)
{
  const FkSetup *setup = launch->setup;
  const FkTraits *traits = fk_setup_get_output (setup, 0)->traits;
  gboolean goes_singly = (traits->uses_regions && !can_hold_regions (launch)) ||
      traits->burns_overlays || traits->measures || setup->outputs->len > 1 ||
      setup->kind == FK_ELEMENT_MIX;
  if (!(goes_singly ? run_singly (launch, mapped, error) : run_together (launch, mapped, error)))
    return FALSE;
  for (guint i = 0; i < mapped->n_outputs; i++) {
    const FkMedia *media = &fk_setup_get_output (setup, i)->media;
    gsize used = media->info.size / fk_setup_count_items (setup) * launch->n_shown;
    if (mapped->outputs[i].buffer && !media->kind->surfaces &&
        !fk_stream_sync_zero (
            launch->runner->sync, &mapped->outputs[i], used, media->info.size - used, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean map_and_run (FkFrameLaunch *launch, GstBuffer **buffers, GError **error)
{
  FkStreamSync *sync = launch->runner->sync;
  guint n_inputs = launch->n_frames, n_outputs = launch->setup->outputs->len;
  g_autofree FkMapping *mappings = g_new0 (FkMapping, n_inputs + n_outputs);
  FkLaunchBuffers mapped = { mappings, mappings + n_inputs, n_inputs, n_outputs };
  gboolean has_run = map (launch, buffers, &mapped, error) &&
      fk_stream_sync_begin (sync, &mapped, &launch->options, error) &&
      (fk_setup_count_items (launch->setup) ? run_batch (launch, &mapped, error)
                                            : run_kernel (launch, &mapped, 0, 0, error));
  has_run = fk_stream_sync_end (sync, &mapped, has_run, error);
  for (guint i = 0; i < n_inputs + n_outputs; i++)
    fk_mapping_clear (&mappings[i]);
  return has_run;
}

FkFrameOrigin fk_launch_get_origin (
    const FkFrameLaunch *launch, const FkInputFrame *frame, guint index)
{
  const FkOutputPad *output = fk_setup_get_output (launch->setup, index);
  const FkKernel *kernel = fk_input_frame_get_kernel (frame);
  const FkCanvas *canvas = launch->setup->composes ? &launch->setup->canvas : NULL;
  return (FkFrameOrigin){ frame->buffer, frame->pad->number,
    canvas ? &canvas->shape : &frame->input->shape,
    canvas ? &canvas->info : &frame->input->media.info, &output->media.info, kernel, index,
    fk_kernel_get_result (kernel, index), output->traits->batching, &frame->input->kernel->log,
    output->traits->burns_overlays };
}

/* Gives @buffer, of output number @index, its times and its metas, and keeps it in @launch. */
static void finish (FkFrameLaunch *launch, guint index, GstBuffer *buffer)
{
  const FkOutputPad *output = fk_setup_get_output (launch->setup, index);
  g_autofree FkFrameOrigin *origins = g_new (FkFrameOrigin, launch->n_shown);
  for (guint i = 0; i < launch->n_shown; i++)
    origins[i] = fk_launch_get_origin (launch, launch->shown[i], index);
  if (launch->setup->composes && !launch->is_last)
    fk_runner_carry_regions (launch->runner, launch->frames, *origins, buffer);
  else if (launch->setup->kind != FK_ELEMENT_BATCH && !launch->setup->composes && output->pad)
    fk_metas_carry (buffer, origins);
  if (fk_result_needs_geometry (
          fk_kernel_get_result (fk_input_frame_get_kernel (launch->shown[0]), index)))
    fk_geometry_add_meta (buffer, origins, launch->n_shown, launch->runner->keep_source);
  fk_measures_add_meta (buffer, launch->measured);

  buffer->pts = launch->time->pts;
  buffer->duration = launch->time->duration;
  if (GST_BUFFER_DURATION_IS_VALID (buffer))
    buffer->duration *= MAX (output->traits->frames_per_result, 1);

  if (output->pad) {
    launch->finished[index] = gst_buffer_ref (buffer);
    return;
  }
  if (!launch->attached[index])
    launch->attached[index] = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_sample_unref);
  g_ptr_array_add (
      launch->attached[index], gst_sample_new (buffer, output->caps, launch->time->segment, NULL));
}

GstFlowReturn fk_launch_run (FkFrameLaunch *launch, guint count, GError **error)
{
  GstBuffer *buffers[FK_MAX_OUTPUTS] = { NULL };
  select_frames (launch, count);
  g_clear_pointer (&launch->measured, g_ptr_array_unref);
  GstFlowReturn flow = acquire (launch, buffers, error);
  if (flow == GST_FLOW_OK && !map_and_run (launch, buffers, error))
    flow = GST_FLOW_ERROR;
  fk_runner_report_kernels (launch->runner);
  for (guint i = 0; i < launch->setup->outputs->len; i++) {
    if (buffers[i] && flow == GST_FLOW_OK)
      finish (launch, i, buffers[i]);
    gst_clear_buffer (&buffers[i]);
  }
  return flow;
}
