/* Chooses the code that each kernel of a program runs on, and has better code made for it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "runtime/build.h"
#include "runtime/kernel-private.h"

/* Memory that has not been used for so many calls is given back. */
#define FK_LONGEST_IDLE_CALLS 1024

/* What the kernels of one program have in common. It must outlast them. */
typedef struct {
  FkDevice *device;
  GPtrArray *variants;
  FkBuild *warm_up;
  gboolean stays_general;                        /* See fk_program_stay_general(). */
  gboolean expects_lists, expects_several_sizes; /* See fk_program_expect_lists(). */
  guint64 n_kernels;                             /* So many have been made. */
  guint64 n_calls; /* This is the clock by which shapes persist. It counts calls that run. */
} FkTiers;

void fk_tiers_init (FkTiers *tiers, FkDevice *device);
void fk_tiers_clear (FkTiers *tiers);
/* Call this at the start of each call that runs kernels. */
void fk_tiers_count_call (FkTiers *tiers);
/* On a GPU, starts the build that brings its interpreter. */
void fk_tiers_warm_up (FkTiers *tiers);

/* One kernel on its way up the tiers. */
typedef struct FkTieredKernel FkTieredKernel;

/* The costly part of a new kernel, which any thread can make. */
typedef struct {
  FkApplied *applied;
  guint64 variant;
  FkCode *code; /* The binding is for this general code. Both are NULL if none was ready. */
  FkBinding *binding;
} FkKernelDraft;

/* Takes the arguments of fk_program_get_kernel(), and fails as it does. Several threads may call it
 * at once, while nothing else uses @tiers. */
gboolean fk_kernel_draft_init (FkKernelDraft *draft, const FkTiers *tiers, FkChain *chain,
    const FkShape *inputs, guint n_inputs, const FkShape *outputs, guint n_outputs, GError **error);
void fk_kernel_draft_clear (FkKernelDraft *draft);

/* Takes what it needs from @draft. */
FkTieredKernel *fk_tiered_kernel_new (
    FkTiers *tiers, FkKernelDraft *draft, FkTier least, GError **error);
/* From now on, the kernel runs on nothing slower than @least. */
gboolean fk_tiered_kernel_raise (FkTieredKernel *self, FkTier least, GError **error);
/* Moves the kernel to code for its present live size. */
gboolean fk_tiered_kernel_find_code (FkTieredKernel *self, GError **error);
void fk_tiered_kernel_free (FkTieredKernel *self);

/* Returns: (transfer none): the kernel, which has no owner until the caller gives it one */
FkKernel *fk_tiered_kernel_get (const FkTieredKernel *self);
/* Returns: about how much memory is held for this kernel alone */
gsize fk_tiered_kernel_count_bytes (const FkTieredKernel *self);

/* Call this when the last holder has given the kernel back. */
void fk_tiered_kernel_note_idle (FkTieredKernel *self);

/* Moves the kernel to the best code that is ready for its next run, and never waits for a compile.
 * Call it once for each run, after fk_tiers_count_call(). */
void fk_tiered_kernel_prepare_run (FkTieredKernel *self, gboolean is_in_list);
