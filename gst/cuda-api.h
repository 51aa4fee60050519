/* What the plugin needs of libgstcuda, behind one table that a build may lack.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/video/video.h>

#define FK_CUDA_CONTEXT_TYPE "gst.cuda.context"
#define FK_CUDA_MEMORY_TYPE "gst.cuda.memory"
#define FK_CUDA_FEATURE "memory:CUDAMemory"
/* Other kinds of memory give this bit other meanings, so check the kind before using it. */
#define FK_MAP_CUDA (GST_MAP_FLAG_LAST << 1)

typedef GstObject FkCudaContext;    /* A GstCudaContext. */
typedef GstMiniObject FkCudaStream; /* A GstCudaStream. */

/* The pointers live as long as the memory. */
typedef struct {
  FkCudaContext *context;
  FkCudaStream *stream; /* NULL if its writers wait for their work. */
  const GstVideoInfo *info;
  gboolean is_pending;   /* A write may still be queued on the stream. */
  gboolean needs_upload; /* A map for the device will queue a copy from the host. */
} FkCudaMemory;

/* Device memory to be wrapped. A map for the CPU copies all of it, as rows of @row_bytes. */
typedef struct {
  gpointer data;
  gsize bytes, row_bytes;
  const GstVideoInfo *info; /* NULL unless it holds video. */
  gpointer owner;
  GDestroyNotify release;
} FkCudaBlock;

/* Functions that return an object give a reference, or NULL on failure. */
typedef struct {
  FkCudaContext *(*wrap_context) (gpointer handle, guint gpu_index);
  gpointer (*get_context_handle) (FkCudaContext *context);
  GstContext *(*publish_context) (FkCudaContext *context);

  FkCudaStream *(*new_stream) (FkCudaContext *context);
  gpointer (*get_stream_handle) (FkCudaStream *stream);
  gboolean (*finish_stream) (FkCudaStream *stream);
  /* Queues the zeroing of device memory. */
  gboolean (*clear) (FkCudaStream *stream, gpointer data, gsize bytes);

  /* Records @event, made if it is NULL, after the work now in @stream. */
  gboolean (*record_event) (gpointer *event, FkCudaStream *stream);
  /* Makes @stream wait for @event, or this thread if @stream is NULL. */
  gboolean (*await_event) (FkCudaContext *context, gpointer event, FkCudaStream *stream);
  void (*free_event) (FkCudaContext *context, gpointer event);

  /* Returns: FALSE if @memory is not CUDA memory */
  gboolean (*describe_memory) (GstMemory *memory, FkCudaMemory *description);
  GstMemory *(*wrap_memory) (FkCudaStream *stream, const FkCudaBlock *block);

  GstBufferPool *(*new_pool) (FkCudaContext *context);
  gboolean (*is_pool_of) (GstBufferPool *pool, FkCudaContext *context);
  /* Returns: the stream in the configuration of @pool, if it belongs to @context */
  FkCudaStream *(*get_pool_stream) (GstBufferPool *pool, FkCudaContext *context);
  void (*set_config_stream) (GstStructure *config, FkCudaStream *stream);
} FkCudaApi;

/* Returns: (nullable): what this build or this GStreamer lacks for CUDA memory, if anything */
const char *fk_cuda_get_lack (void);

/* Returns: (nullable): the table, or NULL if something is lacking or there is no driver */
const FkCudaApi *fk_cuda_get_api (void);
