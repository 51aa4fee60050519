/* Keeps what each sink pad knows of its stream.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "pad.h"

#include "join.h"

G_DEFINE_TYPE (GstFkJoinPad, gst_fk_join_pad, GST_TYPE_AGGREGATOR_PAD)

static gint compare_pads (gconstpointer a, gconstpointer b)
{
  guint first = (*(GstFkJoinPad *const *) a)->number, second = (*(GstFkJoinPad *const *) b)->number;
  return (first > second) - (first < second);
}

GPtrArray *fk_join_list_pads (GstElement *element)
{
  GPtrArray *pads = g_ptr_array_new_full (element->numsinkpads, gst_object_unref);
  for (GList *link = element->sinkpads; link; link = link->next)
    g_ptr_array_add (pads, gst_object_ref (link->data));
  g_ptr_array_sort (pads, compare_pads);
  return pads;
}

void fk_join_pad_set_caps (GstFkJoinPad *pad, GstCaps *caps)
{
  gint n = 0, d = 1;
  if (caps)
    gst_structure_get_fraction (gst_caps_get_structure (caps, 0), "framerate", &n, &d);
  pad->period = n > 0 ? gst_util_uint64_scale_int (GST_SECOND, d, n) : GST_CLOCK_TIME_NONE;
  gst_caps_replace (&pad->caps, caps);
}

void fk_join_pad_restart (GstFkJoinPad *pad)
{
  static gint n_streams;
  pad->stream_id = (guint) g_atomic_int_add (&n_streams, 1) + 1;
  gst_clear_buffer (&pad->held);
  gst_clear_caps (&pad->held_caps);
}

static GstFlowReturn flush (GstAggregatorPad *pad, GstAggregator *aggregator)
{
  GstFkJoin *join = GST_FK_JOIN (aggregator);
  g_rec_mutex_lock (&join->take_lock);
  gst_clear_buffer (&GST_FK_JOIN_PAD (pad)->held); /* Not under the object lock. */
  GST_OBJECT_LOCK (join);
  fk_join_pad_restart (GST_FK_JOIN_PAD (pad));
  join->is_stale = TRUE;
  GST_OBJECT_UNLOCK (join);
  g_rec_mutex_unlock (&join->take_lock);
  return GST_FLOW_OK;
}

/* One branch that cannot answer, such as that of a camera that never connected, would fail the
 * whole query, and without an answer the base class waits for every pad for ever. */
static GstPadProbeReturn ask_latency (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  GstQuery *query = GST_PAD_PROBE_INFO_QUERY (info);
  if (GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return GST_PAD_PROBE_OK;
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);
  if (!peer || !gst_pad_query (peer, query))
    gst_query_set_latency (query, FALSE, 0, GST_CLOCK_TIME_NONE);
  return GST_PAD_PROBE_HANDLED;
}

static void finalize (GObject *object)
{
  GstFkJoinPad *pad = GST_FK_JOIN_PAD (object);
  g_free (pad->ops);
  g_clear_pointer (&pad->chain, fk_chain_unref);
  gst_clear_buffer (&pad->held);
  gst_clear_caps (&pad->held_caps);
  gst_clear_caps (&pad->caps);
  g_free (pad->spare.data);
  G_OBJECT_CLASS (gst_fk_join_pad_parent_class)->finalize (object);
}

static void gst_fk_join_pad_class_init (GstFkJoinPadClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = finalize;
  klass->flush = flush;
}

static void gst_fk_join_pad_init (GstFkJoinPad *pad)
{
  pad->period = pad->first_seen = GST_CLOCK_TIME_NONE;
  fk_join_pad_restart (pad);
  gst_pad_add_probe (GST_PAD (pad), GST_PAD_PROBE_TYPE_QUERY_UPSTREAM | GST_PAD_PROBE_TYPE_PUSH,
      ask_latency, NULL, NULL);
}
