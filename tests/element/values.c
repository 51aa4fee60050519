/* Tests live values: params, p0 to p7, controllers, and the frame's number and time.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <gst/controller/controller.h>
#include <stdatomic.h>

#include "rig.h"

#define GRAY VIDEO (GRAY8, 4, 2)
#define PIXEL VIDEO (RGBx, 1, 1)

static Rig *new_rig (const char *ops, const char *params, const char *input)
{
  Rig *rig = rig_new_stopped (ops);
  g_object_set (rig->element, "params", params, NULL);
  g_assert_true (rig_start (rig, input, NULL));
  return rig;
}

static void assert_pixel (Rig *rig, guint8 red, guint8 green, guint8 blue)
{
  g_autoptr (GstBuffer) output = rig_process (rig, rig_new_buffer (rig, 10));
  ASSERT_BYTES (output, red, green, blue, 255);
}

static guint8 process_at (Rig *rig, GstClockTime pts)
{
  GstBuffer *input = rig_new_buffer (rig, 0);
  GST_BUFFER_PTS (input) = pts;
  g_autoptr (GstBuffer) output = rig_process (rig, input);
  guint8 first = 0;
  gst_buffer_extract (output, 0, &first, 1);
  return first;
}

/* From then on, stream time is 5 s at the timestamp 100 s. */
static void push_segment (Rig *rig)
{
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.start = 100 * GST_SECOND;
  segment.time = 5 * GST_SECOND;
  g_assert_true (gst_harness_push_event (rig->harness, gst_event_new_segment (&segment)));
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
  g_autoptr (Rig) rig = new_rig ("mul:@gain|add:@lift|add:@p3", "gain=2,lift=(1,2,3)", PIXEL);
  assert_pixel (rig, 21, 22, 23);
  g_object_set (rig->element, "params", "gain=(3,2,1)", NULL);
  assert_pixel (rig, 31, 22, 13);
  g_object_set (rig->element, "p3", 100.0, NULL);
  assert_pixel (rig, 131, 122, 113);
  g_object_set (rig->element, "params", "lift=0,p3=7", NULL);
  assert_pixel (rig, 37, 27, 17);

  double knob;
  g_object_get (rig->element, "p3", &knob, NULL);
  g_assert_cmpfloat (knob, ==, 7);
  assert_string (rig->element, "params", "gain=(3,2,1),lift=0,p3=7");
  g_assert_cmpuint (count_kernels (rig->element), ==, 1);
  rig_assert_message (rig, GST_MESSAGE_WARNING, NULL);
}

static void test_refusals (gconstpointer unused)
{
  static const char *const refused[][2] = {
    { "lift=9,gain", "no name with a value" },
    { "lift=9,gain=(1,2)", "2 numbers for 3 channels" },
    { "lift=9,gain=1e39", "gain" },
  };
  g_autoptr (Rig) rig = new_rig ("mul:@gain|add:@lift|add:@p0", "gain=2,lift=1", PIXEL);
  for (guint i = 0; i < G_N_ELEMENTS (refused); i++) {
    g_object_set (rig->element, "p0", 50.0, "params", refused[i][0], NULL);
    rig_assert_message (rig, GST_MESSAGE_WARNING, refused[i][1]);
    assert_string (rig->element, "params", "gain=2,lift=1");
    assert_pixel (rig, 21, 21, 21);
  }
}

static void test_missing_at_start (gconstpointer unused)
{
  g_autoptr (Rig) rig = rig_new_stopped ("mul:@gain");
  gst_element_set_bus (rig->element, NULL);
  g_object_set (rig->element, "params", "gain:2", NULL);
  gst_element_set_bus (rig->element, rig->bus);
  g_assert_false (rig_start (rig, GRAY, NULL));
  rig_assert_message (rig, GST_MESSAGE_WARNING, "gain:2");
  rig_assert_message (rig, GST_MESSAGE_ERROR, "@gain");
}

static void test_with_ops (gconstpointer unused)
{
  g_autoptr (Rig) rig = new_rig ("add:1", NULL, PIXEL);
  g_object_set (rig->element, "ops", "mul:@a", NULL);
  rig_assert_message (rig, GST_MESSAGE_WARNING, "@a");
  assert_pixel (rig, 11, 11, 11);

  g_object_set (rig->element, "ops", "mul:@a", "params", "a=(1,2,3)", NULL);
  assert_pixel (rig, 10, 20, 30);
  /* These values do not fit the chain that they replace, and the old ones not this chain. */
  g_object_set (rig->element, "params", "a=(4,5)", "ops", "swizzle:rg|mul:@a|swizzle:rg0", NULL);
  assert_pixel (rig, 40, 50, 0);
  g_object_set (rig->element, "ops", "add:@a", NULL);
  rig_assert_message (rig, GST_MESSAGE_WARNING, "2 numbers for 3 channels");
  assert_pixel (rig, 40, 50, 0);
  rig_assert_message (rig, GST_MESSAGE_WARNING, NULL);
}

static void test_survival (gconstpointer unused)
{
  g_autoptr (Rig) rig = new_rig ("mul:@gain", "gain=2,spare=5", GRAY);
  g_assert_cmpuint (rig_process_flat (rig, 10), ==, 20);
  g_object_set (rig->element, "params", "gain=3", NULL);
  gst_harness_set_src_caps_str (rig->harness, PIXEL);
  assert_pixel (rig, 30, 30, 30);
  g_object_set (rig->element, "ops", "", NULL);
  g_assert_cmpuint (rig_process_flat (rig, 10), ==, 10);
  g_object_set (rig->element, "ops", "add:@gain*@spare", NULL);
  assert_pixel (rig, 25, 25, 25);
}

/* Mixed video alternates between two kernels. */
static void test_both_kernels (gconstpointer unused)
{
  g_autoptr (Rig) rig = new_rig ("add:@p0", NULL, GRAY ",interlace-mode=mixed");
  for (guint8 i = 0; i < 8; i++) {
    g_object_set (rig->element, "p0", (double) (i & 6), NULL);
    GstBuffer *input = rig_new_buffer (rig, 0);
    GST_BUFFER_FLAG_SET (input, i % 2 ? GST_VIDEO_BUFFER_FLAG_INTERLACED : 0);
    g_autoptr (GstBuffer) output = rig_process (rig, input);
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
  g_autoptr (Rig) rig = new_rig ("pow:@e|sqrt", "e=2", VIDEO (GRAY8, 256, 256));
  g_assert_cmpuint (rig_process_flat (rig, 9), ==, 9);
  guint64 launches = get_count (rig->element, "launches");
  g_object_set (rig->element, "params", "e=2,other=1", NULL);
  g_assert_cmpuint (rig_process_flat (rig, 9), ==, 9);
  g_assert_cmpuint (
      get_count (rig->element, "launches") - launches, ==, get_count (rig->element, "passes"));
}

static void test_controller (gconstpointer unused)
{
  g_autoptr (Rig) rig = new_rig ("add:@p1", NULL, GRAY);
  add_ramp (rig->element, "p1", 10);
  push_segment (rig);
  for (guint second = 0; second < 4; second++)
    g_assert_cmpuint (process_at (rig, (100 + second) * GST_SECOND), ==, 50 + 10 * second);

  /* An application that holds back its own changes does not hold up the controller. */
  g_object_freeze_notify (G_OBJECT (rig->element));
  g_assert_cmpuint (process_at (rig, 110 * GST_SECOND), ==, 150);
  g_object_thaw_notify (G_OBJECT (rig->element));
  g_assert_cmpuint (count_kernels (rig->element), ==, 1);
}

static void test_clock (gconstpointer unused)
{
  g_autoptr (Rig) rig = new_rig ("expr:10*t+n", NULL, GRAY);
  push_segment (rig);
  g_assert_cmpuint (process_at (rig, 100 * GST_SECOND), ==, 50);
  g_assert_cmpuint (process_at (rig, 102 * GST_SECOND), ==, 71);
  g_object_set (rig->element, "ops", "expr:300*t+n", NULL);
  g_assert_cmpuint (process_at (rig, GST_CLOCK_TIME_NONE), ==, 300 * 2 / 30 + 2);

  rig_restart (rig);
  g_assert_cmpuint (process_at (rig, 0), ==, 0);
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
  g_autoptr (Rig) rig = new_rig ("add:@p0|add:@p1|add:@rest", "rest=200", GRAY);
  if (with_controller)
    add_ramp (rig->element, "p7", 1);
  Setter setter = { rig->element, FALSE };
  GThread *thread = g_thread_new ("setter", set_pairs, &setter);
  for (guint i = 0; i < 1000; i++)
    g_assert_cmpuint (process_at (rig, i * GST_SECOND), ==, 200);
  setter.is_done = TRUE;
  g_thread_join (thread);
  rig_assert_message (rig, GST_MESSAGE_WARNING, NULL);
}

int main (int argc, char **argv)
{
  rig_init (&argc, &argv);
  rig_add ("values/a-set-changes-only-its-names", test_later_sets, NULL);
  rig_add ("values/a-bad-set-is-refused-whole", test_refusals, NULL);
  rig_add ("values/a-missing-one-fails-the-start", test_missing_at_start, NULL);
  rig_add ("values/a-bad-one-is-named-at-the-start", test_early_refusal, "fkfuse");
  rig_add ("values/a-bad-one-is-named-at-a-batch's-start", test_early_refusal, "fkbatch");
  rig_add ("values/come-with-ops-in-either-order", test_with_ops, NULL);
  rig_add ("values/outlive-caps-and-chains", test_survival, NULL);
  rig_add ("values/reach-both-kernels-of-mixed-video", test_both_kernels, NULL);
  rig_add ("values/unchanged-ones-cost-no-launch", test_unchanged_values, NULL);
  rig_add ("values/of-one-call-reach-one-frame", test_one_call_one_frame, NULL);
  rig_add ("values/of-one-call-beside-a-controller", test_one_call_one_frame, "");
  rig_add ("values/follow-a-controller-in-stream-time", test_controller, NULL);
  rig_add ("values/frame-number-and-time", test_clock, NULL);
  return rig_run ();
}
