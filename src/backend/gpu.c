/* A GPU's memory, streams, events and modules, through either vendor's driver.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/backend.h"
#include "emit/c.h"
#include "ir/shared-tables.h"
#include "ir/sized-grid.h"

#define PORTABLE_AND_MAPPED 3
#define STREAM_NON_BLOCKING 1
#define EVENT_DISABLE_TIMING 2
#define NOT_READY 600

#define CALL(name, ...) (*gpu->driver->name) (__VA_ARGS__)
#define TRY(action, name, ...) gpu->driver->check (CALL (name, __VA_ARGS__), action, error)

typedef struct {
  FkGpu gpu;    /* This is a copy, since a module may outlive its device. */
  GBytes *code; /* HIP may read it for as long as the module is loaded. */
  gpointer handle;
  gpointer kernels[];
} Module;

gboolean fk_gpu_enter (const FkGpu *gpu, GError **error)
{
  return gpu->driver->enter (gpu->context, error);
}

void fk_gpu_leave (const FkGpu *gpu)
{
  gpu->driver->leave ();
}

gboolean fk_gpu_open (FkGpu *gpu, GError **error)
{
  if (!fk_gpu_enter (gpu, error))
    return FALSE;
  gpu->put_stream = fk_gpu_new_stream (gpu, error);
  fk_gpu_leave (gpu);
  return gpu->put_stream != NULL;
}

void fk_gpu_close (FkGpu *gpu)
{
  if (gpu->put_stream && fk_gpu_enter (gpu, NULL)) {
    fk_gpu_free_stream (gpu, gpu->put_stream);
    fk_gpu_leave (gpu);
  }
}

gpointer fk_gpu_alloc (const FkGpu *gpu, FkMemory memory, gsize bytes, GError **error)
{
  gpointer data = NULL;
  gboolean is_pinned = memory != FK_MEMORY_DEVICE;
  g_autofree char *action = g_strdup_printf (
      "allocate %" G_GSIZE_FORMAT " bytes of %s memory", bytes, is_pinned ? "pinned" : "device");
  gboolean is_well = is_pinned ? TRY (action, alloc_pinned, &data, bytes, PORTABLE_AND_MAPPED)
                               : TRY (action, alloc_device, &data, bytes);
  return is_well ? data : NULL;
}

void fk_gpu_free (const FkGpu *gpu, FkMemory memory, gpointer data)
{
  (*(memory == FK_MEMORY_DEVICE ? gpu->driver->free_device : gpu->driver->free_pinned)) (data);
}

gboolean fk_gpu_put (const FkGpu *gpu, gpointer to, gconstpointer from, gsize bytes, GError **error)
{
  return TRY ("copy to the GPU", put, to, from, bytes, gpu->put_stream) &&
      fk_gpu_wait_stream (gpu, gpu->put_stream, error);
}

gboolean fk_gpu_copy (const FkGpu *gpu, const FkCopy *copy, gpointer stream, GError **error)
{
  return TRY ("copy a frame", copy, copy, stream);
}

gpointer fk_gpu_new_stream (const FkGpu *gpu, GError **error)
{
  gpointer stream = NULL;
  return TRY ("make a stream", new_stream, &stream, STREAM_NON_BLOCKING) ? stream : NULL;
}

void fk_gpu_free_stream (const FkGpu *gpu, gpointer stream)
{
  CALL (free_stream, stream);
}

gboolean fk_gpu_wait_stream (const FkGpu *gpu, gpointer stream, GError **error)
{
  return TRY ("finish its work", wait_stream, stream);
}

void fk_gpu_wait_all (const FkGpu *gpu)
{
  (*gpu->driver->wait_all) ();
}

gboolean fk_gpu_is_capturing (const FkGpu *gpu, gpointer stream)
{
  int status = 0;
  return gpu->driver->check (CALL (is_capturing, stream, &status), "ask a stream", NULL) &&
      status != 0;
}

gpointer fk_gpu_new_event (const FkGpu *gpu, GError **error)
{
  gpointer event = NULL;
  return TRY ("make an event", new_event, &event, EVENT_DISABLE_TIMING) ? event : NULL;
}

void fk_gpu_free_event (const FkGpu *gpu, gpointer event)
{
  CALL (free_event, event);
}

gboolean fk_gpu_record_event (const FkGpu *gpu, gpointer event, gpointer stream, GError **error)
{
  return TRY ("record an event", record_event, event, stream);
}

gboolean fk_gpu_wait_event (const FkGpu *gpu, gpointer event, GError **error)
{
  return TRY ("finish its work", wait_event, event);
}

gboolean fk_gpu_has_reached_event (const FkGpu *gpu, gpointer event)
{
  return CALL (query_event, event) != NOT_READY;
}

gboolean fk_gpu_follow_event (const FkGpu *gpu, gpointer event, gpointer stream, GError **error)
{
  return TRY ("order two streams", follow_event, stream, event, 0);
}

gboolean fk_gpu_find_kernel (
    const FkGpu *gpu, gpointer module, const char *name, gpointer *kernel, GError **error)
{
  g_autofree char *action = g_strdup_printf ("find \"%.100s\" in the code", name);
  return TRY (action, find_kernel, kernel, module, name);
}

static gboolean allow_tables (const FkGpu *gpu, gpointer kernel, const FkPass *pass, GError **error)
{
  return pass->persistent_blocks == 0 ||
      gpu->driver->check (
          gpu->driver->allow_shared_bytes (kernel, fk_pass_count_shared_table_bytes (pass)),
          "give the kernel its shared memory", error);
}

static gboolean load_module (Module *module, GBytes *code, const GPtrArray *passes, GError **error)
{
  const FkGpu *gpu = &module->gpu;
  if (!gpu->driver->load (&module->handle, code, error))
    return FALSE;

  for (guint i = 0; i < passes->len; i++) {
    const FkPass *pass = passes->pdata[i];
    g_autofree char *name = g_strdup_printf (FK_KERNEL_NAME, pass->kernel);
    if (!fk_gpu_find_kernel (gpu, module->handle, name, &module->kernels[i], error) ||
        !allow_tables (gpu, module->kernels[i], pass, error)) {
      CALL (unload, module->handle);
      return FALSE;
    }
  }
  module->code = g_bytes_ref (code);
  return TRUE;
}

gpointer fk_gpu_load (gpointer device, GBytes *code, const GPtrArray *passes, GError **error)
{
  g_autofree Module *module = g_malloc0 (sizeof (Module) + passes->len * sizeof (gpointer));

  module->gpu = *(const FkGpu *) device;
  if (!fk_gpu_enter (device, error))
    return NULL;
  gboolean is_loaded = load_module (module, code, passes, error);
  fk_gpu_leave (device);
  return is_loaded ? g_steal_pointer (&module) : NULL;
}

void fk_gpu_unload (gpointer module)
{
  g_autofree Module *self = module;
  const FkGpu *gpu = &self->gpu;

  if (fk_gpu_enter (gpu, NULL)) {
    CALL (unload, self->handle);
    fk_gpu_leave (gpu);
  }
  g_bytes_unref (self->code);
}

/* A launch has the grid (thread_blocks, items, frames), unless it is a list's. */
typedef struct {
  guint thread_blocks, items, shared_bytes;
} Extent;

static Extent measure_launch (const FkLaunch *launch)
{
  const FkPass *pass = launch->pass;
  gboolean aligned = launch->arguments->aligned != 0;
  Extent most = { 0 };

  if (pass->persistent_blocks > 0)
    return (
        Extent){ pass->persistent_blocks, pass->items, fk_pass_count_shared_table_bytes (pass) };
  if (launch->slice)
    return (Extent){ fk_pass_count_thread_blocks_in (pass, launch->slice, aligned), 1 };
  if (!pass->is_general)
    return (Extent){ fk_pass_count_thread_blocks (pass, aligned), pass->items };
  for (guint i = 0; i < MAX (launch->frames, 1); i++) {
    const FkSizedGrid *grid = fk_pass_find_grid (pass, launch->records[i]);
    most = (Extent){ MAX (most.thread_blocks, grid->thread_blocks[aligned]),
      MAX (most.items, grid->items), MAX (most.shared_bytes, grid->shared_bytes) };
  }
  return most;
}

gboolean fk_gpu_launch (gpointer device, gpointer module, const FkLaunch *launch, GError **error)
{
  const FkGpu *gpu = device;
  const FkPass *pass = launch->pass;
  /* Only a general kernel takes the second. */
  gpointer parameters[] = { launch->arguments, (gpointer) &launch->list.arguments };
  Extent extent = measure_launch (launch);

  return TRY ("launch the kernel", launch, ((Module *) module)->kernels[pass->kernel],
      launch->list.part_blocks ?: extent.thread_blocks, extent.items,
      launch->list.n_parts ?: MAX (launch->frames, 1), pass->threads_x, pass->threads_y, 1,
      extent.shared_bytes, launch->stream, parameters, NULL);
}
