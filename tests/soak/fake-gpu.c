/* Puts the fake of NVIDIA's driver and of NVRTC under the elements. The linker sends the
 * library's loads and launches here, so that the fake learns which passes each stands for.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fake-gpu.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cuda-device.h"
#include "backend/exit.h"
#include "host-pass.h"
#include "ir/tables.h"

/* The interpreter's one function runs any pass, and a general one reads the plan's other passes, so
 * each launch of either gets a function of its own. */
typedef struct {
  FkPass pass; /* The fake sees this. */
  HostPass *function;
  const guint8 *frame_slots;
} Launched;

static FakeCuda *the_fake;
static _Thread_local gboolean is_thread_spared;
static _Thread_local Launched *launched;
static GMutex lock;
static GHashTable *functions_of_modules;

__typeof__ (fk_gpu_launch) __real_fk_gpu_launch, __wrap_fk_gpu_launch;
__typeof__ (fk_gpu_load) __real_fk_gpu_load, __wrap_fk_gpu_load;
__typeof__ (fk_gpu_unload) __real_fk_gpu_unload, __wrap_fk_gpu_unload;

gpointer __wrap_fk_gpu_load (gpointer device, GBytes *code, const GPtrArray *passes, GError **error)
{
  if (!the_fake)
    return __real_fk_gpu_load (device, code, passes, error);

  g_autoptr (GPtrArray) functions =
      g_ptr_array_new_with_free_func ((GDestroyNotify) host_pass_free);
  for (guint i = 0; i < passes->len; i++)
    g_ptr_array_add (functions, host_pass_new (passes->pdata[i]));
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  the_fake->passes = functions;
  gpointer module = __real_fk_gpu_load (device, code, passes, error);
  if (module)
    g_hash_table_insert (functions_of_modules, module, g_steal_pointer (&functions));
  return module;
}

void __wrap_fk_gpu_unload (gpointer module)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  if (the_fake)
    g_hash_table_remove (functions_of_modules, module);
  __real_fk_gpu_unload (module);
}

static gboolean needs_own_function (const FkPass *pass)
{
  return pass->interpreter_registers || pass->is_general;
}

static void free_launched (Launched *self)
{
  host_pass_free (self->function);
  g_free (self);
}

gboolean __wrap_fk_gpu_launch (
    gpointer device, gpointer module, const FkLaunch *launch, GError **error)
{
  if (!the_fake || !needs_own_function (launch->pass))
    return __real_fk_gpu_launch (device, module, launch, error);

  launched = g_new (Launched, 1);
  *launched = (Launched){ *launch->pass, host_pass_new (launch->pass), launch->list.arguments };
  gboolean is_queued = __real_fk_gpu_launch (device, module, launch, error);
  if (!is_queued)
    free_launched (launched);
  launched = NULL;
  return is_queued;
}

static const FkPass *get_launched_pass (void)
{
  return (const FkPass *) launched;
}

static void run_function (const FkPass *pass, const FkArguments *arguments, guint frames)
{
  if (!needs_own_function (pass)) {
    host_pass_run ((const HostPass *) pass, arguments, frames);
    return;
  }

  Launched *self = (Launched *) pass;
  gsize bytes = fk_pass_count_slot_bytes (pass);
  FkArguments own = *arguments;
  /* Thread code has taken the place of the tables, which have moved to the end. */
  if (pass->interpreter_registers)
    own.slots[FK_SLOT_TABLES] = own.slots[pass->n_slots - 1];
  if (!self->frame_slots)
    host_pass_run (self->function, &own, frames);
  for (guint z = 0; self->frame_slots && z < frames; z++) {
    memcpy (&own, self->frame_slots + z * bytes, bytes);
    /* A frame's first part stands for all. */
    if (own.part == 0)
      host_pass_run (self->function, &own, 1);
  }
  free_launched (self);
}

void fake_gpu_spare_thread (gboolean is_spared)
{
  is_thread_spared = is_spared;
}

/* What the background does, and when, is not up to a test. */
static gboolean is_spared (void)
{
  return is_thread_spared || fk_thread_is_background ();
}

FakeCuda *fake_gpu_load (void)
{
  if (the_fake)
    return the_fake;
  g_autofree char *program = g_file_read_link ("/proc/self/exe", NULL);
  g_autofree char *path = g_canonicalize_filename ("../../runtime/libcuda-fake.so", program);
  gpointer library = dlopen (path, RTLD_NOW);
  if (!library)
    g_error ("%s", dlerror ());
  g_setenv ("FK_NVRTC", path, TRUE);
  functions_of_modules =
      g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_ptr_array_unref);
  the_fake = dlsym (library, "fake_cuda");
  the_fake->run_pass = run_function;
  the_fake->get_launched_pass = get_launched_pass;
  the_fake->is_spared = is_spared;
  return the_fake;
}
