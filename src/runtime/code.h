/* Code: a plan with its loaded module. It never changes, so any thread may use it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/program.h>

#include "plan/plan.h"
#include "runtime/module.h"

typedef struct {
  FkDevice *device;
  FkPlan *plan;
  const FkModule *module; /* This is NULL where a kernel file's code runs instead. */
  FkTier tier;
} FkCode;

/* Plans as fk_plan_new_sized() does, and compiles. It fails as fk_kernel_new() does. */
FkCode *fk_code_new (const FkChain *chain, FkDevice *device, const FkShape *inputs, guint n_inputs,
    const FkShape *constraints, guint n_outputs, const FkSchedule *schedule, const FkParams *params,
    GError **error);
/* Returns: code that owns @plan, and has no module */
FkCode *fk_code_new_from_plan (FkDevice *device, FkPlan *plan);

/* On a GPU, call it with that entered. */
gboolean fk_code_launch (const FkCode *code, const FkLaunch *launch, GError **error);

FkCode *fk_code_ref (FkCode *code);
void fk_code_unref (FkCode *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkCode, fk_code_unref)
