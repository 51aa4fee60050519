/* A kernel's insides: all that lasts from one run to the next.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/binding.h"
#include "runtime/executor.h"
#include "runtime/run-state.h"

/* The memory of one buffer whose role is FK_BUFFER_STATE. */
typedef struct {
  FkPlaneSize planes[FK_MAX_PLANES];
  FkFrame frame;
} FkStateMemory;

/* A program has these called for its kernels. */
typedef struct {
  /* This comes before each call that runs them. */
  void (*prepare_runs) (FkKernel *const *kernels, guint count);
  /* This comes when a live size no longer fits the kernel's code. */
  gboolean (*find_code) (FkKernel *kernel, GError **error);
  /* This is all that fk_kernel_free() does. */
  void (*take_back) (FkKernel *kernel);
} FkKernelOwner;

struct FkKernel {
  FkDevice *device;
  /* This has the results, the geometry and the feeds' content. A plan's own is never run. */
  FkApplied *applied;
  FkRunState *state;
  GArray *memories; /* FkStateMemory, in the order of the plan's buffers. */
  FkExecutor *executor;

  /* Only a general executor needs these. */
  FkBinding *binding;
  FkRecordPlace record_place;

  /* It wants code for these frames of any alignment, unless it keeps its code: see "loose.h". */
  guint32 loose_frames;
  gboolean keeps_code;
  GSList *retired; /* A graph may still launch these executors, which it ran on before. */

  gboolean is_listed; /* It has state, and is in the list that is being gathered. */
  const FkKernelOwner *owner;
  gpointer owner_data;
  char *warnings[2]; /* If the first is set, these replace the plan's. */

  struct FkMeasurePool *measure_pool;
  struct FkMeasures *measures; /* These are the last run's. */
};

/* Returns: a kernel that owns @applied, and can do nothing until it has an executor */
FkKernel *fk_kernel_new_unready (FkDevice *device, FkApplied *applied);

/* Moves @kernel to @executor, to which it takes its own reference. A general one needs the kernel's
 * variant. Returns: FALSE, with nothing changed and FK_ERROR_LIMIT, if the sizes do not fit it */
gboolean fk_kernel_set_executor (FkKernel *kernel, FkExecutor *executor, GError **error);

/* As that, and takes the binding @made for a general executor, which may be NULL. */
gboolean fk_kernel_set_bound_executor (
    FkKernel *kernel, FkExecutor *executor, FkBinding *made, GError **error);

/* Returns: the sizes that buffer number @index of its executor's plan has for @kernel */
static inline const FkPlaneSize *fk_kernel_get_planes (const FkKernel *kernel, guint index)
{
  return kernel->binding ? kernel->binding->planes[index]
                         : fk_plan_get_buffer (kernel->executor->plan, index)->planes;
}

/* Returns: that buffer, with those sizes */
FkBuffer fk_kernel_get_buffer (const FkKernel *kernel, guint index);
