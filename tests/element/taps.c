/* Tests taps and their request pads.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fixture.h"

#define GRAY_4X1 VIDEO (GRAY8, 4, 1)
#define TWO_TAPS "add:1|tap:a,(mul:2)|add:1|tap:b,(flip:h|write:chw,uchar)|add:1"
#define FRAME BUFFER_OF (1, 2, 3, 4)

/* A request pad, and a pad that takes what it sends. */
typedef struct {
  GstPad *tap, *sink;
  GstCaps *caps;
  GstBuffer *last;
  guint n_buffers;
  GString *events;
  GstFlowReturn flow;
} Branch;

static GstFlowReturn take_buffer (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  Branch *branch = gst_pad_get_element_private (pad);
  gst_clear_buffer (&branch->last);
  branch->last = buffer;
  branch->n_buffers++;
  return branch->flow;
}

static gboolean take_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  Branch *branch = gst_pad_get_element_private (pad);
  g_string_append_printf (branch->events, "%s ", GST_EVENT_TYPE_NAME (event));
  gst_event_unref (event);
  return TRUE;
}

static Branch *branch_new (Fixture *fixture, const char *name, const char *caps)
{
  Branch *branch = g_new0 (Branch, 1);
  branch->caps = gst_caps_from_string (caps ?: "ANY");
  branch->events = g_string_new (NULL);
  g_autoptr (GstPadTemplate) template = gst_object_ref_sink (
      gst_pad_template_new ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, branch->caps));
  branch->sink = gst_object_ref_sink (gst_pad_new_from_template (template, "sink"));
  gst_pad_set_element_private (branch->sink, branch);
  gst_pad_set_chain_function (branch->sink, take_buffer);
  gst_pad_set_event_function (branch->sink, take_event);
  gst_pad_set_active (branch->sink, TRUE);
  branch->tap = gst_element_request_pad_simple (fixture->element, name);
  g_assert_nonnull (branch->tap);
  g_assert_cmpint (gst_pad_link (branch->tap, branch->sink), ==, GST_PAD_LINK_OK);
  return branch;
}

static void branch_free (Branch *branch)
{
  g_autoptr (GstElement) element = gst_pad_get_parent_element (branch->tap);
  gst_element_release_request_pad (element, branch->tap);
  gst_pad_set_active (branch->sink, FALSE);
  gst_object_unref (branch->tap);
  gst_object_unref (branch->sink);
  gst_caps_unref (branch->caps);
  gst_clear_buffer (&branch->last);
  g_string_free (branch->events, TRUE);
  g_free (branch);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Branch, branch_free)

static void assert_events (Branch *branch, const char *wanted)
{
  g_assert_cmpstr (branch->events->str, ==, wanted);
  g_string_truncate (branch->events, 0);
}

static void process_two_taps (Fixture *fixture)
{
  g_autoptr (GstBuffer) output = fixture_process (fixture, FRAME);
  ASSERT_BYTES (output, 4, 5, 6, 7);
}

static void test_come_and_go (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new (TWO_TAPS, GRAY_4X1, NULL);
  process_two_taps (fixture);
  g_autoptr (Branch) b = branch_new (fixture, "src_b", NULL);
  process_two_taps (fixture);
  assert_events (b, "stream-start caps segment ");
  ASSERT_BYTES (b->last, 6, 5, 4, 3);
  g_assert_true (GST_BUFFER_IS_DISCONT (b->last));

  Branch *a = branch_new (fixture, "src_a", NULL);
  process_two_taps (fixture);
  ASSERT_BYTES (a->last, 4, 6, 8, 10);
  ASSERT_BYTES (b->last, 6, 5, 4, 3);
  assert_events (b, "");

  gst_pad_unlink (b->tap, b->sink);
  process_two_taps (fixture);
  branch_free (a);
  process_two_taps (fixture);
  gst_pad_link (b->tap, b->sink);
  process_two_taps (fixture);
  ASSERT_BYTES (b->last, 6, 5, 4, 3);
  g_assert_cmpuint (b->n_buffers, ==, 3);
}

static void test_unlinked_is_free (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("tap:a,(blur:3)", GRAY_4X1, NULL);
  g_autoptr (Branch) a = branch_new (fixture, "src_a", NULL);
  for (guint round = 0; round < 2; round++) {
    gst_pad_unlink (a->tap, a->sink);
    g_autoptr (GstBuffer) input = FRAME;
    g_autoptr (GstBuffer) passed = fixture_process (fixture, gst_buffer_ref (input));
    g_assert_true (passed == input);

    gst_pad_link (a->tap, a->sink);
    g_autoptr (GstBuffer) output = fixture_process (fixture, FRAME);
    ASSERT_BYTES (output, 1, 2, 3, 4);
    g_assert_cmpuint (a->n_buffers, ==, round + 1);
  }
}

static void test_flows (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new (TWO_TAPS, GRAY_4X1, NULL);
  g_autoptr (Branch) a = branch_new (fixture, "src_a", NULL);
  a->flow = GST_FLOW_EOS;
  process_two_taps (fixture);
  a->flow = GST_FLOW_FLUSHING;
  process_two_taps (fixture);

  g_autoptr (GstPad) main_pad = gst_element_get_static_pad (fixture->element, "src");
  gst_pad_unlink (main_pad, fixture->harness->sinkpad);
  static const GstFlowReturn flows[] = { GST_FLOW_OK, GST_FLOW_ERROR, GST_FLOW_EOS };
  for (guint i = 0; i < G_N_ELEMENTS (flows); i++) {
    a->flow = flows[i];
    g_assert_cmpint (gst_harness_push (fixture->harness, FRAME), ==, flows[i]);
  }
  gst_pad_unlink (a->tap, a->sink);
  g_assert_cmpint (gst_harness_push (fixture->harness, FRAME), ==, GST_FLOW_NOT_LINKED);
  gst_pad_link (main_pad, fixture->harness->sinkpad);
}

/* GStreamer 1.20 gives no pad a name with more underscores than its template has. */
#if GST_CHECK_VERSION(1, 22, 0)
#define SMALL "small_one"
#else
#define SMALL "small"
#endif

static void test_own_caps (gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("tap:" SMALL ",(resize:nearest)|invert", GRAY_4X1, GRAY_4X1);
  g_autoptr (Branch) small = branch_new (fixture, "src_" SMALL, VIDEO (RGBA, 2, 1));
  gst_buffer_unref (fixture_process (fixture, FRAME));
  ASSERT_BYTES (small->last, 2, 2, 2, 255, 4, 4, 4, 255);

  gst_harness_set_src_caps_str (fixture->harness, VIDEO (RGBA, 4, 1));
  g_assert_cmpuint (fixture_process_flat (fixture, 9), ==, 246);
  ASSERT_BYTES (small->last, 9, 9, 9, 9, 9, 9, 9, 9);
}

static void test_misfit (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new (TWO_TAPS, GRAY_4X1, NULL);
  g_autoptr (Branch) a = branch_new (fixture, "src_a", VIDEO (GRAY8, 8, 8));
  fixture_assert_refuses (fixture, FRAME, "src_a: the chain gives width=4");
  g_assert_null (a->last);
}

static void test_unknown_name (gconstpointer unused)
{
  const char *text = "the pad src_c has no tap: the chain has only \"a\", \"b\"";
  g_autoptr (Fixture) stopped = fixture_new_stopped (TWO_TAPS);
  g_autoptr (Branch) early = branch_new (stopped, "src_c", NULL);
  g_assert_false (fixture_start (stopped, GRAY_4X1, NULL));
  fixture_assert_message (stopped, GST_MESSAGE_ERROR, text);
  assert_events (early, "");

  g_autoptr (Fixture) fixture = fixture_new (TWO_TAPS, GRAY_4X1, NULL);
  g_autoptr (Branch) late = branch_new (fixture, "src_c", NULL);
  fixture_assert_refuses (fixture, FRAME, text);
  g_assert_cmpint (gst_harness_push (fixture->harness, FRAME), ==, GST_FLOW_ERROR);
  assert_events (late, "");
  gst_pad_unlink (late->tap, late->sink);
  process_two_taps (fixture);
}

static void test_new_ops (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new (TWO_TAPS, GRAY_4X1, NULL);
  g_autoptr (Branch) b = branch_new (fixture, "src_b", NULL);
  process_two_taps (fixture);
  g_object_set (fixture->element, "ops", "tap:a", NULL);
  fixture_assert_message (fixture, GST_MESSAGE_WARNING, "src_b has no tap");
  process_two_taps (fixture);
  assert_events (b, "stream-start caps segment ");

  g_object_set (fixture->element, "ops", "tap:b,(mul:@p0)|tap:z|add:9", "p0", 3.0, NULL);
  guint64 n_kernels = count_kernels (fixture->element);
  g_assert_cmpuint (fixture_process_flat (fixture, 2), ==, 11);
  ASSERT_BYTES (b->last, 6, 6, 6, 6);
  assert_events (b, "caps ");
  g_assert_cmpuint (count_kernels (fixture->element), ==, n_kernels);
}

static void test_flush_and_end (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new (TWO_TAPS, GRAY_4X1, NULL);
  g_autoptr (Branch) a = branch_new (fixture, "src_a", NULL);
  process_two_taps (fixture);
  assert_events (a, "stream-start caps segment ");
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (fixture->harness, gst_event_new_flush_start ());
  gst_harness_push_event (fixture->harness, gst_event_new_flush_stop (TRUE));
  gst_harness_push_event (fixture->harness, gst_event_new_segment (&segment));
  process_two_taps (fixture);

  g_autoptr (Branch) too_late = branch_new (fixture, "src_b", NULL);
  gst_harness_push_event (fixture->harness, gst_event_new_eos ());
  assert_events (a, "flush-start flush-stop segment eos ");
  assert_events (too_late, "stream-start eos ");
  g_assert_cmpuint (a->n_buffers, ==, 2);
}

static void test_batch_beside_video (gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("tap:a,(rois:1x1,max=1|write:chw,uchar)|add:3", GRAY_4X1, NULL);
  g_autoptr (Branch) a = branch_new (fixture, "src_a", NULL);
  process_two_taps (fixture);
  assert_events (a, "stream-start caps segment gap ");
  GstBuffer *input = FRAME;
  for (guint x = 0; x < 3; x++)
    gst_buffer_add_video_region_of_interest_meta (input, "a", x, 0, 1, 1);
  gst_buffer_unref (fixture_process (fixture, input));
  g_assert_null (gst_harness_try_pull (fixture->harness));
  g_assert_cmpuint (a->n_buffers, ==, 3);
  ASSERT_BYTES (a->last, 3);
}

/* The tap reads a part of the frames that the main output does not. */
static void test_history_outlasts_links (gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("history:2|tap:a,(crop:3,0,1,1|write:chw,uchar)|crop:0,0,1,1|write:chw,uchar",
          GRAY_4X1, NULL);
  gst_buffer_unref (fixture_process (fixture, FRAME));
  Branch *a = branch_new (fixture, "src_a", NULL);
  g_autoptr (GstBuffer) second = fixture_process (fixture, BUFFER_OF (5, 6, 7, 8));
  ASSERT_BYTES (second, 1, 5);
  ASSERT_BYTES (a->last, 4, 8);
  branch_free (a);
  g_autoptr (GstBuffer) third = fixture_process (fixture, BUFFER_OF (9, 0, 0, 0));
  ASSERT_BYTES (third, 5, 9);
}

static GstPadProbeReturn count_seeks (GstPad *pad, GstPadProbeInfo *info, gpointer count)
{
  *(guint *) count += GST_EVENT_TYPE (GST_PAD_PROBE_INFO_EVENT (info)) == GST_EVENT_SEEK;
  return GST_PAD_PROBE_OK;
}

static void test_seek (gconstpointer unused)
{
  g_autoptr (GstElement) pipeline = new_pipeline (
      "videotestsrc ! " VIDEO (I420, 16, 16) " ! fkfuse name=fuse ops=\"" TWO_TAPS "\" "
                                             "fuse.src_a ! queue ! fakesink name=a "
                                             "fuse.src_b ! queue ! fakesink name=b");
  g_autoptr (GstElement) fuse = gst_bin_get_by_name (GST_BIN (pipeline), "fuse");
  g_autoptr (GstPad) pad = gst_element_get_static_pad (fuse, "sink");
  guint n_seeks = 0;
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_EVENT_UPSTREAM, count_seeks, &n_seeks, NULL);
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  for (guint second = 0; second < 4; second++) {
    if (second > 0) {
      g_assert_true (gst_element_seek (pipeline, 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
          GST_SEEK_TYPE_SET, second * GST_SECOND, GST_SEEK_TYPE_SET, 4 * GST_SECOND));
    }
    g_assert_cmpint (gst_element_get_state (pipeline, NULL, NULL, 60 * GST_SECOND), ==,
        GST_STATE_CHANGE_SUCCESS);
    for (guint i = 0; i < 2; i++) {
      g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), i ? "b" : "a");
      g_autoptr (GstSample) sample = NULL;
      g_object_get (sink, "last-sample", &sample, NULL);
      g_assert_cmpuint (GST_BUFFER_PTS (gst_sample_get_buffer (sample)), ==, second * GST_SECOND);
    }
  }
  g_assert_cmpuint (n_seeks, ==, 3);
  g_assert_cmpstr (play (pipeline), ==, NULL);
}

static void test_size_for_a_tap (gconstpointer unused)
{
  g_autoptr (GstElement) pipeline =
      new_pipeline ("videotestsrc num-buffers=2 ! fkfuse name=fuse ops=tap:a ! queue ! fakesink "
                    "fuse.src_a ! queue ! video/x-raw,width=24,height=10 ! fakesink");
  g_assert_cmpstr (play (pipeline), ==, NULL);
}

static void test_churn (gconstpointer unused)
{
  g_autoptr (GstElement) pipeline = new_pipeline (
      "videotestsrc ! " VIDEO (GRAY8, 8, 8) " ! fkfuse name=fuse ops=\"" TWO_TAPS "\" ! fakesink");
  g_autoptr (GstElement) fuse = gst_bin_get_by_name (GST_BIN (pipeline), "fuse");
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (guint round = 0; round < 30; round++) {
    g_autoptr (GstElement) sink = gst_object_ref_sink (gst_element_factory_make ("appsink", NULL));
    g_object_set (sink, "async", FALSE, "sync", FALSE, "max-buffers", 1, NULL);
    gst_bin_add (GST_BIN (pipeline), sink);
    gst_element_set_state (sink, GST_STATE_PLAYING);
    g_autoptr (GstPad) tap = gst_element_request_pad_simple (fuse, round % 2 ? "src_a" : "src_b");
    g_autoptr (GstPad) peer = gst_element_get_static_pad (sink, "sink");
    g_assert_cmpint (gst_pad_link (tap, peer), ==, GST_PAD_LINK_OK);
    g_autoptr (GstSample) sample = NULL;
    g_signal_emit_by_name (sink, "try-pull-sample", 60 * GST_SECOND, &sample);
    g_assert_nonnull (sample);

    /* The streaming thread is in the midst of a push, or of anything else. */
    if (round % 3)
      gst_element_release_request_pad (fuse, tap);
    gst_element_set_locked_state (sink, TRUE);
    gst_element_set_state (sink, GST_STATE_NULL);
    gst_bin_remove (GST_BIN (pipeline), sink);
    if (round % 3 == 0)
      gst_element_release_request_pad (fuse, tap);
  }
  gst_element_send_event (pipeline, gst_event_new_eos ());
  g_assert_cmpstr (play (pipeline), ==, NULL);
}

static void test_own_pool (gconstpointer unused)
{
  g_autoptr (GstBufferPool) pool = gst_video_buffer_pool_new ();
  g_autoptr (Fixture) fixture = fixture_new (TWO_TAPS, GRAY_4X1, NULL);
  g_autoptr (Branch) a = branch_new (fixture, "src_a", NULL);
  process_two_taps (fixture);
  offer_pool (a->sink, pool);
  gst_pad_push_event (a->sink, gst_event_new_reconfigure ());
  g_autoptr (GstBuffer) output = fixture_process (fixture, FRAME);
  ASSERT_BYTES (a->last, 4, 6, 8, 10);
  g_assert_cmpint (a->last->pool == pool, ==, !fixture_is_on_cuda (fixture_get_backend ()));
  g_assert_true (output->pool != pool);
}

static void test_navigation (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new (TWO_TAPS, GRAY_4X1, NULL);
  g_autoptr (Branch) b = branch_new (fixture, "src_b", NULL);
  process_two_taps (fixture);
  fixture_assert_pointer (fixture, b->sink, 1, 0.5, 4 - 1, 0.5);
  fixture_assert_pointer (fixture, fixture->harness->sinkpad, 1, 0.5, 1, 0.5);
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  fixture_add ("taps/come-and-go-while-playing", test_come_and_go, NULL);
  fixture_add ("taps/unlinked-lets-buffers-pass", test_unlinked_is_free, NULL);
  fixture_add ("taps/the-stream-goes-on-while-any-pad-wants-it", test_flows, NULL);
  fixture_add ("taps/negotiate-on-their-own", test_own_caps, NULL);
  fixture_add ("taps/a-misfit-names-its-pad", test_misfit, NULL);
  fixture_add ("taps/an-unknown-name-lists-the-taps", test_unknown_name, NULL);
  fixture_add ("taps/survive-new-ops", test_new_ops, NULL);
  fixture_add ("taps/flush-and-end", test_flush_and_end, NULL);
  fixture_add ("taps/batches-beside-video", test_batch_beside_video, NULL);
  fixture_add ("taps/a-history-outlasts-their-links", test_history_outlasts_links, NULL);
  fixture_add ("taps/seek-once-without-the-main-pad", test_seek, NULL);
  fixture_add ("taps/ask-upstream-for-their-size", test_size_for_a_tap, NULL);
  fixture_add ("taps/are-released-in-mid-stream", test_churn, NULL);
  fixture_add ("taps/allocate-on-their-own", test_own_pool, NULL);
  fixture_add ("taps/map-navigation-through-their-own-chain", test_navigation, NULL);
  return fixture_run ();
}
