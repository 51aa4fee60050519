/* Tests of what is known without running: results' shapes, warnings, errors and limits.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "runner.h"

static gboolean query (const Case *c, FkResult *result, GError **error)
{
  g_autoptr (FkChain) chain = fk_chain_new (c->chain, error);
  FkShape input = parse_shape (c->input), constraints[FK_MAX_OUTPUTS] = { parse_shape (c->output) };
  FkResult results[FK_MAX_OUTPUTS];

  if (!chain ||
      !fk_chain_query (
          chain, &input, 1, constraints, results, fk_chain_count_outputs (chain), error))
    return FALSE;
  *result = results[0];
  return TRUE;
}

static gboolean differs (guint expected, guint value)
{
  return expected != 0 && expected != value;
}

static void test_results_have_the_preferred_shape (void)
{
  static const struct {
    Case c;
    const char *shape;
  } rows[] = {
    { CASE ("mul:2", "BGRx 8x6", NULL), "BGRx 8x6 full par=1/1" },
    { CASE ("mul:2", "NV12 8x576", NULL), "NV12 bt601 limited jpeg" },
    { CASE ("resize:8x6", "NV12 8x578", NULL), "NV12 bt709 limited mpeg2" },
    { CASE ("resize:8x1000", "I420 8x6", NULL), "I420 bt601 jpeg" },
    { CASE ("", "NV12 8x6 bt2020 full cosited", "I420"), "I420 bt2020 full cosited" },
    { CASE ("", "RGB 8x720", "NV12"), "NV12 bt709 limited mpeg2" },
    { CASE ("read:uchar3", "GRAY8 8x6", NULL), "RGB" },
    { CASE ("swizzle:rgbr", "RGB 8x6", NULL), "RGBA" },
    { CASE ("read:hwc", "hwc float 8x6x3", NULL), "RGB 8x6" },
    { CASE ("read:chw", "chw uchar 8x6x4", NULL), "RGBA 8x6" },
    { CASE ("", "rggb 8x6", NULL), "RGB" },
    { CASE ("write:nv12", "RGB 8x6", NULL), "NV12" },
    { CASE ("write:uchar4", "RGBA64_LE 8x6", NULL), "RGBA" },
    { CASE ("write:chw", "RGBA 8x6", NULL), "chw float 8x6x3" },
    { CASE ("cvt:half4|write:hwc", "RGB 8x6", NULL), "hwc half 8x6x4" },
    { CASE ("cvt:short|add:1|write:hwc", "GRAY8 8x6", NULL), "hwc float 8x6x1" },
    { CASE ("resize:4x6", "RGB 8x6", NULL), "par=2/1" },
    { CASE ("rotate:90", "RGB 8x6 par=4/3", NULL), "6x8 par=3/4" },
    { CASE ("letterbox:9x9", "RGB 8x6 par=4/3", NULL), "9x9 par=1/1" },
    { CASE ("resize", "RGB 8x6", "20x30"), "20x30" },
    { CASE ("resize|rotate:90", "RGB 8x6", "20x30"), "20x30" },
    { CASE ("resize:short=256", "RGB 640x427", NULL), "383x256" },
    { CASE ("resize:short=800,long=1333", "RGB 1920x1080", NULL), "1333x750" },
    { CASE ("letterbox:640x640,stride=32", "RGB 1280x720", NULL), "640x384" },
    { CASE ("resize:32768x32768", "RGBA 8x6", NULL), "32768x32768" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autoptr (GError) error = NULL;
    FkShape want = parse_shape (rows[i].shape);
    FkResult result;
    const FkShape *got = &result.shape;

    if (!query (&rows[i].c, &result, &error))
      fail_case (&rows[i].c, "%s", error->message);
    else if ((want.format && want.format != got->format) || differs (want.width, got->width) ||
        differs (want.height, got->height) || differs (want.channels, got->channels) ||
        want.layout != got->layout || (want.layout && want.type != got->type) ||
        differs (want.colorimetry.matrix, got->colorimetry.matrix) ||
        differs (want.colorimetry.range, got->colorimetry.range) ||
        differs (want.chroma_site, got->chroma_site) || differs (want.par_n, got->par_n) ||
        differs (want.par_d, got->par_d))
      fail_case (&rows[i].c, "the result is not %s", rows[i].shape);
  }
}

static void check_refusal (const Case *c, const char *pattern)
{
  g_autoptr (GError) error = NULL;
  FkResult result;

  query (c, &result, &error);
  check_refusal_message (c, error, pattern);
}

static void test_bad_ops_are_refused (void)
{
  static const char *const rows[][2] = {
    { "read:uchar4|mull:2", "*\"mull\" at column 13*did you mean \"mul\"?" },
    { "resize:4x4,bicubik", "*did you mean \"bicubic\"?" },
    { "resize:4x4,antialiased=no", "*did you mean \"antialias\"?" },
    { "abs|mul:0,5", "op 2 \"mul\" at column 5: *channels*" },
    { "abs|mul:2 3", "op 2 \"mul\" at column 5: *column 11*" },
    { "div:255|normalize:imagenet", "*scale=*" },
    { "mul:1/16|div:8|normalize:clip", "*scale=*" },
    { "normalize:mean=123,std=58", "*scale=*" },
    { "write:float", "*write:hwc*" },
    { "crop:7,0,2,1", "*outside*" },
    { "crop:-1,0,2,1", "*outside*" },
    { "crop:9x1,x=0,y=0", "*outside*" },
    { "resize:32769x1", "*32768*" },
    { "resize:scale=1e9", "*32768*" },
    { "pad:0,32768,0,0", "*32768*" },
    { "pad:2^31,0,2^31,0", "*32768*" },
    { "resize:32768x32768|write:chw", "*4 GiB*" },
  };
  /* These must name their op and its column. */
  static const char *const others[] = { "mul", "mul:two", "mul:2x2", "mul:()", "mul:[]", "mul:1/0",
    "abs:1", "clamp:1,2,3", "clamp:lo=9,lo=1", "clamp:9,1", "threshold", "cvt", "cvt:double",
    "cvt:float5", "cvt:uchar0", "read:bits=0", "read:bits=17", "read:bits=12",
    "read:colorimetry=none", "read:chroma=cubic", "write:XYZ", "write:rggb", "swizzle",
    "swizzle:rgbx", "swizzle:rgbar", "matrix:((1,2),)", "matrix:((1,2,3),(1,2))",
    "matrix:((1,2,3),),offset=(1,2)", "normalize", "normalize:mean=0,std=0", "normalize:coco",
    "resize:0x4", "resize:4.5x4", "resize:4", "resize:short=0", "resize:scale=-1",
    "resize:4x4,short=2", "resize:4x4,antialias=maybe", "letterbox:4x4,stride=-1",
    "letterbox:4x4,fill=(1,2)", "crop", "crop:1,1,2", "crop:0,0,0,1", "crop:0.5,0,1,1", "pad",
    "pad:-1,0,0,0", "pad:4x4", "pad:multiple=0", "pad:1,1,1,1,border=mirror", "flip:d", "rotate" };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++)
    check_refusal (&(Case) CASE (rows[i][0], "RGB 8x6", NULL), rows[i][1]);
  for (guint i = 0; i < G_N_ELEMENTS (others); i++) {
    g_autofree char *pattern =
        g_strdup_printf ("op 1 \"%.*s\" at column 1: *", (int) strcspn (others[i], ":"), others[i]);
    check_refusal (&(Case) CASE (others[i], "RGB 8x6", NULL), pattern);
  }
}

static void test_bad_shapes_are_refused (void)
{
  static const struct {
    Case c;
    const char *pattern;
  } rows[] = {
    { CASE ("abs|read", "RGB 8x6", NULL), "op 2 \"read\"*" },
    { CASE ("write|abs", "RGB 8x6", NULL), "*\"write\"*" },
    { CASE ("mul:2", "RGB 8x6", "4x4"), "*resize*" },
    { CASE ("write:NV12", "RGB 8x6", "RGB"), "*NV12*" },
    { CASE ("", "RGB 8x6", "rggb"), "*rggb*" },
    { CASE ("read:chw", "RGB 8x6", NULL), "*tensor*" },
    { CASE ("mul:2", "chw float 8x6x3", NULL), "*read:chw*" },
    { CASE ("read:chw|mul:2|write:chw", "chw float 8x6x1025", NULL), "*1024*" },
    { CASE ("read:chw", "chw float 8x6x5", NULL), "*channels*" },
    { CASE ("", "RGB 32769x6", NULL), "*32768*" },
    { CASE ("", "RGB 0x6", NULL), "*" },
    { CASE ("", "RGB 8x6 window=4,4,5,2", NULL), "*outside*" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++)
    check_refusal (&rows[i].c, rows[i].pattern);
}

static void test_hdr_and_fields_need_no_warning (void)
{
  static const Case cases[] = {
    CASE ("", "P010_10LE 8x6 pq", "NV12"),
    CASE ("write:chw", "P010_10LE 8x6 pq", NULL),
    CASE ("resize:8x4", "RGB 8x6 interlaced", NULL),
    CASE ("rotate:5", "NV12 8x6 interlaced", NULL),
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (FkKernel) kernel = make_kernel (get_portable_device (), &cases[i], NULL);

    if (kernel && fk_kernel_get_warnings (kernel)[0])
      fail_case (&cases[i], "it warns: %s", fk_kernel_get_warnings (kernel)[0]);
  }
}

/* Neither the stack, the time nor the code may blow up with the length of a chain. */
static void test_long_chains_run (void)
{
  static const struct {
    const char *ops;
    guint times;
  } rows[] = { { "add:1|sub:1|", FK_MAX_OPS / 2 }, { "flip:h|", FK_MAX_OPS },
    { "rotate:90|invert|", FK_MAX_OPS / 2 }, { "pad:1,0,0,1|crop:9x7|", 1000 },
    { "resize:10x8|resize:9x7|", 100 } };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autoptr (GString) chain = g_string_new (NULL);

    for (guint n = 0; n < rows[i].times; n++)
      g_string_append (chain, rows[i].ops);
    check_case (get_portable_device (), &(Case){ chain->str, "RGB 9x7", .tolerance = 0.01 });
  }
}

static void add_any_op (GString *chain, GRand *random)
{
  static const char *const values[] = { "0", "1", "2", "3", "-1", "0.5", "90", "1e-30", "1e30",
    "1e300", "2^31", "32768", "1x1", "3x2", "9x40", "(1,2)", "(1,2,3)", "(0,0,0,1)", "[1]",
    "((1,2,3),(4,5,6))", "((1,),(2,))", "true", "h", "hv", "rgba", "ra", "a", "chw", "hwc", "NV12",
    "GRAY8", "uchar", "ushort2", "int1", "half4", "float3", "area", "lanczos", "malvar", "imagenet",
    "wrap", "topleft", "bt709", "''", "5", "@a", "@b", "-@a", "(@a,@b,1)", "(1,0,0,0,1,0)",
    "(0,1,@a,1,0,0,@b,0,0)", "(1,1e30,0,0,1,0,-1,0,1)", "1,1,0,0,@a", "9,1e-30,2,2,1", "@a,@b,1,1",
    "v/x", "at(@a,v)", "sample(1/x,0/y)", "r,g,b,a", "constant", "blend", "linear", "bt2100-hlg",
    "'pipelines/data/logo.png'", "'pipelines/data/look.cube'" };
  static const char *const keys[] = { "bits=", "white=", "short=", "long=", "width=", "scale=",
    "stride=", "fill=", "multiple=", "offset=", "mean=", "std=", "border=", "colorimetry=", "size=",
    "hue=", "peak=", "x=" };
  guint n_ops = 1;

  /* Chance would seldom find their arguments. */
  if (g_rand_int (random) % (chain->len < 10 ? 3 : 8) == 0) {
    g_string_append (chain,
        DRAW (random, "rois:3x2,max=2|", "rois:9x9,2,fit=letterbox,filter=area,empty=zeros|",
            "rois:1x1,max=3,filter=lanczos,expand=9|", "crops:((0,0,1,1),(-1,0,9,2)),size=4x3|",
            "tiles:1x1|", "tiles:2x2,1|", "redact|", "redact:blur,2|", "redact:fill,fill=@a|",
            "history:2|", "history:3,2,1|", "tap:a|", "tap:b,(blur:3|write:hwc)|",
            "tap:c,(rois:2x2,max=1|write:chw)|", "tap:d,(history:2|write:cthw)|"));
    return;
  }
  while (fk_op_get (n_ops))
    n_ops++;
  g_string_append (chain, fk_op_get (g_rand_int (random) % n_ops)->name);
  for (guint i = 0, n = g_rand_int (random) % 3; i < n; i++) {
    g_string_append_c (chain, i ? ',' : ':');
    if (g_rand_int (random) % 4 == 0)
      g_string_append (chain, keys[g_rand_int (random) % G_N_ELEMENTS (keys)]);
    g_string_append (chain, values[g_rand_int (random) % G_N_ELEMENTS (values)]);
  }
  g_string_append_c (chain, '|');
}

static void check_targets_agree (const Case *c, GRand *random)
{
  const Setup setup = { c->chain, { c->input } };
  g_autoptr (Runner) cpu = runner_new (get_portable_device (), &setup, NULL);
  g_autoptr (Runner) gpu =
      runner_new (get_portable_device (), &setup, &(FkSchedule){ .target = FK_TARGET_GPU });

  for (guint frame = 0; cpu && gpu && frame < 3; frame++) {
    const FkRegion regions[] = { { frame, 0, 2, 2 }, draw_region (random, 5, 3) };

    for (guint i = 0; i < 2; i++) {
      Runner *runner = i ? gpu : cpu;
      if (frame == 0 && !set_params (runner->kernel, c->params, NULL))
        fail_case (c, "the live values are refused");
      fk_kernel_set_regions (runner->kernel, regions, G_N_ELEMENTS (regions));
      runner_run (runner);
    }
    for (guint i = 0; i < cpu->n_outputs; i++)
      if (cpu->outputs[i] && !have_same_bytes (cpu->outputs[i], gpu->outputs[i]))
        fail_case (c, "output %u of frame %u differs between the targets", i, frame);
  }
}

/* Ops are drawn until one is accepted, so that odd but valid ones meet each other. */
static void test_any_chain_runs_or_explains (void)
{
  static const char *const starts[][2] = { { "", "RGBA 5x3" }, { "", "GRAY8 1x1" },
    { "", "NV12 5x3" }, { "", "v210 7x4 interlaced" }, { "", "rggb 3x3" }, { "", "Y410 2x2" },
    { "read:chw|", "chw half 3x2x2" }, { "read:hwc|", "hwc int 3x2x7" } };
  static const char *const lives[] = { "a=0,b=1", "a=-3e38,b=0.5", "a=2.5,b=1e30" };

  for (guint round = 0; round < count_rounds (200) && !g_test_failed (); round++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (round));
    const char *const *start = starts[round % G_N_ELEMENTS (starts)];
    g_autoptr (GString) chain = g_string_new (start[0]);
    const char *end = DRAW (random, "", "", "write:chw", "write:hwc,uchar", "write:cthw");

    for (guint tries = 0; tries < 24; tries++) {
      g_autoptr (GError) error = NULL;
      gsize length = chain->len;
      FkResult result;

      add_any_op (chain, random);
      g_autofree char *whole = g_strconcat (chain->str, end, NULL);
      const Case c = CASE (whole, start[1], NULL);
      gboolean is_accepted = query (&c, &result, &error);
      if (!is_accepted && !strstr (error->message, "; "))
        fail_case (&c, "there is no remedy in: %s", error->message);
      if (!is_accepted || result.shape.width > 200 || result.shape.height > 200)
        g_string_truncate (chain, length);
    }

    g_string_append (chain, end);
    const Case c = { chain->str, start[1], .params = lives[round % G_N_ELEMENTS (lives)] };
    FkResult result;
    if (query (&c, &result, NULL))
      check_targets_agree (&c, random);
  }
}

void add_query_tests (void)
{
  g_test_add_func ("/queries/any-chain-runs-or-explains", test_any_chain_runs_or_explains);
  g_test_add_func (
      "/queries/results-have-the-preferred-shape", test_results_have_the_preferred_shape);
  g_test_add_func ("/queries/bad-ops-are-refused", test_bad_ops_are_refused);
  g_test_add_func ("/queries/bad-shapes-are-refused", test_bad_shapes_are_refused);
  g_test_add_func ("/queries/no-warnings", test_hdr_and_fields_need_no_warning);
  g_test_add_func ("/queries/long-chains-run", test_long_chains_run);
}
