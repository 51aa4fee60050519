/* Values have the same shape if the same operations on the same ranges lead to them. Those that the
 * rest of the body needs are matched at the distance that leaves the least to compute.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/twins.h"

#include <math.h>
#include <string.h>

#define MAX_HEIGHT 600 /* It bounds the depth to which those who walk the pairs recurse. */
#define FINEST_GRAIN (-64)
#define ROW_DISTANCE 0x1p20

/* It has no padding, so that it can be compared as bytes. */
typedef struct {
  double low, high;
  gint32 op, imm, grain;
  guint level;
  FkValue args[4]; /* The first value of each operand's shape, or the operand itself. */
} Shape;

typedef struct {
  FkValue shape; /* The first value that has it. */
  guint level;   /* How many times in a row its operands leave the narrow operations. */
  guint height;
  guint weight;       /* How many operations with two varying operands lead to it, up to 2. */
  double position;    /* About where in memory its samples lie. */
  gboolean is_wanted; /* Whether the rest of the body needs it. */
} Node;

typedef struct {
  const FkIr *ir;
  FkTwin *twins;
  Node *nodes;
  GHashTable *matched; /* The pairs that are computed so far. */
  /* The results that are being matched are extremes. Their bytes best lie two apart in a word. */
  gboolean has_extremes;
} Matcher;

static gboolean fits_16_bits (double low, double high, gint grain)
{
  return ldexp (high - low, -grain) <= G_MAXUINT16 && ldexp (MAX (-low, high), -grain) < 0x1p23;
}

const FkInstruction *fk_ir_get_leaf_field (const FkIr *ir, FkValue v)
{
  const FkFacts *number = &ir->facts[ir->code[v].args[0]];
  const FkInstruction *field = &ir->code[number->base];

  if (ir->code[v].op != FK_OP_TO_FLOAT || number->scale != 1 || field->op != FK_OP_FIELD ||
      FK_FIELD_SHIFT (field->imm) % 16 + FK_FIELD_BITS (field->imm) > 16)
    return NULL;
  return field;
}

static FkTwinKind classify (const Matcher *self, FkValue v)
{
  const FkInstruction *in = &self->ir->code[v];
  const FkFacts *facts = &self->ir->facts[v];
  const FkValue *args = self->twins[v].args;
  const FkFacts *x = &self->ir->facts[args[0]], *y = &self->ir->facts[args[1]];
  gboolean are_narrow = TRUE;

  if (facts->may_be_nan || facts->grain < FINEST_GRAIN ||
      !fits_16_bits (facts->low, facts->high, facts->grain))
    return FK_TWIN_NONE;
  for (guint i = in->op == FK_OP_SELECT; i < 3 && args[i]; i++)
    are_narrow &=
        self->twins[args[i]].kind != FK_TWIN_NONE && self->ir->code[args[i]].type == FK_IR_F32;

  switch (in->op) {
    case FK_OP_CONST:
      return in->type == FK_IR_F32 ? FK_TWIN_CONSTANT : FK_TWIN_NONE;
    case FK_OP_FMUL:
    case FK_OP_FMA:
      are_narrow &= self->twins[args[1]].kind == FK_TWIN_CONSTANT;
      break;
    case FK_OP_FMIN:
    case FK_OP_FMAX:
      are_narrow &= fits_16_bits (MIN (x->low, y->low), MAX (x->high, y->high), facts->grain);
      break;
    case FK_OP_TO_UNSIGNED:
      /* Rounding starts from an even number, and adds up to a half. */
      are_narrow &= x->grain > -15 && facts->low < facts->high &&
          fits_16_bits (2 * floor (x->low / 2), x->high + (x->grain < 0 ? 0.5 : 0), x->grain);
      break;
    case FK_OP_FADD:
    case FK_OP_FSUB:
    case FK_OP_SELECT:
      break;
    default:
      are_narrow = FALSE;
  }
  if (are_narrow)
    return FK_TWIN_OPERATION;
  return in->type == FK_IR_F32 ? FK_TWIN_LEAF : FK_TWIN_NONE;
}

static gint compare_nodes (gconstpointer left, gconstpointer right, gpointer data)
{
  FkValue v = *(const FkValue *) left, w = *(const FkValue *) right;
  const Node *x = (const Node *) data + v, *y = (const Node *) data + w;

  if (x->shape != y->shape)
    return x->shape < y->shape ? -1 : 1;
  return (x->position > y->position) - (x->position < y->position);
}

static void order_operands (Matcher *self, FkValue v)
{
  const FkInstruction *in = &self->ir->code[v];
  FkValue *args = self->twins[v].args;

  memcpy (args, in->args, sizeof self->twins[v].args);
  if (in->op == FK_OP_FADD && compare_nodes (&args[0], &args[1], self->nodes) > 0) {
    args[0] = in->args[1];
    args[1] = in->args[0];
  }
}

static void measure (Matcher *self, FkValue v)
{
  const FkInstruction *in = &self->ir->code[v];
  gboolean is_operation = self->twins[v].kind == FK_TWIN_OPERATION;
  Node *node = &self->nodes[v];
  guint n_varying = 0;

  for (guint i = 0; i < FK_MAX_OPERANDS && in->args[i]; i++) {
    const Node *arg = &self->nodes[in->args[i]];
    gboolean leaves = !is_operation && self->twins[in->args[i]].kind == FK_TWIN_OPERATION;

    node->level = MAX (node->level, arg->level + leaves);
    node->height = MAX (node->height, arg->height + 1);
    node->weight += is_operation ? arg->weight : 0;
    node->position += arg->position;
    n_varying += arg->position > 0;
  }
  node->weight = MIN (node->weight + (is_operation && n_varying > 1), 2);
  node->position /= MAX (n_varying, 1);
  if (in->op == FK_OP_LOAD)
    node->position = ((double) in->slot * self->ir->length + in->args[0]) * ROW_DISTANCE + in->imm;
  else if (in->op == FK_OP_WORD || in->op == FK_OP_FIELD)
    node->position += in->op == FK_OP_WORD ? 4 * in->imm : FK_FIELD_SHIFT (in->imm) / 8.0;
}

static GBytes *describe_shape (const Matcher *self, FkValue v)
{
  const FkInstruction *in = &self->ir->code[v];
  const FkFacts *facts = &self->ir->facts[v];
  Shape shape = { facts->low, facts->high, in->op, in->imm, facts->grain, self->nodes[v].level };

  if (self->twins[v].kind == FK_TWIN_OPERATION) {
    for (guint i = 0; i < 3; i++)
      shape.args[i] = self->nodes[self->twins[v].args[i]].shape;
  }
  return g_bytes_new (&shape, sizeof shape);
}

/* Returns: whether the body can be walked by its operands */
static gboolean find_shapes (Matcher *self)
{
  g_autoptr (GHashTable) shapes =
      g_hash_table_new_full (g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL);

  for (FkValue v = 1; v < self->ir->length; v++) {
    FkOpcode op = self->ir->code[v].op;
    Node *node = &self->nodes[v];

    order_operands (self, v);
    self->twins[v].kind = classify (self, v);
    measure (self, v);
    /* A pair would join what lies in two regions, unless one has only a load. */
    gboolean branches =
        op == FK_OP_MERGE && self->ir->code[self->ir->code[v].args[1]].op != FK_OP_LOAD;
    if (op == FK_OP_LOOP || branches || node->height > MAX_HEIGHT)
      return FALSE;
    node->shape = v;
    if (self->twins[v].kind == FK_TWIN_NONE)
      continue;

    g_autoptr (GBytes) shape = describe_shape (self, v);
    FkValue first = GPOINTER_TO_UINT (g_hash_table_lookup (shapes, shape));
    if (first)
      node->shape = first;
    else
      g_hash_table_insert (shapes, g_steal_pointer (&shape), GUINT_TO_POINTER (v));
  }
  return TRUE;
}

/* Returns: the narrow results that the rest of the body needs, by shape and then by position */
static GArray *list_results (Matcher *self)
{
  GArray *results = g_array_new (FALSE, FALSE, sizeof (FkValue));

  for (FkValue v = self->ir->length - 1; v > 0; v--) {
    const FkInstruction *in = &self->ir->code[v];
    if (self->twins[v].kind == FK_TWIN_OPERATION && !self->nodes[v].is_wanted)
      continue;

    if (self->nodes[v].weight > 1 && !self->ir->facts[v].may_be_minus_zero) {
      g_array_append_val (results, v);
      continue;
    }
    for (guint i = 0; i < FK_MAX_OPERANDS; i++)
      self->nodes[in->args[i]].is_wanted = TRUE;
  }
  g_array_sort_with_data (results, compare_nodes, self->nodes);
  return results;
}

/* Adds to @added what the pair of @v and @w needs and is not yet computed. Returns: its cost, in
 * halves of an instruction */
static guint add_pair (const Matcher *self, FkValue v, FkValue w, GHashTable *added)
{
  gpointer key = GSIZE_TO_POINTER ((gsize) v * self->ir->length + w);
  FkTwinKind kind = self->twins[v].kind;

  if (kind < FK_TWIN_LEAF || g_hash_table_contains (self->matched, key) ||
      !g_hash_table_add (added, key))
    return 0;
  if (kind == FK_TWIN_LEAF) {
    const FkInstruction *x = fk_ir_get_leaf_field (self->ir, v),
                        *y = fk_ir_get_leaf_field (self->ir, w);
    if (!x || !y || x->args[0] != y->args[0])
      return 3;
    if (y->imm != x->imm + 16)
      return 2;
    return x->imm == FK_FIELD (0, 16) ? 0 : self->has_extremes ? 1 : 2;
  }

  guint cost = 2;
  for (guint i = 0; i < 3; i++)
    cost += add_pair (self, self->twins[v].args[i], self->twins[w].args[i], added);
  return cost;
}

/* Of @count @results, each in the first @distance of every 2 * @distance goes with a later one. */
static guint add_pairs (
    const Matcher *self, const FkValue *results, guint count, guint distance, GHashTable *added)
{
  guint cost = 0;

  for (guint i = 0; i < count; i++)
    if (i / distance % 2 == 0)
      cost += add_pair (self, results[i], results[i + distance], added);
  return cost;
}

/* @count is even. */
static void match (Matcher *self, const FkValue *results, guint count)
{
  const FkInstruction *last = &self->ir->code[results[0]];
  guint best = 1, least = G_MAXUINT;

  if (last->op == FK_OP_TO_UNSIGNED)
    last = &self->ir->code[last->args[0]];
  self->has_extremes = last->op == FK_OP_FMIN || last->op == FK_OP_FMAX;
  for (guint distance = 1; distance <= count / 2; distance++) {
    if (count % (2 * distance) != 0)
      continue;
    g_autoptr (GHashTable) added = g_hash_table_new (NULL, NULL);
    guint cost = add_pairs (self, results, count, distance, added);
    if (cost < least) {
      least = cost;
      best = distance;
    }
  }

  add_pairs (self, results, count, best, self->matched);
  for (guint i = 0; i < count; i++) {
    guint first = i / best % 2 == 0 ? i : i - best;
    self->twins[results[i]].pair[0] = results[first];
    self->twins[results[i]].pair[1] = results[first + best];
  }
}

FkTwin *fk_ir_find_twins (const FkIr *ir)
{
  g_autofree FkTwin *twins = g_new0 (FkTwin, ir->length);
  g_autofree Node *nodes = g_new0 (Node, ir->length);
  g_autoptr (GHashTable) matched = g_hash_table_new (NULL, NULL);
  Matcher self = { ir, twins, nodes, matched };

  if (!find_shapes (&self))
    return NULL;

  g_autoptr (GArray) results = list_results (&self);
  for (guint first = 0, end = 0; first < results->len; first = end) {
    const FkValue *alike = &g_array_index (results, FkValue, first);
    while (end < results->len && nodes[alike[end - first]].shape == nodes[alike[0]].shape)
      end++;
    match (&self, alike, (end - first) & ~1u);
  }
  return g_hash_table_size (matched) > 0 ? g_steal_pointer (&twins) : NULL;
}
