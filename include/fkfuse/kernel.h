/* Kernels: a chain, compiled for one device and one set of shapes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/chain.h>
#include <fkfuse/device.h>
#include <fkfuse/params.h>

G_BEGIN_DECLS

typedef struct FkKernel FkKernel;

/**
 * fk_kernel_new:
 * @chain: (transfer none): may be freed as soon as this returns
 * @device: (transfer none): the kernel takes its own reference
 * @outputs: (nullable): as the wishes of fk_chain_query()
 * @error: those of fk_chain_query(); %FK_ERROR_COMPILE; %FK_ERROR_DEVICE
 *
 * Safe from any thread. Blocks while compiling on a cache miss; two threads that want the same
 * code compile it once.
 *
 * Returns: (transfer full) (nullable): the kernel, or %NULL with @error set
 */
FK_API FkKernel *fk_kernel_new (const FkChain *chain, FkDevice *device, const FkShape *inputs,
    guint n_inputs, const FkShape *outputs, guint n_outputs, GError **error);

/* Waits for the kernel's queued work, then frees it. */
FK_API void fk_kernel_free (FkKernel *kernel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkKernel, fk_kernel_free)

/**
 * fk_kernel_set_params:
 * @params: (transfer none): may hold names that the chain does not use
 * @error: %FK_ERROR_ARGUMENT if a live name has no value, or one that does not fit
 *
 * Gives the chain's live names their values, from the next run on. A kernel with live names does
 * not run before that. It never compiles, and work that is already queued keeps its values. Not at
 * the same time as a run.
 *
 * Returns: %FALSE, with @error set and nothing changed, on failure
 */
FK_API gboolean fk_kernel_set_params (FkKernel *kernel, const FkParams *params, GError **error);

/* Returns: (transfer none): what the kernel writes to output number @output. Where live values move
 * pixels, fk_kernel_set_params() updates its to_source. */
FK_API const FkResult *fk_kernel_get_result (const FkKernel *kernel, guint output);
/* Returns: how many passes one run makes */
FK_API guint fk_kernel_get_n_passes (const FkKernel *kernel);
/* Returns: (transfer none): messages, ended by %NULL, on what is allowed but likely a mistake */
FK_API const char *const *fk_kernel_get_warnings (const FkKernel *kernel);

/**
 * FkFrame:
 * @data: each plane's first row, at any address
 * @stride_bytes: from a row to the next, at least the row's bytes; zero for rows without padding
 */
typedef struct {
  FkMemory memory;
  gpointer data[FK_MAX_PLANES];
  gsize stride_bytes[FK_MAX_PLANES];
} FkFrame;

/**
 * FkRunOptions:
 * @stream: the CUstream to queue the work on; %NULL is the default stream
 * @frame_number: the `n` of expressions
 * @time_seconds: their `t`
 *
 * Start from zero bytes.
 */
typedef struct {
  gpointer stream;
  guint64 frame_number;
  double time_seconds;
  gpointer reserved[8];
} FkRunOptions;

/**
 * fk_kernel_run:
 * @inputs: as many as the kernel was made for
 * @outputs: likewise. They must not overlap the inputs. Row padding is never written.
 * @options: (nullable): %NULL for the defaults
 * @error: %FK_ERROR_SHAPE if a stride is shorter than its row; %FK_ERROR_ARGUMENT if live values
 * are not set; %FK_ERROR_DEVICE
 *
 * If every frame is in a GPU's memory, this queues the work and returns without waiting. Otherwise
 * it returns when the outputs are written. Memory for staging is allocated by the first run that
 * needs it, and no later run allocates.
 *
 * One kernel runs in one thread at a time; different kernels run side by side.
 *
 * Returns: %FALSE with @error set on failure
 */
FK_API gboolean fk_kernel_run (FkKernel *kernel, const FkFrame *inputs, const FkFrame *outputs,
    const FkRunOptions *options, GError **error);

G_END_DECLS
