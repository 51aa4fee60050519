/* Tests that what one source does wrong harms no other input of fkbatch or fkmix.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdatomic.h>

#include "aggregator-fixture.h"
#include "devices.h"

#define COLOUR "video/x-raw,format=RGBx,width=4,height=2" AT_25
#define SMALL GRAY (4, 2) AT_25
#define DOT "resize:1x1|write:chw,uchar"
#define SUM "expr:in0+in1"
#define HOUR (3600 * 25)

static AggregatorFixture *new_live (const char *factory, const char *ops, const char *caps)
{
  AggregatorFixture *agg = aggregator_new_stopped (factory, ops, TRUE);
  g_object_set (agg->fixture.element, "latency", 2 * FRAME_TIME, NULL);
  g_assert_true (aggregator_start (agg, NULL));
  aggregator_add (agg, 0, caps);
  aggregator_add (agg, 1, caps);
  return agg;
}

static void set_clock (AggregatorFixture *agg, guint index)
{
  g_autoptr (GstTestClock) clock = gst_harness_get_testclock (agg->fixture.harness);
  gst_test_clock_set_time (clock, MAX (index * FRAME_TIME, gst_clock_get_time (GST_CLOCK (clock))));
}

/* Asserts that the next buffer is at the frame @index, and begins with these bytes. */
#define EXPECT(agg, index, ...)                                               \
  G_STMT_START                                                                \
  {                                                                           \
    g_autoptr (GstBuffer) pulled = aggregator_pull (agg);                     \
    g_autoptr (GstBuffer) head = gst_buffer_copy_region (                     \
        pulled, GST_BUFFER_COPY_MEMORY, 0, sizeof (guint8[]){ __VA_ARGS__ }); \
    ASSERT_BYTES (head, __VA_ARGS__);                                         \
    g_assert_cmpuint (pulled->pts, ==, (index) *FRAME_TIME);                  \
  }                                                                           \
  G_STMT_END

typedef struct {
  const char *name;
  gint first, last; /* These frames have wrong timestamps. */
  gint jumps[2];    /* Those of each pad are off by this many frames. */
  guint n_warnings;
} Jump;

static const Jump jumps[] = {
  { "one-frame-an-hour-ahead", 104, 104, { 0, HOUR } },
  { "one-frame-far-behind", 104, 104, { -100, 0 } },
  { "the-first-frame-an-hour-ahead", 100, 100, { 0, HOUR } },
  { "one-camera-stays-ahead", 104, 999, { HOUR, 0 }, 1 },
  { "one-camera-jumps-and-comes-back", 102, 107, { 0, HOUR }, 1 },
  { "one-camera-begins-at-zero", 100, 999, { 0, -100 }, 1 },
  { "all-cameras-start-again", 104, 999, { -104, -104 }, 2 },
};

static void test_jump (gconstpointer data)
{
  const Jump *jump = data;
  for (gboolean is_mix = FALSE; is_mix <= TRUE; is_mix++) {
    g_autoptr (AggregatorFixture) agg =
        new_live (is_mix ? "fkmix" : "fkbatch", is_mix ? SUM : DOT, SMALL);
    for (gint i = 100; i < 112; i++) {
      set_clock (agg, i);
      for (guint pad = 0; pad < 2; pad++) {
        gint error = i >= jump->first && i <= jump->last ? jump->jumps[pad] : 0;
        aggregator_push_flat (agg, pad, i + error, i + pad);
      }
      if (is_mix)
        EXPECT (agg, i, 2 * i + 1);
      else
        EXPECT (agg, i, i, i + 1);
    }
    for (guint i = 0; i < jump->n_warnings; i++)
      fixture_assert_message (&agg->fixture, GST_MESSAGE_WARNING, "have jumped by");
    fixture_assert_message (&agg->fixture, GST_MESSAGE_WARNING, NULL);
  }
}

/* It may be the element that held them up, so they are not taken for a jump. */
static void test_late_frames_keep_their_times (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = new_live ("fkbatch", DOT, SMALL);
  for (guint8 i = 0; i < 6; i++) {
    set_clock (agg, i ? 250 : 0);
    aggregator_push_flat (agg, 0, i, i);
    aggregator_push_flat (agg, 1, i, i);
    EXPECT (agg, i, i, i);
  }
  fixture_assert_message (&agg->fixture, GST_MESSAGE_WARNING, NULL);
}

typedef struct {
  AggregatorFixture *agg;
  double index;
  atomic_uint n_pushed;
} Flood;

static gpointer flood (gpointer data)
{
  Flood *self = data;
  for (; self->n_pushed < 100; self->n_pushed++)
    aggregator_push_flat (self->agg, 0, self->index, self->n_pushed);
  return NULL;
}

static void test_queue_is_bounded (gconstpointer has_times)
{
  g_autoptr (AggregatorFixture) agg = new_live ("fkbatch", DOT, SMALL);
  Flood self = { agg, has_times ? 7 : -1 };
  GThread *thread = g_thread_new ("flood", flood, &self);
  g_usleep (100 * G_TIME_SPAN_MILLISECOND);
  g_assert_cmpuint (self.n_pushed, <, 16);

  aggregator_send (agg, 1, gst_event_new_eos ());
  for (guint8 i = 0; i < 100; i++) {
    g_autoptr (GstBuffer) batch = aggregator_pull (agg);
    ASSERT_BYTES (batch, i, 0);
  }
  g_thread_join (thread);
}

static void test_gray_at_night (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = new_live ("fkbatch", "add:1,2,3|" DOT, COLOUR);
  for (guint8 i = 0; i < 4; i++) {
    aggregator_set_caps (agg, 0, i == 1 || i == 2 ? SMALL : COLOUR);
    aggregator_set_caps (agg, 1, i == 2 ? SMALL : COLOUR);
    aggregator_push_flat (agg, 0, i, 10);
    aggregator_push_flat (agg, 1, i, 20);
    EXPECT (agg, i, 11, 12, 13, 21, 22, 23);
  }
  fixture_assert_message (&agg->fixture, GST_MESSAGE_WARNING, NULL);
}

static void test_colour_by_day (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = new_live ("fkbatch", DOT, SMALL);
  for (guint8 i = 0; i < 2; i++) {
    aggregator_set_caps (agg, 0, i ? COLOUR : SMALL);
    aggregator_push_flat (agg, 0, i, 10);
    aggregator_push_flat (agg, 1, i, 20);
    EXPECT (agg, i, 10, 20);
    fixture_assert_caps (&agg->fixture, TENSOR_OF ("uint8", "1:1:1:2"));
  }
}

typedef struct {
  const char *name, *caps, *warning;
  gboolean is_dropped; /* The frame does not even reach the queue, so its round times out. */
} Misfit;

static const Misfit misfits[] = {
  { "another-size", GRAY (8, 1) AT_25, "sink_0 is left out" },
  { "too-large", GRAY (40000, 1) AT_25, "32768" },
  { "a-short-buffer", GRAY (4, 2) ",framerate=50/2,camera=1", "too small", TRUE },
  { "not-video", "image/jpeg", "decoder", TRUE },
};

static void test_misfit (gconstpointer data)
{
  const Misfit *misfit = data;
  for (gboolean is_mix = FALSE; is_mix <= TRUE; is_mix++) {
    g_autoptr (AggregatorFixture) agg =
        new_live (is_mix ? "fkmix" : "fkbatch", is_mix ? SUM : "write:chw,uchar", SMALL);
    for (guint8 i = 0; i < 4; i++) {
      gboolean is_bad = i == 1 || i == 2;
      if (i == 1 || i == 3)
        aggregator_set_caps (agg, 0, is_bad ? misfit->caps : SMALL);
      aggregator_push (agg, 0, i,
          is_bad && misfit->is_dropped ? BUFFER_OF (9) : BUFFER_OF (1, 1, 1, 1, 1, 1, 1, 1));
      aggregator_push_flat (agg, 1, i, 10 + i);
      if (is_bad && misfit->is_dropped)
        aggregator_time_out (agg);
      /* A mix repeats the last good frame, and has zeros for one of another size. */
      if (is_mix)
        EXPECT (agg, i, 10 + i + (!is_bad || misfit->is_dropped));
      else
        EXPECT (agg, i, is_bad ? 10 + i : 1);
    }
    fixture_assert_message (&agg->fixture, GST_MESSAGE_WARNING, misfit->warning);
    fixture_assert_message (&agg->fixture, GST_MESSAGE_ERROR, NULL);
  }
}

static void test_no_pad_fits (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = new_live ("fkbatch", "crop:0,0,9,9|write:chw", SMALL);
  aggregator_push_flat (agg, 0, 0, 1);
  aggregator_push_flat (agg, 1, 0, 1);
  aggregator_assert_error (agg, "outside", NULL);
}

static void test_first_camera_never_starts (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = new_live ("fkmix", "expr:in1-in0+3", COLOUR);
  gst_child_proxy_set (GST_CHILD_PROXY (agg->fixture.element), "sink_1::ops", "add:1,2,3", NULL);
  aggregator_push_flat (agg, 1, 0, 10);
  aggregator_time_out (agg);
  EXPECT (agg, 0, 14, 15, 16);
  fixture_assert_caps (&agg->fixture, COLOUR);
}

static void test_camera_flushes_and_stalls (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = new_live ("fkmix", SUM, SMALL);
  aggregator_push_flat (agg, 0, 0, 1);
  aggregator_push_flat (agg, 1, 0, 10);
  EXPECT (agg, 0, 11);
  gst_pad_push_event (agg->feeds[1], gst_event_new_flush_start ());
  gst_pad_push_event (agg->feeds[1], gst_event_new_flush_stop (FALSE));
  aggregator_push_flat (agg, 0, 1, 2);
  aggregator_time_out (agg);
  EXPECT (agg, 1, 2);
}

/* Each source asks for a pool, and sends its first frames, just as its pad is taken away. */
static void test_pads_go_as_they_come (gconstpointer head)
{
  g_autoptr (GstElement) pipeline =
      new_pipeline ("%s name=fuse ! fakesink sync=false videotestsrc is-live=true ! " GRAY (
                        4, 2) ",framerate=500/1 ! fuse.sink_0",
          (const char *) head);
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (pipeline), "fuse");
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (guint cycle = 0; cycle < count_rounds (60); cycle++) {
    g_autoptr (GstElement) source =
        gst_object_ref_sink (gst_element_factory_make ("videotestsrc", NULL));
    g_autoptr (GstPad) output = gst_element_get_static_pad (source, "src");
    g_autoptr (GstPad) pad = gst_element_request_pad_simple (element, "sink_1");
    g_object_set (source, "is-live", TRUE, NULL);
    g_assert_cmpint (
        gst_pad_link_full (output, pad, GST_PAD_LINK_CHECK_NOTHING), ==, GST_PAD_LINK_OK);
    gst_element_set_state (source, GST_STATE_PLAYING);
    g_usleep (g_test_rand_int_range (0, 3000));
    gst_element_release_request_pad (element, pad);
    gst_element_set_state (source, GST_STATE_NULL);
    g_autoptr (GstMessage) error = gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR);
    g_assert_null (error);
  }
  guint64 n_frames = get_count (element, "frames");
  for (guint i = 0; get_count (element, "frames") == n_frames; i++) {
    g_assert_cmpuint (i, <, 60000);
    g_usleep (1000);
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
}

/* appsrc allows no latency, and the camera needs a frame's. */
static void test_silent_source_without_slack (gconstpointer unused)
{
  g_autoptr (GstElement) pipeline = new_pipeline (
      "fkmix name=fuse ! appsink name=sink  videotestsrc is-live=true ! " SMALL " ! fuse.  "
      "appsrc is-live=true format=time caps=" SMALL " ! fuse.");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GstSample) sample = NULL;

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_signal_emit_by_name (sink, "try-pull-sample", 20 * GST_SECOND, &sample);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  g_assert_nonnull (sample);
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  for (guint i = 0; i < G_N_ELEMENTS (jumps); i++) {
    g_autofree char *name = g_strconcat ("time/", jumps[i].name, NULL);
    fixture_add (name, test_jump, &jumps[i]);
  }
  for (guint i = 0; i < G_N_ELEMENTS (misfits); i++) {
    g_autofree char *name = g_strconcat ("left-out/", misfits[i].name, NULL);
    fixture_add (name, test_misfit, &misfits[i]);
  }
  fixture_add ("time/late-frames-keep-theirs", test_late_frames_keep_their_times, NULL);
  fixture_add ("queue/is-bounded-without-times", test_queue_is_bounded, NULL);
  fixture_add ("queue/is-bounded-where-time-stands-still", test_queue_is_bounded, "");
  fixture_add ("channels/gray-at-night", test_gray_at_night, NULL);
  fixture_add ("channels/colour-by-day", test_colour_by_day, NULL);
  fixture_add ("left-out/all-pads-is-an-error", test_no_pad_fits, NULL);
  fixture_add ("missing/the-first-camera-never-starts", test_first_camera_never_starts, NULL);
  fixture_add ("missing/a-silent-source-allows-no-latency", test_silent_source_without_slack, NULL);
  fixture_add ("missing/a-camera-flushes-and-stalls", test_camera_flushes_and_stalls, NULL);
  fixture_add ("pads/go-as-they-come-in-a-batch", test_pads_go_as_they_come, "fkbatch ops=" DOT);
  fixture_add ("pads/go-as-they-come-in-a-mix", test_pads_go_as_they_come, "fkmix ops=expr:in0");
  return fixture_run ();
}
