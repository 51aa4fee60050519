/* Takes from the pads the frames that begin within one frame's time of the earliest.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "elements/timeline.h"

/* A round is shorter than a frame by this fraction, so that a rounded timestamp does not move a
 * frame into the round before its own. */
#define SLACK_DIVISOR 8

/* None is the largest time, so MIN() passes over it. */
#define NONE GST_CLOCK_TIME_NONE

/* This is the first buffer that waits on a pad. Its times are running times, or none. */
typedef struct {
  GstFkAggregatorPad *pad;
  GstClockTime start, duration;
  gboolean is_gap;
  gboolean is_late;  /* Its round is over, or it has no time. */
  gboolean is_taken; /* It belongs to the round that is being made. */
} Head;

static void clear_frame (gpointer data)
{
  FkInputFrame *frame = data;
  gst_clear_buffer (&frame->buffer);
  gst_clear_caps (&frame->caps);
  gst_object_unref (frame->pad->pad);
}

void fk_round_clear (FkRound *round)
{
  g_clear_pointer (&round->frames, g_array_unref);
}

static GArray *new_frames (guint room)
{
  GArray *frames = g_array_sized_new (FALSE, FALSE, sizeof (FkInputFrame), room);
  g_array_set_clear_func (frames, clear_frame);
  return frames;
}

void fk_round_share_frames (const FkRound *from, FkRound *to)
{
  to->frames = new_frames (from->frames->len);
  for (guint i = 0; i < from->frames->len; i++) {
    FkInputFrame *frame = &g_array_index (from->frames, FkInputFrame, i);
    if (frame->buffer)
      gst_buffer_ref (frame->buffer);
    if (frame->caps)
      gst_caps_ref (frame->caps);
    gst_object_ref (frame->pad->pad);
    g_array_append_val (to->frames, *frame);
    frame->is_discont = FALSE;
  }
}

static GPtrArray *list_pads (GstAggregator *aggregator)
{
  GST_OBJECT_LOCK (aggregator);
  GPtrArray *pads = fk_input_pads_list (GST_ELEMENT (aggregator));
  GST_OBJECT_UNLOCK (aggregator);
  return pads;
}

static GstFkAggregatorPad *get_pad (const GPtrArray *pads, guint index)
{
  return GST_FK_AGGREGATOR_PAD (((FkInputPad *) pads->pdata[index])->pad);
}

void fk_timeline_reset (FkTimeline *timeline, GstAggregator *aggregator)
{
  g_autoptr (GPtrArray) pads = list_pads (aggregator);
  *timeline = (FkTimeline){ 0 };
  for (guint i = 0; i < pads->len; i++) {
    GstFkAggregatorPad *pad = get_pad (pads, i);
    pad->first_seen = NONE;
    pad->last_round = 0;
  }
}

/* Sets the times of @head. Returns: FALSE if @buffer lies outside the segment */
static gboolean measure (GstFkAggregatorPad *pad, GstBuffer *buffer, Head *head)
{
  GST_OBJECT_LOCK (pad);
  GstSegment segment = pad->parent.segment;
  GST_OBJECT_UNLOCK (pad);
  GstClockTime from = GST_BUFFER_PTS (buffer);
  head->start = NONE;
  head->duration = GST_BUFFER_DURATION_IS_VALID (buffer) ? buffer->duration : pad->period;
  if (segment.format != GST_FORMAT_TIME || from == NONE)
    return TRUE;

  GstClockTime to = head->duration < NONE - from ? from + head->duration : NONE;
  gboolean has_end = to != NONE;
  if (!gst_segment_clip (&segment, GST_FORMAT_TIME, from, to, &from, &to))
    return FALSE;
  from = gst_segment_to_running_time (&segment, GST_FORMAT_TIME, from);
  to = has_end ? gst_segment_to_running_time (&segment, GST_FORMAT_TIME, to) : NONE;
  /* Played backwards, a frame begins at its end. */
  head->start = MIN (from, to);
  head->duration = from != NONE && to != NONE ? MAX (from, to) - head->start : NONE;
  return TRUE;
}

GstClockTime fk_timeline_get_next_time (GstAggregator *aggregator)
{
  g_autoptr (GPtrArray) pads = list_pads (aggregator);
  GstClockTime next = NONE;
  for (guint i = 0; i < pads->len; i++) {
    GstFkAggregatorPad *pad = get_pad (pads, i);
    g_autoptr (GstBuffer) buffer = gst_aggregator_pad_peek_buffer (&pad->parent);
    Head head;
    if (!buffer)
      continue;
    if (!measure (pad, buffer, &head))
      return 0;
    if (head.start == NONE && pad->first_seen == NONE)
      pad->first_seen = gst_element_get_current_running_time (GST_ELEMENT (aggregator));
    next = MIN (next, head.start == NONE ? pad->first_seen : head.start);
  }
  return next;
}

/* A survey looks at the heads of all pads before any is taken. */
typedef struct {
  GArray *heads;
  GstClockTime start;             /* This is the earliest of those that are on time. */
  GstClockTime duration;          /* This is the shortest. */
  gboolean has_late, has_overdue; /* The second leaves out frames without a time. */
  gboolean has_obsolete;
} Survey;

/* Returns: whether a frame that could be repeated comes too late to be shown at its own time */
static gboolean is_obsolete (const FkTimeline *timeline, const Head *head, gboolean timeout)
{
  return head->is_late && head->start != NONE && (timeout || head->start < timeline->start);
}

/* Returns: FALSE if a buffer was dropped, so that its pad must be waited for again */
static gboolean look_at (
    Survey *survey, const FkTimeline *timeline, GstFkAggregatorPad *pad, gboolean timeout)
{
  g_autoptr (GstBuffer) buffer = gst_aggregator_pad_peek_buffer (&pad->parent);
  Head head = { pad };
  if (!buffer)
    return TRUE;
  if (!measure (pad, buffer, &head)) {
    gst_aggregator_pad_drop_buffer (&pad->parent);
    return FALSE;
  }
  /* A pad that was in the last round has not missed it, however soon its next frame follows. */
  gboolean was_in = timeline->n_rounds > 0 && pad->last_round == timeline->n_rounds;
  head.is_gap = fk_buffer_is_gap (buffer);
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

/* Adds to @round what @pad brings: with @is_taken its first buffer, else with @repeats its last
 * frame. Returns: whether that is a new frame, and not a gap */
static gboolean take (FkRound *round, GstFkAggregatorPad *pad, gboolean is_taken, gboolean repeats)
{
  g_mutex_lock (&pad->lock);
  if (pad->has_flushed)
    pad->input->last_kernel = NULL;
  pad->input->n_flushes += pad->has_flushed;
  pad->has_flushed = FALSE;
  pad->first_seen = is_taken ? NONE : pad->first_seen;
  g_autoptr (GstBuffer) buffer = is_taken ? gst_aggregator_pad_pop_buffer (&pad->parent) : NULL;
  if (buffer && fk_buffer_is_gap (buffer))
    gst_clear_buffer (&buffer);
  /* A mix knows of a stream's first frame before its time, and leaves it on the pad until then. */
  g_autoptr (GstBuffer) early =
      repeats && !is_taken && !pad->held ? gst_aggregator_pad_peek_buffer (&pad->parent) : NULL;
  if (early && fk_buffer_is_gap (early))
    gst_clear_buffer (&early);
  if (repeats && (buffer || early)) {
    gst_buffer_replace (&pad->held, buffer ?: early);
    pad->held_is_early = !buffer;
    gst_caps_replace (&pad->held_caps, pad->caps);
    pad->held_orientation = pad->orientation.value;
  }
  if (repeats ? pad->held != NULL : is_taken) {
    FkInputFrame frame = { pad->input, .is_discont = buffer && GST_BUFFER_IS_DISCONT (buffer) };
    gst_object_ref (pad);
    gst_buffer_replace (&frame.buffer, repeats ? pad->held : buffer);
    gst_caps_replace (&frame.caps, repeats ? pad->held_caps : pad->caps);
    frame.end = gst_aggregator_pad_is_eos (&pad->parent) && !buffer ? pad->held_end : NONE;
    frame.is_early = repeats && pad->held_is_early;
    frame.orientation = repeats ? pad->held_orientation : pad->orientation.value;
    g_array_append_val (round->frames, frame);
  }
  g_mutex_unlock (&pad->lock);
  return buffer != NULL;
}

static gboolean has_held_frame (GstFkAggregatorPad *pad)
{
  g_mutex_lock (&pad->lock);
  gboolean has_it = pad->held != NULL;
  g_mutex_unlock (&pad->lock);
  return has_it;
}

/* Gives @round its time: that of its earliest frame, or with @repeats that of the fastest stream's,
 * which is evenly spaced. It never goes back. */
static void advance (
    FkTimeline *timeline, FkRound *round, const GArray *heads, GstClockTime end, gboolean repeats)
{
  const Head *lead = NULL, *first = (const Head *) (gpointer) heads->data;
  GstClockTime earliest = NONE;
  for (const Head *head = first; head < first + heads->len; head++) {
    earliest = head->is_taken ? MIN (earliest, head->start) : earliest;
    if (!head->is_taken || head->is_late || head->start >= end)
      continue;
    if (!lead || (repeats ? head->pad->period < lead->pad->period : head->start < lead->start))
      lead = head;
  }
  if (earliest == NONE)
    return;
  round->start = timeline->start = MAX (lead ? lead->start : earliest, timeline->start);
  if (!lead)
    return;
  timeline->end = end == NONE ? timeline->start + 1 : end;
  timeline->n_rounds++;
  for (const Head *head = first; head < first + heads->len; head++)
    head->pad->last_round = head->is_taken ? timeline->n_rounds : head->pad->last_round;
}

gboolean fk_timeline_take (FkTimeline *timeline, GstAggregator *aggregator, gboolean timeout,
    gboolean repeats, FkRound *round)
{
  g_autoptr (GPtrArray) pads = list_pads (aggregator);
  g_autoptr (GArray) heads = g_array_sized_new (FALSE, FALSE, sizeof (Head), pads->len);
  Survey survey = { heads, NONE, NONE };
  *round = (FkRound){ new_frames (pads->len), NONE };
  gboolean all_ended = pads->len > 0;
  for (guint i = 0; i < pads->len; i++) {
    if (!look_at (&survey, timeline, get_pad (pads, i), timeout))
      return TRUE;
    all_ended = all_ended && gst_aggregator_pad_is_eos (&get_pad (pads, i)->parent);
  }
  if (heads->len == 0)
    return !all_ended;

  /* Late frames do not wait, so that their stream catches up, and do not hurry the others. */
  gboolean only_replaces = repeats && survey.has_obsolete, has_new_frame = FALSE;
  gboolean only_late = (survey.has_overdue && is_far_ahead (timeline, &survey)) ||
      (timeout && survey.has_late && has_time_left (aggregator, &survey));
  GstClockTime span = MAX (survey.duration - survey.duration / SLACK_DIVISOR, 1);
  GstClockTime end = survey.duration < NONE - survey.start ? survey.start + span : NONE;
  for (guint i = 0, next = 0; i < pads->len; i++) {
    GstFkAggregatorPad *pad = get_pad (pads, i);
    Head *head = &g_array_index (heads, Head, MIN (next, heads->len - 1));
    if (head->pad == pad) {
      gboolean is_due = head->is_late || (!only_late && head->start < end);
      /* A mix looks beyond the gaps before a stream's first frame. */
      head->is_taken = only_replaces ? is_obsolete (timeline, head, timeout)
                                     : is_due || (repeats && head->is_gap && !has_held_frame (pad));
      if (head->is_taken)
        pad->held_end = head->duration < NONE - head->start ? head->start + head->duration : NONE;
      next++;
    }
    has_new_frame |= take (round, pad, head->pad == pad && head->is_taken, repeats);
  }

  round->duration = survey.duration;
  if (only_replaces)
    g_array_set_size (round->frames, 0);
  else
    advance (timeline, round, heads, end, repeats);
  /* A round that has only gaps repeats nothing. */
  for (guint i = 0; !has_new_frame && i < round->frames->len; i++)
    gst_clear_buffer (&g_array_index (round->frames, FkInputFrame, i).buffer);
  return TRUE;
}
