/* On the fake: when "auto" takes the back end "ptx", and how that uses the driver's compiler.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gpu.h"

#define INVALID_PTX 218
#define NO_JIT 221
#define JIT_DISABLED 223

static void set_gpu (guint architecture, guint driver_version)
{
  the_fake->architecture = architecture;
  the_fake->driver_version = driver_version;
}

static void check_auto (const char *backend, const char *reason)
{
  g_autoptr (FkDevice) chosen = open_device ((FkDeviceOptions){ .backend = "auto" });
  g_test_message ("%s", fk_device_get_description (chosen));
  g_assert_cmpstr (fk_device_get_backend (chosen), ==, backend);
  g_assert_nonnull (strstr (fk_device_get_description (chosen), reason));
  if (!fk_device_get_cuda_context (chosen))
    return;

  g_autoptr (Trial) trial = invent_trial ();
  g_autoptr (FkKernel) kernel = compile_for_gpu (trial, chosen, NULL);
  check_run (trial, kernel, chosen, FK_MEMORY_DEVICE, FK_MEMORY_HOST);
}

static void test_auto_without_nvrtc (void)
{
  g_autofree char *path = g_strdup (g_getenv ("FK_NVRTC"));
  g_autoptr (GError) error = NULL;

  g_setenv ("FK_NVRTC", "no-such-file", TRUE);
  g_assert_null (fk_device_new (&(FkDeviceOptions){ .backend = "cuda" }, &error));
  assert_says (error, FK_ERROR_UNAVAILABLE, "no-such-file");
  check_auto ("ptx", error->message);

  g_setenv ("FK_NVRTC", "/proc/version", TRUE);
  check_auto ("ptx", "/proc/version");
  g_setenv ("FK_NVRTC", path, TRUE);
  g_assert_cmpuint (the_fake->n_objects, ==, 0);
}

static void test_auto_with_unfit_nvrtc (void)
{
  set_gpu (61, 13000);
  check_auto ("ptx", "too new for the GPU");
  set_gpu (90, 12040);
  check_auto ("ptx", "too new for the driver");
  set_gpu (30, 11040);
  g_autoptr (FkDevice) cpu = open_device ((FkDeviceOptions){ .backend = "cpu" });
  check_auto (fk_device_get_backend (cpu), "sm_35 is the least");
  set_gpu (90, 13000);
  check_auto ("cuda", "sm_90");
}

static void test_code_fits_gpu_and_driver (void)
{
  static const struct {
    guint architecture, driver_version, n_compiles;
    const char *head;
  } gpus[] = {
    { 61, 12040, 1, ".version 3.1\n.target sm_35\n" },
    { 120, 13000, 1, ".version 6.5\n.target sm_75\n" },
    { 90, 12040, 1, ".version 6.5\n.target sm_75\n" },
    { 90, 13000, 1, ".version 6.5\n.target sm_75\n" },
    { 90, 13000, 0, "" },
  };
  g_autoptr (Trial) trial = invent_trial ();
  guint n_nvrtc_calls = the_fake->n_nvrtc_calls;

  for (guint i = 0; i < G_N_ELEMENTS (gpus); i++) {
    guint n_jit_calls = the_fake->n_jit_calls;
    set_gpu (gpus[i].architecture, gpus[i].driver_version);
    g_autoptr (FkDevice) gpu = open_device ((FkDeviceOptions){ .backend = "ptx" });
    g_autoptr (FkKernel) kernel = compile_for_gpu (trial, gpu, NULL);

    g_assert_nonnull (kernel);
    g_assert_nonnull (strstr (the_fake->options, gpus[i].head));
    g_assert_cmpuint (the_fake->n_jit_calls - n_jit_calls, ==, gpus[i].n_compiles);
    g_assert_cmpstr (the_fake->loaded, ==, "cubin");
  }
  g_assert_cmpuint (the_fake->n_nvrtc_calls, ==, n_nvrtc_calls);
}

static void test_failing_compiler (void)
{
  static const struct {
    int result;
    const char *log, *words;
  } failures[] = {
    { INVALID_PTX, "line 7; error : Unknown symbol\n", "(line 7; error : Unknown symbol)" },
    { NO_JIT, NULL, "install the driver's libnvidia-ptxjitcompiler" },
    { JIT_DISABLED, NULL, "unset CUDA_DISABLE_PTX_JIT" },
  };
  g_autoptr (FkDevice) gpu = open_device ((FkDeviceOptions){ .backend = "ptx" });
  g_autoptr (Trial) trial = invent_trial ();
  guint n_objects = the_fake->n_objects;

  for (guint i = 0; i < G_N_ELEMENTS (failures); i++) {
    g_autoptr (GError) error = NULL;
    the_fake->jit_failure = failures[i].result;
    the_fake->jit_log = failures[i].log;
    g_assert_null (compile_for_gpu (trial, gpu, &error));
    assert_says (error, FK_ERROR_COMPILE, failures[i].words);
    g_assert_cmpuint (the_fake->n_objects, ==, n_objects);
  }

  the_fake->jit_failure = 0;
  g_autoptr (FkKernel) kernel = compile_for_gpu (trial, gpu, NULL);
  check_run (trial, kernel, gpu, FK_MEMORY_HOST, FK_MEMORY_HOST);
}

void add_ptx_tests (void)
{
  g_test_add_func ("/ptx/auto-takes-it-without-nvrtc-and-says-why", test_auto_without_nvrtc);
  g_test_add_func ("/ptx/auto-takes-it-where-nvrtc-does-not-fit", test_auto_with_unfit_nvrtc);
  g_test_add_func (
      "/ptx/machine-code-is-kept-for-each-gpu-and-driver", test_code_fits_gpu_and_driver);
  g_test_add_func ("/ptx/failing-compiler-shows-log-and-remedy", test_failing_compiler);
}
