/* Tests of neighbourhood filters at the sizes where they change their method, on pictures that are
 * large enough for whole cells.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "check.h"

/* Between them they have strips of every length, strips of unknown phase, and every form of loop.
 */
static const FkSchedule schedules[] = {
  { FK_TARGET_GPU },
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
  CASE ("box:31,border=wrap", "RGB 150x41", NULL),
  CASE ("box:41x49,border=constant,fill=200|write:chw", "GRAY8 200x41", NULL),
  CASE ("box:255x1|box:1x255", "GRAY8 70x41", NULL),
  CASE ("read:ushort|box:25x17|write:chw", "GRAY16_LE 150x33", NULL),
  CASE ("mul:0.37|box:27x21|write:chw", "GRAY8 150x41", NULL),
  CASE ("mul:0.37|box:101x1|box:1x59|write:chw", "GRAY8 150x41", NULL),
  CASE ("mul:0.37|box:11x83", "GRAY8 100x150", NULL),
  CASE ("box:13x29", "NV12 160x48", NULL),
  CASE ("box:91x7", "I420 160x34", NULL),
  CASE ("erode:5", "BGRA 100x35", NULL),
  CASE ("dilate:15", "GRAY8 150x41", NULL),
  CASE ("sub:100|erode:43x45,border=reflect|write:chw", "GRAY8 200x41", NULL),
  CASE ("dilate:11x17|crop:3,5,130,33|flip:v", "RGB 150x41", NULL),
  { 0 },
};

static const Case weights[] = {
  CASE ("blur:5", "NV12 160x48", NULL),
  CASE ("blur:5", "P010_10LE 96x34", NULL),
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

void add_window_tests (void)
{
  add_device_test ("/windows/runs", test_sizes, runs);
  add_device_test ("/windows/weights", test_sizes, weights);
  add_device_test ("/windows/medians", test_sizes, medians);
  add_device_test ("/windows/order-of-nan-and-zeros-does-not-show", test_order_does_not_show, NULL);
}
