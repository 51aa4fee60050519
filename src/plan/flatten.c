/* Rerolls the code of one pixel into that of one sample, and copies that for each block.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/flatten.h"

#include "ir/reroll.h"
#include "stage/sizes.h"

#define CHANNELS 3 /* Pixels of two or four channels fill whole words as they are. */

typedef struct {
  FkSink sink;
  FkStage stage; /* A copy whose work is that of one sample. */
  const FkSink *whole;
} FlatSink;

/* A row is the grid's y, times a scale, plus an offset. The rows of a cell then know of each other.
 */
typedef struct {
  FkSpan span;
  gint32 scale, offset;
} Rows;

static Rows get_all_rows (const FkSink *whole)
{
  return (Rows){ { 0, (gint32) whole->blocks[1] - 1 }, 1, 0 };
}

/* Returns: (nullable): the body of one sample */
static FkIr *lower_sample (const FkSink *whole, FkLowering lowering, Rows rows)
{
  FkSpan spans[] = { { 0, (gint32) whole->blocks[0] - 1 }, rows.span,
    { 0, (gint32) whole->items - 1 } };
  g_autoptr (GHashTable) samples = fk_lowering_new_samples ();
  FkPoint point;

  if (lowering.record)
    fk_stage_get_spans (whole->stage, FK_GROUP_MAIN, spans);
  lowering.guards = NULL;
  lowering.b = fk_builder_new (spans);
  lowering.samples = samples;
  fk_builder_set_origin (lowering.b, whole->origin);
  for (FkAxis axis = 0; axis < FK_N_AXES; axis++)
    point.at[axis] = fk_ir_coord (lowering.b, axis);
  point.at[FK_AXIS_Y] = fk_ir_affine (lowering.b, point.at[FK_AXIS_Y], rows.scale, rows.offset);
  whole->store (&lowering, whole, point);

  g_autoptr (FkIr) pixel = fk_builder_finish (lowering.b);
  guint slot = fk_lowering_get_slot (&lowering, whole->buffer, 0);
  if (fk_ir_count_copies (pixel, slot) != CHANNELS || !fk_ir_keeps_channels_apart (pixel))
    return NULL;
  g_autoptr (FkIr) sample = fk_ir_reroll (pixel, lowering.pass, 1u << slot, CHANNELS);
  for (FkValue v = 1; sample && v < sample->length; v++) {
    /* This is how it chooses between channels that differ. */
    if (sample->code[v].op == FK_OP_IEQ && sample->facts[v].rate & FK_RATE_COLUMN)
      return NULL;
  }
  return g_steal_pointer (&sample);
}

static void store_sample (FkLowering *lowering, const FkSink *sink, FkPoint point)
{
  const FkSink *whole = ((const FlatSink *) sink)->whole;
  const FkFacts row = *fk_builder_get_facts (lowering->b, point.at[FK_AXIS_Y]);
  const FkFacts *cell = fk_builder_get_facts (lowering->b, row.base);
  g_autoptr (FkIr) ir = NULL;

  if (row.scale > 1 && !lowering->record) {
    const Rows rows = { { (gint32) cell->low, (gint32) cell->high }, row.scale, row.offset };
    ir = lower_sample (whole, *lowering, rows);
  }
  if (ir)
    point.at[FK_AXIS_Y] = row.base;
  else
    ir = lower_sample (whole, *lowering, get_all_rows (whole));

  g_autofree FkValue *map = g_new0 (FkValue, ir->length);

  for (FkValue v = 1; v < ir->length; v++) {
    map[v] = ir->code[v].op == FK_OP_COORD ? point.at[ir->code[v].imm]
                                           : fk_ir_copy (lowering->b, ir, v, map);
  }
}

const FkSink *fk_sink_flatten (const FkSink *sink, const FkLowering *lowering)
{
  const FkWork *work = &sink->stage->work;
  if (!work->is_linear || work->reads == 1 || work->shares_rows || work->cell[FK_AXIS_Y] ||
      work->period[FK_AXIS_X] > 1 || sink->stage->picture.channels != CHANNELS ||
      sink->stage->picture.space != FK_SPACE_CHANNELS)
    return NULL;

  for (gboolean prefers_loops = FALSE; prefers_loops <= TRUE; prefers_loops++) {
    FkLowering trial = *lowering;
    trial.prefers_loops = prefers_loops;
    g_autoptr (FkIr) ir = lower_sample (sink, trial, get_all_rows (sink));
    if (!ir)
      return NULL;
  }

  FlatSink *self = fk_graph_alloc (sink->stage->graph, sizeof *self);
  *self = (FlatSink){ *sink, *sink->stage, sink };
  self->stage.work.pixel_bytes /= CHANNELS;
  self->sink.stage = &self->stage;
  self->sink.blocks[FK_AXIS_X] *= CHANNELS;
  self->sink.whole[FK_AXIS_X] *= CHANNELS;
  self->sink.extents[FK_AXIS_X][0].times *= CHANNELS;
  self->sink.pixel_bytes /= CHANNELS;
  self->sink.store = store_sample;
  return &self->sink;
}
