/* Makes and configures buffer pools.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "engine.h"
#include "media.h"

typedef struct {
  FkEngine *engine;
  GstCaps *caps;
  const FkMedia *media;
  FkCudaStream *stream; /* For CUDA memory. */
  guint min_buffers, max_buffers;
  GstAllocationParams params;
  gboolean with_video_meta;
  /* That CUDA video has the layout of system memory, for a reader that knows neither. */
  gboolean is_unpadded;
} FkPoolRequest;

/* Returns: (nullable): a configured pool, not yet active */
GstBufferPool *fk_pool_new (const FkPoolRequest *request);

/* Configures a neighbour's pool. @allocator may be NULL. Returns: whether the pool agreed */
gboolean fk_pool_configure (
    GstBufferPool *pool, const FkPoolRequest *request, GstAllocator *allocator);
