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

gboolean fk_fuse_answer_query (GstFkFuse *self, GstPad *pad, GstQuery *query)
{
  GstPad *sink = self->parent.sinkpad, *source = self->parent.srcpad;
  g_autoptr (FkChain) chain = fk_core_get_chain (&self->core);
  g_autoptr (FkEngine) engine = fk_core_get_engine (&self->core);
  guint tap = chain && pad != sink && pad != source ? fk_fuse_find_tap (chain, pad) : 0;
  if (GST_QUERY_TYPE (query) != GST_QUERY_CAPS || !chain || !engine ||
      (pad != sink && pad != source && !tap))
    return fk_core_answer_query (&self->core, pad, query);

  FkRoute route = fk_route_make (chain, engine);
  route.output = tap;
  GstCaps *filter;
  gst_query_parse_caps (query, &filter);
  g_autoptr (GstCaps) caps = fk_route_query_caps (&route, pad, pad == sink ? source : sink, filter);
  if (pad == sink)
    fk_fuse_prefer_tap_caps (self, route, &caps);
  gst_query_set_caps_result (query, caps);
  return TRUE;
}

static gboolean query (GstBaseTransform *base, GstPadDirection direction, GstQuery *query)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  if (fk_fuse_answer_query (self, direction == GST_PAD_SINK ? base->sinkpad : base->srcpad, query))
    return TRUE;
  /* The base class would offer upstream's pull mode, but the element only pushes. */
  if (GST_QUERY_TYPE (query) == GST_QUERY_SCHEDULING) {
    gst_query_add_scheduling_mode (query, GST_PAD_MODE_PUSH);
    return TRUE;
  }
  if (direction == GST_PAD_SINK && GST_QUERY_IS_SERIALIZED (query)) {
    if (!self->core.launcher)
      return FALSE;
    /* With these, upstream wants its buffers back. */
    fk_launcher_drain (self->core.launcher);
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
  fk_core_set_property (&GST_FK_FUSE (object)->core, id, value, spec);
}

static void dispatch_properties_changed (GObject *object, guint n_specs, GParamSpec **specs)
{
  fk_core_answer_announced (&GST_FK_FUSE (object)->core, n_specs, specs);
  G_OBJECT_CLASS (gst_fk_fuse_parent_class)->dispatch_properties_changed (object, n_specs, specs);
}

static void get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  fk_core_get_property (&GST_FK_FUSE (object)->core, id, value, spec);
}

static gboolean start (GstBaseTransform *base)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  if (!fk_core_start (&self->core))
    return FALSE;
  g_autoptr (FkChain) chain = fk_core_get_chain (&self->core);
  self->program = fk_program_new (chain);
  self->n_buffers = self->n_kept_sources = 0;
  self->outlets[0].pad = gst_object_ref (base->srcpad);
  self->n_outlets = 1;
  /* A pad without a tap is refused by the first caps, if it was linked just now. */
  fk_fuse_follow_taps (self, NULL);
  return TRUE;
}

static gboolean stop (GstBaseTransform *base)
{
  GstFkFuse *self = GST_FK_FUSE (base);
  fk_core_stop (&self->core);
  GST_OBJECT_LOCK (self);
  self->negotiated = self->shape = (FkShape){ 0 };
  self->n_geometries = 0;
  self->last_seek.pad = NULL;
  GST_OBJECT_UNLOCK (self);

  g_clear_pointer (&self->program, fk_program_free);
  fk_input_clear (&self->input);
  while (self->n_outlets > 0)
    fk_outlet_clear (&self->outlets[--self->n_outlets]);
  self->last_kernel = NULL;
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
  g_array_unref (self->regions);
  G_OBJECT_CLASS (gst_fk_fuse_parent_class)->finalize (object);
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
  fk_element_class_add_template (element_class, "sink", NULL, GST_TYPE_PAD);
  fk_element_class_add_template (element_class, "src", NULL, GST_TYPE_PAD);
  fk_element_class_add_template (element_class, "src_%s", NULL, GST_TYPE_PAD);
  element_class->change_state = change_state;
  fk_fuse_install_taps (element_class);

  GstBaseTransformClass *base_class = GST_BASE_TRANSFORM_CLASS (klass);
  base_class->start = start;
  base_class->stop = stop;
  base_class->query = query;
  fk_fuse_install_negotiation (base_class);
  fk_fuse_install_streaming (base_class);
}

static void gst_fk_fuse_init (GstFkFuse *self)
{
  fk_core_init (&self->core, GST_ELEMENT (self), &fk_fuse_core_class);
  fk_pad_report_unreadable_caps (self->parent.sinkpad, GST_ELEMENT (self));
  self->regions = g_array_new (FALSE, FALSE, sizeof (FkRegion));
}
