/* What only the fake can show: which calls are made, and what follows when one fails.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gpu.h"

static FkDevice *open_gpu (void)
{
  return open_device ((FkDeviceOptions){ .backend = "cuda" });
}

Trial *invent_trial (void)
{
  g_autofree char *chain = invent_chain ();
  return trial_new (chain, "GRAY8", 8, 8, TIGHT, TIGHT);
}

static void check_in_place (FkMemory memory, guint n_calls, guint n_waits)
{
  g_autoptr (FkDevice) gpu = open_gpu ();
  g_autoptr (Trial) trial = trial_new (SIMPLE_CHAIN, "RGBA", 256, 16, ALIGNED, ALIGNED);
  g_autoptr (Mirror) input = mirror_new (gpu, memory, trial->input);
  g_autoptr (Mirror) output = mirror_new (gpu, memory, trial->blank);
  g_autoptr (FkKernel) kernel = compile_for_gpu (trial, gpu, NULL);

  FakeCuda before = *the_fake;
  g_assert_true (fk_kernel_run (kernel, &input->frame, &output->frame, NULL, NULL));
  g_assert_cmpuint (the_fake->n_calls - before.n_calls, ==, n_calls);
  g_assert_cmpuint (the_fake->n_waits - before.n_waits, ==, n_waits);
  g_assert_cmpuint (the_fake->n_copies, ==, before.n_copies);
  g_assert_true (the_fake->last_launched.aligned);

  /* Freeing the kernel is enough of a wait. */
  g_clear_pointer (&kernel, fk_kernel_free);
  g_assert_cmpmem (
      output->block, trial->blank->block_bytes, trial->expected->block, trial->blank->block_bytes);
}

static void test_device_memory_costs_one_launch (void)
{
  check_in_place (FK_MEMORY_DEVICE, 1, 0);
}

static void test_pinned_memory_is_not_copied (void)
{
  check_in_place (FK_MEMORY_PINNED, 4, 1);
}

/* The fake has four multiprocessors. */
static void test_persistent_blocks_get_their_memory (void)
{
  g_autoptr (FkDevice) gpu = open_gpu ();
  g_autoptr (Trial) trial = trial_new (
      "read:colorimetry=bt2100-pq|tonemap|write:NV12", "P010_10LE", 1024, 256, ALIGNED, ALIGNED);
  g_autoptr (FkKernel) kernel = compile_for_gpu (trial, gpu, NULL);

  check_run (trial, kernel, gpu, FK_MEMORY_DEVICE, FK_MEMORY_DEVICE);
  g_assert_cmpuint (the_fake->last_grid_x, ==, 4);
  g_assert_cmpuint (the_fake->last_shared_bytes, >, 0);
  g_assert_cmpuint (the_fake->last_shared_bytes, ==, the_fake->allowed_shared_bytes);
}

static void check_free (const char *chain, gboolean has_stream, guint n_context_waits)
{
  g_autoptr (FkDevice) gpu = open_gpu ();
  g_autoptr (Trial) trial = trial_new (chain, "RGBA", 64, 16, ALIGNED, ALIGNED);
  g_autoptr (Mirror) input = mirror_new (gpu, FK_MEMORY_DEVICE, trial->input);
  g_autoptr (Mirror) output = mirror_new (gpu, FK_MEMORY_DEVICE, trial->blank);
  FkKernel *kernel = compile_for_gpu (trial, gpu, NULL);
  FkRunOptions options = { 0 };

  enter_device (gpu);
  if (has_stream)
    CU (fk_cu.cuStreamCreate (&options.stream, FK_CU_STREAM_NON_BLOCKING));
  g_assert_true (fk_kernel_run (kernel, &input->frame, &output->frame, &options, NULL));
  if (has_stream)
    CU (fk_cu.cuStreamDestroy_v2 (options.stream));
  leave_device (gpu);

  guint before = the_fake->n_context_waits;
  fk_kernel_free (kernel);
  g_assert_cmpuint (the_fake->n_context_waits - before, ==, n_context_waits);
  g_assert_cmpmem (
      output->block, trial->blank->block_bytes, trial->expected->block, trial->blank->block_bytes);
}

static void test_free_waits_for_its_own_work (void)
{
  check_free (FILTER_CHAIN, TRUE, 0);
  check_free (SIMPLE_CHAIN, FALSE, 0);
  check_free (SIMPLE_CHAIN, TRUE, 1);
}

static void test_refused_pitch (void)
{
  g_autoptr (FkDevice) gpu = open_gpu ();
  g_autoptr (Trial) trial = trial_new (SIMPLE_CHAIN, "RGBA", 33, 9, ASKEW, ASKEW);
  g_autoptr (FkKernel) kernel = compile_for_gpu (trial, gpu, NULL);
  the_fake->refuses_pitches = TRUE;
  check_run (trial, kernel, gpu, FK_MEMORY_DEVICE, FK_MEMORY_DEVICE);
  the_fake->refuses_pitches = FALSE;
}

/* Makes a device and a kernel and runs it. Returns: whether the output is right */
static gboolean do_everything (const char *backend, const Trial *trial, GError **error)
{
  g_autoptr (FkDevice) gpu =
      fk_device_new (&(FkDeviceOptions){ .backend = backend, .cache_dir = "" }, error);
  g_autoptr (FkKernel) kernel = gpu ? compile_for_gpu (trial, gpu, error) : NULL;
  g_autoptr (Frame) output = frame_new (&trial->blank->shape, TIGHT);
  if (!kernel)
    return FALSE;

  if (!fk_kernel_run (kernel, &trial->input->frame, &output->frame, NULL, error)) {
    /* The kernel works again unless the context is lost. */
    g_assert_cmpint (fk_kernel_run (kernel, &trial->input->frame, &output->frame, NULL, NULL), !=,
        the_fake->is_sticky);
    g_assert_true (the_fake->is_sticky || frame_has_same_rows (output, trial->expected));
    return FALSE;
  }
  return frame_has_same_rows (output, trial->expected);
}

static void fail_each_call (const char *backend, const char *chain, int failure, const char *remedy)
{
  g_autoptr (Trial) trial = trial_new (chain, "NV12", 48, 32, TIGHT, TIGHT);
  guint n_errors = 0;
  the_fake->failure = failure;
  the_fake->is_sticky = failure == ILLEGAL_ADDRESS;

  for (guint nth = 1; the_fake->fail_in == 0; nth++) {
    g_autoptr (GError) error = NULL;
    the_fake->fail_in = nth;
    if (!do_everything (backend, trial, &error)) {
      assert_says (error, FK_ERROR_DEVICE, "the fake said no");
      assert_says (error, FK_ERROR_DEVICE, remedy);
      n_errors++;
    }
    the_fake->is_broken = FALSE;
    g_assert_cmpuint (the_fake->n_objects, ==, 0);
  }
  the_fake->fail_in = 0;
  g_assert_cmpuint (n_errors, >, 12);
}

static void test_each_call_fails (gconstpointer backend)
{
  fail_each_call (backend, "write:RGBA", OUT_OF_MEMORY, "free some memory");
  fail_each_call (backend, "crops:((1,1,9,9),(5,3,30,20)),size=8x8|write:chw", OUT_OF_MEMORY,
      "free some memory");
  fail_each_call (backend, FILTER_CHAIN, OUT_OF_MEMORY, "free some memory");
  fail_each_call (backend, FILTER_CHAIN, ILLEGAL_ADDRESS, "until the process restarts");
}

static void test_modules_are_bounded (void)
{
  g_autoptr (FkDevice) gpu = open_gpu ();
  g_autoptr (Trial) first = invent_trial ();
  g_autoptr (FkKernel) held = compile_for_gpu (first, gpu, NULL);

  g_autoptr (FkDevice) sibling = open_gpu ();
  fk_kernel_free (compile_for_gpu (first, sibling, NULL));
  g_assert_cmpuint (the_fake->n_modules, ==, 1);

  for (guint i = 0; i < 100; i++) {
    g_autoptr (Trial) trial = invent_trial ();
    fk_kernel_free (compile_for_gpu (trial, gpu, NULL));
  }
  g_assert_cmpuint (get_stats (gpu).compiles, ==, 101);
  g_assert_cmpuint (the_fake->n_modules, <, 80);
  check_run (first, held, gpu, FK_MEMORY_DEVICE, FK_MEMORY_DEVICE);
}

static void test_refused_ptx (void)
{
  g_autoptr (Trial) trial = invent_trial ();
  g_autoptr (FkDevice) gpu = open_gpu ();
  g_autoptr (GError) error = NULL;
  guint n_calls = the_fake->n_nvrtc_calls;

  the_fake->refuses_inline_ptx = TRUE;
  g_autoptr (FkKernel) kernel = compile_for_gpu (trial, gpu, &error);
  the_fake->refuses_inline_ptx = FALSE;
  g_assert_no_error (error);
  g_assert_nonnull (kernel);
  g_assert_cmpuint (the_fake->n_nvrtc_calls, ==, n_calls + 2);
}

static void test_hit_needs_no_nvrtc (void)
{
  g_autoptr (Trial) trial = invent_trial ();
  guint n_calls = the_fake->n_nvrtc_calls;
  for (guint i = 0; i < 2; i++) {
    g_autoptr (FkDevice) gpu = open_gpu ();
    g_assert_cmpuint (the_fake->n_nvrtc_calls, ==, n_calls + i);
    fk_kernel_free (compile_for_gpu (trial, gpu, NULL));
    g_assert_cmpuint (the_fake->n_nvrtc_calls, ==, n_calls + 1);
    g_assert_cmpuint (get_stats (gpu).cache_hits, ==, i);
  }
}

static void test_target_fits_the_gpu (void)
{
  static const struct {
    guint architecture, driver_version;
    const char *words, *code;
  } gpus[] = {
    { 86, 13000, "=sm_86 --fmad=false", "cubin" },
    { 120, 13000, "=compute_90 --fmad=false", "ptx" },
    { 61, 13000, "too new for the GPU", NULL },
    { 90, 12040, "too new for the driver", NULL },
    { 90, 13000, "=sm_90 --fmad=false", "cubin" },
  };
  g_autoptr (Trial) trial = invent_trial ();

  for (guint i = 0; i < G_N_ELEMENTS (gpus); i++) {
    the_fake->architecture = gpus[i].architecture;
    the_fake->driver_version = gpus[i].driver_version;
    g_autoptr (GError) error = NULL;
    g_autoptr (FkDevice) gpu = open_gpu ();
    g_autoptr (FkKernel) kernel = compile_for_gpu (trial, gpu, &error);

    if (gpus[i].code) {
      g_assert_nonnull (kernel);
      g_assert_nonnull (strstr (the_fake->options, gpus[i].words));
      g_assert_cmpstr (the_fake->loaded, ==, gpus[i].code);
    } else {
      assert_says (error, FK_ERROR_COMPILE, gpus[i].words);
    }
  }
}

void add_fake_tests (void)
{
  g_test_add_func ("/fake/device-memory-costs-one-launch", test_device_memory_costs_one_launch);
  g_test_add_func ("/fake/pinned-memory-is-not-copied", test_pinned_memory_is_not_copied);
  g_test_add_func ("/fake/free-waits-for-no-more-than-it-must", test_free_waits_for_its_own_work);
  g_test_add_func (
      "/fake/persistent-blocks-get-their-memory", test_persistent_blocks_get_their_memory);
  g_test_add_func ("/fake/refused-pitch-goes-row-by-row", test_refused_pitch);
  g_test_add_data_func (
      "/fake/each-failing-call-is-an-error-and-no-leak/cuda", "cuda", test_each_call_fails);
  g_test_add_data_func (
      "/fake/each-failing-call-is-an-error-and-no-leak/ptx", "ptx", test_each_call_fails);
  g_test_add_func ("/fake/modules-are-shared-and-bounded", test_modules_are_bounded);
  g_test_add_func ("/fake/nvrtc-that-refuses-ptx-gets-c", test_refused_ptx);
  g_test_add_func ("/fake/cache-hit-needs-no-nvrtc", test_hit_needs_no_nvrtc);
  g_test_add_func ("/fake/target-fits-gpu-and-driver", test_target_fits_the_gpu);
}
