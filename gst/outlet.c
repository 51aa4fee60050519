/* Sends caps, buffers and gaps on a source pad, and keeps what downstream answered.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "outlet.h"

void fk_outlet_clear (FkOutlet *outlet)
{
  fk_output_clear (&outlet->output);
  fk_past_clear (&outlet->past);
  gst_clear_object (&outlet->pad);
  *outlet = (FkOutlet){ 0 };
}

static gboolean collect_event (GstPad *pad, GstEvent **event, gpointer events)
{
  GstEventType type = GST_EVENT_TYPE (*event);
  if (type != GST_EVENT_STREAM_START && type != GST_EVENT_CAPS && type != GST_EVENT_EOS)
    g_ptr_array_add (events, gst_event_ref (*event));
  return TRUE;
}

void fk_outlet_announce (FkOutlet *outlet, GstPad *sink)
{
  if (outlet->is_announced || !outlet->output.caps)
    return;
  g_autoptr (GPtrArray) events = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_event_unref);
  GstEvent *start = gst_pad_get_sticky_event (sink, GST_EVENT_STREAM_START, 0);
  if (start)
    g_ptr_array_add (events, start);
  g_ptr_array_add (events, gst_event_new_caps (outlet->output.caps));
  gst_pad_sticky_events_foreach (sink, collect_event, events);

  /* A pad ignores an event that it has, and repeats one that its peer missed. */
  for (guint i = 0; i < events->len; i++)
    gst_pad_push_event (outlet->pad, gst_event_ref (events->pdata[i]));
  g_autoptr (GstCaps) stored = gst_pad_get_current_caps (outlet->pad);
  outlet->is_announced = stored && gst_caps_is_equal (stored, outlet->output.caps);
}

gboolean fk_outlet_allocate (FkOutlet *outlet, FkEngine *engine, GError **error)
{
  if (!outlet->needs_pool)
    return TRUE;
  fk_output_stop_pool (&outlet->output);
  g_autoptr (GstQuery) query = gst_query_new_allocation (outlet->output.caps, TRUE);
  /* A peer that does not answer gets our own kind of buffers. */
  gst_pad_peer_query (outlet->pad, query);
  if (!fk_output_start_pool (&outlet->output, outlet->pad, engine, query, error))
    return FALSE;
  /* One that a flush kept from answering is asked again. */
  outlet->needs_pool = GST_PAD_IS_FLUSHING (outlet->pad);
  return TRUE;
}

void fk_outlet_push (FkOutlet *outlet, GstBuffer *buffer)
{
  if (!outlet->is_discont != !GST_BUFFER_IS_DISCONT (buffer)) {
    buffer = gst_buffer_make_writable (buffer);
    GST_BUFFER_FLAGS (buffer) ^= GST_BUFFER_FLAG_DISCONT;
  }
  outlet->is_discont = FALSE;
  outlet->flow = gst_pad_push (outlet->pad, buffer);
}

void fk_outlet_push_gap (FkOutlet *outlet, GstClockTime time, GstClockTime duration)
{
  gboolean is_taken = gst_pad_push_event (outlet->pad, gst_event_new_gap (time, duration));
  /* An event's answer does not say why it was refused. */
  g_autoptr (GstPad) peer = gst_pad_get_peer (outlet->pad);
  if (!peer)
    outlet->flow = GST_FLOW_NOT_LINKED;
  else if (!is_taken && (GST_PAD_IS_FLUSHING (outlet->pad) || GST_PAD_IS_FLUSHING (peer)))
    outlet->flow = GST_FLOW_FLUSHING;
  else if (outlet->flow != GST_FLOW_EOS)
    outlet->flow = GST_FLOW_OK;
}

static gint rate_flow (GstFlowReturn flow)
{
  /* One branch may flush alone, as when it is taken out of the pipeline. */
  switch (flow) {
    case GST_FLOW_NOT_LINKED:
      return 0;
    case GST_FLOW_EOS:
      return 1;
    case GST_FLOW_FLUSHING:
      return 2;
    default:
      return flow >= GST_FLOW_OK ? 3 : 4;
  }
}

GstFlowReturn fk_outlets_combine_flows (const FkOutlet *outlets, guint count)
{
  GstFlowReturn flow = GST_FLOW_NOT_LINKED;
  for (guint i = 0; i < count; i++) {
    if (rate_flow (outlets[i].flow) > rate_flow (flow))
      flow = outlets[i].flow;
  }
  return flow;
}
