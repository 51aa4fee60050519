/* Two rows of the source are paired once. Each sum of a patch then takes the two weights that it
 * has for them, which are zeros beyond its window. SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/byte-sums.h"

#include <math.h>

#include "plan/costs.h"
#include "stage/byte-products.h"
#include "stage/element.h"
#include "stage/extension.h"

#define ROWS_PER_ITERATION 6
/* A table has pairs of weights as floats, and a word with this in its upper half is a finite one.
 */
#define MAX_WEIGHT 0x7f00
#define MARGIN (FK_MAX_STRIP - 1) /* The pairs that start before the first weight. */

struct FkByteSums {
  gint32 count;
  gint32 least;  /* Each sample is a byte plus this. */
  gint32 total;  /* Of the weights. */
  GBytes *pairs; /* Each weight and the next, as the halves of a word. */
  const FkScalar *weights;
};

const FkByteSums *fk_byte_sums_new (
    FkLowering *lowering, FkStage *source, const FkScalar *weights, gint32 count, double limit)
{
  gsize n_pairs = (gsize) count + 2 * (gsize) FK_MAX_STRIP;
  g_autofree guint32 *pairs = g_new0 (guint32, n_pairs);
  gint32 total = 0;

  for (gint32 k = 0; k < count; k++) {
    double weight = weights[k].value;
    if (weights[k].lower || weight < 0 || weight > MAX_WEIGHT || fmod (weight, 1) != 0)
      return NULL;
    pairs[MARGIN + k] |= (guint32) weight;
    pairs[MARGIN + k - 1] |= (guint32) weight << 16;
    total += (gint32) weight;
  }

  FkFacts facts = fk_element_choose (lowering, source, FK_GROUP_MAIN).facts;
  double least = MIN (facts.low, 0);
  if (total == 0 || (double) total * G_MAXUINT8 >= limit || facts.may_be_nan ||
      facts.may_be_minus_zero || facts.grain < 0 || least < -G_MAXUINT8 ||
      facts.high > least + G_MAXUINT8)
    return NULL;

  FkByteSums *self = fk_graph_alloc (source->graph, sizeof *self);
  *self = (FkByteSums){ count, (gint32) least, total,
    fk_graph_keep_bytes (source->graph, g_bytes_new (pairs, n_pairs * sizeof *pairs)), weights };
  return self;
}

static FkValue get_weights (const FkByteSums *self, FkLowering *lowering, FkValue k)
{
  FkBuilder *b = lowering->b;
  gsize bytes;
  const gint32 *pairs = g_bytes_get_data (self->pairs, &bytes);
  gint32 index;

  if (fk_ir_get_int (b, k, &index))
    return fk_ir_int (b, pairs[MARGIN + index]);
  FkTable table = fk_tables_add_data (
      lowering->tables, self->pairs, FK_IR_F32, sizeof *pairs, (guint) (bytes / sizeof *pairs));
  return fk_ir_to_bits (
      b, fk_table_read (b, &table, fk_ir_affine (b, k, 1, MARGIN), fk_ir_int (b, 0)));
}

/* Adds @count rows of the source from number @first on. */
static void add_rows (const FkByteSums *self, FkPatch *patch, FkValue first, gint32 count)
{
  FkBuilder *b = patch->lowering->b;

  for (gint32 k = 0; k < count / 2 * patch->breadth; k++) {
    gint32 row = k / patch->breadth * 2, i = k % patch->breadth;
    FkPixel upper = fk_patch_load (patch, fk_ir_affine (b, first, 1, row), i);
    FkPixel lower = fk_patch_load (patch, fk_ir_affine (b, first, 1, row + 1), i);

    for (gint32 c = 0; c < patch->channels; c++) {
      FkValue low = fk_ir_affine (b, fk_ir_to_int (b, upper.v[c]), 1, -self->least);
      FkValue high = fk_ir_affine (b, fk_ir_to_int (b, lower.v[c]), 1, -self->least);
      FkValue bytes = fk_ir_deposit (b, low, high, 8);

      for (gint32 line = 0; line < patch->lines; line++) {
        FkValue weights =
            get_weights (self, patch->lowering, fk_ir_affine (b, first, 1, row - line));
        FkValue *sum = &fk_patch_get_values (patch, line, i)[c];
        if (weights != fk_ir_int (b, 0))
          *sum = fk_ir_op (b, FK_OP_DOT_LOW, bytes, weights, *sum, 0);
      }
    }
  }
}

static void add_pairs (const FkByteSums *self, FkPatch *patch, gint32 start, gboolean loops)
{
  FkBuilder *b = patch->lowering->b;
  gint32 rows = self->count + patch->lines - 1, done = 0;

  for (guint i = 0; i < fk_patch_count_values (patch); i++)
    patch->loop.values[i] = fk_ir_int (b, start);
  if (loops) {
    fk_patch_begin_loop (patch, rows / ROWS_PER_ITERATION);
    add_rows (self, patch, fk_ir_affine (b, patch->loop.index, ROWS_PER_ITERATION, 0),
        ROWS_PER_ITERATION);
    fk_ir_end_loop (b, &patch->loop);
    done = rows - rows % ROWS_PER_ITERATION;
  }
  add_rows (self, patch, fk_ir_int (b, done), rows - done);
}

void fk_byte_sums_compute (const FkByteSums *self, FkPatch *patch, gint32 start, gboolean may_loop)
{
  const FkByteFilter filter = { self->weights, self->count, 0, self->least, 1,
    .start = start + self->total * self->least };

  if (self->count < FK_GPU_FEWEST_PRODUCT_TAPS || !fk_byte_products_compute (patch, &filter))
    add_pairs (self, patch, filter.start, may_loop && self->count > FK_MOST_UNROLLED_BYTE_TAPS);
}
