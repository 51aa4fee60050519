/* Finds the parts of a body that share no vector, and compares them from their stores backwards.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "ir/builder.h"
#include "ir/reroll.h"

#define MOST_PARTS 32

typedef struct {
  const FkIr *ir;
  guint *parts; /* For each vector, its part's number counted from one; else zero. */
  guint n_parts;
  FkValue *models;            /* For a vector of a later part, the one that it is in the first. */
  FkValue *nexts;             /* For a CARRY, its NEXT. */
  GArray *unchecked;          /* FkValue: these have a model, but are not yet compared with it. */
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
    guint *number = &numbers[find_root (parents, v)];
    if (ir->code[v].op == FK_OP_STORE && *number == 0)
      *number = ++p->n_parts;
    if (ir->code[v].op == FK_OP_NEXT)
      p->nexts[ir->code[v].args[0]] = v;
  }
  for (FkValue v = 1; v < ir->length; v++)
    p->parts[v] = numbers[find_root (parents, v)];
  return p->n_parts > 1 && p->n_parts <= MOST_PARTS;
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

/* Returns: whether @v may stand for @model, as far as that is known yet */
static gboolean pair (Parts *p, FkValue v, FkValue model)
{
  if (!p->parts[v] || !p->parts[model])
    return v == model;
  if (!p->models[v]) {
    p->models[v] = model;
    g_array_append_val (p->unchecked, v);
  }
  return p->models[v] == model;
}

static gboolean is_like_model (Parts *p, FkValue v)
{
  const FkInstruction *in = &p->ir->code[v], *model = &p->ir->code[p->models[v]];
  gboolean is_access = in->op == FK_OP_LOAD || in->op == FK_OP_STORE;

  if (memcmp (in, model, G_STRUCT_OFFSET (FkInstruction, args)) != 0 ||
      (is_access && (p->parts[in->args[0]] || !is_row_in_step (p, v, model))))
    return FALSE;
  for (guint i = is_access; i < FK_MAX_OPERANDS; i++)
    if (!pair (p, in->args[i], model->args[i]))
      return FALSE;
  return pair (p, p->nexts[v], p->nexts[p->models[v]]);
}

/* Returns: the first store of @part after @v, or zero */
static FkValue find_store (const Parts *p, guint part, FkValue v)
{
  while (++v < p->ir->length)
    if (p->parts[v] == part && p->ir->code[v].op == FK_OP_STORE)
      return v;
  return 0;
}

static gboolean is_like_first (Parts *p, guint part)
{
  FkValue v = 0, model = 0;

  do {
    v = find_store (p, part, v);
    model = find_store (p, 1, model);
    if (!pair (p, v, model))
      return FALSE;
  } while (v);
  while (p->unchecked->len > 0) {
    v = g_array_index (p->unchecked, FkValue, p->unchecked->len - 1);
    g_array_set_size (p->unchecked, p->unchecked->len - 1);
    if (!is_like_model (p, v))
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
  g_autofree guint *parts = g_new0 (guint, ir->length);
  g_autofree FkValue *models = g_new0 (FkValue, ir->length), *nexts = g_new0 (FkValue, ir->length);
  g_autoptr (GArray) unchecked = g_array_new (FALSE, FALSE, sizeof (FkValue));
  Parts p = { ir, parts, .models = models, nexts, unchecked };

  if (!find_parts (&p))
    return NULL;
  for (guint part = 2; part <= p.n_parts; part++)
    if (!is_like_first (&p, part))
      return NULL;
  *count = p.n_parts;
  return build_first_part (&p);
}
