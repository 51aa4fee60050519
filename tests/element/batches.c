/* Tests the batches that one input makes: regions, crops, tiles and history.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fixture.h"

#include <fkfuse/gst.h>

#ifdef FK_HAVE_GST_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#define GRAY_4X2 VIDEO (GRAY8, 4, 2)
#define PIXEL VIDEO (GRAY8, 1, 1)
#define PERIOD (40 * GST_MSECOND)

static GstBuffer *new_frame (void)
{
  GstBuffer *buffer = BUFFER_OF (1, 2, 3, 4, 5, 6, 7, 8);
  GST_BUFFER_PTS (buffer) = GST_SECOND;
  GST_BUFFER_DURATION (buffer) = PERIOD;
  return buffer;
}

static GstBuffer *mark (GstBuffer *buffer, const char *label, guint x, guint y, guint w, guint h)
{
  gst_buffer_add_video_region_of_interest_meta (buffer, label, x, y, w, h);
  return buffer;
}

static FkGeometry *get_geometry (GstBuffer *buffer, guint count)
{
  FkGeometry *geometry = fk_geometry_new (buffer, NULL);
  g_assert_nonnull (geometry);
  g_assert_cmpuint (fk_geometry_get_count (geometry), ==, count);
  return geometry;
}

/* Asserts the region of item @index, and where its top left corner lies in the source. */
static void assert_item (const FkGeometry *geometry, guint index, gint region, double x, double y)
{
  double corner[2] = { 0, 0 };
  g_assert_cmpint (fk_geometry_get_item (geometry, index)->roi_index, ==, region);
  g_assert_true (fk_geometry_map_points (geometry, index, corner, 1, NULL));
  g_assert_cmpfloat_with_epsilon (corner[0], x, 1e-9);
  g_assert_cmpfloat_with_epsilon (corner[1], y, 1e-9);
}

static void test_overflow (gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("rois:1x1,max=2,type=car|write:chw,uchar", GRAY_4X2, NULL);
  GstBuffer *input = mark (mark (new_frame (), "car", 3, 1, 1, 1), "dog", 0, 0, 1, 1);
  mark (mark (input, "car", 1, 0, 0, 1), "car", G_MAXINT, 0, G_MAXUINT, 1);
  mark (mark (input, "car", 1, 0, 1, 1), "car", 2, 1, 1, G_MAXUINT);
  GST_BUFFER_FLAG_SET (input, GST_BUFFER_FLAG_DISCONT);
  g_autoptr (GstBuffer) first = fixture_process (fixture, input);
  g_autoptr (GstBuffer) second = gst_harness_try_pull (fixture->harness);
  g_assert_null (gst_harness_try_pull (fixture->harness));
  ASSERT_BYTES (first, 8, 2);
  ASSERT_BYTES (second, 7, 0);
  g_assert_cmpuint (GST_BUFFER_PTS (first), ==, GST_SECOND);
  g_assert_cmpuint (GST_BUFFER_PTS (second), ==, GST_SECOND);
  g_assert_true (GST_BUFFER_IS_DISCONT (first) && !GST_BUFFER_IS_DISCONT (second));
  g_assert_null (gst_buffer_get_video_region_of_interest_meta (first));

  g_autoptr (FkGeometry) of_first = get_geometry (first, 2);
  g_autoptr (FkGeometry) of_second = get_geometry (second, 1);
  assert_item (of_first, 0, 0, 3, 1);
  assert_item (of_first, 1, 4, 1, 0);
  assert_item (of_second, 0, 5, 2, 1);
}

static void test_thousands (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("rois:1x1,max=1000|write:chw,uchar", GRAY_4X2, NULL);
  gst_buffer_unref (fixture_process (fixture, mark (new_frame (), "a", 0, 0, 4, 2)));
  guint64 n_kernels = count_kernels (fixture->element);
  GstBuffer *input = new_frame ();
  for (guint i = 0; i < 3000; i++)
    mark (input, "a", i % 7 % 4, i % 7 / 4, 1, 1);
  g_assert_cmpint (gst_harness_push (fixture->harness, input), ==, GST_FLOW_OK);
  g_assert_cmpuint (gst_harness_buffers_in_queue (fixture->harness), ==, 3);
  for (guint b = 0; b < 3; b++) {
    guint8 wanted[1000];
    for (guint i = 0; i < 1000; i++)
      wanted[i] = 1 + (b * 1000 + i) % 7;
    g_autoptr (GstBuffer) batch = gst_harness_pull (fixture->harness);
    assert_bytes (batch, wanted, sizeof wanted);
  }
  g_assert_cmpuint (count_kernels (fixture->element), ==, n_kernels);
}

static void test_items_equal_crops (gconstpointer format)
{
  enum {
    WIDTH = 46,
    HEIGHT = 30,
    COUNT = 8,
    ITEM_BYTES = 7 * 5 * 3 * 4
  };
  g_autofree char *caps =
      g_strdup_printf ("video/x-raw,format=%s,width=%d,height=%d,framerate=30/1",
          (const char *) format, WIDTH, HEIGHT);
  g_autoptr (Fixture) fixture = fixture_new ("rois:7x5,max=8|write:chw", caps, NULL);
  g_autoptr (GstBuffer) input = fixture_new_buffer (fixture, 0);
  for (gsize i = 0; i < gst_buffer_get_size (input); i++)
    gst_buffer_memset (input, i, g_test_rand_int (), 1);
  gint boxes[COUNT][4];
  for (guint i = 0; i < COUNT; i++) {
    for (guint k = 0; k < 4; k++)
      boxes[i][k] = g_test_rand_int_range (0, k % 2 ? HEIGHT : WIDTH) + k / 2;
    mark (input, "a", boxes[i][0], boxes[i][1], boxes[i][2], boxes[i][3]);
  }

  g_autoptr (GstBuffer) batch = fixture_process (fixture, gst_buffer_ref (input));
  for (gsize i = 0; i < COUNT; i++) {
    const gint *box = boxes[i];
    g_autofree char *ops = g_strdup_printf ("crop:%d,%d,%d,%d|resize:7x5,antialias=false|write:chw",
        box[0], box[1], MIN (box[2], WIDTH - box[0]), MIN (box[3], HEIGHT - box[1]));
    g_autoptr (Fixture) plain = fixture_new (ops, caps, NULL);
    g_autoptr (GstBuffer) wanted = fixture_process (plain, gst_buffer_ref (input));
    float ours[ITEM_BYTES / 4], theirs[ITEM_BYTES / 4];
    gst_buffer_extract (batch, i * ITEM_BYTES, ours, ITEM_BYTES);
    gst_buffer_extract (wanted, 0, theirs, ITEM_BYTES);
    for (guint k = 0; k < G_N_ELEMENTS (ours); k++) {
      if (!(ABS (ours[k] - theirs[k]) < 0.01))
        g_error ("value %u is %g, but %s gives %g", k, ours[k], ops, theirs[k]);
    }
  }
}

static void test_gap (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("rois:1x1|write:chw", GRAY_4X2, NULL);
  GstBuffer *untimed = BUFFER_OF (1, 2, 3, 4, 5, 6, 7, 8);
  g_assert_cmpint (gst_harness_push (fixture->harness, new_frame ()), ==, GST_FLOW_OK);
  g_assert_cmpint (gst_harness_push (fixture->harness, untimed), ==, GST_FLOW_OK);
  g_assert_null (gst_harness_try_pull (fixture->harness));
  guint n_gaps = 0;
  for (GstEvent *event; (event = gst_harness_try_pull_event (fixture->harness));) {
    GstClockTime time;
    if (GST_EVENT_TYPE (event) == GST_EVENT_GAP) {
      gst_event_parse_gap (event, &time, NULL);
      g_assert_cmpuint (time, ==, GST_SECOND + n_gaps++ * PERIOD);
    }
    gst_event_unref (event);
  }
  g_assert_cmpuint (n_gaps, ==, 2);
}

static void test_zeros (gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("rois:1x1,max=2,empty=zeros|add:1|write:chw,uchar", GRAY_4X2, NULL);
  gst_buffer_unref (fixture_process (fixture, mark (new_frame (), "a", 0, 0, 1, 1)));
  g_autoptr (GstBuffer) batch = fixture_process (fixture, new_frame ());
  ASSERT_BYTES (batch, 0, 0);
  fk_geometry_free (get_geometry (batch, 0));
}

static void test_crop_meta (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("rois:1x1,max=3|write:chw,uchar", GRAY_4X2, NULL);
  GstBuffer *input = mark (mark (new_frame (), "a", 0, 0, 2, 2), "a", 3, 1, 1, 1);
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (mark (input, "a", 1, 0, 2, 1));
  crop->x = crop->width = crop->height = 2;
  g_autoptr (GstBuffer) batch = fixture_process (fixture, input);
  ASSERT_BYTES (batch, 8, 3, 0);
  g_autoptr (FkGeometry) geometry = get_geometry (batch, 2);
  assert_item (geometry, 0, 1, 1, 1);
  assert_item (geometry, 1, 2, 0, 0);
}

static void test_detections (gconstpointer unused)
{
#ifdef FK_HAVE_GST_ANALYTICS
  g_autoptr (Fixture) fixture =
      fixture_new ("rois:1x1,max=4,type=car|write:chw,uchar", GRAY_4X2, NULL);
  GstBuffer *input = mark (new_frame (), "car", 3, 0, 1, 1);
  GstAnalyticsRelationMeta *meta = gst_buffer_add_analytics_relation_meta (input);
  GQuark car = g_quark_from_string ("car"), dog = g_quark_from_string ("dog");
  GstAnalyticsMtd added;
  gst_analytics_relation_meta_add_od_mtd (meta, dog, 2, 0, 1, 1, 1, &added);
  gst_analytics_relation_meta_add_one_cls_mtd (meta, 1, car, &added);
  gst_analytics_relation_meta_add_od_mtd (meta, car, -4, 1, 5, 1, 1, &added);
  g_autoptr (GstBuffer) batch = fixture_process (fixture, mark (input, "car", 1, 1, 1, 1));
  ASSERT_BYTES (batch, 4, 5, 6, 0);
  g_autoptr (FkGeometry) geometry = get_geometry (batch, 3);
  assert_item (geometry, 1, 2, 0, 1);
#else
  g_test_skip ("GStreamer has no analytics library");
#endif
}

#ifndef FK_HAVE_GST_ANALYTICS
static gboolean init_meta (GstMeta *meta, gpointer params, GstBuffer *buffer)
{
  return TRUE;
}

/* As where the plugin was built without a library that the detector has. */
static void test_unreadable_detections (gconstpointer unused)
{
  static const char *tags[] = { NULL };
  static const GstMetaInfo *info;
  if (!info)
    info = gst_meta_register (gst_meta_api_type_register ("GstAnalyticsRelationMetaAPI", tags),
        "GstAnalyticsRelationMeta", sizeof (GstMeta), init_meta, NULL, NULL);
  g_autoptr (Fixture) fixture = fixture_new ("redact:fill", GRAY_4X2, GRAY_4X2);
  GstBuffer *input = new_frame ();

  gst_buffer_add_meta (input, info, NULL);
  fixture_assert_refuses (fixture, input, "analytics detections, which this build cannot read");
}
#endif

static void test_redact (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("redact:fill,fill=9,type=face", GRAY_4X2, GRAY_4X2);
  GstBuffer *input = mark (mark (new_frame (), "face", 1, 1, 2, 7), "car", 0, 0, 1, 1);
  g_autoptr (GstBuffer) hidden = fixture_process (fixture, input);
  ASSERT_BYTES (hidden, 1, 2, 3, 4, 5, 9, 9, 8);
  g_assert_nonnull (gst_buffer_get_video_region_of_interest_meta (hidden));
  g_autoptr (GstBuffer) plain = fixture_process (fixture, new_frame ());
  ASSERT_BYTES (plain, 1, 2, 3, 4, 5, 6, 7, 8);
}

static void test_crops (gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("crops:((2,1,2,1),(0,0,2,1)),size=2x1|write:chw,uchar", GRAY_4X2, NULL);
  g_autoptr (GstBuffer) batch = fixture_process (fixture, mark (new_frame (), "a", 0, 0, 1, 1));
  fixture_assert_caps (fixture, TENSOR ("uint8", "2:1:1:2"));
  ASSERT_BYTES (batch, 7, 8, 1, 2);
  g_autoptr (FkGeometry) geometry = get_geometry (batch, 2);
  assert_item (geometry, 0, 0, 2, 1);
  assert_item (geometry, 1, 1, 0, 0);
}

static void test_tiles (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("tiles:3x1|write:hwc,uchar", GRAY_4X2, NULL);
  g_autoptr (GstBuffer) batch = fixture_process (fixture, new_frame ());
  ASSERT_BYTES (batch, 1, 2, 3, 2, 3, 4, 5, 6, 7, 6, 7, 8);
  g_autoptr (FkGeometry) geometry = get_geometry (batch, 4);
  assert_item (geometry, 3, 3, 1, 1);
}

/* Returns: (nullable): what comes out for a frame whose pixel and whose number are @number */
static GstBuffer *push_numbered (Fixture *fixture, guint8 number)
{
  GstBuffer *input = fixture_new_buffer (fixture, number);
  GST_BUFFER_PTS (input) = number * PERIOD;
  GST_BUFFER_DURATION (input) = PERIOD;
  g_assert_cmpint (gst_harness_push (fixture->harness, input), ==, GST_FLOW_OK);
  return gst_harness_try_pull (fixture->harness);
}

static void test_history_flush (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("history:3|write:chw,uchar", PIXEL, NULL);
  static const guint8 wanted[][3] = { { 1, 1, 1 }, { 1, 1, 2 }, { 1, 2, 3 }, { 2, 3, 4 },
    { 5, 5, 5 }, { 5, 5, 6 } };
  for (guint i = 0; i < G_N_ELEMENTS (wanted); i++) {
    if (i == 2) /* This must not disturb it. */
      gst_harness_push_upstream_event (fixture->harness, gst_event_new_reconfigure ());
    if (i == 4) {
      GstEvent *segment = gst_pad_get_sticky_event (fixture->harness->srcpad, GST_EVENT_SEGMENT, 0);
      gst_harness_push_event (fixture->harness, gst_event_new_flush_start ());
      gst_harness_push_event (fixture->harness, gst_event_new_flush_stop (TRUE));
      gst_harness_push_event (fixture->harness, segment);
    }
    g_autoptr (GstBuffer) batch = push_numbered (fixture, i + 1);
    assert_bytes (batch, wanted[i], 3);
  }
}

static void test_history_sources (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("history:4,step=2,hop=3|write:chw,uchar", PIXEL, NULL);
  g_object_set (fixture->element, "keep-source", TRUE, NULL);
  guint n_batches = 0;
  for (guint8 number = 1; number <= 36; number++) {
    g_autoptr (GstBuffer) batch = push_numbered (fixture, number);
    if (!batch)
      continue;
    n_batches++;
    g_assert_cmpuint (GST_BUFFER_DURATION (batch), ==, 6 * PERIOD);
    g_autoptr (FkGeometry) geometry = get_geometry (batch, 4);
    for (gint i = 0; i < 4; i++) {
      const FkItemGeometry *item = fk_geometry_get_item (geometry, i);
      guint8 wanted = number - 2 * (3 - i);
      g_assert_cmpint (gst_buffer_memcmp (batch, i, &wanted, 1), ==, 0);
      g_assert_cmpint (gst_buffer_memcmp (item->buffer, 0, &wanted, 1), ==, 0);
      g_assert_cmpuint (item->pts, ==, wanted * PERIOD);
    }
  }
  g_assert_cmpuint (n_batches, ==, 5);
  fixture_assert_caps (fixture, TENSOR_OF ("uint8", "1:1:1:4") ",framerate=5/1");
}

static void test_history_hop (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("history:3,step=2,hop=3|write:chw,uchar", PIXEL, NULL);
  for (guint8 number = 1; number <= 8; number++) {
    g_autoptr (GstBuffer) batch = push_numbered (fixture, number);
    g_assert_cmpint (batch != NULL, ==, number == 5);
    if (batch)
      ASSERT_BYTES (batch, 1, 3, 5);
  }
  gst_harness_push_event (fixture->harness, gst_event_new_eos ());
  g_autoptr (GstBuffer) last = gst_harness_try_pull (fixture->harness);
  ASSERT_BYTES (last, 3, 5, 7);
  g_assert_cmpuint (last->pts, ==, 7 * PERIOD);
  g_autoptr (FkGeometry) geometry = get_geometry (last, 3);
  for (guint i = 0; i < 3; i++)
    g_assert_cmpuint (fk_geometry_get_item (geometry, i)->pts, ==, (3 + 2 * i) * PERIOD);
}

/* In subsampled video, odd and even positions take different kernels. */
static void test_history_under_a_moving_crop (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("read:uchar1|resize:1x1|history:3|write:chw,uchar",
      VIDEO (I420, 16, 8) ",colorimetry=1:4:0:0", NULL);
  for (guint8 i = 0; i < 6; i++) {
    GstBuffer *input = fixture_new_buffer (fixture, 128);
    gst_buffer_memset (input, 0, 10 + i, (gsize) 16 * 8);
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (input);
    crop->x = i;
    crop->y = i / 2;
    crop->width = crop->height = 4;
    g_autoptr (GstBuffer) batch = fixture_process (fixture, input);
    ASSERT_BYTES (batch, 10 + MAX (i - 2, 0), 10 + MAX (i - 1, 0), 10 + i);
  }
  g_assert_cmpstr (get_tier (fixture->element), !=, "specialised");
}

static void test_clip (gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("history:2|write:cthw,uchar", VIDEO (RGB, 1, 1), TENSOR ("uint8", "1:1:2:3:1"));
  gst_buffer_unref (fixture_process (fixture, BUFFER_OF (1, 2, 3, 0)));
  GstBuffer *newest = BUFFER_OF (4, 5, 6, 0);
  GST_BUFFER_PTS (newest) = GST_SECOND;
  g_autoptr (GstBuffer) clip = fixture_process (fixture, newest);
  ASSERT_BYTES (clip, 1, 4, 2, 5, 3, 6);
  g_autoptr (FkGeometry) geometry = get_geometry (clip, 1);
  g_assert_cmpuint (fk_geometry_get_item (geometry, 0)->pts, ==, GST_SECOND);

  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (fixture->harness->sinkpad);
  g_autoptr (FkTensor) tensor = fk_tensor_new_from_buffer (clip, caps, NULL);
  const FkTensorInfo *info = fk_tensor_get_info (tensor);
  const gint64 wanted[] = { 1, 3, 2, 1, 1 };
  g_assert_cmpmem (info->shape, info->rank * sizeof (gint64), wanted, sizeof wanted);
}

static void test_wrong_clip (gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("history:2|write:cthw", VIDEO (RGB, 1, 1), TENSOR ("float32", "1:1:4:3:1"));
  fixture_assert_refuses (fixture, BUFFER_OF (1, 2, 3, 0), "1:1:2:3:1");
}

static void test_history_asks_for_sources (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("history:8|write:chw,uchar", PIXEL, NULL);
  GstPad *upstream = fixture->harness->srcpad;
  g_assert_cmpuint (count_spared (upstream), ==, 0);
  gst_pad_check_reconfigure (upstream);
  g_object_set (fixture->element, "keep-source", TRUE, NULL);
  gst_buffer_unref (push_numbered (fixture, 1));
  g_assert_true (gst_pad_check_reconfigure (upstream));
  g_assert_cmpuint (count_spared (upstream), >=, 8);
  gst_buffer_unref (push_numbered (fixture, 2));
  g_assert_false (gst_pad_check_reconfigure (upstream));
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  fixture_add ("regions/more-than-max-give-more-buffers", test_overflow, NULL);
  fixture_add ("regions/thousands-arrive-without-a-compile", test_thousands, NULL);
  fixture_add ("regions/items-equal-crops-of-rgb", test_items_equal_crops, "RGB");
  fixture_add ("regions/items-equal-crops-of-nv12", test_items_equal_crops, "NV12");
  fixture_add ("regions/none-gives-a-gap", test_gap, NULL);
  fixture_add ("regions/none-gives-zeros-on-request", test_zeros, NULL);
  fixture_add ("regions/follow-a-crop-meta", test_crop_meta, NULL);
  fixture_add ("regions/include-analytics-detections", test_detections, NULL);
#ifndef FK_HAVE_GST_ANALYTICS
  fixture_add ("regions/that-cannot-be-read-are-an-error", test_unreadable_detections, NULL);
#endif
  fixture_add ("regions/redact-changes-only-its-own", test_redact, NULL);
  fixture_add ("regions/crops-tell-their-places", test_crops, NULL);
  fixture_add ("regions/tiles-tell-their-places", test_tiles, NULL);
  fixture_add ("history/starts-anew-after-a-flush", test_history_flush, NULL);
  fixture_add ("history/items-name-their-own-frames", test_history_sources, NULL);
  fixture_add ("history/a-hop-waits-for-its-frames-and-sends-the-rest", test_history_hop, NULL);
  fixture_add ("history/outlasts-a-moving-crop", test_history_under_a_moving_crop, NULL);
  fixture_add ("history/a-clip-has-five-dimensions", test_clip, NULL);
  fixture_add ("history/a-clip-of-another-length-is-refused", test_wrong_clip, NULL);
  fixture_add (
      "history/asks-upstream-for-the-frames-that-it-keeps", test_history_asks_for_sources, NULL);
  return fixture_run ();
}
