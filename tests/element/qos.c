/* Tests which frames fkfuse drops for a sink that is late.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fixture.h"

#define SMALL VIDEO (GRAY8, 4, 2)

typedef struct {
  const char *name, *ops;
  const char *qos; /* It is NULL where the property is left alone. */
  gboolean has_tap, drops, tells_upstream;
} Row;

static const Row rows[] = {
  { "video", "add:1", NULL, FALSE, TRUE, TRUE },
  { "video-without-qos", "add:1", "false", FALSE, FALSE, TRUE },
  { "tensor", "write:chw", NULL, FALSE, FALSE, TRUE },
  { "tensor-with-qos", "write:chw", "true", FALSE, TRUE, TRUE },
  { "video-beside-video", "tap:a", NULL, TRUE, FALSE, TRUE },
  { "video-beside-a-tensor", "tap:a,(write:chw)", NULL, TRUE, FALSE, FALSE },
  { "video-beside-a-tensor-with-qos", "tap:a,(write:chw)", "true", TRUE, TRUE, TRUE },
};

static void push_at (Fixture *fixture, GstClockTime time)
{
  GstBuffer *buffer = fixture_new_buffer (fixture, 0);
  GST_BUFFER_PTS (buffer) = time;
  g_assert_cmpint (gst_harness_push (fixture->harness, buffer), ==, GST_FLOW_OK);
}

static gboolean has_upstream_qos (GstHarness *harness)
{
  gboolean has_it = FALSE;
  for (GstEvent *event; (event = gst_harness_try_pull_upstream_event (harness));
       gst_event_unref (event))
    has_it |= GST_EVENT_TYPE (event) == GST_EVENT_QOS;
  return has_it;
}

static void test_row (gconstpointer data)
{
  const Row *row = data;
  g_autoptr (Fixture) fixture = fixture_new (row->ops, SMALL, NULL);
  g_autoptr (GstPad) tap =
      row->has_tap ? gst_element_request_pad_simple (fixture->element, "src_a") : NULL;
  GstHarness *branch = tap ? gst_harness_new_with_element (fixture->element, NULL, "src_a") : NULL;
  if (row->qos)
    gst_util_set_object_arg (G_OBJECT (fixture->element), "qos", row->qos);

  push_at (fixture, 0);
  gst_harness_push_upstream_event (
      fixture->harness, gst_event_new_qos (GST_QOS_TYPE_UNDERFLOW, 2, GST_SECOND, 0));
  push_at (fixture, GST_SECOND / 2);
  push_at (fixture, 2 * GST_SECOND);
  g_assert_cmpuint (gst_harness_buffers_received (fixture->harness), ==, row->drops ? 2 : 3);
  g_assert_cmpint (has_upstream_qos (fixture->harness), ==, row->tells_upstream);
  g_clear_pointer (&branch, gst_harness_teardown);
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autofree char *name = g_strconcat ("qos/", rows[i].name, NULL);
    fixture_add (name, test_row, &rows[i]);
  }
  return fixture_run ();
}
