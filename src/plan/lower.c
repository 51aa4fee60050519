/* Lowers a sink to the two bodies of a pass.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/lower.h"

#include "ir/fingerprint.h"
#include "ir/optimise.h"
#include "ir/quads.h"
#include "plan/cells.h"
#include "plan/costs.h"
#include "plan/cpu-cells.h"
#include "plan/flatten.h"
#include "plan/general.h"
#include "plan/optimise.h"
#include "stage/byte-products.h"
#include "stage/decisions.h"
#include "stage/sizes.h"

typedef struct {
  const FkSink *sink;
  const FkSchedule *schedule;
  FkLowering lowering;
  gboolean is_plain;
  FkGeneralPass *general;
  FkTrace *trace;
  FkBodyCache *cache;
  guint64 edge_key;  /* This stands for the pass in the cache. */
  FkCachedBody made; /* The cache is to get this with the fast body. */
} Lowerer;

/* Luma and chroma of one stage may each have a pass, and differ in their grids. */
static guint get_part (const Lowerer *self)
{
  return self->sink->block[FK_AXIS_X] +
      2 * (self->sink->group + FK_N_GROUPS * self->sink->is_scratch);
}

static guint decide (const Lowerer *self, FkDecisionKind kind, guint by_rule)
{
  return fk_stage_decide (self->sink->stage, kind, get_part (self), by_rule);
}

static gboolean has_decided_cell (const Lowerer *self)
{
  return fk_stage_is_overruled (self->sink->stage, FK_DECISION_CELL_WIDTH, get_part (self)) ||
      fk_stage_is_overruled (self->sink->stage, FK_DECISION_CELL_HEIGHT, get_part (self));
}

static void decide_cell (const Lowerer *self, FkPass *pass)
{
  pass->cell_height = decide (self, FK_DECISION_CELL_HEIGHT, pass->cell_height);
  pass->cell_width = decide (self, FK_DECISION_CELL_WIDTH, pass->cell_width);
}

static void follow_loads (const Lowerer *self, const FkBuilder *b, FkReach **reach)
{
  const FkLowering *lowering = &self->lowering;
  const GArray *guards = lowering->guards;
  guint32 slots = 0;

  for (guint s = 0; s < lowering->pass->n_slots; s++) {
    guint buffer = lowering->pass->slots[s].buffer;
    slots |=
        (guint32) (g_array_index (lowering->buffers, FkBuffer, buffer).role == FK_BUFFER_SCRATCH)
        << s;
  }
  g_clear_pointer (reach, fk_reach_free);
  *reach = fk_reach_new (fk_builder_peek (b), slots,
      guards ? (const FkGuard *) (gpointer) guards->data : NULL, guards ? guards->len : 0);
}

static FkIr *lower_cells (Lowerer *self, const guint cell[2], FkSpan columns, guint rows)
{
  const FkSpan spans[] = { columns, { 0, (gint32) rows - 1 },
    { 0, (gint32) self->lowering.pass->items - 1 } };
  g_autoptr (GHashTable) samples = fk_lowering_new_samples ();
  FkBuilder *b = fk_builder_new (spans);

  fk_builder_set_origin (b, self->sink->origin);
  self->lowering.b = b;
  self->lowering.samples = samples;
  g_autoptr (GArray) guards = g_array_new (FALSE, FALSE, sizeof (FkGuard));
  self->lowering.guards = self->general && self->lowering.has_whole_blocks ? guards : NULL;
  for (guint i = 0; i < cell[0] * cell[1]; i++) {
    const guint within[] = { i % cell[0], i / cell[0] };
    FkPoint block = { .at[FK_AXIS_ITEM] = fk_ir_coord (b, FK_AXIS_ITEM) };
    for (FkAxis axis = 0; axis < 2; axis++)
      block.at[axis] =
          fk_ir_affine (b, fk_ir_coord (b, axis), (gint32) cell[axis], (gint32) within[axis]);
    self->sink->store (&self->lowering, self->sink, block);
  }
  if (self->general)
    follow_loads (self, b, self->lowering.guards ? &self->general->fast : &self->general->edge);
  self->lowering.guards = NULL;
  if (self->schedule->decisions)
    self->schedule->decisions->n_lowered += fk_builder_peek (b)->length;
  return fk_builder_finish (b);
}

static void replace (FkIr **ir, FkIr *better)
{
  fk_ir_free (*ir);
  *ir = better;
}

/* Two passes whose edge bodies are lowered alike, over like buffers, have the same bodies. */
static guint64 make_edge_key (const Lowerer *self, const FkIr *lowered)
{
  const FkPass *pass = self->lowering.pass;
  const guint traits[] = { self->sink->stage->origin.number, self->sink->whole[FK_AXIS_X],
    self->sink->whole[FK_AXIS_Y], self->lowering.keeps_filters, self->is_plain };
  guint64 key = fk_fingerprint_add_ir (0, lowered);

  for (guint i = 0; i < G_N_ELEMENTS (traits); i++)
    key = fk_fingerprint_add (key, traits[i]);
  for (guint s = FK_SLOT_TABLES + 1; s < pass->n_slots; s++) {
    const FkBuffer *buffer =
        &g_array_index (self->lowering.buffers, FkBuffer, pass->slots[s].buffer);
    key = fk_fingerprint_add (
        key, buffer->planes[pass->slots[s].plane].row_bytes << 8 | buffer->role);
  }
  return key;
}

static gboolean find_cached (const Lowerer *self, guint64 key, FkCachedBody *entry)
{
  return self->cache && self->schedule->decisions && fk_body_cache_find (self->cache, key, entry);
}

/* Returns: its length before it was optimised */
static guint lower_edge_body (Lowerer *self, FkPass *pass)
{
  static const guint one_block[] = { 1, 1 };
  guint width = self->general ? FK_GENERAL_BLOCKS : pass->width;

  self->lowering.has_whole_blocks = FALSE;
  FkIr *ir = lower_cells (self, one_block, (FkSpan){ 0, (gint32) width - 1 },
      self->general ? FK_GENERAL_BLOCKS : pass->height);
  guint length = ir->length;
  FkCachedBody entry = { 0 };

  self->edge_key = self->cache ? make_edge_key (self, ir) : 0;
  if (find_cached (self, self->edge_key, &entry)) {
    fk_ir_free (ir);
  } else {
    entry.body = fk_optimise_body (ir, self->sink, &self->lowering, self->trace, TRUE,
        self->is_plain || length > FK_LONGEST_OPTIMISED);
    if (self->cache)
      fk_body_cache_add (self->cache, self->edge_key, &entry);
  }
  fk_ir_free (pass->edge.ir);
  pass->edge = entry.body;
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
  if (gathered == 0 || widest == 0 ||
      (*ir)->length > fk_graph_get_longest_body (self->sink->stage->graph))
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

static void keep_to_columns (Lowerer *self, const guint cell[2], FkSpan columns, FkIr **ir)
{
  if (columns.first != (*ir)->spans[FK_AXIS_X].first ||
      columns.last != (*ir)->spans[FK_AXIS_X].last)
    replace (ir, lower_cells (self, cell, columns, (guint) (*ir)->spans[FK_AXIS_Y].last + 1));
}

/* Guards take the place of margins, and only a frame's size says which cells are left. */
static void lower_general_fast_body (Lowerer *self, FkPass *pass, const guint cell[2])
{
  FkIr *ir = lower_cells (self, cell, (FkSpan){ 0, (gint32) (FK_GENERAL_BLOCKS / cell[0]) - 1 },
      FK_GENERAL_BLOCKS / cell[1]);

  pass->fast = fk_optimise_body (ir, self->sink, &self->lowering, self->trace, FALSE, FALSE);
  pass->end_cell_x = pass->width / cell[0];
  pass->end_cell_y = pass->height / cell[1];
  if (cell[0] * cell[1] == 1 && pass->fast.ir->length == pass->edge.ir->length &&
      !fk_reach_has_guards (self->general->fast)) {
    g_clear_pointer (&pass->fast.ir, fk_ir_free);
    pass->end_cell_x = pass->end_cell_y = 0;
  }
}

/* A GPU's threads pay little for a clamp, and much for a second path through a row. But a filter's
 * border splits its loads, and hides which chroma neighbours have in common. Behind a pad's clamps,
 * no two pixels of a cell would share a load. */
static gboolean needs_margins_on_gpu (
    const FkWork *work, const guint cell[2], const FkIr *ir, gint32 left_out)
{
  FkLoadCount loads = fk_ir_count_loads (ir);

  if (work->steps_evenly || !work->is_linear)
    return work->steps_evenly;
  /* A clamped column also hides which chroma or which colour of a mosaic it has. */
  if (ir->length >= FK_GPU_LONG_COLOUR_BODY && work->period[FK_AXIS_X] > 1 &&
      left_out <= FK_SMALL_EDGE_SHARE * (ir->spans[FK_AXIS_X].last - ir->spans[FK_AXIS_X].first))
    return TRUE;
  return work->cell[FK_AXIS_X] > 0 || (work->shares_rows && ir->length >= FK_LONG_BODY) ||
      (loads.regular == 0 && loads.gathered > 0 && cell[FK_AXIS_X] > 1 &&
          left_out <=
              FK_GPU_MOST_BORDER_SHARE * (ir->spans[FK_AXIS_X].last - ir->spans[FK_AXIS_X].first));
}

static void try_margins_on_gpu (Lowerer *self, const guint cell[2], FkIr **ir)
{
  FkSpan all = (*ir)->spans[FK_AXIS_X], interior = fk_ir_find_interior (*ir);
  gint32 left_out = all.last - all.first - (interior.last - interior.first);

  if (left_out <= 0)
    return;
  self->made.could_have_margins = TRUE;
  self->made.has_margins_by_rule =
      needs_margins_on_gpu (&self->sink->stage->work, cell, *ir, left_out);
  if (decide (self, FK_DECISION_MARGINS, self->made.has_margins_by_rule))
    keep_to_columns (self, cell, interior, ir);
}

/* Cuts the cells that @ir serves down to whole quads. Where that leaves none, it does without. */
static void keep_to_quads (Lowerer *self, const guint cell[2], FkIr **ir)
{
  guint axes = fk_ir_find_quad_axes (*ir);
  if (!axes)
    return;

  FkSpan spans[] = { (*ir)->spans[FK_AXIS_X], (*ir)->spans[FK_AXIS_Y] };
  FkSpan *span = &spans[__builtin_ctz (axes)], all = *span;
  *span = (FkSpan){ (all.first + FK_QUAD_LANES - 1) & -FK_QUAD_LANES,
    ((all.last + 1) & -FK_QUAD_LANES) - 1 };
  if (span->first == all.first && span->last == all.last)
    return;
  if (span->first > span->last) {
    *span = all;
    self->lowering.quad_axes = 0;
  }
  replace (ir, lower_cells (self, cell, spans[FK_AXIS_X], (guint) spans[FK_AXIS_Y].last + 1));
}

static void make_fast_body (Lowerer *self, FkPass *pass)
{
  const guint cell[] = { pass->cell_width, pass->cell_height };
  guint rows = self->sink->whole[1] / cell[1];
  FkSpan columns = { 0, (gint32) (self->sink->whole[0] / cell[0]) - 1 };

  if (rows == 0 || columns.last < 0)
    return;
  self->lowering.has_whole_blocks = TRUE;
  if (self->general) {
    lower_general_fast_body (self, pass, cell);
    return;
  }

  if (pass->n_counters == 0 && fk_stage_may_multiply_bytes (self->sink->stage))
    self->lowering.quad_axes = 1 << FK_AXIS_X | 1 << FK_AXIS_Y;
  FkIr *ir = lower_cells (self, cell, columns, rows);

  if (self->schedule->target == FK_TARGET_CPU) {
    keep_to_columns (self, cell, fk_ir_find_interior (ir), &ir);
    try_margins (self, cell, &ir);
  } else {
    try_margins_on_gpu (self, cell, &ir);
    keep_to_quads (self, cell, &ir);
    self->lowering.quad_axes = 0;
  }

  FkSpan interior = ir->spans[FK_AXIS_X];
  rows = (guint) ir->spans[FK_AXIS_Y].last + 1;
  pass->fast = fk_optimise_body (ir, self->sink, &self->lowering, self->trace, FALSE, FALSE);
  if (cell[0] * cell[1] == 1 && pass->fast.ir->length >= pass->edge.ir->length &&
      interior.last + 1 - interior.first == (gint32) pass->width) {
    g_clear_pointer (&pass->fast.ir, fk_ir_free);
    return;
  }
  pass->first_cell_x = (guint) interior.first;
  pass->end_cell_x = (guint) interior.last + 1;
  pass->end_cell_y = rows;
}

static guint64 make_fast_key (const Lowerer *self, const FkPass *pass)
{
  guint margins = fk_stage_is_overruled (self->sink->stage, FK_DECISION_MARGINS, get_part (self))
      ? 1 + decide (self, FK_DECISION_MARGINS, FALSE)
      : 0;
  return fk_fingerprint_add (
      self->edge_key, pass->cell_width << 16 | pass->cell_height << 2 | margins);
}

static void take_fast_body (Lowerer *self, FkPass *pass, const FkCachedBody *entry)
{
  pass->fast = entry->body;
  pass->first_cell_x = entry->first_cell_x;
  pass->end_cell_x = entry->end_cell_x;
  pass->end_cell_y = entry->end_cell_y;
  if (entry->could_have_margins)
    decide (self, FK_DECISION_MARGINS, entry->has_margins_by_rule);
}

static void lower_fast_body (Lowerer *self, FkPass *pass)
{
  guint64 key = make_fast_key (self, pass);
  guint n_slots = pass->n_slots;
  FkCachedBody entry;

  g_clear_pointer (&pass->fast.ir, fk_ir_free);
  pass->first_cell_x = pass->end_cell_x = pass->end_cell_y = 0;
  if (find_cached (self, key, &entry)) {
    take_fast_body (self, pass, &entry);
    return;
  }

  self->made = (FkCachedBody){ 0 };
  make_fast_body (self, pass);
  self->made.body = pass->fast;
  self->made.first_cell_x = pass->first_cell_x;
  self->made.end_cell_x = pass->end_cell_x;
  self->made.end_cell_y = pass->end_cell_y;
  if (self->cache && pass->n_slots == n_slots)
    fk_body_cache_add (self->cache, key, &self->made);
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

/* A cell's body is at most as long as those of its parts together. So a cell that may be far too
 * long is approached from smaller ones, which take less time to lower and to throw away. */
static void approach_cell (Lowerer *self, FkPass *pass)
{
  const guint wanted[] = { pass->cell_width, pass->cell_height };
  double per_block = pass->edge.ir->length;

  for (guint n_tried = 0, n_blocks;; n_tried = n_blocks) {
    pass->cell_width = wanted[FK_AXIS_X];
    pass->cell_height = wanted[FK_AXIS_Y];
    while ((n_blocks = pass->cell_width * pass->cell_height) > 2 * n_tried &&
        n_blocks * per_block >
            2 * fk_pass_get_longest_body (pass, self->sink, may_be_fused (self)) &&
        fk_pass_halve_cell (pass, self->sink))
      continue;
    decide_cell (self, pass);
    lower_fast_body (self, pass);
    if (n_blocks == wanted[FK_AXIS_X] * wanted[FK_AXIS_Y] ||
        (pass->fast.ir && fk_pass_has_oversized_cell (pass, self->sink, may_be_fused (self))))
      return;
    per_block = pass->fast.ir ? (double) pass->fast.ir->length / n_blocks : per_block;
  }
}

static void lower_bodies (Lowerer *self, FkPass *pass)
{
  pass->n_slots = self->general ? FK_SLOT_RECORD + 1 : FK_SLOT_TABLES + 1;
  pass->cell_width = pass->cell_height = 1;
  guint length = lower_edge_body (self, pass);
  if (self->lowering.scratch_pixel_bytes > 0)
    self->sink->stage->work.pixel_bytes = self->lowering.scratch_pixel_bytes;
  if (length <= FK_LONGEST_IN_CELLS && !self->is_plain) {
    fk_pass_choose_cell (pass, self->sink, self->schedule);
    decide_cell (self, pass);
    if (self->schedule->target == FK_TARGET_GPU && !has_decided_cell (self))
      approach_cell (self, pass);
    else
      lower_fast_body (self, pass);
  }
}

void fk_pass_note_loose_slots (FkPass *pass, const GArray *buffers)
{
  for (guint s = 0; s < pass->n_slots; s++) {
    const FkBuffer *buffer = &g_array_index (buffers, FkBuffer, pass->slots[s].buffer);
    pass->loose_slots |= (guint32) buffer->is_loose << s;
    if (buffer->is_loose && !pass->is_general)
      pass->slots[s].row_bytes = (guint) buffer->planes[pass->slots[s].plane].row_bytes;
  }
}

FkPass *fk_pass_new (const FkSink *sink, const FkDraft *draft, gboolean is_plain)
{
  GArray *buffers = draft->plan->buffers;
  FkGeneral *general = draft->plan->general;
  FkPass *pass = g_new0 (FkPass, 1);
  Lowerer self = { sink, &sink->stage->graph->schedule,
    { .pass = pass, .tables = draft->tables, .buffers = buffers }, is_plain, .trace = draft->trace,
    .cache = draft->cache };

  pass->slots[FK_SLOT_TABLES] = (FkSlot){ draft->tables_buffer, 0 };
  pass->n_slots = 1;
  if (general) {
    self.lowering.record = general->record;
    pass->slots[pass->n_slots++] = (FkSlot){ fk_record_get_buffer (general->record), 0 };
    fk_sink_make_typical ((FkSink *) sink);
  }
  if (self.schedule->target == FK_TARGET_GPU && !is_plain && sink->is_scratch)
    sink = self.sink = fk_sink_flatten (sink, &self.lowering) ?: sink;
  pass->width = sink->blocks[0];
  pass->height = sink->blocks[1];
  pass->items = sink->items;
  pass->target = sink->buffer;
  if (general)
    self.general = fk_general_add_pass (general, pass, sink);

  lower_bodies (&self, pass);
  if (self.lowering.has_filter && !is_plain && !fk_pass_loads_rows_as_they_lie (pass)) {
    self.lowering.keeps_filters = TRUE;
    sink->stage->work.shares_rows = FALSE;
    sink->stage->work.cell[FK_AXIS_Y] = 0;
    lower_bodies (&self, pass);
  }
  while (pass->fast.ir && !has_decided_cell (&self) &&
      fk_pass_has_oversized_cell (pass, sink, may_be_fused (&self)) &&
      fk_pass_halve_cell (pass, sink)) {
    decide_cell (&self, pass);
    lower_fast_body (&self, pass);
  }
  gboolean is_cpu = self.schedule->target == FK_TARGET_CPU;
  if (pass->fast.ir && pass->edge.ir->length > FK_LONGEST_UNROLLED_EDGE &&
      sink->stage->work.reads > 4 &&
      ((is_cpu && !fk_pass_has_rare_edge (pass)) || may_be_fused (&self))) {
    self.lowering.prefers_loops = self.schedule->loops != FK_CHOICE_NEVER;
    lower_edge_body (&self, pass);
  }
  fk_pass_note_loose_slots (pass, buffers);
  for (FkSlot *slot = pass->slots; slot < pass->slots + pass->n_slots; slot++) {
    slot->scan_step = g_array_index (buffers, FkBuffer, slot->buffer).scan_step;
    slot->margins = g_array_index (buffers, FkBuffer, slot->buffer).margins;
  }
  fk_pass_choose_threads (pass, sink->stage->work.leaves_rows, self.schedule);
  if (pass->n_counters == 0 && !sink->stage->work.is_linear && !may_be_fused (&self)) {
    guint n_threads = pass->threads_x * pass->threads_y;
    pass->threads_x = decide (&self, FK_DECISION_THREADS_X, pass->threads_x);
    pass->threads_y = MAX (n_threads / pass->threads_x, 1);
  }
  return pass;
}
