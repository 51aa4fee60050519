/* Acquires, maps, launches, describes and pushes: what every frame goes through.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/process.h"

#include "meta/analytics.h"
#include "meta/carry.h"
#include "meta/geometry.h"
#include "meta/regions.h"
#include "run/queries.h"

/* A launch reads some frames, and fills at most one buffer for each output. */
typedef struct {
  FkRunner *runner;
  const FkSetup *setup;
  const FkFrameTime *time;
  FkRunOptions options;
  gboolean
      is_last; /* It only drains histories. Its frames come from their logs, and are not read. */
  FkInputFrame **frames;
  guint n_frames;
  /* These frames give the outputs their metas. In a batch each gives an item too, while a frame
   * that only feeds its history is left out. Elsewhere it is the first frame. */
  FkInputFrame **shown;
  guint n_shown;
  GstBuffer *buffers[FK_MAX_OUTPUTS];
} Launch;

static FkKernel *get_kernel (const FkInputFrame *frame)
{
  return frame->input->kernel->kernel;
}

/* Notes @frame in the history of its kernel, which starts anew if it is not the last frame's. */
static void log_frame (const Launch *launch, const FkInputFrame *frame)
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

/* Gives the kernel of @frame its regions, if it reads them.
 * Returns: how many runs they take, or 0 on error */
static guint set_regions (const FkSetup *setup, const FkInputFrame *frame, GError **error)
{
  for (guint i = 0; i < setup->outputs->len; i++) {
    if (!fk_setup_get_output (setup, i)->traits->uses_regions)
      continue;
    if (!fk_analytics_check_readable (frame->buffer, error))
      return 0;
    g_autoptr (GArray) regions = fk_regions_read (frame->buffer, &frame->input->shape);
    return fk_kernel_set_regions (get_kernel (frame), (FkRegion *) regions->data, regions->len);
  }
  return 1;
}

/* Takes as many of the @count waiting frames as one launch can. Those that do not fit into one
 * batch go into the next. */
static void select_frames (Launch *launch, guint count)
{
  launch->n_frames = count;
  launch->n_shown = 0;
  if (launch->setup->kind != FK_ELEMENT_BATCH) {
    launch->shown[launch->n_shown++] = launch->frames[0];
    return;
  }
  for (launch->n_frames = 0; launch->n_frames < count; launch->n_frames++) {
    FkInputFrame *frame = launch->frames[launch->n_frames];
    if (!fk_kernel_will_write (get_kernel (frame), 0))
      continue;
    if (launch->n_shown == launch->setup->kept.items)
      return;
    launch->shown[launch->n_shown++] = frame;
  }
}

static GstFlowReturn acquire (Launch *launch, GError **error)
{
  const FkSetup *setup = launch->setup;
  /* The pool of a branch that shuts down must not stop the other branches. */
  gboolean must_go_on =
      setup->outputs->len > 1 && !GST_PAD_IS_FLUSHING (launch->frames[0]->pad->pad);
  GstFlowReturn flow = GST_FLOW_OK;
  for (guint i = 0; launch->n_shown > 0 && flow == GST_FLOW_OK && i < setup->outputs->len; i++) {
    if (fk_kernel_will_write (get_kernel (launch->shown[0]), i)) {
      flow = fk_output_pad_acquire (
          fk_setup_get_output (setup, i), setup->device, must_go_on, &launch->buffers[i], error);
    }
  }
  return flow;
}

static gboolean map (const Launch *launch, FkLaunchBuffers *mapped, GError **error)
{
  const FkSharedDevice *device = launch->setup->device;
  for (guint i = 0; !launch->is_last && i < mapped->n_inputs; i++) {
    FkInputFrame *frame = launch->frames[i];
    if (!fk_mapping_init (&mapped->inputs[i], frame->buffer, &frame->input->media,
            &frame->input->shape, device, &frame->pad->gathered, error))
      return fk_blame_pad (frame->pad->pad, error);
  }
  for (guint i = 0; i < mapped->n_outputs; i++) {
    const FkMedia *media = &fk_setup_get_output (launch->setup, i)->media;
    if (launch->buffers[i] &&
        !fk_mapping_init (
            &mapped->outputs[i], launch->buffers[i], media, &media->shape, device, NULL, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean run_kernel (const Launch *launch, const FkLaunchBuffers *mapped, GError **error)
{
  FkFrame inputs[FK_MAX_INPUTS] = { 0 }, outputs[FK_MAX_OUTPUTS];
  for (guint i = 0; i < fk_setup_count_kernel_inputs (launch->setup); i++)
    inputs[i] = mapped->inputs[i < mapped->n_inputs ? i : 0].frame;
  for (guint i = 0; i < mapped->n_outputs; i++)
    outputs[i] = mapped->outputs[i].frame;
  return fk_kernel_run (get_kernel (launch->frames[0]), inputs, outputs, &launch->options, error);
}

/* Gives each kernel all of its frames at once, unless each frame has its own regions or history. */
static gboolean run_batch (const Launch *launch, const FkLaunchBuffers *mapped, GError **error)
{
  const FkOutputPad *output = fk_setup_get_output (launch->setup, 0);
  gsize item_bytes = output->media.info.size / launch->setup->kept.items;
  gboolean goes_singly = output->traits->uses_regions || output->traits->batching;
  guint count = launch->n_frames;
  g_autofree FkFrame *slots = g_new0 (FkFrame, 3 * count);
  FkFrame *inputs = slots + count, *items = inputs + count;
  for (guint i = 0, item = 0; item < launch->n_shown; i++) {
    if (launch->frames[i] != launch->shown[item])
      continue;
    slots[i] = mapped->outputs->frame;
    slots[i].data[0] = (guint8 *) slots[i].data[0] + item++ * item_bytes;
  }
  for (guint i = 0; goes_singly && i < count; i++) {
    if (!set_regions (launch->setup, launch->frames[i], error) ||
        !fk_kernel_run (get_kernel (launch->frames[i]), &mapped->inputs[i].frame, &slots[i],
            &launch->options, error))
      return FALSE;
  }
  for (guint k = 0; !goes_singly && k < launch->runner->kernels->len; k++) {
    const FkCachedKernel *cached = launch->runner->kernels->pdata[k];
    guint n = 0;
    for (guint i = 0; i < count; i++) {
      inputs[n] = mapped->inputs[i].frame;
      items[n] = slots[i];
      n += launch->frames[i]->input->kernel == cached;
    }
    if (!fk_kernel_run_many (cached->kernel, inputs, items, n, &launch->options, error))
      return FALSE;
  }
  gsize used = launch->n_shown * item_bytes;
  return used == 0 ||
      fk_stream_sync_zero (
          launch->runner->sync, mapped->outputs, used, output->media.info.size - used, error);
}

static gboolean map_and_run (Launch *launch, GError **error)
{
  FkStreamSync *sync = launch->runner->sync;
  guint n_inputs = launch->n_frames, n_outputs = launch->setup->outputs->len;
  g_autofree FkMapping *mappings = g_new0 (FkMapping, n_inputs + n_outputs);
  FkLaunchBuffers mapped = { mappings, mappings + n_inputs, n_inputs, n_outputs };
  gboolean has_run = map (launch, &mapped, error) &&
      fk_stream_sync_begin (sync, &mapped, &launch->options, error) &&
      (launch->setup->kind == FK_ELEMENT_BATCH ? run_batch : run_kernel) (launch, &mapped, error);
  has_run = fk_stream_sync_end (sync, &mapped, has_run, error);
  for (guint i = 0; i < n_inputs + n_outputs; i++)
    fk_mapping_clear (&mappings[i]);
  return has_run;
}

/* Gives the buffer of output number @index its times and its metas. */
static void describe (const Launch *launch, guint index)
{
  const FkOutputPad *output = fk_setup_get_output (launch->setup, index);
  GstBuffer *buffer = launch->buffers[index];
  g_autofree FkFrameOrigin *origins = g_new (FkFrameOrigin, launch->n_shown);
  for (guint i = 0; i < launch->n_shown; i++) {
    const FkInputFrame *frame = launch->shown[i];
    origins[i] = (FkFrameOrigin){ frame->buffer, frame->pad->number, &frame->input->shape,
      &frame->input->media.info, &output->media.info, get_kernel (frame), index,
      fk_kernel_get_result (get_kernel (frame), index), output->traits->batching,
      &frame->input->kernel->log };
  }
  if (launch->setup->kind != FK_ELEMENT_BATCH)
    fk_metas_carry (buffer, origins);
  if (fk_result_needs_geometry (fk_kernel_get_result (get_kernel (launch->shown[0]), index)))
    fk_geometry_add_meta (buffer, origins, launch->n_shown, launch->runner->keep_source);

  buffer->pts = launch->time->pts;
  buffer->duration = launch->time->duration;
  if (GST_BUFFER_DURATION_IS_VALID (buffer))
    buffer->duration *= MAX (output->traits->frames_per_result, 1);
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

/* With @may_be_empty, a batch of regions that is missing becomes a gap. */
static GstFlowReturn push (Launch *launch, gboolean may_be_empty)
{
  GstFlowReturn flow = GST_FLOW_NOT_LINKED;
  for (guint i = 0; i < launch->setup->outputs->len; i++) {
    FkOutputPad *output = fk_setup_get_output (launch->setup, i);
    if (launch->buffers[i])
      push_buffer (launch->runner, i, g_steal_pointer (&launch->buffers[i]));
    else if (may_be_empty && output->traits->batching == FK_BATCHING_REGIONS)
      push_gap (launch->runner, output, launch->time);
    else if (output->flow == GST_FLOW_NOT_LINKED && gst_pad_is_linked (output->pad))
      output->flow = GST_FLOW_OK;
    flow = rate_flow (output->flow) > rate_flow (flow) ? output->flow : flow;
  }
  return flow;
}

/* A frame takes several launches if it has more regions than one batch holds. */
static GstFlowReturn run_launches (Launch *launch, guint count, GError **error)
{
  gboolean is_batch = launch->setup->kind == FK_ELEMENT_BATCH;
  for (guint i = 0; !launch->is_last && i < (is_batch ? count : 1); i++)
    log_frame (launch, launch->frames[i]);
  guint n_runs = is_batch ? 1 : set_regions (launch->setup, launch->frames[0], error);
  if (n_runs == 0)
    return GST_FLOW_ERROR;

  GstFlowReturn flow = GST_FLOW_OK;
  for (guint run = 1; count > 0 && flow == GST_FLOW_OK; run++) {
    select_frames (launch, count);
    flow = acquire (launch, error);
    if (flow != GST_FLOW_OK || !map_and_run (launch, error)) {
      for (guint i = 0; i < FK_MAX_OUTPUTS; i++)
        gst_clear_buffer (&launch->buffers[i]);
      for (guint i = 0; i < count; i++)
        launch->frames[i]->pad->last_kernel = NULL;
      return flow == GST_FLOW_OK ? GST_FLOW_ERROR : flow;
    }
    for (guint i = 0; i < launch->setup->outputs->len; i++) {
      if (launch->buffers[i])
        describe (launch, i);
    }
    /* A push may block for long, and upstream may be short of buffers. */
    for (guint i = 0; run >= n_runs && i < launch->n_frames; i++, count--)
      gst_clear_buffer (&(*launch->frames++)->buffer);
    flow = push (launch, run == 1);
  }
  return flow;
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

static GstFlowReturn process (Launch *launch, FkInputFrame *frames, guint count, GError **error)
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
  FkInputFrame *first = launch->frames[0];
  for (guint i = 0; i < setup->outputs->len; i++) {
    FkOutputPad *output = fk_setup_get_output (setup, i);
    output->is_discont |= first->is_discont && setup->kind != FK_ELEMENT_BATCH;
    if (!fk_runner_passes_through (self) &&
        !fk_output_pad_start_pool (output, setup->device, error))
      return GST_FLOW_ERROR;
  }
  if (fk_runner_passes_through (self)) {
    if (!fk_buffer_check (first->buffer, &first->input->media, &first->input->shape, error))
      return GST_FLOW_ERROR;
    launch->buffers[0] = g_steal_pointer (&first->buffer);
    return push (launch, FALSE);
  }
  for (guint i = 0; self->keep_source && i < n_frames; i++)
    ask_for_sources (self, launch->frames[i]->pad);
  return run_launches (launch, n_frames, error);
}

/* Sets the `n` and the `t` of @launch. Returns: its stream time, or none */
static GstClockTime set_clock (Launch *launch)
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

GstFlowReturn fk_runner_process (
    FkRunner *self, FkInputFrame *frames, guint count, const FkFrameTime *time)
{
  g_autofree FkInputFrame **lists = g_new (FkInputFrame *, 2 * count);
  Launch launch = { self, .time = time, .frames = lists, .shown = lists + count };
  GstClockTime stream_time = set_clock (&launch);
  if (GST_CLOCK_TIME_IS_VALID (stream_time))
    fk_changes_sync_controllers (&self->changes, stream_time);
  g_autoptr (GError) error = NULL;
  GstFlowReturn flow = process (&launch, frames, count, &error);
  return fk_runner_report (self, flow, error);
}

GstFlowReturn fk_runner_drain (FkRunner *self, const FkInputPad *pad, FkFrameTime time)
{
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
  Launch launch = { self, self->setup, &time, .is_last = TRUE, .frames = lists,
    .shown = lists + 1 };
  set_clock (&launch);
  g_autoptr (GError) error = NULL;
  GstFlowReturn flow = run_launches (&launch, 1, &error);
  gst_clear_buffer (&frame.buffer);
  return fk_runner_report (self, flow, error);
}
