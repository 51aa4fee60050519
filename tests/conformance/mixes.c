/* Tests of expressions over several inputs, against formulas.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "reference/reference.h"
#include "runner.h"

/* @in has each input's channels. One with a single channel has it in the first three places. */
typedef double Formula (float (*in)[4], guint c);

typedef struct {
  Setup setup;
  Formula *formula;
  guint channels;
  /* For each input, a chain that gives its values as a tensor. NULL takes a tensor as it is. */
  const char *readers[FK_MAX_INPUTS];
} Row;

static double weigh_difference (float (*in)[4], guint c)
{
  return ((double) in[0][c] - in[2][c]) * in[1][c];
}

static double average (float (*in)[4], guint c)
{
  return ((double) in[0][c] + in[1][c]) / 2;
}

static double lay_over (float (*in)[4], guint c)
{
  return in[0][c] + ((double) in[1][c] - in[0][c]) * in[1][3] / 255;
}

static double pick_channels (float (*in)[4], guint c)
{
  return c == 0 ? in[1][2] : (double) in[0][1] + in[2][0];
}

static double weigh_all (float (*in)[4], guint c)
{
  double sum = 0;

  for (guint i = 0; i < FK_MAX_INPUTS; i++)
    sum += (double) in[i][c] * (i + 1);
  return sum;
}

static void compare (const Runner *runner, const Row *row, const Frame *const *values)
{
  const Frame *output = runner->outputs[0];
  guint width = output->shape.width;

  g_assert_cmpuint (output->shape.channels, ==, row->channels);
  for (guint i = 0; i < width * output->shape.height * output->shape.channels; i++) {
    guint c = i % output->shape.channels, pixel = i / output->shape.channels;
    float in[FK_MAX_INPUTS][4] = { 0 };

    for (guint k = 0; k < 4 * FK_MAX_INPUTS && values[k / 4]; k++)
      in[k / 4][k % 4] = (float) tensor_get (values[k / 4],
          MIN (k % 4, values[k / 4]->shape.channels - 1), pixel % width, pixel / width);
    double got = tensor_get (output, c, pixel % width, pixel / width), want = row->formula (in, c);
    if (!(fabs (got - want) <= 1e-4 + 1e-6 * fabs (want))) {
      fail_case (&runner->as_case, "channel %u of pixel %u is %.9g, not %.9g", c, pixel, got, want);
      return;
    }
  }
}

static void check_row (FkDevice *device, const Row *row, const FkSchedule *schedule)
{
  g_autoptr (Runner) runner = runner_new (device, &row->setup, schedule);
  g_autoptr (GPtrArray) made = g_ptr_array_new_with_free_func ((GDestroyNotify) frame_free);
  const Frame *values[FK_MAX_INPUTS];
  if (!runner)
    return;

  for (guint i = 0; i < FK_MAX_INPUTS; i++) {
    values[i] = runner->inputs[i];
    if (row->readers[i] && !(values[i] = run_plainly (row->readers[i], values[i], NULL, NULL)))
      return;
    if (row->readers[i])
      g_ptr_array_add (made, (gpointer) values[i]);
  }
  for (guint run = 0; run < 3; run++) {
    runner_run (runner);
    compare (runner, row, values);
  }
}

#define MIX(ops, ...) .chain = (ops), .is_mix = TRUE, .inputs = { __VA_ARGS__ }

static const Row rows[] = {
  { { MIX (
        "expr:(in0-in2)*in1|write:chw", "hwc int 37x5x3", "hwc float 37x5x3", "hwc int 37x5x3") },
      weigh_difference, 3 },
  { { MIX ("expr:(in0-in2)*in1|write:hwc", "hwc uchar 16x4x4", "chw half 16x4x1",
          "chw short 16x4x4"),
        .input_chains = { NULL, "read:chw", "read:chw" } },
      weigh_difference, 4 },
  { { MIX ("expr:(in0+in1)/2|write:chw", "NV12 22x10", "hwc float 22x10x1") }, average, 3,
      { "write:hwc" } },
  { { MIX ("expr:(in0+in1)/2|write:chw", "GRAY8 22x10", "BGRx 22x10") }, average, 3,
      { "write:hwc", "write:hwc" } },
  { { MIX ("expr:mix(in0,in1,in1.a/255)|write:chw", "I420 21x9", "ARGB 21x9") }, lay_over, 3,
      { "write:hwc", "cvt:float4|write:hwc" } },
  { { MIX ("expr:in7.b,in0.g+in14.r|write:chw", "RGB 9x9", "YUY2 9x9", "GRAY8 9x9"),
        .number_step = 7 },
      pick_channels, 2, { "write:hwc", "write:hwc", "write:hwc" } },
  { { MIX ("expr:(in0+in1)/2|write:chw", "NV12 40x30", "chw float 8x6x7"),
        .input_chains = { "resize:20x12,bicubic|blur:5", "read:chw|resize|argmax" } },
      average, 3,
      { "resize:20x12,bicubic|blur:5|write:hwc", "read:chw|resize:20x12|argmax|write:hwc" } },
  { { MIX ("expr:(in0+in1)/2|write:chw", "RGB 12x8", "rggb 12x8") }, average, 3,
      { "write:hwc", "write:hwc" } },
};

static void test_mixes_match_formulas (FkDevice *device, gconstpointer data)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (0));

  for (guint i = 0; i < (is_compiled (device) ? 1 : count_rounds (4)) * G_N_ELEMENTS (rows); i++) {
    FkSchedule schedule = draw_any_schedule (random, device);
    check_row (device, &rows[i % G_N_ELEMENTS (rows)], &schedule);
  }
}

static void test_one_pass (FkDevice *device, gconstpointer data)
{
  g_autoptr (Runner) runner = runner_new (device,
      &(Setup){ MIX ("expr:in0*in1|div:255|write:NV12", "NV12 40x30", "hwc float 30x40x1"),
          .input_chains = { "invert", "transpose|clamp" } },
      NULL);

  if (runner)
    g_assert_cmpuint (runner_run (runner), ==, 1);
}

/* With four planes each, the inputs need more slots than one pass has. */
static void test_most_inputs (FkDevice *device, gconstpointer input)
{
  g_autoptr (GString) chain = g_string_new ("expr:0");
  Row row = { { .is_mix = TRUE }, weigh_all, 3 };

  for (guint i = 0; i < FK_MAX_INPUTS; i++) {
    g_string_append_printf (chain, "+in%u*%u", i, i + 1);
    row.setup.inputs[i] = input;
    row.readers[i] = "write:hwc";
  }
  row.setup.chain = g_string_append (chain, "|write:chw")->str;
  check_row (device, &row, NULL);

  row.setup.inputs[FK_MAX_INPUTS] = input;
  check_setup_is_refused (&row.setup, "17 inputs*16*");
}

/* Where the other input is multiplied by zero, a mix is a plain chain. */
static void test_ops_after (FkDevice *device, gconstpointer data)
{
  static const char *const afters[] = { "write:I420", "blur:5|resize:9x7", "tiles:8x8|write:chw",
    "crops:((1,1,9,5),),size=4x4|write:hwc", "history:2|write:cthw", "redact|tap:a,(flip:h)" };

  for (guint i = 0; i < G_N_ELEMENTS (afters); i++) {
    g_autofree char *chain = g_strconcat ("expr:in0*0+in1|", afters[i], NULL);
    g_autofree char *plain = g_strconcat ("expr:v|", afters[i], NULL);
    g_autoptr (Runner) mix =
        runner_new (device, &(Setup){ MIX (chain, "RGB 20x12", "RGB 20x12") }, NULL);
    g_autoptr (Runner) single =
        runner_new (get_portable_device (), &(Setup){ plain, { "RGB 20x12" } }, NULL);
    if (!mix || !single)
      continue;

    frame_randomise (mix->inputs[1], i);
    frame_randomise (single->inputs[0], i);
    for (guint k = 0; k < 2; k++) {
      fk_kernel_set_regions ((k ? mix : single)->kernel, &(FkRegion){ 3, 3, 9, 5 }, 1);
      runner_run (k ? mix : single);
    }
    for (guint k = 0; k < mix->n_outputs; k++)
      if (!frame_has_same_rows (mix->outputs[k], single->outputs[k]))
        fail_case (&mix->as_case, "output %u is not that of \"%s\"", k, plain);
  }
}

static void test_single_frame_serves_every_item (FkDevice *device, gconstpointer data)
{
  g_autoptr (Runner) runner = runner_new (device,
      &(Setup){ MIX ("expr:max(in0,in1)|write:hwc,uchar", "GRAY8 9x4", "hwc uchar 9x4x1 items=3") },
      NULL);
  if (!runner)
    return;

  runner_run (runner);
  g_assert_cmpuint (runner->outputs[0]->shape.items, ==, 3);
  for (guint i = 0; i < 9 * 4 * 3 && !g_test_failed (); i++) {
    guint8 single = frame_get_row (runner->inputs[0], 0, i / 9 % 4)[i % 9];
    guint8 item = frame_get_row (runner->inputs[1], 0, i / 9)[i % 9];
    g_assert_cmpuint (frame_get_row (runner->outputs[0], 0, i / 9)[i % 9], ==, MAX (single, item));
  }
}

static void test_mix_with_taps_compiles_for_gpu (void)
{
  const Setup setup = { MIX ("expr:in0*in1|tap:a,(write:NV12)|tap:b,(resize:640x360)|write:chw",
      "NV12 1920x1080", "hwc half 1920x1080x1") };
  const FkShape inputs[] = { parse_shape (setup.inputs[0]), parse_shape (setup.inputs[1]) };
  g_autoptr (FkChain) chain = setup_make_chain (&setup, NULL);
  g_autoptr (FkPlan) plan =
      fk_plan_new (chain, inputs, 2, NULL, 3, &(FkSchedule){ .target = FK_TARGET_GPU }, NULL);

  compile_for_gpu (plan->passes);
}

static void test_bad_mixes_are_refused (void)
{
  static const struct {
    Setup setup;
    const char *pattern;
  } bad[] = {
    { { MIX ("expr:in0+in3", "RGB 8x6", "RGB 8x4"), .number_step = 3 },
        "*sink_0 is 8x6, but sink_3 is 8x4*resize:8x6, or*" },
    { { MIX ("expr:in0+in1|write:hwc", "hwc uchar 8x6x1 items=2", "hwc uchar 8x6x1 items=3") },
        "*sink_0 is a batch of 2*" },
    { { MIX ("expr:in0+in2", "RGB 8x6", "RGB 8x6") }, "op 1 \"expr\"*\"in2\"*sink_2*" },
    { { MIX ("expr:in0+in99999999999999999999", "RGB 8x6") }, "*not there*" },
    { { MIX ("expr:in0.q", "RGB 8x6") }, "op 1 \"expr\"*" },
    { { MIX ("expr:in0|expr:in1", "RGB 8x6", "RGB 8x6") }, "op 2 \"expr\"*\"in1\"*" },
    { { "expr:in1", { "RGB 8x6" } }, "*\"in1\"*fkmix*" },
    { { MIX ("", "RGB 8x6") }, "*start with \"expr\"*" },
    { { MIX ("invert|expr:in0", "RGB 8x6") }, "*start with \"expr\"*" },
    { { MIX ("read|expr:in0", "RGB 8x6") }, "*start with \"expr\"*" },
    { { MIX ("expr:in0+in1", "RGB 8x6", "hwc float 8x6x5") }, "*sink_1 has 5 channels*" },
    { { MIX ("expr:in0+in1", "RGB 8x6", "chw float 8x6x3") }, "sink_1: *read:chw*" },
    { { MIX ("expr:in0", "RGB 8x6"), .input_chains = { "crop:0,0,9,9" } }, "sink_0: *outside*" },
    { { MIX ("expr:in0", "RGB 8x6"), .input_chains = { "write:chw" } }, "*sink_0 writes*" },
    { { MIX ("expr:in0", "RGB 8x6"), .input_chains = { "tap:a" } }, "*sink_0 writes*" },
    { { MIX ("expr:in0", "RGB 8x6"), .input_chains = { "redact" } }, "*sink_0 writes*" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (bad); i++)
    check_setup_is_refused (&bad[i].setup, bad[i].pattern);
}

void add_mix_tests (void)
{
  add_device_test ("/mixes/match-formulas", test_mixes_match_formulas, NULL);
  add_device_test ("/mixes/take-one-pass", test_one_pass, NULL);
  add_device_test ("/mixes/most-inputs/packed", test_most_inputs, "RGB 12x6");
  add_device_test ("/mixes/most-inputs/planar", test_most_inputs, "A420 12x6");
  add_device_test ("/mixes/ops-after", test_ops_after, NULL);
  add_device_test (
      "/mixes/single-frame-serves-every-item", test_single_frame_serves_every_item, NULL);
  g_test_add_func ("/mixes/with-taps-compile-for-gpu", test_mix_with_taps_compiles_for_gpu);
  g_test_add_func ("/mixes/bad-ones-are-refused", test_bad_mixes_are_refused);
}
