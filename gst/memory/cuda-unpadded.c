/* Wraps our own device memory for libgstcuda, and corrects what that library assumes of it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/cuda-unpadded.h"

#include <gst/cuda/gstcuda.h>

/* A texture's address and its pitch must be multiples of these. */
#define TEXTURE_ALIGNMENT 512
#define PITCH_ALIGNMENT 32

/* Elements such as nvjpegenc read interleaved chroma only as a texture, which they find by the
 * memory's own info. Where the plane is not aligned for that, the info names a mirror of it behind
 * the frame, which is filled when the memory is first mapped to be read on the GPU. */
typedef struct {
  FkDeviceBlock *block;
  GstVideoInfo info;
  gboolean has_mirror;
  gint is_mirrored;
} Unpadded;

/* These are the functions of libgstcuda's allocator, which ours wrap. */
static GstMemoryMapFunction stock_map;
static GstMemoryCopyFunction stock_copy;

static Unpadded *get_unpadded (GstMemory *memory)
{
  return gst_cuda_memory_get_user_data (GST_CUDA_MEMORY_CAST (memory));
}

/* Copies rows on the stream of @memory, and waits for that. */
static gboolean copy_rows (
    GstMemory *memory, guint8 *to, gsize to_pitch, const guint8 *from, gsize row_bytes, gsize rows)
{
  GstCudaMemory *cuda = GST_CUDA_MEMORY_CAST (memory);
  CUstream stream = gst_cuda_stream_get_handle (gst_cuda_memory_get_stream (cuda));
  CUDA_MEMCPY2D copy = { .srcMemoryType = CU_MEMORYTYPE_DEVICE,
    .srcDevice = (CUdeviceptr) from,
    .srcPitch = row_bytes,
    .dstMemoryType = CU_MEMORYTYPE_DEVICE,
    .dstDevice = (CUdeviceptr) to,
    .dstPitch = to_pitch,
    .WidthInBytes = row_bytes,
    .Height = rows };
  if (!gst_cuda_context_push (cuda->context))
    return FALSE;
  CUresult result = CuMemcpy2DAsync (&copy, stream) ?: CuStreamSynchronize (stream);
  gst_cuda_context_pop (NULL);
  return result == CUDA_SUCCESS;
}

static gpointer map (GstMemory *memory, gsize max_bytes, GstMapFlags flags)
{
  Unpadded *self = get_unpadded (memory);
  const GstVideoInfo *own = &GST_CUDA_MEMORY_CAST (memory)->info;
  fk_cuda_ignore_other_captures ();
  guint8 *data = stock_map (memory, max_bytes, flags);
  if (flags & GST_MAP_WRITE) {
    g_atomic_int_set (&self->is_mirrored, FALSE);
  } else if (data && flags & GST_MAP_CUDA && self->has_mirror &&
      !g_atomic_int_get (&self->is_mirrored)) {
    if (!copy_rows (memory, data + own->offset[1], own->stride[1], data + self->info.offset[1],
            self->info.stride[1], GST_VIDEO_INFO_COMP_HEIGHT (own, 1)))
      return NULL;
    g_atomic_int_set (&self->is_mirrored, TRUE);
  }
  return data;
}

/* The stock copy would pad the rows again, and fails for a tensor. */
static GstMemory *copy (GstMemory *memory, gssize offset, gssize bytes)
{
  if (offset != 0 || (bytes != -1 && (gsize) bytes != memory->size))
    return stock_copy (memory, offset, bytes);
  const Unpadded *self = get_unpadded (memory);
  fk_cuda_ignore_other_captures ();
  g_autoptr (GstMemory) twin = fk_unpadded_memory_new (
      self->block->owner, gst_cuda_memory_get_stream (GST_CUDA_MEMORY_CAST (memory)), &self->info);
  /* The first of these uploads what the host has written, and the second notes the write. */
  const guint8 *from = stock_map (memory, memory->maxsize, GST_MAP_READ | GST_MAP_CUDA);
  guint8 *to = twin ? stock_map (twin, twin->maxsize, GST_MAP_WRITE | GST_MAP_CUDA) : NULL;
  gsize row_bytes =
      memory->size % self->info.stride[0] ? memory->size : (gsize) self->info.stride[0];
  return from && to && copy_rows (memory, to, row_bytes, from, row_bytes, memory->size / row_bytes)
      ? g_steal_pointer (&twin)
      : NULL;
}

static gpointer new_allocator (gpointer unused)
{
  GstAllocator *allocator = gst_object_ref_sink (g_object_new (GST_TYPE_CUDA_ALLOCATOR, NULL));
  GST_OBJECT_FLAG_SET (allocator, GST_OBJECT_FLAG_MAY_BE_LEAKED);
  stock_map = allocator->mem_map;
  stock_copy = allocator->mem_copy;
  allocator->mem_map = map;
  allocator->mem_copy = copy;
  return allocator;
}

gboolean fk_memory_is_unpadded (GstMemory *memory)
{
  return memory->allocator->mem_copy == copy;
}

static void free_unpadded (gpointer data)
{
  g_autofree Unpadded *self = data;
  fk_device_block_free (self->block);
}

GstMemory *fk_unpadded_memory_new (
    FkSharedDevice *device, GstCudaStream *stream, const GstVideoInfo *info)
{
  static GOnce allocator = G_ONCE_INIT;
  gboolean has_mirror = GST_VIDEO_INFO_N_PLANES (info) == 2 &&
      (info->offset[1] % TEXTURE_ALIGNMENT || info->stride[1] % PITCH_ALIGNMENT);
  GstVideoInfo own = *info;
  gsize bytes = info->size;
  if (has_mirror) {
    own.offset[1] = GST_ROUND_UP_N (bytes, TEXTURE_ALIGNMENT);
    own.stride[1] = GST_ROUND_UP_N (info->stride[1], PITCH_ALIGNMENT);
    bytes = own.offset[1] + (gsize) own.stride[1] * GST_VIDEO_INFO_COMP_HEIGHT (info, 1);
  }
  FkDeviceBlock *block = fk_device_block_new (device, FK_MEMORY_DEVICE, bytes);
  if (!block)
    return NULL;

  /* The info given here decides what a map for the CPU copies, so it is plain rows of bytes. */
  GstVideoInfo rows;
  gst_video_info_set_format (&rows, GST_VIDEO_FORMAT_GRAY8, 1, 1);
  rows.width = rows.stride[0] = info->size % info->stride[0] ? (gint) info->size : info->stride[0];
  rows.height = (gint) (info->size / rows.width);
  rows.size = info->size;
  Unpadded *self = g_memdup2 (&(Unpadded){ block, *info, has_mirror }, sizeof *self);
  GstMemory *memory = gst_cuda_allocator_alloc_wrapped (g_once (&allocator, new_allocator, NULL),
      stream->context, stream, &rows, (CUdeviceptr) block->data, self, free_unpadded);
  if (!memory)
    free_unpadded (self);
  else if (GST_VIDEO_INFO_FORMAT (info) != GST_VIDEO_FORMAT_UNKNOWN)
    GST_CUDA_MEMORY_CAST (memory)->info = own;
  return memory;
}
