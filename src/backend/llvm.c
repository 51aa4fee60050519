/* Chooses the process's LLVM.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/llvm.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "backend/library.h"
#include "backend/llvm-binding.h"

#define OLDEST_VERSION 14
#define NEWEST_VERSION 40 /* A bound for the search, well past what exists. */
#define LLVMLITE "libllvmlite.so"

struct FkLlvm {
  FkLlvmBinding binding;
  char *name, *identity;
};

struct FkLinked {
  const FkLlvm *llvm;
  gpointer handle;
};

static gboolean bind (FkLlvm *llvm, const char *library, GError **error)
{
  gboolean is_llvmlite = g_str_has_suffix (library, LLVMLITE);
  Dl_info info = { .dli_fname = library };
  struct stat file = { 0 };

  if (!(is_llvmlite ? fk_llvm_bind_llvmlite : fk_llvm_bind_libllvm) (
          &llvm->binding, library, error))
    return FALSE;
  dladdr (llvm->binding.symbol, &info);
  stat (info.dli_fname, &file);
  llvm->name = g_path_get_basename (library);
  llvm->identity = g_strdup_printf ("%s %" G_GINT64_FORMAT " %" G_GINT64_FORMAT, info.dli_fname,
      (gint64) file.st_size, (gint64) file.st_mtime);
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

  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);
  fk_library_find_added (LLVMLITE, paths);
  return (paths->len > 0 && bind (llvm, paths->pdata[0], NULL)) ||
      fk_fail (error, FK_ERROR_UNAVAILABLE,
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
  target->cpu = llvm->binding.cpu;
  target->features = llvm->binding.features;
}

GBytes *fk_llvm_compile (
    const FkLlvm *llvm, const char *text, const FkLlvmTarget *target, GError **error)
{
  GBytes *object = llvm->binding.compile (text, target, error);

  if (!object) {
    g_prefix_error (error,
        "%s cannot compile the chain; use the back end \"cpu-portable\", and report this: ",
        llvm->name);
  }
  return object;
}

static gpointer fail_to_load (const FkLlvm *llvm, const GError *cause, GError **error)
{
  return fk_fail_null (error, FK_ERROR_DEVICE,
      "%s cannot load the chain's code: %s; the back end \"cpu-portable\" needs none", llvm->name,
      cause->message);
}

FkLinked *fk_llvm_link (const FkLlvm *llvm, const GPtrArray *objects, GError **error)
{
  g_autoptr (GError) cause = NULL;
  const FkLinked linked = { llvm, llvm->binding.link (objects, &cause) };

  return linked.handle ? g_memdup2 (&linked, sizeof linked) : fail_to_load (llvm, cause, error);
}

FkLlvmKernel *fk_linked_find (FkLinked *linked, const char *name, GError **error)
{
  g_autoptr (GError) cause = NULL;
  FkLlvmKernel *function = linked->llvm->binding.find (linked->handle, name, &cause);

  if (!function)
    fail_to_load (linked->llvm, cause, error);
  return function;
}

void fk_linked_free (FkLinked *linked)
{
  linked->llvm->binding.unlink (linked->handle);
  g_free (linked);
}
