/* The builder's store of instructions: folding, reuse and the removal of dead code.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/builder.h"

#include "ir/eval.h"
#include "ir/rewrite.h"

#define RECENT_BITS 7
#define SMALL_CAPACITY 16384 /* Below this, hashing all again costs more than spare room. */

struct FkBuilder {
  FkIr ir;
  guint capacity;   /* A power of two. */
  FkValue *buckets; /* Twice as many, probed in order. */
  FkSourceOp origin;
  FkValue recent_constants[1 << RECENT_BITS]; /* Most that is asked for is one of these. */
};

static FkValue *find_bucket (const FkBuilder *b, const FkInstruction *in)
{
  /* The products do not wait for each other. Only stores have further operands. */
  guint64 sum = (in->op | (guint64) in->slot << 8 | (guint64) in->imm << 16) * 0x9e3779b97f4a7c15u +
      in->args[0] * 0xc2b2ae3d27d4eb4fu + in->args[1] * 0x165667b19e3779f9u +
      in->args[2] * 0xd6e8feb86659fd93u;

  for (guint32 hash = (guint32) (sum >> 32 ^ sum >> 47);; hash++) {
    FkValue *bucket = &b->buckets[hash & (2 * b->capacity - 1)];
    if (!*bucket || memcmp (&b->ir.code[*bucket], in, sizeof *in) == 0)
      return bucket;
  }
}

/* Two loops, variables or counts are two, however alike they are. */
static gboolean is_reusable (FkOpcode op)
{
  return op != FK_OP_LOOP && op != FK_OP_CARRY && op != FK_OP_COUNT;
}

static void reserve (FkBuilder *b, guint capacity)
{
  b->capacity = capacity;
  b->ir.code = g_renew (FkInstruction, b->ir.code, capacity);
  b->ir.facts = g_renew (FkFacts, b->ir.facts, capacity);
  g_free (b->buckets);
  b->buckets = g_new0 (FkValue, 2 * (gsize) capacity);
  for (FkValue v = 1; v < b->ir.length; v++)
    if (is_reusable (b->ir.code[v].op))
      *find_bucket (b, &b->ir.code[v]) = v;
}

FkBuilder *fk_builder_new (const FkSpan spans[FK_N_AXES])
{
  FkBuilder *b = g_new0 (FkBuilder, 1);
  memcpy (b->ir.spans, spans, sizeof b->ir.spans);
  reserve (b, 256);
  b->ir.code[0] = (FkInstruction){ 0 };
  b->ir.facts[0] = (FkFacts){ 0 };
  b->ir.length = 1;
  return b;
}

void fk_builder_free (FkBuilder *b)
{
  g_free (b->ir.code);
  g_free (b->ir.facts);
  g_free (b->buckets);
  g_free (b);
}

FkSourceOp fk_builder_set_origin (FkBuilder *b, FkSourceOp origin)
{
  FkSourceOp before = b->origin;
  b->origin = origin;
  return before;
}

const FkIr *fk_builder_peek (const FkBuilder *b)
{
  return &b->ir;
}

const FkInstruction *fk_builder_get (const FkBuilder *b, FkValue v)
{
  return &b->ir.code[v];
}

const FkFacts *fk_builder_get_facts (const FkBuilder *b, FkValue v)
{
  return &b->ir.facts[v];
}

static inline void fill_in_type (const FkBuilder *b, FkInstruction *in)
{
  if (in->op == FK_OP_SELECT || in->op == FK_OP_MERGE)
    in->type = b->ir.code[in->args[1]].type;
  else if (in->op == FK_OP_CARRY || in->op == FK_OP_CURRENT)
    in->type = b->ir.code[in->args[0]].type;
  else if (fk_opcodes[in->op].type != FK_IR_VOID)
    in->type = (guint8) fk_opcodes[in->op].type;
}

static FkValue constant (FkBuilder *b, FkIrType type, guint32 bits)
{
  FkValue *recent = &b->recent_constants[(bits + type) * 0x9e3779b9u >> (32 - RECENT_BITS)];
  const FkInstruction *known = &b->ir.code[*recent];

  if (known->type != type || (guint32) known->imm != bits) {
    *recent = fk_ir_intern (
        b, (FkInstruction){ .op = FK_OP_CONST, .type = (guint8) type, .imm = (gint32) bits });
  }
  return *recent;
}

FkValue fk_ir_intern (FkBuilder *b, FkInstruction in)
{
  fill_in_type (b, &in);
  if (b->ir.length == b->capacity)
    reserve (b, (b->capacity < SMALL_CAPACITY ? 4 : 2) * b->capacity);
  FkValue *bucket = is_reusable (in.op) ? find_bucket (b, &in) : NULL;
  if (bucket && *bucket)
    return *bucket;

  FkValue v = b->ir.length;
  FkFacts facts = fk_derive_facts (&b->ir, &in, v);
  gboolean is_pure = fk_opcode_is_arithmetic (in.op) || in.op == FK_OP_COORD;
  if (is_pure && facts.low == facts.high && !facts.may_be_nan && !facts.may_be_minus_zero) {
    return in.type == FK_IR_F32 ? fk_ir_float (b, facts.low + 0.0)
                                : constant (b, in.type, (guint32) (gint32) facts.low);
  }

  b->ir.code[v] = in;
  b->ir.facts[v] = facts;
  b->ir.facts[v].origin = b->origin;
  b->ir.length++;
  if (bucket)
    *bucket = v;
  return v;
}

static void order_operands (const FkBuilder *b, FkInstruction *in)
{
  if (!fk_opcode_is_commutative (in->op))
    return;
  FkValue x = in->args[0], y = in->args[1];
  if (fk_ir_is_const (b, x) || (!fk_ir_is_const (b, y) && x > y)) {
    in->args[0] = y;
    in->args[1] = x;
  }
}

/* Moves a column's constant part into the instruction, so that neighbours share their column. */
static void split_column (FkBuilder *b, FkInstruction *in)
{
  FkFacts column = b->ir.facts[in->args[1]];
  /* The two parts are added in 64 bits, so neither may have wrapped. */
  if (column.offset < -(1 << 30))
    return;
  in->imm += column.offset;
  in->args[1] = column.base ? fk_ir_affine (b, column.base, column.scale, 0) : fk_ir_int (b, 0);
}

FkValue fk_ir_emit (FkBuilder *b, FkInstruction in)
{
  if ((in.op == FK_OP_STORE || in.op == FK_OP_COUNT) && b->ir.facts[in.args[2]].high == 0)
    return 0;
  if (in.op == FK_OP_LOAD || in.op == FK_OP_STORE)
    split_column (b, &in);
  if (!fk_opcode_is_arithmetic (in.op))
    return fk_ir_intern (b, in);

  fill_in_type (b, &in);
  guint32 bits[3] = { 0 };
  gboolean is_constant = TRUE;
  for (guint i = 0; i < fk_opcodes[in.op].n_args; i++) {
    is_constant &= fk_ir_is_const (b, in.args[i]);
    bits[i] = (guint32) b->ir.code[in.args[i]].imm;
  }
  if (is_constant)
    return constant (b, in.type, fk_eval (in.op, bits[0], bits[1], bits[2], in.imm));

  order_operands (b, &in);
  FkValue simpler = fk_rewrite_integer (b, &in);
  if (!simpler)
    simpler = fk_rewrite_float (b, &in);
  if (!simpler)
    simpler = fk_rewrite_logic (b, &in);
  return simpler ? simpler : fk_ir_intern (b, in);
}

FkValue fk_ir_copy (FkBuilder *b, const FkIr *ir, FkValue v, const FkValue *map)
{
  FkInstruction in = ir->code[v];
  for (guint i = 0; i < FK_MAX_OPERANDS && in.args[i]; i++)
    in.args[i] = map[in.args[i]];
  b->origin = ir->facts[v].origin;
  return fk_ir_emit (b, in);
}

FkValue fk_ir_int (FkBuilder *b, gint32 value)
{
  return constant (b, FK_IR_I32, (guint32) value);
}

FkValue fk_ir_float (FkBuilder *b, double value)
{
  return constant (b, FK_IR_F32, fk_as_bits ((float) value));
}

FkValue fk_ir_bool (FkBuilder *b, gboolean value)
{
  return constant (b, FK_IR_BOOL, value != 0);
}

gboolean fk_ir_is_const (const FkBuilder *b, FkValue v)
{
  return b->ir.code[v].op == FK_OP_CONST;
}

gboolean fk_ir_get_int (const FkBuilder *b, FkValue v, gint32 *value)
{
  *value = b->ir.code[v].imm;
  return fk_ir_is_const (b, v);
}

gboolean fk_ir_get_float (const FkBuilder *b, FkValue v, float *value)
{
  *value = fk_as_float ((guint32) b->ir.code[v].imm);
  return fk_ir_is_const (b, v);
}

/* A NEXT is needed if its variable is, which an earlier instruction may be the first to show. */
static void mark_needed (const FkIr *ir, gboolean *needed)
{
  for (gboolean again = TRUE; again;) {
    again = FALSE;
    for (FkValue v = ir->length - 1; v > 0; v--) {
      const FkInstruction *in = &ir->code[v];
      needed[v] |= in->op == FK_OP_STORE || in->op == FK_OP_COUNT ||
          (in->op == FK_OP_NEXT && needed[in->args[0]]);
      if (!needed[v])
        continue;
      again |= in->op == FK_OP_CURRENT && !needed[in->args[0]];
      for (guint i = 0; i < FK_MAX_OPERANDS; i++)
        needed[in->args[i]] = TRUE;
      needed[ir->facts[v].base] = TRUE;
    }
  }
}

FkIr *fk_builder_finish (FkBuilder *b)
{
  g_autofree gboolean *needed = g_new0 (gboolean, b->ir.length);
  g_autofree FkValue *order = g_new (FkValue, b->ir.length);
  guint count = 0;

  mark_needed (&b->ir, needed);
  for (FkValue v = 1; v < b->ir.length; v++)
    if (needed[v])
      order[count++] = v;
  FkIr *ir = fk_ir_reorder (&b->ir, order, count);
  fk_builder_free (b);
  return ir;
}
