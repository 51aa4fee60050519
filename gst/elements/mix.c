/* The fkmix element.
 * SPDX-License-Identifier: LGPL-2.1-or-later */

/**
 * SECTION:element-fkmix
 * @title: fkmix
 *
 * Runs an expression over several videos or tensors, and a chain on each side of it, as one kernel.
 * Without an expression it composes its pads, as compositor does.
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
  PAD_PROP_XPOS,
  PAD_PROP_YPOS,
  PAD_PROP_WIDTH,
  PAD_PROP_HEIGHT,
  PAD_PROP_ALPHA,
  PAD_PROP_ZORDER,
};

typedef GstFkAggregatorPad GstFkMixPad;
typedef GstFkAggregatorPadClass GstFkMixPadClass;
typedef GstFkAggregator GstFkMix;
typedef GstFkAggregatorClass GstFkMixClass;

GType gst_fk_mix_pad_get_type (void);
G_DEFINE_TYPE (GstFkMixPad, gst_fk_mix_pad, GST_TYPE_FK_AGGREGATOR_PAD)
G_DEFINE_TYPE (GstFkMix, gst_fk_mix, GST_TYPE_FK_AGGREGATOR)

static gint *find_number (FkPlacement *placement, guint id)
{
  gint *numbers[] = { &placement->x, &placement->y, &placement->width, &placement->height };
  return numbers[id - PAD_PROP_XPOS];
}

static void set_placement (GstFkAggregatorPad *pad, guint id, const GValue *value)
{
  FkPlacement *placement = &pad->input->placement;
  GST_OBJECT_LOCK (pad);
  if (id == PAD_PROP_ALPHA)
    placement->alpha = g_value_get_double (value);
  else if (id == PAD_PROP_ZORDER)
    placement->zorder = g_value_get_uint (value);
  else
    *find_number (placement, id) = g_value_get_int (value);
  GST_OBJECT_UNLOCK (pad);
}

static void get_placement (GstFkAggregatorPad *pad, guint id, GValue *value)
{
  FkPlacement placement = fk_input_pad_get_placement (pad->input);
  if (id == PAD_PROP_ALPHA)
    g_value_set_double (value, placement.alpha);
  else if (id == PAD_PROP_ZORDER)
    g_value_set_uint (value, placement.zorder);
  else
    g_value_set_int (value, *find_number (&placement, id));
}

static void set_pad_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  if (id != PAD_PROP_OPS) {
    set_placement (GST_FK_AGGREGATOR_PAD (object), id, value);
    return;
  }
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
  if (id != PAD_PROP_OPS) {
    get_placement (GST_FK_AGGREGATOR_PAD (object), id, value);
    return;
  }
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

  const GParamFlags live = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;
  const GParamFlags flags = live | GST_PARAM_CONTROLLABLE;
  GParamSpec *specs[] = {
    [PAD_PROP_OPS] = g_param_spec_string ("ops", "Ops",
        "The chain that this input goes through first, such as \"resize:640x360\"", NULL, live),
    [PAD_PROP_XPOS] = g_param_spec_int (
        "xpos", "X position", "The left edge in a composition", G_MININT, G_MAXINT, 0, flags),
    [PAD_PROP_YPOS] = g_param_spec_int (
        "ypos", "Y position", "The top edge in a composition", G_MININT, G_MAXINT, 0, flags),
    [PAD_PROP_WIDTH] = g_param_spec_int ("width", "Width",
        "The width in a composition (-1 or 0 = the picture's own)", G_MININT, FK_MAX_SIDE, -1,
        flags),
    [PAD_PROP_HEIGHT] = g_param_spec_int ("height", "Height",
        "The height in a composition (-1 or 0 = the picture's own)", G_MININT, FK_MAX_SIDE, -1,
        flags),
    [PAD_PROP_ALPHA] =
        g_param_spec_double ("alpha", "Alpha", "The opacity in a composition", 0, 1, 1, flags),
    [PAD_PROP_ZORDER] = g_param_spec_uint ("zorder", "Z order",
        "A higher one covers a lower one; at first it is the number of earlier pads", 0, G_MAXUINT,
        0, flags),
  };
  g_object_class_install_properties (object_class, G_N_ELEMENTS (specs), specs);
}

static void gst_fk_mix_pad_init (GstFkMixPad *pad)
{
}

static void gst_fk_mix_class_init (GstFkMixClass *klass)
{
  fk_aggregator_class_complete (klass, FK_ELEMENT_MIX, gst_fk_mix_pad_get_type ());
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Fused mix",
      "Filter/Editor/Video/Compositor",
      "Composes several videos, or runs an expression over them, in compiled kernels",
      "The fkfuse project");
}

static void gst_fk_mix_init (GstFkMix *self)
{
  fk_aggregator_complete (self, FK_ELEMENT_MIX);
}
