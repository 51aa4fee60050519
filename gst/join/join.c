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

static void detach_frames (GstFkJoin *self, GstFkJoinPad *pad)
{
  g_rec_mutex_lock (&self->take_lock);
  fk_buffer_detach (&pad->held);
  g_rec_mutex_unlock (&self->take_lock);
  const FkSource *source = fk_setup_find_source (self->setup, pad->number);
  if (source && source->unit)
    fk_past_detach (fk_unit_get_past (source->unit));
}

static gboolean sink_query (GstAggregator *aggregator, GstAggregatorPad *pad, GstQuery *query)
{
  GstFkJoin *self = GST_FK_JOIN (aggregator);
  /* With these, which come on the streaming thread, upstream wants its buffers back. */
  if (GST_QUERY_IS_SERIALIZED (query))
    fk_launcher_drain (self->core.launcher);
  if (GST_QUERY_TYPE (query) == GST_QUERY_DRAIN)
    detach_frames (self, GST_FK_JOIN_PAD (pad));
  return fk_core_answer_query (&self->core, GST_PAD (pad), query) ||
      PARENT->sink_query (aggregator, pad, query);
}

static gboolean src_query (GstAggregator *aggregator, GstQuery *query)
{
  return fk_core_answer_query (&GST_FK_JOIN (aggregator)->core, aggregator->srcpad, query) ||
      PARENT->src_query (aggregator, query);
}

void fk_join_set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  fk_core_set_property (&GST_FK_JOIN (object)->core, id, value, spec);
}

void fk_join_get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  fk_core_get_property (&GST_FK_JOIN (object)->core, id, value, spec);
}

static void dispatch_properties_changed (GObject *object, guint n_specs, GParamSpec **specs)
{
  fk_core_answer_announced (&GST_FK_JOIN (object)->core, n_specs, specs);
  G_OBJECT_CLASS (PARENT)->dispatch_properties_changed (object, n_specs, specs);
}

static gboolean start (GstAggregator *aggregator)
{
  GstFkJoin *self = GST_FK_JOIN (aggregator);
  fk_timeline_reset (&self->timeline, aggregator);
  self->n_rounds = self->n_kept_sources = 0;
  return fk_core_start (&self->core);
}

static gboolean forget_caps (GstElement *element, GstPad *pad, gpointer unused)
{
  fk_join_pad_set_caps (GST_FK_JOIN_PAD (pad), NULL);
  return TRUE;
}

static gboolean stop (GstAggregator *aggregator)
{
  GstFkJoin *self = GST_FK_JOIN (aggregator);
  fk_core_stop (&self->core);
  GST_OBJECT_LOCK (self);
  FkSetup *setup = g_steal_pointer (&self->setup);
  GST_OBJECT_UNLOCK (self);

  g_clear_pointer (&setup, fk_setup_unref);
  fk_output_clear (&self->output);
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
  fk_core_clear (&self->core);
  G_OBJECT_CLASS (PARENT)->finalize (object);
}

void fk_join_class_complete (GstFkJoinClass *klass, GType pad_type, GstCaps *source_caps)
{
  /* A request knows its properties by their being of the element's own type. */
  fk_core_install_properties (G_OBJECT_CLASS (klass));
  fk_element_class_add_template (GST_ELEMENT_CLASS (klass), "sink_%u", NULL, pad_type);
  fk_element_class_add_template (
      GST_ELEMENT_CLASS (klass), "src", source_caps, GST_TYPE_AGGREGATOR_PAD);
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
  fk_core_init (&self->core, GST_ELEMENT (self), &fk_join_core_class);
  g_rec_mutex_init (&self->take_lock);
}
