/* A kernel's insides: all that lasts from one run to the next.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/apply.h"
#include "runtime/executor.h"
#include "runtime/run-state.h"

/* The memory of one buffer whose role is FK_BUFFER_STATE. */
typedef struct {
  FkPlaneSize planes[FK_MAX_PLANES];
  FkFrame frame;
} FkStateMemory;

struct FkKernel {
  guint n_holders; /* fk_kernel_free() frees it once the last has called that. */
  FkDevice *device;
  /* This has the results, the geometry and the feeds' content. A plan's own is never run. */
  FkApplied *applied;
  FkRunState *state;
  GArray *memories; /* FkStateMemory, in the order of the plan's buffers. */
  FkExecutor *executor;
};

/* Returns: a kernel that owns @applied, even on failure, and has its own reference to @executor */
FkKernel *fk_kernel_new_for_executor (FkApplied *applied, FkExecutor *executor, GError **error);
