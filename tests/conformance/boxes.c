/* Tests that regions follow all geometry, and that label lists pick them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "reference/reference.h"
#include "runner.h"

#define WIDTH 120
#define HEIGHT 90

/* Returns: the box around the pixels of @frame that are brighter than @level */
static FkRect find_bright (const Frame *frame, guint level)
{
  guint low[] = { G_MAXUINT, G_MAXUINT }, high[] = { 0, 0 };

  for (guint y = 0; y < frame->shape.height; y++) {
    for (guint x = 0; x < frame->shape.width; x++) {
      for (guint axis = 0; axis < 2 && frame_get_sample (frame, 0, x, y) > level; axis++) {
        low[axis] = MIN (low[axis], axis ? y : x);
        high[axis] = MAX (high[axis], (axis ? y : x) + 1);
      }
    }
  }
  return high[0] ? (FkRect){ low[0], low[1], high[0] - low[0], high[1] - low[1] } : (FkRect){ 0 };
}

static gboolean holds (FkRect outer, FkRect inner, gint margin)
{
  return inner.width == 0 ||
      (outer.width > 0 && (gint) outer.x - margin <= (gint) inner.x &&
          (gint) outer.y - margin <= (gint) inner.y &&
          outer.x + outer.width + margin >= inner.x + inner.width &&
          outer.y + outer.height + margin >= inner.y + inner.height);
}

/* The region is painted white, so the kernel itself shows where it ends up. */
static void check_region (FkKernel *kernel, const Case *c, const FkRegion *region)
{
  g_autoptr (Frame) input = make_input (c->input, TIGHT);
  FkRect inside, box = { 0 };

  g_assert_true (clip_region (region, WIDTH, HEIGHT, &inside));
  for (guint i = 0; i < WIDTH * HEIGHT; i++) {
    gboolean is_in = i % WIDTH - inside.x < inside.width && i / WIDTH - inside.y < inside.height;
    frame_set_sample (input, 0, i % WIDTH, i / WIDTH, is_in ? 255 : 0);
  }
  g_autoptr (Frame) output =
      run_on (kernel, get_portable_device (), input, TIGHT, FK_MEMORY_HOST, FK_MEMORY_HOST);

  fk_kernel_map_region (kernel, 0, region, &box);
  if (!holds (box, find_bright (output, 140), 0) || !holds (find_bright (output, 0), box, 2)) {
    fail_case (c, "the region at %d,%d has the box %ux%u at %u,%u", (gint) region->x,
        (gint) region->y, box.width, box.height, box.x, box.y);
  }
}

static void test_boxes_hold_what_the_pixels_show (void)
{
  static const char *const chains[] = {
    "resize:70x100|flip:h|crop:5,9,60,80",
    "rotate:3",
    "flip:v|remap:'pipelines/data/swirl.npy'",
    "warp:(1,0.1,-8, -0.05,0.9,4, 0.002,0.001,1)",
    "warp:(1,0,0, 0,1,0, -0.014,0,1)|pad:20,20,0,0", /* The horizon crosses the input. */
    "undistort:100,100,60,45,-0.3,0.1,0.01,-0.02",
    "undistort:100,100,60,45,0.4",
    "undistort:50,50,60,45,-0.5", /* The lens folds back, and shows some places twice. */
    "undistort:100,90,55,48,0.3,0.1,0.01,0.02,0.05,0.1,0.2,0.1,0.05,0.03,-0.04,0.02,0.1,-0.15",
    "crop:4,6,110,80|fisheye:60,60,55,40,0.1,0.05,0.02,0.01|rotate:90|resize:64x128",
    "undistort:100,100,60,45,@k|rotate:@k*20|fisheye:90,90,60,45,@k",
  };
  static const FkRegion regions[] = { { 40, 30, 30, 25 }, { 14, 12, 20, 16 }, { -5, 50, 40, 20 },
    { 60, 20, 45, 50 }, { 0, 0, G_MAXUINT32, G_MAXUINT32 } };

  for (guint i = 0; i < G_N_ELEMENTS (chains); i++) {
    const Case c = { chains[i], "GRAY8 120x90", .params = "k=0.3" };
    g_autoptr (FkKernel) kernel = make_kernel (get_portable_device (), &c, NULL);
    for (guint r = 0; kernel && r < G_N_ELEMENTS (regions); r++)
      check_region (kernel, &c, &regions[r]);
  }
}

/* Each pixel of the input holds its own position. */
static void test_points_pass_through_lenses (void)
{
  const Case c = { "expr:x+0.5,y+0.5|resize:60x90,antialias=false|undistort:50,100,30,45,@k,0,0.02|"
                   "flip:v|write:chw",
    "GRAY8 120x90", .params = "k=-0.3" };
  g_autoptr (FkKernel) kernel = make_kernel (get_portable_device (), &c, NULL);
  g_autoptr (Frame) input = make_input (c.input, TIGHT);
  g_autoptr (Frame) output =
      run_on (kernel, get_portable_device (), input, TIGHT, FK_MEMORY_HOST, FK_MEMORY_HOST);
  g_autofree FkPointMap *map = fk_kernel_copy_point_map (kernel, 0);

  g_clear_pointer (&kernel, fk_kernel_free);
  for (guint i = 3; i < 56; i += 13) {
    double x = i + 0.5, y = i + 7.5;
    g_assert_true (fk_point_map_apply (map, &x, &y));
    g_assert_cmpfloat_with_epsilon (x, tensor_get (output, 0, i, i + 7), 1e-3);
    g_assert_cmpfloat_with_epsilon (y, tensor_get (output, 1, i, i + 7), 1e-3);
    g_assert_true (fk_point_map_apply_inverse (map, &x, &y));
    g_assert_cmpfloat_with_epsilon (x, i + 0.5, 1e-3);
    g_assert_cmpfloat_with_epsilon (y, i + 7.5, 1e-3);
  }
}

static void test_lists_of_labels (void)
{
  static const FkRegion regions[] = { { 0, 0, 1, 1, "person" }, { 1, 0, 1, 1, "car" },
    { 2, 0, 1, 1, "traffic light" }, { 3, 0, 1, 1, "(person,car)" }, { 4, 0, 1, 1, NULL } };
  static const char *const rows[][3] = {
    { "(person,car)", "xx...", "(person,car)" },
    { "[ car , 'traffic light', ]", ".xx..", "(car,'traffic light')" },
    { "(traffic light,\"person\",dog)", "x.x..", "('traffic light',person,dog)" },
    { "(car)", ".x...", "car" },
    { "'(person,car)'", "...x.", "'(person,car)'" },
  };
  static const char *const refused[] = { "()", "(a,,b)", "((a,b),c)", "(a=b)", "@who", "(a|b)" };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autofree char *text =
        g_strdup_printf ("add:1|redact:fill,type=%s|tap:a,(rois:1x1,type=%s|write:chw)|write:chw",
            rows[i][0], rows[i][0]);
    g_autoptr (Runner) runner =
        runner_new (get_portable_device (), &(Setup){ text, { "GRAY8 5x1" } }, NULL);
    g_autoptr (FkChain) chain = fk_chain_new (text, NULL);
    g_autofree char *canonical = fk_chain_print (chain);
    g_autofree char *printed = g_strconcat ("type=", rows[i][2], "|", NULL);
    FkItem items[16];
    char hidden[] = ".....", picked[] = ".....";

    fk_kernel_set_regions (runner->kernel, regions, G_N_ELEMENTS (regions));
    runner_run (runner);
    for (guint x = 0; x < 5; x++)
      hidden[x] = tensor_get (runner->outputs[0], 0, x, 0) == 0 ? 'x' : '.';
    for (guint k = fk_kernel_get_items (runner->kernel, 1, items); k-- > 0;)
      picked[items[k].region] = 'x';
    g_assert_cmpstr (hidden, ==, rows[i][1]);
    g_assert_cmpstr (picked, ==, rows[i][1]);
    g_assert_nonnull (strstr (canonical, printed));
  }
  for (guint i = 0; i < G_N_ELEMENTS (refused); i++) {
    g_autofree char *text = g_strconcat ("redact:type=", refused[i], NULL);
    check_setup_is_refused (&(Setup){ text, { "GRAY8 5x1" } }, "*give a label, or a list*");
  }
}

void add_box_tests (void)
{
  g_test_add_func ("/boxes/hold-what-the-pixels-show", test_boxes_hold_what_the_pixels_show);
  g_test_add_func ("/boxes/points-pass-through-lenses", test_points_pass_through_lenses);
  g_test_add_func ("/boxes/lists-of-labels", test_lists_of_labels);
}
