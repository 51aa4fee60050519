/* Finds the parts of a body that share no vector, and compares them instruction by instruction.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "ir/builder.h"
#include "ir/reroll.h"

#define MOST_PARTS 32

typedef struct {
  const FkIr *ir;
  guint *parts;   /* For each vector, its part's number counted from one; else zero. */
  guint *places;  /* For each vector, how many of its part come before it. */
  FkValue *first; /* These are the vectors of the first part, by their places. */
  guint lengths[MOST_PARTS + 1], n_parts;
  gint32 steps[FK_MAX_SLOTS]; /* Each part's rows lie so far from those of the one before. */
  guint32 known_steps;
} Parts;

static FkValue find_root (FkValue *parents, FkValue v)
{
  while (parents[v] != v)
    v = parents[v] = parents[parents[v]];
  return v;
}

/* Returns: whether there are several parts, and not too many */
static gboolean find_parts (Parts *p)
{
  const FkIr *ir = p->ir;
  g_autofree gint32 *slopes = fk_ir_find_slopes (ir);
  g_autofree FkValue *parents = g_new (FkValue, ir->length);
  g_autofree guint *numbers = g_new0 (guint, ir->length);

  for (FkValue v = 0; v < ir->length; v++) {
    parents[v] = v;
    if (ir->code[v].op == FK_OP_STORE && slopes[v] != FK_NO_SLOPE)
      return FALSE;
    for (guint i = 0; i < FK_MAX_OPERANDS; i++)
      if (slopes[ir->code[v].args[i]] == FK_NO_SLOPE)
        parents[find_root (parents, ir->code[v].args[i])] = v;
  }
  for (FkValue v = 1; v < ir->length; v++) {
    if (slopes[v] != FK_NO_SLOPE)
      continue;
    guint *number = &numbers[find_root (parents, v)];
    if (*number == 0 && p->n_parts == MOST_PARTS)
      return FALSE;
    p->parts[v] = *number = *number ?: ++p->n_parts;
    p->places[v] = p->lengths[*number]++;
    if (*number == 1)
      p->first[p->places[v]] = v;
  }
  return p->n_parts > 1;
}

/* Returns: whether the row of the access @v lies the step of its slot from that of @model */
static gboolean is_row_in_step (Parts *p, FkValue v, const FkInstruction *model)
{
  const FkFacts *row = &p->ir->facts[p->ir->code[v].args[0]],
                *first = &p->ir->facts[model->args[0]];
  gint64 distance = (gint64) row->offset - first->offset, count = p->parts[v] - 1;

  if (!(p->known_steps >> model->slot & 1))
    p->steps[model->slot] = (gint32) (distance / count);
  p->known_steps |= 1u << model->slot;
  return row->base == first->base && (!row->base || row->scale == first->scale) &&
      distance == count * p->steps[model->slot];
}

static gboolean is_like_first (Parts *p, FkValue v)
{
  const FkInstruction *in = &p->ir->code[v], *model = &p->ir->code[p->first[p->places[v]]];

  if (p->lengths[p->parts[v]] != p->lengths[1] ||
      memcmp (in, model, G_STRUCT_OFFSET (FkInstruction, args)) != 0)
    return FALSE;
  for (guint i = 0; i < FK_MAX_OPERANDS; i++) {
    FkValue own = in->args[i], other = model->args[i];
    gboolean is_row = i == 0 && (in->op == FK_OP_LOAD || in->op == FK_OP_STORE);
    if (p->parts[own] || p->parts[other]
            ? is_row || !p->parts[own] || p->first[p->places[own]] != other
            : !(is_row ? is_row_in_step (p, v, model) : own == other))
      return FALSE;
  }
  return TRUE;
}

static FkIr *build_first_part (const Parts *p)
{
  const FkIr *ir = p->ir;
  gint32 count = (gint32) p->n_parts;
  const FkSpan *items = &ir->spans[FK_AXIS_ITEM];
  const FkSpan spans[] = { ir->spans[FK_AXIS_X], ir->spans[FK_AXIS_Y],
    { items->first * count, (items->last + 1) * count - 1 } };
  g_autofree FkValue *map = g_new0 (FkValue, ir->length);
  FkBuilder *b = fk_builder_new (spans);
  FkValue item = fk_ir_coord (b, FK_AXIS_ITEM), part = fk_ir_floor_mod (b, item, count);

  for (FkValue v = 1; v < ir->length; v++) {
    FkInstruction in = ir->code[v];

    if (p->parts[v] > 1)
      continue;
    fk_builder_set_origin (b, ir->facts[v].origin);
    for (guint i = 0; i < FK_MAX_OPERANDS; i++)
      in.args[i] = map[in.args[i]];
    if (p->parts[v] && (in.op == FK_OP_LOAD || in.op == FK_OP_STORE))
      in.args[0] = fk_ir_iadd (b, in.args[0], fk_ir_affine (b, part, p->steps[in.slot], 0));
    map[v] = in.op == FK_OP_COORD && in.imm == FK_AXIS_ITEM ? fk_ir_floor_div (b, item, count)
                                                            : fk_ir_emit (b, in);
  }
  return fk_builder_finish (b);
}

FkIr *fk_ir_reroll_rows (const FkIr *placed, guint *count)
{
  g_autoptr (FkIr) ir = fk_ir_keep_stores (placed, G_MAXUINT32);
  g_autofree guint *parts = g_new0 (guint, ir->length), *places = g_new0 (guint, ir->length);
  g_autofree FkValue *first = g_new0 (FkValue, ir->length);
  Parts p = { ir, parts, places, first };

  if (!find_parts (&p))
    return NULL;
  for (FkValue v = 1; v < ir->length; v++)
    if (parts[v] > 1 && !is_like_first (&p, v))
      return NULL;
  *count = p.n_parts;
  return build_first_part (&p);
}
