/* Follows QoS events, and reports the frames that are dropped for them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "elements/qos.h"

void fk_qos_update (FkQos *qos, GstElement *element, GstEvent *event)
{
  GstClockTimeDiff lateness;
  GstClockTime time;
  GST_OBJECT_LOCK (element);
  gst_event_parse_qos (event, NULL, &qos->proportion, &lateness, &time);
  qos->earliest = GST_CLOCK_TIME_IS_VALID (time) ? time + lateness + 1 : 0;
  GST_OBJECT_UNLOCK (element);
}

gboolean fk_qos_drops (
    FkQos *qos, GstElement *element, const GstSegment *segment, GstBuffer *buffer)
{
  if (segment->format != GST_FORMAT_TIME)
    return FALSE;
  GstClockTime time = gst_segment_to_running_time (segment, GST_FORMAT_TIME, buffer->pts);
  GST_OBJECT_LOCK (element);
  gboolean is_late = time < qos->earliest;
  *(is_late ? &qos->n_dropped : &qos->n_processed) += 1;
  FkQos now = *qos;
  GST_OBJECT_UNLOCK (element);
  if (!is_late)
    return FALSE;
  GstMessage *message = gst_message_new_qos (GST_OBJECT (element), FALSE, time,
      gst_segment_to_stream_time (segment, GST_FORMAT_TIME, buffer->pts), buffer->pts,
      buffer->duration);
  gst_message_set_qos_values (
      message, GST_CLOCK_DIFF (time, now.earliest - 1), now.proportion, 1000000);
  gst_message_set_qos_stats (message, GST_FORMAT_BUFFERS, now.n_processed, now.n_dropped);
  gst_element_post_message (element, message);
  return TRUE;
}
