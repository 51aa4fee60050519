/* The four lanes of a quad have four patches that follow each other along the filter. Each lane
 * loads the samples at its own patch, and those at every fourth one after it, so together they have
 * all that they need. A word holds one byte of four neighbouring samples. A product takes two words
 * each of two series of such bytes, and gives each lane two lines of results by one byte of the
 * weights. Its other operand is a band, which is zero outside each result's window.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/byte-products.h"

#include <math.h>

#include "ir/integers.h"
#include "plan/costs.h"
#include "stage/extension.h"

#define WORD_SAMPLES 4
#define BAND_WORDS 4 /* In each step a lane has two words of low bytes, and two of high ones. */
#define ZIP_BYTES 0x5140
#define LOWER_HALVES 0x5410
#define UPPER_HALVES 0x7632
#define EVEN_BYTES 0x6420
#define ODD_BYTES 0x7531
#define INVERSE_OF_257 0xff00ff01u

typedef struct {
  FkPatch *patch;
  const FkByteFilter *filter;
  gint32 skew; /* The words start so many samples before the quad's first tap. */
  gint32 span; /* From there on, the quad needs so many samples. */
  gint32 n_steps, n_series;
  FkTable band;   /* Its rows go by pair of lines, then by step, and then by lane. */
  guint8 *bytes;  /* For each pair of lines and step, a bit for each byte of weights that it has. */
  FkValue *words; /* These go by their number, and then by series. */
} Products;

gboolean fk_stage_may_multiply_bytes (const FkStage *stage)
{
  const FkSchedule *schedule = &stage->graph->schedule;
  guint n_threads = schedule->threads_x * schedule->threads_y;

  if (schedule->threads_x || schedule->threads_y) {
    if (n_threads == 0 || n_threads % FK_GPU_WARP_THREADS != 0 ||
        schedule->threads_x % FK_QUAD_LANES != 0 || schedule->threads_y % FK_QUAD_LANES != 0)
      return FALSE;
  }
  return schedule->limits.multiplies_matrices && !schedule->is_general;
}

static gboolean has_quads (const FkPatch *patch)
{
  const FkBuilder *b = patch->lowering->b;
  const FkFacts *along = fk_builder_get_facts (b, patch->corner.at[patch->axis]);
  const FkInstruction *cell = fk_builder_get (b, along->base);
  guint rate = fk_builder_get_facts (b, patch->corner.at[1 - patch->axis])->rate |
      fk_builder_get_facts (b, patch->corner.at[FK_AXIS_ITEM])->rate;

  return patch->lowering->quad_axes >> patch->axis & 1 && patch->lines >= WORD_SAMPLES &&
      along->scale == patch->lines && cell->op == FK_OP_COORD && cell->imm == (int) patch->axis &&
      !(rate & (along->rate | FK_RATE_STEP));
}

/* Returns: the first sample of a lane's @word, counted from that of its first word */
static gint32 locate_word (const Products *self, gint32 word)
{
  gint32 lines = self->patch->lines, first = word * WORD_SAMPLES;
  return first / lines * lines * FK_QUAD_LANES + first % lines;
}

/* Returns: one @byte of the weights that @lane has for @word, and for @line and the next */
static guint32 find_band_word (
    const Products *self, gint32 line, gint32 word, gint32 lane, guint byte)
{
  gint32 lines = self->patch->lines, column = lane / FK_QUAD_LANES;
  gint32 result = column / 2 * lines + line + column % 2;
  gint32 k = locate_word (self, word) + lane % FK_QUAD_LANES * lines - self->skew - result;
  guint32 bits = 0;

  for (gint32 i = MAX (k, 0); i < MIN (k + WORD_SAMPLES, self->filter->count); i++)
    bits |= ((guint32) self->filter->weights[i].value >> 8 * byte & 0xff) << 8 * (i - k);
  return bits;
}

static void lay_out_band (Products *self)
{
  gint32 n_words = self->patch->lines / 2 * self->n_steps * FK_GPU_WARP_THREADS * BAND_WORDS;
  g_autofree guint32 *words = g_new (guint32, n_words);

  for (gint32 i = 0; i < n_words; i++) {
    gint32 part = i / BAND_WORDS / FK_GPU_WARP_THREADS;
    guint byte = i % BAND_WORDS / 2;

    words[i] = find_band_word (self, part / self->n_steps * 2, part % self->n_steps * 2 + i % 2,
        i / BAND_WORDS % FK_GPU_WARP_THREADS, byte);
    self->bytes[part] |= (words[i] != 0) << byte;
  }
  guint offset_bytes =
      fk_tables_add_bytes (self->patch->lowering->tables, words, n_words * sizeof *words);
  self->band = (FkTable){ offset_bytes, BAND_WORDS, sizeof *words, FK_IR_F32 };
}

/* The lanes whose word lies past all windows load that of the last one before them instead. */
static FkValue find_position (const Products *self, gint32 word)
{
  const FkPatch *patch = self->patch;
  FkBuilder *b = patch->lowering->b;
  const FkFacts corner = *fk_builder_get_facts (b, patch->corner.at[patch->axis]);
  gint32 first = locate_word (self, word), within = first % patch->lines;
  gint32 n_lanes = (gint32) fk_ceil_div (self->span - (first - within), patch->lines);
  FkValue cell = corner.base;

  if (n_lanes < FK_QUAD_LANES) {
    FkValue quad = fk_ir_floor_div (b, cell, FK_QUAD_LANES);
    cell = fk_ir_imin (b, cell, fk_ir_affine (b, quad, FK_QUAD_LANES, n_lanes - 1));
  }
  return fk_ir_affine (
      b, cell, patch->lines, corner.offset + self->filter->skipped - self->skew + first);
}

/* Along x, two samples of two bytes are one word already. */
static void pack_words (const Products *self, const FkValue samples[WORD_SAMPLES], FkValue *words)
{
  FkBuilder *b = self->patch->lowering->b;
  guint bytes = (guint) self->filter->sample_bytes;
  gboolean zips = bytes == 2 && self->patch->axis == FK_AXIS_Y;
  FkValue pairs[2];

  for (gsize i = 0; i < 2; i++) {
    pairs[i] = zips ? fk_ir_op (b, FK_OP_PERMUTE, samples[2 * i], samples[2 * i + 1], 0, ZIP_BYTES)
                    : fk_ir_deposit (b, samples[2 * i], samples[2 * i + 1], 8 * bytes);
  }
  for (guint i = 0; i < bytes; i++) {
    words[i] = fk_ir_op (b, FK_OP_PERMUTE, pairs[0], pairs[1], 0,
        bytes == 1 || zips ? (i ? UPPER_HALVES : LOWER_HALVES) : (i ? ODD_BYTES : EVEN_BYTES));
  }
}

static void load_words (const Products *self, gint32 word)
{
  const FkPatch *patch = self->patch;
  FkBuilder *b = patch->lowering->b;
  gint32 n_needed = MIN (self->span - locate_word (self, word), WORD_SAMPLES);
  FkValue *words = self->words + (gsize) word * self->n_series;

  for (gint32 i = 0; n_needed > 0 && i < patch->breadth; i++) {
    FkPoint point = fk_point_move (b, patch->corner, 1 - patch->axis, i);
    FkPixel pixels[WORD_SAMPLES];

    point.at[patch->axis] = find_position (self, word);
    for (gint32 k = 0; k < WORD_SAMPLES; k++) {
      /* Along x, one load brings the whole word anyway. */
      gint32 tap = patch->axis == FK_AXIS_X ? k : MIN (k, n_needed - 1);
      pixels[k] = fk_stage_sample (patch->lowering, patch->stage->source, FK_GROUP_MAIN,
          fk_point_move (b, point, patch->axis, tap));
    }
    for (gint32 c = 0; c < patch->channels; c++, words += self->filter->sample_bytes) {
      FkValue samples[WORD_SAMPLES];
      for (gint32 k = 0; k < WORD_SAMPLES; k++) {
        FkValue grains = fk_ir_scale (b, pixels[k].v[c], ldexp (1, -self->filter->grain));
        samples[k] = fk_ir_affine (b, fk_ir_to_int (b, grains), 1, -self->filter->least);
      }
      pack_words (self, samples, words);
    }
  }
}

/* A product has four sums: for two series, in two lines. */
typedef struct {
  gint32 series, line; /* These are the first of each. */
  FkValue by_byte[2];  /* Each byte of the weights has its own. */
} Sums;

static void multiply (const Products *self, Sums *sums, gint32 step)
{
  FkBuilder *b = self->patch->lowering->b;
  const FkValue *first = self->words + (gsize) 2 * step * self->n_series + sums->series;
  const FkValue *second = first + self->n_series;
  gint32 part = sums->line / 2 * self->n_steps + step;
  FkValue lane = fk_ir_op (b, FK_OP_LANE, 0, 0, 0, 0);
  FkValue row = fk_ir_affine (b, lane, 1, part * FK_GPU_WARP_THREADS);

  for (gint32 byte = 0; byte < 2; byte++) {
    FkInstruction product = { FK_OP_PRODUCT, .imm = self->patch->axis,
      .args = { first[0], first[1], second[0], second[1] } };

    if (!(self->bytes[part] >> byte & 1))
      continue;
    for (gint32 half = 0; half < 2; half++) {
      product.args[4 + half] =
          fk_ir_to_bits (b, fk_table_read (b, &self->band, fk_ir_int (b, 2 * byte + half), row));
    }
    product.args[FK_PRODUCT_SUM] = sums->by_byte[byte];
    sums->by_byte[byte] = fk_ir_emit (b, product);
  }
}

/* Returns: sum number @word, by the whole weights */
static FkValue join_bytes (FkBuilder *b, const Sums *sums, gint32 word)
{
  FkValue parts[2];

  for (guint byte = 0; byte < 2; byte++) {
    FkValue product = sums->by_byte[byte];
    parts[byte] = word == 0 || fk_ir_is_const (b, product)
        ? product
        : fk_ir_op (b, FK_OP_WORD, product, 0, 0, word);
  }
  return fk_ir_iadd (b, parts[0], fk_ir_affine (b, parts[1], 256, 0));
}

static void add_to_patch (const Products *self, const Sums *sums)
{
  FkPatch *patch = self->patch;
  FkBuilder *b = patch->lowering->b;
  gint32 bytes = self->filter->sample_bytes;

  for (gint32 word = 0; word < 4; word++) {
    gint32 series = sums->series + word / 2;
    if (series / bytes == patch->breadth * patch->channels)
      break;
    FkValue *value = fk_patch_get_values (patch, sums->line + word % 2, 0) + series / bytes;
    *value = fk_ir_iadd (
        b, *value, fk_ir_affine (b, join_bytes (b, sums, word), 1 << series % bytes * 8, 0));
  }
}

/* The words of these steps are in registers together. So is the band, unless that is larger. */
static void take_steps (const Products *self, gint32 first, gint32 end)
{
  FkBuilder *b = self->patch->lowering->b;
  guint32 start = first > 0 ? 0 : (guint32) self->filter->start;
  gint32 n_series = self->n_series / 2, n_lines = self->patch->lines / 2;

  /* The sums of both bytes of a sample start alike, and count once and 256 times. */
  if (self->filter->sample_bytes == 2)
    start *= INVERSE_OF_257;
  for (gint32 word = 2 * first; word < 2 * end; word++)
    load_words (self, word);
  for (gint32 i = 0; i < n_series * n_lines; i++) {
    Sums sums = { 2 * (n_lines > n_series ? i % n_series : i / n_lines),
      2 * (n_lines > n_series ? i / n_series : i % n_lines),
      { fk_ir_int (b, (gint32) start), fk_ir_int (b, 0) } };

    for (gint32 step = first; step < end; step++)
      multiply (self, &sums, step);
    add_to_patch (self, &sums);
  }
}

gboolean fk_byte_products_compute (FkPatch *patch, const FkByteFilter *filter)
{
  if (!has_quads (patch))
    return FALSE;

  Products self = { patch, filter, filter->skipped % patch->lines };
  self.span = self.skew + FK_QUAD_LANES * patch->lines + filter->count - 1;
  self.n_series = (patch->breadth * patch->channels * filter->sample_bytes + 1) / 2 * 2;
  while (locate_word (&self, 2 * self.n_steps) < self.span)
    self.n_steps++;

  gint32 n_words = 2 * self.n_steps * self.n_series;
  gint32 n_batches = (gint32) MIN (fk_ceil_div (n_words, FK_GPU_MOST_PRODUCT_WORDS), self.n_steps);
  g_autofree guint8 *bytes = g_new0 (guint8, patch->lines / 2 * self.n_steps);
  g_autofree FkValue *words = self.words = g_new (FkValue, n_words);
  FkValue zero = fk_ir_int (patch->lowering->b, 0);

  self.bytes = bytes;
  for (gint32 i = 0; i < n_words; i++)
    words[i] = zero;
  for (guint i = 0; i < fk_patch_count_values (patch); i++)
    patch->loop.values[i] = zero;
  patch->lowering->quad_axes = 1u << patch->axis;
  lay_out_band (&self);
  for (gint32 i = 0; i < n_batches; i++)
    take_steps (&self, self.n_steps * i / n_batches, self.n_steps * (i + 1) / n_batches);
  return TRUE;
}
