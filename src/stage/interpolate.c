/* Interpolation at any position.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/interpolate.h"

#include <math.h>

#include "stage/bilinear.h"
#include "stage/sizes.h"
#include "stage/taps.h"

/* Past this, floats are whole numbers and far outside any picture. */
#define FARTHEST 0x1p23

#define LANCZOS_RADIUS 4
#define MAX_SOLID_TAPS 4

typedef struct {
  FkStage *stage;
  FkGroup group;
  FkFilterKind filter;
  const FkBorder *border;
  FkTaps taps;
  FkValue first[2], fraction[2], total[2];
  FkPoint point;

  /* A solid footprint is a square of neighbours that is moved inside the picture as a whole, so its
   * loads share one address. The border is in its weights, and in where a position is folded to. */
  gboolean is_solid;
  FkValue weights[2][MAX_SOLID_TAPS];
} Footprint;

gint32 fk_interpolation_count_taps (FkFilterKind filter)
{
  if (filter == FK_FILTER_NEAREST)
    return 1;
  return 2 * (filter == FK_FILTER_LANCZOS ? LANCZOS_RADIUS : fk_filter_get_radius (filter));
}

FkValue fk_position_round (FkBuilder *b, FkValue at)
{
  FkValue shifted = fk_ir_add (b, at, fk_ir_float (b, 0.5));
  return fk_ir_to_int (b, fk_ir_floor (b, fk_ir_clamp (b, shifted, -FARTHEST, FARTHEST)));
}

static FkValue weigh (FkBuilder *b, const Footprint *footprint, FkAxis axis, FkValue k)
{
  FkValue fraction = footprint->fraction[axis];

  if (footprint->filter == FK_FILTER_BILINEAR)
    return fk_filter_weigh_pair (b, fraction, k);
  FkValue offset = fk_ir_to_float (b, fk_ir_affine (b, k, 1, 1 - footprint->taps.count / 2));
  FkValue distance = fk_ir_abs (b, fk_ir_sub (b, offset, fraction));
  if (footprint->filter == FK_FILTER_LANCZOS)
    return fk_filter_weigh_lanczos (b, LANCZOS_RADIUS, distance);
  return fk_filter_weigh (b, footprint->filter, FALSE, distance);
}

static FkValue step_to (FkBuilder *b, Footprint *footprint, FkAxis axis, FkValue k)
{
  footprint->point.at[axis] = fk_ir_iadd (b, footprint->first[axis], k);
  if (!footprint->is_solid)
    return fk_ir_div (b, weigh (b, footprint, axis, k), footprint->total[axis]);

  const FkValue *weights = footprint->weights[axis];
  FkValue weight = weights[0];
  for (gint32 i = 1; i < footprint->taps.count; i++)
    weight = fk_ir_select (b, fk_ir_ieq (b, k, fk_ir_int (b, i)), weights[i], weight);
  return weight;
}

static FkPixel sample_column (FkLowering *lowering, FkValue k, FkValue *weight, gpointer data)
{
  Footprint *footprint = data;
  *weight = step_to (lowering->b, footprint, FK_AXIS_X, k);
  if (footprint->is_solid)
    return fk_stage_sample (lowering, footprint->stage, footprint->group, footprint->point);
  return fk_border_sample (
      lowering, footprint->border, footprint->stage, footprint->group, footprint->point);
}

static FkPixel sample_row (FkLowering *lowering, FkValue k, FkValue *weight, gpointer data)
{
  Footprint *footprint = data;
  *weight = step_to (lowering->b, footprint, FK_AXIS_Y, k);
  return fk_taps_combine (lowering, &footprint->taps, sample_column, footprint);
}

/* Only Lanczos's weights do not add up to one by themselves. */
static FkValue add_weights (FkBuilder *b, const Footprint *footprint, FkAxis axis)
{
  if (footprint->filter != FK_FILTER_LANCZOS)
    return fk_ir_float (b, 1);
  FkValue total = fk_ir_float (b, 0);
  for (gint32 k = 0; k < footprint->taps.count; k++)
    total = fk_ir_add (b, total, weigh (b, footprint, axis, fk_ir_int (b, k)));
  return total;
}

static gboolean can_be_solid (FkFilterKind filter, FkBorderKind border, const FkGrid *grid)
{
  gboolean fits =
      MIN (grid->axes[0].count, grid->axes[1].count) >= fk_interpolation_count_taps (filter);
  return fits &&
      (filter == FK_FILTER_BILINEAR ? border != FK_BORDER_WRAP
                                    : filter == FK_FILTER_BICUBIC && border == FK_BORDER_CONSTANT);
}

void fk_stage_note_interpolation (const FkStage *stage, FkFilterKind filter)
{
  for (FkGroup group = 0; group < FK_N_GROUPS; group++) {
    FkGrid grid = fk_picture_get_grid (&stage->picture, group);
    fk_graph_note_choice (stage->graph,
        fk_picture_get_mask (&stage->picture, group) &&
            can_be_solid (filter, FK_BORDER_CONSTANT, &grid));
  }
}

/* Returns: whether all weight of @solid lies inside the picture. Its filter is then bilinear. */
static gboolean is_folded (const Footprint *solid)
{
  return solid->border->kind != FK_BORDER_CONSTANT;
}

/* Returns: a position at which a bilinear sample with a replicated border is the same as at @at */
static FkValue fold (FkBuilder *b, FkBorderKind border, FkValue at, FkValue count)
{
  if (border == FK_BORDER_REPLICATE)
    return at;

  double axis = border == FK_BORDER_REFLECT ? -0.5 : 0;
  FkValue last = fk_ir_to_float (b, fk_ir_affine (b, count, 1, -1));
  FkValue period = fk_ir_fma (b, last, fk_ir_float (b, 2), fk_ir_float (b, -4 * axis));
  FkValue position = fk_ir_clamp (b, at, -FARTHEST / 2, FARTHEST / 2);
  FkValue inverse = fk_ir_div (b, fk_ir_float (b, 1), period);
  FkValue periods = fk_ir_round (
      b, fk_ir_fma (b, position, inverse, fk_ir_mul (b, inverse, fk_ir_float (b, -axis))));
  FkValue near = fk_ir_fma (b, periods, fk_ir_mul (b, period, fk_ir_float (b, -1)), position);
  return fk_ir_max (b, near, fk_ir_sub (b, fk_ir_float (b, 2 * axis), near));
}

/* Returns: as a float, the whole part of @at within the range from @first to @last. A GPU rounds
 * down as it converts, and clamps an integer in one step. A CPU's conversion does not saturate. */
static FkValue clamp_floor (
    FkBuilder *b, const Footprint *solid, FkValue at, gint32 first, FkValue last)
{
  FkValue whole = fk_ir_floor (b, at);

  if (!fk_stage_is_for_gpu (solid->stage))
    return fk_ir_min (b, fk_ir_max (b, whole, fk_ir_float (b, first)), fk_ir_to_float (b, last));
  FkValue raised = fk_ir_imax (b, fk_ir_to_int (b, whole), fk_ir_int (b, first));
  return fk_ir_to_float (b, fk_ir_imin (b, raised, last));
}

/* Returns: the sum of the weights, which is what the picture gives and a constant border does not
 */
static FkValue open_solid (FkBuilder *b, Footprint *solid, FkAxis axis, FkValue at, FkValue count)
{
  gint32 taps = solid->taps.count, before = taps / 2 - 1;
  FkValue last = fk_ir_imax (b, fk_ir_affine (b, count, 1, before - taps), fk_ir_int (b, before));
  FkValue whole = clamp_floor (b, solid, at, before, last);
  FkValue offset = fk_ir_sub (b, at, whole), one = fk_ir_float (b, 1), sum = 0;
  FkValue *weights = solid->weights[axis];

  solid->first[axis] = fk_ir_affine (b, fk_ir_to_int (b, whole), 1, -before);
  if (is_folded (solid)) {
    weights[0] = fk_ir_sub (b, one, weights[1] = fk_ir_clamp (b, offset, 0, 1));
    return one;
  }
  for (gint32 k = 0; k < taps; k++) {
    FkValue distance = fk_ir_abs (b, fk_ir_sub (b, offset, fk_ir_float (b, k - before)));
    weights[k] = solid->filter == FK_FILTER_BILINEAR
        ? fk_ir_max (b, fk_ir_sub (b, one, distance), fk_ir_float (b, 0))
        : fk_filter_weigh (b, solid->filter, FALSE, distance);
    sum = sum ? fk_ir_add (b, sum, weights[k]) : weights[k];
  }
  return sum;
}

/* Returns: the product of both axes' sums */
static FkValue open_both_axes (FkLowering *lowering, Footprint *solid, const FkValue at[2])
{
  FkBuilder *b = lowering->b;
  FkValue inside = fk_ir_float (b, 1);

  for (FkAxis axis = 0; axis < 2; axis++) {
    FkValue count = fk_stage_count_samples (lowering, solid->stage, solid->group, axis);
    FkValue position =
        is_folded (solid) ? fold (b, solid->border->kind, at[axis], count) : at[axis];
    inside = fk_ir_mul (b, inside, open_solid (b, solid, axis, position, count));
  }
  return inside;
}

FkPixel fk_pixel_add_fill (FkBuilder *b, const FkStage *stage, FkPixel pixel, FkPixel fill,
    FkValue inside, gboolean is_convex)
{
  FkValue zero = fk_ir_float (b, 0), outside = fk_ir_sub (b, fk_ir_float (b, 1), inside);
  FkValue touches = fk_ir_lt (b, zero, fk_ir_abs (b, inside));
  /* A branch for each pixel would keep a GPU's loads from overlapping. */
  gboolean branches = !fk_stage_is_for_gpu (stage) || stage->work.reads > 1;

  for (guint c = 0; c < 4; c++) {
    if (!fill.v[c])
      continue;
    const FkFacts *facts = fk_builder_get_facts (b, pixel.v[c]);
    gboolean is_finite = !facts->may_be_nan && isfinite (facts->high - facts->low);

    /* Where nothing is inside, a finite sum is zero and changes no fill but -0. */
    fill.v[c] = fk_ir_add (b, fill.v[c], zero);
    /* A fill of zero changes no sum but -0 either, so without that it takes no weight. */
    pixel.v[c] = fk_ir_add (b, pixel.v[c], zero);
    if (fill.v[c] != zero || !is_convex)
      pixel.v[c] = fk_ir_fma (b, fill.v[c], outside, pixel.v[c]);
    if (branches || !is_finite || !is_convex) {
      pixel.v[c] =
          fk_ir_op (b, branches ? FK_OP_MERGE : FK_OP_SELECT, touches, pixel.v[c], fill.v[c], 0);
    }
  }
  return pixel;
}

static FkPixel interpolate_solid (FkLowering *lowering, Footprint *solid, const FkValue at[2])
{
  const FkStage *stage = solid->stage;
  FkBuilder *b = lowering->b;
  FkValue inside = open_both_axes (lowering, solid, at);
  FkPixel pixel = fk_taps_combine (lowering, &solid->taps, sample_row, solid);
  if (is_folded (solid))
    return pixel;

  FkPixel fill = fk_border_get_fill (lowering, solid->border, &stage->picture, solid->group);
  return fk_pixel_add_fill (b, stage, pixel, fill, inside, solid->filter == FK_FILTER_BILINEAR);
}

gboolean fk_stage_has_squares (const FkStage *stage, FkGroup group, FkBorderKind border)
{
  FkGrid grid = fk_picture_get_grid (&stage->picture, group);
  return can_be_solid (FK_FILTER_BILINEAR, border, &grid);
}

FkPixel fk_stage_interpolate_roughly (FkLowering *lowering, FkStage *stage, FkGroup group,
    FkBorderKind border, const FkValue at[2], FkValue item, FkValue factor)
{
  FkBuilder *b = lowering->b;
  const FkBorder folded = { border == FK_BORDER_CONSTANT ? FK_BORDER_REPLICATE : border };
  Footprint solid = { stage, group, FK_FILTER_BILINEAR, &folded, .taps.count = 2 };
  FkSquare square = { .mask = fk_picture_get_mask (&stage->picture, group) };

  open_both_axes (lowering, &solid, at);
  for (gint32 y = 0; y < 2; y++) {
    for (gint32 x = 0; x < 2; x++) {
      const FkPoint point = { { fk_ir_affine (b, solid.first[FK_AXIS_X], 1, x),
          fk_ir_affine (b, solid.first[FK_AXIS_Y], 1, y), item } };
      square.samples[x][y] = fk_stage_sample (lowering, stage, group, point);
    }
  }
  for (FkAxis axis = 0; axis < 2; axis++)
    square.fractions[axis] = solid.weights[axis][1];
  return fk_square_add_rounded (b, &square, factor);
}

FkPixel fk_stage_interpolate (FkLowering *lowering, FkStage *stage, FkGroup group,
    FkFilterKind filter, const FkBorder *border, const FkValue at[2], FkValue item)
{
  FkBuilder *b = lowering->b;
  Footprint footprint = { stage, group, filter, border,
    { fk_interpolation_count_taps (filter), fk_picture_get_mask (&stage->picture, group), stage },
    .point.at[FK_AXIS_ITEM] = item };
  FkGrid grid = fk_picture_get_grid (&stage->picture, group);

  footprint.is_solid = can_be_solid (filter, border->kind, &grid);
  if (footprint.is_solid)
    return interpolate_solid (lowering, &footprint, at);
  for (FkAxis axis = 0; axis < 2; axis++) {
    if (filter == FK_FILTER_NEAREST) {
      footprint.point.at[axis] = fk_position_round (b, at[axis]);
      continue;
    }
    FkValue position = fk_ir_clamp (b, at[axis], -FARTHEST, FARTHEST);
    FkValue whole = fk_ir_floor (b, position);
    footprint.fraction[axis] = fk_ir_sub (b, position, whole);
    footprint.first[axis] =
        fk_ir_affine (b, fk_ir_to_int (b, whole), 1, 1 - footprint.taps.count / 2);
    footprint.total[axis] = add_weights (b, &footprint, axis);
  }
  if (filter == FK_FILTER_NEAREST)
    return fk_border_sample (lowering, border, stage, group, footprint.point);
  return fk_taps_combine (lowering, &footprint.taps, sample_row, &footprint);
}
