/* Tests of ops that follow the whole picture: statistics in expressions, and histograms.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "reference/reference.h"
#include "runner.h"

#define TENSOR(ops, in) CASE (ops "|write:chw", in, NULL)

/* The sizes end inside a patch, inside a fold, and beyond one. */
static const Case reductions[] = {
  TENSOR ("expr:(v-mean(v))/std(v)", "RGB 37x21"),
  TENSOR ("expr:v*mean(r+g+b)/(3*mean(v))", "NV12 70x66 mild"),
  TENSOR ("expr:minimum(v),maximum(v),sum(x==y),std(x)", "RGBA 261x3"),
  TENSOR ("expr:mean(abs(v-mean(v)))+maximum(at(1,0)-v)", "GRAY8 3x131"),
  TENSOR ("expr:mean(v),std(v),sum(v)", "BGR 1x1"),
  TENSOR ("expr:mean(v/w)-mean(v/h)", "GRAY8 9x9"),
  TENSOR ("expr:minimum(sqrt(v-128))", "GRAY8 9x9"),
  TENSOR ("gray:luma=true|expr:v-mean(v)", "NV12 22x10"),
  TENSOR ("read:chw|expr:v-mean(v)", "chw float 21x9x2"),
  TENSOR ("blur:5|expr:v/maximum(v)|crop:3,2,9,7|expr:v-minimum(v)", "RGB 21x13"),
  CASE ("expr:v-mean(v)+128", "I420 34x18 mild", NULL),
  { 0 },
};

static const Case histograms[] = {
  CASE ("equalize", "GRAY8 37x21", NULL),
  CASE ("equalize", "GRAY8 1x1", NULL),
  { "equalize", "NV12 38x22", .tolerance = 0.6 }, /* It rounds to the codes, and only once. */
  CASE ("equalize", "I420_10LE 22x10 full", NULL),
  CASE ("equalize", "GRAY16_LE 19x7", NULL),
  CASE ("crop:2,3,17,9|equalize|flip:h", "BGR 23x14", NULL),
  CASE ("clahe:2,4x3", "GRAY8 64x48", NULL),
  CASE ("clahe:0,2x2", "NV12 38x22 full", NULL),
  CASE ("clahe:8,3x2", "RGB 33x21", NULL),
  CASE ("clahe", "GRAY8 5x3", NULL),
  CASE ("clahe:4,2x1", "GRAY16_LE 18x7", NULL),
  CASE ("autocontrast", "RGB 9x7", NULL),
  CASE ("autocontrast:10,25", "GRAY8 37x21", NULL),
  CASE ("autocontrast:60", "GRAY8 9x7", NULL),
  CASE ("read:ushort|autocontrast:3", "GRAY16_LE 19x7", NULL),
  TENSOR ("window:2,98,percentiles=true", "GRAY16_LE 37x21"),
  TENSOR ("window:0,100,percentiles=true", "GRAY8 5x3"),
  TENSOR ("sub:128|window:(1,10,40),90,percentiles=true", "RGB 21x13"),
  { 0 },
};

#define HDR(ops, in)                        \
  {                                         \
    ops "|write:chw", in, .tolerance = 0.05 \
  }

static const Case peaks[] = {
  HDR ("mul:0.7|tonemap:peak=auto", "P010_10LE 22x10 pq mild"),
  HDR ("mul:0.4|tonemap:peak=auto", "GRAY16_LE 9x5 pq"),
  HDR ("tonemap:hable,auto", "I420_10LE 22x10 tags=bt2100-hlg mild"),
  HDR ("mul:0.8|tonemap:reinhard,peak=auto,target=250", "RGB 9x5 pq"),
  CASE ("tonemap:peak=auto", "RGB 9x5", NULL),
  { 0 },
};

/* A GPU takes long to compile so many passes, so each of NVIDIA's back ends gets half the cases. */
static void test_cases (FkDevice *device, gconstpointer data)
{
  const Case *cases = data;

  for (guint i = 0; cases[i].chain; i++)
    if (!g_str_equal (fk_device_get_backend (device), i % 2 ? "cuda" : "ptx"))
      check_case (device, &cases[i]);
}

/* The order of the additions follows from positions, so that no schedule may change a bit. */
static void test_schedules_agree (FkDevice *device, gconstpointer data)
{
  static const Case cases[] = {
    TENSOR ("blur:3|expr:(v/7-mean(v/7))/std(sqrt(v))", "NV12 150x70"),
    TENSOR ("resize:50x41|equalize|blur:3", "NV12 70x38"),
    TENSOR ("blur:3|clahe:3,3x4|resize:31x20", "RGB 67x45"),
    TENSOR ("div:3|window:5,80,percentiles=true", "GRAY8 133x21"),
  };
  g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (0));

  for (guint i = 0; i < (is_compiled (device) ? 1 : count_rounds (3)) * G_N_ELEMENTS (cases); i++) {
    const Case *c = &cases[i % G_N_ELEMENTS (cases)];
    g_autoptr (Frame) input = make_input (c->input, ASKEW);
    g_autoptr (Frame) expected = run_plainly (c->chain, input, NULL, NULL);
    FkSchedule schedule = draw_any_schedule (random, device);
    if (expected)
      check_bytes (device, c, &schedule, expected);
  }
}

/* A float alone loses the last bits of such a sum, and all of such a deviation. */
static void test_large_sums_are_precise (FkDevice *device, gconstpointer data)
{
  const Case c = TENSOR ("expr:sum(v),std(v+1000000),mean(v*0+0.1)|crop:0,0,1,1", "GRAY8 1030x517");
  g_autoptr (FkKernel) kernel = make_kernel (device, &c, NULL);
  g_autoptr (Frame) input = make_input (c.input, TIGHT);
  g_autoptr (Frame) output =
      kernel ? run_on (kernel, device, input, TIGHT, FK_MEMORY_HOST, FK_MEMORY_HOST) : NULL;
  double sum = 0, squares = 0, count = 1030 * 517;

  for (gsize y = 0; y < input->planes[0].rows; y++) {
    for (gsize x = 0; x < input->planes[0].row_bytes; x++) {
      sum += frame_get_row (input, 0, y)[x];
      squares += pow (frame_get_row (input, 0, y)[x], 2);
    }
  }
  if (!output)
    return;
  g_assert_cmpfloat (tensor_get (output, 0, 0, 0), ==, (float) sum);
  g_assert_cmpfloat_with_epsilon (
      tensor_get (output, 1, 0, 0), sqrt (squares / count - pow (sum / count, 2)), 1e-4);
  g_assert_cmpfloat (tensor_get (output, 2, 0, 0), ==, 0.1f);
}

static void test_each_item_has_its_own (FkDevice *device, gconstpointer data)
{
  static const char *const ops[] = { "expr:v-mean(v)", "clahe:2,2x3", "autocontrast:4" };

  for (guint i = 0; i < G_N_ELEMENTS (ops); i++) {
    g_autofree char *chain = g_strconcat ("tiles:12x10|", ops[i], "|write:chw", NULL);
    g_autoptr (Runner) runner = runner_new (device, &(Setup){ chain, { "RGB 24x20" } }, NULL);
    if (!runner)
      continue;

    runner_run (runner);
    for (guint item = 0; item < 4; item++) {
      g_autofree char *plain =
          g_strdup_printf ("crop:%u,%u,12,10|%s|write:chw", item % 2 * 12, item / 2 * 10, ops[i]);
      g_autoptr (Frame) single = run_plainly (plain, runner->inputs[0], NULL, NULL);
      if (!item_equals (runner->outputs[0], item, single))
        fail_case (&runner->as_case, "item %u is not what its tile gives alone", item);
    }
  }
}

static void test_refusals (void)
{
  static const char *const rows[][2] = {
    { "expr:mean(v-mean(v-mean(v-mean(v-mean(v)))))", "*past the limit of 4 passes*" },
    { "clahe:2,300x8", "*give the number of tiles*" },
    { "autocontrast:1,2,3", "*one for each*" },
    { "window:1,101,percentiles=true", "*from 0 to 100*" },
    { "expr:v-mean(v)|letterbox:9x9", "*give fill=*" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++)
    check_setup_is_refused (&(Setup){ rows[i][0], { "RGB 8x6" } }, rows[i][1]);
}

void add_statistic_tests (void)
{
  add_device_test ("/statistics/reductions", test_cases, reductions);
  add_device_test ("/statistics/histograms", test_cases, histograms);
  add_device_test ("/statistics/peaks", test_cases, peaks);
  add_device_test ("/statistics/schedules-agree", test_schedules_agree, NULL);
  add_device_test ("/statistics/large-sums-are-precise", test_large_sums_are_precise, NULL);
  add_device_test ("/statistics/each-item-has-its-own", test_each_item_has_its_own, NULL);
  g_test_add_func ("/statistics/refusals", test_refusals);
}
