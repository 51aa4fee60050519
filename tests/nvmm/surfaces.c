/* Plays the part of DeepStream's elements on either side of ours.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "surfaces.h"

#include <dlfcn.h>
#include <string.h>

#include "mirror.h"

static gpointer find_symbol (const char *name)
{
  g_autofree char *path = g_test_build_filename (G_TEST_BUILT, "libnvbufsurface-fake.so", NULL);
  gpointer library = dlopen (path, RTLD_NOW);
  if (!library)
    g_error ("%s", dlerror ());
  return dlsym (library, name);
}

gint surfaces_count_alive (void)
{
  return g_atomic_int_get ((gint *) find_symbol ("fake_batches_alive"));
}

static void destroy (gpointer batch)
{
  ((FkNvDestroyFunc *) find_symbol ("NvBufSurfaceDestroy")) (batch);
}

GstBuffer *surfaces_new (FkNvRequest request, guint capacity, guint count)
{
  FkNvBatch *batch;
  ((FkNvCreateFunc *) find_symbol ("NvBufSurfaceCreate")) (&batch, capacity, &request);
  batch->count = count;
  return gst_buffer_new_wrapped_full (0, batch, sizeof *batch, 0, sizeof *batch, batch, destroy);
}

FkNvBatch *surfaces_get_batch (GstBuffer *buffer)
{
  GstMapInfo map;
  g_assert_true (gst_buffer_map (buffer, &map, GST_MAP_READ));
  g_assert_cmpuint (map.size, ==, sizeof (FkNvBatch));
  gpointer batch = map.data;
  gst_buffer_unmap (buffer, &map);
  return batch;
}

static void copy (const FkNvBatch *batch, gpointer to, gconstpointer from, gsize bytes)
{
  if (batch->memory != FK_NV_MEMORY_DEVICE) {
    memcpy (to, from, bytes);
    return;
  }
  gpointer context;
  CU (fk_cu.cuDevicePrimaryCtxRetain (&context, 0));
  CU (fk_cu.cuCtxPushCurrent_v2 (context));
  CU (more_cuda ()->cuMemcpy (to, from, bytes));
  CU (fk_cu.cuStreamSynchronize (NULL));
  CU (fk_cu.cuCtxPopCurrent_v2 (&context));
  CU (fk_cu.cuDevicePrimaryCtxRelease_v2 (0));
}

/* Copies the rows of @surface between @whole, which has its layout, and @pixels.
 * Returns: their bytes */
static gsize copy_rows (const FkNvSurface *surface, guint8 *whole, guint8 *pixels, gboolean unpads)
{
  gsize row_bytes = (gsize) surface->width * (surface->format == NV_RGBA ? 4 : 1), done = 0;
  for (guint p = 0; p < surface->planes.count; p++) {
    for (gsize y = 0; y < surface->height >> p; y++, done += row_bytes) {
      guint8 *row = whole + surface->planes.offset[p] + y * surface->pitch_bytes;
      memcpy (unpads ? pixels + done : row, unpads ? row : pixels + done, row_bytes);
    }
  }
  return done;
}

void surfaces_write (GstBuffer *buffer, guint index, const guint8 *pixels)
{
  const FkNvBatch *batch = surfaces_get_batch (buffer);
  const FkNvSurface *surface = fake_get_surface (batch, index);
  g_autofree guint8 *whole = g_malloc0 (surface->bytes);
  copy_rows (surface, whole, (guint8 *) pixels, FALSE);
  copy (batch, surface->data, whole, surface->bytes);
}

GBytes *surfaces_read (GstBuffer *buffer, guint index)
{
  const FkNvBatch *batch = surfaces_get_batch (buffer);
  const FkNvSurface *surface = fake_get_surface (batch, index);
  g_autofree guint8 *whole = g_malloc (surface->bytes);
  guint8 *pixels = g_malloc (surface->bytes);
  copy (batch, whole, surface->data, surface->bytes);
  return g_bytes_new_take (pixels, copy_rows (surface, whole, pixels, TRUE));
}
