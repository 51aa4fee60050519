/* A chain with the kernels that were last made of it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "engine.h"

/* Used by one thread at a time. */
typedef struct FkProgram FkProgram;

FkProgram *fk_program_new (FkChain *chain);
void fk_program_free (FkProgram *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkProgram, fk_program_free)

/* Returns: the chain that runs, and the one that the program was made of, which may have more taps
 */
FkChain *fk_program_get_chain (const FkProgram *program);
FkChain *fk_program_get_whole_chain (const FkProgram *program);

/* Runs only the taps @names, which are in the chain's order. A change frees the kernels. */
void fk_program_keep_taps (FkProgram *program, const char *const *names);

/* Takes @params, which the kernels get when they are next asked for. */
void fk_program_take_params (FkProgram *program, FkParams *params);

/* Compiles unless the kernel is one of the last two, between which mixed video alternates.
 * @outputs has a shape for each output of the running chain. The kernel has the program's live
 * values, if it was given any. Returns: (transfer none) (nullable): the kernel, valid until the
 * next call */
FkKernel *fk_program_get_kernel (FkProgram *program, FkEngine *engine, const FkShape *input,
    const FkShape *outputs, GError **error);

/* Frees all kernels but the last one, with their scratch memory. */
void fk_program_trim (FkProgram *program);
