/* The interface of a kind of memory, such as system memory or CUDA memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "memory/device.h"
#include "memory/surfaces.h"

/* This says where a buffer lies for one device's kernels. Its pointers last as long as the buffer.
 */
typedef struct {
  FkMemory memory;
  GstMapFlags map_flags;           /* These make a map give the address that kernels use. */
  const GstVideoInfo *layout;      /* If it is set, it holds even where the video meta was lost. */
  GstCudaContext *foreign_context; /* The memory belongs to this context, not to the device's. */
  GstCudaStream *stream;           /* It is NULL if the memory's writers wait for their work. */
  gboolean is_pending;             /* A write may still be queued on the stream. */
  gboolean needs_upload;           /* A map for the device will queue a copy from the host. */
  gboolean uses_default_stream; /* A write may still be queued on this thread's default stream. */
} FkMemoryLocation;

/* This is all that a pool is made for. */
typedef struct {
  FkSharedDevice *device;
  GstCaps *caps;
  FkMedia media;
  GstCudaStream *stream; /* Work on the pool's CUDA memory is queued on this stream. */
  guint min_buffers, max_buffers;
  GstAllocationParams params;
  gboolean with_video_meta;
  gboolean is_unpadded; /* The reader expects the layout of system memory. */
} FkPoolRequest;

struct FkMemoryKind {
  const char *name;        /* Messages use it. */
  const char *feature;     /* Caps name the kind by it. It is NULL for system memory. */
  const char *memory_type; /* This is the mem_type of the kind's allocators. */

  /* Returns: whether the kind can hold video of the format @name. Without it, all formats fit. */
  gboolean (*has_format) (const char *name);
  /* Returns: whether @memory is of this kind, in which case @location is filled. A kind that
   * has surfaces lacks this, since only caps tell its buffers from others. */
  gboolean (*locate) (GstMemory *memory, const FkSharedDevice *device, FkMemoryLocation *location);
  /* Allocates the memory of one buffer, in the layout that it has in system memory. */
  GstMemory *(*alloc) (
      const FkPoolRequest *request, gsize bytes, const GstAllocationParams *params);
  /* Returns: whether kernels should write into the buffers of @pool, which downstream offers. It
   * may also replace the stream of @request by the one that downstream works on. */
  gboolean (*takes_pool) (FkPoolRequest *request, GstBufferPool *pool);

  /* The rest are optional. The first says why nothing can be allocated at all. The second makes the
   * kind's stock pool for video, which may pad rows. The third adds the kind's own settings to the
   * configuration of any pool. */
  gboolean (*can_alloc) (GError **error);
  GstBufferPool *(*new_video_pool) (const FkPoolRequest *request);
  void (*configure_pool) (const FkPoolRequest *request, GstStructure *config);
  const FkSurfaceFuncs *surfaces; /* Such a kind holds no tensors. */
};

/* The list begins with system memory, and ends with NULL. */
typedef const FkMemoryKind *const *FkMemoryKinds;

extern const FkMemoryKind fk_system_memory, fk_cuda_memory, fk_nvmm_memory;
