/* The back end "ptx": PTX straight from the IR, compiled and run by NVIDIA's driver alone.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/ptx.h"

#include <string.h>

#include "backend/cuda-device.h"
#include "backend/cuda-driver.h"
#include "backend/library.h"

#define COMPILER_THREADS 4 /* Each takes whole kernels. */

static gpointer ptx_open (const FkDeviceOptions *options, FkDeviceFacts *facts, GError **error)
{
  g_autofree FkCudaDevice *device = g_new (FkCudaDevice, 1);
  if (!fk_cuda_device_probe (device, options, error))
    return NULL;

  if (device->architecture < FK_PTX_OLDEST_ARCHITECTURE) {
    return fk_fail_null (error, FK_ERROR_UNAVAILABLE,
        "the GPU is sm_%u, and sm_%d is the least; use a newer one, or the CPU",
        device->architecture, FK_PTX_OLDEST_ARCHITECTURE);
  }
  if (!fk_cuda_device_open (device, facts, error))
    return NULL;

  facts->identity =
      g_strdup_printf ("sm_%u driver %u", device->architecture, device->driver_version);
  return g_steal_pointer (&device);
}

static void ptx_close (gpointer device)
{
  fk_cuda_device_close (device);
  g_free (device);
}

static void fail_to_compile (int result, const char *log, GError **error)
{
  GError *failure = NULL;
  g_autofree char *action = *log ? g_strdup_printf ("compile the kernel's PTX (%s)", log)
                                 : g_strdup ("compile the kernel's PTX");

  fk_cuda_fail (result, action, &failure);
  if (*log || (result >= FK_CU_ERROR_NO_JIT && result <= FK_CU_ERROR_JIT_DISABLED))
    failure->code = FK_ERROR_COMPILE;
  g_propagate_error (error, failure);
}

/* Loading PTX would compile it too, but only the linker hands the machine code over to be cached.
 */
static GBytes *assemble (char *ptx, guint n_threads, GError **error)
{
  char log[2048] = "";
  int options[] = { FK_CU_JIT_ERROR_LOG, FK_CU_JIT_ERROR_LOG_BYTES, FK_CU_JIT_THREADS };
  gpointer values[] = { log, GSIZE_TO_POINTER (sizeof log - 1), GSIZE_TO_POINTER (n_threads) };
  gpointer linker = NULL, cubin = NULL;
  gsize bytes = 0;

  int result = fk_cu.cuLinkCreate_v2 (n_threads > 1 ? 3 : 2, options, values, &linker);
  if (!fk_cuda_check (result, "start its compiler", error))
    return NULL;

  result = fk_cu.cuLinkAddData_v2 (
      linker, FK_CU_JIT_INPUT_PTX, ptx, strlen (ptx) + 1, "fkfuse.ptx", 0, NULL, NULL);
  if (result == 0)
    result = fk_cu.cuLinkComplete (linker, &cubin, &bytes);

  GBytes *code = result == 0 ? g_bytes_new (cubin, bytes) : NULL;
  if (!code)
    fail_to_compile (result, g_strstrip (log), error);
  fk_cu.cuLinkDestroy (linker);
  return code;
}

static GBytes *ptx_compile (gpointer data, const GPtrArray *passes, GError **error)
{
  const FkCudaDevice *device = data;
  guint newest = device->driver_version < 12000 ? FK_PTX_HALF_PAIRING_ARCHITECTURE : G_MAXUINT;
  g_autofree char *ptx = fk_emit_ptx (passes, MIN (device->architecture, newest));
  guint n_threads = device->driver_version >= 13000 && passes->len > 1 ? COMPILER_THREADS : 1;

  /* The driver would load its compiler in the middle of the compile, where exit() is not watched.
   */
  fk_library_bind ("libnvidia-ptxjitcompiler.so.1", &(FkSymbol){ NULL }, NULL, NULL);
  if (!fk_gpu_enter (&device->base, error))
    return NULL;
  GBytes *code = assemble (ptx, n_threads, error);
  fk_gpu_leave (&device->base);
  return code;
}

const FkBackend fk_backend_ptx = {
  .name = "ptx",
  .gpu = &fk_cuda_gpu,
  .open = ptx_open,
  .close = ptx_close,
  .compile = ptx_compile,
  .load = fk_gpu_load,
  .unload = fk_gpu_unload,
  .launch = fk_gpu_launch,
};
