/* A joining element's stream: negotiation, allocation and the way of each round.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "join.h"
#include "regions.h"

/* A buffer waits on its pad while the one before it is in a kernel, or held to be repeated. */
#define N_QUEUED_BUFFERS 2

static GstAggregatorClass *parent_class;

static const FkArrival *get_arrival (const FkRound *round, guint index)
{
  return &g_array_index (round->arrivals, FkArrival, index);
}

FkSetup *fk_join_draft (GstFkJoin *self, FkChain *chain)
{
  FkSetup *draft = fk_setup_new (chain, self->core.engine);
  gboolean repeats = GST_FK_JOIN_GET_CLASS (self)->repeats;
  g_autoptr (GPtrArray) pads = fk_join_list_pads (GST_ELEMENT (self));
  for (guint i = 0; i < pads->len; i++) {
    GstFkJoinPad *pad = pads->pdata[i];
    FkSource source = { pad->number, pad->stream_id,
      pad->chain ? fk_chain_ref (pad->chain) : NULL };
    if (!repeats && gst_aggregator_pad_is_eos (&pad->parent))
      source.stream_id = 0;
    g_array_append_val (draft->sources, source);
  }
  /* Downstream is not disturbed by the coming and going of a batch's pads. */
  if (!repeats && self->setup) {
    draft->items = self->setup->items;
    draft->rate_n = self->setup->rate_n;
    draft->rate_d = self->setup->rate_d;
  }
  return draft;
}

gboolean fk_join_inherit (FkSetup *draft, const FkSetup *earlier, GError **error)
{
  for (guint i = 0; i < draft->sources->len; i++) {
    FkSource *source = fk_setup_get_source (draft, i);
    const FkSource *known = fk_setup_find_source (earlier, source->number);
    if (!source->input.caps && known && known->stream_id == source->stream_id &&
        !fk_setup_describe_source (draft, source, known->input.caps, NULL, known, error))
      return FALSE;
  }
  return TRUE;
}

/* Moves to the CUDA context of a frame, unless another pad's frames are in the present one. */
static gboolean follow_context (GstFkJoin *self, const FkRound *round, GError **error)
{
  const FkEngine *engine = self->core.engine;
  const FkArrival *foreign = NULL;
  for (guint i = 0; i < round->arrivals->len; i++) {
    const FkArrival *arrival = get_arrival (round, i);
    FkCudaMemory memory;
    if (!arrival->buffer || !fk_engine_describe_buffer (engine, arrival->buffer, &memory))
      continue;
    arrival->pad->native_to = fk_engine_runs_in (engine, memory.context) ? engine : NULL;
    if (!arrival->pad->native_to && !foreign)
      foreign = arrival;
  }
  GST_OBJECT_LOCK (self);
  for (GList *link = GST_ELEMENT (self)->sinkpads; foreign && link; link = link->next)
    foreign = GST_FK_JOIN_PAD (link->data)->native_to == engine ? NULL : foreign;
  GST_OBJECT_UNLOCK (self);
  if (!foreign)
    return TRUE;

  if (!fk_core_follow_buffer (&self->core, foreign->buffer, error))
    return FALSE;
  if (self->core.engine != engine) {
    foreign->pad->native_to = self->core.engine;
    self->needs_pool = TRUE;
  }
  return TRUE;
}

static gboolean is_planned_for (const FkSetup *setup, const FkRound *round)
{
  for (guint i = 0; setup && i < round->arrivals->len; i++) {
    const FkArrival *arrival = get_arrival (round, i);
    const FkSource *source = fk_setup_find_source (setup, arrival->pad->number);
    FkShape shape;
    if (!arrival->buffer && (source || !arrival->caps))
      continue;
    if (!source || source->stream_id != arrival->stream_id || source->input.caps != arrival->caps ||
        !fk_input_get_shape (&source->input, arrival->buffer, &shape, NULL) ||
        !fk_shape_equal (&shape, &source->shape))
      return FALSE;
  }
  return setup != NULL;
}

static gboolean describe_arrivals (
    FkSetup *draft, const FkRound *round, const FkSetup *earlier, GError **error)
{
  for (guint i = 0; i < round->arrivals->len; i++) {
    const FkArrival *arrival = get_arrival (round, i);
    guint number = arrival->pad->number;
    FkSource *source = fk_setup_find_source (draft, number);
    if (arrival->buffer && !arrival->caps) {
      g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
          "sink_%u: a buffer came without caps; set them on the source, or add rawvideoparse",
          number);
      return FALSE;
    }
    if (!source || !arrival->caps)
      continue;
    source->stream_id = arrival->stream_id;
    if (!fk_setup_describe_source (draft, source, arrival->caps, arrival->buffer,
            fk_setup_find_source (earlier, number), error))
      return FALSE;
  }
  return TRUE;
}

/* Plans @draft for @round with the kernels that are at hand, and makes it the running setup. */
static gboolean adopt (
    GstFkJoin *self, FkSetup *draft, const FkSetup *pending, const FkRound *round, GError **error)
{
  g_autoptr (GPtrArray) known = g_ptr_array_new ();
  if (self->setup)
    g_ptr_array_extend (known, self->setup->units, NULL, NULL);
  if (pending)
    g_ptr_array_extend (known, pending->units, NULL, NULL);
  if (!describe_arrivals (draft, round, self->setup, error) ||
      !fk_join_inherit (draft, self->setup, error) ||
      !GST_FK_JOIN_GET_CLASS (self)->plan (self, draft, known, error))
    return FALSE;

  guint passes = 0;
  for (guint i = 0; i < draft->units->len; i++) {
    const FkKernel *kernel = fk_unit_get_kernel (draft->units->pdata[i]);
    fk_reporter_warn (&self->core.reporter, fk_kernel_get_warnings (kernel));
    passes = MAX (passes, fk_kernel_get_n_passes (kernel));
  }
  GST_OBJECT_LOCK (self);
  FkSetup *old = self->setup;
  self->setup = fk_setup_ref (draft);
  self->core.passes = passes;
  GST_OBJECT_UNLOCK (self);
  g_clear_pointer (&old, fk_setup_unref);
  return TRUE;
}

/* Tells downstream of the running setup's caps, and agrees on a pool, where either is due. */
static gboolean announce (GstFkJoin *self, GError **error)
{
  GstPad *pad = self->parent.srcpad;
  const FkSetup *setup = self->setup;
  if (!setup->caps)
    return TRUE;
  if (!fk_output_set_caps (&self->output, setup->caps, setup->media.shape.layout, error))
    return FALSE;
  g_autoptr (GstCaps) current = gst_pad_get_current_caps (pad);
  if (!current || !gst_caps_is_equal (current, setup->caps)) {
    gst_aggregator_set_src_caps (&self->parent, setup->caps);
    self->needs_pool = TRUE;
  }
  if (!self->needs_pool && self->output.pool)
    return TRUE;
  self->needs_pool = FALSE;
  fk_output_stop_pool (&self->output);
  g_autoptr (GstQuery) query = gst_query_new_allocation (setup->caps, TRUE);
  gst_pad_peer_query (pad, query);
  return fk_output_start_pool (&self->output, pad, self->core.engine, query, error);
}

static gboolean ask_to_allocate (GstElement *element, GstPad *pad, gpointer unused)
{
  gst_pad_push_event (pad, gst_event_new_reconfigure ());
  return TRUE;
}

/* Upstream makes its pool before the first round shows how many buffers keep-source holds. */
static void ask_for_sources (GstFkJoin *self)
{
  const FkTraits *traits = fk_chain_get_traits (self->setup->chain, 0);
  guint before = self->n_kept_sources;
  self->n_kept_sources = self->keep_source ? fk_output_count_sources (&self->output, traits) : 0;
  if (self->n_kept_sources > before)
    gst_element_foreach_sink_pad (GST_ELEMENT (self), ask_to_allocate, NULL);
}

/* Brings the setup and its live values up to date for @round. */
static gboolean refresh (GstFkJoin *self, const FkRound *round, GError **error)
{
  if (!follow_context (self, round, error))
    return FALSE;
  gboolean fits = is_planned_for (self->setup, round) && !self->needs_pool;
  GST_OBJECT_LOCK (self);
  g_autoptr (FkSetup) pending = g_steal_pointer (&self->core.pending);
  g_autoptr (FkSetup) draft =
      self->is_stale || !fits ? fk_join_draft (self, self->core.chain) : NULL;
  g_autoptr (FkParams) params =
      draft || self->core.has_new_params ? fk_core_copy_params (&self->core) : NULL;
  self->is_stale = self->core.has_new_params = FALSE;
  self->keep_source = self->core.keep_source;
  GST_OBJECT_UNLOCK (self);
  if (draft && (!adopt (self, draft, pending, round, error) || !announce (self, error)))
    return FALSE;
  ask_for_sources (self);

  for (guint i = 0; params && i < self->setup->units->len; i++) {
    if (!fk_kernel_set_params (fk_unit_get_kernel (self->setup->units->pdata[i]), params, error))
      return FALSE;
  }
  return TRUE;
}

static GstSegment get_segment (GstFkJoin *self)
{
  GST_OBJECT_LOCK (self);
  GstSegment segment = GST_AGGREGATOR_PAD (self->parent.srcpad)->segment;
  GST_OBJECT_UNLOCK (self);
  return segment;
}

static GstClockTime to_position (const GstSegment *segment, GstClockTime running_time)
{
  guint64 position;
  gint sign = gst_segment_position_from_running_time_full (
      segment, GST_FORMAT_TIME, running_time, &position);
  return sign > 0 ? position : sign < 0 ? 0 : GST_CLOCK_TIME_NONE;
}

/* Returns: the timestamp of @round in the output's segment, or none */
static GstClockTime get_timestamp (GstFkJoin *self, const FkRound *round, GstClockTime *duration)
{
  GstSegment segment = get_segment (self);
  *duration = round->duration;
  if (!GST_CLOCK_TIME_IS_VALID (round->start))
    return GST_CLOCK_TIME_NONE;
  GstClockTime from = to_position (&segment, round->start);
  if (round->duration >= GST_CLOCK_TIME_NONE - round->start)
    return from;
  GstClockTime to = to_position (&segment, round->start + round->duration);
  *duration = MAX (from, to) - MIN (from, to);
  return MIN (from, to);
}

static void follow_clock (GstFkJoin *self, const FkRound *round)
{
  GstSegment segment = get_segment (self);
  GstClockTime duration, pts = get_timestamp (self, round, &duration);
  GstClockTime time = gst_segment_to_stream_time (&segment, GST_FORMAT_TIME, pts);
  self->clock.frame_number = self->n_rounds++;
  if (!GST_CLOCK_TIME_IS_VALID (time)) {
    double seconds = GST_CLOCK_TIME_IS_VALID (duration) ? (double) duration / GST_SECOND : 0;
    self->clock.time_seconds = (double) self->clock.frame_number * seconds;
    return;
  }
  self->clock.time_seconds = (double) time / GST_SECOND;
  GST_OBJECT_LOCK (self);
  GST_AGGREGATOR_PAD (self->parent.srcpad)->segment.position = pts;
  GST_OBJECT_UNLOCK (self);
  fk_core_sync_controllers (&self->core, time);
}

GstFlowReturn fk_join_push (GstFkJoin *self, const FkRound *round, GstBuffer *buffer)
{
  buffer->pts = get_timestamp (self, round, &buffer->duration);
  buffer->dts = GST_CLOCK_TIME_NONE;
  buffer->offset = buffer->offset_end = GST_BUFFER_OFFSET_NONE;
  guint frames = fk_chain_get_traits (self->setup->chain, 0)->frames_per_result;
  if (GST_BUFFER_DURATION_IS_VALID (buffer))
    buffer->duration *= MAX (frames, 1);
  GST_OBJECT_LOCK (self);
  self->core.frames++;
  GST_OBJECT_UNLOCK (self);
  return gst_aggregator_finish_buffer (&self->parent, buffer);
}

GstFlowReturn fk_join_push_gap (GstFkJoin *self, const FkRound *round)
{
  GstPad *pad = self->parent.srcpad;
  GstClockTime duration, pts = get_timestamp (self, round, &duration);
  if (!GST_CLOCK_TIME_IS_VALID (pts) || !gst_pad_has_current_caps (pad))
    return GST_FLOW_OK;
  /* The base class holds the segment back until there is a buffer. */
  g_autoptr (GstEvent) sent = gst_pad_get_sticky_event (pad, GST_EVENT_SEGMENT, 0);
  GstSegment segment = get_segment (self);
  if (!sent)
    gst_pad_push_event (pad, gst_event_new_segment (&segment));
  gst_pad_push_event (pad, gst_event_new_gap (pts, duration));
  return GST_FLOW_OK;
}

gboolean fk_join_map_share (
    GstFkJoin *self, const FkShare *share, FkMapping *mapping, GError **error)
{
  const FkSource *source = share->source;
  if (fk_mapping_init (mapping, share->arrival->buffer, &source->input.media, &source->shape,
          self->core.engine, &share->arrival->pad->spare, error))
    return TRUE;
  g_prefix_error (error, "sink_%u: ", source->number);
  return FALSE;
}

guint fk_join_give_regions (GstFkJoin *self, const FkShare *share)
{
  if (!fk_chain_get_traits (self->setup->chain, 0)->uses_regions)
    return 1;
  g_autoptr (GArray) regions = g_array_new (FALSE, FALSE, sizeof (FkRegion));
  fk_regions_read (regions, share->arrival->buffer, &share->source->shape);
  return fk_kernel_set_regions (
      fk_unit_get_kernel (share->source->unit), (FkRegion *) regions->data, regions->len);
}

/* A mix cannot be made before each input that it reads has had a frame. */
static GstFlowReturn skip_round (GstFkJoin *self)
{
  g_autofree char *name = g_strdup_printf ("sink_%u", self->setup->awaited);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (GST_ELEMENT (self), name);
  gboolean has_ended = pad && gst_aggregator_pad_is_eos (GST_AGGREGATOR_PAD (pad));
  g_autofree char *warning = g_strdup_printf ("%s %s; check its source", name,
      has_ended ? "ended before its first frame, and so does the mix"
                : "has had no frame yet, and until it has, those of the other pads are dropped");
  fk_reporter_warn (&self->core.reporter, (const char *[]){ warning, NULL });
  return has_ended ? GST_FLOW_EOS : GST_FLOW_OK;
}

static GstFlowReturn play_round (GstFkJoin *self, const FkRound *round, GError **error)
{
  const GstFkJoinClass *klass = GST_FK_JOIN_GET_CLASS (self);
  follow_clock (self, round);
  if (!refresh (self, round, error)) {
    self->needs_pool = TRUE;
    return GST_FLOW_NOT_NEGOTIATED;
  }
  if (!self->setup->caps)
    return klass->repeats ? skip_round (self) : GST_FLOW_OK;

  g_autofree FkShare *shares = g_new (FkShare, round->arrivals->len);
  guint count = 0;
  for (guint i = 0; !round->is_gap && i < round->arrivals->len; i++) {
    const FkArrival *arrival = get_arrival (round, i);
    /* A pad that was released meanwhile has no source. */
    const FkSource *source = fk_setup_find_source (self->setup, arrival->pad->number);
    if (source && arrival->buffer)
      shares[count++] = (FkShare){ arrival, source };
  }
  return count ? klass->process (self, round, shares, count, error)
               : fk_join_push_gap (self, round);
}

static GstFlowReturn aggregate (GstAggregator *aggregator, gboolean timeout)
{
  GstFkJoin *self = GST_FK_JOIN (aggregator);
  g_auto (FkRound) round = { 0 };
  g_rec_mutex_lock (&self->take_lock);
  gboolean goes_on = fk_timeline_take (
      &self->timeline, aggregator, timeout, GST_FK_JOIN_GET_CLASS (self)->repeats, &round);
  g_rec_mutex_unlock (&self->take_lock);
  if (round.arrivals->len == 0)
    return goes_on ? GST_FLOW_OK : GST_FLOW_EOS;

  gst_aggregator_selected_samples (
      aggregator, round.start, GST_CLOCK_TIME_NONE, round.duration, NULL);
  g_autoptr (GError) error = NULL;
  GstFlowReturn flow = play_round (self, &round, &error);
  if (error && GST_PAD_IS_FLUSHING (aggregator->srcpad))
    return GST_FLOW_FLUSHING;
  if (error)
    fk_reporter_fail (&self->core.reporter, error);
  return flow;
}

/* Caps are chosen when a round shows what its frames are. */
static gboolean negotiate (GstAggregator *aggregator)
{
  GST_FK_JOIN (aggregator)->needs_pool = TRUE;
  return TRUE;
}

static gboolean propose_allocation (
    GstAggregator *aggregator, GstAggregatorPad *pad, GstQuery *decided, GstQuery *query)
{
  GstFkJoin *self = GST_FK_JOIN (aggregator);
  FkEngine *engine = self->core.engine;
  guint n_held =
      N_QUEUED_BUFFERS + self->n_kept_sources + (engine->cuda ? FK_LAUNCHER_HELD_BUFFERS : 0);
  GST_OBJECT_LOCK (self);
  FkChain *chain = GST_FK_JOIN_PAD (pad)->chain ?: self->core.chain;
  FkLayout layout = fk_chain_get_input_layout (chain, 0);
  GST_OBJECT_UNLOCK (self);
  return fk_input_propose_allocation (engine, layout == FK_LAYOUT_VIDEO ? FK_LAYOUT_HWC : layout,
      self->output.stream ?: engine->stream, n_held, query);
}

/* The frames of a round arrive over the time of one frame of the fastest stream. */
static void update_latency (GstFkJoin *self)
{
  GstClockTime period = GST_CLOCK_TIME_NONE;
  GST_OBJECT_LOCK (self);
  for (GList *link = GST_ELEMENT (self)->sinkpads; link; link = link->next)
    period = MIN (period, GST_FK_JOIN_PAD (link->data)->period);
  GST_OBJECT_UNLOCK (self);
  if (GST_CLOCK_TIME_IS_VALID (period))
    gst_aggregator_set_latency (&self->parent, period, period);
}

static gboolean sink_event (GstAggregator *aggregator, GstAggregatorPad *pad, GstEvent *event)
{
  GstFkJoin *self = GST_FK_JOIN (aggregator);
  /* A flush comes on the thread of upstream. */
  if (GST_EVENT_IS_SERIALIZED (event) && GST_EVENT_TYPE (event) != GST_EVENT_FLUSH_STOP)
    fk_launcher_drain (self->core.launcher);
  if (GST_EVENT_TYPE (event) != GST_EVENT_CAPS)
    return parent_class->sink_event (aggregator, pad, event);

  GstCaps *caps;
  gst_event_parse_caps (event, &caps);
  fk_join_pad_set_caps (GST_FK_JOIN_PAD (pad), caps);
  update_latency (self);
  gst_event_unref (event);
  return TRUE;
}

/* The streaming thread is stopped. */
static GstFlowReturn flush (GstAggregator *aggregator)
{
  GstFkJoin *self = GST_FK_JOIN (aggregator);
  fk_timeline_reset (&self->timeline, aggregator);
  if (self->core.launcher)
    fk_launcher_drain (self->core.launcher);
  fk_reporter_recover (&self->core.reporter);
  return GST_FLOW_OK;
}

void fk_join_install_streaming (GstAggregatorClass *klass)
{
  parent_class = g_type_class_peek_parent (klass);
  klass->aggregate = aggregate;
  klass->get_next_time = fk_timeline_get_next_time;
  klass->negotiate = negotiate;
  klass->propose_allocation = propose_allocation;
  klass->sink_event = sink_event;
  klass->flush = flush;
}
