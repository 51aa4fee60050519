/* What NVIDIA's driver does in its own way.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/cuda-driver.h"
#include "backend/gpu.h"

/* By default, a wait or an allocation in any thread fails while it or another one captures a graph,
 * and spoils that graph. Between enter and leave, they are allowed. */
static _Thread_local struct {
  guint depth;
  int mode;
} capture;

static gboolean cuda_enter (gpointer context, GError **error)
{
  if (!fk_cuda_check (fk_cu.cuCtxPushCurrent_v2 (context), "use its context", error))
    return FALSE;
  if (capture.depth++ == 0) {
    capture.mode = FK_CU_CAPTURE_RELAXED;
    fk_cu.cuThreadExchangeStreamCaptureMode (&capture.mode);
  }
  return TRUE;
}

static void cuda_leave (void)
{
  gpointer context;
  if (--capture.depth == 0)
    fk_cu.cuThreadExchangeStreamCaptureMode (&capture.mode);
  fk_cu.cuCtxPopCurrent_v2 (&context);
}

static gpointer cuda_map (gpointer data)
{
  guint type = 0;
  gpointer mapped = NULL;
  int attributes[] = { FK_CU_POINTER_MEMORY_TYPE, FK_CU_POINTER_DEVICE_POINTER };
  gpointer values[] = { &type, (gpointer) &mapped };
  int result = fk_cu.cuPointerGetAttributes (G_N_ELEMENTS (attributes), attributes, values, data);
  return result == 0 && type == FK_CU_MEMORY_HOST ? mapped : NULL;
}

static int cuda_put (gpointer to, gconstpointer from, gsize bytes, gpointer stream)
{
  return fk_cu.cuMemcpyHtoDAsync_v2 (to, from, bytes, stream);
}

static int cuda_copy (const FkCopy *copy, gpointer stream)
{
  if (fk_copy_is_one_run (copy))
    return fk_cu.cuMemcpyAsync (copy->to, copy->from, copy->rows * copy->row_bytes, stream);

  FkCuCopy whole = { .row_bytes = copy->row_bytes, .rows = copy->rows };
  whole.from.memory_type = whole.to.memory_type = FK_CU_MEMORY_UNIFIED;
  whole.from.device = copy->from;
  whole.from.pitch = copy->from_stride_bytes;
  whole.to.device = copy->to;
  whole.to.pitch = copy->to_stride_bytes;
  int result = fk_cu.cuMemcpy2DAsync_v2 (&whole, stream);
  if (result != FK_CU_ERROR_INVALID_VALUE)
    return result;

  /* The driver may refuse a pitch that it did not choose itself. */
  result = 0;
  for (gsize y = 0; y < copy->rows && result == 0; y++) {
    result = fk_cu.cuMemcpyAsync (copy->to + y * copy->to_stride_bytes,
        copy->from + y * copy->from_stride_bytes, copy->row_bytes, stream);
  }
  return result;
}

static gboolean cuda_load (gpointer *module, GBytes *code, GError **error)
{
  char log[2048] = "";
  int options[] = { FK_CU_JIT_ERROR_LOG, FK_CU_JIT_ERROR_LOG_BYTES };
  gpointer values[] = { log, GSIZE_TO_POINTER (sizeof log - 1) };
  int result = fk_cu.cuModuleLoadDataEx (
      module, g_bytes_get_data (code, NULL), G_N_ELEMENTS (options), options, values);
  if (result == 0)
    return TRUE;

  g_autofree char *action =
      *log ? g_strdup_printf ("load the kernel (%s)", log) : g_strdup ("load the kernel");
  return fk_cuda_fail (result, action, error);
}

static int cuda_allow_shared_bytes (gpointer kernel, guint bytes)
{
  return fk_cu.cuFuncSetAttribute (kernel, FK_CU_KERNEL_MOST_DYNAMIC_SHARED_BYTES, (int) bytes);
}

#define X(name, cuda, hip, parameters) &fk_cu.cuda,
const FkGpuDriver fk_cuda_gpu = { FK_GPU_TWINS (X) fk_cuda_check, cuda_enter, cuda_leave, cuda_map,
  cuda_put, cuda_copy, cuda_load, cuda_allow_shared_bytes };
