/* Turns a chain's stages into passes over numbered buffers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/plan.h"

#include "ir/integers.h"
#include "plan/apply.h"
#include "plan/lower.h"
#include "stage/scratch.h"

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
  g_free (plan);
}
