/* Finds out which channels of some stages are functions of one variable, and tabulates those.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/curves.h"

#include <string.h>

#include "ir/curve.h"
#include "plan/costs.h"

#define TOLERANCE_LEVELS 0.05

/* While the stages on it are examined, its pixel is unknown: each channel is a load from a slot. */
typedef struct {
  FkStage stage;
  FkStage *real;
  gboolean is_examined;
} StandIn;

typedef struct {
  FkStage stage;
  StandIn *start;
  FkStage *end;
  gboolean are_fitted; /* This waits for the first sample, so that queries need not pay for it. */
  FkCurve curves[4];   /* Those without terms are computed. */
} Curves;

static FkPixel sample_stand_in (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const StandIn *self = (const StandIn *) stage;
  FkBuilder *b = lowering->b;
  FkPixel pixel = { 0 };

  if (!self->is_examined)
    return fk_stage_sample (lowering, self->real, group, point);
  for (guint c = 0; c < 4; c++)
    pixel.v[c] = fk_ir_from_bits (b, fk_ir_load (b, c, fk_ir_int (b, 0), fk_ir_int (b, 0), 4));
  return pixel;
}

FkStage *fk_stage_begin_curves (FkStage *source)
{
  StandIn *self = fk_stage_new_root (source->graph, sizeof *self, sample_stand_in);

  self->real = source;
  self->stage.picture = source->picture;
  return &self->stage;
}

/* Returns: IR that stores channel @c of the last stage, and does nothing else */
static FkIr *examine (const Curves *self, guint c)
{
  const FkPicture *picture = &self->end->picture;
  const FkSpan spans[] = { { 0, picture->size[0] - 1 }, { 0, picture->size[1] - 1 },
    { 0, picture->items - 1 } };
  g_autoptr (GHashTable) samples = fk_lowering_new_samples ();
  FkLowering lowering = { .b = fk_builder_new (spans), .samples = samples };
  FkBuilder *b = lowering.b;
  FkPoint point;

  for (FkAxis axis = 0; axis < FK_N_AXES; axis++)
    point.at[axis] = fk_ir_coord (b, axis);
  self->start->is_examined = TRUE;
  FkValue value = fk_stage_sample (&lowering, self->end, FK_GROUP_MAIN, point).v[c];
  self->start->is_examined = FALSE;
  fk_ir_store (
      b, 0, fk_ir_int (b, 0), fk_ir_int (b, 0), 4, fk_ir_bool (b, TRUE), fk_ir_to_bits (b, value));
  return fk_builder_finish (b);
}

/* Returns: whether @ir does enough to channel @c, and depends on nothing else */
static gboolean is_curve (const FkIr *ir, guint c)
{
  guint cost = 0;

  for (const FkInstruction *in = ir->code + 1; in < ir->code + ir->length; in++) {
    if (fk_opcode_is_arithmetic (in->op))
      cost++;
    else if (in->op == FK_OP_LOAD ? in->slot != c : in->op != FK_OP_CONST && in->op != FK_OP_STORE)
      return FALSE;
  }
  return cost >= FK_LEAST_TABULATED_CURVE_COST;
}

/* @data is IR from examine(). */
static FkValue call_curve (FkBuilder *b, FkValue x, gconstpointer data)
{
  const FkIr *ir = data;
  g_autofree FkValue *map = g_new0 (FkValue, ir->length);
  FkValue v = 1;

  for (; ir->code[v].op != FK_OP_STORE; v++)
    map[v] = ir->code[v].op == FK_OP_LOAD ? fk_ir_to_bits (b, x) : fk_ir_copy (b, ir, v, map);
  return fk_ir_from_bits (b, map[ir->code[v].args[FK_STORE_WORDS]]);
}

/* Returns: whether two curves from examine() differ in nothing but their channel */
static gboolean are_alike (const FkIr *x, const FkIr *y)
{
  for (FkValue v = 1; x->length == y->length && v < x->length; v++) {
    FkInstruction in = x->code[v];
    in.slot = y->code[v].slot;
    if (memcmp (&in, &y->code[v], sizeof in) != 0)
      return FALSE;
  }
  return x->length == y->length;
}

static void fit_curves (Curves *self)
{
  const FkPicture *in = &self->start->stage.picture, *out = &self->end->picture;
  FkGraph *graph = self->stage.graph;
  double top = in->white * in->values.gain;
  double tolerance = TOLERANCE_LEVELS * out->white / 255;
  g_autoptr (FkIr) previous = NULL;

  self->are_fitted = TRUE;
  for (guint c = 0; top > 1e-9 && top < 1e9 && c < MIN (in->channels, out->channels); c++) {
    g_autoptr (FkIr) ir = examine (self, c);
    if (!is_curve (ir, c))
      g_clear_pointer (&ir, fk_ir_free);
    else if (previous && are_alike (previous, ir))
      self->curves[c] = self->curves[c - 1];
    else if (fk_curve_fit (
                 &self->curves[c], call_curve, ir, top, tolerance, graph->schedule.target))
      fk_graph_keep_bytes (graph, self->curves[c].terms);
    g_clear_pointer (&previous, fk_ir_free);
    previous = g_steal_pointer (&ir);
  }
}

/* The builder drops the computed channels where range facts show that the table covers all. */
static FkPixel sample_curves (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  Curves *self = (Curves *) stage;
  FkBuilder *b = lowering->b;

  if (!self->are_fitted)
    fit_curves (self);
  FkPixel in = fk_stage_sample (lowering, stage->source, group, point);
  FkPixel out = fk_stage_sample (lowering, self->end, group, point);
  for (guint c = 0; c < 4; c++) {
    const FkCurve *curve = &self->curves[c];
    if (curve->terms) {
      out.v[c] = fk_ir_merge (b, fk_ir_not (b, fk_curve_covers (b, curve, in.v[c])), out.v[c],
          fk_curve_read (b, lowering->tables, curve, in.v[c]));
    }
  }
  return out;
}

FkStage *fk_stage_end_curves (FkStage *end)
{
  FkStage *start = end;
  while (start->source)
    start = start->source;

  StandIn *stand_in = (StandIn *) start;
  Curves *self =
      fk_stage_new (stand_in->real, sizeof *self, sample_curves, end->work.cost - start->work.cost);

  stand_in->real = self->stage.source;
  self->start = stand_in;
  self->end = end;
  self->stage.picture = end->picture;
  return &self->stage;
}
