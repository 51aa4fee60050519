/* Tests of frames that are too large for the reference.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "check.h"
#include "ir/warp-stores.h"

/* The planner chooses other cells for these than for small frames, and threads share the work. */
static void test_real_sizes (FkDevice *device, gconstpointer data)
{
  static const Case cases[] = {
    CASE ("read:uchar4|cvt:float4|mul:2|write", "RGBA 1280x720", NULL),
    CASE ("read:uchar4|cvt:float4|mul:2|write", "NV12 1920x1080", NULL),
    CASE ("", "I420 1918x1079", "RGB"),
    CASE ("letterbox:640x640|div:255|write:chw", "NV12 1920x1080", NULL),
    CASE ("resize:short=256|crop:224x224|normalize:imagenet|write:chw", "NV12 1920x1080", NULL),
    CASE ("resize:1280x720,bicubic", "P010_10LE 960x540", "NV12"),
  };
  FkDevice *portable = get_portable_device ();
  const FkSchedule as_gpu = { .target = FK_TARGET_GPU };

  for (const Case *c = cases; c < cases + G_N_ELEMENTS (cases); c++) {
    g_autoptr (FkKernel) kernel = make_kernel (portable, c, NULL);
    g_autoptr (Frame) input = make_input (c->input, TIGHT);
    if (!kernel)
      continue;

    g_autoptr (Frame) output =
        run_on (kernel, portable, input, TIGHT, FK_MEMORY_HOST, FK_MEMORY_HOST);
    check_bytes (device, c, device == portable ? &as_gpu : NULL, output);
  }
}

/* Rows of whole warps, and with a last warp of few threads, for pieces of 4, 8 and 16 bytes. */
static const Case warp_stores[] = {
  CASE ("", "NV12 1024x6", "NV12_10LE40"),
  CASE ("", "NV12 1110x6", "NV12_10LE40"),
  CASE ("", "I420 1024x6", "RGB"),
  CASE ("flip:h", "RGBA 526x3", "RGBA"),
  CASE ("blur:3", "RGB 720x40", "RGB"),
  CASE ("div:255|write:hwc", "NV12 260x6", NULL),
};
static const FkSchedule wide_cells = { .target = FK_TARGET_GPU, .cell_width = 8, .threads_x = 64 };

static void test_warp_stores (FkDevice *device, gconstpointer data)
{
  FkDevice *portable = get_portable_device ();

  for (const Case *c = warp_stores; c < warp_stores + G_N_ELEMENTS (warp_stores); c++) {
    g_autoptr (FkKernel) kernel = make_kernel (portable, c, NULL);
    g_autoptr (Frame) input = make_input (c->input, TIGHT);
    g_autoptr (Frame) output =
        run_on (kernel, portable, input, TIGHT, FK_MEMORY_HOST, FK_MEMORY_HOST);
    check_bytes (device, c, &wide_cells, output);
  }
}

static void test_warp_stores_compile (void)
{
  for (const Case *c = warp_stores; c < warp_stores + G_N_ELEMENTS (warp_stores); c++) {
    g_autoptr (FkPlan) plan = make_plan (c, &wide_cells);
    g_assert_cmpuint (fk_warp_stores_survey (plan->passes->pdata[0]).n_rows, >, 0);
    compile_for_gpu (plan->passes);
  }
}

/* Each sample holds twice its own position, so each result must hold twice its source's. */
static void check_positions (FkDevice *device, const char *filter, guint in, guint out)
{
  g_autofree char *chain = g_strdup_printf ("resize:%ux2,%s", out, filter);
  g_autofree char *shape = g_strdup_printf ("P016_LE %ux2 jpeg", in);
  const Case c = CASE (chain, shape, "Y444_16LE");
  g_autoptr (FkKernel) kernel = make_kernel (device, &c, NULL);
  g_autoptr (Frame) input = make_input (shape, ALIGNED);
  if (!kernel)
    return;

  for (guint x = 0; x < in; x++) {
    frame_set_sample (input, 0, x, 0, 2 * x + 1);
    frame_set_sample (input, 0, x, 1, 2 * x + 1);
    frame_set_sample (input, 1, x / 2, 0, x / 2 * 4 + 2);
  }

  g_autoptr (Frame) output =
      run_on (kernel, device, input, ALIGNED, FK_MEMORY_HOST, FK_MEMORY_HOST);
  double scale = (double) in / out;
  /* Near the edges the window is lopsided. */
  guint margin = (guint) ceil (MAX (3, 6 / scale));
  for (guint i = 2 * margin; i < 2 * (out - margin); i++) {
    guint x = i / 2, sample = frame_get_sample (output, i % 2, x, 0);

    if (fabs (sample - (2 * x + 1) * scale) > (i % 2 ? 2.5 : 1.5)) {
      fail_case (&c, "component %u at %u is %u", i % 2, x, sample);
      return;
    }
  }
}

static void test_longest_sides (FkDevice *device, gconstpointer data)
{
  static const char *const filters[] = { "nearest", "bilinear,antialias=false", "lanczos", "area" };
  static const guint sides[][2] = { { 32767, 32768 }, { 32768, 32765 }, { 32767, 11 },
    { 23, 32768 } };

  for (guint i = 0; i < G_N_ELEMENTS (filters); i++) {
    for (guint j = 0; j < G_N_ELEMENTS (sides); j++)
      check_positions (device, filters[i], sides[j][0], sides[j][1]);
  }
}

void add_large_tests (void)
{
  add_device_test ("/large/real-sizes", test_real_sizes, NULL);
  add_device_test ("/large/warp-stores", test_warp_stores, NULL);
  g_test_add_func ("/large/warp-stores-compile", test_warp_stores_compile);
  add_device_test ("/large/longest-sides", test_longest_sides, NULL);
}
