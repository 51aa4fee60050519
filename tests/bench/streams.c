/* bench-streams: times many decoders into one fkbatch, beside a stock scaler behind each of them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <gst/gst.h>
#include <stdio.h>
#include <stdlib.h>

#define EXIT_MISSING 77
#define ROUNDS 3

static struct {
  int n_streams;
  gboolean on_cpu;
} options = { .n_streams = 16 };

static const GOptionEntry entries[] = {
  { "streams", 0, 0, G_OPTION_ARG_INT, &options.n_streams, "How many decoders (default: 16)", "N" },
  { "cpu", 0, 0, G_OPTION_ARG_NONE, &options.on_cpu, "Use avdec_h264 and videoconvertscale", NULL },
  { 0 },
};

typedef enum {
  WAY_DECODE,
  WAY_STOCK,
  WAY_BATCH,
  N_WAYS,
} Way;

static const char *get_name (Way way)
{
  const char *stock = options.on_cpu ? "videoconvertscale" : "cudaconvertscale";
  return (const char *[]){ "decoders alone", stock, "fkbatch" }[way];
}

static char *describe (Way way, const char *clip)
{
  const char *memory = options.on_cpu ? "" : "(memory:CUDAMemory)";
  GString *text = g_string_new (NULL);
  if (way == WAY_BATCH) {
    g_string_append_printf (text,
        "fkbatch name=batch backend=%s ops=letterbox:640x640|div:255|write:chw ! other/tensors%s ! "
        "fakesink ",
        options.on_cpu ? "cpu" : "cuda", memory);
  }
  for (int i = 0; i < options.n_streams; i++) {
    g_string_append_printf (text, "filesrc name=file%d ! %s h264parse ! %s ! video/x-raw%s ! ", i,
        g_str_has_suffix (clip, ".h264") ? "" : "qtdemux !",
        options.on_cpu ? "avdec_h264" : "nvh264dec", memory);
    if (way == WAY_STOCK) {
      g_string_append_printf (text,
          "%s add-borders=true ! "
          "video/x-raw%s,format=RGBP,width=640,height=640,pixel-aspect-ratio=1/1 ! ",
          get_name (way), memory);
    }
    g_string_append (text, way == WAY_BATCH ? "batch. " : "fakesink ");
  }
  return g_string_free (text, FALSE);
}

static GstPadProbeReturn count_frames (GstPad *pad, GstPadProbeInfo *info, gpointer frames)
{
  GstCustomMeta *meta = gst_buffer_get_custom_meta (info->data, "FkGeometryMeta");
  guint count = 1;
  if (meta)
    gst_structure_get_uint (gst_custom_meta_get_structure (meta), "count", &count);
  g_atomic_int_add ((gint *) frames, (gint) count);
  return GST_PAD_PROBE_OK;
}

static void watch_sink (const GValue *sink, gpointer frames)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (g_value_get_object (sink), "sink");
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, count_frames, frames, NULL);
}

static void await (GstElement *pipeline, GstState state, GstMessageType type)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  gboolean has_failed = gst_element_set_state (pipeline, state) == GST_STATE_CHANGE_FAILURE;
  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
      bus, has_failed ? 0 : GST_CLOCK_TIME_NONE, type | GST_MESSAGE_ERROR);
  if (message && GST_MESSAGE_TYPE (message) == type)
    return;
  g_autoptr (GError) error = NULL;
  if (message)
    gst_message_parse_error (message, &error, NULL);
  g_printerr ("%s\n", error ? error->message : "the pipeline does not start");
  exit (1);
}

/* Returns: the frames a second after the preroll, which holds the start and the compile */
static double play (Way way, const char *clip, gint *frames)
{
  g_autofree char *text = describe (way, clip);
  g_autoptr (GError) error = NULL;
  g_autoptr (GstElement) pipeline =
      gst_parse_launch_full (text, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (!pipeline) {
    g_printerr ("%s\n", error->message);
    exit (EXIT_MISSING);
  }
  for (int i = 0; i < options.n_streams; i++) {
    g_autofree char *name = g_strdup_printf ("file%d::location", i);
    gst_child_proxy_set (GST_CHILD_PROXY (pipeline), name, clip, NULL);
  }
  g_autoptr (GstIterator) sinks = gst_bin_iterate_sinks (GST_BIN (pipeline));
  gst_iterator_foreach (sinks, watch_sink, frames);

  await (pipeline, GST_STATE_PAUSED, GST_MESSAGE_ASYNC_DONE);
  gint prerolled = g_atomic_int_get (frames);
  gint64 start = g_get_monotonic_time ();
  await (pipeline, GST_STATE_PLAYING, GST_MESSAGE_EOS);
  double seconds = (double) (g_get_monotonic_time () - start) / G_USEC_PER_SEC;
  gst_element_set_state (pipeline, GST_STATE_NULL);

  g_autoptr (GstElement) batch = gst_bin_get_by_name (GST_BIN (pipeline), "batch");
  if (batch) {
    g_autoptr (GstStructure) stats = NULL;
    g_object_get (batch, "stats", &stats, NULL);
    g_autofree char *line = gst_structure_to_string (stats);
    printf ("# %s\n", line);
  }
  return (*frames - prerolled) / seconds;
}

static int compare_rates (const void *a, const void *b)
{
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

int main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GOptionContext) parser = g_option_context_new ("CLIP.{mp4,h264}");
  g_option_context_add_main_entries (parser, entries, NULL);
  if (!g_option_context_parse (parser, &argc, &argv, &error) || argc != 2 ||
      options.n_streams < 1) {
    g_printerr ("%s; see --help\n", error ? error->message : "give an H.264 clip");
    return 2;
  }

  gst_init (NULL, NULL);
  double rates[N_WAYS][ROUNDS];
  gint decoded = 0;
  for (guint i = 0; i < ROUNDS * N_WAYS; i++) {
    gint frames = 0;
    rates[i % N_WAYS][i / N_WAYS] = play (i % N_WAYS, argv[1], &frames);
    decoded = decoded ?: frames;
    if (frames != decoded) {
      g_printerr ("%s gave %d of %d frames\n", get_name (i % N_WAYS), frames, decoded);
      return 1;
    }
  }
  printf ("# %d streams, %d frames; frames a second: median, least, most\n", options.n_streams,
      decoded);
  for (Way way = 0; way < N_WAYS; way++) {
    qsort (rates[way], ROUNDS, sizeof (double), compare_rates);
    printf ("%-18s %8.0f %8.0f %8.0f\n", get_name (way), rates[way][ROUNDS / 2], rates[way][0],
        rates[way][ROUNDS - 1]);
  }
  return 0;
}
