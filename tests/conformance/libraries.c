/* Tests what follows another library: like=, the rules for sizes and offsets, and grids of tiles.
 * tests/python/test_like.py holds the bytes against the libraries themselves.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runner.h"

#define BYTES "|write:hwc,uchar"

static const Case rounded[] = {
  CASE ("resize:33x17,bicubic,like=pillow" BYTES, "RGB 101x40", NULL),
  CASE ("resize:41x9,lanczos,like=pillow|write:chw", "BGRx 47x83", NULL),
  CASE ("resize:41x9,like=pillow11|write:chw", "GBR 47x83", NULL),
  CASE ("resize:short=19,bicubic,like=torch|crop:17x17,round=floor|write:chw", "RGB 230x131", NULL),
  CASE ("letterbox:71x71,like=torch", "GRAY8 29x13", NULL),
  CASE ("resize:23x31,bicubic,like=torch,antialias=false" BYTES, "RGB 59x17", NULL),
  CASE ("mul:0.75|resize:7x5,lanczos,like=torch" BYTES, "RGB 3x2", NULL),
  CASE ("resize:23x31,nearest,like=opencv" BYTES, "RGB 59x17", NULL),
  { "letterbox:64x64,like=opencv|write:chw", "RGB 101x47", .tolerance = 1 },
  { "resize:37x29,bicubic,like=opencv|write:chw", "RGB 101x17", .tolerance = 1 },
  { "resize:37x11,area,like=opencv|write:chw", "RGB 101x47", .tolerance = 1 },
  { 0 },
};

static const Case centres[] = {
  CASE ("crop:8x8,round=floor", "RGB 11x13", NULL),
  CASE ("crop:8x8,round=floor", "RGB 5x11", NULL),
  CASE ("crop:8x8,round=trunc", "RGB 5x11", NULL),
  { 0 },
};

static void test_any_schedule_gives_the_same (FkDevice *device, gconstpointer data)
{
  static const Case cases[] = {
    CASE ("resize:9x5,hamming,like=pillow", "RGBA 131x40", NULL),
    CASE ("resize:40x9,box,like=pillow|write:chw", "NV12 50x66", NULL),
    CASE ("resize:21x40,lanczos,like=torch|write:chw", "RGB 150x97", NULL),
    CASE ("resize:70x33,bilinear-exact,like=opencv", "BGR 41x50", NULL),
    CASE ("resize:70x33,lanczos,like=opencv", "GRAY8 41x50", NULL),
    CASE ("resize:20x11,area,like=opencv", "RGB 60x55", NULL),
    CASE ("resize:70x33,area,like=opencv", "RGB 41x50", NULL),
    CASE ("resize:19x33,bicubic,like=opencv", "RGB 3x50", NULL),
    CASE (
        "read:chw|resize:19x33,nearest-exact,like=torch|argmax|write:chw", "chw half 9x7x6", NULL),
  };
  g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (0));

  for (const Case *c = cases; c < cases + G_N_ELEMENTS (cases); c++) {
    g_autoptr (Frame) input = make_input (c->input, ALIGNED);
    g_autoptr (Frame) expected = run_plainly (c->chain, input, NULL, NULL);
    for (guint i = 0; expected && i < (is_compiled (device) ? 1 : count_rounds (3)); i++) {
      FkSchedule schedule = draw_any_schedule (random, device);
      check_bytes (device, c, &schedule, expected);
    }
  }
}

/* The expected sizes are what each library's own function returns. */
static void test_sizes (void)
{
  static const struct {
    const char *arguments;
    guint in[2], out[2];
  } rows[] = {
    { "short=800,long=1333,sizes=transformers", { 1920, 1080 }, { 1333, 750 } },
    { "short=800,long=1333,sizes=transformers", { 641, 427 }, { 1200, 800 } },
    { "short=800,long=1333,sizes=transformers", { 427, 1000 }, { 569, 1333 } },
    { "short=800,long=1333,sizes=transformers", { 1334, 750 }, { 1333, 749 } },
    { "short=800,long=1333,sizes=torchvision", { 1920, 1080 }, { 1333, 749 } },
    { "short=800,long=1333,sizes=torchvision", { 427, 1000 }, { 569, 1333 } },
    { "long=1024,sizes=transformers", { 640, 427 }, { 1024, 683 } },
    { "long=1024,sizes=transformers", { 333, 500 }, { 682, 1024 } },
    { "224x224,fit=inside,sizes=transformers", { 55, 30 }, { 223, 122 } },
    { "224x224,fit=inside,sizes=transformers", { 333, 500 }, { 149, 224 } },
    { "300x200,fit=outside,sizes=timm", { 1000, 333 }, { 601, 200 } },
    { "300x200,fit=outside,sizes=timm", { 333, 500 }, { 300, 450 } },
    { "300x200,fit=inside,sizes=timm", { 1000, 333 }, { 300, 100 } },
    { "multiple=28,min-pixels=3136,max-pixels=1003520", { 1920, 1080 }, { 1316, 728 } },
    { "multiple=28,min-pixels=3136,max-pixels=1003520", { 70, 126 }, { 56, 112 } },
    { "multiple=28,min-pixels=3136,max-pixels=1003520", { 11, 30 }, { 56, 112 } },
    { "multiple=28,min-pixels=3136,max-pixels=1003520", { 3, 500 }, { 28, 728 } },
    { "multiple=16,patches=256", { 1920, 1080 }, { 336, 192 } },
    { "multiple=16,patches=256", { 500, 333 }, { 304, 208 } },
    { "multiple=16,patches=256", { 2, 1 }, { 208, 112 } },
    { "multiple=16,patches=256", { 4000, 7 }, { 4096, 16 } },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autofree char *text = g_strdup_printf ("resize:%s|write:chw", rows[i].arguments);
    g_autoptr (FkChain) chain = fk_chain_new (text, NULL);
    const FkShape input = { .width = rows[i].in[0], rows[i].in[1], fk_format_find ("RGB") };
    FkResult result = { 0 };

    g_assert_true (chain && fk_chain_query (chain, &input, 1, NULL, &result, 1, NULL));
    if (result.shape.width != rows[i].out[0] || result.shape.height != rows[i].out[1])
      g_test_fail_printf ("%s gives %ux%u", text, result.shape.width, result.shape.height);
  }
}

typedef struct {
  const char *arguments, *input, *filter;
  const char *canvas; /* These ops make what the tiles cover. */
  guint columns, rows;
  gint thumbnail;
} Grid;

static void check_item (const Runner *runner, const Grid *grid, guint index, const FkItem *item)
{
  guint tile = index - (grid->thumbnail == 0);
  g_autofree char *plain = (gint) index == grid->thumbnail
      ? g_strdup_printf ("resize:16x16%s|write:chw", grid->filter)
      : g_strdup_printf ("%s|crop:%u,%u,16,16|write:chw", grid->canvas, tile % grid->columns * 16,
            tile / grid->columns * 16);
  FkResult result;
  g_autoptr (Frame) expected = run_plainly (plain, runner->inputs[0], NULL, &result);

  if (expected && !item_equals (runner->outputs[0], index, expected))
    fail_case (&runner->as_case, "item %u is not %s", index, plain);
  for (guint i = 0; expected && i < 9; i++)
    g_assert_cmpfloat_with_epsilon (item->to_source[i], result.to_source[i], 1e-9);
}

static void test_grids (FkDevice *device, gconstpointer data)
{
  static const Grid grids[] = {
    { "max=6,thumbnail=last", "RGB 95x62", ",bicubic,like=pillow",
        "resize:48x32,bicubic,like=pillow", 3, 2, 6 },
    { "max=6,thumbnail=last", "RGB 21x21", "", "resize:16x16", 1, 1, -1 },
    { "max=6", "GRAY8 23x23", "", "resize:32x32", 2, 2, -1 },
    { "grids=((2,1),(1,2),(2,2),(3,1)),thumbnail=first", "RGB 64x41", ",like=torch",
        "resize:32x21,like=torch|pad:0,5,0,6", 2, 2, 0 },
    { "thumbnail=last", "BGRx 32x16", ",area", "read", 2, 1, 2 },
  };

  for (const Grid *grid = grids; grid < grids + G_N_ELEMENTS (grids); grid++) {
    g_autofree char *chain =
        g_strdup_printf ("tiles:16x16,%s%s|write:chw", grid->arguments, grid->filter);
    g_autoptr (Runner) runner = runner_new (device, &(Setup){ chain, { grid->input } }, NULL);
    guint count = grid->columns * grid->rows + (grid->thumbnail >= 0);
    FkItem items[16];
    if (!runner)
      continue;

    runner_run (runner);
    g_assert_cmpuint (runner->outputs[0]->shape.items, ==, count);
    g_assert_cmpuint (fk_kernel_get_items (runner->kernel, 0, items), ==, count);
    for (guint i = 0; i < count && !g_test_failed (); i++)
      check_item (runner, grid, i, &items[i]);
  }
}

static void test_refusals (void)
{
  static const char *const rows[][2] = {
    { "resize:8x8,area,like=pillow", "*pillow has no filter area; use one of bilinear, nearest,*" },
    { "resize:8x8,like=pillow,antialias=false", "*pillow's bilinear always antialiases*" },
    { "resize:8x8,like=opencv,antialias=true", "*opencv's bilinear never antialiases*" },
    { "letterbox:8x8,hamming", "*add like=pillow" },
    { "div:255|resize:8x8,like=torch|write:chw", "*rounds to the levels 0 to 255*" },
    { "normalize:clip|letterbox:8x8,like=opencv|write:chw", "*rounds to the levels 0 to 255*" },
    { "read:ushort|resize:8x8,like=torch", "*rounds to the levels 0 to 255*" },
    { "resize:short=8,fit=inside", "*fit= needs a size*" },
    { "resize:8x8,sizes=timm", "*sizes= only rounds*" },
    { "resize:patches=9", "*patches= counts squares of multiple=*" },
    { "resize:min-pixels=9,max-pixels=8", "*swap them" },
    { "crop:0,0,4,4,round=floor", "*only places a crop at the centre*" },
    { "tiles:8x8,max=4,overlap=2|write:chw", "*do not overlap*" },
    { "tiles:8x8,grids=(1,2,3)|write:chw", "*pairs of columns and rows*" },
    { "tiles:8x8,grids=((1,2),(0,1))|write:chw", "*grid 2 is no whole number*" },
    { "tiles:8x8,grids=(40,40)|write:chw", "*1600 items are past the limit*" },
    { "tiles:8x8,like=torch|write:chw", "*nothing is resized*" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++)
    check_setup_is_refused (&(Setup){ rows[i][0], { "RGB 64x48" } }, rows[i][1]);
}

void add_library_tests (void)
{
  add_cases ("/libraries/rounding", rounded);
  add_cases ("/libraries/centres", centres);
  add_device_test (
      "/libraries/any-schedule-gives-the-same", test_any_schedule_gives_the_same, NULL);
  add_device_test ("/libraries/grids", test_grids, NULL);
  g_test_add_func ("/libraries/sizes", test_sizes);
  g_test_add_func ("/libraries/refusals", test_refusals);
}
