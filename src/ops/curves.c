/* Finds the run of ops that may become tables. "stage/curves.h" finds out whether it does.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ops/curves.h"

#include "ops/expression.h"
#include "ops/precision.h"
#include "plan/costs.h"
#include "stage/channels.h"
#include "stage/curves.h"

#define MOST_OPS 16

/* The first two can single out a number that no check would try. The others read other pixels. */
static const char *const unfit_functions[] = { "==", "!=", "at", "sample", "mean", "std", "minimum",
  "maximum", "sum", "prev", "last" };

/* Returns: what @call costs for one channel, or zero if it cannot be part of a run */
static guint get_cost (const FkContext *context, const FkCall *call)
{
  gboolean is_mix = context->mix.count > 0 && call->previous && !call->previous->previous;

  if (!fk_call_has_any (call, FK_EFFECT_SMOOTH) || call->data || is_mix)
    return 0;
  if (!fk_call_is (call, "expr"))
    return fk_call_is (call, "gamma") ? FK_GAMMA_COST : MAX (call->op->cost, 1);

  const GPtrArray *nodes = fk_call_get (call, "expression")->leaves;
  guint cost = 1;
  for (guint i = 0; i < nodes->len; i++) {
    for (guint k = 0; k < G_N_ELEMENTS (unfit_functions); k++)
      if (fk_expression_count (nodes->pdata[i], unfit_functions[k]) > 0)
        return 0;
    cost = MAX (cost, fk_expression_get_cost (nodes->pdata[i]));
  }
  return cost;
}

/* Returns: (nullable): the first op of the run that @last ends, if that is worth a table */
static const FkCall *find_start (const FkContext *context, const FkCall *last)
{
  const FkCall *start = NULL;
  guint total = 0, n_ops = 0;

  /* A tap between two ops ends the run. */
  for (const FkCall *call = last; call && (!start || start->earlier == call);
       call = call->previous) {
    guint cost = get_cost (context, call);
    if (cost == 0 || total + cost > FK_MOST_TABULATED_OPS_COST || ++n_ops > MOST_OPS)
      break;
    total += cost;
    start = call;
  }
  return total >= FK_LEAST_TABULATED_OPS_COST ? start : NULL;
}

FkStage *fk_curves_enter (FkContext *context, const FkCall *call, FkStage *stage)
{
  FkGoal *goal = &context->goal;
  guint cost = stage ? get_cost (context, call) : 0;

  goal->has_decided_precision |= cost >= FK_GAMMA_COST;
  if (cost == 0 || stage->picture.space == FK_SPACE_MOSAIC ||
      call != find_start (context, goal->last_amplifier) ||
      fk_call_works_on_bytes (context, call) ||
      fk_call_choose_precision (context, goal->last_amplifier) != FK_PRECISION_ROUGH)
    return stage;
  goal->is_in_curves = TRUE;
  return fk_stage_begin_curves (fk_stage_to_channels (stage));
}

FkStage *fk_curves_leave (FkContext *context, const FkCall *call, FkStage *stage)
{
  if (!context->goal.is_in_curves || call != context->goal.last_amplifier)
    return stage;
  context->goal.is_in_curves = FALSE;
  return fk_stage_end_curves (stage);
}
