/* The fkfuse element's stream: negotiation, allocation and the way of each buffer.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "choose.h"
#include "fuse-private.h"
#include "geometry.h"
#include "metas.h"

static GstBaseTransformClass *parent_class;

static FkLayout get_output_layout (const FkChain *chain)
{
  return fk_chain_get_traits (chain, 0)->layout;
}

/* Sets @input to the shape of @caps, as they are cropped in @cropped. */
static gboolean read_input (const FkChain *chain, GstCaps *caps, const FkShape *cropped,
    FkMedia *media, FkShape *input, GError **error)
{
  if (!fk_media_from_caps (media, caps, fk_chain_get_input_layout (chain, 0), error))
    return FALSE;
  *input = media->shape;
  if (cropped->window.width) {
    input->width = cropped->width;
    input->height = cropped->height;
    input->window = cropped->window;
  }
  return TRUE;
}

static GstCaps *choose_caps (GstFkFuse *self, const FkRoute *route, GstCaps *input_caps,
    const FkShape *cropped, FkShape *input, GError **error)
{
  FkMedia media;
  if (!read_input (route->chain, input_caps, cropped, &media, input, error))
    return NULL;
  GstCaps *caps = fk_route_choose_caps (route, self->parent.srcpad, input_caps, input, error);
  input->interlaced = media.is_mixed ? cropped->interlaced : input->interlaced;
  return caps;
}

static gboolean is_identity (
    const FkChain *chain, const FkMedia *from, const FkShape *input, const FkMedia *to)
{
  FkRect picture = fk_shape_get_picture (input);
  return fk_chain_get_traits (chain, 0)->is_identity && from->is_cuda == to->is_cuda &&
      fk_shape_equal (&from->shape, &to->shape) && picture.width == to->shape.width &&
      picture.height == to->shape.height;
}

/* Returns: (nullable): the kernel for the latest buffer's shape */
static FkKernel *get_kernel (GstFkFuse *self, GError **error)
{
  FkKernel *kernel = fk_program_get_kernel (
      self->program, self->core.engine, &self->shape, &self->output.media.shape, error);
  if (kernel)
    fk_reporter_warn (&self->reporter, fk_kernel_get_warnings (kernel));
  return kernel;
}

static void update_passthrough (GstFkFuse *self)
{
  gboolean passes = self->is_identity && !self->offered_metas;
  if (passes)
    fk_output_stop_pool (&self->output);
  gst_base_transform_set_passthrough (&self->parent, passes);
}

/* Tells other threads where navigation events go. The caller holds the object lock. */
static void publish_geometry (GstFkFuse *self, const FkResult *result)
{
  self->has_geometry = result != NULL;
  if (result)
    memcpy (self->to_source, result->to_source, sizeof self->to_source);
}

static gboolean configure (GstFkFuse *self, GstCaps *output_caps, GError **error)
{
  const FkChain *chain = fk_program_get_chain (self->program);
  if (!fk_output_set_caps (&self->output, output_caps, get_output_layout (chain), error))
    return FALSE;

  self->is_identity = is_identity (chain, &self->input.media, &self->shape, &self->output.media);
  FkKernel *kernel = self->is_identity ? NULL : get_kernel (self, error);
  if (!kernel && !self->is_identity)
    return FALSE;
  fk_program_trim (self->program);
  update_passthrough (self);

  const FkResult *result = kernel ? fk_kernel_get_result (kernel, 0) : NULL;
  GST_OBJECT_LOCK (self);
  self->negotiated = self->shape;
  self->core.passes = kernel ? fk_kernel_get_n_passes (kernel) : 0;
  publish_geometry (self, result);
  GST_OBJECT_UNLOCK (self);
  self->is_stale = FALSE;
  fk_reporter_recover (&self->reporter);
  return TRUE;
}

/* Caps queries are answered in fuse.c, so the base class calls this only to negotiate. */
static GstCaps *transform_caps (
    GstBaseTransform *base, GstPadDirection direction, GstCaps *caps, GstCaps *filter)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  g_return_val_if_fail (direction == GST_PAD_SINK && self->program, gst_caps_new_empty ());
  g_autoptr (GError) error = NULL;
  FkRoute route = fk_route_make (fk_program_get_chain (self->program), self->core.engine);
  FkShape input;
  GstCaps *chosen = choose_caps (self, &route, caps, &self->shape, &input, &error);
  if (chosen)
    return chosen;
  if (!GST_PAD_IS_FLUSHING (base->srcpad))
    fk_reporter_fail (&self->reporter, error);
  return gst_caps_new_empty ();
}

static gboolean set_caps (GstBaseTransform *base, GstCaps *input_caps, GstCaps *output_caps)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  g_autoptr (GError) error = NULL;
  if (configure (self, output_caps, &error))
    return TRUE;
  self->is_stale = TRUE;
  fk_reporter_fail (&self->reporter, error);
  return FALSE;
}

static gboolean decide_allocation (GstBaseTransform *base, GstQuery *query)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  g_autoptr (GError) error = NULL;
  if (!fk_output_start_pool (&self->output, base->srcpad, self->core.engine, query, &error)) {
    fk_reporter_fail (&self->reporter, error);
    return FALSE;
  }
  /* The base class would stop the pool that it finds here at the next negotiation. */
  while (gst_query_get_n_allocation_pools (query) > 0)
    gst_query_remove_nth_allocation_pool (query, 0);
  return TRUE;
}

static gboolean propose_allocation (GstBaseTransform *base, GstQuery *decided, GstQuery *query)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  self->offered_metas = !self->is_identity;
  update_passthrough (self);
  if (self->is_identity)
    return gst_pad_peer_query (base->srcpad, query);

  FkEngine *engine = self->core.engine;
  GST_OBJECT_LOCK (self);
  guint n_held = self->core.keep_source ? self->output.n_held : 0;
  GST_OBJECT_UNLOCK (self);
  if (self->input.media.is_cuda)
    n_held += FK_LAUNCHER_HELD_BUFFERS;
  return fk_input_propose_allocation (
      engine, self->input.media.shape.layout, self->output.stream ?: engine->stream, n_held, query);
}

static void take_changes (GstFkFuse *self)
{
  GST_OBJECT_LOCK (self);
  FkProgram *pending = g_steal_pointer (&self->pending);
  FkParams *params = pending || self->has_new_params ? fk_core_copy_params (&self->core) : NULL;
  self->has_new_params = FALSE;
  GST_OBJECT_UNLOCK (self);
  if (pending) {
    fk_program_free (self->program);
    self->program = pending;
    self->is_stale = TRUE;
  }
  if (params)
    fk_program_take_params (self->program, params);
}

/* A buffer without a timestamp gets its time from its number and the frame rate. */
static double get_seconds (GstFkFuse *self, GstBuffer *buffer)
{
  const GstSegment *segment = &self->parent.segment;
  guint64 time = GST_CLOCK_TIME_NONE;
  if (segment->format == GST_FORMAT_TIME && GST_BUFFER_PTS_IS_VALID (buffer)) {
    gint sign =
        gst_segment_to_stream_time_full (segment, GST_FORMAT_TIME, GST_BUFFER_PTS (buffer), &time);
    if (sign != 0)
      return sign * (double) time / GST_SECOND;
  }
  gint n = 0, d = 1;
  if (self->input.caps)
    gst_structure_get_fraction (gst_caps_get_structure (self->input.caps, 0), "framerate", &n, &d);
  return n > 0 ? (double) self->n_buffers * d / n : 0;
}

static void follow_clock (GstFkFuse *self, GstBuffer *buffer)
{
  self->clock.time_seconds = get_seconds (self, buffer);
  self->clock.frame_number = self->n_buffers++;
  if (!gst_object_has_active_control_bindings (GST_OBJECT (self)))
    return;

  const GstSegment *segment = &self->parent.segment;
  GstClockTime time = segment->format == GST_FORMAT_TIME
      ? gst_segment_to_stream_time (segment, GST_FORMAT_TIME, GST_BUFFER_PTS (buffer))
      : GST_CLOCK_TIME_NONE;
  if (!GST_CLOCK_TIME_IS_VALID (time))
    return;
  fk_requests_sync (&self->requests, GST_OBJECT (self), time);
  /* It is still open if another thread holds the notifications back. */
  fk_fuse_answer_request (self, fk_requests_take_own (&self->requests));
}

/* Notes all that @buffer changes: the CUDA context, and the shape. */
static gboolean follow_buffer (GstFkFuse *self, GstBuffer *buffer, GError **error)
{
  const FkEngine *engine = self->core.engine;
  if (!gst_base_transform_is_passthrough (&self->parent) &&
      !fk_core_follow_buffer (&self->core, buffer, error))
    return FALSE;
  if (self->core.engine != engine) {
    fk_launcher_free (self->launcher);
    self->launcher = fk_launcher_new (self->core.engine);
    self->is_stale = TRUE;
  }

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

/* The base class negotiates again when asked, but skips set_caps() if the caps come out equal. */
static gboolean refresh (GstFkFuse *self)
{
  GstBaseTransform *base = &self->parent;
  g_autoptr (GstCaps) current = gst_pad_get_current_caps (base->srcpad);
  g_autoptr (GstCaps) chosen = transform_caps (base, GST_PAD_SINK, self->input.caps, NULL);
  gboolean was_identity = self->is_identity;
  if (gst_caps_is_empty (chosen) ||
      (current && gst_caps_is_equal (chosen, current) &&
          !set_caps (base, self->input.caps, current)))
    return FALSE;
  gst_base_transform_reconfigure_src (base);
  if (!gst_base_transform_reconfigure (base))
    return FALSE;
  if (self->is_identity != was_identity)
    gst_base_transform_reconfigure_sink (base);
  return TRUE;
}

static GstFlowReturn submit_input_buffer (
    GstBaseTransform *base, gboolean discont, GstBuffer *input)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  g_autoptr (GstBuffer) buffer = input;
  g_autoptr (GError) error = NULL;
  follow_clock (self, buffer);
  take_changes (self);
  if (!self->input.caps && !self->reporter.last_error) {
    error = g_error_new (FK_ERROR, FK_ERROR_SHAPE,
        "a buffer came without caps; set them on the source, or add rawvideoparse");
    fk_reporter_fail (&self->reporter, error);
  } else if (self->input.caps && !follow_buffer (self, buffer, &error)) {
    fk_reporter_fail (&self->reporter, error);
    return GST_FLOW_ERROR;
  }
  if (!self->input.caps || (self->is_stale && !refresh (self)))
    return GST_PAD_IS_FLUSHING (base->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
  return parent_class->submit_input_buffer (base, discont, g_steal_pointer (&buffer));
}

static gboolean run_kernel (GstFkFuse *self, GstBuffer *input, GstBuffer *output, GError **error)
{
  const FkEngine *engine = self->core.engine;
  const FkMedia *from = &self->input.media, *to = &self->output.media;
  FkKernel *kernel = get_kernel (self, error);
  g_auto (FkMapping) source = { 0 };
  g_auto (FkMapping) target = { 0 };
  if (!kernel ||
      !fk_mapping_init (&source, input, from, &self->shape, engine, &self->input.spare, error) ||
      !fk_mapping_init (&target, output, to, &to->shape, engine, NULL, error) ||
      !fk_launcher_run (self->launcher, kernel, &source, 1, &target, 1, self->clock, error))
    return FALSE;

  const FkResult *result = fk_kernel_get_result (kernel, 0);
  GST_OBJECT_LOCK (self);
  gboolean keep_source = self->core.keep_source;
  publish_geometry (self, result);
  GST_OBJECT_UNLOCK (self);
  FkOrigin origin = { input, from, &self->shape, to, result };
  fk_metas_carry (output, &origin, keep_source);
  return TRUE;
}

/* Without this function, the base class would work in place and never ask for a pool. */
static GstFlowReturn transform (GstBaseTransform *base, GstBuffer *input, GstBuffer *output)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  g_autoptr (GError) error = NULL;
  if (run_kernel (self, input, output, &error))
    return GST_FLOW_OK;
  fk_reporter_fail (&self->reporter, error);
  return GST_FLOW_ERROR;
}

static GstFlowReturn generate_output (GstBaseTransform *base, GstBuffer **result)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  g_autoptr (GstBuffer) input = g_steal_pointer (&base->queued_buf);
  if (!input)
    return GST_FLOW_OK;

  g_autoptr (GError) error = NULL;
  g_autoptr (GstBuffer) output = NULL;
  GstFlowReturn flow = GST_FLOW_ERROR;
  if (!gst_base_transform_is_passthrough (base)) {
    flow = fk_output_acquire (&self->output, &output, &error);
    if (flow == GST_FLOW_OK)
      flow = transform (base, input, output);
  } else if (fk_buffer_check (input, &self->input.media, &self->shape, &error)) {
    output = g_steal_pointer (&input);
    flow = GST_FLOW_OK;
  }
  if (error)
    fk_reporter_fail (&self->reporter, error);
  if (flow != GST_FLOW_OK)
    return flow;

  GST_OBJECT_LOCK (self);
  self->core.frames++;
  GST_OBJECT_UNLOCK (self);
  *result = g_steal_pointer (&output);
  return GST_FLOW_OK;
}

static gboolean take_input_caps (GstFkFuse *self, GstCaps *caps)
{
  g_autoptr (GError) error = NULL;
  take_changes (self);
  if (self->input.caps && gst_caps_is_equal (caps, self->input.caps))
    return TRUE;
  FkLayout layout = fk_chain_get_input_layout (fk_program_get_chain (self->program), 0);
  if (!fk_input_set_caps (&self->input, caps, layout, &error) ||
      !fk_input_get_shape (&self->input, NULL, &self->shape, &error)) {
    fk_reporter_fail (&self->reporter, error);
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
  if (GST_EVENT_IS_SERIALIZED (event) && self->launcher)
    fk_launcher_drain (self->launcher);
  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS)
    gst_event_parse_caps (event, &caps);
  if (caps && !(self->program && take_input_caps (self, caps))) {
    gst_event_unref (event);
    return FALSE;
  }
  return parent_class->sink_event (base, event);
}

static gboolean src_event (GstBaseTransform *base, GstEvent *event)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  if (GST_EVENT_TYPE (event) == GST_EVENT_NAVIGATION) {
    GST_OBJECT_LOCK (self);
    if (self->has_geometry)
      event = fk_geometry_map_navigation (event, self->to_source);
    GST_OBJECT_UNLOCK (self);
  }
  return parent_class->src_event (base, event);
}

gboolean fk_fuse_get_input (GstFkFuse *self, const FkChain *chain, FkShape *input)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (self->parent.sinkpad);
  GST_OBJECT_LOCK (self);
  FkShape negotiated = self->negotiated;
  GST_OBJECT_UNLOCK (self);
  FkMedia media;
  return caps && read_input (chain, caps, &negotiated, &media, input, NULL);
}

FkProgram *fk_fuse_prepare_program (GstFkFuse *self, FkChain *chain, GError **error)
{
  g_autoptr (FkProgram) program = fk_program_new (chain);
  g_autoptr (FkEngine) engine = fk_core_get_engine (&self->core);
  g_autoptr (GstCaps) input_caps = gst_pad_get_current_caps (self->parent.sinkpad);
  if (!engine || !input_caps)
    return g_steal_pointer (&program);
  GST_OBJECT_LOCK (self);
  FkShape negotiated = self->negotiated, input;
  GST_OBJECT_UNLOCK (self);

  FkRoute route = fk_route_make (chain, engine);
  g_autoptr (GstCaps) caps = choose_caps (self, &route, input_caps, &negotiated, &input, error);
  FkMedia output;
  if (!caps || !fk_media_from_caps (&output, caps, get_output_layout (chain), error) ||
      !fk_program_get_kernel (program, engine, &input, &output.shape, error))
    return NULL;
  return g_steal_pointer (&program);
}

void fk_fuse_install_streaming (GstBaseTransformClass *base_class)
{
  parent_class = g_type_class_peek_parent (base_class);
  base_class->transform_caps = transform_caps;
  base_class->set_caps = set_caps;
  base_class->decide_allocation = decide_allocation;
  base_class->propose_allocation = propose_allocation;
  base_class->sink_event = sink_event;
  base_class->src_event = src_event;
  base_class->submit_input_buffer = submit_input_buffer;
  base_class->generate_output = generate_output;
  base_class->transform = transform;
}
