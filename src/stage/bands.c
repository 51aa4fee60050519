/* Lays out the padded weights of bands, and adds up their taps.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/bands.h"

#include <math.h>

#include "ir/integers.h"
#include "ir/rewrite.h"
#include "plan/costs.h"
#include "stage/scratch.h"

#define ROW_MULTIPLE 8 /* A row of 16-bit weights then fills whole loads of 16 bytes. */

/* The results step * cell + offset, for all cells of a span. */
typedef struct {
  gint32 step, offset;
  FkSpan cells;
} Results;

typedef struct FkBand {
  struct FkBand *next;
  Results results;
  gint32 alignment; /* A cell starts at a multiple of this many samples. */
  gint32 lead;      /* The first tap lies so many samples after that start. */
  gint32 group;     /* So many of a cell's weights lie side by side. */
  /* This has the weights of all cells. It has no taps if the band is of no use, and no halves
   * unless the weights are fixed. */
  FkFixedWeights weights;
} FkBand;

/* A CPU's rows share their samples and the conversion of those, and their sums hide each other's
 * latency. Its lanes along x pick their taps from registers as it is. */
static gboolean plan_for_cpu (FkStage *stage, FkAxis axis, gint32 taps, double ratio)
{
  if (axis == FK_AXIS_X || ratio <= 1)
    return FALSE;
  guint count = taps > FK_CPU_LONGEST_BAND_FILTER ? FK_CPU_BAND_RESULTS / 2 : FK_CPU_BAND_RESULTS;
  stage->work.cell[axis] = MAX (stage->work.cell[axis], count);
  return TRUE;
}

static gboolean allows_bands (const FkSchedule *schedule, gint32 taps)
{
  return schedule->tables != FK_CHOICE_NEVER && schedule->loops != FK_CHOICE_ALWAYS &&
      taps >= FK_FEWEST_BAND_TAPS && taps <= FK_GPU_MOST_UNROLLED_ROWS;
}

gboolean fk_bands_can_warp (const FkStage *source, gint32 taps)
{
  const FkSchedule *schedule = &source->graph->schedule;

  return schedule->target == FK_TARGET_GPU && !schedule->is_general &&
      allows_bands (schedule, taps) && source->work.leaves_rows && source->work.reads == 4;
}

/* Neighbouring cells each compute the samples that they have in common, so a cell is tall. */
static gboolean plan_for_warp (FkStage *stage, double ratio)
{
  guint count = FK_GPU_WARPED_BAND_RESULTS;

  while (count > 1 && count * ratio > FK_GPU_LONGEST_WARPED_BAND_STEP)
    count /= 2;
  stage->work.period[FK_AXIS_Y] = count;
  return TRUE;
}

gboolean fk_bands_plan (FkStage *stage, FkAxis axis, gint32 taps, double ratio)
{
  const FkSchedule *schedule = &stage->graph->schedule;
  const FkPicture *picture = &stage->picture;
  FkWork *work = &stage->work;
  double results = (double) picture->size[0] * picture->size[1] * picture->items;
  guint count = FK_GPU_BAND_RESULTS;

  if (axis == FK_AXIS_Y && fk_bands_can_warp (stage->source, taps))
    return plan_for_warp (stage, ratio);
  /* Along x, a simple ratio has regular loads as it is, and only kept rows have wide ones. */
  if (!allows_bands (schedule, taps) ||
      (axis == FK_AXIS_X ? work->steps_evenly || !fk_stage_is_kept (stage->source)
                         : stage->source->work.reads > 1 || !work->is_linear))
    return FALSE;
  if (schedule->target == FK_TARGET_CPU)
    return plan_for_cpu (stage, axis, taps, ratio);

  /* A forced cell takes bands whatever its size. */
  while (count > 1 && !schedule->cell_height &&
      (count * ratio > FK_GPU_LONGEST_BAND_STEP ||
          results / count < (axis == FK_AXIS_X ? 1 : 4) * FK_GPU_FEWEST_BANDS))
    count /= 2;
  work->period[axis] = fk_lcm (work->period[axis], count);
  return axis == FK_AXIS_X || count > 1;
}

gboolean fk_bands_are_exact (const FkFacts *facts, gboolean is_rounded)
{
  /* A sum is -0 only if its positive weights meet -0, or if a product underflows. */
  return !facts->may_be_nan && MAX (-facts->low, facts->high) < 0x1p100 &&
      (is_rounded || facts->low >= 0x1p-60 || (!facts->may_be_minus_zero && facts->grain >= -60));
}

static gint64 find_start (const FkFilter *filter, gint64 i)
{
  return fk_floor_div (i * filter->slope + filter->start, filter->unit);
}

static float get_weight (const FkTables *tables, const FkBands *bands, guint i, guint k)
{
  if (bands->fixed)
    return (
        (const float *) g_bytes_get_data (bands->fixed->floats, NULL))[i * bands->fixed->width + k];
  return fk_table_peek_along (tables, bands->weights, bands->table_axis, i, k);
}

static gint32 count_cells (const FkBand *band)
{
  return band->results.cells.last + 1 - band->results.cells.first;
}

/* Returns: where the weight of tap @k lies for the cell @row. Neighbouring threads have
 * neighbouring cells along x, so there the weights of one load lie beside those of the next cell.
 */
static gsize locate_weight (const FkBand *band, gint32 row, gint32 k)
{
  return ((gsize) (k / band->group) * (gsize) count_cells (band) + (gsize) row) *
      (gsize) band->group +
      (gsize) (k % band->group);
}

/* Visits each tap of @band whose weight is not zero. It grows @reach to hold the tap's distance
 * from its cell's start, and puts its weight into @rows unless that is NULL. Returns: whether all
 * of them lie inside the source */
static gboolean place_taps (
    const FkTables *tables, const FkBands *bands, const FkBand *band, float *rows, FkSpan *reach)
{
  const FkFilter *filter = bands->filter;
  const Results *results = &band->results;
  gboolean are_inside = TRUE;

  for (gint32 cell = results->cells.first; cell <= results->cells.last; cell++) {
    gint64 i = (gint64) results->step * cell + results->offset, first = find_start (filter, i);
    gint64 start = find_start (filter, i - results->offset) & -(gint64) band->alignment;
    if (filter->is_cut)
      first = CLAMP (first, 0, filter->in_count - filter->taps);

    for (gint32 k = 0; i >= 0 && i < filter->out_count && k < filter->taps; k++) {
      float weight = get_weight (tables, bands, (guint) i, (guint) k);
      gint32 distance = (gint32) (first + k - start);
      if (weight == 0)
        continue;
      are_inside &= first + k >= 0 && first + k < filter->in_count;
      *reach = (FkSpan){ MIN (reach->first, distance), MAX (reach->last, distance) };
      if (rows)
        rows[locate_weight (band, cell - results->cells.first, distance - band->lead)] = weight;
    }
  }
  return are_inside;
}

/* A run that lies outside the source is moved inside as a whole. So a filter that repeats the edge
 * samples has runs of one. Returns: the distances that the band's taps have */
static FkSpan choose_alignment (const FkTables *tables, const FkBands *bands, FkBand *band)
{
  FkSpan reach;

  band->alignment = (gint32) fk_alignment_of ((guint) bands->filter->in_count, bands->widest_run);
  for (;; band->alignment = 1) {
    reach = (FkSpan){ G_MAXINT32, G_MININT32 };
    if (place_taps (tables, bands, band, NULL, &reach) || band->alignment == 1)
      return reach;
  }
}

static void lay_out (FkGraph *graph, const FkTables *tables, const FkBands *bands, FkBand *band)
{
  FkSpan reach = choose_alignment (tables, bands, band);
  FkFixedWeights *weights = &band->weights;

  /* The results of a cell then take the same samples as pairs. */
  band->lead = bands->fixed ? reach.first & -2 : reach.first;
  if (reach.first > reach.last ||
      reach.last - band->lead >= bands->filter->taps + FK_MOST_PADDING_TAPS)
    return;
  weights->taps = (guint) (reach.last + 1 - band->lead);
  guint multiple = bands->fixed ? ROW_MULTIPLE : ROW_MULTIPLE / 2;
  weights->width = (guint) fk_ceil_div (weights->taps, multiple) * multiple;
  band->group = (gint32) (bands->table_axis == FK_AXIS_X ? multiple : weights->width);

  gsize count = (gsize) count_cells (band) * weights->width;
  float *floats = g_new0 (float, count);
  place_taps (tables, bands, band, floats, &reach);
  weights->floats = fk_graph_keep_bytes (graph, g_bytes_new_take (floats, count * sizeof *floats));
  if (!bands->fixed)
    return;

  gint16 *halves = g_new (gint16, count);
  weights->fraction_bits = bands->fixed->fraction_bits;
  for (gsize k = 0; k < count; k++)
    halves[k] = (gint16) ldexpf (floats[k], weights->fraction_bits);
  weights->halves = fk_graph_keep_bytes (graph, g_bytes_new_take (halves, count * sizeof *halves));
  fk_fixed_weights_compare_rows (weights);
}

static const FkBand *find_band (
    FkGraph *graph, const FkTables *tables, FkBands *bands, const Results *results)
{
  FkBand *band = bands->made;

  while (band && memcmp (&band->results, results, sizeof *results) != 0)
    band = band->next;
  if (!band) {
    band = fk_graph_alloc (graph, sizeof *band);
    *band = (FkBand){ bands->made, *results };
    bands->made = band;
    lay_out (graph, tables, bands, band);
  }
  return band;
}

typedef struct {
  const FkBand *band;
  gint32 n_runs;      /* The source has so many aligned runs. */
  FkValue row, start; /* The start counts runs. */
  FkSampleAtFunc *sample_at;
  gpointer data;
} Sum;

/* At a simple ratio, only the results near the picture's edges have weights of their own.
 * Returns: whether tap @k has the same @weight in all cells */
static gboolean find_constant (const FkBand *band, gint32 k, float *weight)
{
  const float *weights = g_bytes_get_data (band->weights.floats, NULL);

  *weight = weights[locate_weight (band, 0, k)];
  for (gint32 row = 1; row < count_cells (band); row++)
    if (weights[locate_weight (band, row, k)] != *weight)
      return FALSE;
  return TRUE;
}

static FkPixel take_tap (FkLowering *lowering, FkValue k, FkValue *weight, gpointer data)
{
  const Sum *sum = data;
  const FkBand *band = sum->band;
  FkBuilder *b = lowering->b;
  FkValue distance = fk_ir_affine (b, k, 1, band->lead);
  FkValue run = fk_ir_iadd (b, sum->start, fk_ir_floor_div (b, distance, band->alignment));
  gint32 tap;
  float constant;

  if (fk_ir_get_int (b, k, &tap) && find_constant (band, tap, &constant)) {
    *weight = fk_ir_float (b, constant);
  } else if (!band->weights.halves) {
    FkTable table = fk_tables_add_data (
        lowering->tables, band->weights.floats, FK_IR_F32, sizeof (float), (guint) band->group);
    FkValue first = fk_ir_affine (b, fk_ir_floor_div (b, k, band->group), count_cells (band), 0);
    *weight = fk_table_read (
        b, &table, fk_ir_floor_mod (b, k, band->group), fk_ir_iadd (b, sum->row, first));
  }
  run = fk_ir_affine (b, fk_ir_iclamp (b, run, 0, sum->n_runs - 1), band->alignment, 0);
  return sum->sample_at (
      lowering, fk_ir_iadd (b, run, fk_ir_floor_mod (b, distance, band->alignment)), sum->data);
}

gboolean fk_bands_combine (FkLowering *lowering, FkBands *bands, FkValue i, const FkTaps *taps,
    FkSampleAtFunc *sample_at, gpointer data, FkPixel *result)
{
  FkBuilder *b = lowering->b;
  const FkFacts form = *fk_builder_get_facts (b, i);
  const FkFacts *cell = fk_builder_get_facts (b, form.base);

  if (!form.base || form.rate & FK_RATE_STEP || !fk_facts_are_bounded (cell) ||
      MAX (-cell->low, cell->high) * ABS (form.scale) > 2.0 * bands->filter->out_count)
    return FALSE;

  const Results results = { form.scale, form.offset, { (gint32) cell->low, (gint32) cell->high } };
  const FkBand *band = find_band (taps->source->graph, lowering->tables, bands, &results);
  if (band->weights.taps == 0)
    return FALSE;

  FkFootprint first = fk_filter_open (b, bands->filter, fk_ir_affine (b, form.base, form.scale, 0));
  Sum sum = { band, bands->filter->in_count / band->alignment,
    fk_ir_affine (b, form.base, 1, -results.cells.first),
    fk_ir_floor_div (b, first.start, band->alignment), sample_at, data };
  FkTaps padded = { (gint32) band->weights.taps, taps->mask, taps->source, .are_shared = TRUE };

  *result = bands->fixed
      ? fk_fixed_weights_combine (lowering, &band->weights, sum.row, &padded, take_tap, &sum)
      : fk_taps_combine (lowering, &padded, take_tap, &sum);
  return TRUE;
}
