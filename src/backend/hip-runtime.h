/* The part of AMD's HIP runtime that we call, declared here so that no ROCm is needed to build.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/error.h>

enum {
  FK_HIP_MEMCPY_HOST_TO_DEVICE = 1,
  FK_HIP_MEMCPY_DEFAULT = 4,
};

/* hipDeviceProp_t as it is from ROCm 6.0 on, with room to spare at its end. */
typedef struct {
  _Alignas(8) char name[256];
  char between[904];
  char architecture[256]; /* gcnArchName */
  char rest[632];
} FkHipProperties;

/* Each returns a hipError_t. */
/* clang-format off */
#define FK_HIP_FUNCTIONS(X)                                                                        \
  X (hipGetLastError, (void))                                                                      \
  X (hipGetDeviceCount, (int *count))                                                              \
  X (hipGetDevicePropertiesR0600, (FkHipProperties *properties, int gpu))                          \
  X (hipGetDevice, (int *gpu))                                                                     \
  X (hipSetDevice, (int gpu))                                                                      \
  X (hipDeviceSynchronize, (void))                                                                 \
  X (hipModuleLoadData, (gpointer *module, gconstpointer image))                                   \
  X (hipModuleUnload, (gpointer module))                                                           \
  X (hipModuleGetFunction, (gpointer *function, gpointer module, const char *name))                \
  X (hipModuleLaunchKernel, (gpointer function, guint grid_x, guint grid_y, guint grid_z,          \
      guint block_x, guint block_y, guint block_z, guint shared_bytes, gpointer stream,            \
      gpointer *parameters, gpointer *extra))                                                      \
  X (hipMalloc, (gpointer *data, gsize bytes))                                                     \
  X (hipFree, (gpointer data))                                                                     \
  X (hipHostMalloc, (gpointer *data, gsize bytes, guint flags))                                    \
  X (hipHostFree, (gpointer data))                                                                 \
  X (hipHostGetDevicePointer, (gpointer *mapped, gpointer data, guint flags))                      \
  X (hipMemcpyAsync, (gpointer to, gconstpointer from, gsize bytes, int kind, gpointer stream))    \
  X (hipMemcpy2DAsync, (gpointer to, gsize to_pitch, gconstpointer from, gsize from_pitch,         \
      gsize row_bytes, gsize rows, int kind, gpointer stream))                                     \
  X (hipStreamCreateWithFlags, (gpointer *stream, guint flags))                                    \
  X (hipStreamDestroy, (gpointer stream))                                                          \
  X (hipStreamSynchronize, (gpointer stream))                                                      \
  X (hipStreamIsCapturing, (gpointer stream, int *status))                                         \
  X (hipStreamWaitEvent, (gpointer stream, gpointer event, guint flags))                           \
  X (hipEventCreateWithFlags, (gpointer *event, guint flags))                                      \
  X (hipEventDestroy, (gpointer event))                                                            \
  X (hipEventRecord, (gpointer event, gpointer stream))                                            \
  X (hipEventQuery, (gpointer event))                                                              \
  X (hipEventSynchronize, (gpointer event))
/* clang-format on */

typedef struct {
#define X(name, parameters) int (*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
  FK_HIP_FUNCTIONS (X)
#undef X
  const char *(*hipGetErrorString) (int result);
} FkHipRuntime;

/* Valid once fk_hip_runtime_load() has succeeded. */
extern FkHipRuntime fk_hip;

/* Loads the runtime that lies beside hipRTC, once for the process. Fails with
 * FK_ERROR_UNAVAILABLE. */
gboolean fk_hip_runtime_load (GError **error);

/* Returns: whether @result is success. If not, it sets FK_ERROR_DEVICE in the runtime's words,
 * where @action completes "HIP cannot". */
gboolean fk_hip_check (int result, const char *action, GError **error);
