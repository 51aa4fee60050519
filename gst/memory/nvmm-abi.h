/* The layout of DeepStream's NvBufSurface, as far as we read it, so that a build needs none of its
 * headers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

#define FK_NV_LIBRARY "libnvbufsurface.so"
#define FK_NV_MAX_PLANES 4
#define FK_NV_LAYOUT_PITCHED 0

typedef enum {
  FK_NV_MEMORY_DEFAULT,
  FK_NV_MEMORY_PINNED,
  FK_NV_MEMORY_DEVICE,
  FK_NV_MEMORY_UNIFIED,
  FK_NV_MEMORY_SURFACE_ARRAY,
  FK_NV_MEMORY_HANDLE,
  FK_NV_MEMORY_SYSTEM,
  FK_NV_MEMORY_CUDA_ARRAY,
  FK_NV_N_MEMORIES,
} FkNvMemory;

/* This is the start of an entry in the list. How much follows depends on the release. */
typedef struct {
  guint32 width, height, pitch_bytes;
  guint32 format, layout;
  guint64 descriptor;
  guint32 bytes;
  guint8 *data;
  struct {
    guint32 count;
    guint32 width[FK_NV_MAX_PLANES], height[FK_NV_MAX_PLANES], pitch_bytes[FK_NV_MAX_PLANES];
    guint32 offset[FK_NV_MAX_PLANES], bytes[FK_NV_MAX_PLANES], pixel_bytes[FK_NV_MAX_PLANES];
    gpointer unused[16];
  } planes;
} FkNvSurface;

/* A map of an NVMM buffer gives this. */
typedef struct {
  guint32 gpu_index;
  guint32 capacity, count;
  guint8 is_contiguous;
  guint32 memory;
  FkNvSurface *surfaces;
  gpointer unused[5];
} FkNvBatch;

typedef struct {
  guint32 gpu_index, width, height, bytes;
  guint8 is_contiguous;
  guint32 format, layout, memory;
  gpointer unused[4];
} FkNvRequest;

/* These are NvBufSurfaceCreate() and NvBufSurfaceDestroy(), which return zero on success. */
typedef int FkNvCreateFunc (FkNvBatch **batch, guint32 capacity, FkNvRequest *request);
typedef int FkNvDestroyFunc (FkNvBatch *batch);
