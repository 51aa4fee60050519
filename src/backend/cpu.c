/* The back end "cpu": vector code for the very processor, compiled by LLVM.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>
#include <sys/mman.h>

#include "backend/host.h"
#include "backend/llvm.h"
#include "backend/pool.h"
#include "interpreter/interpreter.h"
#include "ir/reroll.h"
#include "ir/tables.h"
#include "plan/costs.h"

#define PREFIX "fk_pass"

/* Each takes some milliseconds and megabytes of its own. */
#define MOST_COMPILERS 4

typedef struct {
  FkHostDevice host;
  const FkLlvm *llvm;
  FkLlvmTarget target;
} Device;

/* Takes the steps that the linker will. */
static gboolean check_executable_memory (GError **error)
{
  gpointer page = mmap (NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  gboolean is_allowed = page != MAP_FAILED && mprotect (page, 1, PROT_READ | PROT_EXEC) == 0;

  if (!is_allowed) {
    g_set_error (error, FK_ERROR, FK_ERROR_UNAVAILABLE,
        "this process may not have executable memory (%s); allow that for faster kernels",
        g_strerror (errno));
  }
  if (page != MAP_FAILED)
    munmap (page, 1);
  return is_allowed;
}

/* Without a fused multiply-add, code would be calls to libm and little else. */
static gboolean check_processor (const FkLlvmTarget *target, GError **error)
{
  if (!g_str_equal (target->name, "x86-64"))
    return TRUE;
  return fk_fail (error, FK_ERROR_UNAVAILABLE, "it needs a processor with AVX2 and FMA");
}

static gpointer cpu_open (const FkDeviceOptions *options, FkDeviceFacts *facts, GError **error)
{
  const FkLlvmTarget *target = fk_llvm_target_find (NULL, error);
  if (!target || !check_processor (target, error) || !check_executable_memory (error))
    return NULL;
  const FkLlvm *llvm = fk_llvm_get (error);
  if (!llvm)
    return NULL;

  Device *device = g_new (Device, 1);
  device->llvm = llvm;
  device->target = *target;
  if (!g_getenv ("FK_CPU_LEVEL"))
    fk_llvm_describe_host (llvm, &device->target);

  g_autofree char *more = g_strdup_printf (
      ", %s as %s, by %s", device->target.cpu, target->name, fk_llvm_get_name (llvm));
  fk_host_open (&device->host, options, more, facts);
  facts->identity = g_strjoin (" ", fk_llvm_get_identity (llvm), target->name, device->target.cpu,
      device->target.features, NULL);
  return device;
}

static guint measure (const FkBody *body)
{
  return body->ir ? body->ir->length : 0;
}

/* LLVM's time grows with the square of the lookups that a body makes in tables. */
static guint weigh_lookups (const FkIr *ir)
{
  g_autofree gint32 *slopes = ir ? fk_ir_find_slopes (ir) : NULL;
  guint count = 0;

  for (FkValue v = 1; ir && v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    count += in->op == FK_OP_LOAD && ir->code[in->args[0]].op == FK_OP_CONST &&
        slopes[in->args[1]] == FK_NO_SLOPE;
  }
  return count * count / 3;
}

/* A pass with no other slot fills a table, and mostly runs only when a live value changes. */
static gboolean fills_small_table (const FkPass *pass)
{
  return pass->n_slots == FK_SLOT_TABLES + 1 &&
      (double) pass->width * pass->height * pass->edge.ir->length <= FK_CPU_MOST_INTERPRETED_SETUP;
}

/* Returns: (nullable): a shallow copy of @pass, with only the bodies that are compiled */
static FkPass *choose_bodies (const FkPass *pass, guint *budget)
{
  FkPass chosen = *pass;

  if (fills_small_table (pass))
    return NULL;
  if (fk_pass_has_rare_edge (pass))
    chosen.edge.ir = NULL;

  guint edge = measure (&chosen.edge), fast = measure (&chosen.fast);
  guint cost = FK_CPU_COST_OF_A_PASS + edge + fast;
  if (cost > *budget || MAX (edge, fast) > FK_CPU_LONGEST_COMPILED_BODY)
    return NULL;
  cost += weigh_lookups (chosen.edge.ir) + weigh_lookups (chosen.fast.ir);
  if (cost > *budget)
    return NULL;
  *budget -= cost;
  return g_memdup2 (&chosen, sizeof chosen);
}

/* Returns: choose_bodies() of each of @passes, or NULL where it has another's code */
static GPtrArray *choose_compiled (const GPtrArray *passes)
{
  GPtrArray *chosen = g_ptr_array_new_full (passes->len, g_free);
  guint budget = FK_CPU_COMPILE_BUDGET;

  for (guint i = 0; i < passes->len; i++) {
    const FkPass *pass = passes->pdata[i];
    g_ptr_array_add (chosen, pass->kernel == i ? choose_bodies (pass, &budget) : NULL);
  }
  return chosen;
}

/* Some of a plan's passes, which one thread makes an object file of. */
typedef struct {
  const Device *device;
  GPtrArray *passes;
  GBytes *object;
  GError *error;
} Unit;

static void compile_unit (gpointer data, guint part, guint n_parts, guint seat)
{
  Unit *unit = (Unit *) data + part;
  const Device *device = unit->device;
  g_autofree char *text = fk_emit_llvm (unit->passes, &device->target, PREFIX);

  unit->object = fk_llvm_compile (device->llvm, text, &device->target, &unit->error);
}

/* Deals out the passes in turn. Returns: how many of @units have any */
static guint deal (const Device *device, const GPtrArray *compiled, Unit units[MOST_COMPILERS])
{
  guint most = MIN (device->host.n_threads, MOST_COMPILERS), n_dealt = 0;

  for (guint i = 0; i < compiled->len; i++) {
    if (!compiled->pdata[i])
      continue;
    Unit *unit = &units[n_dealt % most];
    if (n_dealt++ < most) {
      *unit = (Unit){ device, g_ptr_array_new () };
      g_ptr_array_set_size (unit->passes, (gint) compiled->len);
    }
    unit->passes->pdata[i] = compiled->pdata[i];
  }
  return MIN (n_dealt, most);
}

static GBytes *cpu_compile (gpointer device, const GPtrArray *passes, GError **error)
{
  g_autoptr (GPtrArray) routines = fk_host_list_routines (passes);
  g_autoptr (GPtrArray) compiled = choose_compiled (routines);
  g_autoptr (GPtrArray) objects = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  g_autoptr (GError) failure = NULL;
  Unit units[MOST_COMPILERS];
  guint n_units = deal (device, compiled, units);

  fk_pool_run (compile_unit, units, n_units, n_units);
  for (Unit *unit = units; unit < units + n_units; unit++) {
    g_ptr_array_unref (unit->passes);
    if (unit->object) {
      g_ptr_array_add (objects, unit->object);
    } else {
      g_clear_error (&failure);
      failure = unit->error;
    }
  }
  if (!failure)
    return fk_host_join_code (objects);
  g_propagate_error (error, g_steal_pointer (&failure));
  return NULL;
}

static gpointer cpu_load (gpointer data, GBytes *code, const GPtrArray *passes, GError **error)
{
  g_autoptr (GPtrArray) objects = fk_host_split_code (code);
  FkLinked *linked = fk_llvm_link (((const Device *) data)->llvm, objects, error);
  if (!linked)
    return NULL;

  g_autoptr (GPtrArray) routines = fk_host_list_routines (passes);
  g_autoptr (GPtrArray) compiled = choose_compiled (routines);
  FkHostModule *module = fk_host_module_new (routines, linked, (GDestroyNotify) fk_linked_free);
  for (guint i = 0; i < routines->len; i++) {
    const FkPass *pass = routines->pdata[i], *chosen = compiled->pdata[pass->kernel];
    if (!chosen) {
      fk_host_module_set_byte_code (module, i, fk_interpreter_compile (pass));
      continue;
    }

    g_autofree char *name = g_strdup_printf (PREFIX "_%u", pass->kernel);
    FkLlvmKernel *function = fk_linked_find (linked, name, error);
    if (!function) {
      fk_host_unload (module);
      return NULL;
    }
    fk_host_module_set_function (module, i, function);
    if (!chosen->edge.ir || pass->is_general)
      fk_host_module_set_byte_code (module, i, fk_interpreter_compile_edges (pass));
  }
  fk_host_module_add_tilings (module, passes);
  return module;
}

const FkBackend fk_backend_cpu = {
  .name = "cpu",
  .open = cpu_open,
  .close = g_free,
  .compile = cpu_compile,
  .load = cpu_load,
  .unload = fk_host_unload,
  .get_workspace_bytes = fk_host_get_workspace_bytes,
  .launch = fk_host_launch,
};
