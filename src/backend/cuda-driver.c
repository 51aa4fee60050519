/* Loading NVIDIA's driver, and putting its errors into words.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/cuda-driver.h"

#include "backend/library.h"

FkCudaDriver fk_cu;

static const FkSymbol symbols[] = {
#define X(name, parameters) { #name, offsetof (FkCudaDriver, name) },
  FK_CUDA_FUNCTIONS (X)
#undef X
      { NULL, 0 },
};

static const char *get_remedy (int result)
{
  switch (result) {
    case 2: /* Out of memory. */
      return "; free some memory, or use smaller frames";
    case FK_CU_ERROR_NO_JIT:
      return "; install the driver's libnvidia-ptxjitcompiler";
    case FK_CU_ERROR_JIT_DISABLED:
      return "; unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT";
    case 214: /* Uncorrectable memory. */
    case 700: /* Illegal address. */
    case 702: /* Timeout. */
    case 710: /* Assertion. */
    case 714 ... 719:
      return "; the fault may lie in any earlier work in this context, and CUDA stays unusable "
             "until the process restarts";
    default:
      return "";
  }
}

gboolean fk_cuda_fail (int result, const char *action, GError **error)
{
  const char *name = NULL, *words = NULL;
  fk_cu.cuGetErrorName (result, &name);
  fk_cu.cuGetErrorString (result, &words);
  return fk_fail (error, FK_ERROR_DEVICE, "CUDA cannot %s: %s (%s, %d)%s", action,
      words ? words : "unknown error", name ? name : "CUresult", result, get_remedy (result));
}

/* Returns: (nullable): why the driver is of no use */
static gpointer load (gpointer unused)
{
  GError *error = NULL;
  if (sizeof (gpointer) != sizeof (guint64))
    return g_error_new_literal (FK_ERROR, FK_ERROR_UNAVAILABLE, "CUDA needs a 64-bit build");

  if (!fk_library_bind ("libcuda.so.1", symbols, &fk_cu, &error)) {
    g_prefix_error (&error, "an NVIDIA driver for CUDA 11.2 or later must be installed: ");
  } else if (!fk_cuda_check (fk_cu.cuInit (0), "start", &error)) {
    error->code = FK_ERROR_UNAVAILABLE;
    g_prefix_error (&error, "nvidia-smi must list a GPU that this process may use: ");
  }
  return error;
}

gboolean fk_cuda_driver_load (GError **error)
{
  static GOnce once = G_ONCE_INIT;
  const GError *failure = g_once (&once, load, NULL);
  if (failure)
    g_propagate_error (error, g_error_copy (failure));
  return !failure;
}
