/* Finds the columns in which a body's clamps do nothing.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/integers.h"
#include "ir/optimise.h"
#include "ir/reroll.h"
#include "ir/rewrite.h"
#include "plan/costs.h"

/* A clamp hides those that use its result, so each round can find more. */
#define MAX_ROUNDS 4

static gboolean follows_column (const FkIr *ir, const FkFacts *facts)
{
  const FkInstruction *base = &ir->code[facts->base];
  return !facts->base ||
      (base->op == FK_OP_COORD && base->imm == FK_AXIS_X && fk_facts_are_bounded (facts));
}

/* Cuts @span where the operands of the minimum or maximum @in cross, if that is near an end. */
static void cut_at_crossing (const FkIr *ir, const FkInstruction *in, double share, FkSpan *span)
{
  const FkFacts *x = &ir->facts[in->args[0]], *y = &ir->facts[in->args[1]];
  gint64 slope = (gint64) x->scale - y->scale, gap = (gint64) y->offset - x->offset;
  if (!follows_column (ir, x) || !follows_column (ir, y) || slope == 0)
    return;

  FkSpan whole = ir->spans[FK_AXIS_X];
  gint64 margin = (gint64) ((whole.last - whole.first) * share);
  gint64 after = fk_ceil_div (gap, slope), before = fk_floor_div (gap, slope);
  if (after <= whole.first + margin)
    span->first = (gint32) MAX (span->first, after);
  else if (before >= whole.last - margin)
    span->last = (gint32) MIN (span->last, before);
}

FkLoadCount fk_ir_count_loads (const FkIr *ir)
{
  g_autofree gint32 *slopes = fk_ir_find_slopes (ir);
  g_autofree gboolean *is_counted = g_new0 (gboolean, ir->length);
  FkLoadCount count = { 0 };

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    FkValue y = in->args[1];

    if (in->op != FK_OP_LOAD || in->slot == FK_SLOT_TABLES || is_counted[y])
      continue;
    is_counted[y] = TRUE;
    count.regular += slopes[y] != FK_NO_SLOPE && (ir->facts[y].rate & FK_RATE_COLUMN);
    count.gathered += slopes[y] == FK_NO_SLOPE;
  }
  return count;
}

static FkSpan find_interior (const FkIr *ir, double share, FkLoadCount *count)
{
  g_autoptr (FkIr) narrowed = NULL;

  for (guint round = 0; round < MAX_ROUNDS; round++) {
    FkSpan old = ir->spans[FK_AXIS_X], span = old;
    for (FkValue v = 1; v < ir->length; v++)
      if (ir->code[v].op == FK_OP_IMIN || ir->code[v].op == FK_OP_IMAX)
        cut_at_crossing (ir, &ir->code[v], share, &span);
    if (span.first == old.first && span.last == old.last)
      break;

    FkIr cut = *ir;
    cut.spans[FK_AXIS_X] = span;
    FkIr *narrower = fk_ir_keep_stores (&cut, G_MAXUINT32);
    fk_ir_free (narrowed);
    ir = narrowed = narrower;
  }
  *count = fk_ir_count_loads (ir);
  return ir->spans[FK_AXIS_X];
}

FkSpan fk_ir_find_interior (const FkIr *ir)
{
  FkLoadCount count;
  FkSpan span = find_interior (ir, FK_NARROW_MARGIN_SHARE, &count);
  return count.regular > 0 || count.gathered == 0
      ? span
      : find_interior (ir, FK_WIDE_MARGIN_SHARE, &count);
}
