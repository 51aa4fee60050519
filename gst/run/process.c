/* Takes the frames of one step of a stream through their launches, and pushes the results.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/process.h"

#include "meta/attached.h"
#include "run/detect.h"
#include "run/measures.h"
#include "run/queries.h"
#include "run/split.h"

/* Notes @frame in the history of its kernel, which starts anew if it is not the last frame's. */
static void log_frame (const FkFrameLaunch *launch, const FkInputFrame *frame)
{
  FkCachedKernel *cached = frame->input->kernel;
  if (frame->pad->last_kernel != cached)
    fk_cached_kernel_reset (cached);
  frame->pad->last_kernel = cached;
  cached->log.n_seen++;
  if (!fk_kernel_will_keep (cached->kernel))
    return;
  /* A clip names only its newest frame, and a batch of frames names each. */
  guint length = 1;
  for (guint i = 0; i < launch->setup->outputs->len; i++) {
    if (fk_setup_get_output (launch->setup, i)->traits->batching == FK_BATCHING_HISTORY)
      length = MAX (length, fk_kernel_get_result (cached->kernel, i)->shape.items);
  }
  fk_frame_log_add (&cached->log, frame->buffer, launch->runner->keep_source, length);
}

static void push_buffer (FkRunner *self, guint index, GstBuffer *buffer)
{
  FkOutputPad *output = fk_setup_get_output (self->setup, index);
  if (!output->is_discont != !GST_BUFFER_IS_DISCONT (buffer)) {
    buffer = gst_buffer_make_writable (buffer);
    GST_BUFFER_FLAGS (buffer) ^= GST_BUFFER_FLAG_DISCONT;
  }
  output->is_discont = FALSE;
  GST_OBJECT_LOCK (self->element);
  self->n_frames += index == 0;
  GST_OBJECT_UNLOCK (self->element);
  output->flow = self->klass->push (self->element, output, GST_MINI_OBJECT (buffer));
}

static void push_gap (FkRunner *self, FkOutputPad *output, const FkFrameTime *time)
{
  if (GST_CLOCK_TIME_IS_VALID (time->position)) {
    GstEvent *gap = gst_event_new_gap (time->position, time->duration);
    output->flow = self->klass->push (self->element, output, GST_MINI_OBJECT (gap));
  }
}

/* An error on any pad counts most. Otherwise the stream goes on while any pad wants more, even if
 * another one flushes, as it does when its branch is taken out of the pipeline. */
static gint rate_flow (GstFlowReturn flow)
{
  return flow == GST_FLOW_NOT_LINKED ? 0
      : flow == GST_FLOW_EOS         ? 1
      : flow == GST_FLOW_FLUSHING    ? 2
                                     : 3 + (flow < GST_FLOW_OK);
}

/* Puts the attached tensors on the buffer of output 0. A batch of regions goes on one only. */
static void attach (FkFrameLaunch *launch)
{
  for (guint i = 1; launch->finished[0] && i < launch->setup->outputs->len; i++) {
    const FkOutputPad *output = fk_setup_get_output (launch->setup, i);
    if (output->pad)
      continue;
    fk_buffer_open_for_metas (&launch->finished[0]);
    fk_attached_set (launch->finished[0], output->name, launch->attached[i]);
    if (output->traits->batching == FK_BATCHING_REGIONS)
      g_clear_pointer (&launch->attached[i], g_ptr_array_unref);
  }
}

/* With @may_be_empty, a batch of regions that is missing becomes a gap. */
static GstFlowReturn push (FkFrameLaunch *launch, gboolean may_be_empty)
{
  GstFlowReturn flow = GST_FLOW_NOT_LINKED;
  attach (launch);
  fk_measures_post (&launch->runner->unposted, launch->runner->element, FALSE);
  for (guint i = 0; i < launch->setup->outputs->len; i++) {
    FkOutputPad *output = fk_setup_get_output (launch->setup, i);
    if (!output->pad)
      continue;
    if (launch->finished[i])
      push_buffer (launch->runner, i, g_steal_pointer (&launch->finished[i]));
    else if (may_be_empty && output->traits->batching == FK_BATCHING_REGIONS)
      push_gap (launch->runner, output, launch->time);
    else if (output->flow == GST_FLOW_NOT_LINKED && gst_pad_is_linked (output->pad))
      output->flow = GST_FLOW_OK;
    flow = rate_flow (output->flow) > rate_flow (flow) ? output->flow : flow;
  }
  return flow;
}

/* Returns: whether a pad sends batches of regions. Otherwise the frame waits for all of them. */
static gboolean pushes_batches (const FkSetup *setup)
{
  gboolean does = setup->kind == FK_ELEMENT_BATCH;
  for (guint i = 0; i < setup->outputs->len; i++) {
    const FkOutputPad *output = fk_setup_get_output (setup, i);
    does |= output->pad && output->traits->batching == FK_BATCHING_REGIONS;
  }
  return does;
}

static void pass_through (FkFrameLaunch *launch)
{
  FkInputFrame *frame = launch->frames[0];
  /* DeepStream's elements draw on a surface whoever else holds it, so kernels must be done. */
  if (frame->input->media.kind->surfaces)
    fk_stream_sync_drain (launch->runner->sync);
  launch->finished[0] = g_steal_pointer (&frame->buffer);
  if (launch->measured)
    fk_buffer_open_for_metas (&launch->finished[0]);
  fk_measures_add_meta (launch->finished[0], launch->measured);
}

/* A frame takes several launches if it has more regions than one batch holds. Sets @has_failed if
 * one of them fails. */
static GstFlowReturn launch_and_push (
    FkFrameLaunch *launch, guint count, gboolean *has_failed, GError **error)
{
  const FkSetup *setup = launch->setup;
  gboolean passes_through = launch->options.skipped_outputs & 1;
  gboolean is_done = launch->options.skipped_outputs == fk_setup_get_output_mask (setup);
  guint n_runs = is_done || fk_setup_count_items (setup)
      ? 1
      : fk_launch_set_regions (launch, launch->frames[0], error);
  GstFlowReturn flow = n_runs > 0 ? GST_FLOW_OK : GST_FLOW_ERROR;
  launch->n_frames = count;
  for (guint run = 1; count > 0 && flow == GST_FLOW_OK; run++) {
    if (!is_done && (flow = fk_launch_run (launch, count, error)) != GST_FLOW_OK) {
      *has_failed = TRUE;
      break;
    }
    if (run >= n_runs && passes_through && !launch->is_last)
      pass_through (launch);
    /* A push may block for long, and upstream may be short of buffers. */
    for (guint i = 0; run >= n_runs && i < launch->n_frames; i++, count--)
      gst_clear_buffer (&(*launch->frames++)->buffer);
    if (run >= n_runs || pushes_batches (setup))
      flow = push (launch, run == 1);
  }
  return flow;
}

static GstFlowReturn run_launches (FkFrameLaunch *launch, guint count, GError **error)
{
  FkInputFrame **end = launch->frames + count;
  gboolean is_batch = launch->setup->kind == FK_ELEMENT_BATCH;
  gboolean reads = !launch->is_last && !fk_runner_is_idle (launch->runner);
  for (guint i = 0; reads && i < (is_batch ? count : 1); i++)
    log_frame (launch, launch->frames[i]);
  launch->options.skipped_outputs = fk_runner_passes_through (launch->runner) != FALSE;

  GstFlowReturn flow = reads ? fk_launch_detect (launch, count, error) : GST_FLOW_OK;
  gboolean has_failed = flow != GST_FLOW_OK;
  if (!has_failed)
    flow = launch_and_push (launch, count, &has_failed, error);
  for (FkInputFrame **frame = launch->frames; has_failed && frame < end; frame++)
    (*frame)->pad->last_kernel = NULL;
  fk_launch_clear (launch);
  return flow;
}

static GstFlowReturn split_and_run (FkFrameLaunch *launch, guint count, GError **error)
{
  g_autoptr (GPtrArray) parts =
      fk_runner_split_frames (launch->runner, launch->frames, count, error);
  if (!parts)
    return GST_FLOW_ERROR;
  g_autofree FkInputFrame **shown = g_new (FkInputFrame *, parts->len);
  FkFrameLaunch own = *launch;
  own.frames = (FkInputFrame **) parts->pdata;
  own.shown = shown;
  return run_launches (&own, parts->len, error);
}

/* Has upstream allocate again if keep-source now holds more of its buffers than it was told. */
static void ask_for_sources (FkRunner *self, FkInputPad *pad)
{
  GST_OBJECT_LOCK (self->element);
  guint count = fk_runner_count_kept_sources (self);
  gboolean has_grown = count > pad->n_spared;
  pad->n_spared = MAX (pad->n_spared, count);
  GST_OBJECT_UNLOCK (self->element);
  if (has_grown)
    gst_pad_push_event (pad->pad, gst_event_new_reconfigure ());
}

static GstFlowReturn process (
    FkFrameLaunch *launch, FkInputFrame *frames, guint count, GError **error)
{
  FkRunner *self = launch->runner;
  GstFlowReturn flow = fk_runner_update (self, frames, count, error);
  const FkSetup *setup = launch->setup = self->setup;
  if (flow != GST_FLOW_OK || !setup->compiled)
    return flow;

  guint n_frames = 0;
  for (guint i = 0; i < count; i++) {
    if (frames[i].buffer && frames[i].input)
      launch->frames[n_frames++] = &frames[i];
  }
  if (n_frames == 0 || (setup->kind != FK_ELEMENT_BATCH && n_frames < setup->inputs->len)) {
    push_gap (self, fk_setup_get_output (setup, 0), launch->time);
    return GST_FLOW_OK;
  }
  self->has_had_frame = TRUE;
  FkInputFrame *first = launch->frames[0];
  for (guint i = 0; i < setup->outputs->len; i++) {
    FkOutputPad *output = fk_setup_get_output (setup, i);
    output->is_discont |= first->is_discont && setup->kind != FK_ELEMENT_BATCH;
    if ((i > 0 || !fk_runner_passes_through (self)) &&
        !fk_output_pad_start_pool (output, setup->device, error))
      return GST_FLOW_ERROR;
  }
  if (fk_runner_is_idle (self) &&
      !fk_buffer_check (first->buffer, &first->input->media, &first->input->shape, error))
    return GST_FLOW_ERROR;
  for (guint i = 0; self->keep_source && !fk_runner_is_idle (self) && i < n_frames; i++)
    ask_for_sources (self, launch->frames[i]->pad);
  gboolean has_batches = FALSE;
  for (guint i = 0; !fk_runner_is_idle (self) && i < n_frames; i++)
    has_batches |= launch->frames[i]->input->n_surfaces > 1;
  return (has_batches ? split_and_run : run_launches) (launch, n_frames, error);
}

/* Sets the `n` and the `t` of @launch. Returns: its stream time, or none */
static GstClockTime set_clock (FkFrameLaunch *launch)
{
  const FkFrameTime *time = launch->time;
  guint64 stream_time;
  gint sign = time->segment->format == GST_FORMAT_TIME && GST_CLOCK_TIME_IS_VALID (time->pts)
      ? gst_segment_to_stream_time_full (time->segment, GST_FORMAT_TIME, time->pts, &stream_time)
      : 0;
  launch->options.frame_number = time->number;
  launch->options.time_seconds = sign ? sign * (double) stream_time / GST_SECOND
                                      : (double) time->number * time->period_seconds;
  return sign > 0 ? stream_time : GST_CLOCK_TIME_NONE;
}

static void follow_clock (FkFrameLaunch *launch)
{
  GstClockTime stream_time = set_clock (launch);
  if (GST_CLOCK_TIME_IS_VALID (stream_time))
    fk_changes_sync_controllers (&launch->runner->changes, stream_time);
}

GstFlowReturn fk_runner_prepare (
    FkRunner *self, FkInputFrame *frames, guint count, const FkFrameTime *time)
{
  g_autoptr (GError) error = NULL;
  follow_clock (&(FkFrameLaunch){ self, .time = time });
  GstFlowReturn flow = fk_runner_update (self, frames, count, &error);
  return fk_runner_report (self, flow, error);
}

GstFlowReturn fk_runner_process (
    FkRunner *self, FkInputFrame *frames, guint count, const FkFrameTime *time)
{
  g_autofree FkInputFrame **lists = g_new (FkInputFrame *, 2 * count);
  FkFrameLaunch launch = { self, .time = time, .frames = lists, .shown = lists + count };
  follow_clock (&launch);
  g_autoptr (GError) error = NULL;
  GstFlowReturn flow = process (&launch, frames, count, &error);
  if (self->setup)
    self->setup->may_wait = !self->has_had_frame;
  return fk_runner_report (self, flow, error);
}

GstFlowReturn fk_runner_drain (FkRunner *self, const FkInputPad *pad, FkFrameTime time)
{
  fk_measures_post (&self->unposted, self->element, TRUE);
  FkSetupInput *input = fk_setup_find_input (self->setup, pad);
  FkCachedKernel *cached = input ? input->kernel : NULL;
  if (!cached || cached != pad->last_kernel || self->setup->device != self->settings.device ||
      !fk_kernel_drain (cached->kernel))
    return GST_FLOW_OK;

  const FkLoggedFrame *newest = cached->log.frames.head->data;
  FkInputFrame frame = { input->pad, gst_buffer_ref (newest->buffer), .input = input };
  if (self->setup->kind == FK_ELEMENT_FUSE) {
    time.pts = frame.buffer->pts;
    time.duration = frame.buffer->duration;
  }
  FkInputFrame *lists[2] = { &frame };
  FkFrameLaunch launch = { self, self->setup, &time, .is_last = TRUE, .frames = lists,
    .shown = lists + 1 };
  set_clock (&launch);
  g_autoptr (GError) error = NULL;
  GstFlowReturn flow = run_launches (&launch, 1, &error);
  gst_clear_buffer (&frame.buffer);
  return fk_runner_report (self, flow, error);
}
