/* Tests that each item of `rois`, `crops` and `tiles` is what a plain chain makes of its place.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "runner.h"

#define MOST_REGIONS 7

/* The plain chain for an item is @before, a crop, and @after. */
typedef struct {
  const char *before, *after;
} Plain;

static void check_item (
    const Runner *runner, const Plain *plain, guint index, const FkItem *item, const FkRect *r)
{
  g_autofree char *chain = g_strdup_printf (
      "%scrop:%u,%u,%u,%u|%s", plain->before, r->x, r->y, r->width, r->height, plain->after);
  FkResult result;
  g_autoptr (Frame) expected = run_plainly (chain, runner->inputs[0], NULL, &result);
  if (!expected)
    return;

  if (!item_equals (runner->outputs[0], index, expected))
    fail_case (&runner->as_case, "item %u has other bytes than \"%s\"", index, chain);
  for (guint i = 0; i < 9; i++) {
    if (!(fabs (item->to_source[i] - result.to_source[i]) < 1e-9)) {
      fail_case (&runner->as_case, "to_source[%u] is %g, but %g for \"%s\"", i, item->to_source[i],
          result.to_source[i], chain);
      return;
    }
  }
}

/* Makes one run, whose valid items must be those of @rectangles and come from @indices. */
static void check_batch (
    Runner *runner, const Plain *plain, const FkRect *rectangles, const gint *indices, guint count)
{
  guint n_items = fk_kernel_get_result (runner->kernel, 0)->shape.items;
  g_autofree FkItem *items = g_new (FkItem, n_items);

  runner_run (runner);
  guint n_valid = fk_kernel_get_items (runner->kernel, 0, items);
  if (n_valid != count || (count > 0 && !runner->outputs[0])) {
    fail_case (&runner->as_case, "there are %u items, not %u", n_valid, count);
    return;
  }
  for (guint i = 0; i < count; i++) {
    g_assert_cmpint (items[i].region, ==, indices ? indices[i] : (gint) i);
    g_assert_cmpuint (items[i].age, ==, 0);
    check_item (runner, plain, i, &items[i], &rectangles[i]);
  }
  for (guint i = count; runner->outputs[0] && i < n_items; i++)
    if (!item_equals (runner->outputs[0], i, NULL))
      fail_case (&runner->as_case, "item %u is not valid, and not zero", i);
}

static void check_frame (Runner *runner, const Plain *plain, const FkRegion *regions,
    guint n_regions, const FkRect *rectangles, const gint *indices, guint count)
{
  guint most = fk_kernel_get_result (runner->kernel, 0)->shape.items;
  guint n_runs = MAX ((count + most - 1) / most, 1);

  g_assert_cmpuint (fk_kernel_set_regions (runner->kernel, regions, n_regions), ==, n_runs);
  for (guint first = 0; first < n_runs * most; first += most)
    check_batch (runner, plain, rectangles + first, indices + first, MIN (count - first, most));
}

typedef struct {
  GRand *random;
  FkDevice *device;
  const char *input, *before, *after;
  guint width, height;
} Round;

static Runner *start (const Round *round, const char *op)
{
  g_autofree char *chain = g_strconcat (round->before, op, "|", round->after, NULL);
  FkSchedule schedule = draw_any_schedule (round->random, round->device);

  return runner_new (round->device, &(Setup){ chain, { round->input } }, &schedule);
}

/* Returns: the arguments that `rois` and `crops` share. @after gets the plain ops that follow. */
static char *draw_resampling (const Round *round, FkRegion *same_size, char **after)
{
  const char *filter = DRAW (round->random, "nearest", "nearest-floor", "bilinear", "bilinear",
      "bicubic", "lanczos", "area");
  const char *antialias = DRAW (round->random, "false", "true");
  gboolean is_boxed = g_rand_int_range (round->random, 0, 3) == 0;
  gint width = g_rand_int_range (round->random, 1, 26);
  gint height = g_rand_int_range (round->random, 1, 14);

  *same_size = (FkRegion){ 1, 3, width, height };
  *after = g_strdup_printf ("%s:%dx%d,%s,antialias=%s|%s", is_boxed ? "letterbox" : "resize", width,
      height, filter, antialias, round->after);
  return g_strdup_printf ("size=%dx%d,filter=%s,antialias=%s,fit=%s", width, height, filter,
      antialias, is_boxed ? "letterbox" : "stretch");
}

static void try_rois (const Round *round)
{
  FkRegion regions[MOST_REGIONS], same_size;
  g_autofree char *after = NULL, *arguments = draw_resampling (round, &same_size, &after);
  g_autofree char *op = g_strdup_printf (
      "rois:%s,%s", arguments, DRAW (round->random, "max=1", "max=3", "max=4,empty=zeros"));
  g_autoptr (Runner) runner = start (round, op);

  for (guint frame = 0; runner && frame < 2; frame++) {
    guint n_regions = g_rand_int (round->random) % (MOST_REGIONS + 1), count = 0;
    FkRect rectangles[MOST_REGIONS];
    gint indices[MOST_REGIONS];

    for (guint i = 0; i < n_regions; i++) {
      regions[i] = i == 3 ? same_size : draw_region (round->random, round->width, round->height);
      indices[count] = (gint) i;
      count += clip_region (&regions[i], round->width, round->height, &rectangles[count]);
    }
    check_frame (
        runner, &(Plain){ round->before, after }, regions, n_regions, rectangles, indices, count);
  }
}

static void try_crops (const Round *round)
{
  FkRegion region;
  FkRect rectangles[4];
  g_autofree char *after = NULL, *arguments = draw_resampling (round, &region, &after);
  g_autoptr (GString) op = g_string_new ("crops:(");
  guint count = 1 + g_rand_int (round->random) % G_N_ELEMENTS (rectangles);

  for (guint i = 0; i < count; region = draw_region (round->random, round->width, round->height)) {
    if (clip_region (&region, round->width, round->height, &rectangles[i])) {
      g_string_append_printf (op, "(%d,%d,%d,%d),", (gint) region.x, (gint) region.y,
          (gint) region.width, (gint) region.height);
      i++;
    }
  }
  g_string_append_printf (op, "),%s", arguments);
  g_autoptr (Runner) runner = start (round, op->str);
  if (runner)
    check_batch (runner, &(Plain){ round->before, after }, rectangles, NULL, count);
}

static void try_tiles (const Round *round)
{
  guint width = round->width - g_rand_int (round->random) % round->width * 2 / 3;
  guint height = round->height - g_rand_int (round->random) % round->height * 2 / 3;
  guint overlap = g_rand_int (round->random) % MIN (width, height) / 2;
  g_autofree char *op = g_strdup_printf ("tiles:%ux%u,overlap=%u", width, height, overlap);
  g_autoptr (GArray) tiles = g_array_new (FALSE, FALSE, sizeof (FkRect));

  for (guint y = 0, bottom = 0; bottom < round->height; bottom = y + height, y = bottom - overlap) {
    for (guint x = 0, right = 0; right < round->width; right = x + width, x = right - overlap) {
      FkRect tile = { MIN (x, round->width - width), MIN (y, round->height - height), width,
        height };
      g_array_append_val (tiles, tile);
    }
  }
  g_autoptr (Runner) runner = start (round, op);
  if (runner)
    check_batch (runner, &(Plain){ round->before, round->after }, (FkRect *) (gpointer) tiles->data,
        NULL, tiles->len);
}

static char *draw_input (Round *round)
{
  GRand *random = round->random;
  guint n_formats = 1;

  while (fk_format_get (n_formats))
    n_formats++;
  const FkFormat *format =
      fk_format_get (g_rand_int (random) % (g_rand_boolean (random) ? n_formats : 16));
  GString *words = g_string_new (format->name);
  if (format->model == FK_MODEL_YUV) {
    g_string_append (words, DRAW (random, " bt601", " bt709", " full"));
    g_string_append (words, DRAW (random, " jpeg", " mpeg2", " cosited", " top"));
  }
  g_string_append (words, DRAW (random, "", "", "", "", " par=4/3"));

  /* A plain crop would come before the mosaic is resolved, and lose the samples beside it. */
  round->before = format->model == FK_MODEL_BAYER
      ? "demosaic|"
      : DRAW (random, "", "", "", "", "mul:1.1|", "read:chroma=nearest|", "blur:3|", "gray|",
            "read:uchar4|");

  round->width = 2 + g_rand_int (random) % 70;
  round->height = 2 + g_rand_int (random) % 40;
  if (format->model != FK_MODEL_YUV && g_rand_int_range (random, 0, 4) == 0)
    g_string_append_printf (words, " %ux%u window=3,1,%u,%u", round->width + 5, round->height + 4,
        round->width, round->height);
  else
    g_string_append_printf (words, " %ux%u", round->width, round->height);
  return g_string_free (words, FALSE);
}

static void test_items_equal_plain_chains (FkDevice *device, gconstpointer data)
{
  void (*const tries[]) (const Round *) = { try_rois, try_crops, try_rois, try_tiles };

  for (guint i = 0; i < count_chains (is_compiled (device) ? 32 : 200); i++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (i));
    Round round = { random, device };
    g_autofree char *input = draw_input (&round);
    const char *ops = DRAW (random, "", "", "", "add:1|", "div:255|", "abs|flip:h|",
        "abs|transpose|", "blur:3|", "add:1|resize:7x5,bicubic|", "pad:1,2,0,1,fill=9|",
        "invert|rotate:17|", "expr:v+x*y|", "gray|", "pixelate:3|", "cvt:float4|swizzle:abr|",
        "median:3|sobel|", "pad:multiple=8,border=wrap|");
    g_autofree char *after = g_strconcat (ops,
        DRAW (random, "write:chw", "write:chw", "write:hwc", "write:hwc,uchar", "write:chw,half"),
        NULL);

    round.input = input;
    round.after = after;
    tries[get_seed (i) % G_N_ELEMENTS (tries)](&round);
    if (g_test_failed ()) {
      g_test_message ("FK_TEST_SEED=%u starts with this chain", get_seed (i));
      return;
    }
  }
}

static void test_odd_regions (FkDevice *device, gconstpointer data)
{
  static const FkRegion regions[] = { { 2, 2, 0, 5 }, { 9, 9, -4, -4 }, { 40, 0, 5, 5 },
    { -5, 0, 5, 5 }, { G_MAXINT64, G_MAXINT64, G_MAXINT64, G_MAXINT64 },
    { G_MININT64, G_MININT64, G_MAXINT64, G_MAXINT64 },
    { G_MININT64, G_MININT64, G_MININT64, G_MININT64 }, { 3, 4, G_MAXINT64, G_MAXINT64 },
    { -G_MAXINT64 + 10, -G_MAXINT64 + 7, G_MAXINT64, G_MAXINT64 },
    { G_MININT32, G_MININT32, G_MAXUINT32, G_MAXUINT32 }, { 39, 29, G_MAXUINT32, 1 } };
  static const FkRect rectangles[] = { { 3, 4, 37, 26 }, { 0, 0, 10, 7 }, { 0, 0, 40, 30 },
    { 39, 29, 1, 1 } };
  const Plain plain = { "", "resize:8x6,antialias=false|add:1|write:chw" };
  g_autoptr (Runner) runner =
      runner_new (device, &(Setup){ "rois:8x6,max=3|add:1|write:chw", { "NV12 40x30" } }, NULL);
  if (!runner)
    return;

  g_assert_false (fk_kernel_will_write (runner->kernel, 0));
  check_frame (runner, &plain, regions, G_N_ELEMENTS (regions), rectangles,
      (const gint[]){ 7, 8, 9, 10 }, 4);
  g_assert_cmpuint (fk_kernel_set_regions (runner->kernel, regions, 7), ==, 1);
  g_assert_cmpuint (runner_run (runner), ==, 0);
  g_assert_null (runner->outputs[0]);
}

static void test_type_and_expand (FkDevice *device, gconstpointer data)
{
  static const FkRegion regions[] = { { 10, 10, 8, 4, "car" }, { 1, 1, 5, 5, "face" },
    { 1, 1, 5, 5, NULL }, { 0, 22, 4, 8, "car" }, { 1, 1, 5, 5, "cars" }, { 40, 4, 8, 4, "car" },
    { 5, 5, 0, 4, "car" } };
  static const FkRect rectangles[] = { { 8, 9, 12, 6 }, { 0, 20, 5, 10 }, { 38, 3, 2, 6 } };
  static const gint indices[] = { 0, 3, 5 };
  const Plain plain = { "", "resize:8x6,antialias=false|invert|write:hwc" };
  g_autoptr (Runner) runner = runner_new (device,
      &(Setup){ "rois:8x6,type=car,expand=1.5,empty=zeros|invert|write:hwc",
          { "NV12 46x34 window=3,1,40,30" } },
      NULL);
  if (!runner)
    return;

  g_assert_cmpuint (fk_kernel_get_result (runner->kernel, 0)->shape.items, ==, 16);
  check_frame (runner, &plain, regions, G_N_ELEMENTS (regions), rectangles, indices, 3);
  check_frame (runner, &plain, &regions[1], 2, rectangles, indices, 0);
  g_assert_nonnull (runner->outputs[0]);
}

static void test_live_expand (FkDevice *device, gconstpointer data)
{
  static const FkRegion region = { 10, 10, 8, 4 };
  static const struct {
    const char *params;
    FkRect rectangle;
  } rows[] = { { "e=0.75", { 8, 9, 12, 6 } }, { "e=0.5", { 10, 10, 8, 4 } },
    { "e=1e9", { 0, 0, 40, 30 } } };
  const Plain plain = { "", "resize:8x6,antialias=false|write:hwc" };
  g_autoptr (Runner) runner =
      runner_new (device, &(Setup){ "rois:8x6,expand=2*@e|write:hwc", { "RGB 40x30" } }, NULL);

  for (guint i = 0; runner && i < G_N_ELEMENTS (rows); i++) {
    g_assert_true (set_params (runner->kernel, rows[i].params, NULL));
    check_frame (runner, &plain, &region, 1, &rows[i].rectangle, &(gint){ 0 }, 1);
  }
}

/* Rounding in the kernel's search for each window shows only far from the origin. */
static void test_long_regions (FkDevice *device, gconstpointer filter)
{
  static const FkRegion regions[] = { { 0, 0, 32768, 2 }, { 5, 0, 32749, 1 }, { 32700, 0, 67, 2 } };
  static const FkRect rectangles[] = { { 0, 0, 32768, 2 }, { 5, 0, 32749, 1 },
    { 32700, 0, 67, 2 } };

  for (guint width = 61; width < FK_MAX_SIDE; width *= 536) {
    g_autofree char *chain = g_strdup_printf (
        "rois:%ux1,max=3,filter=%s,antialias=true|write:chw", width, (const char *) filter);
    g_autofree char *after =
        g_strdup_printf ("resize:%ux1,%s,antialias=true|write:chw", width, (const char *) filter);
    g_autoptr (Runner) runner = runner_new (device, &(Setup){ chain, { "NV12 32768x2" } }, NULL);

    if (runner)
      check_frame (
          runner, &(Plain){ "", after }, regions, 3, rectangles, (const gint[]){ 0, 1, 2 }, 3);
  }
}

/* Each region is one pixel, which its item then repeats. */
static void test_thousands_of_regions (FkDevice *device, gconstpointer data)
{
  enum {
    COUNT = 5000,
    WIDTH = 100
  };
  g_autofree FkRegion *regions = g_new (FkRegion, COUNT);
  g_autofree FkItem *items = g_new (FkItem, FK_MAX_ITEMS);
  g_autoptr (Runner) runner = runner_new (
      device, &(Setup){ "rois:2x2,max=1024|write:hwc,uchar", { "GRAY8 100x50" } }, NULL);
  guint seen = 0;
  if (!runner)
    return;

  for (guint i = 0; i < COUNT; i++)
    regions[i] = (FkRegion){ i % WIDTH, i / WIDTH, 1, 1 };
  for (guint n = fk_kernel_set_regions (runner->kernel, regions, COUNT); n > 0; n--) {
    g_assert_cmpuint (runner_run (runner), ==, 1);
    for (guint i = 0, count = fk_kernel_get_items (runner->kernel, 0, items); i < count; i++) {
      g_assert_cmpint (items[i].region, ==, seen);
      g_assert_cmpuint (frame_get_row (runner->outputs[0], 0, 2 * i + 1)[1], ==,
          frame_get_sample (runner->inputs[0], 0, seen % WIDTH, seen / WIDTH));
      seen++;
    }
  }
  g_assert_cmpuint (seen, ==, COUNT);
}

static void test_new_regions_cost_nothing (FkDevice *device, gconstpointer data)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (0));
  g_autoptr (Runner) runner = runner_new (
      device, &(Setup){ "redact|rois:8x8,max=40,empty=zeros|write:chw", { "NV12 64x48" } }, NULL);
  FkRegion regions[40];
  FkStats before = { 0 }, after;
  if (!runner)
    return;

  g_autoptr (Frame) output = frame_new (&fk_kernel_get_result (runner->kernel, 0)->shape, TIGHT);
  for (guint count = 0; count < G_N_ELEMENTS (regions); count++) {
    fk_kernel_set_regions (runner->kernel, regions, count);
    g_assert_true (
        fk_kernel_run (runner->kernel, &runner->inputs[0]->frame, &output->frame, NULL, NULL));
    fk_device_get_stats (device, count == 0 ? &before : &after);
    regions[count] = draw_region (random, 64, 48);
  }
  g_assert_cmpuint (after.compiles + after.cache_hits, ==, before.compiles + before.cache_hits);
  g_assert_cmpuint (after.allocations, ==, before.allocations);
}

static void test_bad_batches_are_refused (void)
{
  static const char *const rows[][2] = {
    { "rois:4x4", "*tensor*" },
    { "tiles:4x4|write:RGB", "*tensor*" },
    { "history:2", "*tensor*" },
    { "rois:4x4|tiles:2x2|write:chw", "op 2 \"tiles\"*at most one*" },
    { "history:2|history:2|write:chw", "op 2 \"history\"*at most one*" },
    { "flip:h|rois:4x4|write:chw", "op 2 \"rois\"*input's coordinates*" },
    { "crop:0,0,4,4|redact", "op 2 \"redact\"*input's coordinates*" },
    { "crop:@x,0,8,6|redact", "op 2 \"redact\"*input's coordinates*" },
    { "tiles:8x6|redact|write:chw", "op 2 \"redact\"*" },
    { "history:2|redact|write:chw", "op 2 \"redact\"*" },
    { "rois:4x4,max=0|write:chw", "op 1 \"rois\"*" },
    { "rois:4x4,max=1025|write:chw", "op 1 \"rois\"*1024*" },
    { "rois:4x4,expand=0|write:chw", "op 1 \"rois\"*" },
    { "rois:32768x32768|write:chw", "*4 GiB*" },
    { "crops:((0,0,4),),size=2x2|write:chw", "*four*" },
    { "crops:((0,0,4,4),(8,0,1,1)),size=2x2|write:chw", "*rectangle 2*outside*" },
    { "crops:((0.5,0,4,4),),size=2x2|write:chw", "*fraction*" },
    { "tiles:9x2|write:chw", "*outside*" },
    { "tiles:4x2,overlap=2|write:chw", "*overlap*" },
    { "pad:40x40|tiles:1x1|write:chw", "*1600*1024*" },
    { "history:0|write:chw", "op 1 \"history\"*" },
    { "history:2,hop=0|write:chw", "op 1 \"history\"*" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++)
    check_setup_is_refused (&(Setup){ rows[i][0], { "RGB 8x6" } }, rows[i][1]);
}

void add_item_tests (void)
{
  add_device_test ("/items/equal-plain-chains", test_items_equal_plain_chains, NULL);
  add_device_test ("/items/empty-outside-and-enormous-regions", test_odd_regions, NULL);
  add_device_test ("/items/type-and-expand", test_type_and_expand, NULL);
  add_device_test ("/items/live-expand", test_live_expand, NULL);
  add_device_test ("/items/long-regions/nearest", test_long_regions, "nearest");
  add_device_test ("/items/long-regions/bicubic", test_long_regions, "bicubic");
  add_device_test ("/items/long-regions/area", test_long_regions, "area");
  add_device_test ("/items/thousands-of-regions", test_thousands_of_regions, NULL);
  add_device_test ("/items/new-regions-cost-nothing", test_new_regions_cost_nothing, NULL);
  g_test_add_func ("/items/bad-batches-are-refused", test_bad_batches_are_refused);
}
