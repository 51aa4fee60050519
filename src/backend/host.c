/* Splits a pass among the worker threads, be it machine code or byte code.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/host.h"

#include <fenv.h>

#include "backend/pool.h"
#include "interpreter/interpreter.h"

/* Instructions times blocks. Less than this is done before another thread has woken up. */
#define MIN_INTERPRETED_PER_THREAD 400000.0
#define MIN_COMPILED_PER_THREAD 1200000.0
/* Several, so that a thread that starts late or is interrupted holds nobody up. */
#define PARTS_PER_THREAD 4

typedef struct {
  FkLlvmKernel *function;
  GBytes *byte_code;
  double work, rows;
} Routine;

struct FkHostModule {
  gpointer owned;
  GDestroyNotify free_owned;
  gsize seat_bytes; /* The workspace of one thread. */
  guint n_routines;
  Routine routines[];
};

typedef struct {
  const FkHostModule *module;
  const FkLaunch *launch;
} Job;

void fk_host_open (
    FkHostDevice *device, const FkDeviceOptions *options, const char *more, FkDeviceFacts *facts)
{
  device->n_threads = options->n_threads;
  facts->description = g_strdup_printf (
      "the CPU, %u thread%s%s", device->n_threads, device->n_threads > 1 ? "s" : "", more);
}

GBytes *fk_host_join_code (const GPtrArray *pieces)
{
  GVariantBuilder builder;

  g_variant_builder_init (&builder, G_VARIANT_TYPE_BYTESTRING_ARRAY);
  for (guint i = 0; i < pieces->len; i++) {
    g_variant_builder_add_value (
        &builder, g_variant_new_from_bytes (G_VARIANT_TYPE_BYTESTRING, pieces->pdata[i], TRUE));
  }
  g_autoptr (GVariant) all = g_variant_ref_sink (g_variant_builder_end (&builder));
  return g_variant_get_data_as_bytes (all);
}

GPtrArray *fk_host_split_code (GBytes *code)
{
  g_autoptr (GVariant) all =
      g_variant_ref_sink (g_variant_new_from_bytes (G_VARIANT_TYPE_BYTESTRING_ARRAY, code, FALSE));
  GPtrArray *pieces = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);

  for (gsize i = 0; i < g_variant_n_children (all); i++) {
    g_autoptr (GVariant) one = g_variant_get_child_value (all, i);
    /* A copy, because the pieces of an array of bytes are not aligned. */
    g_ptr_array_add (pieces, g_bytes_new (g_variant_get_data (one), g_variant_get_size (one)));
  }
  return pieces;
}

static double estimate_iterations (const FkIr *ir, const FkInstruction *loop)
{
  return CLAMP (ir->facts[loop->args[0]].high, 1, 1024);
}

static double estimate_steps (const FkIr *ir)
{
  double steps = 0, iterations = 1;
  for (const FkInstruction *at = ir->code; at < ir->code + ir->length; at++) {
    if (at->op == FK_OP_LOOP)
      iterations *= estimate_iterations (ir, at);
    else if (at->op == FK_OP_END && ir->code[at->args[0]].op == FK_OP_LOOP)
      iterations /= estimate_iterations (ir, &ir->code[at->args[0]]);
    steps += iterations;
  }
  return steps;
}

FkHostModule *fk_host_module_new (
    const GPtrArray *passes, gpointer owned, GDestroyNotify free_owned)
{
  FkHostModule *module = g_malloc0 (sizeof *module + passes->len * sizeof (Routine));

  module->owned = owned;
  module->free_owned = free_owned;
  module->n_routines = passes->len;
  for (guint i = 0; i < passes->len; i++) {
    const FkPass *pass = passes->pdata[i];
    Routine *routine = &module->routines[i];
    routine->rows = (double) pass->height * pass->items;
    routine->work = estimate_steps (pass->edge.ir) * pass->width * routine->rows;
  }
  return module;
}

void fk_host_module_set_function (FkHostModule *module, guint index, FkLlvmKernel *function)
{
  module->routines[index].function = function;
}

void fk_host_module_set_byte_code (FkHostModule *module, guint index, GBytes *code)
{
  gsize bytes = (fk_interpreter_get_workspace_bytes (code) + 127) & ~(gsize) 127;

  module->routines[index].byte_code = code;
  module->seat_bytes = MAX (module->seat_bytes, bytes);
}

void fk_host_unload (gpointer data)
{
  FkHostModule *module = data;
  for (guint i = 0; i < module->n_routines; i++)
    g_clear_pointer (&module->routines[i].byte_code, g_bytes_unref);
  if (module->owned)
    module->free_owned (module->owned);
  g_free (module);
}

static guint count_threads (const FkHostDevice *device, const Routine *routine)
{
  double least = routine->function ? MIN_COMPILED_PER_THREAD : MIN_INTERPRETED_PER_THREAD;
  double useful = MIN (routine->work / least, routine->rows);
  return (guint) CLAMP (useful, 1, device->n_threads);
}

gsize fk_host_get_workspace_bytes (gpointer device, gpointer data)
{
  const FkHostModule *module = data;
  guint n_seats = 1;
  for (guint i = 0; i < module->n_routines; i++)
    n_seats = MAX (n_seats, count_threads (device, &module->routines[i]));
  return n_seats * module->seat_bytes;
}

static void run_part (gpointer data, guint part, guint n_parts, guint seat)
{
  const Job *job = data;
  const FkLaunch *launch = job->launch;
  const Routine *routine = &job->module->routines[launch->index];

  if (routine->function) {
    /* An application may have told its threads to flush denormals, or to round another way. */
    fenv_t theirs;
    fegetenv (&theirs);
    fesetenv (FE_DFL_ENV);
    routine->function (launch->arguments, part, n_parts);
    fesetenv (&theirs);
  }
  if (routine->byte_code) {
    fk_interpreter_run (routine->byte_code, launch->arguments, part, n_parts,
        (guint8 *) launch->workspace + seat * job->module->seat_bytes);
  }
}

gboolean fk_host_launch (gpointer device, gpointer module, const FkLaunch *launch, GError **error)
{
  Job job = { module, launch };
  guint n_threads = count_threads (device, &job.module->routines[launch->index]);
  fk_pool_run (run_part, &job, n_threads > 1 ? n_threads * PARTS_PER_THREAD : 1, n_threads);
  return TRUE;
}
