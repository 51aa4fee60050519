/* Keeps what each sink pad knows of its stream.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "elements/aggregator-pad.h"

#include "caps/parse.h"

G_DEFINE_TYPE (GstFkAggregatorPad, gst_fk_aggregator_pad, GST_TYPE_AGGREGATOR_PAD)

void fk_aggregator_pad_set_caps (GstFkAggregatorPad *pad, GstCaps *caps)
{
  gint n = 0, d = 1;
  if (caps)
    fk_caps_get_buffer_rate (caps, &n, &d);
  pad->period = n > 0 ? gst_util_uint64_scale_int (GST_SECOND, d, n) : GST_CLOCK_TIME_NONE;
  gst_caps_replace (&pad->caps, caps);
}

void fk_aggregator_pad_restart (GstFkAggregatorPad *pad)
{
  g_mutex_lock (&pad->lock);
  pad->has_flushed = TRUE;
  gst_clear_buffer (&pad->held);
  gst_clear_caps (&pad->held_caps);
  g_mutex_unlock (&pad->lock);
}

static GstFlowReturn flush (GstAggregatorPad *pad, GstAggregator *aggregator)
{
  fk_aggregator_pad_restart (GST_FK_AGGREGATOR_PAD (pad));
  fk_admission_restart (&GST_FK_AGGREGATOR_PAD (pad)->admission);
  return GST_FLOW_OK;
}

/* One branch that cannot answer, such as that of a camera that never connected, would fail the
 * whole query, and without an answer the base class waits for every pad for ever. So would
 * one that allows less latency than another needs, as appsrc does, which is why none sets a limit.
 */
static GstPadProbeReturn ask_latency (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  GstQuery *query = GST_PAD_PROBE_INFO_QUERY (info);
  if (GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return GST_PAD_PROBE_OK;
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);
  gboolean is_live = FALSE;
  GstClockTime least = 0;
  if (peer && gst_pad_query (peer, query))
    gst_query_parse_latency (query, &is_live, &least, NULL);
  gst_query_set_latency (query, is_live, least, GST_CLOCK_TIME_NONE);
  return GST_PAD_PROBE_HANDLED;
}

static void finalize (GObject *object)
{
  GstFkAggregatorPad *pad = GST_FK_AGGREGATOR_PAD (object);
  fk_aggregator_pad_restart (pad);
  gst_clear_caps (&pad->caps);
  g_mutex_clear (&pad->lock);
  fk_admission_clear (&pad->admission);
  G_OBJECT_CLASS (gst_fk_aggregator_pad_parent_class)->finalize (object);
}

static void gst_fk_aggregator_pad_class_init (GstFkAggregatorPadClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = finalize;
  klass->flush = flush;
}

static void gst_fk_aggregator_pad_init (GstFkAggregatorPad *pad)
{
  pad->period = pad->first_seen = GST_CLOCK_TIME_NONE;
  g_mutex_init (&pad->lock);
  fk_admission_init (&pad->admission, &pad->parent);
  gst_pad_add_probe (GST_PAD (pad), GST_PAD_PROBE_TYPE_QUERY_UPSTREAM | GST_PAD_PROBE_TYPE_PUSH,
      ask_latency, NULL, NULL);
}
