/* Tests that `redact` covers the regions and changes nothing else.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdlib.h>

#include "runner.h"

/* Each op, and a plain chain that does the same to the whole frame. */
static const char *const methods[][2] = {
  { "redact", "pixelate:16" },
  { "redact:pixelate,size=3", "pixelate:3" },
  { "redact:blur,size=4", "blur:9,2" },
  { "redact:fill", "expr:0,0,0" },
  { "redact:fill,fill=(200,100,50)", "expr:200,100,50" },
};

/* Returns: for each pixel, whether a region has it that is labelled @label, or any for NULL */
static guint8 *draw_mask (
    const FkShape *shape, const FkRegion *regions, guint count, const char *label)
{
  guint8 *mask = g_malloc0 ((gsize) shape->width * shape->height);
  FkRect r;

  for (guint i = 0; i < count; i++) {
    if ((label && g_strcmp0 (label, regions[i].label) != 0) ||
        !clip_region (&regions[i], shape->width, shape->height, &r))
      continue;
    for (guint k = 0; k < r.width * r.height; k++)
      mask[(r.y + k / r.width) * shape->width + r.x + k % r.width] = 1;
  }
  return mask;
}

/* Returns: whether @mask has any pixel that this sample stands for */
static gboolean is_masked (const FkShape *shape, const guint8 *mask, guint c, guint x, guint y)
{
  guint step_x = format_get_step_x (shape->format, c),
        step_y = format_get_step_y (shape->format, c);
  gboolean has_any = FALSE;

  for (guint row = y * step_y; row < MIN ((y + 1) * step_y, shape->height); row++)
    for (guint column = x * step_x; column < MIN ((x + 1) * step_x, shape->width); column++)
      has_any |= mask[row * shape->width + column];
  return has_any;
}

/* Alpha stays as it is. */
static void check_samples (const Runner *runner, const guint8 *mask, const Frame *cover)
{
  const FkShape *shape = &runner->inputs[0]->shape;

  for (guint c = 0; c < 4; c++) {
    guint columns = (shape->width - 1) / format_get_step_x (shape->format, c) + 1;
    guint rows = (shape->height - 1) / format_get_step_y (shape->format, c) + 1;

    for (guint i = 0; shape->format->components[c].depth > 0 && i < columns * rows; i++) {
      guint x = i % columns, y = i / columns;
      gboolean is_covered = c < 3 && is_masked (shape, mask, c, x, y);
      gint got = (gint) frame_get_sample (runner->outputs[0], c, x, y);
      gint want = (gint) frame_get_sample (is_covered ? cover : runner->inputs[0], c, x, y);

      if (abs (got - want) > is_covered) {
        fail_case (&runner->as_case, "component %u at %u,%u, %s the regions, is %d, not %d", c, x,
            y, is_covered ? "in" : "outside", got, want);
        return;
      }
    }
  }
}

static void check_regions (
    Runner *runner, const char *cover_chain, const FkRegion *regions, guint count)
{
  const Frame *input = runner->inputs[0];
  g_autoptr (Frame) cover = run_plainly (cover_chain, input, input->shape.format->name, NULL);
  g_autofree guint8 *mask = draw_mask (&input->shape, regions, count, NULL);

  g_assert_cmpuint (fk_kernel_set_regions (runner->kernel, regions, count), ==, 1);
  runner_run (runner);
  if (cover)
    check_samples (runner, mask, cover);
}

static void test_covers_match_the_reference (void)
{
  for (guint i = 0; i < G_N_ELEMENTS (methods); i++)
    check_case (get_portable_device (), &(Case) CASE (methods[i][1], "RGB 41x23", NULL));
}

static void test_only_the_regions_change (FkDevice *device, gconstpointer data)
{
  for (guint round = 0; round < count_rounds (is_compiled (device) ? 15 : 100); round++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (round));
    const char *const *method = methods[get_seed (round) % G_N_ELEMENTS (methods)];
    guint width = 1 + g_rand_int (random) % 70, height = 1 + g_rand_int (random) % 40;
    const char *format = DRAW (random, "NV12 jpeg", "NV12 mpeg2 bt709", "I420 cosited full",
        "P010_10LE top", "YUY2", "Y444", "Y41B", "A420", "RGB", "BGRA", "GBR_10LE", "v210");
    g_autofree char *input = g_strdup_printf ("%s %ux%u", format, width, height);
    FkSchedule schedule = draw_any_schedule (random, device);
    g_autoptr (Runner) runner =
        runner_new (device, &(Setup){ method[0], { input }, { format } }, &schedule);
    FkRegion regions[4];

    for (guint frame = 0; runner && frame < 3; frame++) {
      guint count = g_rand_int (random) % (G_N_ELEMENTS (regions) + 1);
      for (guint i = 0; i < count; i++)
        regions[i] = draw_region (random, width, height);
      check_regions (runner, method[1], regions, count);
    }
    if (g_test_failed ()) {
      g_test_message ("FK_TEST_SEED=%u starts with this chain", get_seed (round));
      return;
    }
  }
}

/* Returns: how many samples of @got differ from @input. Each of those must be that of @cover. */
static guint count_covered (const Runner *runner, const Frame *cover)
{
  const Frame *input = runner->inputs[0], *got = runner->outputs[0];
  const FkShape *shape = &input->shape;
  guint count = 0;

  for (guint c = 0; c < 3; c++) {
    guint columns = shape->width / format_get_step_x (shape->format, c);
    guint rows = shape->height / format_get_step_y (shape->format, c);

    for (guint i = 0; i < columns * rows && !g_test_failed (); i++) {
      guint x = i % columns, y = i / columns, sample = frame_get_sample (got, c, x, y);
      if (sample == frame_get_sample (input, c, x, y))
        continue;
      if (sample != frame_get_sample (cover, c, x, y))
        fail_case (&runner->as_case, "component %u at %u,%u is not the blur's", c, x, y);
      count++;
    }
  }
  return count;
}

/* A blur is skipped far from the regions, which these frames are large enough for. */
static void test_blur_of_small_regions (FkDevice *device, gconstpointer data)
{
  static const char *const formats[] = { "NV12", "RGB", "I420 interlaced", "YUV9", "BGRA" };

  for (guint round = 0; round < count_rounds (G_N_ELEMENTS (formats)); round++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (round));
    g_auto (GStrv) words = g_strsplit (formats[round % G_N_ELEMENTS (formats)], " ", 2);
    g_autofree char *input = g_strdup_printf ("%s 448x272 %s", words[0], words[1] ?: "");
    const FkSchedule schedule = { .target = is_gpu (device) || round % 3 == 0 ? FK_TARGET_GPU
                                                                              : FK_TARGET_CPU };
    g_autoptr (Runner) runner = runner_new (device,
        &(Setup){ round % 2 ? "redact:blur,size=48" : "redact:blur", { g_strstrip (input) },
            { words[0] } },
        &schedule);
    g_autoptr (Frame) cover = runner
        ? run_plainly (round % 2 ? "blur:97,24" : "blur:33,8", runner->inputs[0], words[0], NULL)
        : NULL;

    for (guint frame = 0; cover && frame < 4; frame++) {
      const FkRegion region = { g_rand_int (random) % 420, g_rand_int (random) % 250, 20, 20 };
      fk_kernel_set_regions (runner->kernel, &region, 1);
      runner_run (runner);
      g_assert_cmpuint (count_covered (runner, cover), >, 350);
    }
  }
}

static void test_thousands_of_regions (FkDevice *device, gconstpointer data)
{
  enum {
    COUNT = 6000
  };
  g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (0));
  g_autofree FkRegion *regions = g_new (FkRegion, COUNT);
  g_autoptr (Runner) runner =
      runner_new (device, &(Setup){ methods[1][0], { "NV12 320x200" } }, NULL);

  for (guint i = 0; i < COUNT; i++) {
    regions[i] = draw_region (random, 320, 200);
    regions[i].width %= 7;
    regions[i].height %= 7;
  }
  /* More on one spot than a byte can count. */
  for (guint i = 1; i < 512; i++)
    regions[i] = regions[0] = (FkRegion){ 10, 10, 30, 20 };
  for (guint count = 1; runner && count <= COUNT; count = count == 1 ? COUNT / 2 : 2 * count)
    check_regions (runner, methods[1][1], regions, count);
}

static void test_each_op_takes_its_own_regions (FkDevice *device, gconstpointer data)
{
  static const FkRegion regions[] = { { 2, 2, 10, 9, "face" }, { 8, 6, 12, 4, "plate" },
    { 20, 12, 4, 4, "dog" }, { 24, 2, 3, 3, NULL } };
  static const FkRegion expanded = { 2, 4, 24, 8 };
  g_autoptr (Runner) runner = runner_new (device,
      &(Setup){ "redact:fill,fill=9,type=face|invert|redact:fill,fill=77,type=plate,expand=@e",
          { "GRAY8 30x18" } },
      NULL);
  if (!runner)
    return;

  const FkShape *shape = &runner->inputs[0]->shape;
  g_autofree guint8 *faces = draw_mask (shape, regions, G_N_ELEMENTS (regions), "face");
  g_autofree guint8 *plates = draw_mask (shape, &expanded, 1, NULL);
  g_assert_true (set_params (runner->kernel, "e=2", NULL));
  fk_kernel_set_regions (runner->kernel, regions, G_N_ELEMENTS (regions));
  runner_run (runner);
  for (guint i = 0; i < 30 * 18 && !g_test_failed (); i++) {
    guint first = faces[i] ? 9 : frame_get_sample (runner->inputs[0], 0, i % 30, i / 30);
    g_assert_cmpuint (
        frame_get_sample (runner->outputs[0], 0, i % 30, i / 30), ==, plates[i] ? 77 : 255 - first);
  }
}

/* In RGB, a fill of whole numbers is an expression of the position. */
static void test_ops_after (FkDevice *device, gconstpointer data)
{
  static const char *const afters[] = { "resize:13x9,lanczos", "crop:3,1,20,9|rotate:90|write:NV12",
    "blur:5|write:chw", "letterbox:16x16,fill=114|div:255|write:hwc" };

  for (guint i = 0; i < G_N_ELEMENTS (afters); i++) {
    g_autofree char *chain = g_strconcat ("redact:fill,fill=40|", afters[i], NULL);
    g_autofree char *plain =
        g_strconcat ("expr:x>=5 and x<14 and y>=3 and y<9 ? 40 : v|", afters[i], NULL);
    g_autoptr (Runner) runner = runner_new (device, &(Setup){ chain, { "BGRA 30x18" } }, NULL);
    g_autoptr (Frame) expected = runner ? run_plainly (plain, runner->inputs[0], NULL, NULL) : NULL;
    if (!expected)
      continue;

    fk_kernel_set_regions (runner->kernel, &(FkRegion){ 5, 3, 9, 6 }, 1);
    runner_run (runner);
    if (!frame_has_same_rows (runner->outputs[0], expected))
      fail_case (&runner->as_case, "the bytes are not those of \"%s\"", plain);
  }
}

void add_redact_tests (void)
{
  g_test_add_func ("/redact/covers-match-the-reference", test_covers_match_the_reference);
  add_device_test ("/redact/only-the-regions-change", test_only_the_regions_change, NULL);
  add_device_test ("/redact/blur-of-small-regions", test_blur_of_small_regions, NULL);
  add_device_test ("/redact/thousands-of-regions", test_thousands_of_regions, NULL);
  add_device_test ("/redact/each-op-takes-its-own", test_each_op_takes_its_own_regions, NULL);
  add_device_test ("/redact/ops-after", test_ops_after, NULL);
}
