/* Without products of matrices or of pairs of bytes, a sum goes by terms: each a tap, or a tap
 * together with its mirror image. The bias of the samples changes no result.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/integer-sums.h"

#include <math.h>

#include "plan/costs.h"
#include "stage/byte-products.h"
#include "stage/byte-sums.h"
#include "stage/element.h"
#include "stage/extension.h"
#include "stage/weighted.h"

typedef struct {
  FkStage stage;
  FkIntegerFilter filter;
  GBytes *pairs; /* This has the weights, two to a word. */
  gboolean is_examined;
  FkIntegers samples;
  const FkByteSums *byte_sums;
} Sums;

FkIntegers fk_integers_find (const FkLowering *lowering, FkStage *stage, gint grain)
{
  FkFacts facts = fk_element_choose (lowering, stage, FK_GROUP_MAIN).facts;
  double limit = ldexp (FK_INTEGER_SAMPLE_LIMIT, grain);

  if (facts.may_be_nan || !(facts.low >= -limit && facts.high < limit && facts.low < facts.high))
    return (FkIntegers){ grain, FK_INTEGER_SAMPLE_LIMIT, 2 * FK_INTEGER_SAMPLE_LIMIT - 1 };

  grain = MAX (grain, MIN (facts.grain, 0));
  double low = floor (ldexp (MIN (facts.low, 0), -grain));
  return (FkIntegers){ grain, (gint32) -low, (gint32) (floor (ldexp (facts.high, -grain)) - low) };
}

static const Sums *get_sums (const FkPatch *patch)
{
  return (const Sums *) patch->stage;
}

/* A CPU's terms must fit 15 bits. */
static gint32 count_mirrored_terms (const Sums *self)
{
  return fk_stage_is_for_gpu (&self->stage) || 2 * self->samples.span <= G_MAXINT16
      ? self->filter.count / 2
      : 0;
}

static gint32 count_terms (const Sums *self)
{
  return self->filter.count - count_mirrored_terms (self);
}

/* Returns: the weights of term 2 * @pair and the next */
static FkValue get_weights (const Sums *self, FkLowering *lowering, FkValue pair)
{
  FkBuilder *b = lowering->b;
  gint32 k;

  if (fk_ir_get_int (b, pair, &k)) {
    gint32 word = ((const gint32 *) g_bytes_get_data (self->pairs, NULL))[k];
    return fk_ir_int (b, 2 * k + 1 < count_terms (self) ? word : word & G_MAXUINT16);
  }
  FkTable table = fk_tables_add_data (
      lowering->tables, self->pairs, FK_IR_F32, sizeof k, (guint) self->filter.count / 2 + 1);
  return fk_ir_to_bits (b, fk_table_read (b, &table, pair, fk_ir_int (b, 0)));
}

static FkValue count_grains (FkBuilder *b, const Sums *self, FkValue sample)
{
  FkValue grains = fk_ir_to_int (b, fk_ir_scale (b, sample, ldexp (1, -self->samples.grain)));
  return fk_ir_affine (b, grains, 1, self->samples.bias);
}

/* Returns: term @k of pixel @i of @line, as integers. One past the last repeats that. */
static FkPixel load_term (const FkPatch *patch, FkValue k, gint32 line, gint32 i)
{
  const Sums *self = get_sums (patch);
  FkBuilder *b = patch->lowering->b;
  gboolean is_mirrored = fk_builder_get_facts (b, k)->high < count_mirrored_terms (self);
  gint32 first = self->filter.skipped + line;

  k = fk_ir_imin (b, k, fk_ir_int (b, count_terms (self) - 1));
  FkPixel term = fk_patch_load (patch, fk_ir_affine (b, k, 1, first), i), mirror = { 0 };
  if (is_mirrored)
    mirror = fk_patch_load (patch, fk_ir_affine (b, k, -1, first + self->filter.count - 1), i);
  for (gint32 c = 0; c < patch->channels; c++) {
    term.v[c] = count_grains (b, self, term.v[c]);
    if (is_mirrored)
      term.v[c] = fk_ir_iadd (b, term.v[c], count_grains (b, self, mirror.v[c]));
  }
  return term;
}

static FkValue weigh_terms (FkPatch *patch, FkValue x, FkValue y, FkValue weights, FkValue sum)
{
  FkBuilder *b = patch->lowering->b;

  if (!fk_stage_is_for_gpu (patch->stage)) {
    FkValue halves = fk_ir_deposit (b, fk_ir_field (b, x, 0, 16), y, 16);
    return fk_ir_op (b, FK_OP_DOT_HALVES, halves, weights, sum, 0);
  }
  sum = fk_ir_iadd (b, sum, fk_ir_imul (b, x, fk_ir_field (b, weights, 0, 16)));
  return fk_ir_iadd (b, sum, fk_ir_imul (b, y, fk_ir_field (b, weights, 16, 16)));
}

/* Adds @count pairs of terms from number @first on. A CPU's chain of those starts from zero, so
 * that its lanes may be in any order. */
static void add_pairs (FkPatch *patch, FkValue first, gint32 count)
{
  FkBuilder *b = patch->lowering->b;
  FkValue zero = fk_ir_int (b, 0);

  for (gint32 n = 0; n < patch->lines * patch->breadth; n++) {
    gint32 line = n / patch->breadth, i = n % patch->breadth;
    FkValue *sums = fk_patch_get_values (patch, line, i), chains[] = { zero, zero, zero, zero };

    for (gint32 k = 0; k < count; k++) {
      FkValue weights =
          get_weights (get_sums (patch), patch->lowering, fk_ir_affine (b, first, 1, k));
      FkPixel x = load_term (patch, fk_ir_affine (b, first, 2, 2 * k), line, i);
      FkPixel y = load_term (patch, fk_ir_affine (b, first, 2, 2 * k + 1), line, i);
      for (gint32 c = 0; c < patch->channels; c++)
        chains[c] = weigh_terms (patch, x.v[c], y.v[c], weights, chains[c]);
    }
    for (gint32 c = 0; c < patch->channels; c++)
      sums[c] = fk_ir_iadd (b, sums[c], chains[c]);
  }
}

static gboolean runs_seldom (const FkPatch *patch)
{
  return patch->lowering->prefers_loops ||
      (fk_stage_is_for_gpu (patch->stage) && patch->lines == 1);
}

/* Returns: the pairs of terms that an iteration takes, or zero if there is to be no loop */
static gint32 choose_step (const FkPatch *patch, gint32 n_pairs)
{
  const FkLowering *lowering = patch->lowering;
  gboolean is_gpu = fk_stage_is_for_gpu (patch->stage);
  gboolean is_rare = runs_seldom (patch);
  gint32 length = n_pairs * (gint32) fk_patch_count_values (patch);
  gint32 step = is_rare ? 2 : is_gpu ? 4 : 8;
  gboolean is_long = length > (is_gpu ? FK_GPU_MOST_UNROLLED_PAIRS : FK_CPU_MOST_UNROLLED_PAIRS);

  return lowering->trial_depth > 0 || 4 * length > FK_MOST_FORCED_PRODUCTS ||
          fk_choose (
              patch->stage->graph->schedule.loops, is_rare || (is_long && n_pairs >= 2 * step))
      ? MIN (step, n_pairs)
      : 0;
}

static void add_terms (FkPatch *patch, gint32 start)
{
  FkBuilder *b = patch->lowering->b;
  gint32 n_terms = count_terms (get_sums (patch)), n_alike = (n_terms - 1) / 2;
  gint32 step = choose_step (patch, n_alike), done = step > 0 ? n_alike - n_alike % step : 0;

  for (guint i = 0; i < fk_patch_count_values (patch); i++)
    patch->loop.values[i] = fk_ir_int (b, start);
  if (step > 0) {
    fk_patch_begin_loop (patch, n_alike / step);
    add_pairs (patch, fk_ir_affine (b, patch->loop.index, step, 0), step);
    fk_ir_end_loop (b, &patch->loop);
  }
  add_pairs (patch, fk_ir_int (b, done), (n_terms + 1) / 2 - done);
}

static void examine (FkLowering *lowering, Sums *self)
{
  const FkIntegerFilter *filter = &self->filter;

  self->is_examined = TRUE;
  self->samples = fk_integers_find (lowering, self->stage.source, filter->grain);
  if (filter->axis == FK_AXIS_Y && self->samples.grain == 0) {
    self->byte_sums =
        fk_byte_sums_new (lowering, self->stage.source, filter->weights, filter->count, G_MAXINT32);
  }
}

/* Returns: what a sum of samples with @bias starts from, so that it ends up less the centre */
static gint32 find_start (const Sums *self, gint32 bias)
{
  gint32 excess = bias + (gint32) ldexp (self->filter.centre, -self->samples.grain);
  return (gint32) ((guint32) -excess << self->filter.weight_bits);
}

static void add_up (const Sums *self, FkPatch *patch)
{
  const FkIntegerFilter *filter = &self->filter;
  gint32 products = filter->count * (gint32) fk_patch_count_values (patch);
  const FkByteFilter bytes = { filter->weights, filter->count, filter->skipped, -self->samples.bias,
    2, self->samples.grain, find_start (self, self->samples.bias) };

  if (self->byte_sums && patch->lines > 1) {
    gboolean loops = products > FK_MOST_FORCED_PRODUCTS ||
        fk_choose (self->stage.graph->schedule.loops,
            runs_seldom (patch) || products > FK_MOST_UNROLLED_PRODUCTS);
    fk_byte_sums_compute (self->byte_sums, patch, find_start (self, 0), loops);
  } else if (!filter->may_multiply || filter->count < FK_GPU_FEWEST_PRODUCT_TAPS ||
      !fk_byte_products_compute (patch, &bytes)) {
    add_terms (patch, bytes.start);
  }
}

static FkPixel sample_sums (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  Sums *self = (Sums *) stage;
  FkPatch patch = fk_patch_find (lowering, stage, self->filter.axis, point);
  FkBuilder *b = lowering->b;

  if (!self->is_examined)
    examine (lowering, self);

  add_up (self, &patch);
  for (guint i = 0; i < fk_patch_count_values (&patch); i++) {
    FkValue *sum = &patch.loop.values[i];
    *sum = fk_ir_scale (b, fk_ir_to_float (b, *sum), ldexp (1, self->samples.grain));
  }
  return fk_patch_finish (&patch, point);
}

static void ask_for_cell (Sums *self)
{
  guint channels = self->stage.picture.channels;
  gboolean multiplies = self->filter.may_multiply && fk_stage_may_multiply_bytes (&self->stage);

  if (self->filter.axis == FK_AXIS_Y)
    fk_stage_ask_for_columns (&self->stage, self->filter.count, multiplies);
  else if (multiplies)
    fk_stage_ask_for_cell (&self->stage, 8, channels == 1 ? 4 : channels == 2 ? 2 : 1);
  else if (fk_stage_is_for_gpu (&self->stage))
    fk_stage_ask_for_cell (&self->stage, channels % 2 ? 16 : 8, 1);
}

FkStage *fk_stage_add_integers (FkStage *source, const FkIntegerFilter *filter)
{
  gsize n_pairs = (gsize) filter->count / 2 + 1;
  guint32 *pairs = g_new0 (guint32, n_pairs);
  gint32 size[] = { 1, 1 };

  for (gint32 k = 0; k < filter->count; k++)
    pairs[k / 2] |= (guint32) filter->weights[k].value << k % 2 * 16;
  size[filter->axis] = filter->count;
  Sums *self = fk_stage_new_inner (source, sizeof *self, sample_sums, size);
  *self = (Sums){ self->stage, *filter,
    fk_graph_keep_bytes (source->graph, g_bytes_new_take (pairs, n_pairs * sizeof *pairs)) };
  self->stage.picture.size[filter->axis] -= filter->skipped;
  fk_stage_count_window (&self->stage, size);
  ask_for_cell (self);
  return &self->stage;
}
