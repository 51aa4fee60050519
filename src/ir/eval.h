/* What each arithmetic primitive computes. The constant folder and the interpreter both use these.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <math.h>
#include <string.h>

#include "ir/ir.h"

#define FK_INLINE static inline __attribute__ ((always_inline, unused))

FK_INLINE float fk_as_float (guint32 bits)
{
  float value;
  __builtin_memcpy (&value, &bits, sizeof value);
  return value;
}

FK_INLINE guint32 fk_as_bits (float value)
{
  guint32 bits;
  __builtin_memcpy (&bits, &value, sizeof bits);
  return bits;
}

FK_INLINE guint32 fk_round_to_int (float value)
{
  float inside = value > -0x1p31f && value < 0x1p31f ? value : 0;
  guint32 rounded = (guint32) (gint32) rintf (inside);
  rounded = value >= 0x1p31f ? 0x7fffffffu : rounded;
  return value <= -0x1p31f ? 0x80000000u : rounded;
}

/* Adding 2^23 leaves the rounded number in the low bits. Saturating those as an integer serves
 * infinity too. */
FK_INLINE guint32 fk_round_to_unsigned (float value, gint32 bits)
{
  gint32 top = (1 << bits) - 1;
  gint32 rounded = (gint32) fk_as_bits (value + 0x1p23f);
  rounded = rounded < 0x4b000000 + top ? rounded : 0x4b000000 + top;
  return (guint32) rounded & (guint32) top & (value > 0 ? ~0u : 0);
}

FK_INLINE guint32 fk_round_to_half (float value)
{
  guint32 size = fk_as_bits (value) & 0x7fffffffu;
  /* The last bit of 0.5 is worth the smallest half, so the sum rounds as a denormal half does. */
  guint32 denormal = fk_as_bits (fk_as_float (size) + 0.5f) - 0x3f000000u;
  guint32 normal = (size - 0x38000000u + 0xfffu + (size >> 13 & 1)) >> 13;
  guint32 half = size < 0x38800000u ? denormal : MIN (normal, 0x7c00u);
  return size > 0x7f800000u ? 0x7fffu : half | (fk_as_bits (value) >> 16 & 0x8000u);
}

FK_INLINE guint32 fk_widen_half (guint32 half)
{
  guint32 size = half & 0x7fffu;
  guint32 denormal = fk_as_bits ((float) (gint32) size * 0x1p-24f);
  guint32 normal = (size << 13) + (size < 0x7c00u ? 0x38000000u : 0x70000000u);
  return (size < 0x400u ? denormal : normal) | (half & 0x8000u) << 16;
}

FK_INLINE guint32 fk_pick_byte (guint32 a, guint32 b, gint32 selector, gint32 place)
{
  gint32 source = selector >> 4 * place;
  return ((source & 4 ? b : a) >> 8 * (source & 3) & 0xffu) << 8 * place;
}

/* Returns: the two low bytes of @bytes, times the two signed halves of @weights, added up */
FK_INLINE guint32 fk_dot (guint32 bytes, gint32 weights)
{
  return (guint32) ((gint32) (bytes & 0xff) * (gint16) weights +
      (gint32) (bytes >> 8 & 0xff) * (weights >> 16));
}

/* An operand is there as bits (a), as a signed integer (ia) and as a float (fa). */
#define FK_DEFINE_PRIMITIVE(name, result)                                        \
  FK_INLINE guint32 fk_eval_##name (guint32 a, guint32 b, guint32 c, gint32 imm) \
  {                                                                              \
    G_GNUC_UNUSED gint32 ia = (gint32) a, ib = (gint32) b;                       \
    G_GNUC_UNUSED float fa = fk_as_float (a), fb = fk_as_float (b);              \
    return (guint32) (result);                                                   \
  }

FK_DEFINE_PRIMITIVE (IADD, a + b)
FK_DEFINE_PRIMITIVE (IMUL, (a * b))
/* This is the quotient rounded down, in a form that a compiler can put in vectors. */
FK_DEFINE_PRIMITIVE (UDIV, (a + 0.5) * (1.0 / MAX (imm, 1)))
FK_DEFINE_PRIMITIVE (IMIN, ia < ib ? ia : ib)
FK_DEFINE_PRIMITIVE (IMAX, ia > ib ? ia : ib)
FK_DEFINE_PRIMITIVE (AND, (a & b))
FK_DEFINE_PRIMITIVE (OR, a | b)
FK_DEFINE_PRIMITIVE (XOR, a ^ b)
FK_DEFINE_PRIMITIVE (SHL, a << (b & 31))
FK_DEFINE_PRIMITIVE (SHR, a >> (b & 31))
FK_DEFINE_PRIMITIVE (SAR, ia >> (b & 31))
FK_DEFINE_PRIMITIVE (FIELD, (a >> FK_FIELD_SHIFT (imm)) & ((1u << FK_FIELD_BITS (imm)) - 1))
FK_DEFINE_PRIMITIVE (DEPOSIT, a | b << imm)
FK_DEFINE_PRIMITIVE (PERMUTE,
    fk_pick_byte (a, b, imm, 0) | fk_pick_byte (a, b, imm, 1) | fk_pick_byte (a, b, imm, 2) |
        fk_pick_byte (a, b, imm, 3))
FK_DEFINE_PRIMITIVE (PAIR_MIN, (MIN (a, b) & 0xffff0000u) | MIN (a & 0xffffu, b & 0xffffu))
FK_DEFINE_PRIMITIVE (PAIR_MAX, (MAX (a, b) & 0xffff0000u) | MAX (a & 0xffffu, b & 0xffffu))
FK_DEFINE_PRIMITIVE (DOT_LOW, fk_dot (a, ib) + c)
FK_DEFINE_PRIMITIVE (DOT_HIGH, fk_dot (a >> 16, ib) + c)
FK_DEFINE_PRIMITIVE (
    DOT_HALVES, (guint32) ((gint16) ia *(gint16) ib) + (guint32) ((ia >> 16) * (ib >> 16)) + c)
FK_DEFINE_PRIMITIVE (FADD, fk_as_bits (fa + fb))
FK_DEFINE_PRIMITIVE (FSUB, fk_as_bits (fa - fb))
FK_DEFINE_PRIMITIVE (FMUL, fk_as_bits ((fa * fb)))
FK_DEFINE_PRIMITIVE (FDIV, fk_as_bits (fa / fb))
FK_DEFINE_PRIMITIVE (FMA, fk_as_bits (fmaf (fa, fb, fk_as_float (c))))
FK_DEFINE_PRIMITIVE (FMIN, fk_as_bits (fa < fb ? fa : fb))
FK_DEFINE_PRIMITIVE (FMAX, fk_as_bits (fa > fb ? fa : fb))
FK_DEFINE_PRIMITIVE (FABS, (a & 0x7fffffffu))
FK_DEFINE_PRIMITIVE (FSQRT, fk_as_bits (sqrtf (fa)))
FK_DEFINE_PRIMITIVE (FFLOOR, fk_as_bits (floorf (fa)))
FK_DEFINE_PRIMITIVE (FROUND, fk_as_bits (rintf (fa)))
FK_DEFINE_PRIMITIVE (TO_FLOAT, fk_as_bits ((float) ia))
FK_DEFINE_PRIMITIVE (TO_INT, fk_round_to_int (fa))
FK_DEFINE_PRIMITIVE (TO_UNSIGNED, fk_round_to_unsigned (fa, imm))
FK_DEFINE_PRIMITIVE (TO_HALF, fk_round_to_half (fa))
FK_DEFINE_PRIMITIVE (FROM_HALF, fk_widen_half (a))
FK_DEFINE_PRIMITIVE (TO_BITS, a)
FK_DEFINE_PRIMITIVE (FROM_BITS, a)
FK_DEFINE_PRIMITIVE (ILT, ia < ib)
FK_DEFINE_PRIMITIVE (IEQ, a == b)
FK_DEFINE_PRIMITIVE (FLT, fa < fb)
FK_DEFINE_PRIMITIVE (FLE, fa <= fb)
FK_DEFINE_PRIMITIVE (FEQ, fa == fb)
FK_DEFINE_PRIMITIVE (BOTH, (a & b))
FK_DEFINE_PRIMITIVE (EITHER, a | b)
FK_DEFINE_PRIMITIVE (NOT, a ^ 1)
FK_DEFINE_PRIMITIVE (SELECT, a ? b : c)
FK_DEFINE_PRIMITIVE (MERGE, a ? b : c)

FK_INLINE guint32 fk_eval (FkOpcode op, guint32 a, guint32 b, guint32 c, gint32 imm)
{
  switch (op) {
#define X(name, type, n_args) \
  case FK_OP_##name:          \
    return fk_eval_##name (a, b, c, imm);
    FK_ARITHMETIC_OPCODES (X)
#undef X
    default:
      return 0;
  }
}
