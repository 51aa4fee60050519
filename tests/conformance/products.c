/* Tests of wide blurs: their fixed point, and the products of matrices that a GPU's warps make.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "check.h"

static const FkGpuLimits with_matrices = { .multiplies_matrices = TRUE };

typedef enum {
  ALONG_X = 1 << FK_AXIS_X,
  ALONG_Y = 1 << FK_AXIS_Y,
  ALONG_BOTH = ALONG_X | ALONG_Y,
} Axes;

/* These have one to four channels, one to six steps, every kind of border, sources that are frames,
 * tiles and turned, sides that end inside a quad, and readers that branch. */
static const struct {
  Case c;
  Axes axes;
} cases[] = {
  { CASE ("blur:51,8", "RGB 400x70", NULL), ALONG_BOTH },
  { CASE ("blur:37", "GRAY8 261x43", NULL), ALONG_BOTH },
  { CASE ("blur:75,border=replicate", "NV12 328x54", NULL), ALONG_BOTH },
  { CASE ("read:uchar4|blur:7x151,20,border=wrap", "BGRA 130x201", NULL), ALONG_Y },
  { CASE ("flip:v|blur:39,border=constant,fill=99", "BGR 200x37", NULL), ALONG_Y },
  { CASE ("median:3|blur:41,border=constant", "GRAY8 200x61", NULL), ALONG_BOTH },
  { CASE ("blur:45x77", "YUY2 200x46 interlaced", NULL), ALONG_BOTH },
  { CASE ("resize:236x50,lanczos|blur:25", "RGB 150x41", NULL), ALONG_BOTH },
  { CASE ("blur:101x89,border=reflect", "RGB 488x100", NULL), ALONG_BOTH },
  { CASE ("blur:21|overlay:'pipelines/data/logo.png',x=40", "RGB 300x66", NULL), ALONG_BOTH },
  { CASE ("blur:1x33|write:chw", "GRAY8 150x70", NULL), 0 },
  { CASE ("blur:1x33", "GRAY8 152x70", NULL), ALONG_Y },
  { CASE ("blur:255x131", "GRAY8 1080x40", NULL), ALONG_BOTH },
  { CASE ("blur:29", "P010_10LE 200x50", "NV12"), ALONG_BOTH },
  { CASE ("blur:31|resize:70x20", "RGB 280x80", NULL), ALONG_BOTH },
};

static const FkSchedule schedules[] = {
  { FK_TARGET_GPU, .tiles = FK_CHOICE_ALWAYS },
  { FK_TARGET_GPU, .tiles = FK_CHOICE_NEVER },
  { FK_TARGET_GPU, .tiles = FK_CHOICE_ALWAYS, .tile_width = 5, .tile_height = 3 },
};

static void test_same_bytes (FkDevice *device, gconstpointer data)
{
  gboolean has_products = is_gpu (device);

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    for (guint k = 0; k < G_N_ELEMENTS (schedules); k++)
      if (k == i % G_N_ELEMENTS (schedules) || (has_products && i < 3))
        check_against_cpu (device, &cases[i].c, &schedules[k]);
}

/* The warps then make their stores together, though some of their quads have no cells. */
static void test_loose_frames (FkDevice *device, gconstpointer data)
{
  static const Case odd[] = { CASE ("blur:31", "RGB 413x37", NULL),
    CASE ("blur:19", "GRAY8 301x22", NULL) };

  for (guint i = 0; i < 2 * G_N_ELEMENTS (odd); i++) {
    FkSchedule schedule = schedules[i % 2];
    schedule.loose_frames = 3;
    check_against_cpu (device, &odd[i / 2], &schedule);
  }
}

static Axes find_products (
    const Case *c, FkSchedule schedule, FkGpuLimits limits, gboolean compiles)
{
  Axes axes = 0;

  schedule.limits = limits;
  g_autoptr (FkPlan) plan = make_plan (c, &schedule);
  for (guint i = 0; i < 2 * plan->passes->len; i++) {
    gint32 axis = (gint32) i % 2;
    axes |= (guint) fk_pass_has (plan->passes->pdata[i / 2], FK_OP_PRODUCT, axis, axis) << axis;
  }
  if (compiles)
    compile_for_gpu (plan->passes);
  return axes;
}

static void test_products_follow_limits (void)
{
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    const FkSchedule *schedule = &schedules[i % G_N_ELEMENTS (schedules)];
    Axes axes = find_products (&cases[i].c, *schedule, with_matrices, i < 2);

    if (axes != cases[i].axes || find_products (&cases[i].c, *schedule, (FkGpuLimits){ 0 }, FALSE))
      fail_case (&cases[i].c, "it has products along the axes %u, and not %u", axes, cases[i].axes);
  }
}

/* These have lanes that skip their work, no bytes, too few taps, and no room for a quad. */
static void test_other_filters_have_none (void)
{
  static const Case others[] = { CASE ("redact:blur,51", "RGB 400x70", NULL),
    CASE ("mul:0.7|blur:51", "RGB 400x70", NULL), CASE ("blur:9", "RGB 400x70", NULL),
    CASE ("blur:31x1", "RGB 24x70", NULL) };

  for (guint i = 0; i < G_N_ELEMENTS (others); i++)
    g_assert_cmpuint (find_products (&others[i], schedules[0], with_matrices, FALSE), ==, 0);
}

/* The samples of the last three lie far outside the range that fixed point holds. */
static const Case fixed_point[] = {
  CASE ("blur:21", "RGB 150x35", NULL),
  CASE ("blur:33x7", "NV12 160x36", NULL),
  CASE ("blur:101x9", "GRAY8 170x20", NULL),
  CASE ("blur:255x7", "GRAY8 60x9", NULL),
  CASE ("blur:17", "NV12 96x34", "RGB"),
  CASE ("blur:19", "GRAY16_LE 70x21", "GRAY8"),
  CASE ("blur:23", "P010_10LE 96x34", "NV12"),
  CASE ("resize:140x30,lanczos|blur:19", "GRAY8 100x21", NULL),
  CASE ("blur:25,0.4", "GRAY8 100x21", NULL),
  CASE ("sub:120|mul:20|blur:21", "GRAY8 100x21", NULL),
  CASE ("blur:21,border=constant,fill=3000", "GRAY8 100x21", NULL),
  CASE ("pad:0,0,9,0,fill=-3000|blur:21", "GRAY8 100x21", NULL),
  { 0 },
};

static gboolean has_integer_sums (const char *chain)
{
  g_autoptr (FkPlan) plan =
      make_plan (&(Case) CASE (chain, "GRAY8 400x200", NULL), &(FkSchedule){ FK_TARGET_CPU });
  return fk_pass_has (plan->passes->pdata[plan->passes->len - 1], FK_OP_DOT_HALVES, 0, 0);
}

/* A resize may overshoot, which leaves the weights of the widest blurs too few bits. */
static void test_fixed_point_keeps_to_its_bounds (void)
{
  g_assert_true (has_integer_sums ("blur:255"));
  g_assert_true (has_integer_sums ("resize:300x150|erode:3|blur:21"));
  g_assert_false (has_integer_sums ("resize:300x150|blur:255"));
  g_assert_false (has_integer_sums ("blur:21|write:chw"));
  g_assert_false (has_integer_sums ("blur:21|mul:8"));
  g_assert_false (has_integer_sums ("sharpen:9|blur:21"));
}

void add_product_tests (void)
{
  add_device_test ("/products/same-bytes", test_same_bytes, NULL);
  add_device_test ("/products/loose-frames", test_loose_frames, NULL);
  g_test_add_func ("/products/follow-the-limits-of-the-gpu", test_products_follow_limits);
  g_test_add_func ("/products/other-filters-have-none", test_other_filters_have_none);
  add_cases ("/products/fixed-point", fixed_point);
  g_test_add_func (
      "/products/fixed-point-keeps-to-its-bounds", test_fixed_point_keeps_to_its_bounds);
}
