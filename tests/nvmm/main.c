/* Tests NVMM on all three elements, with a fake of DeepStream's library. With FK_TEST_DOUBLE the
 * driver is a fake too. tests/python/test_deepstream.py has the real elements.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <dlfcn.h>
#include <fkfuse/gst.h>
#include <math.h>
#include <string.h>

#include "aggregator-fixture.h"
#include "fake-gpu.h"
#include "mirror.h"
#include "surfaces.h"

#define NVMM "video/x-raw(memory:NVMM)"
#define SURFACE(format, width, height) \
  NVMM ",format=" #format ",width=" #width ",height=" #height ",framerate=25/1"
#define N_PIXELS (6 * 4)

static GstBuffer *new_rgba (FkNvMemory memory, guint capacity, guint count)
{
  GstBuffer *buffer =
      surfaces_new ((FkNvRequest){ .width = 6, .height = 4, .format = NV_RGBA, .memory = memory },
          capacity, count);
  for (guint s = 0; s < capacity; s++) {
    guint8 pixels[4 * N_PIXELS];
    for (guint i = 0; i < sizeof pixels; i++)
      pixels[i] = 10 * s + i;
    surfaces_write (buffer, s, pixels);
  }
  return buffer;
}

/* Asserts that surface number @index has the colours that new_rgba() gave it, times @factor plus
 * @offset. */
static void assert_rgba (GstBuffer *buffer, guint index, gint factor, gint offset)
{
  g_autoptr (GBytes) bytes = surfaces_read (buffer, index);
  const guint8 *pixels = g_bytes_get_data (bytes, NULL);
  for (guint i = 0; i < 4 * N_PIXELS; i += i % 4 == 2 ? 2 : 1)
    g_assert_cmpint (pixels[i], ==, (gint) (10 * index + i) * factor + offset);
}

static void fill_nv12 (GstBuffer *buffer, guint index, guint8 y, guint8 u, guint8 v)
{
  guint8 pixels[N_PIXELS * 3 / 2];
  for (guint i = 0; i < sizeof pixels; i++)
    pixels[i] = i < N_PIXELS ? y : i % 2 ? v : u;
  surfaces_write (buffer, index, pixels);
}

static void assert_no_transfers (GstElement *element)
{
  g_assert_cmpuint (get_count (element, "uploads") + get_count (element, "downloads"), ==, 0);
}

/* It comes first, since the library stays once it is loaded. */
static void test_missing_library (gconstpointer data)
{
  if (dlopen (FK_NV_LIBRARY, RTLD_LAZY)) {
    g_test_skip ("the library is there");
    return;
  }
  g_autoptr (Fixture) fixture = fixture_new ("invert", VIDEO (RGBA, 6, 4), NVMM);
  fixture_assert_refuses (fixture, fixture_new_buffer (fixture, 0), "libnvbufsurface.so");
}

static void test_in_and_out (gconstpointer data)
{
  Fixture *fixture = fixture_new ("mul:2|add:1", SURFACE (RGBA, 6, 4), NVMM);
  for (guint i = 0; i < 4; i++) {
    g_autoptr (GstBuffer) output =
        fixture_process (fixture, new_rgba (FK_NV_MEMORY_DEVICE, 1, i % 2));
    g_assert_cmpuint (surfaces_get_batch (output)->count, ==, 1);
    g_assert_null (gst_buffer_get_video_meta (output));
    assert_rgba (output, 0, 2, 1);
  }
  fixture_assert_caps (fixture, NVMM ",gpu-id=0,nvbuf-memory-type=nvbuf-mem-cuda-device");
  assert_no_transfers (fixture->element);
  g_assert_cmpint (surfaces_count_alive (), ==, 1);
  fixture_free (fixture);
  g_assert_cmpint (surfaces_count_alive (), ==, 0);
}

/* Like nvvideoconvert, it answers only for the first structure of a filter. */
static GstPadProbeReturn answer_for_first (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  GstCaps *filter = NULL;
  if (GST_QUERY_TYPE (info->data) == GST_QUERY_CAPS)
    gst_query_parse_caps (info->data, &filter);
  if (!filter)
    return GST_PAD_PROBE_OK;
  g_autoptr (GstCaps) first = gst_caps_copy_nth (filter, 0);
  gst_query_set_caps_result (info->data, first);
  return GST_PAD_PROBE_HANDLED;
}

static void test_stays_in_nvmm (gconstpointer data)
{
  g_autoptr (Fixture) fixture = fixture_new ("invert", NULL, NVMM ";video/x-raw");
  gst_pad_add_probe (
      fixture->harness->sinkpad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, answer_for_first, NULL, NULL);
  gst_harness_set_src_caps_str (fixture->harness, SURFACE (RGBA, 6, 4));
  fixture_assert_caps (fixture, NVMM);
}

static void test_passes_through (gconstpointer data)
{
  g_autoptr (Fixture) fixture = fixture_new ("", SURFACE (RGBA, 6, 4), NVMM);
  GstBuffer *input = new_rgba (FK_NV_MEMORY_DEVICE, 1, 1);
  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  g_assert_true (output == input);
}

/* A sink that takes anything gets pixels, and caps without DeepStream's fields. */
static void test_to_and_from_pixels (gconstpointer data)
{
  g_autoptr (Fixture) out = fixture_new ("", SURFACE (RGBA, 6, 4) ",gpu-id=0", NULL);
  g_autoptr (GstBuffer) pixels = fixture_process (out, new_rgba (FK_NV_MEMORY_DEVICE, 1, 1));
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (out->harness->sinkpad);
  g_assert_false (gst_structure_has_field (gst_caps_get_structure (caps, 0), "gpu-id"));
  guint8 wanted[4 * N_PIXELS];
  for (guint i = 0; i < sizeof wanted; i++)
    wanted[i] = i;
  assert_bytes (pixels, wanted, sizeof wanted);

  g_autoptr (Fixture) in = fixture_new ("", VIDEO (RGBA, 6, 4), NVMM ";video/x-raw,format=NV12");
  g_autoptr (GstBuffer) surface = fixture_process (in, new_buffer (wanted, sizeof wanted));
  assert_rgba (surface, 0, 1, 0);
}

static void test_other_memories (gconstpointer data)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("", SURFACE (RGBA, 6, 4), NVMM ",nvbuf-memory-type=nvbuf-mem-cuda-pinned");
  const FkNvMemory memories[] = { FK_NV_MEMORY_DEVICE, FK_NV_MEMORY_PINNED, FK_NV_MEMORY_SYSTEM };
  for (guint i = 0; i < G_N_ELEMENTS (memories); i++) {
    g_autoptr (GstBuffer) output = fixture_process (fixture, new_rgba (memories[i], 1, 1));
    g_assert_cmpuint (surfaces_get_batch (output)->memory, ==, FK_NV_MEMORY_PINNED);
    assert_rgba (output, 0, 1, 0);
  }
}

static const struct {
  guint format;
  double kr, kb;
  gboolean is_full;
  const char *colorimetry;
} colours[] = {
  { NV_NV12, 0.299, 0.114, FALSE, "bt601" },
  { NV_NV12_FULL, 0.299, 0.114, TRUE, "1:4:0:0" },
  { NV_NV12_709, 0.2126, 0.0722, FALSE, "bt709" },
  { NV_NV12_709_FULL, 0.2126, 0.0722, TRUE, "1:3:5:1" },
  { NV_NV12_2020, 0.2627, 0.0593, FALSE, "bt2020" },
};

/* Asserts that @rgb is what (90, 100, 170) means in the colours of row number @row. */
static void assert_colour (const guint8 *rgb, guint row)
{
  gboolean is_full = colours[row].is_full;
  double y = is_full ? 90 : (90 - 16) * 255.0 / 219, scale = is_full ? 1 : 255.0 / 224;
  g_assert_cmpfloat_with_epsilon (rgb[0], y + 2 * (1 - colours[row].kr) * (170 - 128) * scale, 0.6);
  g_assert_cmpfloat_with_epsilon (rgb[2], y + 2 * (1 - colours[row].kb) * (100 - 128) * scale, 0.6);
}

static void test_surface_overrules_caps (gconstpointer data)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("", SURFACE (NV12, 6, 4) ",colorimetry=bt709", "video/x-raw,format=RGBA");
  for (guint i = 0; i < G_N_ELEMENTS (colours); i++) {
    GstBuffer *input =
        surfaces_new ((FkNvRequest){ .width = 6, .height = 4, .format = colours[i].format }, 1, 1);
    fill_nv12 (input, 0, 90, 100, 170);
    g_autoptr (GstBuffer) output = fixture_process (fixture, input);
    guint8 rgb[3];
    gst_buffer_extract (output, 0, rgb, 3);
    assert_colour (rgb, i);
  }
}

static void test_output_states_its_colours (gconstpointer data)
{
  surfaces_count_alive ();
  for (guint i = 0; colours[i].format != NV_NV12_2020; i++) {
    g_autofree char *caps =
        g_strconcat (VIDEO (NV12, 6, 4) ",colorimetry=", colours[i].colorimetry, NULL);
    g_autoptr (Fixture) fixture = fixture_new ("flip:h", caps, NVMM);
    g_autoptr (GstBuffer) output = fixture_process (fixture, fixture_new_buffer (fixture, 77));
    g_assert_cmpuint (surfaces_get_batch (output)->surfaces->format, ==, colours[i].format);
  }
}

/* BT.2020 in 8 bits becomes BT.709, and keeps its colours. */
static void test_output_avoids_what_fails (gconstpointer data)
{
  g_autoptr (Fixture) there = fixture_new ("", SURFACE (NV12, 6, 4) ",colorimetry=bt2020", NVMM);
  GstBuffer *input =
      surfaces_new ((FkNvRequest){ .width = 6, .height = 4, .format = NV_NV12 }, 1, 1);
  fill_nv12 (input, 0, 90, 100, 170);
  g_autoptr (GstBuffer) output = fixture_process (there, input);
  g_assert_cmpuint (surfaces_get_batch (output)->surfaces->format, ==, NV_NV12_709);
  g_autoptr (GBytes) pixels = surfaces_read (output, 0);
  double red = 2 * (1 - 0.2627) * (170 - 128) / 224, blue = 2 * (1 - 0.0593) * (100 - 128) / 224;
  double green = -(0.2627 * red + 0.0593 * blue) / (1 - 0.2627 - 0.0593);
  g_assert_cmpfloat_with_epsilon (*(const guint8 *) g_bytes_get_data (pixels, NULL),
      90 + 219 * (0.2126 * red + 0.7152 * green + 0.0722 * blue), 0.6);
}

/* The fake driver does queued work only for those who wait for it. */
static void test_follows_default_stream (gconstpointer data)
{
  g_autoptr (FkDevice) device = fk_device_new (&(FkDeviceOptions){ fixture_get_backend () }, NULL);
  g_autoptr (Fixture) fixture = fixture_new ("add:1", SURFACE (RGBA, 6, 4), NVMM);
  g_autoptr (GstBuffer) source = new_rgba (FK_NV_MEMORY_PINNED, 1, 1);
  const FkNvSurface *from = surfaces_get_batch (source)->surfaces;
  for (guint i = 0; i < 2; i++) {
    GstBuffer *input = new_rgba (FK_NV_MEMORY_DEVICE, 1, 1);
    surfaces_write (input, 0, (guint8[4 * N_PIXELS]){ 0 });
    enter_device (device);
    CU (fk_cu.cuMemcpyHtoDAsync_v2 (
        surfaces_get_batch (input)->surfaces->data, from->data, from->bytes, NULL));
    leave_device (device);
    g_autoptr (GstBuffer) output = fixture_process (fixture, input);
    assert_rgba (output, 0, 1, 1);
  }
}

static void test_bad_surfaces (gconstpointer data)
{
  static const char *const messages[] = { "Jetson", "block-linear", "cuda-device-id=1",
    "not the caps' RGBA", "do not hold 6x4", "no list", "numFilled" };
  for (guint i = 0; i < G_N_ELEMENTS (messages); i++) {
    g_autoptr (Fixture) fixture = fixture_new ("invert", SURFACE (RGBA, 6, 4), NVMM);
    g_autoptr (GstBuffer) input = new_rgba (FK_NV_MEMORY_DEVICE, i == 6 ? 2 : 1, 0);
    FkNvBatch *batch = surfaces_get_batch (input), intact = *batch;
    batch->memory = i == 0 ? FK_NV_MEMORY_SURFACE_ARRAY : batch->memory;
    batch->surfaces->layout = i == 1;
    batch->gpu_index = i == 2;
    batch->surfaces->format = i == 3 ? NV_NV12 : NV_RGBA;
    batch->surfaces->bytes = i == 4 ? 100 : batch->surfaces->bytes;
    fixture_assert_refuses (
        fixture, i == 5 ? fixture_new_buffer (fixture, 200) : gst_buffer_ref (input), messages[i]);
    *batch = intact;
  }
}

static void test_cpu_refuses (void)
{
  g_autoptr (Fixture) fixture = fixture_new_stopped ("invert");
  g_object_set (fixture->element, "backend", "cpu-portable", NULL);
  fixture_start (fixture, NULL, NULL);
  gst_pad_push_event (fixture->harness->srcpad, gst_event_new_stream_start ("a"));
  g_autoptr (GstCaps) caps = gst_caps_from_string (SURFACE (RGBA, 6, 4));
  gst_pad_push_event (fixture->harness->srcpad, gst_event_new_caps (caps));
  fixture_assert_message (fixture, GST_MESSAGE_ERROR, "NVMM needs backend=cuda");
}

/* Asserts that the hwc tensor @buffer has @size items, of which the first @count are surfaces of
 * new_rgba() with the numbers @surfaces. */
static void assert_items (GstBuffer *buffer, guint size, guint count, const guint *surfaces)
{
  guint8 wanted[4][4 * N_PIXELS] = { 0 };
  for (guint i = 0; i < count * sizeof *wanted; i++)
    wanted[i / sizeof *wanted][i % sizeof *wanted] =
        10 * surfaces[i / sizeof *wanted] + i % sizeof *wanted;
  assert_bytes (buffer, wanted, size * sizeof *wanted);
  g_autoptr (FkGeometry) geometry = fk_geometry_new (buffer, NULL);
  g_assert_cmpuint (fk_geometry_get_count (geometry), ==, count);
}

#define ITEMS "read:uchar4|write:hwc,uchar"

static void test_batch_to_tensor (gconstpointer data)
{
  /* The second has no batch-size in its caps. */
  for (guint i = 0; i < 2; i++) {
    g_autoptr (Fixture) fixture =
        fixture_new (ITEMS, i ? SURFACE (RGBA, 6, 4) : SURFACE (RGBA, 6, 4) ",batch-size=3", NULL);
    for (guint count = 3; count > 0; count--) {
      g_autoptr (GstBuffer) output =
          fixture_process (fixture, new_rgba (FK_NV_MEMORY_DEVICE, 3, count));
      assert_items (output, 3, count, (guint[]){ 0, 1, 2 });
    }
    fixture_assert_caps (fixture, "other/tensors,dimensions=(string)4:6:4:3");
  }
}

static void test_batch_to_batch (gconstpointer data)
{
  g_autoptr (Fixture) fixture = fixture_new ("add:3", SURFACE (RGBA, 6, 4) ",batch-size=3", NULL);
  g_autoptr (GstBuffer) output = fixture_process (fixture, new_rgba (FK_NV_MEMORY_DEVICE, 3, 2));
  fixture_assert_caps (fixture, NVMM ",batch-size=3");
  g_assert_cmpuint (surfaces_get_batch (output)->capacity, ==, 3);
  g_assert_cmpuint (surfaces_get_batch (output)->count, ==, 2);
  for (guint i = 0; i < 2; i++)
    assert_rgba (output, i, 1, 3);
  assert_no_transfers (fixture->element);

  g_autoptr (Fixture) plain = fixture_new ("", SURFACE (RGBA, 6, 4) ",batch-size=3", "video/x-raw");
  fixture_assert_message (plain, GST_MESSAGE_ERROR, "nvstreamdemux");
  g_autoptr (Fixture) tiles =
      fixture_new ("tiles:2x2|write:chw", SURFACE (RGBA, 6, 4) ",batch-size=3", NULL);
  fixture_assert_message (tiles, GST_MESSAGE_ERROR, "cannot make another");
}

static void test_surfaces_differ (gconstpointer data)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("resize:1x1|write:hwc,uchar", SURFACE (NV12, 6, 4) ",batch-size=5", NULL);
  GstBuffer *input =
      surfaces_new ((FkNvRequest){ .width = 6, .height = 4, .format = NV_NV12 }, 5, 5);
  for (guint i = 0; i < 5; i++) {
    fill_nv12 (input, i, 90, 100, 170);
    fake_get_surface (surfaces_get_batch (input), i)->format = colours[i].format;
  }
  fake_get_surface (surfaces_get_batch (input), 3)->width = 4;
  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  g_autoptr (FkGeometry) geometry = fk_geometry_new (output, NULL);
  guint8 rgb[5][3];
  gst_buffer_extract (output, 0, rgb, sizeof rgb);
  for (guint i = 0; i < 5; i++) {
    assert_colour (rgb[i], i);
    g_assert_cmpuint (fk_geometry_get_item (geometry, i)->source_width, ==, i == 3 ? 4 : 6);
  }
}

static gboolean find_in_second (FkTensor *tensor, const FkGeometry *geometry, FkDetections *found,
    gpointer unused, GError **error)
{
  g_assert_cmpuint (fk_geometry_get_count (geometry), ==, 2);
  fk_detections_add (found, &(FkDetection){ { 0, 0, 3, 2 }, .item = 1 });
  return TRUE;
}

static void test_detects_in_one_surface (gconstpointer data)
{
  g_autoptr (Fixture) fixture =
      fixture_new_stopped ("attach:a,(resize:3x2|write:chw)|redact:fill,fill=7");
  g_assert_true (fk_detect (fixture->element, "a", find_in_second, NULL, NULL, NULL));
  fixture_start (fixture, SURFACE (RGBA, 6, 4) ",batch-size=3", NVMM);
  g_autoptr (GstBuffer) output = fixture_process (fixture, new_rgba (FK_NV_MEMORY_DEVICE, 3, 2));
  assert_rgba (output, 0, 1, 0);
  assert_rgba (output, 1, 0, 7);
}

static void test_attaches_without_a_copy (gconstpointer data)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("attach:a,(cvt:uchar4|write:hwc,uchar)", SURFACE (RGBA, 6, 4), NVMM);
  GstBuffer *input = new_rgba (FK_NV_MEMORY_DEVICE, 2, 2);
  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  g_assert_true (output == input);
  assert_items (
      gst_sample_get_buffer (fk_buffer_get_attached (output, "a", 0)), 2, 2, (guint[]){ 0, 1 });
}

static void test_keeps_deepstream_meta (gconstpointer data)
{
  static const char *tags[] = { "nvdsmeta", NULL };
  if (!gst_meta_get_info ("FakeBatchMeta"))
    gst_meta_register_custom ("FakeBatchMeta", tags, NULL, NULL, NULL);
  g_autoptr (Fixture) fixture = fixture_new ("flip:h", SURFACE (RGBA, 6, 4), NVMM);
  GstBuffer *input = new_rgba (FK_NV_MEMORY_DEVICE, 1, 1);
  gst_buffer_add_custom_meta (input, "FakeBatchMeta");
  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  g_assert_nonnull (gst_buffer_get_custom_meta (output, "FakeBatchMeta"));
}

static void test_fkbatch (gconstpointer data)
{
  g_autoptr (AggregatorFixture) agg = aggregator_new (
      "fkbatch", ITEMS, SURFACE (RGBA, 6, 4) ",batch-size=3", SURFACE (RGBA, 6, 4), NULL);
  aggregator_push (agg, 0, 0, new_rgba (FK_NV_MEMORY_DEVICE, 3, 2));
  aggregator_push (agg, 1, 0, new_rgba (FK_NV_MEMORY_DEVICE, 1, 1));
  g_autoptr (GstBuffer) output = aggregator_pull (agg);
  assert_items (output, 4, 3, (guint[]){ 0, 1, 0 });
  g_assert_cmpuint (get_count (agg->fixture.element, "uploads"), ==, 0);
  aggregator_finish (agg);
}

/* The second pad's only surface is added to each of the first's. */
static void test_fkmix (gconstpointer data)
{
  for (guint count = 1; count <= 2; count++) {
    g_autoptr (AggregatorFixture) agg = aggregator_new_stopped ("fkmix", "expr:in0+in1", FALSE);
    g_assert_true (aggregator_start (agg, NVMM));
    aggregator_add (agg, 0, SURFACE (RGBA, 6, 4));
    aggregator_add (agg, 1, SURFACE (RGBA, 6, 4));
    GstBuffer *flat = new_rgba (FK_NV_MEMORY_DEVICE, 1, 1);
    surfaces_write (flat, 0, memset ((guint8[4 *N_PIXELS]){ 0 }, 5, 4 * N_PIXELS));
    aggregator_push (agg, 0, 0, new_rgba (FK_NV_MEMORY_DEVICE, count, count));
    aggregator_push (agg, 1, 0, flat);
    g_autoptr (GstBuffer) output = aggregator_pull (agg);
    g_assert_cmpuint (surfaces_get_batch (output)->count, ==, count);
    for (guint i = 0; i < count; i++)
      assert_rgba (output, i, 1, 5);
    assert_no_transfers (agg->fixture.element);
    aggregator_finish (agg);
  }
}

int main (int argc, char **argv)
{
  if (g_getenv ("FK_TEST_DOUBLE"))
    fake_gpu_load ();
  fixture_init (&argc, &argv);
  fixture_add_gpu ("missing-library-is-named", test_missing_library, NULL);
  fixture_add_gpu ("in-and-out-with-no-copy", test_in_and_out, NULL);
  fixture_add_gpu ("stays-in-nvmm-for-a-converter", test_stays_in_nvmm, NULL);
  fixture_add_gpu ("passes-through", test_passes_through, NULL);
  fixture_add_gpu ("to-and-from-pixels", test_to_and_from_pixels, NULL);
  fixture_add_gpu ("pinned-and-system-surfaces", test_other_memories, NULL);
  fixture_add_gpu ("surface-overrules-caps", test_surface_overrules_caps, NULL);
  fixture_add_gpu ("output-states-its-colours", test_output_states_its_colours, NULL);
  fixture_add_gpu ("output-avoids-what-deepstream-fails-on", test_output_avoids_what_fails, NULL);
  fixture_add_gpu ("follows-the-default-stream", test_follows_default_stream, NULL);
  fixture_add_gpu ("bad-surfaces-are-refused", test_bad_surfaces, NULL);
  fixture_add_gpu ("batch-to-tensor", test_batch_to_tensor, NULL);
  fixture_add_gpu ("batch-to-batch", test_batch_to_batch, NULL);
  fixture_add_gpu ("surfaces-of-a-batch-differ", test_surfaces_differ, NULL);
  fixture_add_gpu ("detects-in-one-surface", test_detects_in_one_surface, NULL);
  fixture_add_gpu ("attaches-without-a-copy", test_attaches_without_a_copy, NULL);
  fixture_add_gpu ("keeps-the-meta-of-deepstream", test_keeps_deepstream_meta, NULL);
  fixture_add_gpu ("fkbatch", test_fkbatch, NULL);
  fixture_add_gpu ("fkmix", test_fkmix, NULL);
  g_test_add_func ("/element/cpu-refuses-nvmm", test_cpu_refuses);
  return fixture_run ();
}
