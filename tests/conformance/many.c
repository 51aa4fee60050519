/* Tests that fk_kernel_run_many() does what single runs do.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runner.h"

#define COUNT 40

/* Frames take turns in their placement every @period. */
static void check_frames (Runner *runner, FkMemory memory, guint period)
{
  const Placement placements[] = { ALIGNED, TIGHT, ASKEW };
  Frame *inputs[COUNT], *outputs[COUNT];

  for (guint i = 0; i < COUNT; i++) {
    Placement placement = placements[i / period % G_N_ELEMENTS (placements)];
    inputs[i] = frame_new (&runner->inputs[0]->shape, placement);
    outputs[i] = frame_new (&fk_kernel_get_result (runner->kernel, 0)->shape, placement);
    frame_randomise (inputs[i], get_seed (i));
  }
  run_kernel_on_all (runner->kernel, runner->device, &(Frames){ inputs, COUNT, memory },
      &(Frames){ outputs, COUNT, memory }, TRUE);

  for (guint i = 0; i < COUNT; i++) {
    g_autoptr (Frame) input = inputs[i], output = outputs[i];
    g_autoptr (Frame) expected =
        run_on (runner->kernel, runner->device, input, ALIGNED, FK_MEMORY_DEVICE, FK_MEMORY_DEVICE);

    if (!frame_has_same_rows (output, expected) || !frame_has_its_guards (output))
      fail_case (&runner->as_case, "frame %u is not that of a single run", i);
  }
}

static void test_many_equal_single_runs (FkDevice *device, gconstpointer data)
{
  static const Setup setups[] = {
    { "invert", { "RGBA 36x6" } },
    { "letterbox:16x16|div:255|write:chw", { "NV12 38x22" } },
    { "flip:h|write:A420", { "A420 34x6" } },
    { "tiles:8x8|write:hwc,half", { "I420 20x12" } },
    { "blur:9|resize:9x7,lanczos|write:chw", { "RGB 20x12" } },
  };

  for (guint i = 0; i < G_N_ELEMENTS (setups); i++) {
    g_autoptr (Runner) runner =
        runner_new (device, &setups[i], &(FkSchedule){ .target = FK_TARGET_GPU, .cell_width = 4 });
    if (!runner)
      continue;

    check_frames (runner, FK_MEMORY_DEVICE, COUNT);
    check_frames (runner, FK_MEMORY_DEVICE, 3);
    check_frames (runner, FK_MEMORY_HOST, 3);
    g_assert_true (fk_kernel_run_many (runner->kernel, NULL, NULL, 0, NULL, NULL));
  }
}

void add_many_tests (void)
{
  add_device_test ("/many/equal-single-runs", test_many_equal_single_runs, NULL);
}
