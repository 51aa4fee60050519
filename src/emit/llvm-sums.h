/* Finds the floats that are exact weighted sums of the bytes of some words, as a colour matrix in
 * fixed point makes them. Two bytes of a word then take one multiplication, and no conversion.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/llvm-types.h"

#define FK_MOST_PAIRS 24

/* Bytes 0 and 2, or 1 and 3, of a word, as two numbers of 16 bits. */
typedef struct {
  FkValue word;
  gboolean is_odd;
  gint32 weights[2];
  /* Pairs whose weights are multiples of an earlier one's are added to that before it is weighed.
   * They follow it, and have the multiple here. One that starts a group has zero. */
  gint32 multiple;
} FkPair;

/* The float is (the weighted pairs + offset) * 2^grain, and the sum in brackets lies from `low` to
 * `high`. */
typedef struct {
  FkPair pairs[FK_MOST_PAIRS];
  guint n_pairs;
  gint32 offset, low, high;
  int grain;
} FkSum;

/* Returns: (transfer full): for each value of @ir its FkSum if that is the cheaper way to it, or
 * NULL */
GPtrArray *fk_find_sums (const FkIr *ir, const FkLaneType *types);
