/* Tests fkbatch: which frames make a batch, what it holds, and what is refused.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <gst/controller/controller.h>

#include "aggregator-fixture.h"

#define SMALL GRAY (4, 2) AT_25
#define LARGE GRAY (8, 6) AT_25
/* An item is one byte: the value of a flat frame. */
#define DOT "resize:1x1|write:chw,uchar"

static const GValue *get_entry (GstBuffer *batch, const char *name, guint index)
{
  return gst_value_array_get_value (
      gst_structure_get_value (get_geometry_fields (batch), name), index);
}

/* @sources has a digit for the pad of each valid item. */
static void assert_sources (GstBuffer *batch, const char *sources)
{
  guint count;
  g_assert_true (gst_structure_get_uint (get_geometry_fields (batch), "count", &count));
  g_autofree char *actual = g_malloc0 (count + 1);
  for (guint i = 0; i < count; i++)
    actual[i] = (char) ('0' + g_value_get_uint (get_entry (batch, "source", i)));
  g_assert_cmpstr (actual, ==, sources);
}

/* Asserts that the next batch is at the frame @index, has items from @sources, and these bytes. */
#define EXPECT(agg, index, sources, ...)                                               \
  G_STMT_START                                                                         \
  {                                                                                    \
    g_autoptr (GstBuffer) batch = aggregator_pull (agg);                               \
    assert_sources (batch, sources);                                                   \
    ASSERT_BYTES (batch, __VA_ARGS__);                                                 \
    g_assert_cmpint ((gint64) batch->pts, ==, (index) < 0 ? -1 : (index) *FRAME_TIME); \
  }                                                                                    \
  G_STMT_END

/* Pushes a frame of @value to the first pad of @pads, which are digits, one more to the next... */
static void push_each (AggregatorFixture *agg, const char *pads, double index, guint8 value)
{
  for (; *pads; pads++)
    aggregator_push_flat (agg, *pads - '0', index, value++);
}

static void test_items_in_order (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg =
      aggregator_new ("fkbatch", "read:uchar3|resize:2x1,nearest|write:chw,uchar", NULL);
  g_object_set (agg->fixture.element, "keep-source", TRUE, NULL);
  aggregator_add (agg, 7, "video/x-raw,format=BGRx,width=2,height=1" AT_25);
  aggregator_add (agg, 2, GRAY (4, 1) AT_25);
  g_autoptr (GstBuffer) frame = BUFFER_OF (1, 2, 3, 0, 4, 5, 6, 0);
  frame->pts = FRAME_TIME / 2;
  aggregator_push (agg, 7, -1, gst_buffer_ref (frame));
  aggregator_push (agg, 2, 0, BUFFER_OF (10, 20, 30, 40));

  g_autoptr (GstBuffer) batch = aggregator_pull (agg);
  fixture_assert_caps (&agg->fixture, TENSOR_OF ("uint8", "2:1:3:2") AT_25);
  ASSERT_BYTES (batch, 20, 40, 20, 40, 20, 40, 3, 6, 2, 5, 1, 4);
  assert_sources (batch, "27");
  g_assert_cmpuint (batch->duration, ==, FRAME_TIME);
  g_assert_cmpuint (g_value_get_uint64 (get_entry (batch, "pts", 1)), ==, FRAME_TIME / 2);
  g_assert_cmpuint (g_value_get_uint (get_entry (batch, "source-width", 0)), ==, 4);
  g_assert_cmpfloat (g_value_get_double (get_entry (batch, "to-source", 0)), ==, 2);
  g_assert_cmpfloat (g_value_get_double (get_entry (batch, "to-source", 9)), ==, 1);
  g_assert_true (g_value_get_boxed (get_entry (batch, "buffer", 1)) == frame);
}

/* A signal of 97 in HLG is 26.2 nits, which SDR shows as 109. */
static void test_hdr_beside_sdr (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg =
      aggregator_new ("fkbatch", DOT, SMALL, SMALL ",colorimetry=1:4:15:7", NULL);
  push_each (agg, "01", 0, 96);
  EXPECT (agg, 0, "01", 96, 109);
}

static void test_kernels_are_shared (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg =
      aggregator_new ("fkbatch", DOT, SMALL, LARGE, SMALL, LARGE, SMALL, NULL);
  push_each (agg, "01234", 0, 1);
  EXPECT (agg, 0, "01234", 1, 2, 3, 4, 5);
  g_assert_cmpuint (count_kernels (agg->fixture.element), <=, 2);
}

static void test_tensors_in (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkbatch", "read:hwc|add:1|write:chw,uchar",
      TENSOR ("uint8", "2:2:1:1"), TENSOR ("int16", "2:2:1:1"), NULL);
  aggregator_push (agg, 0, 0, BUFFER_OF (1, 2, 3, 4));
  aggregator_push (agg, 1, 0, new_buffer ((gint16[]){ 5, 6, 7, 8 }, 8));
  EXPECT (agg, 0, "01", 2, 4, 3, 5, 6, 8, 7, 9);
}

static void test_size_from_downstream (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg =
      aggregator_new_stopped ("fkbatch", "resize|write:hwc,uchar", FALSE);
  g_assert_true (aggregator_start (agg, TENSOR_OF ("uint8", "1:2:1:2")));
  aggregator_add (agg, 0, SMALL);
  aggregator_add (agg, 1, LARGE);
  push_each (agg, "01", 0, 8);
  EXPECT (agg, 0, "01", 8, 8, 9, 9);
}

static void test_early_end (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg =
      aggregator_new ("fkbatch", "add:100|" DOT, SMALL, SMALL, SMALL, NULL);
  aggregator_send (agg, 2, gst_event_new_eos ());
  push_each (agg, "01", 0, 1);
  EXPECT (agg, 0, "01", 101, 102, 0);
  aggregator_send (agg, 0, gst_event_new_eos ());
  /* The pool's buffer comes back with the old items in it. */
  for (gint i = 1; i < 4; i++) {
    aggregator_push_flat (agg, 1, i, i);
    EXPECT (agg, i, "1", 100 + i, 0, 0);
  }
  aggregator_finish (agg);
}

static void test_rates_differ (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg =
      aggregator_new ("fkbatch", DOT, GRAY (4, 2) ",framerate=25/2", SMALL, NULL);
  for (gint i = 0; i < 4; i++)
    push_each (agg, i % 2 ? "1" : "10", i, 10 * i + 10);
  aggregator_send (agg, 0, gst_event_new_eos ());
  EXPECT (agg, 0, "01", 11, 10);
  EXPECT (agg, 1, "1", 20, 0);
  EXPECT (agg, 2, "01", 31, 30);
  EXPECT (agg, 3, "1", 40, 0);
  fixture_assert_caps (&agg->fixture, "other/tensors" AT_25);
}

static void test_later_start (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkbatch", DOT, SMALL, SMALL, NULL);
  aggregator_push_flat (agg, 1, 50, 9);
  /* A timestamp that comes twice must not draw the other pad's frame forward. */
  aggregator_push_flat (agg, 0, 0, 1);
  aggregator_push_flat (agg, 0, 0, 2);
  aggregator_push_flat (agg, 0, 1, 3);
  aggregator_push_flat (agg, 0, 50, 4);
  EXPECT (agg, 0, "0", 1, 0);
  EXPECT (agg, 0, "0", 2, 0);
  EXPECT (agg, 1, "0", 3, 0);
  EXPECT (agg, 50, "01", 4, 9);
}

static void test_no_timestamps (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkbatch", DOT, SMALL, SMALL, NULL);
  for (guint8 value = 1; value < 6; value += 2) {
    push_each (agg, "01", -1, value);
    EXPECT (agg, -1, "01", value, value + 1);
  }
}

static void test_more_pads_than_items (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg =
      aggregator_new ("fkbatch", DOT, SMALL, LARGE, SMALL, SMALL, LARGE, NULL);
  g_object_set (agg->fixture.element, "batch-size", 2, NULL);
  push_each (agg, "01234", 0, 1);
  EXPECT (agg, 0, "01", 1, 2);
  EXPECT (agg, 0, "23", 3, 4);
  EXPECT (agg, 0, "4", 5, 0);
  aggregator_finish (agg);
}

static void test_pads_come_and_go (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkbatch", DOT, SMALL, SMALL, NULL);
  push_each (agg, "01", 0, 1);
  EXPECT (agg, 0, "01", 1, 2);
  aggregator_push_flat (agg, 1, 1, 3);
  aggregator_remove (agg, 0);
  EXPECT (agg, 1, "1", 3, 0);

  /* A file that joins begins at its own time zero. */
  aggregator_add (agg, 5, GRAY (8, 6) ",framerate=50/1");
  aggregator_push_flat (agg, 5, 0, 5);
  aggregator_push_flat (agg, 1, 2, 4);
  EXPECT (agg, 2, "15", 4, 5);
  aggregator_add (agg, 0, LARGE);
  push_each (agg, "015", 3, 6);
  EXPECT (agg, 3, "01", 6, 7);
  EXPECT (agg, 3, "5", 8, 0);
  fixture_assert_caps (&agg->fixture, TENSOR_OF ("uint8", "1:1:1:2") AT_25);
  g_assert_cmpuint (count_kernels (agg->fixture.element), <=, 2);
  aggregator_finish (agg);
}

static void test_stalled_camera (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new_stopped ("fkbatch", DOT, TRUE);
  g_assert_true (aggregator_start (agg, NULL));
  aggregator_add (agg, 0, SMALL);
  aggregator_add (agg, 1, LARGE);
  aggregator_add (agg, 2, NULL);
  push_each (agg, "01", 0, 1);
  aggregator_time_out (agg);
  EXPECT (agg, 0, "01", 1, 2, 0);
  aggregator_push_flat (agg, 0, 1, 3);
  aggregator_time_out (agg);
  EXPECT (agg, 1, "0", 3, 0, 0);

  /* The frame that was late is not lost, and does not cut short the wait of the next ones. */
  aggregator_push_flat (agg, 1, 1, 4);
  aggregator_push_flat (agg, 0, 2, 5);
  aggregator_time_out (agg);
  EXPECT (agg, 1, "1", 4, 0, 0);
  aggregator_push_flat (agg, 1, 2, 6);
  aggregator_time_out (agg);
  EXPECT (agg, 2, "01", 5, 6, 0);
  aggregator_push_flat (agg, 0, -1, 7);
  aggregator_time_out (agg);
  EXPECT (agg, -1, "0", 7, 0, 0);
}

static void test_gaps (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkbatch", DOT, SMALL, SMALL, NULL);
  aggregator_send (agg, 0, gst_event_new_gap (0, FRAME_TIME));
  aggregator_send (agg, 1, gst_event_new_gap (0, FRAME_TIME));
  gst_event_unref (aggregator_await_event (agg, GST_EVENT_SEGMENT));
  gst_event_unref (aggregator_await_event (agg, GST_EVENT_GAP));
  aggregator_send (agg, 0, gst_event_new_gap (FRAME_TIME, FRAME_TIME));
  aggregator_push_flat (agg, 1, 1, 9);
  EXPECT (agg, 1, "1", 9, 0);
}

static void test_seek (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkbatch", DOT, SMALL, LARGE, NULL);
  push_each (agg, "01", 8, 1);
  EXPECT (agg, 8, "01", 1, 2);
  aggregator_push_flat (agg, 0, 9, 99);
  aggregator_seek (agg, 5);
  aggregator_push_flat (agg, 0, 3, 99);
  push_each (agg, "01", 5, 3);
  EXPECT (agg, 5, "01", 3, 4);
  aggregator_finish (agg);

  aggregator_seek (agg, 1);
  push_each (agg, "01", 1, 5);
  EXPECT (agg, 1, "01", 5, 6);
  g_assert_cmpuint (count_kernels (agg->fixture.element), <=, 2);
}

static void test_caps_change (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkbatch", DOT, SMALL, SMALL, NULL);
  aggregator_push_flat (agg, 1, 0, 2);
  aggregator_set_caps (agg, 1, "video/x-raw,format=GRAY16_LE,width=6,height=6" AT_25);
  aggregator_push_flat (agg, 1, 1, 4);
  aggregator_push_flat (agg, 0, 0, 1);
  aggregator_push_flat (agg, 0, 1, 3);
  EXPECT (agg, 0, "01", 1, 2);
  EXPECT (agg, 1, "01", 3, 4);
  gst_event_unref (aggregator_await_event (agg, GST_EVENT_CAPS));
  for (GstEvent *event; (event = gst_harness_try_pull_event (agg->fixture.harness));) {
    g_assert_cmpint (GST_EVENT_TYPE (event), !=, GST_EVENT_CAPS);
    gst_event_unref (event);
  }
}

static void test_clips (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg =
      aggregator_new ("fkbatch", "resize:1x1|history:3|write:cthw,uchar", SMALL, SMALL, NULL);
  push_each (agg, "01", 0, 10);
  EXPECT (agg, 0, "01", 10, 10, 10, 11, 11, 11);
  fixture_assert_caps (&agg->fixture, TENSOR_OF ("uint8", "1:1:3:1:2"));
  push_each (agg, "01", 1, 20);
  EXPECT (agg, 1, "01", 10, 10, 20, 11, 11, 21);
  g_assert_cmpuint (get_count (agg->fixture.element, "compiles"), <=, 1);

  /* One history outlasts the other pad's leaving, and a pad of the same name starts anew. */
  aggregator_remove (agg, 0);
  aggregator_add (agg, 0, SMALL);
  push_each (agg, "01", 2, 30);
  EXPECT (agg, 2, "01", 30, 30, 30, 11, 21, 31);
  aggregator_seek (agg, 0);
  push_each (agg, "01", 0, 40);
  EXPECT (agg, 0, "01", 40, 40, 40, 41, 41, 41);
}

static void test_clips_hop (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg =
      aggregator_new ("fkbatch", "resize:1x1|history:2,hop=2|write:cthw,uchar", SMALL, SMALL, NULL);
  for (guint8 i = 0; i < 4; i++)
    push_each (agg, "01", i, 10 * i + 10);
  aggregator_push_flat (agg, 0, 4, 50);
  aggregator_send (agg, 1, gst_event_new_eos ());
  aggregator_send (agg, 0, gst_event_new_eos ());
  EXPECT (agg, 1, "01", 10, 20, 11, 21);
  EXPECT (agg, 3, "01", 30, 40, 31, 41);
  /* The frame that is left at the end goes out in a last clip. */
  EXPECT (agg, 4, "0", 40, 50, 0, 0);
  fixture_assert_caps (&agg->fixture, "other/tensors,framerate=25/2");
  aggregator_finish (agg);
}

static void test_redact (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new (
      "fkbatch", "redact:fill|write:chw,uchar", GRAY (4, 1) AT_25, GRAY (4, 1) AT_25, NULL);
  for (guint pad = 0; pad < 2; pad++) {
    GstBuffer *frame = BUFFER_OF (1, 2, 3, 4);
    gst_buffer_add_video_region_of_interest_meta (frame, "face", 2 * pad, 0, 2, 1);
    aggregator_push (agg, pad, 0, frame);
  }
  EXPECT (agg, 0, "01", 0, 0, 3, 4, 1, 2, 0, 0);
}

static void test_live_values (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg =
      aggregator_new_stopped ("fkbatch", "mul:@gain|add:@p0|" DOT, FALSE);
  GstElement *element = agg->fixture.element;
  g_object_set (element, "params", "gain=2", NULL);
  g_assert_true (aggregator_start (agg, NULL));
  aggregator_add (agg, 0, SMALL);
  aggregator_add (agg, 1, LARGE);
  push_each (agg, "01", 0, 1);
  EXPECT (agg, 0, "01", 2, 4);
  g_object_set (element, "params", "gain=3", "p0", 10., NULL);
  g_object_set (element, "params", "gain=(1,2,3,4)", NULL);
  fixture_assert_message (&agg->fixture, GST_MESSAGE_WARNING, "the old values stay");
  push_each (agg, "01", 1, 1);
  EXPECT (agg, 1, "01", 13, 16);

  g_autoptr (GstControlSource) steps = gst_interpolation_control_source_new ();
  gst_timed_value_control_source_set ((GstTimedValueControlSource *) steps, 2 * FRAME_TIME, 50);
  gst_object_add_control_binding (GST_OBJECT (element),
      gst_direct_control_binding_new_absolute (GST_OBJECT (element), "p0", steps));
  push_each (agg, "01", 2, 1);
  EXPECT (agg, 2, "01", 53, 56);
  g_assert_cmpuint (count_kernels (element), <=, 2);
}

static void test_new_chain (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkbatch", DOT, SMALL, LARGE, NULL);
  push_each (agg, "01", 0, 1);
  EXPECT (agg, 0, "01", 1, 2);
  g_object_set (agg->fixture.element, "ops", "write:chw", NULL);
  fixture_assert_message (&agg->fixture, GST_MESSAGE_WARNING, "sink_1 of 8x6");
  assert_string (agg->fixture.element, "ops", DOT);

  g_object_set (
      agg->fixture.element, "ops", "add:@a|resize:2x1|write:chw,uchar", "params", "a=5", NULL);
  push_each (agg, "01", 1, 1);
  EXPECT (agg, 1, "01", 6, 6, 7, 7);
  g_assert_cmpstr (get_tier (agg->fixture.element), ==, "interpreted");
}

static void test_memory_stays_flat (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkbatch", DOT, SMALL, LARGE, NULL);
  guint64 allocations = 0, n_rises = 0;
  g_autoptr (GstBuffer) frame = BUFFER_OF (7, 7, 7, 7, 7, 7, 7, 7);
  for (gint i = 0; i < 60; i++) {
    aggregator_add (agg, 2, SMALL);
    push_each (agg, "01", -1, 1);
    aggregator_push (agg, 2, -1, gst_buffer_ref (frame));
    EXPECT (agg, -1, "012", 1, 2, 7);
    aggregator_remove (agg, 2);
    guint64 now = get_count (agg->fixture.element, "allocations");
    n_rises += i > 5 && now > allocations;
    allocations = now;
  }
  aggregator_finish (agg);
  /* Each of the two sizes may have moved from general code to its own. */
  g_assert_cmpuint (n_rises, <=, 2);
  g_assert_cmpuint (count_kernels (agg->fixture.element), <=, 2 + 2);
  g_assert_cmpint (GST_MINI_OBJECT_REFCOUNT_VALUE (frame), ==, 1);
}

static void test_refused_chains (gconstpointer unused)
{
  static const char *const chains[][2] = {
    { "resize:4x4", "write:chw" },
    { "rois:4x4|write:chw", "in an fkfuse" },
    { "tiles:4x4|write:chw", "in an fkfuse" },
    { "history:2|write:chw", "write:cthw" },
    { "tap:side|write:chw", "cannot have a tap" },
  };
  for (guint i = 0; i < G_N_ELEMENTS (chains); i++) {
    g_autoptr (AggregatorFixture) agg = aggregator_new_stopped ("fkbatch", chains[i][0], FALSE);
    g_assert_false (aggregator_start (agg, NULL));
    aggregator_assert_error (agg, chains[i][1], NULL);
  }
}

static void test_refused_inputs (gconstpointer unused)
{
  static const char *const inputs[][3] = {
    { "write:chw", LARGE, "letterbox:WxH" },
    { DOT, TENSOR ("uint8", "1:4:2:1"), "read:chw" },
    { DOT, GRAY (64, 64) AT_25, "too small" },
  };
  for (guint i = 0; i < G_N_ELEMENTS (inputs); i++) {
    g_autoptr (AggregatorFixture) agg =
        aggregator_new ("fkbatch", inputs[i][0], SMALL, inputs[i][1], NULL);
    aggregator_push_flat (agg, 0, 0, 1);
    aggregator_push (agg, 1, 0, new_buffer ((guint8[48]){ 0 }, 48));
    aggregator_assert_error (agg, "sink_1", inputs[i][2], NULL);
  }
}

static void count_items (GstElement *sink, GstBuffer *batch, GstPad *pad, gint *counts)
{
  guint count;
  g_assert_true (gst_structure_get_uint (get_geometry_fields (batch), "count", &count));
  for (guint i = 0; i < count; i++)
    counts[g_value_get_uint (get_entry (batch, "source", i))]++;
}

/* With the system's clock and real sources, of which one falls far behind. It plays twice. */
static void test_live_pipeline (gconstpointer unused)
{
  g_autoptr (GstElement) pipeline = new_pipeline (
      "fkbatch name=fuse ops=letterbox:8x8|write:chw ! fakesink name=sink signal-handoffs=true "
      "videotestsrc is-live=true num-buffers=12 ! " VIDEO (
          NV12, 32, 16) " ! fuse.sink_0 "
                        "videotestsrc is-live=true num-buffers=4 ! " VIDEO (
                            RGB, 16, 16) " ! "
                                         "identity sleep-time=100000 ! fuse.sink_1");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  gint counts[2] = { 0 };
  g_signal_connect (sink, "handoff", G_CALLBACK (count_items), counts);
  for (gint run = 1; run <= 2; run++) {
    g_assert_cmpstr (play (pipeline), ==, NULL);
    g_assert_cmpint (counts[0], ==, 12 * run);
    g_assert_cmpint (counts[1], ==, 4 * run);
  }
}

/* A frame without a time waits from when it is first seen, which a flush must forget. */
static void test_wait_after_flush (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new_stopped ("fkbatch", DOT, TRUE);
  g_assert_true (aggregator_start (agg, NULL));
  aggregator_add (agg, 0, SMALL);
  aggregator_add (agg, 1, SMALL);
  g_autoptr (GstTestClock) clock = gst_harness_get_testclock (agg->fixture.harness);
  const GstClockTime hour = 3600 * GST_SECOND;
  gst_test_clock_set_time (clock, hour);
  aggregator_push_flat (agg, 0, -1, 1);
  gst_test_clock_wait_for_next_pending_id (clock, NULL);

  aggregator_seek (agg, 0);
  gst_element_set_base_time (agg->fixture.element, hour);
  aggregator_push_flat (agg, 0, -1, 2);
  aggregator_time_out (agg);
  EXPECT (agg, -1, "0", 2, 0);
  g_assert_cmpuint (gst_clock_get_time (GST_CLOCK (clock)), <, 2 * hour);
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  fixture_add ("batch/items-are-in-the-order-of-the-pads", test_items_in_order, NULL);
  fixture_add ("batch/hdr-is-tone-mapped-beside-sdr", test_hdr_beside_sdr, NULL);
  fixture_add ("batch/equal-pads-share-a-kernel", test_kernels_are_shared, NULL);
  fixture_add ("batch/takes-tensors", test_tensors_in, NULL);
  fixture_add ("batch/takes-its-size-from-downstream", test_size_from_downstream, NULL);
  fixture_add ("batch/an-ended-pad-leaves-zeros", test_early_end, NULL);
  fixture_add ("batch/a-slower-pad-is-not-repeated", test_rates_differ, NULL);
  fixture_add ("batch/a-pad-that-begins-later-waits", test_later_start, NULL);
  fixture_add ("batch/frames-without-times-go-in-turn", test_no_timestamps, NULL);
  fixture_add ("batch/more-pads-than-items-lose-nothing", test_more_pads_than_items, NULL);
  fixture_add ("batch/pads-come-and-go", test_pads_come_and_go, NULL);
  fixture_add ("batch/a-stalled-camera-stalls-no-other", test_stalled_camera, NULL);
  fixture_add ("batch/a-gap-gives-no-item", test_gaps, NULL);
  fixture_add ("batch/seeks", test_seek, NULL);
  fixture_add ("batch/caps-change-on-one-pad", test_caps_change, NULL);
  fixture_add ("batch/each-pad-has-its-history", test_clips, NULL);
  fixture_add ("batch/histories-hop", test_clips_hop, NULL);
  fixture_add ("batch/each-frame-has-its-own-regions", test_redact, NULL);
  fixture_add ("batch/live-values-never-compile", test_live_values, NULL);
  fixture_add ("batch/a-new-chain-compiles-in-the-caller", test_new_chain, NULL);
  fixture_add ("batch/memory-stays-flat", test_memory_stays_flat, NULL);
  fixture_add ("batch/refused-chains-get-a-remedy", test_refused_chains, NULL);
  fixture_add ("batch/refused-inputs-are-named", test_refused_inputs, NULL);
  fixture_add ("batch/a-live-pipeline-loses-no-frame", test_live_pipeline, NULL);
  fixture_add ("batch/a-flush-forgets-how-long-a-frame-has-waited", test_wait_after_flush, NULL);
  return fixture_run ();
}
