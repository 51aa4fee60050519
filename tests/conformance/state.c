/* Tests of what a kernel remembers from frame to frame, and of what it measures.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/measures.h>
#include <math.h>
#include <string.h>

#include "reference/reference.h"
#include "runner.h"

#define WIDTH 21
#define HEIGHT 10
#define GRAY "GRAY8 21x10"

/* What a chain should make of the frames so far. */
typedef struct {
  double now[HEIGHT][WIDTH], last[HEIGHT][WIDTH], results[HEIGHT][WIDTH];
  gboolean has_frame;
} Model;

typedef struct {
  const char *chain;
  double (*compute) (const Model *model, guint x, guint y);
} Row;

static double get_previous (const Model *model, guint x, guint y)
{
  return (model->has_frame ? model->results : model->now)[y][x];
}

static double get_change (const Model *model, guint x, guint y)
{
  return model->now[y][x] - model->last[y][x];
}

static double get_mirrored_change (const Model *model, guint x, guint y)
{
  return get_change (model, WIDTH - 1 - x, y);
}

static double get_average (const Model *model, guint x, guint y)
{
  return 0.75 * get_previous (model, x, y) + 0.25 * model->now[y][x];
}

static double get_total_change (const Model *model, guint x, guint y)
{
  double sum = 0;

  for (guint i = 0; i < WIDTH * HEIGHT; i++)
    sum += fabs (get_change (model, i % WIDTH, i / WIDTH));
  return sum;
}

static double get_sum_of_changes (const Model *model, guint x, guint y)
{
  return get_previous (model, x, y) + get_change (model, x, y) + 1;
}

static void feed (Runner *runner, Model *model)
{
  frame_randomise (runner->inputs[0], get_seed (runner->n_runs));
  for (guint y = 0; y < HEIGHT; y++) {
    for (guint x = 0; x < WIDTH; x++) {
      double sample = frame_get_row (runner->inputs[0], 0, y)[x];
      model->last[y][x] = model->has_frame ? model->now[y][x] : sample;
      model->now[y][x] = sample;
    }
  }
  runner_run (runner);
}

static void check_frames (Runner *runner, const Row *row, Model *model, guint count)
{
  for (; count > 0 && !g_test_failed (); count--) {
    feed (runner, model);
    for (guint i = 0; i < WIDTH * HEIGHT && !g_test_failed (); i++) {
      guint x = i % WIDTH, y = i / WIDTH;
      double expected = model->results[y][x] = row->compute (model, x, y);
      double found = tensor_get (runner->outputs[0], 0, x, y);
      if (!(fabs (found - expected) < 1e-3))
        fail_case (&runner->as_case, "run %u has %g, not %g", runner->n_runs, found, expected);
    }
    model->has_frame = TRUE;
  }
}

/* The second kernel has another schedule, as one of another tier does. */
static void test_state_follows_the_frames (FkDevice *device, gconstpointer data)
{
  static const Row rows[] = {
    { "expr:v-last|write:chw", get_change },
    { "div:4|expr:v-last|mul:4|flip:h|write:chw", get_mirrored_change },
    { "expr:mix(prev,v,0.25+@zero)|write:chw", get_average },
    { "expr:sum(abs(v-last))|write:chw", get_total_change },
    { "expr:prev+v-last+1|tap:copy,(write:hwc)|write:chw", get_sum_of_changes },
  };
  g_autoptr (GRand) random = g_rand_new_with_seed (get_seed (0));

  for (guint i = 0; i < (is_compiled (device) ? 1 : count_rounds (3)) * G_N_ELEMENTS (rows); i++) {
    const Row *row = &rows[i % G_N_ELEMENTS (rows)];
    const Setup setup = { row->chain, { GRAY } };
    FkSchedule schedule = draw_any_schedule (random, device);
    if (i % 2)
      schedule = (FkSchedule){ schedule.target, .is_general = TRUE };
    g_autoptr (Runner) first = runner_new (device, &setup, NULL);
    g_autoptr (Runner) second = runner_new (device, &setup, &schedule);
    Model model = { 0 };
    if (!first || !second)
      continue;

    g_assert_true (set_params (first->kernel, "zero=0", NULL));
    g_assert_true (set_params (second->kernel, "zero=0", NULL));
    check_frames (first, row, &model, 2);
    g_assert_true (set_params (first->kernel, "zero=1e-9", NULL));
    check_frames (first, row, &model, 1);
    g_assert_true (fk_kernel_take_history (second->kernel, first->kernel));
    check_frames (second, row, &model, 2);
    fk_kernel_reset (second->kernel);
    model.has_frame = FALSE;
    check_frames (second, row, &model, 2);
  }
}

/* Returns: the nits of a PQ signal of @code out of 255, by SMPTE ST 2084 */
static double decode_pq (double code)
{
  double root = pow (code / 255, 32.0 / 2523);
  return 10000 *
      pow ((root - 3424.0 / 4096) / (2413.0 / 128 - 2392.0 / 128 * root), 16384.0 / 2610);
}

/* Each frame is flat but for one highlight. The last but one follows a cut. */
static void test_peak_is_smoothed (FkDevice *device, gconstpointer data)
{
  static const guint8 frames[][2] = { { 120, 160 }, { 122, 224 }, { 120, 224 }, { 140, 200 },
    { 140, 168 } };
  static const double peaks[] = { 160, 164, 167.75, 200, 198 };
  g_autoptr (Runner) runner =
      runner_new (device, &(Setup){ "tonemap:reinhard,auto|write:chw", { GRAY " pq" } }, NULL);

  for (guint i = 0; runner && i < G_N_ELEMENTS (frames); i++) {
    for (guint y = 0; y < HEIGHT; y++)
      memset (frame_get_row (runner->inputs[0], 0, y), frames[i][0], WIDTH);
    frame_get_row (runner->inputs[0], 0, 3)[7] = frames[i][1];
    runner_run (runner);

    double nits = decode_pq (frames[i][0]), peak = decode_pq (peaks[i]);
    g_assert_cmpfloat_with_epsilon (tensor_get (runner->outputs[0], 0, 0, 0),
        255 * pow (nits / (nits + 100) * (peak + 100) / peak, 1 / 2.4), 0.05);
  }
}

static void check_measurement (const FkMeasurement *found, const char *name, double value)
{
  g_assert_cmpstr (found->name, ==, name);
  g_assert_cmpfloat_with_epsilon (found->value, value, 1e-4);
}

/* They are read only once the kernel is gone. */
static void test_each_run_has_its_measures (FkDevice *device, gconstpointer data)
{
  const Setup setup = { "measure:motion,abs(v-last)|invert|measure:peak,maximum(v)", { GRAY } };
  Runner *runner = runner_new (device, &setup, NULL);
  FkMeasures *measures[3];
  double motions[3], peaks[3] = { 0 };
  Model model = { 0 };
  if (!runner)
    return;

  g_assert_null (fk_kernel_get_measures (runner->kernel));
  for (guint run = 0; run < G_N_ELEMENTS (measures); run++) {
    feed (runner, &model);
    model.has_frame = TRUE;
    measures[run] = fk_measures_ref (fk_kernel_get_measures (runner->kernel));
    motions[run] = get_total_change (&model, 0, 0) / (WIDTH * HEIGHT);
    for (guint i = 0; i < WIDTH * HEIGHT; i++)
      peaks[run] = MAX (peaks[run], 255 - model.now[i / WIDTH][i % WIDTH]);
  }
  runner_free (runner);
  for (guint run = 0, count; run < G_N_ELEMENTS (measures); run++) {
    const FkMeasurement *list = fk_measures_read (measures[run], &count, NULL);
    g_assert_true (fk_measures_are_ready (measures[run]));
    g_assert_cmpuint (count, ==, 2);
    check_measurement (&list[0], "motion", motions[run]);
    check_measurement (&list[1], "peak", peaks[run]);
    fk_measures_unref (measures[run]);
  }
}

static void test_valid_items_are_measured (FkDevice *device, gconstpointer data)
{
  const Setup setup = { "expr:x|rois:4x4,max=4|measure:left,minimum(v)|write:chw", { GRAY } };
  const FkRegion regions[] = { { 3, 1, 4, 4 }, { 11, 2, 4, 4 } };
  g_autoptr (Runner) runner = runner_new (device, &setup, NULL);
  guint count;
  if (!runner)
    return;

  fk_kernel_set_regions (runner->kernel, regions, G_N_ELEMENTS (regions));
  runner_run (runner);
  const FkMeasurement *list =
      fk_measures_read (fk_kernel_get_measures (runner->kernel), &count, NULL);
  g_assert_cmpuint (count, ==, G_N_ELEMENTS (regions));
  for (guint i = 0; i < MIN (count, G_N_ELEMENTS (regions)); i++) {
    check_measurement (&list[i], "left", regions[i].x);
    g_assert_cmpuint (list[i].item, ==, i);
  }
}

static void test_inputs_of_a_mix_are_measured (FkDevice *device, gconstpointer data)
{
  const Setup setup = { "expr:in0+in2|measure:m", { GRAY, GRAY }, .is_mix = TRUE,
    .input_chains = { "expr:3|measure:m", "expr:4|measure:m" }, .number_step = 2 };
  g_autoptr (Runner) runner = runner_new (device, &setup, NULL);
  guint count;
  if (!runner)
    return;

  runner_run (runner);
  const FkMeasurement *list =
      fk_measures_read (fk_kernel_get_measures (runner->kernel), &count, NULL);
  g_assert_cmpuint (count, ==, 3);
  for (guint i = 0; i < MIN (count, 3); i++) {
    check_measurement (&list[i], "m", (const double[]){ 3, 4, 7 }[i]);
    g_assert_cmpint (list[i].input, ==, i < 2 ? 2 * (gint) i : -1);
  }
}

static void test_refusals (void)
{
  static const char *const rows[][2] = {
    { "rois:4x4|expr:v-last|write:chw", "*rois*" },
    { "history:2|expr:prev|write:chw", "*history*" },
    { "rois:4x4|tonemap:peak=auto|write:chw", "*peak=auto*rois*" },
    { "measure:a|measure:a", "*a name of its own*" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rows); i++)
    check_setup_is_refused (&(Setup){ rows[i][0], { "RGB 8x6" } }, rows[i][1]);
}

void add_state_tests (void)
{
  add_device_test ("/state/follows-the-frames", test_state_follows_the_frames, NULL);
  add_device_test ("/state/peak-is-smoothed", test_peak_is_smoothed, NULL);
  add_device_test ("/state/each-run-has-its-measures", test_each_run_has_its_measures, NULL);
  add_device_test ("/state/valid-items-are-measured", test_valid_items_are_measured, NULL);
  add_device_test ("/state/inputs-of-a-mix-are-measured", test_inputs_of_a_mix_are_measured, NULL);
  g_test_add_func ("/state/refusals", test_refusals);
}
