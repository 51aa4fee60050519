/* The back end "cpu-portable": the interpreter, on the worker threads.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fenv.h>

#include "backend/backend.h"
#include "backend/pool.h"
#include "ir/interpreter.h"

/* Instructions times blocks. Less than this is done before another thread has woken up. */
#define MIN_WORK_PER_THREAD 400000.0
/* Several, so that a thread that starts late or is interrupted holds nobody up. */
#define PARTS_PER_THREAD 4

typedef struct {
  guint n_threads;
} Device;

typedef struct {
  GBytes *code;
  guint useful_threads;
} Routine;

typedef struct {
  gsize seat_bytes; /* The workspace of one thread. */
  guint n_routines;
  Routine routines[];
} Module;

typedef struct {
  const Module *module;
  const FkLaunch *launch;
} Job;

static gpointer portable_open (const FkDeviceOptions *options, FkDeviceFacts *facts, GError **error)
{
  Device *device = g_new (Device, 1);
  device->n_threads = options->n_threads;
  facts->description =
      g_strdup_printf ("the CPU, %u thread%s", device->n_threads, device->n_threads > 1 ? "s" : "");
  facts->identity = g_strdup ("byte code");
  return device;
}

static GBytes *portable_compile (gpointer device, const GPtrArray *passes, GError **error)
{
  GVariantBuilder builder;
  g_variant_builder_init (&builder, G_VARIANT_TYPE_BYTESTRING_ARRAY);
  for (guint i = 0; i < passes->len; i++) {
    g_autoptr (GBytes) code = fk_interpreter_compile (passes->pdata[i]);
    g_variant_builder_add_value (
        &builder, g_variant_new_from_bytes (G_VARIANT_TYPE_BYTESTRING, code, TRUE));
  }
  g_autoptr (GVariant) all = g_variant_ref_sink (g_variant_builder_end (&builder));
  return g_variant_get_data_as_bytes (all);
}

static double estimate_turns (const FkIr *ir, const FkInstruction *loop)
{
  return CLAMP (ir->facts[loop->args[0]].high, 1, 1024);
}

static guint count_useful_threads (const FkPass *pass)
{
  const FkIr *ir = pass->edge.ir;
  double per_block = 0, turns = 1;
  for (const FkInstruction *at = ir->code; at < ir->code + ir->length; at++) {
    if (at->op == FK_OP_LOOP)
      turns *= estimate_turns (ir, at);
    else if (at->op == FK_OP_END && ir->code[at->args[0]].op == FK_OP_LOOP)
      turns /= estimate_turns (ir, &ir->code[at->args[0]]);
    per_block += turns;
  }

  double rows = (double) pass->height * pass->items;
  double threads = MIN (per_block * pass->width * rows / MIN_WORK_PER_THREAD, rows);
  return (guint) CLAMP (threads, 1, FK_MAX_THREADS);
}

static gpointer portable_load (
    gpointer device, GBytes *code, const GPtrArray *passes, GError **error)
{
  g_autoptr (GVariant) all =
      g_variant_ref_sink (g_variant_new_from_bytes (G_VARIANT_TYPE_BYTESTRING_ARRAY, code, FALSE));
  Module *module = g_malloc0 (sizeof (Module) + passes->len * sizeof (Routine));

  module->n_routines = passes->len;
  for (guint i = 0; i < passes->len; i++) {
    g_autoptr (GVariant) one = g_variant_get_child_value (all, i);
    Routine *routine = &module->routines[i];
    /* A copy, because the pieces of an array of bytes are not aligned. */
    routine->code = g_bytes_new (g_variant_get_data (one), g_variant_get_size (one));
    routine->useful_threads = count_useful_threads (passes->pdata[i]);

    gsize bytes = (fk_interpreter_get_workspace_bytes (routine->code) + 127) & ~(gsize) 127;
    module->seat_bytes = MAX (module->seat_bytes, bytes);
  }
  return module;
}

static void portable_unload (gpointer data)
{
  Module *module = data;
  for (guint i = 0; i < module->n_routines; i++)
    g_bytes_unref (module->routines[i].code);
  g_free (module);
}

static guint count_threads (const Device *device, const Routine *routine)
{
  return MIN (device->n_threads, routine->useful_threads);
}

static gsize portable_get_workspace_bytes (gpointer device, gpointer data)
{
  const Module *module = data;
  guint n_seats = 1;
  for (guint i = 0; i < module->n_routines; i++)
    n_seats = MAX (n_seats, count_threads (device, &module->routines[i]));
  return n_seats * module->seat_bytes;
}

static void run_part (gpointer data, guint part, guint n_parts, guint seat)
{
  const Job *job = data;
  const FkLaunch *launch = job->launch;

  /* An application may have told its threads to flush denormals, or to round another way. */
  fenv_t theirs;
  fegetenv (&theirs);
  fesetenv (FE_DFL_ENV);
  fk_interpreter_run (job->module->routines[launch->index].code, launch->arguments, part, n_parts,
      (guint8 *) launch->workspace + seat * job->module->seat_bytes);
  fesetenv (&theirs);
}

static gboolean portable_launch (
    gpointer device, gpointer module, const FkLaunch *launch, GError **error)
{
  Job job = { module, launch };
  guint n_threads = count_threads (device, &job.module->routines[launch->index]);
  fk_pool_run (run_part, &job, n_threads > 1 ? n_threads * PARTS_PER_THREAD : 1, n_threads);
  return TRUE;
}

const FkBackend fk_backend_portable = {
  .name = "cpu-portable",
  .open = portable_open,
  .close = g_free,
  .compile = portable_compile,
  .load = portable_load,
  .unload = portable_unload,
  .get_workspace_bytes = portable_get_workspace_bytes,
  .launch = portable_launch,
};
