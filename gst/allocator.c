/* Allocates pinned memory, and device memory without the stock pool's padding.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "allocator.h"

#include <string.h>

#include "log.h"

#define FK_TYPE_ALLOCATOR (fk_allocator_get_type ())
G_DECLARE_FINAL_TYPE (FkAllocator, fk_allocator, FK, ALLOCATOR, GstAllocator)

struct _FkAllocator {
  GstAllocator parent;
  FkEngine *engine;
  FkCudaStream *stream; /* NULL for system memory. */
  FkMedia media;
};

G_DEFINE_TYPE (FkAllocator, fk_allocator, GST_TYPE_ALLOCATOR)

typedef struct {
  FkEngine *engine;
  FkMemory memory;
  guint8 *data;
} Block;

static GQuark pinned_quark;

static Block *new_block (FkEngine *engine, FkMemory memory, gsize bytes)
{
  g_autoptr (GError) error = NULL;
  guint8 *data = fk_device_alloc (engine->device, memory, bytes, &error);
  if (!data) {
    GST_WARNING ("%s", error->message);
    return NULL;
  }
  return g_memdup2 (&(Block){ fk_engine_ref (engine), memory, data }, sizeof (Block));
}

static void free_block (gpointer data)
{
  Block *block = data;
  fk_device_free (block->engine->device, block->memory, block->data);
  fk_engine_unref (block->engine);
  g_free (block);
}

static GstMemory *alloc_host (FkEngine *engine, gsize bytes, const GstAllocationParams *params)
{
  gsize max_bytes = params->prefix + bytes + params->padding;
  gsize block_bytes = max_bytes + params->align + 1;
  Block *block = NULL;
  if (fk_device_get_cuda_context (engine->device))
    block = new_block (engine, FK_MEMORY_PINNED, block_bytes);
  if (!block)
    block = new_block (engine, FK_MEMORY_HOST, block_bytes);
  if (!block)
    return NULL;

  /* Kernels never write row padding, and a file of raw frames should not differ from run to run. */
  memset (block->data, 0, block_bytes);
  guint8 *start = block->data + (-(guintptr) block->data & params->align);
  GstMemory *memory = gst_memory_new_wrapped (
      params->flags, start, max_bytes, params->prefix, bytes, block, free_block);
  if (block->memory == FK_MEMORY_PINNED)
    gst_mini_object_set_qdata (GST_MINI_OBJECT (memory), pinned_quark, block, NULL);
  return memory;
}

static GstMemory *alloc_device (FkAllocator *self, gsize bytes)
{
  const GstVideoInfo *info = &self->media.info;
  Block *block = bytes == info->size ? new_block (self->engine, FK_MEMORY_DEVICE, bytes) : NULL;
  if (!block)
    return NULL;

  gboolean is_video = fk_media_is_raw_video (&self->media);
  FkCudaBlock wrapped = {
    .data = block->data,
    .bytes = bytes,
    .row_bytes = bytes % info->stride[0] == 0 ? (gsize) info->stride[0] : bytes,
    .info = is_video ? info : NULL,
    .owner = block,
    .release = free_block,
  };
  GstMemory *memory = self->engine->cuda->wrap_memory (self->stream, &wrapped);
  if (!memory) {
    free_block (block);
    return NULL;
  }

  GstMapInfo map;
  gboolean has_padding = bytes != fk_shape_get_bytes (&self->media.shape);
  if (has_padding && gst_memory_map (memory, &map, GST_MAP_WRITE)) {
    memset (map.data, 0, map.size);
    gst_memory_unmap (memory, &map);
  }
  return memory;
}

static GstMemory *fk_allocator_alloc (
    GstAllocator *allocator, gsize bytes, GstAllocationParams *params)
{
  FkAllocator *self = FK_ALLOCATOR (allocator);
  return self->stream ? alloc_device (self, bytes) : alloc_host (self->engine, bytes, params);
}

static void fk_allocator_finalize (GObject *object)
{
  FkAllocator *self = FK_ALLOCATOR (object);
  gst_clear_mini_object (&self->stream);
  fk_engine_unref (self->engine);
  G_OBJECT_CLASS (fk_allocator_parent_class)->finalize (object);
}

/* There is no free function, since what it returns are wrappers that belong to other allocators. */
static void fk_allocator_class_init (FkAllocatorClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = fk_allocator_finalize;
  GST_ALLOCATOR_CLASS (klass)->alloc = fk_allocator_alloc;
  pinned_quark = g_quark_from_static_string ("fk-pinned");
}

static void fk_allocator_init (FkAllocator *self)
{
  GST_ALLOCATOR (self)->mem_type = GST_ALLOCATOR_SYSMEM;
}

GstAllocator *fk_allocator_new_host (FkEngine *engine)
{
  FkAllocator *self = gst_object_ref_sink (g_object_new (FK_TYPE_ALLOCATOR, NULL));
  self->engine = fk_engine_ref (engine);
  return GST_ALLOCATOR (self);
}

GstAllocator *fk_allocator_new_device (FkEngine *engine, FkCudaStream *stream, const FkMedia *media)
{
  FkAllocator *self = FK_ALLOCATOR (fk_allocator_new_host (engine));
  GST_ALLOCATOR (self)->mem_type = FK_CUDA_MEMORY_TYPE;
  self->stream = gst_mini_object_ref (stream);
  self->media = *media;
  return GST_ALLOCATOR (self);
}

gboolean fk_memory_is_pinned (GstMemory *memory, const FkEngine *engine)
{
  gpointer context = fk_device_get_cuda_context (engine->device);
  if (!context || !pinned_quark)
    return FALSE;
  const Block *block =
      gst_mini_object_get_qdata (GST_MINI_OBJECT (memory->parent ?: memory), pinned_quark);
  return block && fk_device_get_cuda_context (block->engine->device) == context;
}
