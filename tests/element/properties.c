/* Tests the element's properties, messages and counts.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <glib/gstdio.h>

#include "fixture.h"

#define GRAY VIDEO (GRAY8, 4, 2)

static void assert_start_fails (const char *property, const char *value, const char *text)
{
  g_autoptr (Fixture) fixture = fixture_new_stopped (NULL);
  g_object_set (fixture->element, property, value, NULL);
  g_assert_false (fixture_start (fixture, NULL, NULL));
  fixture_assert_message (fixture, GST_MESSAGE_ERROR, text);
}

static void test_errors_at_start (gconstpointer unused)
{
  assert_start_fails ("ops", "add:1|mull:2", "\"mull\"");
  assert_start_fails ("ops", "add:(1", "column");
  assert_start_fails ("ops-file", "no-such-chain.txt", "no-such-chain.txt");
  assert_start_fails ("backend", "abacus", "abacus");
}

static void test_named_backend_never_falls_back (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new_stopped ("add:1");
  g_object_set (fixture->element, "backend", "cuda", "cuda-device-id", 999, NULL);
  g_assert_false (fixture_start (fixture, NULL, NULL));
  fixture_assert_message (fixture, GST_MESSAGE_ERROR, "cuda");

  g_object_set (fixture->element, "backend", "auto", NULL);
  g_assert_true (fixture_start (fixture, GRAY, NULL));
  g_assert_cmpuint (fixture_process_flat (fixture, 1), ==, 2);
}

static void test_ops_file (gconstpointer unused)
{
  g_autofree char *path = NULL;
  g_assert_true (g_close (g_file_open_tmp (NULL, &path, NULL), NULL));
  g_assert_true (g_file_set_contents (path, "# brighter\r\nmul:3 |\r\nadd:1\r\n", -1, NULL));
  g_autoptr (Fixture) fixture = fixture_new_stopped ("invert");
  g_object_set (fixture->element, "ops-file", path, NULL);
  assert_string (fixture->element, "ops", NULL);
  g_assert_true (fixture_start (fixture, GRAY, NULL));
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 31);

  g_assert_true (g_file_set_contents (path, "sub:4", -1, NULL));
  g_object_set (fixture->element, "ops-file", path, NULL);
  g_unlink (path);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 6);
}

static void write_flat_cube (const char *path, const char *level)
{
  g_autofree char *text = g_strdup_printf ("LUT_1D_SIZE 2\n%s 0 0\n%s 0 0\n", level, level);
  g_assert_true (g_file_set_contents (path, text, -1, NULL));
}

static void test_changed_file (gconstpointer unused)
{
  g_autofree char *path = NULL;
  g_assert_true (g_close (g_file_open_tmp ("fkfuse-XXXXXX.cube", &path, NULL), NULL));
  g_autofree char *ops = g_strdup_printf ("lut:'%s',out=bt709", path);
  write_flat_cube (path, "0.2");
  g_autoptr (Fixture) fixture = fixture_new (ops, VIDEO (RGB, 4, 2), NULL);
  write_flat_cube (path, "0.4");
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 51);
  g_object_set (fixture->element, "ops", ops, NULL);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 102);
  write_flat_cube (path, "0.6");
  fixture_restart (fixture);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 153);

  g_unlink (path);
  g_object_set (fixture->element, "ops", ops, NULL);
  fixture_assert_message (fixture, GST_MESSAGE_WARNING, path);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 153);
}

static void test_stats (gconstpointer unused)
{
  /* No other test has this chain, so the process has no kernel for it yet. */
  g_autoptr (Fixture) fixture = fixture_new ("add:37|mul:0.5", GRAY, NULL);
  g_assert_cmpuint (get_count (fixture->element, "compiles"), ==, 1);
  for (guint i = 0; i < 3; i++)
    g_assert_cmpuint (fixture_process_flat (fixture, 3), ==, 20);
  gst_harness_set_src_caps_str (fixture->harness, VIDEO (RGB, 8, 2));
  g_assert_cmpuint (fixture_process_flat (fixture, 5), ==, 21);
  gst_harness_set_src_caps_str (fixture->harness, GRAY);
  g_assert_cmpuint (fixture_process_flat (fixture, 7), ==, 22);

  gst_element_set_state (fixture->element, GST_STATE_NULL);
  guint64 transfers = g_str_has_prefix (fixture_get_backend (), "cpu") ? 0 : 5;
  g_autoptr (GstStructure) stats = NULL;
  g_object_get (fixture->element, "stats", &stats, NULL);
  g_assert_cmpstr (gst_structure_get_string (stats, "backend"), ==, fixture_get_backend ());
  g_assert_cmpuint (get_count (fixture->element, "frames"), ==, 5);
  g_assert_cmpuint (get_count (fixture->element, "launches"), ==, 5);
  g_assert_cmpuint (get_count (fixture->element, "passes"), ==, 1);
  g_assert_cmpuint (get_count (fixture->element, "compiles"), <=, 2);
  g_assert_cmpuint (get_count (fixture->element, "cache-hits"), ==, 0);
  g_assert_cmpstr (get_tier (fixture->element), ==, "specialised");
  g_assert_cmpuint (get_count (fixture->element, "disk-hits"), ==, 0);
  g_assert_cmpuint (get_count (fixture->element, "uploads"), ==, transfers);
  g_assert_cmpuint (get_count (fixture->element, "downloads"), ==, transfers);
}

static void test_mixed_video_takes_two_kernels (gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("resize:4x4", VIDEO (GRAY8, 8, 8) ",interlace-mode=mixed", NULL);
  fixture_process_flat (fixture, 1);
  fixture_assert_message (fixture, GST_MESSAGE_WARNING, NULL);

  for (guint i = 0; i < 6; i++) {
    GstBuffer *buffer = fixture_new_buffer (fixture, 9);
    if (i % 2)
      GST_BUFFER_FLAG_SET (buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED);
    gst_buffer_unref (fixture_process (fixture, buffer));
  }
  fixture_assert_message (fixture, GST_MESSAGE_WARNING, NULL);
  fixture_assert_caps (fixture, "video/x-raw,interlace-mode=mixed");
  g_assert_cmpuint (count_kernels (fixture->element), <=, 2);
}

static void test_passthrough (gconstpointer ops)
{
  g_autoptr (Fixture) fixture = fixture_new (ops, VIDEO (NV12, 4, 2), NULL);
  g_autoptr (GstBuffer) input = fixture_new_buffer (fixture, 77);
  g_autoptr (GstBuffer) same = fixture_process (fixture, gst_buffer_ref (input));
  g_assert_true (same == input);
  g_assert_cmpuint (get_count (fixture->element, "frames"), ==, 1);
  g_assert_cmpuint (get_count (fixture->element, "launches"), ==, 0);

  gst_harness_set_sink_caps_str (fixture->harness, "video/x-raw,format=I420");
  g_autoptr (GstBuffer) converted = fixture_process (fixture, gst_buffer_ref (input));
  g_assert_true (converted != input);
  fixture_assert_caps (fixture, VIDEO (I420, 4, 2));
  g_assert_cmpuint (get_count (fixture->element, "launches"), ==, 1);
}

static void test_live_change (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("add:1", GRAY, NULL);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 11);

  g_object_set (fixture->element, "ops", "add:53", NULL);
  g_assert_cmpuint (count_kernels (fixture->element), ==, 1);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 63);
  g_assert_cmpuint (count_kernels (fixture->element), ==, 1);

  g_object_set (fixture->element, "ops", "resize:2x1|add:3|write:chw,uchar", NULL);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 13);
  fixture_assert_caps (fixture, TENSOR ("uint8", "2:1:1:1"));
  g_object_set (fixture->element, "ops", "", NULL);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 10);
  fixture_assert_caps (fixture, GRAY);
  g_object_set (fixture->element, "ops", "invert", NULL);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 245);
  fixture_assert_message (fixture, GST_MESSAGE_WARNING, NULL);
}

static void test_bad_live_change (gconstpointer unused)
{
  static const char *const refused[][2] = {
    { "mull:2", "\"mull\"" },
    { "crop:3,0,2,1", "outside" },
    { "crop:2x2", "resize" },
    { "write:chw", "downstream" },
  };
  g_autoptr (Fixture) fixture = fixture_new ("add:1", GRAY, GRAY);
  for (guint i = 0; i < G_N_ELEMENTS (refused); i++) {
    g_object_set (fixture->element, "ops", refused[i][0], NULL);
    fixture_assert_message (fixture, GST_MESSAGE_WARNING, refused[i][1]);
    assert_string (fixture->element, "ops", "add:1");
    g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 11);
  }
}

/* Upstream goes on using the strides that it was offered until it has asked again. */
static void test_passthrough_waits_for_upstream (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("add:1", VIDEO (GRAY8, 4, 2), NULL);
  gst_query_unref (query_allocation (fixture->harness->srcpad));
  gst_pad_check_reconfigure (fixture->harness->srcpad);
  g_object_set (fixture->element, "ops", "", NULL);

  GstBuffer *wide = BUFFER_OF (1, 2, 3, 4, 0, 5, 6, 7, 8);
  gst_buffer_add_video_meta_full (
      wide, 0, GST_VIDEO_FORMAT_GRAY8, 4, 2, 1, (gsize[4]){ 0 }, (gint[4]){ 5 });
  g_autoptr (GstBuffer) packed = fixture_process (fixture, wide);
  ASSERT_BYTES (packed, 1, 2, 3, 4, 5, 6, 7, 8);
  g_assert_true (gst_pad_check_reconfigure (fixture->harness->srcpad));

  g_autoptr (GstQuery) query = query_allocation (fixture->harness->srcpad);
  g_assert_false (gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL));
  g_autoptr (GstBuffer) input = fixture_new_buffer (fixture, 1);
  g_autoptr (GstBuffer) output = fixture_process (fixture, gst_buffer_ref (input));
  g_assert_true (output == input);
}

static gpointer change_chains (gpointer element)
{
  static const char *const chains[] = { "add:2", "resize:8x4|add:3", "", "add:1|write:hwc,uchar" };
  for (guint i = 0; i < 40; i++)
    g_object_set (element, "ops", chains[i % G_N_ELEMENTS (chains)], NULL);
  g_object_set (element, "ops", "add:100", NULL);
  return NULL;
}

static void test_live_change_from_another_thread (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("add:1", GRAY, NULL);
  GThread *thread = g_thread_new ("setter", change_chains, fixture->element);
  guint8 value;
  while ((value = fixture_process_flat (fixture, 10)) != 110)
    g_assert_true (value >= 10 && value <= 13);
  g_thread_join (thread);
  fixture_assert_message (fixture, GST_MESSAGE_WARNING, NULL);
}

static void test_restart (gconstpointer unused)
{
  g_autoptr (GstElement) pipeline =
      new_pipeline ("videotestsrc num-buffers=2 ! " GRAY " ! fkfuse name=fuse ! fakesink");
  g_autoptr (GstElement) fuse = gst_bin_get_by_name (GST_BIN (pipeline), "fuse");
  static const char *const chains[] = { "add:1", "", "write:chw" };
  for (guint i = 0; i < G_N_ELEMENTS (chains); i++) {
    g_object_set (fuse, "ops", chains[i], "n-threads", i + 1, NULL);
    g_assert_cmpstr (play (pipeline), ==, NULL);
  }
  g_assert_cmpuint (get_count (fuse, "frames"), ==, 6);
  g_assert_cmpuint (get_count (fuse, "launches"), ==, 4);
}

static void test_seeks (gconstpointer unused)
{
  g_autoptr (GstElement) pipeline = new_pipeline (
      "videotestsrc ! " GRAY " ! queue ! fkfuse name=fuse ops=add:1 ! fakesink name=sink");
  g_autoptr (GstElement) fuse = gst_bin_get_by_name (GST_BIN (pipeline), "fuse");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  g_assert_cmpint (
      gst_element_get_state (pipeline, NULL, NULL, 60 * GST_SECOND), ==, GST_STATE_CHANGE_SUCCESS);
  for (guint second = 1; second <= 4; second++) {
    g_object_set (fuse, "ops", second % 2 ? "write:chw" : "", NULL);
    g_assert_true (gst_element_seek_simple (
        pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, second * GST_SECOND));
    g_assert_cmpint (gst_element_get_state (pipeline, NULL, NULL, 60 * GST_SECOND), ==,
        GST_STATE_CHANGE_SUCCESS);
    g_autoptr (GstSample) sample = NULL;
    g_object_get (sink, "last-sample", &sample, NULL);
    g_assert_cmpuint (GST_BUFFER_PTS (gst_sample_get_buffer (sample)), ==, second * GST_SECOND);
    g_assert_cmpuint (
        gst_buffer_get_size (gst_sample_get_buffer (sample)), ==, second % 2 ? 32 : 8);
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
}

static gpointer set_ops (gpointer element)
{
  g_usleep (500);
  g_object_set (element, "ops", "add:7", NULL);
  return NULL;
}

/* The first chain takes long to read. */
static void test_change_during_start (gconstpointer unused)
{
  g_autoptr (GString) slow = g_string_new (NULL);
  for (guint i = 0; i < 4000; i++)
    g_string_append (slow, "add:0|");
  for (guint round = 0; round < 3; round++) {
    g_autoptr (Fixture) fixture = fixture_new_stopped (slow->str);
    gst_element_set_state (fixture->element, GST_STATE_READY);
    GThread *setter = g_thread_new ("setter", set_ops, fixture->element);
    g_assert_true (fixture_start (fixture, NULL, NULL));
    g_thread_join (setter);
    gst_harness_set_src_caps_str (fixture->harness, GRAY);
    g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 17);
  }
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  fixture_add ("start/errors-have-their-cause", test_errors_at_start, NULL);
  fixture_add ("start/only-auto-falls-back", test_named_backend_never_falls_back, NULL);
  fixture_add ("start/again-with-other-properties", test_restart, NULL);
  fixture_add ("ops-file/is-read-at-each-set", test_ops_file, NULL);
  fixture_add ("files/are-read-at-each-set-and-start", test_changed_file, NULL);
  fixture_add ("stats/earlier-caps-are-a-cache-hit", test_stats, NULL);
  fixture_add ("stats/mixed-video-takes-two-kernels", test_mixed_video_takes_two_kernels, NULL);
  fixture_add ("passthrough/without-ops", test_passthrough, NULL);
  fixture_add ("passthrough/read-and-write", test_passthrough, "read|write");
  fixture_add ("passthrough/waits-for-upstream", test_passthrough_waits_for_upstream, NULL);
  fixture_add ("live/next-buffer-has-the-new-chain", test_live_change, NULL);
  fixture_add ("live/bad-chain-leaves-the-old", test_bad_live_change, NULL);
  fixture_add ("live/no-frame-is-lost", test_live_change_from_another_thread, NULL);
  fixture_add ("live/changes-between-seeks", test_seeks, NULL);
  fixture_add ("live/a-chain-set-during-the-start-is-not-lost", test_change_during_start, NULL);
  return fixture_run ();
}
