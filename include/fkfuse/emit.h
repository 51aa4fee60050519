/* A chain's code, to read, to edit, or to build into a program that does without this library.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/chain.h>

G_BEGIN_DECLS

/**
 * FkEmitOptions:
 * @target: "cuda", "hip" or "c": source with a launcher, and its header. "ptx" or "llvm": the
 *   kernels alone, as text. "cubin" or "fatbin", which need NVRTC, and "hsaco", which needs hipRTC:
 *   the same, compiled. For a chain of one pass, "cuda", "ptx", "cubin" and "fatbin" give a
 *   file for fk_kernel_new_from_file().
 * @architecture: (nullable): such as "sm_90", "gfx1100" or "x86-64-v3"; for a fatbin, one or more
 *   with commas between. The default is sm_75 for PTX, which later GPUs run too; that of this
 *   machine's first GPU, else sm_90, for a cubin or a fatbin; gfx90a for "hsaco"; and
 *   this machine's for "llvm". Source does not depend on it.
 * @name: (nullable): a C identifier that begins each symbol; the default is "fused"
 *
 * Start from zero bytes.
 */
typedef struct {
  const char *target;
  const char *architecture;
  const char *name;
  gpointer reserved[8];
} FkEmitOptions;

/* Returns: (nullable): the name of target number @index, or %NULL past the last */
FK_API const char *fk_emit_target_get_name (guint index);

/**
 * FkEmitted:
 *
 * It never changes, so every function here is safe from any thread.
 */
typedef struct FkEmitted FkEmitted;

/**
 * fk_chain_emit:
 * @outputs: (nullable): as the constraints of fk_chain_query()
 * @error: those of fk_chain_query(); %FK_ERROR_ARGUMENT for a wrong option, or for a launcher of
 *   `rois`, `redact`, `history`, state or measures; %FK_ERROR_UNAVAILABLE if the target's compiler
 *   is missing; %FK_ERROR_COMPILE; %FK_ERROR_LIMIT if the tables take more than 64 MiB
 *
 * Needs no GPU.
 *
 * Returns: (transfer full) (nullable): the code, or %NULL with @error set
 */
FK_API FkEmitted *fk_chain_emit (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *outputs, guint n_outputs, const FkEmitOptions *options, GError **error);
FK_API void fk_emitted_free (FkEmitted *emitted);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkEmitted, fk_emitted_free)

/* Returns: (transfer none): the file's content. A zero follows text, and is not counted. */
FK_API GBytes *fk_emitted_get_code (const FkEmitted *emitted);
FK_API gboolean fk_emitted_is_text (const FkEmitted *emitted);
/* Returns: (transfer none) (nullable): the launcher's header, for C and C++; or %NULL for a target
 * without one. The source has its own copy, and does not include it. */
FK_API const char *fk_emitted_get_header (const FkEmitted *emitted);
/* Returns: (transfer none): messages, ended by %NULL, on what is allowed but likely a mistake */
FK_API const char *const *fk_emitted_get_warnings (const FkEmitted *emitted);

G_END_DECLS
