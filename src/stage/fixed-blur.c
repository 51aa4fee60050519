/* Numbers here count steps: the power of two of which black to white has at most 256. A sum has 32
 * bits, which the range of its result, the fraction of a sample and the weights share.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/fixed-blur.h"

#include <math.h>

#include "plan/costs.h"
#include "stage/byte-products.h"
#include "stage/convolve.h"
#include "stage/integer-sums.h"
#include "stage/scratch.h"

#define FRACTION_BITS 5
#define FEWEST_WEIGHT_BITS 16 /* More of them leave fewer upper bytes zero, and take longer. */
#define MOST_WEIGHT_BITS 18   /* These leave the sums 256 steps on either side of the centre. */
#define CENTRE 64
#define MAX_ERROR 0.05 /* Of each pass, in steps. */

/* Returns: whether the weights are then exact enough */
static gboolean round_weights (
    FkGraph *graph, FkIntegerFilter *filter, const FkScalar *weights, gint bits)
{
  double error;

  /* The middle weight is the largest, but for what rounding leaves over. */
  while (ldexp (weights[filter->count / 2].value, bits) > FK_MAX_INTEGER_WEIGHT - 2)
    bits--;

  FkScalar *whole = fk_weights_round_to (graph, weights, filter->count, bits, &error);
  for (gint32 k = 0; k < filter->count; k++) {
    whole[k].value = ldexp (whole[k].value, bits);
    if (whole[k].value < 0 || whole[k].value > FK_MAX_INTEGER_WEIGHT)
      return FALSE;
  }
  filter->weights = whole;
  filter->weight_bits = bits;
  return error + ldexp (0.5, -FRACTION_BITS) <= MAX_ERROR;
}

static gboolean choose_weights (
    FkGraph *graph, FkIntegerFilter *filter, const FkScalar *weights, FkSampleRange range)
{
  gint most = MOST_WEIGHT_BITS - (range == FK_SAMPLES_OVERSHOT);

  for (gint bits = FEWEST_WEIGHT_BITS; bits <= most; bits++) {
    if (round_weights (graph, filter, weights, bits)) {
      filter->centre = bits == MOST_WEIGHT_BITS ? ldexp (CENTRE, filter->grain + FRACTION_BITS) : 0;
      return TRUE;
    }
  }
  return FALSE;
}

/* The clamp changes nothing, but lets samples of an unknown range be kept in 16 bits. */
static void confine (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  double grain = ldexp (1, ((const FkIntegerFilter *) map->data)->grain);

  for (guint c = 0; c < map->stage.picture.channels; c++) {
    pixel->v[c] = fk_ir_clamp (lowering->b, pixel->v[c], -FK_INTEGER_SAMPLE_LIMIT * grain,
        (FK_INTEGER_SAMPLE_LIMIT - 1) * grain);
  }
}

typedef struct {
  FkIntegerFilter filter;
  FkStage *source;
  FkIntegers range; /* This has no span until the source is examined. */
} Pass;

static FkIntegers find_range (FkLowering *lowering, Pass *pass)
{
  if (pass->range.span == 0) {
    FkIntegers range = fk_integers_find (lowering, pass->source, pass->filter.grain);
    gint shift = range.grain - pass->filter.grain;
    /* An odd bias would settle ties the other way. */
    gint32 bias = ((range.bias << shift) + 1) & ~1;
    pass->range =
        (FkIntegers){ pass->filter.grain, bias, ((range.span - range.bias) << shift) + bias };
  }
  return pass->range;
}

/* The low bits of a float from 2^23 on count its units. */
static void round_sums (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  Pass *pass = *(Pass *const *) map->data;
  FkIntegers range = find_range (lowering, pass);
  FkBuilder *b = lowering->b;
  FkValue scale = fk_ir_float (b, ldexp (1, -pass->filter.weight_bits - range.grain));
  FkValue lift = fk_ir_float (b, 0x1.8p23 + range.bias + ldexp (pass->filter.centre, -range.grain));

  for (guint c = 0; c < map->stage.picture.channels; c++) {
    FkValue bits = fk_ir_to_bits (b, fk_ir_fma (b, pixel->v[c], scale, lift));
    FkValue grains = fk_ir_field (b, bits, 0, 16);
    /* The minimum changes nothing, and shows a trial the range. */
    if (lowering->trial_depth > 0)
      grains = fk_ir_imin (b, grains, fk_ir_int (b, range.span));
    grains = fk_ir_to_float (b, fk_ir_affine (b, grains, 1, -range.bias));
    pixel->v[c] = fk_ir_scale (b, grains, ldexp (1, range.grain));
  }
}

static void finish_sums (FkLowering *lowering, const FkMap *map, FkPixel *pixel, FkPoint point)
{
  const FkIntegerFilter *filter = map->data;
  FkBuilder *b = lowering->b;

  for (guint c = 0; c < map->stage.picture.channels; c++) {
    pixel->v[c] = fk_ir_fma (b, pixel->v[c], fk_ir_float (b, ldexp (1, -filter->weight_bits)),
        fk_ir_float (b, filter->centre));
  }
}

static FkStage *blur_columns (Pass *pass, FkStage *source)
{
  Pass **owner = fk_graph_alloc (source->graph, sizeof *owner);

  pass->source = source;
  *owner = pass;
  return fk_stage_map (fk_stage_add_integers (source, &pass->filter), round_sums, owner, 2);
}

FkStage *fk_stage_blur_in_fixed_point (FkStage *source, const gint32 size[2],
    const FkBorder *border, const FkScalar *const weights[2], double level, FkSampleRange range,
    const FkDemand *demand)
{
  if (range == FK_SAMPLES_UNKNOWN || weights[FK_AXIS_X]->lower ||
      size[FK_AXIS_X] < FK_NARROWEST_FIXED_BLUR || size[FK_AXIS_Y] <= FK_MAX_SMALL_SIDE)
    return NULL;

  Pass *passes = fk_graph_alloc (source->graph, 2 * sizeof *passes);
  FkIntegerFilter *across = &passes[FK_AXIS_X].filter;
  gint step_bits = (gint) ceil (log2 (level * 255 / 256));

  for (FkAxis axis = 0; axis < 2; axis++) {
    passes[axis].filter = (FkIntegerFilter){ axis, .count = size[axis],
      .grain = step_bits - FRACTION_BITS, .may_multiply = !demand->mask };
    if (!choose_weights (source->graph, &passes[axis].filter, weights[axis], range))
      return NULL;
  }

  source = fk_stage_round_to_grain (fk_stage_map (source, confine, across, 0), across->grain);
  FkExtension extension = fk_extension_open (source, size, border, 0);
  FkStage *stage = fk_convolution_keep_columns (
      &extension, blur_columns (&passes[FK_AXIS_Y], extension.stage), size, demand);

  if (across->may_multiply && fk_stage_may_multiply_bytes (stage) && fk_stage_is_kept (stage))
    fk_stage_prefer_planes (stage);
  across->skipped = extension.spare_columns;
  stage = fk_stage_map (fk_stage_add_integers (stage, across), finish_sums, across, 1);
  return fk_convolution_close (&extension, stage, 1, demand);
}
