/* Takes from the pads the frames that begin within one frame's time of the earliest.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "rounds.h"

/* A round is shorter than a frame by this fraction, so that a rounded timestamp does not move a
 * frame into the round before its own. */
#define SLACK_DIVISOR 8

/* None is the largest time, so MIN() passes over it. */
#define NONE GST_CLOCK_TIME_NONE

static void clear_arrival (gpointer data)
{
  FkArrival *arrival = data;
  gst_clear_buffer (&arrival->buffer);
  gst_clear_caps (&arrival->caps);
  gst_clear_object (&arrival->pad);
}

static GArray *new_arrivals (guint room)
{
  GArray *arrivals = g_array_sized_new (FALSE, FALSE, sizeof (FkArrival), room);
  g_array_set_clear_func (arrivals, clear_arrival);
  return arrivals;
}

void fk_round_clear (FkRound *round)
{
  g_clear_pointer (&round->arrivals, g_array_unref);
}

static GPtrArray *list_pads (GstAggregator *aggregator)
{
  GST_OBJECT_LOCK (aggregator);
  GPtrArray *pads = fk_join_list_pads (GST_ELEMENT (aggregator));
  GST_OBJECT_UNLOCK (aggregator);
  return pads;
}

void fk_timeline_reset (FkTimeline *timeline, GstAggregator *aggregator)
{
  g_autoptr (GPtrArray) pads = list_pads (aggregator);
  *timeline = (FkTimeline){ 0 };
  for (guint i = 0; i < pads->len; i++) {
    GstFkJoinPad *pad = pads->pdata[i];
    pad->first_seen = NONE;
    pad->last_round = 0;
  }
}

/* Sets the times of @arrival. Returns: FALSE if @buffer lies outside the segment */
static gboolean measure (GstFkJoinPad *pad, GstBuffer *buffer, FkArrival *arrival)
{
  GST_OBJECT_LOCK (pad);
  GstSegment segment = pad->parent.segment;
  GST_OBJECT_UNLOCK (pad);
  GstClockTime from = GST_BUFFER_PTS (buffer);
  arrival->start = NONE;
  arrival->duration = GST_BUFFER_DURATION_IS_VALID (buffer) ? buffer->duration : pad->period;
  if (segment.format != GST_FORMAT_TIME || from == NONE)
    return TRUE;

  GstClockTime to = arrival->duration < NONE - from ? from + arrival->duration : NONE;
  gboolean has_end = to != NONE;
  if (!gst_segment_clip (&segment, GST_FORMAT_TIME, from, to, &from, &to))
    return FALSE;
  from = gst_segment_to_running_time (&segment, GST_FORMAT_TIME, from);
  to = has_end ? gst_segment_to_running_time (&segment, GST_FORMAT_TIME, to) : NONE;
  /* Played backwards, a frame begins at its end. */
  arrival->start = MIN (from, to);
  arrival->duration = from != NONE && to != NONE ? MAX (from, to) - arrival->start : NONE;
  return TRUE;
}

GstClockTime fk_timeline_get_next_time (GstAggregator *aggregator)
{
  g_autoptr (GPtrArray) pads = list_pads (aggregator);
  GstClockTime next = NONE;
  for (guint i = 0; i < pads->len; i++) {
    GstFkJoinPad *pad = pads->pdata[i];
    g_autoptr (GstBuffer) buffer = gst_aggregator_pad_peek_buffer (&pad->parent);
    FkArrival arrival;
    if (!buffer)
      continue;
    if (!measure (pad, buffer, &arrival))
      return 0;
    if (arrival.start == NONE && pad->first_seen == NONE)
      pad->first_seen = gst_element_get_current_running_time (GST_ELEMENT (aggregator));
    next = MIN (next, arrival.start == NONE ? pad->first_seen : arrival.start);
  }
  return next;
}

/* The first buffer of each pad that has one, not yet taken. */
typedef struct {
  GArray *heads;
  GstClockTime start;             /* The earliest that is on time. */
  GstClockTime duration;          /* The shortest. */
  gboolean has_late, has_overdue; /* The second leaves out frames without a time. */
  gboolean has_obsolete;
} Survey;

/* Returns: whether a frame that could be repeated comes too late to be shown at its own time */
static gboolean is_obsolete (const FkTimeline *timeline, const FkArrival *head, gboolean timeout)
{
  return head->is_late && head->start != NONE && (timeout || head->start < timeline->start);
}

/* Returns: FALSE if a buffer was dropped, so that its pad must be waited for again */
static gboolean look_at (
    Survey *survey, const FkTimeline *timeline, GstFkJoinPad *pad, gboolean timeout)
{
  g_autoptr (GstBuffer) buffer = gst_aggregator_pad_peek_buffer (&pad->parent);
  FkArrival head = { .pad = pad, .stream_id = pad->stream_id };
  if (!buffer)
    return TRUE;
  if (!measure (pad, buffer, &head)) {
    gst_aggregator_pad_drop_buffer (&pad->parent);
    return FALSE;
  }
  /* A pad that was in the last round has not missed it, however soon its next frame follows. */
  gboolean was_in = timeline->n_rounds > 0 && pad->last_round == timeline->n_rounds;
  head.is_late = head.start == NONE || head.start < (was_in ? timeline->start + 1 : timeline->end);
  if (!head.is_late)
    survey->start = MIN (survey->start, head.start);
  survey->duration = MIN (survey->duration, head.duration);
  survey->has_late |= head.is_late;
  survey->has_overdue |= head.is_late && head.start != NONE;
  survey->has_obsolete |= is_obsolete (timeline, &head, timeout);
  g_array_append_val (survey->heads, head);
  return TRUE;
}

/* Returns: whether the frames that are on time may still wait for those of other pads */
static gboolean has_time_left (GstAggregator *aggregator, const Survey *survey)
{
  GstClockTime now = gst_element_get_current_running_time (GST_ELEMENT (aggregator));
  GstClockTime latency = gst_aggregator_get_latency (aggregator);
  return survey->start != NONE && latency != NONE && now < survey->start + latency;
}

/* Returns: whether the frames that are on time lie well beyond the next round */
static gboolean is_far_ahead (const FkTimeline *timeline, const Survey *survey)
{
  return survey->start > timeline->end && (survey->start - timeline->end) / 2 > survey->duration;
}

static void take (FkRound *round, FkArrival head)
{
  GstFkJoinPad *pad = gst_object_ref (head.pad);
  pad->first_seen = NONE;
  head.buffer = gst_aggregator_pad_pop_buffer (&pad->parent);
  head.caps = pad->caps ? gst_caps_ref (pad->caps) : NULL;
  /* That is how the base class passes on a gap event. */
  if (head.buffer && GST_BUFFER_FLAG_IS_SET (head.buffer, GST_BUFFER_FLAG_GAP) &&
      gst_buffer_get_size (head.buffer) == 0)
    gst_clear_buffer (&head.buffer);
  round->is_gap = round->is_gap && !head.buffer;
  g_array_append_val (round->arrivals, head);
}

/* Replaces the arrivals of @round by the latest frame of every pad that has had one. */
static void add_repeats (FkRound *round, const GPtrArray *pads)
{
  g_autoptr (GArray) fresh = g_steal_pointer (&round->arrivals);
  round->arrivals = new_arrivals (pads->len);
  for (guint i = 0, next = 0; i < pads->len; i++) {
    GstFkJoinPad *pad = pads->pdata[i];
    const FkArrival *own = NULL;
    if (next < fresh->len && g_array_index (fresh, FkArrival, next).pad == pad)
      own = &g_array_index (fresh, FkArrival, next++);
    if (own && own->buffer) {
      gst_buffer_replace (&pad->held, own->buffer);
      gst_caps_replace (&pad->held_caps, own->caps);
    }
    if (!pad->held)
      continue;
    FkArrival arrival = { gst_object_ref (pad), pad->stream_id, gst_buffer_ref (pad->held),
      pad->held_caps ? gst_caps_ref (pad->held_caps) : NULL, .is_repeat = !own || !own->buffer };
    g_array_append_val (round->arrivals, arrival);
  }
}

/* Gives @round its time: that of its earliest frame, or with @repeats that of the fastest stream's,
 * which is evenly spaced. It never goes back. */
static void advance (FkTimeline *timeline, FkRound *round, GstClockTime end, gboolean repeats)
{
  const FkArrival *lead = NULL;
  GstClockTime earliest = NONE;
  for (guint i = 0; i < round->arrivals->len; i++) {
    const FkArrival *arrival = &g_array_index (round->arrivals, FkArrival, i);
    earliest = MIN (earliest, arrival->start);
    if (arrival->is_late || arrival->start >= end)
      continue;
    if (!lead ||
        (repeats ? arrival->pad->period < lead->pad->period : arrival->start < lead->start))
      lead = arrival;
  }
  if (earliest == NONE)
    return;
  round->start = timeline->start = MAX (lead ? lead->start : earliest, timeline->start);
  if (!lead)
    return;
  timeline->end = end == NONE ? timeline->start + 1 : end;
  timeline->n_rounds++;
  for (guint i = 0; i < round->arrivals->len; i++)
    g_array_index (round->arrivals, FkArrival, i).pad->last_round = timeline->n_rounds;
}

gboolean fk_timeline_take (FkTimeline *timeline, GstAggregator *aggregator, gboolean timeout,
    gboolean repeats, FkRound *round)
{
  g_autoptr (GPtrArray) pads = list_pads (aggregator);
  g_autoptr (GArray) heads = g_array_sized_new (FALSE, FALSE, sizeof (FkArrival), pads->len);
  Survey survey = { heads, NONE, NONE };
  *round = (FkRound){ new_arrivals (pads->len), NONE, NONE, .is_gap = TRUE };
  gboolean all_ended = pads->len > 0;
  for (guint i = 0; i < pads->len; i++) {
    if (!look_at (&survey, timeline, pads->pdata[i], timeout))
      return TRUE;
    all_ended = all_ended && gst_aggregator_pad_is_eos (pads->pdata[i]);
  }
  if (heads->len == 0)
    return !all_ended;

  /* Late frames do not wait, so that their stream catches up, and do not hurry the others. */
  gboolean only_replaces = repeats && survey.has_obsolete;
  gboolean only_late = (survey.has_overdue && is_far_ahead (timeline, &survey)) ||
      (timeout && survey.has_late && has_time_left (aggregator, &survey));
  GstClockTime span = MAX (survey.duration - survey.duration / SLACK_DIVISOR, 1);
  GstClockTime end = survey.duration < NONE - survey.start ? survey.start + span : NONE;
  for (guint i = 0; i < heads->len; i++) {
    const FkArrival *head = &g_array_index (heads, FkArrival, i);
    gboolean is_due = head->is_late || (!only_late && head->start < end);
    /* A stream's first frame also stands for the time before it. */
    if (only_replaces ? is_obsolete (timeline, head, timeout)
                      : is_due || (repeats && !head->pad->held))
      take (round, *head);
  }

  round->duration = survey.duration;
  if (!only_replaces)
    advance (timeline, round, end, repeats);
  if (repeats)
    add_repeats (round, pads);
  if (only_replaces)
    g_array_set_size (round->arrivals, 0);
  return TRUE;
}
