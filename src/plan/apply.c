/* Applies a chain's ops to its inputs, branch by branch.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/apply.h"

#include <string.h>

#include "chain/message.h"
#include "ops/curves.h"
#include "ops/goal.h"
#include "ops/lineage.h"
#include "ops/listener.h"
#include "ops/live-size.h"
#include "ops/live.h"
#include "ops/outcome.h"
#include "ops/rounding.h"
#include "plan/shapes.h"
#include "stage/remap.h"

/* How often the size of a free `resize` is corrected for what the ops after it do. */
#define MAX_CORRECTIONS 3

/* How often an output is applied again. Acting on one fact of its outcome can change another. */
#define MAX_REVISIONS 4

/* Where a branch starts. The main one's has no stage. */
typedef struct {
  FkStage *stage;
  FkExpectation outcome;
  FkGoal goal;
  gint32 free_size[2]; /* That which the ops before it were given. */
} Fork;

static const FkSchedule any_schedule;

void fk_applied_free (FkApplied *applied)
{
  g_clear_pointer (&applied->with_live_values, fk_applied_free);
  fk_params_free (applied->params);
  fk_graph_free (applied->context.graph);
  g_array_unref (applied->context.controls.lives);
  g_array_unref (applied->context.controls.listeners);
  g_array_unref (applied->steps);
  fk_chain_unref (applied->chain);
  g_free (applied);
}

static FkStage *apply_checked (
    FkContext *context, const FkCall *call, FkStage *source, GError **error)
{
  if (source && source->picture.layers > 1 && !call->op->takes_layers) {
    return fk_refuse (error,
        "the tensor has %d channels, and with more than 4 only geometry and then \"argmax\" can "
        "follow; add that, or check the layout that \"read\" names",
        source->picture.layers);
  }
  context->graph->origin = (FkSourceOp){ call->op->description.name, call->number };
  FkStage *given = fk_curves_enter (context, call, fk_call_round_early (context, call, source));
  FkStage *stage =
      (context->live_size.op ? fk_live_size_apply : call->op->apply) (context, call, given, error);
  if (stage)
    stage = fk_curves_leave (context, call, stage);
  if (!stage || !fk_lineage_add (context, call, source, stage, error))
    return NULL;
  for (const FkArg *arg = call->args; arg < call->args + call->n_args; arg++)
    stage->work.live_values += arg->is_live ? MAX (arg->leaves ? arg->leaves->len : 0, 4) : 0;

  const FkControls *controls = &context->controls;
  if (fk_lives_count_words (controls->lives) + controls->n_clock_terms <= FK_MAX_VALUES)
    return stage;
  return fk_fail_null (error, FK_ERROR_LIMIT,
      "the chain is past the limit of %d live numbers and terms in t or n, where one for each "
      "channel counts so often; make some constant",
      FK_MAX_VALUES - FK_FIRST_LIVE_WORD);
}

static FkStage *apply_call (FkApplied *applied, const FkCall *call, FkStage *source, GError **error)
{
  FkContext *context = &applied->context;
  FkStage *stage = apply_checked (context, call, source, error);
  if (!stage || !fk_effort_add_stages (&applied->effort, context->graph, error)) {
    g_autofree char *place = fk_call_describe (call);
    g_prefix_error (error, "%s: ", place);
    return NULL;
  }

  gboolean precedes_mix = context->mix.count < applied->chain->n_mixed;
  const FkAppliedOp step = { call, context->input_buffer,
    precedes_mix ? 0 : context->output_buffer - applied->n_inputs, precedes_mix, stage->picture };
  g_array_append_val (applied->steps, step);
  return stage;
}

static guint find_first_call (const FkApplied *applied, guint output)
{
  return output == 0 && applied->chain->n_mixed > 0;
}

static FkStage *take_part (FkStage *whole, const FkShape *constraint)
{
  return fk_stage_crop_always (whole,
      (const gint32[]){ (gint32) constraint->window.x, (gint32) constraint->window.y },
      (const gint32[]){ (gint32) constraint->width, (gint32) constraint->height });
}

static void ask_for_whole (const FkShape *constraint, gint32 size[2])
{
  size[FK_AXIS_X] = (gint32) constraint->window.width;
  size[FK_AXIS_Y] = (gint32) constraint->window.height;
}

/* The main branch fills the @forks of the others. */
static gboolean apply_calls (FkApplied *applied, guint output, Fork *forks, GError **error)
{
  const FkContext *context = &applied->context;
  const FkBranch *branch = applied->chain->outputs[output];
  FkStage *stage = forks[output].stage;

  for (guint i = find_first_call (applied, output); i < branch->calls->len; i++) {
    const FkCall *call = fk_branch_get_call (branch, i);
    if (applied->chain->writes_part && i + 1 == branch->calls->len)
      stage = take_part (stage, context->constraint);
    stage = apply_call (applied, call, stage, error);
    if (!stage)
      return FALSE;
    for (guint tap = 1; tap < applied->n_outputs; tap++)
      if (applied->chain->outputs[tap]->tap == call)
        forks[tap] = (Fork){ stage, context->outcome, context->goal,
          { context->free_size[0], context->free_size[1] } };
  }
  return TRUE;
}

static gboolean try_size (
    FkApplied *applied, guint output, const gint32 size[2], Fork *forks, GError **error)
{
  FkContext *context = &applied->context;
  guint n_listeners = context->controls.listeners->len, n_steps = applied->steps->len;
  FkExpectation outcome = context->outcome;

  context->output.result = (FkResult){ 0 };
  context->goal.is_in_curves = FALSE;
  context->live_size.op = NULL;
  memcpy (context->free_size, size, sizeof context->free_size);
  if (apply_calls (applied, output, forks, error) &&
      (error ||
          fk_shape_meets_size_constraint (&context->output.result.shape, context->constraint)))
    return TRUE;
  g_array_set_size (context->controls.listeners, n_listeners);
  g_array_set_size (applied->steps, n_steps);
  context->outcome = outcome;
  return FALSE;
}

/* Ops after the free one may pad its result or swap its sides, so the size that it needs is found
 * by trying. The stages of a try that fails are never read. */
static gboolean search_free_size (FkApplied *applied, guint output, Fork *forks, guint swaps)
{
  const gint32 required[] = { (gint32) applied->constraints[output].width,
    (gint32) applied->constraints[output].height };
  const FkShape *shape = &applied->context.output.result.shape;
  gint32 size[] = { required[swaps], required[!swaps] };

  for (guint round = 0; round < MAX_CORRECTIONS; round++) {
    if (try_size (applied, output, size, forks, NULL))
      return TRUE;
    const gint32 got[] = { (gint32) shape->width, (gint32) shape->height };
    for (guint axis = 0; axis < 2; axis++)
      if (required[axis] && got[axis])
        size[axis ^ swaps] =
            CLAMP (size[axis ^ swaps] + required[axis] - got[axis], 1, FK_MAX_SIDE);
  }
  return FALSE;
}

/* A derived side of subsampled video is even, unless only the odd one leads to the required size,
 * through the ops that follow. */
static gboolean search_derived_size (
    FkApplied *applied, guint output, const gint32 size[2], Fork *forks)
{
  FkExpectation *outcome = &applied->context.outcome;

  if (!(outcome->expected & FK_OUTCOME_SUBSAMPLED) || !(size[0] || size[1]))
    return FALSE;
  if (try_size (applied, output, size, forks, NULL))
    return TRUE;
  outcome->expected &= ~(guint) FK_OUTCOME_SUBSAMPLED;
  gboolean is_met = try_size (applied, output, size, forks, NULL);
  outcome->expected |= FK_OUTCOME_SUBSAMPLED;
  return is_met;
}

static gboolean apply_branch (FkApplied *applied, guint output, Fork *forks, GError **error)
{
  const FkShape *constraint = &applied->constraints[output];
  gint32 size[] = { (gint32) constraint->width, (gint32) constraint->height };
  FkSizing sizing = applied->chain->outputs[output]->traits.sizing;
  GError *failure = NULL;

  if (applied->chain->writes_part)
    ask_for_whole (constraint, size);
  else if (sizing == FK_SIZING_FREE
          ? search_free_size (applied, output, forks, 0) ||
              search_free_size (applied, output, forks, 1)
          : sizing == FK_SIZING_DERIVED && search_derived_size (applied, output, size, forks))
    return TRUE;
  if (try_size (applied, output, size, forks, &failure))
    return TRUE;
  g_propagate_error (error, failure);
  return FALSE;
}

/* A free size in an input's chain is that of the first input, which also sets the colour @tags. */
static FkStage *apply_mixed_input (
    FkApplied *applied, guint index, FkColorimetry *tags, GError **error)
{
  const FkBranch *branch = applied->chain->inputs[index]->outputs[0];
  FkContext *context = &applied->context;
  const FkGoal goal = context->goal;
  FkStage *stage = NULL;

  context->input = &applied->inputs[index];
  context->input_buffer = index;
  if (index > 0) {
    memcpy (context->free_size, context->mix.stages[0]->picture.size, sizeof context->free_size);
    context->goal =
        (FkGoal){ tags->transfer, tags->primaries, .last_amplifier = goal.last_amplifier };
  }
  gboolean is_part = applied->chain->inputs[index]->writes_part;
  if (is_part)
    ask_for_whole (context->constraint, context->free_size);
  context->goal.blends_by_alpha = applied->chain->is_over;
  fk_goal_add_calls (&context->goal, fk_branch_get_call (branch, branch->calls->len - 1));
  for (guint i = 0; i + 1 < branch->calls->len; i++)
    if (!(stage = apply_call (applied, fk_branch_get_call (branch, i), stage, error)))
      return NULL;
  if (!fk_live_size_check_ended (context, error))
    return NULL;
  stage = fk_goal_convert_mixed (
      context, is_part ? take_part (stage, context->constraint) : stage, tags);
  if (index > 0)
    context->goal = goal;
  return stage;
}

static gboolean apply_inputs (FkApplied *applied, GError **error)
{
  const FkChain *chain = applied->chain;
  FkContext *context = &applied->context;
  FkColorimetry tags = { 0 };

  context->mix.count = 0;
  context->mix.numbers = chain->n_mixed ? chain->input_numbers : NULL;
  context->mix.first = &applied->inputs[0];
  context->outcome.asked = 0;
  memset (context->free_size, 0, sizeof context->free_size);
  for (guint i = 0; i < applied->n_inputs; i++) {
    FkLayout layout = fk_chain_get_input_layout (chain, i);
    if (chain->n_mixed && layout == FK_LAYOUT_VIDEO && applied->inputs[i].layout == FK_LAYOUT_HWC)
      layout = FK_LAYOUT_HWC;
    gboolean is_well =
        chain->is_elementwise || fk_shape_check_input (&applied->inputs[i], layout, error);
    if (is_well && chain->n_mixed)
      is_well = (context->mix.stages[i] = apply_mixed_input (applied, i, &tags, error)) != NULL;
    if (!is_well && chain->n_mixed)
      g_prefix_error (error, "%s%u: ", chain->input_prefix, chain->input_numbers[i]);
    if (!is_well)
      return FALSE;
  }
  context->mix.count = chain->n_mixed;
  context->mix.prefix = chain->input_prefix;
  context->input = &applied->inputs[0];
  context->input_buffer = 0;
  return TRUE;
}

/* Gives a tap a copy of its own of the ops before it, if they would come out otherwise for it. A
 * chain has only one batch, so one that is made before the tap stays shared. */
static gboolean reach_tap (FkApplied *applied, guint output, Fork *fork, GError **error)
{
  FkContext *context = &applied->context;
  const FkBranch *trunk = applied->chain->outputs[0];
  guint n_steps = applied->steps->len;

  gboolean can_share = fk_goal_can_share (&context->goal, &fork->goal) &&
      !((context->outcome.expected ^ fork->outcome.expected) & fork->outcome.asked);
  if (can_share || fork->stage->picture.is_batch) {
    context->outcome.asked = fork->outcome.asked;
    return TRUE;
  }
  if (!apply_inputs (applied, error))
    return FALSE;

  memcpy (context->free_size, fork->free_size, sizeof context->free_size);
  fork->stage = NULL;
  for (guint i = find_first_call (applied, 0);
       fk_branch_get_call (trunk, i) != applied->chain->outputs[output]->tap; i++)
    if (!(fork->stage = apply_call (applied, fk_branch_get_call (trunk, i), fork->stage, error)))
      return FALSE;
  g_array_set_size (applied->steps, n_steps);
  return TRUE;
}

/* Applies the ops that lead to @output until what they expect of their outcome holds. */
static gboolean settle_outcome (FkApplied *applied, guint output, Fork *forks, GError **error)
{
  FkContext *context = &applied->context;
  guint n_listeners = context->controls.listeners->len, n_steps = applied->steps->len;
  guint n_lives = context->controls.lives->len;
  guint n_clock_terms = context->controls.n_clock_terms;
  const FkBranch *branch = applied->chain->outputs[output];
  const Fork shared = forks[output];

  context->outcome.expected = fk_outcome_guess (&branch->traits, context->constraint);
  for (guint revision = 0;; revision++) {
    forks[output] = shared;
    context->goal = fk_goal_new (
        fk_branch_get_call (branch, branch->calls->len - 1), &branch->traits, context->constraint);
    if (!(output == 0 ? apply_inputs (applied, error)
                      : reach_tap (applied, output, &forks[output], error)) ||
        !apply_branch (applied, output, forks, error))
      return FALSE;

    guint found = fk_outcome_find (&context->output);
    if (!((found ^ context->outcome.expected) & context->outcome.asked) ||
        revision == MAX_REVISIONS)
      return TRUE;
    context->outcome.expected = found;
    g_array_set_size (context->controls.listeners, n_listeners);
    g_array_set_size (applied->steps, n_steps);
    g_array_set_size (context->controls.lives, n_lives);
    context->controls.n_clock_terms = n_clock_terms;
  }
}

static gboolean apply_output (FkApplied *applied, guint output, Fork *forks, GError **error)
{
  FkSizing sizing = applied->chain->outputs[output]->traits.sizing;
  const FkShape *constraint = &applied->constraints[output];
  const FkShape required_size = {
    .layout = FK_LAYOUT_CHW, .width = constraint->width, .height = constraint->height
  };
  FkContext *context = &applied->context;

  context->constraint = constraint;
  context->output_buffer = applied->n_inputs + output;
  if (!fk_shape_check_limits (&required_size, "output", error) ||
      !settle_outcome (applied, output, forks, error))
    return FALSE;
  applied->outputs[output] = context->output;
  /* A tensor has no pixel aspect ratio to keep. */
  gboolean keeps_par = sizing == FK_SIZING_SAME && applied->inputs[0].layout == FK_LAYOUT_VIDEO;
  return applied->chain->is_elementwise ||
      fk_shape_meet_constraint (
          &applied->outputs[output].result.shape, constraint, keeps_par, error);
}

FkApplied *fk_chain_apply (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *constraints, guint n_outputs, const FkSchedule *schedule, const FkParams *params,
    GError **error)
{
  if (n_inputs != MAX (chain->n_mixed, 1) || n_outputs != chain->n_outputs) {
    return fk_fail_null (error, FK_ERROR_SHAPE,
        "the chain's inputs and outputs are %u and %u, not %u and %u; give a shape for each",
        MAX (chain->n_mixed, 1), chain->n_outputs, n_inputs, n_outputs);
  }

  g_autoptr (FkApplied) applied = g_malloc0 (sizeof *applied +
      n_outputs * sizeof *applied->outputs + (n_inputs + n_outputs) * sizeof *inputs);
  applied->inputs = (FkShape *) (applied->outputs + n_outputs);
  applied->constraints = applied->inputs + n_inputs;
  applied->chain = fk_chain_ref ((FkChain *) chain);
  applied->steps =
      g_array_sized_new (FALSE, FALSE, sizeof (FkAppliedOp), chain->outputs[0]->calls->len);
  applied->n_inputs = n_inputs;
  applied->n_outputs = n_outputs;
  memcpy (applied->inputs, inputs, n_inputs * sizeof *inputs);
  if (constraints)
    memcpy (applied->constraints, constraints, n_outputs * sizeof *constraints);
  applied->params = params ? fk_params_copy (params) : NULL;
  applied->context = (FkContext){ .graph = fk_graph_new (schedule),
    .params = applied->params,
    .is_layer = chain->is_layer,
    .controls.lives = g_array_new (FALSE, FALSE, sizeof (FkLive)),
    .controls.listeners = g_array_new (FALSE, FALSE, sizeof (FkListener *)) };

  Fork *forks = g_newa0 (Fork, n_outputs);
  for (guint output = 0; output < n_outputs; output++) {
    if (apply_output (applied, output, forks, error))
      continue;
    if (output > 0)
      g_prefix_error (error, "the tap \"%s\": ", fk_chain_get_tap_name (chain, output));
    fk_error_escape (error);
    return NULL;
  }
  return g_steal_pointer (&applied);
}

gboolean fk_chain_query (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *constraints, FkResult *results, guint n_outputs, GError **error)
{
  g_return_val_if_fail (chain && inputs && results, FALSE);

  g_autoptr (FkApplied) applied =
      fk_chain_apply (chain, inputs, n_inputs, constraints, n_outputs, &any_schedule, NULL, error);
  for (guint i = 0; applied && i < n_outputs; i++)
    results[i] = applied->outputs[i].result;
  return applied != NULL;
}

gboolean fk_chain_fit_params (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkParams *params, GError **error)
{
  g_return_val_if_fail (chain && inputs && params, FALSE);

  guint32 words[FK_MAX_VALUES];
  g_autoptr (FkApplied) applied =
      fk_chain_apply (chain, inputs, n_inputs, NULL, chain->n_outputs, &any_schedule, NULL, error);
  return applied && fk_lives_fill (applied->context.controls.lives, params, words, error);
}
