/* Tests CUDA memory beside GStreamer's own CUDA elements. FK_TEST_CLIP names another H.264 clip.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fixture.h"

#ifdef FK_HAVE_GST_CUDA

#include <fkfuse/fkfuse.h>
#include <gst/cuda/gstcuda.h>
#include <string.h>

#define IN_CUDA "video/x-raw(memory:CUDAMemory)"
#define N_FRAMES 8
#define SOURCE \
  "videotestsrc num-buffers=" G_STRINGIFY (N_FRAMES) " pattern=zone-plate kx2=20 ky2=20 kt=9"
#define SINK "fakesink name=sink signal-handoffs=true"
#define HEADLINE "read:uchar4|cvt:float4|mul:2|write"
#define YOLO "letterbox:64x64|div:255|write:chw"

/* What reached the sink, and what the element counted. */
typedef struct {
  GChecksum *checksum;
  guint frames, in_cuda;
  gpointer context; /* The CUcontext of the last buffer in CUDA memory. */
  gboolean is_one_stream;
  GstCudaStream *input_stream;
  guint64 uploads, downloads;
} Run;

static void clear_run (Run *run)
{
  g_checksum_free (run->checksum);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Run, clear_run)

static GstCudaMemory *get_cuda_memory (GstBuffer *buffer)
{
  GstMemory *memory = gst_buffer_peek_memory (buffer, 0);
  return gst_is_cuda_memory (memory) ? GST_CUDA_MEMORY_CAST (memory) : NULL;
}

static GstPadProbeReturn note_input (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  GstCudaMemory *memory = get_cuda_memory (GST_PAD_PROBE_INFO_BUFFER (info));
  ((Run *) data)->input_stream = memory ? gst_cuda_memory_get_stream (memory) : NULL;
  return GST_PAD_PROBE_OK;
}

/* Frames get from none to four regions in turn. */
static GstPadProbeReturn add_regions (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  GstBuffer *buffer = info->data = gst_buffer_make_writable (info->data);
  guint64 number = gst_util_uint64_scale_round (GST_BUFFER_PTS (buffer), 30, GST_SECOND);
  for (guint i = 0; i < number % 5; i++)
    gst_buffer_add_video_region_of_interest_meta (buffer, "a", 7 * i, 5 * i, 20 + 9 * i, 30);
  return GST_PAD_PROBE_OK;
}

/* Reads the buffer as filesink would, knowing nothing of CUDA or of strides. */
static void note_output (GstElement *sink, GstBuffer *buffer, GstPad *pad, Run *run)
{
  GstCudaMemory *memory = get_cuda_memory (buffer);
  run->frames++;
  if (memory) {
    run->in_cuda++;
    run->context = gst_cuda_context_get_handle (memory->context);
    run->is_one_stream =
        run->input_stream && gst_cuda_memory_get_stream (memory) == run->input_stream;
  }
  GstMapInfo map;
  g_assert_true (gst_buffer_map (buffer, &map, GST_MAP_READ));
  g_checksum_update (run->checksum, map.data, (gssize) map.size);
  gst_buffer_unmap (buffer, &map);
}

/* @before and @after are the parts of the pipeline around the element. */
static Run run_on (const char *backend, const char *before, const char *ops, const char *after)
{
  Run run = { .checksum = g_checksum_new (G_CHECKSUM_MD5) };
  g_autoptr (GstElement) pipeline =
      new_pipeline ("%s ! fkfuse name=fuse ops=\"%s\" ! %s ! " SINK, before, ops, after);
  g_autoptr (GstElement) fuse = gst_bin_get_by_name (GST_BIN (pipeline), "fuse");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GstPad) pad = gst_element_get_static_pad (fuse, "sink");
  g_object_set (fuse, "backend", backend, NULL);
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, note_input, &run, NULL);
  if (strstr (ops, "rois") || strstr (ops, "redact"))
    gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, add_regions, NULL, NULL);
  g_signal_connect (sink, "handoff", G_CALLBACK (note_output), &run);
  g_assert_cmpstr (play (pipeline), ==, NULL);
  g_assert_cmpuint (run.frames, >, 0);
  run.uploads = get_count (fuse, "uploads");
  run.downloads = get_count (fuse, "downloads");
  return run;
}

static void assert_same_frames (const Run *actual, const Run *wanted)
{
  g_assert_cmpuint (actual->frames, ==, wanted->frames);
  g_assert_cmpstr (
      g_checksum_get_string (actual->checksum), ==, g_checksum_get_string (wanted->checksum));
}

static void assert_primary_context (gpointer context)
{
  g_autoptr (FkDevice) device =
      fk_device_new (&(FkDeviceOptions){ .backend = fixture_get_backend () }, NULL);
  g_assert_true (context == fk_device_get_cuda_context (device));
}

typedef struct {
  const char *name, *input, *before, *ops, *after;
  guint uploads, downloads, in_cuda; /* For each frame. */
} Route;

#define UP "cudaupload ! " IN_CUDA
#define DOWN IN_CUDA " ! cudadownload ! video/x-raw"

/* Where cudadownload makes the output, rows have no padding, which it would leave unset. */
static const Route routes[] = {
  { "in-and-out", VIDEO (RGBA, 322, 242), UP, HEADLINE, DOWN, 0, 0, 0 },
  { "planes-in-and-out", VIDEO (I420, 328, 242), UP, "flip:h|write:NV12", DOWN, 0, 0, 0 },
  { "two-passes", VIDEO (NV12, 640, 360), UP, "resize:100x60,lanczos|write:BGRx", DOWN, 0, 0, 0 },
  { "in-only", VIDEO (NV12, 322, 242), UP, "write:RGBA", "video/x-raw", 0, 1, 0 },
  { "out-only", VIDEO (RGB, 321, 241), "identity", "write:RGBA", DOWN, 1, 0, 0 },
  { "neither", VIDEO (RGBA, 322, 242), "identity", HEADLINE, "identity", 1, 1, 0 },
  { "stays-for-a-sink-that-takes-anything", VIDEO (RGBA, 322, 242), UP, HEADLINE, "identity", 0, 0,
      1 },
  { "has-plain-rows-for-such-a-sink", VIDEO (RGBA, 321, 241), UP, "write:I420", "identity", 0, 0,
      1 },
  { "leaves-for-a-format-that-it-lacks", VIDEO (RGBA, 322, 242), UP, "write:v308", "identity", 0, 1,
      0 },
  { "on-another-stream", VIDEO (RGBA, 322, 242), UP " ! identity drop-allocation=true", HEADLINE,
      DOWN, 0, 0, 0 },
  { "through-queues", VIDEO (RGBA, 322, 242), UP " ! queue", HEADLINE, "queue ! " DOWN, 0, 0, 0 },
  { "tensor-on-request", VIDEO (NV12, 322, 242), UP, YOLO, "other/tensors(memory:CUDAMemory)", 0, 0,
      1 },
  { "tensor-of-odd-bytes", VIDEO (RGB, 33, 7), UP, "write:hwc,uchar",
      "other/tensors(memory:CUDAMemory)", 0, 0, 1 },
  { "tensor-otherwise-leaves", VIDEO (NV12, 322, 242), UP, YOLO, "identity", 0, 1, 0 },
};

static void test_route (gconstpointer data)
{
  const Route *route = data;
  if (!fixture_has_gpu_element ("cudaupload"))
    return;
  g_autofree char *source = g_strconcat (SOURCE " ! ", route->input, NULL);
  g_autofree char *before = g_strconcat (source, " ! ", route->before, NULL);
  g_auto (Run) wanted = run_on ("cpu-portable", source, route->ops, "identity");
  g_auto (Run) actual = run_on (fixture_get_backend (), before, route->ops, route->after);
  assert_same_frames (&actual, &wanted);
  g_assert_cmpuint (actual.uploads, ==, route->uploads * N_FRAMES);
  g_assert_cmpuint (actual.downloads, ==, route->downloads * N_FRAMES);
  g_assert_cmpuint (actual.in_cuda, ==, route->in_cuda * N_FRAMES);
  if (route->in_cuda) {
    g_assert_true (actual.is_one_stream);
    assert_primary_context (actual.context);
  }
}

#define CUDA_TENSORS "other/tensors(memory:CUDAMemory)"

/* @branch leads to the pad that is compared, and @caps keep that one on the GPU. */
static const struct BatchCase {
  const char *name, *ops, *branch, *caps;
} batch_cases[] = {
  { "rois", "rois:16x8,max=3|write:chw", "", CUDA_TENSORS },
  { "redact", "redact:size=4", "", "identity" },
  { "tiles", "tiles:32x32|write:hwc,uchar", "", CUDA_TENSORS },
  { "history", "resize:16x8|history:3,step=2|write:cthw", "", CUDA_TENSORS },
  { "tap", "tap:a,(resize:32x24)|invert", "queue ! fakesink fuse.src_a ! queue ! ", "identity" },
  { "tap-with-rois", "tap:a,(rois:8x8,max=2|write:chw)|invert",
      "queue ! fakesink fuse.src_a ! queue ! ", CUDA_TENSORS },
};

static void test_batch_case (gconstpointer data)
{
  const struct BatchCase *batch = data;
  if (!fixture_has_gpu_element ("cudaupload"))
    return;
  g_autofree char *plain = g_strconcat (batch->branch, "identity", NULL);
  g_autofree char *after = g_strconcat (batch->branch, batch->caps, NULL);
  g_auto (Run) wanted =
      run_on ("cpu-portable", SOURCE " ! " VIDEO (NV12, 64, 48), batch->ops, plain);
  g_auto (Run) actual = run_on (
      fixture_get_backend (), SOURCE " ! " VIDEO (NV12, 64, 48) " ! " UP, batch->ops, after);
  assert_same_frames (&actual, &wanted);
  g_assert_cmpuint (actual.in_cuda, ==, actual.frames);
  g_assert_cmpuint (actual.uploads + actual.downloads, ==, 0);
}

static void test_tensors_in (gconstpointer unused)
{
  const char *source = SOURCE " ! " VIDEO (RGB, 64, 48);
  g_autofree char *before = g_strdup_printf (
      "%s ! fkfuse backend=%s ops=write:chw,half ! other/tensors(memory:CUDAMemory)", source,
      fixture_get_backend ());
  g_auto (Run) wanted = run_on ("cpu-portable", source, "invert", "identity");
  g_auto (Run) actual = run_on (fixture_get_backend (), before, "read:chw|invert", "identity");
  assert_same_frames (&actual, &wanted);
  g_assert_cmpuint (actual.uploads + actual.downloads, ==, 0);
  g_assert_true (actual.is_one_stream);
}

#define SMALL IN_CUDA ",format=RGBA,width=8,height=4,framerate=30/1"

/* Returns: a frame full of @value, which is in the memory's host copy until it is mapped for CUDA
 */
static GstBuffer *new_cuda_buffer (GstCudaContext *context, GstCudaStream *stream, guint8 value)
{
  GstVideoInfo info;
  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_RGBA, 8, 4);
  GstBuffer *buffer = gst_buffer_new ();
  gst_buffer_append_memory (buffer, gst_cuda_allocator_alloc (NULL, context, stream, &info));
  gst_buffer_memset (buffer, 0, value, gst_buffer_get_size (buffer));
  return buffer;
}

static void assert_result_in (
    Fixture *fixture, GstBuffer *input, GstCudaContext *context, guint8 value)
{
  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  g_assert_true (get_cuda_memory (output)->context == context);
  guint8 wanted[8 * 4 * 4];
  memset (wanted, value, sizeof wanted);
  assert_bytes (output, wanted, sizeof wanted);
}

static GstCudaContext *new_context (void)
{
  g_assert_true (gst_cuda_load_library ());
  GstCudaContext *context = gst_cuda_context_new (0);
  g_assert_nonnull (context);
  return context;
}

static void test_foreign_contexts (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("read:uchar4|add:1", SMALL, NULL);
  for (guint8 i = 0; i < 2; i++) {
    GstCudaContext *context = new_context ();
    assert_result_in (fixture, new_cuda_buffer (context, NULL, 10 * i), context, 10 * i + 1);
    assert_result_in (fixture, new_cuda_buffer (context, NULL, 50), context, 51);
    gst_object_unref (context);
  }
  g_assert_cmpuint (get_count (fixture->element, "launches"), ==, 4);
  g_assert_cmpuint (
      get_count (fixture->element, "uploads") + get_count (fixture->element, "downloads"), ==, 0);
}

static void test_given_context (gconstpointer unused)
{
  GstCudaContext *context = new_context ();
  g_autoptr (GstContext) wrapper = gst_context_new_cuda_context (context);
  g_autoptr (Fixture) fixture = fixture_new_stopped ("read:uchar4|add:1");
  gst_element_set_context (fixture->element, wrapper);
  g_assert_true (fixture_start (fixture, SMALL, NULL));
  /* System memory under CUDA caps. */
  assert_result_in (fixture, fixture_new_buffer (fixture, 4), context, 5);
  g_assert_cmpuint (get_count (fixture->element, "uploads"), ==, 1);
  gst_object_unref (context);
}

static void test_input_is_held (gconstpointer unused)
{
  GstCudaContext *context = new_context ();
  GstCudaStream *stream = gst_cuda_stream_new (context);
  g_autoptr (Fixture) fixture = fixture_new ("read:uchar4|add:1", SMALL, NULL);
  g_autoptr (GstBuffer) first = new_cuda_buffer (context, stream, 1);
  g_autoptr (GstBuffer) second = new_cuda_buffer (context, stream, 2);
  assert_result_in (fixture, gst_buffer_ref (first), context, 2);
  g_assert_cmpint (GST_MINI_OBJECT_REFCOUNT_VALUE (first), ==, 2);
  assert_result_in (fixture, gst_buffer_ref (second), context, 3);
  g_assert_cmpint (GST_MINI_OBJECT_REFCOUNT_VALUE (first), ==, 1);
  gst_harness_push_event (fixture->harness, gst_event_new_eos ());
  g_assert_cmpint (GST_MINI_OBJECT_REFCOUNT_VALUE (second), ==, 1);
  gst_cuda_stream_unref (stream);
  gst_object_unref (context);
}

static void test_cuda_memory_under_plain_caps (gconstpointer unused)
{
  GstCudaContext *context = new_context ();
  g_autoptr (Fixture) fixture = fixture_new ("add:1", VIDEO (RGBA, 8, 4), NULL);
  g_autoptr (GstBuffer) output = fixture_process (fixture, new_cuda_buffer (context, NULL, 7));
  g_assert_cmpint (gst_buffer_memcmp (output, 8 * 4 * 4 - 4, (guint8[]){ 8, 8, 8, 7 }, 4), ==, 0);
  g_assert_cmpuint (get_count (fixture->element, "uploads"), ==, 0);
  gst_object_unref (context);
}

/* pattern.h264 is twelve frames of FFmpeg's test picture:
 *   ffmpeg -f lavfi -i testsrc2=size=192x144:rate=30 -frames:v 12 -c:v libx264 -profile:v main \
 *     -pix_fmt yuv420p -crf 34 -bf 2 -bsf:v filter_units=remove_types=6 pattern.h264 */
static void test_decoder (gconstpointer data)
{
  const char *ops = data;
  if (!fixture_has_gpu_element ("nvh264dec"))
    return;
  const char *clip =
      g_getenv ("FK_TEST_CLIP") ?: g_test_get_filename (G_TEST_BUILT, "pattern.h264", NULL);
  g_autofree char *decoder = g_strdup_printf ("filesrc location=\"%s\" ! %s h264parse ! nvh264dec",
      clip, g_str_has_suffix (clip, ".h264") ? "" : "qtdemux !");
  const char *after = strstr (ops, "chw") ? "other/tensors(memory:CUDAMemory)" : "identity";

  g_auto (Run) wanted = run_on ("cpu-portable", decoder, ops, "identity");
  g_auto (Run) actual = run_on (fixture_get_backend (), decoder, ops, after);
  g_test_message ("%u frames, MD5 %s", actual.frames, g_checksum_get_string (actual.checksum));
  assert_same_frames (&actual, &wanted);
  g_assert_cmpuint (wanted.in_cuda, ==, 0);
  g_assert_cmpuint (actual.in_cuda, ==, actual.frames);
  g_assert_cmpuint (actual.uploads, ==, 0);
  g_assert_cmpuint (actual.downloads, ==, 0);
  g_assert_true (actual.is_one_stream);
  assert_primary_context (actual.context);
}

#define ODD_CUDA(format) IN_CUDA ",format=" #format ",width=1000,height=600,framerate=30/1"

/* Returns: what a sink that takes anything gets for a zone plate, which is unpadded CUDA memory */
static GstSample *pull_unpadded (const char *ops, const char *caps)
{
  g_autoptr (GstElement) pipeline = new_pipeline (SOURCE
      " ! cudaupload ! " ODD_CUDA (RGBA) " ! fkfuse name=fuse ops=%s ! %s ! appsink name=sink",
      ops, caps);
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  GstSample *sample = NULL;
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_signal_emit_by_name (sink, "try-pull-sample", 60 * GST_SECOND, &sample);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  g_assert_nonnull (get_cuda_memory (gst_sample_get_buffer (sample)));
  return sample;
}

static void test_deep_copy (gconstpointer ops)
{
  if (!fixture_has_cuda_memory ())
    return;
  g_autoptr (GstSample) sample =
      pull_unpadded (ops, strstr (ops, "chw") ? CUDA_TENSORS : "identity");
  GstBuffer *buffer = gst_sample_get_buffer (sample);
  g_autoptr (GstBuffer) copy = gst_buffer_copy_deep (buffer);
  g_assert_true (get_cuda_memory (copy) && get_cuda_memory (copy) != get_cuda_memory (buffer));
  GstMapInfo map;
  g_assert_true (gst_buffer_map (buffer, &map, GST_MAP_READ));
  assert_bytes (copy, map.data, map.size);
  gst_buffer_unmap (buffer, &map);
}

/* Returns: the checksum of the JPEG file of @sample, from an encoder in @context or else its own */
static char *encode (GstSample *sample, const char *upload, GstCudaContext *context)
{
  g_autoptr (GstElement) pipeline =
      new_pipeline ("appsrc name=source format=time ! %s ! nvjpegenc ! " SINK, upload);
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GstContext) wrapper = context ? gst_context_new_cuda_context (context) : NULL;
  if (wrapper)
    gst_element_set_context (pipeline, wrapper);
  g_auto (Run) run = { .checksum = g_checksum_new (G_CHECKSUM_MD5) };
  g_signal_connect (sink, "handoff", G_CALLBACK (note_output), &run);
  GstFlowReturn flow;
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  g_signal_emit_by_name (source, "push-sample", sample, &flow);
  g_signal_emit_by_name (source, "end-of-stream", &flow);
  g_assert_cmpstr (play (pipeline), ==, NULL);
  g_assert_cmpuint (run.frames, ==, 1);
  return g_strdup (g_checksum_get_string (run.checksum));
}

static void test_into_an_encoder (gconstpointer ops)
{
  if (!fixture_has_gpu_element ("nvjpegenc") || !fixture_has_cuda_memory ())
    return;
  g_autoptr (GstSample) sample = pull_unpadded (ops, "identity");
  GstCudaContext *context = get_cuda_memory (gst_sample_get_buffer (sample))->context;
  g_autofree char *in_ours = encode (sample, "identity", context);
  g_autofree char *in_its_own = encode (sample, "identity", NULL);

  gpointer data;
  gsize bytes;
  gst_buffer_extract_dup (gst_sample_get_buffer (sample), 0, G_MAXSIZE, &data, &bytes);
  g_autoptr (GstBuffer) plain = gst_buffer_new_wrapped (data, bytes);
  g_autoptr (GstCaps) caps = gst_caps_copy (gst_sample_get_caps (sample));
  gst_caps_set_features (caps, 0, NULL);
  g_autoptr (GstSample) on_host = gst_sample_new (plain, caps, NULL, NULL);
  g_autofree char *wanted = encode (on_host, UP, NULL);
  g_assert_cmpstr (in_ours, ==, wanted);
  g_assert_cmpstr (in_its_own, ==, wanted);
}

static void add_tests (void)
{
  fixture_add_gpu ("unpadded/deep-copy-of-rgba", test_deep_copy, "invert");
  fixture_add_gpu ("unpadded/deep-copy-of-nv12", test_deep_copy, "write:NV12");
  fixture_add_gpu ("unpadded/deep-copy-of-a-tensor", test_deep_copy, "write:chw");
  fixture_add_gpu ("unpadded/i420-into-nvjpegenc", test_into_an_encoder, "write:I420");
  fixture_add_gpu ("unpadded/nv12-into-nvjpegenc", test_into_an_encoder, "write:NV12");
  for (guint i = 0; i < G_N_ELEMENTS (routes); i++) {
    g_autofree char *name = g_strconcat ("cuda-memory/", routes[i].name, NULL);
    fixture_add_gpu (name, test_route, &routes[i]);
  }
  for (guint i = 0; i < G_N_ELEMENTS (batch_cases); i++) {
    g_autofree char *name = g_strconcat ("cuda-memory/", batch_cases[i].name, NULL);
    fixture_add_gpu (name, test_batch_case, &batch_cases[i]);
  }
  fixture_add_gpu ("cuda-memory/tensors-in", test_tensors_in, NULL);
  fixture_add_gpu ("cuda-memory/under-plain-caps", test_cuda_memory_under_plain_caps, NULL);
  fixture_add_gpu ("cuda-memory/is-held-while-another-stream-reads", test_input_is_held, NULL);
  fixture_add_gpu ("context/foreign-ones-are-adopted", test_foreign_contexts, NULL);
  fixture_add_gpu ("context/a-given-one-is-used", test_given_context, NULL);
  fixture_add_gpu ("nvh264dec/video-without-a-copy", test_decoder, HEADLINE);
  fixture_add_gpu ("nvh264dec/tensors-without-a-copy", test_decoder, YOLO);
}

#else

static void test_absent (void)
{
  fixture_skip_gpu ("CUDA memory needs " FK_GST_CUDA_LACKS);
}

static void add_tests (void)
{
  g_test_add_func ("/element/cuda/cuda-memory", test_absent);
}

#endif

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  add_tests ();
  return fixture_run ();
}
