/* Tests that each output of a chain with taps is what the chain gives when it is cut there.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runner.h"

typedef struct {
  Setup setup;
  const char *cuts[4];
  guint n_passes; /* Or zero if any number will do. */
} Row;

static gboolean shapes_agree (const FkShape *a, const FkShape *b)
{
  return a->layout == b->layout && a->format == b->format && a->type == b->type &&
      a->width == b->width && a->height == b->height && a->items == b->items &&
      a->colorimetry.matrix == b->colorimetry.matrix && a->chroma_site == b->chroma_site &&
      a->par_n == b->par_n && a->par_d == b->par_d;
}

static void check_output (
    const Runner *runner, guint output, const char *cut, const char *constraint)
{
  FkResult result;
  g_autoptr (Frame) expected = run_plainly (cut, runner->inputs[0], constraint, &result);
  const FkResult *got = fk_kernel_get_result (runner->kernel, output);

  if (!expected)
    return;
  if (!runner->outputs[output] || !shapes_agree (&got->shape, &result.shape) ||
      !frame_has_same_rows (runner->outputs[output], expected))
    fail_case (&runner->as_case, "output %u is not that of \"%s\"", output, cut);
  for (guint i = 0; i < 9; i++)
    g_assert_cmpfloat (got->to_source[i], ==, result.to_source[i]);
}

static void check_row (FkDevice *device, const Row *row, const FkSchedule *schedule)
{
  g_autoptr (Runner) runner = runner_new (device, &row->setup, schedule);

  for (guint run = 0; runner && run < 2; run++) {
    runner_run (runner);
    for (guint i = 0; i < G_N_ELEMENTS (row->cuts); i++) {
      g_assert_cmpint (row->cuts[i] != NULL, ==, i < runner->n_outputs);
      if (row->cuts[i] && i < runner->n_outputs)
        check_output (runner, i, row->cuts[i], row->setup.outputs[i]);
    }
  }
  if (runner && row->n_passes && fk_kernel_get_n_passes (runner->kernel) != row->n_passes)
    fail_case (&runner->as_case, "there are %u passes", fk_kernel_get_n_passes (runner->kernel));
}

#define THREE_TAPS "tap:a,(blur:31)|invert|tap:b,(write:chw)|tap:c,(resize:9x7,lanczos)|flip:h"

static void test_outputs_equal_cut_chains (FkDevice *device, gconstpointer data)
{
  const Row rows[] = {
    { { "invert|tap:a|mul:2", { "RGBA 36x10" } }, { "invert|mul:2", "invert" }, 1 },
    { { "tap:a,(write:NV12)|div:255|write:chw", { "RGB 36x10" } },
        { "div:255|write:chw", "write:NV12" }, 1 },
    { { "tap:a|tap:b,(flip:v)|tap:c,(gray)", { "NV12 36x10" }, { "I420", "RGB", "YUY2" } },
        { "", "", "flip:v", "gray" }, 1 },
    { { "tap:a,(resize:18x6)", { "NV12 36x10" } }, { "", "resize:18x6" } },
    { { "resize|tap:a,(resize|write:RGB)|tap:b", { "NV12 36x10" }, { "20x12", "8x6" } },
        { "resize", "resize:20x12|resize|write:RGB", "resize:20x12" } },
    { { "tap:a,(letterbox|pad:1,1,1,1)|resize|transpose", { "RGB 36x10" }, { "20x12", "9x9" } },
        { "resize|transpose", "letterbox|pad:1,1,1,1" } },
    { { THREE_TAPS, { "RGB 36x10" }, .kept_taps = (const char *[]){ "b", "other", NULL } },
        { "invert|flip:h", "invert|write:chw" }, 1 },
    { { THREE_TAPS, { "RGB 36x10" }, .kept_taps = (const char *[]){ NULL } }, { "invert|flip:h" },
        1 },
    { { THREE_TAPS, { "RGB 36x10" } },
        { "invert|flip:h", "blur:31", "invert|write:chw", "invert|resize:9x7,lanczos" } },
    { { "tap:view|tiles:12x10|tap:half,(write:hwc,half)|add:1|write:chw", { "NV12 36x10" } },
        { "tiles:12x10|add:1|write:chw", "", "tiles:12x10|write:hwc,half" } },
    { { "read:chw|tap:all,(flip:h|argmax|write:hwc)|argmax|write:chw", { "chw float 9x4x7" } },
        { "read:chw|argmax|write:chw", "read:chw|flip:h|argmax|write:hwc" } },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++)
    check_row (device, &rows[i], NULL);
}

static const char *draw_op (GRand *random)
{
  return DRAW (random, "", "", "invert|", "gamma:2.2|", "blur:3|", "blur:9|", "resize:20x12|",
      "resize:12x8,lanczos|", "letterbox:16x16|", "flip:h|", "transpose|", "rotate:9|", "gray|",
      "cvt:float4|", "cvt:uchar|", "pad:1,0,1,2|", "pixelate:4|", "expr:at(1,0)|",
      "crop:1,1,2,2|pad:6x6|");
}

static const char *draw_write (GRand *random)
{
  return DRAW (random, "write", "write", "write:NV12", "write:RGB", "write:YUY2", "write:v210",
      "write:Y41B", "write:chw", "write:hwc,half");
}

static void test_random_taps (FkDevice *device, gconstpointer data)
{
  for (guint round = 0; round < count_chains (is_compiled (device) ? 12 : 120); round++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (round));
    g_autoptr (GString) chain = g_string_new (NULL), trunk = g_string_new (NULL);
    char cuts[4][256];
    Row row = { .setup.inputs = { DRAW (random, "NV12 36x12", "I420 21x13 cosited", "RGBA 24x8",
                    "GRAY8 20x12", "rggb 12x8", "P010_10LE 20x12", "YUY2 24x8 interlaced") } };
    guint n_taps = 1 + g_rand_int (random) % 3;

    for (guint i = 1; i <= n_taps + 1; i++) {
      const char *shared = draw_op (random), *own = draw_op (random), *write = draw_write (random);
      guint output = i % (n_taps + 1);

      g_string_append (trunk, shared);
      g_snprintf (cuts[output], sizeof cuts[output], "%s%s%s", trunk->str, own, write);
      row.cuts[output] = cuts[output];
      if (output > 0)
        g_string_append_printf (chain, "%stap:t%u,(%s%s)|", shared, i, own, write);
      else
        g_string_append_printf (chain, "%s%s%s", shared, own, write);
    }
    row.setup.chain = chain->str;
    FkSchedule schedule = draw_any_schedule (random, device);
    check_row (device, &row, &schedule);
    if (g_test_failed ()) {
      g_test_message ("FK_TEST_SEED=%u starts with this chain", get_seed (round));
      return;
    }
  }
}

static void test_most_taps (FkDevice *device, gconstpointer data)
{
  g_autoptr (GString) chain = g_string_new (NULL), cut = g_string_new (NULL);

  for (guint i = 1; i < FK_MAX_OUTPUTS; i++)
    g_string_append_printf (chain, "add:3|tap:t%u,(write:A420)|", i);
  g_autoptr (Runner) runner = runner_new (device, &(Setup){ chain->str, { "A420 16x6" } }, NULL);
  if (!runner)
    return;

  runner_run (runner);
  for (guint i = 1; i < FK_MAX_OUTPUTS; i++)
    check_output (runner, i, g_string_append (cut, "add:3|")->str, "A420");
  g_string_append (chain, "tap:more");
  check_setup_is_refused (&(Setup){ chain->str, { "A420 16x6" } }, "*limit of 15 taps*");
}

static void check_beside_regions (FkDevice *device, const char *chain, guint batch)
{
  static const FkRegion regions[] = { { 0, 0, 12, 8 }, { 1, 1, 5, 5 }, { 3, 2, 6, 4 } };
  g_autoptr (Runner) runner = runner_new (device, &(Setup){ chain, { "NV12 12x8" } }, NULL);

  for (guint count = 0; runner && count <= G_N_ELEMENTS (regions); count++) {
    g_assert_cmpuint (fk_kernel_set_regions (runner->kernel, regions, count), ==, MAX (count, 1));
    for (guint i = 0; i < MAX (count, 1); i++) {
      const FkRegion *r = &regions[i];
      g_autofree char *cut = g_strdup_printf ("crop:%d,%d,%d,%d|resize:12x8|write:chw", (gint) r->x,
          (gint) r->y, (gint) r->width, (gint) r->height);
      g_autoptr (Frame) item = run_plainly (cut, runner->inputs[0], NULL, NULL);

      runner_run (runner);
      g_assert_cmpint (runner->outputs[batch] != NULL, ==, count > 0);
      g_assert_true (!runner->outputs[batch] || item_equals (runner->outputs[batch], 0, item));
      if (i == 0)
        check_output (runner, !batch, "invert", NULL);
      else
        g_assert_null (runner->outputs[!batch]);
    }
  }
}

/* The two outputs have one size, but are not written in the same runs. */
static void test_beside_regions (FkDevice *device, gconstpointer data)
{
  check_beside_regions (device, "tap:view,(invert)|rois:12x8,max=1|write:chw", 0);
  check_beside_regions (device, "tap:items,(rois:12x8,max=1|write:chw)|invert", 1);
}

static void test_beside_history (FkDevice *device, gconstpointer data)
{
  g_autoptr (Runner) runner = runner_new (device,
      &(Setup){
          "blur:9|tap:view|history:1,step=2,hop=2|tap:too,(write:hwc)|write:chw", { "RGB 12x8" } },
      NULL);

  for (guint now = 0; runner && now < 6; now++) {
    frame_randomise (runner->inputs[0], now);
    runner_run (runner);
    check_output (runner, 1, "blur:9", NULL);
    if (now % 4 == 0) {
      check_output (runner, 0, "blur:9|write:chw", NULL);
      check_output (runner, 2, "blur:9|write:hwc", NULL);
    } else {
      g_assert_true (!runner->outputs[0] && !runner->outputs[2]);
    }
  }
}

/* Each output has a run of its own, although all have one size. The history counts frames. */
static void test_skipped_outputs (FkDevice *device, gconstpointer data)
{
  g_autoptr (Runner) runner = runner_new (device,
      &(Setup){ "attach:a,(write:chw)|invert|attach:b,(history:1,step=2|write:hwc)|write:chw",
          { "RGB 12x8" } },
      NULL);
  static const char *const cuts[] = { "invert|write:chw", "write:chw", "invert|write:hwc" };

  for (guint now = 0; runner && now < 3; now++) {
    frame_randomise (runner->inputs[0], now);
    for (guint i = 0; i < 3; i++) {
      g_assert_cmpint (fk_kernel_will_write (runner->kernel, i), ==, i < 2 || now != 1);
      g_clear_pointer (&runner->outputs[i], frame_free);
      runner->outputs[i] = frame_new (&fk_kernel_get_result (runner->kernel, i)->shape, TIGHT);
      FkFrame frames[3] = { 0 };
      frames[i] = runner->outputs[i]->frame;
      const FkRunOptions options = { .skipped_outputs = 7 ^ 1 << i, .is_partial = i < 2 };
      g_assert_true (
          fk_kernel_run (runner->kernel, &runner->inputs[0]->frame, frames, &options, NULL));
      if (i < 2 || now != 1)
        check_output (runner, i, cuts[i], NULL);
    }
  }
}

static void test_bad_taps_are_refused (void)
{
  static const char *const rows[][2] = {
    { "tap", "op 1 \"tap\"*" },
    { "tap:'a b'", "*cannot name a tap*" },
    { "tap:a|tap:a", "op 2 \"tap\"*also named \"a\"*" },
    { "tap:a,(tap:b)", "*cannot have taps*" },
    { "tap:a|attach:a,(write:chw)", "*also named \"a\"*" },
    { "attach:a,(resize:4x4)", "*only a tensor*write:chw*" },
    { "attach:a,(letterbox|write:chw)", "*size*letterbox:640x640*" },
    { "tap:a,(read)", "*\"read\"*first op*" },
    { "abs|tap:a,(mull:2)", "op 2 \"tap\"*\"mull\" at column 12*" },
    { "tap:a,(crop:0,0,9,9)", "the tap \"a\"*outside*" },
    { "tap:a,(tiles:2x2|write:chw)|history:2|write:chw", "*at most one*" },
    { "tiles:2x2|tap:a|write:chw", "*tensor*" },
    { "flip:h|tap:a,(redact)", "*input's coordinates*" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++)
    check_setup_is_refused (&(Setup){ rows[i][0], { "RGB 8x6" } }, rows[i][1]);
  check_setup_is_refused (
      &(Setup){ "resize|tap:a", { "RGB 8x6" }, { "4x4", "5x5" } }, "the tap \"a\"*resize*");
}

void add_tap_tests (void)
{
  add_device_test ("/taps/outputs-equal-cut-chains", test_outputs_equal_cut_chains, NULL);
  add_device_test ("/taps/random", test_random_taps, NULL);
  add_device_test ("/taps/as-many-as-allowed", test_most_taps, NULL);
  add_device_test ("/taps/beside-regions", test_beside_regions, NULL);
  add_device_test ("/taps/beside-history", test_beside_history, NULL);
  add_device_test ("/taps/skipped-outputs", test_skipped_outputs, NULL);
  g_test_add_func ("/taps/bad-ones-are-refused", test_bad_taps_are_refused);
}
