/* LLVM, of any version from 14 on, as a compiler and a linker.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/llvm.h"

/* Lasts as long as the process. All is safe from any thread. */
typedef struct FkLlvm FkLlvm;

/* Loads the library that $FK_LLVM names, or else the newest libLLVM that the loader finds, or else
 * llvmlite's from an added folder. Fails with FK_ERROR_UNAVAILABLE. */
const FkLlvm *fk_llvm_get (GError **error);

/* Returns: the library's file name */
const char *fk_llvm_get_name (const FkLlvm *llvm);
/* Returns: a text that changes when the library does */
const char *fk_llvm_get_identity (const FkLlvm *llvm);
/* Gives @target the model and all features of this very processor. */
void fk_llvm_describe_host (const FkLlvm *llvm, FkLlvmTarget *target);

/* Returns: the object file for the module @text; or NULL with FK_ERROR_COMPILE */
GBytes *fk_llvm_compile (
    const FkLlvm *llvm, const char *text, const FkLlvmTarget *target, GError **error);

/* Object files (GBytes) in executable memory. These two fail with FK_ERROR_DEVICE. */
typedef struct FkLinked FkLinked;
FkLinked *fk_llvm_link (const FkLlvm *llvm, const GPtrArray *objects, GError **error);
FkLlvmKernel *fk_linked_find (FkLinked *linked, const char *name, GError **error);
void fk_linked_free (FkLinked *linked);
