/* Devices: choosing a back end, and its memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/program.h>
#include <stdlib.h>

#include "backend/exit.h"
#include "backend/pool.h"
#include "runtime/build-id.h"
#include "runtime/module.h"

#define ALIGNMENT 256
#define MAX_DISK_BYTES (256 << 20)
#define MAX_DISK_ENTRIES 1024

/* Best first. The last one works everywhere. */
static const FkBackend *const backends[] = { &fk_backend_cuda, &fk_backend_ptx, &fk_backend_hip,
  &fk_backend_cpu, &fk_backend_portable };

const char *fk_backend_get_name (guint index)
{
  return index < G_N_ELEMENTS (backends) ? backends[index]->name : NULL;
}

static gboolean is_meant (const FkBackend *backend, const char *name)
{
  return g_str_equal (name, backend->name) ||
      (g_str_equal (name, "auto") && !backend->is_only_by_name) ||
      (g_str_equal (name, "cpu") && !backend->gpu);
}

/* Adds to @notes why each better back end that the options allow does not work. */
static gboolean open_backend (
    FkDevice *device, const FkDeviceOptions *options, GString *notes, GError **error)
{
  g_autoptr (GString) names = g_string_new ("auto");
  g_autofree char *last_reason = NULL;

  for (guint i = 0; i < G_N_ELEMENTS (backends); i++) {
    const FkBackend *backend = backends[i];
    g_string_append_printf (names, ", %s", backend->name);
    if (!is_meant (backend, options->backend))
      continue;

    g_autoptr (GError) failure = NULL;
    device->backend = backend;
    device->handle = backend->open (options, &device->facts, &failure);
    device->gpu = backend->gpu ? device->handle : NULL;
    if (device->handle)
      return TRUE;

    /* Back ends that share a driver fail alike without it. */
    if (g_strcmp0 (last_reason, failure->message) == 0)
      continue;
    g_free (last_reason);
    last_reason = g_strdup (failure->message);

    g_prefix_error (&failure, "the back end \"%s\" is not available: ", backend->name);
    if (backend->gpu && g_str_equal (options->backend, backend->name)) {
      g_propagate_error (error, g_steal_pointer (&failure));
      return FALSE;
    }
    g_string_append_printf (notes, "; %s", failure->message);
  }

  g_autofree char *name = fk_message_escape (options->backend, FALSE);
  return fk_fail (
      error, FK_ERROR_UNAVAILABLE, "unknown back end \"%s\"; choose one of %s", name, names->str);
}

/* Returns: (nullable): an absolute path, so that a later chdir() does not move the cache */
static char *choose_cache_folder (const char *folder)
{
  if (!folder)
    folder = g_getenv ("FK_CACHE_DIR");
  /* Without a build id, our entries could not be told from those of another version. */
  if ((folder && !*folder) || !fk_get_build_id ())
    return NULL;
  return folder ? g_canonicalize_filename (folder, NULL)
                : g_build_filename (g_get_user_cache_dir (), "fkfuse", NULL);
}

FkDevice *fk_device_new (const FkDeviceOptions *given, GError **error)
{
  FkDeviceOptions options = given ? *given : (FkDeviceOptions){ 0 };
  if (!options.backend)
    options.backend = "auto";
  if (options.n_threads == 0)
    options.n_threads = fk_pool_count_cores ();
  options.n_threads = MIN (options.n_threads, FK_MAX_THREADS);

  if (!fk_exit_hold (error))
    return NULL;
  FkDevice *device = g_atomic_rc_box_new0 (FkDevice);
  g_autoptr (GString) notes = g_string_new (NULL);
  gboolean is_open = open_backend (device, &options, notes, error);
  fk_exit_release ();
  if (!is_open) {
    g_atomic_rc_box_release (device);
    return NULL;
  }

  device->n_threads = options.n_threads;
  device->borrows_context = options.cuda_context && device->facts.cuda_context;
  device->modules = fk_modules_join (device->facts.context);
  device->disk =
      (FkDiskCache){ choose_cache_folder (options.cache_dir), MAX_DISK_BYTES, MAX_DISK_ENTRIES };
  if (device->disk.folder && fk_disk_cache_is_exposed (&device->disk)) {
    g_string_append_printf (notes,
        "; the cache folder %s is not used, because other users may write to it or own a link to "
        "it",
        device->disk.folder);
  }

  g_autofree char *hardware = device->facts.description;
  device->facts.description = g_strconcat (hardware, notes->str, NULL);
  return device;
}

void fk_device_hold_context (FkDevice *device, gpointer owner, GDestroyNotify release)
{
  g_return_if_fail (device && release && !device->free_owned);

  device->owned = owner;
  device->free_owned = release;
  device->borrows_context = FALSE;
}

FkDevice *fk_device_ref (FkDevice *device)
{
  return g_atomic_rc_box_acquire (device);
}

static void clear_device (gpointer data)
{
  FkDevice *device = data;
  fk_modules_leave (device->facts.context);
  if (fk_exit_hold (NULL)) {
    device->backend->close (device->handle);
    if (device->free_owned)
      device->free_owned (device->owned);
    fk_exit_release ();
  }
  g_free (device->facts.description);
  g_free (device->facts.identity);
  g_free ((char *) device->disk.folder);
}

void fk_device_unref (FkDevice *device)
{
  g_atomic_rc_box_release_full (device, clear_device);
}

const char *fk_device_get_backend (const FkDevice *device)
{
  return device->backend->name;
}

const char *fk_device_get_description (const FkDevice *device)
{
  return device->facts.description;
}

gpointer fk_device_get_cuda_context (const FkDevice *device)
{
  return device->facts.cuda_context;
}

/* Returns: (nullable): the GPU, if it is what allocates @memory */
static const FkGpu *get_allocator (const FkDevice *device, FkMemory memory)
{
  return memory == FK_MEMORY_HOST ? NULL : device->gpu;
}

gpointer fk_device_alloc (FkDevice *device, FkMemory memory, gsize bytes, GError **error)
{
  g_return_val_if_fail (device, NULL);

  const FkGpu *gpu = get_allocator (device, memory);
  gpointer data = NULL;
  bytes = MAX (bytes, 1);

  if (gpu) {
    if (!fk_gpu_enter (gpu, error))
      return NULL;
    data = fk_gpu_alloc (gpu, memory, bytes, error);
    fk_gpu_leave (gpu);
  } else if (bytes > G_MAXSSIZE || posix_memalign (&data, ALIGNMENT, bytes) != 0) {
    return fk_fail_null (error, FK_ERROR_DEVICE,
        "cannot allocate %" G_GSIZE_FORMAT " bytes of system memory; free some, or use smaller "
        "frames",
        bytes);
  }

  if (data)
    device->counters.allocations++;
  return data;
}

void fk_device_free (FkDevice *device, FkMemory memory, gpointer data)
{
  g_return_if_fail (device);

  const FkGpu *gpu = get_allocator (device, memory);
  if (!gpu) {
    free (data);
  } else if (data && fk_gpu_enter (gpu, NULL)) {
    fk_gpu_free (gpu, memory, data);
    fk_gpu_leave (gpu);
  }
}

void fk_device_get_stats (FkDevice *device, FkStats *stats)
{
  const FkCounters *counters = &device->counters;
  *stats = (FkStats){
    .runs = counters->runs,
    .launches = counters->launches,
    .compiles = counters->compiles,
    .cache_hits = counters->cache_hits,
    .disk_hits = counters->disk_hits,
    .uploads = counters->uploads,
    .downloads = counters->downloads,
    .allocations = counters->allocations,
  };
}
