/* Calls the LLVM inside llvmlite's wheel, which exports only its own wrappers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdbool.h>

#include "backend/exit.h"
#include "backend/library.h"
#include "backend/llvm-binding.h"

#define LEVEL_DEFAULT 2

#define FUNCTIONS(X)                                                                             \
  X (void, InitializeNativeTarget, (void) )                                                      \
  X (void, InitializeNativeAsmPrinter, (void) )                                                  \
  X (void, GetProcessTriple, (char **) )                                                         \
  X (void, GetHostCPUName, (char **) )                                                           \
  X (int, GetHostCPUFeatures, (char **) )                                                        \
  X (void, DisposeString, (char *) )                                                             \
  X (gpointer, ContextCreate, (void) )                                                           \
  X (void, ContextDispose, (gpointer))                                                           \
  X (gpointer, ParseAssembly, (gpointer, const char *, char **) )                                \
  X (bool, VerifyModule, (gpointer, char **) )                                                   \
  X (gpointer, GetTargetFromTriple, (const char *, char **) )                                    \
  X (gpointer, CreateTargetMachine,                                                              \
      (gpointer, const char *, const char *, const char *, int, const char *, const char *, int, \
          int, const char *) )                                                                   \
  X (void, DisposeTargetMachine, (gpointer))                                                     \
  X (gpointer, TargetMachineEmitToMemory, (gpointer, gpointer, int, char **) )                   \
  X (const char *, GetBufferStart, (gpointer))                                                   \
  X (size_t, GetBufferSize, (gpointer))                                                          \
  X (void, DisposeMemoryBuffer, (gpointer))                                                      \
  X (gpointer, CreateObjectFile, (const char *, size_t))                                         \
  X (void, DisposeObjectFile, (gpointer))                                                        \
  X (gpointer, CreateMCJITCompiler, (gpointer, gpointer, bool, char **) )                        \
  X (void, MCJITAddObjectFile, (gpointer, gpointer))                                             \
  X (void, FinalizeObject, (gpointer))                                                           \
  X (guint64, GetFunctionAddress, (gpointer, const char *) )                                     \
  X (void, DisposeExecutionEngine, (gpointer))

typedef struct {
#define X(type, name, parameters) type (*name) parameters; /* NOLINT(*-macro-parentheses) */
  FUNCTIONS (X)
#undef X
} Api;

/* An engine owns a module, which it needs even where it only links. */
typedef struct {
  gpointer context, engine;
} Linked;

static const FkSymbol symbols[] = {
#define X(type, name, parameters) { "LLVMPY_" #name, G_STRUCT_OFFSET (Api, name) },
  FUNCTIONS (X)
#undef X
      { NULL }
};

static Api api;
static FkLlvmTarget host;

/* Frees @message, which LLVM may leave on success too. Returns: @result, which is NULL on failure
 */
static gpointer check (gpointer result, char **message, FkError code, GError **error)
{
  if (!result)
    g_set_error_literal (error, FK_ERROR, code, *message ?: "it gives no reason");
  api.DisposeString (g_steal_pointer (message));
  return result;
}

/* The linker maps code and constants apart, at any distance, so the code model is the large one. */
static gpointer create_machine (const FkLlvmTarget *target, FkError code, GError **error)
{
  char *message = NULL;
  gpointer back_end = api.GetTargetFromTriple (target->triple, &message);

  return check (back_end, &message, code, error)
      ? api.CreateTargetMachine (back_end, target->triple, target->cpu, target->features,
            LEVEL_DEFAULT, "static", "large", FALSE, FALSE, "")
      : NULL;
}

static GBytes *generate (gpointer module, const FkLlvmTarget *target, GError **error)
{
  gpointer machine = create_machine (target, FK_ERROR_COMPILE, error);
  char *message = NULL;
  if (!machine)
    return NULL;

  gpointer buffer = api.TargetMachineEmitToMemory (machine, module, TRUE, &message);
  api.DisposeTargetMachine (machine);
  if (!check (buffer, &message, FK_ERROR_COMPILE, error))
    return NULL;

  GBytes *object = g_bytes_new (api.GetBufferStart (buffer), api.GetBufferSize (buffer));
  api.DisposeMemoryBuffer (buffer);
  return object;
}

static GBytes *compile (const char *text, const FkLlvmTarget *target, GError **error)
{
  gpointer context = api.ContextCreate ();
  GBytes *object = NULL;
  char *message = NULL;

  fk_exit_allow_halt (TRUE);
  gpointer module = api.ParseAssembly (context, text, &message);
  if (check (module, &message, FK_ERROR_COMPILE, error) &&
      check (
          api.VerifyModule (module, &message) ? NULL : module, &message, FK_ERROR_COMPILE, error))
    object = generate (module, target, error);
  fk_exit_allow_halt (FALSE);
  api.ContextDispose (context);
  return object;
}

static void unlink_objects (gpointer data)
{
  Linked *linked = data;

  if (linked->engine)
    api.DisposeExecutionEngine (linked->engine);
  api.ContextDispose (linked->context);
  g_free (linked);
}

static gboolean add_objects (gpointer engine, const GPtrArray *objects, GError **error)
{
  for (guint i = 0; i < objects->len; i++) {
    gpointer file = api.CreateObjectFile (
        g_bytes_get_data (objects->pdata[i], NULL), g_bytes_get_size (objects->pdata[i]));
    if (!file)
      return fk_fail (error, FK_ERROR_DEVICE, "it is no object file");
    api.MCJITAddObjectFile (engine, file);
    api.DisposeObjectFile (file);
  }
  api.FinalizeObject (engine);
  return TRUE;
}

/* The engine takes the module and the machine. */
static gpointer link_objects (const GPtrArray *objects, GError **error)
{
  gpointer machine = create_machine (&host, FK_ERROR_DEVICE, error);
  char *message = NULL;
  if (!machine)
    return NULL;

  Linked *linked = g_new (Linked, 1);
  linked->context = api.ContextCreate ();
  gpointer module = api.ParseAssembly (linked->context, "", &message);
  linked->engine = api.CreateMCJITCompiler (module, machine, TRUE, &message);
  if (!check (linked->engine, &message, FK_ERROR_DEVICE, error) ||
      !add_objects (linked->engine, objects, error))
    g_clear_pointer (&linked, unlink_objects);
  return linked;
}

static FkLlvmKernel *find (gpointer data, const char *name, GError **error)
{
  gsize address = (gsize) api.GetFunctionAddress (((Linked *) data)->engine, name);

  if (!address)
    return fk_fail_null (error, FK_ERROR_DEVICE, "it lacks %s", name);
  return (FkLlvmKernel *) address;
}

gboolean fk_llvm_bind_llvmlite (FkLlvmBinding *binding, const char *library, GError **error)
{
  char *triple, *cpu, *features = "";

  if (!fk_library_bind (library, symbols, &api, error))
    return FALSE;
  api.InitializeNativeTarget ();
  api.InitializeNativeAsmPrinter ();
  api.GetProcessTriple (&triple);
  api.GetHostCPUName (&cpu);
  api.GetHostCPUFeatures (&features);
  host = (FkLlvmTarget){ .triple = triple, .cpu = cpu, .features = features };
  *binding = (FkLlvmBinding){ (gpointer) api.ContextCreate, cpu, features, compile, link_objects,
    find, unlink_objects };
  return TRUE;
}
