/* The pads, events and timestamps of an element that takes several streams.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "elements/aggregator.h"

#include "caps/open.h"
#include "caps/parse.h"
#include "memory/registry.h"
#include "run/process.h"
#include "run/properties.h"
#include "run/queries.h"

/* A buffer waits on its pad while the one before it is in a kernel, or held to be repeated. */
#define N_QUEUED_BUFFERS 2

static GObject *get_child (GstChildProxy *proxy, guint index)
{
  GST_OBJECT_LOCK (proxy);
  GObject *pad = g_list_nth_data (GST_ELEMENT (proxy)->sinkpads, index);
  if (pad)
    g_object_ref (pad);
  GST_OBJECT_UNLOCK (proxy);
  return pad;
}

static guint count_children (GstChildProxy *proxy)
{
  GST_OBJECT_LOCK (proxy);
  guint count = GST_ELEMENT (proxy)->numsinkpads;
  GST_OBJECT_UNLOCK (proxy);
  return count;
}

static void init_child_proxy (GstChildProxyInterface *interface)
{
  interface->get_child_by_index = get_child;
  interface->get_children_count = count_children;
}

G_DEFINE_ABSTRACT_TYPE_WITH_CODE (GstFkAggregator, gst_fk_aggregator, GST_TYPE_AGGREGATOR,
    G_IMPLEMENT_INTERFACE (GST_TYPE_CHILD_PROXY, init_child_proxy))

#define PARENT GST_AGGREGATOR_CLASS (gst_fk_aggregator_parent_class)
#define RUNNER(object) (((GstFkAggregator *) (object))->runner)

static gboolean is_mix (gpointer self)
{
  return RUNNER (self)->settings.kind == FK_ELEMENT_MIX;
}

static GstSegment get_segment (GstAggregator *aggregator)
{
  GST_OBJECT_LOCK (aggregator);
  GstSegment segment = GST_AGGREGATOR_PAD (aggregator->srcpad)->segment;
  GST_OBJECT_UNLOCK (aggregator);
  return segment;
}

static void announce (GstElement *element, FkOutputPad *output)
{
  gst_aggregator_set_src_caps (GST_AGGREGATOR (element), output->caps);
}

static GstFlowReturn push (GstElement *element, FkOutputPad *output, GstMiniObject *data)
{
  if (GST_IS_BUFFER (data)) {
    GstBuffer *buffer = GST_BUFFER (data);
    buffer->dts = GST_CLOCK_TIME_NONE;
    buffer->offset = buffer->offset_end = GST_BUFFER_OFFSET_NONE;
    /* The base class passes on no tags, and a mix keeps the orientation of its first pad. */
    if (is_mix (GST_AGGREGATOR (element)))
      fk_output_pad_tell_orientation (output);
    return gst_aggregator_finish_buffer (GST_AGGREGATOR (element), buffer);
  }
  /* The base class holds the segment back until there is a buffer. */
  g_autoptr (GstEvent) sent = gst_pad_get_sticky_event (output->pad, GST_EVENT_SEGMENT, 0);
  GstSegment segment = get_segment (GST_AGGREGATOR (element));
  if (!sent)
    gst_pad_push_event (output->pad, gst_event_new_segment (&segment));
  gst_pad_push_event (output->pad, GST_EVENT (data));
  return GST_FLOW_OK;
}

static GstClockTime to_position (const GstSegment *segment, GstClockTime running_time)
{
  guint64 position;
  gint sign = gst_segment_position_from_running_time_full (
      segment, GST_FORMAT_TIME, running_time, &position);
  return sign > 0 ? position : sign < 0 ? 0 : GST_CLOCK_TIME_NONE;
}

/* Returns: the time of @round in the output's @segment, whose position moves there */
static FkFrameTime stamp (GstFkAggregator *self, const FkRound *round, const GstSegment *segment)
{
  FkFrameTime time = { self->n_rounds, segment, GST_CLOCK_TIME_NONE, round->duration };
  if (GST_CLOCK_TIME_IS_VALID (round->start)) {
    time.pts = to_position (segment, round->start);
    if (round->duration < GST_CLOCK_TIME_NONE - round->start) {
      GstClockTime end = to_position (segment, round->start + round->duration);
      time.duration = MAX (time.pts, end) - MIN (time.pts, end);
      time.pts = MIN (time.pts, end);
    }
    GST_OBJECT_LOCK (self);
    GST_AGGREGATOR_PAD (self->parent.srcpad)->segment.position = time.pts;
    GST_OBJECT_UNLOCK (self);
  }
  time.position = time.pts;
  if (GST_CLOCK_TIME_IS_VALID (time.duration))
    time.period_seconds = (double) time.duration / GST_SECOND;
  return time;
}

static void warn_of_missing_pads (GstFkAggregator *self)
{
  const FkSetup *setup = self->runner->setup;
  for (guint i = 0; i < setup->n_missing; i++) {
    g_autofree char *name = g_strdup_printf ("sink_%u", setup->kept.mixed[setup->inputs->len + i]);
    g_autoptr (GstPad) pad = gst_element_get_static_pad (GST_ELEMENT (self), name);
    if (pad && GST_FK_AGGREGATOR_PAD (pad)->input->is_left_out)
      continue;
    const char *cause = !pad                                   ? "was released"
        : gst_aggregator_pad_is_eos (GST_AGGREGATOR_PAD (pad)) ? "ended before its first frame"
                                                               : "has had no frame yet";
    g_autofree char *warning = g_strdup_printf ("%s %s, so %s; check its source", name, cause,
        setup->compiled ? "it counts as zeros" : "the kernel file cannot run");
    fk_reporter_warn (&self->runner->reporter, warning);
  }
}

/* Sends what is left in the history of @pad, with the time of the latest round. */
static void drain (GstFkAggregator *self, const FkInputPad *pad)
{
  GstSegment segment = get_segment (&self->parent);
  if (self->n_rounds > 0)
    fk_runner_drain (self->runner, pad, stamp (self, &self->last_round, &segment));
}

static FkInputFrame *get_frames (const FkRound *round)
{
  return (FkInputFrame *) (gpointer) round->frames->data;
}

static GstFlowReturn process (GstFkAggregator *self, const FkRound *round)
{
  FkInputFrame *frames = get_frames (round);
  gst_aggregator_selected_samples (
      &self->parent, round->start, GST_CLOCK_TIME_NONE, round->duration, NULL);
  GstSegment segment = get_segment (&self->parent);
  FkFrameTime time = stamp (self, round, &segment);
  self->last_round = (FkRound){ NULL, round->start, round->duration };
  self->n_rounds++;
  for (guint i = 0; GST_CLOCK_TIME_IS_VALID (round->start) && i < round->frames->len; i++)
    frames[i].has_ended = frames[i].end <= round->start + 1;
  return fk_runner_process (self->runner, frames, round->frames->len, &time);
}

static gboolean has_own_rate (const GstFkAggregator *self)
{
  return self->runner->setup && self->runner->setup->canvas.has_own_rate;
}

/* Composes the frames of @round once for each output frame that begins in it, which may be never.
 */
static GstFlowReturn process_at_own_rate (GstFkAggregator *self, const FkRound *round)
{
  GstFlowReturn flow = GST_FLOW_OK;
  while (flow == GST_FLOW_OK && has_own_rate (self)) {
    const FkCarryOver *kept = &self->runner->setup->kept;
    g_auto (FkRound) step = { 0 };
    if (!fk_cadence_next (&self->cadence, kept->rate_n, kept->rate_d, round, &step))
      break;
    fk_round_share_frames (round, &step);
    flow = process (self, &step);
  }
  return flow;
}

static GstFlowReturn aggregate (GstAggregator *aggregator, gboolean timeout)
{
  GstFkAggregator *self = (GstFkAggregator *) aggregator;
  g_auto (FkRound) round = { 0 };
  gboolean goes_on = fk_timeline_take (&self->timeline, aggregator, timeout, is_mix (self), &round);
  const FkSetup *setup = self->runner->setup;
  if (!goes_on && is_mix (self) && setup && setup->compiled)
    drain (self, fk_setup_get_input (setup, 0)->pad);
  if (round.frames->len == 0)
    return goes_on ? GST_FLOW_OK : GST_FLOW_EOS;

  /* The first caps tell which times the first round's outputs have. */
  GstFlowReturn flow = GST_FLOW_OK;
  if (is_mix (self) && !setup) {
    GstSegment segment = get_segment (aggregator);
    FkFrameTime time = stamp (self, &round, &segment);
    flow = fk_runner_prepare (self->runner, get_frames (&round), round.frames->len, &time);
  }
  if (flow != GST_FLOW_OK)
    return flow;
  flow = has_own_rate (self) && GST_CLOCK_TIME_IS_VALID (round.start)
      ? process_at_own_rate (self, &round)
      : process (self, &round);
  if (flow == GST_FLOW_OK)
    warn_of_missing_pads (self);
  return flow;
}

/* The base class calls this as a buffer leaves the queue of @pad. */
static GstBuffer *clip (GstAggregator *aggregator, GstAggregatorPad *pad, GstBuffer *buffer)
{
  g_atomic_int_add (&GST_FK_AGGREGATOR_PAD (pad)->admission.n_queued, -1);
  return buffer;
}

/* The base class has taken the pad's flag, which the runner looks for at the next round. */
static gboolean negotiate (GstAggregator *aggregator)
{
  gst_pad_mark_reconfigure (aggregator->srcpad);
  return TRUE;
}

/* The frames of a round arrive over the time of one frame of the fastest stream. */
static void update_latency (GstAggregator *aggregator)
{
  GstClockTime period = GST_CLOCK_TIME_NONE;
  GST_OBJECT_LOCK (aggregator);
  for (GList *link = GST_ELEMENT (aggregator)->sinkpads; link; link = link->next)
    period = MIN (period, GST_FK_AGGREGATOR_PAD (link->data)->period);
  GST_OBJECT_UNLOCK (aggregator);
  if (GST_CLOCK_TIME_IS_VALID (period))
    gst_aggregator_set_latency (aggregator, period, period);
}

static gboolean sink_event (GstAggregator *aggregator, GstAggregatorPad *base, GstEvent *event)
{
  GstFkAggregatorPad *pad = GST_FK_AGGREGATOR_PAD (base);
  /* Of the serialized events, only the end of a flush comes on upstream's thread. */
  if (GST_EVENT_IS_SERIALIZED (event) && GST_EVENT_TYPE (event) != GST_EVENT_FLUSH_STOP)
    fk_runner_release_buffers (RUNNER (aggregator), NULL);
  fk_stream_orientation_follow (&pad->orientation, event);
  /* A batch's later chains need not fit a stream that has ended. */
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS && !is_mix (aggregator)) {
    drain ((GstFkAggregator *) aggregator, pad->input);
    GST_OBJECT_LOCK (aggregator);
    gst_clear_caps (&pad->input->caps);
    GST_OBJECT_UNLOCK (aggregator);
  }
  if (GST_EVENT_TYPE (event) != GST_EVENT_CAPS)
    return PARENT->sink_event (aggregator, base, event);

  GstCaps *caps;
  gst_event_parse_caps (event, &caps);
  fk_aggregator_pad_set_caps (pad, caps);
  update_latency (aggregator);
  gst_event_unref (event);
  return TRUE;
}

static gboolean answer_query (GstAggregator *aggregator, GstAggregatorPad *base, GstQuery *query)
{
  GstFkAggregatorPad *pad = GST_FK_AGGREGATOR_PAD (base);
  gboolean is_drain = GST_QUERY_TYPE (query) == GST_QUERY_DRAIN;
  if (GST_QUERY_IS_SERIALIZED (query))
    fk_runner_release_buffers (RUNNER (aggregator), is_drain ? pad->input : NULL);
  if (is_drain) {
    g_mutex_lock (&pad->lock);
    /* A copy of a list of surfaces would not keep them. */
    if (pad->held_caps && !fk_caps_get_memory_kind (pad->held_caps, 0)->surfaces)
      fk_buffer_detach (&pad->held);
    g_mutex_unlock (&pad->lock);
  }
  return fk_runner_answer_query (RUNNER (aggregator), GST_PAD (pad), query) ||
      PARENT->sink_query (aggregator, base, query);
}

static gboolean sink_query (GstAggregator *aggregator, GstAggregatorPad *pad, GstQuery *query)
{
  FkAdmission *admission = &GST_FK_AGGREGATOR_PAD (pad)->admission;
  return query == admission->marker ? fk_admission_answer (admission, aggregator, answer_query)
                                    : answer_query (aggregator, pad, query);
}

static gboolean queue_query (GstAggregator *aggregator, GstAggregatorPad *pad, GstQuery *query)
{
  FkAdmission *admission = &GST_FK_AGGREGATOR_PAD (pad)->admission;
  if (GST_QUERY_IS_SERIALIZED (query))
    return fk_admission_queue_query (admission, aggregator, query);
  if (GST_QUERY_TYPE (query) != GST_QUERY_ACCEPT_CAPS ||
      !g_atomic_int_get (&admission->is_taking_caps))
    return answer_query (aggregator, pad, query);
  gst_query_set_accept_caps_result (query, TRUE);
  return TRUE;
}

static GstFlowReturn queue_event (GstAggregator *aggregator, GstAggregatorPad *pad, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS)
    g_atomic_int_set (&GST_FK_AGGREGATOR_PAD (pad)->admission.is_taking_caps, FALSE);
  return PARENT->sink_event_pre_queue (aggregator, pad, event);
}

static gboolean src_query (GstAggregator *aggregator, GstQuery *query)
{
  return fk_runner_answer_query (RUNNER (aggregator), aggregator->srcpad, query) ||
      PARENT->src_query (aggregator, query);
}

static gboolean propose_allocation (
    GstAggregator *aggregator, GstAggregatorPad *pad, GstQuery *decided, GstQuery *query)
{
  return fk_runner_propose_allocation (
      RUNNER (aggregator), GST_FK_AGGREGATOR_PAD (pad)->input, N_QUEUED_BUFFERS, query);
}

/* The streaming thread is stopped while this runs. */
static GstFlowReturn flush (GstAggregator *aggregator)
{
  GstFkAggregator *self = (GstFkAggregator *) aggregator;
  fk_timeline_reset (&self->timeline, aggregator);
  self->cadence = (FkCadence){ 0 };
  fk_runner_release_buffers (RUNNER (aggregator), NULL);
  fk_runner_reset_flows (RUNNER (aggregator));
  fk_reporter_recover (&RUNNER (aggregator)->reporter);
  return GST_FLOW_OK;
}

static GstAggregatorPad *create_new_pad (
    GstAggregator *aggregator, GstPadTemplate *template, const char *name, const GstCaps *caps)
{
  GstElement *element = GST_ELEMENT (aggregator);
  g_autoptr (GstPad) taken = name ? gst_element_get_static_pad (element, name) : NULL;
  GstAggregatorPad *pad = taken ? NULL : PARENT->create_new_pad (aggregator, template, name, caps);
  if (pad) {
    FkInputPad *input = fk_input_pad_new (GST_PAD (pad), element);
    input->chain = is_mix (aggregator) ? fk_chain_new (NULL, NULL) : NULL;
    input->placement = (FkPlacement){ .width = -1, .height = -1, 1, element->numsinkpads };
    GST_FK_AGGREGATOR_PAD (pad)->input = input;
  }
  return pad;
}

static GstPad *request_new_pad (
    GstElement *element, GstPadTemplate *template, const char *name, const GstCaps *caps)
{
  GstPad *pad = GST_ELEMENT_CLASS (PARENT)->request_new_pad (element, template, name, caps);
  if (pad) {
    fk_settings_mark_stale (&RUNNER (element)->settings);
    gst_child_proxy_child_added (GST_CHILD_PROXY (element), G_OBJECT (pad), GST_PAD_NAME (pad));
  }
  return pad;
}

static void release_pad (GstElement *element, GstPad *pad)
{
  g_autoptr (GstPad) kept = gst_object_ref (pad);
  gst_child_proxy_child_removed (GST_CHILD_PROXY (element), G_OBJECT (pad), GST_PAD_NAME (pad));
  GST_ELEMENT_CLASS (PARENT)->release_pad (element, pad);
  fk_aggregator_pad_restart (GST_FK_AGGREGATOR_PAD (kept));
  fk_settings_mark_stale (&RUNNER (element)->settings);
}

static gboolean start (GstAggregator *aggregator)
{
  GstFkAggregator *self = (GstFkAggregator *) aggregator;
  fk_timeline_reset (&self->timeline, aggregator);
  self->cadence = (FkCadence){ 0 };
  self->n_rounds = 0;
  GST_OBJECT_LOCK (self);
  for (GList *link = GST_ELEMENT (self)->sinkpads; link; link = link->next) {
    fk_aggregator_pad_set_caps (link->data, NULL);
    GST_FK_AGGREGATOR_PAD (link->data)->orientation = (FkStreamOrientation){ 0 };
  }
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

static GstStateChangeReturn change_state (GstElement *element, GstStateChange transition)
{
  return fk_runner_change_state (RUNNER (element), gst_fk_aggregator_parent_class, transition);
}

static void gst_fk_aggregator_class_init (GstFkAggregatorClass *klass)
{
  GST_ELEMENT_CLASS (klass)->change_state = change_state;
  GST_ELEMENT_CLASS (klass)->request_new_pad = request_new_pad;
  GST_ELEMENT_CLASS (klass)->release_pad = release_pad;
  klass->create_new_pad = create_new_pad;
  klass->start = start;
  klass->flush = flush;
  klass->aggregate = aggregate;
  klass->get_next_time = fk_timeline_get_next_time;
  klass->negotiate = negotiate;
  klass->propose_allocation = propose_allocation;
  klass->sink_event = sink_event;
  klass->sink_query = sink_query;
  klass->sink_query_pre_queue = queue_query;
  klass->sink_event_pre_queue = queue_event;
  klass->clip = clip;
  klass->src_query = src_query;
}

static void gst_fk_aggregator_init (GstFkAggregator *self)
{
}

void fk_aggregator_class_complete (GstFkAggregatorClass *klass, FkElementKind kind, GType pad_type)
{
  GstCaps *caps =
      kind == FK_ELEMENT_BATCH ? fk_caps_new_tensors (fk_memory_get_kinds (NULL)) : NULL;
  fk_install_properties (G_OBJECT_CLASS (klass), kind);
  fk_element_class_add_template (GST_ELEMENT_CLASS (klass), "sink_%u", NULL, pad_type);
  fk_element_class_add_template (GST_ELEMENT_CLASS (klass), "src", caps, GST_TYPE_AGGREGATOR_PAD);
}

void fk_aggregator_complete (GstFkAggregator *self, FkElementKind kind)
{
  static const FkRunnerClass runner_class = { announce, push };
  self->runner = fk_runner_new (GST_ELEMENT (self), kind, &runner_class);
}
