/* Tests that no frame after the first waits for a compiler, and that what persists is compiled.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "aggregator-fixture.h"

#define PATIENCE_US (60 * G_TIME_SPAN_SECOND)

static void set_size (Fixture *fixture, guint width, guint height)
{
  g_autofree char *caps =
      g_strdup_printf ("video/x-raw,format=GRAY8,width=%u,height=%u,framerate=30/1", width, height);
  gst_harness_set_src_caps_str (fixture->harness, caps);
}

/* Pushes frames of 10 until @tier runs. Each must come out as @wanted. */
static void await_tier (Fixture *fixture, const char *tier, guint8 wanted)
{
  gint64 deadline = g_get_monotonic_time () + PATIENCE_US;
  do {
    g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, wanted);
    g_assert_cmpint (g_get_monotonic_time (), <, deadline);
    g_usleep (2000);
  } while (!g_str_equal (get_tier (fixture->element), tier));
}

static void test_sizes (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("resize:8x6|add:5", VIDEO (GRAY8, 40, 30), NULL);
  g_assert_cmpstr (get_tier (fixture->element), ==, "specialised");
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 15);

  set_size (fixture, 44, 30);
  g_assert_cmpstr (get_tier (fixture->element), ==, "interpreted");
  g_assert_cmpuint (count_kernels (fixture->element), ==, 1);
  for (guint i = 0; i < 100; i++) {
    set_size (fixture, 45 + i, 31 + i % 7);
    for (guint repeat = 0; repeat < 3; repeat++)
      g_assert_cmpuint (fixture_process_flat (fixture, (guint8) i), ==, i + 5);
  }
  g_assert_cmpuint (count_kernels (fixture->element), <=, 3);
  await_tier (fixture, "specialised", 15);
  g_assert_cmpuint (count_kernels (fixture->element), <=, 4);
  fixture_assert_message (fixture, GST_MESSAGE_WARNING, NULL);
}

static void test_new_chain (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("add:1", VIDEO (GRAY8, 40, 30), NULL);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 11);

  g_object_set (fixture->element, "ops", "blur:5|mul:@p0", "p0", 3., NULL);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 30);
  g_assert_cmpstr (get_tier (fixture->element), ==, "interpreted");
  g_assert_cmpuint (count_kernels (fixture->element), ==, 1);
  await_tier (fixture, "specialised", 30);
  g_assert_cmpuint (count_kernels (fixture->element), ==, 2);
}

static void test_history (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("add:1", VIDEO (GRAY8, 4, 2), NULL);
  fixture_process_flat (fixture, 0);
  g_object_set (fixture->element, "ops", "resize:1x1|history:3|write:chw,uchar", NULL);

  gint64 deadline = g_get_monotonic_time () + PATIENCE_US;
  for (guint i = 0, n_specialised = 0; n_specialised < 3; i++, g_usleep (1000)) {
    g_autoptr (GstBuffer) batch =
        fixture_process (fixture, fixture_new_buffer (fixture, (guint8) i));
    ASSERT_BYTES (batch, (guint8) (MAX (i, 2) - 2), (guint8) (MAX (i, 1) - 1), (guint8) i);
    n_specialised += g_str_equal (get_tier (fixture->element), "specialised");
    g_assert_cmpint (g_get_monotonic_time (), <, deadline);
  }
}

/* On its way, the zoom meets the result's own size. */
static void test_live_zoom (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new_stopped ("crop:@p0,@p1,@p2,@p3|resize:32x16");
  g_object_set (fixture->element, "p2", 64., "p3", 32., NULL);
  g_assert_true (fixture_start (fixture, VIDEO (GRAY8, 64, 32), NULL));

  for (guint width = 64; width >= 16; width -= 2) {
    GstBuffer *input = fixture_new_buffer (fixture, 50);
    gst_buffer_add_video_region_of_interest_meta (input, "middle", 28, 14, 8, 4);
    g_object_set (fixture->element, "p0", (64 - width) / 2., "p1", (64 - width) / 4., "p2",
        (double) width, "p3", width / 2., NULL);
    g_autoptr (GstBuffer) output = fixture_process (fixture, input);
    const GstVideoRegionOfInterestMeta *region =
        (gpointer) gst_buffer_get_meta (output, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE);
    g_assert_cmpint (gst_buffer_memcmp (output, 100, (guint8[]){ 50 }, 1), ==, 0);
    g_assert_cmpfloat_with_epsilon (region->w, 8 * 32. / width, 2);
    g_assert_cmpfloat_with_epsilon (region->x + region->w / 2., 16, 0.6);
    g_usleep (2000);
  }
  g_assert_cmpstr (get_tier (fixture->element), ==, "general");
  g_assert_cmpuint (count_kernels (fixture->element), ==, 1);
}

/* These pads split blocks of chroma in some frames, and not in others. */
static void test_live_pad (gconstpointer ops)
{
  g_autoptr (Fixture) fixture = fixture_new (ops, VIDEO (NV12, 64, 32), NULL);
  guint64 n_kernels = count_kernels (fixture->element);

  for (guint margin = 0; margin < 12; margin++) {
    g_object_set (fixture->element, "p0", (double) margin, NULL);
    gst_buffer_unref (fixture_process (fixture, fixture_new_buffer (fixture, 50)));
    g_assert_cmpstr (get_tier (fixture->element), ==, "general");
  }
  g_assert_cmpuint (count_kernels (fixture->element), ==, n_kernels);
}

static void test_zoom_through_metas (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("resize:20x12", VIDEO (GRAY8, 64, 32), NULL);
  g_autoptr (GstBufferPool) first = NULL;

  for (guint width = 60; width > 40; width--) {
    GstBuffer *input = fixture_new_buffer (fixture, 50);
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (input);
    crop->width = width;
    crop->height = 30;
    g_autoptr (GstBuffer) output = fixture_process (fixture, input);
    g_assert_cmpint (gst_buffer_memcmp (output, 100, (guint8[]){ 50 }, 1), ==, 0);
    g_assert_cmpstr (get_tier (fixture->element), ==, "general");
    first = first ?: gst_object_ref (output->pool);
    g_assert_true (output->pool == first);
  }
  g_assert_cmpuint (count_kernels (fixture->element), ==, 2);
}

/* As from videocrop, the caps have the size after the crop, and come before its meta. */
static void test_zoom_through_caps (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("resize:20x12", VIDEO (GRAY8, 60, 30), NULL);

  for (guint width = 60; width > 50; width--) {
    GstBuffer *input = gst_buffer_new_allocate (NULL, (gsize) 64 * 32, NULL);
    gst_buffer_memset (input, 0, 50, (gsize) 64 * 32);
    gst_buffer_add_video_meta (input, 0, GST_VIDEO_FORMAT_GRAY8, 64, 32);
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (input);
    *crop = (GstVideoCropMeta){ crop->meta, (64 - width) / 2, 1, width, 30 };
    g_autoptr (GstBuffer) output = fixture_process (fixture, input);
    g_assert_cmpint (gst_buffer_memcmp (output, 100, (guint8[]){ 50 }, 1), ==, 0);
    set_size (fixture, width - 1, 30);
    g_assert_cmpstr (get_tier (fixture->element), ==, "general");
  }
}

/* The compile that this starts takes far longer than the stop, so it is never counted. */
static void test_stop (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("add:1", VIDEO (GRAY8, 96, 64), NULL);
  g_autoptr (GString) ops = g_string_new ("add:2");
  for (guint i = 0; i < 8; i++)
    g_string_append_printf (ops, "|rotate:%u,bicubic|blur:5,0.%u", 3 + i, 60 + i);

  fixture_process_flat (fixture, 0);
  g_object_set (fixture->element, "ops", ops->str, NULL);
  for (guint i = 0; i < 2; i++)
    fixture_process_flat (fixture, 0);
  gst_element_set_state (fixture->element, GST_STATE_NULL);
  /* Byte code is made at once. */
  if (!g_str_equal (fixture_get_backend (), "cpu-portable"))
    g_assert_cmpuint (count_kernels (fixture->element), ==, 1);
  fixture_assert_message (fixture, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING, NULL);
}

static void test_batch (gconstpointer ops)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new ("fkbatch", ops, NULL);
  GstElement *element = agg->fixture.element;
  guint8 wanted[2 * MAX_FEEDS];
  for (guint i = 0; i < MAX_FEEDS; i++) {
    g_autofree char *caps =
        g_strdup_printf ("video/x-raw,format=GRAY8,width=%u,height=%u" AT_25, 20 + 4 * i, 30 - i);
    aggregator_add (agg, i, caps);
  }

  for (guint round = 0; round < 3; round++) {
    guint64 before = get_count (element, "launches");
    for (gsize i = 0; i < MAX_FEEDS; i++) {
      wanted[2 * i] = wanted[2 * i + 1] = (guint8) (10 * i + round);
      aggregator_push_flat (agg, (guint) i, round, wanted[2 * i]);
    }
    g_autoptr (GstBuffer) batch = aggregator_pull (agg);
    assert_bytes (batch, wanted, sizeof wanted);
    g_assert_cmpuint (get_count (element, "launches") - before, ==, get_count (element, "passes"));
  }
  g_assert_cmpstr (get_tier (element), ==, "general");
  g_assert_cmpuint (count_kernels (element), <=, 2);
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  fixture_add ("tiers/only-a-size-that-persists-is-compiled", test_sizes, NULL);
  fixture_add ("tiers/a-new-chain-runs-at-once", test_new_chain, NULL);
  fixture_add ("tiers/history-outlasts-a-swap", test_history, NULL);
  fixture_add (
      "tiers/a-zoom-through-crop-metas-keeps-its-code-and-pool", test_zoom_through_metas, NULL);
  fixture_add ("tiers/the-caps-of-a-crop-need-no-code-of-their-own", test_zoom_through_caps, NULL);
  fixture_add (
      "tiers/a-live-pad-needs-no-later-compile", test_live_pad, "pad:@p0,0,@p0,2|resize:32x16");
  fixture_add ("tiers/nor-does-the-letterbox-of-a-zoom", test_live_pad,
      "crop:0,0,64-@p0,32|letterbox:48x24");
  fixture_add ("tiers/metas-follow-a-live-zoom-with-one-compile", test_live_zoom, NULL);
  fixture_add (
      "tiers/a-batch-takes-one-launch-for-each-pass", test_batch, "resize:2x1|write:chw,uchar");
  fixture_add ("tiers/a-batch-with-regions-and-history-takes-as-few", test_batch,
      "redact|resize:2x1|history:1|write:cthw,uchar");
  fixture_add ("tiers/a-stop-waits-for-no-compile", test_stop, NULL);
  return fixture_run ();
}
