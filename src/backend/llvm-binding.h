/* The libraries that hold an LLVM, behind one set of functions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/llvm.h"

/**
 * FkLlvmBinding:
 * @symbol: any address in the library
 * @cpu: with @features, this very processor
 *
 * The functions do what their namesakes in llvm.h do, but fail with LLVM's message alone.
 */
typedef struct {
  gpointer symbol;
  const char *cpu, *features;
  GBytes *(*compile) (const char *text, const FkLlvmTarget *target, GError **error);
  gpointer (*link) (const GPtrArray *objects, GError **error);
  FkLlvmKernel *(*find) (gpointer linked, const char *name, GError **error);
  void (*unlink) (gpointer linked);
} FkLlvmBinding;

/* Each can succeed once in a process. They fail with FK_ERROR_UNAVAILABLE. */
gboolean fk_llvm_bind_libllvm (FkLlvmBinding *binding, const char *library, GError **error);
gboolean fk_llvm_bind_llvmlite (FkLlvmBinding *binding, const char *library, GError **error);
