/* Tests attached tensors, and detectors whose results become regions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/gst.h>
#include <math.h>

#include "aggregator-fixture.h"

#ifdef FK_HAVE_GST_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#define BYTES "write:hwc,uchar"
#define RAMP BUFFER_OF (1, 2, 3, 4, 5, 6, 7, 8)

static GstBuffer *get_tensor (GstBuffer *frame, const char *name, guint index)
{
  GstSample *sample = fk_buffer_get_attached (frame, name, index);
  return sample ? gst_sample_get_buffer (sample) : NULL;
}

static void test_frame_passes_through (gconstpointer data)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("attach:a,(flip:h|" BYTES ")", VIDEO (GRAY8, 4, 2), NULL);
  GstBuffer *input = RAMP;
  input->pts = 7;
  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  g_assert_true (output == input);
  g_assert_cmpuint (get_count (fixture->element, "launches"), ==, 1);
  ASSERT_BYTES (get_tensor (output, "a", 0), 4, 3, 2, 1, 8, 7, 6, 5);
  g_assert_null (get_tensor (output, "a", 1));
  g_assert_null (get_tensor (output, "b", 0));

  g_autoptr (FkTensor) tensor = fk_tensor_new (fk_buffer_get_attached (output, "a", 0), NULL);
  g_assert_cmpmem (fk_tensor_get_info (tensor)->shape, 32, ((gint64[]){ 1, 2, 4, 1 }), 32);
  g_autoptr (FkGeometry) geometry = fk_geometry_new (get_tensor (output, "a", 0), NULL);
  g_assert_cmpuint (fk_geometry_get_item (geometry, 0)->pts, ==, 7);
  g_assert_cmpfloat (fk_geometry_get_item (geometry, 0)->to_source[2], ==, 4);
}

/* Behind a tee, the other branch must get no meta, and the pool must not get the frame back. */
static void test_shared_frame_shares_its_pixels (gconstpointer data)
{
  g_autoptr (Fixture) fixture = fixture_new ("attach:a,(" BYTES ")", VIDEO (GRAY8, 4, 2), NULL);
  g_autoptr (GstBuffer) input = RAMP;
  g_autoptr (GstBuffer) output = fixture_process (fixture, gst_buffer_ref (input));
  g_assert_true (gst_buffer_peek_memory (output, 0) == gst_buffer_peek_memory (input, 0));
  g_assert_true (gst_buffer_get_parent_buffer_meta (output)->buffer == input);
  g_assert_null (get_tensor (input, "a", 0));
  g_assert_nonnull (get_tensor (output, "a", 0));
}

static void test_beside_other_ops (gconstpointer data)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("attach:a,(" BYTES ")|mul:2|attach:b,(crop:0,0,2,1|" BYTES ")|add:1",
          VIDEO (GRAY8, 4, 2), NULL);
  g_autoptr (GstBuffer) first = fixture_process (fixture, RAMP);
  ASSERT_BYTES (first, 3, 5, 7, 9, 11, 13, 15, 17);
  ASSERT_BYTES (get_tensor (first, "a", 0), 1, 2, 3, 4, 5, 6, 7, 8);
  ASSERT_BYTES (get_tensor (first, "b", 0), 2, 4);

  /* A later element keeps the one, and replaces the other. */
  g_autoptr (Fixture) later =
      fixture_new ("crop:0,0,1,1|attach:a,(" BYTES ")", VIDEO (GRAY8, 4, 2), NULL);
  g_autoptr (GstBuffer) second = fixture_process (later, gst_buffer_ref (first));
  ASSERT_BYTES (get_tensor (second, "a", 0), 3);
  ASSERT_BYTES (get_tensor (second, "b", 0), 2, 4);
}

static void test_rois_inside (gconstpointer data)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("attach:a,(rois:1x1,max=2|" BYTES ")", VIDEO (GRAY8, 4, 2), NULL);
  for (guint count = 0; count <= 5; count += count ? 3 : 2) {
    GstBuffer *input = RAMP;
    for (guint i = 0; i < count; i++)
      gst_buffer_add_video_region_of_interest_meta (input, "x", i % 4, i / 4, 1, 1);
    g_autoptr (GstBuffer) output = fixture_process (fixture, input);
    g_assert_true (output == input);
    for (guint i = 0; i < count; i += 2)
      ASSERT_BYTES (get_tensor (output, "a", i / 2), i + 1, i + 1 < count ? i + 2 : 0);
    g_assert_null (get_tensor (output, "a", (count + 1) / 2));
    g_assert_null (gst_harness_try_pull (fixture->harness));
  }
}

/* Asserts that upstream is offered no strides or crops, which downstream could not read. */
static void test_allocation_is_downstreams (gconstpointer data)
{
  g_autoptr (Fixture) fixture = fixture_new ("attach:a,(" BYTES ")", VIDEO (GRAY8, 4, 2), NULL);
  g_autoptr (GstQuery) query = query_allocation (fixture->harness->srcpad);
  g_assert_false (gst_query_find_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, NULL));
  g_assert_cmpuint (gst_query_get_n_allocation_pools (query), ==, 1);
  GstBuffer *input = RAMP;
  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  g_assert_true (output == input);
}

static void test_tensor_meta (gconstpointer data)
{
#if defined(FK_HAVE_GST_ANALYTICS) && GST_CHECK_VERSION(1, 26, 0)
  g_autoptr (Fixture) fixture =
      fixture_new ("attach:a,(" BYTES ")|attach:b,(write:chw,half)", VIDEO (GRAY8, 4, 2), NULL);
  g_autoptr (GstBuffer) first = fixture_process (fixture, RAMP);
  g_autoptr (GstBuffer) output = fixture_process (fixture, gst_buffer_ref (first));
  GstTensorMeta *meta = gst_buffer_get_tensor_meta (output);
  g_assert_cmpuint (meta->num_tensors, ==, 2);
  const GstTensor *a = meta->tensors[0], *b = meta->tensors[1];
  g_assert_cmpstr (g_quark_to_string (b->id), ==, "b");
  g_assert_cmpint (b->data_type, ==, GST_TENSOR_DATA_TYPE_FLOAT16);
  g_assert_cmpint (b->dims_order, ==, GST_TENSOR_DIM_ORDER_ROW_MAJOR);
  g_assert_cmpmem (
      b->dims, b->num_dims * sizeof (gsize), ((gsize[]){ 1, 1, 2, 4 }), 4 * sizeof (gsize));
  ASSERT_BYTES (a->data, 1, 2, 3, 4, 5, 6, 7, 8);
#else
  g_test_skip ("GstTensorMeta needs GStreamer 1.26");
#endif
}

#define GROUP(name, dims)                                                                         \
  "video/x-raw,tensors=(structure)[tensorgroups," name "=(/uniquelist){(GstCaps)[tensor/strided," \
  "tensor-id=in,dims=<" dims ">,dims-order=row-major,type=float32]}]"

static void test_tensor_caps (gconstpointer data)
{
  if (!GST_CHECK_VERSION (1, 28, 0)) {
    g_test_skip ("tensors in the caps of video need GStreamer 1.28");
    return;
  }
  const char *ops = "attach:in,(resize:3x2|write:chw)";
  g_autoptr (Fixture) plain = fixture_new (ops, VIDEO (RGB, 8, 4), NULL);
  fixture_assert_caps (plain, GROUP ("in", "1,3,2,3"));

  /* Downstream's own name for the group is kept, and upstream hears nothing of it. */
  g_autoptr (Fixture) asked =
      fixture_new (ops, VIDEO (RGB, 8, 4), GROUP ("model", "1,3,(int)[1,9],(int)[1,9]"));
  fixture_assert_caps (asked, GROUP ("model", "1,3,2,3"));
  g_autoptr (GstCaps) upstream = gst_pad_peer_query_caps (asked->harness->srcpad, NULL);
  g_assert_false (gst_structure_has_field (gst_caps_get_structure (upstream, 0), "tensors"));

  g_autoptr (Fixture) other = fixture_new (ops, VIDEO (RGB, 8, 4), GROUP ("model", "1,3,5,5"));
  fixture_assert_message (other, GST_MESSAGE_ERROR, "downstream refuses");
}

typedef struct {
  FkDetection detections[3];
  guint count;
  const char *failure;
  guint n_calls;
} Script;

static gboolean follow_script (FkTensor *tensor, const FkGeometry *geometry, FkDetections *found,
    gpointer data, GError **error)
{
  Script *script = data;
  script->n_calls++;
  for (guint i = 0; i < script->count; i++)
    fk_detections_add (found, &script->detections[i]);
  if (script->failure)
    g_set_error_literal (error, G_FILE_ERROR, G_FILE_ERROR_IO, script->failure);
  return !script->failure;
}

static Fixture *new_detecting (const char *ops, const char *caps, Script *script)
{
  Fixture *fixture = fixture_new_stopped (ops);
  g_assert_true (fk_detect (fixture->element, "a", follow_script, script, NULL, NULL));
  g_assert_true (fixture_start (fixture, caps, NULL));
  return fixture;
}

static GstVideoRegionOfInterestMeta *assert_region (GstBuffer *buffer, gint id, FkRect box)
{
  GstVideoRegionOfInterestMeta *meta = gst_buffer_get_video_region_of_interest_meta_id (buffer, id);
  g_assert_nonnull (meta);
  g_autofree char *found = g_strdup_printf ("%u %u %u %u", meta->x, meta->y, meta->w, meta->h);
  g_autofree char *wanted = g_strdup_printf ("%u %u %u %u", box.x, box.y, box.width, box.height);
  g_assert_cmpstr (found, ==, wanted);
  return meta;
}

static void assert_numbers (
    GstVideoRegionOfInterestMeta *meta, const char *name, guint count, const double *wanted)
{
  const GValue *array = gst_structure_get_value (
      gst_video_region_of_interest_meta_get_param (meta, "detection"), name);
  g_assert_cmpuint (gst_value_array_get_size (array), ==, count);
  for (guint i = 0; i < count; i++) {
    double number = g_value_get_double (gst_value_array_get_value (array, i));
    g_assert_true (isnan (wanted[i]) ? isnan (number) : fabs (number - wanted[i]) < 1e-9);
  }
}

/* The tensor is the frame at half its size, 8 rows down. The second box lies in the padding. */
static void test_results_go_back (gconstpointer data)
{
  Script script = {
    { { { 2.2, 9, 6, 40 }, "face", 0.75, .detail = { (double[]){ 3, 10, NAN, NAN }, 2 } },
        { { 0, 0, 32, 8 } },
        { { 10, 14, 18, 18 },
            .detail = { .angle_degrees = 90,
                .to_source = (double[]){ 1, 0, 4, 0, 1, 9, 0, 0, 1 } } } },
    3
  };
  g_autoptr (Fixture) fixture =
      new_detecting ("attach:a,(letterbox:32x32|write:chw)", VIDEO (RGBA, 64, 32), &script);
  GstBuffer *input = fixture_new_buffer (fixture, 0);
  gst_buffer_add_video_region_of_interest_meta (input, "earlier", 1, 1, 1, 1)->id = 4;
  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  g_assert_true (output == input);
  g_assert_cmpuint (
      gst_buffer_get_n_meta (output, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), ==, 3);

  GstVideoRegionOfInterestMeta *face = assert_region (output, 5, (FkRect){ 4, 2, 8, 30 });
  g_assert_cmpstr (g_quark_to_string (face->roi_type), ==, "face");
  double score = 0;
  gst_structure_get_double (face->params->data, "confidence", &score);
  g_assert_cmpfloat (score, ==, 0.75);
  assert_numbers (face, "points", 4, (double[]){ 6, 4, NAN, NAN });
  GstVideoRegionOfInterestMeta *turned = assert_region (output, 6, (FkRect){ 24, 8, 8, 16 });
  assert_numbers (turned, "corners", 8, (double[]){ 32, 8, 32, 24, 24, 24, 24, 8 });
  assert_numbers (turned, "to-source", 9, (double[]){ 2, 0, 8, 0, 2, 2, 0, 0, 1 });

#ifdef FK_HAVE_GST_ANALYTICS
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta (output);
  GstAnalyticsODMtd entry;
  gint box[4];
  gfloat confidence;
  g_assert_cmpuint (gst_analytics_relation_get_length (meta), ==, 2);
  g_assert_true (gst_analytics_relation_meta_get_od_mtd (meta, 0, &entry));
  gst_analytics_od_mtd_get_location (&entry, box, box + 1, box + 2, box + 3, &confidence);
  g_assert_cmpmem (box, sizeof box, ((gint[]){ 4, 2, 8, 30 }), sizeof box);
  g_assert_cmpfloat (confidence, ==, 0.75);
#if GST_CHECK_VERSION(1, 26, 0)
  gfloat angle;
  g_assert_true (gst_analytics_relation_meta_get_od_mtd (meta, 1, &entry));
  gst_analytics_od_mtd_get_oriented_location (&entry, box, box + 1, box + 2, box + 3, &angle, NULL);
  g_assert_cmpmem (box, sizeof box, ((gint[]){ 20, 12, 16, 8 }), sizeof box);
  g_assert_cmpfloat_with_epsilon (angle, G_PI / 2, 1e-6);
#endif
#endif
}

static void test_same_chain_redacts (gconstpointer data)
{
  Script script = { { { { 0, 0, 1, 1 } } }, 1 };
  g_autoptr (Fixture) fixture = new_detecting (
      "attach:a,(resize:2x1|write:chw)|redact:fill,fill=0|flip:h", VIDEO (GRAY8, 4, 2), &script);
  g_autoptr (GstBuffer) output = fixture_process (fixture, RAMP);
  ASSERT_BYTES (output, 4, 3, 0, 0, 8, 7, 0, 0);
  assert_region (output, 0, (FkRect){ 2, 0, 2, 2 });
  script.count = 0;
  g_autoptr (GstBuffer) clear = fixture_process (fixture, RAMP);
  ASSERT_BYTES (clear, 4, 3, 2, 1, 8, 7, 6, 5);
}

/* The second detector sees the first one's regions, one in each batch. */
static void test_cascade (gconstpointer data)
{
  Script first = { { { { 0, 0, 8, 8 } }, { { 8, 4, 16, 8 } } }, 2 };
  Script second = { { { { 1, 1, 2, 2 }, "part" } }, 1 };
  g_autoptr (Fixture) fixture =
      fixture_new_stopped ("attach:a,(write:chw)|attach:b,(rois:4x4,max=1|write:chw)");
  g_assert_true (fk_detect (fixture->element, "b", follow_script, &second, NULL, NULL));
  g_assert_true (fk_detect (fixture->element, "a", follow_script, &first, NULL, NULL));
  fixture_start (fixture, VIDEO (GRAY8, 16, 8), NULL);
  g_autoptr (GstBuffer) output = fixture_process (fixture, fixture_new_buffer (fixture, 0));
  g_assert_cmpuint (second.n_calls, ==, 2);
  g_assert_cmpint (assert_region (output, 1, (FkRect){ 8, 4, 8, 4 })->parent_id, ==, -1);
  g_assert_cmpint (assert_region (output, 2, (FkRect){ 2, 2, 2, 2 })->parent_id, ==, 0);
  g_assert_cmpint (assert_region (output, 3, (FkRect){ 10, 5, 2, 1 })->parent_id, ==, 1);

  first.count = 0;
  gst_buffer_unref (fixture_process (fixture, fixture_new_buffer (fixture, 0)));
  g_assert_cmpuint (second.n_calls, ==, 2);
}

static void test_under_a_crop_meta (gconstpointer data)
{
  Script script = { { { { -9, 0, 1, 1 } } }, 1 };
  g_autoptr (Fixture) fixture = new_detecting (
      "attach:a,(write:chw)|redact:fill,fill=0|" BYTES, VIDEO (GRAY8, 4, 2), &script);
  GstBuffer *input = RAMP;
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (input);
  crop->x = crop->width = 2;
  crop->y = crop->height = 1;
  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  ASSERT_BYTES (output, 0, 8);
}

/* The lens takes the middle of a side further out than its ends, so the corners would not do. */
static void test_through_a_lens (gconstpointer data)
{
  Script script = { { { { 12, 12, 52, 52 } } }, 1 };
  g_autoptr (Fixture) fixture = new_detecting (
      "attach:a,(undistort:32,32,31.5,31.5,-0.2|write:chw)", VIDEO (GRAY8, 64, 64), &script);
  g_autoptr (GstBuffer) output = fixture_process (fixture, fixture_new_buffer (fixture, 0));
  guint reach = (guint) ceil (20 * (1 - 0.2 * (20.0 / 32) * (20.0 / 32)));
  assert_region (output, 0, (FkRect){ 32 - reach, 32 - reach, 2 * reach, 2 * reach });
}

static void test_history_counts_frames (gconstpointer data)
{
  Script script = { 0 };
  g_autoptr (Fixture) fixture =
      new_detecting ("attach:a,(history:2,step=2|" BYTES ")|add:1", VIDEO (GRAY8, 1, 1), &script);
  for (guint8 value = 0; value < 5; value++) {
    g_autoptr (GstBuffer) output = fixture_process (fixture, fixture_new_buffer (fixture, value));
    g_assert_cmpuint (script.n_calls, ==, value / 2 + 1);
    if (value % 2 == 0)
      ASSERT_BYTES (get_tensor (output, "a", 0), MAX (value - 2, 0), value);
    else
      g_assert_null (get_tensor (output, "a", 0));
  }
}

static void test_failure_holds_the_frame_back (gconstpointer data)
{
  const struct {
    Script script;
    const char *message;
  } rows[] = {
    { { .failure = "out of memory" }, "the detector of \"a\" failed: out of memory" },
    { { { { { 0, 0, 1, 1 } }, { { 0, NAN, 1, 1 } } }, 2 }, "detection 1 has the box" },
    { { { { { 3, 1, 1, 1 } } }, 1 }, "give left, top, right and bottom" },
    { { { { { 0, 0, 1, 1 }, .item = 1 } }, 1 }, "item 1" },
    { { { { { 0, 0, 1, 1 }, .detail.angle_degrees = INFINITY } }, 1 }, "not finite" },
  };
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    Script script = rows[i].script;
    g_autoptr (Fixture) fixture =
        new_detecting (i % 2 ? "attach:a,(write:chw)" : "attach:a,(write:chw)|redact",
            VIDEO (GRAY8, 4, 2), &script);
    fixture_assert_refuses (fixture, RAMP, rows[i].message);
  }
}

static void count_call (gpointer script)
{
  ((Script *) script)->n_calls++;
}

static void test_detector_needs_its_tensor (gconstpointer data)
{
  Script script = { { { { 0, 0, 4, 1 } } }, 1 }, unused = { 0 };
  Fixture *wrong = fixture_new_stopped ("attach:b,(write:chw)|tap:a|redact");
  g_assert_true (fk_detect (wrong->element, "a", follow_script, &unused, count_call, NULL));
  g_assert_false (fixture_start (wrong, NULL, NULL));
  fixture_assert_message (wrong, GST_MESSAGE_ERROR, "attaches only \"b\"");
  fixture_free (wrong);
  g_assert_cmpuint (unused.n_calls, ==, 1);

  g_autoptr (Fixture) fixture =
      new_detecting ("attach:a,(write:chw)|redact:fill,fill=0", VIDEO (GRAY8, 4, 2), &script);
  g_object_set (fixture->element, "ops", "redact", NULL);
  fixture_assert_message (fixture, GST_MESSAGE_WARNING, "the old chain runs on");
  g_autoptr (GstBuffer) output = fixture_process (fixture, RAMP);
  ASSERT_BYTES (output, 0, 0, 0, 0, 5, 6, 7, 8);

  g_autoptr (GError) error = NULL;
  g_assert_false (fk_detect (fixture->element, "a", follow_script, &unused, count_call, &error));
  assert_contains (error->message, "before the pipeline starts");
  g_assert_cmpuint (unused.n_calls, ==, 2);
}

static void test_in_a_mix (gconstpointer data)
{
  Script script = { { { { 0, 0, 1, 1 } } }, 1 };
  g_autoptr (AggregatorFixture) agg = aggregator_new_stopped (
      "fkmix", "expr:in0+in1|attach:a,(" BYTES ")|redact:fill,fill=0", FALSE);
  g_assert_true (fk_detect (agg->fixture.element, "a", follow_script, &script, NULL, NULL));
  g_assert_true (aggregator_start (agg, NULL));
  for (guint i = 0; i < 2; i++)
    aggregator_add (agg, i, GRAY (4, 1) AT_25);
  for (guint i = 0; i < 2; i++)
    aggregator_push_flat (agg, i, 0, 3 + i);
  g_autoptr (GstBuffer) output = aggregator_pull (agg);
  ASSERT_BYTES (output, 0, 7, 7, 7);
  ASSERT_BYTES (get_tensor (output, "a", 0), 7, 7, 7, 7);
  aggregator_finish (agg);
}

static gboolean find_on_gpu (FkTensor *tensor, const FkGeometry *geometry, FkDetections *found,
    gpointer data, GError **error)
{
  g_assert_cmpint (fk_tensor_get_info (tensor)->memory, ==, FK_MEMORY_DEVICE);
  return follow_script (tensor, geometry, found, data, error);
}

static void test_stays_on_the_gpu (gconstpointer data)
{
  if (!fixture_has_cuda_memory ())
    return;
  for (guint i = 0; i < 2; i++) {
    Script script = { { { { 0, 0, 8, 8 } } }, 1 };
    g_autoptr (GstElement) pipeline = new_pipeline (
        "videotestsrc num-buffers=5 ! " VIDEO (
            NV12, 64, 48) " ! cudaupload ! video/x-raw(memory:CUDAMemory) "
                          "! fkfuse name=fuse ops=attach:a,(resize:16x16|write:chw)%s ! fakesink",
        i ? "|redact" : "");
    g_autoptr (GstElement) fuse = gst_bin_get_by_name (GST_BIN (pipeline), "fuse");
    g_assert_true (fk_detect (fuse, "a", find_on_gpu, &script, NULL, NULL));
    g_assert_cmpstr (play (pipeline), ==, NULL);
    g_assert_cmpuint (script.n_calls, ==, 5);
    g_assert_cmpuint (get_count (fuse, "uploads") + get_count (fuse, "downloads"), ==, 0);
  }
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  fixture_add ("attach/frame-passes-through", test_frame_passes_through, NULL);
  fixture_add ("attach/shared-frame-shares-its-pixels", test_shared_frame_shares_its_pixels, NULL);
  fixture_add ("attach/beside-other-ops", test_beside_other_ops, NULL);
  fixture_add ("attach/rois-inside", test_rois_inside, NULL);
  fixture_add ("attach/allocation-is-downstreams", test_allocation_is_downstreams, NULL);
  fixture_add ("attach/tensor-meta", test_tensor_meta, NULL);
  fixture_add ("attach/tensor-caps", test_tensor_caps, NULL);
  fixture_add ("detect/results-go-back", test_results_go_back, NULL);
  fixture_add ("detect/same-chain-redacts", test_same_chain_redacts, NULL);
  fixture_add ("detect/cascade", test_cascade, NULL);
  fixture_add ("detect/under-a-crop-meta", test_under_a_crop_meta, NULL);
  fixture_add ("detect/through-a-lens", test_through_a_lens, NULL);
  fixture_add ("detect/history-counts-frames", test_history_counts_frames, NULL);
  fixture_add ("detect/failure-holds-the-frame-back", test_failure_holds_the_frame_back, NULL);
  fixture_add ("detect/needs-its-tensor", test_detector_needs_its_tensor, NULL);
  fixture_add ("detect/in-a-mix", test_in_a_mix, NULL);
  fixture_add_gpu ("detect/stays-on-the-gpu", test_stays_on_the_gpu, NULL);
  return fixture_run ();
}
