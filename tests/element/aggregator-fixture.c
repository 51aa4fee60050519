/* Drives the elements that have several inputs for the tests.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "aggregator-fixture.h"

#define TIME_LIMIT (60 * GST_SECOND)
/* Also the time that a pad's queue holds. */
#define LATENCY (1000 * GST_SECOND)

static gboolean answer_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  const AggregatorFixture *agg = gst_pad_get_element_private (pad);
  if (GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return gst_pad_query_default (pad, parent, query);
  gst_query_set_latency (query, agg->is_live, 0, GST_CLOCK_TIME_NONE);
  /* As a branch whose source has never connected. */
  return gst_pad_has_current_caps (pad);
}

static void push_segment (GstPad *pad, GstClockTime start)
{
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.start = segment.time = segment.position = start;
  g_assert_true (gst_pad_push_event (pad, gst_event_new_segment (&segment)));
}

static gboolean obey_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  g_autoptr (GstEvent) owned = event;
  if (GST_EVENT_TYPE (owned) != GST_EVENT_SEEK)
    return TRUE;
  GstEvent *flushes[] = { gst_event_new_flush_start (), gst_event_new_flush_stop (TRUE) };
  for (guint i = 0; i < G_N_ELEMENTS (flushes); i++) {
    gst_event_set_seqnum (flushes[i], gst_event_get_seqnum (event));
    gst_pad_push_event (pad, flushes[i]);
  }
  gint64 start;
  gst_event_parse_seek (event, NULL, NULL, NULL, NULL, &start, NULL, NULL);
  push_segment (pad, start);
  return TRUE;
}

AggregatorFixture *aggregator_new_stopped (const char *factory, const char *ops, gboolean is_live)
{
  AggregatorFixture *agg = g_new0 (AggregatorFixture, 1);
  agg->is_live = is_live;
  agg->fixture.element = gst_object_ref_sink (gst_element_factory_make (factory, NULL));
  agg->fixture.bus = gst_bus_new ();
  gst_element_set_bus (agg->fixture.element, agg->fixture.bus);
  g_object_set (agg->fixture.element, "ops", ops, "backend", fixture_get_backend (), "cache-dir",
      "", "latency", LATENCY, NULL);
  return agg;
}

gboolean aggregator_start (AggregatorFixture *agg, const char *output)
{
  if (gst_element_set_state (agg->fixture.element, GST_STATE_PAUSED) == GST_STATE_CHANGE_FAILURE)
    return FALSE;
  agg->fixture.harness = gst_harness_new_with_element (agg->fixture.element, NULL, "src");
  if (output)
    gst_harness_set_sink_caps_str (agg->fixture.harness, output);
  gst_harness_play (agg->fixture.harness);
  return TRUE;
}

AggregatorFixture *aggregator_new (const char *factory, const char *ops, ...)
{
  AggregatorFixture *agg = aggregator_new_stopped (factory, ops, FALSE);
  if (!aggregator_start (agg, NULL))
    fixture_assert_message (&agg->fixture, GST_MESSAGE_ERROR, NULL);
  va_list arguments;
  va_start (arguments, ops);
  const char *caps;
  for (guint number = 0; (caps = va_arg (arguments, const char *)); number++)
    aggregator_add (agg, number, caps);
  va_end (arguments);
  return agg;
}

void aggregator_free (AggregatorFixture *agg)
{
  gst_element_set_state (agg->fixture.element, GST_STATE_NULL);
  for (guint number = 0; number < MAX_FEEDS; number++) {
    if (agg->feeds[number])
      aggregator_remove (agg, number);
  }
  fixture_free (&agg->fixture);
}

void aggregator_add (AggregatorFixture *agg, guint number, const char *caps)
{
  g_autofree char *name = g_strdup_printf ("sink_%u", number);
  g_autoptr (GstPad) sink = gst_element_request_pad_simple (agg->fixture.element, name);
  GstPad *feed = agg->feeds[number] = gst_object_ref_sink (gst_pad_new (NULL, GST_PAD_SRC));
  gst_pad_set_element_private (feed, agg);
  gst_pad_set_query_function (feed, answer_query);
  gst_pad_set_event_function (feed, obey_event);
  gst_pad_set_active (feed, TRUE);
  g_assert_cmpint (gst_pad_link (feed, sink), ==, GST_PAD_LINK_OK);
  if (caps) {
    aggregator_send (agg, number, gst_event_new_stream_start (name));
    aggregator_set_caps (agg, number, caps);
    push_segment (feed, 0);
  }
  /* As the sinks of a pipeline would. */
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  g_assert_true (
      !agg->fixture.harness || gst_pad_peer_query (agg->fixture.harness->sinkpad, query));
}

void aggregator_remove (AggregatorFixture *agg, guint number)
{
  g_autoptr (GstPad) sink = gst_pad_get_peer (agg->feeds[number]);
  gst_element_release_request_pad (agg->fixture.element, sink);
  gst_clear_object (&agg->feeds[number]);
}

void aggregator_send (AggregatorFixture *agg, guint number, GstEvent *event)
{
  g_assert_true (gst_pad_push_event (agg->feeds[number], event));
}

void aggregator_set_caps (AggregatorFixture *agg, guint number, const char *caps)
{
  g_autoptr (GstCaps) parsed = gst_caps_from_string (caps);
  aggregator_send (agg, number, gst_event_new_caps (parsed));
}

void aggregator_push (AggregatorFixture *agg, guint number, double index, GstBuffer *buffer)
{
  if (index >= 0)
    GST_BUFFER_PTS (buffer) = (GstClockTime) (index * FRAME_TIME);
  g_assert_cmpstr (gst_flow_get_name (gst_pad_push (agg->feeds[number], buffer)), ==, "ok");
}

void aggregator_push_flat (AggregatorFixture *agg, guint number, double index, guint8 value)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (agg->feeds[number]);
  GstVideoInfo info;
  g_assert_true (gst_video_info_from_caps (&info, caps));
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, info.size, NULL);
  gst_buffer_memset (buffer, 0, value, info.size);
  aggregator_push (agg, number, index, buffer);
}

void aggregator_time_out (AggregatorFixture *agg)
{
  /* Each push ends the element's wait, and so the first one that is found may be over. */
  g_autoptr (GstTestClock) clock = gst_harness_get_testclock (agg->fixture.harness);
  for (gboolean has_fired = FALSE; !has_fired;) {
    GstClockID wait;
    gst_test_clock_wait_for_next_pending_id (clock, &wait);
    GstClockTime now = gst_clock_get_time (GST_CLOCK (clock));
    gst_test_clock_set_time (clock, MAX (gst_clock_id_get_time (wait), now));
    gst_clock_id_unref (wait);
    g_usleep (G_USEC_PER_SEC / 50);
    wait = gst_test_clock_process_next_clock_id (clock);
    has_fired = wait != NULL;
    g_clear_pointer (&wait, gst_clock_id_unref);
  }
}

void aggregator_seek (AggregatorFixture *agg, guint index)
{
  g_assert_true (gst_harness_push_upstream_event (agg->fixture.harness,
      gst_event_new_seek (1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET,
          (gint64) index * FRAME_TIME, GST_SEEK_TYPE_NONE, -1)));
}

GstBuffer *aggregator_pull (AggregatorFixture *agg)
{
  gint64 limit = g_get_monotonic_time () + TIME_LIMIT / GST_USECOND;
  GstBuffer *buffer;
  while (!(buffer = gst_harness_try_pull (agg->fixture.harness))) {
    fixture_assert_message (&agg->fixture, GST_MESSAGE_ERROR, NULL);
    g_assert_cmpint (g_get_monotonic_time (), <, limit);
    g_usleep (200);
  }
  return buffer;
}

GstEvent *aggregator_await_event (AggregatorFixture *agg, GstEventType type)
{
  for (;;) {
    GstEvent *event = gst_harness_pull_event (agg->fixture.harness);
    g_assert_nonnull (event);
    if (GST_EVENT_TYPE (event) == type)
      return event;
    gst_event_unref (event);
  }
}

void aggregator_finish (AggregatorFixture *agg)
{
  for (guint number = 0; number < MAX_FEEDS; number++) {
    if (agg->feeds[number] && !GST_PAD_IS_EOS (agg->feeds[number]))
      gst_pad_push_event (agg->feeds[number], gst_event_new_eos ());
  }
  gst_event_unref (aggregator_await_event (agg, GST_EVENT_EOS));
  g_assert_null (gst_harness_try_pull (agg->fixture.harness));
  fixture_assert_message (&agg->fixture, GST_MESSAGE_ERROR, NULL);
}

void aggregator_assert_error (AggregatorFixture *agg, ...)
{
  g_autoptr (GstMessage) message =
      gst_bus_timed_pop_filtered (agg->fixture.bus, TIME_LIMIT, GST_MESSAGE_ERROR);
  g_assert_nonnull (message);
  g_autoptr (GError) error = NULL;
  gst_message_parse_error (message, &error, NULL);
  va_list arguments;
  va_start (arguments, agg);
  for (const char *text; (text = va_arg (arguments, const char *));)
    assert_contains (error->message, text);
  va_end (arguments);
}
