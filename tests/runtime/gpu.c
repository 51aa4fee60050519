/* Frames in every kind of memory reach the GPU and come back. With --fake FILE it needs none.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gpu.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "backends.h"
#include "host-pass.h"
#include "plan/budget.h"
#include "runtime/device-private.h"

FakeCuda *the_fake;

static GPtrArray *plans; /* That the fake's modules stand for. */
static FkDevice *gpu;    /* Of the test that is running. */

typedef struct {
  const char *name;
  FkDevice *device;
  GError *why_absent;
} Backend;

static Backend backends[] = { { "cuda" }, { "ptx" } };

static void interpret_pass (const FkPass *pass, const FkArguments *arguments, guint frames)
{
  g_autoptr (HostPass) host = host_pass_new (pass);
  gboolean is_aligned = fk_pass_has_fast_body (pass);
  FkArguments one = *arguments;

  /* A GPU would fault on what the interpreter forgives, and is slow if it is not told all. */
  for (gsize z = 0; z < frames; z++) {
    memcpy (one.slots, &arguments->slots[z * pass->n_slots], pass->n_slots * sizeof *one.slots);
    g_assert_true (fk_pass_is_aligned (pass, &pass->edge, &one));
    is_aligned = is_aligned && fk_pass_is_aligned (pass, &pass->fast, &one);
  }
  g_assert_cmpint (arguments->aligned, ==, is_aligned);
  host_pass_run (host, arguments, frames);
}

static void load_fake (const char *path)
{
  gpointer library = dlopen (path, RTLD_NOW);
  if (!library)
    g_error ("%s", dlerror ());
  the_fake = dlsym (library, "fake_cuda");
  the_fake->run_pass = interpret_pass;
  plans = g_ptr_array_new_with_free_func ((GDestroyNotify) fk_plan_free);
  g_setenv ("FK_NVRTC", path, TRUE);
}

FkKernel *compile_for_gpu (const Trial *trial, FkDevice *device, GError **error)
{
  if (the_fake) {
    FkSchedule schedule = trial->schedule;
    schedule.limits = device->facts.limits;
    FkPlan *plan = fk_plan_keep_to_budget (
        fk_plan_new (trial->chain, &trial->input_shape, 1, NULL, 1, &schedule, NULL));
    g_ptr_array_add (plans, plan);
    the_fake->passes = plan->passes;
  }
  return trial_compile (trial, device, error);
}

static FkKernel *compile (const Trial *trial, FkDevice *device)
{
  g_autoptr (GError) error = NULL;
  FkKernel *kernel = compile_for_gpu (trial, device, &error);
  g_assert_no_error (error);
  return kernel;
}

static void run (FkKernel *kernel, const Mirror *input, const Mirror *output, gpointer stream)
{
  g_autoptr (GError) error = NULL;
  fk_kernel_run (
      kernel, &input->frame, &output->frame, &(FkRunOptions){ .stream = stream }, &error);
  g_assert_no_error (error);
}

void check_run (const Trial *trial, FkKernel *kernel, FkDevice *device, FkMemory from, FkMemory to)
{
  g_autoptr (Mirror) input = mirror_new (device, from, trial->input);
  g_autoptr (Mirror) output = mirror_new (device, to, trial->blank);
  FkStats before = get_stats (device);
  run (kernel, input, output, NULL);
  FkStats after = get_stats (device);

  if (!mirror_equals (output, trial->expected))
    g_error ("wrong bytes from memory of kind %d to kind %d", from, to);
  g_assert_cmpuint (after.uploads - before.uploads, ==, from != FK_MEMORY_DEVICE);
  g_assert_cmpuint (after.downloads - before.downloads, ==, to != FK_MEMORY_DEVICE);

  /* The second run allocates nothing, and leaves no stale copy of the first one's frames. */
  mirror_write (output, trial->blank);
  run (kernel, input, output, NULL);
  g_assert_true (mirror_equals (output, trial->expected));
  g_assert_true (mirror_equals (input, trial->input));
  g_assert_cmpuint (get_stats (device).allocations, ==, after.allocations);
}

typedef struct {
  const char *name, *chain, *format;
  guint width, height;
} Case;

static const Case cases[] = {
  { "packed", SIMPLE_CHAIN, "RGBA", 132, 37 },
  { "planar-to-packed", "write:RGB", "NV12", 131, 37 },
  { "packed-to-planar", "write:I420", "BGRx", 96, 40 },
  { "deep", "flip:h|write:P010_10LE", "I422_10LE", 70, 22 },
  { "one-pixel", "write:hwc,half", "GRAY8", 1, 1 },
  { "several-passes", FILTER_CHAIN, "NV12", 160, 120 },
};

/* Every pair of kinds of memory. Each has pixels of its own, so that a stale copy shows. */
static void check_kinds (const Case *c, Placement input, Placement output)
{
  g_autoptr (FkKernel) kernel = NULL;
  for (FkMemory from = FK_MEMORY_HOST; from <= FK_MEMORY_DEVICE; from++) {
    for (FkMemory to = FK_MEMORY_HOST; to <= FK_MEMORY_DEVICE; to++) {
      g_autoptr (Trial) trial = trial_new (c->chain, c->format, c->width, c->height, input, output);
      if (!kernel)
        kernel = compile (trial, gpu);
      check_run (trial, kernel, gpu, from, to);
    }
  }
}

static void test_memory (gconstpointer data)
{
  const Placement placements[] = { TIGHT, ALIGNED, ASKEW, { 4, 4, 4 } };
  for (guint i = 0; i < G_N_ELEMENTS (placements); i++) {
    check_kinds (data, placements[i], placements[i]);
    check_kinds (data, placements[i], placements[(i + 1) % G_N_ELEMENTS (placements)]);
  }
}

static void test_strips (gconstpointer unused)
{
  g_autoptr (Trial) trial = trial_new ("invert|write:NV12", "I420", 2302, 1101, ASKEW, ALIGNED);
  g_autoptr (FkKernel) kernel = compile (trial, gpu);
  check_run (trial, kernel, gpu, FK_MEMORY_HOST, FK_MEMORY_HOST);
}

static gpointer new_stream (void)
{
  gpointer stream;
  CU (fk_cu.cuStreamCreate (&stream, FK_CU_STREAM_NON_BLOCKING));
  return stream;
}

/* Each run's stream is gone before the next run begins. */
static void check_changing_streams (const char *chain, Placement placement)
{
  enum {
    N_RUNS = 6
  };
  Trial *trials[N_RUNS];
  Mirror *inputs[N_RUNS], *outputs[N_RUNS];
  for (guint i = 0; i < N_RUNS; i++) {
    trials[i] = trial_new (chain, "RGBA", 320, 240, placement, placement);
    inputs[i] = mirror_new (gpu, FK_MEMORY_DEVICE, trials[i]->input);
    outputs[i] = mirror_new (gpu, FK_MEMORY_DEVICE, trials[i]->blank);
  }

  g_autoptr (FkKernel) kernel = compile (trials[0], gpu);
  enter_device (gpu);
  for (guint i = 0; i < N_RUNS; i++) {
    gpointer stream = new_stream ();
    run (kernel, inputs[i], outputs[i], stream);
    CU (fk_cu.cuStreamDestroy_v2 (stream));
  }
  leave_device (gpu);

  for (guint i = 0; i < N_RUNS; i++) {
    g_assert_true (mirror_equals (outputs[i], trials[i]->expected));
    mirror_free (inputs[i]);
    mirror_free (outputs[i]);
    trial_free (trials[i]);
  }
}

static void test_changing_streams (gconstpointer unused)
{
  check_changing_streams (FILTER_CHAIN, ALIGNED);
  check_changing_streams (SIMPLE_CHAIN, ASKEW);
}

static void test_graph (gconstpointer chain)
{
  g_autoptr (Trial) trial = trial_new (chain, "RGBA", 132, 37, ALIGNED, ALIGNED);
  g_autoptr (Mirror) input = mirror_new (gpu, FK_MEMORY_DEVICE, trial->input);
  g_autoptr (Mirror) output = mirror_new (gpu, FK_MEMORY_DEVICE, trial->blank);
  g_autoptr (FkKernel) kernel = compile (trial, gpu);

  enter_device (gpu);
  gpointer stream = new_stream ();
  run (kernel, input, output, stream);
  mirror_write (output, trial->blank);

  CU (more_cuda ()->cuStreamBeginCapture_v2 (stream, 0));
  run (kernel, input, output, stream);
  gpointer graph = finish_graph (stream);
  g_assert_true (mirror_equals (output, trial->blank));
  CU (more_cuda ()->cuGraphLaunch (graph, stream));
  g_assert_true (mirror_equals (output, trial->expected));

  CU (more_cuda ()->cuGraphExecDestroy (graph));
  CU (fk_cu.cuStreamDestroy_v2 (stream));
  leave_device (gpu);
  check_run (trial, kernel, gpu, FK_MEMORY_DEVICE, FK_MEMORY_DEVICE);
}

/* Both fill the same table, each for its own value. */
static void test_graph_beside_runs (gconstpointer unused)
{
  g_autoptr (Trial) trial = trial_new ("gamma:@gain", "RGBA", 132, 37, ALIGNED, ALIGNED);
  g_autoptr (Mirror) input = mirror_new (gpu, FK_MEMORY_DEVICE, trial->input);
  g_autoptr (Mirror) output = mirror_new (gpu, FK_MEMORY_DEVICE, trial->blank);
  g_autoptr (FkKernel) kernel = compile (trial, gpu);

  enter_device (gpu);
  gpointer stream = new_stream ();
  set_gain (kernel, TRIAL_GAIN);
  run (kernel, input, output, stream);
  g_assert_true (mirror_equals (output, trial->expected));
  CU (more_cuda ()->cuStreamBeginCapture_v2 (stream, 0));
  run (kernel, input, output, stream);
  gpointer graph = finish_graph (stream);

  set_gain (kernel, TRIAL_GAIN + 1);
  for (guint i = 0; i < 2; i++) {
    run (kernel, input, output, stream);
    g_assert_false (mirror_equals (output, trial->expected));
    CU (more_cuda ()->cuGraphLaunch (graph, stream));
    g_assert_true (mirror_equals (output, trial->expected));
  }
  CU (more_cuda ()->cuGraphExecDestroy (graph));
  CU (fk_cu.cuStreamDestroy_v2 (stream));
  leave_device (gpu);
}

/* The graph would read a record that later values replace. */
static void test_graph_of_zoom (gconstpointer unused)
{
  g_autoptr (Trial) trial =
      trial_new ("crop:0,0,40*@gain,30|resize:52x36", "RGBA", 132, 37, ALIGNED, ALIGNED);
  g_autoptr (Mirror) input = mirror_new (gpu, FK_MEMORY_DEVICE, trial->input);
  g_autoptr (Mirror) output = mirror_new (gpu, FK_MEMORY_DEVICE, trial->blank);
  g_autoptr (FkKernel) kernel = compile (trial, gpu);
  g_autoptr (GError) error = NULL;

  enter_device (gpu);
  gpointer stream = new_stream ();
  set_gain (kernel, TRIAL_GAIN);
  CU (more_cuda ()->cuStreamBeginCapture_v2 (stream, 0));
  g_assert_false (fk_kernel_run (
      kernel, &input->frame, &output->frame, &(FkRunOptions){ .stream = stream }, &error));
  assert_says (error, FK_ERROR_ARGUMENT, "live size; write its numbers into the chain");
  CU (more_cuda ()->cuGraphExecDestroy (finish_graph (stream)));

  run (kernel, input, output, stream);
  g_assert_true (mirror_equals (output, trial->expected));
  CU (fk_cu.cuStreamDestroy_v2 (stream));
  leave_device (gpu);
}

static gpointer get_current_context (void)
{
  gpointer context;
  CU (more_cuda ()->cuCtxGetCurrent (&context));
  return context;
}

static void check_second_context (gpointer context)
{
  g_autoptr (FkDevice) other = open_device (
      (FkDeviceOptions){ .backend = fk_device_get_backend (gpu), .cuda_context = context });
  g_assert_true (fk_device_get_cuda_context (other) == context);

  g_autoptr (Trial) trial = trial_new (SIMPLE_CHAIN, "RGBA", 64, 48, ALIGNED, ALIGNED);
  g_autoptr (FkKernel) first = compile (trial, gpu);
  g_autoptr (FkKernel) second = compile (trial, other);
  g_assert_cmpuint (get_stats (other).compiles, ==, 0);
  g_assert_cmpuint (get_stats (other).cache_hits, ==, 1);

  /* Pinned memory of one context serves the other. */
  g_autoptr (Mirror) input = mirror_new (gpu, FK_MEMORY_PINNED, trial->input);
  g_autoptr (Mirror) output = mirror_new (gpu, FK_MEMORY_PINNED, trial->blank);
  run (second, input, output, NULL);
  g_assert_true (mirror_equals (output, trial->expected));
  g_assert_null (get_current_context ());

  enter_device (other);
  check_run (trial, first, gpu, FK_MEMORY_HOST, FK_MEMORY_DEVICE);
  g_assert_true (get_current_context () == context);
  leave_device (other);
}

static void test_two_contexts (gconstpointer unused)
{
  gpointer context;
  CU (more_cuda ()->cuCtxCreate_v2 (&context, 0, 0));
  CU (fk_cu.cuCtxPopCurrent_v2 (&context));
  check_second_context (context);
  CU (more_cuda ()->cuCtxDestroy_v2 (context));
}

static void test_pinned_of_the_cpu (gconstpointer unused)
{
  g_autoptr (FkDevice) cpu = open_device ((FkDeviceOptions){ .backend = "cpu" });
  g_autoptr (Trial) trial = trial_new (SIMPLE_CHAIN, "RGBA", 64, 48, ALIGNED, ALIGNED);
  g_autoptr (Mirror) input = mirror_new (cpu, FK_MEMORY_PINNED, trial->input);
  g_autoptr (Mirror) output = mirror_new (cpu, FK_MEMORY_PINNED, trial->blank);
  g_autoptr (FkKernel) kernel = compile (trial, gpu);
  run (kernel, input, output, NULL);
  g_assert_true (mirror_equals (output, trial->expected));
}

static void test_auto (gconstpointer unused)
{
  g_autoptr (FkDevice) chosen = open_device ((FkDeviceOptions){ 0 });
  g_autoptr (FkDevice) cuda = fk_device_new (&(FkDeviceOptions){ .backend = "cuda" }, NULL);
  g_assert_cmpstr (fk_device_get_backend (chosen), ==, cuda ? "cuda" : "ptx");
  g_assert_true (fk_device_get_cuda_context (chosen) == fk_device_get_cuda_context (gpu));

  g_autoptr (GError) error = NULL;
  g_assert_null (fk_device_new (
      &(FkDeviceOptions){ .backend = fk_device_get_backend (gpu), .gpu_index = 999 }, &error));
  assert_says (error, FK_ERROR_UNAVAILABLE, "no GPU number 999");
}

static void test_many (gconstpointer unused)
{
  check_frames_share_launches (gpu);
}

static void test_measures (gconstpointer unused)
{
  check_measures_make_no_run_wait (gpu);
}

static void test_regions (gconstpointer unused)
{
  check_queued_runs_keep_their_regions (gpu);
}

typedef struct {
  GTestDataFunc func;
  gconstpointer data;
  Backend *backend;
} GpuTest;

/* A real context is slow to make, so it stays. The fake's goes, to show what was left in it. */
static void run_on_gpu (gconstpointer data)
{
  const GpuTest *test = data;
  Backend *backend = test->backend;
  const FkDeviceOptions options = { .backend = backend->name, .n_threads = 4, .cache_dir = "" };

  if (!backend->device && !backend->why_absent)
    backend->device = fk_device_new (&options, &backend->why_absent);
  if (!backend->device) {
    g_assert_null (the_fake);
    skip_for_want_of_gpu (backend->why_absent);
    return;
  }

  gpu = backend->device;
  test->func (test->data);
  if (the_fake) {
    g_clear_pointer (&backend->device, fk_device_unref);
    g_assert_cmpuint (the_fake->n_objects, ==, 0);
  }
}

static void add (const char *path, GTestDataFunc func, gconstpointer data)
{
  for (guint i = 0; i < G_N_ELEMENTS (backends); i++) {
    g_autofree char *full_path = g_strconcat (path, "/", backends[i].name, NULL);
    const GpuTest test = { func, data, &backends[i] };

    if (is_backend_tested (backends[i].name))
      g_test_add_data_func_full (full_path, g_memdup2 (&test, sizeof test), run_on_gpu, g_free);
  }
}

int main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  if (argc == 3 && g_str_equal (argv[1], "--fake")) {
    load_fake (argv[2]);
    add_fake_tests ();
    add_ptx_tests ();
  }

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree char *path = g_strconcat ("/gpu/any-memory-and-alignment/", cases[i].name, NULL);
    add (path, test_memory, &cases[i]);
  }
  add ("/gpu/large-pageable-frames-go-in-strips", test_strips, NULL);
  add ("/gpu/runs-stay-in-order-across-streams", test_changing_streams, NULL);
  add ("/gpu/frames-share-launches", test_many, NULL);
  add ("/gpu/queued-runs-keep-their-regions", test_regions, NULL);
  add ("/gpu/measures-make-no-run-wait", test_measures, NULL);
  add ("/gpu/can-be-captured/one-pass", test_graph, SIMPLE_CHAIN);
  add ("/gpu/can-be-captured/several-passes", test_graph, FILTER_CHAIN);
  add ("/gpu/can-be-captured/keeps-its-live-values", test_graph_beside_runs, NULL);
  add ("/gpu/can-be-captured/unless-its-size-is-live", test_graph_of_zoom, NULL);
  add ("/gpu/two-contexts-share-code-and-pinned-memory", test_two_contexts, NULL);
  add ("/gpu/takes-what-the-cpu-calls-pinned", test_pinned_of_the_cpu, NULL);
  add ("/gpu/auto-takes-the-primary-context", test_auto, NULL);
  add_file_tests ();

  int status = g_test_run ();
  for (guint i = 0; i < G_N_ELEMENTS (backends); i++)
    g_clear_pointer (&backends[i].device, fk_device_unref);
  return status;
}
