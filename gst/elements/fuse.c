/* The pads and events of the fkfuse element.
 * SPDX-License-Identifier: LGPL-2.1-or-later */

/**
 * SECTION:element-fkfuse
 * @title: fkfuse
 *
 * Runs a chain of image ops as one kernel, compiled when the caps are known, on a GPU or the CPU.
 *
 * |[
 * gst-launch-1.0 videotestsrc ! fkfuse 'ops="resize:640x360|mul:2"' ! autovideosink
 * ]|
 */
#include <string.h>

#include "caps/open.h"
#include "caps/overlays.h"
#include "caps/parse.h"
#include "elements/elements.h"
#include "elements/qos.h"
#include "log.h"
#include "memory/registry.h"
#include "meta/geometry.h"
#include "meta/orientation.h"
#include "run/process.h"
#include "run/properties.h"
#include "run/queries.h"

/* It is no GstBaseTransform, which would negotiate and push on one source pad only. */
typedef struct {
  GstElement parent;
  FkRunner *runner;
  FkInputPad *input;
  GstPad *sink, *source;

  /* The object lock guards these. */
  FkQos qos;
  gconstpointer seek_pad; /* The last seek came through this pad, and had this number. */
  guint32 seek_seqnum;

  /* These belong to the streaming thread. */
  GstCaps *caps;
  FkStreamOrientation orientation;
  double period_seconds;
  GstSegment segment;
  guint64 n_buffers;
  gboolean has_dropped;
} GstFkFuse;

typedef GstElementClass GstFkFuseClass;

G_DEFINE_TYPE (GstFkFuse, gst_fk_fuse, GST_TYPE_ELEMENT)

static GList *list_taps (GstFkFuse *self)
{
  GList *taps = NULL;
  GST_OBJECT_LOCK (self);
  for (const GList *link = self->parent.srcpads; link; link = link->next)
    taps = link->data == self->source ? taps : g_list_append (taps, gst_object_ref (link->data));
  GST_OBJECT_UNLOCK (self);
  return taps;
}

static gboolean collect_event (GstPad *pad, GstEvent **event, gpointer events)
{
  GstEventType type = GST_EVENT_TYPE (*event);
  if (type != GST_EVENT_STREAM_START && type != GST_EVENT_CAPS && type != GST_EVENT_EOS)
    g_queue_push_tail (events, gst_event_ref (*event));
  return TRUE;
}

/* Returns: @event as @output, which may be NULL, is to send it. A picture that was turned upright
 * loses its tag, and one that downstream already has is taken back. */
static GstEvent *adapt_event (GstFkFuse *self, FkOutputPad *output, GstEvent *event)
{
  if (output && GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START)
    output->tagged = FK_ORIENTATION_ROTATE_0;
  if (!fk_stream_orientation_follow (&(FkStreamOrientation){ 0 }, event))
    return gst_event_ref (event);

  FkOrientation left = output ? output->orientation : FK_ORIENTATION_ROTATE_0;
  gboolean takes_back = output && output->tagged != left;
  if (output)
    output->tagged = left;
  if (left == self->orientation.value)
    return gst_event_ref (event);
  return fk_tag_event_with_orientation (event, takes_back ? fk_orientation_get_name (left) : NULL);
}

static void push_stream_start (GstFkFuse *self, GstPad *pad)
{
  GstEvent *start = gst_pad_get_sticky_event (self->sink, GST_EVENT_STREAM_START, 0);
  if (start)
    gst_pad_push_event (pad, start);
}

/* A tap that has just been linked needs all sticky events. A pad ignores those that it has. */
static void announce (GstElement *element, FkOutputPad *output)
{
  GstFkFuse *self = (GstFkFuse *) element;
  GQueue events = G_QUEUE_INIT;
  if (output->pad != self->source) {
    push_stream_start (self, output->pad);
    gst_pad_sticky_events_foreach (self->sink, collect_event, &events);
  }
  g_queue_push_head (&events, gst_event_new_caps (output->caps));
  while (events.length > 0) {
    g_autoptr (GstEvent) event = g_queue_pop_head (&events);
    gst_pad_push_event (output->pad, adapt_event (self, output, event));
  }
}

static GstFlowReturn push (GstElement *element, FkOutputPad *output, GstMiniObject *data)
{
  /* A new chain may obey the tag where the old one did not, and a tag may come before the caps. */
  fk_output_pad_tell_orientation (output);
  if (GST_IS_BUFFER (data))
    return gst_pad_push (output->pad, GST_BUFFER (data));
  /* An event's answer does not say why it was refused. */
  gboolean is_taken = gst_pad_push_event (output->pad, GST_EVENT (data));
  g_autoptr (GstPad) peer = gst_pad_get_peer (output->pad);
  if (!peer)
    return GST_FLOW_NOT_LINKED;
  if (!is_taken && (GST_PAD_IS_FLUSHING (output->pad) || GST_PAD_IS_FLUSHING (peer)))
    return GST_FLOW_FLUSHING;
  return output->flow == GST_FLOW_EOS ? GST_FLOW_EOS : GST_FLOW_OK;
}

/* Moves the segment's position past @buffer. Returns: its time, or else the position before it */
static GstClockTime advance (GstSegment *segment, GstBuffer *buffer)
{
  if (segment->format != GST_FORMAT_TIME)
    return GST_BUFFER_PTS_IS_VALID (buffer) ? buffer->pts : 0;
  if (!GST_BUFFER_PTS_IS_VALID (buffer))
    return GST_CLOCK_TIME_IS_VALID (segment->position) ? segment->position : segment->start;
  segment->position = buffer->pts + (GST_BUFFER_DURATION_IS_VALID (buffer) ? buffer->duration : 0);
  return buffer->pts;
}

/* Returns: whether the running chain reads or writes a tensor. The caller holds the object lock. */
static gboolean has_tensor (const FkSetup *setup)
{
  gboolean has_one = fk_chain_get_input_layout (setup->given, 0) != FK_LAYOUT_VIDEO;
  for (guint i = 0; setup->compiled && i < setup->outputs->len; i++)
    has_one |= fk_setup_get_output (setup, i)->traits->layout != FK_LAYOUT_VIDEO;
  return has_one;
}

/* Unless the user asks for it, a late sink costs neither a model nor another branch its frames. */
static gboolean may_drop (GstFkFuse *self)
{
  const FkSettings *settings = &self->runner->settings;
  GST_OBJECT_LOCK (self);
  const FkSetup *setup = self->runner->setup;
  gboolean may = settings->has_chosen_qos
      ? g_value_get_boolean (&settings->values[FK_PROP_QOS])
      : setup && !settings->needs_setup && setup->outputs->len == 1 && !has_tensor (setup);
  GST_OBJECT_UNLOCK (self);
  return may;
}

/* A decoder would drop frames for a late display, and those would be missing from a tensor beside
 * it. The caller holds the object lock. */
static gboolean hides_lateness (GstFkFuse *self, const FkOutputPad *output)
{
  const FkRunner *runner = self->runner;
  return output && output->traits && output->traits->layout == FK_LAYOUT_VIDEO &&
      runner->setup->outputs->len > 1 && has_tensor (runner->setup) &&
      !runner->settings.has_chosen_qos;
}

static GstFlowReturn chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  GstFkFuse *self = (GstFkFuse *) parent;
  FkFrameTime time = { self->n_buffers++, &self->segment, buffer->pts, buffer->duration,
    advance (&self->segment, buffer), self->period_seconds };
  FkInputFrame frame = { self->input, buffer, self->caps,
    .is_discont = GST_BUFFER_IS_DISCONT (buffer) || self->has_dropped,
    .orientation = self->orientation.value };
  self->has_dropped =
      may_drop (self) && fk_qos_drops (&self->qos, &self->parent, &self->segment, buffer);
  GstFlowReturn flow =
      self->has_dropped ? GST_FLOW_OK : fk_runner_process (self->runner, &frame, 1, &time);
  gst_clear_buffer (&frame.buffer);
  return GST_PAD_IS_FLUSHING (pad) ? GST_FLOW_FLUSHING : flow;
}

static GstFlowReturn prepare (GstFkFuse *self, FkOrientation orientation, GError **error)
{
  FkInputFrame frame = { self->input, NULL, self->caps, .orientation = orientation };
  return fk_runner_update (self->runner, &frame, 1, error);
}

/* The tag follows the caps. So caps that fit only when the picture is turned are taken for now, and
 * it is the first buffer that fails if no tag has come. */
static gboolean set_caps (GstFkFuse *self, GstCaps *caps)
{
  gint n = 0, d = 1;
  fk_caps_get_buffer_rate (caps, &n, &d);
  self->period_seconds = n > 0 ? (double) d / n : 0;
  gst_caps_replace (&self->caps, caps);
  g_autoptr (GError) error = NULL;
  GstFlowReturn flow = prepare (self, self->orientation.value, &error);
  if (flow == GST_FLOW_NOT_NEGOTIATED && self->orientation.value == FK_ORIENTATION_ROTATE_0 &&
      prepare (self, FK_ORIENTATION_ROTATE_90, NULL) == GST_FLOW_OK)
    return TRUE;
  return fk_runner_report (self->runner, flow, error) == GST_FLOW_OK;
}

/* Only a serialized event comes on the thread that may use the setup. */
static FkOutputPad *find_output_for (GstFkFuse *self, GstPad *pad, GstEvent *event)
{
  return GST_EVENT_IS_SERIALIZED (event) ? fk_setup_find_output (self->runner->setup, pad) : NULL;
}

/* A tap without caps gets the sticky events with them, but must end even if it never has any. */
static gboolean forward_to_tap (GstFkFuse *self, GstPad *pad, GstEvent *event)
{
  GstEventType type = GST_EVENT_TYPE (event);
  FkOutputPad *output = find_output_for (self, pad, event);
  if (GST_EVENT_IS_SERIALIZED (event) && type != GST_EVENT_FLUSH_STOP &&
      type != GST_EVENT_STREAM_START) {
    if (output)
      fk_runner_announce (self->runner, output);
    if (!output || !output->is_announced) {
      if (type != GST_EVENT_EOS)
        return FALSE;
      push_stream_start (self, pad);
    }
  }
  return gst_pad_push_event (pad, adapt_event (self, output, event)) && gst_pad_is_linked (pad);
}

static void restart_stream (GstFkFuse *self)
{
  gst_segment_init (&self->segment, GST_FORMAT_UNDEFINED);
  self->input->last_kernel = NULL;
  self->has_dropped = FALSE;
  GST_OBJECT_LOCK (self);
  self->qos = (FkQos){ 0 };
  GST_OBJECT_UNLOCK (self);
}

static gboolean sink_event (GstPad *pad, GstObject *parent, GstEvent *taken)
{
  GstFkFuse *self = (GstFkFuse *) parent;
  g_autoptr (GstEvent) event = taken;
  GstEventType type = GST_EVENT_TYPE (event);
  if (GST_EVENT_IS_SERIALIZED (event))
    fk_runner_release_buffers (self->runner, NULL);
  if (type == GST_EVENT_CAPS) {
    GstCaps *caps;
    gst_event_parse_caps (event, &caps);
    return set_caps (self, caps);
  }
  if (type == GST_EVENT_EOS) {
    FkFrameTime time = { self->n_buffers, &self->segment, .period_seconds = self->period_seconds };
    fk_runner_drain (self->runner, self->input, time);
  }
  if (type == GST_EVENT_SEGMENT)
    gst_event_copy_segment (event, &self->segment);
  if (type == GST_EVENT_FLUSH_STOP)
    restart_stream (self);
  if (type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_STREAM_START)
    fk_runner_reset_flows (self->runner);
  /* If this fails, the next buffer says why. */
  if (fk_stream_orientation_follow (&self->orientation, event) && self->caps)
    prepare (self, self->orientation.value, NULL);

  gboolean is_taken = gst_pad_push_event (
      self->source, adapt_event (self, find_output_for (self, self->source, event), event));
  g_autolist (GstPad) taps = list_taps (self);
  for (const GList *link = taps; link; link = link->next)
    is_taken |= forward_to_tap (self, link->data, event);
  return is_taken;
}

static gboolean source_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstFkFuse *self = (GstFkFuse *) parent;
  gboolean is_seek = GST_EVENT_TYPE (event) == GST_EVENT_SEEK;
  guint32 seqnum = gst_event_get_seqnum (event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_QOS && pad == self->source)
    fk_qos_update (&self->qos, &self->parent, event);

  GST_OBJECT_LOCK (self);
  const FkOutputPad *output = fk_setup_find_output (self->runner->setup, pad);
  if (GST_EVENT_TYPE (event) == GST_EVENT_NAVIGATION && output && output->point_map)
    event = fk_geometry_map_navigation (event, output->point_map);
  /* A pipeline sends its seek through each of its sinks, and upstream should make it once. */
  gboolean is_done =
      is_seek && self->seek_pad && self->seek_pad != pad && self->seek_seqnum == seqnum;
  is_done |= GST_EVENT_TYPE (event) == GST_EVENT_QOS && hides_lateness (self, output);
  GST_OBJECT_UNLOCK (self);
  if (is_done) {
    gst_event_unref (event);
    return TRUE;
  }
  gboolean is_taken = gst_pad_push_event (self->sink, event);
  if (is_seek && is_taken) {
    GST_OBJECT_LOCK (self);
    self->seek_pad = pad;
    self->seek_seqnum = seqnum;
    GST_OBJECT_UNLOCK (self);
  }
  return is_taken;
}

/* Answers with the caps that the chain and the other pads' peers allow, once there is a chain. */
static gboolean answer_caps_query (GstFkFuse *self, GstPad *pad, GstQuery *query)
{
  g_autoptr (FkChain) chain = fk_settings_get_chain (&self->runner->settings);
  g_autoptr (FkSharedDevice) device = fk_settings_get_device (&self->runner->settings);
  gint output = chain && device ? fk_chain_find_output (chain, pad) : -1;
  if (output < 0)
    return FALSE;
  FkCapsPath path = { chain, fk_memory_get_kinds (device), output };
  GstCaps *filter;
  gst_query_parse_caps (query, &filter);
  gboolean takes_overlays = fk_runner_takes_overlays (self->runner, pad);
  g_autoptr (GstCaps) plain = filter && takes_overlays ? fk_caps_drop_overlays (filter) : NULL;
  g_autoptr (GstCaps) caps = fk_path_query_caps (
      &path, pad, pad == self->sink ? self->source : self->sink, plain ?: filter);

  /* Upstream should prefer the caps that suit the taps' peers too. */
  g_autolist (GstPad) taps = pad == self->sink ? list_taps (self) : NULL;
  for (const GList *link = taps; link; link = link->next) {
    if ((output = fk_chain_find_output (chain, link->data)) < 0 || !gst_pad_is_linked (link->data))
      continue;
    path.output = output;
    caps = gst_caps_merge (fk_path_query_caps (&path, pad, link->data, caps), caps);
  }
  if (takes_overlays)
    gst_caps_take (&caps, fk_caps_offer_overlays (caps));
  if (plain)
    gst_caps_take (&caps, gst_caps_intersect_full (filter, caps, GST_CAPS_INTERSECT_FIRST));
  gst_query_set_caps_result (query, caps);
  return TRUE;
}

static gboolean propose_allocation (GstFkFuse *self, GstQuery *query)
{
  FkRunner *runner = self->runner;
  if (!runner->setup || !runner->setup->compiled)
    return FALSE;
  FkOutputPad *output = fk_setup_get_output (runner->setup, 0);
  runner->offered_metas = !runner->is_identity;
  if (runner->is_identity) {
    fk_output_pad_stop_pool (output);
    gboolean is_answered = gst_pad_peer_query (self->source, query);
    return (!fk_runner_is_idle (runner) &&
               fk_runner_amend_allocation (runner, self->input, query)) ||
        is_answered;
  }
  /* The answer depends on downstream's stream, and on how many buffers it keeps. A failure is
   * reported when the first frame tries again. */
  fk_output_pad_start_pool (output, runner->setup->device, NULL);
  return fk_runner_propose_allocation (runner, self->input, 0, query);
}

static gboolean answer_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstFkFuse *self = (GstFkFuse *) parent;
  GstQueryType type = GST_QUERY_TYPE (query);
  if ((type == GST_QUERY_CAPS && answer_caps_query (self, pad, query)) ||
      fk_runner_answer_query (self->runner, pad, query))
    return TRUE;
  /* Upstream may offer pull mode, but the element only pushes. */
  if (type == GST_QUERY_SCHEDULING) {
    gst_query_add_scheduling_mode (query, GST_PAD_MODE_PUSH);
    return TRUE;
  }
  if (pad != self->sink)
    return gst_pad_peer_query (self->sink, query);

  if (GST_QUERY_IS_SERIALIZED (query))
    fk_runner_release_buffers (self->runner, type == GST_QUERY_DRAIN ? self->input : NULL);
  g_autolist (GstPad) taps = type == GST_QUERY_DRAIN ? list_taps (self) : NULL;
  for (const GList *link = taps; link; link = link->next)
    gst_pad_peer_query (link->data, query);
  return type == GST_QUERY_ALLOCATION ? propose_allocation (self, query)
                                      : gst_pad_peer_query (self->source, query);
}

static GstPad *new_pad (GstFkFuse *self, const char *template, const char *name)
{
  GstPad *pad =
      gst_pad_new_from_template (gst_element_get_pad_template (&self->parent, template), name);
  gst_pad_set_query_function (pad, answer_query);
  gst_pad_set_event_function (pad, GST_PAD_IS_SINK (pad) ? sink_event : source_event);
  return pad;
}

static void note_link (GstPad *pad, GstPad *peer, gpointer unused)
{
  g_autoptr (GstObject) element = gst_pad_get_parent (pad);
  if (element)
    fk_settings_mark_stale (&fk_runner_get (element)->settings);
}

static GstPad *request_new_pad (
    GstElement *element, GstPadTemplate *template, const char *name, const GstCaps *caps)
{
  GstFkFuse *self = (GstFkFuse *) element;
  if (!name || !g_str_has_prefix (name, FK_TAP_PREFIX) || strchr (name, '%')) {
    GST_WARNING_OBJECT (element, "a request pad needs the name of a tap, as in src_preview");
    return NULL;
  }
  g_autoptr (GstPad) existing = gst_element_get_static_pad (element, name);
  if (existing)
    return NULL;
  GstPad *pad = new_pad (self, FK_TAP_PREFIX "%s", name);
  g_signal_connect (pad, "linked", G_CALLBACK (note_link), NULL);
  g_signal_connect (pad, "unlinked", G_CALLBACK (note_link), NULL);
  if (gst_pad_is_active (self->source))
    gst_pad_set_active (pad, TRUE);
  return gst_element_add_pad (element, pad) ? pad : NULL;
}

/* The running setup has a reference of its own, and lets go at the next buffer. */
static void release_pad (GstElement *element, GstPad *pad)
{
  gst_pad_set_active (pad, FALSE);
  gst_element_remove_pad (element, pad);
}

static GstStateChangeReturn change_state (GstElement *element, GstStateChange transition)
{
  GstFkFuse *self = (GstFkFuse *) element;
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
    restart_stream (self);
    self->n_buffers = 0;
    self->orientation = (FkStreamOrientation){ 0 };
  }
  GstStateChangeReturn result =
      fk_runner_change_state (self->runner, gst_fk_fuse_parent_class, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    gst_clear_caps (&self->caps);
    GST_OBJECT_LOCK (self);
    self->seek_pad = NULL;
    GST_OBJECT_UNLOCK (self);
  }
  return result;
}

static void gst_fk_fuse_class_init (GstFkFuseClass *klass)
{
  const char *lack = fk_cuda_get_lack ();
  g_autofree char *description = g_strconcat ("Runs a chain of image ops as one compiled kernel",
      lack ? " (system memory only: CUDA memory needs " : NULL, lack, ")", NULL);
  gst_element_class_set_metadata (klass, "Fused image ops", "Filter/Effect/Converter/Video/Scaler",
      description, "The fkfuse project");
  fk_install_properties (G_OBJECT_CLASS (klass), FK_ELEMENT_FUSE);
  fk_element_class_add_template (klass, "sink", NULL, GST_TYPE_PAD);
  fk_element_class_add_template (klass, "src", NULL, GST_TYPE_PAD);
  fk_element_class_add_template (klass, FK_TAP_PREFIX "%s", NULL, GST_TYPE_PAD);
  klass->change_state = change_state;
  klass->request_new_pad = request_new_pad;
  klass->release_pad = release_pad;
}

static void gst_fk_fuse_init (GstFkFuse *self)
{
  static const FkRunnerClass runner_class = { announce, push };
  self->runner = fk_runner_new (&self->parent, FK_ELEMENT_FUSE, &runner_class);
  g_value_set_boolean (
      g_value_init (&self->runner->settings.values[FK_PROP_QOS], G_TYPE_BOOLEAN), TRUE);
  self->sink = new_pad (self, "sink", "sink");
  self->source = new_pad (self, "src", "src");
  self->input = fk_input_pad_new (self->sink, &self->parent);
  gst_pad_set_chain_function (self->sink, chain);
  gst_element_add_pad (&self->parent, self->sink);
  gst_element_add_pad (&self->parent, self->source);
}
