/* Checks, re-times and counts what upstream sends to an aggregator's pad.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "elements/admission.h"

#include "caps/parse.h"
#include "caps/refusal.h"
#include "log.h"
#include "run/input.h"

/* The base class measures a queue in time, and so has no bound where times stand still, go back or
 * are missing. This many frames may wait, besides those of the latency. */
#define MAX_QUEUED 8
#define USUAL_PERIOD (40 * GST_MSECOND)
#define MIN_PERIOD (2 * GST_MSECOND)
/* Sums of times stay far from overflowing if each is below this, which is 36 years. */
#define MAX_TIME (G_MAXINT64 / 8)

/* Once a pad is released, the base class lets upstream return and free a query that the streaming
 * thread is still answering. The marker lasts as long as the pad, and the lock holds upstream. */
gboolean fk_admission_queue_query (FkAdmission *self, GstAggregator *aggregator, GstQuery *query)
{
  GstAggregatorClass *base_class = g_type_class_peek (GST_TYPE_AGGREGATOR);
  g_mutex_lock (&self->query_lock);
  self->waiting = query;
  self->answer = FALSE;
  g_mutex_unlock (&self->query_lock);
  base_class->sink_query_pre_queue (aggregator, self->pad, self->marker);
  g_mutex_lock (&self->query_lock);
  self->waiting = NULL;
  gboolean answer = self->answer;
  g_mutex_unlock (&self->query_lock);
  return answer;
}

gboolean fk_admission_answer (FkAdmission *self, GstAggregator *aggregator,
    gboolean (*answer) (GstAggregator *aggregator, GstAggregatorPad *pad, GstQuery *query))
{
  g_mutex_lock (&self->query_lock);
  if (self->waiting)
    self->answer = answer (aggregator, self->pad, g_steal_pointer (&self->waiting));
  g_mutex_unlock (&self->query_lock);
  return TRUE;
}

static FkInputPad *get_input (const FkAdmission *self)
{
  return fk_input_pad_get (GST_PAD (self->pad));
}

static gboolean ask_if_live (FkAdmission *self)
{
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  gboolean is_live = FALSE;
  if (gst_pad_peer_query (GST_PAD (self->pad), query))
    gst_query_parse_latency (query, &is_live, NULL, NULL);
  g_atomic_int_set (&get_input (self)->is_live, is_live);
  return is_live;
}

static void warn (FkAdmission *self, const GError *cause)
{
  g_autofree char *text = g_strdup_printf ("%s: %s (its frames are left out until that changes)",
      GST_PAD_NAME (self->pad), cause->message);
  fk_reporter_warn (&get_input (self)->reporter, text);
}

static void take_caps (FkAdmission *self, GstEvent *event)
{
  GstPad *pad = GST_PAD (self->pad);
  GstCaps *caps;
  gst_event_parse_caps (event, &caps);
  gint n = 0, d = 1;
  fk_caps_get_buffer_rate (caps, &n, &d);
  self->period = n > 0 ? gst_util_uint64_scale_int (GST_SECOND, d, n) : USUAL_PERIOD;
  self->period = CLAMP (self->period, MIN_PERIOD, 3600 * GST_SECOND);
  self->knows_liveness = self->has_warned = FALSE;

  /* A refusal would stop the source with an error, and that would end the whole pipeline. */
  self->has_unreadable_caps = ask_if_live (self) && !gst_pad_query_accept_caps (pad, caps);
  if (self->has_unreadable_caps) {
    g_autoptr (GError) cause = fk_caps_explain_unreadable (caps, pad);
    warn (self, cause);
  }
  g_atomic_int_set (&self->is_taking_caps, self->has_unreadable_caps);
  /* Only a tensor's size counts here, which is the same in either layout. */
  self->has_media = !self->has_unreadable_caps &&
      (fk_media_from_caps (&self->media, caps, FK_LAYOUT_HWC, NULL) ||
          fk_media_from_caps (&self->media, caps, FK_LAYOUT_CHW, NULL));
}

/* Returns: whether @buffer holds what its caps and metas say. If not, it posts a warning. */
static gboolean check_frame (FkAdmission *self, GstBuffer *buffer)
{
  g_autoptr (GError) error = NULL;
  FkShape shape = self->media.shape;
  FkBufferView view = fk_buffer_get_view (buffer);
  if (!self->has_media || fk_buffer_is_gap (buffer) ||
      (fk_view_apply (&view, &self->media.info, &shape, &error) &&
          fk_buffer_check (buffer, &self->media, &shape, &error)))
    return TRUE;
  /* The messages of later frames would differ in their numbers, without end. */
  if (!self->has_warned)
    warn (self, error);
  self->has_warned = TRUE;
  return FALSE;
}

/* Moves the times of a live frame or gap near the clock's. Returns: whether they have changed */
static gboolean retime (
    FkAdmission *self, GstElement *element, GstClockTime *pts, GstClockTime *duration)
{
  GstClockTime now = gst_element_get_current_running_time (element), running_time;
  gint sign = self->segment.format == GST_FORMAT_TIME && GST_CLOCK_TIME_IS_VALID (*pts)
      ? gst_segment_to_running_time_full (&self->segment, GST_FORMAT_TIME, *pts, &running_time)
      : 0;
  if (sign == 0 || !GST_CLOCK_TIME_IS_VALID (now))
    return FALSE;
  FkArrival arrival = { sign * (GstClockTimeDiff) MIN (running_time, MAX_TIME),
    (GstClockTimeDiff) now, (GstClockTimeDiff) self->period, (GstClockTimeDiff) self->latency };
  GstClockTimeDiff jump, time = fk_retimer_place (&self->retimer, arrival, &jump);
  if (jump != 0) {
    GST_ELEMENT_WARNING (element, STREAM, FAILED,
        ("the timestamps of %s have jumped by %+.3f s, and now follow the clock; check its source",
            GST_PAD_NAME (self->pad), (double) jump / GST_SECOND),
        (NULL));
  }
  /* A frame that claimed to last for long would make the frames of that time seem late. */
  gboolean is_too_long =
      GST_CLOCK_TIME_IS_VALID (*duration) && *duration > self->period + GST_SECOND;
  *duration = is_too_long ? self->period : *duration;
  if (time != arrival.time) {
    gst_segment_position_from_running_time_full (
        &self->segment, GST_FORMAT_TIME, MAX (time, 0), pts);
  }
  return is_too_long || time != arrival.time;
}

static void wait_for_room (FkAdmission *self, GstAggregator *aggregator)
{
  gint count = g_atomic_int_add (&self->n_queued, 1);
  if (count < MAX_QUEUED)
    return;
  GstClockTime latency = gst_aggregator_get_latency (aggregator);
  if (!GST_CLOCK_TIME_IS_VALID (latency))
    g_object_get (aggregator, "latency", &latency, NULL);
  if ((guint) count - MAX_QUEUED >= latency / self->period) {
    fk_admission_queue_query (self, aggregator, NULL);
    g_atomic_int_set (&self->n_queued, 1);
  }
}

/* @info has a buffer or a gap event, which may be replaced. Returns: whether it goes in */
static gboolean admit (FkAdmission *self, GstAggregator *aggregator, GstPadProbeInfo *info)
{
  if (!self->knows_liveness) {
    GstClockTime latency = ask_if_live (self) ? gst_aggregator_get_latency (aggregator) : 0;
    self->latency = GST_CLOCK_TIME_IS_VALID (latency) ? MIN (latency, MAX_TIME) : 0;
    self->knows_liveness = TRUE;
  }
  GstBuffer *buffer = GST_IS_BUFFER (info->data) ? info->data : NULL;
  gboolean is_live = get_input (self)->is_live;
  if (self->has_unreadable_caps || (is_live && buffer && !check_frame (self, buffer)))
    return FALSE;

  GstClockTime pts = buffer ? buffer->pts : 0, duration = buffer ? buffer->duration : 0;
  if (!buffer)
    gst_event_parse_gap (info->data, &pts, &duration);
  if (is_live && retime (self, GST_ELEMENT (aggregator), &pts, &duration)) {
    if (buffer) {
      buffer = info->data = gst_buffer_make_writable (buffer);
      buffer->pts = pts;
      buffer->duration = duration;
      buffer->dts = GST_CLOCK_TIME_NONE;
    } else {
      gst_event_unref (info->data);
      info->data = gst_event_new_gap (pts, duration);
    }
  }
  wait_for_room (self, aggregator);
  return TRUE;
}

static GstPadProbeReturn watch (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  FkAdmission *self = data;
  GstEventType type = GST_IS_EVENT (info->data) ? GST_EVENT_TYPE (info->data) : GST_EVENT_GAP;
  if (type == GST_EVENT_GAP) {
    g_autoptr (GstElement) element = gst_pad_get_parent_element (pad);
    return !element || admit (self, GST_AGGREGATOR (element), info) ? GST_PAD_PROBE_OK
                                                                    : GST_PAD_PROBE_DROP;
  }
  if (type == GST_EVENT_CAPS)
    take_caps (self, info->data);
  else if (type == GST_EVENT_SEGMENT)
    gst_event_copy_segment (info->data, &self->segment);
  return GST_PAD_PROBE_OK;
}

void fk_admission_restart (FkAdmission *self)
{
  self->retimer = (FkRetimer){ 0 };
  self->knows_liveness = FALSE;
  g_atomic_int_set (&self->n_queued, 0);
}

void fk_admission_init (FkAdmission *self, GstAggregatorPad *pad)
{
  *self = (FkAdmission){ pad, .period = USUAL_PERIOD, .marker = gst_query_new_drain () };
  g_mutex_init (&self->query_lock);
  gst_pad_add_probe (GST_PAD (pad), GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
      watch, self, NULL);
}

void fk_admission_clear (FkAdmission *self)
{
  gst_query_unref (self->marker);
  g_mutex_clear (&self->query_lock);
}
