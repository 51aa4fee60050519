/* A CPU's cell is wide enough for whole words, and tall enough for its rows to share their loads.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/cpu-cells.h"

#include <math.h>

#include "ir/byte-forms.h"
#include "ir/fixed-point.h"
#include "ir/integers.h"
#include "ir/reroll.h"
#include "ir/tables.h"
#include "plan/costs.h"

static gboolean suits_lane (double bytes)
{
  return bytes <= 2 || fmod (bytes, 4) == 0;
}

static guint widen (guint pixels, const FkSink *sink, const FkIr *edge)
{
  const FkWork *work = &sink->stage->work;

  /* Pixels of three bytes are stored nearly as fast one to a lane, by a quarter of the code. */
  if ((work->gathers || work->is_crossed) && pixels == 1 && sink->pixel_bytes == 3)
    return 1;
  /* Lanes of 16 bits store pairs of bytes. */
  if (work->is_linear && fk_ir_has_fixed_sums (edge))
    return fk_lcm (pixels, fmod (sink->pixel_bytes, 2) == 0 && work->pixel_bytes != 3 ? 1 : 2);
  /* A lane picks the bytes of such a sum from the pixels of one block. */
  if (work->is_linear && fk_ir_weighs_channels (edge))
    return pixels;
  /* Such a filter is rerolled, and a wider cell would only leave more columns to the edge body. */
  if (work->is_linear && work->reads > 1 && fk_ir_keeps_channels_apart (edge))
    return pixels;
  /* Three channels need four pixels to fill whole words, which a long filter would spill. */
  if (work->is_linear && work->reads > 1 && edge->length > FK_CPU_COSTLY_BLOCK &&
      fmod (sink->pixel_bytes, 3) == 0)
    return pixels;
  for (guint wider = pixels; wider <= 4 * pixels; wider *= 2)
    if ((!work->is_linear || suits_lane (wider * work->pixel_bytes)) &&
        suits_lane (wider * sink->pixel_bytes))
      return wider;
  return pixels;
}

/* Across a quarter turn a lane loads along its cell's columns, three words or more at once. Short
 * code takes a whole line of the cache, which would else be fetched again for the next cells. */
static guint count_turned_rows (guint pixels, const FkSink *sink, const FkIr *edge)
{
  guint rows = 1;
  while (rows < FK_CPU_MOST_TURNED_ROWS && rows * sink->stage->work.pixel_bytes < 12)
    rows *= 2;

  guint blocks = MAX (fk_lcm (pixels, rows) / sink->block[1], 1);
  while (2 * blocks <= FK_CPU_MOST_TURNED_BLOCKS &&
      2 * blocks * edge->length <= FK_CPU_LONGEST_TURNED_CELL &&
      sink->whole[1] % (2 * blocks) * FK_CPU_SCALAR_EDGE_SHARE <= sink->whole[1])
    blocks *= 2;
  return blocks * sink->block[1];
}

/* Returns: how many rows of planes @edge stores to */
static guint count_streams (const FkIr *edge)
{
  guint count = 0;

  for (const FkInstruction *in = edge->code, *last = in; in < edge->code + edge->length; in++) {
    if (in->op != FK_OP_STORE)
      continue;
    count += last->op != FK_OP_STORE || in->slot != last->slot || in->args[0] != last->args[0];
    last = in;
  }
  return count;
}

/* The rows of a cell share where a resize reads, and its weights. Those below the last cell are
 * computed pixel by pixel, so they must be few. */
static guint count_gathering_rows (guint pixels, const FkSink *sink, const FkIr *edge)
{
  guint blocks = pixels / sink->block[1];
  /* A general kernel has a copy of the body for each spread. */
  guint most = FK_CPU_MOST_GATHERING_ROWS >> sink->stage->graph->schedule.is_general;

  while (2 * blocks * sink->block[1] <= most &&
      2 * blocks * count_streams (edge) <= FK_CPU_MOST_STREAMS &&
      2 * blocks * edge->length <= FK_CPU_LONGEST_GATHERING_CELL &&
      sink->whole[1] % (2 * blocks) * FK_CPU_SCALAR_EDGE_SHARE <= sink->whole[1])
    blocks *= 2;
  return blocks * sink->block[1];
}

void fk_grow_cell_for_cpu (const FkSink *sink, const FkIr *edge, guint *width, guint *height)
{
  const FkWork *work = &sink->stage->work;

  /* Rows need no pattern to be regular, and costly ones gain little by sharing. */
  if (edge->length > FK_CPU_COSTLY_BLOCK)
    *height = sink->block[1];
  if (work->shares_rows && sink->whole[1] * sink->block[1] >= 8 * FK_CPU_SHARING_ROWS)
    *height = fk_lcm (*height, work->is_linear ? FK_CPU_SHARING_ROWS : FK_CPU_SHARING_ROWS / 2);
  if (work->is_linear && work->cell[FK_AXIS_Y])
    *height = fk_lcm (*height, work->cell[FK_AXIS_Y]);
  if (work->gathers && !work->leaves_rows && edge->length <= FK_CPU_COSTLY_BLOCK)
    *height = count_gathering_rows (*height, sink, edge);
  if (work->is_crossed)
    *height = count_turned_rows (*height, sink, edge);
  *width = widen (*width, sink, edge);
}

static gboolean is_sample (const FkInstruction *in)
{
  return in->op == FK_OP_LOAD && in->slot != FK_SLOT_TABLES;
}

/* A choice between two loads is what rerolling makes of channels that change places. */
static gboolean has_plain_loads (const FkIr *ir)
{
  g_autofree gint32 *slopes = fk_ir_find_slopes (ir);

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++) {
    if (is_sample (in) && (slopes[in->args[0]] != 0 || slopes[in->args[1]] != in->bytes))
      return FALSE;
    if (in->op == FK_OP_SELECT && is_sample (&ir->code[in->args[1]]) &&
        is_sample (&ir->code[in->args[2]]) && ir->facts[in->args[0]].rate == FK_RATE_COLUMN)
      return FALSE;
  }
  return TRUE;
}

gboolean fk_pass_loads_rows_as_they_lie (const FkPass *pass)
{
  g_autoptr (FkIr) split = fk_ir_split_accesses (pass->fast.ir ?: pass->edge.ir);
  guint32 stored = fk_ir_list_slots (split, FK_OP_STORE);

  for (guint slot = 0; slot < pass->n_slots; slot++) {
    if (!(stored >> slot & 1))
      continue;
    guint copies = fk_ir_count_copies (split, slot);
    g_autoptr (FkIr) rerolled = copies ? fk_ir_reroll (split, pass, 1u << slot, copies) : NULL;
    if (!rerolled || !has_plain_loads (rerolled))
      return FALSE;
  }
  return TRUE;
}
