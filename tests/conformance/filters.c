/* Tests of warps, lens models and neighbourhood ops, at every border and filter.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "check.h"

static const char *const borders[] = { "border=constant,fill=77.5", "border=replicate",
  "border=reflect", "border=reflect101", "border=wrap" };

/* A GPU compiles a kernel for each case, so it takes one of the inputs for each border. */
static void check_borders (FkDevice *device, const char *op, double tolerance)
{
  static const char *const inputs[] = { "RGB 37x11", "GRAY8 68x9", "GRAY8 1x1", "RGBA 2x3" };

  for (guint i = 0; i < G_N_ELEMENTS (borders); i++) {
    g_autofree char *chain = g_strdup_printf ("%s,%s|write:chw", op, borders[i]);

    for (guint j = 0; j < G_N_ELEMENTS (inputs); j++) {
      if (!is_compiled (device) || j == i % 2)
        check_case (device, &(Case){ chain, inputs[j], .tolerance = tolerance });
    }
  }
}

static void test_warp_borders (FkDevice *device, gconstpointer data)
{
  g_autofree char *op =
      g_strconcat ("warp:(0.83,0.31,4.37, -0.17,1.13,9.21),size=60x25,", data, NULL);
  check_borders (device, op, WARP_TOLERANCE);
}

static void test_neighbourhood_borders (FkDevice *device, gconstpointer data)
{
  check_borders (device, data, 0);
}

#define WARP(ops, in, out)                                                      \
  {                                                                             \
    .chain = (ops), .input = (in), .output = (out), .tolerance = WARP_TOLERANCE \
  }

static const Case warps[] = {
  WARP ("remap:'pipelines/data/swirl.npy',bicubic,fill=(9,80,200)|write:chw", "Y444 mild 150x110",
      NULL),
  WARP ("warp:(1,0,0.5, 0,1,0)|write:chw", "RGB 37x11", NULL),
  WARP ("warp:((2,0,-3),(0,-1,10)),inverse=true,nearest", "RGB 37x11", NULL),
  WARP ("warp:(1.1,0.1,-2, 0.05,0.9,1, 0.004,-0.003,1)|write:chw", "RGB 37x21", NULL),
  WARP ("warp:(2,0.1,-2, 0.1,2,1, 0.004,0.01,-2),inverse=true,wrap|write:chw", "RGB 37x21", NULL),
  WARP ("warp:(-2,0,0, 0,-2,0, 0,0,-4),size=9x9,bicubic|write:chw", "GRAY8 37x21", NULL),
  WARP ("rotate:30|write:chw", "RGB 37x21", NULL),
  WARP ("rotate:-100.5,bicubic,reflect|write:chw", "GRAY16_LE 36x22", NULL),
  WARP ("rotate:36000200,lanczos|write:chw", "GRAY8 20x20", NULL),
  WARP ("rotate:45,nearest", "RGB 37x20", NULL),
  WARP ("rotate:10", "RGB 1x1", NULL),
  WARP ("undistort:40,35,18,10,0.3|write:chw", "RGB 37x21", NULL),
  WARP ("undistort:40,35,18,10,0.3,0.1,0.01,0.02,0.1,0.2,-0.1,0.3,0.02,-0.03,0.04,0.01,0.1,-0.2",
      "RGB 37x21", NULL),
  WARP ("undistort:40,35,17.5,9,-0.3,0.1,0.02,-0.03,0.2,bicubic|write:chw", "RGB 37x21", NULL),
  WARP ("fisheye:20,18,18,10,0.1|write:chw", "RGB 37x21", NULL),
  /* Its corners are 80 degrees off the axis, past the end of the curve. */
  WARP ("fisheye:3.5,4,18,10,0.2,-0.02|write:chw", "RGB 37x21", NULL),
  WARP ("fisheye:20,18,3,25,0.5,-0.1,0.2,0.3,border=wrap|write:chw", "RGB 37x21", NULL),
  WARP ("crop:3,2,30,15|rotate:20|resize:20x9|flip:h|rotate:-33|transpose", "RGB 37x21", NULL),
  WARP ("rotate:30", "RGBA 37x21", NULL),
  WARP ("rotate:30,fill=(1,2,3,4)", "RGBA 37x21", NULL),
  WARP ("rotate:30,fill=(1,2,3,0)", "RGB 37x21", "RGBA"),
  WARP ("read:ushort4|rotate:30,fill=9000", "RGBA64_LE 37x21", NULL),
  WARP ("rotate:30,bicubic,fill=(200,0,50)", "Y444 37x21 bt709", NULL),
  WARP ("rotate:30|write:chw", "VUYA 37x21", NULL),
  WARP ("rotate:30", "NV12 38x22", "GRAY8"),
  WARP ("rotate:30", "rggb 38x22", NULL),
  WARP ("read:hwc|rotate:30,fill=(1,2)|write:chw", "hwc float 19x9x2", NULL),
  { 0 },
};

/* Into 8 bits, rounding the weights may add 0.024. */
#define ROUGH_WARP(ops, in, out)                                                        \
  {                                                                                     \
    .chain = (ops), .input = (in), .output = (out), .tolerance = WARP_TOLERANCE + 0.024 \
  }

static const Case rough_warps[] = {
  ROUGH_WARP ("rotate:17,fill=(9,80,200)", "RGB 61x37", NULL),
  ROUGH_WARP ("warp:(1.05,0.04,-3, 0.02,1.1,-2, -1e-3,3e-3,1),border=reflect", "BGRx 61x37", NULL),
  ROUGH_WARP ("rotate:-100,fill=(200,0,50)", "Y444 40x33 bt709", NULL),
  ROUGH_WARP ("box:3|rotate:5,border=replicate", "GRAY8 61x37", NULL),
  ROUGH_WARP ("rotate:30", "GRAY8 2x2", NULL),
  /* The first two lenses never show the border, and the last just does. */
  ROUGH_WARP ("fisheye:30,28,30,18,0.05,fill=255", "RGB 61x37", NULL),
  ROUGH_WARP ("undistort:40,40,30.25,17.5,-0.4,fill=255", "RGB 61x37", NULL),
  ROUGH_WARP ("undistort:40,40,30,18,-0.3,0.38,fill=255", "RGB 61x37", NULL),
  WARP ("rotate:9|resize:40x25|normalize:imagenet|write:chw", "RGB 61x37", NULL),
  /* Whole and half pixels have exact weights, also in the last row and column. */
  CASE ("warp:(1,0,-2.5, 0,1,-3),border=replicate", "RGB 37x11", NULL),
  { 0 },
};

/* As for a resize, an even slope shows where the chroma ends up. OpenCV's bicubic bends it a
 * little. */
static const Case warped_chroma[] = {
  { "remap:'pipelines/data/swirl.npy'", "P016_LE 160x120 smooth mpeg2", "P016_LE", 0.15, 8 },
  { "rotate:12", "P016_LE 48x40 smooth mpeg2", "Y444_16LE", 0.1, 10 },
  { "rotate:-170,bicubic", "P016_LE 48x40 smooth cosited", "P016_LE", 0.3, 10 },
  { "warp:(1.3,0.1,-7, 0,1.2,-3)", "P016_LE 48x40 smooth jpeg", "Y216_LE mpeg2", 0.1, 6 },
  { "undistort:50,50,24,20,-0.2|write:chw", "P016_LE 48x40 smooth mpeg2", NULL, 0.1, 6 },
  { 0 },
};

static const Case neighbourhoods[] = {
  { "bilateral:5,90,2|write:chw", "NV12 38x22", .tolerance = 0.002 },
  { "bilateral:0,120,4,border=wrap", "GRAY8 37x21", .tolerance = 0.02 },
  { "bilateral:4,300,9,border=constant,fill=50", "BGRA interlaced 21x14", .tolerance = 0.02 },
  { "bilateral:9,60,3|write:chw", "GRAY8 21x14", .tolerance = 0.002 },
  { "bilateral:3,0,0", "RGB 9x5" },
  CASE ("blur:1|blur:3|blur:7|write:chw", "GRAY8 37x11", NULL),
  CASE ("blur:9x11|write:chw", "GRAY8 37x11", NULL),
  CASE ("blur:3,0.01|blur:5,1e9|write:chw", "GRAY8 37x11", NULL),
  CASE ("blur:255|write:chw", "GRAY8 5x3", NULL),
  CASE ("box:255x1|erode:1x41|dilate:7x7|write:chw", "GRAY8 70x3", NULL),
  CASE ("box:3|median|sobel|sharpen|write:chw", "RGB 37x11", NULL),
  CASE ("conv:(1,0,0,0,-1),size=1x5|conv:(3)|write:chw", "RGB 37x11", NULL),
  CASE ("conv:(1,0,0,0,0,0,0, 0,2,0,0,0,0,0, 0,0,0,0,0,0,-3, 0,0,0,0,0,0,0, 0,0,0,0,1,0,0),"
        "size=7x5|write:chw",
      "RGB 37x11", NULL),
  CASE ("sharpen:(0,0.5,2)|write:chw", "RGB 37x11", NULL),
  CASE ("sobel:y|write:chw", "NV12 38x12 mpeg2", NULL),
  CASE ("blur:5", "I420 37x11", NULL),
  CASE ("median:3", "rggb 38x12", NULL),
  CASE ("pixelate:8|write:chw", "RGB 37x11", NULL),
  CASE ("pixelate:1", "RGB 37x11", NULL),
  CASE ("pixelate:255|write:chw", "GRAY8 37x11", NULL),
  CASE ("pixelate:3", "NV12 37x11", NULL),
  CASE ("crop:5,3,20,7|blur:5|crop:1,1,9,3", "RGB 37x11", NULL),
  CASE ("pad:2,2,2,2,fill=255|erode:3|resize:20x9|dilate:3", "RGB 37x11", NULL),
  { 0 },
};

static const Case alpha[] = {
  CASE ("blur:5", "RGBA 37x11", NULL),
  CASE ("read:uchar4|blur:5", "RGBA 37x11", NULL),
  CASE ("median:3|dilate:3|sobel", "ARGB 37x11", NULL),
  CASE ("read:uchar4|median:3|sharpen", "ARGB 37x11", NULL),
  CASE ("read:uchar4|box:3,border=constant", "RGBA 37x11", NULL),
  CASE ("read:uchar4|box:3,border=constant,fill=(1,2,3,4)", "RGBA 37x11", NULL),
  CASE ("pixelate:4", "RGBA 37x11", NULL),
  CASE ("read:uchar4|pixelate:4", "RGBA 37x11", NULL),
  CASE ("gray|box:41x3", "RGBA 37x11", "RGBA"),
  { 0 },
};

static const Case deinterlacing[] = {
  CASE ("deinterlace", "RGBA 37x11 interlaced", NULL),
  CASE ("deinterlace:linear", "NV12 38x12 interlaced", NULL),
  CASE ("deinterlace:blend", "I420 37x11 interlaced", NULL),
  CASE ("deinterlace:blend|write:chw", "YUY2 38x12 interlaced", NULL),
  CASE ("deinterlace|write:chw", "NV12 38x12 interlaced mpeg2", NULL),
  CASE ("deinterlace|deinterlace:blend|resize:20x5", "RGB 37x12 interlaced", NULL),
  CASE ("deinterlace:blend", "RGB 1x1 interlaced", NULL),
  CASE ("deinterlace", "NV12 2x2 interlaced", NULL),
  CASE ("deinterlace:blend|invert", "RGB 37x11", NULL),
  { 0 },
};

void add_filter_tests (void)
{
  static const char *const filters[] = { "nearest", "bilinear", "bicubic", "lanczos", "area" };
  static const char *const ops[] = { "blur:5", "blur:13x7,2.5", "box:3x9",
    "conv:(1,-2,0.5,0,1,3,-1,0,0.25)", "sharpen:1.5", "sobel:x", "sobel:magnitude", "median:3",
    "median:5", "erode:5x3", "dilate:3x7" };

  for (guint i = 0; i < G_N_ELEMENTS (filters); i++) {
    g_autofree char *path = g_strconcat ("/warps/borders/", filters[i], NULL);
    add_device_test (path, test_warp_borders, filters[i]);
  }
  for (guint i = 0; i < G_N_ELEMENTS (ops); i++) {
    g_autofree char *path = g_strconcat ("/neighbourhoods/borders/", ops[i], NULL);
    add_device_test (path, test_neighbourhood_borders, ops[i]);
  }
  add_cases ("/warps/forms", warps);
  add_cases ("/warps/rounded-weights", rough_warps);
  add_cases ("/warps/chroma-keeps-its-place", warped_chroma);
  add_cases ("/warps/deinterlacing", deinterlacing);
  add_cases ("/neighbourhoods/forms", neighbourhoods);
  add_cases ("/neighbourhoods/alpha", alpha);
}
