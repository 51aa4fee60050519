/* The fkfuse element, as other threads meet it: its properties, states and queries.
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
#include "fuse-private.h"
#include "unreadable.h"

G_DEFINE_TYPE (GstFkFuse, gst_fk_fuse, GST_TYPE_BASE_TRANSFORM)

FkChain *fk_fuse_get_chain (GstFkFuse *self)
{
  GST_OBJECT_LOCK (self);
  FkChain *chain = self->chain ? fk_chain_ref (self->chain) : NULL;
  GST_OBJECT_UNLOCK (self);
  return chain;
}

static GstCaps *get_template (GstPadDirection direction, const FkEngine *engine)
{
  return fk_caps_new_template (direction, engine ? engine->cuda != NULL : !fk_cuda_get_lack ());
}

static gboolean accept_caps (GstBaseTransform *base, GstPadDirection direction, GstCaps *caps)
{
  g_autoptr (FkEngine) engine = fk_core_get_engine (&GST_FK_FUSE (base)->core);
  g_autoptr (GstCaps) template = get_template (direction, engine);
  return gst_caps_can_intersect (caps, template);
}

static GstCaps *query_caps (GstFkFuse *self, GstPadDirection direction, GstCaps *filter)
{
  GstPad *sink = self->parent.sinkpad, *source = self->parent.srcpad;
  g_autoptr (FkChain) chain = fk_fuse_get_chain (self);
  g_autoptr (FkEngine) engine = fk_core_get_engine (&self->core);
  if (chain && engine) {
    FkRoute route = fk_route_make (chain, engine);
    if (direction == GST_PAD_SRC)
      return fk_route_query_caps (&route, source, sink, filter);
    GstCaps *caps = fk_route_query_caps (&route, sink, source, filter);
    fk_fuse_prefer_tap_caps (self, route, &caps);
    return caps;
  }
  g_autoptr (GstCaps) template = get_template (direction, engine);
  return gst_caps_intersect_full (filter ?: template, template, GST_CAPS_INTERSECT_FIRST);
}

static gboolean query (GstBaseTransform *base, GstPadDirection direction, GstQuery *query)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS) {
    GstCaps *filter;
    gst_query_parse_caps (query, &filter);
    g_autoptr (GstCaps) caps = query_caps (self, direction, filter);
    gst_query_set_caps_result (query, caps);
    return TRUE;
  }
  if (GST_QUERY_TYPE (query) == GST_QUERY_CONTEXT) {
    g_autoptr (FkEngine) engine = fk_core_get_engine (&self->core);
    if (engine && fk_engine_answer_query (engine, query))
      return TRUE;
  } else if (direction == GST_PAD_SINK && GST_QUERY_IS_SERIALIZED (query)) {
    if (!self->launcher)
      return FALSE;
    /* With these, upstream wants its buffers back. */
    fk_launcher_drain (self->launcher);
    for (guint i = 0; GST_QUERY_TYPE (query) == GST_QUERY_DRAIN && i < self->n_outlets; i++) {
      fk_past_detach (&self->outlets[i].past);
      if (i > 0)
        gst_pad_peer_query (self->outlets[i].pad, query);
    }
    if (GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION && !self->input.caps)
      return FALSE;
  }
  return GST_BASE_TRANSFORM_CLASS (gst_fk_fuse_parent_class)->query (base, direction, query);
}

static void set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  GstFkFuse *self = GST_FK_FUSE (object);
  if (fk_requests_add (&self->requests, id, value)) {
    /* Before the start, nothing has to change in one step. */
    g_autoptr (FkChain) running = fk_fuse_get_chain (self);
    if (!running)
      fk_fuse_answer_request (self, fk_requests_take_own (&self->requests));
    return;
  }
  GST_OBJECT_LOCK (self);
  gboolean is_known = fk_core_set_property (&self->core, id, value);
  GST_OBJECT_UNLOCK (self);
  if (!is_known)
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, spec);
}

static void dispatch_properties_changed (GObject *object, guint n_specs, GParamSpec **specs)
{
  GstFkFuse *self = GST_FK_FUSE (object);
  g_autoptr (GList) finished = fk_requests_take_announced (&self->requests, object, n_specs, specs);
  for (GList *link = finished; link; link = link->next)
    fk_fuse_answer_request (self, link->data);
  G_OBJECT_CLASS (gst_fk_fuse_parent_class)->dispatch_properties_changed (object, n_specs, specs);
}

static void get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  GST_OBJECT_LOCK (object);
  gboolean is_known = fk_core_get_property (&GST_FK_FUSE (object)->core, id, value);
  GST_OBJECT_UNLOCK (object);
  if (!is_known)
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, spec);
}

static gboolean start (GstBaseTransform *base)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  g_autoptr (GError) error = NULL;
  fk_reporter_init (&self->reporter, GST_ELEMENT (self));
  g_autoptr (FkChain) chain = fk_core_new_first_chain (&self->core, &error);
  if (!chain || !fk_fuse_check_taps (self, chain, &error) || !fk_core_open (&self->core, &error)) {
    fk_reporter_fail (&self->reporter, error);
    fk_reporter_clear (&self->reporter);
    return FALSE;
  }
  self->program = fk_program_new (chain);
  self->launcher = fk_launcher_new (self->core.engine);
  self->n_buffers = 0;
  self->outlets[0].pad = gst_object_ref (base->srcpad);
  self->n_outlets = 1;
  GST_OBJECT_LOCK (self);
  self->chain = g_steal_pointer (&chain);
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

static gboolean stop (GstBaseTransform *base)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  GST_OBJECT_LOCK (self);
  g_clear_pointer (&self->chain, fk_chain_unref);
  FkProgram *pending = g_steal_pointer (&self->pending);
  self->negotiated = self->shape = (FkShape){ 0 };
  self->n_geometries = 0;
  self->last_seek.pad = NULL;
  GST_OBJECT_UNLOCK (self);

  g_clear_pointer (&pending, fk_program_free);
  g_clear_pointer (&self->program, fk_program_free);
  g_clear_pointer (&self->launcher, fk_launcher_free);
  fk_input_clear (&self->input);
  while (self->n_outlets > 0)
    fk_outlet_clear (&self->outlets[--self->n_outlets]);
  self->last_kernel = NULL;
  fk_reporter_clear (&self->reporter);
  self->is_stale = self->is_identity = self->offered_metas = FALSE;
  gst_base_transform_set_passthrough (base, FALSE);
  return TRUE;
}

static GstStateChangeReturn change_state (GstElement *element, GstStateChange transition)
{
  return fk_core_change_state (&GST_FK_FUSE (element)->core, gst_fk_fuse_parent_class, transition);
}

static void finalize (GObject *object)
{
  GstFkFuse *self = GST_FK_FUSE (object);
  fk_core_clear (&self->core);
  fk_requests_clear (&self->requests);
  g_mutex_clear (&self->grant_lock);
  g_array_unref (self->regions);
  G_OBJECT_CLASS (gst_fk_fuse_parent_class)->finalize (object);
}

static void add_pad_template (GstElementClass *klass, const char *name, GstPadDirection direction)
{
  g_autoptr (GstCaps) caps = get_template (direction, NULL);
  GST_MINI_OBJECT_FLAG_SET (caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  GstPadPresence presence = g_str_has_suffix (name, "%s") ? GST_PAD_REQUEST : GST_PAD_ALWAYS;
  gst_element_class_add_pad_template (
      klass, gst_pad_template_new (name, direction, presence, caps));
}

static void gst_fk_fuse_class_init (GstFkFuseClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->dispatch_properties_changed = dispatch_properties_changed;
  object_class->finalize = finalize;
  fk_core_install_properties (object_class);

  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  const char *lack = fk_cuda_get_lack ();
  g_autofree char *description = g_strconcat ("Runs a chain of image ops as one compiled kernel",
      lack ? " (system memory only: CUDA memory needs " : NULL, lack, ")", NULL);
  gst_element_class_set_metadata (element_class, "Fused image ops",
      "Filter/Effect/Converter/Video/Scaler", description, "The fkfuse project");
  add_pad_template (element_class, "sink", GST_PAD_SINK);
  add_pad_template (element_class, "src", GST_PAD_SRC);
  add_pad_template (element_class, "src_%s", GST_PAD_SRC);
  element_class->change_state = change_state;
  fk_fuse_install_taps (element_class);

  GstBaseTransformClass *base_class = GST_BASE_TRANSFORM_CLASS (klass);
  base_class->start = start;
  base_class->stop = stop;
  base_class->query = query;
  base_class->accept_caps = accept_caps;
  fk_fuse_install_streaming (base_class);
}

static void gst_fk_fuse_init (GstFkFuse *self)
{
  fk_core_init (&self->core, GST_ELEMENT (self));
  fk_requests_init (&self->requests);
  g_mutex_init (&self->grant_lock);
  fk_pad_report_unreadable_caps (self->parent.sinkpad, GST_ELEMENT (self));
  self->regions = g_array_new (FALSE, FALSE, sizeof (FkRegion));
}
