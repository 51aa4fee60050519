/* The part of NVIDIA's driver API that we call, declared here so that no toolkit is needed.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/error.h>

enum {
  FK_CU_ERROR_INVALID_VALUE = 1,
  FK_CU_ERROR_NO_JIT = 221,
  FK_CU_ERROR_JIT_DISABLED = 223,
  FK_CU_ATTRIBUTE_MULTIPROCESSORS = 16,
  FK_CU_ATTRIBUTE_UNIFIED_ADDRESSING = 41,
  FK_CU_ATTRIBUTE_MAJOR = 75,
  FK_CU_ATTRIBUTE_MINOR = 76,
  FK_CU_ATTRIBUTE_MOST_SHARED_BYTES = 97,
  FK_CU_KERNEL_MOST_DYNAMIC_SHARED_BYTES = 8,
  FK_CU_HOST_ALLOC_PORTABLE = 1,
  FK_CU_HOST_ALLOC_DEVICEMAP = 2,
  FK_CU_POINTER_MEMORY_TYPE = 2,
  FK_CU_POINTER_DEVICE_POINTER = 3,
  FK_CU_MEMORY_HOST = 1,
  FK_CU_MEMORY_UNIFIED = 4,
  FK_CU_STREAM_NON_BLOCKING = 1,
  FK_CU_CAPTURE_RELAXED = 2,
  FK_CU_JIT_ERROR_LOG = 5,
  FK_CU_JIT_ERROR_LOG_BYTES = 6,
  FK_CU_JIT_THREADS = 34, /* Since CUDA 13.0 at the latest. */
  FK_CU_JIT_INPUT_PTX = 1,
};

/* A CUdeviceptr is as wide as a pointer, and is declared as one throughout. */
typedef struct {
  gsize x_bytes, y;
  int memory_type;
  gconstpointer host, device, array;
  gsize pitch;
} FkCuCopySide;

/* CUDA_MEMCPY2D */
typedef struct {
  FkCuCopySide from, to;
  gsize row_bytes, rows;
} FkCuCopy;

/* Each returns a CUresult. The names without _v2 are older functions that behave otherwise. */
/* clang-format off */
#define FK_CUDA_FUNCTIONS(X)                                                                       \
  X (cuInit, (guint flags))                                                                        \
  X (cuDriverGetVersion, (int *version))                                                           \
  X (cuGetErrorName, (int result, const char **name))                                              \
  X (cuGetErrorString, (int result, const char **words))                                           \
  X (cuDeviceGetCount, (int *count))                                                               \
  X (cuDeviceGet, (int *gpu, int index))                                                           \
  X (cuDeviceGetName, (char *name, int bytes, int gpu))                                            \
  X (cuDeviceGetAttribute, (int *value, int attribute, int gpu))                                   \
  X (cuDevicePrimaryCtxRetain, (gpointer *context, int gpu))                                       \
  X (cuDevicePrimaryCtxRelease_v2, (int gpu))                                                      \
  X (cuCtxPushCurrent_v2, (gpointer context))                                                      \
  X (cuCtxPopCurrent_v2, (gpointer *context))                                                      \
  X (cuCtxGetDevice, (int *gpu))                                                                   \
  X (cuCtxSynchronize, (void))                                                                     \
  X (cuLinkCreate_v2, (guint n_options, int *options, gpointer *values, gpointer *linker))         \
  X (cuLinkAddData_v2, (gpointer linker, int type, gpointer data, gsize bytes, const char *name,   \
      guint n_options, int *options, gpointer *values))                                            \
  X (cuLinkComplete, (gpointer linker, gpointer *cubin, gsize *bytes))                             \
  X (cuLinkDestroy, (gpointer linker))                                                             \
  X (cuModuleLoadDataEx,                                                                           \
      (gpointer *module, gconstpointer image, guint n_options, int *options, gpointer *values))    \
  X (cuModuleUnload, (gpointer module))                                                            \
  X (cuModuleGetFunction, (gpointer *function, gpointer module, const char *name))                 \
  X (cuModuleGetGlobal_v2, (gpointer *data, gsize *bytes, gpointer module, const char *name))      \
  X (cuFuncSetAttribute, (gpointer function, int attribute, int value))                            \
  X (cuLaunchKernel, (gpointer function, guint grid_x, guint grid_y, guint grid_z, guint block_x,  \
      guint block_y, guint block_z, guint shared_bytes, gpointer stream, gpointer *parameters,     \
      gpointer *extra))                                                                            \
  X (cuMemAlloc_v2, (gpointer *data, gsize bytes))                                                 \
  X (cuMemFree_v2, (gpointer data))                                                                \
  X (cuMemHostAlloc, (gpointer *data, gsize bytes, guint flags))                                   \
  X (cuMemFreeHost, (gpointer data))                                                               \
  X (cuPointerGetAttributes, (guint count, int *attributes, gpointer *values, gpointer data))      \
  X (cuMemcpyAsync, (gpointer to, gconstpointer from, gsize bytes, gpointer stream))               \
  X (cuMemcpyHtoDAsync_v2, (gpointer to, gconstpointer from, gsize bytes, gpointer stream))        \
  X (cuMemcpyDtoHAsync_v2, (gpointer to, gconstpointer from, gsize bytes, gpointer stream))        \
  X (cuMemcpy2DAsync_v2, (const FkCuCopy *copy, gpointer stream))                                  \
  X (cuStreamCreate, (gpointer *stream, guint flags))                                              \
  X (cuStreamDestroy_v2, (gpointer stream))                                                        \
  X (cuStreamSynchronize, (gpointer stream))                                                       \
  X (cuStreamIsCapturing, (gpointer stream, int *status))                                          \
  X (cuThreadExchangeStreamCaptureMode, (int *mode))                                               \
  X (cuStreamWaitEvent, (gpointer stream, gpointer event, guint flags))                            \
  X (cuEventCreate, (gpointer *event, guint flags))                                                \
  X (cuEventDestroy_v2, (gpointer event))                                                          \
  X (cuEventRecord, (gpointer event, gpointer stream))                                             \
  X (cuEventQuery, (gpointer event))                                                               \
  X (cuEventSynchronize, (gpointer event))
/* clang-format on */

typedef struct {
#define X(name, parameters) int (*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
  FK_CUDA_FUNCTIONS (X)
#undef X
} FkCudaDriver;

/* Valid once fk_cuda_driver_load() has succeeded. */
extern FkCudaDriver fk_cu;

/* Loads and starts the driver, once for the process. Fails with FK_ERROR_UNAVAILABLE. */
gboolean fk_cuda_driver_load (GError **error);

/* Sets FK_ERROR_DEVICE in the driver's words. @action completes "CUDA cannot". Returns: FALSE */
gboolean fk_cuda_fail (int result, const char *action, GError **error);

static inline gboolean fk_cuda_check (int result, const char *action, GError **error)
{
  return G_LIKELY (result == 0) || fk_cuda_fail (result, action, error);
}
