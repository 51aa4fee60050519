/* A joining element, as other threads meet it: its properties, states, pads and queries.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "join.h"

#include <string.h>

#include "unreadable.h"

static void init_child_proxy (GstChildProxyInterface *interface);

G_DEFINE_ABSTRACT_TYPE_WITH_CODE (GstFkJoin, gst_fk_join, GST_TYPE_AGGREGATOR,
    G_IMPLEMENT_INTERFACE (GST_TYPE_CHILD_PROXY, init_child_proxy))

#define PARENT GST_AGGREGATOR_CLASS (gst_fk_join_parent_class)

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

static void mark_stale (GstFkJoin *self)
{
  GST_OBJECT_LOCK (self);
  self->is_stale = TRUE;
  GST_OBJECT_UNLOCK (self);
}

static GstAggregatorPad *create_new_pad (
    GstAggregator *aggregator, GstPadTemplate *template, const char *name, const GstCaps *caps)
{
  g_autoptr (GstPad) taken =
      name ? gst_element_get_static_pad (GST_ELEMENT (aggregator), name) : NULL;
  GstFkJoinPad *pad =
      taken ? NULL : GST_FK_JOIN_PAD (PARENT->create_new_pad (aggregator, template, name, caps));
  if (!pad)
    return NULL;
  pad->number = (guint) g_ascii_strtoull (GST_PAD_NAME (pad) + strlen ("sink_"), NULL, 10);
  if (GST_FK_JOIN_GET_CLASS (aggregator)->repeats)
    pad->chain = fk_chain_new (NULL, NULL);
  fk_pad_report_unreadable_caps (GST_PAD (pad), GST_ELEMENT (aggregator));
  return &pad->parent;
}

static GstPad *request_new_pad (
    GstElement *element, GstPadTemplate *template, const char *name, const GstCaps *caps)
{
  GstPad *pad = GST_ELEMENT_CLASS (PARENT)->request_new_pad (element, template, name, caps);
  if (pad) {
    mark_stale (GST_FK_JOIN (element));
    gst_child_proxy_child_added (GST_CHILD_PROXY (element), G_OBJECT (pad), GST_PAD_NAME (pad));
  }
  return pad;
}

static void release_pad (GstElement *element, GstPad *pad)
{
  GstFkJoin *self = GST_FK_JOIN (element);
  g_autoptr (GstFkJoinPad) own = gst_object_ref (pad);
  gst_child_proxy_child_removed (GST_CHILD_PROXY (element), G_OBJECT (pad), GST_PAD_NAME (pad));
  g_rec_mutex_lock (&self->take_lock);
  GST_ELEMENT_CLASS (PARENT)->release_pad (element, pad);
  gst_clear_buffer (&own->held);
  mark_stale (self);
  g_rec_mutex_unlock (&self->take_lock);
}

static GstCaps *get_template (GstFkJoin *self, GstPad *pad)
{
  g_autoptr (FkEngine) engine = fk_core_get_engine (&self->core);
  g_autoptr (GstCaps) all = gst_pad_get_pad_template_caps (pad);
  if (!engine || engine->cuda)
    return g_steal_pointer (&all);
  g_autoptr (GstCaps) usable = fk_caps_new_template (GST_PAD_DIRECTION (pad), FALSE);
  return gst_caps_intersect_full (usable, all, GST_CAPS_INTERSECT_FIRST);
}

/* Any caps that a chain could read are let in, so that the element can say what is wrong with them.
 * Returns: whether @query is answered */
static gboolean answer_query (GstFkJoin *self, GstPad *pad, GstQuery *query)
{
  GstCaps *given;
  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS) {
    gst_query_parse_caps (query, &given);
    g_autoptr (GstCaps) template = get_template (self, pad);
    g_autoptr (GstCaps) caps =
        gst_caps_intersect_full (given ?: template, template, GST_CAPS_INTERSECT_FIRST);
    gst_query_set_caps_result (query, caps);
    return TRUE;
  }
  if (GST_QUERY_TYPE (query) == GST_QUERY_ACCEPT_CAPS) {
    gst_query_parse_accept_caps (query, &given);
    g_autoptr (GstCaps) template = get_template (self, pad);
    gst_query_set_accept_caps_result (query, gst_caps_can_intersect (given, template));
    return TRUE;
  }
  if (GST_QUERY_TYPE (query) != GST_QUERY_CONTEXT)
    return FALSE;
  g_autoptr (FkEngine) engine = fk_core_get_engine (&self->core);
  return engine && fk_engine_answer_query (engine, query);
}

static gboolean sink_query (GstAggregator *aggregator, GstAggregatorPad *pad, GstQuery *query)
{
  GstFkJoin *self = GST_FK_JOIN (aggregator);
  /* With these, which come on the streaming thread, upstream wants its buffers back. */
  if (GST_QUERY_IS_SERIALIZED (query))
    fk_launcher_drain (self->launcher);
  return answer_query (self, GST_PAD (pad), query) || PARENT->sink_query (aggregator, pad, query);
}

static gboolean src_query (GstAggregator *aggregator, GstQuery *query)
{
  return answer_query (GST_FK_JOIN (aggregator), aggregator->srcpad, query) ||
      PARENT->src_query (aggregator, query);
}

void fk_join_set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  GstFkJoin *self = GST_FK_JOIN (object);
  gboolean is_request = fk_requests_add (&self->requests, id, value);
  GST_OBJECT_LOCK (self);
  gboolean is_started = self->chain != NULL;
  gboolean is_known = is_request || fk_core_set_property (&self->core, id, value);
  GST_OBJECT_UNLOCK (self);
  if (!is_known)
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, spec);
  else if (is_request && !is_started)
    fk_join_answer_request (self, fk_requests_take_own (&self->requests));
}

void fk_join_get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  GST_OBJECT_LOCK (object);
  if (!fk_core_get_property (&GST_FK_JOIN (object)->core, id, value))
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, spec);
  GST_OBJECT_UNLOCK (object);
}

static void dispatch_properties_changed (GObject *object, guint n_specs, GParamSpec **specs)
{
  GstFkJoin *self = GST_FK_JOIN (object);
  g_autoptr (GList) finished = fk_requests_take_announced (&self->requests, object, n_specs, specs);
  for (GList *link = finished; link; link = link->next)
    fk_join_answer_request (self, link->data);
  G_OBJECT_CLASS (PARENT)->dispatch_properties_changed (object, n_specs, specs);
}

static gboolean parse_pad_ops (GstFkJoin *self, GError **error)
{
  GST_OBJECT_LOCK (self);
  g_autoptr (FkParams) params = fk_core_copy_params (&self->core);
  g_autoptr (GPtrArray) pads = fk_join_list_pads (GST_ELEMENT (self));
  gboolean is_good = TRUE;
  for (guint i = 0; is_good && i < pads->len; i++) {
    GstFkJoinPad *pad = pads->pdata[i];
    if (!pad->chain)
      continue;
    g_autoptr (FkChain) chain = fk_chain_new (pad->ops, error);
    is_good = chain && fk_chain_check_params (chain, params, error);
    if (is_good) {
      fk_chain_unref (pad->chain);
      pad->chain = g_steal_pointer (&chain);
    } else {
      g_prefix_error (error, "sink_%u: ", pad->number);
    }
  }
  GST_OBJECT_UNLOCK (self);
  return is_good;
}

static gboolean start (GstAggregator *aggregator)
{
  GstFkJoin *self = GST_FK_JOIN (aggregator);
  g_autoptr (GError) error = NULL;
  g_autoptr (FkChain) chain = fk_core_new_first_chain (&self->core, &error);
  fk_reporter_init (&self->reporter, GST_ELEMENT (self));
  if (!chain || !GST_FK_JOIN_GET_CLASS (self)->check_chain (chain, &error) ||
      !parse_pad_ops (self, &error) || !fk_core_open (&self->core, &error)) {
    fk_reporter_fail (&self->reporter, error);
    fk_reporter_clear (&self->reporter);
    return FALSE;
  }
  self->launcher = fk_launcher_new (self->core.engine);
  self->timeline = (FkTimeline){ 0 };
  self->n_rounds = 0;
  GST_OBJECT_LOCK (self);
  self->chain = g_steal_pointer (&chain);
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

static gboolean forget_caps (GstElement *element, GstPad *pad, gpointer unused)
{
  fk_join_pad_set_caps (GST_FK_JOIN_PAD (pad), NULL);
  return TRUE;
}

static gboolean stop (GstAggregator *aggregator)
{
  GstFkJoin *self = GST_FK_JOIN (aggregator);
  GST_OBJECT_LOCK (self);
  g_clear_pointer (&self->chain, fk_chain_unref);
  FkSetup *setup = g_steal_pointer (&self->setup), *pending = g_steal_pointer (&self->pending);
  GST_OBJECT_UNLOCK (self);

  g_clear_pointer (&setup, fk_setup_unref);
  g_clear_pointer (&pending, fk_setup_unref);
  g_clear_pointer (&self->launcher, fk_launcher_free);
  fk_output_clear (&self->output);
  fk_reporter_clear (&self->reporter);
  gst_element_foreach_sink_pad (GST_ELEMENT (self), forget_caps, NULL);
  return TRUE;
}

static GstStateChangeReturn change_state (GstElement *element, GstStateChange transition)
{
  return fk_core_change_state (&GST_FK_JOIN (element)->core, gst_fk_join_parent_class, transition);
}

static void finalize (GObject *object)
{
  GstFkJoin *self = GST_FK_JOIN (object);
  g_rec_mutex_clear (&self->take_lock);
  g_mutex_clear (&self->grant_lock);
  fk_requests_clear (&self->requests);
  fk_core_clear (&self->core);
  G_OBJECT_CLASS (PARENT)->finalize (object);
}

static void add_template (
    GstFkJoinClass *klass, const char *name, GstPadPresence presence, GstCaps *caps, GType type)
{
  GstPadDirection direction = presence == GST_PAD_ALWAYS ? GST_PAD_SRC : GST_PAD_SINK;
  GST_MINI_OBJECT_FLAG_SET (caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template (GST_ELEMENT_CLASS (klass),
      gst_pad_template_new_with_gtype (name, direction, presence, caps, type));
  gst_caps_unref (caps);
}

void fk_join_class_complete (GstFkJoinClass *klass, GType pad_type, GstCaps *source_caps)
{
  /* A request knows its properties by their being of the element's own type. */
  fk_core_install_properties (G_OBJECT_CLASS (klass));
  GstCaps *sink_caps = fk_caps_new_template (GST_PAD_SINK, !fk_cuda_get_lack ());
  add_template (klass, "sink_%u", GST_PAD_REQUEST, sink_caps, pad_type);
  add_template (klass, "src", GST_PAD_ALWAYS, source_caps, GST_TYPE_AGGREGATOR_PAD);
}

static void gst_fk_join_class_init (GstFkJoinClass *klass)
{
  G_OBJECT_CLASS (klass)->dispatch_properties_changed = dispatch_properties_changed;
  G_OBJECT_CLASS (klass)->finalize = finalize;

  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  element_class->change_state = change_state;
  element_class->request_new_pad = request_new_pad;
  element_class->release_pad = release_pad;

  klass->parent.create_new_pad = create_new_pad;
  klass->parent.start = start;
  klass->parent.stop = stop;
  klass->parent.sink_query = sink_query;
  klass->parent.src_query = src_query;
  fk_join_install_streaming (&klass->parent);
}

static void gst_fk_join_init (GstFkJoin *self)
{
  fk_core_init (&self->core, GST_ELEMENT (self));
  fk_requests_init (&self->requests);
  g_mutex_init (&self->grant_lock);
  g_rec_mutex_init (&self->take_lock);
}
