/* Tests dithering, and numbers for each colour of a mosaic.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "runner.h"

/* Each block of 16 by 16 pixels is flat, at a code that follows from its place. */
static guint get_code (const FkFormat *format, guint c, guint x, guint y)
{
  guint block = x * format_get_step_x (format, c) / 16 + y * format_get_step_y (format, c) / 16 * 4;
  return 400 + 40 * c + block;
}

static void test_dither_keeps_the_mean (FkDevice *device, gconstpointer chain)
{
  g_autoptr (Runner) runner =
      runner_new (device, &(Setup){ chain, { "P010_10LE 64x32" }, { "NV12" } }, NULL);
  if (!runner)
    return;

  const FkFormat *format = runner->inputs[0]->shape.format;
  for (guint c = 0; c < 3; c++)
    for (guint i = 0, columns = c ? 32 : 64; i < columns * columns / 2; i++)
      frame_set_sample (runner->inputs[0], c, i % columns, i / columns,
          get_code (format, c, i % columns, i / columns));
  runner_run (runner);
  for (guint c = 0; c < 3; c++) {
    for (guint block = 0, side = c ? 8 : 16; block < 8; block++) {
      guint left = block % 4 * side + (c ? 0 : 4), top = block / 4 * side + (c ? 0 : 4), sum = 0;
      guint code = get_code (format, c, left, top);
      /* A filter would mix the blocks of chroma, which have no inside. */
      if (c > 0 && !g_str_has_prefix (chain, "write"))
        continue;
      for (guint i = 0; i < 64; i++) {
        guint sample = frame_get_sample (runner->outputs[0], c, left + i % 8, top + i / 8);
        g_assert_true (sample == code / 4 || sample == (code + 3) / 4);
        sum += sample;
      }
      g_assert_cmpuint (sum, ==, 16 * code);
    }
  }
}

static void test_dither_spares_whole_numbers (FkDevice *device, gconstpointer data)
{
  static const char *const rows[][3] = { { "flip:h|write:dither=true", "flip:h", "NV12 38x22" },
    { "write:BGRA,dither=true", "write:BGRA", "RGBA 37x21" },
    { "write:hwc,uchar,dither=true", "write:hwc,uchar", "RGB 37x21" } };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autoptr (Frame) input = make_input (rows[i][2], TIGHT);
    g_autoptr (Frame) expected = run_plainly (rows[i][1], input, NULL, NULL);
    if (expected)
      check_bytes (device, &(Case) CASE (rows[i][0], rows[i][2], NULL), NULL, expected);
  }
}

static void test_dithered_tensor (FkDevice *device, gconstpointer data)
{
  g_autoptr (Runner) runner = runner_new (
      device, &(Setup){ "expr:9+23/64|write:hwc,uchar,dither=true", { "GRAY8 8x8" } }, NULL);
  guint sum = 0;

  if (runner)
    runner_run (runner);
  for (guint i = 0; runner && i < 64; i++)
    sum += frame_get_row (runner->outputs[0], 0, i / 8)[i % 8];
  g_assert_cmpuint (sum, ==, 9 * 64 + 23);
}

/* The same mosaic, corrected here, goes through a chain that does nothing else. */
static void test_levels_by_site (FkDevice *device, gconstpointer data)
{
  static const char *const patterns[] = { "rggb", "gbrg", "bggr", "grbg" };
  static const char *const afters[] = { "demosaic:malvar", "flip:h|demosaic",
    "crop:1,2,20,9|demosaic:malvar|letterbox:24x24,fill=3|write:chw", "demosaic|write:NV12" };
  static const guint blacks[] = { 16, 9, 12, 30 };
  static const double gains[] = { 0.75, 0.5, 0.5, 0.625 };

  for (guint i = 0; i < G_N_ELEMENTS (patterns); i++) {
    g_autofree char *input = g_strconcat (patterns[i], " 38x22", NULL);
    g_autofree char *chain =
        g_strconcat ("sub:(16,9,12,30)|max:0|mul:@gains|floor|", afters[i], NULL);
    g_autoptr (Runner) runner = runner_new (device, &(Setup){ chain, { input } }, NULL);
    g_autoptr (Frame) corrected = make_input (input, TIGHT);
    if (!runner)
      continue;

    for (guint k = 0; k < 38 * 22; k++) {
      guint x = k % 38, y = k / 38;
      char own = patterns[i][y % 2 * 2 + x % 2], beside = patterns[i][y % 2 * 2 + 1 - x % 2];
      guint site = own == 'r' ? 0 : own == 'b' ? 3 : beside == 'r' ? 1 : 2;
      guint code = MAX (frame_get_sample (runner->inputs[0], 0, x, y), blacks[site]);
      frame_set_sample (corrected, 0, x, y, (guint) ((code - blacks[site]) * gains[site]));
    }
    g_assert_true (set_params (runner->kernel, "gains=(0.75,0.5,0.625)", NULL));
    runner_run (runner);
    g_autoptr (Frame) expected = run_plainly (afters[i], corrected, NULL, NULL);
    if (expected && !frame_has_same_rows (runner->outputs[0], expected))
      fail_case (&runner->as_case, "the bytes are not those of \"%s\"", afters[i]);
  }
}

static void test_letterbox_gray_is_balanced (void)
{
  g_autoptr (Frame) input = make_input ("rggb 16x8", TIGHT);
  g_autoptr (Frame) got =
      run_plainly ("sub:(4,14,14,34)|mul:2,1,1.5|demosaic|letterbox:16x16", input, "RGB", NULL);
  static const guint gray[] = { 220, 100, 120 };

  for (guint c = 0; got && c < 3; c++)
    g_assert_cmpuint (frame_get_sample (got, c, 0, 0), ==, gray[c]);
}

static void test_misuse_is_refused (void)
{
  static const char *const rows[][2] = { { "write:chw,dither=true", "*integers*" },
    { "write:chw,uchar,scale=2,dither=true", "*scale=*" },
    { "mul:1,2|demosaic", "*mosaic*3 for*" } };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++)
    check_setup_is_refused (&(Setup){ rows[i][0], { "rggb 8x6" } }, rows[i][1]);
}

void add_level_tests (void)
{
  add_device_test (
      "/levels/dither-keeps-the-mean", test_dither_keeps_the_mean, "write:dither=true");
  add_device_test (
      "/levels/dither-after-a-blur", test_dither_keeps_the_mean, "blur:7|write:dither=true");
  add_device_test ("/levels/dither-spares-whole-numbers", test_dither_spares_whole_numbers, NULL);
  add_device_test ("/levels/dithered-tensor", test_dithered_tensor, NULL);
  add_device_test ("/levels/by-site", test_levels_by_site, NULL);
  g_test_add_func ("/levels/letterbox-gray-is-balanced", test_letterbox_gray_is_balanced);
  g_test_add_func ("/levels/misuse-is-refused", test_misuse_is_refused);
}
