/* A warp for each item.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/item-warp.h"

#include <math.h>

#include "format/matrix.h"
#include "stage/feed.h"
#include "stage/fields.h"
#include "stage/taps.h"

/* An item that shrinks more than this aliases a little, and so takes a bounded time. */
#define MAX_SUBSAMPLES 32
/* An item that keeps its scale but for rounding takes one sample. */
#define SCALE_SLACK 1e-3

static gboolean is_plain (const double m[9], const gint32 size[2], const FkPicture *source)
{
  gboolean is_inside = TRUE;

  for (gint32 corner = 0; corner < 4; corner++) {
    double at[] = { corner % 2 ? size[0] - 1 : 0, corner / 2 ? size[1] - 1 : 0 };
    fk_matrix_map_point (m, at);
    for (guint axis = 0; axis < 2; axis++)
      is_inside &= at[axis] >= 1 && at[axis] <= source->size[axis] - 2;
  }
  return is_inside && m[6] == 0 && m[7] == 0;
}

FkItemWarpTerms fk_item_warp_describe (
    const double to_source[9], const gint32 size[2], const FkPicture *source)
{
  static const double to_corners[9] = { 1, 0, 0.5, 0, 1, 0.5, 0, 0, 1 };
  static const double to_centres[9] = { 1, 0, -0.5, 0, 1, -0.5, 0, 0, 1 };
  double m[9], middle[] = { (size[0] - 1) / 2.0, (size[1] - 1) / 2.0 };
  FkItemWarpTerms terms;

  fk_matrix_multiply (to_centres, to_source, m);
  fk_matrix_multiply (m, to_corners, m);
  double depth = m[6] * middle[0] + m[7] * middle[1] + m[8];
  for (guint i = 0; i < 9; i++)
    terms.matrix[i] = (float) (depth != 0 ? m[i] / depth : m[i]);
  for (guint axis = 0; axis < 2; axis++) {
    double here[] = { middle[0], middle[1] }, next[] = { middle[0], middle[1] };
    next[axis]++;
    fk_matrix_map_point (m, here);
    fk_matrix_map_point (m, next);
    double scale = hypot (next[0] - here[0], next[1] - here[1]);
    terms.counts[axis] = (gint32) fmin (fmax (ceil (scale - SCALE_SLACK), 1), MAX_SUBSAMPLES);
    terms.steps[axis] = 1.0f / (float) terms.counts[axis];
  }
  terms.is_plain = is_plain (m, size, source);
  return terms;
}

typedef struct {
  const FkItemWarp *self;
  FkValue record;
  FkGroup group;
  FkValue centre[2], at[2];
} Sampling;

static FkValue read_word (FkLowering *lowering, const Sampling *sampling, gsize start, gsize index)
{
  FkValue offset = fk_ir_affine (lowering->b, sampling->record, 1, (gint32) (start + 4 * index));
  return fk_feed_read (lowering, sampling->self->feed, offset, 4);
}

static FkValue multiply_row (FkLowering *lowering, const Sampling *sampling, gsize row)
{
  FkBuilder *b = lowering->b;
  FkValue m[3];

  for (gsize i = 0; i < 3; i++) {
    m[i] = fk_ir_from_bits (
        b, read_word (lowering, sampling, offsetof (FkItemWarpTerms, matrix), 3 * row + i));
  }
  return fk_ir_fma (
      b, sampling->at[FK_AXIS_X], m[0], fk_ir_fma (b, sampling->at[FK_AXIS_Y], m[1], m[2]));
}

static FkPixel sample_once (FkLowering *lowering, const Sampling *sampling)
{
  const FkItemWarp *self = sampling->self;
  FkBuilder *b = lowering->b;
  FkValue scale = fk_ir_div (b, fk_ir_float (b, 1), multiply_row (lowering, sampling, 2)), at[2];

  for (FkAxis axis = 0; axis < 2; axis++)
    at[axis] = fk_ir_mul (b, multiply_row (lowering, sampling, axis), scale);
  return fk_warp_sample (
      lowering, &self->warp, self->source, sampling->group, at, fk_ir_int (b, 0));
}

static FkPixel sample_plain (FkLowering *lowering, const Sampling *sampling)
{
  const FkWarp warp = { .filter = sampling->self->warp.filter, .border.kind = FK_BORDER_REPLICATE };
  const FkValue at[] = { multiply_row (lowering, sampling, 0),
    multiply_row (lowering, sampling, 1) };

  return fk_warp_sample (
      lowering, &warp, sampling->self->source, sampling->group, at, fk_ir_int (lowering->b, 0));
}

/* Moves to sample @k of those that cover the pixel along @axis. Returns: its weight */
static FkValue step_to (FkLowering *lowering, Sampling *sampling, FkAxis axis, FkValue k)
{
  FkBuilder *b = lowering->b;
  FkValue step =
      fk_ir_from_bits (b, read_word (lowering, sampling, offsetof (FkItemWarpTerms, steps), axis));
  FkValue half = fk_ir_float (b, 0.5);

  sampling->at[axis] = fk_ir_fma (b, fk_ir_add (b, fk_ir_to_float (b, k), half), step,
      fk_ir_sub (b, sampling->centre[axis], half));
  return step;
}

static FkPixel take_mean (FkLowering *lowering, Sampling *sampling, FkAxis axis, FkTapFunc *tap)
{
  const FkStage *source = sampling->self->source;
  FkValue count = read_word (lowering, sampling, offsetof (FkItemWarpTerms, counts), axis);
  const FkTaps taps = { 0, fk_picture_get_mask (&source->picture, sampling->group), source,
    .iterations = count };
  return fk_taps_combine (lowering, &taps, tap, sampling);
}

static FkPixel sample_column (FkLowering *lowering, FkValue k, FkValue *weight, gpointer data)
{
  *weight = step_to (lowering, data, FK_AXIS_X, k);
  return sample_once (lowering, data);
}

static FkPixel sample_row (FkLowering *lowering, FkValue k, FkValue *weight, gpointer data)
{
  *weight = step_to (lowering, data, FK_AXIS_Y, k);
  return take_mean (lowering, data, FK_AXIS_X, sample_column);
}

FkPixel fk_item_warp_sample (
    FkLowering *lowering, const FkItemWarp *self, FkValue record, FkGroup group, FkPoint point)
{
  Sampling sampling = { self, record, group };

  for (FkAxis axis = 0; axis < 2; axis++)
    sampling.at[axis] = sampling.centre[axis] = fk_ir_to_float (lowering->b, point.at[axis]);
  if (self->antialias)
    return take_mean (lowering, &sampling, FK_AXIS_Y, sample_row);
  FkPixel any = sample_once (lowering, &sampling);
  if (!self->has_shortcut || self->warp.filter != FK_FILTER_BILINEAR)
    return any;

  FkValue flag = read_word (lowering, &sampling, offsetof (FkItemWarpTerms, is_plain), 0);
  FkValue is_plain = fk_ir_ilt (lowering->b, fk_ir_int (lowering->b, 0), flag);
  return fk_fields_choose (lowering->b, is_plain, any, sample_plain (lowering, &sampling),
      fk_picture_get_mask (&self->source->picture, group));
}
