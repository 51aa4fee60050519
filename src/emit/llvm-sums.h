/* Chooses how the lanes compute the floats that are exact weighted sums of bytes. Two bytes then
 * take one multiplication, and no conversion.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/llvm-types.h"
#include "ir/byte-forms.h"

#define FK_MOST_PAIRS (2 * FK_MOST_FORM_WORDS)
#define FK_MOST_PICKS 6
#define FK_CHUNK_BYTES 16 /* Processors shuffle fastest within so many bytes. */

/* Bytes 0 and 2, or 1 and 3, of a word, as two numbers of 16 bits. */
typedef struct {
  FkValue word;
  gboolean is_odd;
  gint32 weights[2];
  /* Pairs whose weights are multiples of an earlier one's are added to that before it is weighed.
   * They follow it, and have the multiple here. One that starts a group has zero. */
  gint32 multiple;
} FkPair;

/* The bytes that one shuffle takes from a row: four for each lane, or eight if the lanes lie more
 * than four bytes apart. Of each four, two go to the first term of a sum and two to the second. */
typedef struct {
  FkValue load;      /* This has the row and the column. */
  gint32 offsets[8]; /* They count from the column. */
  gint32 weights[8]; /* A place that has no byte has zero. */
  FkSpan chunk;      /* These offsets are loaded together. */
} FkPick;

/* The float is a sum of words times 2^grain, plus the constant. That sum is either of weighted
 * pairs, or of two terms of 16 bits times their factors. */
typedef struct {
  FkPair pairs[FK_MOST_PAIRS];
  guint n_pairs;
  FkPick picks[FK_MOST_PICKS];
  guint n_picks;
  gint32 factors[2];
  /* Two sums may share one sparse pick. This has a bit for each four of its places that count. */
  guint halves;
  int grain;
  double constant;
} FkSum;

/* Returns: whether the lanes of a pick lie so far apart that a chunk holds only two */
static inline gboolean fk_pick_is_sparse (gint32 slope)
{
  return ABS (slope) > FK_CHUNK_BYTES / 4;
}

static inline gboolean fk_pick_is_half_empty (const FkPick *pick)
{
  return pick->weights[4] == 0 && pick->weights[6] == 0;
}

/* Gives @sum and @other one pick, if each needs only half of it. @slope is that of their loads. */
void fk_share_pick (FkSum *sum, FkSum *other, gint32 slope);

/* Fills @sum with picks if the bytes of @v lie in interleaved pixels, which the lanes take at a
 * constant step. @forms are those of @ir. Returns: whether they do */
gboolean fk_find_pixel_sum (
    const FkIr *ir, const gint32 *slopes, const GPtrArray *forms, FkValue v, FkSum *sum);

/* Sets the `pixel_sum_cost` of the values that are best computed from picks, and `is_unused` for
 * what only those need. */
void fk_mark_pixel_sums (const FkIr *ir, const gint32 *slopes, FkLaneType *types);

/* Returns: (transfer full): for each value of @ir its FkSum if that is the cheaper way to it, or
 * NULL */
GPtrArray *fk_find_sums (const FkIr *ir, const FkLaneType *types, gboolean may_pick);
