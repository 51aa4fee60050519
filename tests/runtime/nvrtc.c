/* Finding and calling the real NVRTC, which needs no GPU.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/nvrtc.h"

#include <unistd.h>

#include "emit/c.h"
#include "runtime.h"

static FkNvrtc *find_or_skip (guint architecture)
{
  g_autoptr (GError) error = NULL;
  FkNvrtc *nvrtc = fk_nvrtc_new (architecture, 0, &error);
  if (!nvrtc)
    skip_for_want_of_gpu (error);
  return nvrtc;
}

static FkPlan *plan_filter (void)
{
  g_autoptr (Trial) trial = trial_new (FILTER_CHAIN, "NV12", 160, 120, TIGHT, TIGHT);
  return fk_plan_new (trial->chain, &trial->input_shape, 1, NULL, 1, &trial->schedule, NULL);
}

static void assert_has_kernels (GBytes *code, const FkPlan *plan, const char *prefix)
{
  gsize bytes;
  const char *data = g_bytes_get_data (code, &bytes);

  for (guint i = 0; i < plan->passes->len; i++) {
    g_autofree char *name = g_strdup_printf ("%s" FK_KERNEL_NAME, prefix, i);
    g_assert_nonnull (memmem (data, bytes, name, strlen (name)));
  }
}

static void test_cubin (void)
{
  g_autoptr (FkNvrtc) nvrtc = find_or_skip (80);
  if (!nvrtc)
    return;

  g_autoptr (FkPlan) plan = plan_filter ();
  g_autofree char *source = fk_emit_c (plan->passes, FK_DIALECT_CUDA, NULL);
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) compiled = fk_nvrtc_compile (nvrtc, source, &error);
  g_assert_no_error (error);
  g_autoptr (GBytes) assembled = fk_nvrtc_assemble (nvrtc, plan->passes, &error);
  g_assert_no_error (error);

  for (GBytes *const *code = (GBytes *const[]){ compiled, assembled, NULL }; *code; code++) {
    g_assert_cmpmem (g_bytes_get_data (*code, NULL), 4, "\177ELF", 4);
    assert_has_kernels (*code, plan, ".text.");
  }
}

/* A median has instructions that differ by architecture. From sm_100 on, NVRTC has another
 * compiler for C. */
static void test_assembles_for_each_gpu (void)
{
  static const guint architectures[] = { 35, 52, 61, 75, 86, 90, 100, 120 };
  g_autoptr (FkNvrtc) any = find_or_skip (80);
  if (!any)
    return;

  g_autoptr (Trial) trial = trial_new ("median:3|resize:90x70", "GRAY8", 160, 120, TIGHT, TIGHT);
  g_autoptr (FkPlan) plan = fk_plan_new (
      trial->chain, &trial->input_shape, 1, NULL, 1, &(FkSchedule){ FK_TARGET_GPU }, NULL);
  for (guint i = 0; i < G_N_ELEMENTS (architectures); i++) {
    g_autoptr (FkNvrtc) nvrtc = fk_nvrtc_new (architectures[i], 0, NULL);
    g_autoptr (GError) error = NULL;
    if (!nvrtc || !fk_nvrtc_check_fit (nvrtc, NULL))
      continue;

    g_autoptr (GBytes) code = fk_nvrtc_assemble (nvrtc, plan->passes, &error);
    g_assert_no_error (error);
    assert_has_kernels (code, plan, "");
    g_test_message ("sm_%u: %zu bytes", architectures[i], g_bytes_get_size (code));
  }
}

static void test_ptx (void)
{
  g_autoptr (FkNvrtc) nvrtc = find_or_skip (990);
  if (!nvrtc)
    return;

  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) code = fk_nvrtc_compile (
      nvrtc, "__global__ void f (float *v) { v[0] = v[1] * v[2] + v[3]; }", &error);
  g_assert_no_error (error);

  const char *ptx = g_bytes_get_data (code, NULL);
  g_assert_cmpuint (strlen (ptx) + 1, ==, g_bytes_get_size (code));
  g_assert_nonnull (strstr (ptx, "mul.rn.f32"));
  g_assert_null (strstr (ptx, "fma."));

  g_autoptr (FkPlan) plan = plan_filter ();
  g_autoptr (GBytes) module = fk_nvrtc_assemble (nvrtc, plan->passes, &error);
  g_assert_no_error (error);
  assert_has_kernels (module, plan, ".entry ");
}

static void test_log (void)
{
  g_autoptr (FkNvrtc) nvrtc = find_or_skip (80);
  if (!nvrtc)
    return;

  g_autoptr (GError) error = NULL;
  g_assert_null (fk_nvrtc_compile (nvrtc, "__global__ void f () { mystery (); }", &error));
  assert_says (error, FK_ERROR_COMPILE, "mystery");
}

static char *describe (guint architecture, guint driver_version)
{
  g_autoptr (FkNvrtc) nvrtc = fk_nvrtc_new (architecture, driver_version, NULL);
  return nvrtc ? fk_nvrtc_get_identity (nvrtc) : g_strdup ("");
}

static gboolean considers (const char *path, guint architecture, guint driver_version)
{
  g_autofree char *identity = describe (architecture, driver_version);
  return strstr (identity, path) != NULL;
}

/* The file is no library, so none of this can have loaded it. */
static void test_search (void)
{
  const char *folder = make_test_folder ();
  g_autofree char *path = g_build_filename (folder, "libnvrtc.so.13", NULL);
  g_autofree char *link = g_build_filename (folder, "lib64", NULL);
  g_auto (GStrv) environment = g_get_environ ();
  g_assert_true (g_file_set_contents (path, "1", -1, NULL) && symlink (".", link) == 0);
  g_unsetenv ("FK_NVRTC");

  const char *const variables[] = { "CUDA_HOME", "CUDA_PATH", "LD_LIBRARY_PATH", "FK_NVRTC" };
  for (guint i = 0; i < 3; i++) {
    g_assert_false (considers (path, 90, 13000));
    g_setenv (variables[i], folder, TRUE);
    g_assert_true (considers (path, 90, 13000));
    g_assert_false (considers (path, 90, 12080));
    g_assert_false (considers (path, 70, 13000));
    g_unsetenv (variables[i]);
  }

  g_setenv ("FK_NVRTC", path, TRUE);
  g_autofree char *before = describe (90, 13000);
  g_assert_true (g_file_set_contents (path, "upgraded", -1, NULL));
  g_autofree char *after = describe (90, 13000);
  g_assert_cmpstr (before, !=, after);

  g_autoptr (GError) error = NULL;
  g_autoptr (FkNvrtc) broken = fk_nvrtc_new (90, 13000, NULL);
  g_assert_null (fk_nvrtc_compile (broken, "", &error));
  assert_says (error, FK_ERROR_COMPILE, path);

  g_unsetenv ("FK_NVRTC");
  for (guint i = 0; i < G_N_ELEMENTS (variables); i++) {
    if (g_environ_getenv (environment, variables[i]))
      g_setenv (variables[i], g_environ_getenv (environment, variables[i]), TRUE);
  }
}

void add_nvrtc_tests (void)
{
  g_test_add_func ("/nvrtc/makes-a-cubin-with-every-pass", test_cubin);
  g_test_add_func ("/nvrtc/assembles-for-each-gpu-that-it-knows", test_assembles_for_each_gpu);
  g_test_add_func ("/nvrtc/makes-unfused-ptx-for-a-newer-gpu", test_ptx);
  g_test_add_func ("/nvrtc/failure-shows-the-log", test_log);
  g_test_add_func ("/nvrtc/is-found-and-told-apart-without-loading", test_search);
}
