/* Tests that resampling weighs colour by an alpha that is written.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdlib.h>

#include "runner.h"

static const char *const resamplings[] = { "resize:17x9", "resize:70x31,bicubic",
  "resize:20x12,lanczos|flip:h", "letterbox:30x30,fill=(9,9,9,0)", "resize:13x7,area",
  "rotate:20,fill=(0,255,0,0)", "warp:(1.3,0.1,-7, 0,1.2,-3),bicubic,replicate",
  "fisheye:20,18,18,10,0.1,fill=(0,255,0,0)" };

#define WEIGHED(ops, in, out)                                                       \
  {                                                                                 \
    .chain = (ops), .input = (in), .output = (out), .tolerance = 2 * WARP_TOLERANCE \
  }

static const Case cases[] = {
  WEIGHED ("resize:17x9", "RGBA 37x21", NULL),
  WEIGHED ("resize:50x40,bicubic", "RGBA64_LE 37x21 hazy", NULL),
  WEIGHED ("resize:17x9,area", "AYUV 37x21", NULL),
  WEIGHED ("resize:17x9|cvt:float4|write:hwc", "BGRA 37x21", NULL),
  WEIGHED ("gray|letterbox:20x20", "RGBA 37x21", "RGBA"),
  WEIGHED ("chromakey:(0,255,0),0.2,0.3|resize:17x9", "RGB 37x21", NULL),
  WEIGHED ("rotate:30,fill=(200,0,50,99)", "AYUV 37x21 hazy", NULL),
  WEIGHED ("deinterlace", "RGBA 37x11 interlaced", NULL),
  WEIGHED ("deinterlace:blend", "AYUV 37x11 interlaced", NULL),
  /* These weigh nothing. */
  CASE ("resize:17x9", "RGBA 37x21", "RGB"),
  CASE ("resize:17x9|write:chw", "RGBA 37x21", NULL),
  CASE ("resize:17x9,nearest", "RGBA 37x21", NULL),
  CASE ("read:float4|resize:17x9", "RGBA 37x21", NULL),
  { 0 },
};

static void for_each_sample (
    Frame *frame, guint c, guint (*get) (const Frame *, guint, guint, guint))
{
  guint across = format_get_step_x (frame->shape.format, c);
  guint down = format_get_step_y (frame->shape.format, c);

  for (guint y = 0; y * down < frame->shape.height; y++)
    for (guint x = 0; x * across < frame->shape.width; x++)
      frame_set_sample (frame, c, x, y, get (frame, c, x * across, y * down));
}

static guint get_opaque (const Frame *frame, guint c, guint x, guint y)
{
  return (1u << frame->shape.format->components[c].depth) - 1;
}

/* Where alpha is not written nothing is weighed, so a format without it has the plain result. */
static void test_opaque_pictures_keep_their_bytes (FkDevice *device, gconstpointer data)
{
  static const char *const formats[][2] = { { "RGBA", "RGBx" }, { "A420", "I420" },
    { "A444_10LE", "Y444_10LE" } };
  static const char *const chains[] = { "resize:18x10", "resize:70x32,bicubic",
    "rotate:20,lanczos,fill=(9,99,200)" };

  for (guint i = 0; i < G_N_ELEMENTS (formats) * G_N_ELEMENTS (chains); i++) {
    const char *const *pair = formats[i % G_N_ELEMENTS (formats)];
    const char *chain = chains[i / G_N_ELEMENTS (formats)];
    g_autofree char *shape = g_strconcat (pair[0], " 36x20", NULL);
    g_autoptr (Runner) runner = runner_new (device, &(Setup){ chain, { shape } }, NULL);

    for_each_sample (runner->inputs[0], 3, get_opaque);
    runner_run (runner);
    g_autoptr (Frame) plain = run_plainly (chain, runner->inputs[0], pair[1], NULL);
    for (guint k = 0; k < 3 * 9 * 5 * 4 && !g_test_failed (); k++) {
      guint c = k % 3, x = k / 3 % 18 / format_get_step_x (plain->shape.format, c);
      guint y = k / 3 / 18 / format_get_step_y (plain->shape.format, c);
      if (frame_get_sample (runner->outputs[0], c, x, y) != frame_get_sample (plain, c, x, y))
        fail_case (&runner->as_case, "component %u at %u,%u differs", c, x, y);
    }
  }
}

/* An orange rectangle on a background of zero bytes, which in YUV is a dark green. */
static guint get_logo (const Frame *frame, guint c, guint x, guint y)
{
  static const guint rgb[] = { 240, 150, 30, 255 }, yuv[] = { 156, 62, 176, 255 };
  gboolean is_inside = x >= 10 && x < 26 && y >= 6 && y < 14;

  return is_inside ? (frame->shape.format->model == FK_MODEL_YUV ? yuv : rgb)[c] : 0;
}

static void check_fringe (const Runner *runner)
{
  const Frame *output = runner->outputs[0];
  const FkFormat *format = output->shape.format;
  /* A faint pixel can share a sample of chroma whose own site is wholly transparent. */
  guint least = format_get_step_x (format, 1) > 1 ? 64 : 8, n_veiled = 0;

  for (guint i = 0; i < output->shape.width * output->shape.height; i++) {
    guint x = i % output->shape.width, y = i / output->shape.width;
    guint alpha = frame_get_sample (output, 3, x, y);

    n_veiled += alpha >= least && alpha < 200;
    for (guint c = 0; alpha >= least && c < 3; c++) {
      guint got = frame_get_sample (
          output, c, x / format_get_step_x (format, c), y / format_get_step_y (format, c));
      if (abs ((gint) got - (gint) get_logo (output, c, 10, 6)) > 1) {
        fail_case (
            &runner->as_case, "component %u at %u,%u, of alpha %u, is %u", c, x, y, alpha, got);
        return;
      }
    }
  }
  g_assert_cmpuint (n_veiled, >, 0);
}

static void test_edges_have_no_fringe (FkDevice *device, gconstpointer data)
{
  static const char *const formats[][2] = { { "RGBA", "RGBA" }, { "A420", "A420" },
    { "AYUV", "AYUV" }, { "RGBA", "A420" }, { "A420", "BGRA" } };

  for (guint i = 0; i < G_N_ELEMENTS (formats) * G_N_ELEMENTS (resamplings); i++) {
    const char *const *pair = formats[i % G_N_ELEMENTS (formats)];
    g_autofree char *shape = g_strconcat (pair[0], " 36x20", NULL);
    if (is_compiled (device) && i % 6 != 0)
      continue;

    g_autoptr (Runner) runner = runner_new (
        device, &(Setup){ resamplings[i / G_N_ELEMENTS (formats)], { shape }, { pair[1] } }, NULL);
    for (guint c = 0; c < 4; c++)
      for_each_sample (runner->inputs[0], c, get_logo);
    runner_run (runner);
    check_fringe (runner);
  }
}

static void test_items_are_weighed (FkDevice *device, gconstpointer data)
{
  g_autoptr (Runner) runner = runner_new (device,
      &(Setup){ "crops:((2,1,30,12),),size=16x16,fit=letterbox,fill=(9,9,9,99)|write:hwc,uchar4",
          { "RGBA 36x20" } },
      NULL);
  g_autoptr (Frame) plain =
      run_plainly ("crop:2,1,30,12|letterbox:16x16,fill=(9,9,9,99)|write:hwc,uchar4",
          runner->inputs[0], NULL, NULL);

  runner_run (runner);
  g_assert_true (item_equals (runner->outputs[0], 0, plain));
}

void add_alpha_tests (void)
{
  add_cases ("/planes/alpha/forms", cases);
  add_device_test ("/planes/alpha/opaque", test_opaque_pictures_keep_their_bytes, NULL);
  add_device_test ("/planes/alpha/no-fringe", test_edges_have_no_fringe, NULL);
  add_device_test ("/planes/alpha/items", test_items_are_weighed, NULL);
}
