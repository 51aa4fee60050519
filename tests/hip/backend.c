/* The back end "hip" on the fake, whose path is in FK_HIPRTC: memory, copies and errors.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <dlfcn.h>

#include "backend/hip-runtime.h"
#include "devices.h"
#include "fake.h"
#include "trial.h"

#define OUT_OF_MEMORY 2
#define ILLEGAL_ADDRESS 700

static FakeHip *the_fake;

static FkDevice *try_gpu (guint index, GError **error)
{
  return fk_device_new (
      &(FkDeviceOptions){ .backend = "hip", .gpu_index = index, .cache_dir = "" }, error);
}

static FkKernel *compile (const Trial *trial, FkDevice *gpu)
{
  g_autoptr (GError) error = NULL;
  FkKernel *kernel = trial_compile (trial, gpu, &error);
  g_assert_no_error (error);
  return kernel;
}

static void check_run (
    const Trial *trial, FkKernel *kernel, FkDevice *gpu, Placement placement, const FkMemory in[2])
{
  g_autoptr (Frame) output = frame_new (&trial->blank->shape, placement);

  run_kernel (kernel, gpu, trial->input, in[0], output, in[1]);
  g_assert_true (frame_has_same_rows (output, trial->expected));
  g_assert_true (frame_has_its_guards (output));
}

static void test_any_memory (gconstpointer chain)
{
  g_autoptr (FkDevice) gpu = try_gpu (0, NULL);
  const Placement placements[] = { TIGHT, ALIGNED, ASKEW };

  for (guint i = 0; i < G_N_ELEMENTS (placements); i++) {
    g_autoptr (Trial) trial = trial_new (chain, "RGBA", 67, 35, placements[i], placements[i]);
    g_autoptr (FkKernel) kernel = compile (trial, gpu);
    for (guint pair = 0; pair < 9; pair++)
      check_run (trial, kernel, gpu, placements[i], (FkMemory[]){ pair / 3, pair % 3 });
  }
}

static void test_strips (void)
{
  g_autoptr (FkDevice) gpu = try_gpu (0, NULL);
  g_autoptr (Trial) trial = trial_new (SIMPLE_CHAIN, "RGBA", 1024, 1100, ASKEW, ASKEW);
  g_autoptr (FkKernel) kernel = compile (trial, gpu);
  guint before = the_fake->n_copies;

  check_run (trial, kernel, gpu, ASKEW, (FkMemory[]){ FK_MEMORY_HOST, FK_MEMORY_HOST });
  g_assert_cmpuint (the_fake->n_copies - before, >, 2);
}

/* What the CPU calls pinned is not, and asking must leave no error for the application to find. */
static void test_false_pinned (void)
{
  g_autoptr (FkDevice) gpu = try_gpu (0, NULL);
  g_autoptr (Trial) trial = trial_new (SIMPLE_CHAIN, "RGBA", 67, 35, ALIGNED, ALIGNED);
  g_autoptr (FkKernel) kernel = compile (trial, gpu);

  check_run (trial, kernel, get_portable_device (), ALIGNED,
      (FkMemory[]){ FK_MEMORY_PINNED, FK_MEMORY_PINNED });
  g_assert_cmpint (the_fake->last_error, ==, 0);
}

static void test_second_gpu (void)
{
  g_autoptr (Trial) trial = trial_new (FILTER_CHAIN, "RGBA", 67, 35, TIGHT, TIGHT);
  g_autoptr (FkDevice) first = try_gpu (0, NULL), second = try_gpu (1, NULL);
  int current = -1;

  fk_kernel_free (compile (trial, first));
  g_autoptr (FkKernel) kernel = compile (trial, second);
  check_run (trial, kernel, second, TIGHT, (FkMemory[]){ FK_MEMORY_HOST, FK_MEMORY_DEVICE });
  g_assert_cmpint (the_fake->launch_gpu, ==, 1);
  g_assert_cmpuint (get_stats (second).compiles, ==, 0);
  fk_hip.hipGetDevice (&current);
  g_assert_cmpint (current, ==, 0);
}

static void test_each_architecture_has_its_code (void)
{
  g_autofree char *chain = invent_chain ();
  g_autoptr (Trial) trial = trial_new (chain, "GRAY8", 8, 8, TIGHT, TIGHT);
  const char *const architectures[] = { "gfx1100", the_fake->architecture };

  for (guint i = 0; i < G_N_ELEMENTS (architectures); i++) {
    the_fake->architecture = architectures[i];
    g_autofree char *target = g_strdup_printf ("--offload-arch=%s ", architectures[i]);
    g_autoptr (FkDevice) gpu = try_gpu (0, NULL);
    fk_kernel_free (compile (trial, gpu));
    g_assert_nonnull (strstr (the_fake->options, target));
  }
}

static void test_only_by_name (void)
{
  g_autoptr (FkDevice) gpu = try_gpu (0, NULL);
  g_autoptr (FkDevice) chosen = open_device ((FkDeviceOptions){ .backend = "auto" });

  g_assert_cmpstr (fk_device_get_backend (gpu), ==, "hip");
  g_assert_null (fk_device_get_cuda_context (gpu));
  g_assert_nonnull (strstr (fk_device_get_description (gpu), "not run this back end on an AMD"));
  g_assert_cmpstr (fk_device_get_backend (chosen), !=, "hip");
}

static void check_unavailable (guint index, const char *words)
{
  g_autoptr (GError) error = NULL;
  g_assert_null (try_gpu (index, &error));
  assert_says (error, FK_ERROR_UNAVAILABLE, words);
}

static void test_unavailable (void)
{
  const FakeHip before = *the_fake;
  g_autofree char *path = g_strdup (g_getenv ("FK_HIPRTC"));

  check_unavailable (2, "there is no GPU number 2");
  the_fake->n_gpus = 0;
  check_unavailable (0, "rocminfo");
  *the_fake = before;
  the_fake->architecture = "gfx9999";
  check_unavailable (0, "gfx9999");
  *the_fake = before;
  g_setenv ("FK_HIPRTC", "no-such-file", TRUE);
  check_unavailable (0, "no-such-file");
  g_setenv ("FK_HIPRTC", path, TRUE);
}

static void test_too_much_memory (void)
{
  g_autoptr (FkDevice) gpu = try_gpu (0, NULL);

  for (FkMemory memory = FK_MEMORY_PINNED; memory <= FK_MEMORY_DEVICE; memory++) {
    g_autoptr (GError) error = NULL;
    g_assert_null (fk_device_alloc (gpu, memory, G_MAXSSIZE, &error));
    assert_says (error, FK_ERROR_DEVICE, memory == FK_MEMORY_PINNED ? "pinned" : "device memory");
  }
}

static void test_log (void)
{
  g_autofree char *chain = invent_chain ();
  g_autoptr (Trial) trial = trial_new (chain, "GRAY8", 8, 8, TIGHT, TIGHT);
  g_autoptr (FkDevice) gpu = try_gpu (0, NULL);
  g_autoptr (GError) error = NULL;

  the_fake->compiler_fails = TRUE;
  g_assert_null (trial_compile (trial, gpu, &error));
  the_fake->compiler_fails = FALSE;
  assert_says (error, FK_ERROR_COMPILE, "the fake said no");
}

/* Makes a device and a kernel and runs it. After a run that fails, the next must work. */
static void do_everything (const Trial *trial, GError **error)
{
  g_autoptr (FkDevice) gpu = try_gpu (0, error);
  g_autoptr (FkKernel) kernel = gpu ? trial_compile (trial, gpu, error) : NULL;
  g_autoptr (Frame) output = frame_new (&trial->blank->shape, TIGHT);
  if (!kernel)
    return;

  if (!fk_kernel_run (kernel, &trial->input->frame, &output->frame, NULL, error))
    g_assert_true (fk_kernel_run (kernel, &trial->input->frame, &output->frame, NULL, NULL));
  g_assert_true (frame_has_same_rows (output, trial->expected));
}

static void fail_each_call (const char *chain, int failure, const char *remedy)
{
  g_autoptr (Trial) trial = trial_new (chain, "RGBA", 67, 35, TIGHT, TIGHT);
  guint n_errors = 0;

  the_fake->failure = failure;
  for (guint nth = 1; the_fake->fail_in == 0; nth++) {
    g_autoptr (GError) error = NULL;
    the_fake->fail_in = nth;
    do_everything (trial, &error);
    if (error) {
      /* The first two calls only look for the GPU. */
      FkError code = nth <= 2 ? FK_ERROR_UNAVAILABLE : FK_ERROR_DEVICE;
      assert_says (error, (int) code, "the fake said no");
      assert_says (error, (int) code, remedy);
      n_errors++;
    }
    g_assert_cmpuint (the_fake->n_objects, ==, 0);
    g_assert_cmpint (the_fake->last_error, ==, 0);
  }
  the_fake->fail_in = 0;
  g_assert_cmpuint (n_errors, >=, 9);
}

static void test_each_call_fails (void)
{
  fail_each_call (SIMPLE_CHAIN, OUT_OF_MEMORY, "free some memory");
  fail_each_call (FILTER_CHAIN, ILLEGAL_ADDRESS, "restart the process");
  fail_each_call ("crops:((1,1,9,9),(5,3,30,20)),size=8x8|write:chw", 999, "backend=cpu");
}

int main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  gpointer library = dlopen (g_getenv ("FK_HIPRTC"), RTLD_NOW);
  g_assert_nonnull (library);
  the_fake = dlsym (library, "fake_hip");
  g_assert_nonnull (the_fake);

  g_test_add_data_func ("/hip/any-memory-and-alignment/one-pass", SIMPLE_CHAIN, test_any_memory);
  g_test_add_data_func ("/hip/any-memory-and-alignment/filters", FILTER_CHAIN, test_any_memory);
  g_test_add_func ("/hip/large-frames-go-in-strips", test_strips);
  g_test_add_func ("/hip/takes-what-the-cpu-calls-pinned", test_false_pinned);
  g_test_add_func ("/hip/second-gpu-leaves-the-current-one", test_second_gpu);
  g_test_add_func ("/hip/each-architecture-has-its-code", test_each_architecture_has_its_code);
  g_test_add_func ("/hip/auto-does-not-choose-it", test_only_by_name);
  g_test_add_func ("/hip/says-why-it-is-unavailable", test_unavailable);
  g_test_add_func ("/hip/too-much-memory-is-an-error", test_too_much_memory);
  g_test_add_func ("/hip/failed-compile-shows-the-log", test_log);
  g_test_add_func ("/hip/each-failing-call-is-an-error-and-no-leak", test_each_call_fails);
  return g_test_run ();
}
