/* Measures each frame's brightest signal, smooths that over time, and tabulates the curve for it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/scene-peak.h"

#include "format/transfer.h"
#include "ir/polynomial.h"
#include "stage/reduce.h"

/* In each frame, the peak goes this share of the way to the measured one. */
#define SMOOTHING (1.0 / 16)
/* It goes all the way at a cut, where the mean signal changes by this share of white. */
#define CUT 0.05

/* The upper bits of a float number 32 segments in each octave, and 16 octaves start at half a nit.
 * In each segment the curve's factor is a line, to within 0.02%. */
#define SEGMENT_SHIFT 18
#define N_SEGMENTS 512
#define HALF_BITS 0x3f000000
#define MOST_NITS 32767

/* The words of the state are signals. */
enum {
  WORD_PEAK,
  WORD_MEAN,
  N_STATE_WORDS,
};

enum {
  WORD_SLOPE,
  WORD_INTERCEPT,
  N_TABLE_WORDS,
};

/* The state reads the statistics, and the table reads the state. */
typedef struct {
  FkWordGrid grid;
  FkWordGrid *before;
  const FkPicture *picture;
  const FkToneMapping *mapping;
} Step;

static void lower_brightest (
    FkLowering *lowering, gconstpointer data, FkPoint point, FkValue *terms)
{
  FkStage *source = (FkStage *) data;
  FkPixel pixel = fk_stage_sample (lowering, source, FK_GROUP_MAIN, point);

  terms[0] = fk_ir_float (lowering->b, 0);
  for (guint c = 0; c < MIN (source->picture.channels, 3); c++)
    terms[0] = fk_ir_max (lowering->b, pixel.v[c], terms[0]);
  terms[0] = fk_ir_min (lowering->b, terms[0], fk_ir_float (lowering->b, source->picture.white));
}

static void smooth (FkLowering *lowering, FkWordGrid *grid, FkPoint point, FkValue *words)
{
  const Step *self = (const Step *) grid;
  FkBuilder *b = lowering->b;
  FkValue item = point.at[FK_AXIS_ITEM], last[N_STATE_WORDS];
  FkValue peak = fk_reduction_read (lowering, self->before, 0, FK_STATISTIC_MAXIMUM, item);
  FkValue mean = fk_reduction_read (lowering, self->before, 0, FK_STATISTIC_MEAN, item);

  for (guint i = 0; i < N_STATE_WORDS; i++)
    last[i] = fk_ir_from_bits (b, fk_word_grid_read_before (lowering, grid, point, i));
  FkValue change = fk_ir_abs (b, fk_ir_sub (b, mean, last[WORD_MEAN]));
  FkValue goes_on = fk_ir_both (
      b, fk_ir_has_state (b), fk_ir_lt (b, change, fk_ir_float (b, CUT * self->picture->white)));
  FkValue smoothed = fk_ir_fma (
      b, fk_ir_sub (b, peak, last[WORD_PEAK]), fk_ir_float (b, SMOOTHING), last[WORD_PEAK]);

  words[WORD_PEAK] = fk_ir_to_bits (b, fk_ir_select (b, goes_on, smoothed, peak));
  words[WORD_MEAN] = fk_ir_to_bits (b, mean);
}

static FkValue get_factor (FkBuilder *b, FkValue nits, gconstpointer tone)
{
  return fk_tone_get_exact_factor (b, tone, nits);
}

/* A dark scene is not brightened, so the peak is at least the target. */
static void fit_segment (FkLowering *lowering, FkWordGrid *grid, FkPoint point, FkValue *words)
{
  const Step *self = (const Step *) grid;
  FkBuilder *b = lowering->b;
  FkValue segment = point.at[FK_AXIS_X];
  FkValue target = fk_scalar_lower_nits (lowering, &self->mapping->target_nits);

  point.at[FK_AXIS_X] = fk_ir_int (b, 0);
  FkValue signal =
      fk_ir_from_bits (b, fk_word_grid_read (lowering, self->before, point, WORD_PEAK));
  FkValue peak = fk_ir_max (b, fk_picture_decode_gray (b, self->picture, signal), target);
  const FkTone tone = { self->mapping->curve, peak, target };

  FkValue bits = fk_ir_affine (b, segment, 1 << SEGMENT_SHIFT, HALF_BITS);
  FkValue ends[] = { fk_ir_from_bits (b, bits),
    fk_ir_from_bits (b, fk_ir_affine (b, bits, 1, 1 << SEGMENT_SHIFT)) };
  FkPolynomial line = fk_polynomial_fit_line (b, get_factor, &tone, ends[0], ends[1]);
  words[WORD_SLOPE] = fk_ir_to_bits (b, line.terms[1]);
  words[WORD_INTERCEPT] = fk_ir_to_bits (b, line.terms[0]);
}

static FkWordGrid *add_step (Step model, FkWordsFunc *compute, gint32 width, guint n_words)
{
  const gint32 size[] = { width, 1, model.picture->items };
  Step *self = fk_word_grid_new (model.before->stage.graph, sizeof *self, compute, size, n_words);

  model.grid = self->grid;
  *self = model;
  self->grid.is_whole = TRUE;
  return &self->grid;
}

FkWordGrid *fk_scene_peak_follow (FkStage *source, const FkToneMapping *mapping)
{
  const FkReduction reduction = { source, source->picture.items, source->work.cost + 4,
    source->work.slots, lower_brightest, source, 1,
    { 1 << FK_STATISTIC_MEAN | 1 << FK_STATISTIC_MAXIMUM } };
  Step step = { .before = fk_reduce (&reduction), .picture = &source->picture, .mapping = mapping };

  step.before = add_step (step, smooth, 1, N_STATE_WORDS);
  step.before->role = FK_BUFFER_STATE;
  FkWordGrid *table = add_step (step, fit_segment, N_SEGMENTS, N_TABLE_WORDS);
  table->is_table = TRUE;
  table->stage.work.cost = 12 * FK_TRANSFER_COST;
  return table;
}

void fk_scene_peak_map (FkLowering *lowering, FkWordGrid *table, FkValue item, FkValue rgb[3])
{
  FkBuilder *b = lowering->b;
  FkValue nits = fk_ir_float (b, 0), line[N_TABLE_WORDS];

  for (guint c = 0; c < 3; c++)
    nits = fk_ir_max (b, rgb[c], nits);
  nits = fk_ir_min (b, nits, fk_ir_float (b, MOST_NITS));
  FkValue segment = fk_ir_sar (b, fk_ir_to_bits (b, nits), fk_ir_int (b, SEGMENT_SHIFT));
  segment = fk_ir_affine (b, segment, 1, -(HALF_BITS >> SEGMENT_SHIFT));

  const FkPoint point = { { fk_ir_iclamp (b, segment, 0, N_SEGMENTS - 1), fk_ir_int (b, 0),
      item } };
  for (guint i = 0; i < N_TABLE_WORDS; i++)
    line[i] = fk_ir_from_bits (b, fk_word_grid_read (lowering, table, point, i));
  FkValue factor = fk_ir_fma (b, nits, line[WORD_SLOPE], line[WORD_INTERCEPT]);
  for (guint c = 0; c < 3; c++)
    rgb[c] = fk_ir_mul (b, rgb[c], factor);
}
