/* Turns a chain's stages into passes over numbered buffers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/plan.h"

#include "ir/eval.h"
#include "ir/integers.h"
#include "ops/live.h"
#include "plan/apply.h"
#include "plan/cells.h"
#include "plan/lower.h"
#include "stage/scratch.h"

/* What it takes to apply the chain again. */
struct FkLiveState {
  FkChain *chain;
  FkShape input, wish;
  FkContext context; /* Of its own pointers, only the lives are kept. */
};

static void clear_buffer (gpointer data)
{
  FkBuffer *buffer = data;
  g_clear_pointer (&buffer->content, g_bytes_unref);
}

static void add_frame (FkPlan *plan, FkBufferRole role, const FkShape *shape)
{
  FkBuffer buffer = { .role = role, .alignment = FK_WIDEST_ACCESS };

  buffer.n_planes = fk_shape_get_planes (shape, buffer.planes);
  /* A tensor's rows have no padding. */
  if (shape->layout != FK_LAYOUT_VIDEO)
    buffer.alignment = fk_alignment_of (buffer.planes[0].row_bytes, FK_WIDEST_ACCESS);
  g_array_append_val (plan->buffers, buffer);
}

static FkBuffer *get_buffer (FkPlan *plan, guint index)
{
  return &g_array_index (plan->buffers, FkBuffer, index);
}

/* Returns: whether all of a row's bytes that @pass reads or writes in @buffer go in whole words,
 * and in the one row that a block has there */
static gboolean is_streamed (const FkPass *pass, const FkSink *sink, guint buffer)
{
  const FkWork *work = &sink->stage->work;
  const FkBody *body = pass->fast.ir ? &pass->fast : &pass->edge;

  if (buffer != sink->buffer &&
      (!work->is_linear || work->reads > 1 || work->period[FK_AXIS_Y] > 1))
    return FALSE;
  for (guint i = 0; i < pass->n_slots; i++)
    if (pass->slots[i].buffer == buffer && body->alignment[i] > 0 && body->alignment[i] < 4)
      return FALSE;
  return TRUE;
}

/* Passes are made from the last to the first, since only its readers tell what part of scratch
 * memory is needed. */
static void add_passes (
    FkPlan *plan, const FkContext *context, FkTables *tables, guint tables_buffer)
{
  const GPtrArray *stages = context->graph->stages;
  FkPass *last = fk_pass_new (context->sink, plan->buffers, tables, tables_buffer);

  g_ptr_array_add (plan->passes, last);
  for (guint i = stages->len; i-- > 0;) {
    const FkSink *sink = fk_sink_new_scratch (stages->pdata[i]);
    if (sink)
      g_ptr_array_insert (
          plan->passes, 0, fk_pass_new (sink, plan->buffers, tables, tables_buffer));
  }

  get_buffer (plan, context->output_buffer)->is_streamed =
      is_streamed (last, context->sink, context->output_buffer);
  get_buffer (plan, context->input_buffer)->is_streamed =
      plan->passes->len == 1 && is_streamed (last, context->sink, context->input_buffer);
}

static gboolean uses_clock (const FkIr *ir)
{
  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++)
    if (in->op == FK_OP_PARAM && in->imm < FK_FIRST_LIVE_WORD)
      return TRUE;
  return FALSE;
}

static void add_setup_passes (FkPlan *plan, FkTables *tables, guint tables_buffer)
{
  GPtrArray *passes = fk_tables_steal_passes (tables);

  plan->n_setup_passes = passes->len;
  for (guint i = 0; i < passes->len; i++) {
    FkPass *pass = passes->pdata[i];
    pass->slots[FK_SLOT_TABLES] = (FkSlot){ tables_buffer, 0 };
    pass->n_slots = 1;
    fk_pass_choose_threads (pass, &(FkSchedule){ 0 });
    plan->setup_uses_clock |= uses_clock (pass->edge.ir);
  }
  g_ptr_array_extend_and_steal (passes, plan->passes);
  plan->passes = passes;
}

/* A filter that is repeated is compiled once. */
static void share_kernels (FkPlan *plan)
{
  g_autoptr (GHashTable) firsts = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint i = 0; plan->passes->len > 1 && i < plan->passes->len; i++) {
    FkPass *pass = plan->passes->pdata[i];
    g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
    fk_pass_hash (pass, checksum);
    const FkPass *first = g_hash_table_lookup (firsts, g_checksum_get_string (checksum));
    pass->kernel = first ? first->kernel : i;
    if (!first)
      g_hash_table_insert (firsts, g_strdup (g_checksum_get_string (checksum)), pass);
  }
}

static void keep_live_state (FkPlan *plan, const FkChain *chain, const FkContext *context)
{
  struct FkLiveState *live = g_new (struct FkLiveState, 1);

  *live = (struct FkLiveState){ fk_chain_ref ((FkChain *) chain), *context->input, *context->wish,
    *context };
  live->context.input = &live->input;
  live->context.wish = &live->wish;
  g_array_ref (live->context.lives);
  plan->live = live;
  plan->has_lives = TRUE;
}

FkPlan *fk_plan_new (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *wishes, guint n_outputs, const FkSchedule *schedule, GError **error)
{
  g_autoptr (FkContext) context =
      fk_chain_apply (chain, inputs, n_inputs, wishes, n_outputs, schedule, error);
  if (!context)
    return NULL;

  FkPlan *plan = g_new0 (FkPlan, 1);
  plan->buffers = g_array_new (FALSE, TRUE, sizeof (FkBuffer));
  g_array_set_clear_func (plan->buffers, clear_buffer);
  plan->passes = g_ptr_array_new_with_free_func ((GDestroyNotify) fk_pass_free);
  plan->results = g_array_new (FALSE, FALSE, sizeof (FkResult));
  g_array_append_val (plan->results, context->result);
  g_ptr_array_add (context->warnings, NULL);
  plan->warnings = g_strdupv ((GStrv) context->warnings->pdata);

  add_frame (plan, FK_BUFFER_INPUT, inputs);
  add_frame (plan, FK_BUFFER_OUTPUT, &context->result.shape);
  guint tables_buffer = plan->buffers->len;
  const FkBuffer empty = { .role = FK_BUFFER_TABLE, .n_planes = 1, .alignment = FK_WIDEST_ACCESS };
  g_array_append_val (plan->buffers, empty);

  g_autoptr (FkTables) tables = fk_tables_new ();
  add_passes (plan, context, tables, tables_buffer);
  add_setup_passes (plan, tables, tables_buffer);
  share_kernels (plan);
  if (context->lives->len > 0)
    keep_live_state (plan, chain, context);
  get_buffer (plan, tables_buffer)->planes[0] = (FkPlaneSize){ fk_tables_get_bytes (tables), 1 };
  get_buffer (plan, tables_buffer)->content = fk_tables_copy_content (tables);
  return plan;
}

void fk_plan_free (FkPlan *plan)
{
  g_array_unref (plan->buffers);
  g_ptr_array_unref (plan->passes);
  g_array_unref (plan->results);
  g_strfreev (plan->warnings);
  if (plan->live) {
    fk_chain_unref (plan->live->chain);
    g_array_unref (plan->live->context.lives);
    g_free (plan->live);
  }
  g_free (plan);
}

gboolean fk_plan_set_params (
    FkPlan *plan, const FkParams *params, FkArguments *arguments, GError **error)
{
  const struct FkLiveState *live = plan->live;
  guint32 words[FK_MAX_VALUES] = { 0 };
  FkResult moved;

  if (!live)
    return TRUE;
  if (!fk_lives_fill (live->context.lives, params, words, error))
    return FALSE;
  memcpy (arguments->values, words, sizeof words);

  if (live->context.has_live_geometry &&
      fk_chain_reapply (live->chain, &live->context, params, &moved)) {
    FkResult *result = &g_array_index (plan->results, FkResult, 0);
    result->is_projective = moved.is_projective;
    memcpy (result->to_source, moved.to_source, sizeof moved.to_source);
  }
  return TRUE;
}

void fk_plan_set_clock (guint64 frame_number, double time_seconds, FkArguments *arguments)
{
  arguments->values[FK_WORD_FRAME_NUMBER] = fk_as_bits ((float) frame_number);
  arguments->values[FK_WORD_TIME] = fk_as_bits ((float) time_seconds);
}
