/* Turns costly functions of one byte, or of a float's segment, into tables.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/integers.h"
#include "ir/optimise.h"

#define MAX_ENTRIES 256
/* The upper bits of a float are mostly in a small part of their range. */
#define MAX_SEGMENTS 4096
#define MOST_INDEX 0x1p24 /* The offset of a larger one would wrap, and so hide its range. */

typedef struct {
  FkValue source; /* The one small whole number that the value depends on, if there is one. */
  guint cost;     /* The longest path from there. */
  gboolean is_root;
  FkValue partner;   /* This later root shares its table. */
  gboolean is_fixed; /* It follows from constants and live values alone. */
} Origin;

static guint cost_of (FkOpcode op)
{
  return op == FK_OP_FDIV || op == FK_OP_FSQRT ? 5 : 1;
}

/* Returns: whether @in is the number of a segment, taken from the float at which that starts */
static gboolean numbers_segments (const FkIr *ir, const FkInstruction *in)
{
  const FkInstruction *start = &ir->code[in->args[0]];
  return in->op == FK_OP_FIELD && start->op == FK_OP_AND &&
      ir->code[start->args[0]].op == FK_OP_TO_BITS;
}

static Origin trace (const FkIr *ir, const Origin *origins, FkValue v)
{
  const FkInstruction *in = &ir->code[v];
  const FkFacts *facts = &ir->facts[v];
  Origin origin = { 0 };
  gboolean has_one_source = fk_opcode_is_arithmetic (in->op);

  origin.is_fixed = in->op == FK_OP_CONST || in->op == FK_OP_PARAM || has_one_source;
  for (guint i = 0; has_one_source && i < fk_opcodes[in->op].n_args; i++)
    origin.is_fixed &= origins[in->args[i]].is_fixed;
  if (origin.is_fixed)
    return origin;

  for (guint i = 0; has_one_source && i < fk_opcodes[in->op].n_args; i++) {
    const Origin *arg = &origins[in->args[i]];
    if (arg->is_fixed)
      continue;
    has_one_source = arg->source && (!origin.source || origin.source == arg->source);
    origin.source = arg->source;
    origin.cost = MAX (origin.cost, arg->cost + cost_of (in->op));
  }
  if (has_one_source)
    return origin;

  /* Only what comes from memory: coordinates must stay as they are for loads to be regular. */
  gboolean is_whole = in->type == FK_IR_I32 ||
      (in->type == FK_IR_F32 && facts->grain >= 0 && !facts->may_be_nan &&
          !facts->may_be_minus_zero && facts->low >= 0 && facts->high < MAX_ENTRIES);
  gboolean is_small = is_whole && (facts->rate & FK_RATE_FRAME) &&
      facts->high - facts->low < (numbers_segments (ir, in) ? MAX_SEGMENTS : MAX_ENTRIES) &&
      MAX (-facts->low, facts->high) < MOST_INDEX;
  return (Origin){ .source = is_small ? v : 0 };
}

/* Copies what @root needs down to the values that are already marked. It goes by the order of use,
 * so that equal functions give equal IR. */
static void copy_needed (FkBuilder *b, const FkIr *ir, FkValue root, FkValue *marks, FkValue *map)
{
  g_autoptr (GArray) waiting = g_array_new (FALSE, FALSE, sizeof (FkValue));

  g_array_append_val (waiting, root);
  while (waiting->len > 0) {
    FkValue v = g_array_index (waiting, FkValue, waiting->len - 1);
    const FkValue *arg = ir->code[v].args;
    while (*arg && marks[*arg] == root)
      arg++;
    if (*arg) {
      g_array_append_vals (waiting, arg, 1);
    } else {
      map[v] = fk_ir_copy (b, ir, v, map);
      marks[v] = root;
      g_array_set_size (waiting, waiting->len - 1);
    }
  }
}

/* If there is a @partner, each entry is a row of both floats. */
static FkTable make_table (const FkIr *ir, FkTables *tables, FkValue source, FkValue root,
    FkValue partner, FkValue *marks, FkValue *map)
{
  const FkFacts *range = &ir->facts[source];
  guint count = (guint) (range->high - range->low) + 1;
  /* Channels whose ranges differ a little then share a table. */
  if (count > MAX_ENTRIES)
    count = (guint) fk_ceil_div (count, MAX_ENTRIES) * MAX_ENTRIES;
  FkBuilder *b = partner ? fk_table_begin (2, count) : fk_table_begin (count, 1);

  map[source] =
      fk_ir_affine (b, fk_ir_coord (b, partner ? FK_AXIS_Y : FK_AXIS_X), 1, (gint32) range->low);
  if (ir->code[source].type == FK_IR_F32)
    map[source] = fk_ir_to_float (b, map[source]);
  marks[source] = root;
  copy_needed (b, ir, root, marks, map);
  FkValue entry = map[root];
  if (partner) {
    marks[source] = partner;
    copy_needed (b, ir, partner, marks, map);
    entry = fk_ir_select (
        b, fk_ir_ieq (b, fk_ir_coord (b, FK_AXIS_X), fk_ir_int (b, 0)), entry, map[partner]);
  }
  return fk_table_finish (tables, b, entry);
}

/* Returns: whether the root @v is one instruction from another, and so needs no table of its own */
static gboolean follows_root (const FkIr *ir, const Origin *origins, FkValue v)
{
  const FkInstruction *in = &ir->code[v];
  gboolean follows = cost_of (in->op) == 1 && in->type == FK_IR_F32;

  for (guint i = 0; follows && i < fk_opcodes[in->op].n_args; i++)
    follows = origins[in->args[i]].is_fixed || origins[in->args[i]].is_root;
  return follows;
}

/* Gives each root that is a float the next such root of its source as a partner. */
static void pair_roots (const FkIr *ir, Origin *origins)
{
  g_autofree FkValue *unpaired = g_new0 (FkValue, ir->length);

  for (FkValue v = 1; v < ir->length; v++) {
    if (!origins[v].is_root || ir->code[v].type != FK_IR_F32)
      continue;
    FkValue *waiting = &unpaired[origins[v].source];
    if (*waiting)
      origins[*waiting].partner = v;
    *waiting = *waiting ? 0 : v;
  }
}

/* A table may stand for several ops. It is named for the one halfway along its longest path. */
static FkSourceOp find_main_op (const FkIr *ir, const Origin *origins, FkValue root)
{
  for (FkValue v = root;;) {
    FkValue costliest = 0;
    for (guint i = 0; i < fk_opcodes[ir->code[v].op].n_args; i++)
      if (origins[ir->code[v].args[i]].cost > origins[costliest].cost)
        costliest = ir->code[v].args[i];
    if (origins[costliest].cost <= origins[root].cost / 2)
      return ir->facts[v].origin;
    v = costliest;
  }
}

FkIr *fk_ir_tabulate (const FkIr *ir, FkTables *tables, guint least_cost, gboolean pairs)
{
  g_autofree Origin *origins = g_new0 (Origin, ir->length);
  for (FkValue v = 1; v < ir->length; v++) {
    origins[v] = trace (ir, origins, v);
    for (const FkValue *arg = ir->code[v].args; arg < ir->code[v].args + FK_MAX_OPERANDS; arg++) {
      origins[*arg].is_root |= origins[*arg].source != origins[v].source &&
          origins[*arg].cost >= least_cost && ir->code[*arg].type != FK_IR_BOOL;
    }
  }

  FkValue first_root = 1;
  while (first_root < ir->length && !origins[first_root].is_root)
    first_root++;
  if (first_root == ir->length)
    return NULL;
  for (FkValue v = 1; v < ir->length; v++)
    origins[v].is_root = origins[v].is_root && !follows_root (ir, origins, v);
  if (pairs)
    pair_roots (ir, origins);

  g_autofree FkValue *map = g_new0 (FkValue, ir->length);
  g_autofree FkValue *table_map = g_new0 (FkValue, ir->length);
  g_autofree FkValue *marks = g_new0 (FkValue, ir->length);
  FkBuilder *b = fk_builder_new (ir->spans);
  for (FkValue v = 1; v < ir->length; v++) {
    if (!origins[v].is_root) {
      map[v] = fk_ir_copy (b, ir, v, map);
      continue;
    }
    if (map[v])
      continue;
    FkValue source = origins[v].source, partner = origins[v].partner, zero = fk_ir_int (b, 0);
    fk_builder_set_origin (b, find_main_op (ir, origins, v));
    FkTable table = make_table (ir, tables, source, v, partner, marks, table_map);
    /* A source that itself comes from a table of floats no longer shows its range. */
    gint32 low = (gint32) ir->facts[source].low, high = (gint32) ir->facts[source].high;
    FkValue number =
        ir->code[source].type == FK_IR_F32 ? fk_ir_to_int (b, map[source]) : map[source];
    FkValue index = fk_ir_isub (b, fk_ir_iclamp (b, number, low, high), fk_ir_int (b, low));
    map[v] = fk_table_read (b, &table, partner ? zero : index, partner ? index : zero);
    if (partner)
      map[partner] = fk_table_read (b, &table, fk_ir_int (b, 1), index);
  }
  return fk_builder_finish (b);
}
