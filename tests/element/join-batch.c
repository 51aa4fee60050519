/* Tests fkbatch: which frames make a batch, what it holds, and what is refused.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <gst/controller/controller.h>

#include "hub.h"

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
#define EXPECT(hub, index, sources, ...)                                               \
  G_STMT_START                                                                         \
  {                                                                                    \
    g_autoptr (GstBuffer) batch = hub_pull (hub);                                      \
    assert_sources (batch, sources);                                                   \
    ASSERT_BYTES (batch, __VA_ARGS__);                                                 \
    g_assert_cmpint ((gint64) batch->pts, ==, (index) < 0 ? -1 : (index) *FRAME_TIME); \
  }                                                                                    \
  G_STMT_END

/* Pushes a frame of @value to the first pad of @pads, which are digits, one more to the next... */
static void push_each (Hub *hub, const char *pads, double index, guint8 value)
{
  for (; *pads; pads++)
    hub_push_flat (hub, *pads - '0', index, value++);
}

static void test_items_in_order (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkbatch", "read:uchar3|resize:2x1,nearest|write:chw,uchar", NULL);
  g_object_set (hub->rig.element, "keep-source", TRUE, NULL);
  hub_add (hub, 7, "video/x-raw,format=BGRx,width=2,height=1" AT_25);
  hub_add (hub, 2, GRAY (4, 1) AT_25);
  g_autoptr (GstBuffer) frame = BUFFER_OF (1, 2, 3, 0, 4, 5, 6, 0);
  frame->pts = FRAME_TIME / 2;
  hub_push (hub, 7, -1, gst_buffer_ref (frame));
  hub_push (hub, 2, 0, BUFFER_OF (10, 20, 30, 40));

  g_autoptr (GstBuffer) batch = hub_pull (hub);
  rig_assert_caps (&hub->rig, TENSOR_OF ("uint8", "2:1:3:2") AT_25);
  ASSERT_BYTES (batch, 20, 40, 20, 40, 20, 40, 3, 6, 2, 5, 1, 4);
  assert_sources (batch, "27");
  g_assert_cmpuint (batch->duration, ==, FRAME_TIME);
  g_assert_cmpuint (g_value_get_uint64 (get_entry (batch, "pts", 1)), ==, FRAME_TIME / 2);
  g_assert_cmpuint (g_value_get_uint (get_entry (batch, "source-width", 0)), ==, 4);
  g_assert_cmpfloat (g_value_get_double (get_entry (batch, "to-source", 0)), ==, 2);
  g_assert_cmpfloat (g_value_get_double (get_entry (batch, "to-source", 9)), ==, 1);
  g_assert_true (g_value_get_boxed (get_entry (batch, "buffer", 1)) == frame);
}

static void test_kernels_are_shared (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkbatch", DOT, SMALL, LARGE, SMALL, LARGE, SMALL, NULL);
  push_each (hub, "01234", 0, 1);
  EXPECT (hub, 0, "01234", 1, 2, 3, 4, 5);
  g_assert_cmpuint (count_kernels (hub->rig.element), ==, 2);
}

static void test_tensors_in (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkbatch", "read:hwc|add:1|write:chw,uchar",
      TENSOR ("uint8", "2:2:1:1"), TENSOR ("int16", "2:2:1:1"), NULL);
  hub_push (hub, 0, 0, BUFFER_OF (1, 2, 3, 4));
  hub_push (hub, 1, 0, new_buffer ((gint16[]){ 5, 6, 7, 8 }, 8));
  EXPECT (hub, 0, "01", 2, 4, 3, 5, 6, 8, 7, 9);
}

static void test_size_from_downstream (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new_stopped ("fkbatch", "resize|write:hwc,uchar", FALSE);
  g_assert_true (hub_start (hub, TENSOR_OF ("uint8", "1:2:1:2")));
  hub_add (hub, 0, SMALL);
  hub_add (hub, 1, LARGE);
  push_each (hub, "01", 0, 8);
  EXPECT (hub, 0, "01", 8, 8, 9, 9);
}

static void test_early_end (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkbatch", "add:100|" DOT, SMALL, SMALL, SMALL, NULL);
  hub_send (hub, 2, gst_event_new_eos ());
  push_each (hub, "01", 0, 1);
  EXPECT (hub, 0, "01", 101, 102, 0);
  hub_send (hub, 0, gst_event_new_eos ());
  /* The pool's buffer comes back with the old items in it. */
  for (gint i = 1; i < 4; i++) {
    hub_push_flat (hub, 1, i, i);
    EXPECT (hub, i, "1", 100 + i, 0, 0);
  }
  hub_finish (hub);
}

static void test_rates_differ (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkbatch", DOT, GRAY (4, 2) ",framerate=25/2", SMALL, NULL);
  for (gint i = 0; i < 4; i++)
    push_each (hub, i % 2 ? "1" : "10", i, 10 * i + 10);
  hub_send (hub, 0, gst_event_new_eos ());
  EXPECT (hub, 0, "01", 11, 10);
  EXPECT (hub, 1, "1", 20, 0);
  EXPECT (hub, 2, "01", 31, 30);
  EXPECT (hub, 3, "1", 40, 0);
  rig_assert_caps (&hub->rig, "other/tensors" AT_25);
}

static void test_later_start (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkbatch", DOT, SMALL, SMALL, NULL);
  hub_push_flat (hub, 1, 50, 9);
  /* A timestamp that comes twice must not draw the other pad's frame forward. */
  hub_push_flat (hub, 0, 0, 1);
  hub_push_flat (hub, 0, 0, 2);
  hub_push_flat (hub, 0, 1, 3);
  hub_push_flat (hub, 0, 50, 4);
  EXPECT (hub, 0, "0", 1, 0);
  EXPECT (hub, 0, "0", 2, 0);
  EXPECT (hub, 1, "0", 3, 0);
  EXPECT (hub, 50, "01", 4, 9);
}

static void test_no_timestamps (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkbatch", DOT, SMALL, SMALL, NULL);
  for (guint8 value = 1; value < 6; value += 2) {
    push_each (hub, "01", -1, value);
    EXPECT (hub, -1, "01", value, value + 1);
  }
}

static void test_more_pads_than_items (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkbatch", DOT, SMALL, LARGE, SMALL, SMALL, LARGE, NULL);
  g_object_set (hub->rig.element, "batch-size", 2, NULL);
  push_each (hub, "01234", 0, 1);
  EXPECT (hub, 0, "01", 1, 2);
  EXPECT (hub, 0, "23", 3, 4);
  EXPECT (hub, 0, "4", 5, 0);
  hub_finish (hub);
}

static void test_pads_come_and_go (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkbatch", DOT, SMALL, SMALL, NULL);
  push_each (hub, "01", 0, 1);
  EXPECT (hub, 0, "01", 1, 2);
  hub_push_flat (hub, 1, 1, 3);
  hub_remove (hub, 0);
  EXPECT (hub, 1, "1", 3, 0);

  /* A file that joins begins at its own time zero. */
  hub_add (hub, 5, GRAY (8, 6) ",framerate=50/1");
  hub_push_flat (hub, 5, 0, 5);
  hub_push_flat (hub, 1, 2, 4);
  EXPECT (hub, 2, "15", 4, 5);
  hub_add (hub, 0, LARGE);
  push_each (hub, "015", 3, 6);
  EXPECT (hub, 3, "01", 6, 7);
  EXPECT (hub, 3, "5", 8, 0);
  rig_assert_caps (&hub->rig, TENSOR_OF ("uint8", "1:1:1:2") AT_25);
  g_assert_cmpuint (count_kernels (hub->rig.element), ==, 2);
  hub_finish (hub);
}

static void test_stalled_camera (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new_stopped ("fkbatch", DOT, TRUE);
  g_assert_true (hub_start (hub, NULL));
  hub_add (hub, 0, SMALL);
  hub_add (hub, 1, LARGE);
  hub_add (hub, 2, NULL);
  push_each (hub, "01", 0, 1);
  hub_time_out (hub);
  EXPECT (hub, 0, "01", 1, 2, 0);
  hub_push_flat (hub, 0, 1, 3);
  hub_time_out (hub);
  EXPECT (hub, 1, "0", 3, 0, 0);

  /* The frame that was late is not lost, and does not cut short the wait of the next ones. */
  hub_push_flat (hub, 1, 1, 4);
  hub_push_flat (hub, 0, 2, 5);
  hub_time_out (hub);
  EXPECT (hub, 1, "1", 4, 0, 0);
  hub_push_flat (hub, 1, 2, 6);
  hub_time_out (hub);
  EXPECT (hub, 2, "01", 5, 6, 0);
  hub_push_flat (hub, 0, -1, 7);
  hub_time_out (hub);
  EXPECT (hub, -1, "0", 7, 0, 0);
}

static void test_gaps (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkbatch", DOT, SMALL, SMALL, NULL);
  hub_send (hub, 0, gst_event_new_gap (0, FRAME_TIME));
  hub_send (hub, 1, gst_event_new_gap (0, FRAME_TIME));
  gst_event_unref (hub_await_event (hub, GST_EVENT_SEGMENT));
  gst_event_unref (hub_await_event (hub, GST_EVENT_GAP));
  hub_send (hub, 0, gst_event_new_gap (FRAME_TIME, FRAME_TIME));
  hub_push_flat (hub, 1, 1, 9);
  EXPECT (hub, 1, "1", 9, 0);
}

static void test_seek (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkbatch", DOT, SMALL, LARGE, NULL);
  push_each (hub, "01", 8, 1);
  EXPECT (hub, 8, "01", 1, 2);
  hub_push_flat (hub, 0, 9, 99);
  hub_seek (hub, 5);
  hub_push_flat (hub, 0, 3, 99);
  push_each (hub, "01", 5, 3);
  EXPECT (hub, 5, "01", 3, 4);
  hub_finish (hub);

  hub_seek (hub, 1);
  push_each (hub, "01", 1, 5);
  EXPECT (hub, 1, "01", 5, 6);
  g_assert_cmpuint (count_kernels (hub->rig.element), ==, 2);
}

static void test_caps_change (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkbatch", DOT, SMALL, SMALL, NULL);
  hub_push_flat (hub, 1, 0, 2);
  hub_set_caps (hub, 1, "video/x-raw,format=GRAY16_LE,width=6,height=6" AT_25);
  hub_push_flat (hub, 1, 1, 4);
  hub_push_flat (hub, 0, 0, 1);
  hub_push_flat (hub, 0, 1, 3);
  EXPECT (hub, 0, "01", 1, 2);
  EXPECT (hub, 1, "01", 3, 4);
  gst_event_unref (hub_await_event (hub, GST_EVENT_CAPS));
  for (GstEvent *event; (event = gst_harness_try_pull_event (hub->rig.harness));) {
    g_assert_cmpint (GST_EVENT_TYPE (event), !=, GST_EVENT_CAPS);
    gst_event_unref (event);
  }
}

static void test_clips (gconstpointer unused)
{
  g_autoptr (Hub) hub =
      hub_new ("fkbatch", "resize:1x1|history:3|write:cthw,uchar", SMALL, SMALL, NULL);
  push_each (hub, "01", 0, 10);
  EXPECT (hub, 0, "01", 10, 10, 10, 11, 11, 11);
  rig_assert_caps (&hub->rig, TENSOR_OF ("uint8", "1:1:3:1:2"));
  push_each (hub, "01", 1, 20);
  EXPECT (hub, 1, "01", 10, 10, 20, 11, 11, 21);
  g_assert_cmpuint (get_count (hub->rig.element, "compiles"), <=, 1);

  /* One history outlasts the other pad's leaving, and a pad of the same name starts anew. */
  hub_remove (hub, 0);
  hub_add (hub, 0, SMALL);
  push_each (hub, "01", 2, 30);
  EXPECT (hub, 2, "01", 30, 30, 30, 11, 21, 31);
  hub_seek (hub, 0);
  push_each (hub, "01", 0, 40);
  EXPECT (hub, 0, "01", 40, 40, 40, 41, 41, 41);
}

static void test_clips_hop (gconstpointer unused)
{
  g_autoptr (Hub) hub =
      hub_new ("fkbatch", "resize:1x1|history:2,hop=2|write:cthw,uchar", SMALL, SMALL, NULL);
  for (guint8 i = 0; i < 6; i++)
    push_each (hub, "01", i, 10 * i + 10);
  for (guint i = 0; i < 3; i++) {
    g_autoptr (GstBuffer) clips = hub_pull (hub);
    guint8 newest = 10 * (clips->pts / FRAME_TIME) + 10, oldest = MAX (newest - 10, 10);
    g_assert_cmpuint (clips->pts / FRAME_TIME / 2, ==, i);
    ASSERT_BYTES (clips, oldest, newest, oldest + 1, newest + 1);
  }
  rig_assert_caps (&hub->rig, "other/tensors,framerate=25/2");
  hub_finish (hub);
}

static void test_redact (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new (
      "fkbatch", "redact:fill|write:chw,uchar", GRAY (4, 1) AT_25, GRAY (4, 1) AT_25, NULL);
  for (guint pad = 0; pad < 2; pad++) {
    GstBuffer *frame = BUFFER_OF (1, 2, 3, 4);
    gst_buffer_add_video_region_of_interest_meta (frame, "face", 2 * pad, 0, 2, 1);
    hub_push (hub, pad, 0, frame);
  }
  EXPECT (hub, 0, "01", 0, 0, 3, 4, 1, 2, 0, 0);
}

static void test_live_values (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new_stopped ("fkbatch", "mul:@gain|add:@p0|" DOT, FALSE);
  GstElement *element = hub->rig.element;
  g_object_set (element, "params", "gain=2", NULL);
  g_assert_true (hub_start (hub, NULL));
  hub_add (hub, 0, SMALL);
  hub_add (hub, 1, LARGE);
  push_each (hub, "01", 0, 1);
  EXPECT (hub, 0, "01", 2, 4);
  g_object_set (element, "params", "gain=3", "p0", 10., NULL);
  g_object_set (element, "params", "gain=(1,2,3,4)", NULL);
  rig_assert_message (&hub->rig, GST_MESSAGE_WARNING, "the old values stay");
  push_each (hub, "01", 1, 1);
  EXPECT (hub, 1, "01", 13, 16);

  g_autoptr (GstControlSource) steps = gst_interpolation_control_source_new ();
  gst_timed_value_control_source_set ((GstTimedValueControlSource *) steps, 2 * FRAME_TIME, 50);
  gst_object_add_control_binding (GST_OBJECT (element),
      gst_direct_control_binding_new_absolute (GST_OBJECT (element), "p0", steps));
  push_each (hub, "01", 2, 1);
  EXPECT (hub, 2, "01", 53, 56);
  g_assert_cmpuint (count_kernels (element), ==, 2);
}

static void test_new_chain (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkbatch", DOT, SMALL, LARGE, NULL);
  push_each (hub, "01", 0, 1);
  EXPECT (hub, 0, "01", 1, 2);
  g_object_set (hub->rig.element, "ops", "write:chw", NULL);
  rig_assert_message (&hub->rig, GST_MESSAGE_WARNING, "sink_1 of 8x6");
  assert_string (hub->rig.element, "ops", DOT);

  g_object_set (
      hub->rig.element, "ops", "add:@a|resize:2x1|write:chw,uchar", "params", "a=5", NULL);
  g_assert_cmpuint (count_kernels (hub->rig.element), >=, 4);
  guint64 kernels = count_kernels (hub->rig.element);
  push_each (hub, "01", 1, 1);
  EXPECT (hub, 1, "01", 6, 6, 7, 7);
  g_assert_cmpuint (count_kernels (hub->rig.element), ==, kernels);
}

static void test_memory_stays_flat (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkbatch", DOT, SMALL, LARGE, NULL);
  guint64 allocations = 0;
  g_autoptr (GstBuffer) frame = BUFFER_OF (7, 7, 7, 7, 7, 7, 7, 7);
  for (gint i = 0; i < 60; i++) {
    hub_add (hub, 2, SMALL);
    push_each (hub, "01", -1, 1);
    hub_push (hub, 2, -1, gst_buffer_ref (frame));
    EXPECT (hub, -1, "012", 1, 2, 7);
    hub_remove (hub, 2);
    allocations = i == 5 ? get_count (hub->rig.element, "allocations") : allocations;
  }
  hub_finish (hub);
  g_assert_cmpuint (get_count (hub->rig.element, "allocations"), ==, allocations);
  g_assert_cmpuint (count_kernels (hub->rig.element), ==, 2);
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
    g_autoptr (Hub) hub = hub_new_stopped ("fkbatch", chains[i][0], FALSE);
    g_assert_false (hub_start (hub, NULL));
    hub_assert_error (hub, chains[i][1], NULL);
  }
}

static void test_refused_inputs (gconstpointer unused)
{
  static const char *const inputs[][3] = {
    { "write:chw", LARGE, "letterbox:WxH" },
    { DOT, "video/x-raw,format=RGB,width=4,height=2" AT_25, "read:float3" },
    { DOT, TENSOR ("uint8", "1:4:2:1"), "read:chw" },
    { DOT, GRAY (64, 64) AT_25, "too small" },
  };
  for (guint i = 0; i < G_N_ELEMENTS (inputs); i++) {
    g_autoptr (Hub) hub = hub_new ("fkbatch", inputs[i][0], SMALL, inputs[i][1], NULL);
    hub_push_flat (hub, 0, 0, 1);
    hub_push (hub, 1, 0, new_buffer ((guint8[48]){ 0 }, 48));
    hub_assert_error (hub, "sink_1", inputs[i][2], NULL);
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
  g_autoptr (Hub) hub = hub_new_stopped ("fkbatch", DOT, TRUE);
  g_assert_true (hub_start (hub, NULL));
  hub_add (hub, 0, SMALL);
  hub_add (hub, 1, SMALL);
  g_autoptr (GstTestClock) clock = gst_harness_get_testclock (hub->rig.harness);
  const GstClockTime hour = 3600 * GST_SECOND;
  gst_test_clock_set_time (clock, hour);
  hub_push_flat (hub, 0, -1, 1);
  gst_test_clock_wait_for_next_pending_id (clock, NULL);

  hub_seek (hub, 0);
  gst_element_set_base_time (hub->rig.element, hour);
  hub_push_flat (hub, 0, -1, 2);
  hub_time_out (hub);
  EXPECT (hub, -1, "0", 2, 0);
  g_assert_cmpuint (gst_clock_get_time (GST_CLOCK (clock)), <, 2 * hour);
}

int main (int argc, char **argv)
{
  rig_init (&argc, &argv);
  rig_add ("batch/items-are-in-the-order-of-the-pads", test_items_in_order, NULL);
  rig_add ("batch/equal-pads-share-a-kernel", test_kernels_are_shared, NULL);
  rig_add ("batch/takes-tensors", test_tensors_in, NULL);
  rig_add ("batch/takes-its-size-from-downstream", test_size_from_downstream, NULL);
  rig_add ("batch/an-ended-pad-leaves-zeros", test_early_end, NULL);
  rig_add ("batch/a-slower-pad-is-not-repeated", test_rates_differ, NULL);
  rig_add ("batch/a-pad-that-begins-later-waits", test_later_start, NULL);
  rig_add ("batch/frames-without-times-go-in-turn", test_no_timestamps, NULL);
  rig_add ("batch/more-pads-than-items-lose-nothing", test_more_pads_than_items, NULL);
  rig_add ("batch/pads-come-and-go", test_pads_come_and_go, NULL);
  rig_add ("batch/a-stalled-camera-stalls-no-other", test_stalled_camera, NULL);
  rig_add ("batch/a-gap-gives-no-item", test_gaps, NULL);
  rig_add ("batch/seeks", test_seek, NULL);
  rig_add ("batch/caps-change-on-one-pad", test_caps_change, NULL);
  rig_add ("batch/each-pad-has-its-history", test_clips, NULL);
  rig_add ("batch/histories-hop", test_clips_hop, NULL);
  rig_add ("batch/each-frame-has-its-own-regions", test_redact, NULL);
  rig_add ("batch/live-values-never-compile", test_live_values, NULL);
  rig_add ("batch/a-new-chain-compiles-in-the-caller", test_new_chain, NULL);
  rig_add ("batch/memory-stays-flat", test_memory_stays_flat, NULL);
  rig_add ("batch/refused-chains-get-a-remedy", test_refused_chains, NULL);
  rig_add ("batch/refused-inputs-are-named", test_refused_inputs, NULL);
  rig_add ("batch/a-live-pipeline-loses-no-frame", test_live_pipeline, NULL);
  rig_add ("batch/a-flush-forgets-how-long-a-frame-has-waited", test_wait_after_flush, NULL);
  return rig_run ();
}
