/* Tests of the format table against each format's own pack and unpack functions in GStreamer.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <gst/video/video.h>
#include <string.h>

#include "devices.h"

#define MAX_WIDTH 26
#define HEIGHT 5

/* GStreamer's line of pixels: A and three colours, in 8 or 16 bits. Some of its functions touch
 * whole groups, so there is room to spare. */
typedef union {
  guint8 narrow[2 * MAX_WIDTH][4];
  guint16 wide[2 * MAX_WIDTH][4];
} Line;

typedef struct {
  const GstVideoFormatInfo *info;
  const FkFormat *format;
  Frame *frame;
  gint strides[GST_VIDEO_MAX_PLANES];
} Fixture;

static void clear_fixture (Fixture *f)
{
  frame_free (f->frame);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Fixture, clear_fixture)

static Fixture make_fixture (const GstVideoFormatInfo *info, guint width, guint height)
{
  Fixture f = { .info = info, .format = fk_format_find (info->name) };
  const FkShape shape = { .format = f.format, .width = width, .height = height };

  f.frame = frame_new (&shape, ALIGNED);
  for (guint p = 0; p < f.frame->n_planes; p++)
    f.strides[p] = (gint) f.frame->frame.stride_bytes[p];
  return f;
}

static guint get_from_line (const Fixture *f, const Line *line, guint c, guint x)
{
  guint depth = f->format->components[c].depth;

  if (GST_VIDEO_FORMAT_INFO_DEPTH (gst_video_format_get_info (f->info->unpack_format), 0) == 8)
    return line->narrow[x][(c + 1) % 4] >> (8 - depth);
  return line->wide[x][(c + 1) % 4] >> (16 - depth);
}

/* Compares the samples that start in row @y with the pixels that they start on. */
static void compare_line (const Fixture *f, const Line *line, guint y)
{
  for (guint c = 0; c < f->info->n_components; c++) {
    guint step_x = format_get_step_x (f->format, c), step_y = format_get_step_y (f->format, c);

    for (guint x = 0; y % step_y == 0 && x < f->frame->shape.width; x += step_x) {
      guint ours = frame_get_sample (f->frame, c, x / step_x, y / step_y);
      guint theirs = get_from_line (f, line, c, x);

      if (ours != theirs) {
        g_test_fail_printf ("component %u at %u,%u of width %u is %u, and %u to GStreamer", c, x, y,
            f->frame->shape.width, ours, theirs);
        return;
      }
    }
  }
}

/* Sample by sample, because GStreamer expects spare bits to be zero. */
static Fixture make_noise (const GstVideoFormatInfo *info, guint width)
{
  Fixture f = make_fixture (info, width, HEIGHT);

  memset (f.frame->block, 0, f.frame->block_bytes);
  for (guint c = 0; c < info->n_components; c++) {
    for (guint y = 0; y < HEIGHT; y += format_get_step_y (f.format, c)) {
      for (guint x = 0; x * format_get_step_x (f.format, c) < width; x++)
        frame_set_sample (f.frame, c, x, y / format_get_step_y (f.format, c), g_test_rand_int ());
    }
  }
  return f;
}

static Line unpack (const Fixture *f, guint y)
{
  Line line = { 0 };

  f->info->unpack_func (f->info, GST_VIDEO_PACK_FLAG_TRUNCATE_RANGE, &line, f->frame->frame.data,
      f->strides, 0, (gint) y, (gint) f->frame->shape.width);
  return line;
}

static void check_unpack (const GstVideoFormatInfo *info, guint width)
{
  g_auto (Fixture) f = make_noise (info, width);

  for (guint y = 0; y < HEIGHT; y++) {
    Line line = unpack (&f, y);
    compare_line (&f, &line, y);
  }
}

static void check_pack (const GstVideoFormatInfo *info, guint width)
{
  g_auto (Fixture) f = make_fixture (info, width, HEIGHT);

  for (guint y = 0; y < HEIGHT; y++) {
    Line line;
    for (guint i = 0; i < 4 * G_N_ELEMENTS (line.wide); i++)
      line.wide[i / 4][i % 4] = g_test_rand_int ();
    info->pack_func (info, GST_VIDEO_PACK_FLAG_TRUNCATE_RANGE, &line, 0, f.frame->frame.data,
        f.strides, GST_VIDEO_CHROMA_SITE_UNKNOWN, y, width);
    compare_line (&f, &line, y);
  }
}

static void convert (const Frame *from, Frame *to)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (FkChain) chain = fk_chain_new ("read:chroma=nearest", NULL);
  g_autoptr (FkKernel) kernel =
      fk_kernel_new (chain, get_portable_device (), &from->shape, 1, &to->shape, 1, &error);

  if (kernel)
    fk_kernel_run (kernel, &from->frame, &to->frame, NULL, &error);
  g_assert_no_error (error);
}

/* One kernel does the work of GStreamer's unpack function, and another packs its result again. */
static void check_kernels (const GstVideoFormatInfo *info, guint width)
{
  g_auto (Fixture) f = make_noise (info, width);
  g_auto (Fixture) lines =
      make_fixture (gst_video_format_get_info (info->unpack_format), width, HEIGHT);
  g_auto (Fixture) again = make_fixture (info, width, HEIGHT);

  if (GST_VIDEO_FORMAT_INFO_IS_GRAY (info))
    lines.frame->shape.colorimetry.range = FK_RANGE_FULL;
  convert (f.frame, lines.frame);
  convert (lines.frame, again.frame);
  for (guint y = 0; y < HEIGHT; y++) {
    Line line = { 0 };

    memcpy (&line, frame_get_row (lines.frame, 0, y), lines.frame->planes[0].row_bytes);
    compare_line (&f, &line, y);
    line = unpack (&again, y);
    compare_line (&f, &line, y);
  }
}

static void check_description (const GstVideoFormatInfo *info, const FkFormat *format)
{
  g_assert_cmpstr (fk_format_get_name (format), ==, info->name);
  g_assert_cmpint (
      fk_format_get_model (format) == FK_MODEL_RGB, ==, GST_VIDEO_FORMAT_INFO_IS_RGB (info));
  g_assert_cmpint (
      fk_format_get_model (format) == FK_MODEL_YUV, ==, GST_VIDEO_FORMAT_INFO_IS_YUV (info));
  g_assert_cmpint (
      fk_format_get_model (format) == FK_MODEL_GRAY, ==, GST_VIDEO_FORMAT_INFO_IS_GRAY (info));
  /* Y410 and a few more lack GStreamer's flag, though it packs and unpacks their alpha. */
  g_assert_cmpint (fk_format_has_alpha (format), ==, info->n_components == 4);
  g_assert_cmpuint (fk_format_get_depth (format), ==, MAX (info->depth[0], info->depth[1]));
  g_assert_cmpuint (format->n_planes, ==, info->n_planes);
  for (guint c = 0; c < info->n_components; c++) {
    g_assert_cmpuint (format->components[c].depth, ==, info->depth[c]);
    g_assert_cmpuint (format->components[c].plane, ==, info->plane[c]);
    g_assert_cmpuint (format_get_step_x (format, c), ==, 1u << info->w_sub[c]);
    g_assert_cmpuint (format_get_step_y (format, c), ==, 1u << info->h_sub[c]);
  }
}

/* Our planes must fit GStreamer's default layout, with their words aligned. */
static void check_planes (const GstVideoFormatInfo *info, guint width, guint height)
{
  g_auto (Fixture) f = make_fixture (info, width, height);
  GstVideoInfo video;

  g_assert_true (gst_video_info_set_format (&video, info->format, width, height));
  for (guint c = 0; c < info->n_components; c++)
    g_assert_cmpuint (
        f.frame->planes[info->plane[c]].rows, ==, GST_VIDEO_INFO_COMP_HEIGHT (&video, c));

  for (guint p = 0; p < f.frame->n_planes; p++) {
    const FkPlaneSize *plane = &f.frame->planes[p];
    guint word_bytes = f.format->planes[p].word_bytes;

    g_assert_cmpuint (video.stride[p] % word_bytes, ==, 0);
    g_assert_cmpuint (video.offset[p] % word_bytes, ==, 0);
    g_assert_cmpuint (plane->row_bytes % word_bytes, ==, 0);
    g_assert_cmpuint (plane->row_bytes, <=, video.stride[p]);
    g_assert_cmpuint (
        video.offset[p] + (plane->rows - 1) * video.stride[p] + plane->row_bytes, <=, video.size);
  }
}

/* Returns: whether GStreamer itself gets the last chroma sample of such a row wrong */
static gboolean trips_gstreamer (const char *name, guint width)
{
  /* It swaps U and V there. */
  if (g_str_equal (name, "NV61") || g_str_equal (name, "VYUY"))
    return width % 2 == 1;
  /* Its stride leaves no room for V. */
  if (g_str_equal (name, "NV12_10LE32") || g_str_equal (name, "NV16_10LE32"))
    return width % 6 == 3;
  return g_str_equal (name, "UYVP") && width % 2 == 1 && !GST_CHECK_VERSION (1, 28, 0);
}

static void test_format (gconstpointer data)
{
  const GstVideoFormatInfo *info = data;
  const FkFormat *format = fk_format_find (info->name);

  g_assert_nonnull (format);
  check_description (info, format);
  for (guint width = 1; width <= MAX_WIDTH && !g_test_failed (); width++) {
    if (trips_gstreamer (info->name, width))
      continue;
    check_planes (info, width, width % 7 + 1);
    check_unpack (info, width);
    check_pack (info, width);
    if (width >= MAX_WIDTH - 1)
      check_kernels (info, width);
  }
}

static void test_plane_sizes (void)
{
  static const struct {
    const char *name;
    guint width, height;
    FkPlaneSize planes[FK_MAX_PLANES];
  } cases[] = {
    { "RGB", 5, 3, { { 15, 3 } } },
    { "RGBx", 5, 3, { { 20, 3 } } },
    { "I420", 5, 3, { { 5, 3 }, { 3, 2 }, { 3, 2 } } },
    { "AV12", 5, 3, { { 5, 3 }, { 6, 2 }, { 5, 3 } } },
    { "P010_10BE", 1, 1, { { 2, 1 }, { 4, 1 } } },
    { "YUV9", 5, 9, { { 5, 9 }, { 2, 3 }, { 2, 3 } } },
    { "UYVY", 3, 1, { { 8, 1 } } },
    { "v210", 6, 1, { { 16, 1 } } },
    { "v210", 7, 1, { { 20, 1 } } },
    { "v210", 9, 1, { { 28, 1 } } },
    { "UYVP", 3, 1, { { 9, 1 } } },
    { "IYU1", 5, 1, { { 10, 1 } } },
    { "NV12_10LE40", 5, 2, { { 7, 2 }, { 8, 1 } } },
    { "rggb12be", 3, 3, { { 6, 3 } } },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    const FkShape shape = {
      .format = fk_format_find (cases[i].name), .width = cases[i].width, .height = cases[i].height
    };
    FkPlaneSize planes[FK_MAX_PLANES];

    fk_shape_get_planes (&shape, planes);
    g_assert_cmpmem (planes, sizeof planes, cases[i].planes, sizeof planes);
  }

  const FkShape largest = { .format = fk_format_find ("nv12"), .width = 32768, .height = 32768 };
  g_assert_cmpuint (fk_shape_get_bytes (&largest), ==, (gsize) 3 << 29);
}

static void test_tensors (void)
{
  FkShape shape = { FK_LAYOUT_CHW, 5, 4, .type = FK_TYPE_HALF, .channels = 3, .items = 7 };
  FkPlaneSize planes[FK_MAX_PLANES];

  g_assert_cmpuint (fk_shape_get_planes (&shape, planes), ==, 1);
  g_assert_cmpuint (planes[0].row_bytes, ==, 10);
  g_assert_cmpuint (planes[0].rows, ==, 84);
  shape.layout = FK_LAYOUT_HWC;
  g_assert_cmpuint (fk_shape_get_planes (&shape, planes), ==, 1);
  g_assert_cmpuint (planes[0].row_bytes, ==, 30);
  g_assert_cmpuint (fk_shape_get_bytes (&shape), ==, 840);
}

static void test_types (void)
{
  static const char *const names[][2] = { { "UChar", "uint8" }, { "char", "int8" },
    { "ushort", "uint16" }, { "short", "int16" }, { "int", "int32" }, { "half", "float16" },
    { "float", "float32" } };
  FkType type, same;

  for (guint i = 0; i < G_N_ELEMENTS (names); i++) {
    g_assert_true (fk_type_find (names[i][0], &type));
    g_assert_true (fk_type_find (names[i][1], &same));
    g_assert_cmpint (type, ==, same);
    g_assert_cmpstr (fk_type_get_name (type), ==, names[i][1]);
    g_assert_cmpuint (8 * fk_type_get_bytes (type), ==,
        g_ascii_strtoull (strchr (names[i][1], 't') + 1, NULL, 10));
  }
  g_assert_false (fk_type_find ("float64", &type));
}

/* GStreamer has no pack functions for these: the name says all. */
static void test_bayer_rows_match_their_names (void)
{
  const FkFormat *format;
  guint n = 0;

  for (guint i = 0; (format = fk_format_get (i)); i++) {
    g_assert_true (fk_format_find (format->name) == format);
    if (format->model != FK_MODEL_BAYER)
      continue;

    const FkShape shape = { .format = format, .width = 1, .height = 1 };
    g_autoptr (Frame) frame = frame_new (&shape, TIGHT);
    guint depth = MAX (8, g_ascii_strtoull (format->name + 4, NULL, 10));
    const guint8 *bytes = frame->frame.data[0];
    guint word = g_str_has_suffix (format->name, "be") ? GST_READ_UINT16_BE (bytes)
                                                       : GST_READ_UINT16_LE (bytes);

    g_assert_true (format->name[2 * format->red_y + format->red_x] == 'r');
    g_assert_cmpuint (fk_format_get_depth (format), ==, depth);
    g_assert_cmpuint (frame_get_sample (frame, 0, 0, 0), ==, word & ((1u << depth) - 1));
    n++;
  }
  g_assert_cmpuint (n, ==, 4 * 9);
}

int main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_set_nonfatal_assertions ();
  g_setenv ("GST_REGISTRY_DISABLE", "yes", TRUE);
  gst_init (NULL, NULL);

  g_autoptr (GEnumClass) formats = g_type_class_ref (GST_TYPE_VIDEO_FORMAT);
  for (guint i = 0; i < formats->n_values; i++) {
    const GstVideoFormatInfo *info = gst_video_format_get_info (formats->values[i].value);
    if (!info->unpack_func || GST_VIDEO_FORMAT_INFO_IS_TILED (info) ||
        GST_VIDEO_FORMAT_INFO_HAS_PALETTE (info))
      continue;

    g_autofree char *path = g_strconcat ("/format/matches-gstreamer/", info->name, NULL);
    g_test_add_data_func (path, info, test_format);
  }
  g_test_add_func ("/format/plane-sizes", test_plane_sizes);
  g_test_add_func ("/format/tensors", test_tensors);
  g_test_add_func ("/format/types", test_types);
  g_test_add_func ("/format/bayer-rows-match-their-names", test_bayer_rows_match_their_names);
  return g_test_run ();
}
