/* Tests fkmix: its arithmetic, how it pairs frames, and what it refuses.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "aggregator-fixture.h"

#define PIXEL GRAY (1, 1) AT_25
#define SUM "expr:in0+in1"

/* Asserts that the next frame is at @index, and begins with the byte @value. */
static void expect (AggregatorFixture *agg, guint index, guint8 value)
{
  g_autoptr (GstBuffer) frame = aggregator_pull (agg);
  guint8 first;
  gst_buffer_extract (frame, 0, &first, 1);
  g_assert_cmpuint (first, ==, value);
  g_assert_cmpuint (frame->pts, ==, index * FRAME_TIME);
}

static void push_pair (AggregatorFixture *agg, guint index, guint8 first, guint8 second)
{
  aggregator_push_flat (agg, 0, index, first);
  aggregator_push_flat (agg, 1, index, second);
}

static void set_pad_ops (AggregatorFixture *agg, const char *property, const char *ops)
{
  gst_child_proxy_set (GST_CHILD_PROXY (agg->fixture.element), property, ops, NULL);
}

static void test_tensors_of_mixed_types (gconstpointer unused)
{
  const gint32 a[] = { 10, -7, 100000, 0, 3, 1 << 20 }, c[] = { 4, 9, -5, 0, 3, 1 };
  const float b[] = { 0.5f, 2, -1.25f, 7, 9, 0.25f };
  g_autoptr (AggregatorFixture) agg =
      aggregator_new ("fkmix", "expr:(in0-in2)*in1|write:chw", TENSOR ("int32", "3:2:1:1"),
          TENSOR ("float32", "3:2:1:1"), TENSOR ("int32", "3:2:1:1"), NULL);
  aggregator_push (agg, 0, 0, new_buffer (a, sizeof a));
  aggregator_push (agg, 1, 0, new_buffer (b, sizeof b));
  aggregator_push (agg, 2, 0, new_buffer (c, sizeof c));

  float wanted[6];
  for (guint i = 0; i < 6; i++)
    wanted[i % 3 * 2 + i / 3] = (float) (a[i] - c[i]) * b[i];
  g_autoptr (GstBuffer) result = aggregator_pull (agg);
  assert_bytes (result, wanted, sizeof wanted);
  fixture_assert_caps (&agg->fixture, TENSOR ("float32", "2:1:3:1"));
  g_assert_cmpuint (get_count (agg->fixture.element, "launches"), ==, 1);
}

static void test_moving_crop (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkmix", SUM, GRAY (4, 1) AT_25, PIXEL, NULL);
  for (guint x = 0; x < 4; x++) {
    GstBuffer *row = BUFFER_OF (10, 20, 30, 40);
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (row);
    crop->x = x;
    crop->y = 0;
    crop->width = crop->height = 1;
    aggregator_push (agg, 0, x, row);
    aggregator_push_flat (agg, 1, x, 1);
    expect (agg, x, 10 * x + 11);
  }
  g_assert_cmpuint (count_kernels (agg->fixture.element), ==, 1);
}

static void test_first_input_stays_yuv (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg =
      aggregator_new ("fkmix", "expr:in0|sharpen:0", VIDEO (Y444, 4, 1) AT_25, NULL);
  aggregator_push (agg, 0, 0, BUFFER_OF (0, 255, 0, 255, 16, 240, 16, 240, 240, 16, 240, 16));
  g_autoptr (GstBuffer) frame = aggregator_pull (agg);
  ASSERT_BYTES (frame, 0, 255, 0, 255, 16, 240, 16, 240, 240, 16, 240, 16);
}

static void test_classes (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new (
      "fkmix", "expr:in0|resize:4x1|write:hwc,uchar", TENSOR ("uint8", "3:2:1:1"), NULL);
  set_pad_ops (agg, "sink_0::ops", "argmax|mul:50");
  aggregator_push (agg, 0, 0, BUFFER_OF (9, 0, 0, 0, 0, 9));
  g_autoptr (GstBuffer) classes = aggregator_pull (agg);
  ASSERT_BYTES (classes, 0, 0, 100, 100);
}

static void test_side_that_a_pad_derives (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new_stopped ("fkmix", "expr:in0", FALSE);
  g_assert_true (aggregator_start (agg, "video/x-raw,format=RGB"));
  aggregator_add (agg, 0, VIDEO (I420, 64, 36) AT_25);
  set_pad_ops (agg, "sink_0::ops", "resize:height=30");
  aggregator_push_flat (agg, 0, 0, 128);
  gst_buffer_unref (aggregator_pull (agg));
  fixture_assert_caps (&agg->fixture, "video/x-raw,width=53,height=30");
}

static void test_mask_over_video (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkmix", "expr:mix(in0,200,in1)",
      "video/x-raw,format=BGRx,width=2,height=1" AT_25, TENSOR_OF ("float32", "4:1:1:1") AT_25,
      NULL);
  set_pad_ops (agg, "sink_1::ops", "read:chw|resize:2x1,nearest");
  aggregator_push (agg, 0, 0, BUFFER_OF (10, 20, 30, 0, 40, 60, 80, 0));
  aggregator_push (agg, 1, 0, new_buffer ((float[]){ 9, 0, 9, 0.5f }, 16));
  g_autoptr (GstBuffer) result = aggregator_pull (agg);
  fixture_assert_caps (&agg->fixture, "video/x-raw,format=BGRx,width=2,height=1" AT_25);
  ASSERT_BYTES (result, 10, 20, 30, 255, 120, 130, 140, 255);
  g_assert_cmpuint (get_count (agg->fixture.element, "passes"), ==, 1);
}

/* SDR's white is 75% in HLG, which is 191 of 255. A mask keeps its numbers. */
static void test_colours (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkmix", "expr:in0.r,in1.g,in2",
      "video/x-raw,format=RGBx,width=1,height=1,colorimetry=1:1:15:7" AT_25,
      "video/x-raw,format=RGBx,width=1,height=1" AT_25, PIXEL, NULL);
  push_pair (agg, 0, 100, 255);
  aggregator_push_flat (agg, 2, 0, 255);
  g_autoptr (GstBuffer) result = aggregator_pull (agg);
  fixture_assert_caps (&agg->fixture, "video/x-raw,format=RGBx,colorimetry=1:1:15:7");
  ASSERT_BYTES (result, 100, 191, 255, 255);
}

static void test_slower_pad (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg =
      aggregator_new ("fkmix", SUM, GRAY (1, 1) ",framerate=25/2", PIXEL, NULL);
  for (guint8 i = 0; i < 6; i++)
    aggregator_push_flat (agg, 1, i, i);
  aggregator_push_flat (agg, 0, 0, 10);
  aggregator_push_flat (agg, 0, 2, 20);
  aggregator_send (agg, 0, gst_event_new_eos ());
  for (guint8 i = 0; i < 6; i++)
    expect (agg, i, i + (i < 2 ? 10 : 20));
  fixture_assert_caps (&agg->fixture, PIXEL);
  aggregator_finish (agg);
}

static void test_running_time (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkmix", SUM, PIXEL, PIXEL, NULL);
  GstSegment later;
  gst_segment_init (&later, GST_FORMAT_TIME);
  later.start = 100 * FRAME_TIME;
  aggregator_send (agg, 1, gst_event_new_segment (&later));
  for (guint8 i = 0; i < 3; i++)
    aggregator_push_flat (agg, 0, i, i);
  aggregator_push_flat (agg, 1, 101, 10);
  aggregator_push_flat (agg, 1, 102, 20);
  expect (agg, 0, 10);
  expect (agg, 1, 11);
  expect (agg, 2, 22);
  aggregator_finish (agg);
}

static void test_stalled_source (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new_stopped ("fkmix", SUM, TRUE);
  g_assert_true (aggregator_start (agg, NULL));
  aggregator_add (agg, 0, PIXEL);
  aggregator_add (agg, 1, PIXEL);
  aggregator_push_flat (agg, 0, 0, 99);
  aggregator_time_out (agg);
  expect (agg, 0, 99);
  g_autoptr (GstMessage) warning =
      gst_bus_timed_pop_filtered (agg->fixture.bus, 60 * GST_SECOND, GST_MESSAGE_WARNING);
  gst_bus_post (agg->fixture.bus, g_steal_pointer (&warning));
  fixture_assert_message (&agg->fixture, GST_MESSAGE_WARNING, "sink_1 has had no frame");

  push_pair (agg, 1, 1, 10);
  expect (agg, 1, 11);
  aggregator_push_flat (agg, 0, 2, 2);
  aggregator_time_out (agg);
  expect (agg, 2, 12);
  /* A late frame makes no output of its own, and serves from then on. */
  aggregator_push_flat (agg, 1, 1.5, 20);
  aggregator_push_flat (agg, 0, 3, 3);
  aggregator_send (agg, 1, gst_event_new_eos ());
  expect (agg, 3, 23);
  aggregator_finish (agg);
}

static void test_empty_input (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkmix", SUM, PIXEL, PIXEL, NULL);
  aggregator_push_flat (agg, 0, 0, 1);
  aggregator_send (agg, 1, gst_event_new_eos ());
  expect (agg, 0, 1);
  aggregator_push_flat (agg, 0, 1, 2);
  expect (agg, 1, 2);
  aggregator_finish (agg);
  fixture_assert_message (
      &agg->fixture, GST_MESSAGE_WARNING, "sink_1 ended before its first frame");
}

static void test_seek (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkmix", SUM, PIXEL, PIXEL, NULL);
  push_pair (agg, 9, 1, 10);
  expect (agg, 9, 11);
  aggregator_seek (agg, 4);
  aggregator_push_flat (agg, 0, 4, 2);
  aggregator_push_flat (agg, 1, 5, 20);
  expect (agg, 4, 22);
  g_assert_cmpuint (count_kernels (agg->fixture.element), ==, 1);
}

static void test_caps_change (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkmix", SUM, PIXEL, PIXEL, NULL);
  set_pad_ops (agg, "sink_1::ops", "resize:1x1");
  push_pair (agg, 0, 1, 10);
  expect (agg, 0, 11);
  /* The held frame keeps its own caps. */
  aggregator_set_caps (agg, 1, "video/x-raw,format=GRAY16_LE,width=8,height=8" AT_25);
  aggregator_push_flat (agg, 0, 1, 2);
  push_pair (agg, 2, 3, 20);
  expect (agg, 1, 12);
  expect (agg, 2, 23);
}

static void test_changes_while_playing (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkmix", SUM "+@p0", PIXEL, PIXEL, NULL);
  GstElement *element = agg->fixture.element;
  set_pad_ops (agg, "sink_1::ops", "mul:@p1");
  push_pair (agg, 0, 1, 10);
  expect (agg, 0, 1);
  g_object_set (element, "p0", 100., "p1", 2., NULL);
  push_pair (agg, 1, 1, 10);
  expect (agg, 1, 121);
  g_assert_cmpuint (count_kernels (element), ==, 1);

  set_pad_ops (agg, "sink_1::ops", "resize:5x5");
  fixture_assert_message (&agg->fixture, GST_MESSAGE_WARNING, "the old chain runs on");
  set_pad_ops (agg, "sink_1::ops", "mul:3");
  push_pair (agg, 2, 1, 10);
  expect (agg, 2, 131);
  g_assert_cmpuint (count_kernels (element), ==, 1);

  aggregator_add (agg, 4, PIXEL);
  g_object_set (element, "ops", "expr:in4-in0", NULL);
  aggregator_remove (agg, 1);
  aggregator_push_flat (agg, 0, 3, 1);
  aggregator_push_flat (agg, 4, 3, 50);
  expect (agg, 3, 49);
  aggregator_remove (agg, 4);
  aggregator_push_flat (agg, 0, 4, 1);
  expect (agg, 4, 0);
  aggregator_add (agg, 4, PIXEL);
  aggregator_push_flat (agg, 0, 5, 1);
  aggregator_push_flat (agg, 4, 5, 8);
  expect (agg, 5, 7);
  fixture_assert_message (&agg->fixture, GST_MESSAGE_WARNING, "sink_4 was released");
}

static void test_name_without_a_pad (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkmix", "expr:in0+in4", PIXEL, NULL);
  aggregator_push_flat (agg, 0, 0, 1);
  aggregator_assert_error (agg, "in4", NULL);
}

#define EXPECT_BYTES(agg, ...)                            \
  G_STMT_START                                            \
  {                                                       \
    g_autoptr (GstBuffer) tensor = aggregator_pull (agg); \
    ASSERT_BYTES (tensor, __VA_ARGS__);                   \
  }                                                       \
  G_STMT_END

static void test_history (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg =
      aggregator_new ("fkmix", SUM "|history:2|write:chw,uchar", PIXEL, PIXEL, NULL);
  push_pair (agg, 0, 1, 10);
  EXPECT_BYTES (agg, 11, 11);
  push_pair (agg, 1, 2, 20);
  EXPECT_BYTES (agg, 11, 22);
  aggregator_seek (agg, 0);
  push_pair (agg, 0, 3, 30);
  EXPECT_BYTES (agg, 33, 33);
}

static void test_last_clip (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg =
      aggregator_new ("fkmix", SUM "|history:2,hop=2|write:cthw,uchar", PIXEL, PIXEL, NULL);
  for (guint8 i = 0; i < 3; i++)
    push_pair (agg, i, i, 10);
  aggregator_send (agg, 0, gst_event_new_eos ());
  aggregator_send (agg, 1, gst_event_new_eos ());
  EXPECT_BYTES (agg, 10, 11);
  EXPECT_BYTES (agg, 11, 12);
  aggregator_finish (agg);
}

static void test_regions (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new (
      "fkmix", SUM "|rois:1x1,max=2|write:chw,uchar", GRAY (4, 1) AT_25, GRAY (4, 1) AT_25, NULL);
  GstBuffer *frame = BUFFER_OF (1, 2, 3, 4);
  for (guint x = 3; x > 0; x--)
    gst_buffer_add_video_region_of_interest_meta (frame, "dot", x, 0, 1, 1);
  aggregator_push (agg, 0, 0, frame);
  aggregator_push (agg, 1, 0, BUFFER_OF (10, 20, 30, 40));
  EXPECT_BYTES (agg, 44, 33);
  EXPECT_BYTES (agg, 22, 0);
  push_pair (agg, 1, 1, 1);
  gst_event_unref (aggregator_await_event (agg, GST_EVENT_GAP));
}

static void test_memory_stays_flat (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkmix", SUM, PIXEL, PIXEL, NULL);
  guint64 allocations = 0;
  for (guint8 i = 0; i < 60; i++) {
    push_pair (agg, i, i, 100);
    expect (agg, i, 100 + i);
    allocations = i == 5 ? get_count (agg->fixture.element, "allocations") : allocations;
  }
  g_assert_cmpuint (get_count (agg->fixture.element, "allocations"), ==, allocations);
}

static void test_sizes_differ (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg =
      aggregator_new ("fkmix", "expr:in0+in3", GRAY (4, 2) AT_25, NULL);
  aggregator_add (agg, 3, GRAY (8, 6) AT_25);
  aggregator_push_flat (agg, 0, 0, 1);
  aggregator_push_flat (agg, 3, 0, 1);
  aggregator_assert_error (agg, "sink_0", "4x2", "sink_3", "8x6", NULL);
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
  g_autoptr (AggregatorFixture) agg =
      aggregator_new ("fkmix", SUM "|history:8|write:chw,uchar", PIXEL, PIXEL, NULL);
  g_object_set (agg->fixture.element, "keep-source", TRUE, NULL);
  GstPad *feed = agg->feeds[0];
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
  aggregator_push (agg, 0, 0, frame);
  aggregator_push_flat (agg, 1, 0, 10);
  gst_buffer_unref (aggregator_pull (agg));
  g_assert_true (gst_pad_check_reconfigure (feed));
  g_assert_cmpuint (count_spared (feed), >=, 8);

  /* A drain gets the frame back, and a copy is repeated. */
  g_autoptr (GstQuery) drain = gst_query_new_drain ();
  gst_pad_peer_query (feed, drain);
  g_assert_cmpint (gst_buffer_pool_acquire_buffer (pool, &frame, &at_once), ==, GST_FLOW_OK);
  gst_buffer_memset (frame, 0, 99, 1);
  gst_buffer_unref (frame);
  aggregator_send (agg, 0, gst_event_new_eos ());
  aggregator_push_flat (agg, 1, 1, 20);
  EXPECT_BYTES (agg, 11, 11, 11, 11, 11, 11, 11, 21);
  gst_buffer_pool_set_active (pool, FALSE);
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  fixture_add ("mix/tensors-of-mixed-types", test_tensors_of_mixed_types, NULL);
  fixture_add ("mix/a-mask-serves-every-channel", test_mask_over_video, NULL);
  fixture_add ("mix/inputs-get-the-output's-colours", test_colours, NULL);
  fixture_add ("mix/the-first-input-alone-stays-yuv", test_first_input_stays_yuv, NULL);
  fixture_add ("mix/a-resize-invents-no-class", test_classes, NULL);
  fixture_add (
      "mix/a-pad-derives-a-side-for-the-output's-format", test_side_that_a_pad_derives, NULL);
  fixture_add ("mix/moving-crop-meta-takes-one-kernel", test_moving_crop, NULL);
  fixture_add ("mix/a-slower-or-ended-pad-is-repeated", test_slower_pad, NULL);
  fixture_add ("mix/frames-are-paired-by-running-time", test_running_time, NULL);
  fixture_add ("mix/a-stalled-source-is-repeated", test_stalled_source, NULL);
  fixture_add ("mix/an-empty-input-is-zeros", test_empty_input, NULL);
  fixture_add ("mix/a-seek-forgets-held-frames", test_seek, NULL);
  fixture_add ("mix/caps-change-on-one-pad", test_caps_change, NULL);
  fixture_add ("mix/values-chains-and-pads-change", test_changes_while_playing, NULL);
  fixture_add ("mix/a-name-that-never-had-a-pad-is-an-error", test_name_without_a_pad, NULL);
  fixture_add ("mix/keeps-a-history", test_history, NULL);
  fixture_add ("mix/ends-with-the-frames-that-are-left", test_last_clip, NULL);
  fixture_add ("mix/takes-the-regions-of-the-first-pad", test_regions, NULL);
  fixture_add ("mix/memory-stays-flat", test_memory_stays_flat, NULL);
  fixture_add ("mix/sizes-that-differ-name-the-pads", test_sizes_differ, NULL);
  fixture_add ("mix/pad-ops-in-a-launch-line", test_launch_line, NULL);
  fixture_add ("mix/asks-for-the-frames-that-it-keeps-and-gives-them-back", test_kept_frames, NULL);
  return fixture_run ();
}
