/* An NVIDIA GPU's identity and context.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/cuda-device.h"

#include "backend/cuda-driver.h"
#include "emit/ptx.h"

#define MATRIX_ARCHITECTURE 80 /* The oldest that has mma.m16n8k32. */

static gboolean find_gpu_of_context (gpointer context, int *gpu, GError **error)
{
  if (!fk_cuda_gpu.enter (context, error))
    return FALSE;
  int result = fk_cu.cuCtxGetDevice (gpu);
  fk_cuda_gpu.leave ();
  return fk_cuda_check (result, "tell the GPU of the given context", error);
}

static gboolean find_gpu_by_index (guint index, int *gpu, GError **error)
{
  int count = 0;
  if (!fk_cuda_check (fk_cu.cuDeviceGetCount (&count), "count the GPUs", error))
    return FALSE;
  if (index >= (guint) count) {
    return fk_fail (error, FK_ERROR_UNAVAILABLE,
        "there is no GPU number %u; CUDA sees %d, numbered from 0", index, count);
  }
  return fk_cuda_check (fk_cu.cuDeviceGet (gpu, (int) index), "open the GPU", error);
}

static gboolean get_attribute (const FkCudaDevice *self, int attribute, int *value, GError **error)
{
  return fk_cuda_check (
      fk_cu.cuDeviceGetAttribute (value, attribute, self->gpu), "describe the GPU", error);
}

gboolean fk_cuda_device_probe (FkCudaDevice *self, const FkDeviceOptions *options, GError **error)
{
  *self = (FkCudaDevice){ .base = { &fk_cuda_gpu, options->cuda_context } };
  if (!fk_cuda_driver_load (error))
    return FALSE;
  if (self->base.context ? !find_gpu_of_context (self->base.context, &self->gpu, error)
                         : !find_gpu_by_index (options->gpu_index, &self->gpu, error))
    return FALSE;

  int major, minor, is_unified, version;
  if (!get_attribute (self, FK_CU_ATTRIBUTE_MAJOR, &major, error) ||
      !get_attribute (self, FK_CU_ATTRIBUTE_MINOR, &minor, error) ||
      !get_attribute (self, FK_CU_ATTRIBUTE_UNIFIED_ADDRESSING, &is_unified, error) ||
      !fk_cuda_check (fk_cu.cuDriverGetVersion (&version), "tell its version", error))
    return FALSE;
  if (!is_unified) {
    return fk_fail (error, FK_ERROR_UNAVAILABLE,
        "the GPU does not share an address space with the host; use a newer one, or the CPU");
  }
  self->architecture = major * 10 + minor;
  self->driver_version = version;
  return TRUE;
}

gboolean fk_cuda_device_open (FkCudaDevice *self, FkDeviceFacts *facts, GError **error)
{
  char name[256] = "";
  if (!fk_cuda_check (
          fk_cu.cuDeviceGetName (name, sizeof name - 1, self->gpu), "name the GPU", error))
    return FALSE;

  int n_multiprocessors, shared_bytes;
  if (!get_attribute (self, FK_CU_ATTRIBUTE_MULTIPROCESSORS, &n_multiprocessors, error) ||
      !get_attribute (self, FK_CU_ATTRIBUTE_MOST_SHARED_BYTES, &shared_bytes, error))
    return FALSE;
  facts->limits = (FkGpuLimits){ n_multiprocessors, shared_bytes,
    self->architecture >= MATRIX_ARCHITECTURE, self->architecture >= FK_PTX_PAIRING_ARCHITECTURE };

  if (!self->base.context) {
    if (!fk_cuda_check (fk_cu.cuDevicePrimaryCtxRetain (&self->base.context, self->gpu),
            "make a context", error))
      return FALSE;
    self->is_primary = TRUE;
  }
  if (!fk_gpu_open (&self->base, error)) {
    fk_cuda_device_close (self);
    return FALSE;
  }

  facts->context = facts->cuda_context = self->base.context;
  facts->description = g_strdup_printf ("%s (GPU %d, sm_%u, driver for CUDA %u.%u)", name,
      self->gpu, self->architecture, self->driver_version / 1000, self->driver_version % 1000 / 10);
  return TRUE;
}

void fk_cuda_device_close (FkCudaDevice *self)
{
  fk_gpu_close (&self->base);
  if (self->is_primary)
    fk_cu.cuDevicePrimaryCtxRelease_v2 (self->gpu);
}
