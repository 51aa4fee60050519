/* A GPU writes measures straight into pinned memory, and an event tells a reader when it has.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/measures.h"

#include "plan/controls.h"
#include "runtime/device-private.h"

/* Pinned memory is slow to allocate, so it comes in pages of at least this much. */
#define PAGE_BYTES 4096

/* The kernel has a reference, and so has each FkMeasures that is not idle. */
typedef struct FkMeasurePool {
  FkDevice *device;
  FkChain *chain;  /* This holds the names. */
  GArray *entries; /* FkMeasureEntry */
  GMutex lock;
  GQueue idle; /* FkMeasures, oldest first. Their runs may not have finished. */

  /* Only the kernel's thread uses these. */
  GPtrArray *pages;
  gsize spare_bytes; /* So much of the last page is free. */
  FkMeasures *for_graphs;
} Pool;

struct FkMeasures {
  gatomicrefcount references;
  Pool *pool;
  float *values;
  gpointer event;     /* Only a GPU has one. */
  gboolean is_queued; /* The event follows a run. */
  gboolean is_listed; /* The list is up to date. The pool's lock guards this. */
  guint n_regions;
  GArray *list; /* FkMeasurement */
};

/* Returns: whether no queued run writes to @measures any more. An error ends the wait too. */
static gboolean is_finished (const FkMeasures *measures, gboolean waits, GError **error)
{
  const FkGpu *gpu = measures->pool->device->gpu;

  if (!measures->is_queued)
    return TRUE;
  if (!fk_gpu_enter (gpu, error))
    return !waits;
  gboolean is_done = waits ? fk_gpu_wait_event (gpu, measures->event, error)
                           : fk_gpu_has_reached_event (gpu, measures->event);
  fk_gpu_leave (gpu);
  return is_done;
}

static void free_measures (gpointer data)
{
  g_autofree FkMeasures *measures = data;
  const FkGpu *gpu = measures->pool->device->gpu;

  is_finished (measures, TRUE, NULL);
  if (measures->event && fk_gpu_enter (gpu, NULL)) {
    fk_gpu_free_event (gpu, measures->event);
    fk_gpu_leave (gpu);
  }
  g_array_unref (measures->list);
}

static void clear_pool (gpointer data)
{
  Pool *pool = data;

  g_queue_clear_full (&pool->idle, free_measures);
  for (guint i = 0; i < pool->pages->len; i++)
    fk_device_free (pool->device, FK_MEMORY_PINNED, pool->pages->pdata[i]);
  g_ptr_array_unref (pool->pages);
  g_array_unref (pool->entries);
  g_mutex_clear (&pool->lock);
  fk_chain_unref (pool->chain);
  fk_device_unref (pool->device);
}

static Pool *new_pool (const FkKernel *kernel)
{
  Pool *pool = g_atomic_rc_box_new0 (Pool);

  pool->device = fk_device_ref (kernel->device);
  pool->chain = fk_chain_ref (kernel->applied->chain);
  pool->entries = fk_controls_list_measures (&kernel->applied->context.controls);
  pool->pages = g_ptr_array_new ();
  g_mutex_init (&pool->lock);
  return pool;
}

static FkMeasures *new_measures (Pool *pool, GError **error)
{
  const FkGpu *gpu = pool->device->gpu;
  gsize bytes = pool->entries->len * sizeof (float);

  if (pool->spare_bytes < bytes) {
    gpointer page =
        fk_device_alloc (pool->device, FK_MEMORY_PINNED, MAX (bytes, PAGE_BYTES), error);
    if (!page)
      return NULL;
    g_ptr_array_add (pool->pages, page);
    pool->spare_bytes = MAX (bytes, PAGE_BYTES);
  }
  gpointer event = gpu ? fk_gpu_new_event (gpu, error) : NULL;
  if (gpu && !event)
    return NULL;

  FkMeasures *measures = g_new0 (FkMeasures, 1);
  pool->spare_bytes -= bytes;
  measures->pool = pool;
  measures->values =
      (float *) pool->pages->pdata[pool->pages->len - 1] + pool->spare_bytes / sizeof (float);
  measures->event = event;
  measures->list = g_array_sized_new (FALSE, FALSE, sizeof (FkMeasurement), pool->entries->len);
  return measures;
}

/* Rather than wait for a run that nobody has read, the pool grows. A driver cannot be asked about
 * an event during a capture. */
static FkMeasures *take_measures (Pool *pool, gboolean may_reuse, GError **error)
{
  g_mutex_lock (&pool->lock);
  FkMeasures *measures = g_queue_peek_head (&pool->idle);
  measures = may_reuse && measures && is_finished (measures, FALSE, NULL)
      ? g_queue_pop_head (&pool->idle)
      : NULL;
  g_mutex_unlock (&pool->lock);

  if (!measures && !(measures = new_measures (pool, error)))
    return NULL;
  g_atomic_ref_count_init (&measures->references);
  measures->is_queued = measures->is_listed = FALSE;
  g_atomic_rc_box_acquire (pool);
  return measures;
}

FkMeasures *fk_measures_ref (FkMeasures *measures)
{
  g_return_val_if_fail (measures, NULL);
  g_atomic_ref_count_inc (&measures->references);
  return measures;
}

void fk_measures_unref (FkMeasures *measures)
{
  if (!measures || !g_atomic_ref_count_dec (&measures->references))
    return;

  Pool *pool = measures->pool;
  g_mutex_lock (&pool->lock);
  g_queue_push_tail (&pool->idle, measures);
  g_mutex_unlock (&pool->lock);
  g_atomic_rc_box_release_full (pool, clear_pool);
}

static void place_buffers (const FkKernel *kernel, const FkPlan *plan, FkFrame *frames)
{
  const FkGpu *gpu = kernel->device->gpu;
  float *values = gpu ? gpu->driver->map (kernel->measures->values) : kernel->measures->values;

  fk_controls_place_measures (&kernel->applied->context.controls, plan->controls, values, frames);
}

gboolean fk_run_begin_measures (const FkRun *run, gpointer stream, GError **error)
{
  FkKernel *kernel = run->kernel;
  const FkPlan *plan = kernel->executor->plan;
  const FkGpu *gpu = kernel->device->gpu;

  g_clear_pointer (&kernel->measures, fk_measures_unref);
  if (!plan->controls->measures || !fk_run_state_sees_frame (kernel->state))
    return TRUE;
  if (!kernel->measure_pool)
    kernel->measure_pool = new_pool (kernel);

  Pool *pool = kernel->measure_pool;
  if (!gpu || !fk_gpu_is_capturing (gpu, stream))
    kernel->measures = take_measures (pool, TRUE, error);
  else if (pool->for_graphs || (pool->for_graphs = take_measures (pool, FALSE, error)))
    kernel->measures = fk_measures_ref (pool->for_graphs);
  if (!kernel->measures)
    return FALSE;
  kernel->measures->n_regions = fk_run_state_count_regions (kernel->state);
  place_buffers (kernel, plan, run->frames);
  return TRUE;
}

gboolean fk_run_end_measures (const FkRun *run, gpointer stream, GError **error)
{
  const FkKernel *kernel = run->kernel;
  FkMeasures *measures = kernel->measures;

  if (!measures || !measures->event || measures == measures->pool->for_graphs)
    return TRUE;
  measures->is_queued = fk_gpu_record_event (kernel->device->gpu, measures->event, stream, error);
  return measures->is_queued;
}

void fk_kernel_clear_measures (FkKernel *kernel)
{
  g_clear_pointer (&kernel->measures, fk_measures_unref);
  if (!kernel->measure_pool)
    return;
  fk_measures_unref (kernel->measure_pool->for_graphs);
  g_atomic_rc_box_release_full (g_steal_pointer (&kernel->measure_pool), clear_pool);
}

FkMeasures *fk_kernel_get_measures (const FkKernel *kernel)
{
  g_return_val_if_fail (kernel, NULL);
  return kernel->measures;
}

gboolean fk_measures_are_ready (FkMeasures *measures)
{
  g_return_val_if_fail (measures, FALSE);
  return is_finished (measures, FALSE, NULL);
}

const FkMeasurement *fk_measures_read (FkMeasures *measures, guint *count, GError **error)
{
  g_return_val_if_fail (measures && count, NULL);

  Pool *pool = measures->pool;
  if (!is_finished (measures, TRUE, error))
    return NULL;

  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&pool->lock);
  if (!measures->is_listed)
    g_array_set_size (measures->list, 0);
  for (guint i = 0; !measures->is_listed && i < pool->entries->len; i++) {
    FkMeasureEntry entry = g_array_index (pool->entries, FkMeasureEntry, i);
    entry.measurement.value = measures->values[i];
    if (!entry.is_region || entry.measurement.item < measures->n_regions)
      g_array_append_val (measures->list, entry.measurement);
  }
  /* Each launch of a graph brings new values, and no event. */
  measures->is_listed = measures->is_queued || !measures->event;
  *count = measures->list->len;
  return (const FkMeasurement *) (gpointer) measures->list->data;
}
