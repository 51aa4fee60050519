/* Slices a body down to its addresses, and evaluates those over intervals.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/reach.h"

#include <string.h>

#include "ir/eval.h"
#include "ir/integers.h"

/* What a value varies with, once the record is given. */
typedef enum {
  KIND_FIXED,
  KIND_BY_STEP, /* It varies only with the iterations of loops. */
  KIND_BY_COLUMN,
  KIND_BY_ROW,
  KIND_UNKNOWN,
} Kind;

typedef struct {
  guint8 op, bytes, kind;
  gint32 imm;
  guint args[3]; /* These are the numbers of steps. */
} Step;

/* Accesses from `scale` * step + `low` to that + `high`, or a guard whose count is step `limit`. */
typedef struct {
  guint step, slot, axis, limit;
  gint32 scale, low, high;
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
    gboolean is_mixed = kind >= KIND_BY_COLUMN && other >= KIND_BY_COLUMN && kind != other;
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

static guint add_step (const Slicer *s, FkValue v)
{
  const FkInstruction *in = &s->ir->code[v];
  Step step = { in->op, in->bytes, (guint8) s->kinds[v], in->imm };

  if (v == 0 || s->steps[v])
    return s->steps[v];
  for (guint i = 0; i < G_N_ELEMENTS (step.args); i++)
    step.args[i] = add_step (s, in->args[i]);
  g_array_append_val (s->reach->steps, step);
  return s->steps[v] = s->reach->steps->len - 1;
}

/* Neighbouring accesses differ in their offsets alone, and become one root. */
static void add_root (const Slicer *s, GArray *roots, FkValue v, Root root)
{
  const FkFacts *facts = &s->ir->facts[v];

  root.step = add_step (s, facts->base);
  root.scale = facts->scale;
  root.low += facts->offset;
  root.high += facts->offset;
  for (Root *r = (Root *) (gpointer) roots->data; r < (Root *) (gpointer) roots->data + roots->len;
       r++) {
    if (memcmp (r, &root, G_STRUCT_OFFSET (Root, low)) == 0) {
      r->low = MIN (r->low, root.low);
      r->high = MAX (r->high, root.high);
      return;
    }
  }
  g_array_append_val (roots, root);
}

static void add_load (const Slicer *s, const FkInstruction *in)
{
  for (FkAxis axis = 0; axis < 2; axis++) {
    FkValue v = in->args[axis == FK_AXIS_X];
    gint32 first = axis == FK_AXIS_X ? in->imm : 0, extra = axis == FK_AXIS_X ? in->bytes - 1 : 0;

    if (s->kinds[v] >= KIND_BY_COLUMN && s->kinds[v] != KIND_BY_COLUMN + axis)
      s->reach->far_slots |= 1u << in->slot;
    else
      add_root (s, s->reach->accesses, v,
          (Root){ .slot = in->slot, .axis = axis, .low = first, .high = first + extra });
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
  for (const FkGuard *guard = guards; guard < guards + n_guards; guard++)
    add_root (&s, reach->guards, guard->index, (Root){ .limit = add_step (&s, guard->count) });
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

static gint32 read_entry (const guint8 *at, guint bytes)
{
  guint32 entry = 0;

  if (bytes == 2)
    return *(const guint16 *) (gconstpointer) at;
  memcpy (&entry, at, bytes == 1 ? 1 : 4);
  return (gint32) entry;
}

/* Returns: the range of the entries at the @columns of the record */
static FkSpan scan (FkRecordView record, const Step *step, FkSpan columns)
{
  gint64 last = MIN ((gint64) columns.last + step->imm, (gint64) record.bytes - step->bytes);
  FkSpan range = { G_MAXINT32, G_MININT32 };

  for (gint64 at = CLAMP ((gint64) columns.first + step->imm, 0, last); at <= last;
       at += step->bytes) {
    gint32 entry = read_entry (record.content + at, step->bytes);
    range = (FkSpan){ MIN (range.first, entry), MAX (range.last, entry) };
  }
  return range;
}

static FkSpan between (gint64 x, gint64 y)
{
  return (FkSpan){ (gint32) CLAMP (MIN (x, y), G_MININT32, G_MAXINT32),
    (gint32) CLAMP (MAX (x, y), G_MININT32, G_MAXINT32) };
}

static FkSpan unite (FkSpan x, FkSpan y)
{
  return (FkSpan){ MIN (x.first, y.first), MAX (x.last, y.last) };
}

static inline FkSpan derive (FkRecordView record, const Step *step, FkSpan x, FkSpan y)
{
  switch (step->op) {
    case FK_OP_IADD:
      return between ((gint64) x.first + y.first, (gint64) x.last + y.last);
    case FK_OP_IMUL:
      return unite (between ((gint64) x.first * y.first, (gint64) x.last * y.first),
          between ((gint64) x.first * y.last, (gint64) x.last * y.last));
    case FK_OP_IMIN:
      return (FkSpan){ MIN (x.first, y.first), MIN (x.last, y.last) };
    case FK_OP_IMAX:
      return (FkSpan){ MAX (x.first, y.first), MAX (x.last, y.last) };
    case FK_OP_SAR:
      return (FkSpan){ x.first >> (y.first & 31), x.last >> (y.first & 31) };
    case FK_OP_UDIV:
      return (FkSpan){ x.first / step->imm, x.last / step->imm };
    case FK_OP_FIELD:
      return (FkSpan){ 0, (gint32) ((1u << FK_FIELD_BITS (step->imm)) - 1) };
    case FK_OP_LOOP:
      return (FkSpan){ 0, MAX (x.last - 1, 0) };
    default:
      return scan (record, step, y);
  }
}

/* Returns: (transfer full): @count intervals for each step. One that does not vary along @axis has
 * only its first. */
static FkSpan *evaluate (
    const FkReach *reach, FkRecordView record, FkAxis axis, const FkSpan *spans, gsize count)
{
  const Step *steps = (const Step *) (gpointer) reach->steps->data;
  FkSpan *all = g_new (FkSpan, reach->steps->len * count);

  all[0] = (FkSpan){ 0 };
  for (const Step *step = steps + 1; step < steps + reach->steps->len; step++) {
    FkSpan *own = all + (step - steps) * count;
    const FkSpan *x = all + step->args[0] * count, *y = all + step->args[1] * count;

    if (step->kind == KIND_FIXED && step->op != FK_OP_LOAD) {
      own->first = own->last = step->op == FK_OP_CONST ? step->imm
          : step->op == FK_OP_COORD
          ? 0
          : (gint32) fk_eval (step->op, (guint32) x->first, (guint32) y->first,
                (guint32) all[step->args[2] * count].first, step->imm);
    } else if (step->kind < KIND_BY_COLUMN) {
      *own = derive (record, step, *x, *y);
    } else if (step->kind == KIND_BY_COLUMN + axis && step->op == FK_OP_COORD) {
      memcpy (own, spans, count * sizeof *spans);
    } else if (step->kind == KIND_BY_COLUMN + axis) {
      gsize x_moves = steps[step->args[0]].kind == step->kind;
      gsize y_moves = steps[step->args[1]].kind == step->kind;
      for (gsize i = 0; i < count; i++)
        own[i] = derive (record, step, x[i * x_moves], y[i * y_moves]);
    }
  }
  return all;
}

FkSpan fk_reach_find_interior (const FkReach *reach, FkRecordView record, FkSpan columns)
{
  if (reach->guards->len == 0)
    return columns;

  g_autofree FkSpan *all =
      evaluate (reach, record, FK_AXIS_X, (const FkSpan[]){ { 0, 0 }, { 1, 1 } }, 2);
  for (guint i = 0; i < reach->guards->len; i++) {
    const Root *guard = &g_array_index (reach->guards, Root, i);
    const FkSpan *base = &all[2 * (gsize) guard->step];
    gint64 slope = ((gint64) base[1].first - base[0].first) * guard->scale;
    gint64 start = (gint64) base[0].first * guard->scale;
    /* The product of the slope and the column must lie between these. */
    gint64 least = -start - guard->low;
    gint64 most = all[2 * (gsize) guard->limit].first - 1 - start - guard->high;

    gint64 first = slope > 0 ? fk_ceil_div (least, slope) : fk_ceil_div (-most, MAX (-slope, 1));
    gint64 last = slope > 0 ? fk_floor_div (most, slope) : fk_floor_div (-least, MAX (-slope, 1));
    columns = (FkSpan){ (gint32) MAX (columns.first, first),
      slope == 0 ? -1 : (gint32) MIN (columns.last, last) };
  }
  return columns;
}

void fk_reach_follow (const FkReach *reach, FkRecordView record, FkAxis axis, const FkSpan *spans,
    guint count, FkSpan *const needed[FK_MAX_SLOTS])
{
  g_autofree FkSpan *all = evaluate (reach, record, axis, spans, count);

  for (guint k = 0; k < reach->accesses->len; k++) {
    const Root *root = &g_array_index (reach->accesses, Root, k);
    gsize moves = g_array_index (reach->steps, Step, root->step).kind >= KIND_BY_COLUMN;
    FkSpan *range = needed[root->slot];

    for (gsize i = 0; range && root->axis == axis && i < count; i++) {
      FkSpan base = all[(gsize) root->step * count + i * moves];
      FkSpan ends = between ((gint64) base.first * root->scale, (gint64) base.last * root->scale);
      range[i] = unite (
          range[i], between ((gint64) ends.first + root->low, (gint64) ends.last + root->high));
    }
  }
}
