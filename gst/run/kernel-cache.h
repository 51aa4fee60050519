/* An element's kernels, each with all that it was made for.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "memory/stream-sync.h"
#include "meta/frame-log.h"

typedef struct {
  FkSharedDevice *device;
  FkChain *given;    /* This is the element's chain. */
  FkChain *compiled; /* This is made of it: with only the linked taps, or mixed with the pads'. */
  guint owner;       /* A kernel with state or regions of one pad has its id. */
  guint n_inputs;
  guint n_missing;                     /* This many of the last inputs of a mix are zeros. */
  gboolean is_open;                    /* The outputs are all zero, and left to a kernel file. */
  gboolean is_listed, has_unlike_pads; /* See fk_program_expect_lists(). */
  FkShape inputs[FK_MAX_INPUTS], outputs[FK_MAX_OUTPUTS];
} FkKernelKey;

typedef struct {
  FkKernelKey key; /* It holds references to its device and its chains. */
  FkKernel *kernel;
  FkProgram **program; /* The kernels of one chain share this counted box. A file's have NULL. */
  FkParams *params;    /* These are the values that the kernel has, or NULL. */
  FkFrameLog log;      /* It has the frames in the kernel's history. */
  gboolean is_in_use;
} FkCachedKernel;

/* The cache is an array of FkCachedKernel, which one thread at a time uses. A thread that tries
 * a chain fills a cache of its own, and hands that to the streaming thread to merge. */
typedef GPtrArray FkKernelCache;

FkKernelCache *fk_kernel_cache_new (void);

/* Returns: (transfer none) (nullable): the kernel for @key. A new one has at least the tier @least.
 */
FkCachedKernel *fk_kernel_cache_get (
    FkKernelCache *cache, const FkKernelKey *key, FkTier least, GError **error);

/* Frees the kernels that were not marked as in use since the last call, once @sync has finished
 * their work. */
void fk_kernel_cache_sweep (FkKernelCache *cache, FkStreamSync *sync);

/* Gives @params to each kernel whose live values they change. */
gboolean fk_kernel_cache_set_params (FkKernelCache *cache, const FkParams *params, GError **error);

/* Has @cached go on with the history of @from, which may have been freed, if the two make the same
 * frames for it. Returns: whether it does */
gboolean fk_kernel_cache_continue_history (
    FkKernelCache *cache, FkCachedKernel *cached, gconstpointer from);

/* Makes the history of @cached start anew. */
void fk_cached_kernel_reset (FkCachedKernel *cached);
