/* Chooses the passes that a convolution or a morphological filter is made of.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/convolve.h"

#include <math.h>

#include "stage/extension.h"
#include "stage/runs.h"
#include "stage/scratch.h"
#include "stage/weighted.h"

#define MAX_WEIGHT_SCALE 65536

/* Returns: @weights as whole numbers if a power of two makes them so, by which *@factor is then
 * divided: sums of whole samples then fit a narrow type. Other constants take *@factor in. */
static const FkScalar *rescale (
    FkGraph *graph, const FkScalar *weights, gint32 count, double *factor)
{
  double scale = 1;

  for (gint32 k = 0; k < count; k++) {
    if (weights[k].lower)
      return weights;
    while (scale <= MAX_WEIGHT_SCALE && fmod (weights[k].value * scale, 1) != 0)
      scale *= 2;
  }
  if (scale > MAX_WEIGHT_SCALE)
    scale = *factor;

  FkScalar *scaled = fk_graph_alloc (graph, (gsize) count * sizeof *scaled);
  for (gint32 k = 0; k < count; k++)
    scaled[k].value = weights[k].value * scale;
  *factor /= scale;
  return scaled;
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
  double quarters = weights && count > FK_MAX_SMALL_SIDE ? find_end_quarters (weights, count) : 0;

  size[axis] = count;
  if (weights && quarters > 0) {
    *factor *= weights[1].value / 4;
    return fk_stage_run_with_ends (source, axis, count, 4, quarters);
  }
  if (weights)
    return fk_stage_weigh (source, size, rescale (source->graph, weights, count, factor));
  if (combine == FK_COMBINE_SUM)
    *factor /= count;
  return fk_stage_run (source, axis, count, combine);
}

static gboolean is_run (const FkScalar *weights, gint32 count)
{
  return !weights || (count > FK_MAX_SMALL_SIDE && find_end_quarters (weights, count) > 0);
}

/* On a CPU, a copy with its border would hold all the rows of the window, and so cost a run more
 * the taller it is. The pass along y needs no border at the sides, so its result can get that. */
static gboolean extends_between_passes (
    const FkStage *source, const gint32 size[2], const FkBorder *border, const FkDemand *demand)
{
  const FkSchedule *schedule = &source->graph->schedule;

  return schedule->target == FK_TARGET_CPU && schedule->scratch == FK_CHOICE_AUTO &&
      !schedule->is_general && size[FK_AXIS_Y] > FK_MAX_SMALL_SIDE && size[FK_AXIS_X] > 1 &&
      border->kind != FK_BORDER_CONSTANT && !(demand && demand->mask);
}

static FkStage *convolve_in_turn (FkStage *source, const gint32 size[2], const FkBorder *border,
    FkCombine combine, const FkScalar *const weights[2])
{
  FkExtension down = fk_extension_open (source, (const gint32[]){ 1, size[FK_AXIS_Y] }, border,
      combine == FK_COMBINE_SUM ? 0 : fk_combine_get_neutral (combine));
  double factor = 1;
  FkStage *stage =
      filter_along (down.stage, FK_AXIS_Y, size[FK_AXIS_Y], combine, weights[FK_AXIS_Y], &factor);

  /* The border starts where the picture ends, and not after the room for whole strips. */
  stage = fk_stage_skip (stage, FK_AXIS_X, 0);
  stage->picture.size[FK_AXIS_X] = source->picture.size[FK_AXIS_X];
  stage = fk_stage_keep (stage);
  FkExtension across = fk_extension_open (stage, (const gint32[]){ size[FK_AXIS_X], 1 }, border, 0);
  stage = filter_along (fk_extension_trim (&across, across.stage), FK_AXIS_X, size[FK_AXIS_X],
      combine, weights[FK_AXIS_X], &factor);
  return fk_extension_close (&down, stage, factor);
}

FkStage *fk_convolution_keep_columns (
    const FkExtension *extension, FkStage *stage, const gint32 size[2], const FkDemand *demand)
{
  gint32 reach = extension->spare_columns + size[FK_AXIS_X] - 1;

  stage = fk_stage_keep_step (
      fk_stage_gate (stage, demand, reach, -extension->spare_columns), size[FK_AXIS_X]);
  if (size[FK_AXIS_Y] > FK_MAX_SMALL_SIDE && fk_stage_is_kept (stage))
    fk_stage_prefer_strips (stage);
  return stage;
}

/* Past a gate a GPU keeps a whole frame. That pays for the planes of YUV, but it computes RGB as
 * fast within the reader's own branch. */
FkStage *fk_convolution_close (
    const FkExtension *extension, FkStage *stage, double factor, const FkDemand *demand)
{
  if (!fk_stage_is_for_gpu (stage) || stage->picture.channels < 3)
    stage = fk_stage_gate (stage, demand, 0, 0);
  return fk_extension_close (extension, stage, factor);
}

/* The pass along y reads whole runs of rows as they lie in memory, so it comes first. In a small
 * window neither pass is kept, and the rows of a cell share the pass along x. */
FkStage *fk_stage_convolve_apart (FkStage *source, const gint32 size[2], const FkBorder *border,
    FkCombine combine, const FkScalar *const weights[2], const FkDemand *demand)
{
  if (is_run (weights[FK_AXIS_Y], size[FK_AXIS_Y]) &&
      extends_between_passes (source, size, border, demand))
    return convolve_in_turn (source, size, border, combine, weights);

  gboolean is_small = MAX (size[FK_AXIS_X], size[FK_AXIS_Y]) <= FK_MAX_SMALL_SIDE;
  FkExtension extension = fk_extension_open (
      source, size, border, combine == FK_COMBINE_SUM ? 0 : fk_combine_get_neutral (combine));
  FkStage *stage = extension.stage;
  double factor = 1;

  for (guint pass = 0; pass < 2; pass++) {
    FkAxis axis = is_small ? pass : 1 - pass;
    gboolean is_between = pass == 1 && size[FK_AXIS_X] > 1 && size[FK_AXIS_Y] > 1;

    if (is_between && !is_small)
      stage = fk_convolution_keep_columns (&extension, stage, size, demand);
    else if (is_between && source->graph->schedule.scratch == FK_CHOICE_ALWAYS)
      stage = fk_stage_keep_step (stage, size[axis]);
    if (axis == FK_AXIS_X)
      stage = fk_extension_trim (&extension, stage);
    if (size[axis] > 1 || (weights[axis] && (weights[axis]->lower || weights[axis]->value != 1)))
      stage = filter_along (stage, axis, size[axis], combine, weights[axis], &factor);
  }
  return fk_convolution_close (&extension, stage, factor, demand);
}

/* Returns: the weight nearest to zero that is not zero; NULL if there is none, or one is live */
static const FkScalar *find_pivot (const FkScalar *weights, gint32 count)
{
  const FkScalar *pivot = NULL;

  for (const FkScalar *weight = weights; weight < weights + count; weight++) {
    if (weight->lower)
      return NULL;
    if (weight->value != 0 && (!pivot || fabs (weight->value) < fabs (pivot->value)))
      pivot = weight;
  }
  return pivot;
}

/* Returns: whether @weights are exactly a row times a column, which @factors then are */
static gboolean separate (
    FkGraph *graph, const gint32 size[2], const FkScalar *weights, const FkScalar *factors[2])
{
  const FkScalar *pivot = find_pivot (weights, size[0] * size[1]);
  if (!pivot || size[0] == 1 || size[1] == 1)
    return FALSE;

  FkScalar *row = fk_graph_alloc (graph, (gsize) size[0] * sizeof *row);
  FkScalar *column = fk_graph_alloc (graph, (gsize) size[1] * sizeof *column);
  gint32 pivot_x = (gint32) (pivot - weights) % size[0];
  for (gint32 k = 0; k < size[0] * size[1]; k++) {
    gint32 x = k % size[0], y = k / size[0];

    row[x].value = pivot[x - pivot_x].value / pivot->value;
    column[y].value = weights[k - x + pivot_x].value;
    if (row[x].value * column[y].value != weights[k].value || fabs (row[x].value) > G_MAXUINT8 ||
        fmod (row[x].value * MAX_WEIGHT_SCALE, 1) != 0)
      return FALSE;
  }
  factors[FK_AXIS_X] = row;
  factors[FK_AXIS_Y] = column;
  return TRUE;
}

FkStage *fk_stage_convolve (
    FkStage *source, const gint32 size[2], const FkBorder *border, const FkScalar *weights)
{
  const FkScalar *factors[2];
  if (separate (source->graph, size, weights, factors))
    return fk_stage_convolve_apart (source, size, border, FK_COMBINE_SUM, factors, NULL);

  FkExtension extension = fk_extension_open (source, size, border, 0);
  FkStage *sums = fk_stage_weigh (fk_extension_trim (&extension, extension.stage), size, weights);
  return fk_extension_close (&extension, sums, 1);
}
