/* Tests that filters and overlays work on the planes of YUV, and change only what they are asked
 * to. SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runner.h"

#define LOGO "overlay:'pipelines/data/logo.png'"

/* Nearly all of this noise lies outside the RGB cube, so a trip through RGB would show. */
static const Case filters[] = {
  CASE ("blur:5", "NV12 38x12", NULL),
  CASE ("blur:13x7,2.5,border=wrap", "I420 37x11", NULL),
  CASE ("box:3x9,border=reflect", "P010_10LE 38x22 mpeg2", NULL),
  CASE ("box:31x3", "NV12 70x8", NULL),
  CASE ("box:3x29,border=constant,fill=(9,200,70)", "I420 10x40", NULL),
  CASE ("box:7|sharpen:0.5", "YUV9 38x22", NULL),
  CASE ("sharpen:1.5,border=constant,fill=(200,30,90)", "NV12 38x12 bt709 full", NULL),
  CASE ("conv:(1,-2,0.5,0,1,3,-1,0,-1.5),border=replicate", "Y42B 37x11", NULL),
  CASE ("conv:(0.5,0,0,0.25,0, 0,0,0,0,0, 0,0,0,0,0.25),size=5x3", "NV12 38x12", NULL),
  CASE ("sobel:x", "Y41B 40x12 mild", NULL),
  CASE ("sobel:y", "NV12 38x12 mild", NULL),
  CASE ("pixelate:4", "NV12 38x14", NULL),
  CASE ("pixelate:5", "I420 37x11", NULL),
  CASE ("blur:5", "A420 38x12", NULL),
  CASE ("read:float4|blur:5,border=constant,fill=(1,2,3,4)", "A420 38x12", NULL),
  CASE ("read:float4|conv:(0.5)", "I420 38x12", "AYUV"),
  CASE ("blur:3", "NV12 1x1", NULL),
  CASE ("blur:5", "NV12 38x12", "Y444"),
  CASE ("blur:5", "Y444 38x12", "I420_10LE"),
  CASE ("blur:5", "NV12 38x12", "GRAY8"),
  CASE ("crop:3,1,30,9|sharpen", "NV12 38x12", NULL),
  CASE ("blur:3|balance:hue=0.2|sharpen|flip:h", "NV12 38x12", NULL),
  { 0 },
};

/* Where the picture comes to be RGB, it is so for the filter too, whose results are not clamped. */
static const Case filters_in_rgb[] = {
  CASE ("conv:(-1,0,1),size=3x1|resize:19x6|abs", "Y444 38x12", NULL),
  CASE ("sharpen:2|crop:2,2,30,8|write:chw", "NV12 38x12", NULL),
  CASE ("blur:5", "NV12 38x12 bt601", "NV12 bt709"),
  CASE ("sharpen:(0,0.5,2)", "NV12 38x12", NULL),
  CASE ("sobel", "NV12 38x12", NULL),
  { 0 },
};

static const Case overlays[] = {
  CASE (LOGO ",x=4,y=2", "I420 60x40 jpeg", NULL),
  CASE (LOGO ",x=5,y=3,opacity=0.7", "NV12 61x39 mpeg2 bt709", NULL),
  CASE (LOGO ",x=-7,y=21", "P010_10LE 60x40 cosited", NULL),
  CASE (LOGO ",x=5,y=3", "NV12 60x40 interlaced", NULL),
  CASE (LOGO ",x=5,y=3", "A420 60x40", NULL),
  CASE (LOGO ",x=5,y=3", "Y41B 60x40", "YUY2"),
  CASE ("crop:1,1,50,30|" LOGO ",x=5,y=3", "NV12 60x40", NULL),
  CASE ("chromakey:(0,255,0),0.3,0.2", "I420 38x12", "A420"),
  CASE ("chromakey:(0,255,0),0.3,0.2|chromakey:(255,0,0),0.2", "AYUV 38x12", NULL),
  { 0 },
};

static void test_live_values_reach_chroma (FkDevice *device, gconstpointer data)
{
  static const char *const pairs[][2] = { { "blur:9,@a", "blur:9,1.5" },
    { "sharpen:@a", "sharpen:1.5" },
    { "conv:(@a,0,-0.5),size=3x1,border=constant,fill=(@a*100,0,9)",
        "conv:(1.5,0,-0.5),size=3x1,border=constant,fill=(150,0,9)" } };

  for (guint i = 0; i < G_N_ELEMENTS (pairs); i++) {
    g_autoptr (Runner) runner =
        runner_new (device, &(Setup){ pairs[i][0], { "NV12 38x12" } }, NULL);
    g_autoptr (Frame) want = run_plainly (pairs[i][1], runner->inputs[0], NULL, NULL);

    g_assert_true (set_params (runner->kernel, "a=1.5", NULL));
    runner_run (runner);
    for (guint k = 0; k < 3 * 19 * 6; k++) {
      guint c = k % 3, x = k / 3 % 19, y = k / 3 / 19;
      g_assert_cmpfloat_with_epsilon ((double) frame_get_sample (runner->outputs[0], c, x, y),
          frame_get_sample (want, c, x, y), 1.5);
    }
  }
}

/* Returns: whether a pixel that this sample stands for lies in @area */
static gboolean touches (const FkShape *shape, guint c, guint x, guint y, const FkRect *area)
{
  guint across = format_get_step_x (shape->format, c), down = format_get_step_y (shape->format, c);
  guint n_fields = shape->interlaced ? 2 : 1;
  gboolean has_row = FALSE;

  for (guint k = 0; k < down; k++)
    has_row |= (y / n_fields * down + k) * n_fields + y % n_fields - area->y < area->height;
  return has_row && (x + 1) * across > area->x && x * across < area->x + area->width;
}

/* Returns: how many samples inside @area have changed, after checking that no other has */
static guint count_changes (const Runner *runner, const FkRect *area, guint n_components)
{
  const FkShape *shape = &runner->inputs[0]->shape;
  guint count = 0;

  for (guint c = 0; c < n_components; c++) {
    guint columns = (shape->width - 1) / format_get_step_x (shape->format, c) + 1;
    guint rows = (shape->height - 1) / format_get_step_y (shape->format, c) + 1;

    for (guint i = 0; shape->format->components[c].depth > 0 && i < columns * rows; i++) {
      guint x = i % columns, y = i / columns;
      guint before = frame_get_sample (runner->inputs[0], c, x, y);
      guint after = frame_get_sample (runner->outputs[0], c, x, y);

      if (before != after && !touches (shape, c, x, y, area)) {
        fail_case (
            &runner->as_case, "component %u at %u,%u was %u, and is %u", c, x, y, before, after);
        return count;
      }
      count += before != after;
    }
  }
  return count;
}

static void check_area (
    const char *chain, const char *shape, const FkRect *area, guint n_components)
{
  g_autoptr (Runner) runner =
      runner_new (get_portable_device (), &(Setup){ chain, { shape }, { shape } }, NULL);
  if (!runner)
    return;

  fk_kernel_set_regions (
      runner->kernel, &(FkRegion){ area->x, area->y, area->width, area->height }, 1);
  runner_run (runner);
  if (count_changes (runner, area, n_components) == 0 && area->width > 0)
    fail_case (&runner->as_case, "nothing has changed");
}

static void test_samples_outside_stay (void)
{
  static const FkRect nothing, corner = { 13, 9, 11, 7 }, region = { 5, 3, 9, 6 };
  const FkFormat *format;

  for (guint i = 0; (format = fk_format_get (i)); i++) {
    g_autofree char *shape =
        g_strconcat (format->name, " 24x16", (i + get_seed (0)) % 2 ? " interlaced" : "", NULL);
    if (format->model == FK_MODEL_BAYER)
      continue;

    guint n_components = format->has_alpha ? 4 : 3;
    check_area (LOGO ",x=13,y=9", shape, &corner, n_components);
    check_area (
        i % 3 ? "redact:pixelate,size=4" : "redact:blur,size=2", shape, &region, n_components);
    check_area ("sharpen:0|pixelate:1|conv:(0,0,0,0,1,0,0,0,0)", shape, &nothing, n_components);
    if (format->has_alpha)
      check_area ("chromakey:(0,255,0),0.3", shape, &nothing, 3);
  }
}

static void test_headroom_stays (void)
{
  static const char *const shapes[] = { "RGB 24x16 limited", "GRAY8 24x16 limited",
    "GRAY16_LE 24x16 limited", "RGBA64_LE 24x16 limited" };

  for (guint i = 0; i < G_N_ELEMENTS (shapes); i++) {
    check_area (LOGO ",x=13,y=9", shapes[i], &(FkRect){ 13, 9, 11, 7 }, 4);
    check_area ("redact:fill", shapes[i], &(FkRect){ 5, 3, 9, 6 }, 4);
  }
}

void add_plane_tests (void)
{
  add_cases ("/planes/filters", filters);
  add_cases ("/planes/filters-in-rgb", filters_in_rgb);
  add_cases ("/planes/overlays", overlays);
  add_device_test ("/planes/live-values-reach-chroma", test_live_values_reach_chroma, NULL);
  g_test_add_func ("/planes/samples-outside-stay", test_samples_outside_stay);
  g_test_add_func ("/planes/headroom-stays", test_headroom_stays);
}
