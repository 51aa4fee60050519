/* The fkfuse element's stream: what each buffer and event changes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fuse-private.h"
#include "geometry.h"

static GstBaseTransformClass *parent_class;

static gboolean take_changes (GstFkFuse *self, GError **error)
{
  GST_OBJECT_LOCK (self);
  FkProgram *pending = g_steal_pointer (&self->core.pending);
  FkParams *params =
      pending || self->core.has_new_params ? fk_core_copy_params (&self->core) : NULL;
  gboolean taps_may_differ = pending || self->has_new_links;
  self->core.has_new_params = self->has_new_links = FALSE;
  GST_OBJECT_UNLOCK (self);
  if (pending) {
    fk_program_free (self->program);
    fk_fuse_forget_past (self);
    self->program = pending;
    self->is_stale = TRUE;
  }
  if (params)
    fk_program_take_params (self->program, params);
  if (taps_may_differ && !fk_fuse_follow_taps (self, error))
    return FALSE;
  for (guint i = 1; i < self->n_outlets; i++)
    self->is_stale |= gst_pad_check_reconfigure (self->outlets[i].pad);
  return TRUE;
}

/* A buffer without a timestamp gets its time from its number and the frame rate. */
static void follow_clock (GstFkFuse *self, GstBuffer *buffer)
{
  const GstSegment *segment = &self->parent.segment;
  guint64 time;
  gint sign = segment->format == GST_FORMAT_TIME && GST_BUFFER_PTS_IS_VALID (buffer)
      ? gst_segment_to_stream_time_full (segment, GST_FORMAT_TIME, GST_BUFFER_PTS (buffer), &time)
      : 0;
  self->clock.frame_number = self->n_buffers++;
  if (sign != 0) {
    self->clock.time_seconds = sign * (double) time / GST_SECOND;
    fk_core_sync_controllers (&self->core, sign > 0 ? time : GST_CLOCK_TIME_NONE);
    return;
  }
  gint n = 0, d = 1;
  if (self->input.caps)
    gst_structure_get_fraction (gst_caps_get_structure (self->input.caps, 0), "framerate", &n, &d);
  self->clock.time_seconds = n > 0 ? (double) self->clock.frame_number * d / n : 0;
}

/* Notes all that @buffer changes: the CUDA context, and the shape. */
static gboolean follow_buffer (GstFkFuse *self, GstBuffer *buffer, GError **error)
{
  const FkEngine *engine = self->core.engine;
  if (!gst_base_transform_is_passthrough (&self->parent) &&
      !fk_core_follow_buffer (&self->core, buffer, error))
    return FALSE;
  self->is_stale |= self->core.engine != engine;

  /* A tensor's dimensions mean what the latest chain says. */
  FkLayout layout = fk_chain_get_input_layout (fk_program_get_chain (self->program), 0);
  if (self->is_stale && !fk_input_set_caps (&self->input, self->input.caps, layout, error))
    return FALSE;
  if (!fk_input_get_shape (&self->input, buffer, &self->shape, error))
    return FALSE;
  FkRect now = fk_shape_get_picture (&self->shape), then = fk_shape_get_picture (&self->negotiated);
  self->is_stale |= now.width != then.width || now.height != then.height ||
      (self->input.media.shape.interlaced && (now.y ^ then.y) & 1);
  return TRUE;
}

static GstFlowReturn submit_input_buffer (
    GstBaseTransform *base, gboolean discont, GstBuffer *input)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  g_autoptr (GstBuffer) buffer = input;
  g_autoptr (GError) error = NULL;
  follow_clock (self, buffer);
  if (!take_changes (self, &error)) {
    fk_reporter_fail (&self->core.reporter, error);
    return GST_FLOW_ERROR;
  }
  if (!self->input.caps && !self->core.reporter.last_error) {
    error = g_error_new (FK_ERROR, FK_ERROR_SHAPE,
        "a buffer came without caps; set them on the source, or add rawvideoparse");
    fk_reporter_fail (&self->core.reporter, error);
  } else if (self->input.caps && !follow_buffer (self, buffer, &error)) {
    fk_reporter_fail (&self->core.reporter, error);
    return GST_FLOW_ERROR;
  }
  if (!self->input.caps || (self->is_stale && !fk_fuse_renegotiate (self)))
    return GST_PAD_IS_FLUSHING (base->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;

  gboolean is_discont = GST_BUFFER_IS_DISCONT (buffer);
  GstFlowReturn flow = parent_class->submit_input_buffer (base, discont, g_steal_pointer (&buffer));
  for (guint i = 0; i < self->n_outlets; i++)
    self->outlets[i].is_discont |= is_discont || flow == GST_BASE_TRANSFORM_FLOW_DROPPED;
  return flow;
}

/* Never called, but without it the base class would work in place and never ask for a pool. */
static GstFlowReturn transform (GstBaseTransform *base, GstBuffer *input, GstBuffer *output)
{
  g_return_val_if_reached (GST_FLOW_ERROR);
}

/* The base class would stop at the main pad's first refusal, so it is given nothing to push. */
static GstFlowReturn generate_output (GstBaseTransform *base, GstBuffer **result)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  if (!base->queued_buf)
    return GST_FLOW_OK;
  g_autoptr (GError) error = NULL;
  GstFlowReturn flow = fk_fuse_process (self, g_steal_pointer (&base->queued_buf), &error);
  if (error)
    fk_reporter_fail (&self->core.reporter, error);
  return flow;
}

static gboolean take_input_caps (GstFkFuse *self, GstCaps *caps)
{
  g_autoptr (GError) error = NULL;
  if (!take_changes (self, &error)) {
    fk_reporter_fail (&self->core.reporter, error);
    return FALSE;
  }
  if (self->input.caps && gst_caps_is_equal (caps, self->input.caps))
    return TRUE;
  FkLayout layout = fk_chain_get_input_layout (fk_program_get_chain (self->program), 0);
  if (!fk_input_set_caps (&self->input, caps, layout, &error) ||
      !fk_input_get_shape (&self->input, NULL, &self->shape, &error)) {
    fk_reporter_fail (&self->core.reporter, error);
    return FALSE;
  }
  self->is_stale = TRUE;
  self->offered_metas = FALSE;
  return TRUE;
}

static gboolean sink_event (GstBaseTransform *base, GstEvent *event)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  GstCaps *caps = NULL;
  if (GST_EVENT_IS_SERIALIZED (event) && self->core.launcher)
    fk_launcher_drain (self->core.launcher);
  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS)
    gst_event_parse_caps (event, &caps);
  if (caps && !(self->program && take_input_caps (self, caps))) {
    gst_event_unref (event);
    return FALSE;
  }
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP)
    fk_fuse_forget_past (self);
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP ||
      GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START) {
    for (guint i = 0; i < self->n_outlets; i++)
      self->outlets[i].flow = GST_FLOW_OK;
  }
  if (caps)
    return parent_class->sink_event (base, event);

  g_autoptr (GstEvent) shared = gst_event_ref (event);
  gboolean is_taken = parent_class->sink_event (base, event);
  return fk_fuse_forward_to_taps (self, shared) || is_taken;
}

/* A pipeline sends its seek through each of its sinks, and upstream should make it once. */
static gboolean seek (GstFkFuse *self, GstPad *pad, GstEvent *event)
{
  guint32 seqnum = gst_event_get_seqnum (event);
  GST_OBJECT_LOCK (self);
  gboolean is_done =
      self->last_seek.pad && self->last_seek.pad != pad && self->last_seek.seqnum == seqnum;
  GST_OBJECT_UNLOCK (self);
  if (is_done) {
    gst_event_unref (event);
    return TRUE;
  }
  if (!gst_pad_push_event (self->parent.sinkpad, event))
    return FALSE;
  GST_OBJECT_LOCK (self);
  self->last_seek.pad = pad;
  self->last_seek.seqnum = seqnum;
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

gboolean fk_fuse_send_upstream (GstFkFuse *self, GstPad *pad, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_SEEK)
    return seek (self, pad, event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_NAVIGATION) {
    GST_OBJECT_LOCK (self);
    for (guint i = 0; i < self->n_geometries; i++) {
      if (self->geometries[i].pad == pad)
        event = fk_geometry_map_navigation (event, self->geometries[i].to_source);
    }
    GST_OBJECT_UNLOCK (self);
  }
  return pad == self->parent.srcpad ? parent_class->src_event (&self->parent, event)
                                    : gst_pad_push_event (self->parent.sinkpad, event);
}

static gboolean src_event (GstBaseTransform *base, GstEvent *event)
{
  return fk_fuse_send_upstream (GST_FK_FUSE (base), base->srcpad, event);
}

void fk_fuse_install_streaming (GstBaseTransformClass *base_class)
{
  parent_class = g_type_class_peek_parent (base_class);
  base_class->sink_event = sink_event;
  base_class->src_event = src_event;
  base_class->submit_input_buffer = submit_input_buffer;
  base_class->generate_output = generate_output;
  base_class->transform = transform;
}
