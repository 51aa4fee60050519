/* Tests of the ops that move pixels. Every case also checks the size and FkResult.to_source.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "check.h"

static void test_filter (FkDevice *device, gconstpointer data)
{
  static const char *const sizes[][2] = { { "70x31", "23x9" }, { "19x7", "67x16" },
    { "64x10", "16x25" }, { "48x24", "24x8" }, { "1x1", "5x3" }, { "150x3", "1x1" },
    { "33x5", "33x4" }, { "2x2", "3x3" } };

  for (guint i = 0; i < (is_compiled (device) ? 3 : G_N_ELEMENTS (sizes)); i++) {
    g_autofree char *chain =
        g_strdup_printf ("resize:%s,%s|write:chw", sizes[i][1], (const char *) data);
    g_autofree char *input = g_strconcat (i % 2 ? "RGB " : "BGRx ", sizes[i][0], NULL);

    check_case (device, &(Case) CASE (chain, input, NULL));
  }
}

static const Case forms[] = {
  CASE ("resize:short=20", "RGB 71x30", NULL),
  CASE ("resize:short=20", "GRAY8 30x74", NULL),
  CASE ("resize:long=33,bicubic", "RGB 71x30", NULL),
  CASE ("resize:width=33", "GRAY8 71x30", NULL),
  CASE ("resize:height=8", "GRAY8 71x30", NULL),
  CASE ("resize:scale=0.33", "GRAY8 71x30", NULL),
  CASE ("resize:short=20,long=33", "GRAY8 71x30", NULL),
  CASE ("resize:short=15,long=99", "GRAY8 71x30", NULL),
  CASE ("resize", "RGB 71x30", NULL),
  CASE ("resize:size=9x9,filter=area", "RGB 71x30", NULL),
  CASE ("letterbox:40x40|div:255|write:chw", "RGB 71x30", NULL),
  CASE ("letterbox:40x41,bicubic,antialias=true", "RGBA 30x71", NULL),
  CASE ("letterbox:10x10", "GRAY8 20x5", NULL),
  CASE ("letterbox:10x10", "GRAY8 20x7", NULL),
  CASE ("letterbox:40x40,align=topleft,fill=(1,2,3.5)|write:hwc", "RGB 71x30", NULL),
  CASE ("letterbox:90x41,upscale=false", "RGB 71x30", NULL),
  CASE ("letterbox:64x64,stride=8", "RGB 71x30", NULL),
  CASE ("letterbox:24x24,nearest", "RGB 5x3", NULL),
  /* Each of these nests another division in the address. */
  CASE ("resize:27x19,nearest|resize:31x23,nearest|resize:29x17,nearest|resize:37x21,nearest|"
        "resize:25x27,nearest|resize:33x19,nearest|resize:23x25,nearest|resize:35x13,nearest",
      "RGB 21x15", NULL),
  { 0 },
};

static const Case moves[] = {
  CASE ("crop:3,1,65,4", "RGB 71x7", NULL),
  CASE ("crop:x=70,y=6,w=1,h=1", "RGBA 71x7", NULL),
  CASE ("crop:66x4", "GRAY8 71x7", NULL),
  CASE ("crop:64x6", "GRAY8 71x7", NULL),
  CASE ("crop:74x10", "RGBA 71x7", NULL),
  CASE ("crop:66x12,fill=(1,2,3)|write:chw", "NV12 72x7", NULL),
  CASE ("pad:3,0,1,2,fill=7.5|write:chw", "RGB 37x3", NULL),
  CASE ("pad:9,8,7,6,border=replicate", "RGB 37x3", NULL),
  CASE ("pad:9,8,40,6,border=reflect", "RGB 37x3", NULL),
  CASE ("pad:9,8,40,6,border=reflect101", "GRAY8 37x3", NULL),
  CASE ("pad:2,2,2,2,border=reflect101", "GRAY8 1x1", NULL),
  CASE ("pad:40,8,7,6,border=wrap", "RGBA 37x3", NULL),
  CASE ("pad:50x9", "RGB 37x3", NULL),
  CASE ("pad:multiple=16", "RGB 37x16", NULL),
  CASE ("flip:h", "RGB 71x3", NULL),
  CASE ("flip:v", "GRAY8 71x3", NULL),
  CASE ("flip:hv", "RGBA 64x4", NULL),
  CASE ("transpose", "RGB 37x35", NULL),
  CASE ("rotate:90", "RGBA 37x35", NULL),
  CASE ("rotate:180", "GRAY8 37x35", NULL),
  CASE ("rotate:-90", "GRAY16_LE 37x35", NULL),
  CASE ("rotate:720", "RGB 37x3", NULL),
  CASE ("read:hwc|rotate:270|write:chw", "hwc half 9x7x2", NULL),
  { 0 },
};

static const Case sequences[] = {
  CASE ("resize:short=32|crop:28x28|normalize:imagenet|write:chw", "RGB 97x61", NULL),
  CASE ("resize:short=28,bicubic|crop:28x28|normalize:clip|write:chw,half", "RGB 97x61", NULL),
  CASE ("crop:5,5,9,9|resize:30x30,lanczos", "RGB 20x20", NULL),
  CASE ("pad:3,3,3,3,fill=200|resize:11x11", "RGB 20x20", NULL),
  CASE ("sqr|resize:9x9|sqrt|pad:1,1,1,1,fill=3|add:1", "RGB 20x20", NULL),
  CASE ("resize:9x9,lanczos|cvt:uchar|resize:40x40,bicubic|resize:13x17,area", "RGB 50x50", NULL),
  CASE ("resize:20x20|letterbox:30x24", "RGB 50x10", NULL),
  CASE ("rotate:90|letterbox:32x24|flip:h|crop:1,2,20,20|transpose", "RGBA 50x30", NULL),
  { 0 },
};

static const Case in_yuv[] = {
  CASE ("crop:3,1,65,5|write:chw", "NV12 72x8 mpeg2", NULL),
  CASE ("crop:2,2,66,4", "NV12 72x8", NULL),
  CASE ("crop:3,1,65,5", "I420 72x8 jpeg", "Y444"),
  CASE ("crop:3,1,40,6", "Y444 70x12 jpeg", "I420"),
  CASE ("flip:h", "NV12 72x8 mpeg2", NULL),
  CASE ("flip:hv", "YUY2 72x7 cosited", NULL),
  CASE ("flip:v", "I420_10LE 71x8 cosited", NULL),
  CASE ("flip:hv", "I420 71x7 jpeg", "Y444"),
  CASE ("rotate:90", "NV12 36x34 jpeg", NULL),
  CASE ("transpose|write:chw", "NV12 36x34 mpeg2", NULL),
  CASE ("transpose", "YUY2 36x34 mpeg2", "Y444"),
  CASE ("resize:30x9,bicubic", "Y444 71x20", NULL),
  CASE ("resize:30x9|write:chw", "Y444 71x20 bt709", NULL),
  CASE ("resize:30x9", "NV12 71x20", "GRAY8"),
  CASE ("read:uchar|resize:30x9|write:chw", "NV12 71x20 mpeg2", NULL),
  CASE ("pad:3,1,2,2,fill=(255,0,10.5)|write:chw", "NV12 38x6 bt709", NULL),
  CASE ("pad:3,1,2,2,fill=(255,0,10.5)", "Y444 38x6 bt709", NULL),
  CASE ("pad:3,1,2,2,border=reflect", "NV12 38x6", "RGB"),
  CASE ("letterbox:40x40|write:chw", "Y444 71x20", NULL),
  { 0 },
};

/* Any filter keeps an even slope, so what is left to see is where the chroma ends up. One pixel's
 * slip would be over a level. */
static void test_resampled_chroma_keeps_its_place (FkDevice *device, gconstpointer data)
{
  static const char *const chains[] = { "resize:24x20", "resize:70x50,bicubic",
    "crop:3,1,42,36|resize:28x24,antialias=false", "rotate:180|resize:24x20,area" };
  static const char *const ways[][2] = { { "P016_LE 48x40 smooth mpeg2", "Y444_16LE" },
    { "P016_LE 48x40 smooth cosited", "P016_LE" },
    { "P016_LE 48x40 smooth jpeg", "Y216_LE mpeg2" } };

  for (guint i = 0; i < G_N_ELEMENTS (chains); i++) {
    for (guint j = 0; j < G_N_ELEMENTS (ways); j++)
      check_case (
          device, &(Case){ chains[i], ways[j][0], ways[j][1], .tolerance = 0.1, .margin = 8 });
  }
}

/* Returns: the bytes of @c, run on noise that has @shape */
static Frame *run_case (FkDevice *device, const Case *c, const char *shape)
{
  g_autoptr (FkKernel) kernel = make_kernel (device, c, NULL);
  g_autoptr (Frame) input = make_input (shape, ALIGNED);

  return kernel ? run_on (kernel, device, input, TIGHT, FK_MEMORY_HOST, FK_MEMORY_HOST) : NULL;
}

static void test_two_ways_agree (FkDevice *device, gconstpointer data)
{
  static const Case pairs[][2] = {
    { CASE ("resize:9x9", "RGB 40x20", NULL), CASE ("resize", "RGB 40x20", "9x9") },
    { CASE ("letterbox:16x16", "RGB 40x20", NULL), CASE ("letterbox", "RGB 40x20", "16x16") },
    { CASE ("resize:32x8,antialias=false|pad:0,12,0,12,fill=114", "RGB 40x20", NULL),
        CASE ("letterbox:32x32", "RGB 40x20 par=2/1", NULL) },
    { CASE ("crop:4,2,30,9|flip:h", "RGB 40x20", NULL),
        CASE ("flip:h", "RGB 40x20 window=4,2,30,9", NULL) },
    { CASE ("crop:4,2,30,8", "NV12 40x20", NULL), CASE ("", "NV12 40x20 window=4,2,30,8", NULL) },
    { CASE ("crop:3,1,30,9", "NV12 40x20", "RGB"),
        CASE ("erode:1|crop:3,1,30,9", "NV12 40x20", "RGB") },
    { CASE ("", "NV12 40x20 mpeg2", NULL),
        CASE ("rotate:90|rotate:90|flip:hv", "NV12 40x20 mpeg2", NULL) },
    /* Without the last op, these round before they rank or turn. Some samples are NaN. */
    { CASE ("sub:100|sqrt|mul:25|erode:3|rotate:90", "RGBA 40x20", NULL),
        CASE ("sub:100|sqrt|mul:25|erode:3|rotate:90|mul:1", "RGBA 40x20", NULL) },
    { CASE ("sub:100|sqrt|mul:25|transpose|dilate:3|median:3", "GRAY8 40x20", NULL),
        CASE ("sub:100|sqrt|mul:25|transpose|dilate:3|median:3|mul:1", "GRAY8 40x20", NULL) },
    { CASE ("sub:100|sqrt|mul:25|pad:2,2,2,2,fill=9.5|median:3", "RGB 40x20", NULL),
        CASE ("sub:100|sqrt|mul:25|pad:2,2,2,2,fill=9.5|median:3|mul:1", "RGB 40x20", NULL) },
  };

  for (guint i = 0; i < G_N_ELEMENTS (pairs); i++) {
    g_autoptr (Frame) one = run_case (device, &pairs[i][0], pairs[i][0].input);
    g_autoptr (Frame) other = run_case (device, &pairs[i][1], pairs[i][0].input);

    if (one && other && !frame_has_same_rows (one, other))
      fail_case (&pairs[i][1], "the bytes differ from those of \"%s\"", pairs[i][0].chain);
  }
}

void add_geometry_tests (void)
{
  static const char *const filters[] = { "nearest", "nearest-floor", "bilinear",
    "bilinear,antialias=false", "bicubic", "bicubic,antialias=false", "lanczos", "area" };

  for (guint i = 0; i < G_N_ELEMENTS (filters); i++) {
    g_autofree char *path = g_strconcat ("/geometry/filter/", filters[i], NULL);
    add_device_test (path, test_filter, filters[i]);
  }
  add_cases ("/geometry/forms", forms);
  add_cases ("/geometry/moves", moves);
  add_cases ("/geometry/sequences", sequences);
  add_cases ("/geometry/in-yuv", in_yuv);
  add_device_test (
      "/geometry/resampled-chroma-keeps-its-place", test_resampled_chroma_keeps_its_place, NULL);
  add_device_test ("/geometry/two-ways-agree", test_two_ways_agree, NULL);
}
