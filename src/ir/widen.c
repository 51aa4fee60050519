/* Merges narrow accesses to neighbouring bytes into wide ones.
 * SPDX-License-Identifier: LGPL-2.1-or-later */

#include "ir/integers.h"
#include "ir/optimise.h"

#define MAX_BYTES 16

typedef struct {
  /* Accesses can merge only if these are equal. */
  guint32 op, slot, row, column, condition;
  gint32 start, end;
  FkValue value;
} Access;

/* The wide access that takes the place of `count` narrow ones. */
typedef struct {
  const Access *first;
  guint count;
  gint32 start;
  guint bytes;
  FkValue last; /* The latest of them, where a store has all its operands. */
} Span;

#define KEY_BYTES G_STRUCT_OFFSET (Access, start)

static int compare_accesses (const void *left, const void *right)
{
  const Access *x = left, *y = right;
  int order = memcmp (x, y, KEY_BYTES);
  if (order == 0)
    order = (x->start > y->start) - (x->start < y->start);
  return order ? order : (int) x->value - (int) y->value;
}

static GArray *list_accesses (const FkIr *ir)
{
  GArray *accesses = g_array_new (FALSE, FALSE, sizeof (Access));

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    if (in->op != FK_OP_LOAD && in->op != FK_OP_STORE)
      continue;
    Access access = { in->op, in->slot, in->args[0], in->args[1], in->args[2], in->imm,
      in->imm + in->bytes, v };
    g_array_append_val (accesses, access);
  }
  g_array_sort (accesses, compare_accesses);
  return accesses;
}

/* Returns: how many accesses from @first on the span serves; none if it may not be used */
static guint count_served (const Span *span, const Access *stop)
{
  const Access *first = span->first, *access = first;
  gint32 end = span->start + (gint32) span->bytes, covered = span->start;

  for (; access < stop && memcmp (access, first, KEY_BYTES) == 0 && access->end <= end; access++) {
    gboolean spans_words = (access->start - span->start) / 4 != (access->end - 1 - span->start) / 4;
    if (spans_words || (first->op == FK_OP_STORE && access->start != covered))
      break;
    covered = access->end;
  }
  return first->op == FK_OP_STORE && covered != end ? 0 : (guint) (access - first);
}

static gboolean stays_in_row (
    const Span *span, const Access *stop, const FkFacts *column, const FkSlotLimits *limits)
{
  gint32 end = span->start + (gint32) span->bytes;

  if (!limits->is_open)
    return column->low + span->start >= 0 && column->high + end <= (double) limits->row_bytes;
  for (const Access *other = span->first;
       other < stop && memcmp (other, span->first, KEY_BYTES) == 0; other++)
    if (limits->alignment || other->end >= end)
      return TRUE;
  return FALSE;
}

static Span choose_span (
    const FkIr *ir, const Access *first, const Access *stop, const FkSlotLimits *limits)
{
  static const guint widths[] = { 2, 4, 8, 12, MAX_BYTES };
  const FkFacts *column = &ir->facts[first->column];
  Span best = { first, 1, first->start, (guint) (first->end - first->start), 0 };
  guint most = first->op == FK_OP_STORE ? MAX_BYTES : 4;

  /* A CPU's lanes load such halves as one vector, and words that overlap only one by one. */
  if (first->op == FK_OP_LOAD && best.bytes == 2 && column->scale == 2 &&
      ir->code[column->base].op == FK_OP_COORD)
    most = 2;
  if (limits->alignment)
    most = fk_alignment_of ((guint32) column->scale, limits->alignment);
  for (guint i = 0; i < G_N_ELEMENTS (widths) && widths[i] <= most; i++) {
    Span span = { first, 0, first->start, widths[i], 0 };
    if (limits->alignment && widths[i] == 12)
      continue;
    if (limits->alignment)
      span.start &= -(gint32) widths[i];
    span.count = count_served (&span, stop);
    if (span.count > best.count && stays_in_row (&span, stop, column, limits))
      best = span;
  }
  for (guint i = 0; i < best.count; i++)
    best.last = MAX (best.last, first[i].value);
  return best;
}

static FkInstruction wide_access (const FkIr *ir, const Span *span, const FkValue *map)
{
  const FkInstruction *narrow = &ir->code[span->last];
  return (FkInstruction){ .op = narrow->op,
    .slot = narrow->slot,
    .bytes = (guint8) span->bytes,
    .imm = span->start,
    .args = { map[narrow->args[0]], map[narrow->args[1]], map[narrow->args[2]] } };
}

static FkValue build_load (
    FkBuilder *b, const FkIr *ir, const Span *span, FkValue v, const FkValue *map)
{
  guint offset = (guint) (ir->code[v].imm - span->start);
  FkValue word = fk_ir_emit (b, wide_access (ir, span, map));

  if (offset >= 4)
    word = fk_ir_op (b, FK_OP_WORD, word, 0, 0, (gint32) offset / 4);
  return fk_ir_field (b, word, 8 * (offset % 4), 8 * ir->code[v].bytes);
}

static void build_store (FkBuilder *b, const FkIr *ir, const Span *span, const FkValue *map)
{
  FkInstruction store = wide_access (ir, span, map);

  for (guint i = 0; i < span->count; i++) {
    const FkInstruction *narrow = &ir->code[span->first[i].value];
    guint offset = (guint) (narrow->imm - span->start);
    FkValue *word = &store.args[FK_STORE_WORDS + offset / 4];
    FkValue part = fk_ir_field (b, map[narrow->args[FK_STORE_WORDS]], 0, 8 * narrow->bytes);
    *word = *word ? fk_ir_deposit (b, *word, part, 8 * (offset % 4)) : part;
  }
  fk_ir_emit (b, store);
}

FkIr *fk_ir_widen (const FkIr *ir, const FkSlotLimits limits[FK_MAX_SLOTS])
{
  g_autoptr (GArray) accesses = list_accesses (ir);
  g_autofree Span *spans = g_new0 (Span, ir->length);

  for (guint i = 0; i < accesses->len;) {
    const Access *first = &g_array_index (accesses, Access, i);
    Span span = choose_span (ir, first, first + (accesses->len - i), &limits[first->slot]);
    for (guint k = 0; k < span.count; k++)
      spans[first[k].value] = span;
    i += span.count;
  }

  g_autofree FkValue *map = g_new0 (FkValue, ir->length);
  FkBuilder *b = fk_builder_new (ir->spans);
  for (FkValue v = 1; v < ir->length; v++) {
    fk_builder_set_origin (b, ir->facts[v].origin);
    if (spans[v].count < 2)
      map[v] = fk_ir_copy (b, ir, v, map);
    else if (ir->code[v].op == FK_OP_LOAD)
      map[v] = build_load (b, ir, &spans[v], v, map);
    else if (v == spans[v].last)
      build_store (b, ir, &spans[v], map);
  }
  return fk_builder_finish (b);
}
