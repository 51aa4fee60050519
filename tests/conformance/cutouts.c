/* Tests the items that `rois` and `crops` warp, and masks that go back over their frames. Matrices
 * are held to where they must take certain points, and pixels to what `warp` makes of the matrix.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <complex.h>
#include <math.h>
#include <string.h>

#include "format/matrix.h"
#include "runner.h"

#define MOST_ITEMS 4

static void check_point (const FkItem *item, double x, double y, double complex expected)
{
  double at[] = { x, y };

  fk_matrix_map_point (item->to_source, at);
  g_assert_cmpfloat_with_epsilon (at[0], creal (expected), 1e-6);
  g_assert_cmpfloat_with_epsilon (at[1], cimag (expected), 1e-6);
}

/* Runs once, and fills @items. Returns: how many are valid */
static guint run_regions (Runner *runner, const FkRegion *regions, guint count, FkItem *items)
{
  g_assert_cmpuint (fk_kernel_set_regions (runner->kernel, regions, count), ==, 1);
  runner_run (runner);
  return fk_kernel_get_items (runner->kernel, 0, items);
}

static double get_number (const Frame *tensor, guint item, guint c, guint x, guint y)
{
  gsize row = ((gsize) item * tensor->shape.channels + c) * tensor->shape.height + y;
  float number;

  memcpy (&number, frame_get_row (tensor, 0, row) + x * sizeof number, sizeof number);
  return number;
}

/* Holds the top left @width by @height of item number @index to what @chain makes of @input. */
static void compare (const Runner *runner, guint index, const char *chain, const Frame *input,
    guint width, guint height)
{
  g_autoptr (Frame) expected = run_plainly (chain, input, NULL, NULL);

  for (guint i = 0; expected && i < expected->shape.channels * width * height; i++) {
    guint c = i / width / height, x = i % width, y = i / width % height;
    double got = get_number (runner->outputs[0], index, c, x, y);
    double want = get_number (expected, 0, c, x, y);
    if (!(fabs (got - want) <= WARP_TOLERANCE)) {
      fail_case (&runner->as_case, "item %u has %g at %u,%u, but %g by \"%s\"", index, got, x, y,
          want, chain);
      return;
    }
  }
}

/* The warp has @options, and makes a picture @zoom times as large, which @after then gets. */
static void check_pixels (const Runner *runner, guint index, const FkItem *item,
    const char *options, guint zoom, const char *after)
{
  const FkShape *shape = &runner->outputs[0]->shape;
  g_autoptr (GString) chain = g_string_new ("read:orient=false|warp:(");
  double m[9] = { 1.0 / zoom, 0, 0.5 / zoom, 0, 1.0 / zoom, 0.5 / zoom, 0, 0, 1 };
  char digits[G_ASCII_DTOSTR_BUF_SIZE];

  fk_matrix_multiply (item->to_source, m, m);
  fk_matrix_multiply ((const double[]){ 1, 0, -0.5, 0, 1, -0.5, 0, 0, 1 }, m, m);
  for (guint i = 0; i < 9; i++)
    g_string_append_printf (chain, "%s,", g_ascii_dtostr (digits, sizeof digits, m[i]));
  g_string_append_printf (chain, "),%ux%u,inverse=true%s|%swrite:chw", zoom * shape->width,
      zoom * shape->height, options, after);
  compare (runner, index, chain->str, runner->inputs[0], item->used_width, item->used_height);
}

static Runner *start (FkDevice *device, const char *chain, const char *input, guint round)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (round));
  FkSchedule schedule = draw_any_schedule (random, device);
  return runner_new (device, &(Setup){ chain, { input } }, round ? &schedule : NULL);
}

/* The targets are a square about 8 + 6i. Errors that alternate around it are orthogonal to every
 * similarity, and only make the best one shrink by 1 + |error|^2 / 16. */
static void test_key_points (FkDevice *device, gconstpointer data)
{
  static const char *const inputs[] = { "RGB 40x30", "NV12 mild 41x29", "GRAY8 40x30",
    "YUY2 mild 40x30" };
  static const char *const filters[] = { "", "", ",bicubic", ",fill=(9,200,70)" };
  const double complex turn = 1.5 * cexp (0.4 * I), centre = 30 + 12 * I, middle = 8 + 6 * I;
  const double complex offsets[] = { 4, 4 * I, -4, -4 * I }, half = 0.5 + 0.5 * I;
  double complex exact[4], noisy[4], partial[4];

  for (guint i = 0; i < 4; i++) {
    partial[i] = exact[i] = centre + turn * offsets[i];
    noisy[i] = exact[i] + turn * (i % 2 ? -1 : 1);
  }
  partial[2] = NAN;
  const FkRegion regions[] = { { .detail = &(FkRegionDetail){ (double *) exact, 4 } },
    { 1, 1, 9, 9 }, { .detail = &(FkRegionDetail){ (double *) noisy, 4 } },
    { .detail = &(FkRegionDetail){ (double *) partial, 4 } } };

  for (guint round = 0; round < G_N_ELEMENTS (inputs); round++) {
    g_autofree char *chain = g_strdup_printf (
        "rois:16x12,max=4,align=((12,6),(8,10),(4,6),(8,2))%s|write:chw", filters[round]);
    g_autoptr (Runner) runner = start (device, chain, inputs[round], round);
    g_autoptr (GError) error = NULL;
    FkItem items[MOST_ITEMS];
    if (!runner)
      continue;

    g_assert_cmpuint (run_regions (runner, regions, 4, items), ==, 3);
    g_assert_false (fk_kernel_check_regions (runner->kernel, &error));
    check_refusal_message (&runner->as_case, error, "*0 key points*needs 4*");
    for (guint i = 0; i < 3; i++) {
      double complex scale = i == 1 ? turn * (1 + 1.0 / 16) : turn;
      g_assert_cmpint (items[i].region, ==, i + (i > 0));
      check_point (&items[i], 0.5, 0.5, centre - scale * middle + half);
      check_point (&items[i], 8.5, 6.5, centre + half);
      check_pixels (runner, i, &items[i], filters[round], 1, "");
    }
    fk_kernel_set_regions (runner->kernel, regions, 1);
    g_assert_true (fk_kernel_check_regions (runner->kernel, NULL));
  }
}

/* Turned regions and plain boxes share a batch, and the boxes keep their bytes. */
static void test_turned_regions (FkDevice *device, gconstpointer data)
{
  static const char *const inputs[] = { "NV12 mild 40x30", "BGRA 40x30", "I420_10LE mild 40x30" };
  static const char *const filters[] = { "", ",lanczos", ",bicubic" };
  static const double quad[] = { 5, 3, 31, -2, 44, 25, 2, 20 };
  static const double matrix[] = { 0, 2, 3, -1.5, 0.1, 28, 0.001, 0, 1 };
  const FkRegion regions[] = { { 10, 8, 20, 10,
                                   .detail = &(FkRegionDetail){ .angle_degrees = 30 } },
    { 3, 4, 21, 9 }, { .detail = &(FkRegionDetail){ .corners = quad } },
    { .detail = &(FkRegionDetail){ .to_source = matrix } } };
  const double complex turn = cexp (G_PI / 6 * I);

  for (guint round = 0; round < G_N_ELEMENTS (inputs); round++) {
    g_autofree char *chain = g_strdup_printf ("rois:14x9,max=4%s|write:chw", filters[round]);
    g_autofree char *plain =
        g_strdup_printf ("crop:3,4,21,9|resize:14x9,antialias=false%s|write:chw", filters[round]);
    g_autoptr (Runner) runner = start (device, chain, inputs[round], round);
    FkItem items[MOST_ITEMS];
    if (!runner)
      continue;

    g_assert_cmpuint (run_regions (runner, regions, 4, items), ==, 4);
    check_point (&items[0], 0, 0, 20 + 13 * I + turn * (-10 - 5 * I));
    check_point (&items[0], 14, 0, 20 + 13 * I + turn * (10 - 5 * I));
    check_point (&items[0], 14, 9, 20 + 13 * I + turn * (10 + 5 * I));
    for (gsize i = 0; i < 4; i++)
      check_point (
          &items[2], i == 1 || i == 2 ? 14 : 0, i >= 2 ? 9 : 0, quad[2 * i] + quad[2 * i + 1] * I);
    g_assert_cmpmem (items[3].to_source, sizeof matrix, matrix, sizeof matrix);
    for (guint i = 0; i < 4; i++)
      if (i != 1)
        check_pixels (runner, i, &items[i], filters[round], 1, "");
    g_autoptr (Frame) cropped = run_plainly (plain, runner->inputs[0], NULL, NULL);
    g_assert_true (cropped && item_equals (runner->outputs[0], 1, cropped));
  }
}

static void test_text_lines (FkDevice *device, gconstpointer data)
{
  const FkRegion regions[] = { { 4, 2, 15, 12 }, { 0, 20, 40, 4 },
    { 10, 8, 18, 6, .detail = &(FkRegionDetail){ .angle_degrees = 90 } } };
  static const guint used[][2] = { { 10, 8 }, { 30, 3 }, { 24, 8 } };
  g_autoptr (Runner) runner = start (
      device, "rois:30x8,max=4,fit=letterbox,align=topleft,fill=7|write:chw", "RGB 40x30", 0);
  FkItem items[MOST_ITEMS];
  if (!runner)
    return;

  g_assert_cmpuint (run_regions (runner, regions, 3, items), ==, 3);
  for (guint i = 0; i < 3; i++) {
    g_assert_cmpuint (items[i].used_width, ==, used[i][0]);
    g_assert_cmpuint (items[i].used_height, ==, used[i][1]);
    for (guint k = 0; k < 30 * 8; k++)
      if (k % 30 >= used[i][0] || k / 30 >= used[i][1])
        g_assert_cmpfloat (get_number (runner->outputs[0], i, 1, k % 30, k / 30), ==, 7);
  }
  compare (runner, 0, "crop:4,2,15,12|letterbox:30x8,align=topleft,fill=7|write:chw",
      runner->inputs[0], 30, 8);
  check_point (&items[2], 0, 0, 22 + 2 * I);
  check_point (&items[2], 24, 8, 16 + 20 * I);
  check_pixels (runner, 2, &items[2], ",fill=7", 1, "");
}

static void test_used_size_follows_later_ops (void)
{
  static const struct {
    const char *chain;
    guint width, height;
  } rows[] = { { "rois:30x8,max=1,fit=letterbox|transpose|resize:16x30", 16, 10 },
    { "crop:0,0,10,20|letterbox:30x10,align=topleft|pad:1,1,1,1", 5, 10 }, { "resize:9x7", 9, 7 },
    { "pad:5,5,5,5|crop:0,0,12,8", 7, 3 } };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autofree char *chain = g_strconcat (rows[i].chain, "|write:chw", NULL);
    g_autoptr (Runner) runner = start (get_portable_device (), chain, "NV12 40x30", 0);
    FkItem item = { 0 };
    if (runner)
      run_regions (runner, &(FkRegion){ 4, 2, 15, 12 }, 1, &item);
    g_assert_cmpuint (item.used_width, ==, rows[i].width);
    g_assert_cmpuint (item.used_height, ==, rows[i].height);
  }
}

static void test_widening (FkDevice *device, gconstpointer data)
{
  static const FkRegion regions[] = { { 0, 4, 4, 16 }, { 50, 0, 9, 9 }, { 16, 24, 24, 4 } };
  g_autoptr (Runner) runner =
      start (device, "rois:6x8,max=2,fit=widen,expand=1.25|write:chw", "NV12 mild 40x30", 0);
  FkItem items[MOST_ITEMS];
  if (!runner)
    return;

  g_assert_cmpuint (run_regions (runner, regions, 3, items), ==, 2);
  check_point (&items[0], 0, 0, -5.5 + 2 * I);
  check_point (&items[0], 6, 8, 9.5 + 22 * I);
  check_point (&items[1], 0, 0, 13 + 6 * I);
  check_point (&items[1], 6, 8, 43 + 46 * I);
  for (guint i = 0; i < 2; i++)
    check_pixels (runner, i, &items[i], "", 1, "");
}

static void test_antialiased_warp (FkDevice *device, gconstpointer data)
{
  const FkRegion region = { 5, 6, 24, 18, .detail = &(FkRegionDetail){ .angle_degrees = -20 } };
  g_autoptr (Runner) runner =
      start (device, "rois:8x6,max=1,antialias=true|write:chw", "RGB 40x30", 0);
  FkItem item;

  if (runner && run_regions (runner, &region, 1, &item) == 1)
    check_pixels (runner, 0, &item, "", 3, "resize:8x6,area|");
}

/* A slight angle must not turn the item of a picture that is stored on its side. */
static void test_orientation (void)
{
  g_autoptr (FkChain) chain = fk_chain_new ("rois:8x6,max=2|write:chw", NULL);
  const FkRegion regions[] = { { 5, 6, 24, 18 },
    { 5, 6, 24, 18, .detail = &(FkRegionDetail){ .angle_degrees = 1e-7 } } };
  FkShape shape = parse_shape ("RGB 40x30");

  for (; fk_orientation_get_name (shape.orientation); shape.orientation++) {
    g_autoptr (FkKernel) kernel =
        fk_kernel_new (chain, get_portable_device (), &shape, 1, NULL, 1, NULL);
    g_autoptr (Frame) input = frame_new (&shape, TIGHT);
    FkItem items[2];

    fk_kernel_set_regions (kernel, regions, 2);
    frame_free (
        run_on (kernel, get_portable_device (), input, TIGHT, FK_MEMORY_HOST, FK_MEMORY_HOST));
    g_assert_cmpuint (fk_kernel_get_items (kernel, 0, items), ==, 2);
    for (guint i = 0; i < 9; i++)
      g_assert_cmpfloat_with_epsilon (items[1].to_source[i], items[0].to_source[i], 1e-5);
  }
}

static void test_degenerate_regions (FkDevice *device, gconstpointer data)
{
  static const double crossed[] = { 0, 0, 9, 9, 9, 0, 0, 9 },
                      flat[9] = { 1, 2, 3, 2, 4, 6, 0, 0, 1 };
  static const double vast[] = { 1e30, 0, -1e30, 0, 1e-30, 4, 1, -1, 1 };
  const FkRegion regions[] = { { .detail = &(FkRegionDetail){ .corners = crossed } },
    { .detail = &(FkRegionDetail){ .to_source = flat } },
    { .detail = &(FkRegionDetail){ .to_source = vast } },
    { 2, 2, 8, 8, .detail = &(FkRegionDetail){ .angle_degrees = NAN } },
    { G_MININT64 / 2, 0, G_MAXINT64, 5, .detail = &(FkRegionDetail){ .angle_degrees = 1e300 } } };
  g_autoptr (Runner) runner = start (device, "rois:8x6,max=4|write:chw", "NV12 40x30", 0);
  g_autoptr (GError) error = NULL;
  FkItem items[MOST_ITEMS];
  if (!runner)
    return;

  g_assert_cmpuint (run_regions (runner, regions, 5, items), >=, 2);
  g_assert_cmpint (items[0].region, ==, 2);
  check_point (&items[1], 8, 6, 10 + 10 * I);
  g_assert_false (fk_kernel_check_regions (runner->kernel, &error));
  check_refusal_message (&runner->as_case, error, "*convex*");
}

static void test_live_crops (FkDevice *device, gconstpointer data)
{
  static const char *const rows[][2] = { { "x=3,w=20", "crop:3,2,20,9" },
    { "x=10.4,w=6.7", "crop:10,2,7,9" }, { "x=-4,w=9", "crop:0,2,5,9" },
    { "x=1e9,w=-3", "crop:39,2,1,9" }, { "x=5,w=8", "crop:5,2,8,9" } };
  g_autoptr (Runner) runner =
      start (device, "crops:((1,1,8,8),(@x,2,@w,9)),size=8x9|write:chw", "NV12 40x30", 0);

  for (guint i = 0; runner && i < G_N_ELEMENTS (rows); i++) {
    g_autofree char *plain =
        g_strconcat (rows[i][1], "|resize:8x9,antialias=false|write:chw", NULL);
    FkResult result;
    g_autoptr (Frame) expected = run_plainly (plain, runner->inputs[0], NULL, &result);
    FkItem items[2];

    g_assert_true (set_params (runner->kernel, rows[i][0], NULL));
    g_assert_cmpuint (run_regions (runner, NULL, 0, items), ==, 2);
    g_assert_true (expected && item_equals (runner->outputs[0], 1, expected));
    check_point (&items[1], 0, 0, result.to_source[2] + 2 * I);
  }
}

/* The model saw a frame of 48x24 as 32x32, and its mask has half that size. */
static void test_masks_go_back (FkDevice *device, gconstpointer data)
{
  static const struct {
    const char *first, *second;
    FkInputGeometry geometry;
    const char *plain;
  } rows[] = {
    { "", "read:chw", { { 1.5, 0, 0, 0, 1.5, -12, 0, 0, 1 }, 32, 32 },
        "read:chw|crop:0,4,16,8|resize:48x24|write:chw" },
    { "flip:h|resize:32x16", "read:chw|flip:v", { { 3, 0, 0, 0, 3, 0, 0, 0, 1 }, 32, 32, 96, 48 },
        "read:chw|crop:0,0,16,8|resize:32x16|flip:h|write:chw" },
    { "", "read:chw|argmax", { { 1, 0, 10, 0, 1, 5, 0, 0, 1 } },
        "read:chw|argmax|pad:10,5,22,3|write:chw" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    const char *write = i == 2 ? "expr:in1|swizzle:r|write:chw" : "expr:in1|write:chw";
    g_autoptr (Runner) runner = runner_new (device,
        &(Setup){ write, { "RGB 48x24", "chw uchar 16x16x3 placed" }, .is_mix = TRUE,
            .input_chains = { rows[i].first, rows[i].second } },
        NULL);
    if (!runner)
      continue;
    fk_kernel_set_geometry (runner->kernel, 1, &rows[i].geometry);
    runner_run (runner);
    compare (runner, 0, rows[i].plain, runner->inputs[1], runner->outputs[0]->shape.width,
        runner->outputs[0]->shape.height);
  }
}

static void test_bad_framings_are_refused (void)
{
  static const char *const rows[][2] = {
    { "rois:4x4,align=(1,2)|write:chw", "*two or more key points*" },
    { "rois:4x4,align=((1,2,3),(4,5,6))|write:chw", "*an x and a y*" },
    { "rois:4x4,align=((1,2),(@x,5))|write:chw", "*cannot be live*" },
    { "rois:4x4,align=arcfase|write:chw", "*arcface*" },
    { "rois:4x4,align=arcface,fit=letterbox|write:chw", "*remove \"fit\"*" },
    { "rois:4x4,align=topleft,fit=widen|write:chw", "*fit=letterbox*" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++)
    check_setup_is_refused (&(Setup){ rows[i][0], { "RGB 8x6" } }, rows[i][1]);
}

void add_cutout_tests (void)
{
  add_device_test ("/cutouts/key-points", test_key_points, NULL);
  add_device_test ("/cutouts/turned-regions", test_turned_regions, NULL);
  add_device_test ("/cutouts/text-lines", test_text_lines, NULL);
  g_test_add_func ("/cutouts/used-size-follows-later-ops", test_used_size_follows_later_ops);
  add_device_test ("/cutouts/widening", test_widening, NULL);
  add_device_test ("/cutouts/antialiased-warp", test_antialiased_warp, NULL);
  g_test_add_func ("/cutouts/orientation", test_orientation);
  add_device_test ("/cutouts/degenerate-regions", test_degenerate_regions, NULL);
  add_device_test ("/cutouts/live-crops", test_live_crops, NULL);
  add_device_test ("/cutouts/masks-go-back", test_masks_go_back, NULL);
  g_test_add_func ("/cutouts/bad-framings-are-refused", test_bad_framings_are_refused);
}
