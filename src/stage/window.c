/* Neighbourhoods: small ones as any function, large ones as a sum or an extreme.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/window.h"

#include <math.h>

#include "stage/extension.h"
#include "stage/runs.h"
#include "stage/scratch.h"
#include "stage/weighted.h"

/* The side of the cell in which neighbours are taken to share their samples. */
#define SHARING_CELL 4
/* Two stages of many taps are fused only up to this many reads. */
#define MAX_FUSED_READS 36

/* These two decide the order and the scale of sums, so they are the same on all targets. */
#define MAX_SMALL_SIDE 5
#define MAX_WEIGHT_SCALE 256

static double get_reuse (const gint32 size[2])
{
  return (double) (size[0] - 1 + SHARING_CELL) * (size[1] - 1 + SHARING_CELL) /
      (SHARING_CELL * SHARING_CELL);
}

FkStage *fk_stage_share_window (FkStage *source, const gint32 size[2])
{
  guint taps = (guint) (size[0] * size[1]);
  gboolean multiplies = source->work.reads > 1 && source->work.reads * taps > MAX_FUSED_READS;

  if (taps == 1)
    return source;
  if (multiplies && source->graph->schedule.scratch != FK_CHOICE_NEVER)
    return fk_stage_keep (source);
  return fk_stage_share (source, taps, get_reuse (size));
}

void fk_stage_count_window (FkStage *stage, const gint32 size[2])
{
  gint32 taps = size[0] * size[1];
  guint cost = stage->work.cost;

  fk_stage_count_taps (stage, taps);
  if (!fk_taps_are_looped (
          &(FkTaps){ .count = taps, .source = stage->source, .are_shared = TRUE })) {
    stage->work.cost = (guint) (cost * get_reuse (size)) + 4 * (guint) taps;
    stage->work.shares_rows |= size[FK_AXIS_Y] > 1;
  }
}

typedef struct {
  FkStage stage;
  gint32 side;
  FkWindowFunc *func;
  gconstpointer data;
} Window;

static FkPixel sample_window (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Window *self = (const Window *) stage;
  FkValue samples[4][FK_MAX_WINDOW_SIDE * FK_MAX_WINDOW_SIDE];
  FkPixel pixel = { 0 };

  for (gint32 k = 0; k < self->side * self->side; k++) {
    FkPoint at = fk_point_move (lowering->b, point, FK_AXIS_X, k % self->side);
    FkPixel neighbour = fk_stage_sample (
        lowering, stage->source, group, fk_point_move (lowering->b, at, FK_AXIS_Y, k / self->side));
    for (guint c = 0; c < 4; c++)
      samples[c][k] = neighbour.v[c];
  }
  for (guint c = 0; c < stage->picture.channels; c++)
    pixel.v[c] = self->func (lowering, c, samples[c], self->data);
  return pixel;
}

FkStage *fk_stage_window (FkStage *source, gint32 side, const FkBorder *border, FkWindowFunc *func,
    gconstpointer data, guint cost)
{
  const gint32 size[] = { side, side };
  FkExtension extension = fk_extension_open (source, size, border, 0);
  Window *self = fk_stage_new_inner (
      fk_extension_trim (&extension, extension.stage), sizeof *self, sample_window, size);

  *self = (Window){ self->stage, side, func, data };
  fk_stage_count_window (&self->stage, size);
  self->stage.work.cost += cost * source->picture.channels;
  if (source->graph->schedule.target == FK_TARGET_GPU)
    fk_stage_ask_for_cell (&self->stage, source->picture.channels == 1 ? 16 : 8, 4);
  return fk_extension_close (&extension, &self->stage, 1);
}

FkStage *fk_stage_convolve (FkStage *source, const gint32 size[2], const FkBorder *border,
    FkCombine combine, const FkScalar *weights)
{
  if (!weights)
    return fk_stage_convolve_apart (source, size, border, combine, (const FkScalar *[2]){ NULL });

  FkExtension extension = fk_extension_open (source, size, border, 0);
  FkStage *sums = fk_stage_weigh (fk_extension_trim (&extension, extension.stage), size, weights);
  return fk_extension_close (&extension, sums, 1);
}

/* Returns: @weights as whole numbers, if a small power of two makes them so, by which *@factor is
 * then divided. Sums of whole samples are then whole too, and fit a narrow type. */
static const FkScalar *make_whole (
    FkGraph *graph, const FkScalar *weights, gint32 count, double *factor)
{
  double scale = 1;

  for (gint32 k = 0; k < count; k++) {
    while (scale <= MAX_WEIGHT_SCALE && fmod (weights[k].value * scale, 1) != 0)
      scale *= 2;
    if (weights[k].lower || scale > MAX_WEIGHT_SCALE)
      return weights;
  }

  FkScalar *whole = fk_graph_alloc (graph, (gsize) count * sizeof *whole);
  for (gint32 k = 0; k < count; k++)
    whole[k].value = weights[k].value * scale;
  *factor /= scale;
  return whole;
}

/* A box has such weights on a plane with a sample for every other pixel.
 * Returns: the quarters of the inner weights that the two ends have, or zero for other weights */
static double find_end_quarters (const FkScalar *weights, gint32 count)
{
  double quarters = 4 * weights[0].value / weights[count / 2].value;

  for (gint32 k = 0; k < count; k++)
    if (weights[k].lower || weights[k].value != weights[k % (count - 1) ? 1 : 0].value)
      return 0;
  return quarters > 0 && quarters <= 4 && fabs (quarters - round (quarters)) < 1e-6
      ? round (quarters)
      : 0;
}

/* One pass of a separable filter. It leaves to *@factor what can be multiplied in at the end. */
static FkStage *filter_along (FkStage *source, FkAxis axis, gint32 count, FkCombine combine,
    const FkScalar *weights, double *factor)
{
  gint32 size[] = { 1, 1 };
  double quarters = weights && count > MAX_SMALL_SIDE ? find_end_quarters (weights, count) : 0;

  size[axis] = count;
  if (quarters > 0) {
    *factor *= weights[1].value / 4;
    return fk_stage_run_with_ends (source, axis, count, 4, quarters);
  }
  if (weights)
    return fk_stage_weigh (source, size, make_whole (source->graph, weights, count, factor));
  if (combine == FK_COMBINE_SUM)
    *factor /= count;
  return fk_stage_run (source, axis, count, combine);
}

/* The pass along y reads whole runs of rows as they lie in memory, so it comes first. In a small
 * window neither pass is kept, and the rows of a cell share the pass along x. */
FkStage *fk_stage_convolve_apart (FkStage *source, const gint32 size[2], const FkBorder *border,
    FkCombine combine, const FkScalar *const weights[2])
{
  gboolean is_small = MAX (size[FK_AXIS_X], size[FK_AXIS_Y]) <= MAX_SMALL_SIDE;
  FkExtension extension = fk_extension_open (
      source, size, border, combine == FK_COMBINE_SUM ? 0 : fk_combine_get_neutral (combine));
  FkStage *stage = extension.stage;
  double factor = 1;

  for (guint pass = 0; pass < 2; pass++) {
    FkAxis axis = is_small ? pass : 1 - pass;

    if (pass == 1 && size[FK_AXIS_X] > 1 && size[FK_AXIS_Y] > 1 &&
        (!is_small || source->graph->schedule.scratch == FK_CHOICE_ALWAYS))
      stage = fk_stage_keep_step (stage, size[axis]);
    if (axis == FK_AXIS_X)
      stage = fk_extension_trim (&extension, stage);
    if (size[axis] > 1 || (weights[axis] && (weights[axis]->lower || weights[axis]->value != 1)))
      stage = filter_along (stage, axis, size[axis], combine, weights[axis], &factor);
  }
  return fk_extension_close (&extension, stage, factor);
}
