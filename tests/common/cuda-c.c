/* The back end "cuda", but for the text that NVRTC gets.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cuda-c.h"

#include "backend/cuda-device.h"
#include "backend/nvrtc.h"
#include "emit/c.h"
#include "runtime/device-private.h"

static GBytes *compile_c (gpointer device, const GPtrArray *passes, GError **error)
{
  const FkCudaDevice *cuda = device;
  g_autoptr (FkNvrtc) nvrtc = fk_nvrtc_new (cuda->architecture, cuda->driver_version, error);
  g_autofree char *source = fk_emit_c (passes, FK_DIALECT_CUDA, NULL);

  return nvrtc ? fk_nvrtc_compile (nvrtc, source, error) : NULL;
}

FkDevice *new_cuda_c_device (GError **error)
{
  static FkBackend backend;
  FkDevice *device =
      fk_device_new (&(FkDeviceOptions){ .backend = "cuda", .cache_dir = "" }, error);

  backend = fk_backend_cuda;
  backend.name = CUDA_C;
  backend.compile = compile_c;
  if (device)
    device->backend = &backend;
  return device;
}
