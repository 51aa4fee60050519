/* Kernels under a forced schedule, for tests and benchmarks.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>

#include "plan/plan.h"

/* fk_kernel_new(), but planned by @schedule. A CPU device runs a plan for either target. */
FkKernel *fk_kernel_new_scheduled (const FkChain *chain, FkDevice *device, const FkShape *inputs,
    guint n_inputs, const FkShape *outputs, guint n_outputs, const FkSchedule *schedule,
    GError **error);
