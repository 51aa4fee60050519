/* Tests fkmix: its arithmetic, how it pairs frames, and what it refuses.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "hub.h"

#define PIXEL GRAY (1, 1) AT_25
#define SUM "expr:in0+in1"

/* Asserts that the next frame is at @index, and begins with the byte @value. */
static void expect (Hub *hub, guint index, guint8 value)
{
  g_autoptr (GstBuffer) frame = hub_pull (hub);
  guint8 first;
  gst_buffer_extract (frame, 0, &first, 1);
  g_assert_cmpuint (first, ==, value);
  g_assert_cmpuint (frame->pts, ==, index * FRAME_TIME);
}

static void push_pair (Hub *hub, guint index, guint8 first, guint8 second)
{
  hub_push_flat (hub, 0, index, first);
  hub_push_flat (hub, 1, index, second);
}

static void set_pad_ops (Hub *hub, const char *property, const char *ops)
{
  gst_child_proxy_set (GST_CHILD_PROXY (hub->rig.element), property, ops, NULL);
}

static void test_tensors_of_mixed_types (gconstpointer unused)
{
  const gint32 a[] = { 10, -7, 100000, 0, 3, 1 << 20 }, c[] = { 4, 9, -5, 0, 3, 1 };
  const float b[] = { 0.5f, 2, -1.25f, 7, 9, 0.25f };
  g_autoptr (Hub) hub =
      hub_new ("fkmix", "expr:(in0-in2)*in1|write:chw", TENSOR ("int32", "3:2:1:1"),
          TENSOR ("float32", "3:2:1:1"), TENSOR ("int32", "3:2:1:1"), NULL);
  hub_push (hub, 0, 0, new_buffer (a, sizeof a));
  hub_push (hub, 1, 0, new_buffer (b, sizeof b));
  hub_push (hub, 2, 0, new_buffer (c, sizeof c));

  float wanted[6];
  for (guint i = 0; i < 6; i++)
    wanted[i % 3 * 2 + i / 3] = (float) (a[i] - c[i]) * b[i];
  g_autoptr (GstBuffer) result = hub_pull (hub);
  assert_bytes (result, wanted, sizeof wanted);
  rig_assert_caps (&hub->rig, TENSOR ("float32", "2:1:3:1"));
  g_assert_cmpuint (get_count (hub->rig.element, "launches"), ==, 1);
}

static void test_moving_crop (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkmix", SUM, GRAY (4, 1) AT_25, PIXEL, NULL);
  for (guint x = 0; x < 4; x++) {
    GstBuffer *row = BUFFER_OF (10, 20, 30, 40);
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (row);
    crop->x = x;
    crop->y = 0;
    crop->width = crop->height = 1;
    hub_push (hub, 0, x, row);
    hub_push_flat (hub, 1, x, 1);
    expect (hub, x, 10 * x + 11);
  }
  g_assert_cmpuint (count_kernels (hub->rig.element), ==, 1);
}

static void test_mask_over_video (gconstpointer unused)
{
  g_autoptr (Hub) hub =
      hub_new ("fkmix", "expr:mix(in0,200,in1)", "video/x-raw,format=BGRx,width=2,height=1" AT_25,
          TENSOR_OF ("float32", "4:1:1:1") AT_25, NULL);
  set_pad_ops (hub, "sink_1::ops", "read:chw|resize:2x1,nearest");
  hub_push (hub, 0, 0, BUFFER_OF (10, 20, 30, 0, 40, 60, 80, 0));
  hub_push (hub, 1, 0, new_buffer ((float[]){ 9, 0, 9, 0.5f }, 16));
  g_autoptr (GstBuffer) result = hub_pull (hub);
  rig_assert_caps (&hub->rig, "video/x-raw,format=BGRx,width=2,height=1" AT_25);
  ASSERT_BYTES (result, 10, 20, 30, 255, 120, 130, 140, 255);
  g_assert_cmpuint (get_count (hub->rig.element, "passes"), ==, 1);
}

static void test_slower_pad (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkmix", SUM, GRAY (1, 1) ",framerate=25/2", PIXEL, NULL);
  for (guint8 i = 0; i < 6; i++)
    hub_push_flat (hub, 1, i, i);
  hub_push_flat (hub, 0, 0, 10);
  hub_push_flat (hub, 0, 2, 20);
  hub_send (hub, 0, gst_event_new_eos ());
  for (guint8 i = 0; i < 6; i++)
    expect (hub, i, i + (i < 2 ? 10 : 20));
  rig_assert_caps (&hub->rig, PIXEL);
  hub_finish (hub);
}

static void test_running_time (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkmix", SUM, PIXEL, PIXEL, NULL);
  GstSegment later;
  gst_segment_init (&later, GST_FORMAT_TIME);
  later.start = 100 * FRAME_TIME;
  hub_send (hub, 1, gst_event_new_segment (&later));
  for (guint8 i = 0; i < 3; i++)
    hub_push_flat (hub, 0, i, i);
  hub_push_flat (hub, 1, 101, 10);
  hub_push_flat (hub, 1, 102, 20);
  expect (hub, 0, 10);
  expect (hub, 1, 11);
  expect (hub, 2, 22);
  hub_finish (hub);
}

static void test_stalled_source (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new_stopped ("fkmix", SUM, TRUE);
  g_assert_true (hub_start (hub, NULL));
  hub_add (hub, 0, PIXEL);
  hub_add (hub, 1, PIXEL);
  hub_push_flat (hub, 0, 0, 99);
  hub_time_out (hub);
  g_autoptr (GstMessage) warning =
      gst_bus_timed_pop_filtered (hub->rig.bus, 60 * GST_SECOND, GST_MESSAGE_WARNING);
  gst_bus_post (hub->rig.bus, g_steal_pointer (&warning));
  rig_assert_message (&hub->rig, GST_MESSAGE_WARNING, "sink_1 has had no frame");

  push_pair (hub, 1, 1, 10);
  expect (hub, 1, 11);
  hub_push_flat (hub, 0, 2, 2);
  hub_time_out (hub);
  expect (hub, 2, 12);
  /* A late frame makes no output of its own, and serves from then on. */
  hub_push_flat (hub, 1, 1.5, 20);
  hub_push_flat (hub, 0, 3, 3);
  hub_send (hub, 1, gst_event_new_eos ());
  expect (hub, 3, 23);
  hub_finish (hub);
}

static void test_empty_input (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkmix", SUM, PIXEL, PIXEL, NULL);
  hub_push_flat (hub, 0, 0, 1);
  hub_send (hub, 1, gst_event_new_eos ());
  gst_event_unref (hub_await_event (hub, GST_EVENT_EOS));
  rig_assert_message (&hub->rig, GST_MESSAGE_WARNING, "sink_1 ended before its first frame");
}

static void test_seek (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkmix", SUM, PIXEL, PIXEL, NULL);
  push_pair (hub, 9, 1, 10);
  expect (hub, 9, 11);
  hub_seek (hub, 4);
  hub_push_flat (hub, 0, 4, 2);
  hub_push_flat (hub, 1, 5, 20);
  expect (hub, 4, 22);
  g_assert_cmpuint (count_kernels (hub->rig.element), ==, 1);
}

static void test_caps_change (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkmix", SUM, PIXEL, PIXEL, NULL);
  set_pad_ops (hub, "sink_1::ops", "resize:1x1");
  push_pair (hub, 0, 1, 10);
  expect (hub, 0, 11);
  /* The held frame keeps its own caps. */
  hub_set_caps (hub, 1, "video/x-raw,format=GRAY16_LE,width=8,height=8" AT_25);
  hub_push_flat (hub, 0, 1, 2);
  push_pair (hub, 2, 3, 20);
  expect (hub, 1, 12);
  expect (hub, 2, 23);
}

static void test_changes_while_playing (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkmix", SUM "+@p0", PIXEL, PIXEL, NULL);
  GstElement *element = hub->rig.element;
  set_pad_ops (hub, "sink_1::ops", "mul:@p1");
  push_pair (hub, 0, 1, 10);
  expect (hub, 0, 1);
  g_object_set (element, "p0", 100., "p1", 2., NULL);
  push_pair (hub, 1, 1, 10);
  expect (hub, 1, 121);
  g_assert_cmpuint (count_kernels (element), ==, 1);

  set_pad_ops (hub, "sink_1::ops", "resize:5x5");
  rig_assert_message (&hub->rig, GST_MESSAGE_WARNING, "the old chain runs on");
  set_pad_ops (hub, "sink_1::ops", "mul:3");
  push_pair (hub, 2, 1, 10);
  expect (hub, 2, 131);
  g_assert_cmpuint (count_kernels (element), ==, 2);

  hub_add (hub, 4, PIXEL);
  g_object_set (element, "ops", "expr:in4-in0", NULL);
  hub_remove (hub, 1);
  hub_push_flat (hub, 0, 3, 1);
  hub_push_flat (hub, 4, 3, 50);
  expect (hub, 3, 49);
  hub_remove (hub, 4);
  hub_push_flat (hub, 0, 4, 1);
  hub_assert_error (hub, "in4", NULL);
}

#define EXPECT_BYTES(hub, ...)                     \
  G_STMT_START                                     \
  {                                                \
    g_autoptr (GstBuffer) tensor = hub_pull (hub); \
    ASSERT_BYTES (tensor, __VA_ARGS__);            \
  }                                                \
  G_STMT_END

static void test_history (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkmix", SUM "|history:2|write:chw,uchar", PIXEL, PIXEL, NULL);
  push_pair (hub, 0, 1, 10);
  EXPECT_BYTES (hub, 11, 11);
  push_pair (hub, 1, 2, 20);
  EXPECT_BYTES (hub, 11, 22);
  hub_seek (hub, 0);
  push_pair (hub, 0, 3, 30);
  EXPECT_BYTES (hub, 33, 33);
}

static void test_regions (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new (
      "fkmix", SUM "|rois:1x1,max=2|write:chw,uchar", GRAY (4, 1) AT_25, GRAY (4, 1) AT_25, NULL);
  GstBuffer *frame = BUFFER_OF (1, 2, 3, 4);
  for (guint x = 3; x > 0; x--)
    gst_buffer_add_video_region_of_interest_meta (frame, "dot", x, 0, 1, 1);
  hub_push (hub, 0, 0, frame);
  hub_push (hub, 1, 0, BUFFER_OF (10, 20, 30, 40));
  EXPECT_BYTES (hub, 44, 33);
  EXPECT_BYTES (hub, 22, 0);
  push_pair (hub, 1, 1, 1);
  gst_event_unref (hub_await_event (hub, GST_EVENT_GAP));
}

static void test_memory_stays_flat (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkmix", SUM, PIXEL, PIXEL, NULL);
  guint64 allocations = 0;
  for (guint8 i = 0; i < 60; i++) {
    push_pair (hub, i, i, 100);
    expect (hub, i, 100 + i);
    allocations = i == 5 ? get_count (hub->rig.element, "allocations") : allocations;
  }
  g_assert_cmpuint (get_count (hub->rig.element, "allocations"), ==, allocations);
}

static void test_sizes_differ (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkmix", "expr:in0+in3", GRAY (4, 2) AT_25, NULL);
  hub_add (hub, 3, GRAY (8, 6) AT_25);
  hub_push_flat (hub, 0, 0, 1);
  hub_push_flat (hub, 3, 0, 1);
  hub_assert_error (hub, "sink_0", "4x2", "sink_3", "8x6", NULL);
}

#define LAUNCH(pad_ops)                                                                     \
  "fkmix name=fuse ops=\"expr:abs(in0-in1)\" sink_1::ops=" pad_ops " ! fakesink name=sink " \
  "videotestsrc num-buffers=3 pattern=white ! " VIDEO (                                     \
      RGB, 4, 1) " ! fuse.sink_0 "                                                          \
                 "videotestsrc num-buffers=3 pattern=red ! " VIDEO (BGRx, 8, 8) " ! fuse.sink_1"

static void test_launch_line (gconstpointer unused)
{
  g_autoptr (GstElement) pipeline = new_pipeline (LAUNCH ("resize:4x1"));
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  g_assert_cmpint (
      gst_element_get_state (pipeline, NULL, NULL, 60 * GST_SECOND), ==, GST_STATE_CHANGE_SUCCESS);
  g_autoptr (GstSample) sample = NULL;
  g_object_get (sink, "last-sample", &sample, NULL);
  ASSERT_BYTES (gst_sample_get_buffer (sample), 0, 255, 255, 0, 255, 255, 0, 255, 255, 0, 255, 255);
  g_assert_cmpstr (play (pipeline), ==, NULL);

  g_autoptr (GstElement) wrong = new_pipeline (LAUNCH ("mull:2"));
  g_autofree char *error = play (wrong);
  assert_contains (error, "sink_1: unknown op");
}

static void test_kept_frames (gconstpointer unused)
{
  g_autoptr (Hub) hub = hub_new ("fkmix", SUM "|history:8|write:chw,uchar", PIXEL, PIXEL, NULL);
  g_object_set (hub->rig.element, "keep-source", TRUE, NULL);
  GstPad *feed = hub->feeds[0];
  g_autoptr (GstQuery) query = query_allocation (feed);
  g_autoptr (GstBufferPool) pool = NULL;
  gst_query_parse_nth_allocation_pool (query, 0, &pool, NULL, NULL, NULL);
  GstStructure *config = gst_buffer_pool_get_config (pool);
  gst_structure_set (config, "min-buffers", G_TYPE_UINT, 1, "max-buffers", G_TYPE_UINT, 1, NULL);
  g_assert_true (
      gst_buffer_pool_set_config (pool, config) && gst_buffer_pool_set_active (pool, TRUE));
  gst_pad_check_reconfigure (feed);

  GstBufferPoolAcquireParams at_once = { .flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT };
  GstBuffer *frame;
  g_assert_cmpint (gst_buffer_pool_acquire_buffer (pool, &frame, &at_once), ==, GST_FLOW_OK);
  gst_buffer_memset (frame, 0, 1, 1);
  hub_push (hub, 0, 0, frame);
  hub_push_flat (hub, 1, 0, 10);
  gst_buffer_unref (hub_pull (hub));
  g_assert_true (gst_pad_check_reconfigure (feed));
  g_assert_cmpuint (count_spared (feed), >=, 8);

  /* A drain gets the frame back, and a copy is repeated. */
  g_autoptr (GstQuery) drain = gst_query_new_drain ();
  gst_pad_peer_query (feed, drain);
  g_assert_cmpint (gst_buffer_pool_acquire_buffer (pool, &frame, &at_once), ==, GST_FLOW_OK);
  gst_buffer_memset (frame, 0, 99, 1);
  gst_buffer_unref (frame);
  hub_send (hub, 0, gst_event_new_eos ());
  hub_push_flat (hub, 1, 1, 20);
  EXPECT_BYTES (hub, 11, 11, 11, 11, 11, 11, 11, 21);
  gst_buffer_pool_set_active (pool, FALSE);
}

int main (int argc, char **argv)
{
  rig_init (&argc, &argv);
  rig_add ("mix/tensors-of-mixed-types", test_tensors_of_mixed_types, NULL);
  rig_add ("mix/a-mask-serves-every-channel", test_mask_over_video, NULL);
  rig_add ("mix/moving-crop-meta-takes-one-kernel", test_moving_crop, NULL);
  rig_add ("mix/a-slower-or-ended-pad-is-repeated", test_slower_pad, NULL);
  rig_add ("mix/frames-are-paired-by-running-time", test_running_time, NULL);
  rig_add ("mix/a-stalled-source-is-repeated", test_stalled_source, NULL);
  rig_add ("mix/an-empty-input-ends-it", test_empty_input, NULL);
  rig_add ("mix/a-seek-forgets-held-frames", test_seek, NULL);
  rig_add ("mix/caps-change-on-one-pad", test_caps_change, NULL);
  rig_add ("mix/values-chains-and-pads-change", test_changes_while_playing, NULL);
  rig_add ("mix/keeps-a-history", test_history, NULL);
  rig_add ("mix/takes-the-regions-of-the-first-pad", test_regions, NULL);
  rig_add ("mix/memory-stays-flat", test_memory_stays_flat, NULL);
  rig_add ("mix/sizes-that-differ-name-the-pads", test_sizes_differ, NULL);
  rig_add ("mix/pad-ops-in-a-launch-line", test_launch_line, NULL);
  rig_add ("mix/asks-for-the-frames-that-it-keeps-and-gives-them-back", test_kept_frames, NULL);
  return rig_run ();
}
