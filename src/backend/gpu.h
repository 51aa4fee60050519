/* Memory, copies and events of a GPU, in terms that belong to no one vendor.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/device.h>

/* Rows of bytes. The GPU tells device memory from system memory by the address. */
typedef struct {
  guint8 *to;
  gsize to_stride_bytes;
  const guint8 *from;
  gsize from_stride_bytes;
  gsize row_bytes, rows;
} FkCopy;

static inline gboolean fk_copy_is_one_run (const FkCopy *copy)
{
  return copy->rows == 1 ||
      (copy->to_stride_bytes == copy->row_bytes && copy->from_stride_bytes == copy->row_bytes);
}

/* The calls in which CUDA's driver and HIP's runtime are twins, down to their flags. Each row has
 * our name, CUDA's, HIP's and the parameters. */
/* clang-format off */
#define FK_GPU_TWINS(X)                                                                            \
  X (alloc_device, cuMemAlloc_v2, hipMalloc, (gpointer *, gsize))                                  \
  X (alloc_pinned, cuMemHostAlloc, hipHostMalloc, (gpointer *, gsize, guint))                      \
  X (free_device, cuMemFree_v2, hipFree, (gpointer))                                               \
  X (free_pinned, cuMemFreeHost, hipHostFree, (gpointer))                                          \
  X (new_stream, cuStreamCreate, hipStreamCreateWithFlags, (gpointer *, guint))                    \
  X (free_stream, cuStreamDestroy_v2, hipStreamDestroy, (gpointer))                                \
  X (wait_stream, cuStreamSynchronize, hipStreamSynchronize, (gpointer))                           \
  X (wait_all, cuCtxSynchronize, hipDeviceSynchronize, (void))                                     \
  X (is_capturing, cuStreamIsCapturing, hipStreamIsCapturing, (gpointer, int *))                   \
  X (new_event, cuEventCreate, hipEventCreateWithFlags, (gpointer *, guint))                       \
  X (free_event, cuEventDestroy_v2, hipEventDestroy, (gpointer))                                   \
  X (record_event, cuEventRecord, hipEventRecord, (gpointer, gpointer))                            \
  X (wait_event, cuEventSynchronize, hipEventSynchronize, (gpointer))                              \
  X (query_event, cuEventQuery, hipEventQuery, (gpointer))                                         \
  X (follow_event, cuStreamWaitEvent, hipStreamWaitEvent, (gpointer, gpointer, guint))             \
  X (find_kernel, cuModuleGetFunction, hipModuleGetFunction, (gpointer *, gpointer, const char *)) \
  X (unload, cuModuleUnload, hipModuleUnload, (gpointer))                                          \
  X (launch, cuLaunchKernel, hipModuleLaunchKernel,                                                \
      (gpointer, guint, guint, guint, guint, guint, guint, guint, gpointer, gpointer *, gpointer *))
/* clang-format on */

/* One vendor's driver. A function that returns an int returns the driver's result code. */
typedef struct {
  /* Each of these points to the place that loading the driver fills. */
#define X(name, cuda, hip, parameters) int (**name) parameters;
  FK_GPU_TWINS (X)
#undef X

  /* Returns: whether @result is success. @action completes "the driver cannot" in the error. */
  gboolean (*check) (int result, const char *action, GError **error);
  gboolean (*enter) (gpointer context, GError **error);
  void (*leave) (void);
  /* Returns: the address at which kernels reach @data, or NULL if that is not pinned memory */
  gpointer (*map) (gpointer data);
  int (*put) (gpointer to, gconstpointer from, gsize bytes, gpointer stream);
  int (*copy) (const FkCopy *copy, gpointer stream);
  gboolean (*load) (gpointer *module, GBytes *code, GError **error);
  /* Only a driver whose devices state their FkGpuLimits has this. */
  int (*allow_shared_bytes) (gpointer kernel, guint bytes);
} FkGpuDriver;

extern const FkGpuDriver fk_cuda_gpu, fk_hip_gpu;

/* The device of a GPU's back end begins with this. */
typedef struct {
  const FkGpuDriver *driver;
  gpointer context;    /* For HIP, this is the GPU's number. */
  gpointer put_stream; /* Tables take a stream of our own, so that they wait for no kernel. */
} FkGpu;

/* These make and free the stream, once the other fields are set. */
gboolean fk_gpu_open (FkGpu *gpu, GError **error);
void fk_gpu_close (FkGpu *gpu);

/* All the functions below are called between these two, on the same thread. They may nest. */
gboolean fk_gpu_enter (const FkGpu *gpu, GError **error);
void fk_gpu_leave (const FkGpu *gpu);

/* @memory is pinned or device memory. */
gpointer fk_gpu_alloc (const FkGpu *gpu, FkMemory memory, gsize bytes, GError **error);
void fk_gpu_free (const FkGpu *gpu, FkMemory memory, gpointer data);

/* Copies from any system memory to the device, and waits for that alone. */
gboolean fk_gpu_put (
    const FkGpu *gpu, gpointer to, gconstpointer from, gsize bytes, GError **error);
/* Queues a copy whose two sides are each pinned or device memory. */
gboolean fk_gpu_copy (const FkGpu *gpu, const FkCopy *copy, gpointer stream, GError **error);

/* Returns: (nullable): a stream that does not wait for the default stream */
gpointer fk_gpu_new_stream (const FkGpu *gpu, GError **error);
void fk_gpu_free_stream (const FkGpu *gpu, gpointer stream);
gboolean fk_gpu_wait_stream (const FkGpu *gpu, gpointer stream, GError **error);
void fk_gpu_wait_all (const FkGpu *gpu);
/* Returns: whether work for @stream is being recorded as a graph, rather than run */
gboolean fk_gpu_is_capturing (const FkGpu *gpu, gpointer stream);

gpointer fk_gpu_new_event (const FkGpu *gpu, GError **error);
void fk_gpu_free_event (const FkGpu *gpu, gpointer event);
gboolean fk_gpu_record_event (const FkGpu *gpu, gpointer event, gpointer stream, GError **error);
gboolean fk_gpu_wait_event (const FkGpu *gpu, gpointer event, GError **error);
/* Returns: whether that would not wait, be it because the work is done or has failed */
gboolean fk_gpu_has_reached_event (const FkGpu *gpu, gpointer event);
/* Makes later work on @stream wait for @event, if that was ever recorded. */
gboolean fk_gpu_follow_event (const FkGpu *gpu, gpointer event, gpointer stream, GError **error);

gboolean fk_gpu_find_kernel (
    const FkGpu *gpu, gpointer module, const char *name, gpointer *kernel, GError **error);
