/* The memory that an executor keeps for itself: its plan's scratch buffers, feeds and tables.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/storage.h"

#include <string.h>

#include "runtime/device-private.h"

static gpointer allocate (FkDevice *device, gsize bytes, GPtrArray *blocks, GError **error)
{
  gpointer data = fk_device_alloc (device, FK_MEMORY_DEVICE, bytes, error);
  if (data)
    g_ptr_array_add (blocks, data);
  return data;
}

static gboolean allocate_scratch (
    FkDevice *device, const FkPlan *plan, FkFrame *frames, GPtrArray *blocks, GError **error)
{
  guint n_buffers = plan->buffers->len;
  g_autofree guint *homes = g_new0 (guint, n_buffers);
  g_autofree gsize *block_bytes = g_new0 (gsize, n_buffers);
  guint n_blocks = fk_plan_share_scratch (plan, homes, block_bytes);

  for (guint block = 0; block < n_blocks; block++) {
    gpointer data = allocate (device, block_bytes[block], blocks, error);
    if (!data)
      return FALSE;
    for (guint b = 0; b < n_buffers; b++) {
      if (homes[b] == block)
        fk_buffer_lay_out (fk_plan_get_buffer (plan, b), data, &frames[b]);
    }
  }
  return TRUE;
}

static gboolean put (FkDevice *device, gpointer to, gconstpointer from, gsize bytes, GError **error)
{
  const FkGpu *gpu = device->gpu;
  if (!gpu) {
    memcpy (to, from, bytes);
    return TRUE;
  }
  if (!fk_gpu_enter (gpu, error))
    return FALSE;
  gboolean is_done = fk_gpu_put (gpu, to, from, bytes, error);
  fk_gpu_leave (gpu);
  return is_done;
}

static gboolean is_table (const FkBuffer *buffer)
{
  return buffer->role == FK_BUFFER_TABLE && g_bytes_get_size (buffer->content) > 0;
}

/* A CPU reads tables that no pass writes where the plan has them. */
static void borrow_tables (const FkPlan *plan, FkFrame *frames)
{
  for (guint b = 0; b < plan->buffers->len; b++) {
    const FkBuffer *table = fk_plan_get_buffer (plan, b);
    if (is_table (table))
      fk_buffer_lay_out (table, (gpointer) g_bytes_get_data (table->content, NULL), &frames[b]);
  }
}

/* All tables share one block, which takes one allocation and one copy. */
static gboolean allocate_tables (
    FkDevice *device, const FkPlan *plan, FkFrame *frames, GPtrArray *blocks, GError **error)
{
  if (!device->gpu && plan->n_setup_passes == 0) {
    borrow_tables (plan, frames);
    return TRUE;
  }

  const FkBuffer *last = NULL;
  gsize bytes = 0, offset = 0;
  for (guint b = 0; b < plan->buffers->len; b++) {
    if (is_table (fk_plan_get_buffer (plan, b))) {
      last = fk_plan_get_buffer (plan, b);
      bytes += fk_buffer_lay_out (last, NULL, NULL);
    }
  }
  if (!last)
    return TRUE;

  guint8 *block = allocate (device, bytes, blocks, error);
  if (!block)
    return FALSE;

  /* A lone table, which may be large, goes straight from the plan. */
  g_autofree guint8 *joined =
      fk_buffer_lay_out (last, NULL, NULL) < bytes ? g_malloc0 (bytes) : NULL;
  for (guint b = 0; b < plan->buffers->len; b++) {
    const FkBuffer *table = fk_plan_get_buffer (plan, b);
    if (!is_table (table))
      continue;
    if (joined)
      memcpy (joined + offset, g_bytes_get_data (table->content, NULL),
          g_bytes_get_size (table->content));
    offset += fk_buffer_lay_out (table, block + offset, &frames[b]);
  }
  if (joined)
    return put (device, block, joined, bytes, error);
  return put (device, block, g_bytes_get_data (last->content, NULL),
      g_bytes_get_size (last->content), error);
}

/* These keep their content from run to run, so none shares its block. */
static gboolean allocate_feeds (
    FkDevice *device, const FkPlan *plan, FkFrame *frames, GPtrArray *blocks, GError **error)
{
  for (guint b = 0; b < plan->buffers->len; b++) {
    const FkBuffer *buffer = fk_plan_get_buffer (plan, b);
    if (buffer->role != FK_BUFFER_FEED)
      continue;
    gpointer block = allocate (device, fk_buffer_lay_out (buffer, NULL, NULL), blocks, error);
    if (!block)
      return FALSE;
    fk_buffer_lay_out (buffer, block, &frames[b]);
  }
  return TRUE;
}

gboolean fk_storage_allocate (
    FkDevice *device, const FkPlan *plan, FkFrame *frames, GPtrArray *blocks, GError **error)
{
  if (plan->schedule->is_general)
    return allocate_tables (device, plan, frames, blocks, error);
  return allocate_scratch (device, plan, frames, blocks, error) &&
      allocate_feeds (device, plan, frames, blocks, error) &&
      allocate_tables (device, plan, frames, blocks, error);
}
