/* What each primitive must compute, said another way than "ir/eval.h" says it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "formulas.h"

#include <float.h>
#include <math.h>

#include "harness.h"

#define INT FK_IR_I32
#define REAL FK_IR_F32
#define TRUTH FK_IR_BOOL
/* clang-format off */
#define ONE(name, result, type, imm) { FK_OP_##name, result, { type }, imm }
#define TWO(name, result, type, imm) { FK_OP_##name, result, { type, type }, imm }
#define CHOICE(name, type) { FK_OP_##name, type, { TRUTH, type, type }, 0 }

const Primitive primitives[] = {
  TWO (IADD, INT, INT, 0), TWO (IMUL, INT, INT, 0), TWO (IMIN, INT, INT, 0),
  TWO (IMAX, INT, INT, 0), TWO (AND, INT, INT, 0), TWO (OR, INT, INT, 0), TWO (XOR, INT, INT, 0),
  TWO (SHL, INT, INT, 0), TWO (SHR, INT, INT, 0), TWO (SAR, INT, INT, 0),
  ONE (UDIV, INT, INT, 1), ONE (UDIV, INT, INT, 2), ONE (UDIV, INT, INT, 3),
  ONE (UDIV, INT, INT, 7), ONE (UDIV, INT, INT, 255), ONE (UDIV, INT, INT, G_MAXINT32),
  ONE (FIELD, INT, INT, FK_FIELD (0, 8)), ONE (FIELD, INT, INT, FK_FIELD (8, 8)),
  ONE (FIELD, INT, INT, FK_FIELD (24, 8)), ONE (FIELD, INT, INT, FK_FIELD (6, 10)),
  ONE (FIELD, INT, INT, FK_FIELD (16, 16)), ONE (FIELD, INT, INT, FK_FIELD (1, 31)),
  ONE (FIELD, INT, INT, FK_FIELD (31, 1)), ONE (FIELD, INT, INT, FK_FIELD (0, 2)),
  TWO (DEPOSIT, INT, INT, 0), TWO (DEPOSIT, INT, INT, 8), TWO (DEPOSIT, INT, INT, 16),
  TWO (DEPOSIT, INT, INT, 31),
  TWO (PERMUTE, INT, INT, 0x0123), TWO (PERMUTE, INT, INT, 0x7250), TWO (PERMUTE, INT, INT, 0x4166),
  TWO (PAIR_MIN, INT, INT, 0), TWO (PAIR_MAX, INT, INT, 0),
  { FK_OP_DOT_LOW, INT, { INT, INT, INT }, 0 }, { FK_OP_DOT_HIGH, INT, { INT, INT, INT }, 0 },
  { FK_OP_DOT_HALVES, INT, { INT, INT, INT }, 0 },
  TWO (FADD, REAL, REAL, 0), TWO (FSUB, REAL, REAL, 0), TWO (FMUL, REAL, REAL, 0),
  TWO (FDIV, REAL, REAL, 0), TWO (FMIN, REAL, REAL, 0), TWO (FMAX, REAL, REAL, 0),
  { FK_OP_FMA, REAL, { REAL, REAL, REAL }, 0 },
  ONE (FABS, REAL, REAL, 0), ONE (FSQRT, REAL, REAL, 0), ONE (FFLOOR, REAL, REAL, 0),
  ONE (FROUND, REAL, REAL, 0), ONE (TO_FLOAT, REAL, INT, 0), ONE (TO_INT, INT, REAL, 0),
  ONE (TO_UNSIGNED, INT, REAL, 2), ONE (TO_UNSIGNED, INT, REAL, 8),
  ONE (TO_UNSIGNED, INT, REAL, 10), ONE (TO_UNSIGNED, INT, REAL, 16),
  ONE (TO_HALF, INT, REAL, 0), ONE (FROM_HALF, REAL, INT, 0),
  ONE (TO_BITS, INT, REAL, 0), ONE (FROM_BITS, REAL, INT, 0),
  TWO (ILT, TRUTH, INT, 0), TWO (IEQ, TRUTH, INT, 0),
  TWO (FLT, TRUTH, REAL, 0), TWO (FLE, TRUTH, REAL, 0), TWO (FEQ, TRUTH, REAL, 0),
  TWO (BOTH, TRUTH, TRUTH, 0), TWO (EITHER, TRUTH, TRUTH, 0), ONE (NOT, TRUTH, TRUTH, 0),
  CHOICE (SELECT, INT), CHOICE (SELECT, REAL), CHOICE (SELECT, TRUTH),
  CHOICE (MERGE, INT), CHOICE (MERGE, REAL),
};
/* clang-format on */
const guint n_primitives = G_N_ELEMENTS (primitives);

/* Each is also used negated. The commonest constants come first. */
static const float edge_floats[] = { 0, 1, 2, 0.5f, 255, 3, INFINITY, NAN, 1.5f, 2.5f, 0.1f,
  0.49999997f, 1.0000001f, 254.5f, 255.5f, 1023.5f, 2049, 65504, 65519.996f, 65520, 65535.5f,
  0x1p23f, 8388607.5f, 0x1p24f, 2147483520.f, 0x1p31f, 0x1p32f, 0x1p127f, FLT_MAX, FLT_MIN,
  0x1p-149f, 0x1.8p-148f, 0x1p-14f, 0x1.ffcp-15f, 0x1p-24f, 0x1p-25f, 0x1.000002p-25f, 0x1.8p-24f };
static const guint32 edge_integers[] = { 0, 1, 2, 4, 8, 255, 3, 7, 16, 31, 32, 33, 256, 0x3ff,
  0x400, 0x7bff, 0x7c00, 0x7c01, 0x8000, 0xffff, 0x10000, 0xffffff, 0x1000001, 0x1000003,
  0x40000000, 0x7fffffbf, 0x7fffffff, 0x80000000, 0x12345678 };

guint count_edge_values (FkIrType type)
{
  return 2 * (type == REAL ? G_N_ELEMENTS (edge_floats) : G_N_ELEMENTS (edge_integers));
}

guint32 get_edge_value (FkIrType type, guint index)
{
  guint i = index % count_edge_values (type) / 2;

  if (type == TRUTH)
    return index % 2;
  if (type == REAL)
    return bits_of (index % 2 ? -edge_floats[i] : edge_floats[i]);
  return index % 2 ? 0 - edge_integers[i] : edge_integers[i];
}

gboolean are_same (FkIrType type, guint32 a, guint32 b)
{
  return a == b || (type == REAL && isnan (float_of (a)) && isnan (float_of (b)));
}

static double round_to_even (double x)
{
  return isfinite (x) ? copysign (x - remainder (x, 1), x) : x;
}

static guint32 saturate (double x, double low, double high)
{
  return isnan (x) ? 0 : (guint32) (gint64) CLAMP (round_to_even (x), low, high);
}

static guint32 encode_half (double x)
{
  if (isnan (x))
    return 0x7fff;

  double size = MIN (fabs (x), 65536);
  int exponent = size < 0x1p-14 ? -14 : ilogb (size);
  double steps = round_to_even (ldexp (size, 10 - exponent));
  return (signbit (x) ? 0x8000 : 0) + (exponent + 14) * 1024 + (guint32) steps;
}

static double decode_half (guint32 bits)
{
  int exponent = (int) (bits / 1024 % 32), fraction = (int) (bits % 1024);
  double size = exponent ? ldexp (1024 + fraction, exponent - 25) : ldexp (fraction, -24);

  if (exponent == 31)
    size = fraction ? NAN : INFINITY;
  return bits & 0x8000 ? -size : size;
}

/* A double has over twice the bits of a float, so rounding twice does no harm but in a fused
 * multiply-add. */
static double apply_real (FkOpcode op, const guint32 operands[3])
{
  double x = float_of (operands[0]), y = float_of (operands[1]);

  /* clang-format off */
  switch (op) {
    case FK_OP_FADD: return x + y;
    case FK_OP_FSUB: return x - y;
    case FK_OP_FMUL: return x * y;
    case FK_OP_FDIV: return x / y;
    case FK_OP_FMA: return fmaf ((float) x, (float) y, float_of (operands[2]));
    case FK_OP_FMIN: return isless (x, y) ? x : y;
    case FK_OP_FMAX: return isgreater (x, y) ? x : y;
    case FK_OP_FABS: return copysign (x, 1);
    case FK_OP_FSQRT: return sqrt (x);
    case FK_OP_FFLOOR: return floor (x);
    case FK_OP_FROUND: return round_to_even (x);
    case FK_OP_TO_FLOAT: return (gint32) operands[0];
    case FK_OP_FROM_HALF: return decode_half (operands[0]);
    default: g_error ("%s has no formula", fk_opcodes[op].name);
  }
  /* clang-format on */
}

static guint32 permute (guint64 bytes, gint32 selector)
{
  guint32 word = 0;

  for (gint32 digit = 0x1000; digit > 0; digit /= 16)
    word = word * 256 + (guint8) (bytes >> selector / digit % 16 * 8);
  return word;
}

guint32 apply_formula (const Primitive *primitive, const guint32 operands[3])
{
  guint64 u = operands[0], v = operands[1], shift = (guint64) 1 << v % 32;
  gint64 i = (gint32) operands[0], j = (gint32) operands[1];
  double x = float_of (operands[0]), y = float_of (operands[1]);
  gint32 imm = primitive->imm;

  /* clang-format off */
  switch (primitive->op) {
    case FK_OP_IADD: return (guint32) (i + j);
    case FK_OP_IMUL: return (guint32) (i * j);
    case FK_OP_UDIV: return (guint32) floor ((double) u / imm);
    case FK_OP_IMIN: return (guint32) MIN (i, j);
    case FK_OP_IMAX: return (guint32) MAX (i, j);
    case FK_OP_AND: return u & v;
    case FK_OP_OR: return u | v;
    case FK_OP_XOR: return u ^ v;
    case FK_OP_SHL: return (guint32) (u * shift);
    case FK_OP_SHR: return u / shift;
    case FK_OP_SAR: return (guint32) (gint64) floor ((double) i / (double) shift);
    case FK_OP_FIELD: return (u >> FK_FIELD_SHIFT (imm)) % ((guint64) 1 << FK_FIELD_BITS (imm));
    case FK_OP_DEPOSIT: return (guint32) (u | v << imm);
    case FK_OP_PERMUTE: return permute (u | v << 32, imm);
    case FK_OP_PAIR_MIN: return MIN (u / 65536, v / 65536) * 65536 + MIN (u % 65536, v % 65536);
    case FK_OP_PAIR_MAX: return MAX (u / 65536, v / 65536) * 65536 + MAX (u % 65536, v % 65536);
    case FK_OP_DOT_LOW: return (guint32) (operands[2] + u % 256 * (gint16) v + u / 256 % 256 * (gint16) (v / 65536));
    case FK_OP_DOT_HALVES: return (guint32) (operands[2] + (gint64) (gint16) u * (gint16) v + (gint64) (gint16) (u / 65536) * (gint16) (v / 65536));
    case FK_OP_DOT_HIGH: return (guint32) (operands[2] + u / 65536 % 256 * (gint16) v + u / 16777216 * (gint16) (v / 65536));
    case FK_OP_TO_INT: return saturate (x, G_MININT32, G_MAXINT32);
    case FK_OP_TO_UNSIGNED: return saturate (x, 0, exp2 (imm) - 1);
    case FK_OP_TO_HALF: return encode_half (x);
    case FK_OP_TO_BITS: case FK_OP_FROM_BITS: return u;
    case FK_OP_ILT: return i < j;
    case FK_OP_IEQ: return i == j;
    case FK_OP_FLT: return x < y;
    case FK_OP_FLE: return x <= y;
    case FK_OP_FEQ: return x == y;
    case FK_OP_BOTH: return u && v;
    case FK_OP_EITHER: return u || v;
    case FK_OP_NOT: return !u;
    case FK_OP_SELECT: case FK_OP_MERGE: return operands[u ? 1 : 2];
    default: return bits_of ((float) apply_real (primitive->op, operands));
  }
  /* clang-format on */
}
