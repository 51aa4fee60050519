/* Tests fkmix without an expression: what it paints, and what that costs.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <gst/controller/controller.h>
#include <math.h>
#include <string.h>

#ifdef FK_HAVE_GST_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#include "aggregator-fixture.h"
#include "temp-dir.h"

#define N_PADS 5
#define WIDTH 96
#define HEIGHT 40

G_GNUC_NULL_TERMINATED static void set_pad (
    AggregatorFixture *agg, guint number, const char *first, ...)
{
  g_autoptr (GstPad) pad = gst_pad_get_peer (agg->feeds[number]);
  va_list values;

  va_start (values, first);
  g_object_set_valist (G_OBJECT (pad), first, values);
  va_end (values);
}

static AggregatorFixture *start (const char *ops, const char *background, const char *output)
{
  AggregatorFixture *agg = aggregator_new_stopped ("fkmix", ops, FALSE);

  gst_util_set_object_arg (G_OBJECT (agg->fixture.element), "background", background);
  g_assert_true (aggregator_start (agg, output));
  return agg;
}

typedef struct {
  GstVideoFrame frame;
  gint x, y, size[2];
  double alpha;
  guint zorder;
} Layer;

static double get_sample (const GstVideoFrame *frame, guint c, gint x, gint y)
{
  const guint8 *first = GST_VIDEO_FRAME_COMP_DATA (frame, c);
  return first[GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT (frame->info.finfo, c, y + 1) *
          GST_VIDEO_FRAME_COMP_STRIDE (frame, c) -
      GST_VIDEO_FRAME_COMP_STRIDE (frame, c) +
      (GST_VIDEO_FORMAT_INFO_SCALE_WIDTH (frame->info.finfo, c, x + 1) - 1) *
          GST_VIDEO_FRAME_COMP_PSTRIDE (frame, c)];
}

static gboolean has_own_size (const Layer *layer)
{
  return layer->size[0] == layer->frame.info.width && layer->size[1] == layer->frame.info.height;
}

/* Porter and Duff's "over" on the checker, rounded after each layer. A scaled layer is flat. */
static double paint (const Layer *layers, guint c, gint x, gint y)
{
  const GstVideoFormatInfo *format = layers->frame.info.finfo;
  gboolean is_chroma = GST_VIDEO_FORMAT_INFO_IS_YUV (format) && c > 0;
  double value = c == 3 ? 255 : is_chroma ? 128 : (x / 8 + y / 8) % 2 ? 160 : 80;

  for (guint turn = 0; turn < N_PADS * N_PADS; turn++) {
    const Layer *layer = &layers[turn % N_PADS];
    gint at[] = { x - GST_ROUND_UP_N (layer->x, 1 << format->w_sub[1]),
      y - GST_ROUND_UP_N (layer->y, 1 << format->h_sub[1]) };
    if (layer->zorder != turn / N_PADS || MIN (at[0], at[1]) < 0 || at[0] >= layer->size[0] ||
        at[1] >= layer->size[1] || c == 3)
      continue;
    if (!has_own_size (layer))
      at[0] = at[1] = 0;
    double share = layer->alpha *
        (format->n_components == 4 ? get_sample (&layer->frame, 3, at[0], at[1]) / 255 : 1);
    value += round (share * (get_sample (&layer->frame, c, at[0], at[1]) - value));
  }
  return value;
}

static void draw_layer (AggregatorFixture *agg, guint number, guint index, Layer *layer)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (agg->feeds[number]);
  gboolean is_scaled = g_test_rand_bit ();
  GstVideoInfo info;

  g_assert_true (gst_video_info_from_caps (&info, caps));
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, info.size, NULL);
  gst_buffer_memset (buffer, 0, (guint8) g_test_rand_int_range (1, 256), info.size);
  for (gsize i = 0; !is_scaled && i < info.size; i++)
    gst_buffer_memset (buffer, i, (guint8) g_test_rand_int (), 1);
  *layer = (Layer){ .x = g_test_rand_int_range (-30, WIDTH),
    g_test_rand_int_range (-20, HEIGHT),
    { is_scaled ? 2 * g_test_rand_int_range (1, 70) : info.width,
        is_scaled ? g_test_rand_int_range (1, 60) : info.height },
    fmin (fmax (g_test_rand_double_range (-0.2, 2), 0), 1),
    (guint) g_test_rand_int_range (0, N_PADS) };
  g_assert_true (gst_video_frame_map (&layer->frame, &info, buffer, GST_MAP_READ));
  set_pad (agg, number, "xpos", layer->x, "ypos", layer->y, "width", layer->size[0], "height",
      layer->size[1], "alpha", layer->alpha, "zorder", layer->zorder, NULL);
  aggregator_push (agg, number, index, buffer);
}

static void check_frame (AggregatorFixture *agg, const Layer *layers)
{
  g_autoptr (GstBuffer) buffer = aggregator_pull (agg);
  const GstVideoFormatInfo *format = layers->frame.info.finfo;
  GstVideoFrame frame;
  GstVideoInfo info;
  double worst = 0;

  gst_video_info_set_format (&info, format->format, WIDTH, HEIGHT);
  g_assert_true (gst_video_frame_map (&frame, &info, buffer, GST_MAP_READ));
  for (guint c = 0; c < format->n_components; c++) {
    for (gint y = 0; y < HEIGHT; y += 1 << format->h_sub[c])
      for (gint x = 0; x < WIDTH; x += 1 << format->w_sub[c])
        worst = fmax (worst, fabs (get_sample (&frame, c, x, y) - paint (layers, c, x, y)));
  }
  gst_video_frame_unmap (&frame);
  /* A tie may round either way. */
  g_assert_cmpfloat (worst, <=, 1);
}

static void test_random_layouts (gconstpointer format)
{
  g_autofree char *output = g_strdup_printf ("video/x-raw,width=%d,height=%d", WIDTH, HEIGHT);
  g_autoptr (AggregatorFixture) agg = start (NULL, "checker", output);
  guint64 n_kernels = 0;

  for (guint i = 0; i < N_PADS; i++) {
    g_autofree char *caps = g_strdup_printf (
        "video/x-raw,format=%s,width=%u,height=%u" AT_25, (char *) format, 20 + 18 * i, 9 + 7 * i);
    aggregator_add (agg, i, caps);
  }
  for (guint index = 0; index < 60; index++) {
    Layer layers[N_PADS];
    for (guint i = 0; i < N_PADS; i++)
      draw_layer (agg, i, index, &layers[i]);
    check_frame (agg, layers);
    for (guint i = 0; i < N_PADS; i++)
      gst_video_frame_unmap (&layers[i].frame);
    n_kernels = n_kernels ?: count_kernels (agg->fixture.element);
  }
  /* A GPU also makes its interpreter in the background. */
  g_assert_cmpuint (count_kernels (agg->fixture.element), <=,
      n_kernels + !g_str_has_prefix (fixture_get_backend (), "cpu"));
}

#define EXPECT(agg, ...)                                  \
  do {                                                    \
    g_autoptr (GstBuffer) pulled = aggregator_pull (agg); \
    ASSERT_BYTES (pulled, __VA_ARGS__);                   \
  } while (0)

/* Four pads of 2x1 fill a canvas of 4x2, over a fifth that they hide. */
static void test_wall_is_one_launch (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = start ("mul:2", "checker", NULL);

  for (guint i = 0; i < 5; i++) {
    aggregator_add (agg, i, i % 2 ? GRAY (6, 4) AT_25 : GRAY (8, 3) AT_25);
    if (i > 0)
      set_pad (agg, i, "xpos", (i - 1) % 2 * 2, "ypos", (i - 1) / 2, "ops", "add:1|resize:nearest",
          NULL);
    set_pad (agg, i, "width", 2, "height", 1, NULL);
  }
  for (guint i = 0; i < 5; i++)
    aggregator_push_flat (agg, i, 0, 10 * i);
  EXPECT (agg, 22, 22, 42, 42, 62, 62, 82, 82);
  g_assert_cmpuint (get_count (agg->fixture.element, "launches"), ==, 1);

  /* The chain follows the blend, and so cannot be fused into a layer. */
  g_object_set (agg->fixture.element, "ops", "threshold:62", NULL);
  set_pad (agg, 1, "alpha", 0.5, NULL);
  for (guint i = 0; i < 5; i++)
    aggregator_push_flat (agg, i, 1, i == 0 ? 100 : 20 * i + 10);
  EXPECT (agg, 255, 255, 0, 0, 255, 255, 255, 255);
}

static void test_layers_are_clipped (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = start ("div:5", "black", NULL);

  aggregator_add (agg, 0, GRAY (4, 1) AT_25);
  set_pad (agg, 0, "ops", "mul:10", NULL);
  aggregator_push (agg, 0, 0, BUFFER_OF (0, 10, 26, 200));
  EXPECT (agg, 0, 20, 51, 51);
}

static void test_chain_sees_the_canvas (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = start ("flip:h|expr:v+x|write:hwc,uchar", "white", NULL);

  aggregator_add (agg, 0, GRAY (2, 1) AT_25);
  set_pad (agg, 0, "xpos", 2, NULL);
  aggregator_push (agg, 0, 0, BUFFER_OF (10, 20, 0, 0));
  EXPECT (agg, 20, 11, 255, 255);
}

/* The window goes from the darkest pixel of all pads to the brightest. */
static void test_percentiles_are_the_canvas (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = start ("window:0,100,percentiles=true", "black", NULL);

  for (guint i = 0; i < 2; i++)
    aggregator_add (agg, i, GRAY (2, 1) AT_25);
  set_pad (agg, 1, "xpos", 2, NULL);
  aggregator_push (agg, 0, 0, BUFFER_OF (10, 20, 0, 0));
  aggregator_push (agg, 1, 0, BUFFER_OF (40, 61, 0, 0));
  EXPECT (agg, 0, 50, 150, 255);
}

/* Returns: (transfer full): a chain whose table makes everything @level, from 0 to 1 */
static char *write_flat_table (TempDir *dir, double level)
{
  g_autofree char *text = g_strdup_printf (
      "LUT_1D_SIZE 2\n%g %g %g\n%g %g %g\n", level, level, level, level, level, level);
  return g_strdup_printf ("lut:'%s'", temp_dir_write (dir, "flat.cube", text, -1));
}

static void test_files_are_read_when_set (gconstpointer unused)
{
  g_autoptr (TempDir) dir = temp_dir_new ();
  g_autoptr (AggregatorFixture) agg = start (NULL, "black", "video/x-raw,format=GRAY8");

  for (guint i = 0; i < 2; i++) {
    g_autofree char *ops = write_flat_table (dir, i ? 0.4 : 0.2);
    aggregator_add (agg, i, GRAY (2, 1) AT_25);
    set_pad (agg, i, "xpos", 2 * i, "ops", ops, NULL);
  }
  temp_dir_write (dir, "flat.cube", "", -1);
  for (guint i = 0; i < 2; i++)
    aggregator_push_flat (agg, i, 0, 0);
  EXPECT (agg, 51, 51, 102, 102);
}

static void test_transparent (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = start (NULL, "transparent", NULL);

  aggregator_add (agg, 0, VIDEO (RGBx, 2, 1));
  aggregator_add (agg, 1, VIDEO (BGRA, 2, 1));
  set_pad (agg, 0, "xpos", 1, "alpha", 0.6, NULL);
  set_pad (agg, 1, "xpos", 2, NULL);
  aggregator_push (agg, 0, 0, BUFFER_OF (200, 0, 0, 0, 200, 0, 0, 0));
  aggregator_push (agg, 1, 0, BUFFER_OF (170, 0, 0, 51, 1, 2, 3, 255));
  /* An alpha of 0.2 over one of 0.6 gives 0.68, of which it has 5 parts in 17. */
  EXPECT (agg, 0, 0, 0, 0, 200, 0, 0, 153, 141, 0, 50, 173, 3, 2, 1, 255);
  fixture_assert_caps (&agg->fixture, "video/x-raw,format=RGBA,width=4,height=1");
}

/* Pure red in BT.601 is 81, 90, 240. Half of it lies over black. */
static void test_formats_differ (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = start (NULL, "black", NULL);

  aggregator_add (agg, 0, GRAY (2, 2) AT_25);
  aggregator_add (agg, 1, VIDEO (NV12, 2, 2) ",colorimetry=bt601");
  aggregator_add (agg, 2, VIDEO (RGBA, 1, 1) ",colorimetry=1:1:16:4");
  set_pad (agg, 0, "alpha", 0.0, NULL);
  set_pad (agg, 2, "xpos", 2, "width", 2, "height", 2, NULL);
  aggregator_push_flat (agg, 0, 0, 9);
  aggregator_push_flat (agg, 1, 0, 99);
  aggregator_push (agg, 2, 0, BUFFER_OF (255, 0, 0, 128));
  EXPECT (agg, 99, 99, 49, 49, 99, 99, 49, 49, 99, 99, 109, 184);
}

static void test_canvas_follows_the_pads (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = start (NULL, "black", NULL);
  g_autoptr (GstControlSource) source = gst_interpolation_control_source_new ();

  aggregator_add (agg, 0, GRAY (1, 1) AT_25);
  g_autoptr (GstPad) pad = gst_pad_get_peer (agg->feeds[0]);
  gst_timed_value_control_source_set ((GstTimedValueControlSource *) source, 0, 3);
  gst_timed_value_control_source_set ((GstTimedValueControlSource *) source, FRAME_TIME, 7);
  gst_object_add_control_binding (
      GST_OBJECT (pad), gst_direct_control_binding_new_absolute (GST_OBJECT (pad), "xpos", source));
  aggregator_push_flat (agg, 0, 0, 9);
  EXPECT (agg, 0, 0, 0, 9);
  aggregator_push_flat (agg, 0, 1, 9);
  EXPECT (agg, 0, 0, 0, 0, 0, 0, 0, 9);
}

static void test_pads_end_and_remember (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = start (NULL, "white", NULL);

  for (guint i = 0; i < 2; i++) {
    aggregator_add (agg, i, GRAY (2, 1) AT_25);
    set_pad (agg, i, "xpos", 2 * i, "ops", "expr:last", NULL);
  }
  aggregator_push_flat (agg, 0, 0, 10);
  aggregator_push_flat (agg, 1, 0, 11);
  EXPECT (agg, 10, 10, 11, 11);
  set_pad (agg, 0, "width", 1, NULL);
  aggregator_push_flat (agg, 0, 1, 20);
  aggregator_push_flat (agg, 1, 1, 21);
  EXPECT (agg, 10, 255, 11, 11);
  aggregator_send (agg, 1, gst_event_new_eos ());
  aggregator_push_flat (agg, 0, 2, 30);
  EXPECT (agg, 20, 255, 255, 255);
}

static void test_pads_appear_at_their_time (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = start (NULL, "white", NULL);

  for (guint i = 0; i < 2; i++)
    aggregator_add (agg, i, GRAY (2, 1) AT_25);
  set_pad (agg, 1, "xpos", 2, NULL);
  aggregator_push_flat (agg, 0, 0, 10);
  aggregator_push_flat (agg, 0, 1, 20);
  aggregator_send (agg, 0, gst_event_new_eos ());
  aggregator_push_flat (agg, 1, 2, 31);
  aggregator_push_flat (agg, 1, 3, 41);
  EXPECT (agg, 10, 10, 255, 255);
  EXPECT (agg, 20, 20, 255, 255);
  EXPECT (agg, 255, 255, 31, 31);
  EXPECT (agg, 255, 255, 41, 41);
  aggregator_finish (agg);
}

/* Output k begins at k / rate, and shows the input of that time, also after a seek. */
static void test_downstream_sets_the_rate (gconstpointer data)
{
  guint rate = GPOINTER_TO_UINT (data);
  g_autofree char *caps = g_strdup_printf ("video/x-raw,framerate=%u/1", rate);
  g_autoptr (AggregatorFixture) agg = start (NULL, "black", caps);

  aggregator_add (agg, 0, GRAY (4, 1) AT_25);
  for (guint first = 0; first <= 3; first += 3) {
    if (first > 0)
      aggregator_seek (agg, first);
    for (guint i = 0; i < 5; i++)
      aggregator_push_flat (agg, 0, first + i, first + i);
    for (guint k = 0; k < rate / 5; k++) {
      g_autoptr (GstBuffer) buffer = aggregator_pull (agg);
      guint8 shown = first + k * 25 / rate;
      g_assert_cmpuint (buffer->pts, ==, first * FRAME_TIME + k * GST_SECOND / rate);
      g_assert_cmpuint (buffer->duration, ==, (k + 1) * GST_SECOND / rate - k * GST_SECOND / rate);
      ASSERT_BYTES (buffer, shown, shown, shown, shown);
    }
  }
  aggregator_finish (agg);
}

static void test_pads_are_upright (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = start (NULL, "black", NULL);

  for (guint i = 0; i < 3; i++) {
    GstTagList *tags = gst_tag_list_new (GST_TAG_IMAGE_ORIENTATION, "rotate-90", NULL);
    aggregator_add (agg, i, GRAY (2, 1) AT_25);
    set_pad (agg, i, "xpos", i, "alpha", i == 1 ? 0.5 : 1.0, NULL);
    aggregator_send (agg, i, gst_event_new_tag (tags));
  }
  set_pad (agg, 2, "ops", "read:orient=false", NULL);
  for (guint i = 0; i < 3; i++)
    aggregator_push (agg, i, 0, BUFFER_OF (10, 20, 0, 0));
  EXPECT (agg, 10, 5, 10, 20, 20, 10, 0, 0);
}

/* Returns: (transfer full): a frame of 16x8 with a box of 4x2 at (2, 4), and a key point at its
 * top left corner */
static GstBuffer *new_marked_frame (void)
{
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, (gsize) 16 * 8, NULL);
  GstVideoRegionOfInterestMeta *meta =
      gst_buffer_add_video_region_of_interest_meta (buffer, "face", 2, 4, 4, 2);

  gst_buffer_memset (buffer, 0, 0, -1);
  meta->id = 7;
  gst_video_region_of_interest_meta_add_param (
      meta, gst_structure_new_from_string ("detection,points=<2.0,4.0>"));
#ifdef FK_HAVE_GST_ANALYTICS
  gst_analytics_relation_meta_add_od_mtd (
      gst_buffer_add_analytics_relation_meta (buffer), meta->roi_type, 2, 4, 4, 2, 1, NULL);
#endif
  return buffer;
}

/* Asserts that the regions of the next output print as @expected, in any order. */
static void expect_regions (AggregatorFixture *agg, const char *const *expected)
{
  g_autoptr (GstBuffer) buffer = aggregator_pull (agg);
  GstVideoRegionOfInterestMeta *meta;
  gpointer state = NULL;
  guint count = 0, source;

  for (; (meta = (gpointer) gst_buffer_iterate_meta_filtered (
              buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE));
       count++) {
    const GValue *point = gst_structure_get_value (
        gst_video_region_of_interest_meta_get_param (meta, "detection"), "points");
    g_assert_true (gst_structure_get_uint (
        gst_video_region_of_interest_meta_get_param (meta, "layer"), "source", &source));
    g_autofree char *text = g_strdup_printf ("%u: %ux%u at %u,%u with %.1f,%.1f", source, meta->w,
        meta->h, meta->x, meta->y, g_value_get_double (gst_value_array_get_value (point, 0)),
        g_value_get_double (gst_value_array_get_value (point, 1)));
    if (!g_strv_contains (expected, text))
      g_error ("unexpected region %s", text);
    g_assert_cmpint (meta->id, ==, 7);
  }
  g_assert_cmpuint (count, ==, g_strv_length ((char **) expected));
#ifdef FK_HAVE_GST_ANALYTICS
  g_assert_cmpuint (
      gst_analytics_relation_get_length (gst_buffer_get_analytics_relation_meta (buffer)), ==,
      count);
#endif
}

/* Pad 0 is doubled, pad 1 mirrored and translucent, and pad 2 cut by the canvas. Pad 3 is hidden.
 */
static void test_regions_follow (gconstpointer unused)
{
  g_autoptr (AggregatorFixture) agg = start (NULL, "black", "video/x-raw,width=64,height=32");

  for (guint i = 0; i < 4; i++)
    aggregator_add (agg, i, GRAY (16, 8) AT_25);
  set_pad (agg, 0, "xpos", 20, "width", 32, "height", 16, "zorder", 9, NULL);
  set_pad (agg, 1, "xpos", 40, "ypos", 20, "alpha", 0.5, "ops", "flip:h", NULL);
  set_pad (agg, 2, "xpos", -3, "ypos", 10, NULL);
  set_pad (agg, 3, "xpos", 24, NULL);
  for (guint i = 0; i < 4; i++)
    aggregator_push (agg, i, 0, new_marked_frame ());
  expect_regions (agg,
      (const char *[]){ "0: 8x4 at 24,8 with 24.0,8.0", "1: 4x2 at 50,24 with 54.0,24.0",
          "2: 3x2 at 0,14 with -1.0,14.0", NULL });

  g_object_set (agg->fixture.element, "ops", "flip:v", "params", "left=1", NULL);
  set_pad (agg, 1, "ops", "crop:@left,0,8,8", NULL);
  set_pad (agg, 2, "alpha", 0.0, NULL);
  for (guint i = 0; i < 4; i++)
    aggregator_push (agg, i, 1, new_marked_frame ());
  expect_regions (agg,
      (const char *[]){ "0: 8x4 at 24,20 with 24.0,24.0", "1: 4x2 at 41,6 with 41.0,8.0", NULL });
}

static GstSample *play_line (const char *element, guint n_pads)
{
  g_autoptr (GString) pads = g_string_new (NULL);
  g_autoptr (GString) sources = g_string_new (NULL);
  const char *name = g_str_equal (element, "fkmix") ? "fuse" : "stock";
  GstSample *sample = NULL;

  for (guint i = 0; i < n_pads; i++) {
    g_string_append_printf (pads, " sink_%u::xpos=%d sink_%u::ypos=%u sink_%u::zorder=%u", i,
        (gint) (i % 8 * 27) - 5, i, i / 8 * 14, i, i * 37 % n_pads);
    g_string_append_printf (sources,
        " videotestsrc num-buffers=2 pattern=%u ! " VIDEO (RGB, 32, 16) " ! %s.", 2 + i % 20, name);
  }
  g_autoptr (GstElement) pipeline =
      new_pipeline ("%s name=%s %s ! video/x-raw,format=RGB ! appsink name=sink %s", element, name,
          pads->str, sources->str);
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_signal_emit_by_name (sink, "try-pull-sample", 60 * GST_SECOND, &sample);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  g_assert_nonnull (sample);
  return sample;
}

static void test_equals_compositor (gconstpointer unused)
{
  g_autoptr (GstSample) ours = play_line ("fkmix", 64);
  g_autoptr (GstSample) theirs = play_line ("compositor", 64);
  GstMapInfo map;

  g_assert_true (gst_buffer_map (gst_sample_get_buffer (theirs), &map, GST_MAP_READ));
  assert_bytes (gst_sample_get_buffer (ours), map.data, map.size);
  gst_buffer_unmap (gst_sample_get_buffer (theirs), &map);
}

static void test_refusals (gconstpointer unused)
{
  static const char *const rows[][3] = { { "redact", NULL, "no regions" },
    { NULL, "measure:m,v", "sink_0" }, { NULL, "crop:0,0,9,9", "outside the frame" } };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autoptr (GstElement) pipeline = new_pipeline (
        "fkmix name=fuse ops=%s sink_0::ops=%s ! fakesink videotestsrc ! " GRAY (2, 2) " ! fuse.",
        rows[i][0] ?: "write", rows[i][1] ?: "read");
    g_autofree char *error = play (pipeline);
    assert_contains (error, rows[i][2]);
  }
}

int main (int argc, char **argv)
{
  static const char *const formats[] = { "NV12", "RGBA", "YUY2" };

  fixture_init (&argc, &argv);
  for (guint i = 0; i < G_N_ELEMENTS (formats); i++) {
    g_autofree char *name = g_strconcat ("compose/any-layout-with-no-compile/", formats[i], NULL);
    fixture_add (name, test_random_layouts, formats[i]);
  }
  fixture_add ("compose/a-wall-is-one-launch", test_wall_is_one_launch, NULL);
  fixture_add ("compose/layers-are-clipped", test_layers_are_clipped, NULL);
  fixture_add ("compose/the-chain-sees-the-canvas", test_chain_sees_the_canvas, NULL);
  fixture_add (
      "compose/percentiles-are-those-of-the-canvas", test_percentiles_are_the_canvas, NULL);
  fixture_add ("compose/files-are-read-when-a-chain-is-set", test_files_are_read_when_set, NULL);
  fixture_add ("compose/a-transparent-canvas-has-alpha", test_transparent, NULL);
  fixture_add ("compose/formats-differ", test_formats_differ, NULL);
  fixture_add ("compose/the-canvas-follows-controlled-pads", test_canvas_follows_the_pads, NULL);
  fixture_add ("compose/pads-have-state-and-end", test_pads_end_and_remember, NULL);
  fixture_add ("compose/pads-appear-at-their-time", test_pads_appear_at_their_time, NULL);
  fixture_add ("compose/a-higher-rate", test_downstream_sets_the_rate, GUINT_TO_POINTER (60));
  fixture_add ("compose/a-lower-rate", test_downstream_sets_the_rate, GUINT_TO_POINTER (10));
  fixture_add ("compose/pads-are-turned-upright", test_pads_are_upright, NULL);
  fixture_add ("compose/regions-follow-their-pads", test_regions_follow, NULL);
  fixture_add ("compose/equals-compositor", test_equals_compositor, NULL);
  fixture_add ("compose/refusals", test_refusals, NULL);
  return fixture_run ();
}
