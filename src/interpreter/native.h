/* The primitives that x86 has an instruction for, and that compilers do not find it for. Each
 * works on one of the processor's vectors, and equals its definition in "ir/eval.h".
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/eval.h"

#if defined(__AVX512F__)
#define FK_NATIVE_LANES 16
#define FK_X86(name) _mm512_##name
#elif defined(__AVX2__)
#define FK_NATIVE_LANES 8
#define FK_X86(name) _mm256_##name
#else
#define FK_NATIVE_LANES 4
#endif

typedef guint32 FkVector
    __attribute__ ((vector_size (4 * FK_NATIVE_LANES), aligned (4), may_alias));
typedef gint32 FkSignedVector __attribute__ ((vector_size (sizeof (FkVector))));
typedef float FkFloatVector __attribute__ ((vector_size (sizeof (FkVector))));

FK_INLINE FkVector fk_vector_repeat (guint32 word)
{
  return (FkVector){ 0 } + word;
}

#ifdef FK_X86
#include <immintrin.h>

typedef long long FkX86Vector __attribute__ ((vector_size (sizeof (FkVector))));

/* Returns: 0, @step, twice and three times that, in each 16 bytes */
FK_INLINE FkVector fk_vector_count_words (guint32 step)
{
  FkVector counts;
  for (guint i = 0; i < FK_NATIVE_LANES; i++)
    counts[i] = i % 4;
  return counts * step;
}

FK_INLINE FkVector fk_vector_FMIN (FkVector a, FkVector b)
{
  return (FkVector) FK_X86 (min_ps) ((FkFloatVector) a, (FkFloatVector) b);
}

FK_INLINE FkVector fk_vector_FMAX (FkVector a, FkVector b)
{
  return (FkVector) FK_X86 (max_ps) ((FkFloatVector) a, (FkFloatVector) b);
}

/* A count for each lane is the cheaper form, which a compiler would not keep if it saw them equal.
 */
FK_INLINE FkVector fk_vector_counts (guint32 count)
{
  FkVector counts = fk_vector_repeat (count);
  __asm__("" : "+v"(counts));
  return counts;
}

FK_INLINE FkVector fk_vector_TO_UNSIGNED (FkVector a, gint32 bits)
{
  FkVector top = fk_vector_repeat (fk_as_bits ((float) ((1 << bits) - 1)));
  FkVector inside = fk_vector_FMIN (fk_vector_FMAX (a, fk_vector_repeat (0)), top);
  return (FkVector) FK_X86 (cvtps_epi32) ((FkFloatVector) inside);
}

/* @shift and @bits are whole bytes, and the field lies inside the word. */
FK_INLINE FkVector fk_vector_take_bytes (FkVector a, guint shift, guint bits)
{
  guint32 first = (0x03020100u >> shift) | ~0u << bits;
  const FkVector picks = fk_vector_count_words (0x04040404u >> (32 - bits)) + first;
  return (FkVector) FK_X86 (shuffle_epi8) ((FkX86Vector) a, (FkX86Vector) picks);
}

/* NaN passes the minimum, and becomes the least integer. */
FK_INLINE FkX86Vector fk_vector_round_to_words (FkVector a, gboolean may_be_huge)
{
  if (may_be_huge)
    a = fk_vector_FMIN (fk_vector_repeat (fk_as_bits (255)), a);
  return FK_X86 (cvtps_epi32) ((FkFloatVector) a);
}

/* The numbers must be below 2^31, unless @may_be_huge. */
FK_INLINE FkVector fk_vector_round_to_bytes (
    FkVector a, FkVector b, FkVector c, FkVector d, gboolean may_be_huge)
{
  FkX86Vector low = FK_X86 (packs_epi32) (
      fk_vector_round_to_words (a, may_be_huge), fk_vector_round_to_words (b, may_be_huge));
  FkX86Vector high = FK_X86 (packs_epi32) (
      fk_vector_round_to_words (c, may_be_huge), fk_vector_round_to_words (d, may_be_huge));
  FkVector picks = fk_vector_count_words (0x01010101u) + 0x0c080400u;

  return (FkVector) FK_X86 (shuffle_epi8) (FK_X86 (packus_epi16) (low, high), (FkX86Vector) picks);
}

/* Each has the signed numbers of bytes 0 and 2, and then of bytes 1 and 3, as the halves of a word.
 * Returns: the bytes of @a times @factors plus @addends, saturated. That must fit 16 bits first. */
FK_INLINE FkVector fk_vector_scale_bytes (
    FkVector a, const guint32 factors[2], const guint32 addends[2])
{
  typedef gint16 Halves __attribute__ ((vector_size (sizeof (FkVector))));
  FkX86Vector parts[] = { (FkX86Vector) (a & 0x00ff00ff),
    FK_X86 (srli_epi16) ((FkX86Vector) a, 8) };

  for (guint i = 0; i < 2; i++) {
    parts[i] = (FkX86Vector) ((Halves) parts[i] * (Halves) fk_vector_repeat (factors[i]) +
        (Halves) fk_vector_repeat (addends[i]));
  }
  return (FkVector) FK_X86 (shuffle_epi8) (FK_X86 (packus_epi16) (parts[0], parts[1]),
      (FkX86Vector) (fk_vector_count_words (0x02020202u) + 0x09010800u));
}

#else

#define fk_vector_counts fk_vector_repeat

#define FK_DEFINE_BY_LANE(name, second, b_word, imm)       \
  FK_INLINE FkVector fk_vector_##name (FkVector a, second) \
  {                                                        \
    for (guint i = 0; i < FK_NATIVE_LANES; i++)            \
      a[i] = fk_eval_##name (a[i], b_word, 0, imm);        \
    return a;                                              \
  }
FK_DEFINE_BY_LANE (FMIN, FkVector b, b[i], 0)
FK_DEFINE_BY_LANE (FMAX, FkVector b, b[i], 0)
FK_DEFINE_BY_LANE (TO_UNSIGNED, gint32 bits, 0, bits)

FK_INLINE FkVector fk_vector_take_bytes (FkVector a, guint shift, guint bits)
{
  return a >> shift & ((1u << bits) - 1);
}

FK_INLINE FkVector fk_vector_round_to_bytes (
    FkVector a, FkVector b, FkVector c, FkVector d, gboolean may_be_huge)
{
  return fk_vector_TO_UNSIGNED (a, 8) | fk_vector_TO_UNSIGNED (b, 8) << 8 |
      fk_vector_TO_UNSIGNED (c, 8) << 16 | fk_vector_TO_UNSIGNED (d, 8) << 24;
}

#endif
