/* A fake of DeepStream's libnvbufsurface, on NVIDIA's driver or on the fake of that. It knows NV12
 * and RGBA. Its rows are padded, and its entries have a size that no release has.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <dlfcn.h>

#include "fake-library.h"

#define PITCH_BYTES 256
#define SPARE_ROWS 2

#define EXPORT __attribute__ ((visibility ("default")))
/* Calls the driver's function @name, which must succeed. */
#define DRIVER(name, ...)                                                                          \
  g_assert_cmpint (                                                                                \
      ((__typeof__ (name) *) dlsym (dlopen ("libcuda.so.1", RTLD_LAZY), #name)) (__VA_ARGS__), ==, \
      0)

int cuDevicePrimaryCtxRetain (gpointer *context, int gpu);
int cuDevicePrimaryCtxRelease_v2 (int gpu);
int cuCtxPushCurrent_v2 (gpointer context);
int cuCtxPopCurrent_v2 (gpointer *context);
int cuMemAlloc_v2 (guint8 **data, gsize bytes);
int cuMemFree_v2 (gpointer data);
int cuMemHostAlloc (guint8 **data, gsize bytes, guint flags);
int cuMemFreeHost (gpointer data);

EXPORT FkNvCreateFunc NvBufSurfaceCreate;
EXPORT FkNvDestroyFunc NvBufSurfaceDestroy;
EXPORT gint fake_batches_alive;

static void lay_out (FkNvSurface *surface, const FkNvRequest *request)
{
  gboolean is_rgba = request->format == NV_RGBA;
  guint row_bytes = is_rgba ? 4 * request->width : request->width + 1;
  *surface = (FkNvSurface){ request->width, request->height,
    (row_bytes / PITCH_BYTES + 1) * PITCH_BYTES, request->format, request->layout };
  surface->planes.count = is_rgba ? 1 : 2;
  for (guint p = 0; p < surface->planes.count; p++) {
    surface->planes.pitch_bytes[p] = surface->pitch_bytes;
    surface->planes.offset[p] = surface->bytes;
    surface->bytes += surface->pitch_bytes * (((request->height + p) >> p) + SPARE_ROWS);
  }
}

int NvBufSurfaceCreate (FkNvBatch **result, guint32 capacity, FkNvRequest *request)
{
  FkNvBatch *batch = *result = g_new (FkNvBatch, 1);
  *batch =
      (FkNvBatch){ request->gpu_index, capacity, .memory = request->memory ?: FK_NV_MEMORY_DEVICE,
        .surfaces = g_malloc0_n (capacity, FAKE_ENTRY_BYTES) };
  gpointer context;
  DRIVER (cuDevicePrimaryCtxRetain, &context, 0);
  DRIVER (cuCtxPushCurrent_v2, context);
  for (guint i = 0; i < capacity; i++) {
    FkNvSurface *surface = fake_get_surface (batch, i);
    lay_out (surface, request);
    if (batch->memory == FK_NV_MEMORY_DEVICE)
      DRIVER (cuMemAlloc_v2, &surface->data, surface->bytes);
    else if (batch->memory == FK_NV_MEMORY_PINNED)
      DRIVER (cuMemHostAlloc, &surface->data, surface->bytes, 3);
    else
      surface->data = g_malloc (surface->bytes);
  }
  DRIVER (cuCtxPopCurrent_v2, &context);
  g_atomic_int_inc (&fake_batches_alive);
  return 0;
}

int NvBufSurfaceDestroy (FkNvBatch *batch)
{
  gpointer context;
  DRIVER (cuDevicePrimaryCtxRetain, &context, 0);
  DRIVER (cuCtxPushCurrent_v2, context);
  for (guint i = 0; i < batch->capacity; i++) {
    guint8 *data = fake_get_surface (batch, i)->data;
    if (batch->memory == FK_NV_MEMORY_DEVICE)
      DRIVER (cuMemFree_v2, data);
    else if (batch->memory == FK_NV_MEMORY_PINNED)
      DRIVER (cuMemFreeHost, data);
    else
      g_free (data);
  }
  DRIVER (cuCtxPopCurrent_v2, &context);
  DRIVER (cuDevicePrimaryCtxRelease_v2, 0);
  DRIVER (cuDevicePrimaryCtxRelease_v2, 0);
  g_free (batch->surfaces);
  g_free (batch);
  g_atomic_int_add (&fake_batches_alive, -1);
  return 0;
}
