/* Tests of the op table, and of what per-pixel ops do to values, alpha and tensors.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backends.h"
#include "chain/syntax.h"
#include "reference/reference.h"
#include "runner.h"

static gboolean uses_op (const char *chain, const char *name)
{
  g_autoptr (FkSyntax) syntax = fk_syntax_parse (chain, -1, NULL);

  for (guint i = 0; syntax && i < syntax->n_ops; i++) {
    if (g_str_equal (syntax->ops[i].name, name))
      return TRUE;
  }
  return FALSE;
}

static void test_example (FkDevice *device, gconstpointer data)
{
  const FkOpDescription *op = data;
  /* The one op that does nothing to RGBA. */
  const char *input = g_str_equal (op->name, "demosaic") ? "rggb 70x49" : "RGBA 70x49";

  g_assert_cmpstr (op->summary, !=, "");
  g_assert_true (uses_op (op->example, op->name));
  if (reference_has_op (op->name))
    check_case (
        device, &(Case){ .chain = op->example, .input = input, .tolerance = WARP_TOLERANCE });
  else
    g_test_fail_printf ("\"%s\" has no reference in tests/conformance/reference", op->name);
}

static void test_plural_example (FkDevice *device, gconstpointer data)
{
  const FkOpDescription *op = data;
  const Setup setup = { op->example, { "RGBA 64x48" } };
  g_autoptr (Runner) model = runner_new (get_portable_device (), &setup, NULL);
  g_autoptr (Runner) runner =
      runner_new (device, &setup, &(FkSchedule){ .target = FK_TARGET_GPU, .cell_width = 4 });

  g_assert_true (uses_op (op->example, op->name));
  if (!model || !runner)
    return;
  for (guint i = 0; i < 2; i++) {
    fk_kernel_set_regions ((i ? runner : model)->kernel, &(FkRegion){ 5, 7, 30, 21 }, 1);
    runner_run (i ? runner : model);
  }
  for (guint i = 0; i < runner->n_outputs; i++)
    g_assert_true (have_same_bytes (runner->outputs[i], model->outputs[i]));
}

static void test_example_assembles (gconstpointer op)
{
  g_autoptr (FkPlan) plan = make_example_plan (op);
  compile_with_ptxas (plan->passes);
}

#define FLOATS(ops) CASE ("read:chw|" ops "|write:hwc", "chw float 37x3x3", NULL)

/* The inputs have negative numbers and fractions, and the outputs hide nothing. */
static const Case arithmetic[] = {
  FLOATS ("add:1,-2,0.5"),
  FLOATS ("sub:(100,0,1e3)"),
  FLOATS ("mul:-1/3"),
  FLOATS ("div:[3,0,-0.25]"),
  FLOATS ("min:10,100,200"),
  FLOATS ("max:10,100,200"),
  FLOATS ("absdiff:128"),
  FLOATS ("pow:2,0.5,-1.7"),
  FLOATS ("pow:0,3,7"),
  /* Rows of several vectors look a curve of a byte up in registers. */
  CASE ("gamma:2.2|write:chw", "RGB 530x3", NULL),
  CASE ("erode:3|gamma:1.4|crop:3,1,30,22|write:NV12", "ARGB 168x60", NULL),
  CASE ("gamma:0.7|write:chw", "GRAY8 530x3", NULL),
  CASE ("gamma:1.4|flip:h|write:NV12", "xRGB 270x4", NULL),
  FLOATS ("abs"),
  FLOATS ("sqr"),
  FLOATS ("sqrt"),
  FLOATS ("log"),
  FLOATS ("div:2|exp"),
  FLOATS ("floor"),
  FLOATS ("round"),
  FLOATS ("invert"),
  FLOATS ("clamp"),
  FLOATS ("clamp:(0,10,20),hi=99.5"),
  FLOATS ("threshold:100"),
  FLOATS ("threshold:(1,100,200),(3,2,1)"),
  FLOATS ("gray"),
  FLOATS ("swizzle:b0r1"),
  FLOATS ("swizzle:gg"),
  FLOATS ("matrix:((1,2,3),(0,-1,0.5)),offset=(4,5)"),
  FLOATS ("normalize:imagenet"),
  FLOATS ("swizzle:brg|normalize:clip"),
  FLOATS ("swizzle:bgr|normalize:mean=(0.1,0.2,0.3),std=(0.5,0.25,1)"),
  FLOATS ("normalize:mean=(123,117,104),std=58,scale=1"),
  { 0 },
};

static const Case rounding[] = {
  CASE ("mul:3|div:3", "RGB 70x3", NULL),
  CASE ("mul:3|cvt:uchar|div:3", "RGB 70x3", NULL),
  CASE ("div:2|round", "RGB 70x3", NULL),
  CASE ("sub:128|div:2|cvt:char|write:chw", "RGB 70x3", NULL),
  CASE ("sub:128|mul:300.5|cvt:short|write:chw", "RGB 70x3", NULL),
  CASE ("sub:128|mul:2^25|cvt:int|write:chw", "RGB 70x3", NULL),
  CASE ("sub:9|mul:300|cvt:half|write:chw,float", "RGB 70x3", NULL),
  CASE ("div:2^22|cvt:float16|mul:2^22|write:chw", "RGB 70x3", NULL),
  CASE ("sub:128|div:0", "GRAY8 256x4", NULL),
  CASE ("sub:128|sqrt|cvt:short|write:hwc", "GRAY8 70x3", NULL),
  CASE ("threshold:127", "GRAY8 256x4", NULL),
  /* The interpreter scales the bytes of a word in one step, and by whole numbers in 16 bits. */
  CASE ("mul:(-127,3,127)|add:255", "RGBA 128x4", NULL),
  CASE ("read:uchar4|mul:(128,0.3,1e30,2)|add:-7.25", "BGRA 128x4", NULL),
  CASE ("add:-20", "GRAY8 256x4", NULL),
  CASE ("mul:1.3", "RGB 133x4", NULL),
  { 0 },
};

static const Case white[] = {
  CASE ("write:chw", "RGBA64_BE 37x3", NULL),
  CASE ("read:ushort|write:chw", "RGB 37x3", NULL),
  CASE ("read:ushort|invert", "RGB 37x3", NULL),
  CASE ("read:ushort|threshold:30000", "GRAY16_LE 37x3", "GRAY8"),
  CASE ("read:ushort|add:9000|clamp|write:chw", "GBR_10LE 37x3", NULL),
  CASE ("read:ushort|normalize:imagenet|write:chw", "GBR_12BE 37x3", NULL),
  CASE ("read:ushort|swizzle:r1g", "RGB 37x3", NULL),
  CASE ("read:ushort|div:200|cvt:uchar", "RGBA64_LE 37x3", "RGBA"),
  CASE ("mul:200|cvt:ushort", "RGBA 37x3", "RGBA64_LE"),
  CASE ("read:uchar|write:chw", "GBR_12LE 37x3", NULL),
  CASE ("read:bits=12|write:chw", "GRAY16_LE 37x3", NULL),
  CASE ("read:ushort,bits=12|invert|write:chw", "GRAY16_BE 37x3", NULL),
  CASE ("read:ushort,bits=10", "GRAY16_LE 37x3", "GRAY16_LE"),
  CASE ("read:hwc,white=1|div:280", "hwc float 37x3x3", "RGB"),
  CASE ("write:chw", "RGB 37x3 limited", NULL),
  CASE ("", "GRAY8 37x3", "GRAY8 limited"),
  { 0 },
};

static const Case channels[] = {
  CASE ("mul:2", "ARGB 70x3", "BGRA"),
  CASE ("read:uchar3|invert", "ABGR 70x3", NULL),
  CASE ("read:uchar4|invert", "ABGR 70x3", NULL),
  CASE ("read:uchar4|cvt:float4|mul:2|write", "RGBA 70x3", NULL),
  CASE ("read:uchar4|cvt:float4|mul:2|write", "NV12 70x6", NULL),
  CASE ("cvt:float4|mul:1,1,1,0.5", "RGB 70x3", "RGBA"),
  CASE ("read:uchar4|mul:0.5", "BGRx 70x3", "xRGB"),
  CASE ("read:uchar4|mul:0.5", "BGRx 70x3", "RGBA"),
  CASE ("write:chw", "RGBA 70x3", NULL),
  CASE ("read:float4|write:chw", "VUYA 70x3", NULL),
  CASE ("swizzle:aaa", "RGBA 70x3", NULL),
  CASE ("swizzle:abgr|add:1,2,3,4", "RGBA 70x3", NULL),
  CASE ("swizzle:a", "RGB 70x3", NULL),
  CASE ("gray", "RGBA 70x3", "RGBA"),
  CASE ("read:uchar4|gray", "RGBA 70x3", "RGBA"),
  CASE ("read:uchar1|write:chw", "RGB 70x3", NULL),
  CASE ("read:float3|mul:1,0.5,2", "GRAY8 70x3", "RGB"),
  CASE ("read:uchar4|write:hwc", "GRAY8 70x3", NULL),
  CASE ("matrix:((1),(0.5),(0.25))", "GRAY8 70x3", "RGB"),
  CASE ("resize:33x5|flip:h", "RGBA 70x3", NULL),
  CASE ("pad:1,2,3,4", "RGBA 70x3", NULL),
  CASE ("pad:1,2,3,4,fill=(1,2,3,4)", "RGBA 70x3", NULL),
  CASE ("read:uchar4|pad:1,2,3,4,fill=9", "RGBA 70x3", NULL),
  { 0 },
};

static void test_tensors (FkDevice *device, gconstpointer data)
{
  static const char *const layouts[] = { "chw", "hwc" };

  for (FkType type = FK_TYPE_UCHAR; type < FK_N_TYPES; type++) {
    for (guint i = 0; i < 2; i++) {
      const char *name = fk_type_get_name (type);
      g_autofree char *out = g_strdup_printf ("sub:99|mul:1.5|write:%s,%s", layouts[i], name);
      g_autofree char *turn = g_strdup_printf ("read:%s|write:%s", layouts[i], layouts[!i]);
      g_autofree char *in = g_strdup_printf ("read:%s", layouts[i]);
      g_autofree char *tensor = g_strdup_printf ("%s %s 37x3x%u", layouts[i], name, type % 4 + 1);

      check_case (device, &(Case) CASE (out, "BGRx 37x3", NULL));
      check_case (device, &(Case) CASE (type % 4 == 1 || i ? turn : in, tensor, NULL));
    }
  }
}

void add_value_tests (void)
{
  /* The reference knows one frame and one result, so other files hold these against plain chains.
   */
  static const char *const plural_ops[] = { "rois", "crops", "tiles", "redact", "history", "tap",
    "attach", "draw", "burn", NULL };
  const FkOpDescription *op;

  for (guint i = 0; (op = fk_op_get (i)); i++) {
    g_autofree char *path = g_strconcat ("/values/example/", op->name, NULL);
    add_device_test (
        path, g_strv_contains (plural_ops, op->name) ? test_plural_example : test_example, op);
    g_autofree char *ptx_path = g_strconcat (path, "/assembles-as-ptx", NULL);
    if (is_backend_tested ("ptx"))
      g_test_add_data_func (ptx_path, op, test_example_assembles);
  }
  add_cases ("/values/arithmetic", arithmetic);
  add_cases ("/values/rounding", rounding);
  add_cases ("/values/white", white);
  add_cases ("/values/channels-and-alpha", channels);
  add_device_test ("/values/tensors", test_tensors, NULL);
}
