/* Interval arithmetic over the instructions that a body's addresses depend on.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/bounds.h"

#include "ir/eval.h"
#include "ir/rewrite.h"

struct FkBounds {
  const FkIr *whole;
  FkIr part;                /* The same code, with the spans and facts of the last evaluation. */
  GArray *slice, *accesses; /* FkValue */
  gboolean is_evaluated;
};

static gboolean is_access (const FkInstruction *in)
{
  return in->op == FK_OP_LOAD || in->op == FK_OP_STORE;
}

FkBounds *fk_bounds_new (const FkIr *ir, guint32 slots)
{
  FkBounds *bounds = g_new (FkBounds, 1);
  g_autofree gboolean *is_needed = g_new0 (gboolean, ir->length);

  *bounds = (FkBounds){ ir, *ir, g_array_new (FALSE, FALSE, sizeof (FkValue)),
    g_array_new (FALSE, FALSE, sizeof (FkValue)) };
  bounds->part.facts = g_memdup2 (ir->facts, ir->length * sizeof *ir->facts);
  for (FkValue v = ir->length - 1; v > 0; v--) {
    const FkInstruction *in = &ir->code[v];
    if (is_access (in) && slots >> in->slot & 1) {
      g_array_append_val (bounds->accesses, v);
      is_needed[in->args[0]] = is_needed[in->args[1]] = TRUE;
    }
    /* What is loaded or carried through a loop keeps the range that it has over the whole grid. */
    is_needed[v] &= fk_opcode_is_arithmetic (in->op) || in->op == FK_OP_COORD;
    for (guint i = 0; is_needed[v] && i < fk_opcodes[in->op].n_args; i++)
      is_needed[in->args[i]] = TRUE;
  }
  for (FkValue v = 1; v < ir->length; v++)
    if (is_needed[v])
      g_array_append_val (bounds->slice, v);
  return bounds;
}

void fk_bounds_free (FkBounds *bounds)
{
  g_free (bounds->part.facts);
  g_array_unref (bounds->slice);
  g_array_unref (bounds->accesses);
  g_free (bounds);
}

guint fk_bounds_get_length (const FkBounds *bounds)
{
  return bounds->slice->len + bounds->accesses->len;
}

/* Returns: whether the integer or truth @in never falls as its first operand rises through @x */
static gboolean rises (const FkIr *ir, const FkInstruction *in, const FkFacts *x)
{
  const FkInstruction *y = &ir->code[in->args[1]];

  if (in->op == FK_OP_AND)
    return y->op == FK_OP_CONST && y->imm < 0 && (y->imm & -(gint64) y->imm) == -(gint64) y->imm;
  int top = FK_FIELD_SHIFT (in->imm) + FK_FIELD_BITS (in->imm);
  return in->op == FK_OP_FIELD && (gint64) x->low >> top == (gint64) x->high >> top;
}

/* A small rectangle decides conditions and keeps fields from wrapping, which the builder's range
 * analysis has no need to notice. */
static FkFacts derive (const FkIr *ir, FkValue v)
{
  const FkInstruction *in = &ir->code[v];
  const FkFacts *x = &ir->facts[in->args[0]];

  if ((in->op == FK_OP_SELECT || in->op == FK_OP_MERGE) && x->low == x->high)
    return ir->facts[in->args[x->low > 0 ? 1 : 2]];
  if (in->op == FK_OP_NOT)
    return (FkFacts){ .low = 1 - x->high, .high = 1 - x->low };

  FkFacts facts = fk_derive_facts (ir, in, v);
  if (in->op == FK_OP_IEQ && x->low == x->high) {
    facts.low = ir->facts[in->args[1]].low == x->low && ir->facts[in->args[1]].high == x->low;
  } else if (rises (ir, in, x)) {
    guint32 y = (guint32) ir->code[in->args[1]].imm;
    facts.low = (gint32) fk_eval (in->op, (guint32) (gint32) x->low, y, 0, in->imm);
    facts.high = (gint32) fk_eval (in->op, (guint32) (gint32) x->high, y, 0, in->imm);
  }
  return facts;
}

const FkFacts *fk_bounds_evaluate (FkBounds *bounds, const FkSpan spans[2])
{
  FkIr *part = &bounds->part;
  guint changed =
      (memcmp (&part->spans[FK_AXIS_X], &spans[FK_AXIS_X], sizeof *spans) ? FK_RATE_COLUMN : 0) |
      (memcmp (&part->spans[FK_AXIS_Y], &spans[FK_AXIS_Y], sizeof *spans) ? FK_RATE_ROW : 0);

  memcpy (part->spans, spans, 2 * sizeof *spans);
  part->spans[FK_AXIS_ITEM] = (FkSpan){ 0, 0 };
  for (guint i = 0; i < bounds->slice->len; i++) {
    FkValue v = g_array_index (bounds->slice, FkValue, i);
    const FkFacts *whole = &bounds->whole->facts[v];
    if (bounds->is_evaluated && !(whole->rate & changed))
      continue;

    FkFacts *facts = &part->facts[v];
    *facts = derive (part, v);
    facts->low = CLAMP (facts->low, whole->low, whole->high);
    facts->high = CLAMP (facts->high, whole->low, whole->high);
  }
  bounds->is_evaluated = TRUE;
  return part->facts;
}

static void extend (FkSpan *span, double first, double last)
{
  FkSpan more = { (gint32) CLAMP (first, 0, G_MAXINT32), (gint32) CLAMP (last, 0, G_MAXINT32) };

  if (span->first <= span->last)
    more = (FkSpan){ MIN (span->first, more.first), MAX (span->last, more.last) };
  *span = more;
}

void fk_bounds_empty (FkSpan rectangles[FK_MAX_SLOTS][2])
{
  for (guint s = 0; s < FK_MAX_SLOTS; s++)
    rectangles[s][FK_AXIS_X] = rectangles[s][FK_AXIS_Y] = (FkSpan){ 0, -1 };
}

void fk_bounds_extend (
    FkBounds *bounds, FkOpcode access, const FkSpan spans[2], FkSpan rectangles[FK_MAX_SLOTS][2])
{
  const FkFacts *facts = fk_bounds_evaluate (bounds, spans);

  for (guint i = 0; i < bounds->accesses->len; i++) {
    const FkInstruction *in = &bounds->part.code[g_array_index (bounds->accesses, FkValue, i)];
    const FkFacts *row = &facts[in->args[0]], *column = &facts[in->args[1]];
    if (in->op != access)
      continue;
    extend (&rectangles[in->slot][FK_AXIS_X], column->low + in->imm,
        column->high + in->imm + in->bytes - 1);
    extend (&rectangles[in->slot][FK_AXIS_Y], row->low, row->high);
  }
}

guint fk_ir_get_address_rate (const FkIr *ir, guint slot, FkAxis axis)
{
  guint rate = 0;

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++)
    if (in->op == FK_OP_LOAD && in->slot == slot)
      rate |= ir->facts[in->args[axis == FK_AXIS_X]].rate;
  return rate;
}

gboolean fk_ir_follows_items (const FkIr *ir, guint slot, gint32 rows)
{
  /* By how much each value grows from item to item, or NaN if that is not a constant. */
  g_autofree double *growth = g_new0 (double, ir->length);

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v], *y = &ir->code[in->args[1]];
    if (is_access (in) && in->slot == slot &&
        (growth[in->args[0]] != rows || growth[in->args[1]] != 0))
      return FALSE;
    if (!(ir->facts[v].rate & FK_RATE_ITEM))
      continue;
    if (in->op == FK_OP_IADD)
      growth[v] = growth[in->args[0]] + growth[in->args[1]];
    else if (in->op == FK_OP_IMUL && y->op == FK_OP_CONST)
      growth[v] = growth[in->args[0]] * y->imm;
    else
      growth[v] = in->op == FK_OP_COORD ? 1 : NAN;
  }
  return TRUE;
}
