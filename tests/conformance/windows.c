/* Tests of neighbourhood filters at the sizes where they change their method, on pictures that are
 * large enough for whole cells.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "check.h"
#include "ir/optimise.h"
#include "ir/reroll.h"
#include "ir/tiling.h"

/* Between them they have strips of every length, strips of unknown phase, and every form of loop.
 */
static const FkSchedule schedules[] = {
  { FK_TARGET_GPU, .limits.compares_halves = TRUE },
  { FK_TARGET_CPU },
  { FK_TARGET_GPU, 2, 16, .scratch = FK_CHOICE_ALWAYS, .loops = FK_CHOICE_ALWAYS },
  { FK_TARGET_CPU, 3, 2, .scratch = FK_CHOICE_NEVER, .loops = FK_CHOICE_NEVER },
};

/* Compiling takes time, so only the interpreter tries other schedules than its own. */
static void check_schedules (FkDevice *device, const Case *c)
{
  FkDevice *portable = get_portable_device ();
  const FkSchedule plainest = { FK_TARGET_CPU, 1, 1 };
  g_autoptr (FkKernel) kernel = make_kernel (portable, c, &plainest);
  if (!kernel)
    return;

  g_autoptr (Frame) input = make_input (c->input, ALIGNED);
  g_autoptr (Frame) expected =
      run_on (kernel, portable, input, ALIGNED, FK_MEMORY_HOST, FK_MEMORY_HOST);
  if (device != portable)
    check_bytes (device, c, NULL, expected);
  for (guint i = 0; device == portable && i < G_N_ELEMENTS (schedules); i++)
    check_bytes (device, c, &schedules[i], expected);
}

static void test_sizes (FkDevice *device, gconstpointer data)
{
  for (const Case *c = data; c->chain; c++) {
    if (device == get_portable_device ())
      check_case (device, c);
    check_schedules (device, c);
  }
}

static const Case runs[] = {
  CASE ("box:3", "RGB 100x35", NULL),
  CASE ("box:7x9|write:chw", "GRAY8 150x41", NULL),
  CASE ("box:31,border=wrap", "RGB 132x19", NULL),
  CASE ("box:41x49,border=constant,fill=200|write:chw", "GRAY8 180x17", NULL),
  CASE ("box:255x1|box:1x255", "GRAY8 70x41", NULL),
  CASE ("read:ushort|box:25x17|write:chw", "GRAY16_LE 150x33", NULL),
  CASE ("mul:0.37|box:27x21|write:chw", "GRAY8 150x41", NULL),
  CASE ("mul:0.37|box:101x1|box:1x59|write:chw", "GRAY8 150x41", NULL),
  CASE ("mul:0.37|box:11x83", "GRAY8 52x90", NULL),
  CASE ("box:13x29", "NV12 160x48", NULL),
  CASE ("box:91x7", "I420 160x34", NULL),
  CASE ("erode:5", "BGRA 100x35", NULL),
  CASE ("erode:5|dilate:9x3", "GRAY8 330x35", NULL),
  CASE ("dilate:15", "GRAY8 100x25", NULL),
  CASE ("erode:51x1|erode:1x45", "RGB 230x24", NULL),
  CASE ("sub:100|erode:43x1,border=reflect|dilate:1x75|write:chw", "GRAY8 180x25", NULL),
  CASE ("dilate:7x9|crop:3,5,70,19|flip:v", "RGB 80x27", NULL),
  { 0 },
};

/* A CPU takes these from prefix sums, with each number of channels, and of planes. */
static const Case scans[] = {
  CASE ("box:33x1", "GRAY8 20x9", NULL),
  CASE ("box:35x3", "RGB 171x21", NULL),
  CASE ("read:uchar4|box:63x9,border=reflect", "RGBA 150x70", NULL),
  CASE ("box:75x11", "NV12 200x36", NULL),
  CASE ("sub:300|mul:0.25|box:41x7|write:chw", "RGB 130x19", NULL),
  CASE ("read:ushort|box:255x1|write:chw", "GRAY16_LE 300x5", NULL),
  CASE ("box:45x9|crop:50,11,60,9|flip:v", "RGB 150x30", NULL),
  CASE ("box:37x5|rotate:30", "GRAY8 110x50", NULL),
  { 0 },
};

/* A GPU slides these sums along x: in strips of 16 and of 8, and from blocks that end before, at
 * and after the end of the first window. */
static const Case slides[] = {
  CASE ("box:23x17", "RGB 180x24", NULL),
  CASE ("box:81x7", "GRAY8 400x16", NULL),
  CASE ("box:95x9,border=replicate", "RGB 336x8", NULL),
  CASE ("box:193x7", "NV12 640x16", NULL),
  CASE ("sub:100|mul:0.25|box:73x7|write:chw", "GRAY8 300x9", NULL),
  { 0 },
};

/* The reference would take seconds for these, whose sums along y do not fit 16 bits. */
static void test_sliding_floats (FkDevice *device, gconstpointer data)
{
  check_schedules (device, &(Case) CASE ("box:167x135", "I420 480x16", NULL));
  check_schedules (device, &(Case) CASE ("mul:5|box:75x71|write:chw", "GRAY8 300x9", NULL));
}

/* A CPU keeps the first op's result with margins, which have each size of pixel and kind of border.
 */
static const Case margins[] = {
  CASE ("blur:3|erode:5|dilate:5x3,border=reflect", "GRAY8 100x35", NULL),
  CASE ("median:3|blur:5|dilate:9", "RGB 100x35", NULL),
  CASE ("gray|blur:5,border=replicate|write:GRAY8", "BGRx 70x19", NULL),
  CASE ("resize:90x30|blur:21|write:chw", "RGB 130x47", NULL),
  CASE ("read:uchar4|erode:3|dilate:25x3,border=reflect101|crop:60,3,37,9", "RGBA 100x20", NULL),
  CASE ("erode:3|blur:7|crop:0,0,2,9", "GRAY8 100x20", NULL),
  CASE ("blur:3|box:7x9", "GRAY8 17x20", NULL),
  CASE ("blur:3|blur:5", "NV12 96x34", NULL),
  /* The planes of these are folded into one. */
  CASE ("blur:5|resize:90x30,bicubic", "NV12 180x60", "RGB"),
  CASE ("median:3|blur:21", "I420 150x44", "RGB"),
  { 0 },
};

static void test_scanned_batch (FkDevice *device, gconstpointer data)
{
  check_schedules (device,
      &(Case) CASE ("crops:((0,0,80,20),(20,10,80,20),(5,3,80,20)),size=80x20|box:39x3|write:chw",
          "RGB 120x40", NULL));
}

static const Case weights[] = {
  CASE ("blur:5", "NV12 160x48", NULL),
  CASE ("gray|blur:5|write:GRAY8", "RGB 150x45", NULL),
  CASE ("blur:5", "P010_10LE 96x34", NULL),
  CASE ("blur:3|write:NV12", "RGB 270x34", NULL),
  CASE ("blur:3|flip:h|write:I420", "BGRx 270x34", NULL),
  CASE ("blur:3,border=constant,fill=9", "RGB 100x35", NULL),
  CASE ("blur:9", "RGB 150x35", NULL),
  CASE ("blur:15,3", "RGB 150x35", NULL),
  CASE ("blur:5x37,border=constant,fill=31", "NV12 96x48", NULL),
  CASE ("blur:51x35,8|write:chw", "GRAY8 200x41", NULL),
  CASE ("read:uchar4|blur:21", "RGBA 150x35", NULL),
  CASE ("conv:(-2,-1,0, -1,1,1, 0,1,2)", "RGB 100x35", NULL),
  CASE ("conv:(1,0.3,0,0,2,0,-1, 0,2,0,0.7,0,0,0, 0,0,0,5,0,0,-3, 0,1,0,0,0,0,0, 4,0,0,0,1,0,0.1),"
        "size=7x5|write:chw",
      "RGB 100x35", NULL),
  CASE ("sharpen:1.5", "BGRx 100x35", NULL),
  CASE ("sobel|write:chw", "GRAY8 100x35", NULL),
  CASE ("demosaic:malvar", "rggb 100x36", NULL),
  CASE ("pixelate:16", "RGB 150x41", NULL),
  { 0 },
};

static const Case medians[] = {
  CASE ("median:3", "RGB 100x35", NULL),
  CASE ("median:5", "GRAY8 100x35", NULL),
  CASE ("median:3", "NV12 96x34", "RGB"),
  CASE ("median:5|crop:1,1,96,33", "RGB 100x35", NULL),
  CASE ("read:ushort|median:3", "GRAY16_LE 100x35", NULL),
  { 0 },
};

/* Which of two such numbers a comparison gives depends on their order, which a cell changes. */
static void test_order_does_not_show (FkDevice *device, gconstpointer data)
{
  static const char *const ops[] = { "median:3", "erode:9x11", "dilate:3" };

  for (guint i = 0; i < G_N_ELEMENTS (ops); i++) {
    g_autofree char *chain = g_strconcat ("expr:(v-128)*0*sqrt(v-40)|", ops[i], "|write:chw", NULL);
    check_schedules (device, &(Case) CASE (chain, "GRAY8 70x35", NULL));
  }
}

static double count_instructions (const FkPass *pass)
{
  const FkIr *ir = pass->fast.ir ?: pass->edge.ir;
  g_autofree double *repeats = fk_ir_count_repeats (ir);
  double count = 0;

  for (FkValue v = 1; v < ir->length; v++)
    count += ir->code[v].op == FK_OP_CONST ? 0 : repeats[v];
  return count * pass->width * pass->height /
      (pass->fast.ir ? pass->cell_width * pass->cell_height : 1);
}

/* Returns: the instructions that the cells of all phases run, for each pixel of a 1080p frame */
static double count_work (const char *chain, FkTarget target)
{
  const Case c = CASE (chain, "GRAY8 1920x1080", NULL);
  g_autoptr (FkPlan) plan = make_plan (&c, &(FkSchedule){ target });
  double total = 0;

  for (guint i = 0; i < plan->passes->len; i++) {
    const FkPass *pass = plan->passes->pdata[i];

    for (guint p = 0; p < fk_pass_count_phases (pass); p++)
      total += count_instructions (fk_pass_get_phase (pass, p));
  }
  g_test_message ("%s takes %.1f for target %u", chain, total / (1920 * 1080), target);
  return total / (1920 * 1080);
}

/* Tap by tap, the larger windows would take 17 times as many. */
static void test_runs_cost_about_the_same (void)
{
  for (FkTarget target = FK_TARGET_CPU; target <= FK_TARGET_GPU; target++) {
    g_assert_cmpfloat (count_work ("box:255", target), <, 3 * count_work ("box:15", target));
    g_assert_cmpfloat (count_work ("erode:255", target), <, 3 * count_work ("erode:15", target));
  }
  g_assert_cmpfloat (
      count_work ("box:255", FK_TARGET_CPU), <, 1.3 * count_work ("box:31", FK_TARGET_CPU));
}

/* The shortest network for one median of 25 has 174 minima and maxima. */
static void test_medians_share_and_pair (void)
{
  double on_cpu = count_work ("median:5", FK_TARGET_CPU);

  g_assert_cmpfloat (on_cpu, <, 174 * 0.6);
  g_assert_cmpfloat (count_work ("median:5", FK_TARGET_GPU), <, on_cpu * 0.6);
}

/* Lane by lane, six such rows took as long as all the others. */
static void test_bottom_rows_have_regular_loads (void)
{
  const Case c = CASE ("blur:5", "RGB 1920x1078", NULL);
  g_autoptr (FkPlan) plan = make_plan (&c, &(FkSchedule){ FK_TARGET_CPU });
  const FkPass *pass = plan->passes->pdata[0];
  g_autoptr (FkIr) bottom = fk_pass_make_bottom_body (pass);

  g_assert_cmpuint (pass->end_cell_y * pass->cell_height, <, pass->height);
  g_assert_cmpuint (fk_ir_count_loads (pass->edge.ir).gathered, >, 0);
  g_assert_cmpuint (fk_ir_count_loads (bottom).gathered, ==, 0);
}

void add_window_tests (void)
{
  g_test_add_func ("/windows/bottom-rows-have-regular-loads", test_bottom_rows_have_regular_loads);
  g_test_add_func ("/windows/runs-cost-about-the-same-at-any-size", test_runs_cost_about_the_same);
  g_test_add_func ("/windows/medians-share-rows-and-words", test_medians_share_and_pair);
  add_device_test ("/windows/runs", test_sizes, runs);
  add_device_test ("/windows/prefix-sums", test_sizes, scans);
  add_device_test ("/windows/prefix-sums-in-a-batch", test_scanned_batch, NULL);
  add_device_test ("/windows/sliding-sums", test_sizes, slides);
  add_device_test ("/windows/sliding-sums-of-floats", test_sliding_floats, NULL);
  add_device_test ("/windows/margins", test_sizes, margins);
  add_device_test ("/windows/weights", test_sizes, weights);
  add_device_test ("/windows/medians", test_sizes, medians);
  add_device_test ("/windows/order-of-nan-and-zeros-does-not-show", test_order_does_not_show, NULL);
}
