/* What AMD's runtime does in its own way.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/gpu.h"
#include "backend/hip-runtime.h"

static _Thread_local guint depth;
static _Thread_local int callers_gpu;

static gboolean hip_enter (gpointer index, GError **error)
{
  if (depth == 0 &&
      !(fk_hip_check (fk_hip.hipGetDevice (&callers_gpu), "tell the current GPU", error) &&
          fk_hip_check (fk_hip.hipSetDevice (GPOINTER_TO_INT (index)), "use the GPU", error)))
    return FALSE;
  depth++;
  return TRUE;
}

static void hip_leave (void)
{
  if (--depth == 0)
    fk_hip.hipSetDevice (callers_gpu);
}

static gpointer hip_map (gpointer data)
{
  gpointer mapped = NULL;
  int result = fk_hip.hipHostGetDevicePointer (&mapped, data, 0);
  return fk_hip_check (result, "map memory", NULL) ? mapped : NULL;
}

static int hip_put (gpointer to, gconstpointer from, gsize bytes, gpointer stream)
{
  return fk_hip.hipMemcpyAsync (to, from, bytes, FK_HIP_MEMCPY_HOST_TO_DEVICE, stream);
}

static int hip_copy (const FkCopy *copy, gpointer stream)
{
  return fk_copy_is_one_run (copy)
      ? fk_hip.hipMemcpyAsync (
            copy->to, copy->from, copy->rows * copy->row_bytes, FK_HIP_MEMCPY_DEFAULT, stream)
      : fk_hip.hipMemcpy2DAsync (copy->to, copy->to_stride_bytes, copy->from,
            copy->from_stride_bytes, copy->row_bytes, copy->rows, FK_HIP_MEMCPY_DEFAULT, stream);
}

static gboolean hip_load (gpointer *module, GBytes *code, GError **error)
{
  int result = fk_hip.hipModuleLoadData (module, g_bytes_get_data (code, NULL));
  return fk_hip_check (result, "load the kernel", error);
}

#define X(name, cuda, hip, parameters) &fk_hip.hip,
const FkGpuDriver fk_hip_gpu = { FK_GPU_TWINS (X) fk_hip_check, hip_enter, hip_leave, hip_map,
  hip_put, hip_copy, hip_load };
