/* What goes into a pipeline under load and what must come out, as formulas.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "scene.h"

#include "devices.h"

/* The side of a crop, a region and a batch's item. */
#define WINDOW 8

typedef enum {
  WHOLE,
  BY_VALUE,
  BY_REGION
} Crop;

/* A chain's first ops, and what they do. */
typedef struct {
  const char *ops;
  gboolean is_tensor, is_flipped, is_doubled;
  int reach; /* Of a maximum over the neighbours. */
  Crop crop;
} Chain;

static const Chain chains[N_CHAINS] = {
  { "mul:1" },
  { "flip:h", .is_tensor = TRUE, .is_flipped = TRUE },
  { "crop:@x,0,8,8", .crop = BY_VALUE },
  { "dilate:3|dilate:3", .reach = 2 },
  { "rois:8x8,max=1,filter=nearest", .is_tensor = TRUE, .crop = BY_REGION },
  { "resize:scale=2,nearest", .is_doubled = TRUE },
};

static const struct {
  guint width, height;
} sizes[N_SIZES] = { { 16, 8 }, { 32, 10 }, { 21, 13 } };

/* All that decides an output. */
typedef struct {
  Element element;
  const Chain *chain;
  guint number, value;
  int width, height; /* Of the input. */
} Expectation;

/* Pixels whose first three bytes are R, G and B. Items lie one below the other. */
typedef struct {
  const guint8 *data;
  guint width, height, items, pixel_bytes;
  gsize stride_bytes;
} Picture;

const char *element_get_name (Element element)
{
  return (const char *[]){ "fkfuse", "fkbatch", "fkmix" }[element];
}

guint element_count_inputs (Element element)
{
  return element == FUSE ? 1 : 2;
}

guint scene_get_period (void)
{
  static gsize period;
  if (g_once_init_enter (&period))
    g_once_init_leave (&period, MIN (count_rounds (4), 60));
  return period;
}

static guint get_size (guint number)
{
  return number / scene_get_period () % N_SIZES;
}

void scene_get_info (guint number, GstVideoInfo *info)
{
  guint size = get_size (number);
  gst_video_info_set_format (info, GST_VIDEO_FORMAT_RGBA, sizes[size].width, sizes[size].height);
  info->fps_n = GST_SECOND / FRAME_TIME;
}

static guint get_sample (guint number, guint input, guint x, guint y, guint channel)
{
  return (3 * number + 101 * input + 7 * x + 13 * y + 29 * channel) % 191;
}

void scene_paint (GstVideoFrame *frame, guint number, guint input)
{
  for (int y = 0; y < GST_VIDEO_FRAME_HEIGHT (frame); y++) {
    guint8 *row = (guint8 *) frame->data[0] + (gsize) y * frame->info.stride[0];
    for (int i = 0; i < 4 * GST_VIDEO_FRAME_WIDTH (frame); i++)
      row[i] = get_sample (number, input, i / 4, y, i % 4);
  }
}

void scene_add_region (GstBuffer *buffer, guint number)
{
  gst_buffer_add_video_region_of_interest_meta (buffer, "a", number % WINDOW, 0, WINDOW, WINDOW);
}

static const Chain *get_chain (Element element, guint setting)
{
  const Chain *chain = &chains[setting / SETTINGS_PER_CHAIN % N_CHAINS];
  return element == BATCH && chain->crop == BY_REGION ? chains : chain;
}

static guint get_value (guint setting)
{
  return setting * 5 % 64;
}

char *scene_get_ops (Element element, guint setting)
{
  const Chain *chain = get_chain (element, setting);
  const char *before[] = { [FUSE] = "tap:copy|", [BATCH] = "", [MIX] = "expr:max(in0,in1)|" };
  return g_strconcat (before[element], chain->ops, "|add:@v",
      element == BATCH ? "|crop:0,0,8,8" : "",
      element == BATCH || chain->is_tensor ? "|write:hwc,uchar" : "|write:RGBA", NULL);
}

char *scene_get_params (guint setting)
{
  return g_strdup_printf ("v=%u,x=%u", get_value (setting), get_value (setting) % WINDOW);
}

static guint read_input (const Expectation *expected, guint item, int x, int y, guint channel)
{
  x = CLAMP (x, 0, expected->width - 1);
  y = CLAMP (y, 0, expected->height - 1);
  guint own = get_sample (expected->number, item, x, y, channel);
  return expected->element == MIX ? MAX (own, get_sample (expected->number, 1, x, y, channel))
                                  : own;
}

static guint compute_result (const Expectation *expected, guint item, int x, int y, guint channel)
{
  const Chain *chain = expected->chain;
  if (chain->is_flipped)
    x = expected->width - 1 - x;
  if (chain->crop != WHOLE)
    x += (int) ((chain->crop == BY_VALUE ? expected->value : expected->number) % WINDOW);
  x >>= chain->is_doubled;
  y >>= chain->is_doubled;

  guint largest = 0;
  for (int dy = -chain->reach; dy <= chain->reach; dy++) {
    for (int dx = -chain->reach; dx <= chain->reach; dx++) {
      guint sample = read_input (expected, item, x + dx, y + dy, channel);
      largest = MAX (largest, sample);
    }
  }
  return largest + expected->value;
}

static char *compare_picture (const Expectation *expected, const Picture *picture)
{
  gboolean is_window = expected->element == BATCH || expected->chain->crop != WHOLE;
  guint width = is_window ? WINDOW : expected->width << expected->chain->is_doubled;
  guint height = is_window ? WINDOW : expected->height << expected->chain->is_doubled;
  guint items = expected->element == BATCH ? element_count_inputs (BATCH) : 1;
  if (picture->width != width || picture->height != height || picture->items != items) {
    return g_strdup_printf ("it is %u of %ux%u, not %u of %ux%u", picture->items, picture->width,
        picture->height, items, width, height);
  }

  for (guint row = 0; row < items * height; row++) {
    for (guint i = 0; i < 3 * width; i++) {
      guint x = i / 3, channel = i % 3;
      guint wanted =
          compute_result (expected, row / height, (int) x, (int) (row % height), channel);
      guint actual =
          picture->data[row * picture->stride_bytes + (gsize) x * picture->pixel_bytes + channel];
      if (actual != wanted)
        return g_strdup_printf (
            "channel %u at %u,%u is %u, not %u", channel, x, row, actual, wanted);
    }
  }
  return NULL;
}

static char *compare_video (const Expectation *expected, GstBuffer *buffer, const GstCaps *caps)
{
  GstVideoInfo info;
  GstVideoFrame frame;
  g_assert_true (gst_video_info_from_caps (&info, caps));
  g_assert_true (gst_video_frame_map (&frame, &info, buffer, GST_MAP_READ));
  char *difference = compare_picture (
      expected, &(Picture){ frame.data[0], info.width, info.height, 1, 4, frame.info.stride[0] });
  gst_video_frame_unmap (&frame);
  return difference;
}

static char *compare_tensor (const Expectation *expected, GstBuffer *buffer, const char *dimensions)
{
  g_auto (GStrv) words = g_strsplit (dimensions, ":", -1);
  guint sides[4];
  g_assert_cmpuint (g_strv_length (words), ==, 4);
  for (guint i = 0; i < 4; i++)
    sides[i] = g_ascii_strtoull (words[i], NULL, 10);

  GstMapInfo map;
  g_assert_true (gst_buffer_map (buffer, &map, GST_MAP_READ));
  Picture picture = { map.data, sides[1], sides[2], sides[3], 3, (gsize) 3 * sides[1] };
  g_assert_cmpuint (map.size, ==, picture.stride_bytes * picture.height * picture.items);
  char *difference = compare_picture (expected, &picture);
  gst_buffer_unmap (buffer, &map);
  return difference;
}

static char *compare (Expectation expected, GstBuffer *buffer, const GstCaps *caps)
{
  expected.width = (int) sizes[get_size (expected.number)].width;
  expected.height = (int) sizes[get_size (expected.number)].height;
  const char *dimensions =
      gst_structure_get_string (gst_caps_get_structure (caps, 0), "dimensions");
  if ((expected.element == BATCH || expected.chain->is_tensor) != (dimensions != NULL))
    return g_strdup (dimensions ? "it is a tensor" : "it is video");
  return dimensions ? compare_tensor (&expected, buffer, dimensions)
                    : compare_video (&expected, buffer, caps);
}

char *scene_compare (
    Element element, guint setting, guint number, GstBuffer *buffer, const GstCaps *caps)
{
  return compare (
      (Expectation){ element, get_chain (element, setting), number, get_value (setting) }, buffer,
      caps);
}

char *scene_compare_tap (guint number, GstBuffer *buffer, const GstCaps *caps)
{
  return compare ((Expectation){ FUSE, chains, number }, buffer, caps);
}
