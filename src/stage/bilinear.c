/* Rounds the four weights, and adds up the samples by them.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/bilinear.h"

#include "ir/eval.h"
#include "ir/rewrite.h"
#include "stage/element.h"

#define FRACTION_BITS 14
#define FINEST_GRAIN (-149)

/* The last bit of a float from 512 to 1024 is worth that of a weight. So a sum with the first of
 * these numbers rounds a weight, and the second holds a whole result, of either sign. */
#define WEIGHT_LIFT 512
#define SUM_LIFT 768
/* This lift rounds a weight on a scale where one is the first number. */
#define LARGE_ONE 0x1p111
#define LARGE_LIFT (0x1p121 - LARGE_ONE)

/* The right column's weight is rounded first, and the left has the rest. Each column's lower sample
 * gets a rounded part of that, and its upper one the rest. Rounding is monotonic, so no rest is
 * negative. */
typedef struct {
  FkValue right, lower_right; /* Both are lifted. */
  FkValue down;               /* This is the fraction along y. */
} Weights;

static Weights round_weights (FkBuilder *b, const FkValue fractions[2])
{
  FkValue lift = fk_ir_float (b, WEIGHT_LIFT), down = fractions[FK_AXIS_Y];

  return (Weights){ fk_ir_add (b, fractions[FK_AXIS_X], lift),
    fk_ir_fma (b, fractions[FK_AXIS_X], down, lift), down };
}

static FkValue add_floats (FkBuilder *b, const FkSquare *square, Weights w, guint c)
{
  FkValue lift = fk_ir_float (b, WEIGHT_LIFT), sum = fk_ir_float (b, -0.0);
  FkValue left = fk_ir_sub (b, fk_ir_float (b, WEIGHT_LIFT + 1), w.right);
  FkValue lower_left = fk_ir_sub (b, fk_ir_fma (b, left, w.down, lift), lift);
  const FkValue weights[2][2] = { { fk_ir_sub (b, left, lower_left), lower_left },
    { fk_ir_sub (b, w.right, w.lower_right), fk_ir_sub (b, w.lower_right, lift) } };

  for (guint i = 0; i < 4; i++)
    sum = fk_ir_fma (b, square->samples[i / 2][i % 2].v[c], weights[i / 2][i % 2], sum);
  return sum;
}

/* A word with the upper and the lower weight in its halves is the column's weight plus 65535 times
 * the lower. The lifts are so chosen that their bits then cancel, modulo 2^32. For the left column
 * they leave just the one that the right's weight is taken from. */
static FkValue pack_weights (FkBuilder *b, Weights w, guint column)
{
  FkValue lower = w.lower_right;

  if (column == 0) {
    FkValue left = fk_ir_fma (
        b, w.right, fk_ir_float (b, -LARGE_ONE), fk_ir_float (b, (WEIGHT_LIFT + 1) * LARGE_ONE));
    lower = fk_ir_fma (b, left, w.down, fk_ir_float (b, LARGE_LIFT));
  }
  return fk_ir_iadd (b, fk_ir_affine (b, fk_ir_to_bits (b, lower), G_MAXUINT16, 0),
      fk_ir_affine (b, fk_ir_to_bits (b, w.right), column == 0 ? -1 : 1, 0));
}

/* Returns: the sum of the samples in place @c, lifted */
static FkValue add_bytes (FkBuilder *b, const FkSquare *square, Weights w, guint c, gint32 offset)
{
  FkValue sum = fk_ir_int (b, (gint32) fk_as_bits ((float) (SUM_LIFT + offset)));

  for (guint x = 0; x < 2; x++) {
    FkValue bytes[2];
    for (guint y = 0; y < 2; y++)
      bytes[y] = fk_ir_affine (b, fk_ir_to_int (b, square->samples[x][y].v[c]), 1, -offset);
    sum = fk_ir_op (
        b, FK_OP_DOT_LOW, fk_ir_deposit (b, bytes[0], bytes[1], 8), pack_weights (b, w, x), sum, 0);
  }
  return fk_ir_from_bits (b, sum);
}

/* Returns: what holds for zero and for all samples in place @c */
static FkFacts unite_facts (const FkBuilder *b, const FkSquare *square, guint c)
{
  FkFacts all = { 0 };

  for (guint i = 0; i < 4; i++)
    fk_facts_include (&all, fk_builder_get_facts (b, square->samples[i / 2][i % 2].v[c]));
  return all;
}

static gboolean are_bytes (const FkFacts *facts)
{
  return !facts->may_be_nan && facts->grain >= 0 && facts->high - facts->low <= G_MAXUINT8;
}

FkPixel fk_square_add_rounded (FkBuilder *b, const FkSquare *square, FkValue factor)
{
  Weights weights = round_weights (b, square->fractions);
  FkPixel result = { 0 };

  FK_FOR_EACH_PLACE (c, square->mask) {
    FkFacts facts = unite_facts (b, square, c);
    gint grain = facts.grain - FRACTION_BITS + fk_builder_get_facts (b, factor)->grain;

    /* The lift times the factor is exact, so both forms round the same product. */
    FkValue product = are_bytes (&facts)
        ? fk_ir_fma (b, add_bytes (b, square, weights, c, (gint32) facts.low), factor,
              fk_ir_mul (b, factor, fk_ir_float (b, -SUM_LIFT)))
        : fk_ir_fma (b, add_floats (b, square, weights, c), factor, fk_ir_float (b, 0));
    facts.grain = (gint16) MAX (grain, FINEST_GRAIN);
    facts.may_be_minus_zero = grain < FINEST_GRAIN && facts.low < 0;
    result.v[c] = fk_element_state_facts (b, product, &facts);
  }
  return result;
}
