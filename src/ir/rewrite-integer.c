/* Exact rewrites of integer instructions. They keep indices in the form a * x + b.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/integers.h"
#include "ir/rewrite.h"

static FkValue intern (FkBuilder *b, FkOpcode op, FkValue x, FkValue y)
{
  return fk_ir_intern (b, (FkInstruction){ .op = (guint8) op, .args = { x, y } });
}

/* The one way to write @base * @scale + @offset. Both wrap. */
static FkValue affine (FkBuilder *b, FkValue base, gint64 scale, gint64 offset)
{
  if (!base || (gint32) scale == 0)
    return fk_ir_int (b, (gint32) offset);
  if ((gint32) scale != 1)
    base = intern (b, FK_OP_IMUL, base, fk_ir_int (b, (gint32) scale));
  return (gint32) offset == 0 ? base : intern (b, FK_OP_IADD, base, fk_ir_int (b, (gint32) offset));
}

static FkValue rewrite_sum (FkBuilder *b, const FkFacts *x, const FkFacts *y)
{
  gint64 offset = (gint64) x->offset + y->offset;
  if (!y->base || x->base == y->base)
    return affine (b, x->base, (gint64) x->scale + y->scale, offset);

  /* The common factor goes outside, where it shows the sum's alignment. */
  gint64 factor = MAX (fk_gcd (x->scale, y->scale), 1);
  FkValue left = affine (b, x->base, x->scale / factor, 0);
  FkValue right = affine (b, y->base, y->scale / factor, 0);
  return affine (b, intern (b, FK_OP_IADD, MIN (left, right), MAX (left, right)), factor, offset);
}

static FkValue rewrite_quotient (FkBuilder *b, const FkFacts *x, gint64 divisor, gboolean is_signed)
{
  if (!fk_facts_are_bounded (x) || (x->low < 0 && !is_signed) || x->base == 0)
    return 0;
  if (x->scale % divisor == 0)
    return affine (b, x->base, x->scale / divisor, fk_floor_div (x->offset, divisor));

  /* Whole multiples go outside, so that neighbours share one quotient. */
  gint64 whole = fk_floor_div (x->offset, divisor);
  /* One multiple stays with a plain negation: CUDA 13.0 shifts that wrongly on sm_90. */
  whole -= x->scale == -1 && x->offset % divisor == 0;
  if (!is_signed || whole == 0)
    return 0;
  FkValue rest = affine (b, x->base, x->scale, x->offset - whole * divisor);
  if (!fk_facts_are_bounded (fk_builder_get_facts (b, rest)))
    return 0;
  return fk_ir_affine (b, fk_ir_floor_div (b, rest, (gint32) divisor), 1, (gint32) whole);
}

/* The range of x - y, which is narrower than theirs suggest if they move together. */
static void get_difference (
    const FkBuilder *b, const FkFacts *x, const FkFacts *y, double *low, double *high)
{
  *low = x->low - y->high;
  *high = x->high - y->low;
  if (x->base && x->base == y->base && fk_facts_are_bounded (x) && fk_facts_are_bounded (y)) {
    const FkFacts *base = fk_builder_get_facts (b, x->base);
    double scale = (double) x->scale - y->scale, offset = (double) x->offset - y->offset;
    *low = scale * (scale < 0 ? base->high : base->low) + offset;
    *high = scale * (scale < 0 ? base->low : base->high) + offset;
  }
}

static FkValue rewrite_extreme (
    FkBuilder *b, const FkInstruction *in, const FkFacts *x, const FkFacts *y)
{
  double low, high;
  get_difference (b, x, y, &low, &high);
  if (high <= 0)
    return in->args[in->op == FK_OP_IMAX];
  return low >= 0 ? in->args[in->op == FK_OP_IMIN] : 0;
}

/* Compares the base alone with a constant, so that the pixels of a cell share the answer. */
static FkValue rewrite_less (FkBuilder *b, const FkFacts *x, const FkFacts *y)
{
  const FkFacts *varying = x->base ? x : y;
  if ((x->base && y->base) || !fk_facts_are_bounded (varying) ||
      (varying->scale == 1 && varying->offset == 0))
    return 0;

  /* slope * base < limit */
  gint64 slope = (gint64) x->scale - y->scale, limit = (gint64) y->offset - x->offset;
  gint64 edge = slope > 0 ? fk_ceil_div (limit, slope) : fk_floor_div (limit, slope);
  if (edge != (gint32) edge)
    return 0;
  FkValue constant = fk_ir_int (b, (gint32) edge);
  return slope > 0 ? fk_ir_ilt (b, varying->base, constant)
                   : fk_ir_ilt (b, constant, varying->base);
}

static FkValue rewrite_field (FkBuilder *b, FkValue v, const FkFacts *x, guint shift, guint bits)
{
  FkInstruction inner = *fk_builder_get (b, v);
  gint64 size = G_GINT64_CONSTANT (1) << (shift + bits);

  if (shift == 0 && x->low >= 0 && x->high < (double) size)
    return v;
  if (x->scale % size == 0)
    return fk_ir_field (b, fk_ir_int (b, x->offset), shift, bits);
  if (inner.op == FK_OP_FIELD && shift < (guint) FK_FIELD_BITS (inner.imm) &&
      FK_FIELD_SHIFT (inner.imm) + shift < 32) {
    return fk_ir_field (b, inner.args[0], FK_FIELD_SHIFT (inner.imm) + shift,
        MIN (bits, FK_FIELD_BITS (inner.imm) - shift));
  }
  return 0;
}

/* Returns: the value that @v is a field of, or zero */
static FkValue as_field (const FkBuilder *b, FkValue v, guint *shift, guint *bits)
{
  const FkInstruction *in = fk_builder_get (b, v);
  *shift = FK_FIELD_SHIFT (in->imm);
  *bits = FK_FIELD_BITS (in->imm);
  return in->op == FK_OP_FIELD ? in->args[0] : 0;
}

static FkValue rewrite_deposit (FkBuilder *b, const FkInstruction *in)
{
  gint32 constant;
  if (in->imm == 0)
    return fk_ir_or (b, in->args[0], in->args[1]);
  if (fk_ir_get_int (b, in->args[1], &constant))
    return fk_ir_or (b, in->args[0], fk_ir_int (b, (gint32) ((guint32) constant << in->imm)));

  /* Neighbouring fields that are put back together are one field. */
  guint low_shift, low_bits, high_shift, high_bits;
  FkValue word = as_field (b, in->args[0], &low_shift, &low_bits);
  if (word && word == as_field (b, in->args[1], &high_shift, &high_bits) &&
      low_bits == (guint) in->imm && high_shift == low_shift + low_bits &&
      high_shift + high_bits <= 32)
    return fk_ir_field (b, word, low_shift, low_bits + high_bits);
  return 0;
}

/* A permutation can pick the bytes of a field from the word that it is a field of. */
static FkValue rewrite_permutation (FkBuilder *b, const FkInstruction *in)
{
  for (guint side = 0; side < 2; side++) {
    FkInstruction wider = *in;
    guint shift, bits;

    wider.args[side] = as_field (b, in->args[side], &shift, &bits);
    for (guint i = 0; wider.args[side] && i < 4; i++) {
      guint pick = (guint) in->imm >> 4 * i & 7;
      if (pick / 4 != side)
        continue;
      if (shift % 8 != 0 || 8 * (pick % 4 + 1) > bits || shift + bits > 32)
        wider.args[side] = 0;
      wider.imm += (gint32) (shift / 8 << 4 * i);
    }
    if (wider.args[side])
      return fk_ir_emit (b, wider);
  }
  return 0;
}

/* Where the two bytes of @v have the same place in two words, one permutation serves two such
 * pairs. Returns: that permutation, and in @is_upper the half of it that @v is; or zero */
static FkValue share_pair (FkBuilder *b, FkValue v, gboolean *is_upper)
{
  FkInstruction pair = *fk_builder_get (b, v);
  guint shifts[2], bits[2];

  if (pair.op != FK_OP_DEPOSIT || pair.imm != 8)
    return 0;
  FkValue first = as_field (b, pair.args[0], &shifts[0], &bits[0]);
  FkValue second = as_field (b, pair.args[1], &shifts[1], &bits[1]);
  if (!first || !second || bits[0] != 8 || bits[1] != 8 || shifts[0] != shifts[1] ||
      shifts[0] % 8 != 0)
    return 0;

  *is_upper = shifts[0] % 16 != 0;
  return fk_ir_op (b, FK_OP_PERMUTE, first, second, 0, shifts[0] < 16 ? 0x5140 : 0x7362);
}

static FkValue rewrite_dot (FkBuilder *b, const FkInstruction *in)
{
  gboolean is_upper;
  FkValue bytes = share_pair (b, in->args[0], &is_upper);

  return bytes
      ? fk_ir_op (b, is_upper ? FK_OP_DOT_HIGH : FK_OP_DOT_LOW, bytes, in->args[1], in->args[2], 0)
      : 0;
}

/* With shared pairs, four words of bytes are transposed by eight permutations. */
static FkValue rewrite_joined_pairs (FkBuilder *b, const FkInstruction *in)
{
  gboolean is_upper[2];
  FkValue low = in->imm == 0x5410 ? share_pair (b, in->args[0], &is_upper[0]) : 0;
  FkValue high = low ? share_pair (b, in->args[1], &is_upper[1]) : 0;

  return high ? fk_ir_op (b, FK_OP_PERMUTE, low, high, 0,
                    (is_upper[0] ? 0x32 : 0x10) | (is_upper[1] ? 0x7600 : 0x5400))
              : 0;
}

static FkValue rewrite_with_constant (
    FkBuilder *b, const FkInstruction *in, const FkFacts *x, gint32 y)
{
  switch (in->op) {
    case FK_OP_IMUL:
      return affine (b, x->base, (gint64) x->scale * y, (gint64) x->offset * y);
    case FK_OP_SHL:
      return fk_ir_affine (b, in->args[0], (gint32) (1u << (y & 31)), 0);
    case FK_OP_SHR:
      return y & 31 ? fk_ir_field (b, in->args[0], y & 31, 32 - (y & 31)) : in->args[0];
    case FK_OP_SAR:
      if ((y & 31) == 0)
        return in->args[0];
      return (y & 31) < 31 ? rewrite_quotient (b, x, 1 << (y & 31), TRUE) : 0;
    case FK_OP_AND:
      if (y == 0 || ((guint32) y & ((guint32) y + 1)) != 0)
        return 0;
      return fk_ir_field (b, in->args[0], 0, g_bit_storage ((guint32) y));
    case FK_OP_OR:
    case FK_OP_XOR:
      return y == 0 ? in->args[0] : 0;
    default:
      return 0;
  }
}

FkValue fk_rewrite_integer (FkBuilder *b, const FkInstruction *in)
{
  FkFacts x = *fk_builder_get_facts (b, in->args[0]), y = *fk_builder_get_facts (b, in->args[1]);
  gint32 constant;

  switch (in->op) {
    case FK_OP_IADD:
      return rewrite_sum (b, &x, &y);
    case FK_OP_UDIV:
      return rewrite_quotient (b, &x, in->imm, FALSE);
    case FK_OP_IMIN:
    case FK_OP_IMAX:
      return rewrite_extreme (b, in, &x, &y);
    case FK_OP_ILT:
      return rewrite_less (b, &x, &y);
    case FK_OP_FIELD:
      return rewrite_field (b, in->args[0], &x, FK_FIELD_SHIFT (in->imm), FK_FIELD_BITS (in->imm));
    case FK_OP_PERMUTE:
      return rewrite_joined_pairs (b, in) ?: rewrite_permutation (b, in);
    case FK_OP_DOT_LOW:
      return rewrite_dot (b, in);
    case FK_OP_DEPOSIT:
      return rewrite_deposit (b, in);
    default:
      return fk_ir_get_int (b, in->args[1], &constant) ? rewrite_with_constant (b, in, &x, constant)
                                                       : 0;
  }
}
