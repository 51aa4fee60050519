/* A plan: the passes that compute a chain, over numbered buffers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/params.h>

#include "ir/pass.h"
#include "ir/schedule.h"
#include "stage/buffer.h"

typedef struct {
  GArray *buffers;   /* FkBuffer: the inputs in order, then the outputs, then the rest. */
  GPtrArray *passes; /* FkPass, in the order that they run. */
  guint
      n_setup_passes; /* The first ones, which fill tables and need run only when values change. */
  GArray *results;    /* FkResult, one for each output. */
  GStrv warnings;
  gboolean has_lives;
  gboolean setup_uses_clock;

  struct FkLiveState *live; /* The planner's own. */
} FkPlan;

/* Takes the arguments of fk_chain_query(), and fails as it does. */
FkPlan *fk_plan_new (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *wishes, guint n_outputs, const FkSchedule *schedule, GError **error);
void fk_plan_free (FkPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkPlan, fk_plan_free)

/* Fills the live values of @arguments and updates the plan's results, or fails and changes nothing.
 */
gboolean fk_plan_set_params (
    FkPlan *plan, const FkParams *params, FkArguments *arguments, GError **error);

/* Fills the values of @arguments that tell the frame and the time. */
void fk_plan_set_clock (guint64 frame_number, double time_seconds, FkArguments *arguments);
