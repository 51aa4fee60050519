/* Lowers a sink to the two bodies of a pass, and optimises them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/lower.h"

#include "ir/integers.h"
#include "ir/optimise.h"
#include "plan/cells.h"
#include "plan/cpu-cells.h"
#include "plan/flatten.h"

/* The instructions in a row that a table lookup is worth. */
#define TABLE_COST_ON_CPU 10
#define TABLE_COST_ON_GPU 12

#define LONG_BODY 500 /* In instructions. */

/* A longer edge body on the CPU takes more time to compile than it will ever take to run. */
#define MAX_UNROLLED_EDGE 100

/* As lowered. Only one vast expression is longer, and each time that it is built takes seconds. */
#define LONGEST_IN_CELLS 36000
#define LONGEST_OPTIMISED 300000

typedef struct {
  const FkSink *sink;
  const FkSchedule *schedule;
  FkLowering lowering;
  gboolean is_plain;
} Lowerer;

static FkIr *lower_cells (Lowerer *self, const guint cell[2], FkSpan columns, guint rows)
{
  const FkSpan spans[] = { columns, { 0, (gint32) rows - 1 },
    { 0, (gint32) self->lowering.pass->items - 1 } };
  g_autoptr (GHashTable) samples = fk_lowering_new_samples ();
  FkBuilder *b = fk_builder_new (spans);

  fk_builder_set_origin (b, self->sink->origin);
  self->lowering.b = b;
  self->lowering.samples = samples;
  for (guint i = 0; i < cell[0] * cell[1]; i++) {
    const guint within[] = { i % cell[0], i / cell[0] };
    FkPoint block = { .at[FK_AXIS_ITEM] = fk_ir_coord (b, FK_AXIS_ITEM) };
    for (FkAxis axis = 0; axis < 2; axis++)
      block.at[axis] =
          fk_ir_affine (b, fk_ir_coord (b, axis), (gint32) cell[axis], (gint32) within[axis]);
    self->sink->store (&self->lowering, self->sink, block);
  }
  return fk_builder_finish (b);
}

static void replace (FkIr **ir, FkIr *better)
{
  fk_ir_free (*ir);
  *ir = better;
}

/* Accesses of 4 or 8 bytes are nearly as fast as those of 16, and let the fast body serve a frame
 * whose rows are padded only to whole words, as GStreamer's are by default. */
static guint choose_alignment (const FkBuffer *buffer, gsize row_bytes)
{
  gboolean is_frame = buffer->role == FK_BUFFER_INPUT || buffer->role == FK_BUFFER_OUTPUT;
  return is_frame ? fk_alignment_of ((row_bytes + 3) / 4 * 4, buffer->alignment)
                  : buffer->alignment;
}

/* On a GPU the edge body serves unaligned frames, so only its tables' accesses are widened. */
static void widen (const Lowerer *self, FkIr **ir, gboolean is_edge)
{
  FkPass *pass = self->lowering.pass;
  FkSlotLimits limits[FK_MAX_SLOTS] = { 0 };
  guint n_slots =
      is_edge && self->schedule->target == FK_TARGET_GPU ? FK_SLOT_TABLES + 1 : pass->n_slots;

  for (guint i = 0; i < n_slots; i++) {
    const FkBuffer *buffer =
        &g_array_index (self->lowering.buffers, FkBuffer, pass->slots[i].buffer);
    limits[i].row_bytes = buffer->planes[pass->slots[i].plane].row_bytes;
    if (self->schedule->target == FK_TARGET_GPU)
      limits[i].alignment = choose_alignment (buffer, limits[i].row_bytes);
    else if (i != FK_SLOT_TABLES)
      pass->slots[i].row_bytes = (guint) limits[i].row_bytes;
  }
  limits[FK_SLOT_TABLES].row_bytes = fk_tables_get_bytes (self->lowering.tables);
  replace (ir, fk_ir_widen (*ir, limits));

  FkIr *realigned = fk_ir_realign (*ir, limits);
  if (realigned)
    replace (ir, realigned);
}

static void optimise (const Lowerer *self, FkIr **ir, gboolean is_edge)
{
  guint least_cost =
      self->schedule->target == FK_TARGET_GPU ? TABLE_COST_ON_GPU : TABLE_COST_ON_CPU;

  FkIr *fused = self->schedule->target == FK_TARGET_GPU ? fk_ir_fuse_loops (*ir) : NULL;
  if (fused)
    replace (ir, fused);
  if (self->schedule->target == FK_TARGET_CPU && !is_edge && self->sink->stage->work.reads > 1)
    replace (ir, fk_ir_defer_offsets (*ir));
  if (self->schedule->tables != FK_CHOICE_NEVER) {
    replace (ir,
        fk_ir_tabulate (*ir, self->lowering.tables,
            self->schedule->tables == FK_CHOICE_ALWAYS ? 1 : least_cost));
  }
  widen (self, ir, is_edge);

  FkIr *paired = self->schedule->target == FK_TARGET_GPU ? fk_ir_pair (*ir) : NULL;
  if (paired)
    replace (ir, paired);
}

/* Takes @ir. */
static FkBody place (FkIr *ir)
{
  replace (&ir, fk_ir_place (ir));
  FkBody body = { ir };

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++)
    body.alignment[in->slot] = MAX (body.alignment[in->slot], in->bytes);
  return body;
}

/* Returns: its length before it was optimised */
static guint lower_edge_body (Lowerer *self, FkPass *pass)
{
  static const guint one_block[] = { 1, 1 };
  FkIr *ir = lower_cells (self, one_block, (FkSpan){ 0, (gint32) pass->width - 1 }, pass->height);
  guint length = ir->length;

  if (!self->is_plain && length <= LONGEST_OPTIMISED)
    optimise (self, &ir, TRUE);
  fk_ir_free (pass->edge.ir);
  pass->edge = place (ir);
  return length;
}

static FkIr *lower_with_margin (Lowerer *self, const guint cell[2], const FkIr *ir, gint32 margin)
{
  FkSpan columns = { ir->spans[FK_AXIS_X].first + margin, ir->spans[FK_AXIS_X].last - margin };
  return lower_cells (self, cell, columns, (guint) ir->spans[FK_AXIS_Y].last + 1);
}

/* Where a position comes from a table, a division or a loop, only lowering tells whether a margin
 * makes its clamps idle. A filter's taps then share one column. */
static void try_margins (Lowerer *self, const guint cell[2], FkIr **ir)
{
  gint32 width = (*ir)->spans[FK_AXIS_X].last - (*ir)->spans[FK_AXIS_X].first;
  gint32 widest = MAX (width / 64, MIN (width / 8, 8));
  guint gathered = fk_ir_count_loads (*ir).gathered;
  if (gathered == 0 || widest == 0 || (*ir)->length > fk_schedule_get_longest_body (self->schedule))
    return;

  g_autoptr (FkIr) best = lower_with_margin (self, cell, *ir, widest);
  guint fewest = fk_ir_count_loads (best).gathered;
  if (fewest >= gathered)
    return;
  for (gint32 margin = 1; margin < widest; margin *= 2) {
    g_autoptr (FkIr) trial = lower_with_margin (self, cell, *ir, margin);
    if (fk_ir_count_loads (trial).gathered <= fewest) {
      replace (&best, g_steal_pointer (&trial));
      break;
    }
  }
  replace (ir, g_steal_pointer (&best));
}

static void keep_to_interior (Lowerer *self, const guint cell[2], FkIr **ir)
{
  FkSpan columns = (*ir)->spans[FK_AXIS_X], interior = fk_ir_find_interior (*ir);

  if (interior.first != columns.first || interior.last != columns.last)
    replace (ir, lower_cells (self, cell, interior, (guint) (*ir)->spans[FK_AXIS_Y].last + 1));
}

/* A GPU's threads pay little for a clamp, and much for a second path through a row. But a filter's
 * border splits its loads, and hides which chroma neighbours have in common. */
static void keep_filters_to_interior (Lowerer *self, const guint cell[2], FkIr **ir)
{
  const FkWork *work = &self->sink->stage->work;

  if (work->steps_evenly ||
      (work->is_linear &&
          (work->cell[FK_AXIS_X] > 0 || (work->shares_rows && (*ir)->length >= LONG_BODY))))
    keep_to_interior (self, cell, ir);
}

static void lower_fast_body (Lowerer *self, FkPass *pass)
{
  const guint cell[] = { pass->cell_width, pass->cell_height };
  guint rows = self->sink->whole[1] / cell[1];
  FkSpan columns = { 0, (gint32) (self->sink->whole[0] / cell[0]) - 1 };

  g_clear_pointer (&pass->fast.ir, fk_ir_free);
  pass->first_cell_x = pass->end_cell_x = pass->end_cell_y = 0;
  if (rows == 0 || columns.last < 0)
    return;

  FkIr *ir = lower_cells (self, cell, columns, rows);

  if (self->schedule->target == FK_TARGET_CPU) {
    keep_to_interior (self, cell, &ir);
    try_margins (self, cell, &ir);
  } else {
    keep_filters_to_interior (self, cell, &ir);
  }

  FkSpan interior = ir->spans[FK_AXIS_X];
  optimise (self, &ir, FALSE);
  pass->fast = place (ir);
  if (cell[0] * cell[1] == 1 && pass->fast.ir->length >= pass->edge.ir->length &&
      interior.last + 1 - interior.first == (gint32) pass->width) {
    g_clear_pointer (&pass->fast.ir, fk_ir_free);
    return;
  }
  pass->first_cell_x = (guint) interior.first;
  pass->end_cell_x = (guint) interior.last + 1;
  pass->end_cell_y = rows;
}

static gboolean may_be_fused (const Lowerer *self)
{
  const FkPass *pass = self->lowering.pass;

  for (guint s = 0; self->schedule->tiles != FK_CHOICE_NEVER && s < pass->n_slots; s++)
    if (g_array_index (self->lowering.buffers, FkBuffer, pass->slots[s].buffer).role ==
        FK_BUFFER_SCRATCH)
      return TRUE;
  return FALSE;
}

static void lower_bodies (Lowerer *self, FkPass *pass)
{
  pass->n_slots = 1;
  pass->cell_width = pass->cell_height = 1;
  guint length = lower_edge_body (self, pass);
  if (self->lowering.scratch_pixel_bytes > 0)
    self->sink->stage->work.pixel_bytes = self->lowering.scratch_pixel_bytes;
  if (length <= LONGEST_IN_CELLS && !self->is_plain) {
    fk_pass_choose_cell (pass, self->sink, self->schedule);
    lower_fast_body (self, pass);
  }
}

FkPass *fk_pass_new (
    const FkSink *sink, GArray *buffers, FkTables *tables, guint tables_buffer, gboolean is_plain)
{
  FkPass *pass = g_new0 (FkPass, 1);
  Lowerer self = { sink, &sink->stage->graph->schedule,
    { .pass = pass, .tables = tables, .buffers = buffers }, is_plain };

  pass->slots[FK_SLOT_TABLES] = (FkSlot){ tables_buffer, 0 };
  pass->n_slots = 1;
  if (self.schedule->target == FK_TARGET_GPU && !is_plain && sink->is_scratch)
    sink = self.sink = fk_sink_flatten (sink, &self.lowering) ?: sink;
  pass->width = sink->blocks[0];
  pass->height = sink->blocks[1];
  pass->items = sink->items;
  pass->target = sink->buffer;

  lower_bodies (&self, pass);
  if (self.lowering.has_filter && !is_plain && !fk_pass_loads_rows_as_they_lie (pass)) {
    self.lowering.keeps_filters = TRUE;
    sink->stage->work.shares_rows = FALSE;
    sink->stage->work.cell[FK_AXIS_Y] = 0;
    lower_bodies (&self, pass);
  }
  guint longest = fk_schedule_get_longest_body (self.schedule);
  while (pass->fast.ir && pass->fast.ir->length > longest && fk_pass_halve_cell (pass))
    lower_fast_body (&self, pass);
  gboolean is_cpu = self.schedule->target == FK_TARGET_CPU;
  if (pass->fast.ir && pass->edge.ir->length > MAX_UNROLLED_EDGE && sink->stage->work.reads > 4 &&
      ((is_cpu && !fk_pass_has_rare_edge (pass)) || may_be_fused (&self))) {
    self.lowering.prefers_loops = self.schedule->loops != FK_CHOICE_NEVER;
    lower_edge_body (&self, pass);
  }
  fk_pass_choose_threads (pass, sink->stage->work.leaves_rows, self.schedule);
  return pass;
}
