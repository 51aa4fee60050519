/* Tests live values: params, p0 to p7, controllers, and the frame's number and time.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <gst/controller/controller.h>
#include <stdatomic.h>

#include "fixture.h"

#define GRAY VIDEO (GRAY8, 4, 2)
#define PIXEL VIDEO (RGBx, 1, 1)

static Fixture *new_fixture (const char *ops, const char *params, const char *input)
{
  Fixture *fixture = fixture_new_stopped (ops);
  g_object_set (fixture->element, "params", params, NULL);
  g_assert_true (fixture_start (fixture, input, NULL));
  return fixture;
}

static void assert_pixel (Fixture *fixture, guint8 red, guint8 green, guint8 blue)
{
  g_autoptr (GstBuffer) output = fixture_process (fixture, fixture_new_buffer (fixture, 10));
  ASSERT_BYTES (output, red, green, blue, 255);
}

static guint8 process_at (Fixture *fixture, GstClockTime pts)
{
  GstBuffer *input = fixture_new_buffer (fixture, 0);
  GST_BUFFER_PTS (input) = pts;
  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  guint8 first = 0;
  gst_buffer_extract (output, 0, &first, 1);
  return first;
}

/* From then on, stream time is 5 s at the timestamp 100 s. */
static void push_segment (Fixture *fixture)
{
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.start = 100 * GST_SECOND;
  segment.time = 5 * GST_SECOND;
  g_assert_true (gst_harness_push_event (fixture->harness, gst_event_new_segment (&segment)));
}

static void add_ramp (GstElement *element, const char *property, double per_second)
{
  g_autoptr (GstControlSource) source = gst_interpolation_control_source_new ();
  g_object_set (source, "mode", GST_INTERPOLATION_MODE_LINEAR, NULL);
  GstTimedValueControlSource *points = GST_TIMED_VALUE_CONTROL_SOURCE (source);
  gst_timed_value_control_source_set (points, 0, 0);
  gst_timed_value_control_source_set (points, 1024 * GST_SECOND, 1024 * per_second);
  gst_object_add_control_binding (GST_OBJECT (element),
      gst_direct_control_binding_new_absolute (GST_OBJECT (element), property, source));
}

static void test_later_sets (gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      new_fixture ("mul:@gain|add:@lift|add:@p3", "gain=2,lift=(1,2,3)", PIXEL);
  assert_pixel (fixture, 21, 22, 23);
  g_object_set (fixture->element, "params", "gain=(3,2,1)", NULL);
  assert_pixel (fixture, 31, 22, 13);
  g_object_set (fixture->element, "p3", 100.0, NULL);
  assert_pixel (fixture, 131, 122, 113);
  g_object_set (fixture->element, "params", "lift=0,p3=7", NULL);
  assert_pixel (fixture, 37, 27, 17);

  double knob;
  g_object_get (fixture->element, "p3", &knob, NULL);
  g_assert_cmpfloat (knob, ==, 7);
  assert_string (fixture->element, "params", "gain=(3,2,1),lift=0,p3=7");
  g_assert_cmpuint (count_kernels (fixture->element), ==, 1);
  fixture_assert_message (fixture, GST_MESSAGE_WARNING, NULL);
}

static void test_refusals (gconstpointer unused)
{
  static const char *const refused[][2] = {
    { "lift=9,gain", "no name with a value" },
    { "lift=9,gain=(1,2)", "2 numbers for 3 channels" },
    { "lift=9,gain=1e39", "gain" },
  };
  g_autoptr (Fixture) fixture = new_fixture ("mul:@gain|add:@lift|add:@p0", "gain=2,lift=1", PIXEL);
  for (guint i = 0; i < G_N_ELEMENTS (refused); i++) {
    g_object_set (fixture->element, "p0", 50.0, "params", refused[i][0], NULL);
    fixture_assert_message (fixture, GST_MESSAGE_WARNING, refused[i][1]);
    assert_string (fixture->element, "params", "gain=2,lift=1");
    assert_pixel (fixture, 21, 21, 21);
  }
}

static void test_missing_at_start (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new_stopped ("mul:@gain");
  gst_element_set_bus (fixture->element, NULL);
  g_object_set (fixture->element, "params", "gain:2", NULL);
  gst_element_set_bus (fixture->element, fixture->bus);
  g_assert_false (fixture_start (fixture, GRAY, NULL));
  fixture_assert_message (fixture, GST_MESSAGE_WARNING, "gain:2");
  fixture_assert_message (fixture, GST_MESSAGE_ERROR, "@gain");
}

static void test_with_ops (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = new_fixture ("add:1", NULL, PIXEL);
  g_object_set (fixture->element, "ops", "mul:@a", NULL);
  fixture_assert_message (fixture, GST_MESSAGE_WARNING, "@a");
  assert_pixel (fixture, 11, 11, 11);

  g_object_set (fixture->element, "ops", "mul:@a", "params", "a=(1,2,3)", NULL);
  assert_pixel (fixture, 10, 20, 30);
  /* These values do not fit the chain that they replace, and the old ones not this chain. */
  g_object_set (
      fixture->element, "params", "a=(4,5)", "ops", "swizzle:rg|mul:@a|swizzle:rg0", NULL);
  assert_pixel (fixture, 40, 50, 0);
  g_object_set (fixture->element, "ops", "add:@a", NULL);
  fixture_assert_message (fixture, GST_MESSAGE_WARNING, "2 numbers for 3 channels");
  assert_pixel (fixture, 40, 50, 0);
  fixture_assert_message (fixture, GST_MESSAGE_WARNING, NULL);
}

static void test_survival (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = new_fixture ("mul:@gain", "gain=2,spare=5", GRAY);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 20);
  g_object_set (fixture->element, "params", "gain=3", NULL);
  gst_harness_set_src_caps_str (fixture->harness, PIXEL);
  assert_pixel (fixture, 30, 30, 30);
  g_object_set (fixture->element, "ops", "", NULL);
  g_assert_cmpuint (fixture_process_flat (fixture, 10), ==, 10);
  g_object_set (fixture->element, "ops", "add:@gain*@spare", NULL);
  assert_pixel (fixture, 25, 25, 25);
}

/* Mixed video alternates between two kernels. */
static void test_both_kernels (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = new_fixture ("add:@p0", NULL, GRAY ",interlace-mode=mixed");
  for (guint8 i = 0; i < 8; i++) {
    g_object_set (fixture->element, "p0", (double) (i & 6), NULL);
    GstBuffer *input = fixture_new_buffer (fixture, 0);
    GST_BUFFER_FLAG_SET (input, i % 2 ? GST_VIDEO_BUFFER_FLAG_INTERLACED : 0);
    g_autoptr (GstBuffer) output = fixture_process (fixture, input);
    g_assert_cmpint (gst_buffer_memcmp (output, 0, &(guint8){ i & 6 }, 1), ==, 0);
  }
}

static void test_early_refusal (gconstpointer element)
{
  g_autoptr (GstElement) pipeline = new_pipeline (
      "videotestsrc ! %s name=fuse ops=expr:@gain|write:chw params=gain=high ! fakesink",
      (const char *) element);
  g_autofree char *error = play (pipeline);
  assert_contains (error, "\"high\"");
}

static void test_unchanged_values (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = new_fixture ("pow:@e|sqrt", "e=2", VIDEO (GRAY8, 256, 256));
  g_assert_cmpuint (fixture_process_flat (fixture, 9), ==, 9);
  guint64 launches = get_count (fixture->element, "launches");
  g_object_set (fixture->element, "params", "e=2,other=1", NULL);
  g_assert_cmpuint (fixture_process_flat (fixture, 9), ==, 9);
  g_assert_cmpuint (get_count (fixture->element, "launches") - launches, ==,
      get_count (fixture->element, "passes"));
}

static void test_controller (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = new_fixture ("add:@p1", NULL, GRAY);
  add_ramp (fixture->element, "p1", 10);
  push_segment (fixture);
  for (guint second = 0; second < 4; second++)
    g_assert_cmpuint (process_at (fixture, (100 + second) * GST_SECOND), ==, 50 + 10 * second);

  /* An application that holds back its own changes does not hold up the controller. */
  g_object_freeze_notify (G_OBJECT (fixture->element));
  g_assert_cmpuint (process_at (fixture, 110 * GST_SECOND), ==, 150);
  g_object_thaw_notify (G_OBJECT (fixture->element));
  g_assert_cmpuint (count_kernels (fixture->element), ==, 1);
}

static void test_clock (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = new_fixture ("expr:10*t+n", NULL, GRAY);
  push_segment (fixture);
  g_assert_cmpuint (process_at (fixture, 100 * GST_SECOND), ==, 50);
  g_assert_cmpuint (process_at (fixture, 102 * GST_SECOND), ==, 71);
  g_object_set (fixture->element, "ops", "expr:300*t+n", NULL);
  g_assert_cmpuint (process_at (fixture, GST_CLOCK_TIME_NONE), ==, 300 * 2 / 30 + 2);

  fixture_restart (fixture);
  g_assert_cmpuint (process_at (fixture, 0), ==, 0);
}

typedef struct {
  GstElement *element;
  atomic_bool is_done;
} Setter;

static gpointer set_pairs (gpointer data)
{
  Setter *setter = data;
  for (guint i = 0; !setter->is_done; i++) {
    g_autofree char *text = g_strdup_printf ("rest=%u", 200 - 2 * (i % 100));
    g_object_set (
        setter->element, "p0", (double) (i % 100), "params", text, "p1", (double) (i % 100), NULL);
  }
  return NULL;
}

/* The three values that the other thread sets always add up to 200. */
static void test_one_call_one_frame (gconstpointer with_controller)
{
  g_autoptr (Fixture) fixture = new_fixture ("add:@p0|add:@p1|add:@rest", "rest=200", GRAY);
  if (with_controller)
    add_ramp (fixture->element, "p7", 1);
  Setter setter = { fixture->element, FALSE };
  GThread *thread = g_thread_new ("setter", set_pairs, &setter);
  for (guint i = 0; i < 1000; i++)
    g_assert_cmpuint (process_at (fixture, i * GST_SECOND), ==, 200);
  setter.is_done = TRUE;
  g_thread_join (thread);
  fixture_assert_message (fixture, GST_MESSAGE_WARNING, NULL);
}

static void test_misfit_is_one_error (gconstpointer unused)
{
  g_autoptr (GstElement) pipeline = new_pipeline (
      "videotestsrc num-buffers=1 ! "
      "video/x-raw,format=RGB ! fkfuse name=fuse ops=mul:@gain params=gain=(1,2) ! fakesink");
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  guint n_errors = 0;

  /* The source's own error follows those of the element. */
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (gboolean is_ours = TRUE; is_ours; n_errors += is_ours) {
    g_autoptr (GstMessage) message =
        gst_bus_timed_pop_filtered (bus, 60 * GST_SECOND, GST_MESSAGE_ERROR);
    g_assert_nonnull (message);
    is_ours = g_str_equal (GST_MESSAGE_SRC_NAME (message), "fuse");
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
  g_assert_cmpuint (n_errors, ==, 1);
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  fixture_add ("values/a-set-changes-only-its-names", test_later_sets, NULL);
  fixture_add ("values/a-bad-set-is-refused-whole", test_refusals, NULL);
  fixture_add ("values/a-missing-one-fails-the-start", test_missing_at_start, NULL);
  fixture_add ("values/a-bad-one-is-named-at-the-start", test_early_refusal, "fkfuse");
  fixture_add ("values/a-bad-one-is-named-at-a-batch's-start", test_early_refusal, "fkbatch");
  fixture_add ("values/come-with-ops-in-either-order", test_with_ops, NULL);
  fixture_add ("values/outlive-caps-and-chains", test_survival, NULL);
  fixture_add ("values/reach-both-kernels-of-mixed-video", test_both_kernels, NULL);
  fixture_add ("values/unchanged-ones-cost-no-launch", test_unchanged_values, NULL);
  fixture_add ("values/of-one-call-reach-one-frame", test_one_call_one_frame, NULL);
  fixture_add ("values/of-one-call-beside-a-controller", test_one_call_one_frame, "");
  fixture_add ("values/follow-a-controller-in-stream-time", test_controller, NULL);
  fixture_add ("values/frame-number-and-time", test_clock, NULL);
  fixture_add ("values/a-list-that-does-not-fit-is-one-error", test_misfit_is_one_error, NULL);
  return fixture_run ();
}
