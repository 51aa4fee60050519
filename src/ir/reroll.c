/* Rerolling walks from the stores towards the loads in all copies at once. The values that the
 * copies have at one place make a node, and each node becomes one instruction.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/reroll.h"

#include <string.h>

#include "ir/builder.h"
#include "plan/costs.h"

#define MAX_COPIES 64

typedef enum {
  NODE_ALIKE,   /* The same instruction in each copy. */
  NODE_PATTERN, /* Constants. */
  NODE_BLEND,   /* A choice between two nodes, which share the copies out. */
  NODE_RUN,     /* Accesses at equal steps along a row. */
} NodeKind;

typedef struct Node Node;
struct Node {
  Node *args[FK_MAX_OPERANDS];
  NodeKind kind;
  guint first;   /* The first copy that has a value. */
  guint count;   /* Of the copies that have one. */
  FkValue last;  /* The latest of the values, which orders the nodes. */
  FkValue built; /* In the new body. */

  /* These identify it. */
  guint copies;
  gboolean is_at_origin; /* Whether it stands for the values in column zero. */
  FkValue values[];      /* Zero for a copy that does not need it. */
};

/* What a value looks like in any copy, and where along the row its loads begin. */
typedef struct {
  guint64 shape;
  double position;
} Outline;

typedef struct {
  const FkIr *ir;
  const FkPass *pass;
  guint copies;
  const gint32 *slopes;
  Outline *outlines;
  FkValue *partners; /* Of a CARRY its NEXT; a LOOP has itself, once it is in a node. */
  GPtrArray *nodes;
  GHashTable *known;
  FkBuilder *b;
} Reroller;

gint32 *fk_ir_find_slopes (const FkIr *ir)
{
  gint32 *slopes = g_new0 (gint32, ir->length);

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v], *second = &ir->code[in->args[1]];
    gint32 x = slopes[in->args[0]], y = slopes[in->args[1]];

    for (guint i = 0; i < FK_MAX_OPERANDS && in->args[i]; i++)
      slopes[v] = slopes[in->args[i]] ? FK_NO_SLOPE : slopes[v];
    if (in->op == FK_OP_COORD)
      slopes[v] = in->imm == FK_AXIS_X;
    else if (in->op == FK_OP_CARRY)
      slopes[v] = FK_NO_SLOPE;
    else if (in->op == FK_OP_IADD && x != FK_NO_SLOPE && y != FK_NO_SLOPE)
      slopes[v] = (gint32) ((guint32) x + (guint32) y);
    else if (in->op == FK_OP_IMUL && x != FK_NO_SLOPE && second->op == FK_OP_CONST)
      slopes[v] = (gint32) ((guint32) x * (guint32) second->imm);
  }
  return slopes;
}

/* Returns: the bytes that the access @in moves along its row from column to column, or zero */
static gint32 get_stride (const gint32 *slopes, const FkInstruction *in)
{
  gboolean is_access = in->op == FK_OP_LOAD || in->op == FK_OP_STORE;
  gint32 slope = slopes[in->args[1]];
  return is_access && slopes[in->args[0]] == 0 && slope != FK_NO_SLOPE ? slope : 0;
}

/* Fills @run with the stores that differ from @store only in their offsets, by the order of those.
 * Returns: how many there are, or zero unless they fill their row */
static guint find_run (
    const FkIr *ir, const gint32 *slopes, const FkInstruction *store, FkValue run[MAX_COPIES])
{
  gint32 stride = get_stride (slopes, store);
  guint count = 0;

  for (FkValue v = 1; v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v];
    if (in->op != FK_OP_STORE || in->slot != store->slot || in->args[0] != store->args[0])
      continue;
    if (count == MAX_COPIES || in->args[1] != store->args[1] || in->args[2] != store->args[2] ||
        in->bytes != store->bytes)
      return 0;
    guint at = count++;
    for (; at > 0 && ir->code[run[at - 1]].imm > in->imm; at--)
      run[at] = run[at - 1];
    run[at] = v;
  }
  for (guint i = 1; i < count; i++)
    if (ir->code[run[i]].imm != ir->code[run[i - 1]].imm + store->bytes)
      return 0;
  return slopes[store->args[2]] == 0 && stride == (gint32) count * store->bytes ? count : 0;
}

guint fk_ir_count_copies (const FkIr *ir, guint slot)
{
  g_autofree gint32 *slopes = fk_ir_find_slopes (ir);
  FkValue run[MAX_COPIES];
  guint copies = 0;

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++) {
    if (in->op != FK_OP_STORE || in->slot != slot)
      continue;
    guint count = find_run (ir, slopes, in, run);
    if (count == 0 || (copies && count != copies))
      return 0;
    copies = count;
  }
  return copies;
}

/* The builder orders the operands of a sum by age, which differs from copy to copy where they share
 * values. Returns: operand @i of @v in an order that does not */
static FkValue get_operand (const Reroller *r, FkValue v, guint i)
{
  const FkInstruction *in = &r->ir->code[v];
  const Outline *x = &r->outlines[in->args[0]], *y = &r->outlines[in->args[1]];
  gboolean swaps = i < 2 && fk_opcode_is_commutative (in->op) &&
      r->ir->code[in->args[1]].op != FK_OP_CONST &&
      (x->shape != y->shape ? x->shape > y->shape : x->position > y->position);
  return in->args[swaps ? 1 - i : i];
}

static void find_outlines (Reroller *r)
{
  for (FkValue v = 1; v < r->ir->length; v++) {
    const FkInstruction *in = &r->ir->code[v];
    gint32 stride = get_stride (r->slopes, in);
    gboolean may_differ = in->op == FK_OP_LOAD || (in->op == FK_OP_CONST && in->type == FK_IR_F32);
    Outline *outline = &r->outlines[v];

    outline->shape = in->op | in->slot << 8 | (guint64) (may_differ ? 0 : in->imm) << 16;
    outline->position = stride ? (double) in->imm / stride : G_MAXDOUBLE;
    for (guint i = 0; i < FK_MAX_OPERANDS && in->args[i]; i++) {
      const Outline *operand = &r->outlines[get_operand (r, v, i)];
      outline->shape = (outline->shape ^ outline->shape >> 29) * 0x9e3779b97f4a7c15u;
      outline->shape += operand->shape;
      outline->position = MIN (outline->position, operand->position);
    }
    if (in->op == FK_OP_NEXT)
      r->partners[in->args[0]] = v;
  }
}

static guint hash_node (gconstpointer data)
{
  const Node *node = data;
  guint hash = 0;
  for (guint i = 0; i < node->copies; i++)
    hash = hash * 31 + node->values[i];
  return hash;
}

static gboolean are_equal_nodes (gconstpointer left, gconstpointer right)
{
  const Node *x = left, *y = right;
  return x->is_at_origin == y->is_at_origin &&
      memcmp (x->values, y->values, x->copies * sizeof (FkValue)) == 0;
}

static Node *add_node (Reroller *r, const FkValue *values, gboolean is_at_origin)
{
  g_autofree Node *node = g_malloc0 (sizeof *node + r->copies * sizeof *values);

  node->copies = r->copies;
  for (guint i = r->copies; i-- > 0;) {
    node->values[i] = values[i];
    node->first = values[i] ? i : node->first;
    node->count += values[i] != 0;
    node->last = MAX (node->last, values[i]);
    node->is_at_origin |= is_at_origin && r->slopes[values[i]] != 0;
  }
  Node *known = g_hash_table_lookup (r->known, node);
  if (known)
    return known;
  g_hash_table_add (r->known, node);
  g_ptr_array_add (r->nodes, node);
  return g_steal_pointer (&node);
}

/* Returns: the instruction of copy @i as it would be in the first copy, without its operands */
static FkInstruction abstract (const Reroller *r, const Node *node, guint i)
{
  FkInstruction in = r->ir->code[node->values[i]];
  gint32 stride = get_stride (r->slopes, &in);

  memset (in.args, 0, sizeof in.args);
  in.args[0] = (FkValue) stride;
  in.imm = in.op == FK_OP_CONST ? 0 : in.imm - (gint32) i * (stride / (gint32) r->copies);
  return in;
}

/* Returns: whether the copies differ, so that @node has become a blend */
static gboolean separate (Reroller *r, Node *node)
{
  FkValue parts[2][MAX_COPIES] = { 0 };
  FkInstruction first = abstract (r, node, node->first);
  gboolean differ = FALSE;

  for (guint i = 0; i < r->copies; i++) {
    FkInstruction in = abstract (r, node, i);
    gboolean is_other = node->values[i] && memcmp (&in, &first, sizeof in) != 0;
    parts[is_other][i] = node->values[i];
    differ |= is_other;
  }
  for (guint i = 0; differ && i < 2; i++)
    node->args[i] = add_node (r, parts[i], node->is_at_origin);
  return differ;
}

/* Copies cannot take different ways through one loop. */
static gboolean claim_loops (Reroller *r, const Node *node)
{
  for (guint i = 0; i < r->copies; i++)
    if (r->partners[node->values[i]])
      return FALSE;
  for (guint i = 0; i < r->copies; i++)
    r->partners[node->values[i]] = node->values[i];
  return TRUE;
}

/* Finds the kind of @node, and adds the nodes that it needs. Returns: whether it can be built */
static gboolean expand (Reroller *r, Node *node)
{
  const FkInstruction *in = &r->ir->code[node->values[node->first]];
  gint32 stride = get_stride (r->slopes, in);
  FkValue values[MAX_COPIES];

  if (separate (r, node)) {
    node->kind = NODE_BLEND;
    return TRUE;
  }
  node->kind = in->op == FK_OP_CONST ? NODE_PATTERN : stride ? NODE_RUN : NODE_ALIKE;
  for (guint k = 0; k < FK_MAX_OPERANDS && in->args[k]; k++) {
    for (guint i = 0; i < r->copies; i++)
      values[i] = get_operand (r, node->values[i], k);
    node->args[k] = add_node (r, values, node->is_at_origin || (stride && k == 1));
  }
  if (in->op == FK_OP_CARRY) {
    for (guint i = 0; i < r->copies; i++)
      values[i] = r->partners[node->values[i]];
    add_node (r, values, FALSE);
  }
  return in->op == FK_OP_LOOP ? claim_loops (r, node) : stride % (gint32) r->copies == 0;
}

/* Returns: the constant of each column's copy */
static FkValue build_pattern (const Reroller *r, FkIrType type, const gint32 bits[MAX_COPIES])
{
  FkBuilder *b = r->b;
  guint period = 1;
  FkValue result = 0;

  while (r->copies % period != 0 ||
      memcmp (bits, bits + period, (r->copies - period) * sizeof *bits) != 0)
    period++;
  FkValue phase = fk_ir_floor_mod (b, fk_ir_coord (b, FK_AXIS_X), (gint32) period);
  for (guint i = 0; i < period; i++) {
    FkValue constant =
        fk_ir_emit (b, (FkInstruction){ .op = FK_OP_CONST, .type = (guint8) type, .imm = bits[i] });
    FkValue is_here = fk_ir_ieq (b, phase, fk_ir_int (b, (gint32) i));
    result = result ? fk_ir_select (b, is_here, constant, result) : constant;
  }
  return result;
}

/* A copy that does not need a node follows the first that does, so its indices are in range too. */
static FkValue build_choice (const Reroller *r, const Node *node)
{
  gint32 bits[MAX_COPIES] = { 0 };

  for (guint i = 0; i < r->copies; i++) {
    FkValue v = node->values[node->values[i] ? i : node->first];
    bits[i] = node->kind == NODE_BLEND ? !node->args[1]->values[i] : r->ir->code[v].imm;
  }
  if (node->kind == NODE_PATTERN)
    return build_pattern (r, r->ir->code[node->last].type, bits);
  return fk_ir_select (
      r->b, build_pattern (r, FK_IR_BOOL, bits), node->args[0]->built, node->args[1]->built);
}

/* Returns: the new value, or zero if there can be none */
static FkValue build (const Reroller *r, const Node *node)
{
  if (node->kind == NODE_BLEND || node->kind == NODE_PATTERN)
    return build_choice (r, node);

  FkInstruction in = abstract (r, node, node->first);
  gint32 step = (gint32) in.args[0] / (gint32) r->copies;
  for (guint k = 0; k < FK_MAX_OPERANDS; k++)
    in.args[k] = node->args[k] ? node->args[k]->built : 0;
  if (in.op == FK_OP_COORD && node->is_at_origin)
    return fk_ir_int (r->b, 0);
  if (in.op == FK_OP_COORD && in.imm == FK_AXIS_X)
    return fk_ir_floor_div (r->b, fk_ir_coord (r->b, FK_AXIS_X), (gint32) r->copies);
  if (in.op == FK_OP_LOOP && fk_builder_get_facts (r->b, in.args[0])->rate & FK_RATE_COLUMN)
    return 0;
  if (node->kind == NODE_RUN) {
    FkValue along = fk_ir_affine (r->b, fk_ir_coord (r->b, FK_AXIS_X), step, 0);
    in.args[1] = fk_ir_iadd (r->b, in.args[1], along);

    const FkFacts *column = fk_builder_get_facts (r->b, in.args[1]);
    if (node->count < r->copies &&
        (column->low + in.imm < 0 ||
            column->high + in.imm + in.bytes > r->pass->slots[in.slot].row_bytes))
      return 0;
  }
  return fk_ir_emit (r->b, in);
}

/* A blend comes after its parts, and one of those has its last value. */
static int compare_nodes (gconstpointer left, gconstpointer right)
{
  const Node *x = *(Node *const *) left, *y = *(Node *const *) right;
  return x->last != y->last ? (int) x->last - (int) y->last : (int) x->count - (int) y->count;
}

static gboolean find_nodes (Reroller *r, guint32 slots)
{
  const FkIr *ir = r->ir;
  FkValue run[MAX_COPIES] = { 0 };

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++)
    if (in->op == FK_OP_STORE && slots >> in->slot & 1 && find_run (ir, r->slopes, in, run))
      add_node (r, run, FALSE);
  for (guint i = 0; i < r->nodes->len; i++)
    if (i > FK_CPU_MOST_REROLLED_GROWTH * ir->length / r->copies + FK_CPU_FREE_REROLLED_NODES ||
        !expand (r, r->nodes->pdata[i]))
      return FALSE;
  g_ptr_array_sort (r->nodes, compare_nodes);
  return TRUE;
}

FkIr *fk_ir_reroll (const FkIr *ir, const FkPass *pass, guint32 slots, guint copies)
{
  g_autofree gint32 *slopes = fk_ir_find_slopes (ir);
  g_autofree Outline *outlines = g_new0 (Outline, ir->length);
  g_autofree FkValue *partners = g_new0 (FkValue, ir->length);
  g_autoptr (GPtrArray) nodes = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GHashTable) known = g_hash_table_new (hash_node, are_equal_nodes);
  const FkSpan *cells = &ir->spans[FK_AXIS_X];
  const FkSpan spans[] = { { cells->first * (gint32) copies,
                               (cells->last + 1) * (gint32) copies - 1 },
    ir->spans[FK_AXIS_Y], ir->spans[FK_AXIS_ITEM] };
  g_autoptr (FkBuilder) b = fk_builder_new (spans);
  Reroller r = { ir, pass, copies, slopes, outlines, partners, nodes, known, b };

  find_outlines (&r);
  if (!find_nodes (&r, slots))
    return NULL;
  for (guint i = 0; i < nodes->len; i++) {
    Node *node = nodes->pdata[i];
    fk_builder_set_origin (b, ir->facts[node->last].origin);
    node->built = build (&r, node);
    if (!node->built)
      return NULL;
  }
  return fk_builder_finish (g_steal_pointer (&b));
}
