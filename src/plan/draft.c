/* Turns a chain's stages into passes over numbered buffers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/draft.h"

#include "ir/integers.h"
#include "ops/measure.h"
#include "plan/binding.h"
#include "plan/costs.h"
#include "plan/general.h"
#include "plan/lower.h"
#include "stage/decisions.h"
#include "stage/scratch.h"
#include "stage/state.h"

static void clear_buffer (gpointer data)
{
  FkBuffer *buffer = data;
  g_clear_pointer (&buffer->content, g_bytes_unref);
}

/* Photos and tensors seldom have padded rows, and one general kernel must serve every width. */
static gboolean may_lie_anywhere (const FkPlan *plan, FkBufferRole role, const FkShape *shape)
{
  return plan->schedule->is_general && plan->schedule->target == FK_TARGET_GPU &&
      role == FK_BUFFER_INPUT &&
      (!shape->format ||
          (shape->format->model != FK_MODEL_YUV && shape->format->planes[0].word_bytes < 4));
}

static void add_frame (FkPlan *plan, FkBufferRole role, const FkShape *shape)
{
  FkBuffer buffer = { .role = role, .alignment = FK_WIDEST_ACCESS };

  buffer.n_planes = fk_shape_get_planes (shape, buffer.planes);
  /* A tensor's rows have no padding. */
  if (shape->layout != FK_LAYOUT_VIDEO && !plan->schedule->is_general)
    buffer.alignment = fk_alignment_of (buffer.planes[0].row_bytes, FK_WIDEST_ACCESS);
  buffer.is_loose = plan->schedule->loose_frames >> plan->buffers->len & 1 ||
      may_lie_anywhere (plan, role, shape);
  g_array_append_val (plan->buffers, buffer);
}

static FkBuffer *get_buffer (FkPlan *plan, guint index)
{
  return &g_array_index (plan->buffers, FkBuffer, index);
}

/* Returns: whether all of a row's bytes that @pass reads or writes in @buffer go in whole words,
 * and in the one row that a block has there */
static gboolean is_streamed (
    const FkPass *pass, const FkSink *sink, guint buffer, gboolean is_input)
{
  const FkWork *work = &sink->stage->work;
  const FkBody *body = pass->fast.ir ? &pass->fast : &pass->edge;

  if (is_input && (!work->is_linear || work->reads > 1 || work->period[FK_AXIS_Y] > 1))
    return FALSE;
  for (guint i = 0; i < pass->n_slots; i++)
    if (pass->slots[i].buffer == buffer && body->alignment[i] > 0 && body->alignment[i] < 4)
      return FALSE;
  return TRUE;
}

/* Outputs that are always written together share a pass where their grids allow.
 * Returns: how many sinks there are; @homes gets the one of each output */
static guint join_outputs (const FkApplied *applied, const FkSink **sinks, guint *homes)
{
  const FkTraits *firsts[FK_MAX_OUTPUTS];
  guint count = 0;

  for (guint i = 0; i < applied->n_outputs; i++) {
    const FkSink *sink = applied->outputs[i].sink, *joined = NULL;
    const FkTraits *traits = fk_chain_get_traits (applied->chain, i);
    guint home = 0;
    while (home < count &&
        (firsts[home]->batching != traits->batching || firsts[home]->is_attached ||
            traits->is_attached || !(joined = fk_sink_join (sinks[home], sink))))
      home++;
    sinks[home] = joined ? joined : sink;
    firsts[home] = traits;
    homes[i] = home;
    count = MAX (count, home + 1);
  }
  return count;
}

/* A pass, and how to make it again. */
typedef struct {
  FkPass *pass;
  const FkSink *sink;
  gboolean is_plain;
} Recipe;

static FkPass *follow_recipe (const FkDraft *draft, guint number)
{
  const FkPlan *plan = draft->plan;
  Recipe *recipe = &g_array_index (draft->recipes, Recipe, number);

  if (plan->schedule->decisions)
    plan->schedule->decisions->n_passes = number;
  return recipe->pass = fk_pass_new (recipe->sink, draft, recipe->is_plain);
}

static FkPass *make_pass (const FkDraft *draft, const FkSink *sink, gboolean is_plain)
{
  const Recipe recipe = { NULL, sink, is_plain || draft->plan->schedule->is_plain };

  g_array_append_val (draft->recipes, recipe);
  return follow_recipe (draft, draft->recipes->len - 1);
}

const FkPass *fk_draft_get_pass (const FkDraft *draft, guint number)
{
  return g_array_index (draft->recipes, Recipe, number).pass;
}

FkPass *fk_draft_replace_pass (const FkDraft *draft, guint number, FkPass *pass)
{
  Recipe *recipe = &g_array_index (draft->recipes, Recipe, number);
  FkPass *old = recipe->pass;
  guint index = 0;

  g_ptr_array_find (draft->plan->passes, old, &index);
  draft->plan->passes->pdata[index] = recipe->pass = pass ?: follow_recipe (draft, number);
  return old;
}

/* Puts passes in front of those that the plan has. */
typedef struct {
  const FkDraft *draft;
  FkPlan *plan;
  guint spent; /* The passes for memory between ops have so many instructions. */
} Prepender;

static void prepend_pass (Prepender *self, const FkSink *sink)
{
  FkPass *pass = make_pass (self->draft, sink, self->spent > FK_OPTIMISING_BUDGET);

  self->spent += pass->edge.ir->length + (pass->fast.ir ? pass->fast.ir->length : 0);
  g_ptr_array_insert (self->plan->passes, 0, pass);
}

static void prepend_grid (Prepender *self, FkWordGrid *grid)
{
  const FkSink *sink = fk_word_grid_new_sink (grid, self->plan->buffers);

  if (grid->counting)
    prepend_pass (self, grid->counting);
  prepend_pass (self, sink);
  grid->is_filled = TRUE;
}

/* Adds the passes that fill the memory of @stage, if any pass so far reads it. */
static void prepend_stage (Prepender *self, FkStage *stage)
{
  FkWordGrid *grid = fk_stage_as_word_grid (stage);
  FkSink *kept[FK_N_GROUPS];

  for (guint k = fk_stage_list_scratch_sinks (stage, kept); k-- > 0;)
    prepend_pass (self, kept[k]);
  if (grid && grid->is_needed && !grid->is_filled)
    prepend_grid (self, grid);
}

/* Kernels hand state over in the order of its buffers, which no schedule may change. */
static void reserve_state (FkPlan *plan)
{
  const GPtrArray *stages = plan->applied->context.graph->stages;

  for (guint i = 0; i < stages->len; i++) {
    FkWordGrid *grid = fk_stage_as_word_grid (stages->pdata[i]);
    if (grid && grid->role == FK_BUFFER_STATE)
      fk_word_grid_reserve (grid, plan->buffers);
  }
}

/* Measures come last, so that they can read the state that an output's pass stores. */
static void prepend_measures (Prepender *self)
{
  for (const FkMeasure *measure = self->plan->controls->measures; measure; measure = measure->next)
    for (FkStage *level = &measure->results->stage; level; level = level->source)
      prepend_grid (self, fk_stage_as_word_grid (level));
}

/* Only an output that every frame writes can store state too. */
static const FkSink *join_state (const Prepender *self, const FkSink *sink)
{
  FkPass pass = { .slots[FK_SLOT_TABLES] = { self->draft->tables_buffer, 0 }, .n_slots = 1 };
  const FkLowering lowering = {
    .pass = &pass, .tables = self->draft->tables, .buffers = self->plan->buffers
  };

  return self->plan->n_outputs == 1 && !self->plan->general &&
          !fk_chain_get_traits (self->plan->chain, 0)->batching
      ? fk_sink_join_state (sink, &lowering)
      : sink;
}

/* Passes are made from the last to the first, since only its readers tell what part of scratch
 * memory is needed. */
static void add_passes (const FkDraft *draft)
{
  FkPlan *plan = draft->plan;
  const FkApplied *applied = plan->applied;
  const GPtrArray *stages = applied->context.graph->stages;
  const FkSink *sinks[FK_MAX_OUTPUTS] = { NULL };
  guint homes[FK_MAX_OUTPUTS] = { 0 }, count = join_outputs (applied, sinks, homes);
  Prepender prepender = { draft, plan };

  reserve_state (plan);
  prepend_measures (&prepender);
  sinks[0] = join_state (&prepender, sinks[0]);
  for (guint i = 0; i < count; i++)
    g_ptr_array_insert (plan->passes, (gint) i, make_pass (draft, sinks[i], FALSE));
  ((FkPass *) plan->passes->pdata[0])->works_in_place =
      applied->chain->is_elementwise || applied->chain->is_over;
  for (guint i = 0; i < applied->n_outputs; i++) {
    guint buffer = applied->n_inputs + i;
    get_buffer (plan, buffer)->is_streamed =
        is_streamed (plan->passes->pdata[homes[i]], sinks[homes[i]], buffer, FALSE);
  }

  for (guint i = stages->len; i-- > 0;)
    prepend_stage (&prepender, stages->pdata[i]);
  if (plan->passes->len == 1 && applied->n_inputs == 1 && applied->n_outputs == 1)
    get_buffer (plan, 0)->is_streamed = is_streamed (plan->passes->pdata[0], sinks[0], 0, TRUE);
}

FkDraft fk_draft_new (FkApplied *applied, FkBodyCache *cache)
{
  FkPlan *plan = g_new0 (FkPlan, 1);
  plan->applied = applied;
  plan->chain = applied->chain;
  plan->schedule = &applied->context.graph->schedule;
  plan->n_inputs = applied->n_inputs;
  plan->n_outputs = applied->n_outputs;
  plan->controls = &applied->context.controls;
  plan->buffers = g_array_new (FALSE, TRUE, sizeof (FkBuffer));
  g_array_set_clear_func (plan->buffers, clear_buffer);
  plan->passes = g_ptr_array_new_with_free_func ((GDestroyNotify) fk_pass_free);

  for (guint i = 0; i < plan->n_inputs; i++)
    add_frame (plan, FK_BUFFER_INPUT, &applied->inputs[i]);
  for (guint i = 0; i < plan->n_outputs; i++)
    add_frame (plan, FK_BUFFER_OUTPUT, &applied->outputs[i].result.shape);
  guint tables_buffer = plan->buffers->len;
  const FkBuffer empty = { .role = FK_BUFFER_TABLE, .n_planes = 1, .alignment = FK_WIDEST_ACCESS };
  g_array_append_val (plan->buffers, empty);
  if (plan->schedule->is_general) {
    plan->general = fk_general_new (applied->context.graph, plan->buffers);
    plan->general->variant = fk_applied_get_variant (applied);
  }

  const FkDraft draft = { plan, fk_tables_new (), tables_buffer,
    g_array_new (FALSE, FALSE, sizeof (Recipe)), cache, fk_trace_new () };
  add_passes (&draft);
  return draft;
}

void fk_plan_free (FkPlan *plan)
{
  g_clear_pointer (&plan->general, fk_general_free);
  g_array_unref (plan->buffers);
  g_ptr_array_unref (plan->passes);
  fk_applied_free (plan->applied);
  g_free (plan);
}

void fk_draft_clear (FkDraft *draft)
{
  g_clear_pointer (&draft->trace, fk_trace_free);
  g_clear_pointer (&draft->recipes, g_array_unref);
  g_clear_pointer (&draft->tables, fk_tables_free);
  g_clear_pointer (&draft->plan, fk_plan_free);
}
