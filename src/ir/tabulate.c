/* Turns costly functions of one byte into tables.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/optimise.h"

#define MAX_ENTRIES 256
#define MOST_INDEX 0x1p24 /* The offset of a larger one would wrap, and so hide its range. */

typedef struct {
  FkValue source; /* The one small whole number that the value depends on, if there is one. */
  guint cost;     /* The longest path from there. */
  gboolean is_root;
  gboolean is_fixed; /* It follows from constants and live values alone. */
} Origin;

static guint cost_of (FkOpcode op)
{
  return op == FK_OP_FDIV || op == FK_OP_FSQRT ? 5 : 1;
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
      facts->high - facts->low < MAX_ENTRIES && MAX (-facts->low, facts->high) < MOST_INDEX;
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

static FkTable make_table (
    const FkIr *ir, FkTables *tables, FkValue source, FkValue root, FkValue *marks, FkValue *map)
{
  const FkFacts *range = &ir->facts[source];
  FkBuilder *b = fk_table_begin ((guint) (range->high - range->low) + 1, 1);

  map[source] = fk_ir_affine (b, fk_ir_coord (b, FK_AXIS_X), 1, (gint32) range->low);
  if (ir->code[source].type == FK_IR_F32)
    map[source] = fk_ir_to_float (b, map[source]);
  marks[source] = root;
  copy_needed (b, ir, root, marks, map);
  return fk_table_finish (tables, b, map[root]);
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

FkIr *fk_ir_tabulate (const FkIr *ir, FkTables *tables, guint least_cost)
{
  g_autofree Origin *origins = g_new0 (Origin, ir->length);
  for (FkValue v = 1; v < ir->length; v++) {
    origins[v] = trace (ir, origins, v);
    for (const FkValue *arg = ir->code[v].args; arg < ir->code[v].args + FK_MAX_OPERANDS; arg++) {
      origins[*arg].is_root |= origins[*arg].source != origins[v].source &&
          origins[*arg].cost >= least_cost && ir->code[*arg].type != FK_IR_BOOL;
    }
  }

  g_autofree FkValue *map = g_new0 (FkValue, ir->length);
  g_autofree FkValue *table_map = g_new0 (FkValue, ir->length);
  g_autofree FkValue *marks = g_new0 (FkValue, ir->length);
  FkBuilder *b = fk_builder_new (ir->spans);
  for (FkValue v = 1; v < ir->length; v++) {
    if (!origins[v].is_root) {
      map[v] = fk_ir_copy (b, ir, v, map);
      continue;
    }
    FkValue source = origins[v].source;
    fk_builder_set_origin (b, find_main_op (ir, origins, v));
    FkTable table = make_table (ir, tables, source, v, marks, table_map);
    /* A source that itself comes from a table of floats no longer shows its range. */
    gint32 low = (gint32) ir->facts[source].low, high = (gint32) ir->facts[source].high;
    FkValue number =
        ir->code[source].type == FK_IR_F32 ? fk_ir_to_int (b, map[source]) : map[source];
    FkValue index = fk_ir_isub (b, fk_ir_iclamp (b, number, low, high), fk_ir_int (b, low));
    map[v] = fk_table_read (b, &table, index, fk_ir_int (b, 0));
  }
  return fk_builder_finish (b);
}
