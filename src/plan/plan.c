/* The steps from a chain to its plan.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/plan.h"

#include "plan/apply.h"
#include "plan/budget.h"
#include "plan/cells.h"
#include "plan/draft.h"
#include "plan/fusion.h"
#include "plan/general.h"
#include "plan/gpu-tables.h"
#include "plan/prefetch.h"
#include "plan/search.h"
#include "plan/slices.h"
#include "stage/words.h"

static FkBuffer *get_buffer (FkPlan *plan, guint index)
{
  return &g_array_index (plan->buffers, FkBuffer, index);
}

static void add_setup_passes (FkPlan *plan, FkTables *tables, guint tables_buffer)
{
  GPtrArray *passes = fk_tables_steal_passes (tables);

  plan->n_setup_passes = passes->len;
  for (guint i = 0; i < passes->len; i++) {
    FkPass *pass = passes->pdata[i];
    pass->slots[FK_SLOT_TABLES] = (FkSlot){ tables_buffer, 0 };
    pass->n_slots = 1;
    pass->target = tables_buffer;
    fk_pass_choose_threads (pass, FALSE, &(FkSchedule){ 0 });
    plan->setup_uses_clock |= fk_pass_has (pass, FK_OP_PARAM, 0, FK_FIRST_LIVE_WORD - 1) ||
        fk_pass_has (
            pass, FK_OP_PARAM, FK_MAX_VALUES - plan->controls->n_clock_terms, FK_MAX_VALUES);
  }
  g_ptr_array_extend_and_steal (passes, plan->passes);
  plan->passes = passes;
}

FkPlan *fk_plan_new (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *constraints, guint n_outputs, const FkSchedule *schedule, GError **error)
{
  return fk_plan_new_sized (chain, inputs, n_inputs, constraints, n_outputs, schedule, NULL, error);
}

FkPlan *fk_plan_new_fixed (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *constraints, guint n_outputs, const FkSchedule *schedule, GError **error)
{
  FkSchedule whole = *schedule;
  whole.slice_bytes = G_MAXUINT;

  g_autoptr (FkPlan) plan =
      fk_plan_new (chain, inputs, n_inputs, constraints, n_outputs, &whole, error);
  if (!plan || !plan->general)
    return g_steal_pointer (&plan);
  return fk_fail_null (error, FK_ERROR_ARGUMENT,
      "exported code has fixed sizes, and that of a crop or a pad is live; write its numbers into "
      "the chain, or run it with libfkfuse");
}

/* Returns: (nullable): the chain's stages, which are general if a size is live */
static FkApplied *apply (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *constraints, guint n_outputs, const FkSchedule *schedule, const FkParams *params,
    GError **error)
{
  FkApplied *applied =
      fk_chain_apply (chain, inputs, n_inputs, constraints, n_outputs, schedule, params, error);

  if (applied && applied->context.controls.has_live_size && !schedule->is_general &&
      !schedule->is_quick) {
    FkSchedule general = *schedule;
    general.is_general = TRUE;
    fk_applied_free (applied);
    return apply (chain, inputs, n_inputs, constraints, n_outputs, &general, params, error);
  }
  if (applied && !fk_effort_check_largest (&applied->effort, error))
    g_clear_pointer (&applied, fk_applied_free);
  return applied;
}

static gboolean check_tables (const FkTables *tables, GError **error)
{
  return !fk_tables_have_overflowed (tables) ||
      fk_fail (error, FK_ERROR_LIMIT,
          "the chain's files and filter weights are past the limit of %u MiB; use fewer or smaller "
          "ones",
          FK_MAX_TABLE_BYTES >> 20);
}

static gboolean take_tables (const FkDraft *draft, GError **error)
{
  FkBuffer *buffer = get_buffer (draft->plan, draft->tables_buffer);

  buffer->planes[0] = (FkPlaneSize){ fk_tables_get_bytes (draft->tables), 1 };
  if (!fk_plan_check_memory (draft->plan, error))
    return FALSE;
  buffer->content = fk_tables_steal_content (draft->tables);
  return TRUE;
}

/* These are the planner's steps, in their order. The first lowers the stages to passes, and runs
 * the steps of "plan/optimise.c" over each body. Takes @applied. */
static FkPlan *make_plan (FkApplied *applied, GError **error)
{
  g_auto (FkDraft) draft = fk_draft_search (applied);
  FkPlan *plan = draft.plan;
  const FkSchedule *schedule = plan->schedule;
  gboolean is_compiled_whole =
      !schedule->is_plain && (schedule->target == FK_TARGET_CPU || fk_plan_is_within_budget (plan));

  plan->applied->context.graph->schedule.decisions = NULL;
  if (is_compiled_whole)
    fk_plan_fuse_passes (plan, draft.tables);
  if (!check_tables (draft.tables, error))
    return NULL;
  for (guint i = 0; i < plan->passes->len; i++) {
    fk_pass_share_tables (plan->passes->pdata[i], fk_tables_get_bytes (draft.tables), schedule);
    fk_pass_plan_prefetches (plan->passes->pdata[i], plan);
  }
  if (is_compiled_whole)
    fk_plan_slice_passes (plan);
  fk_trace_log (draft.trace, plan->passes);
  add_setup_passes (plan, draft.tables, draft.tables_buffer);
  if (plan->general)
    fk_general_finish (plan);
  fk_passes_share_kernels (plan->passes);
  return take_tables (&draft, error) ? g_steal_pointer (&draft.plan) : NULL;
}

FkPlan *fk_plan_new_sized (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *constraints, guint n_outputs, const FkSchedule *schedule, const FkParams *params,
    GError **error)
{
  FkApplied *applied =
      apply (chain, inputs, n_inputs, constraints, n_outputs, schedule, params, error);
  return applied ? make_plan (applied, error) : NULL;
}

const FkResult *fk_plan_get_result (const FkPlan *plan, guint output)
{
  g_return_val_if_fail (output < plan->applied->n_outputs, NULL);
  return &plan->applied->outputs[output].result;
}
