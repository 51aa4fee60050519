/* Which back ends the tests walk.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

/* FK_TEST_BACKENDS, a list with commas, leaves out all others. Without it, "hip" is tested only
 * where AMD's driver is, and "c", the emitter's plain C, is not. tests/hip runs both elsewhere.
 * "cuda-c", the CUDA C for export, is tested where NVIDIA's driver is. */
static inline gboolean is_backend_tested (const char *name)
{
  const char *list = g_getenv ("FK_TEST_BACKENDS");
  if ((!list || !*list) && g_str_equal (name, "cuda-c"))
    return g_file_test ("/dev/nvidiactl", G_FILE_TEST_EXISTS);
  if (!list || !*list)
    return g_str_equal (name, "hip") ? g_file_test ("/dev/kfd", G_FILE_TEST_EXISTS)
                                     : !g_str_equal (name, "c");

  g_auto (GStrv) names = g_strsplit (list, ",", -1);
  return g_strv_contains ((const char *const *) names, name);
}
