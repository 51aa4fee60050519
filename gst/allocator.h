/* Memory from an engine's device, as GStreamer memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "engine.h"
#include "media.h"

/* Returns: an allocator of system memory, which is pinned if the engine is a GPU's */
GstAllocator *fk_allocator_new_host (FkEngine *engine);

/* Returns: an allocator of CUDA memory on @stream for whole buffers of @media, in the layout that
 * they have in system memory */
GstAllocator *fk_allocator_new_device (
    FkEngine *engine, FkCudaStream *stream, const FkMedia *media);

/* Returns: whether the kernels of @engine can reach the system memory @memory in place */
gboolean fk_memory_is_pinned (GstMemory *memory, const FkEngine *engine);
