/* The rounded sums along y count grains from a bias on. Range facts choose that, which changes no
 * result, since the weights along x add up to exactly one.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/fixed-blur.h"

#include <math.h>

#include "plan/costs.h"
#include "stage/byte-products.h"
#include "stage/convolve.h"
#include "stage/element.h"
#include "stage/extension.h"
#include "stage/rough.h"
#include "stage/scratch.h"
#include "stage/taps.h"

#define MAX_FRACTION_BITS 6 /* Two samples of video then add up to 15 bits. */
#define MIN_FRACTION_BITS 5
#define RESULT_BITS 22 /* These are the binary places of a level in a sum along x. */
#define MAX_ERROR 0.095
#define MAX_WEIGHT 0x7f00 /* A word with this in its upper half is a finite float, for a table. */

typedef struct {
  FkStage *source;
  gint grain;
  gint weight_bits;
  gboolean is_examined;
  gint32 bias; /* A rounded sum is kept with this added, and then has so many bits. If they
                * are 16, a CPU keeps a signed number. */
  guint bits;
} Rounding;

static const Rounding *examine (FkLowering *lowering, Rounding *self)
{
  if (!self->is_examined) {
    FkFacts facts = fk_element_choose (lowering, self->source, FK_GROUP_MAIN).facts;
    /* An odd bias would settle ties the other way. */
    double low = 2 * floor (ldexp (MIN (facts.low, 0), -self->grain - 1));
    double span = ceil (ldexp (facts.high, -self->grain)) - low;
    gboolean is_known = !facts.may_be_nan && span > 0 && span <= G_MAXINT16;

    self->bias = is_known ? (gint32) -low : fk_stage_is_for_gpu (self->source) ? 1 << 15 : 0;
    self->bits = is_known ? g_bit_storage ((gulong) span) : 16;
  }
  self->is_examined = TRUE;
  return self;
}

typedef struct {
  FkStage stage;
  Rounding *rounding;
  double factor; /* The sums along y still lack this. */
} Rounded;

/* The low bits of a float from 2^23 on count its units. */
static FkPixel sample_rounded (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Rounded *self = (const Rounded *) stage;
  const Rounding *rounding = examine (lowering, self->rounding);
  FkPixel pixel = fk_stage_sample (lowering, stage->source, group, point);
  FkBuilder *b = lowering->b;
  FkValue scale = fk_ir_float (b, ldexp (self->factor, -rounding->grain));
  FkValue lift = fk_ir_float (b, 0x1.8p23 + rounding->bias);
  /* A narrower field changes nothing, and shows a trial the range. */
  guint n_bits = lowering->trial_depth > 0 ? rounding->bits : 16;

  for (guint c = 0; c < stage->picture.channels; c++) {
    FkValue bits = fk_ir_to_bits (b, fk_ir_fma (b, pixel.v[c], scale, lift));
    pixel.v[c] = fk_ir_to_float (b, fk_ir_field (b, bits, 0, n_bits));
  }
  return pixel;
}

/* Without products, a sum goes by terms: each a tap, or a tap together with its mirror image. */
typedef struct {
  FkStage stage;
  Rounding *rounding;
  FkByteFilter filter;
  GBytes *pairs; /* This has the weights, two to a word. */
  gboolean multiplies;
} Sums;

static const Sums *get_sums (const FkPatch *patch)
{
  return (const Sums *) patch->stage;
}

/* A CPU's terms must fit 15 bits. */
static gint32 count_mirrored_terms (const Sums *self)
{
  return fk_stage_is_for_gpu (&self->stage) || self->rounding->bits < 15 ? self->filter.count / 2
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
    term.v[c] = fk_ir_to_int (b, term.v[c]);
    if (is_mirrored)
      term.v[c] = fk_ir_iadd (b, term.v[c], fk_ir_to_int (b, mirror.v[c]));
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

/* Returns: the pairs of terms that an iteration takes, or zero if there is to be no loop */
static gint32 choose_step (const FkPatch *patch, gint32 n_pairs)
{
  const FkLowering *lowering = patch->lowering;
  gboolean is_gpu = fk_stage_is_for_gpu (patch->stage);
  gboolean is_rare = lowering->prefers_loops || (is_gpu && patch->lines == 1);
  gint32 length = n_pairs * (gint32) fk_patch_count_values (patch);
  gint32 step = is_rare ? 2 : is_gpu ? 4 : 8;
  gboolean is_long = length > (is_gpu ? FK_GPU_MOST_UNROLLED_PAIRS : FK_CPU_MOST_UNROLLED_PAIRS);

  return lowering->trial_depth > 0 || 4 * length > FK_MOST_FORCED_PRODUCTS ||
          fk_choose (
              patch->stage->graph->schedule.loops, is_rare || (is_long && n_pairs >= 2 * step))
      ? MIN (step, n_pairs)
      : 0;
}

static void add_terms (FkPatch *patch)
{
  FkBuilder *b = patch->lowering->b;
  gint32 n_terms = count_terms (get_sums (patch)), n_alike = (n_terms - 1) / 2;
  gint32 step = choose_step (patch, n_alike), done = step > 0 ? n_alike - n_alike % step : 0;

  for (guint i = 0; i < fk_patch_count_values (patch); i++)
    patch->loop.values[i] = fk_ir_int (b, 0);
  if (step > 0) {
    fk_patch_begin_loop (patch, n_alike / step);
    add_pairs (patch, fk_ir_affine (b, patch->loop.index, step, 0), step);
    fk_ir_end_loop (b, &patch->loop);
  }
  add_pairs (patch, fk_ir_int (b, done), (n_terms + 1) / 2 - done);
}

static FkPixel sample_sums (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Sums *self = (const Sums *) stage;
  const Rounding *rounding = examine (lowering, self->rounding);
  guint32 excess = (guint32) rounding->bias << rounding->weight_bits;
  FkPatch patch = fk_patch_find (lowering, stage, FK_AXIS_X, point);
  FkBuilder *b = lowering->b;

  if (!self->multiplies || !fk_byte_products_compute (&patch, &self->filter))
    add_terms (&patch);
  for (guint i = 0; i < fk_patch_count_values (&patch); i++) {
    FkValue *sum = &patch.loop.values[i];
    *sum = fk_ir_to_float (b, fk_ir_affine (b, *sum, 1, (gint32) -excess));
  }
  return fk_patch_finish (&patch, point);
}

static void ask_for_cell (Sums *self)
{
  guint channels = self->stage.picture.channels;

  if (self->multiplies)
    fk_stage_ask_for_cell (&self->stage, 8, channels == 1 ? 4 : channels == 2 ? 2 : 1);
  else if (fk_stage_is_for_gpu (&self->stage))
    fk_stage_ask_for_cell (&self->stage, channels % 2 ? 16 : 8, 1);
}

static FkStage *add_up_rows (
    FkStage *source, Rounding *rounding, const FkByteFilter *filter, gboolean multiplies)
{
  Sums *self = fk_stage_new_inner (
      source, sizeof *self, sample_sums, (const gint32[]){ filter->skipped + filter->count, 1 });
  gsize n_pairs = (gsize) filter->count / 2 + 1;
  guint32 *pairs = g_new0 (guint32, n_pairs);

  for (gint32 k = 0; k < filter->count; k++)
    pairs[k / 2] |= (guint32) filter->weights[k].value << k % 2 * 16;
  *self = (Sums){ self->stage, rounding, *filter,
    fk_graph_keep_bytes (source->graph, g_bytes_new_take (pairs, n_pairs * sizeof *pairs)),
    multiplies };
  fk_stage_count_window (&self->stage, (const gint32[]){ filter->count, 1 });
  ask_for_cell (self);
  return &self->stage;
}

/* Returns: (nullable): the weights along x as whole numbers, if some split of the bits between
 * those and the samples leaves less error than @budget */
static FkScalar *split_bits (
    Rounding *rounding, const FkScalar *weights, gint32 count, double level, double budget)
{
  gint level_bits = (gint) ceil (log2 (level));

  for (gint bits = MAX_FRACTION_BITS; bits >= MIN_FRACTION_BITS; bits--) {
    double error;
    FkScalar *whole =
        fk_weights_round_to (rounding->source->graph, weights, count, RESULT_BITS - bits, &error);
    gboolean fits = error + ldexp (0.5, -bits) <= budget;

    rounding->grain = level_bits - bits;
    rounding->weight_bits = RESULT_BITS - bits;
    for (gint32 k = 0; k < count; k++) {
      whole[k].value = ldexp (whole[k].value, rounding->weight_bits);
      fits &= whole[k].value >= 0 && whole[k].value <= MAX_WEIGHT;
    }
    if (fits)
      return whole;
  }
  return NULL;
}

FkStage *fk_stage_blur_in_fixed_point (FkStage *source, const gint32 size[2],
    const FkBorder *border, const FkScalar *const weights[2], double level, const FkDemand *demand)
{
  if (size[FK_AXIS_X] < FK_NARROWEST_FIXED_BLUR || size[FK_AXIS_Y] <= FK_MAX_SMALL_SIDE)
    return NULL;

  Rounding *rounding = fk_graph_alloc (source->graph, sizeof *rounding);
  double error, factor = 1;
  const FkScalar *down = fk_weights_round_to (
      source->graph, weights[FK_AXIS_Y], size[FK_AXIS_Y], FK_BYTE_WEIGHT_BITS, &error);

  rounding->source = source;
  const FkScalar *across =
      split_bits (rounding, weights[FK_AXIS_X], size[FK_AXIS_X], level, MAX_ERROR - error);
  if (!across)
    return NULL;

  FkExtension extension = fk_extension_open (source, size, border, 0);
  FkStage *stage =
      fk_stage_weigh_along (extension.stage, FK_AXIS_Y, size[FK_AXIS_Y], down, &factor);
  Rounded *rounded = fk_stage_new (stage, sizeof *rounded, sample_rounded, 2);

  rounding->source = extension.stage;
  *rounded = (Rounded){ rounded->stage, rounding, factor };
  stage = fk_convolution_keep_columns (&extension, &rounded->stage, size, demand);

  /* No lane could skip a product that its own pixels do not need. */
  gboolean multiplies = fk_stage_may_multiply_bytes (stage) && !demand->mask;
  if (multiplies && fk_stage_is_kept (stage))
    fk_stage_prefer_planes (stage);
  stage = add_up_rows (stage, rounding,
      &(FkByteFilter){ across, size[FK_AXIS_X], extension.spare_columns, 0, 2 }, multiplies);
  return fk_convolution_close (
      &extension, stage, ldexp (1, rounding->grain - rounding->weight_bits), demand);
}
