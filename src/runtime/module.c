/* Loaded code, looked for in the context, then the process, then on disk, and else compiled.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/module.h"

#include <string.h>

#include "backend/exit.h"
#include "runtime/build-id.h"

#define MAX_IDLE_MODULES 64
#define MAX_IDLE_CODE_BYTES (64 << 20)

typedef struct {
  FkCache *modules;
  guint n_devices;
} SharedModules;

typedef struct {
  FkDevice *device;
  const GPtrArray *passes;
  const char *key;
  _Atomic guint64 *counter; /* Of the place where the code was found. */
} Request;

static GMutex contexts_lock;
static GHashTable *contexts;

/* Nothing is unloaded once exit() has begun. Such handles go here, so that a leak checker knows. */
static GSList *abandoned_handles;

static void free_module (gpointer data)
{
  FkModule *module = data;
  if (fk_exit_hold (NULL)) {
    module->backend->unload (module->handle);
    fk_exit_release ();
  } else {
    g_mutex_lock (&contexts_lock);
    abandoned_handles = g_slist_prepend (abandoned_handles, module->handle);
    g_mutex_unlock (&contexts_lock);
  }
  g_free (module->key);
  g_free (module);
}

FkCache *fk_modules_join (gpointer context)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&contexts_lock);
  if (!contexts)
    contexts = g_hash_table_new_full (NULL, NULL, NULL, g_free);

  SharedModules *shared = g_hash_table_lookup (contexts, context);
  if (!shared) {
    shared = g_new0 (SharedModules, 1);
    shared->modules = fk_cache_new (MAX_IDLE_MODULES, free_module);
    g_hash_table_insert (contexts, context, shared);
  }
  shared->n_devices++;
  return shared->modules;
}

void fk_modules_leave (gpointer context)
{
  G_GNUC_UNUSED g_autoptr (FkCache) abandoned = NULL;

  g_mutex_lock (&contexts_lock);
  SharedModules *shared = g_hash_table_lookup (contexts, context);
  if (--shared->n_devices == 0) {
    abandoned = shared->modules;
    g_hash_table_remove (contexts, context);
  }
  g_mutex_unlock (&contexts_lock);
}

static void hash_text (GChecksum *checksum, const char *text)
{
  g_checksum_update (checksum, (const guchar *) text, (gssize) strlen (text) + 1);
}

static GChecksum *compute_key (const FkDevice *device, const GPtrArray *passes)
{
  GChecksum *checksum = g_checksum_new (G_CHECKSUM_SHA256);
  GBytes *build = fk_get_build_id ();
  if (build)
    g_checksum_update (checksum, g_bytes_get_data (build, NULL), (gssize) g_bytes_get_size (build));
  hash_text (checksum, device->backend->name);
  hash_text (checksum, device->facts.identity);
  for (guint i = 0; i < passes->len; i++) {
    hash_text (checksum, "pass");
    fk_pass_hash (passes->pdata[i], checksum);
  }
  return checksum;
}

static gpointer make_code (gpointer data, gsize *cost, GError **error)
{
  Request *request = data;
  FkDevice *device = request->device;

  GBytes *code = device->disk.folder ? fk_disk_cache_load (&device->disk, request->key) : NULL;
  request->counter = code ? &device->counters.disk_hits : &device->counters.compiles;
  if (!code) {
    code = device->backend->compile (device->handle, request->passes, error);
    if (!code)
      return NULL;
    if (device->disk.folder)
      fk_disk_cache_store (&device->disk, request->key, code);
  }
  *cost = g_bytes_get_size (code);
  return code;
}

static gpointer new_code_cache (gpointer unused)
{
  return fk_cache_new (MAX_IDLE_CODE_BYTES, (GDestroyNotify) g_bytes_unref);
}

static gpointer make_module (gpointer data, gsize *cost, GError **error)
{
  static GOnce once = G_ONCE_INIT;
  FkCache *codes = g_once (&once, new_code_cache, NULL);
  Request *request = data;
  const FkBackend *backend = request->device->backend;

  GBytes *code = fk_cache_acquire (codes, request->key, make_code, request, error);
  if (!code)
    return NULL;
  gpointer handle = backend->load (request->device->handle, code, request->passes, error);
  fk_cache_release (codes, request->key);
  if (!handle)
    return NULL;

  FkModule *module = g_new (FkModule, 1);
  *module = (FkModule){ backend, handle, g_strdup (request->key) };
  *cost = 1;
  return module;
}

static const FkModule *acquire (
    FkDevice *device, const GPtrArray *passes, gboolean is_counted, GError **error)
{
  g_autoptr (GChecksum) key = compute_key (device, passes);
  Request request = { device, passes, g_checksum_get_string (key), &device->counters.cache_hits };
  if (!fk_exit_hold (error))
    return NULL;
  const FkModule *module =
      fk_cache_acquire (device->modules, request.key, make_module, &request, error);
  fk_exit_release ();
  if (module && is_counted)
    atomic_fetch_add (request.counter, 1);
  return module;
}

const FkModule *fk_module_acquire (FkDevice *device, const GPtrArray *passes, GError **error)
{
  return acquire (device, passes, TRUE, error);
}

/* Every back end on the CPU has a device that the interpreter can use. */
static const FkModule *new_byte_code (FkDevice *device, const GPtrArray *passes, GError **error)
{
  const FkBackend *backend = &fk_backend_portable;
  g_autoptr (GBytes) code = backend->compile (device->handle, passes, error);
  const FkModule module = { backend,
    code ? backend->load (device->handle, code, passes, error) : NULL };

  return module.handle ? g_memdup2 (&module, sizeof module) : NULL;
}

const FkModule *fk_module_acquire_interpreted (
    FkDevice *device, const GPtrArray *passes, GError **error)
{
  if (!device->gpu)
    return new_byte_code (device, passes, error);

  /* The interpreter cannot take a pass that uses every slot. */
  for (guint i = 0; i < passes->len; i++) {
    if (((const FkPass *) passes->pdata[i])->interpreter_registers == 0)
      return fk_module_acquire (device, passes, error);
  }
  return acquire (device, &(GPtrArray){ passes->pdata, 1 }, FALSE, error);
}

void fk_module_release (FkDevice *device, const FkModule *module)
{
  if (module->key) {
    fk_cache_release (device->modules, module->key);
  } else {
    module->backend->unload (module->handle);
    g_free ((gpointer) module);
  }
}
