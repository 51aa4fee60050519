/* Rounds weights to 16 bits, and adds up taps by them: two bytes in one instruction.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/fixed-weights.h"

#include <math.h>
#include <string.h>

#include "ir/integers.h"
#include "plan/costs.h"
#include "stage/filter-table.h"

#define ROW_MULTIPLE 8 /* The halves of a row then fill whole loads of 16 bytes. */

gboolean fk_weights_may_round (gint32 taps)
{
  return taps > 2 && taps <= FK_MAX_FIXED_TAPS;
}

gint fk_weights_make_rows (
    const float *by_tap, guint taps, guint count, guint pitch, float *rows, gint16 *halves)
{
  gsize n_entries = (gsize) pitch * count;
  g_autofree float *rounded = halves ? g_new (float, (gsize) taps *count) : NULL;
  gint bits = halves ? fk_filter_round_weights (by_tap, rounded, taps, count) : 0;
  const float *weights = rounded ?: by_tap;
  float one = ldexpf (1, bits);

  memset (rows, 0, n_entries * sizeof *rows);
  for (gsize k = 0; k < taps; k++)
    for (gsize i = 0; i < count; i++)
      rows[i * pitch + k] = weights[k * count + i];
  for (gsize i = 0; halves && i < n_entries; i++)
    halves[i] = (gint16) (rows[i] * one);
  return bits;
}

static const gint32 *get_pairs (const FkFixedWeights *weights, gint32 row)
{
  return (const gint32 *) g_bytes_get_data (weights->halves, NULL) + row * (weights->width / 2);
}

static gint32 count_rows (const FkFixedWeights *weights)
{
  return (gint32) (g_bytes_get_size (weights->halves) / sizeof (gint16) / weights->width);
}

void fk_fixed_weights_compare_rows (FkFixedWeights *weights)
{
  gint32 first = FK_GPU_OUTER_WEIGHT_ROWS, end = count_rows (weights) - first;

  weights->repeats = end - first > 2 * first;
  for (gint32 row = first + 1; weights->repeats && row < end; row++) {
    weights->repeats = memcmp (get_pairs (weights, row), get_pairs (weights, first),
                           weights->width * sizeof (gint16)) == 0;
  }
}

FkFixedWeights fk_fixed_weights_new (
    FkGraph *graph, const FkTables *tables, const FkTable *exact, guint taps, guint count)
{
  FkFixedWeights self = { taps, .width = (guint) fk_ceil_div (taps, ROW_MULTIPLE) * ROW_MULTIPLE };
  gsize n_entries = (gsize) self.width * count;
  gint16 *halves = g_new (gint16, n_entries);
  float *floats = g_new (float, n_entries);
  g_autofree float *by_tap = g_new (float, (gsize) taps *count);

  for (guint i = 0; i < count; i++) {
    const float *row = fk_table_peek (tables, exact, 0, i);
    for (gsize k = 0; k < taps; k++)
      by_tap[k * count + i] = row[k];
  }
  self.fraction_bits = fk_weights_make_rows (by_tap, taps, count, self.width, floats, halves);
  self.floats = fk_graph_keep_bytes (graph, g_bytes_new_take (floats, n_entries * sizeof *floats));
  self.halves = fk_graph_keep_bytes (graph, g_bytes_new_take (halves, n_entries * sizeof *halves));
  fk_fixed_weights_compare_rows (&self);
  return self;
}

typedef struct {
  const FkFixedWeights *weights;
  FkValue i;
  FkTapFunc *tap;
  gpointer data;
  gboolean is_for_gpu;
} Sum;

static FkPixel take_tap (FkLowering *lowering, FkValue k, FkValue *weight, gpointer data)
{
  const Sum *sum = data;
  FkTable table = fk_tables_add_data (
      lowering->tables, sum->weights->floats, FK_IR_F32, sizeof (float), sum->weights->width);
  FkPixel pixel = sum->tap (lowering, k, weight, sum->data);

  *weight = *weight ?: fk_table_read (lowering->b, &table, k, sum->i);
  return pixel;
}

/* Returns: whether the places in @mask of @pixel are whole numbers at most 255 above @offset */
static gboolean are_bytes (const FkBuilder *b, const FkPixel *pixel, guint mask, gint32 offset)
{
  FK_FOR_EACH_PLACE (c, mask) {
    const FkFacts *facts = fk_builder_get_facts (b, pixel->v[c]);
    if (facts->may_be_nan || facts->grain < 0 || facts->low < offset ||
        facts->high > offset + G_MAXUINT8)
      return FALSE;
  }
  return TRUE;
}

/* A wide load takes as many cycles of a GPU's cache when all lanes read the same. So at a simple
 * ratio, only the outer rows load their weights. Returns: those of the taps from @k on, as halves
 */
static FkValue read_pair (FkLowering *lowering, const Sum *sum, gint32 k)
{
  const FkFixedWeights *weights = sum->weights;
  FkBuilder *b = lowering->b;
  FkTable table =
      fk_tables_add_data (lowering->tables, weights->halves, FK_IR_F32, 4, weights->width / 2);
  FkValue pair = fk_ir_to_bits (b, fk_table_read (b, &table, fk_ir_int (b, k / 2), sum->i));

  if (!weights->repeats || !sum->is_for_gpu)
    return pair;
  gint32 first = FK_GPU_OUTER_WEIGHT_ROWS, last = count_rows (weights) - 1 - first;
  FkValue is_outer = fk_ir_either (
      b, fk_ir_ilt (b, sum->i, fk_ir_int (b, first)), fk_ir_ilt (b, fk_ir_int (b, last), sum->i));
  return fk_ir_merge (b, is_outer, pair, fk_ir_int (b, get_pairs (weights, first)[k / 2]));
}

static FkPixel add_pairs (
    FkLowering *lowering, const Sum *sum, const FkPixel *samples, guint mask, gint32 offset)
{
  const FkFixedWeights *weights = sum->weights;
  FkBuilder *b = lowering->b;
  FkPixel total = { 0 };

  FK_FOR_EACH_PLACE (c, mask)
    total.v[c] = fk_ir_int (b, offset * (1 << weights->fraction_bits));
  for (guint k = 0; k < weights->taps; k += 2) {
    FkValue pair = read_pair (lowering, sum, (gint32) k);
    FK_FOR_EACH_PLACE (c, mask) {
      FkValue first = fk_ir_affine (b, fk_ir_to_int (b, samples[k].v[c]), 1, -offset);
      FkValue second = fk_ir_to_int (b, samples[MIN (k + 1, weights->taps - 1)].v[c]);
      FkValue bytes = fk_ir_deposit (b, first, fk_ir_affine (b, second, 1, -offset), 8);
      total.v[c] = fk_ir_op (b, FK_OP_DOT_LOW, bytes, pair, total.v[c], 0);
    }
  }
  FK_FOR_EACH_PLACE (c, mask) {
    FkValue whole = fk_ir_to_float (b, total.v[c]);
    total.v[c] = fk_ir_mul (b, whole, fk_ir_float (b, ldexp (1, -weights->fraction_bits)));
  }
  return total;
}

FkPixel fk_fixed_weights_combine (FkLowering *lowering, const FkFixedWeights *weights, FkValue i,
    const FkTaps *taps, FkTapFunc *tap, gpointer data)
{
  const FkSchedule *schedule = &taps->source->graph->schedule;
  Sum sum = { weights, i, tap, data, schedule->target == FK_TARGET_GPU };
  FkPixel samples[FK_MAX_FIXED_TAPS + FK_MOST_PADDING_TAPS] = { 0 };
  /* Dot products hide from a trial which bytes each channel has, and a CPU keeps those in place. */
  gboolean are_whole = (schedule->target == FK_TARGET_GPU || lowering->trial_depth == 0) &&
      schedule->loops != FK_CHOICE_ALWAYS && !lowering->prefers_loops;
  gint32 offset = 0;

  for (guint k = 0; are_whole && k < weights->taps; k++) {
    FkValue unused;
    samples[k] = tap (lowering, fk_ir_int (lowering->b, (gint32) k), &unused, data);
    FK_FOR_EACH_PLACE (c, k == 0 ? taps->mask : 0)
      offset = (gint32) CLAMP (
          fk_builder_get_facts (lowering->b, samples[0].v[c])->low, -G_MAXUINT8, offset);
    are_whole = are_bytes (lowering->b, &samples[k], taps->mask, offset);
  }
  return are_whole ? add_pairs (lowering, &sum, samples, taps->mask, offset)
                   : fk_taps_combine (lowering, taps, take_tap, &sum);
}
