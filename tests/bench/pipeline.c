/* bench-pipeline: times a GStreamer pipeline that is fed one frame from memory, over and over.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <gst/base/gstpushsrc.h>
#include <gst/video/video.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXIT_MISSING 77
/* The first round, which holds the start and the compile, does not count. */
#define ROUNDS 10

static struct {
  char *load, *save;
  int round_frames;
  gboolean is_pageable, refills;
} options = { .round_frames = 10 };

static const GOptionEntry entries[] = {
  { "load", 0, 0, G_OPTION_ARG_FILENAME, &options.load, "The frame, tightly packed", "FILE" },
  { "save", 0, 0, G_OPTION_ARG_FILENAME, &options.save, "Where to put the last output", "FILE" },
  { "frames", 0, 0, G_OPTION_ARG_INT, &options.round_frames, "In each of 10 rounds", "N" },
  { "pageable", 0, 0, G_OPTION_ARG_NONE, &options.is_pageable,
      "Ignore the pool that downstream offers", NULL },
  { "refill", 0, 0, G_OPTION_ARG_NONE, &options.refills,
      "Fill each frame anew, outside the timing, for elements that work in place", NULL },
  { 0 },
};

/* A source that fills each buffer of its pool once, so that a frame costs it almost nothing. */
#define BENCH_TYPE_SOURCE (bench_source_get_type ())
G_DECLARE_FINAL_TYPE (BenchSource, bench_source, BENCH, SOURCE, GstPushSrc)

struct _BenchSource {
  GstPushSrc parent;
  GstVideoInfo info;
  GBytes *pixels;
  GQuark filled;
  guint n_frames, n_fills;
  gint64 round_starts[ROUNDS + 1];
  gint64 refill_time;
};

G_DEFINE_TYPE (BenchSource, bench_source, GST_TYPE_PUSH_SRC)

/* Copies between @frame and tightly packed @pixels, if there are any. Returns: their bytes */
static gsize copy_rows (GstVideoFrame *frame, guint8 *pixels, gboolean to_frame)
{
  gsize at = 0;
  for (guint p = 0; p < GST_VIDEO_FRAME_N_PLANES (frame); p++) {
    int components[GST_VIDEO_MAX_COMPONENTS];
    gst_video_format_info_component (frame->info.finfo, p, components);
    int c = components[0];
    gsize bytes = GST_VIDEO_FRAME_COMP_WIDTH (frame, c) * GST_VIDEO_FRAME_COMP_PSTRIDE (frame, c);

    for (gsize y = 0; y < (gsize) GST_VIDEO_FRAME_COMP_HEIGHT (frame, c); y++, at += bytes) {
      guint8 *row = (guint8 *) frame->data[p] + y * GST_VIDEO_FRAME_PLANE_STRIDE (frame, p);
      if (pixels)
        memcpy (to_frame ? row : pixels + at, to_frame ? pixels + at : row, bytes);
    }
  }
  return at;
}

static gboolean bench_source_set_caps (GstBaseSrc *base, GstCaps *caps)
{
  return gst_video_info_from_caps (&BENCH_SOURCE (base)->info, caps);
}

static gboolean bench_source_decide_allocation (GstBaseSrc *base, GstQuery *query)
{
  GstBufferPool *pool = NULL;
  guint size = BENCH_SOURCE (base)->info.size, min = 0;
  if (!options.is_pageable && gst_query_get_n_allocation_pools (query) > 0)
    gst_query_parse_nth_allocation_pool (query, 0, &pool, NULL, &min, NULL);
  if (!pool)
    pool = gst_video_buffer_pool_new ();

  GstCaps *caps;
  gst_query_parse_allocation (query, &caps, NULL);
  GstStructure *config = gst_buffer_pool_get_config (pool);
  gst_buffer_pool_config_set_params (config, caps, size, min, 0);
  if (gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL))
    gst_buffer_pool_config_add_option (config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  gboolean is_set = gst_buffer_pool_set_config (pool, config) ||
      gst_buffer_pool_set_config (pool, gst_buffer_pool_get_config (pool));

  if (gst_query_get_n_allocation_pools (query) > 0)
    gst_query_set_nth_allocation_pool (query, 0, pool, size, min, 0);
  else
    gst_query_add_allocation_pool (query, pool, size, min, 0);
  gst_object_unref (pool);
  return is_set;
}

static GstFlowReturn bench_source_fill (GstPushSrc *base, GstBuffer *buffer)
{
  BenchSource *self = BENCH_SOURCE (base);
  guint round = self->n_frames / options.round_frames;
  if (self->n_frames % options.round_frames == 0)
    self->round_starts[round] = g_get_monotonic_time () - self->refill_time;
  if (round == ROUNDS)
    return GST_FLOW_EOS;
  GST_BUFFER_PTS (buffer) = self->n_frames++ * GST_SECOND / 30;

  GstMiniObject *memory = GST_MINI_OBJECT (gst_buffer_peek_memory (buffer, 0));
  gboolean was_filled = gst_mini_object_get_qdata (memory, self->filled) != NULL;
  if (was_filled && !options.refills)
    return GST_FLOW_OK;

  gint64 start = g_get_monotonic_time ();

  GstVideoFrame frame;
  if (!gst_video_frame_map (&frame, &self->info, buffer, GST_MAP_WRITE))
    return GST_FLOW_ERROR;
  if (copy_rows (&frame, NULL, TRUE) != g_bytes_get_size (self->pixels))
    g_error ("%s is not one tightly packed frame", options.load);
  copy_rows (&frame, (guint8 *) g_bytes_get_data (self->pixels, NULL), TRUE);
  gst_video_frame_unmap (&frame);
  gst_mini_object_set_qdata (memory, self->filled, self, NULL);
  self->n_fills += !was_filled;
  if (was_filled)
    self->refill_time += g_get_monotonic_time () - start;
  return GST_FLOW_OK;
}

static void bench_source_class_init (BenchSourceClass *klass)
{
  static GstStaticPadTemplate pad = GST_STATIC_PAD_TEMPLATE (
      "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS ("video/x-raw(ANY)"));
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &pad);
  gst_element_class_set_static_metadata (
      GST_ELEMENT_CLASS (klass), "Benchmark source", "Source/Video", "Repeats a frame", "fkfuse");
  GST_BASE_SRC_CLASS (klass)->set_caps = bench_source_set_caps;
  GST_BASE_SRC_CLASS (klass)->decide_allocation = bench_source_decide_allocation;
  GST_PUSH_SRC_CLASS (klass)->fill = bench_source_fill;
}

static void bench_source_init (BenchSource *self)
{
  self->filled = g_quark_from_static_string ("bench-filled");
  gst_base_src_set_format (GST_BASE_SRC (self), GST_FORMAT_TIME);
}

static gboolean save_output (GstElement *sink, GError **error)
{
  g_autoptr (GstSample) sample = NULL;
  g_object_get (sink, "last-sample", &sample, NULL);
  if (!sample)
    g_error ("no frame reached the sink");

  GstBuffer *buffer = gst_sample_get_buffer (sample);
  GstCaps *caps = gst_sample_get_caps (sample);
  g_autofree gpointer pixels = NULL;
  gsize bytes;
  if (gst_structure_has_name (gst_caps_get_structure (caps, 0), "video/x-raw")) {
    GstVideoInfo info;
    GstVideoFrame frame;
    if (!gst_video_info_from_caps (&info, caps) ||
        !gst_video_frame_map (&frame, &info, buffer, GST_MAP_READ))
      g_error ("the output cannot be read");
    pixels = g_malloc (copy_rows (&frame, NULL, FALSE));
    bytes = copy_rows (&frame, pixels, FALSE);
    gst_video_frame_unmap (&frame);
  } else {
    gst_buffer_extract_dup (buffer, 0, gst_buffer_get_size (buffer), &pixels, &bytes);
  }
  return g_file_set_contents (options.save, pixels, bytes, error);
}

static void print_times (const BenchSource *source)
{
  printf ("# fills %u, then microseconds for a frame in each round\n", source->n_fills);
  for (guint i = 1; i < ROUNDS; i++) {
    printf ("%.3f\n",
        (double) (source->round_starts[i + 1] - source->round_starts[i]) / options.round_frames);
  }
}

static gboolean play (GstElement *pipeline, GError **error)
{
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  g_autoptr (GMappedFile) file = g_mapped_file_new (options.load, FALSE, error);
  if (!file)
    return FALSE;
  g_autoptr (GBytes) pixels = g_mapped_file_get_bytes (file);
  BENCH_SOURCE (source)->pixels = pixels;

  gboolean has_started =
      gst_element_set_state (pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;
  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
      bus, has_started ? GST_CLOCK_TIME_NONE : 0, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);

  gboolean is_well = message && GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS;
  if (is_well) {
    print_times (BENCH_SOURCE (source));
    is_well = !options.save || save_output (sink, error);
  } else if (message) {
    g_autofree char *details = NULL;
    gst_message_parse_error (message, error, &details);
    g_printerr ("%s\n", details ? details : "");
  } else {
    g_set_error_literal (error, GST_CORE_ERROR, GST_CORE_ERROR_STATE_CHANGE, "it does not start");
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return is_well;
}

int main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GOptionContext) parser = g_option_context_new ("--load FILE 'CAPS ! ELEMENT ! CAPS'");
  g_option_context_add_main_entries (parser, entries, NULL);
  if (!g_option_context_parse (parser, &argc, &argv, &error) || argc != 2 || !options.load ||
      options.round_frames < 1) {
    g_printerr ("%s; see --help\n", error ? error->message : "give a frame and a pipeline");
    return 2;
  }

  gst_init (NULL, NULL);
  gst_element_register (NULL, "benchsrc", GST_RANK_NONE, BENCH_TYPE_SOURCE);
  g_autofree char *text =
      g_strdup_printf ("benchsrc name=source ! %s ! fakesink name=sink sync=false", argv[1]);
  g_autoptr (GstElement) pipeline =
      gst_parse_launch_full (text, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (pipeline && play (pipeline, &error))
    return 0;

  g_printerr ("%s\n", error->message);
  /* A link is refused here only for caps that this build of an element does not have at all. */
  gboolean is_missing = g_error_matches (error, GST_PARSE_ERROR, GST_PARSE_ERROR_NO_SUCH_ELEMENT) ||
      g_error_matches (error, GST_PARSE_ERROR, GST_PARSE_ERROR_LINK);
  return is_missing ? EXIT_MISSING : 1;
}
