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

/* The weight of a column, and the part of that which its lower sample has. Both are lifted. */
typedef struct {
  FkValue total, lower;
} Column;

/* Rounding is monotonic, so no part exceeds its total. */
static void split_weights (FkBuilder *b, const FkValue fractions[2], Column columns[2])
{
  FkValue lift = fk_ir_float (b, WEIGHT_LIFT);
  FkValue right = fk_ir_add (b, fractions[FK_AXIS_X], lift);
  FkValue left = fk_ir_sub (b, fk_ir_float (b, WEIGHT_LIFT + 1), right);

  columns[0] =
      (Column){ fk_ir_add (b, left, lift), fk_ir_fma (b, left, fractions[FK_AXIS_Y], lift) };
  columns[1] = (Column){ right, fk_ir_fma (b, fractions[FK_AXIS_X], fractions[FK_AXIS_Y], lift) };
}

static FkValue add_floats (FkBuilder *b, const FkSquare *square, const Column columns[2], guint c)
{
  FkValue sum = fk_ir_float (b, -0.0);

  for (guint x = 0; x < 2; x++) {
    const FkValue weights[] = { fk_ir_sub (b, columns[x].total, columns[x].lower),
      fk_ir_sub (b, columns[x].lower, fk_ir_float (b, WEIGHT_LIFT)) };
    for (guint y = 0; y < 2; y++)
      sum = fk_ir_fma (b, square->samples[x][y].v[c], weights[y], sum);
  }
  return sum;
}

/* Returns: the weights of the upper and the lower sample, in the halves of a word. The bits of the
 * two lifts add up to a multiple of 2^32. */
static FkValue pack_weights (FkBuilder *b, Column column)
{
  return fk_ir_iadd (b, fk_ir_affine (b, fk_ir_to_bits (b, column.lower), G_MAXUINT16, 0),
      fk_ir_to_bits (b, column.total));
}

/* Returns: the sum of the samples in place @c, lifted */
static FkValue add_bytes (
    FkBuilder *b, const FkSquare *square, const Column columns[2], guint c, gint32 offset)
{
  FkValue sum = fk_ir_int (b, (gint32) fk_as_bits ((float) (SUM_LIFT + offset)));

  for (guint x = 0; x < 2; x++) {
    FkValue bytes[2];
    for (guint y = 0; y < 2; y++)
      bytes[y] = fk_ir_affine (b, fk_ir_to_int (b, square->samples[x][y].v[c]), 1, -offset);
    sum = fk_ir_op (b, FK_OP_DOT_LOW, fk_ir_deposit (b, bytes[0], bytes[1], 8),
        pack_weights (b, columns[x]), sum, 0);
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
  FkPixel result = { 0 };
  Column columns[2];

  split_weights (b, square->fractions, columns);
  FK_FOR_EACH_PLACE (c, square->mask) {
    FkFacts facts = unite_facts (b, square, c);
    gint grain = facts.grain - FRACTION_BITS + fk_builder_get_facts (b, factor)->grain;

    /* The lift times the factor is exact, so both forms round the same product. */
    FkValue product = are_bytes (&facts)
        ? fk_ir_fma (b, add_bytes (b, square, columns, c, (gint32) facts.low), factor,
              fk_ir_mul (b, factor, fk_ir_float (b, -SUM_LIFT)))
        : fk_ir_fma (b, add_floats (b, square, columns, c), factor, fk_ir_float (b, 0));
    facts.grain = (gint16) MAX (grain, FINEST_GRAIN);
    facts.may_be_minus_zero = grain < FINEST_GRAIN && facts.low < 0;
    result.v[c] = fk_element_state_facts (b, product, &facts);
  }
  return result;
}
