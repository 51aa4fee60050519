/* Changes one decision at a time, and keeps each change that shortens the estimate.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/search.h"

#include <math.h>

#include "plan/budget.h"
#include "plan/cells.h"
#include "plan/costs.h"
#include "plan/fusion.h"
#include "plan/gpu-tiles.h"
#include "stage/decisions.h"

typedef struct {
  FkDraft draft;
  FkDecisions *decisions;
  double time;
} Candidate;

typedef struct {
  Candidate best;
  FkBodyCache *cache;
  FkGpuEstimator *estimator; /* Most passes are the same from one candidate to the next. */
  double spent;              /* So many instructions have been lowered. */
} Search;

static void clear_candidate (Candidate *candidate)
{
  fk_draft_clear (&candidate->draft);
  g_clear_pointer (&candidate->decisions, fk_decisions_free);
}

static guint measure_fast_body (const FkPass *pass)
{
  return pass->fast.ir ? pass->fast.ir->length : 0;
}

static gboolean is_feasible (const FkDraft *draft)
{
  const FkPlan *plan = draft->plan;

  for (guint i = 0; i < plan->passes->len; i++) {
    if (measure_fast_body (plan->passes->pdata[i]) >
        fk_graph_get_longest_body (plan->applied->context.graph))
      return FALSE;
  }
  return !fk_tables_have_overflowed (draft->tables) && fk_plan_is_within_budget (plan) &&
      fk_plan_check_memory (plan, NULL);
}

static double estimate (Search *self, const FkDraft *draft)
{
  FkDecisions *decisions = draft->plan->schedule->decisions;

  if (decisions) {
    self->spent += decisions->n_lowered;
    decisions->n_lowered = 0;
  }
  return is_feasible (draft) ? fk_plan_estimate_gpu_time (draft->plan, self->estimator) : INFINITY;
}

/* Returns: a draft that has no plan if the chain is refused with @decisions */
static FkDraft draft_again (const FkApplied *like, FkDecisions *decisions, FkBodyCache *cache)
{
  FkSchedule schedule = like->context.graph->schedule;

  for (guint i = 0; i < decisions->all->len; i++)
    fk_decisions_get (decisions, i)->is_asked = FALSE;
  schedule.decisions = decisions;

  FkApplied *applied = fk_chain_apply (like->chain, like->inputs, like->n_inputs, like->constraints,
      like->n_outputs, &schedule, like->params, NULL);
  return applied ? fk_draft_new (applied, cache) : (FkDraft){ 0 };
}

/* Takes @decisions. */
static Candidate make_candidate (Search *self, const FkApplied *like, FkDecisions *decisions)
{
  Candidate candidate = { draft_again (like, decisions, self->cache), decisions, INFINITY };

  if (candidate.draft.plan) {
    self->spent +=
        (double) fk_tables_get_bytes (candidate.draft.tables) / FK_TABLE_BYTES_PER_INSTRUCTION;
    candidate.time = estimate (self, &candidate.draft);
  }
  return candidate;
}

static gboolean is_cell (const FkDecision *decision)
{
  return decision->kind == FK_DECISION_CELL_WIDTH || decision->kind == FK_DECISION_CELL_HEIGHT;
}

/* Returns: the decision about the other side of the same cell */
static FkDecision *find_other_side (const FkDecisions *decisions, const FkDecision *side)
{
  FkDecision *other = fk_decisions_get (decisions, 0);

  while (
      other == side || !is_cell (other) || other->op != side->op || other->subject != side->subject)
    other++;
  return other;
}

/* A change of a number, or of both sides of a cell: 1 doubles, and -1 halves. */
typedef struct {
  gint own, other;
} Move;

/* Returns: whether @decision can move by @step, and stay at most @most */
static gboolean step_number (FkDecision *decision, gint step, guint least, guint most)
{
  decision->overrules = TRUE;
  decision->value = step > 0 ? 2 * decision->value
      : step < 0             ? decision->value / 2
                             : decision->value;
  return step == 0 || (decision->value >= least && decision->value <= most);
}

static gboolean make_move (const FkDecisions *decisions, FkDecision *decision, Move move)
{
  if (is_cell (decision)) {
    return step_number (decision, move.own, 1, FK_GPU_LONGEST_CELL_SIDE) &&
        step_number (
            find_other_side (decisions, decision), move.other, 1, FK_GPU_LONGEST_CELL_SIDE);
  }
  if (decision->kind == FK_DECISION_THREADS_X)
    return step_number (decision, move.own, FK_GPU_NARROWEST_BLOCK, FK_GPU_WARP_THREADS);
  decision->overrules = TRUE;
  decision->value = !decision->value;
  return TRUE;
}

/* Takes @decisions. Returns: whether they make a better candidate, which is then the best */
static gboolean try_decisions (Search *self, FkDecisions *decisions)
{
  Candidate tried = make_candidate (self, self->best.draft.plan->applied, decisions);
  gboolean is_better = tried.draft.plan && tried.time < self->best.time * FK_SEARCH_GAIN;

  clear_candidate (is_better ? &self->best : &tried);
  if (is_better)
    self->best = tried;
  return is_better;
}

static void swap_decisions (FkDecisions *x, FkDecisions *y)
{
  GArray *all = x->all;

  x->all = y->all;
  y->all = all;
}

/* Does the same for @decisions that change only pass @number, which is quicker. */
static gboolean try_pass (Search *self, FkDecisions *decisions, guint number)
{
  Candidate *best = &self->best;

  swap_decisions (best->decisions, decisions);
  FkPass *loser = fk_draft_replace_pass (&best->draft, number, NULL);
  double time = estimate (self, &best->draft);
  gboolean is_better = time < best->time * FK_SEARCH_GAIN;

  if (is_better) {
    best->time = time;
  } else {
    loser = fk_draft_replace_pass (&best->draft, number, loser);
    swap_decisions (best->decisions, decisions);
  }
  fk_pass_free (loser);
  fk_decisions_free (decisions);
  return is_better;
}

static double count_spent (const Search *self)
{
  return self->spent + fk_gpu_estimator_get_effort (self->estimator) * FK_SEARCH_RANGE_COST;
}

/* Returns: whether @move doubles a cell whose body is already nearly the longest */
static gboolean is_hopeless (const Search *self, const FkDecision *decision, Move move)
{
  const FkDraft *draft = &self->best.draft;

  return is_cell (decision) && move.own + move.other > 0 &&
      measure_fast_body (fk_draft_get_pass (draft, decision->pass)) * FK_LEAST_DOUBLING_GROWTH >
      fk_graph_get_longest_body (draft->plan->applied->context.graph);
}

/* Returns: whether moving decision number @index has made a better candidate */
static gboolean try_move (Search *self, guint index, Move move)
{
  if (count_spent (self) > FK_SEARCH_BUDGET)
    return FALSE;

  g_autoptr (FkDecisions) decisions = fk_decisions_copy (self->best.decisions);
  FkDecision *decision = fk_decisions_get (decisions, index);
  if (is_hopeless (self, decision, move) || !make_move (decisions, decision, move))
    return FALSE;
  return decision->kind < FK_DECISION_CELL_HEIGHT
      ? try_decisions (self, g_steal_pointer (&decisions))
      : try_pass (self, g_steal_pointer (&decisions), decision->pass);
}

/* A cell's height stands for the whole cell. */
static gboolean improve (Search *self, guint index)
{
  static const Move of_cell[] = { { 1, 0 }, { -1, 0 }, { 0, -1 }, { 0, 1 }, { 1, -1 } };
  static const Move of_threads[] = { { -1 }, { 1 } };
  const FkDecision decision = *fk_decisions_get (self->best.decisions, index);
  gboolean is_number = is_cell (&decision) || decision.kind == FK_DECISION_THREADS_X;

  if (!decision.is_asked || decision.kind == FK_DECISION_CELL_WIDTH)
    return FALSE;
  if (!is_number)
    return try_move (self, index, (Move){ 0 });

  const Move *moves = is_cell (&decision) ? of_cell : of_threads;
  for (guint i = 0; i < (is_cell (&decision) ? G_N_ELEMENTS (of_cell) : G_N_ELEMENTS (of_threads));
       i++) {
    if (!try_move (self, index, moves[i]))
      continue;
    while (try_move (self, index, moves[i]))
      continue;
    return TRUE;
  }
  return FALSE;
}

/* The kinds come in the order of their reach: what is kept decides which passes there are.
 * @settled is the decision that changed last. Once a sweep is back there, all have been tried on
 * the best candidate. Returns: whether to sweep again */
static gboolean sweep (Search *self, guint *settled)
{
  gboolean has_improved = FALSE;

  for (FkDecisionKind kind = 0; kind < FK_N_DECISION_KINDS; kind++) {
    for (guint i = 0; i < self->best.decisions->all->len; i++) {
      if (fk_decisions_get (self->best.decisions, i)->kind != kind)
        continue;
      if (improve (self, i)) {
        has_improved = TRUE;
        *settled = i;
      } else if (i == *settled) {
        return FALSE;
      }
    }
  }
  return has_improved;
}

static gboolean is_free_to_search (const FkSchedule *schedule)
{
  gboolean is_forced = schedule->cell_width || schedule->cell_height || schedule->threads_x ||
      schedule->threads_y || schedule->scratch || schedule->loops || schedule->tables ||
      schedule->tiles || schedule->tile_width || schedule->is_interpreted || schedule->decisions;

  return schedule->target == FK_TARGET_GPU && !is_forced && !schedule->is_general &&
      !schedule->is_quick && !schedule->is_plain;
}

static guint count_ops (const FkApplied *applied)
{
  guint count = 0;

  for (guint i = 0; i < applied->steps->len; i++) {
    const FkCall *call = g_array_index (applied->steps, FkAppliedOp, i).call;
    count += call->number > 0 && !fk_call_is (call, "read");
  }
  return count;
}

static gboolean leaves_rows (const FkGraph *graph)
{
  for (guint i = 0; i < graph->stages->len; i++)
    if (((const FkStage *) graph->stages->pdata[i])->work.leaves_rows)
      return TRUE;
  return FALSE;
}

static gboolean gathers (const FkApplied *applied)
{
  return applied->outputs[0].sink->stage->work.gathers;
}

/* The rules were fitted to single ops on aligned frames, and to passes that stream their rows. */
static gboolean is_beyond_rules (const FkPlan *plan)
{
  const FkApplied *applied = plan->applied;

  return plan->schedule->loose_frames || leaves_rows (applied->context.graph) ||
      gathers (applied) || (count_ops (applied) > 1 && plan->passes->len > 1);
}

static double estimate_transfers (const FkPlan *plan)
{
  double cycles = 0;

  for (guint i = 0; i < plan->passes->len; i++)
    cycles += fk_estimate_gpu_transfers (plan->buffers, plan->passes->pdata[i]);
  return cycles;
}

FkDraft fk_draft_search (FkApplied *applied)
{
  if (!is_free_to_search (&applied->context.graph->schedule))
    return fk_draft_new (applied, NULL);

  g_autoptr (FkBodyCache) cache = fk_body_cache_new ();
  FkDraft by_rule = fk_draft_new (applied, cache);
  by_rule.cache = NULL;
  if (by_rule.plan->passes->len > FK_MOST_SEARCHED_PASSES || !is_beyond_rules (by_rule.plan))
    return by_rule;

  double transfers = estimate_transfers (by_rule.plan);
  if (transfers < FK_LEAST_SEARCHED_TRANSFERS)
    return by_rule;

  g_autoptr (FkGpuEstimator) estimator = fk_gpu_estimator_new (&by_rule.plan->schedule->limits);
  Search self = { .cache = cache, .estimator = estimator };
  double time = estimate (&self, &by_rule), least = FK_GPU_LAUNCH_CYCLES + transfers;
  if (isinf (time) || time < MAX (FK_LEAST_SEARCHED_CYCLES, FK_LEAST_SEARCHED_RATIO * least))
    return by_rule;

  self.best = make_candidate (&self, applied, fk_decisions_new ());
  g_assert (self.best.draft.plan); /* It is the rules' plan again, with their decisions noted. */
  time = self.best.time;
  for (guint settled = G_MAXUINT; sweep (&self, &settled);)
    continue;

  /* The best candidate has cached bodies, which know nothing of the tables' limit. */
  FkDraft found =
      self.best.time < time ? draft_again (applied, self.best.decisions, NULL) : (FkDraft){ 0 };
  gboolean is_better = found.plan && is_feasible (&found);

  clear_candidate (&self.best);
  fk_draft_clear (is_better ? &by_rule : &found);
  return is_better ? found : by_rule;
}
