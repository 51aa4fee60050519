/* The colour ops against their formulas in double precision, on every back end.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <glib/gstdio.h>

#include "colour.h"

/* Its input has negative numbers, fractions and numbers above white. */
#define FLOATS(ops) CASE ("read:chw|" ops "|write:hwc", "chw float 37x3x3", NULL)
#define NEARLY(ops, in, out, levels)                                      \
  {                                                                       \
    .chain = (ops), .input = (in), .output = (out), .tolerance = (levels) \
  }
/* Curves that end in 8 bits are followed roughly, but no code is over 0.6 from the formula. */
#define ROUGHLY(ops, in, out) NEARLY (ops, in, out, 0.07)
#define TAGGED(tags, ops) \
  NEARLY ("read:colorimetry=" tags "|" ops "|write:hwc", "RGBA64_LE 70x9", NULL, 0.004)

static const Case bits[] = {
  FLOATS ("and:(15,-16,4294967040)"),
  FLOATS ("or:(1,256,-2147483648)"),
  FLOATS ("xor:-1"),
  FLOATS ("shl:(0,8,28)"),
  FLOATS ("shr:(1,4,31)"),
  CASE ("read:ushort|and:4095|shl:4", "GRAY16_LE 70x3", NULL),
  CASE ("read:uchar4|xor:255", "RGBA 70x3", NULL),
  CASE ("shr:4", "rggb 70x4", "GRAY8"),
  { 0 },
};

static const Case levels[] = {
  FLOATS ("balance:0.1,1.3,0.6,-0.4"),
  FLOATS ("balance:saturation=0"),
  FLOATS ("balance:hue=1,saturation=2"),
  CASE ("read:ushort4|balance:-0.2,0.5,1.5,0.3", "RGBA64_LE 70x3", NULL),
  CASE ("balance:0.1,1.3,0.6,-0.4", "NV12 70x6", NULL),
  CASE ("balance:0.1,1.3,0.6,-0.4", "P010_10LE 70x6 bt709", "RGB"),
  CASE ("resize:50x9|balance:0.1,1.3,0.6,-0.4", "Y444 70x6 full", "AYUV"),
  CASE ("balance:hue=0.5|crop:3,1,50,4|write:chw", "NV12 70x6", NULL),
  CASE ("read:uchar3|balance:0.1,1.3,0.6,-0.4|write:chw", "AYUV 70x6 bt709", NULL),
  CASE ("balance:0.1,1.3,0.6,-0.4", "GRAY8 70x3", NULL),
  CASE ("balance:saturation=1.5", "bggr 70x4", NULL),
  FLOATS ("gamma:2.2"),
  FLOATS ("gamma:(0.45,1,10)"),
  CASE ("read:uchar4|gamma:0.5", "RGBA 256x3", NULL),
  CASE ("read:ushort|gamma:2.4", "GRAY16_LE 256x9", NULL),
  ROUGHLY ("balance:0.05,1.2,1.3,0.1|gamma:1.8", "RGBA 70x9", NULL),
  FLOATS ("window:(0,50,-20),(100,51,300)"),
  FLOATS ("window:200,20"),
  CASE ("read:ushort|window:20000,40000", "RGBA64_LE 70x3", "RGBA"),
  CASE ("read:ushort4|window:20000,40000|invert", "RGBA64_LE 70x3", "RGBA"),
  { 0 },
};

static const Case palettes[] = {
  CASE ("colormap", "GRAY8 256x2", NULL),
  CASE ("read:ushort|colormap:turbo|write:chw", "GRAY16_LE 70x3", NULL),
  CASE ("read:uchar4|colormap:jet", "RGBA 70x3", NULL),
  CASE ("colormap:inferno", "NV12 70x4", "RGB"),
  CASE ("colormap:inferno", "grbg 70x4", NULL),
  CASE ("sub:100|mul:3|colormap|normalize:imagenet|write:chw", "GRAY8 70x3", NULL),
  CASE ("div:40|sub:2|palette:((1,2,3),(4.5,5,300),(7,8,9))|write:chw", "GRAY8 70x3", NULL),
  CASE ("read:ushort|and:3|palette:((1,2,3,0),(4,5,6),(7,8,9,100))", "GRAY16_LE 70x3", NULL),
  CASE ("gray|div:255|palette:((255,0,0),(0,0,255))", "RGBA 70x3", NULL),
  { 0 },
};

static const Case light[] = {
  TAGGED ("srgb", "colorspace:linear"),
  TAGGED ("srgb", "colorspace:bt2020"),
  TAGGED ("srgb", "colorspace:bt601"),
  TAGGED ("bt709", "colorspace:bt2100-pq"),
  TAGGED ("bt709", "colorspace:bt2100-hlg"),
  TAGGED ("bt2020", "colorspace:smpte240m"),
  TAGGED ("smpte240m", "colorspace:1:1:9:1"),
  TAGGED ("1:1:9:1", "colorspace:1:1:4:1"),
  TAGGED ("1:1:4:1", "colorspace:linear|mul:0.5|colorspace:srgb"),
  TAGGED ("bt2100-pq", "colorspace:bt709"),
  TAGGED ("bt2100-hlg", "colorspace:linear"),
  TAGGED ("1:1:1:1", "colorspace:bt2100-pq"),
  TAGGED ("bt2100-pq", "colorspace:bt2100-hlg"),
  TAGGED ("bt2100-hlg", "colorspace:bt2100-pq"),
  CASE ("read:uchar4|colorspace:linear", "RGBA 256x2", NULL),
  CASE ("colorspace:bt2020-10", "GRAY8 256x2", NULL),
  ROUGHLY ("colorspace:srgb", "NV12 70x6", "RGB"),
  { 0 },
};

static const Case tonemaps[] = {
  TAGGED ("bt2100-pq", "tonemap"),
  TAGGED ("bt2100-pq", "tonemap:peak=4000,target=203"),
  TAGGED ("bt2100-pq", "tonemap:peak=400,target=600"),
  TAGGED ("bt2100-pq", "tonemap:peak=100"),
  TAGGED ("bt2100-pq", "tonemap:peak=10000,target=90"),
  TAGGED ("bt2100-pq", "tonemap:peak=10000,target=30"),
  TAGGED ("bt2100-pq", "tonemap:target=1"),
  TAGGED ("bt2100-pq", "tonemap:hable,peak=10000"),
  TAGGED ("bt2100-pq", "tonemap:reinhard,target=250"),
  TAGGED ("bt2100-hlg", "tonemap"),
  TAGGED ("bt2100-hlg", "tonemap:hable,peak=300"),
  TAGGED ("bt2100-hlg", "tonemap:reinhard,peak=2000|tonemap"),
  NEARLY ("tonemap", "GRAY16_LE 70x9 pq", "GRAY16_LE", 0.004),
  NEARLY ("read:ushort4|tonemap:hable", "RGBA64_LE 70x9 pq", "RGBA64_LE", 0.004),
  NEARLY ("read:colorimetry=bt2100-pq|tonemap", "P010_10LE 70x6 mild", "P010_10LE", 0.004),
  CASE ("tonemap", "NV12 70x6", NULL),
  { 0 },
};

static const Case rough_curves[] = {
  ROUGHLY ("gamma:(1.4,2.6,0.45)", "Y444 200x20", "RGB"),
  ROUGHLY ("gamma:(0.334,100,0.1)", "Y444 200x20", "RGB"),
  ROUGHLY ("mul:1.5|sub:60|gamma:2.2|blur:3", "RGBA64_LE 200x20", "NV12"),
  ROUGHLY ("tonemap", "RGBA64_LE 200x20 tags=1:1:14:7", "RGB"),
  ROUGHLY ("mul:0.1|tonemap", "RGBA64_LE 200x20 pq", "RGB"),
  ROUGHLY ("tonemap:peak=10000,target=90", "RGBA64_LE 200x20 tags=1:1:14:7", "RGB"),
  ROUGHLY ("tonemap|resize:90x9|write:chw", "P010_10LE 200x20 tags=bt2100-pq", NULL),
  ROUGHLY ("gamma:2.2|resize:230x23,bicubic|write:chw", "NV12 200x20", NULL),
  ROUGHLY ("gamma:0.6|resize:90x9|write:chw", "P010_10LE 200x20", NULL),
  CASE ("gamma:2.2|resize:90x9|write:hwc,ushort", "GRAY16_LE 200x20", NULL),
  ROUGHLY ("tonemap:reinhard", "RGBA64_LE 200x20 tags=1:1:14:7", "RGB"),
  ROUGHLY ("tonemap:peak=150", "RGBA64_LE 200x20 tags=1:1:14:7", "RGB"),
  ROUGHLY ("tonemap:hable", "P010_10LE 200x20 tags=bt2100-hlg", "NV12"),
  ROUGHLY ("colorspace:bt709", "Y444_10LE 200x20 tags=bt2020-10", "RGB"),
  ROUGHLY ("colorspace:bt2100-hlg", "Y444 200x20 tags=bt709", "RGB"),
  ROUGHLY ("div:255|pow:(2.2,0.45,0.7)|mul:255", "Y444 200x20", "RGB"),
  ROUGHLY ("add:1|log|mul:46|resize:150x15", "RGBA64_LE 200x20", "RGB"),
  ROUGHLY ("expr:255/(1+exp((128-v)/20))", "NV12 200x20", NULL),
  ROUGHLY ("expr:128+100*sin(r/9),g^1.2/3,b*r/255", "Y444 200x20", "RGB"),
  ROUGHLY ("read:ushort|gamma:2|gamma:0.8", "GRAY16_LE 200x20", "GRAY8"),
  /* Numbers outside a table's range are computed, and so are functions that no table follows. */
  ROUGHLY ("read:chw|expr:128+100*sin(v/30)", "chw float 200x20x3", "RGB"),
  ROUGHLY ("expr:v<100.5 ? 100*exp(v/-50) : 200", "RGBA64_LE 200x20", "RGB"),
  ROUGHLY ("expr:128+100*sin(v*9)", "RGBA64_LE 200x20", "RGB"),
  ROUGHLY ("expr:exp(v/50)+x/3", "Y444 200x20", "RGB"),
  /* An op that magnifies errors rules that out, and so does a table of all 256 inputs. */
  NEARLY ("gamma:1.4|sub:100|mul:20", "Y444 200x20", "RGB", 0.01),
  CASE ("read:ushort|div:40|gamma:0.8|write:hwc,uchar", "GRAY16_LE 200x20", NULL),
  CASE ("flip:h|mul:0.9|gamma:1.4", "RGB 200x20", NULL),
  CASE ("expr:255*(v/255)^0.45", "RGB 200x20", NULL),
  { 0 },
};

static const Case alpha[] = {
  CASE ("overlay:" LOGO, "RGB 70x40", NULL),
  CASE ("overlay:" LOGO ",x=-9,y=-20,opacity=0.5", "RGBA 70x40", NULL),
  CASE ("read:ushort4|overlay:" LOGO ",40.4,30", "RGBA64_LE 70x40", NULL),
  CASE ("overlay:" LOGO ",x=1e9,y=-1e12", "RGBA 70x3", NULL),
  CASE ("overlay:" LOGO ",x=5,y=3|resize:33x21", "NV12 70x40", "RGB"),
  CASE ("overlay:" LOGO ",x=-3", "GRAY8 9x9", NULL),
  NEARLY ("overlay:" LOGO ",x=5,y=3", "P010_10LE 70x40 tags=bt2100-pq", NULL, 0.004),
  NEARLY ("overlay:" LOGO, "RGBA64_LE 70x40 tags=1:1:15:7", NULL, 0.004),
  NEARLY ("overlay:" LOGO, "RGBA64_LE 70x40 tags=1:1:1:1", NULL, 0.004),
  NEARLY ("overlay:" LOGO, "Y444 70x40 tags=bt2020-10", NULL, 0.004),
  CASE ("chromakey:(0,255,0),0.3", "RGB 70x9", NULL),
  NEARLY ("chromakey:(20,40,200),similarity=0.1,blend=0.25", "RGBA 70x9", NULL, 0.001),
  NEARLY ("read:ushort4|chromakey:(0,65535,0),0.2,0.3|write:chw", "RGBA64_LE 70x9", NULL, 0.001),
  CASE ("chromakey:(0,255,0),0.3", "I420 70x6", NULL),
  CASE ("chromakey:(0,255,0),0.3|write:chw", "RGB 70x3", NULL),
  { 0 },
};

static void test_luts (FkDevice *device, gconstpointer data)
{
  static const struct {
    const char *header;
    guint entries;
  } files[] = {
    { "LUT_3D_SIZE 2", 8 },
    { "LUT_3D_SIZE 6\nDOMAIN_MIN -0.1 0 0.2\nDOMAIN_MAX 1 2 0.8", 216 },
    { "LUT_1D_SIZE 17\nLUT_1D_INPUT_RANGE -0.5 1", 17 },
    { "LUT_1D_SIZE 4\nLUT_3D_SIZE 3\nLUT_3D_INPUT_RANGE 0.1 0.9", 4 + 27 },
  };
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  g_autofree char *path = NULL;

  g_close (g_file_open_tmp ("XXXXXX.cube", &path, NULL), NULL);
  g_autofree char *plain = g_strdup_printf ("read:chw|lut:'%s'|write:hwc", path);
  g_autofree char *wide = g_strdup_printf ("read:ushort4|lut:'%s',trilinear", path);
  g_autofree char *rough = g_strdup_printf ("lut:'%s'", path);
  for (guint i = 0; i < G_N_ELEMENTS (files); i++) {
    g_autoptr (GString) text = g_string_new (files[i].header);
    for (guint k = 0; k < 3 * files[i].entries; k++)
      g_string_append_printf (
          text, "%c%de-3", k % 3 ? ' ' : '\n', g_rand_int_range (random, -99, 1099));
    g_assert_true (g_file_set_contents (path, text->str, -1, NULL));
    check_case (device, &(Case) NEARLY (plain, "chw float 37x9x3", NULL, 0.001));
    check_case (device, &(Case) NEARLY (wide, "RGBA64_LE 37x9", NULL, 0.001));
    check_case (device, &(Case) NEARLY (i % 2 ? wide : rough, "RGB 37x9", NULL, 0.02));
  }
  g_unlink (path);

  check_case (device, &(Case) NEARLY ("lut:" LOOK "|sharpen:2", "Y444 70x9", "RGB", 0.06));

  /* Gray has three equal fractions. */
  check_case (device, &(Case) NEARLY ("lut:" LOOK, "GRAY8 256x2", NULL, 0.02));
  check_case (device, &(Case) NEARLY ("swizzle:rrb|lut:" LOOK, "NV12 70x6", NULL, 0.02));
}

void add_formula_tests (void)
{
  add_cases ("/formulas/bits", bits);
  add_cases ("/formulas/levels", levels);
  add_cases ("/formulas/palettes", palettes);
  add_cases ("/formulas/colorspace", light);
  add_cases ("/formulas/tonemap", tonemaps);
  add_cases ("/formulas/rough-curves", rough_curves);
  add_cases ("/formulas/alpha", alpha);
  add_device_test ("/formulas/lut", test_luts, NULL);
}
