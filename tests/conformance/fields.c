/* Tests of interlaced video: its fields stay apart, or it is deinterlaced.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "runner.h"

static const Case kept[] = {
  CASE ("resize:20x8", "RGB 37x22 interlaced", NULL),
  CASE ("resize:37x49,bicubic", "GRAY8 37x21 interlaced", NULL),
  CASE ("resize:20x9,lanczos", "Y444 37x22 interlaced", NULL),
  CASE ("resize:20x12,area", "GRAY8 37x30 interlaced", NULL),
  CASE ("resize:20x13,nearest", "GRAY8 37x30 interlaced", NULL),
  CASE ("letterbox:20x20|flip:v", "RGB 37x22 interlaced", NULL),
  CASE ("resize:3x1", "GRAY8 5x2 interlaced", NULL),
  CASE ("resize:3x4", "GRAY8 5x1 interlaced", NULL),
  { "resize:30x28", "P016_LE 48x40 smooth interlaced", NULL, 0.25, 8 },
  CASE ("blur:5", "NV12 38x14 interlaced", NULL),
  CASE ("box:3x9,border=constant,fill=9|sharpen", "YUY2 38x11 interlaced", NULL),
  CASE ("median:3|dilate:1x5|sobel", "RGBA 37x11 interlaced", NULL),
  CASE ("pixelate:5", "I420 38x22 interlaced", NULL),
  CASE ("blur:3", "NV12 2x2 interlaced", NULL),
  { 0 },
};

/* Each is deinterlaced right after the read. */
static const Case lost[] = {
  CASE ("write:chw", "NV12 38x12 interlaced", NULL),
  CASE ("read:uchar3|crop:0,1,30,9|blur:3|write:hwc", "NV12 38x12 bottom-first", NULL),
  CASE ("resize:20x5|write:chw", "RGB 37x12 bottom-first", NULL),
  CASE ("resize:20x8|transpose", "RGB 37x12 interlaced", NULL),
  CASE ("rotate:270", "NV12 38x12 bottom-first", NULL),
  { "flip:v|rotate:10", "RGB 37x21 interlaced", NULL, WARP_TOLERANCE },
  { "undistort:40,35,18,10,0.3", "GRAY8 37x21 bottom-first", NULL, WARP_TOLERANCE },
  { 0 },
};

static const Case first_fields[] = {
  CASE ("deinterlace", "NV12 38x12 bottom-first", NULL),
  CASE ("deinterlace", "RGB 37x11 bottom-first", NULL),
  CASE ("crop:0,1,30,9|deinterlace", "RGB 37x11 interlaced", NULL),
  CASE ("flip:v|deinterlace", "RGB 37x12 interlaced", NULL),
  CASE ("flip:v|pad:0,3,0,0|resize:20x10|deinterlace", "RGB 37x11 bottom-first", NULL),
  CASE ("deinterlace:blend|write:chw", "RGB 37x12 bottom-first", NULL),
  { 0 },
};

static void test_results_tell_the_order (void)
{
  static const struct {
    const char *chain;
    gboolean is_interlaced, swaps;
  } rows[] = { { "resize:8x6|blur:3", TRUE, FALSE }, { "resize:8x6|flip:v", TRUE, TRUE },
    { "letterbox:16x14", TRUE, TRUE }, { "crop:0,1,8,7|rotate:180", TRUE, TRUE },
    { "rotate:1", FALSE }, { "transpose", FALSE }, { "fisheye:9,9,8,6,0", FALSE } };

  for (guint i = 0; i < 2 * G_N_ELEMENTS (rows); i++) {
    const Case c =
        CASE (rows[i / 2].chain, i % 2 ? "I420 16x12 bottom-first" : "I420 16x12 interlaced", NULL);
    g_autoptr (FkChain) chain = fk_chain_new (c.chain, NULL);
    g_autoptr (FkKernel) kernel = make_kernel (get_portable_device (), &c, NULL);
    const FkShape *shape = &fk_kernel_get_result (kernel, 0)->shape;

    if (shape->interlaced != rows[i / 2].is_interlaced ||
        fk_chain_get_traits (chain, 0)->deinterlaces == shape->interlaced ||
        shape->bottom_first != (shape->interlaced && rows[i / 2].swaps != (gboolean) (i % 2)))
      fail_case (
          &c, "interlaced is %d, and bottom_first %d", shape->interlaced, shape->bottom_first);
  }
}

static void test_derived_fields_have_even_heights (void)
{
  static const struct {
    Case c;
    guint height;
  } rows[] = { { CASE ("resize:width=48", "NV12 96x58 interlaced", NULL), 28 },
    { CASE ("resize:width=48", "NV12 96x58", "48x28"), 28 },
    { CASE ("resize:width=48", "NV12 96x58", NULL), 30 },
    { CASE ("deinterlace|resize:width=48", "NV12 96x58 interlaced", NULL), 30 },
    { CASE ("resize:width=48", "NV12 96x60 interlaced", "48x30"), 30 } };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autoptr (FkKernel) kernel = make_kernel (get_portable_device (), &rows[i].c, NULL);
    if (kernel && fk_kernel_get_result (kernel, 0)->shape.height != rows[i].height)
      fail_case (&rows[i].c, "the height is not %u", rows[i].height);
  }
}

static void test_taps_and_live_crops (FkDevice *device, gconstpointer data)
{
  g_autoptr (Runner) tapped = runner_new (device,
      &(Setup){ "blur:3|tap:t,(resize:9x5|write:chw)|resize:20x8", { "NV12 38x12 interlaced" } },
      NULL);
  g_autoptr (Frame) video = run_plainly ("blur:3|resize:20x8", tapped->inputs[0], NULL, NULL);
  g_autoptr (Frame) tensor =
      run_plainly ("deinterlace|blur:3|resize:9x5|write:chw", tapped->inputs[0], NULL, NULL);

  runner_run (tapped);
  g_assert_true (have_same_bytes (tapped->outputs[0], video));
  g_assert_true (have_same_bytes (tapped->outputs[1], tensor));

  g_autoptr (Runner) moved = runner_new (
      device, &(Setup){ "crop:0,@y,8,6|deinterlace", { "GRAY8 8x12 interlaced" } }, NULL);
  g_autoptr (Frame) still = run_plainly ("deinterlace|crop:0,3,8,6", moved->inputs[0], NULL, NULL);
  g_assert_true (set_params (moved->kernel, "y=3", NULL));
  runner_run (moved);
  g_assert_true (have_same_bytes (moved->outputs[0], still));
}

/* Returns: the field of @frame that comes first, as a frame of its own */
static Frame *take_first_field (const Frame *frame)
{
  FkShape shape = frame->shape;

  shape.one_field = TRUE;
  Frame *field = frame_new (&shape, TIGHT);
  for (guint p = 0; p < field->n_planes; p++) {
    for (gsize y = 0; y < field->planes[p].rows; y++)
      memcpy (frame_get_row (field, p, y), frame_get_row (frame, p, 2 * y + shape.bottom_first),
          field->planes[p].row_bytes);
  }
  return field;
}

/* A field that comes alone gives what it would give as part of a frame. */
static void test_single_fields (FkDevice *device, gconstpointer data)
{
  static const char *const chains[] = { "resize:20x16|sharpen|flip:v", "deinterlace",
    "overlay:'pipelines/data/logo.png',x=5,y=3|crop:0,1,30,20|write:RGB", "resize:9x7|write:chw" };

  for (guint i = 0; i < 2 * G_N_ELEMENTS (chains); i++) {
    const char *order = i % 2 ? "NV12 38x24 bottom-first" : "NV12 38x24 interlaced";
    g_autofree char *shape = g_strconcat (order, " one-field", NULL);
    g_autoptr (FkKernel) kernel =
        make_kernel (device, &(Case) CASE (chains[i / 2], shape, NULL), NULL);
    g_autoptr (Frame) frame = make_input (order, TIGHT);
    g_autoptr (Frame) field = take_first_field (frame);
    g_autoptr (Frame) got = run_on (kernel, device, field, ALIGNED, FK_MEMORY_HOST, FK_MEMORY_HOST);
    g_autoptr (Frame) whole = run_plainly (chains[i / 2], frame, NULL, NULL);
    g_autoptr (Frame) part = whole->shape.interlaced ? take_first_field (whole) : NULL;

    g_assert_cmpint (got->shape.one_field, ==, whole->shape.interlaced);
    g_assert_cmpint (got->shape.bottom_first, ==, whole->shape.bottom_first);
    if (!have_same_bytes (got, part ? part : whole))
      fail_case (&(Case) CASE (chains[i / 2], shape, NULL), "the bytes are not the frame's");
  }
}

void add_field_tests (void)
{
  add_cases ("/planes/fields/kept", kept);
  add_cases ("/planes/fields/lost", lost);
  add_cases ("/planes/fields/first", first_fields);
  g_test_add_func ("/planes/fields/results-tell-the-order", test_results_tell_the_order);
  g_test_add_func ("/planes/fields/derived-heights", test_derived_fields_have_even_heights);
  add_device_test ("/planes/fields/taps-and-live-crops", test_taps_and_live_crops, NULL);
  add_device_test ("/planes/fields/single", test_single_fields, NULL);
}
