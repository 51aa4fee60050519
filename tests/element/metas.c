/* Tests what becomes of timestamps, flags, metas and navigation events.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fixture.h"

#ifdef FK_HAVE_GST_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#define WIDE VIDEO (GRAY8, 40, 20)

static GstBuffer *with_crop (GstBuffer *buffer, guint x, guint y, guint width, guint height)
{
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (buffer);
  crop->x = x;
  crop->y = y;
  crop->width = width;
  crop->height = height;
  return buffer;
}

static void test_timestamps_and_flags (gconstpointer ops)
{
  g_autoptr (Fixture) fixture = fixture_new (ops, WIDE, NULL);
  g_autoptr (GstCaps) clock = gst_caps_new_empty_simple ("timestamp/x-camera");
  GstBuffer *input = fixture_new_buffer (fixture, 0);
  GST_BUFFER_PTS (input) = 11;
  GST_BUFFER_DTS (input) = 12;
  GST_BUFFER_DURATION (input) = 13;
  GST_BUFFER_OFFSET (input) = 14;
  GST_BUFFER_FLAG_SET (
      input, GST_BUFFER_FLAG_DISCONT | GST_BUFFER_FLAG_MARKER | GST_BUFFER_FLAG_GAP);
  gst_buffer_add_reference_timestamp_meta (input, clock, 15, 16);
  gst_buffer_add_video_caption_meta (
      input, GST_VIDEO_CAPTION_TYPE_CEA608_RAW, (guint8[]){ 1, 2 }, 2);

  GstBuffer *output = fixture_process (fixture, input);
  g_assert_cmpuint (GST_BUFFER_PTS (output), ==, 11);
  g_assert_cmpuint (GST_BUFFER_DTS (output), ==, 12);
  g_assert_cmpuint (GST_BUFFER_DURATION (output), ==, 13);
  g_assert_cmpuint (GST_BUFFER_OFFSET (output), ==, 14);
  g_assert_cmphex (GST_BUFFER_FLAGS (output), ==, GST_BUFFER_FLAG_DISCONT | GST_BUFFER_FLAG_MARKER);
  g_assert_cmpuint (gst_buffer_get_reference_timestamp_meta (output, clock)->timestamp, ==, 15);
  g_assert_nonnull (gst_buffer_get_video_caption_meta (output));
  gst_buffer_unref (output);

  /* The pool gives the same buffer again. */
  g_autoptr (GstBuffer) next = fixture_process (fixture, fixture_new_buffer (fixture, 0));
  g_assert_cmphex (GST_BUFFER_FLAGS (next), ==, 0);
  g_assert_null (gst_buffer_get_video_caption_meta (next));
}

/* Returns: whether a meta with @tag is on the result of @ops */
static gboolean survives (const char *tag, const char *ops)
{
  g_autofree char *name = g_strconcat ("TestMeta-", tag, NULL);
  if (!gst_meta_get_info (name))
    gst_meta_register_custom (name, (const char *[]){ tag, NULL }, NULL, NULL, NULL);
  g_autoptr (Fixture) fixture = fixture_new (ops, WIDE, NULL);
  GstBuffer *input = fixture_new_buffer (fixture, 0);
  gst_buffer_add_custom_meta (input, name);
  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  return gst_buffer_get_custom_meta (output, name) != NULL;
}

static void test_tags (gconstpointer unused)
{
  g_assert_true (survives ("video", "rotate:90|add:1"));
  g_assert_true (survives ("size", "add:1"));
  g_assert_true (survives ("orientation", "resize:8x8"));
  g_assert_true (survives ("colorspace", "flip:h"));
  g_assert_false (survives ("colorspace", "add:1"));
  g_assert_false (survives ("colorspace", "write:RGB"));
  g_assert_false (survives ("memory", "add:1"));
}

/* A meta of a kind that the element does not know: a point, which can follow a geometry. */
static gboolean transform_point (GstBuffer *to, GstCustomMeta *meta, GstBuffer *from, GQuark type,
    gpointer data, gpointer unused)
{
  gint x = 10, y = 4;
  if (GST_VIDEO_META_TRANSFORM_IS_SCALE (type)) {
    const GstVideoMetaTransform *scale = data;
    x = x * scale->out_info->width / scale->in_info->width;
    y = y * scale->out_info->height / scale->in_info->height;
  }
#if GST_CHECK_VERSION(1, 28, 0)
  if (GST_VIDEO_META_TRANSFORM_IS_MATRIX (type))
    g_assert_true (gst_video_meta_transform_matrix_point (data, &x, &y));
#endif
  gst_structure_set (gst_custom_meta_get_structure (gst_buffer_add_custom_meta (to, "TestPoint")),
      "x", G_TYPE_INT, x, "y", G_TYPE_INT, y, NULL);
  return TRUE;
}

static void assert_point (const char *ops, const char *wanted)
{
  g_autoptr (Fixture) fixture = fixture_new (ops, WIDE, NULL);
  GstBuffer *input = fixture_new_buffer (fixture, 0);
  gst_buffer_add_custom_meta (input, "TestPoint");
  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  GstCustomMeta *meta = gst_buffer_get_custom_meta (output, "TestPoint");
  g_autofree char *point =
      meta ? gst_structure_to_string (gst_custom_meta_get_structure (meta)) : NULL;
  g_assert_cmpstr (point, ==, wanted);
}

static void test_other_metas_map_themselves (gconstpointer unused)
{
  if (!gst_meta_get_info ("TestPoint"))
    gst_meta_register_custom (
        "TestPoint", (const char *[]){ "size", NULL }, transform_point, NULL, NULL);
  gboolean has_matrix = GST_CHECK_VERSION (1, 28, 0);
  assert_point ("resize:20x40", "TestPoint, x=(int)5, y=(int)8;");
  assert_point ("crop:2,1,30,10", has_matrix ? "TestPoint, x=(int)8, y=(int)3;" : NULL);
  assert_point ("rotate:90", has_matrix ? "TestPoint, x=(int)16, y=(int)10;" : NULL);
}

/* What becomes of the region 10,4 8x6 of a 40x20 frame. */
typedef struct {
  const char *ops;
  GstVideoRectangle box; /* Empty if nothing is left of it. */
} Region;

static const Region regions[] = {
  { "add:1", { 10, 4, 8, 6 } },
  { "resize:20x40", { 5, 8, 4, 12 } },
  { "resize:10x5", { 2, 1, 3, 2 } },
  { "crop:12,2,20,6", { 0, 2, 6, 4 } },
  { "crop:20,0,20,20", { 0 } },
  { "letterbox:20x20|write:chw", { 5, 7, 4, 3 } },
  { "pad:3,5,0,0", { 13, 9, 8, 6 } },
  { "flip:h", { 22, 4, 8, 6 } },
  { "rotate:90", { 10, 10, 6, 8 } },
  /* Turned about 20,10, the corners span 10.01 to 18.32 and 3.48 to 9.90. */
  { "rotate:3", { 10, 3, 9, 7 } },
  /* This lens shows at a radius r what lay at r + r^3/400, so 10,4 comes to lie at 11.7,4.4. */
  { "undistort:20,20,19.5,9.5,1", { 11, 4, 8, 6 } },
  { "history:2|flip:h|write:cthw", { 22, 4, 8, 6 } },
};

static void assert_region (Fixture *fixture, GstBuffer *input, GstVideoRectangle box)
{
  GstVideoRegionOfInterestMeta *region =
      gst_buffer_add_video_region_of_interest_meta (input, "cat", 10, 4, 8, 6);
  region->id = 3;
  region->parent_id = 2;
  gst_video_region_of_interest_meta_add_param (region, gst_structure_new_empty ("detection"));

  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  g_assert_cmpuint (
      gst_buffer_get_n_meta (output, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), ==, box.w > 0);
  if (box.w == 0)
    return;
  region = gst_buffer_get_video_region_of_interest_meta_id (output, 3);
  g_assert_cmpuint (region->x, ==, box.x);
  g_assert_cmpuint (region->y, ==, box.y);
  g_assert_cmpuint (region->w, ==, box.w);
  g_assert_cmpuint (region->h, ==, box.h);
  g_assert_cmpint (region->parent_id, ==, 2);
  g_assert_cmpstr (g_quark_to_string (region->roi_type), ==, "cat");
  g_assert_nonnull (gst_video_region_of_interest_meta_get_param (region, "detection"));
}

static void test_region (gconstpointer data)
{
  const Region *region = data;
  g_autoptr (Fixture) fixture = fixture_new (region->ops, WIDE, NULL);
  assert_region (fixture, fixture_new_buffer (fixture, 0), region->box);
}

static void test_region_under_a_crop_meta (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("pad:5,0,0,0", WIDE, NULL);
  assert_region (fixture, with_crop (fixture_new_buffer (fixture, 0), 12, 1, 20, 10),
      (GstVideoRectangle){ 5, 3, 6, 6 });
}

static void test_region_that_starts_outside (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("flip:h", WIDE, NULL);
  GstBuffer *input = fixture_new_buffer (fixture, 0);
  gst_buffer_add_video_region_of_interest_meta (input, "face", (guint) -1, (guint) -2, 4, 5);
  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  const GstVideoRegionOfInterestMeta *region =
      gst_buffer_get_video_region_of_interest_meta (output);
  g_assert_true (region && region->x == 37 && region->y == 0 && region->w == 3 && region->h == 3);
}

#ifdef FK_HAVE_GST_ANALYTICS
/* Adds a detection that has a class and a track. */
static void detect (GstAnalyticsRelationMeta *meta, const char *label, gint x, guint64 track_id)
{
  GQuark name = g_quark_from_string (label);
  GstAnalyticsMtd detection, class, track;
  gst_analytics_relation_meta_add_od_mtd (meta, name, x, 4, 8, 6, 0.75f, &detection);
  gst_analytics_relation_meta_add_one_cls_mtd (meta, 0.5f, name, &class);
  gst_analytics_relation_meta_add_tracking_mtd (meta, track_id, 11, &track);
  gst_analytics_relation_meta_set_relation (
      meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, detection.id, class.id);
  gst_analytics_relation_meta_set_relation (
      meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, detection.id, track.id);
}

/* Returns: the first detection of @buffer, after asserting that it lies at @box */
static GstAnalyticsMtd assert_detection (GstBuffer *buffer, GstVideoRectangle box)
{
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta (buffer);
  GstAnalyticsMtd detection;
  GstVideoRectangle got;
  gfloat confidence;
  g_assert_true (gst_analytics_relation_meta_iterate (
      meta, &(gpointer){ NULL }, gst_analytics_od_mtd_get_mtd_type (), &detection));
  gst_analytics_od_mtd_get_location (&detection, &got.x, &got.y, &got.w, &got.h, &confidence);
  g_assert_cmpint (got.x, ==, box.x);
  g_assert_cmpint (got.y, ==, box.y);
  g_assert_cmpint (got.w, ==, box.w);
  g_assert_cmpint (got.h, ==, box.h);
  g_assert_cmpfloat (confidence, ==, 0.75f);
  return detection;
}

/* The first detection lies outside the frame, and goes with all that describes it. */
static void test_detection (gconstpointer data)
{
  const Region *region = data;
  g_autoptr (Fixture) fixture = fixture_new (region->ops, WIDE, NULL);
  for (guint frame = 0; frame < 2; frame++) {
    GstBuffer *input = fixture_new_buffer (fixture, 0);
    GstAnalyticsRelationMeta *meta = gst_buffer_add_analytics_relation_meta (input);
    if (!g_str_equal (region->ops, "add:1"))
      detect (meta, "dog", 50, 6);
    detect (meta, "cat", 10, 7);

    g_autoptr (GstBuffer) output = fixture_process (fixture, input);
    GstAnalyticsMtd detection = assert_detection (output, region->box), related;
    guint64 track_id;
    g_assert_cmpuint (gst_analytics_relation_get_length (detection.meta), ==, 3);
    g_assert_true (gst_analytics_relation_meta_get_direct_related (detection.meta, detection.id,
        GST_ANALYTICS_REL_TYPE_RELATE_TO, gst_analytics_cls_mtd_get_mtd_type (), NULL, &related));
    g_assert_cmpstr (g_quark_to_string (gst_analytics_cls_mtd_get_quark (&related, 0)), ==, "cat");
    g_assert_true (gst_analytics_relation_meta_get_direct_related (detection.meta, detection.id,
        GST_ANALYTICS_REL_TYPE_RELATE_TO, gst_analytics_tracking_mtd_get_mtd_type (), NULL,
        &related));
    gst_analytics_tracking_mtd_get_info (&related, &track_id, NULL, NULL, NULL);
    g_assert_cmpuint (track_id, ==, 7);
  }
}

static void test_detection_beside_another_kind (gconstpointer data)
{
  static const GstAnalyticsMtdImpl other_kind = { "keypoint" };
  const Region *region = data;
  g_autoptr (Fixture) fixture = fixture_new (region->ops, WIDE, NULL);
  GstBuffer *input = fixture_new_buffer (fixture, 0);
  GstAnalyticsRelationMeta *meta = gst_buffer_add_analytics_relation_meta (input);
  gst_analytics_relation_meta_add_mtd (meta, &other_kind, 8, &(GstAnalyticsMtd){ 0 });
  detect (meta, "cat", 10, 7);
  detect (meta, "dog", 32, 6);

  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  assert_detection (output, region->box);
}
#endif

static GstBuffer *new_grid (void)
{
  GstBuffer *buffer = BUFFER_OF (0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12, 13, 14, 15, 16, 17);
  gst_buffer_add_video_meta (buffer, 0, GST_VIDEO_FORMAT_GRAY8, 8, 2);
  return buffer;
}

static void test_crop_meta_from_a_decoder (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("add:100", VIDEO (GRAY8, 4, 1), VIDEO (GRAY8, 4, 1));
  g_autoptr (GstBuffer) first = fixture_process (fixture, with_crop (new_grid (), 3, 1, 4, 1));
  ASSERT_BYTES (first, 113, 114, 115, 116);
  g_assert_null (gst_buffer_get_video_crop_meta (first));
  g_autoptr (GstBuffer) second = fixture_process (fixture, with_crop (new_grid (), 0, 0, 4, 1));
  ASSERT_BYTES (second, 100, 101, 102, 103);
  fixture_assert_refuses (fixture, with_crop (new_grid (), 5, 0, 4, 1), "outside");
  fixture_assert_refuses (fixture, with_crop (new_grid (), G_MAXUINT, 0, 4, 1), "outside");
}

static GstBuffer *new_noise (gsize bytes)
{
  guint8 *data = g_malloc (bytes);
  for (gsize i = 0; i < bytes; i++)
    data[i] = g_test_rand_int ();
  return gst_buffer_new_wrapped (data, bytes);
}

/* Each place gives what the op `crop` gives there. Returns: how many kernels all of them took */
static guint64 check_moving_crop (const char *caps, const char *ops, guint n_places)
{
  g_autoptr (Fixture) fixture = fixture_new (ops, caps, NULL);
  g_autoptr (GstBuffer) noise = new_noise ((gsize) 8 * 160 * 41);
  guint64 n_kernels = 0;
  for (guint i = 0; i < n_places; i++) {
    guint x = 147 - i * 49, y = (30 + i * 12) % 31;
    g_autofree char *cropping = g_strdup_printf ("crop:%u,%u,12,11|%s", x, y, ops);
    g_autoptr (Fixture) model = fixture_new (cropping, caps, NULL);
    g_autoptr (GstBuffer) wanted = fixture_process (model, gst_buffer_ref (noise));
    g_autoptr (GstBuffer) actual =
        fixture_process (fixture, with_crop (gst_buffer_copy (noise), x, y, 12, 11));
    GstMapInfo map;
    g_assert_true (gst_buffer_map (wanted, &map, GST_MAP_READ));
    assert_bytes (actual, map.data, map.size);
    gst_buffer_unmap (wanted, &map);
    n_kernels = i == 0 ? count_kernels (fixture->element) : n_kernels;
  }
  return count_kernels (fixture->element) - n_kernels + 1;
}

static void test_crop_meta_moves (gconstpointer unused)
{
  static const char *const formats[] = { VIDEO (NV12, 159, 41), VIDEO (YUY2, 159, 41),
    VIDEO (v210, 159, 41), VIDEO (YUV9, 159, 41), VIDEO (IYU1, 159, 41),
    VIDEO (NV12_10LE32, 159, 41), VIDEO (I420, 159, 41) ",interlace-mode=interleaved",
    "video/x-bayer,format=grbg,width=160,height=41,framerate=30/1" };
  g_assert_cmpuint (check_moving_crop (VIDEO (RGB, 159, 41), "add:1|write:RGBA", 4), ==, 1);
  for (guint i = 0; i < G_N_ELEMENTS (formats); i++)
    check_moving_crop (formats[i], "write:RGBA", 2);
}

static void test_crop_meta_changes_the_size (gconstpointer ops)
{
  g_autoptr (Fixture) fixture = fixture_new (ops, VIDEO (GRAY8, 8, 2), NULL);
  g_autoptr (GstBuffer) cropped = fixture_process (fixture, with_crop (new_grid (), 1, 1, 4, 1));
  fixture_assert_caps (fixture, VIDEO (GRAY8, 4, 1));
  ASSERT_BYTES (cropped, 11, 12, 13, 14);
  g_autoptr (GstBuffer) whole = fixture_process (fixture, new_grid ());
  fixture_assert_caps (fixture, VIDEO (GRAY8, 8, 2));
  g_assert_cmpuint (gst_buffer_get_size (whole), ==, 16);
}

static void test_navigation (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("crop:10,0,20,20|resize:10x5|flip:h", WIDE, NULL);
  fixture_assert_pointer (fixture, fixture->harness->sinkpad, 2, 1.5, 10 + (10 - 2.0) * 2, 1.5 * 4);
}

static void assert_geometry (GstBuffer *buffer, const char *fields)
{
  g_autoptr (GstStructure) wanted = gst_structure_from_string (fields, NULL);
  const GstStructure *actual = get_geometry_fields (buffer);
  g_assert_nonnull (actual);
  if (!gst_structure_is_equal (actual, wanted))
    g_error ("the meta is %s, not %s", gst_structure_to_string (actual), fields);
}

#define ITEM_OF_WIDE                                                                     \
  "FkGeometryMeta,count=(uint)1,source=(uint)<0>,pts=(guint64)<77>,roi-index=(int)<-1>," \
  "source-width=(uint)<40>,source-height=(uint)<20>,"
#define OF_ITS_SIZE \
  ITEM_OF_WIDE "width=(uint)40,height=(uint)20,used-width=(uint)<40>,used-height=(uint)<20>,"

static GstBuffer *process_stamped (const char *ops, GstBuffer *earlier)
{
  g_autoptr (Fixture) fixture = fixture_new (ops, WIDE, NULL);
  GstBuffer *input = earlier ? gst_buffer_copy (earlier) : fixture_new_buffer (fixture, 0);
  GST_BUFFER_PTS (input) = 77;
  return fixture_process (fixture, input);
}

static void test_geometry_meta (gconstpointer unused)
{
  g_autoptr (GstBuffer) unmoved = process_stamped ("add:1", NULL);
  g_assert_null (get_geometry_fields (unmoved));
  g_autoptr (GstBuffer) tensor = process_stamped ("write:chw", NULL);
  assert_geometry (tensor, OF_ITS_SIZE "to-source=(double)<1,0,0,0,1,0,0,0,1>");
  g_autoptr (GstBuffer) boxed = process_stamped ("letterbox:20x20", NULL);
  assert_geometry (boxed,
      ITEM_OF_WIDE "width=(uint)20,height=(uint)20,used-width=(uint)<20>,used-height=(uint)<10>,to-"
                   "source=(double)<2,0,0,0,2,-10,0,0,1>");
}

static void test_geometry_meta_of_an_earlier_element (gconstpointer unused)
{
  g_autoptr (GstBuffer) flipped = process_stamped ("flip:h", NULL);
  g_autoptr (GstBuffer) kept = process_stamped ("add:1", flipped);
  assert_geometry (kept, OF_ITS_SIZE "to-source=(double)<-1,0,40,0,1,0,0,0,1>");
  g_autoptr (GstBuffer) replaced = process_stamped ("flip:v", flipped);
  assert_geometry (replaced, OF_ITS_SIZE "to-source=(double)<1,0,0,0,-1,20,0,0,1>");
}

static void test_keep_source (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("write:hwc", WIDE, NULL);
  g_object_set (fixture->element, "keep-source", TRUE, NULL);
  g_autoptr (GstBuffer) input = fixture_new_buffer (fixture, 0);
  GstBuffer *output = fixture_process (fixture, gst_buffer_ref (input));
  const GValue *buffers = gst_structure_get_value (get_geometry_fields (output), "buffer");
  g_assert_cmpuint (gst_value_array_get_size (buffers), ==, 1);
  g_assert_true (gst_value_get_buffer (gst_value_array_get_value (buffers, 0)) == input);
  gst_buffer_unref (output);
  g_assert_cmpint (GST_MINI_OBJECT_REFCOUNT_VALUE (input), ==, 1);
}

/* Asserts where the region of 4x2 at 12,6 is on the result, and where its corner comes from. */
static void assert_moves (Fixture *fixture, guint x, guint y, double origin_x, double origin_y)
{
  GstBuffer *input = fixture_new_buffer (fixture, 0);
  gst_buffer_add_video_region_of_interest_meta (input, "face", 12, 6, 4, 2);
  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  const GstVideoRegionOfInterestMeta *region =
      gst_buffer_get_video_region_of_interest_meta (output);
  g_assert_nonnull (region);
  g_assert_cmpuint (region->x, ==, x);
  g_assert_cmpuint (region->y, ==, y);

  const GValue *matrix = gst_structure_get_value (get_geometry_fields (output), "to-source");
  g_assert_cmpfloat_with_epsilon (
      g_value_get_double (gst_value_array_get_value (matrix, 2)), origin_x, 1e-6);
  g_assert_cmpfloat_with_epsilon (
      g_value_get_double (gst_value_array_get_value (matrix, 5)), origin_y, 1e-6);
  fixture_assert_pointer (fixture, fixture->harness->sinkpad, 0, 0, origin_x, origin_y);
}

static void test_live_geometry (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("crop:@p0,@p1,30,10", WIDE, NULL);
  assert_moves (fixture, 12, 6, 0, 0);
  g_object_set (fixture->element, "p0", 99.0, "p1", 3.0, NULL);
  assert_moves (fixture, 2, 3, 10, 3);
  g_object_set (fixture->element, "ops", "warp:(1,0,@p0, 0,1,@p1)", "p0", 5.0, NULL);
  assert_moves (fixture, 17, 9, -5, -3);
  g_object_set (fixture->element, "ops", "rotate:@p2", NULL);
  assert_moves (fixture, 12, 6, 0, 0);
  g_object_set (fixture->element, "p2", 180.0, NULL);
  assert_moves (fixture, 24, 12, 40, 20);
}

static void test_lens (gconstpointer unused)
{
  g_autoptr (Fixture) fixture =
      fixture_new ("undistort:30,30,19.5,9.5,-0.2|resize:20x10", WIDE, NULL);
  GstBuffer *input = fixture_new_buffer (fixture, 0);
  gst_buffer_add_video_region_of_interest_meta (input, "face", 12, 6, 4, 2);
  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  g_assert_nonnull (gst_buffer_get_video_region_of_interest_meta (output));
  g_assert_true (gst_structure_has_field (get_geometry_fields (output), "source-width"));
  g_assert_false (gst_structure_has_field (get_geometry_fields (output), "to-source"));
  fixture_assert_pointer (fixture, fixture->harness->sinkpad, 10, 5, 20, 10);
  /* This point is half a focal length from the centre, and the lens draws it in by 0.2 / 4. */
  fixture_assert_pointer (fixture, fixture->harness->sinkpad, 17.5, 5, 20 + 15 * 0.95, 10);
}

static gboolean is_top_first (Fixture *fixture, GstVideoBufferFlags flags)
{
  GstBuffer *input = fixture_new_buffer (fixture, 0);
  GST_BUFFER_FLAG_SET (input, flags);
  g_autoptr (GstBuffer) output = fixture_process (fixture, input);
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (fixture->harness->sinkpad);
  GstVideoInfo info;
  GstVideoFrame frame;
  g_assert_true (gst_video_info_from_caps (&info, caps));
  g_assert_true (gst_video_frame_map (&frame, &info, output, GST_MAP_READ));
  gboolean answer = GST_VIDEO_FRAME_IS_TFF (&frame);
  gst_video_frame_unmap (&frame);
  return answer;
}

static void test_field_flags (gconstpointer unused)
{
  g_autoptr (Fixture) fixture = fixture_new ("flip:v", WIDE ",interlace-mode=interleaved", NULL);
  g_assert_false (is_top_first (fixture, GST_VIDEO_BUFFER_FLAG_TFF));
  g_assert_true (is_top_first (fixture, 0));

  gst_harness_set_src_caps_str (
      fixture->harness, WIDE ",interlace-mode=interleaved,field-order=top-field-first");
  g_assert_false (is_top_first (fixture, 0));
  g_object_set (fixture->element, "ops", "crop:0,@p0,40,10", NULL);
  for (guint y = 0; y < 4; y++) {
    g_object_set (fixture->element, "p0", (double) y, NULL);
    g_assert_cmpint (is_top_first (fixture, 0), ==, y % 2 == 0);
  }
  g_object_set (fixture->element, "ops", "deinterlace", NULL);
  g_assert_false (is_top_first (fixture, GST_VIDEO_BUFFER_FLAG_TFF));
}

int main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  fixture_add ("timestamps-and-flags/video", test_timestamps_and_flags, "resize:8x8|add:1");
  fixture_add ("timestamps-and-flags/tensor", test_timestamps_and_flags, "write:chw");
  fixture_add ("metas/go-by-their-tags", test_tags, NULL);
  fixture_add ("metas/map-themselves", test_other_metas_map_themselves, NULL);
  for (guint i = 0; i < G_N_ELEMENTS (regions); i++) {
    g_autofree char *name = g_strconcat ("region/follows-", regions[i].ops, NULL);
    fixture_add (name, test_region, &regions[i]);
#ifdef FK_HAVE_GST_ANALYTICS
    g_autofree char *plain = g_strconcat ("detection/follows-", regions[i].ops, NULL);
    g_autofree char *beside = g_strconcat ("detection/beside-another-kind/", regions[i].ops, NULL);
    if (regions[i].box.w > 0)
      fixture_add (plain, test_detection, &regions[i]);
    /* Where GStreamer moves the boxes, it rounds them its own way and does not clip them. */
    if (regions[i].box.w > 0 && !g_str_equal (regions[i].ops, "resize:10x5") &&
        !g_str_has_prefix (regions[i].ops, "crop"))
      fixture_add (beside, test_detection_beside_another_kind, &regions[i]);
#endif
  }
  fixture_add ("region/may-start-outside", test_region_that_starts_outside, NULL);
  fixture_add ("region/follows-a-crop-meta", test_region_under_a_crop_meta, NULL);
  fixture_add ("crop-meta/is-applied-and-checked", test_crop_meta_from_a_decoder, NULL);
  fixture_add ("crop-meta/changes-the-size", test_crop_meta_changes_the_size, "mul:1");
  fixture_add ("crop-meta/moves-without-new-kernels", test_crop_meta_moves, NULL);
  fixture_add ("crop-meta/ends-passthrough", test_crop_meta_changes_the_size, NULL);
  fixture_add ("navigation/goes-back-to-the-source", test_navigation, NULL);
  fixture_add ("geometry/fields", test_geometry_meta, NULL);
  fixture_add ("geometry/of-an-earlier-element", test_geometry_meta_of_an_earlier_element, NULL);
  fixture_add ("geometry/keep-source", test_keep_source, NULL);
  fixture_add ("geometry/follows-live-values", test_live_geometry, NULL);
  fixture_add ("geometry/of-a-lens-has-no-matrix", test_lens, NULL);
  fixture_add ("flags/field-order-follows-the-rows", test_field_flags, NULL);
  return fixture_run ();
}
