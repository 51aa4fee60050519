/* The fkfuse element's runs: from one input buffer to what each source pad sends for it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fuse-private.h"
#include "items.h"
#include "regions.h"

static const FkTraits *get_traits (GstFkFuse *self, guint output)
{
  return fk_chain_get_traits (fk_program_get_chain (self->program), output);
}

void fk_fuse_forget_past (GstFkFuse *self)
{
  self->last_kernel = NULL;
  for (guint i = 0; i < self->n_outlets; i++)
    fk_past_clear (&self->outlets[i].past);
}

/* Returns: how many runs @input takes */
static guint begin_frame (GstFkFuse *self, FkKernel *kernel, GstBuffer *input, gboolean keep_source)
{
  if (kernel != self->last_kernel) {
    fk_fuse_forget_past (self);
    fk_kernel_reset (kernel);
    self->last_kernel = kernel;
  }
  gboolean uses_regions = FALSE;
  for (guint i = 0; i < self->n_outlets; i++) {
    uses_regions = uses_regions || get_traits (self, i)->uses_regions;
    if (get_traits (self, i)->batching == FK_BATCHING_HISTORY)
      fk_past_add (&self->outlets[i].past, input, keep_source);
  }
  if (!uses_regions)
    return 1;
  fk_regions_read (self->regions, input, &self->shape);
  return fk_kernel_set_regions (kernel, (FkRegion *) self->regions->data, self->regions->len);
}

/* Sets those of @outputs that the next run writes. Returns: FALSE on an error, or in a flush */
static gboolean acquire_outputs (
    GstFkFuse *self, FkKernel *kernel, GstBuffer **outputs, GstFlowReturn *flow, GError **error)
{
  for (guint i = 0; i < self->n_outlets; i++) {
    if (!fk_kernel_will_write (kernel, i))
      continue;
    FkOutlet *outlet = &self->outlets[i];
    *flow = fk_output_acquire (&outlet->output, &outputs[i], error);
    /* The pool of a branch that shuts down must not stop the other branches. */
    if (*flow == GST_FLOW_FLUSHING && self->n_outlets > 1 &&
        !GST_PAD_IS_FLUSHING (self->parent.sinkpad)) {
      g_autoptr (GstQuery) unanswered = gst_query_new_allocation (outlet->output.caps, TRUE);
      *flow =
          fk_output_start_pool (&outlet->output, outlet->pad, self->core.engine, unanswered, error)
          ? fk_output_acquire (&outlet->output, &outputs[i], error)
          : GST_FLOW_ERROR;
    }
    if (*flow != GST_FLOW_OK)
      return FALSE;
  }
  return TRUE;
}

static gboolean launch (
    GstFkFuse *self, FkKernel *kernel, GstBuffer *input, GstBuffer **outputs, GError **error)
{
  const FkEngine *engine = self->core.engine;
  g_auto (FkMapping) source = { 0 };
  FkMapping *targets = g_newa (FkMapping, self->n_outlets);
  gboolean is_ok = fk_mapping_init (
      &source, input, &self->input.media, &self->shape, engine, &self->input.spare, error);
  for (guint i = 0; i < self->n_outlets; i++) {
    const FkMedia *to = &self->outlets[i].output.media;
    targets[i] = (FkMapping){ 0 };
    if (is_ok && outputs[i])
      is_ok = fk_mapping_init (&targets[i], outputs[i], to, &to->shape, engine, NULL, error);
  }
  is_ok = is_ok &&
      fk_launcher_run (
          self->core.launcher, kernel, &source, 1, targets, self->n_outlets, self->clock, error);
  for (guint i = 0; i < self->n_outlets; i++)
    fk_mapping_clear (&targets[i]);
  return is_ok;
}

/* Gives @output, which the last run wrote as its output number @index, its times and metas. */
static void describe_output (GstFkFuse *self, FkKernel *kernel, guint index, GstBuffer *input,
    GstBuffer *output, gboolean keep_source)
{
  FkOutlet *outlet = &self->outlets[index];
  FkOrigin origin = { input, &self->input.media, &self->shape, &outlet->output.media };
  FkRun run = { kernel, index, get_traits (self, index), .past = &outlet->past };
  fk_items_carry (output, origin, &run, keep_source);
}

static void push_output (GstFkFuse *self, guint index, GstBuffer *output)
{
  if (index == 0) {
    GST_OBJECT_LOCK (self);
    self->core.frames++;
    GST_OBJECT_UNLOCK (self);
  }
  fk_outlet_push (&self->outlets[index], output);
}

/* Takes @outputs. With @may_be_empty, a batch of regions that is missing becomes a gap. */
static GstFlowReturn push_outputs (GstFkFuse *self, GstBuffer **outputs, gboolean may_be_empty,
    GstClockTime time, GstClockTime duration)
{
  for (guint i = 0; i < self->n_outlets; i++) {
    if (outputs[i])
      push_output (self, i, g_steal_pointer (&outputs[i]));
    else if (may_be_empty && get_traits (self, i)->batching == FK_BATCHING_REGIONS)
      fk_outlet_push_gap (&self->outlets[i], time, duration);
    else if (self->outlets[i].flow == GST_FLOW_NOT_LINKED &&
        gst_pad_is_linked (self->outlets[i].pad))
      self->outlets[i].flow = GST_FLOW_OK;
  }
  GstFlowReturn flow = fk_outlets_combine_flows (self->outlets, self->n_outlets);
  return GST_PAD_IS_FLUSHING (self->parent.sinkpad) ? GST_FLOW_FLUSHING : flow;
}

/* Takes @buffer. */
static GstFlowReturn run_kernel (
    GstFkFuse *self, FkKernel *kernel, GstBuffer *buffer, GstClockTime time, GError **error)
{
  g_autoptr (GstBuffer) input = buffer;
  GstClockTime duration = GST_BUFFER_DURATION (input);
  GST_OBJECT_LOCK (self);
  gboolean keep_source = self->core.keep_source;
  fk_fuse_publish_geometry (self, kernel);
  GST_OBJECT_UNLOCK (self);
  if (keep_source)
    fk_fuse_ask_for_sources (self);

  GstFlowReturn flow = GST_FLOW_OK;
  guint n_runs = begin_frame (self, kernel, input, keep_source);
  for (guint run = 0; run < n_runs && flow == GST_FLOW_OK; run++) {
    GstBuffer *outputs[FK_MAX_OUTPUTS] = { NULL };
    if (!acquire_outputs (self, kernel, outputs, &flow, error) ||
        !launch (self, kernel, input, outputs, error)) {
      for (guint i = 0; i < self->n_outlets; i++)
        gst_clear_buffer (&outputs[i]);
      fk_fuse_forget_past (self);
      return flow == GST_FLOW_OK ? GST_FLOW_ERROR : flow;
    }
    for (guint i = 0; i < self->n_outlets; i++) {
      if (outputs[i])
        describe_output (self, kernel, i, input, outputs[i], keep_source);
    }
    /* A push may block for long, and upstream may be short of buffers. */
    if (run == n_runs - 1)
      gst_clear_buffer (&input);
    flow = push_outputs (self, outputs, run == 0, time, duration);
  }
  return flow;
}

/* Moves the position, which the base class does only for buffers that it pushes itself.
 * Returns: the time of @input, or failing that the stream's position before it */
static GstClockTime advance (GstSegment *segment, GstBuffer *input)
{
  GstClockTime time = GST_BUFFER_PTS (input);
  if (segment->format != GST_FORMAT_TIME)
    return GST_CLOCK_TIME_IS_VALID (time) ? time : 0;
  if (!GST_CLOCK_TIME_IS_VALID (time))
    return GST_CLOCK_TIME_IS_VALID (segment->position) ? segment->position : segment->start;
  segment->position =
      time + (GST_BUFFER_DURATION_IS_VALID (input) ? GST_BUFFER_DURATION (input) : 0);
  return time;
}

GstFlowReturn fk_fuse_process (GstFkFuse *self, GstBuffer *buffer, GError **error)
{
  g_autoptr (GstBuffer) input = buffer;
  GstClockTime time = advance (&self->parent.segment, input);
  if (gst_base_transform_is_passthrough (&self->parent)) {
    if (!fk_buffer_check (input, &self->input.media, &self->shape, error))
      return GST_FLOW_ERROR;
    push_output (self, 0, g_steal_pointer (&input));
    return self->outlets[0].flow;
  }

  for (guint i = 1; i < self->n_outlets; i++) {
    fk_outlet_announce (&self->outlets[i], self->parent.sinkpad);
    if (!fk_outlet_allocate (&self->outlets[i], self->core.engine, error))
      return GST_FLOW_ERROR;
  }
  FkKernel *kernel = fk_fuse_get_kernel (self, error);
  return kernel ? run_kernel (self, kernel, g_steal_pointer (&input), time, error) : GST_FLOW_ERROR;
}
