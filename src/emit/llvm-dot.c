/* Exact sums of bytes as LLVM IR: dot products of 16-bit pairs.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/llvm-lanes.h"
#include "ir/eval.h"

static FkTerm get_pair (const FkLanes *l, const FkPair *pair)
{
  FkTerm halves = fk_writer_reinterpret (l->w, fk_lanes_get_vector (l, pair->word), FK_LLVM_I16);
  return fk_writer_field (l->w, halves, pair->is_odd ? 8 : 0, 8);
}

static FkTerm add (FkWriter *w, FkTerm sum, FkTerm x)
{
  return sum.name ? fk_writer_binary (w, "add", sum, x) : x;
}

/* Adds up the group that starts at *@next, and moves that on to the group after it. */
static FkTerm add_group (const FkLanes *l, const FkPair **next, const FkPair *end)
{
  FkTerm total = { 0 }, alike = get_pair (l, (*next)++);

  for (gint32 multiple = 1;; (*next)++) {
    gint32 own = *next < end ? (*next)->multiple : 0;
    if (own != multiple) {
      total = add (l->w, total,
          multiple > 1 ? fk_writer_with_constant (l->w, "mul", alike, multiple) : alike);
      alike.name = NULL;
      multiple = own;
    }
    if (own == 0)
      return total;
    alike = add (l->w, alike, get_pair (l, *next));
  }
}

static FkTerm multiply_and_add (const FkLanes *l, FkTerm pairs, const gint32 weights[2])
{
  FkTerm words = { FK_LLVM_I32, l->lanes };
  gint64 factors[2 * FK_LLVM_MAX_LANES];
  FkWriter *w = l->w;

  for (guint i = 0; i < pairs.lanes; i++)
    factors[i] = weights[i % 2];
  if (l->target->has_avx2 && l->lanes >= 8) {
    return fk_writer_call (w, words,
        l->lanes == 16 ? "x86.avx512.pmaddw.d.512" : "x86.avx2.pmadd.wd",
        (FkTerm[]){ pairs, fk_writer_constants (w, pairs, factors) }, 2);
  }

  FkTerm sum = { 0 };
  for (guint half = 0; half < 2; half++) {
    FkTerm x = fk_writer_field (w, fk_writer_reinterpret (w, pairs, FK_LLVM_I32), 16 * half, 16);
    sum = add (w, sum, fk_writer_with_constant (w, "mul", x, weights[half]));
  }
  return sum;
}

FkTerm fk_lanes_write_sum (const FkLanes *l, const FkSum *sum)
{
  const FkPair *next = sum->pairs, *end = next + sum->n_pairs;
  float power = ldexpf (1, 23 + sum->grain);
  FkTerm total = { 0 };
  FkWriter *w = l->w;

  while (next < end) {
    const gint32 *weights = next->weights;
    total = add (w, total, multiply_and_add (l, add_group (l, &next, end), weights));
  }
  if (sum->high - sum->low >= 1 << 23 || ABS (sum->low) > 1 << 23) {
    total = fk_writer_with_constant (w, "add", total, sum->offset);
    return fk_writer_with_constant (w, "fmul",
        fk_writer_convert (w, "sitofp", total, FK_LLVM_FLOAT), fk_as_bits (ldexpf (1, sum->grain)));
  }

  /* The last bit of this power of two is worth one grain, so adding to its bits converts. */
  total = fk_writer_with_constant (
      w, "add", total, (gint64) fk_as_bits (power) + sum->offset - sum->low);
  return fk_writer_with_constant (w, "fsub", fk_writer_reinterpret (w, total, FK_LLVM_FLOAT),
      fk_as_bits (power - ldexpf ((float) sum->low, sum->grain)));
}
