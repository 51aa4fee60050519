/* A chain with a random input, and the bytes that one CPU thread makes of it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trial.h"

FkDevice *open_device (FkDeviceOptions options)
{
  g_autoptr (GError) error = NULL;
  if (!options.cache_dir)
    options.cache_dir = "";
  FkDevice *device = fk_device_new (&options, &error);
  g_assert_no_error (error);
  return device;
}

FkStats get_stats (FkDevice *device)
{
  FkStats stats;
  fk_device_get_stats (device, &stats);
  return stats;
}

void set_gain (FkKernel *kernel, double gain)
{
  g_autoptr (FkParams) params = fk_params_new ();
  fk_params_set (params, "gain", &gain, 1);
  g_assert_true (fk_kernel_set_params (kernel, params, NULL));
}

Trial *trial_new (const char *chain, const char *format, guint width, guint height, Placement input,
    Placement output)
{
  g_autoptr (GError) error = NULL;
  Trial *trial = g_new (Trial, 1);
  *trial = (Trial){
    .chain = fk_chain_new (chain, &error),
    .input_shape = { .format = fk_format_find (format), .width = width, .height = height },
    .schedule = { .target = FK_TARGET_GPU,
        .cell_width = 4,
        .scratch = FK_CHOICE_ALWAYS,
        .tables = FK_CHOICE_ALWAYS,
        .tiles = FK_CHOICE_NEVER },
  };
  g_assert_no_error (error);

  g_autoptr (FkDevice) cpu =
      open_device ((FkDeviceOptions){ .backend = "cpu-portable", .n_threads = 1 });
  g_autoptr (FkKernel) kernel =
      fk_kernel_new (trial->chain, cpu, &trial->input_shape, 1, NULL, 1, &error);
  g_assert_no_error (error);
  set_gain (kernel, TRIAL_GAIN);

  trial->input = frame_new (&trial->input_shape, input);
  frame_randomise (trial->input, g_test_rand_int ());
  trial->blank = frame_new (&fk_kernel_get_result (kernel, 0)->shape, output);
  trial->expected = frame_new (&trial->blank->shape, output);
  fk_kernel_run (kernel, &trial->input->frame, &trial->expected->frame, NULL, &error);
  g_assert_no_error (error);
  g_assert_true (frame_has_its_guards (trial->expected));
  g_assert_false (frame_has_same_rows (trial->expected, trial->blank));
  return trial;
}

void trial_free (Trial *trial)
{
  fk_chain_unref (trial->chain);
  frame_free (trial->input);
  frame_free (trial->blank);
  frame_free (trial->expected);
  g_free (trial);
}

FkKernel *trial_compile (const Trial *trial, FkDevice *device, GError **error)
{
  return fk_kernel_new_scheduled (
      trial->chain, device, &trial->input_shape, 1, NULL, 1, &trial->schedule, error);
}

char *invent_chain (void)
{
  static guint count;
  return g_strdup_printf ("pad:0,0,0,%u|write:hwc", ++count);
}

void skip_for_want_of_gpu (const GError *why)
{
  const char *required = g_getenv ("FK_REQUIRE_GPU");
  if (required && *required && !g_str_equal (required, "0"))
    g_test_fail_printf ("FK_REQUIRE_GPU is set, but %s", why->message);
  else
    g_test_skip (why->message);
}
