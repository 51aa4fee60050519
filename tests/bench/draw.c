/* Draws chains as users write them, on the frames that decoders and cameras give.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "draw.h"

#include <math.h>

#define MAX_OPS 5
#define GSTREAMER_PITCH 4

/* A word that is listed several times is that much more likely. */
#define PICK(draw, ...) \
  pick (draw, (const char *[]){ __VA_ARGS__ }, G_N_ELEMENTS (((const char *[]){ __VA_ARGS__ })))

typedef struct {
  GRand *random;
  GString *chain;
  guint n_ops;
  FkShape input;
  guint width, height; /* After the ops so far. */
  gboolean is_gray;
  gboolean is_resized;
  double read_share;
} Draw;

static const char *pick (Draw *draw, const char *const *words, guint n_words)
{
  return words[g_rand_int_range (draw->random, 0, (int) n_words)];
}

static double between (Draw *draw, double low, double high)
{
  return g_rand_double_range (draw->random, low, high);
}

static gboolean by_chance (Draw *draw, double probability)
{
  return g_rand_double (draw->random) < probability;
}

/* Each argument list holds at most one draw, since C leaves their order open. */
G_GNUC_PRINTF (2, 3) static void add_op (Draw *draw, const char *format, ...)
{
  if (draw->n_ops++ > 0)
    g_string_append_c (draw->chain, '|');
  va_list arguments;
  va_start (arguments, format);
  g_string_append_vprintf (draw->chain, format, arguments);
  va_end (arguments);
}

static guint scale_evenly (guint side, double factor)
{
  return MAX ((guint) lround (side * factor / 2), 8) * 2;
}

/* Without antialiasing, a strong shrink has no use for most rows. */
static void note_two_taps (Draw *draw, double factor)
{
  if (!draw->is_resized)
    draw->read_share *= MIN (2 * factor, 1);
}

static void draw_resize (Draw *draw)
{
  static const guint sides[] = { 640, 854, 960, 1280, 1280, 1316, 1600, 1920, 1920, 2560, 3840 };
  guint side = sides[g_rand_int_range (draw->random, 0, G_N_ELEMENTS (sides))];
  double factor = MIN ((double) side / MAX (draw->width, draw->height), 3);
  if (factor == 1)
    factor = 0.5;
  const char *filter =
      PICK (draw, "", "", "", ",bicubic", ",bicubic", ",lanczos", ",area", ",antialias=false");
  draw->width = scale_evenly (draw->width, factor);
  draw->height = scale_evenly (draw->height, factor);
  add_op (draw, "resize:%ux%u%s", draw->width, draw->height, filter);
  if (strstr (filter, "antialias"))
    note_two_taps (draw, factor);
  draw->is_resized = TRUE;
}

static void draw_crop (Draw *draw)
{
  guint width = scale_evenly (draw->width, between (draw, 0.5, 0.95));
  guint height = scale_evenly (draw->height, between (draw, 0.5, 0.95));
  guint x = (guint) between (draw, 0, draw->width - width);
  guint y = (guint) between (draw, 0, draw->height - height);
  add_op (draw, "crop:%u,%u,%u,%u", x, y, width, height);
  draw->read_share *= (double) width * height / draw->width / draw->height;
  draw->width = width;
  draw->height = height;
}

static void draw_turn (Draw *draw)
{
  const char *op = PICK (draw, "flip:h", "flip:v", "rotate:180", "rotate:90", "rotate:270");
  add_op (draw, "%s", op);
  if (g_str_equal (op, "rotate:90") || g_str_equal (op, "rotate:270")) {
    guint width = draw->width;
    draw->width = draw->height;
    draw->height = width;
  }
}

static void draw_pad (Draw *draw)
{
  guint margin = 2 * g_rand_int_range (draw->random, 4, 60);
  add_op (draw, "pad:%u,%u,%u,%u%s", margin, margin, margin, margin,
      PICK (draw, "", "", ",border=replicate", ",border=reflect"));
  draw->width += 2 * margin;
  draw->height += 2 * margin;
}

static void draw_warp (Draw *draw)
{
  double amount = between (draw, -1, 1), x = draw->width / 2.0, y = draw->height / 2.0;
  switch (g_rand_int_range (draw->random, 0, 5)) {
    case 0:
      add_op (draw, "rotate:%.1f", 20 * amount);
      break;
    case 1:
      add_op (draw, "warp:(1.02,%.3f,%.0f,%.3f,1.02,%.0f)", amount / 10, -amount * y / 10,
          -amount / 10, amount * x / 10);
      break;
    case 2:
      add_op (draw, "warp:(1.05,0.04,-30,0.02,1.1,-20,%.2g,%.2g,1)", amount / x / 30, 0.03 / y);
      break;
    case 3:
      add_op (draw, "undistort:%.0f,%.0f,%.0f,%.0f,%.2f,0.05", 1.6 * x, 1.6 * x, x, y, amount / 4);
      break;
    default:
      add_op (draw, "fisheye:%.0f,%.0f,%.0f,%.0f,%.3f", 0.8 * x, 0.8 * x, x, y, amount / 20);
  }
}

static void draw_filter (Draw *draw)
{
  add_op (draw, "%s",
      PICK (draw, "blur:3", "blur:5", "blur:5", "blur:7", "blur:9", "blur:15,3", "blur:21", "box:3",
          "box:5", "box:15", "box:31", "sharpen", "sharpen:0.6", "median:3", "median:3", "median:5",
          "erode:3", "dilate:5", "dilate:15", "sobel", "conv:(0,-1,0,-1,5,-1,0,-1,0)",
          "pixelate:16"));
}

static void draw_levels (Draw *draw)
{
  add_op (draw, "%s",
      PICK (draw, "gamma:1.4", "gamma:0.8", "gamma:@g", "mul:1.2", "add:12", "invert",
          "clamp:16,235", "threshold:100", "window:20,220"));
}

static void draw_colour (Draw *draw)
{
  const char *op = draw->is_gray
      ? PICK (draw, "colormap:turbo", "colormap:inferno")
      : PICK (draw, "balance:contrast=1.1,saturation=1.3", "balance:brightness=0.05,hue=0.1",
            "matrix:((1.6,-0.4,-0.2),(-0.3,1.5,-0.2),(0,-0.5,1.5))", "mul:(1.1,1,0.9)",
            "lut:{cube}", "lut:{cube}", "gray", "overlay:{logo},x=40,y=30");
  add_op (draw, "%s", op);
  draw->is_gray = g_str_equal (op, "gray");
}

/* Takes three ops, or four. */
static void draw_model_input (Draw *draw, gboolean has_room_for_four)
{
  guint longer = MAX (draw->width, draw->height), shorter = MIN (draw->width, draw->height);
  if (has_room_for_four && by_chance (draw, 0.3)) {
    add_op (draw, "resize:short=256,%s", PICK (draw, "bilinear", "bicubic"));
    add_op (draw, "crop:224x224");
    draw->read_share *= 224.0 / 256 * 224 / 256 * shorter / longer;
  } else if (by_chance (draw, 0.5)) {
    guint side = 32 * g_rand_int_range (draw->random, 13, 41);
    add_op (draw, "letterbox:%ux%u", side, side);
    note_two_taps (draw, (double) side / longer);
  } else {
    add_op (draw, "resize:%s", PICK (draw, "224x224", "384x384,bicubic", "512x512", "1024x576"));
  }
  add_op (draw, "%s", draw->is_gray ? "div:255" : PICK (draw, "div:255", "normalize:imagenet"));
  add_op (draw, "write:%s", PICK (draw, "chw", "chw", "chw,half", "hwc"));
}

static void draw_format (Draw *draw)
{
  const char *name;
  do
    name = PICK (draw, "NV12", "NV12", "I420", "RGB", "RGBA", "BGRx");
  while (draw->n_ops == 0 && fk_format_find (name) == draw->input.format);
  add_op (draw, "write:%s", name);
}

static void draw_chain (Draw *draw)
{
  static void (*const middles[]) (Draw *) = { draw_resize, draw_resize, draw_resize, draw_crop,
    draw_turn, draw_pad, draw_warp, draw_filter, draw_filter, draw_filter, draw_levels, draw_colour,
    draw_colour };
  static const guint lengths[] = { 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, MAX_OPS };
  guint n_ops = lengths[g_rand_int_range (draw->random, 0, G_N_ELEMENTS (lengths))];
  FkTransfer transfer = draw->input.colorimetry.transfer;
  gboolean is_bayer = fk_format_get_model (draw->input.format) == FK_MODEL_BAYER;

  if (is_bayer)
    add_op (draw, "demosaic:%s", PICK (draw, "bilinear", "malvar"));
  else if (transfer == FK_TRANSFER_PQ || transfer == FK_TRANSFER_HLG)
    add_op (draw, "%s", PICK (draw, "tonemap", "tonemap", "tonemap:hable"));
  else if (draw->input.interlaced)
    add_op (draw, "deinterlace");

  gboolean is_for_model = n_ops >= draw->n_ops + 3 && by_chance (draw, 0.35);
  guint n_last = is_for_model ? 3 : n_ops > draw->n_ops && by_chance (draw, n_ops > 1 ? 0.5 : 0.25);
  guint n_before = is_for_model && n_ops > 3 && by_chance (draw, 0.4) ? n_ops - 4 : n_ops - n_last;
  for (void (*last) (Draw *) = NULL; draw->n_ops < n_before;) {
    void (*next) (Draw *) = middles[g_rand_int_range (draw->random, 0, G_N_ELEMENTS (middles))];
    if (next != last && !(next == draw_resize && draw->is_resized))
      (last = next) (draw);
  }
  if (is_for_model)
    draw_model_input (draw, draw->n_ops + 4 <= n_ops);
  else if (n_last)
    draw_format (draw);
}

static char *draw_input (Draw *draw)
{
  const char *kind = PICK (draw, "NV12", "NV12", "NV12", "NV12", "NV12", "NV12", "I420", "I420",
      "I420", "P010_10LE,colorimetry=bt2100-pq", "P010_10LE,colorimetry=bt2100-hlg", "P010_10LE",
      "I420_10LE", "Y42B,colorimetry=1:4:0:0", "YUY2", "YUY2", "UYVY,interlaced", "RGB", "RGB",
      "BGR", "BGRx", "RGBA", "GRAY8", "GRAY16_LE", "rggb");
  const char *size = PICK (draw, "1920x1080", "1920x1080", "1920x1080", "3840x2160", "3840x2160",
      "3840x2160", "2560x1440", "1280x720", "1080x1920", "4096x2160", "2592x1944", "2448x2048",
      "2688x1520", "4000x3000", "1918x1078", "1366x768", "1937x1097", "3838x2158");
  int length = (int) strcspn (kind, ",");
  if (g_str_equal (kind, "rggb") && g_str_equal (size, "1937x1097"))
    size = "1936x1096";
  return g_strdup_printf ("%.*s:%s%s", length, kind, size, kind + length);
}

gboolean draw_jobs (
    GPtrArray *jobs, guint count, guint seed, const JobOptions *options, GError **error)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  for (guint i = 0; i < count; i++) {
    g_autoptr (GString) chain = g_string_new (NULL);
    Draw draw = { random, chain, .read_share = 1 };
    g_autofree char *input = draw_input (&draw);
    if (!fk_shape_parse (input, &draw.input, error))
      return FALSE;
    draw.width = draw.input.width;
    draw.height = draw.input.height;
    draw.is_gray = fk_format_get_model (draw.input.format) == FK_MODEL_GRAY;
    draw_chain (&draw);

    Job *job = job_new (chain->str, input, options, error);
    if (!job)
      return FALSE;
    job->is_drawn = TRUE;
    job->read_share = draw.read_share;
    job->pitch = options->pitch ?: GSTREAMER_PITCH;
    g_ptr_array_add (jobs, job);
  }
  return TRUE;
}
