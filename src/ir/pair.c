/* Computes twins in the halves of one word. Sums and products are those of the whole word: a half
 * may borrow from the other on the way, as long as both are in range when they are looked at.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "ir/bytes.h"
#include "ir/optimise.h"
#include "ir/twins.h"
#include "plan/costs.h"

#define BOTH_HALVES 0x10001u

/* Each twin is (half + offset) * 2^grain, and the word is the first half plus 2^16 times the other.
 */
typedef struct {
  FkValue word;
  gint64 offset;
  gint64 low, high; /* Of half + offset. */
} Pair;

typedef struct {
  const FkIr *ir;
  const FkTwin *twins;
  FkBuilder *b;
  FkValue *map;
  GHashTable *pairs, *upper_pairs;
  const gboolean *picks_byte; /* For each value, whether it is to be computed in an upper byte. */
} Packer;

static FkValue copy (Packer *self, FkValue v);
static Pair get_pair (Packer *self, FkValue v, FkValue w);

static FkValue repeat (FkBuilder *b, gint64 half)
{
  return fk_ir_int (b, (gint32) ((guint32) half * BOTH_HALVES));
}

static gboolean is_in_range (const Pair *pair, gint64 offset)
{
  return pair->low >= offset && pair->high - offset <= G_MAXUINT16;
}

static FkValue rebase (FkBuilder *b, const Pair *pair, gint64 offset)
{
  return fk_ir_iadd (b, pair->word, repeat (b, pair->offset - offset));
}

static Pair multiply (FkBuilder *b, Pair pair, gint64 factor)
{
  gint64 x = pair.low * factor, y = pair.high * factor;
  return (Pair){ fk_ir_affine (b, pair.word, (gint32) factor, 0), pair.offset * factor, MIN (x, y),
    MAX (x, y) };
}

/* Returns: operand @i of the twins times @factor, in the grains of their result */
static Pair get_operand (Packer *self, FkValue v, FkValue w, guint i, double factor)
{
  FkValue arg = self->twins[v].args[i];
  gint shift = self->ir->facts[arg].grain - self->ir->facts[v].grain;

  return multiply (
      self->b, get_pair (self, arg, self->twins[w].args[i]), (gint64) ldexp (factor, shift));
}

static Pair add (FkBuilder *b, Pair x, Pair y)
{
  return (Pair){ fk_ir_iadd (b, x.word, y.word), x.offset + y.offset };
}

static Pair take_extreme (FkBuilder *b, FkOpcode op, Pair x, Pair y)
{
  gint64 offset = fk_ir_is_const (b, x.word) ? y.offset : x.offset;

  if (!is_in_range (&x, offset) || !is_in_range (&y, offset))
    offset = MIN (x.low, y.low);
  FkValue first = rebase (b, &x, offset), second = rebase (b, &y, offset);
  FkValue word = fk_ir_op (b, op, first, second, 0, MAX (x.high, y.high) - offset < FK_SMALL_HALF);
  return op == FK_OP_PAIR_MIN ? (Pair){ word, offset, MIN (x.low, y.low), MIN (x.high, y.high) }
                              : (Pair){ word, offset, MAX (x.low, y.low), MAX (x.high, y.high) };
}

static Pair get_constant (FkBuilder *b, gint64 number)
{
  return (Pair){ fk_ir_int (b, 0), number, number, number };
}

/* Returns: the @bits from bit @shift on of each half of @word */
static FkValue take_fields (FkBuilder *b, FkValue word, guint shift, guint bits)
{
  if (shift == 8 && bits == 8)
    return fk_ir_gather_bytes (b, (FkByte[4]){ { word, 1 }, { 0 }, { word, 3 } });
  if (bits == 16)
    return word;
  return fk_ir_and (
      b, fk_ir_shr (b, word, fk_ir_int (b, (gint32) shift)), repeat (b, (1 << bits) - 1));
}

/* Divides by 2^@shift. A tie goes to the even number, by adding one less where that is below. */
static Pair round_off (FkBuilder *b, Pair pair, guint shift)
{
  gint64 offset = pair.low & -(2 << shift), half = 1 << (shift - 1);

  if (pair.offset % (2 << shift) == 0 && pair.offset <= pair.low &&
      pair.high + half - pair.offset <= G_MAXUINT16)
    offset = pair.offset;
  FkValue word = rebase (b, &pair, offset);
  word =
      fk_ir_iadd (b, fk_ir_iadd (b, word, take_fields (b, word, shift, 1)), repeat (b, half - 1));
  return (Pair){ take_fields (b, word, shift, 16 - shift), offset >> shift, pair.low >> shift,
    (pair.high + half) >> shift };
}

static Pair round_to_unsigned (Packer *self, FkValue v, FkValue w)
{
  FkValue arg = self->twins[v].args[0];
  gint grain = self->ir->facts[arg].grain;
  gint64 top = (1 << self->ir->code[v].imm) - 1;
  Pair pair = get_pair (self, arg, self->twins[w].args[0]);

  if (grain < 0)
    pair = round_off (self->b, pair, (guint) -grain);
  if (pair.low < 0)
    pair = take_extreme (self->b, FK_OP_PAIR_MAX, pair, get_constant (self->b, 0));
  if (pair.high > top)
    pair = take_extreme (self->b, FK_OP_PAIR_MIN, pair, get_constant (self->b, top));
  return (Pair){ rebase (self->b, &pair, 0), 0 };
}

/* Two bytes of different words take two steps, of which the first also serves their neighbours. */
static FkValue join_fields (Packer *self, const FkInstruction *x, const FkInstruction *y)
{
  FkValue first = copy (self, x->args[0]), second = copy (self, y->args[0]);
  guint shift = FK_FIELD_SHIFT (x->imm), i = shift / 8, j = FK_FIELD_SHIFT (y->imm) / 8;
  gboolean are_bytes = FK_FIELD_BITS (x->imm) == 8 && shift % 8 == 0;
  FkBuilder *b = self->b;

  if (!are_bytes || first != second) {
    const FkByte halves[] = { { first, i & 2 }, { first, i | 1 }, { second, j & 2 },
      { second, j | 1 } };
    first = second = fk_ir_gather_bytes (b, halves);
    i &= 1;
    j = 2 | (j & 1);
  }
  if (!are_bytes)
    return take_fields (b, first, shift % 16, FK_FIELD_BITS (x->imm));
  return fk_ir_gather_bytes (b, (FkByte[4]){ { first, i }, { 0 }, { second, j } });
}

/* Among floats of 2^23 grains and a little more, the low bits count the grains. */
static Pair join_floats (Packer *self, FkValue v, FkValue w)
{
  const FkFacts *facts = &self->ir->facts[v];
  FkBuilder *b = self->b;
  double low = floor (ldexp (facts->low, -facts->grain));
  FkValue lift = fk_ir_float (b, ldexp (0x1p23 - low, facts->grain));
  FkValue x = fk_ir_to_bits (b, fk_ir_add (b, copy (self, v), lift));
  FkValue y = fk_ir_to_bits (b, fk_ir_add (b, copy (self, w), lift));

  return (Pair){ fk_ir_gather_bytes (b, (FkByte[4]){ { x, 0 }, { x, 1 }, { y, 0 }, { y, 1 } }),
    (gint64) low };
}

static Pair join_integers (Packer *self, FkValue v, FkValue w)
{
  const FkIr *ir = self->ir;
  const FkInstruction *x = fk_ir_get_leaf_field (ir, v), *y = fk_ir_get_leaf_field (ir, w);
  FkValue first = ir->code[v].args[0], second = ir->code[w].args[0];
  gint32 offset = ir->facts[first].offset, low = (gint32) ir->facts[v].low;
  gint32 place = x && FK_FIELD_BITS (x->imm) == 8 && x->imm % 8 == 0 ? 24 : 16;

  /* They may differ only in which byte or half they are. */
  if (x && y && (x->imm | place) == (y->imm | place) && offset == ir->facts[second].offset)
    return (Pair){ join_fields (self, x, y), offset };
  first = fk_ir_affine (self->b, copy (self, first), 1, -low);
  second = fk_ir_affine (self->b, copy (self, second), 1, -low);
  return (Pair){ fk_ir_iadd (self->b, first, fk_ir_affine (self->b, second, 1 << 16, 0)), low };
}

static Pair compute (Packer *self, FkValue v, FkValue w)
{
  const FkInstruction *in = &self->ir->code[v];
  const FkFacts *facts = &self->ir->facts[v];
  FkBuilder *b = self->b;

  if (in->op == FK_OP_CONST)
    return get_constant (b, (gint64) ldexp (facts->low, -facts->grain));
  if (self->twins[v].kind == FK_TWIN_LEAF)
    return (in->op == FK_OP_TO_FLOAT ? join_integers : join_floats) (self, v, w);
  if (in->op == FK_OP_TO_UNSIGNED)
    return round_to_unsigned (self, v, w);

  gboolean is_product = in->op == FK_OP_FMUL || in->op == FK_OP_FMA;
  Pair x = get_operand (
      self, v, w, in->op == FK_OP_SELECT, is_product ? self->ir->facts[in->args[1]].low : 1);
  if (in->op == FK_OP_FMUL)
    return x;

  Pair y = get_operand (self, v, w, fk_opcodes[in->op].n_args - 1, in->op == FK_OP_FSUB ? -1 : 1);
  if (in->op == FK_OP_FMIN || in->op == FK_OP_FMAX)
    return take_extreme (b, in->op == FK_OP_FMIN ? FK_OP_PAIR_MIN : FK_OP_PAIR_MAX, x, y);
  if (in->op != FK_OP_SELECT)
    return add (b, x, y);
  FkValue condition = copy (self, in->args[0]);
  return (Pair){ fk_ir_select (b, condition, x.word, rebase (b, &y, x.offset)), x.offset };
}

static Pair get_pair (Packer *self, FkValue v, FkValue w)
{
  gpointer key = GSIZE_TO_POINTER ((gsize) v * self->ir->length + w);
  const FkFacts *facts = &self->ir->facts[v];
  const Pair *known = g_hash_table_lookup (self->pairs, key);
  if (known)
    return *known;

  FkSourceOp user = fk_builder_set_origin (self->b, facts->origin);
  Pair pair = compute (self, v, w);
  fk_builder_set_origin (self->b, user);
  pair.low = (gint64) floor (ldexp (facts->low, -facts->grain));
  pair.high = (gint64) ceil (ldexp (facts->high, -facts->grain));
  g_hash_table_insert (self->pairs, key, g_memdup2 (&pair, sizeof pair));
  return pair;
}

/* Returns: (transfer full): for each value, whether it only picks one of some bytes of words */
static gboolean *find_picked_bytes (const FkIr *ir, const FkTwin *twins, gboolean compares_halves)
{
  gboolean *picks = g_new0 (gboolean, ir->length);

  for (FkValue v = 1; compares_halves && v < ir->length; v++) {
    const FkInstruction *in = &ir->code[v], *field = fk_ir_get_leaf_field (ir, v);

    if (twins[v].kind == FK_TWIN_LEAF) {
      picks[v] =
          field && (field->imm & ~24) == FK_FIELD (0, 8) && ir->facts[in->args[0]].offset == 0;
    } else if (twins[v].kind == FK_TWIN_OPERATION && in->op == FK_OP_TO_UNSIGNED) {
      picks[v] = picks[in->args[0]] && in->imm >= 8;
    } else if (twins[v].kind == FK_TWIN_OPERATION) {
      picks[v] = (in->op == FK_OP_FMIN || in->op == FK_OP_FMAX) && picks[in->args[0]] &&
          picks[in->args[1]];
    }
  }
  return picks;
}

static FkValue join_upper_bytes (Packer *self, FkValue v, FkValue w)
{
  const FkInstruction *x = fk_ir_get_leaf_field (self->ir, v),
                      *y = fk_ir_get_leaf_field (self->ir, w);
  FkValue first = copy (self, x->args[0]), second = copy (self, y->args[0]);
  gint32 i = FK_FIELD_SHIFT (x->imm) / 8, j = FK_FIELD_SHIFT (y->imm) / 8;

  if (first == second && j == i + 2)
    return i == 1 ? first : fk_ir_affine (self->b, first, 256, 0);
  return fk_ir_op (self->b, FK_OP_PERMUTE, first, second, 0, i * 0x11 | (4 + j) * 0x1100);
}

/* The lower bytes of the halves only settle ties, so they may hold anything.
 * Returns: a word that has the twins, which pick bytes, in its bytes 1 and 3 */
static FkValue get_upper_pair (Packer *self, FkValue v, FkValue w)
{
  gpointer key = GSIZE_TO_POINTER ((gsize) v * self->ir->length + w);
  FkValue word = GPOINTER_TO_UINT (g_hash_table_lookup (self->upper_pairs, key));
  FkOpcode op = self->ir->code[v].op;
  if (word)
    return word;

  FkSourceOp user = fk_builder_set_origin (self->b, self->ir->facts[v].origin);
  word = self->twins[v].kind == FK_TWIN_LEAF
      ? join_upper_bytes (self, v, w)
      : get_upper_pair (self, self->twins[v].args[0], self->twins[w].args[0]);
  if (op == FK_OP_FMIN || op == FK_OP_FMAX) {
    FkValue other = get_upper_pair (self, self->twins[v].args[1], self->twins[w].args[1]);
    word =
        fk_ir_op (self->b, op == FK_OP_FMIN ? FK_OP_PAIR_MIN : FK_OP_PAIR_MAX, word, other, 0, 0);
  }
  fk_builder_set_origin (self->b, user);
  g_hash_table_insert (self->upper_pairs, key, GUINT_TO_POINTER (word));
  return word;
}

static FkValue unpack_upper_byte (Packer *self, FkValue v)
{
  const FkValue *twins = self->twins[v].pair;
  FkValue word = get_upper_pair (self, twins[0], twins[1]);

  fk_builder_set_origin (self->b, self->ir->facts[v].origin);
  FkValue byte = fk_ir_field (self->b, word, v == twins[0] ? 8 : 24, 8);
  return self->ir->code[v].type == FK_IR_I32 ? byte : fk_ir_to_float (self->b, byte);
}

static FkValue unpack (Packer *self, FkValue v)
{
  const FkValue *twins = self->twins[v].pair;
  FkBuilder *b = self->b;
  Pair pair = get_pair (self, twins[0], twins[1]);
  gint64 offset = is_in_range (&pair, pair.offset) ? pair.offset : pair.low;

  fk_builder_set_origin (b, self->ir->facts[v].origin);
  FkValue half = fk_ir_field (b, rebase (b, &pair, offset), v == twins[0] ? 0 : 16,
      pair.high - offset <= G_MAXUINT8 ? 8 : 16);
  FkValue number = fk_ir_affine (b, half, 1, (gint32) offset);
  if (self->ir->code[v].type == FK_IR_I32)
    return number;
  FkValue grains = fk_ir_to_float (b, number);
  return fk_ir_mul (b, grains, fk_ir_float (b, ldexp (1, self->ir->facts[v].grain)));
}

/* A pair needs the operands of its later twin early, so instructions are copied on demand. */
static FkValue copy (Packer *self, FkValue v)
{
  const FkInstruction *in = &self->ir->code[v];
  const FkValue *twins = self->twins[v].pair;

  if (self->map[v])
    return self->map[v];
  if (twins[0]) {
    gboolean is_upper = self->picks_byte[twins[0]] && self->picks_byte[twins[1]];
    return self->map[v] = (is_upper ? unpack_upper_byte : unpack) (self, v);
  }

  FkSourceOp user = fk_builder_set_origin (self->b, self->ir->facts[v].origin);
  for (guint i = 0; i < FK_MAX_OPERANDS && in->args[i]; i++)
    copy (self, in->args[i]);
  self->map[v] = fk_ir_copy (self->b, self->ir, v, self->map);
  fk_builder_set_origin (self->b, user);
  return self->map[v];
}

static void copy_store (Packer *self, FkValue v)
{
  FkInstruction store = self->ir->code[v];

  for (guint i = 0; i < FK_MAX_OPERANDS && store.args[i]; i++) {
    FkValue arg = copy (self, store.args[i]);
    gboolean is_packed = i >= FK_STORE_WORDS && store.bytes > 2;
    fk_builder_set_origin (self->b, self->ir->facts[v].origin);
    store.args[i] = is_packed ? fk_ir_permute_deposits (self->b, arg) : arg;
  }
  fk_ir_emit (self->b, store);
}

/* A product by a constant is mostly part of the sum that follows. */
static guint count_instructions (const FkIr *ir)
{
  guint count = 0;

  for (const FkInstruction *in = ir->code; in < ir->code + ir->length; in++)
    count += in->op != FK_OP_CONST && in->op != FK_OP_WORD && in->op != FK_OP_IMUL;
  return count;
}

FkIr *fk_ir_pair (const FkIr *ir, gboolean compares_halves)
{
  g_autofree FkTwin *twins = fk_ir_find_twins (ir);
  if (!twins)
    return NULL;

  g_autofree FkValue *map = g_new0 (FkValue, ir->length);
  g_autoptr (GHashTable) pairs = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  g_autoptr (GHashTable) upper_pairs = g_hash_table_new (NULL, NULL);
  g_autofree gboolean *picks_byte = find_picked_bytes (ir, twins, compares_halves);
  Packer self = { ir, twins, fk_builder_new (ir->spans), map, pairs, upper_pairs, picks_byte };

  /* No load may come later than it did, since a pass may write what it reads. */
  for (FkValue v = 1; v < ir->length; v++) {
    if (ir->code[v].op == FK_OP_STORE)
      copy_store (&self, v);
    else if (ir->code[v].op == FK_OP_LOAD || ir->code[v].op == FK_OP_COUNT)
      copy (&self, v);
  }

  g_autoptr (FkIr) paired = fk_builder_finish (self.b);
  gboolean pays = count_instructions (paired) <= FK_PAIRED_SHARE * count_instructions (ir);
  return pays ? g_steal_pointer (&paired) : NULL;
}
