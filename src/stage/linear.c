/* What each linear filter is on a plane whose samples lie several pixels apart.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/linear.h"

#include "ir/integers.h"
#include "stage/convolve.h"
#include "stage/fixed-blur.h"
#include "stage/gaussian.h"
#include "stage/planes.h"
#include "stage/rough.h"
#include "stage/scalar.h"

/* A rectangle of odd size. */
typedef struct {
  gint32 size[2];
  const FkScalar *weights; /* Row by row; NULL for the mean. */
} Kernel;

/* Returns: the weight of the sample @at samples from the centre of a coarser kernel */
static FkScalar gather_weight (
    FkGraph *graph, const Kernel *kernel, const gint32 step[2], const gint32 at[2])
{
  const gint32 *size = kernel->size;
  const FkScalar mean = { .value = 1.0 / (size[0] * size[1]) };
  FkAddend *addends = g_newa (FkAddend, (gsize) 4 * step[0] * step[1]);
  guint count = 0;

  for (gint32 dy = 1 - step[1]; dy < step[1]; dy++) {
    for (gint32 dx = 1 - step[0]; dx < step[0]; dx++) {
      gint32 x = size[0] / 2 + at[0] * step[0] + dx, y = size[1] / 2 + at[1] * step[1] + dy;
      if (x < 0 || x >= size[0] || y < 0 || y >= size[1])
        continue;
      addends[count++] = (FkAddend){ kernel->weights ? kernel->weights[y * size[0] + x] : mean,
        (double) (step[0] - ABS (dx)) * (step[1] - ABS (dy)) / (step[0] * step[1]) };
    }
  }
  return fk_scalar_add_up (graph, addends, count);
}

/* Each pixel's weight is shared between the samples on either side of it, by how near they are.
 * That is the mean over a block of what the filter makes of samples that fill their blocks. It
 * keeps the sum of the weights and their centre, so what changes no luma changes no chroma. */
static Kernel coarsen (FkGraph *graph, const Kernel *kernel, const gint32 step[2])
{
  Kernel coarse;

  if (step[0] * step[1] == 1)
    return *kernel;
  for (FkAxis axis = 0; axis < 2; axis++)
    coarse.size[axis] = 2 * (gint32) fk_ceil_div (kernel->size[axis] / 2, step[axis]) + 1;

  gint32 width = coarse.size[0], count = width * coarse.size[1];
  FkScalar *weights = fk_graph_alloc (graph, (gsize) count * sizeof *weights);
  for (gint32 k = 0; k < count; k++) {
    const gint32 at[] = { k % width - width / 2, k / width - coarse.size[1] / 2 };
    weights[k] = gather_weight (graph, kernel, step, at);
  }
  coarse.weights = weights;
  return coarse;
}

typedef struct {
  Kernel rows[2]; /* One for each axis. */
  double level;   /* If not zero, the result is rounded to 8 bits, of which this is the last. */
  FkSampleRange range;
  FkMask *mask;
} Blur;

static FkStage *blur_plane (const FkPlane *plane, gconstpointer data)
{
  const Blur *blur = data;
  FkStage *source = plane->stage;
  const FkScalar *weights[2];
  const FkDemand demand = { blur->mask,
    { plane->step[FK_AXIS_X], plane->step[FK_AXIS_Y] << plane->is_field } };
  gint32 size[2];

  for (FkAxis axis = 0; axis < 2; axis++) {
    Kernel row =
        coarsen (source->graph, &blur->rows[axis], (const gint32[]){ plane->step[axis], 1 });
    size[axis] = row.size[0];
    weights[axis] = row.weights;
  }
  if (blur->level > 0 && blur->rows[FK_AXIS_X].weights) {
    FkStage *fixed = fk_stage_blur_in_fixed_point (
        source, size, &plane->border, weights, blur->level, blur->range, &demand);
    if (fixed)
      return fixed;
  }
  /* A small blur gains by 16 bits only on a plane, whose samples need no interleaving. */
  if (blur->level > 0 && size[FK_AXIS_Y] > FK_MAX_SMALL_SIDE && blur->rows[FK_AXIS_Y].weights)
    weights[FK_AXIS_Y] = fk_weights_round (source->graph, weights[FK_AXIS_Y], size[FK_AXIS_Y]);
  else if (blur->level > 0 && size[FK_AXIS_Y] > FK_MAX_SMALL_SIDE)
    source = fk_stage_round_samples (source, blur->level);
  else if (blur->level > 0 && size[FK_AXIS_X] > 1 && blur->rows[FK_AXIS_X].weights &&
      source->picture.channels == 1)
    source = fk_stage_round_for_weights (source, blur->level, weights[FK_AXIS_X], size[FK_AXIS_X]);
  return fk_stage_convolve_apart (source, size, &plane->border, FK_COMBINE_SUM, weights, &demand);
}

FkStage *fk_linear_blur (FkStage *source, const gint32 size[2], const FkBorder *border,
    const FkScalar *sigma, FkPrecision precision, FkSampleRange range, FkMask *mask)
{
  const FkPicture *picture = &source->picture;
  Blur *blur = fk_graph_alloc (source->graph, sizeof *blur);

  for (FkAxis axis = 0; axis < 2; axis++) {
    blur->rows[axis] = (Kernel){ { size[axis], 1 }, blur->rows[FK_AXIS_X].weights };
    if (sigma && (axis == FK_AXIS_X || size[FK_AXIS_Y] != size[FK_AXIS_X]))
      blur->rows[axis].weights = fk_gaussian_get_weights (source->graph, size[axis], sigma);
  }
  blur->range = range;
  blur->mask = mask;
  if (precision == FK_PRECISION_ROUGH)
    blur->level = (picture->space == FK_SPACE_YUV ? picture->yuv.luma_span : picture->white) / 255;
  return fk_stage_filter_planes (
      source, &(FkPlaneFilter){ blur_plane, blur, *border, size[FK_AXIS_Y] > 1 });
}

static FkStage *convolve_plane (const FkPlane *plane, gconstpointer data)
{
  Kernel kernel = coarsen (plane->stage->graph, data, plane->step);
  return fk_stage_convolve (plane->stage, kernel.size, &plane->border, kernel.weights);
}

FkStage *fk_linear_convolve (
    FkStage *source, const gint32 size[2], const FkBorder *border, const FkScalar *weights)
{
  Kernel *kernel = fk_graph_alloc (source->graph, sizeof *kernel);

  *kernel = (Kernel){ { size[0], size[1] }, weights };
  return fk_stage_filter_planes (
      source, &(FkPlaneFilter){ convolve_plane, kernel, *border, size[FK_AXIS_Y] > 1 });
}
