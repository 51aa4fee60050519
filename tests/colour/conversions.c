/* The conversions that no op asks for. Each is held against a chain that asks for it, and those are
 * held against the standards' formulas.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>
#include <string.h>

#include "colour.h"
#include "format/colour.h"
#include "reference/reference.h"
#include "runner.h"

#define PQ "P010_10LE 38x6 tags=bt2100-pq"
#define HLG "I420_10LE 38x6 tags=bt2100-hlg"
#define SDR "NV12 38x6 tags=bt709"
#define WIDE "NV12 38x6 tags=bt2020-10"
#define LINEAR "RGBA64_LE 38x6 tags=1:1:1:1"

/* The implied chain, its input and its output; and the explicit chain, with its own output. */
static const char *const pairs[][5] = {
  { "resize:9x4|normalize:imagenet|write:chw", PQ, "",
      "tonemap|resize:9x4|normalize:imagenet|write:chw" },
  { "write:hwc,half", HLG, "", "tonemap|write:hwc,half" },
  { "write:hwc", "NV12 38x6 tags=bt2100-hlg", "", "tonemap|write:hwc" },
  { "read:uchar3|write:hwc", PQ, "", "tonemap|cvt:uchar|write:hwc,float" },
  { "tiles:8x4|write:chw", PQ, "", "tonemap|tiles:8x4|write:chw" },
  { "invert", PQ, "NV12", "tonemap|invert" },
  { "pad:2,2,2,2,fill=200|write:RGB", HLG, "", "tonemap|pad:2,2,2,2,fill=200|write:RGB" },
  { "write:uchar", PQ, "", "tonemap|write:uchar" },
  { "", PQ, "GRAY8", "tonemap", "GRAY8" },
  { "mul:0.5", PQ, "P010_10LE tags=bt709", "tonemap|mul:0.5", "P010_10LE" },
  { "", "NV12 38x6 tags=bt2100-pq", "full bt601", "tonemap", "full bt601" },
  { "", PQ, "RGBA64_LE tags=1:1:1:1", "tonemap|colorspace:linear", "RGBA64_LE" },
  { "demosaic:malvar|write:hwc", "rggb12le 38x6 pq", "", "demosaic:malvar|tonemap|write:hwc" },
  { "read:chw,colorimetry=bt2100-pq|write:hwc", "chw float 38x6x3", "",
      "read:chw,colorimetry=bt2100-pq|tonemap|write:hwc" },

  { "", PQ, "tags=bt2100-hlg", "colorspace:bt2100-hlg|clamp" },
  { "", HLG, "tags=bt2100-pq", "colorspace:bt2100-pq" },
  { "invert", SDR, "P010_10LE tags=bt2100-pq", "invert|colorspace:bt2100-pq", "P010_10LE" },
  { "read:hwc", "hwc uchar 38x6x3", "RGBA64_LE tags=1:1:15:7", "read:hwc|colorspace:bt2100-hlg",
      "RGBA64_LE" },
  { "colorspace:bt2100-pq", SDR, "P010_10LE tags=bt709", "colorspace:bt2100-pq|tonemap",
      "P010_10LE" },
  { "invert|write:chw", WIDE, "", "colorspace:bt709|clamp|invert|write:chw" },
  { "tonemap|write:chw", WIDE, "", "colorspace:bt709|clamp|write:chw" },
  { "", WIDE, "Y444_16LE tags=bt709", "colorspace:bt709", "Y444_16LE" },
  { "", SDR, "Y444_16LE tags=bt2020-10", "colorspace:bt2020-10", "Y444_16LE" },
  { "write:hwc", LINEAR, "", "colorspace:srgb|write:hwc" },
  { "colorspace:linear|blur:3", "RGB 38x6", "RGBA64_LE tags=1:1:7:1",
      "colorspace:linear|blur:3|colorspace:srgb", "RGBA64_LE" },
  { "", "RGB 38x6", "RGBA64_LE tags=1:1:1:1", "colorspace:linear", "RGBA64_LE" },
  { "colorspace:linear|write:hwc", "I420 38x6 tags=1:4:0:0", "",
      "read:colorimetry=1:4:7:1|colorspace:linear|write:hwc" },

  /* These keep their numbers. */
  { "", SDR, "tags=2:3:7:4", "" },
  { "write:RGB", SDR, "tags=1:1:7:1", "write:RGB" },
  { "", PQ, "NV12 tags=bt2100-pq", "read:colorimetry=2:6:5:7", "NV12" },
  { "flip:h", "NV12 38x6 tags=bt2100-hlg", "NV12", "read:colorimetry=2:6:5:7|flip:h" },
  { "read:hdr=keep|write:chw", PQ, "", "read:colorimetry=2:6:5:1|write:chw" },
  { "read:hdr=keep|write:RGB", PQ, "tags=1:1:7:1", "read:colorimetry=2:6:5:1|write:RGB" },
  { "lut:" LOOK "|write:chw", PQ, "", "read:colorimetry=2:6:5:1|lut:" LOOK "|write:chw" },
  { "lut:" LOOK "|overlay:" LOGO, PQ, "NV12 tags=bt709", "lut:" LOOK ",out=bt709|overlay:" LOGO },
  { "", WIDE, "GRAY8 tags=1:4:7:1", "", "GRAY8" },
};

static void test_implied_conversions (FkDevice *device, gconstpointer data)
{
  for (guint i = 0; i < G_N_ELEMENTS (pairs); i += is_compiled (device) ? 8 : 1) {
    const Case implied = CASE (pairs[i][0], pairs[i][1], pairs[i][2]);
    const char *output = pairs[i][4] ? pairs[i][4] : strstr (pairs[i][2], "NV12") ? "NV12" : "";
    g_autoptr (Frame) input = make_input (implied.input, ALIGNED);
    g_autoptr (Frame) expected = run_plainly (pairs[i][3], input, output, NULL);

    if (expected)
      check_bytes (device, &implied, NULL, expected);
  }
}

static void test_results (void)
{
  /* The chain, its input, its output, and all that is known of the result. */
  static const char *const cases[][4] = {
    { "", PQ, "", PQ },
    { "", PQ, "NV12", SDR },
    { "", PQ, "tags=bt709", SDR },
    { "", PQ, "RGB", "RGB tags=1:1:5:1" },
    { "", PQ, "tags=bt2020-10", WIDE },
    { "", PQ, "I420 full bt601", "I420 tags=1:4:7:1" },
    { "read:hdr=keep", PQ, "NV12", "NV12 tags=bt2100-pq" },
    { "", SDR, "P010_10LE pq", "P010_10LE tags=2:3:14:1" },
    { "", SDR, "tags=bt2100-hlg", "P010_10LE tags=bt2100-hlg" },
    { "", "GBRA 38x6", "pq", "RGBA64_LE tags=1:1:14:1" },
    { "", SDR, "tags=bt601", "NV12 tags=bt601" },
    { "tonemap", PQ, "", SDR },
    { "tonemap", HLG, "", "I420 tags=bt709" },
    { "tonemap|write:ushort", PQ, "", "P010_10LE tags=bt709" },
    { "tonemap|colorspace:bt2100-hlg", PQ, "", "P010_10LE tags=bt2100-hlg" },
    { "tonemap", "Y210 38x6 tags=bt2100-pq", "", "YUY2 tags=bt709" },
    { "tonemap", "Y444_12LE 38x6 tags=bt2100-pq", "", "Y444 tags=bt709" },
    { "tonemap", "RGBA64_LE 38x6 pq", "", "RGBA tags=1:1:5:1" },
    { "tonemap", "GRAY16_LE 38x6 pq", "", "GRAY8 tags=1:1:5:1" },
    { "chromakey:(0,255,0)", PQ, "", "RGBA64_LE tags=1:1:14:7" },
    { "colormap", WIDE, "", SDR },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    const Case c = CASE (cases[i][0], cases[i][1], cases[i][2]);
    g_autoptr (FkChain) chain = fk_chain_new (c.chain, NULL);
    FkShape input = parse_shape (c.input), output = parse_shape (c.output);
    FkShape want = parse_shape (cases[i][3]);
    FkResult result = { 0 };

    g_assert_true (fk_chain_query (chain, &input, 1, &output, &result, 1, NULL));
    if (result.shape.format != want.format ||
        memcmp (&result.shape.colorimetry, &want.colorimetry, sizeof want.colorimetry) != 0) {
      g_autofree char *got = fk_shape_print (&result.shape);
      fail_case (&c, "the result is %s, not %s", got, cases[i][3]);
    }
  }
}

/* Each output is what it would be without the other. */
static void test_taps (FkDevice *device, gconstpointer data)
{
  /* The input, the ops before the tap, and the two ends. */
  static const char *const cases[][4] = {
    { PQ, "resize:20x4", "normalize:imagenet|write:chw", "write" },
    { PQ, "invert", "write", "write:NV12" },
    { HLG, "blur:3", "tonemap:hable", "write:RGB" },
    { SDR, "gamma:1.4", "mul:9|write:NV12", "write:NV12" },
    { SDR, "gamma:1.4", "write:NV12", "write:hwc" },
  };

  for (guint i = 0; i < (is_compiled (device) ? 1 : G_N_ELEMENTS (cases)); i++) {
    g_autofree char *both =
        g_strdup_printf ("%s|tap:a,(%s)|%s", cases[i][1], cases[i][2], cases[i][3]);
    g_autoptr (Runner) runner = runner_new (device, &(Setup){ both, { cases[i][0] } }, NULL);
    if (!runner)
      continue;

    runner_run (runner);
    for (guint output = 0; output < 2; output++) {
      g_autofree char *alone = g_strjoin ("|", cases[i][1], cases[i][3 - output], NULL);
      g_autoptr (Frame) expected = run_plainly (alone, runner->inputs[0], NULL, NULL);
      if (expected && !have_same_bytes (runner->outputs[output], expected))
        fail_case (&runner->as_case, "output %u is not that of \"%s\"", output, alone);
    }
  }
}

static void test_mixes (FkDevice *device, gconstpointer data)
{
  /* The mix passes one of its inputs on, which is then what a chain makes of that input alone. */
  static const struct {
    const char *mix, *inputs[2], *output;
    guint passed;
    const char *alone;
  } cases[] = {
    { "expr:in1", { PQ, SDR }, "P010_10LE", 1, "colorspace:bt2100-pq" },
    { "expr:in1", { SDR, PQ }, "P010_10LE", 1, "tonemap" },
    { "expr:in1", { PQ, HLG }, "P010_10LE", 1, "colorspace:bt2100-pq" },
    { "expr:in1|write:chw", { PQ, HLG }, "", 1, "tonemap|write:chw" },
    { "expr:in1|write:chw", { SDR, WIDE }, "", 1, "colorspace:bt709|clamp|write:chw" },
    { "expr:in1", { SDR, PQ }, "P010_10LE tags=bt2100-pq", 1, "expr:v" },
    { "expr:in1|tonemap:hable|write:chw", { PQ, PQ }, "", 1, "tonemap:hable|write:chw" },
    { "expr:in1", { PQ, "GRAY8 38x6" }, "GRAY16_LE", 1, "" },
    { "expr:in1", { "GRAY8 38x6", PQ }, "RGBA64_LE tags=1:1:14:7", 1, "" },
    { "expr:in0", { "GRAY8 38x6", "GRAY8 38x6" }, "GRAY16_LE pq", 0, "colorspace:0:0:14:0" },
  };

  for (guint i = 0; i < (is_compiled (device) ? 1 : G_N_ELEMENTS (cases)); i++) {
    const Setup setup = { cases[i].mix, { cases[i].inputs[0], cases[i].inputs[1] },
      { cases[i].output }, .is_mix = TRUE };
    g_autoptr (Runner) runner = runner_new (device, &setup, NULL);
    if (!runner)
      continue;

    runner_run (runner);
    g_autofree char *output = g_strconcat (cases[i].output, " jpeg", NULL);
    g_autoptr (Frame) expected =
        run_plainly (cases[i].alone, runner->inputs[cases[i].passed], output, NULL);
    if (expected && !have_same_bytes (runner->outputs[0], expected))
      fail_case (&runner->as_case, "case %u is not what \"%s\" gives", i, cases[i].alone);
  }
}

/* The knee from 1,000 nits to 203 lies at 88, which is level 180. */
static void test_round_trips (void)
{
  static const char *const chains[] = { "mul:0.7|colorspace:bt2100-pq|tonemap|div:0.7|write:hwc",
    "mul:0.7|colorspace:bt2100-hlg|tonemap|div:0.7|write:hwc",
    "colorspace:bt2100-pq|colorspace:srgb|write:hwc",
    "colorspace:bt2100-pq|colorspace:linear|colorspace:srgb|write:hwc",
    "colorspace:linear|colorspace:bt2100-hlg|colorspace:srgb|write:hwc" };
  g_autoptr (Frame) input = make_input ("RGB 64x4 mild", ALIGNED);

  for (guint i = 0; i < G_N_ELEMENTS (chains); i++) {
    g_autoptr (Frame) result = run_plainly (chains[i], input, NULL, NULL);
    for (guint k = 0; result && k < 64 * 4 * 3; k++) {
      g_assert_cmpfloat_with_epsilon (tensor_get (result, k % 3, k / 3 % 64, k / 192),
          frame_get_sample (input, k % 3, k / 3 % 64, k / 192), 0.01);
    }
  }
}

void add_conversion_tests (void)
{
  add_device_test ("/implied/equal-the-explicit-ops", test_implied_conversions, NULL);
  g_test_add_func ("/implied/formats-and-tags", test_results);
  add_device_test ("/implied/each-tap-has-its-own", test_taps, NULL);
  add_device_test ("/implied/mixes-convert-their-inputs", test_mixes, NULL);
  g_test_add_func ("/sdr-comes-back-from-hdr", test_round_trips);
}
