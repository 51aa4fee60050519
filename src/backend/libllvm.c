/* Calls LLVM through the C API of libLLVM.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "backend/exit.h"
#include "backend/library.h"
#include "backend/llvm-binding.h"

/* Values of LLVM's enumerations. */
#define RETURN_STATUS 2
#define LEVEL_DEFAULT 2
#define RELOC_STATIC 1
#define CODE_MODEL_LARGE 6 /* The linker maps code and constants apart, at any distance. */
#define OBJECT_FILE 1

typedef gpointer CreateLayer (gpointer data, gpointer session, const char *triple);

#define FUNCTIONS(X)                                                                         \
  X (gpointer, ContextCreate, (void) )                                                       \
  X (void, ContextDispose, (gpointer))                                                       \
  X (gpointer, CreateMemoryBufferWithMemoryRangeCopy, (const char *, size_t, const char *) ) \
  X (const char *, GetBufferStart, (gpointer))                                               \
  X (size_t, GetBufferSize, (gpointer))                                                      \
  X (void, DisposeMemoryBuffer, (gpointer))                                                  \
  X (int, ParseIRInContext, (gpointer, gpointer, gpointer *, char **) )                      \
  X (int, VerifyModule, (gpointer, int, char **) )                                           \
  X (void, DisposeMessage, (char *) )                                                        \
  X (char *, GetHostCPUName, (void) )                                                        \
  X (char *, GetHostCPUFeatures, (void) )                                                    \
  X (int, GetTargetFromTriple, (const char *, gpointer *, char **) )                         \
  X (gpointer, CreateTargetMachine,                                                          \
      (gpointer, const char *, const char *, const char *, int, int, int) )                  \
  X (int, TargetMachineEmitToMemoryBuffer, (gpointer, gpointer, int, char **, gpointer *) )  \
  X (void, DisposeTargetMachine, (gpointer))                                                 \
  X (char *, GetErrorMessage, (gpointer))                                                    \
  X (void, DisposeErrorMessage, (char *) )                                                   \
  X (gpointer, OrcCreateLLJITBuilder, (void) )                                               \
  X (void, OrcLLJITBuilderSetObjectLinkingLayerCreator, (gpointer, CreateLayer *, gpointer)) \
  X (gpointer, OrcCreateRTDyldObjectLinkingLayerWithSectionMemoryManager, (gpointer))        \
  X (gpointer, OrcCreateLLJIT, (gpointer *, gpointer))                                       \
  X (gpointer, OrcLLJITGetMainJITDylib, (gpointer))                                          \
  X (gpointer, OrcLLJITAddObjectFile, (gpointer, gpointer, gpointer))                        \
  X (gpointer, OrcLLJITLookup, (gpointer, FkLlvmKernel **, const char *) )                   \
  X (gpointer, OrcDisposeLLJIT, (gpointer))

typedef struct {
#define X(type, name, parameters) type (*name) parameters; /* NOLINT(*-macro-parentheses) */
  FUNCTIONS (X)
#undef X
} Api;

static const FkSymbol symbols[] = {
#define X(type, name, parameters) { "LLVM" #name, G_STRUCT_OFFSET (Api, name) },
  FUNCTIONS (X)
#undef X
      { NULL }
};

static Api api;

/* A library need not have every back end. */
static void start_back_ends (const char *library)
{
  static const char *const names[] = { "X86", "AArch64" };
  static const char *const parts[] = { "TargetInfo", "Target", "TargetMC", "AsmPrinter" };

  for (guint i = 0; i < G_N_ELEMENTS (names) * G_N_ELEMENTS (parts); i++) {
    g_autofree char *name = g_strconcat (
        "LLVMInitialize", names[i / G_N_ELEMENTS (parts)], parts[i % G_N_ELEMENTS (parts)], NULL);
    void (*start) (void);
    if (fk_library_bind (library, (FkSymbol[]){ { name, 0 }, { NULL } }, (gpointer) &start, NULL))
      start ();
  }
}

/* LLVM 17 folds a load into INSERTPS without regard to the lane that is picked from it, which gives
 * wrong pixels. The option keeps it from folding any load after instruction selection. */
static void avoid_wrong_folds (const char *library)
{
  static const char *const arguments[] = { "fkfuse", "-disable-spill-fusing" };
  struct {
    void (*get_version) (guint *major, guint *minor, guint *patch);
    void (*parse) (int count, const char *const *arguments, const char *overview);
    gpointer x86;
  } calls;
  const FkSymbol names[] = { { "LLVMGetVersion", offsetof (typeof (calls), get_version) },
    { "LLVMParseCommandLineOptions", offsetof (typeof (calls), parse) },
    { "LLVMInitializeX86Target", offsetof (typeof (calls), x86) }, { NULL } };
  guint major = 0;

  if (fk_library_bind (library, names, &calls, NULL))
    calls.get_version (&major, NULL, NULL);
  if (major == 17)
    calls.parse (G_N_ELEMENTS (arguments), arguments, "");
}

/* Frees @message, which LLVM may leave on success too. Returns: whether @failed is zero */
static gboolean check_step (int failed, char **message, GError **error)
{
  if (failed)
    g_set_error_literal (error, FK_ERROR, FK_ERROR_COMPILE, *message);
  api.DisposeMessage (g_steal_pointer (message));
  return !failed;
}

static GBytes *generate (gpointer module, const FkLlvmTarget *target, GError **error)
{
  gpointer back_end, buffer;
  char *message = NULL;

  if (!check_step (api.GetTargetFromTriple (target->triple, &back_end, &message), &message, error))
    return NULL;

  gpointer machine = api.CreateTargetMachine (back_end, target->triple, target->cpu,
      target->features, LEVEL_DEFAULT, RELOC_STATIC, CODE_MODEL_LARGE);
  int failed =
      api.TargetMachineEmitToMemoryBuffer (machine, module, OBJECT_FILE, &message, &buffer);
  api.DisposeTargetMachine (machine);
  if (!check_step (failed, &message, error))
    return NULL;

  GBytes *object = g_bytes_new (api.GetBufferStart (buffer), api.GetBufferSize (buffer));
  api.DisposeMemoryBuffer (buffer);
  return object;
}

/* The parser takes the buffer, and the context the module. */
static GBytes *compile (const char *text, const FkLlvmTarget *target, GError **error)
{
  gpointer buffer = api.CreateMemoryBufferWithMemoryRangeCopy (text, strlen (text), "fkfuse");
  gpointer context = api.ContextCreate (), module;
  GBytes *object = NULL;
  char *message = NULL;

  fk_exit_allow_halt (TRUE);
  if (check_step (api.ParseIRInContext (context, buffer, &module, &message), &message, error) &&
      check_step (api.VerifyModule (module, RETURN_STATUS, &message), &message, error))
    object = generate (module, target, error);
  fk_exit_allow_halt (FALSE);
  api.ContextDispose (context);
  return object;
}

/* Frees @failure. Returns: whether there was none */
static gboolean check_orc (gpointer failure, GError **error)
{
  if (!failure)
    return TRUE;

  char *message = api.GetErrorMessage (failure);
  g_set_error_literal (error, FK_ERROR, FK_ERROR_DEVICE, message);
  api.DisposeErrorMessage (message);
  return FALSE;
}

/* The default linker of later versions looks for parts of LLVM among the process's global symbols,
 * where they are missing, or another LLVM's. */
static gpointer create_layer (gpointer data, gpointer session, const char *triple)
{
  return api.OrcCreateRTDyldObjectLinkingLayerWithSectionMemoryManager (session);
}

static void unlink_objects (gpointer jit)
{
  check_orc (api.OrcDisposeLLJIT (jit), NULL);
}

static gpointer link_objects (const GPtrArray *objects, GError **error)
{
  gpointer builder = api.OrcCreateLLJITBuilder (), jit;

  api.OrcLLJITBuilderSetObjectLinkingLayerCreator (builder, create_layer, NULL);
  if (!check_orc (api.OrcCreateLLJIT (&jit, builder), error))
    return NULL;

  for (guint i = 0; jit && i < objects->len; i++) {
    gpointer buffer = api.CreateMemoryBufferWithMemoryRangeCopy (
        g_bytes_get_data (objects->pdata[i], NULL), g_bytes_get_size (objects->pdata[i]), "fkfuse");
    if (!check_orc (
            api.OrcLLJITAddObjectFile (jit, api.OrcLLJITGetMainJITDylib (jit), buffer), error))
      g_clear_pointer (&jit, unlink_objects);
  }
  return jit;
}

static FkLlvmKernel *find (gpointer jit, const char *name, GError **error)
{
  FkLlvmKernel *function = NULL;
  return check_orc (api.OrcLLJITLookup (jit, &function, name), error) ? function : NULL;
}

gboolean fk_llvm_bind_libllvm (FkLlvmBinding *binding, const char *library, GError **error)
{
  if (!fk_library_bind (library, symbols, &api, error))
    return FALSE;
  start_back_ends (library);
  avoid_wrong_folds (library);
  *binding = (FkLlvmBinding){ (gpointer) api.ContextCreate, api.GetHostCPUName (),
    api.GetHostCPUFeatures (), compile, link_objects, find, unlink_objects };
  return TRUE;
}
