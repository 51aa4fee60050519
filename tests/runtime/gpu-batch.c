/* Regions, measures and several frames for each launch, on a GPU or on the fake.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/measures.h>

#include "gpu.h"
#include "runtime/feeder.h"

#define N_FRAMES 23

typedef struct {
  Trial *trials[N_FRAMES];
  Mirror *inputs[N_FRAMES], *outputs[N_FRAMES];
  FkFrame from[N_FRAMES], to[N_FRAMES];
} Series;

static void add_frame (Series *series, guint i, FkDevice *gpu, Trial *trial, FkMemory input_memory)
{
  series->trials[i] = trial;
  series->inputs[i] = mirror_new (gpu, input_memory, trial->input);
  series->outputs[i] = mirror_new (gpu, FK_MEMORY_DEVICE, trial->blank);
  series->from[i] = series->inputs[i]->frame;
  series->to[i] = series->outputs[i]->frame;
}

static void check_and_clear (Series *series)
{
  for (guint i = 0; i < N_FRAMES; i++) {
    g_assert_true (mirror_equals (series->outputs[i], series->trials[i]->expected));
    mirror_free (series->inputs[i]);
    mirror_free (series->outputs[i]);
    trial_free (series->trials[i]);
  }
}

/* Frame number 5 lies as @odd_placement and @odd_memory say. Returns: the count of launches */
static guint run_many (
    FkDevice *gpu, const char *chain, Placement odd_placement, FkMemory odd_memory)
{
  Series series;

  for (guint i = 0; i < N_FRAMES; i++) {
    Trial *trial = trial_new (chain, "NV12", 48, 32, i == 5 ? odd_placement : ALIGNED, ALIGNED);
    trial->schedule.scratch = trial->schedule.tables = FK_CHOICE_NEVER;
    add_frame (&series, i, gpu, trial, i == 5 ? odd_memory : FK_MEMORY_DEVICE);
  }
  g_autoptr (FkKernel) kernel = compile_for_gpu (series.trials[0], gpu, NULL);
  FkStats before = get_stats (gpu);
  g_assert_true (fk_kernel_run_many (kernel, series.from, series.to, N_FRAMES, NULL, NULL));
  FkStats after = get_stats (gpu);

  g_assert_cmpuint (after.runs - before.runs, ==, N_FRAMES);
  check_and_clear (&series);
  return (guint) (after.launches - before.launches);
}

/* Two planes in, one out and the tables take four slots, so a launch has room for 8 frames. */
void check_frames_share_launches (FkDevice *gpu)
{
  static const char chain[] = "letterbox:32x32|div:255|write:chw";

  g_assert_cmpuint (run_many (gpu, chain, ALIGNED, FK_MEMORY_DEVICE), ==, 3);
  if (the_fake)
    g_assert_cmpuint (the_fake->last_frames, ==, N_FRAMES - 16);
  g_assert_cmpuint (run_many (gpu, chain, ALIGNED, FK_MEMORY_HOST), ==, 5);
  g_assert_cmpuint (run_many (gpu, chain, ASKEW, FK_MEMORY_DEVICE), <=, 5);
  g_assert_cmpuint (run_many (gpu, "write:RGBA", (Placement){ 2, 2, 2 }, FK_MEMORY_DEVICE), <=, 5);
  g_assert_cmpuint (run_many (gpu, FILTER_CHAIN, ALIGNED, FK_MEMORY_DEVICE), >=, N_FRAMES);
}

/* Frame number @i has so many regions and one more, unlike those of any other. */
static void set_regions (FkKernel *kernel, guint i)
{
  FkRegion regions[N_FRAMES];

  for (guint k = 0; k <= i; k++)
    regions[k] = (FkRegion){ (3 * k + i) % 40, (k + 5 * i) % 28, 2 + k % 7, 3 + i % 5 };
  g_assert_cmpuint (fk_kernel_set_regions (kernel, regions, i + 1), ==, 1);
}

static void check_queued_runs (FkDevice *gpu, const char *chain, guint n_streams)
{
  g_autoptr (FkDevice) cpu = open_device ((FkDeviceOptions){ .backend = "cpu-portable" });
  g_autoptr (FkKernel) model = NULL;
  gpointer streams[2];
  Series series;

  for (guint i = 0; i < N_FRAMES; i++) {
    Trial *trial = trial_new (chain, "NV12", 48, 32, ALIGNED, ALIGNED);
    if (!model)
      model = trial_compile (trial, cpu, NULL);
    set_regions (model, i);
    g_assert_true (
        fk_kernel_run (model, &trial->input->frame, &trial->expected->frame, NULL, NULL));
    add_frame (&series, i, gpu, trial, FK_MEMORY_DEVICE);
  }

  g_autoptr (FkKernel) kernel = compile_for_gpu (series.trials[0], gpu, NULL);
  FakeCuda before = { 0 };
  enter_device (gpu);
  for (guint i = 0; i < n_streams; i++)
    CU (fk_cu.cuStreamCreate (&streams[i], FK_CU_STREAM_NON_BLOCKING));
  for (guint i = 0; i < N_FRAMES; i++) {
    if (the_fake && (i == 0 || i == FK_FEEDER_DEPTH)) {
      /* Until the ring comes round, no run waits for another. */
      g_assert_true (i == 0 || the_fake->n_waits == before.n_waits);
      before = *the_fake;
    }
    set_regions (kernel, i);
    g_assert_true (fk_kernel_run (kernel, &series.from[i], &series.to[i],
        &(FkRunOptions){ .stream = streams[i % n_streams] }, NULL));
  }
  if (the_fake)
    g_assert_cmpuint (the_fake->n_objects, ==, before.n_objects);
  for (guint i = 0; i < n_streams; i++)
    CU (fk_cu.cuStreamDestroy_v2 (streams[i]));
  leave_device (gpu);
  check_and_clear (&series);
}

void check_queued_runs_keep_their_regions (FkDevice *gpu)
{
  for (guint n_streams = 1; n_streams <= 2; n_streams++) {
    check_queued_runs (gpu, "rois:8x8,max=23,empty=zeros|write:chw", n_streams);
    check_queued_runs (gpu, "redact:pixelate,size=4", n_streams);
    check_queued_runs (gpu, "redact:fill|resize:12x8|history:3|write:cthw", n_streams);
  }
}

/* The second round finds the memory of the first free again. */
void check_measures_make_no_run_wait (FkDevice *gpu)
{
  g_autoptr (Trial) trial = trial_new ("expr:n|measure:m", "GRAY8", 48, 32, ALIGNED, ALIGNED);
  g_autoptr (Mirror) input = mirror_new (gpu, FK_MEMORY_DEVICE, trial->input);
  g_autoptr (Mirror) output = mirror_new (gpu, FK_MEMORY_DEVICE, trial->blank);
  g_autoptr (FkKernel) kernel = compile_for_gpu (trial, gpu, NULL);

  for (guint round = 0; round < 2; round++) {
    FakeCuda before = the_fake ? *the_fake : (FakeCuda){ 0 };
    FkMeasures *measures[N_FRAMES];

    for (guint i = 0; i < N_FRAMES; i++) {
      const FkRunOptions options = { .frame_number = 100 * round + i };
      g_assert_true (fk_kernel_run (kernel, &input->frame, &output->frame, &options, NULL));
      measures[i] = fk_measures_ref (fk_kernel_get_measures (kernel));
    }
    if (the_fake) {
      g_assert_false (fk_measures_are_ready (measures[N_FRAMES - 1]));
      g_assert_cmpuint (the_fake->n_waits, ==, before.n_waits);
      g_assert_true (round == 0 || the_fake->n_objects == before.n_objects);
    }
    for (guint i = 0, count; i < N_FRAMES; i++) {
      g_assert_cmpfloat (fk_measures_read (measures[i], &count, NULL)->value, ==, 100 * round + i);
      fk_measures_unref (measures[i]);
    }
  }
}
