/* Tests that a live stream loses nothing while its chain is replaced again and again.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "fixture.h"

#define N_CHANGES 100
#define WIDTH 64
#define HEIGHT 48
#define PATIENCE_US (120 * G_TIME_SPAN_SECOND)

/* Chain number k adds k to a flat picture, and ends as kinds[k % 5] says. */
static const struct {
  const char *ending, *caps;
  gsize bytes;
} kinds[] = {
  { "write", "video/x-raw,format=RGBA,width=64,height=48", (gsize) 64 * 48 * 4 },
  { "resize:32x24", "video/x-raw,format=RGBA,width=32,height=24", (gsize) 32 * 24 * 4 },
  { "crop:16x8|write:hwc,uchar", TENSOR_OF ("uint8", "4:16:8:1"), (gsize) 16 * 8 * 4 },
  { "write:BGRA", "video/x-raw,format=BGRA,width=64,height=48", (gsize) 64 * 48 * 4 },
  { "flip:h|write:BGRA", "video/x-raw,format=BGRA,width=64,height=48", (gsize) 64 * 48 * 4 },
};

typedef struct {
  GMutex lock;
  GCond moved;
  guint requested, granted; /* The latest chain whose set has begun, and has returned. */
  GArray *earliest;         /* For each frame sent: the chain that was granted by then. */
  guint received, seen;     /* Frames, and the chain of the last one. */
} Stream;

static guint8 get_level (guint64 frame)
{
  return frame * 7 % 150;
}

static GstPadProbeReturn paint (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Stream *stream = data;
  GstBuffer *buffer = info->data = gst_buffer_make_writable (info->data);
  gst_buffer_memset (buffer, 0, get_level (GST_BUFFER_OFFSET (buffer)), G_MAXSIZE);
  g_mutex_lock (&stream->lock);
  g_array_append_val (stream->earliest, stream->granted);
  g_mutex_unlock (&stream->lock);
  return GST_PAD_PROBE_OK;
}

static void check_frame (GstElement *sink, GstBuffer *buffer, GstPad *pad, Stream *stream)
{
  g_mutex_lock (&stream->lock);
  g_assert_cmpuint (GST_BUFFER_OFFSET (buffer), ==, stream->received);
  guint8 first = 0;
  gst_buffer_extract (buffer, 0, &first, 1);
  guint chain = (guint) (first - get_level (stream->received));
  g_assert_cmpuint (chain, >=, g_array_index (stream->earliest, guint, stream->received));
  g_assert_cmpuint (chain, >=, stream->seen);
  g_assert_cmpuint (chain, <=, stream->requested);

  guint kind = chain % G_N_ELEMENTS (kinds);
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  g_autoptr (GstStructure) fields = gst_structure_from_string (kinds[kind].caps, NULL);
  g_assert_true (gst_structure_is_subset (gst_caps_get_structure (caps, 0), fields));
  guint8 wanted[WIDTH * HEIGHT * 4];
  memset (wanted, first, sizeof wanted);
  assert_bytes (buffer, wanted, kinds[kind].bytes);

  stream->received++;
  stream->seen = chain;
  g_cond_signal (&stream->moved);
  g_mutex_unlock (&stream->lock);
}

static void set_chain (GstElement *fuse, guint chain)
{
  g_autofree char *ops =
      g_strdup_printf ("read:uchar4|add:%u|%s", chain, kinds[chain % G_N_ELEMENTS (kinds)].ending);
  g_object_set (fuse, "ops", ops, NULL);
}

/* The source makes every frame however late it is, and each change waits for a frame of the one
 * before it, so the machine's speed does not matter. */
static void test_changes (gconstpointer upload)
{
  if (upload && !fixture_has_cuda_memory ())
    return;
  g_autoptr (GstElement) pipeline = new_pipeline (
      "videotestsrc name=source is-live=true pattern=black ! "
      "video/x-raw,format=RGBA,width=%d,height=%d,framerate=60/1 ! %s ! fkfuse name=fuse ! queue ! "
      "fakesink name=sink signal-handoffs=true sync=false",
      WIDTH, HEIGHT, upload ? (const char *) upload : "identity");
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  g_autoptr (GstElement) fuse = gst_bin_get_by_name (GST_BIN (pipeline), "fuse");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  g_autoptr (GArray) earliest = g_array_new (FALSE, FALSE, sizeof (guint));
  Stream stream = { .earliest = earliest };
  g_mutex_init (&stream.lock);
  g_cond_init (&stream.moved);
  gst_pad_add_probe (source->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, paint, &stream, NULL);
  g_signal_connect (sink, "handoff", G_CALLBACK (check_frame), &stream);

  set_chain (fuse, 0);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (guint chain = 0; chain <= N_CHANGES; chain++) {
    g_mutex_lock (&stream.lock);
    stream.requested = chain;
    g_mutex_unlock (&stream.lock);
    if (chain > 0)
      set_chain (fuse, chain);

    gint64 deadline = g_get_monotonic_time () + PATIENCE_US;
    g_mutex_lock (&stream.lock);
    stream.granted = chain;
    while (stream.received == 0 || stream.seen < chain) {
      g_assert_null (gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING));
      g_assert_cmpint (g_get_monotonic_time (), <, deadline);
      g_cond_wait_until (&stream.moved, &stream.lock, g_get_monotonic_time () + G_TIME_SPAN_SECOND);
    }
    g_mutex_unlock (&stream.lock);
  }

  gst_element_send_event (pipeline, gst_event_new_eos ());
  g_assert_cmpstr (play (pipeline), ==, NULL);
  g_test_message ("%u frames through %d changes", stream.received, N_CHANGES);
  g_assert_cmpuint (stream.received, ==, earliest->len);
  g_assert_cmpuint (get_count (fuse, "frames"), ==, earliest->len);
  if (upload)
    g_assert_cmpuint (get_count (fuse, "uploads"), ==, 0);
  /* Only the chains that lasted were compiled, and none twice. */
  g_assert_cmpuint (count_kernels (fuse), <=, N_CHANGES + 1);
  g_cond_clear (&stream.moved);
  g_mutex_clear (&stream.lock);
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  fixture_add ("changes/100-at-60-fps-lose-no-frame", test_changes, NULL);
  fixture_add_gpu (
      "changes/100-in-cuda-memory", test_changes, "cudaupload ! video/x-raw(memory:CUDAMemory)");
  return fixture_run ();
}
