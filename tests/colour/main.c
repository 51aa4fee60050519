/* What the colour ops do besides computing pixels: live values, tags and refusals.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/params.h>
#include <string.h>

#include "colour.h"
#include "format/colour.h"

static Frame *run_with (FkDevice *device, const char *chain, const char *input, const char *values)
{
  g_autoptr (FkKernel) kernel = make_kernel (device, &(Case) CASE (chain, input, NULL), NULL);
  g_autoptr (Frame) frame = make_input (input, ALIGNED);
  g_autoptr (FkParams) params = fk_params_new ();

  if (!kernel || !fk_params_parse (params, values, NULL) ||
      !fk_kernel_set_params (kernel, params, NULL))
    g_error ("\"%s\" does not run with %s", chain, values);
  return run_on (kernel, device, frame, ALIGNED, FK_MEMORY_DEVICE, FK_MEMORY_DEVICE);
}

static void test_live_values (FkDevice *device, gconstpointer data)
{
  static const struct {
    const char *live, *values, *constant, *input;
  } pairs[] = {
    { "and:@a|shl:@b|xor:@c", "a=60,b=99,c=(1,2,3)", "and:60|shl:31|xor:(1,2,3)", "RGB 70x3" },
    { "balance:@a,@b,@c,@d", "a=0.1,b=1.5,c=0.5,d=-0.3", "balance:0.1,1.5,0.5,-0.3", "RGBA 70x3" },
    { "balance:hue=@a", "a=0.7", "balance:hue=0.7", "NV12 70x6" },
    { "gamma:@a", "a=(2.2,1,-3)", "gamma:(2.2,1,0.01)", "RGBA 256x3" },
    { "read:ushort|window:@a,@a+900", "a=3e4", "read:ushort|window:30000,30900",
        "GRAY16_LE 256x9" },
    { "window:@a,@a", "a=99", "threshold:99", "GRAY8 256x9" },
    { "shr:7|palette:((@a,2,3),(4,5,@a*2))", "a=9", "shr:7|palette:((9,2,3),(4,5,18))",
        "GRAY8 70x3" },
    { "overlay:" LOGO ",@x,@y,@a", "x=30.2,y=-7,a=0.25", "overlay:" LOGO ",30,-7,0.25",
        "RGBA 70x40" },
    { "overlay:" LOGO ",@x,opacity=@a", "x=-1e30,a=7", "mul:1", "RGB 70x40" },
    { "gamma:@a", "a=(1.4,0.2,3)", "gamma:(1.4,0.2,3)", "NV12 70x6" },
    { "tonemap:peak=@a", "a=4000", "tonemap:peak=4000", "P010_10LE 70x6 tags=bt2100-pq" },
    { "tonemap:target=@a", "a=2", "tonemap:target=2", "RGBA64_LE 70x3 pq" },
    { "tonemap:peak=@a,target=@b", "a=2000,b=150", "tonemap:peak=2000,target=150",
        "RGBA64_LE 70x3 pq" },
    { "read:colorimetry=bt2100-hlg|tonemap:hable,@a", "a=600",
        "read:colorimetry=bt2100-hlg|tonemap:hable,600", "RGBA64_LE 70x3" },
    { "chromakey:@key,@a,@b", "key=(0,255,9),a=0.2,b=0.1", "chromakey:(0,255,9),0.2,0.1",
        "RGB 70x9" },
    { "chromakey:(0,@g,0),0.3,@b", "g=200,b=0", "chromakey:(0,200,0),0.3", "RGB 70x9" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (pairs); i++) {
    g_autoptr (Frame) live = run_with (device, pairs[i].live, pairs[i].input, pairs[i].values);
    g_autoptr (Frame) constant =
        run_with (get_portable_device (), pairs[i].constant, pairs[i].input, "");
    if (!have_same_bytes (live, constant))
      g_test_fail_printf ("%s differs from %s", pairs[i].live, pairs[i].constant);
  }
}

static void test_neutral_settings (FkDevice *device, gconstpointer data)
{
  static const char *const chains[] = { "balance", "gamma:1", "colorspace:srgb", "tonemap",
    ("overlay:" LOGO ",opacity=0") };
  g_autoptr (Frame) plain = run_with (device, "write:hwc", "RGBA64_LE 70x9", "");

  for (guint i = 0; i < G_N_ELEMENTS (chains); i++) {
    g_autofree char *chain = g_strconcat (chains[i], "|write:hwc", NULL);
    g_autoptr (Frame) result = run_with (device, chain, "RGBA64_LE 70x9", "");
    if (!have_same_bytes (plain, result))
      g_test_fail_printf ("%s changes pixels", chains[i]);
  }
}

static void test_balance_stays_in_yuv (FkDevice *device, gconstpointer data)
{
  g_autoptr (Frame) plain = run_with (device, "resize:50x10", "NV12 70x6", "");
  g_autoptr (Frame) balanced = run_with (device, "resize:50x10|balance", "NV12 70x6", "");
  g_assert_true (have_same_bytes (plain, balanced));
}

static guint count_instructions (const char *chain, const char *input, FkTarget target)
{
  g_autoptr (FkPlan) plan = make_plan (&(Case) CASE (chain, input, NULL), &(FkSchedule){ target });
  const FkPass *pass = plan->passes->pdata[plan->passes->len - 1];
  return pass->edge.ir->length;
}

/* Each of these takes over 70 instructions for a channel unless it comes from a table. */
static void test_curves_become_tables (void)
{
  static const char *const chains[] = { "div:255|pow:0.45|mul:255", "expr:255*(v/255)^2.2",
    "expr:99*sin(v/50)+log(v+1)|invert" };

  for (guint i = 0; i < 2 * G_N_ELEMENTS (chains); i++) {
    FkTarget target = i % 2 ? FK_TARGET_GPU : FK_TARGET_CPU;
    g_assert_cmpuint (count_instructions (chains[i / 2], "Y444 64x8", target), <,
        count_instructions ("mul:0.9", "Y444 64x8", target) + 3 * 35);
  }
}

static gboolean query (const char *text, const FkShape *input, FkResult *result, GError **error)
{
  g_autoptr (FkChain) chain = fk_chain_new (text, error);
  return chain && fk_chain_query (chain, input, 1, NULL, result, 1, error);
}

static void test_tags (void)
{
  static const struct {
    const char *chain, *format, *before, *after;
    guint peak_nits;
  } cases[] = {
    { "tonemap", "P010_10LE", "bt2100-pq", "bt709" },
    { "tonemap|write:RGB", "P010_10LE", "bt2100-hlg", "1:1:5:1" },
    { "tonemap|write:NV12", "RGBA64_LE", "1:1:14:7", "bt709" },
    { "colorspace:bt2100-hlg", "P010_10LE", "bt2100-pq", "bt2100-hlg", 600 },
    { "colorspace:bt709", "NV12", "1:4:16:4", "bt709" },
    { "colorspace:bt2020-10", "NV12", "2:3:5:7", "bt2020-10" },
    { "colorspace:bt709", "RGB", "srgb", "1:1:5:1" },
    { "colorspace:bt709|write:NV12", "RGB", "srgb", "bt709" },
    { "colorspace:srgb", "NV12", "bt2020", "2:3:7:1" },
    { "colorspace:linear", "NV12", "bt2020", "2:6:1:7" },
    { "lut:" LOOK, "P010_10LE", "bt2100-pq", "bt2100-pq", 600 },
    { "lut:" LOOK ",out=bt709", "P010_10LE", "bt2100-pq", "bt709" },
    { "colormap", "P010_10LE", "bt2100-pq", "bt709" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    FkShape input = {
      .width = 8, .height = 8, .format = fk_format_find (cases[i].format), .peak_nits = 600
    };
    FkColorimetry expected;
    FkResult result = { 0 };

    g_assert_true (fk_colorimetry_parse (cases[i].before, &input.colorimetry));
    g_assert_true (fk_colorimetry_parse (cases[i].after, &expected));
    if (!query (cases[i].chain, &input, &result, NULL) ||
        memcmp (&result.shape.colorimetry, &expected, sizeof expected) != 0 ||
        result.shape.peak_nits != cases[i].peak_nits)
      g_test_fail_printf (
          "%s does not make %s of %s", cases[i].chain, cases[i].after, cases[i].before);
  }
}

static void test_refusals (void)
{
  static const char *const cases[][2] = {
    { "shl:32", "from 0 to 31" },
    { "and:(1,2)", "2 values for 3 channels" },
    { "balance:contrast=3", "from 0 to 2" },
    { "gamma:0", "out of range" },
    { "window:5,5", "equals" },
    { "colormap:infernal", "inferno" },
    { "palette:((1,2,3),(4,5,6))", "argmax" },
    { "gray|palette:((1,2),(4,5))", "3 or 4 numbers" },
    { "gray|palette:((1,2,3),(4,5))", "differ in length" },
    { "chromakey:0,1,0", "in brackets" },
    { "chromakey:(0,255)", "3 numbers" },
    { "colorspace:linaer", "\"linear\"" },
    { "tonemap:peak=0", "from 1 to 10000" },
    { "lut", "\"file\" is missing" },
    { "lut:" LOOK ",out=rec709", "bt709" },
    { "lut:" LOGO, "it is a PNG" },
    { "lut:'absent.cube'", "cannot read \"absent.cube\"" },
    { "overlay:" LOOK, "not a PNG" },
    { "overlay:" LOGO ",opacity=50", "from 0 to 1" },
    { "sub:" LOGO, "is 48x32, but the picture here is 8x8" },
    { "resize:48x32|gray|sub:" LOGO, "has 3 channels" },
  };
  FkShape input = parse_shape ("RGB 8x8");

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error = NULL;
    FkResult result;
    if (query (cases[i][0], &input, &result, &error) || !strstr (error->message, cases[i][1]))
      g_test_fail_printf ("%s: %s", cases[i][0], error ? error->message : "not refused");
  }
}

int main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_set_nonfatal_assertions ();
  add_formula_tests ();
  add_conversion_tests ();
  add_device_test ("/live-values-equal-constants", test_live_values, NULL);
  add_device_test ("/neutral-settings-change-nothing", test_neutral_settings, NULL);
  add_device_test ("/balance-stays-in-yuv", test_balance_stays_in_yuv, NULL);
  g_test_add_func ("/costly-curves-become-tables", test_curves_become_tables);
  g_test_add_func ("/tags-describe-the-result", test_tags);
  g_test_add_func ("/refusals-name-the-cause", test_refusals);
  return g_test_run ();
}
