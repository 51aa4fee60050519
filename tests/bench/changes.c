/* bench-changes: times a pipeline whose size, crop or chain is changed just before its frames.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdio.h>

#include "source.h"

#define EXIT_MISSING 77
/* Chains are set so many frames apart, after as many that let the stream settle. */
#define FRAMES_PER_CHAIN 30

typedef struct Play Play;
struct Play {
  void (*change) (Play *play);
  char **chains;
  GstElement *changed, *ours;
  guint n_sent;
  gint64 change_time; /* The last change began then. */
};

/* As a window that is dragged smaller. */
static void change_size (Play *play)
{
  g_autoptr (GstCaps) caps = gst_caps_new_simple ("video/x-raw", "width", G_TYPE_INT,
      1280 - 2 * (gint) play->n_sent, "height", G_TYPE_INT, 720 - (gint) play->n_sent, NULL);

  gst_caps_set_features (caps, 0, gst_caps_features_new_any ());
  g_object_set (play->changed, "caps", caps, NULL);
}

/* Both zooms close in on the middle of a 1080p frame, by 8 columns and 4 rows for each frame. */
static void change_crop (Play *play)
{
  gint side = 4 * (gint) (play->n_sent + 1), top = side / 2;
  g_object_set (play->changed, "left", side, "right", side, "top", top, "bottom", top, NULL);
}

static void change_knobs (Play *play)
{
  double side = 4 * (play->n_sent + 1.);
  g_object_set (
      play->changed, "p0", side, "p1", side / 2, "p2", 1920 - 2 * side, "p3", 1080 - side, NULL);
}

static void change_chain (Play *play)
{
  if (play->n_sent > 0 && play->n_sent % FRAMES_PER_CHAIN == 0 && *play->chains)
    g_object_set (play->changed, "ops", *play->chains++, NULL);
}

static GstPadProbeReturn precede_frame (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Play *play = data;

  play->change_time = g_get_monotonic_time ();
  play->change (play);
  play->n_sent++;
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn print_frame (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  const Play *play = data;
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  g_autoptr (GstStructure) stats = NULL;
  guint64 compiles = 0;
  gint width = 0;

  /* This waits for a GPU, and downloads what is in its memory. */
  gst_buffer_extract (info->data, 0, &(guint8){ 0 }, 1);
  gint64 now = g_get_monotonic_time ();
  gst_structure_get_int (gst_caps_get_structure (caps, 0), "width", &width);
  if (play->ours) {
    g_object_get (play->ours, "stats", &stats, NULL);
    gst_structure_get_uint64 (stats, "compiles", &compiles);
  }
  printf ("%" G_GINT64_FORMAT "\t%" G_GINT64_FORMAT "\t%d\t%" G_GUINT64_FORMAT "\t%s\n", now,
      now - play->change_time, width, compiles,
      stats ? gst_structure_get_string (stats, "tier") : "");
  return GST_PAD_PROBE_OK;
}

static void watch (
    GstElement *pipeline, const char *name, const char *side, GstPadProbeCallback probe, Play *play)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (pipeline), name);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, side);
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, probe, play, NULL);
}

static gboolean play_to_end (GstElement *pipeline, Play *play, GError **error)
{
  g_autoptr (GstElement) ours = play->ours = gst_bin_get_by_name (GST_BIN (pipeline), "ours");
  g_autoptr (GstElement) other = gst_bin_get_by_name (GST_BIN (pipeline), "changed");
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  g_autofree char *version = gst_version_string ();

  play->changed = other ?: ours;
  watch (pipeline, "source", "src", precede_frame, play);
  watch (pipeline, "sink", "sink", print_frame, play);
  printf (
      "# %s\n# microseconds at the sink, and since the change; width; compiles; tier\n", version);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstMessage) message =
      gst_bus_timed_pop_filtered (bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
    gst_message_parse_error (message, error, NULL);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return !*error;
}

int main (int argc, char **argv)
{
  static const struct {
    const char *name;
    void (*change) (Play *play);
  } kinds[] = { { "size", change_size }, { "crop", change_crop }, { "knobs", change_knobs },
    { "chain", change_chain } };
  static Supply supply;
  Play play = { NULL };

  for (guint i = 0; argc >= 3 && i < G_N_ELEMENTS (kinds); i++)
    play.change = g_str_equal (argv[1], kinds[i].name) ? kinds[i].change : play.change;
  if (!play.change) {
    g_printerr ("usage: bench-changes size|crop|knobs|chain PIPELINE [CHAIN]...\n"
                "The pipeline has one thread, from \"source\" to \"sink\". What is changed is the "
                "element \"changed\", or else the fkfuse \"ours\".\n");
    return 2;
  }
  play.chains = argv + 3;

  g_autoptr (GError) error = NULL;
  gst_init (NULL, NULL);
  source_register (&supply);
  g_autoptr (GstElement) pipeline =
      gst_parse_launch_full (argv[2], NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (pipeline && play_to_end (pipeline, &play, &error))
    return 0;
  g_printerr ("%s\n", error->message);
  return g_error_matches (error, GST_PARSE_ERROR, GST_PARSE_ERROR_NO_SUCH_ELEMENT) ? EXIT_MISSING
                                                                                   : 1;
}
