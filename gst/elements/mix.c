/* The fkmix element.
 * SPDX-License-Identifier: LGPL-2.1-or-later */

/**
 * SECTION:element-fkmix
 * @title: fkmix
 *
 * Runs an expression over several videos or tensors, and a chain on each side of it, as one kernel.
 *
 * |[
 * gst-launch-1.0 fkmix name=m 'ops="expr:abs(in0-in1)"' sink_1::ops=flip:h ! autovideosink \
 *     videotestsrc ! m.sink_0  videotestsrc ! m.sink_1
 * ]|
 */
#include "elements/aggregator.h"
#include "elements/elements.h"

enum {
  PAD_PROP_OPS = 1,
};

typedef GstFkAggregatorPad GstFkMixPad;
typedef GstFkAggregatorPadClass GstFkMixPadClass;
typedef GstFkAggregator GstFkMix;
typedef GstFkAggregatorClass GstFkMixClass;

GType gst_fk_mix_pad_get_type (void);
G_DEFINE_TYPE (GstFkMixPad, gst_fk_mix_pad, GST_TYPE_FK_AGGREGATOR_PAD)
G_DEFINE_TYPE (GstFkMix, gst_fk_mix, GST_TYPE_FK_AGGREGATOR)

static void set_pad_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  g_autoptr (GstObject) mix = gst_object_get_parent (GST_OBJECT (object));
  if (!mix)
    return;
  FkRequest *request = fk_request_new ();
  request->source = (FkChainSource){ FK_PROP_OPS, g_value_dup_string (value) };
  request->pad = GST_PAD (object);
  fk_changes_answer (&fk_runner_get (mix)->changes, request);
}

static void get_pad_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  g_autoptr (GstObject) mix = gst_object_get_parent (GST_OBJECT (object));
  gpointer guard = mix ?: (gpointer) object;
  GST_OBJECT_LOCK (guard);
  g_value_set_string (value, GST_FK_AGGREGATOR_PAD (object)->input->ops);
  GST_OBJECT_UNLOCK (guard);
}

static void gst_fk_mix_pad_class_init (GstFkMixPadClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  object_class->set_property = set_pad_property;
  object_class->get_property = get_pad_property;
  g_object_class_install_property (object_class, PAD_PROP_OPS,
      g_param_spec_string ("ops", "Ops",
          "The chain that this input goes through first, such as \"resize:640x360\"", NULL,
          G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING));
}

static void gst_fk_mix_pad_init (GstFkMixPad *pad)
{
}

static void gst_fk_mix_class_init (GstFkMixClass *klass)
{
  fk_aggregator_class_complete (klass, FK_ELEMENT_MIX, gst_fk_mix_pad_get_type ());
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Fused mix",
      "Filter/Editor/Video/Compositor",
      "Runs an expression over several videos or tensors as one compiled kernel",
      "The fkfuse project");
}

static void gst_fk_mix_init (GstFkMix *self)
{
  fk_aggregator_complete (self, FK_ELEMENT_MIX);
}
