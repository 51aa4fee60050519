/* Tests how the element reads, refuses and allocates system memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fixture.h"

#define GRAY VIDEO (GRAY8, 4, 2)

static GstBuffer *with_meta (
    GstBuffer *buffer, GstVideoFormat format, guint width, guint height, gsize offset, gint stride)
{
  gst_buffer_add_video_meta_full (
      buffer, 0, format, width, height, 1, (gsize[4]){ offset }, (gint[4]){ stride });
  return buffer;
}

static GstBuffer *new_zeros (gsize bytes)
{
  return gst_buffer_new_wrapped (g_malloc0 (bytes), bytes);
}

static void test_several_memories (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("flip:v", VIDEO (NV12, 4, 2), NULL);
  static const guint8 frame[] = { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12 };
  /* One of these cuts falls between the planes, and the others inside them. */
  for (gsize cut = 1; cut < sizeof frame; cut++) {
    GstBuffer *input =
        gst_buffer_append (new_buffer (frame, cut), new_buffer (frame + cut, sizeof frame - cut));
    g_autoptr (GstBuffer) output = fixture_process (fixture, input);
    ASSERT_BYTES (output, 5, 6, 7, 8, 1, 2, 3, 4, 9, 10, 11, 12);
  }
}

static void test_strides_change (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("add:10", GRAY, NULL);
  GstBuffer *inputs[] = {
    BUFFER_OF (1, 2, 3, 4, 5, 6, 7, 8, 99),
    with_meta (BUFFER_OF (99, 1, 2, 3, 4, 99, 5, 6, 7, 8), GST_VIDEO_FORMAT_GRAY8, 4, 2, 1, 5),
    with_meta (BUFFER_OF (5, 6, 7, 8, 99, 1, 2, 3, 4), GST_VIDEO_FORMAT_GRAY8, 4, 2, 5, -5),
    with_meta (BUFFER_OF (1, 2, 3, 4, 99, 5, 6, 7, 8, 99, 99, 99, 99, 99, 99),
        GST_VIDEO_FORMAT_GRAY8, 5, 3, 0, 5),
  };
  for (guint i = 0; i < G_N_ELEMENTS (inputs); i++) {
    g_autoptr (GstBuffer) output = fixture_process (fixture, inputs[i]);
    ASSERT_BYTES (output, 11, 12, 13, 14, 15, 16, 17, 18);
  }
}

static gboolean map_elsewhere (GstVideoMeta *meta, guint plane, GstMapInfo *info, gpointer *data,
    gint *stride, GstMapFlags flags)
{
  static guint8 rows[] = { 1, 2, 3, 4, 99, 5, 6, 7, 8 };
  *data = rows;
  *stride = 5;
  meta->id++;
  return TRUE;
}

static gboolean unmap_elsewhere (GstVideoMeta *meta, guint plane, GstMapInfo *info)
{
  meta->id += 10;
  return TRUE;
}

static void test_meta_with_its_own_map (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("add:10", GRAY, NULL);
  g_autoptr (GstBuffer) input = with_meta (gst_buffer_new (), GST_VIDEO_FORMAT_GRAY8, 4, 2, 0, 4);
  GstVideoMeta *meta = gst_buffer_get_video_meta (input);
  meta->map = map_elsewhere;
  meta->unmap = unmap_elsewhere;
  g_autoptr (GstBuffer) output = fixture_process (fixture, gst_buffer_ref (input));
  ASSERT_BYTES (output, 11, 12, 13, 14, 15, 16, 17, 18);
  g_assert_cmpint (meta->id, ==, 11);
}

static void test_bayer_rows (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("demosaic|crop:0,0,1,1|write:hwc,uchar",
      "video/x-bayer,format=rggb,width=2,height=2,framerate=30/1", NULL);
  g_autoptr (GstBuffer) from_tight = fixture_process (fixture, BUFFER_OF (10, 20, 20, 30));
  ASSERT_BYTES (from_tight, 10, 20, 30);
  g_autoptr (GstBuffer) from_padded =
      fixture_process (fixture, BUFFER_OF (10, 20, 99, 99, 20, 30, 99, 99));
  ASSERT_BYTES (from_padded, 10, 20, 30);
}

static void test_short_buffers (gconstpointer ops)
{
  const GstVideoFormat gray = GST_VIDEO_FORMAT_GRAY8;
  const struct {
    GstBuffer *buffer;
    const char *error;
  } cases[] = {
    { gst_buffer_new (), "too small" },
    { new_zeros (7), "too small" },
    { with_meta (new_zeros (8), gray, 4, 2, 1, 4), "too small" },
    { with_meta (new_zeros (8), gray, 4, 2, 0, G_MAXINT), "too small" },
    { with_meta (new_zeros (8), gray, 4, 2, G_MAXSIZE - 2, 4), "too small" },
    { with_meta (new_zeros (8), gray, 4, 2, 3, -4), "too small" },
    { with_meta (new_zeros (8), gray, 4, 3, 0, 4), "too small" },
    { with_meta (new_zeros (8), gray, 4, 2, 0, 3), "stride" },
    { with_meta (new_zeros (8), gray, 4, 1, 0, 4), "video meta says 4x1" },
    { with_meta (new_zeros (32), GST_VIDEO_FORMAT_RGBA, 4, 2, 0, 16), "RGBA" },
  };
  g_autoptr (Fixture) fixture = fixture_new (ops, GRAY, NULL);
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    fixture_assert_refuses (fixture, cases[i].buffer, cases[i].error);
}

static void test_tensor_sizes (gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("read:chw|add:1|write:hwc,uchar", TENSOR ("uint8", "2:1:3:1"), NULL);
  fixture_assert_refuses (fixture, new_zeros (5), "wrong size");
  fixture_assert_refuses (fixture, new_zeros (7), "wrong size");
  g_autoptr (GstBuffer) output = fixture_process (fixture, BUFFER_OF (1, 2, 3, 4, 5, 6));
  g_assert_cmpuint (gst_buffer_n_memory (output), ==, 1);
  ASSERT_BYTES (output, 2, 4, 6, 3, 5, 7);
}

/* NNStreamer's elements would append their result to such a pool's buffer. */
static void test_no_pool_for_tensors (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("read:chw", TENSOR ("uint8", "2:1:3:1"), NULL);
  g_autoptr (GstQuery) query = query_allocation (fixture->harness->srcpad);
  g_assert_cmpuint (gst_query_get_n_allocation_pools (query), ==, 0);
}

static void test_padding_is_zero (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("add:1", VIDEO (GRAY8, 1, 2), NULL);
  g_autoptr (GstBuffer) output = fixture_process (fixture, fixture_new_buffer (fixture, 7));
  ASSERT_BYTES (output, 8, 0, 0, 0, 8, 0, 0, 0);
}

static void test_steady_frames_allocate_nothing (gconstpointer ops)
{
  g_autoptr (Fixture) fixture = fixture_new (ops, VIDEO (RGBA, 64, 48), NULL);
  g_autoptr (GstQuery) query = query_allocation (fixture->harness->srcpad);
  g_assert_true (gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL));
  g_assert_true (gst_query_find_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, NULL));
  g_autoptr (GstBufferPool) pool = NULL;
  gst_query_parse_nth_allocation_pool (query, 0, &pool, NULL, NULL, NULL);
  g_assert_true (gst_buffer_pool_set_active (pool, TRUE));

  guint64 allocations = 0;
  for (guint i = 0; i < 20; i++) {
    if (i == 2)
      allocations = get_count (fixture->element, "allocations");
    GstBuffer *input;
    g_assert_cmpint (gst_buffer_pool_acquire_buffer (pool, &input, NULL), ==, GST_FLOW_OK);
    gst_buffer_memset (input, 0, i, G_MAXSIZE);
    g_autoptr (GstBuffer) output = fixture_process (fixture, input);
    g_assert_cmpint (gst_buffer_memcmp (output, 0, &(guint8){ i + 1 }, 1), ==, 0);
    g_assert_cmpuint (fixture_process_flat (fixture, 100), ==, 101);
  }
  g_assert_cmpuint (allocations, >, 0);
  g_assert_cmpuint (get_count (fixture->element, "allocations"), ==, allocations);
  gst_buffer_pool_set_active (pool, FALSE);
}

static void test_alignment (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("add:1", NULL, NULL);
  gst_harness_set_propose_allocator (
      fixture->harness, NULL, &(GstAllocationParams){ .align = 4095, .padding = 64 });
  gst_harness_set_src_caps_str (fixture->harness, GRAY);
  g_autoptr (GstBuffer) output = fixture_process (fixture, fixture_new_buffer (fixture, 1));
  GstMapInfo map;
  g_assert_true (gst_buffer_map (output, &map, GST_MAP_READ));
  g_assert_cmpuint ((guintptr) map.data % 4096, ==, 0);
  g_assert_cmpuint (map.maxsize, >=, map.size + 64);
  gst_buffer_unmap (output, &map);
}

/* The CPU writes straight into a sink's buffers. A GPU has its own, as many as the sink keeps. */
static void test_downstream_pool (gconstpointer unused)
{
  g_autoptr (GstBufferPool) pool = gst_video_buffer_pool_new ();
  g_autoptr (Fixture) fixture = fixture_new ("add:1", NULL, NULL);
  offer_pool (fixture->harness->sinkpad, pool);
  gst_harness_set_src_caps_str (fixture->harness, GRAY);
  for (guint i = 0; i < 2; i++) {
    g_autoptr (GstBuffer) output = fixture_process (fixture, BUFFER_OF (1, 2, 3, 4, 5, 6, 7, 8));
    ASSERT_BYTES (output, 2, 3, 4, 5, 6, 7, 8, 9);
    g_assert_cmpint (output->pool == pool, ==, !fixture_is_on_cuda (fixture_get_backend ()));
    g_autoptr (GstStructure) config = gst_buffer_pool_get_config (output->pool);
    guint min_buffers;
    gst_buffer_pool_config_get_params (config, NULL, NULL, &min_buffers, NULL);
    g_assert_cmpuint (min_buffers, ==, 3);
    gst_harness_push_upstream_event (fixture->harness, gst_event_new_reconfigure ());
  }
}

static void test_output_outlives_the_element (gconstpointer unused)
{
  Fixture *fixture = fixture_new ("add:1", GRAY, NULL);
  g_autoptr (GstBuffer) output = fixture_process (fixture, BUFFER_OF (1, 2, 3, 4, 5, 6, 7, 8));
  fixture_free (fixture);
  ASSERT_BYTES (output, 2, 3, 4, 5, 6, 7, 8, 9);
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  fixture_add ("input/several-memories", test_several_memories, NULL);
  fixture_add ("input/strides-change-with-each-buffer", test_strides_change, NULL);
  fixture_add ("input/meta-with-its-own-map", test_meta_with_its_own_map, NULL);
  fixture_add ("input/bayer-with-and-without-padding", test_bayer_rows, NULL);
  fixture_add ("input/short-buffers-are-refused", test_short_buffers, "add:1");
  fixture_add ("input/short-buffers-are-not-passed-through", test_short_buffers, NULL);
  fixture_add ("input/tensors-have-their-exact-size", test_tensor_sizes, NULL);
  fixture_add ("input/tensors-are-offered-no-pool", test_no_pool_for_tensors, NULL);
  fixture_add ("output/padding-is-zero", test_padding_is_zero, NULL);
  fixture_add ("output/has-downstream's-alignment", test_alignment, NULL);
  fixture_add ("output/honours-downstream's-pool", test_downstream_pool, NULL);
  fixture_add ("output/outlives-the-element", test_output_outlives_the_element, NULL);
  fixture_add ("steady/video-allocates-nothing", test_steady_frames_allocate_nothing, "add:1");
  fixture_add ("steady/tensors-allocate-nothing", test_steady_frames_allocate_nothing,
      "resize:20x20,bicubic|add:1|write:chw,uchar");
  return fixture_run ();
}
