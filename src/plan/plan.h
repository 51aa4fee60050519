/* A plan: the passes that compute a chain, over numbered buffers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/params.h>

#include "ir/pass.h"
#include "ir/schedule.h"
#include "stage/buffer.h"

typedef struct {
  const FkChain *chain;
  const FkSchedule *schedule;
  guint n_inputs, n_outputs;
  const struct FkControls *controls; /* What each run may set. */

  GArray *buffers;   /* FkBuffer: the inputs in order, then the outputs, then the rest. */
  GPtrArray *passes; /* FkPass, in the order that they run. */
  /* The first ones, which fill tables and need run only when values change. */
  guint n_setup_passes;
  gboolean setup_uses_clock;
  const char *warnings[2];   /* Ended by NULL. */
  struct FkGeneral *general; /* Only a general plan has this. */
  struct FkApplied *applied; /* Only the planner reads this. */
} FkPlan;

/* Takes the arguments of fk_chain_query(), and fails as it does. The plan of a chain with a
 * live size is general, unless it is quick. */
FkPlan *fk_plan_new (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *constraints, guint n_outputs, const FkSchedule *schedule, GError **error);
/* The same, for the sizes that the live values @params make. They may be NULL. */
FkPlan *fk_plan_new_sized (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *constraints, guint n_outputs, const FkSchedule *schedule, const FkParams *params,
    GError **error);
/* The same as fk_plan_new(), for code that leaves the library. That launches each pass once,
 * so it has no slices, and it refuses a live size. */
FkPlan *fk_plan_new_fixed (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *constraints, guint n_outputs, const FkSchedule *schedule, GError **error);
void fk_plan_free (FkPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkPlan, fk_plan_free)

const FkResult *fk_plan_get_result (const FkPlan *plan, guint output);

static inline const FkBuffer *fk_plan_get_buffer (const FkPlan *plan, guint index)
{
  return &g_array_index (plan->buffers, FkBuffer, index);
}
