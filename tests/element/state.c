/* Tests `prev` and `last` through the life of a stream, and the meta and the messages of `measure`.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/gst.h>

#include "aggregator-fixture.h"

#define CHANGE "expr:abs(v-last)"
#define MOTION "measure:motion,abs(v-last)"

/* Returns: "NAME=VALUE@ITEM/INPUT " for each measurement of @buffer, an interned string */
static const char *list_measures (GstBuffer *buffer)
{
  g_autoptr (GString) text = g_string_new (NULL);
  guint count = 0;
  g_autofree FkMeasurement *found = fk_buffer_read_measures (buffer, &count, NULL);

  for (guint i = 0; found && i < count; i++) {
    g_string_append_printf (
        text, "%s=%g@%u/%d ", found[i].name, found[i].value, found[i].item, found[i].input);
  }
  return g_intern_string (text->str);
}

static void test_state_starts_anew (gconstpointer data)
{
  g_autoptr (Fixture) fixture = fixture_new (CHANGE, VIDEO (GRAY8, 4, 2), NULL);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 0);
  g_assert_cmpuint (fixture_process_flat (fixture, 13), ==, 3);

  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (fixture->harness, gst_event_new_flush_start ());
  gst_harness_push_event (fixture->harness, gst_event_new_flush_stop (TRUE));
  gst_harness_push_event (fixture->harness, gst_event_new_segment (&segment));
  g_assert_cmpuint (fixture_process_flat (fixture, 50), ==, 0);
  g_assert_cmpuint (fixture_process_flat (fixture, 55), ==, 5);

  /* The first size comes back to a kernel that was kept. */
  for (guint i = 0; i < 2; i++) {
    gst_harness_set_src_caps_str (fixture->harness, i ? VIDEO (GRAY8, 4, 2) : VIDEO (GRAY8, 8, 2));
    g_assert_cmpuint (fixture_process_flat (fixture, 100), ==, 0);
    g_assert_cmpuint (fixture_process_flat (fixture, 107), ==, 7);
  }
}

/* A new size in mid-stream starts on a slower tier, and moves up while the count goes on. */
static void test_state_survives_values_and_tiers (gconstpointer data)
{
  g_autoptr (Fixture) fixture = fixture_new ("expr:(prev+1+@p0)%200", VIDEO (GRAY8, 4, 2), NULL);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 11);
  g_object_set (fixture->element, "p0", 4.0, NULL);
  g_assert_cmpuint (fixture_process_flat (fixture, 0), ==, 16);
  g_object_set (fixture->element, "p0", 0.0, NULL);

  gst_harness_set_src_caps_str (fixture->harness, VIDEO (GRAY8, 36, 5));
  gint64 end = g_get_monotonic_time () + 2 * G_TIME_SPAN_SECOND;
  for (guint n = 1, n_left = 3; n_left > 0 && g_get_monotonic_time () < end; n++) {
    g_assert_cmpuint (fixture_process_flat (fixture, 0), ==, n % 200);
    n_left -= g_str_equal (get_tier (fixture->element), "specialised");
    g_usleep (1000);
  }
}

static void test_each_pad_has_its_own (gconstpointer data)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new (
      "fkbatch", MOTION "|" CHANGE "|write:hwc,uchar", GRAY (2, 1) AT_25, GRAY (2, 1) AT_25, NULL);
  for (guint i = 0; i < 2; i++) {
    aggregator_push_flat (agg, 0, i, 10 + 3 * i);
    aggregator_push_flat (agg, 1, i, 90 + 8 * i);
    g_autoptr (GstBuffer) batch = aggregator_pull (agg);
    ASSERT_BYTES (batch, 3 * i, 3 * i, 8 * i, 8 * i);
    g_assert_cmpstr (
        list_measures (batch), ==, i ? "motion=3@0/0 motion=8@1/1 " : "motion=0@0/0 motion=0@1/1 ");
  }
}

static void test_pads_share_a_measuring_kernel (gconstpointer data)
{
  g_autoptr (AggregatorFixture) agg =
      aggregator_new ("fkbatch", "measure:m|write:hwc", GRAY (2, 1) AT_25, GRAY (2, 1) AT_25, NULL);
  aggregator_push_flat (agg, 0, 0, 10);
  aggregator_push_flat (agg, 1, 0, 90);
  g_autoptr (GstBuffer) batch = aggregator_pull (agg);
  g_assert_cmpstr (list_measures (batch), ==, "m=10@0/0 m=90@1/1 ");
}

static void test_measures_ride_on_the_frame (gconstpointer data)
{
  Fixture *first = fixture_new ("attach:a,(" MOTION "|write:chw)", VIDEO (GRAY8, 4, 2), NULL);
  Fixture *second = fixture_new ("resize:2x1|measure:dark,v<20", VIDEO (GRAY8, 4, 2), NULL);
  GstBuffer *frames[2];

  for (guint i = 0; i < 2; i++) {
    GstBuffer *input = fixture_new_buffer (first, 15 + 10 * i);
    g_assert_cmpstr (list_measures (input), ==, "");
    g_assert_true (fixture_process (first, input) == input);
    frames[i] = fixture_process (second, input);
  }
  fixture_free (first);
  fixture_free (second);
  g_assert_cmpstr (list_measures (frames[0]), ==, "motion=0@0/-1 dark=1@0/-1 ");
  g_assert_cmpstr (list_measures (frames[1]), ==, "motion=10@0/-1 dark=0@0/-1 ");
  gst_buffer_unref (frames[0]);
  gst_buffer_unref (frames[1]);
}

/* All of them have come by the end of the stream. */
static void test_messages (gconstpointer data)
{
  g_autoptr (Fixture) fixture = fixture_new (MOTION, VIDEO (GRAY8, 4, 2), NULL);
  for (guint i = 0; i < 4; i++) {
    g_object_set (fixture->element, "post-messages", i > 0, NULL);
    GstBuffer *input = fixture_new_buffer (fixture, (guint8) (i * (i + 1) / 2));
    input->pts = i;
    g_assert_cmpint (gst_harness_push (fixture->harness, input), ==, GST_FLOW_OK);
  }
  gst_harness_push_event (fixture->harness, gst_event_new_eos ());

  for (guint i = 1; i < 4; i++) {
    g_autoptr (GstMessage) message = gst_bus_pop_filtered (fixture->bus, GST_MESSAGE_ELEMENT);
    g_autoptr (GstStructure) wanted = gst_structure_new ("fkfuse-measure", "name", G_TYPE_STRING,
        "motion", "value", G_TYPE_DOUBLE, (double) i, "pts", G_TYPE_UINT64, (guint64) i, "item",
        G_TYPE_UINT, 0, "input", G_TYPE_INT, -1, NULL);
    g_assert_true (gst_structure_is_equal (gst_message_get_structure (message), wanted));
  }
}

static void collect (GstElement *sink, GstBuffer *buffer, GstPad *pad, GString *text)
{
  g_string_append (text, list_measures (buffer));
}

static void test_measures_in_cuda_memory (gconstpointer data)
{
  if (!fixture_has_cuda_memory ())
    return;

  g_autoptr (GstElement) pipeline = new_pipeline ("videotestsrc num-buffers=3 ! " VIDEO (
      NV12, 640, 480) " ! cudaupload ! fkfuse name=fuse "
                      "ops=\"expr:n*n|" MOTION "\" ! video/x-raw(memory:CUDAMemory) ! queue "
                      "! fakesink name=sink signal-handoffs=true");
  g_autoptr (GstElement) fuse = gst_bin_get_by_name (GST_BIN (pipeline), "fuse");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GString) text = g_string_new (NULL);
  g_signal_connect (sink, "handoff", G_CALLBACK (collect), text);
  g_assert_cmpstr (play (pipeline), ==, NULL);
  g_assert_cmpstr (text->str, ==, "motion=0@0/-1 motion=1@0/-1 motion=3@0/-1 ");
  g_assert_cmpuint (get_count (fuse, "downloads"), ==, 0);
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  fixture_add ("state/starts-anew", test_state_starts_anew, NULL);
  fixture_add ("state/survives-values-and-tiers", test_state_survives_values_and_tiers, NULL);
  fixture_add ("state/each-pad-has-its-own", test_each_pad_has_its_own, NULL);
  fixture_add ("measure/pads-share-a-kernel", test_pads_share_a_measuring_kernel, NULL);
  fixture_add ("measure/rides-on-the-frame", test_measures_ride_on_the_frame, NULL);
  fixture_add ("measure/messages", test_messages, NULL);
  fixture_add_gpu ("measure/in-cuda-memory", test_measures_in_cuda_memory, NULL);
  return fixture_run ();
}
