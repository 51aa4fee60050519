/* Tests fkbatch and fkmix in CUDA memory, against their own results on the CPU.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fixture.h"

#define UP " ! cudaupload ! video/x-raw(memory:CUDAMemory)"
#define SOURCE(frames, format, width, height)                               \
  "videotestsrc pattern=zone-plate kx2=20 ky2=20 kt=9 num-buffers=" #frames \
  " ! " VIDEO (format, width, height)
#define YOLO "letterbox:64x64|div:255|write:chw"
#define N_DECODERS 16

typedef struct {
  const char *name, *element, *ops;
  const char *sources[3];
  const char *in_cuda; /* For each source, 'y' if it is uploaded first. */
  gboolean leaves;     /* The output is in system memory. */
  guint uploads, downloads;
} Case;

/* Sources end at different times, so that items are zeroed in buffers that held others. */
#define CAMERAS                                                                       \
  {                                                                                   \
    SOURCE (4, NV12, 322, 242), SOURCE (8, RGBA, 100, 60), SOURCE (6, NV12, 322, 242) \
  }
#define TWINS                                          \
  {                                                    \
    SOURCE (8, NV12, 64, 48), SOURCE (4, RGBA, 64, 48) \
  }
#define BLEND "expr:mix(in0,in1,x/w)|write:hwc"

static const Case cases[] = {
  { "batch/in-and-out", "fkbatch", YOLO, CAMERAS, "yyy" },
  { "batch/one-pad-in-system-memory", "fkbatch", YOLO, CAMERAS, "nyy", .uploads = 4 },
  { "batch/out-to-system-memory", "fkbatch", YOLO, CAMERAS, "yyy", TRUE, .downloads = 18 },
  { "batch/items-of-odd-bytes", "fkbatch", "resize:33x7|write:hwc,uchar", CAMERAS, "yyy" },
  { "batch/clips", "fkbatch", "resize:16x16|history:3,hop=2|write:cthw", CAMERAS, "yyy" },
  { "mix/in-and-out", "fkmix", BLEND, TWINS, "yy" },
  { "mix/one-pad-in-system-memory", "fkmix", BLEND, TWINS, "ny", .uploads = 8 },
};

static void add_to_checksum (GstElement *sink, GstBuffer *buffer, GstPad *pad, GChecksum *checksum)
{
  GstMapInfo map;
  g_assert_true (gst_buffer_map (buffer, &map, GST_MAP_READ));
  g_checksum_update (checksum, map.data, (gssize) map.size);
  gst_buffer_unmap (buffer, &map);
}

/* Plays @branches into the element of @test on @backend. Returns: the checksum of its output */
static char *run (const Case *test, const char *backend, const char *branches)
{
  gboolean is_cpu = g_str_has_prefix (backend, "cpu");
  g_autoptr (GstElement) pipeline = new_pipeline (
      "%s name=fuse ops=\"%s\" ! other/tensors%s ! fakesink name=sink signal-handoffs=true %s",
      test->element, test->ops, is_cpu || test->leaves ? "" : "(memory:CUDAMemory)", branches);
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (pipeline), "fuse");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_MD5);
  g_object_set (element, "backend", backend, NULL);
  g_signal_connect (sink, "handoff", G_CALLBACK (add_to_checksum), checksum);
  g_assert_cmpstr (play (pipeline), ==, NULL);

  g_test_message ("%s: %" G_GUINT64_FORMAT " buffers in %" G_GUINT64_FORMAT " launches", backend,
      get_count (element, "frames"), get_count (element, "launches"));
  g_assert_cmpuint (get_count (element, "frames"), >, 1);
  g_assert_cmpuint (get_count (element, "uploads"), ==, is_cpu ? 0 : test->uploads);
  g_assert_cmpuint (get_count (element, "downloads"), ==, is_cpu ? 0 : test->downloads);
  return g_strdup (g_checksum_get_string (checksum));
}

static void compare (const Case *test, const char *for_cpu, const char *for_gpu)
{
  g_autofree char *wanted = run (test, "cpu-portable", for_cpu);
  g_autofree char *actual = run (test, fixture_get_backend (), for_gpu);
  g_assert_cmpstr (actual, ==, wanted);
}

static void test_case (gconstpointer data)
{
  const Case *test = data;
  if (!fixture_has_cuda_memory ())
    return;
  g_autoptr (GString) plain = g_string_new (NULL);
  g_autoptr (GString) uploaded = g_string_new (NULL);
  for (guint i = 0; test->in_cuda[i]; i++) {
    g_string_append_printf (plain, " %s ! fuse.sink_%u", test->sources[i], i);
    g_string_append_printf (
        uploaded, " %s%s ! fuse.sink_%u", test->sources[i], test->in_cuda[i] == 'y' ? UP : "", i);
  }
  compare (test, plain->str, uploaded->str);
}

static void test_decoders (gconstpointer unused)
{
  if (!fixture_has_gpu_element ("nvh264dec") || !fixture_has_cuda_memory ())
    return;
  g_autoptr (GString) branches = g_string_new (NULL);
  for (guint i = 0; i < N_DECODERS; i++) {
    g_string_append_printf (branches,
        " filesrc location=\"%s\" ! h264parse ! nvh264dec ! fuse.sink_%u",
        g_test_get_filename (G_TEST_BUILT, "pattern.h264", NULL), i);
  }
  compare (&(Case){ .element = "fkbatch", .ops = YOLO }, branches->str, branches->str);
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree char *name = g_strconcat ("cuda-memory/", cases[i].name, NULL);
    fixture_add_gpu (name, test_case, &cases[i]);
  }
  fixture_add_gpu ("nvh264dec/sixteen-into-one-batch-without-a-copy", test_decoders, NULL);
  return fixture_run ();
}
