/* The back end "cuda": PTX, compiled by NVRTC, run by NVIDIA's driver.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/cuda-device.h"
#include "backend/nvrtc.h"
#include "emit/c.h"

typedef struct {
  FkCudaDevice cuda;
  FkNvrtc *nvrtc;
} Device;

static gpointer cuda_open (const FkDeviceOptions *options, FkDeviceFacts *facts, GError **error)
{
  g_autofree Device *device = g_new0 (Device, 1);
  if (!fk_cuda_device_probe (&device->cuda, options, error))
    return NULL;

  g_autoptr (FkNvrtc) nvrtc =
      fk_nvrtc_new (device->cuda.architecture, device->cuda.driver_version, error);
  /* "auto" can still turn to another back end now, but not at the first compile. */
  gboolean has_choice = g_str_equal (options->backend, "auto");
  if (!nvrtc || (has_choice && !fk_nvrtc_check_fit (nvrtc, error)) ||
      !fk_cuda_device_open (&device->cuda, facts, error))
    return NULL;

  facts->identity = fk_nvrtc_get_identity (nvrtc);
  device->nvrtc = g_steal_pointer (&nvrtc);
  return g_steal_pointer (&device);
}

static void cuda_close (gpointer data)
{
  g_autofree Device *device = data;
  fk_nvrtc_free (device->nvrtc);
  fk_cuda_device_close (&device->cuda);
}

/* NVRTC does not promise to take a whole module as inline PTX. C gives the same bytes, later. */
static GBytes *cuda_compile (gpointer data, const GPtrArray *passes, GError **error)
{
  const Device *device = data;
  GBytes *code = fk_nvrtc_assemble (device->nvrtc, passes, NULL);
  g_autofree char *source = code ? NULL : fk_emit_c (passes, FK_DIALECT_CUDA, NULL);

  return code ?: fk_nvrtc_compile (device->nvrtc, source, error);
}

const FkBackend fk_backend_cuda = {
  .name = "cuda",
  .gpu = &fk_cuda_gpu,
  .open = cuda_open,
  .close = cuda_close,
  .compile = cuda_compile,
  .load = fk_gpu_load,
  .unload = fk_gpu_unload,
  .launch = fk_gpu_launch,
};
