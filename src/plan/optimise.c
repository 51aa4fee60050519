/* The optimiser's passes, in their order. The builder has already folded constants, simplified by
 * ranges, shared common subexpressions and dropped dead code.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/optimise.h"

#include "ir/integers.h"
#include "ir/optimise.h"
#include "ir/quads.h"
#include "plan/costs.h"

typedef struct {
  FkIr *ir;
  const FkLowering *lowering;
  const FkSchedule *schedule;
  const FkTargetCosts *costs;
  FkTrace *trace;
  const FkBody *body; /* The trace knows the body by this place in its pass. */
  gboolean is_edge, gathers;
} Optimiser;

/* Takes @result, which is %NULL if the pass found nothing to do. */
static void accept (Optimiser *self, const char *name, FkIr *result)
{
  fk_trace_add (self->trace, self->body, name, result);
  if (result) {
    fk_ir_free (self->ir);
    self->ir = result;
  }
}

/* Accesses of 4 or 8 bytes are nearly as fast as those of 16, and let the fast body serve a frame
 * whose rows are padded only to whole words, as GStreamer's are by default. */
static guint choose_alignment (const FkBuffer *buffer, gsize row_bytes)
{
  gboolean is_frame = buffer->role == FK_BUFFER_INPUT || buffer->role == FK_BUFFER_OUTPUT;
  if (buffer->is_loose)
    return FK_WIDEST_ACCESS;
  return is_frame ? fk_alignment_of ((row_bytes + 3) / 4 * 4, buffer->alignment)
                  : buffer->alignment;
}

/* A general pass does not know where a row ends. But a GPU's aligned access stays in the granule of
 * a byte that is needed, and scratch memory has slack. */
static void limit_open_rows (
    const FkBuffer *buffer, gboolean is_gpu, FkSlotLimits *limits, FkSlot *slot)
{
  *limits = (FkSlotLimits){ .is_open = TRUE, .alignment = is_gpu ? buffer->alignment : 0 };
  if (!is_gpu && buffer->role == FK_BUFFER_SCRATCH)
    slot->row_bytes = FK_ENDLESS_ROW_BYTES;
  else if (!is_gpu && buffer->row_bytes_offsets[slot->plane])
    slot->row_bytes_offset = buffer->row_bytes_offsets[slot->plane];
}

/* On a GPU the edge body serves unaligned frames, so only its tables' accesses are widened. */
static const FkSlotLimits *find_limits (const Optimiser *self, FkSlotLimits limits[FK_MAX_SLOTS])
{
  FkPass *pass = self->lowering->pass;
  gboolean is_gpu = self->schedule->target == FK_TARGET_GPU;
  guint n_own = pass->is_general ? FK_SLOT_RECORD + 1 : FK_SLOT_TABLES + 1;
  guint n_slots = self->is_edge && is_gpu ? n_own : pass->n_slots;

  for (guint i = 0; i < n_slots; i++) {
    const FkBuffer *buffer =
        &g_array_index (self->lowering->buffers, FkBuffer, pass->slots[i].buffer);
    limits[i].row_bytes = buffer->planes[pass->slots[i].plane].row_bytes;
    limits[i].is_loose = buffer->is_loose;
    if (pass->is_general && i != FK_SLOT_TABLES)
      limit_open_rows (buffer, is_gpu, &limits[i], &pass->slots[i]);
    else if (is_gpu)
      limits[i].alignment = choose_alignment (buffer, limits[i].row_bytes);
    else if (i != FK_SLOT_TABLES)
      pass->slots[i].row_bytes = (guint) limits[i].row_bytes;
  }
  limits[FK_SLOT_TABLES].row_bytes = fk_tables_get_bytes (self->lowering->tables);
  return limits;
}

static void run_passes (Optimiser *self)
{
  gboolean is_gpu = self->schedule->target == FK_TARGET_GPU;
  FkSlotLimits limits[FK_MAX_SLOTS] = { 0 };

  if (is_gpu || (self->lowering->record && self->gathers))
    accept (self, "loop fusion", fk_ir_fuse_loops (self->ir));
  if (!is_gpu && !self->is_edge)
    accept (self, "reassociation", fk_ir_defer_offsets (self->ir));
  if (self->schedule->tables != FK_CHOICE_NEVER) {
    accept (self, "tabulation",
        fk_ir_tabulate (self->ir, self->lowering->tables,
            self->schedule->tables == FK_CHOICE_ALWAYS ? 1 : self->costs->lookup, is_gpu));
  }
  accept (self, "load and store vectorisation", fk_ir_widen (self->ir, find_limits (self, limits)));
  accept (self, "load realignment", fk_ir_realign (self->ir, limits));
  if (is_gpu)
    accept (
        self, "SLP vectorisation", fk_ir_pair (self->ir, self->schedule->limits.compares_halves));
  accept (self, "scale sinking", fk_ir_sink_scales (self->ir));
}

FkBody fk_optimise_body (FkIr *ir, const FkSink *sink, const FkLowering *lowering, FkTrace *trace,
    gboolean is_edge, gboolean is_plain)
{
  const FkGraph *graph = sink->stage->graph;
  Optimiser self = { ir, lowering, &graph->schedule, graph->costs, trace,
    is_edge ? &lowering->pass->edge : &lowering->pass->fast, is_edge, sink->stage->work.gathers };

  fk_trace_begin (trace, self.body);
  fk_trace_add (trace, self.body, "lowering", ir);
  if (!is_plain)
    run_passes (&self);
  guint quad_axes = fk_ir_find_quad_axes (self.ir);
  if (quad_axes) {
    accept (&self, "scheduling", fk_ir_drain_products (self.ir));
    accept (&self, "predication", fk_ir_guard_stores (self.ir));
  }
  accept (&self, "global code motion", fk_ir_place (self.ir));

  FkBody body = { self.ir, .quad_axes = quad_axes };
  for (const FkInstruction *in = self.ir->code; in < self.ir->code + self.ir->length; in++)
    body.alignment[in->slot] = MAX (body.alignment[in->slot], in->bytes);
  return body;
}
