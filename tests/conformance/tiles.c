/* Tests that fused passes give the bytes of separate ones, and need less memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/rolling.h"
#include "check.h"
#include "plan/costs.h"
#include "plan/placement.h"

/* Each is large enough for several tiles along both axes, and ends in a tile that is cut short. */
static const Case cases[] = {
  CASE ("resize:151x67,lanczos", "RGB 403x131", NULL),
  CASE ("resize:202x66,bicubic|flip:hv", "NV12 404x132", NULL),
  CASE ("resize:333x150,bicubic|crop:41,17,250,99", "BGRA 130x67", "I420"),
  CASE ("resize:short=48,bicubic|crop:48x48|write:chw", "P010_10LE 400x150", NULL),
  CASE ("gamma:1.3|blur:13|transpose", "NV12 210x134", "RGB"),
  CASE ("median:3|pad:9,5,3,7,border=reflect|box:11|sobel", "GRAY8 275x93", NULL),
  CASE ("blur:9|rotate:7", "RGB 190x110", NULL),
  /* The columns that are needed of the first warp differ from strip to strip. */
  CASE ("blur:9|rotate:25|blur:7|warp:(2,0.9,-150,0,1,0)", "GRAY8 190x300", NULL),
  CASE ("tiles:96x64|resize:40x30,lanczos|write:chw,half", "RGB 200x120", NULL),
};

static const FkSchedule schedules[] = {
  { FK_TARGET_GPU, .tiles = FK_CHOICE_ALWAYS },
  { FK_TARGET_GPU, .tiles = FK_CHOICE_ALWAYS, .tile_width = 5, .tile_height = 3 },
  { FK_TARGET_CPU, .tiles = FK_CHOICE_ALWAYS, .tile_height = 1 },
};

static const FkTiling *find_tiling (const FkPlan *plan)
{
  for (guint i = 0; i < plan->passes->len; i++)
    if (((const FkPass *) plan->passes->pdata[i])->tiling)
      return ((const FkPass *) plan->passes->pdata[i])->tiling;
  return NULL;
}

static void test_same_bytes (FkDevice *device, gconstpointer data)
{
  const FkSchedule apart = { FK_TARGET_CPU, .tiles = FK_CHOICE_NEVER };
  FkDevice *portable = get_portable_device ();

  for (const Case *c = cases; c < cases + G_N_ELEMENTS (cases); c++) {
    g_autoptr (FkKernel) kernel = make_kernel (portable, c, &apart);
    g_autoptr (Frame) input = make_input (c->input, TIGHT);
    g_autoptr (Frame) expected =
        run_on (kernel, portable, input, TIGHT, FK_MEMORY_HOST, FK_MEMORY_HOST);

    for (const FkSchedule *s = schedules; s < schedules + G_N_ELEMENTS (schedules); s++) {
      /* The interpreter runs both kinds of plan, and a compiler those that are made for it. */
      if (device != portable && is_gpu (device) != (s->target == FK_TARGET_GPU))
        continue;
      g_autoptr (FkPlan) plan = make_plan (c, s);
      if (!find_tiling (plan))
        fail_case (c, "schedule %d makes no tiles", (int) (s - schedules));
      check_bytes (device, c, s, expected);
    }
  }
}

static guint count_slices (const FkPlan *plan)
{
  guint most = 0;

  for (guint i = 0; i < plan->passes->len; i++)
    most = MAX (most, ((const FkPass *) plan->passes->pdata[i])->n_slices);
  return most;
}

/* The second schedule takes frames of any alignment. */
static void check_slices (FkDevice *device, const Case *c, FkChoice tiles, guint n_schedules)
{
  for (guint loose = 0; loose < n_schedules; loose++) {
    const FkSchedule schedule = { FK_TARGET_GPU, .tiles = tiles, .slice_bytes = 60000,
      .loose_frames = 3 * loose };
    g_autoptr (FkPlan) plan = make_plan (c, &schedule);
    if (count_slices (plan) < 2)
      fail_case (c, "it has no slices");
    check_against_cpu (device, c, &schedule);
  }
}

static void test_slices (FkDevice *device, gconstpointer data)
{
  static const Case untiled[] = {
    CASE ("blur:21", "RGB 150x701", NULL),
    CASE ("dilate:41|flip:v", "NV12 210x900", NULL),
    CASE ("box:101", "GRAY8 203x1500", NULL),
    CASE ("median:3|blur:9|resize:77x431,lanczos", "I420 130x1000", "RGB"),
    CASE ("blur:9|rotate:3", "RGB 120x800", NULL),
    /* The statistic needs all rows before the filter after it can have any. */
    CASE ("blur:13|autocontrast|box:13", "GRAY8 190x900", NULL),
  };
  /* These keep scratch memory between passes that have tiles. */
  static const Case tiled[] = {
    CASE ("dilate:101", "NV12 1000x2000", NULL),
    CASE ("blur:15|box:255|blur:15|flip:v", "GRAY8 1300x1500", NULL),
  };

  if (device != get_portable_device () && !is_gpu (device)) {
    g_test_skip ("only a GPU's plans have slices");
    return;
  }
  for (guint i = 0; i < G_N_ELEMENTS (untiled); i++)
    check_slices (device, &untiled[i], FK_CHOICE_NEVER, 1 + i % 2);
  for (guint i = 0; i < G_N_ELEMENTS (tiled); i++)
    check_slices (device, &tiled[i], FK_CHOICE_AUTO, 1);
}

/* Returns: the bytes of scratch memory that @chain needs, on the CPU with one thread */
static gsize measure_scratch (const char *chain, const char *input, FkTarget target)
{
  g_autoptr (FkPlan) plan = make_plan (&(Case) CASE (chain, input, NULL), &(FkSchedule){ target });
  const FkTiling *tiling = find_tiling (plan);
  gsize bytes = 0;

  for (guint i = 0; i < plan->buffers->len; i++) {
    const FkBuffer *buffer = fk_plan_get_buffer (plan, i);
    bytes += buffer->role == FK_BUFFER_SCRATCH ? fk_buffer_lay_out (buffer, NULL, NULL) : 0;
  }
  if (!tiling || target == FK_TARGET_GPU)
    return bytes;
  FkRolling *rolling = fk_rolling_new (tiling, 1);
  bytes += fk_rolling_get_bytes (rolling);
  fk_rolling_free (rolling);
  return bytes;
}

static void check_scratch (const char *chain, const char *format, FkTarget target, double slack)
{
  g_autofree char *low_input = g_strconcat (format, " 1920x1000", NULL);
  g_autofree char *tall_input = g_strconcat (format, " 1920x4000", NULL);
  gsize low = measure_scratch (chain, low_input, target);
  gsize tall = measure_scratch (chain, tall_input, target);

  if (tall > slack * low)
    g_test_fail_printf ("%s on %s needs %zu bytes, then %zu", chain, format, low, tall);
}

/* The frame has 120 million pixels. Two buffers may each take twice the usual size, for the sake of
 * a tall halo, beside small ones. */
static void check_sliced_scratch (const char *chain, const char *format)
{
  g_autofree char *input = g_strconcat (format, " 3840x32000", NULL);
  gsize bytes = measure_scratch (chain, input, FK_TARGET_GPU);

  if (bytes > 4.5 * FK_GPU_SLICE_BYTES)
    g_test_fail_printf ("%s on %s needs %zu bytes", chain, format, bytes);
}

static void test_scratch_does_not_grow (void)
{
  static const char *const chains[] = { "resize:scale=0.37,lanczos", "resize:scale=1.5,bicubic",
    "blur:15", "blur:31|flip:v", "box:9", "box:63", "dilate:15", "median:5", "bilateral:9,30,5",
    "pixelate:8" };
  /* A GPU's shared memory is too small for these, so they run in slices there. A CPU's strip may
   * gain a row or two, since the border counts for less in a tall frame. */
  static const char *const long_chains[] = { "box:255", "dilate:41", "erode:255", "blur:101",
    "bilateral:31,30,5", "resize:scale=0.05,lanczos" };

  for (guint i = 0; i < 2 * G_N_ELEMENTS (chains); i++) {
    check_scratch (chains[i / 2], "RGB", i % 2, 1);
    check_scratch (chains[i / 2], "NV12", i % 2, 1);
  }
  for (guint i = 0; i < 2 * G_N_ELEMENTS (long_chains); i++)
    check_scratch (long_chains[i / 2], i % 2 ? "NV12" : "RGB", FK_TARGET_CPU, 1.2);
  for (guint i = 0; i < 2 * G_N_ELEMENTS (long_chains); i++)
    check_sliced_scratch (long_chains[i / 2], i % 2 ? "NV12" : "RGB");
}

/* A mirrored border makes the outer tiles need far more memory than those in the middle. */
static void test_tiles_do_not_shrink_to_nothing (void)
{
  const Case c = CASE ("dilate:15|pad:38,38,38,38,border=reflect|mul:1.2", "I420 2688x1520", NULL);
  g_autoptr (FkPlan) plan = make_plan (&c, &(FkSchedule){ FK_TARGET_GPU });

  for (guint i = 0; i < plan->passes->len; i++) {
    const FkPass *pass = plan->passes->pdata[i];
    if (pass->tiling)
      g_assert_cmpuint (2688 * 1520 / fk_pass_count_thread_blocks (pass, TRUE), >=, 512);
  }
}

void add_tile_tests (void)
{
  g_test_add_func ("/tiles/do-not-shrink-to-nothing", test_tiles_do_not_shrink_to_nothing);
  add_device_test ("/tiles/give-the-bytes-of-whole-frames", test_same_bytes, NULL);
  add_device_test ("/tiles/slices-give-the-bytes-of-whole-frames", test_slices, NULL);
  g_test_add_func ("/tiles/keep-scratch-from-growing-with-the-frame", test_scratch_does_not_grow);
}
