/* Sums and products of scalars: worked out at once for constants, and in IR for live values.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/scalar.h"

#include <string.h>

typedef struct {
  guint count;
  FkAddend addends[];
} Sum;

static FkValue lower_sum (FkLowering *lowering, const FkScalar *scalar)
{
  const Sum *sum = scalar->data;
  FkBuilder *b = lowering->b;
  FkValue total = fk_ir_float (b, 0);

  for (const FkAddend *addend = sum->addends; addend < sum->addends + sum->count; addend++) {
    FkValue value = fk_scalar_lower (lowering, &addend->scalar);
    total = fk_ir_fma (b, value, fk_ir_float (b, addend->factor), total);
  }
  return total;
}

FkScalar fk_scalar_add_up (FkGraph *graph, const FkAddend *addends, guint count)
{
  FkScalar result = { 0 };

  for (guint i = 0; i < count; i++) {
    result.value += addends[i].scalar.value * addends[i].factor;
    if (addends[i].scalar.lower)
      result.lower = lower_sum;
  }
  if (!result.lower)
    return result;

  Sum *sum = fk_graph_alloc (graph, sizeof *sum + count * sizeof *addends);
  sum->count = count;
  memcpy (sum->addends, addends, count * sizeof *addends);
  result.data = sum;
  return result;
}

static FkValue lower_product (FkLowering *lowering, const FkScalar *scalar)
{
  const FkScalar *factors = scalar->data;
  FkValue left = fk_scalar_lower (lowering, &factors[0]);
  return fk_ir_mul (lowering->b, left, fk_scalar_lower (lowering, &factors[1]));
}

FkScalar fk_scalar_multiply (FkGraph *graph, FkScalar left, FkScalar right)
{
  if (!left.lower && !right.lower)
    return (FkScalar){ .value = left.value * right.value };

  FkScalar *factors = fk_graph_alloc (graph, 2 * sizeof *factors);
  factors[0] = left;
  factors[1] = right;
  return (FkScalar){ left.value * right.value, lower_product, factors };
}
