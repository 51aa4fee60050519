/* Tests of the defaults that follow from what earlier ops have made of the numbers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>
#include <string.h>

#include "reference/reference.h"
#include "runner.h"

static Frame *run_on_gray (FkDevice *device, const Case *c)
{
  g_autoptr (FkKernel) kernel = make_kernel (device, c, NULL);
  g_autoptr (Frame) input = make_input (c->input, TIGHT);

  for (gsize y = 0; y < input->planes[0].rows; y++) {
    for (gsize i = 0; i < input->planes[0].row_bytes; i++)
      frame_get_row (input, 0, y)[i] = input->shape.format->has_alpha && i % 4 == 3 ? 255 : 114;
  }
  return kernel ? run_on (kernel, device, input, TIGHT, FK_MEMORY_HOST, FK_MEMORY_HOST) : NULL;
}

/* On a gray picture, the padding must not differ from the middle. */
static void check_fill (FkDevice *device, const char *ops, const char *box, const char *input)
{
  g_autofree char *chain = g_strdup_printf ("%s|%s|write:chw", ops, box);
  const Case c = { chain, input, .params = "k=1.5" };
  g_autoptr (Frame) output = run_on_gray (device, &c);

  for (guint i = 0; output && i < output->shape.channels; i++) {
    double padding = tensor_get (output, i, 0, 0), middle = tensor_get (output, i, 4, 16);
    if (!(fabs (padding - middle) <= 1e-3 + 1e-5 * fabs (middle)))
      fail_case (&c, "channel %u is padded with %g, not %g", i, padding, middle);
  }
}

static void test_fill_follows_the_ops (FkDevice *device, gconstpointer data)
{
  static const char *const rows[][2] = {
    { "normalize:imagenet", "RGB 16x12" },
    { "gamma:@k|lut:'pipelines/data/look.cube'|blur:3|mul:(1,2,@k)", "RGB 16x12" },
    { "read:ushort", "RGB 16x12" },
    { "remap:'pipelines/data/swirl.npy'", "RGB 160x120" },
    { "read:float4|div:255", "RGBA 16x12" },
    { "mul:2|demosaic|mul:(1,2,3)", "rggb 16x12" },
    { "mul:(1,2,3)", "rggb 16x12" },
    { "cvt:ushort|invert", "GRAY8 16x12" },
    { "sub:14|overlay:'pipelines/data/logo.png',99,99|add:(1,2,3)", "GRAY8 16x12" },
    { "conv:(1,2,3,4,@k,6,7,8,9)|add:3", "GRAY8 16x12" },
    { "div:2|letterbox:16x16|expr:at(x,1)*(c+1)+t|letterbox:24x16", "RGB 16x12" },
  };

  for (guint i = 0; i < (is_compiled (device) ? 2 : G_N_ELEMENTS (rows)); i++)
    check_fill (device, rows[i][0], "letterbox:8x32", rows[i][1]);
  check_fill (device, rows[0][0], "crops:(0,0,9,9),size=8x32,fit=letterbox", rows[0][1]);
}

static void test_fill_follows_every_op (void)
{
  const FkOpDescription *op;

  for (guint i = 0; (op = fk_op_get (i)); i++) {
    g_autofree char *ops = g_strdup (op->example);
    g_autofree char *input = g_strconcat (op->example_format ?: "RGBA", " 64x48", NULL);
    char *write = strstr (ops, "|write");

    if (write)
      *write = '\0';
    /* These examples leave no single picture, or none whose middle is gray. */
    if (!g_strv_contains ((const char *[]){ "write", "rois", "tap", "attach", "overlay", "tonemap",
                              "clahe", "remap", NULL },
            op->name))
      check_fill (get_portable_device (), ops, "letterbox:8x32,nearest", input);
  }
}

static void test_fill_of_hdr_is_sdr_gray (void)
{
  const Case c = CASE ("tonemap|div:255|letterbox:4x12|write:chw", "P010_10LE 4x4 pq", NULL);
  g_autoptr (Frame) output = run_on_gray (get_portable_device (), &c);

  g_assert_cmpfloat_with_epsilon (tensor_get (output, 1, 0, 0), 114 / 255.0, 1e-6);
}

static void test_unknown_fill_is_asked_for (void)
{
  check_setup_is_refused (
      &(Setup){ "expr:v*x|abs|letterbox:9x9", { "RGB 8x6" } }, "op 3 *op 1 \"expr\"*give fill=*");
  check_setup_is_refused (
      &(Setup){ "expr:in0*y|rois:9x9,fit=letterbox|write:chw", { "RGB 8x6" }, .is_mix = TRUE },
      "*give fill=*");
  check_case (
      get_portable_device (), &(Case) CASE ("expr:v*x|letterbox:9x9,fill=3", "RGB 8x6", NULL));
}

static void test_fill_of_a_mix (void)
{
  const Setup setup = { "expr:in0+in1|letterbox:4x12|write:chw", { "RGB 4x4", "GRAY8 4x4" },
    .is_mix = TRUE, .input_chains = { "div:2", "invert" } };
  g_autoptr (Runner) runner = runner_new (get_portable_device (), &setup, NULL);

  runner_run (runner);
  g_assert_cmpfloat (tensor_get (runner->outputs[0], 2, 0, 0), ==, 57 + 141);
}

static void test_classes_are_not_blended (void)
{
  /* The last column is the filter that the op is expected to take. */
  static const char *const rows[][3] = {
    { "", "resize:31x17", "nearest" },
    { "cvt:uchar|add:1|flip:h|median|", "resize:5x4", "nearest" },
    { "resize:20x20|", "letterbox:31x17", "nearest" },
    { "", "rotate:20", "nearest" },
    { "", "undistort:9,9,6,4,0.2", "nearest" },
    { "", "crops:(1,1,7,5),size=20x20", "nearest" },
    { "palette:((0,0,0),(9,99,200),(255,0,9))|gray|", "resize:31x17", "bilinear" },
    { "blur:3|", "resize:31x17", "bilinear" },
    { "resize:20x20,bilinear|", "resize:31x17", "bilinear" },
  };
  g_autoptr (Frame) input = make_input ("chw float 12x9x21", TIGHT);

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autofree char *plain =
        g_strdup_printf ("read:chw|argmax|%s%s|write:chw", rows[i][0], rows[i][1]);
    g_autoptr (Frame) got = run_plainly (plain, input, NULL, NULL);

    for (guint blends = 0; blends < 2; blends++) {
      const char *filter = blends ? "bilinear" : "nearest";
      g_autofree char *named = g_strdup_printf (
          "read:chw|argmax|%s%s,filter=%s|write:chw", rows[i][0], rows[i][1], filter);
      g_autoptr (Frame) other = run_plainly (named, input, NULL, NULL);
      if (have_same_bytes (got, other) != g_str_equal (filter, rows[i][2]))
        fail_case (&(Case) CASE (plain, "scores", NULL), "the filter is not %s", rows[i][2]);
    }
  }
}

static void test_normalized_values_are_not_wiped_out (void)
{
  static const char *const refused[][2] = {
    { "normalize:imagenet|clamp|write:chw", "op 2 \"clamp\"*before \"normalize\"*" },
    { "normalize:clip|resize:4x4,bicubic|clamp|write:chw", "op 3 \"clamp\"*" },
    { "normalize:imagenet|write:chw,uchar", "op 2 \"write\"*uint8*write:chw,float*" },
    { "normalize:mean=0.5,std=0.5|swizzle:bgr|write:hwc,int", "*int32*" },
    { "normalize:imagenet|cvt:uchar|write:chw", "op 3 \"write\"*uint8*" },
    { "normalize:imagenet", "*video*write:chw,float*" },
    { "normalize:imagenet|tap:a,(write:NV12)|write:chw", "the tap*video*" },
  };
  static const char *const accepted[] = { "clamp|normalize:imagenet|write:chw,half",
    "normalize:imagenet|clamp:-1,1|write:chw", "normalize:imagenet|mul:50|write:chw,char",
    "normalize:mean=0.5,std=0.01|round|write:chw,char" };

  for (guint i = 0; i < G_N_ELEMENTS (refused); i++)
    check_setup_is_refused (&(Setup){ refused[i][0], { "RGB 8x6" } }, refused[i][1]);
  for (guint i = 0; i < G_N_ELEMENTS (accepted); i++)
    check_case (get_portable_device (), &(Case) CASE (accepted[i], "RGB 8x6", NULL));
}

static void test_derived_sides_suit_the_format (void)
{
  static const struct {
    Setup setup;
    guint output, width, height;
  } rows[] = {
    { { "resize:height=480", { "NV12 1920x1080" } }, 0, 854, 480 },
    { { "resize:height=480", { "RGB 1920x1080" }, { "I420" } }, 0, 854, 480 },
    { { "resize:short=480|write:YUY2", { "RGB 1080x1920" } }, 0, 480, 854 },
    { { "resize:width=500", { "NV12 1920x1080" } }, 0, 500, 282 },
    { { "resize:long=506", { "NV12 1920x1080" } }, 0, 506, 284 },
    { { "resize:scale=0.111", { "NV12 1920x1080" } }, 0, 214, 120 },
    { { "resize", { "NV12 1920x1080" }, { "0x480" } }, 0, 854, 480 },
    { { "letterbox", { "NV12 1920x1080" }, { "0x480" } }, 0, 854, 480 },
    { { "resize:height=480|tap:a|write:chw", { "NV12 1920x1080" } }, 1, 854, 480 },
    { { "resize:height=480|tap:a|write:chw", { "NV12 1920x1080" } }, 0, 853, 480 },
    { { "resize:height=480", { "NV12 1920x1080" }, { "Y444" } }, 0, 853, 480 },
    { { "resize:height=480", { "NV12 1920x1080" }, { "853x480" } }, 0, 853, 480 },
    { { "resize:height=481", { "NV12 1920x1080" } }, 0, 856, 481 },
    { { "resize", { "NV12 853x481" } }, 0, 853, 481 },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    const Setup *setup = &rows[i].setup;
    g_autoptr (FkChain) chain = setup_make_chain (setup, NULL);
    const FkShape input = parse_shape (setup->inputs[0]);
    const FkShape constraints[2] = { parse_shape (setup->outputs[0]) };
    FkResult results[2] = { 0 };
    const FkShape *got = &results[rows[i].output].shape;

    fk_chain_query (chain, &input, 1, constraints, results, fk_chain_count_outputs (chain), NULL);
    if (got->width != rows[i].width || got->height != rows[i].height) {
      fail_case (&(Case) CASE (setup->chain, setup->inputs[0], setup->outputs[0]),
          "output %u is %ux%u", rows[i].output, got->width, got->height);
    }
  }
}

void add_meaning_tests (void)
{
  add_device_test ("/meanings/fill/follows-the-ops", test_fill_follows_the_ops, NULL);
  g_test_add_func ("/meanings/fill/follows-every-op", test_fill_follows_every_op);
  g_test_add_func ("/meanings/fill/of-hdr-is-sdr-gray", test_fill_of_hdr_is_sdr_gray);
  g_test_add_func ("/meanings/fill/of-a-mix", test_fill_of_a_mix);
  g_test_add_func ("/meanings/fill/unknown-is-asked-for", test_unknown_fill_is_asked_for);
  g_test_add_func ("/meanings/classes-are-not-blended", test_classes_are_not_blended);
  g_test_add_func (
      "/meanings/normalized-values-are-not-wiped-out", test_normalized_values_are_not_wiped_out);
  g_test_add_func ("/meanings/derived-sides-suit-the-format", test_derived_sides_suit_the_format);
}
