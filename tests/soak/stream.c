/* A pipeline from cameras through one element, all of whose output is checked as it comes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream.h"

#include <gst/base/base.h>
#include <stdatomic.h>

#include "fake-gpu.h"
#include "fixture.h"

#define STALL_SECONDS 120
#define LAST_PIECE_FRAMES 3
#define TRIAL_FRAMES 5
/* More than a pipeline holds. */
#define MAX_FRAMES_IN_FLIGHT 64

#define QUEUE "queue max-size-buffers=3"
#define SINK "fakesink async=false enable-last-sample=false"

typedef struct {
  Stream *stream;
  atomic_uint start, next; /* The numbers of the segment's first frame, and of the one now due. */
  atomic_uint n_frames;
} SinkState;

struct Stream {
  Element kind;
  Platform platform;
  GstElement *pipeline, *element;
  SinkState outputs[2]; /* The second is fkfuse's tap. */
  guint n_outputs;
  atomic_bool may_fail;
  atomic_bool has_lost_camera; /* The element then goes on without it. */

  /* The last setting that was asked for, the last whose call has returned, and the last seen. */
  atomic_uint asked, granted, seen;
  atomic_uint granted_on_entry[MAX_FRAMES_IN_FLIGHT];
};

static guint get_number (GstBuffer *buffer)
{
  g_assert_cmpuint (GST_BUFFER_PTS (buffer) % FRAME_TIME, ==, 0);
  return GST_BUFFER_PTS (buffer) / FRAME_TIME;
}

static GstPadProbeReturn note_input (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Stream *stream = data;
  GstBuffer *buffer = info->data = gst_buffer_make_writable (info->data);
  guint number = get_number (buffer);
  scene_add_region (buffer, number);
  stream->granted_on_entry[number % MAX_FRAMES_IN_FLIGHT] = stream->granted;
  return GST_PAD_PROBE_OK;
}

/* A frame has one whole setting: none older than at its entry, or than the frame before it. */
static char *compare_with_settings (Stream *stream, guint number, GstBuffer *buffer, GstCaps *caps)
{
  guint first = stream->granted_on_entry[number % MAX_FRAMES_IN_FLIGHT], last = stream->asked;
  g_autoptr (GString) differences = g_string_new (NULL);
  for (guint setting = MAX (first, stream->seen); setting <= last; setting++) {
    g_autofree char *difference = scene_compare (stream->kind, setting, number, buffer, caps);
    if (!difference) {
      stream->seen = setting;
      return NULL;
    }
    g_autofree char *ops = scene_get_ops (stream->kind, setting);
    g_string_append_printf (differences, "\n  for setting %u, %s, %s", setting, ops, difference);
  }
  return g_string_free (g_steal_pointer (&differences), FALSE);
}

static void check_frame (SinkState *output, GstBuffer *buffer, GstCaps *caps)
{
  Stream *stream = output->stream;
  guint number = get_number (buffer);
  char *fault;
  if (stream->has_lost_camera)
    return;
  if (number != output->next)
    fault = g_strdup_printf ("frame %u was due", output->next);
  else if (gst_memory_is_type (gst_buffer_peek_memory (buffer, 0), "gst.cuda.memory") !=
      stream->platform.in_cuda)
    fault = g_strdup ("it is in the other kind of memory");
  else if (output == stream->outputs)
    fault = compare_with_settings (stream, number, buffer, caps);
  else
    fault = scene_compare_tap (number, buffer, caps);
  if (fault) {
    g_error ("%s, output %td, frame %u of a segment from %u, after %u in all, as %s: %s",
        element_get_name (stream->kind), output - stream->outputs, number, output->start,
        output->n_frames, gst_caps_to_string (caps), fault);
  }
  output->next++;
  output->n_frames++;
}

static GstPadProbeReturn note_output (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  SinkState *output = data;
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
    g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
    fake_gpu_spare_thread (TRUE);
    check_frame (output, info->data, caps);
    fake_gpu_spare_thread (FALSE);
  } else if (GST_EVENT_TYPE (info->data) == GST_EVENT_SEGMENT) {
    const GstSegment *segment;
    gst_event_parse_segment (info->data, &segment);
    output->next = output->start = segment->start / FRAME_TIME;
  }
  return GST_PAD_PROBE_OK;
}

static GstBusSyncReply judge_message (GstBus *bus, GstMessage *message, gpointer data)
{
  Stream *stream = data;
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR && GST_IS_BASE_SRC (message->src))
    stream->has_lost_camera = TRUE;
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS || stream->may_fail)
    return GST_BUS_PASS;
  g_autoptr (GError) error = NULL;
  g_autofree char *details = NULL;
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
    gst_message_parse_error (message, &error, &details);
  else if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING)
    gst_message_parse_warning (message, &error, &details);
  if (error)
    g_error ("%s says: %s (%s)", GST_MESSAGE_SRC_NAME (message), error->message, details);
  gst_message_unref (message);
  return GST_BUS_DROP;
}

static GstElement *build_pipeline (Element element, const Platform *platform)
{
  const char *memory = platform->in_cuda ? "(memory:CUDAMemory)" : "";
  g_autofree char *ending = g_strdup_printf (
      "capsfilter caps=\"video/x-raw%s;other/tensors%s\" ! " QUEUE " ! " SINK, memory, memory);
  g_autoptr (GString) text = g_string_new (element_get_name (element));
  g_string_append_printf (text, " name=element backend=%s cache-dir=\"\"", platform->backend);
  g_string_append_printf (text, " element.src ! %s name=sink0", ending);
  if (element == FUSE)
    g_string_append_printf (text, " element.src_copy ! %s name=sink1", ending);
  for (guint i = 0; i < element_count_inputs (element); i++) {
    g_string_append_printf (text, " camera name=camera%u ! element.sink", i);
    if (element != FUSE)
      g_string_append_printf (text, "_%u", i);
  }
  return new_pipeline ("%s", text->str);
}

static GstElement *get_numbered (Stream *stream, const char *prefix, guint index)
{
  g_autofree char *name = g_strdup_printf ("%s%u", prefix, index);
  return gst_bin_get_by_name (GST_BIN (stream->pipeline), name);
}

static void apply_setting (Stream *stream, guint setting, gboolean with_ops)
{
  g_autofree char *ops = scene_get_ops (stream->kind, setting);
  g_autofree char *params = scene_get_params (setting);
  stream->asked = setting;
  g_object_set (stream->element, "params", params, with_ops ? "ops" : NULL, ops, NULL);
  stream->granted = setting;
}

Stream *stream_new (Element element, const Platform *platform, guint first_setting)
{
  Stream *stream = g_new0 (Stream, 1);
  stream->kind = element;
  stream->platform = *platform;
  stream->pipeline = build_pipeline (element, platform);
  stream->element = gst_bin_get_by_name (GST_BIN (stream->pipeline), "element");
  g_autoptr (GstBus) bus = gst_element_get_bus (stream->pipeline);
  gst_bus_set_sync_handler (bus, judge_message, stream, NULL);
  apply_setting (stream, first_setting, TRUE);

  for (guint i = 0; i < element_count_inputs (element); i++) {
    g_autoptr (GstElement) camera = get_numbered (stream, "camera", i);
    camera_set_up (camera, i, platform);
  }
  g_autoptr (GstPad) input =
      gst_element_get_static_pad (stream->element, element == FUSE ? "sink" : "sink_0");
  gst_pad_add_probe (input, GST_PAD_PROBE_TYPE_BUFFER, note_input, stream, NULL);

  stream->n_outputs = element == FUSE ? 2 : 1;
  for (guint i = 0; i < stream->n_outputs; i++) {
    g_autoptr (GstElement) sink = get_numbered (stream, "sink", i);
    stream->outputs[i].stream = stream;
    gst_pad_add_probe (GST_BASE_SINK_PAD (sink), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, note_output,
        &stream->outputs[i], NULL);
  }
  return stream;
}

void stream_free (Stream *stream)
{
  stream_set_state (stream, GST_STATE_NULL);
  gst_object_unref (stream->element);
  gst_object_unref (stream->pipeline);
  g_free (stream);
}

void stream_set_state (Stream *stream, GstState state)
{
  g_assert_cmpint (gst_element_set_state (stream->pipeline, state), !=, GST_STATE_CHANGE_FAILURE);
}

void stream_await_frames (Stream *stream, guint count)
{
  gint64 deadline = g_get_monotonic_time () + STALL_SECONDS * G_TIME_SPAN_SECOND;
  guint goal = stream_count_frames (stream) + count;
  while (stream_count_frames (stream) < goal) {
    if (g_get_monotonic_time () > deadline) {
      g_error ("%s stalls before frame %u, under setting %u", element_get_name (stream->kind),
          stream->outputs[0].next, stream->granted);
    }
    g_usleep (500);
  }
}

/* With a @count of 0, the segment has no end. */
static void seek (Stream *stream, guint number, guint count)
{
  g_assert_true (gst_element_seek (stream->pipeline, 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
      GST_SEEK_TYPE_SET, (gint64) (number * FRAME_TIME), GST_SEEK_TYPE_SET,
      count ? (gint64) ((number + count) * FRAME_TIME) : -1));
}

static void jump (Stream *stream, guint number)
{
  seek (stream, number, 0);
  stream_await_frames (stream, 1);
  g_assert_cmpuint (stream->outputs[0].start, ==, number);
}

void stream_play_chain (Stream *stream)
{
  for (guint i = 0; i < SETTINGS_PER_CHAIN; i++) {
    stream_await_frames (stream, scene_get_period ());
    guint next = stream->granted + 1;
    apply_setting (stream, next, next % SETTINGS_PER_CHAIN == 0);
  }
  jump (stream, stream->granted * 7919 % 10007);
}

void stream_play_to_end (Stream *stream)
{
  guint first = N_SIZES * scene_get_period ();
  seek (stream, first, LAST_PIECE_FRAMES);
  g_autoptr (GstBus) bus = gst_element_get_bus (stream->pipeline);
  g_autoptr (GstMessage) end = gst_bus_timed_pop (bus, STALL_SECONDS * GST_SECOND);
  g_assert_nonnull (end);
  for (guint i = 0; i < stream->n_outputs; i++) {
    g_assert_cmpuint (stream->outputs[i].start, ==, first);
    g_assert_cmpuint (stream->outputs[i].next, ==, first + LAST_PIECE_FRAMES);
  }
}

void stream_rewind (Stream *stream)
{
  jump (stream, 0);
}

char *stream_try (Stream *stream)
{
  for (guint i = 0; i < element_count_inputs (stream->kind); i++) {
    g_autoptr (GstElement) camera = get_numbered (stream, "camera", i);
    g_object_set (camera, "num-buffers", TRIAL_FRAMES, NULL);
  }
  stream->may_fail = TRUE;
  stream->has_lost_camera = FALSE;
  stream->outputs[0].next = stream->outputs[1].next = 0;
  char *error = play (stream->pipeline);
  for (guint i = 0; !error && i < stream->n_outputs; i++)
    g_assert_cmpuint (stream->outputs[i].next, ==, TRIAL_FRAMES);
  return error;
}

GstElement *stream_get_element (const Stream *stream)
{
  return stream->element;
}

guint stream_count_frames (const Stream *stream)
{
  return stream->outputs[0].n_frames;
}
