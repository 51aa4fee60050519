/* Slices a body down to its addresses, and evaluates those over intervals.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/reach.h"

#include <string.h>

#include "ir/eval.h"
#include "ir/integers.h"

#define INLINE static inline __attribute__ ((always_inline))

/* A step serves the accesses along an axis, or the guards. */
#define USED_BY_ACCESSES(axis) (1u << (axis))
#define USED_BY_GUARDS(axis) (4u << (axis))

/* What a value varies with, once the record is given. */
typedef enum {
  KIND_FIXED,
  KIND_BY_STEP, /* It varies only with the iterations of loops. */
  KIND_BY_COLUMN,
  KIND_BY_ROW,
  KIND_UNKNOWN,
} Kind;

/* This is `scale` times a step's value, plus any number from `low` to `high`. The taps of a filter
 * and the pixels of a cell differ only in such numbers, and so share their steps. */
typedef struct {
  guint step;
  gint32 scale, low, high;
} Operand;

typedef struct {
  guint8 op, bytes, kind;
  gint32 imm;
  Operand args[3];
  guint8 uses;
} Step;

/* The accesses to a slot along an axis; or a guard, whose second operand is its count. */
typedef struct {
  guint slot, axis;
  Operand args[2];
} Root;

struct FkReach {
  GArray *steps, *accesses, *guards; /* Step 0 is the number zero. */
  guint32 far_slots;
};

static gboolean has_intervals (const FkIr *ir, const FkInstruction *in)
{
  switch (in->op) {
    case FK_OP_IADD:
    case FK_OP_IMUL:
    case FK_OP_IMIN:
    case FK_OP_IMAX:
      return TRUE;
    case FK_OP_SAR:
      return ir->code[in->args[1]].op == FK_OP_CONST;
    case FK_OP_UDIV:
      return ir->facts[in->args[0]].low >= 0;
    case FK_OP_FIELD:
      return FK_FIELD_SHIFT (in->imm) == 0;
    default:
      return in->op == FK_OP_LOOP || (in->op == FK_OP_LOAD && in->slot == FK_SLOT_RECORD);
  }
}

static Kind classify (const FkIr *ir, const Kind *kinds, const FkInstruction *in)
{
  Kind kind = in->op == FK_OP_LOOP ? KIND_BY_STEP : KIND_FIXED;

  if (in->op == FK_OP_COORD)
    return in->imm == FK_AXIS_ITEM ? KIND_FIXED : KIND_BY_COLUMN + in->imm;
  for (guint i = 0; i < FK_MAX_OPERANDS; i++) {
    Kind other = kinds[in->args[i]];
    /* The interval of a sum of two that move together, such as a remainder, would be far too wide.
     */
    gboolean is_mixed = kind >= KIND_BY_COLUMN && other >= KIND_BY_COLUMN &&
        (kind != other || (in->op != FK_OP_IMIN && in->op != FK_OP_IMAX));
    kind = is_mixed ? KIND_UNKNOWN : MAX (kind, other);
  }
  gboolean is_exact =
      kind == KIND_FIXED && (in->op == FK_OP_CONST || fk_opcode_is_arithmetic (in->op));
  return is_exact || has_intervals (ir, in) ? kind : KIND_UNKNOWN;
}

typedef struct {
  FkReach *reach;
  const FkIr *ir;
  const Kind *kinds;
  guint *steps; /* By value. */
} Slicer;

static const Step *get_step (const FkReach *reach, guint index)
{
  return &g_array_index (reach->steps, Step, index);
}

/* Returns: whether @count operands differ from the @known ones at most in the offsets of what
 * varies. Those then grow to hold both. */
static gboolean absorb (const FkReach *reach, Operand *known, const Operand *args, guint count)
{
  for (guint i = 0; i < count; i++) {
    gboolean is_fixed = get_step (reach, args[i].step)->kind == KIND_FIXED;
    if (known[i].step != args[i].step || known[i].scale != args[i].scale ||
        (is_fixed && (known[i].low != args[i].low || known[i].high != args[i].high)))
      return FALSE;
  }
  for (guint i = 0; i < count; i++) {
    known[i].low = MIN (known[i].low, args[i].low);
    known[i].high = MAX (known[i].high, args[i].high);
  }
  return TRUE;
}

static guint add_step (const Slicer *s, FkValue v);

static Operand add_operand (const Slicer *s, FkValue v)
{
  const FkFacts *facts = &s->ir->facts[v];

  if (s->ir->code[v].op == FK_OP_CONST)
    return (Operand){ 0, 0, s->ir->code[v].imm, s->ir->code[v].imm };
  if (s->ir->code[v].type != FK_IR_I32)
    return (Operand){ add_step (s, v), 1 };
  return (Operand){ add_step (s, facts->base), facts->scale, facts->offset, facts->offset };
}

static guint add_step (const Slicer *s, FkValue v)
{
  const FkInstruction *in = &s->ir->code[v];
  Step step = { in->op, in->bytes, (guint8) s->kinds[v], in->imm };
  GArray *steps = s->reach->steps;

  if (v == 0 || s->steps[v])
    return s->steps[v];
  for (guint i = 0; i < MIN (fk_opcodes[in->op].n_args, G_N_ELEMENTS (step.args)); i++)
    step.args[i] = add_operand (s, in->args[i]);
  for (guint i = 1; i < steps->len; i++) {
    Step *known = &g_array_index (steps, Step, i);
    if (known->op == step.op && known->bytes == step.bytes && known->imm == step.imm &&
        absorb (s->reach, known->args, step.args, G_N_ELEMENTS (step.args)))
      return s->steps[v] = i;
  }
  g_array_append_val (steps, step);
  return s->steps[v] = steps->len - 1;
}

static void add_root (const Slicer *s, GArray *roots, Root root)
{
  for (guint i = 0; i < roots->len; i++) {
    Root *known = &g_array_index (roots, Root, i);
    if (known->slot == root.slot && known->axis == root.axis &&
        absorb (s->reach, known->args, root.args, 2))
      return;
  }
  g_array_append_val (roots, root);
}

static void add_load (const Slicer *s, const FkInstruction *in)
{
  for (FkAxis axis = 0; axis < 2; axis++) {
    FkValue v = in->args[axis == FK_AXIS_X];

    if (s->kinds[v] >= KIND_BY_COLUMN && s->kinds[v] != KIND_BY_COLUMN + axis) {
      s->reach->far_slots |= 1u << in->slot;
      continue;
    }
    Operand address = add_operand (s, v);
    address.low += axis == FK_AXIS_X ? in->imm : 0;
    address.high += axis == FK_AXIS_X ? in->imm + in->bytes - 1 : 0;
    add_root (s, s->reach->accesses, (Root){ in->slot, axis, { address } });
  }
}

static void mark_operands (FkReach *reach, const Operand *args, guint count, guint uses)
{
  for (guint i = 0; i < count; i++)
    g_array_index (reach->steps, Step, args[i].step).uses |= (guint8) uses;
}

static void mark_uses (FkReach *reach)
{
  for (guint i = 0; i < reach->accesses->len; i++) {
    const Root *root = &g_array_index (reach->accesses, Root, i);
    mark_operands (reach, root->args, 1, USED_BY_ACCESSES (root->axis));
  }
  for (guint i = 0; i < reach->guards->len; i++) {
    const Root *root = &g_array_index (reach->guards, Root, i);
    mark_operands (reach, root->args, 2, USED_BY_GUARDS (root->axis));
  }
  for (guint k = reach->steps->len; k-- > 1;) {
    const Step *step = get_step (reach, k);
    mark_operands (reach, step->args, G_N_ELEMENTS (step->args), step->uses);
  }
}

FkReach *fk_reach_new (const FkIr *ir, guint32 slots, const FkGuard *guards, guint n_guards)
{
  g_autofree Kind *kinds = g_new0 (Kind, ir->length);
  g_autofree guint *steps = g_new0 (guint, ir->length);
  FkReach *reach = g_new (FkReach, 1);
  const Slicer s = { reach, ir, kinds, steps };

  *reach = (FkReach){ g_array_new (FALSE, TRUE, sizeof (Step)),
    g_array_new (FALSE, FALSE, sizeof (Root)), g_array_new (FALSE, FALSE, sizeof (Root)) };
  g_array_append_val (reach->steps, (Step){ FK_OP_CONST });
  for (FkValue v = 1; v < ir->length; v++) {
    kinds[v] = classify (ir, kinds, &ir->code[v]);
    if (ir->code[v].op == FK_OP_LOAD && slots >> ir->code[v].slot & 1)
      add_load (&s, &ir->code[v]);
  }
  for (guint i = 0; i < n_guards; i++) {
    add_root (&s, reach->guards,
        (Root){ .axis = guards[i].axis,
            .args = { add_operand (&s, guards[i].index), add_operand (&s, guards[i].count) } });
  }
  mark_uses (reach);
  return reach;
}

void fk_reach_free (FkReach *reach)
{
  g_array_unref (reach->steps);
  g_array_unref (reach->accesses);
  g_array_unref (reach->guards);
  g_free (reach);
}

gboolean fk_reach_has_guards (const FkReach *reach)
{
  return reach->guards->len > 0;
}

gboolean fk_reach_is_local (const FkReach *reach, guint slot)
{
  return !(reach->far_slots >> slot & 1);
}

/* The clamp serves a loop that has no iterations, whose addresses may be anywhere. */
static gint32 read_entry (FkRecordView record, const Step *step, gint64 column)
{
  gint64 offset = CLAMP (column + step->imm, 0, (gint64) record.bytes - step->bytes);
  gconstpointer at = record.content + (offset & -step->bytes);

  return step->bytes == 4 ? *(const gint32 *) at
      : step->bytes == 2  ? *(const guint16 *) at
                          : *(const guint8 *) at;
}

/* An interval whose ends may not fit 32 bits. */
typedef struct {
  gint64 first, last;
} Wide;

INLINE FkSpan narrow (Wide x)
{
  if (G_LIKELY (x.first >= G_MININT32 && x.last <= G_MAXINT32))
    return (FkSpan){ (gint32) x.first, (gint32) x.last };
  return (FkSpan){ (gint32) CLAMP (x.first, G_MININT32, G_MAXINT32),
    (gint32) CLAMP (x.last, G_MININT32, G_MAXINT32) };
}

INLINE Wide between (gint64 x, gint64 y)
{
  return (Wide){ MIN (x, y), MAX (x, y) };
}

INLINE Wide multiply (FkSpan x, FkSpan y)
{
  Wide low = between ((gint64) x.first * y.first, (gint64) x.last * y.first);
  Wide high = between ((gint64) x.first * y.last, (gint64) x.last * y.last);
  return (Wide){ MIN (low.first, high.first), MAX (low.last, high.last) };
}

INLINE Wide derive (FkOpcode op, FkRecordView record, const Step *step, Wide x, Wide y)
{
  switch (op) {
    case FK_OP_IADD:
      return (Wide){ (gint64) narrow (x).first + narrow (y).first,
        (gint64) narrow (x).last + narrow (y).last };
    case FK_OP_IMUL:
      return multiply (narrow (x), narrow (y));
    case FK_OP_IMIN:
      return (Wide){ MIN (x.first, y.first), MIN (x.last, y.last) };
    case FK_OP_IMAX:
      return (Wide){ MAX (x.first, y.first), MAX (x.last, y.last) };
    case FK_OP_SAR:
      return (Wide){ x.first >> (y.first & 31), x.last >> (y.first & 31) };
    case FK_OP_UDIV:
      return (Wide){ narrow (x).first / step->imm, narrow (x).last / step->imm };
    case FK_OP_FIELD:
      return (Wide){ 0, (1u << FK_FIELD_BITS (step->imm)) - 1 };
    case FK_OP_LOOP:
      return (Wide){ 0, MAX (x.last - 1, 0) };
    default:
      return between (read_entry (record, step, y.first), read_entry (record, step, y.last));
  }
}

/* This has `count` intervals for each step. One that does not vary along the axis has only its
 * first. */
typedef struct {
  const Step *steps;
  FkSpan *spans;
  gsize count;
} Values;

/* An operand, ready to be taken for each interval. */
typedef struct {
  const FkSpan *spans;
  gsize moves;
  gint64 scale, low, high;
} Source;

INLINE Source open_operand (const Values *values, const Operand *operand)
{
  return (Source){ values->spans + operand->step * values->count,
    values->steps[operand->step].kind >= KIND_BY_COLUMN, operand->scale, operand->low,
    operand->high };
}

INLINE Wide take_from (Source source, gsize i)
{
  FkSpan x = source.spans[i * source.moves];
  gint64 first = x.first * source.scale, last = x.last * source.scale;

  return (Wide){ MIN (first, last) + source.low, MAX (first, last) + source.high };
}

static FkSpan take (const Values *values, const Operand *operand, gsize i)
{
  return narrow (take_from (open_operand (values, operand), i));
}

INLINE void derive_all (FkOpcode op, FkRecordView record, const Values *values, const Step *step,
    gsize count, FkSpan *own)
{
  Source x = open_operand (values, &step->args[0]), y = open_operand (values, &step->args[1]);

  for (gsize i = 0; i < count; i++)
    own[i] = narrow (derive (op, record, step, take_from (x, i), take_from (y, i)));
}

/* The commonest ops get loops of their own. */
static void evaluate_step (
    FkRecordView record, const Values *values, const Step *step, gsize count, FkSpan *own)
{
  if (step->op == FK_OP_IADD)
    derive_all (FK_OP_IADD, record, values, step, count, own);
  else if (step->op == FK_OP_IMIN)
    derive_all (FK_OP_IMIN, record, values, step, count, own);
  else if (step->op == FK_OP_IMAX)
    derive_all (FK_OP_IMAX, record, values, step, count, own);
  else
    derive_all (step->op, record, values, step, count, own);
}

/* Works out the steps that have a bit of @uses. Returns: (transfer full): the spans of @values */
static FkSpan *evaluate (const FkReach *reach, FkRecordView record, FkAxis axis, guint uses,
    const FkSpan *spans, Values *values)
{
  gsize count = values->count;

  values->steps = get_step (reach, 0);
  values->spans = g_new (FkSpan, reach->steps->len * count);
  values->spans[0] = (FkSpan){ 0 };
  for (guint k = 1; k < reach->steps->len; k++) {
    const Step *step = &values->steps[k];
    const Operand *args = step->args;
    FkSpan *own = values->spans + k * count;

    if (!(step->uses & uses))
      continue;
    if (step->op == FK_OP_COORD && step->kind == KIND_BY_COLUMN + axis) {
      memcpy (own, spans, count * sizeof *spans);
    } else if (step->op == FK_OP_COORD ||
        (step->kind >= KIND_BY_COLUMN && step->kind != KIND_BY_COLUMN + axis)) {
      memset (own, 0, count * sizeof *own);
    } else if (step->kind == KIND_FIXED && step->op != FK_OP_LOAD) {
      own->first = own->last = (gint32) fk_eval (step->op,
          (guint32) take (values, &args[0], 0).first, (guint32) take (values, &args[1], 0).first,
          (guint32) take (values, &args[2], 0).first, step->imm);
    } else {
      evaluate_step (record, values, step, step->kind < KIND_BY_COLUMN ? 1 : count, own);
    }
  }
  return values->spans;
}

FkSpan fk_reach_find_interior (const FkReach *reach, FkRecordView record, FkAxis axis, FkSpan cells)
{
  if (reach->guards->len == 0)
    return cells;

  Values values = { .count = 2 };
  G_GNUC_UNUSED g_autofree FkSpan *spans = evaluate (
      reach, record, axis, USED_BY_GUARDS (axis), (const FkSpan[]){ { 0, 0 }, { 1, 1 } }, &values);
  for (guint i = 0; i < reach->guards->len; i++) {
    const Operand *args = g_array_index (reach->guards, Root, i).args;
    if (g_array_index (reach->guards, Root, i).axis != axis)
      continue;
    FkSpan start = take (&values, &args[0], 0);
    gint64 slope = (gint64) take (&values, &args[0], 1).first - start.first;
    /* The product of the slope and the cell must lie between these. */
    gint64 least = -(gint64) start.first,
           most = (gint64) take (&values, &args[1], 0).first - 1 - start.last;

    gint64 first = slope > 0 ? fk_ceil_div (least, slope) : fk_ceil_div (-most, MAX (-slope, 1));
    gint64 last = slope > 0 ? fk_floor_div (most, slope) : fk_floor_div (-least, MAX (-slope, 1));
    cells = (FkSpan){ (gint32) MAX (cells.first, first),
      slope == 0 ? -1 : (gint32) MIN (cells.last, last) };
  }
  return cells;
}

void fk_reach_follow (const FkReach *reach, FkRecordView record, FkAxis axis, const FkSpan *spans,
    guint count, FkSpan *const needed[FK_MAX_SLOTS])
{
  Values values = { .count = count };
  G_GNUC_UNUSED g_autofree FkSpan *all =
      evaluate (reach, record, axis, USED_BY_ACCESSES (axis), spans, &values);

  for (guint k = 0; k < reach->accesses->len; k++) {
    const Root *root = &g_array_index (reach->accesses, Root, k);
    FkSpan *range = needed[root->slot];
    Source address = open_operand (&values, &root->args[0]);
    for (gsize i = 0; range && root->axis == axis && i < count; i++) {
      FkSpan span = narrow (take_from (address, i));
      range[i] = (FkSpan){ MIN (range[i].first, span.first), MAX (range[i].last, span.last) };
    }
  }
}
