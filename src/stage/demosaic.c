/* Bilinear demosaicing, and Malvar, He and Cutler's, which corrects it by the pixel's own gradient.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/demosaic.h"

#include <string.h>

#include "ir/integers.h"
#include "stage/border.h"
#include "stage/scratch.h"

/* Pixels at one distance, whose sum is weighed as one. */
enum {
  CENTRE,
  ACROSS,
  DOWN,
  CORNERS,
  ACROSS_TWO,
  DOWN_TWO,
  N_RINGS
};

/* Where the missing colour's nearest samples are. */
enum {
  ON_FOUR_SIDES,
  IN_ROW,
  IN_COLUMN,
  AT_CORNERS,
  N_CASES
};

static const gint32 ring_offsets[N_RINGS][2] = { { 0, 0 }, { 1, 0 }, { 0, 1 }, { 1, 1 }, { 2, 0 },
  { 0, 2 } };

/* In sixteenths. */
static const gint8 ring_weights[][N_CASES][N_RINGS] = {
  [FK_DEMOSAIC_BILINEAR] = { { 0, 4, 4 }, { 0, 8 }, { 0, 0, 8 }, { 0, 0, 0, 4 } },
  [FK_DEMOSAIC_MALVAR] = { { 8, 4, 4, 0, -2, -2 }, { 10, 8, 0, -2, -2, 1 }, { 10, 0, 8, -2, 1, -2 },
      { 12, 0, 0, 4, -3, -3 } },
};

typedef struct {
  FkStage stage;
  FkDemosaic method;
} Demosaic;

/* This border keeps the pattern going. */
static FkValue sample_mosaic (
    FkLowering *lowering, FkStage *mosaic, FkPoint point, gint32 dx, gint32 dy)
{
  static const FkBorder border = { .kind = FK_BORDER_REFLECT101 };

  point.at[FK_AXIS_X] = fk_ir_affine (lowering->b, point.at[FK_AXIS_X], 1, dx);
  point.at[FK_AXIS_Y] = fk_ir_affine (lowering->b, point.at[FK_AXIS_Y], 1, dy);
  return fk_border_sample (lowering, &border, mosaic, FK_GROUP_MAIN, point).v[0];
}

/* Columns are added up first, since the corners' are those above and below the neighbours. */
static FkValue sum_ring (FkLowering *lowering, FkStage *mosaic, guint ring, FkPoint centre)
{
  const gint32 *offset = ring_offsets[ring];
  FkBuilder *b = lowering->b;
  FkValue sum = 0;

  for (gint32 dx = -offset[0]; dx <= offset[0]; dx += MAX (2 * offset[0], 1)) {
    FkValue column = sample_mosaic (lowering, mosaic, centre, dx, -offset[1]);
    if (offset[1] > 0)
      column = fk_ir_add (b, column, sample_mosaic (lowering, mosaic, centre, dx, offset[1]));
    sum = sum ? fk_ir_add (b, sum, column) : column;
  }
  return sum;
}

/* Rings of one weight are added up first, and two cases share that sum. */
static FkValue estimate (FkLowering *lowering, const Demosaic *self, guint which, FkPoint point)
{
  const gint8 *weights = ring_weights[self->method][which];
  FkBuilder *b = lowering->b;
  FkValue sum = fk_ir_float (b, -0.0), alike = 0;

  for (guint ring = 0; ring < N_RINGS; ring++) {
    if (weights[ring] == 0)
      continue;
    FkValue samples = sum_ring (lowering, self->stage.source, ring, point);
    alike = alike ? fk_ir_add (b, alike, samples) : samples;
    if (ring + 1 == N_RINGS || weights[ring + 1] != weights[ring]) {
      sum = fk_ir_fma (b, alike, fk_ir_float (b, weights[ring] / 16.0), sum);
      alike = 0;
    }
  }
  return sum;
}

FkValue fk_mosaic_choose (
    FkBuilder *b, const FkPicture *mosaic, FkPoint point, const FkValue choices[FK_N_SITES])
{
  FkValue is_reds[2];

  for (FkAxis axis = 0; axis < 2; axis++) {
    FkValue parity = fk_ir_floor_mod (b, point.at[axis], 2);
    is_reds[axis] = fk_ir_ieq (b, parity, fk_ir_int (b, mosaic->red[axis]));
  }
  FkValue in_red_row = fk_ir_select (b, is_reds[FK_AXIS_X], choices[0], choices[1]);
  FkValue in_blue_row = fk_ir_select (b, is_reds[FK_AXIS_X], choices[2], choices[3]);
  return fk_ir_select (b, is_reds[FK_AXIS_Y], in_red_row, in_blue_row);
}

static FkPixel sample_demosaic (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  FkBuilder *b = lowering->b;
  FkValue own = sum_ring (lowering, stage->source, CENTRE, point), from[N_CASES];
  FkPixel pixel = { 0 };

  for (guint which = 0; which < N_CASES; which++)
    from[which] = estimate (lowering, (const Demosaic *) stage, which, point);

  const FkValue choices[3][4] = { { own, from[IN_ROW], from[IN_COLUMN], from[AT_CORNERS] },
    { from[ON_FOUR_SIDES], own, own, from[ON_FOUR_SIDES] },
    { from[AT_CORNERS], from[IN_COLUMN], from[IN_ROW], own } };
  for (guint c = 0; c < 3; c++)
    pixel.v[c] = fk_mosaic_choose (b, &stage->picture, point, choices[c]);
  return pixel;
}

FkStage *fk_stage_demosaic (FkStage *mosaic, FkDemosaic method)
{
  guint taps = method == FK_DEMOSAIC_MALVAR ? 13 : 9;
  Demosaic *self =
      fk_stage_new (fk_stage_share (mosaic, taps, 4), sizeof *self, sample_demosaic, 0);
  FkStage *stage = &self->stage;

  self->method = method;
  stage->picture.space = FK_SPACE_CHANNELS;
  stage->picture.channels = 3;
  memcpy (stage->picture.colours, "rgba", sizeof stage->picture.colours);
  stage->work.cost = taps * (stage->work.cost / 2 + 2);
  stage->work.reads *= taps;
  for (FkAxis axis = 0; axis < 2; axis++)
    stage->work.period[axis] = fk_lcm (stage->work.period[axis], 2);
  return stage;
}
