/* System memory. What we allocate for an NVIDIA GPU is pinned, so that kernels reach it in place.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "memory/kind.h"

static G_DEFINE_QUARK (fk_pinned_block, pinned)

static gboolean locate (GstMemory *memory, const FkSharedDevice *device, FkMemoryLocation *location)
{
  gpointer context = fk_device_get_cuda_context (device->device);
  GstMiniObject *whole = GST_MINI_OBJECT (memory->parent ?: memory);
  const FkDeviceBlock *block = context ? gst_mini_object_get_qdata (whole, pinned_quark ()) : NULL;
  if (block && fk_device_get_cuda_context (block->owner->device) == context)
    location->memory = FK_MEMORY_PINNED;
  return block != NULL;
}

static GstMemory *alloc (
    const FkPoolRequest *request, gsize bytes, const GstAllocationParams *params)
{
  gsize max_bytes = params->prefix + bytes + params->padding;
  gsize block_bytes = max_bytes + params->align + 1;
  FkDeviceBlock *block = NULL;
  if (fk_device_get_cuda_context (request->device->device))
    block = fk_device_block_new (request->device, FK_MEMORY_PINNED, block_bytes);
  if (!block && !(block = fk_device_block_new (request->device, FK_MEMORY_HOST, block_bytes)))
    return NULL;

  /* Kernels never write row padding, and a file of raw frames should not differ from run to run. */
  memset (block->data, 0, block_bytes);
  guint8 *start = block->data + (-(guintptr) block->data & params->align);
  GstMemory *memory = gst_memory_new_wrapped (
      params->flags, start, max_bytes, params->prefix, bytes, block, fk_device_block_free);
  if (block->memory == FK_MEMORY_PINNED)
    gst_mini_object_set_qdata (GST_MINI_OBJECT (memory), pinned_quark (), block, NULL);
  return memory;
}

/* A GPU writes our pinned memory several times as fast as a neighbour's buffers. */
static gboolean takes_pool (FkPoolRequest *request, GstBufferPool *pool)
{
  return !fk_device_get_cuda_context (request->device->device);
}

const FkMemoryKind fk_system_memory = {
  .name = "system",
  .memory_type = GST_ALLOCATOR_SYSMEM,
  .locate = locate,
  .alloc = alloc,
  .takes_pool = takes_pool,
};
