/* Passes as vector LLVM IR, in text that LLVM 14 and later read. Making it needs no LLVM.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/error.h>

#include "ir/pass.h"

typedef struct {
  const char *name;
  const char *triple, *cpu, *features; /* These are spelt as in LLVM. */
  guint lanes;                         /* The words in a vector register. */
  char register_class;                 /* Their letter in inline assembly. */
  gboolean has_avx2;
} FkLlvmTarget;

/* @name is x86-64, x86-64-v3 (or avx2), x86-64-v4 (or avx512) or aarch64 (or neon); NULL or
 * "native" is the best of those that this machine runs. Fails with FK_ERROR_ARGUMENT, which lists
 * the names, or with FK_ERROR_UNAVAILABLE on another kind of machine. */
const FkLlvmTarget *fk_llvm_target_find (const char *name, GError **error);

/* The instructions that look bytes up in a table which is held in registers. */
typedef enum {
  FK_LOOKUP_NONE,
  FK_LOOKUP_AVX2,
  FK_LOOKUP_VBMI,
  FK_LOOKUP_NEON,
} FkLookup;

FkLookup fk_llvm_target_get_lookup (const FkLlvmTarget *target);

/* Runs share number @part of @n_parts of a pass's grid, at any alignment. Different parts may run
 * at the same time, unless the pass counts in a histogram. The thread must round to nearest, and
 * keep denormals. */
typedef void FkLlvmKernel (const FkArguments *arguments, guint32 part, guint32 n_parts);

/* A general pass has this in place of that. It runs one body over the columns from @first up to
 * @end of one row. Returns: zero, with nothing done, if they or the inputs' rows are too short for
 * its vectors
 */
typedef gint32 FkLlvmRow (
    const FkArguments *arguments, gint32 is_fast, guint32 item, gint32 y, gint32 first, gint32 end);

/* Returns: a module with the FkLlvmKernel PREFIX_N for each of @passes (FkPass) whose `kernel` is
 * its own number N. NULL passes are left out, and so are the edges of a pass whose edge body has no
 * IR.
 * @prefix is a C identifier. */
char *fk_emit_llvm (const GPtrArray *passes, const FkLlvmTarget *target, const char *prefix);
