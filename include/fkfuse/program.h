/* Programs: a chain on one device, for frames of any size.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>

G_BEGIN_DECLS

/**
 * FkTier:
 *
 * The kinds of code that can run a chain, slowest first. All give the same bytes.
 */
typedef enum {
  FK_TIER_INTERPRETED, /* It needs no compile. */
  FK_TIER_GENERAL,     /* It is compiled once for a chain and a format, and serves every size. */
  FK_TIER_SPECIALISED, /* It is compiled for one set of shapes, as by fk_kernel_new(). */
} FkTier;

/* Returns: "interpreted", "general" or "specialised" */
FK_API const char *fk_tier_get_name (FkTier tier);

/* Returns: the tier that made the last run of @kernel, or that will make its first */
FK_API FkTier fk_kernel_get_tier (const FkKernel *kernel);

/**
 * FkProgram:
 *
 * It hands out kernels without a compile for each size. A kernel starts in the best tier that is
 * ready. What it lacks is compiled in the background, and takes over between two runs, with the
 * kernel's live values, regions and history as they were. Only shapes that persist are specialised.
 *
 * A program's kernels share their working memory, so one thread at a time may use the program and
 * all its kernels. For more threads, make a program for each. That is cheap, and programs of the
 * same chain and device share their code.
 */
typedef struct FkProgram FkProgram;

/* Takes its own references to @chain and @device, and compiles nothing. Safe from any thread.
 * Returns: (transfer full): the program */
FK_API FkProgram *fk_program_new (FkChain *chain, FkDevice *device);

/* Kernels that are still held keep working. It does not wait for a compile in the background,
 * except as fk_device_hold_context() says. */
FK_API void fk_program_free (FkProgram *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkProgram, fk_program_free)

/* A GPU's interpreter is itself compiled, once for each cache folder. This starts that in the
 * background, or @waits for it, so that %FK_TIER_INTERPRETED need not wait later. */
FK_API void fk_program_warm_up (FkProgram *program, gboolean waits);

/* Says that the kernels which are got from now on will run in lists, and whether the frames of one
 * list differ in size. On a GPU, a frame with another colour matrix, or one that alone needs no
 * resize, then takes no launches of its own. fk_program_get_kernels() finds this out by itself. */
FK_API void fk_program_expect_lists (FkProgram *program, gboolean have_several_sizes);

/**
 * fk_device_hold_context:
 * @owner: (transfer full): a reference that keeps the `cuda_context` of @device alive
 * @release: is called with @owner, on any thread, once the device is gone
 *
 * A compile in the background uses the device. So where the context is the caller's, freeing a
 * program waits for its compile, unless this was called before the program was made.
 */
FK_API void fk_device_hold_context (FkDevice *device, gpointer owner, GDestroyNotify release);

/**
 * fk_program_get_kernel:
 * @least: the slowest tier that will do. If nothing as good is ready, the call blocks while that
 *   one is compiled. So %FK_TIER_INTERPRETED never waits for a compiler, and %FK_TIER_GENERAL waits
 *   once for each format. Only a kernel of %FK_TIER_SPECIALISED may be captured in a CUDA graph.
 * @outputs: (nullable): as the constraints of fk_chain_query()
 * @error: those of fk_kernel_new()
 *
 * The same shapes give the same kernel, with its live values, regions and history, for as long as
 * anybody holds it. The program itself holds the ones that were asked for last.
 *
 * Returns: (transfer full) (nullable): the kernel, which fk_kernel_free() gives back; or %NULL with
 *   @error set
 */
FK_API FkKernel *fk_program_get_kernel (FkProgram *program, FkTier least, const FkShape *inputs,
    guint n_inputs, const FkShape *outputs, guint n_outputs, GError **error);

/* As fk_program_get_kernel(), which serves stream 0. Each @stream has kernels of its own, so that
 * frames with different regions or histories can be in one call of fk_kernels_run(). */
FK_API FkKernel *fk_program_get_stream_kernel (FkProgram *program, guint stream, FkTier least,
    const FkShape *inputs, guint n_inputs, const FkShape *outputs, guint n_outputs, GError **error);

/**
 * fk_program_get_kernels:
 * @inputs: the shapes of the first kernel's inputs, then the second's, and so on
 * @outputs: (nullable): likewise
 * @kernels: (out caller-allocates) (transfer full): room for @count kernels
 *
 * Does what @count calls of fk_program_get_kernel() do, with the work for new sizes shared among
 * the device's threads. It stops at the first that fails.
 *
 * Returns: how many kernels it gave. If that is less than @count, @error is set.
 */
FK_API guint fk_program_get_kernels (FkProgram *program, FkTier least, const FkShape *inputs,
    const FkShape *outputs, guint count, FkKernel **kernels, GError **error);

/**
 * fk_kernels_run:
 * @kernels: one for each of @count runs. They come from one program, and one may come repeatedly.
 * @inputs: the first run's inputs, then the second's, and so on
 * @outputs: likewise
 * @error: those of fk_kernel_run()
 *
 * Does what @count calls of fk_kernel_run() do. Frames of one format take one launch for each pass,
 * whatever their sizes and number, unless the chain has `rois` or `measure`. Kernels whose live
 * values differ, or whose histories are out of step, take further launches.
 *
 * Returns: %FALSE with @error set on failure, when some outputs may have been written
 */
FK_API gboolean fk_kernels_run (FkKernel *const *kernels, const FkFrame *inputs,
    const FkFrame *outputs, guint count, const FkRunOptions *options, GError **error);

/**
 * FkProgramItem:
 * @output_shape: as a constraint of fk_chain_query()
 *
 * One frame of fk_program_run(), with the memory for its result. Start from zero bytes.
 */
typedef struct {
  FkShape input_shape, output_shape;
  FkFrame input, output;
} FkProgramItem;

/**
 * fk_program_run:
 * @program: of a chain that has one input and one output
 * @least: as for fk_program_get_kernel()
 * @params: (nullable): the live values of all items
 * @error: those of fk_program_get_kernel(), fk_kernel_set_params() and fk_kernel_run(). Of several
 *   items, the first two name the one at fault, and then nothing has been written.
 *
 * Gets the kernel of each of @items, gives it @params, and calls fk_kernels_run().
 *
 * Returns: %FALSE with @error set on failure
 */
FK_API gboolean fk_program_run (FkProgram *program, FkTier least, const FkProgramItem *items,
    guint count, const FkParams *params, const FkRunOptions *options, GError **error);

G_END_DECLS
