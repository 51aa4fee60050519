/* Finds libLLVM, and calls its C API.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/llvm.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/exit.h"
#include "backend/library.h"

#define OLDEST_VERSION 14
#define NEWEST_VERSION 40 /* A bound for the search, well past what exists. */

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

struct FkLlvm {
#define X(type, name, parameters) type (*name) parameters; /* NOLINT(*-macro-parentheses) */
  FUNCTIONS (X)
#undef X
  char *name, *identity;
  const char *cpu, *features;
};

struct FkLinked {
  const FkLlvm *llvm;
  gpointer jit;
};

static const FkSymbol symbols[] = {
#define X(type, name, parameters) { "LLVM" #name, G_STRUCT_OFFSET (FkLlvm, name) },
  FUNCTIONS (X)
#undef X
      { NULL }
};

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

static gboolean bind (FkLlvm *llvm, const char *library, GError **error)
{
  Dl_info info = { .dli_fname = library };
  struct stat file = { 0 };

  if (!fk_library_bind (library, symbols, llvm, error))
    return FALSE;
  start_back_ends (library);
  dladdr (G_STRUCT_MEMBER (gpointer, llvm, symbols[0].offset), &info);
  stat (info.dli_fname, &file);
  llvm->name = g_path_get_basename (library);
  llvm->identity = g_strdup_printf ("%s %" G_GINT64_FORMAT " %" G_GINT64_FORMAT, info.dli_fname,
      (gint64) file.st_size, (gint64) file.st_mtime);
  llvm->cpu = llvm->GetHostCPUName ();
  llvm->features = llvm->GetHostCPUFeatures ();
  return TRUE;
}

static gboolean bind_newest (FkLlvm *llvm, GError **error)
{
  /* LLVM's own name since 18, Debian's before that, and that of the others. */
  static const char *const names[][2] = { { "libLLVM.so.", ".1" }, { "libLLVM-", ".so.1" },
    { "libLLVM-", ".so" }, { "libLLVM.so.", "" } };

  for (guint version = NEWEST_VERSION; version >= OLDEST_VERSION; version--) {
    for (guint i = 0; i < G_N_ELEMENTS (names); i++) {
      g_autofree char *library = g_strdup_printf ("%s%u%s", names[i][0], version, names[i][1]);
      if (bind (llvm, library, NULL))
        return TRUE;
    }
  }
  return fk_fail (error, FK_ERROR_UNAVAILABLE,
      "libLLVM %d or later was not found; install it (on Debian, libllvm%d or a later one), or "
      "name its file in FK_LLVM",
      OLDEST_VERSION, OLDEST_VERSION);
}

const FkLlvm *fk_llvm_get (GError **error)
{
  static gsize once;
  static FkLlvm llvm;
  static GError *failure;

  if (g_once_init_enter (&once)) {
    const char *library = secure_getenv ("FK_LLVM");
    if (!library || !*library)
      bind_newest (&llvm, &failure);
    else if (!bind (&llvm, library, &failure))
      g_prefix_error (&failure, "FK_LLVM must name libLLVM %d or later: ", OLDEST_VERSION);
    g_once_init_leave (&once, 1);
  }
  if (failure)
    g_propagate_error (error, g_error_copy (failure));
  return failure ? NULL : &llvm;
}

const char *fk_llvm_get_name (const FkLlvm *llvm)
{
  return llvm->name;
}

const char *fk_llvm_get_identity (const FkLlvm *llvm)
{
  return llvm->identity;
}

void fk_llvm_describe_host (const FkLlvm *llvm, FkLlvmTarget *target)
{
  target->cpu = llvm->cpu;
  target->features = llvm->features;
}

/* Frees @message, which LLVM may leave on success too. Returns: whether @failed is zero */
static gboolean check_step (const FkLlvm *llvm, int failed, char **message, GError **error)
{
  if (failed) {
    g_set_error (error, FK_ERROR, FK_ERROR_COMPILE,
        "%s cannot compile the chain; use the back end \"cpu-portable\", and report this: %s",
        llvm->name, *message);
  }
  llvm->DisposeMessage (g_steal_pointer (message));
  return !failed;
}

static GBytes *generate (
    const FkLlvm *llvm, gpointer module, const FkLlvmTarget *target, GError **error)
{
  gpointer back_end, buffer;
  char *message = NULL;

  if (!check_step (
          llvm, llvm->GetTargetFromTriple (target->triple, &back_end, &message), &message, error))
    return NULL;

  gpointer machine = llvm->CreateTargetMachine (back_end, target->triple, target->cpu,
      target->features, LEVEL_DEFAULT, RELOC_STATIC, CODE_MODEL_LARGE);
  int failed =
      llvm->TargetMachineEmitToMemoryBuffer (machine, module, OBJECT_FILE, &message, &buffer);
  llvm->DisposeTargetMachine (machine);
  if (!check_step (llvm, failed, &message, error))
    return NULL;

  GBytes *object = g_bytes_new (llvm->GetBufferStart (buffer), llvm->GetBufferSize (buffer));
  llvm->DisposeMemoryBuffer (buffer);
  return object;
}

/* The parser takes the buffer, and the context the module. */
GBytes *fk_llvm_compile (
    const FkLlvm *llvm, const char *text, const FkLlvmTarget *target, GError **error)
{
  gpointer buffer = llvm->CreateMemoryBufferWithMemoryRangeCopy (text, strlen (text), "fkfuse");
  gpointer context = llvm->ContextCreate (), module;
  GBytes *object = NULL;
  char *message = NULL;

  fk_exit_allow_halt (TRUE);
  if (check_step (
          llvm, llvm->ParseIRInContext (context, buffer, &module, &message), &message, error) &&
      check_step (llvm, llvm->VerifyModule (module, RETURN_STATUS, &message), &message, error))
    object = generate (llvm, module, target, error);
  fk_exit_allow_halt (FALSE);
  llvm->ContextDispose (context);
  return object;
}

/* Frees @failure. Returns: whether there was none */
static gboolean check_orc (const FkLlvm *llvm, gpointer failure, GError **error)
{
  if (!failure)
    return TRUE;

  char *message = llvm->GetErrorMessage (failure);
  g_set_error (error, FK_ERROR, FK_ERROR_DEVICE,
      "%s cannot load the chain's code: %s; the back end \"cpu-portable\" needs none", llvm->name,
      message);
  llvm->DisposeErrorMessage (message);
  return FALSE;
}

/* The default linker of later versions looks for parts of LLVM among the process's global symbols,
 * where they are missing, or another LLVM's. */
static gpointer create_layer (gpointer data, gpointer session, const char *triple)
{
  const FkLlvm *llvm = data;
  return llvm->OrcCreateRTDyldObjectLinkingLayerWithSectionMemoryManager (session);
}

FkLinked *fk_llvm_link (const FkLlvm *llvm, const GPtrArray *objects, GError **error)
{
  gpointer builder = llvm->OrcCreateLLJITBuilder (), jit;

  llvm->OrcLLJITBuilderSetObjectLinkingLayerCreator (builder, create_layer, (gpointer) llvm);
  if (!check_orc (llvm, llvm->OrcCreateLLJIT (&jit, builder), error))
    return NULL;

  FkLinked *linked = g_memdup2 (&(FkLinked){ llvm, jit }, sizeof *linked);
  for (guint i = 0; linked && i < objects->len; i++) {
    gpointer buffer = llvm->CreateMemoryBufferWithMemoryRangeCopy (
        g_bytes_get_data (objects->pdata[i], NULL), g_bytes_get_size (objects->pdata[i]), "fkfuse");
    if (!check_orc (llvm,
            llvm->OrcLLJITAddObjectFile (jit, llvm->OrcLLJITGetMainJITDylib (jit), buffer), error))
      g_clear_pointer (&linked, fk_linked_free);
  }
  return linked;
}

FkLlvmKernel *fk_linked_find (FkLinked *linked, const char *name, GError **error)
{
  const FkLlvm *llvm = linked->llvm;
  FkLlvmKernel *function = NULL;
  return check_orc (llvm, llvm->OrcLLJITLookup (linked->jit, &function, name), error) ? function
                                                                                      : NULL;
}

void fk_linked_free (FkLinked *linked)
{
  check_orc (linked->llvm, linked->llvm->OrcDisposeLLJIT (linked->jit), NULL);
  g_free (linked);
}
