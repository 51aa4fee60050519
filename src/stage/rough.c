/* Rounds the samples and the weights of filters.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/rough.h"

#include <math.h>

#define SAMPLE_BITS 6
#define SHORT_BITS 4 /* A byte leaves so many each to a sample's fraction and to a weight. */
#define WEIGHT_BITS 16
#define MAX_WEIGHT_ERROR 0.09 /* In levels of 255. */

/* The last bit of a float near the lift is worth one grain. What this would not change is left as
 * it is, with its range. */
static void lower_rounding (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  gint grain = GPOINTER_TO_INT (map->data);
  FkBuilder *b = lowering->b;
  FkValue lift = fk_ir_float (b, ldexp (0x1.8p23, grain));

  for (guint c = 0; c < map->stage.picture.channels; c++) {
    const FkFacts *facts = fk_builder_get_facts (b, pixel->v[c]);
    if (facts->grain < grain || !(MAX (-facts->low, facts->high) < ldexp (0x1p22, grain)))
      pixel->v[c] = fk_ir_sub (b, fk_ir_add (b, pixel->v[c], lift), lift);
  }
}

FkStage *fk_stage_round_to_grain (FkStage *source, gint grain)
{
  return fk_stage_map (source, lower_rounding, GINT_TO_POINTER (grain), 0);
}

FkStage *fk_stage_round_samples (FkStage *source, double level)
{
  return fk_stage_round_to_grain (source, ilogb (level) - SAMPLE_BITS);
}

FkStage *fk_stage_round_for_weights (
    FkStage *source, double level, const FkScalar *weights, gint32 count)
{
  for (gint32 k = 0; k < count; k++)
    if (weights[k].lower || fmod (ldexp (weights[k].value, SHORT_BITS), 1) != 0)
      return source;
  return fk_stage_round_to_grain (source, ilogb (level) - SHORT_BITS);
}

/* Moves the pair of weights by @step that is then least wrong. */
static void nudge (FkScalar *rounded, const FkScalar *weights, gint32 count, double step)
{
  gint32 best = 0;

  for (gint32 k = 1; k < count / 2; k++)
    if ((weights[k].value - rounded[k].value) * step >
        (weights[best].value - rounded[best].value) * step)
      best = k;
  rounded[count - 1 - best].value = rounded[best].value += step;
}

FkScalar *fk_weights_round_to (
    FkGraph *graph, const FkScalar *weights, gint32 count, gint bits, double *error)
{
  FkScalar *rounded = fk_graph_alloc (graph, (gsize) count * sizeof *rounded);
  double rest = 1, unit = ldexp (1, -bits);

  *error = INFINITY;
  for (gint32 k = 0; k < count; k++) {
    if (weights[k].lower)
      return rounded;
    rounded[k].value = nearbyint (weights[MIN (k, count - 1 - k)].value / unit) * unit;
    rest -= rounded[k].value;
  }
  for (gint32 i = (gint32) (fabs (rest) / unit) / 2; i > 0; i--) {
    nudge (rounded, weights, count, copysign (unit, rest));
    rest -= copysign (2 * unit, rest);
  }
  rounded[count / 2].value += rest;

  /* The errors add up to zero, so at worst the samples are black for one sign and white for the
   * other. */
  *error = 0;
  for (gint32 k = 0; k < count; k++)
    *error += fabs (rounded[k].value - weights[k].value) * 255 / 2;
  return rounded;
}

const FkScalar *fk_weights_round (FkGraph *graph, const FkScalar *weights, gint32 count)
{
  double error;
  const FkScalar *rounded = fk_weights_round_to (graph, weights, count, WEIGHT_BITS, &error);

  return error <= MAX_WEIGHT_ERROR ? rounded : weights;
}
