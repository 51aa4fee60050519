/* Prefix sums along a row. Like the interpreter's steps, this is compiled for each instruction set.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "interpreter/bytecode.h"
#include "interpreter/native.h"

#ifdef FK_X86
/* So many vectors hold whole pixels of any step. */
#define BLOCK 3

FK_INLINE FkVector permute (FkVector x, FkVector picks)
{
#if FK_NATIVE_LANES == 16
  return (FkVector) _mm512_permutexvar_epi32 ((FkX86Vector) picks, (FkX86Vector) x);
#else
  return (FkVector) _mm256_permutevar8x32_epi32 ((FkX86Vector) x, (FkX86Vector) picks);
#endif
}

FK_INLINE FkVector count_lanes (void)
{
  FkVector numbers;
  for (guint i = 0; i < FK_NATIVE_LANES; i++)
    numbers[i] = i;
  return numbers;
}

/* Returns: for each lane from word @first on, the last word before them all that has its channel */
FK_INLINE FkVector pass_on (FkVector before, guint first, guint step)
{
  return permute (before, FK_NATIVE_LANES - step + (first + count_lanes ()) % step);
}

/* Only one addition in each block waits for the block before. Returns: the words that are done */
FK_INLINE gsize scan_blocks (guint32 *words, gsize count, guint step)
{
  FkVector before = { 0 }, lanes = count_lanes ();
  gsize done = 0;

  for (; done + BLOCK * FK_NATIVE_LANES <= count; done += BLOCK * FK_NATIVE_LANES) {
    FkVector *block = (FkVector *) &words[done], sums = { 0 };

    for (guint i = 0; i < BLOCK; i++) {
      FkVector x = block[i];
      for (guint shift = step; shift < FK_NATIVE_LANES; shift *= 2)
        x += permute (x, lanes - shift) & (FkVector) (lanes >= shift);
      sums = x + pass_on (sums, 0, step);
      block[i] = sums + pass_on (before, i * FK_NATIVE_LANES, step);
    }
    before = block[BLOCK - 1];
  }
  return done;
}
#endif

void FK_SCAN (guint32 *words, gsize count, guint step)
{
  gsize done = 0;

#ifdef FK_X86
  done = step == 1 ? scan_blocks (words, count, 1)
      : step == 2  ? scan_blocks (words, count, 2)
      : step == 3  ? scan_blocks (words, count, 3)
                   : scan_blocks (words, count, 4);
#endif
  for (gsize first = done; first < done + step; first++) {
    guint32 sum = first >= step ? words[first - step] : 0;
    for (gsize i = first; i < count; i += step)
      words[i] = sum += words[i];
  }
}
