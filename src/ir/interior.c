/* Finds the columns in which a body's clamps do nothing.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/integers.h"
#include "ir/optimise.h"
#include "ir/rewrite.h"

/* A clamp hides those that use its result, so each round can find more. */
#define MAX_ROUNDS 4

static gboolean follows_column (const FkIr *ir, const FkFacts *facts)
{
  const FkInstruction *base = &ir->code[facts->base];
  return !facts->base ||
      (base->op == FK_OP_COORD && base->imm == FK_AXIS_X && fk_facts_are_bounded (facts));
}

/* Cuts @span where the operands of the minimum or maximum @in cross, if that is near an end. */
static void cut_at_crossing (const FkIr *ir, const FkInstruction *in, FkSpan *span)
{
  const FkFacts *x = &ir->facts[in->args[0]], *y = &ir->facts[in->args[1]];
  gint64 slope = (gint64) x->scale - y->scale, gap = (gint64) y->offset - x->offset;
  if (!follows_column (ir, x) || !follows_column (ir, y) || slope == 0)
    return;

  FkSpan whole = ir->spans[FK_AXIS_X];
  gint64 margin = (whole.last - whole.first) / 8;
  gint64 after = fk_ceil_div (gap, slope), before = fk_floor_div (gap, slope);
  if (after <= whole.first + margin)
    span->first = (gint32) MAX (span->first, after);
  else if (before >= whole.last - margin)
    span->last = (gint32) MIN (span->last, before);
}

static FkIr *rebuild (const FkIr *ir, FkSpan columns)
{
  const FkSpan spans[FK_N_AXES] = { columns, ir->spans[FK_AXIS_Y], ir->spans[FK_AXIS_ITEM] };
  g_autofree FkValue *map = g_new0 (FkValue, ir->length);
  FkBuilder *b = fk_builder_new (spans);

  for (FkValue v = 1; v < ir->length; v++)
    map[v] = fk_ir_copy (b, ir, v, map);
  return fk_builder_finish (b);
}

FkSpan fk_ir_find_interior (const FkIr *ir)
{
  g_autoptr (FkIr) narrowed = NULL;

  for (guint round = 0; round < MAX_ROUNDS; round++) {
    FkSpan old = ir->spans[FK_AXIS_X], span = old;
    for (FkValue v = 1; v < ir->length; v++)
      if (ir->code[v].op == FK_OP_IMIN || ir->code[v].op == FK_OP_IMAX)
        cut_at_crossing (ir, &ir->code[v], &span);
    if (span.first == old.first && span.last == old.last)
      break;

    FkIr *narrower = rebuild (ir, span);
    fk_ir_free (narrowed);
    ir = narrowed = narrower;
  }
  return ir->spans[FK_AXIS_X];
}
