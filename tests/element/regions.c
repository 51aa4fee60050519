/* Tests key points and angles in metas, overlay compositions, and masks that go back in fkmix.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "aggregator-fixture.h"

#ifdef FK_HAVE_GST_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#define WIDE VIDEO (GRAY8, 40, 20)
#define FEATURE GST_CAPS_FEATURE_META_GST_VIDEO_OVERLAY_COMPOSITION

static GstBuffer *with_region (GstBuffer *buffer, guint x, guint y, const char *detail)
{
  GstVideoRegionOfInterestMeta *meta =
      gst_buffer_add_video_region_of_interest_meta (buffer, "face", x, y, 8, 4);
  if (detail)
    gst_video_region_of_interest_meta_add_param (meta, gst_structure_from_string (detail, NULL));
  return buffer;
}

static void assert_numbers (
    const GstStructure *fields, const char *name, const double *wanted, guint count)
{
  const GValue *array = gst_structure_get_value (fields, name);

  g_assert_cmpuint (gst_value_array_get_size (array), ==, count);
  for (guint i = 0; i < count; i++) {
    GValue number = G_VALUE_INIT;
    g_value_transform (gst_value_array_get_value (array, i), g_value_init (&number, G_TYPE_DOUBLE));
    g_assert_cmpfloat_with_epsilon (g_value_get_double (&number), wanted[i], 1e-5);
  }
}

#define ASSERT_NUMBERS(fields, name, ...)                        \
  assert_numbers (fields, name, (const double[]){ __VA_ARGS__ }, \
      sizeof (double[]){ __VA_ARGS__ } / sizeof (double))

static void test_details_make_items (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("rois:4x2,max=3|write:chw", WIDE, NULL);
  GstBuffer *input = with_region (fixture_new_buffer (fixture, 0), 10, 8, "detection,angle=90");
  with_region (input, 0, 0, "detection,corners=<<9,3>,<1,3>,<1,7>,<9,7>>");
  with_region (input, 0, 0, "detection,to-source=(float){1,0,7,0,3,5,0,0,1}");
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (input);
  *crop = (GstVideoCropMeta){ crop->meta, 2, 1, 30, 18 };

  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  ASSERT_NUMBERS (get_geometry_fields (output), "to-source", 0, -2, 14, 2, 0, 5, 0, 0, 1, -2, 0, 7,
      0, 2, 2, 0, 0, 1, 1, 0, 5, 0, 3, 4, 0, 0, 1);
}

static void test_alignment_warns_once (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("rois:4x4,align=(0,0,2,0)|write:chw", WIDE, NULL);

  for (guint i = 0; i < 2; i++) {
    GstBuffer *input = with_region (fixture_new_buffer (fixture, 0), 1, 1, NULL);
    g_autoptr (GstBuffer) output = fixture_process (
        fixture, with_region (input, 0, 0, "detection,points=<10.0,5.0,16.0,5.0>"));
    ASSERT_NUMBERS (get_geometry_fields (output), "roi-index", 1);
    ASSERT_NUMBERS (get_geometry_fields (output), "to-source", 3, 0, 9, 0, 3, 4, 0, 0, 1);
    fixture_assert_message (fixture, GST_MESSAGE_WARNING, i ? NULL : "0 key points");
  }
}

static void test_used_width (gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("rois:32x2,fit=letterbox,align=topleft|write:chw", WIDE, NULL);
  g_autoptr (GstBuffer) output =
      fixture_process (fixture, with_region (fixture_new_buffer (fixture, 0), 1, 1, NULL));

  ASSERT_NUMBERS (get_geometry_fields (output), "used-width", 4);
  ASSERT_NUMBERS (get_geometry_fields (output), "used-height", 2);
}

/* A position x, y comes to lie at 40 - 2y, x. */
static void test_details_follow_geometry (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("resize:40x40|rotate:90", WIDE, NULL);
  g_autoptr (GstBuffer) output = fixture_process (fixture,
      with_region (fixture_new_buffer (fixture, 0), 10, 8,
          "detection,confidence=0.5,angle=90,points=<11,9,50,1>,to-source=<1,0,7,0,3,5,0,0,1>"));
  GstVideoRegionOfInterestMeta *meta = gst_buffer_get_video_region_of_interest_meta (output);
  const GstStructure *detail = gst_video_region_of_interest_meta_get_param (meta, "detection");

  g_assert_cmpmem (&meta->x, 4 * sizeof (guint), ((guint[]){ 12, 12, 16, 4 }), 4 * sizeof (guint));
  g_assert_true (gst_structure_has_field (detail, "confidence"));
  g_assert_false (gst_structure_has_field (detail, "angle"));
  ASSERT_NUMBERS (detail, "points", 22, 11, 38, 50);
  ASSERT_NUMBERS (detail, "corners", 28, 16, 12, 16, 12, 12, 28, 12);
  ASSERT_NUMBERS (detail, "to-source", 0, -6, 30, 1, 0, 7, 0, 0, 1);
}

#if defined(FK_HAVE_GST_ANALYTICS) && GST_CHECK_VERSION(1, 26, 0)
static void add_detection (GstBuffer *buffer, gint x, gint y, float radians)
{
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta (buffer)
      ?: gst_buffer_add_analytics_relation_meta (buffer);
  gst_analytics_relation_meta_add_oriented_od_mtd (
      meta, g_quark_from_string ("face"), x, y, 8, 4, radians, 1, NULL);
}

static void test_turned_detections (gconstpointer unused)
{
  g_autoptr (Fixture) mirror = fixture_new ("flip:v", WIDE, NULL);
  g_autoptr (Fixture) cutter = fixture_new ("rois:4x2|write:chw", WIDE, NULL);
  GstBuffer *input = fixture_new_buffer (mirror, 0);
  GstAnalyticsODMtd detection;
  gint box[4];
  float radians;

  add_detection (input, 10, 4, 0.5f);
  g_autoptr (GstBuffer) mirrored = fixture_process (mirror, input);
  g_assert_true (
      gst_analytics_relation_meta_iterate (gst_buffer_get_analytics_relation_meta (mirrored),
          &(gpointer){ NULL }, GST_ANALYTICS_MTD_TYPE_ANY, &detection));
  gst_analytics_od_mtd_get_oriented_location (
      &detection, box, box + 1, box + 2, box + 3, &radians, NULL);
  g_assert_cmpmem (box, sizeof box, ((gint[]){ 10, 12, 8, 4 }), sizeof box);
  g_assert_cmpfloat_with_epsilon (radians, -0.5, 1e-6);

  /* Each of the first two regions is there in both ways. */
  input = with_region (fixture_new_buffer (cutter, 0), 1, 2, NULL);
  with_region (input, 20, 5, "detection,corners=<26,3,26,11,22,11,22,3>");
  add_detection (input, 1, 2, 0);
  add_detection (input, 20, 5, G_PI_2);
  add_detection (input, 10, 8, G_PI_2);
  g_autoptr (GstBuffer) items = fixture_process (cutter, input);
  ASSERT_NUMBERS (get_geometry_fields (items), "to-source", 2, 0, 1, 0, 2, 2, 0, 0, 1, 0, -2, 26, 2,
      0, 3, 0, 0, 1, 0, -2, 16, 2, 0, 6, 0, 0, 1);
}
#endif

/* Returns: one rectangle of a premultiplied, half transparent white, shown at twice its size */
static GstVideoOverlayComposition *new_composition (gint x)
{
  g_autoptr (GstBuffer) pixels =
      BUFFER_OF (128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 128);
  gst_buffer_add_video_meta (pixels, 0, GST_VIDEO_OVERLAY_COMPOSITION_FORMAT_RGB, 2, 2);
  GstVideoOverlayRectangle *rectangle = gst_video_overlay_rectangle_new_raw (
      pixels, x, 2, 4, 4, GST_VIDEO_OVERLAY_FORMAT_FLAG_PREMULTIPLIED_ALPHA);
  GstVideoOverlayComposition *composition = gst_video_overlay_composition_new (rectangle);

  gst_video_overlay_rectangle_unref (rectangle);
  return composition;
}

/* The frame was of the level 50, in rows of @width. */
static void assert_burnt (GstBuffer *buffer, gint width, gint left)
{
  for (gint i = 0; i < 8 * width; i++) {
    gboolean is_covered =
        i / width >= 2 && i / width < 6 && i % width >= left && i % width < left + 4;
    guint8 level;
    gst_buffer_extract (buffer, (gsize) i, &level, 1);
    g_assert_cmpuint (level, ==, is_covered ? 153 : 50);
  }
  g_assert_null (gst_buffer_get_video_overlay_composition_meta (buffer));
}

static void test_new_content_compiles_nothing (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("burn", WIDE, NULL);

  for (gint x = -2; x < 50; x += 10) {
    GstBuffer *input = fixture_new_buffer (fixture, 50);
    GstVideoOverlayComposition *composition = new_composition (x);
    if (x < 40)
      gst_buffer_add_video_overlay_composition_meta (input, composition);
    gst_video_overlay_composition_unref (composition);
    g_autoptr (GstBuffer) output = fixture_process (fixture, input);
    assert_burnt (output, 40, x);
  }
  g_assert_cmpuint (count_kernels (fixture->element), ==, 1);
}

static gboolean offers_feature (GstPad *pad)
{
  g_autoptr (GstCaps) wanted = gst_caps_from_string ("video/x-raw(" FEATURE ")");
  g_autoptr (GstCaps) caps = gst_pad_query_caps (pad, wanted);
  return !gst_caps_is_empty (caps);
}

static void test_only_burn_offers_the_feature (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("invert", WIDE, NULL);
  g_autoptr (AggregatorFixture) mix =
      aggregator_new ("fkmix", "expr:in0+in1|burn", WIDE, WIDE, NULL);
  GstPad *feed = fixture->harness->srcpad;

  for (guint burns = 0; burns < 2; burns++) {
    fixture_process_flat (fixture, 0);
    g_autoptr (GstQuery) query = query_allocation (feed);
    g_assert_cmpint (offers_feature (GST_PAD_PEER (feed)), ==, burns);
    g_assert_cmpint (
        gst_query_find_allocation_meta (query, GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE, NULL),
        ==, burns);
    g_assert_true (!burns || gst_pad_check_reconfigure (feed));
    gst_pad_check_reconfigure (feed);
    g_object_set (fixture->element, "ops", "burn|invert", NULL);
  }
  g_assert_true (offers_feature (GST_PAD_PEER (mix->feeds[0])));
  g_assert_false (offers_feature (GST_PAD_PEER (mix->feeds[1])));
}

static GstVideoOverlayComposition *draw (GstElement *overlay, GstSample *sample, gpointer unused)
{
  return new_composition (6);
}

static void check_frame (GstElement *sink, GstBuffer *buffer, GstPad *pad, gpointer count)
{
  assert_burnt (buffer, 64, 6);
  (*(guint *) count)++;
}

static GstPadProbeReturn expect_meta (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  g_assert_nonnull (
      gst_buffer_get_video_overlay_composition_meta (GST_PAD_PROBE_INFO_BUFFER (info)));
  return GST_PAD_PROBE_OK;
}

/* @middle leads from gray frames to the sink, through a stock overlay. */
static void test_stock_overlay (gconstpointer middle)
{
  if (!gst_registry_check_feature_version (gst_registry_get (), "overlaycomposition", 1, 20, 0)) {
    g_test_skip ("GStreamer has no overlaycomposition");
    return;
  }
  if (strstr (middle, "cuda") && !fixture_has_cuda_memory ())
    return;
  g_autoptr (GstElement) pipeline =
      new_pipeline ("videotestsrc num-buffers=3 pattern=solid-color foreground-color=0xff323232 ! "
                    "video/x-raw,format=RGBP,width=64,height=48 ! "
                    "%s ! fakesink name=sink signal-handoffs=true",
          (const char *) middle);
  g_autoptr (GstElement) overlay = gst_bin_get_by_name (GST_BIN (pipeline), "overlay");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  guint count = 0;

  g_signal_connect (overlay, "draw", G_CALLBACK (draw), NULL);
  g_signal_connect (sink, "handoff", G_CALLBACK (check_frame), &count);
  gst_pad_add_probe (overlay->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, expect_meta, NULL, NULL);
  g_autofree char *error = play (pipeline);
  g_assert_cmpstr (error, ==, NULL);
  g_assert_cmpuint (count, ==, 3);
}

/* The frame's four rows become the middle two of the model's input, and one of its mask. */
static void test_mask_goes_back (gconstpointer unused)
{
  g_autoptr (Fixture) model =
      fixture_new ("letterbox:4x6|write:hwc,uchar", GRAY (8, 4) AT_25, NULL);
  g_autoptr (GstBuffer) seen = fixture_process (model, fixture_new_buffer (model, 0));
  g_autoptr (AggregatorFixture) mix = aggregator_new (
      "fkmix", "expr:in0+in1", GRAY (8, 4) AT_25, TENSOR_OF ("uint8", "1:2:3:1") AT_25, NULL);
  GstBuffer *mask = BUFFER_OF (255, 255, 0, 240, 255, 255);

  gst_buffer_copy_into (mask, seen, GST_BUFFER_COPY_META, 0, -1);
  aggregator_push_flat (mix, 0, 0, 1);
  aggregator_push (mix, 1, 0, mask);
  g_autoptr (GstBuffer) output = aggregator_pull (mix);
  for (gsize y = 0; y < 4; y++)
    g_assert_cmpint (
        gst_buffer_memcmp (output, 8 * y, (guint8[]){ 1, 1, 31, 91, 151, 211, 241, 241 }, 8), ==,
        0);
  aggregator_finish (mix);
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  fixture_add ("regions/details-make-items", test_details_make_items, NULL);
  fixture_add ("regions/alignment-warns-once", test_alignment_warns_once, NULL);
  fixture_add ("regions/used-width", test_used_width, NULL);
  fixture_add ("regions/details-follow-geometry", test_details_follow_geometry, NULL);
#if defined(FK_HAVE_GST_ANALYTICS) && GST_CHECK_VERSION(1, 26, 0)
  fixture_add ("regions/turned-detections", test_turned_detections, NULL);
#endif
  fixture_add ("burn/new-content-compiles-nothing", test_new_content_compiles_nothing, NULL);
  fixture_add ("burn/only-burn-offers-the-feature", test_only_burn_offers_the_feature, NULL);
  fixture_add ("burn/stock-overlay", test_stock_overlay,
      "overlaycomposition name=overlay ! fkfuse name=fuse ops=burn");
  fixture_add ("burn/stock-overlay-in-a-batch", test_stock_overlay,
      "overlaycomposition name=overlay ! fkbatch name=fuse ops=burn|write:chw,uchar");
  fixture_add_gpu ("burn/stock-overlay-in-cuda-memory", test_stock_overlay,
      "cudaupload ! video/x-raw(memory:CUDAMemory) ! overlaycomposition name=overlay ! fkfuse "
      "name=fuse ops=burn ! video/x-raw");
  fixture_add ("fkmix/mask-goes-back", test_mask_goes_back, NULL);
  return fixture_run ();
}
