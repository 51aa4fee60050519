/* Samples that are kept as integers are added up as such, which spares each a conversion.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/sliding-sums.h"

#include <math.h>

static gboolean has_integers (const FkSlidingSums *self)
{
  return self->element.bytes < sizeof (float);
}

static FkValue count_grains (FkBuilder *b, const FkSlidingSums *self, FkValue sample)
{
  return fk_ir_to_int (b, fk_ir_scale (b, sample, ldexp (1, -self->element.exponent)));
}

static void add_sample (
    const FkSlidingSums *self, FkLowering *lowering, FkPixel *total, FkPoint point, gint32 sign)
{
  FkBuilder *b = lowering->b;
  FkPixel pixel = fk_stage_sample (lowering, self->samples, FK_GROUP_MAIN, point);

  for (guint c = 0; c < self->samples->picture.channels; c++) {
    total->v[c] = has_integers (self)
        ? fk_ir_iadd (b, total->v[c], fk_ir_affine (b, count_grains (b, self, pixel.v[c]), sign, 0))
        : (sign > 0 ? fk_ir_add : fk_ir_sub) (b, total->v[c], pixel.v[c]);
  }
}

/* Adds the samples from number @first up to @end after @point, or subtracts those from @end up to
 * @first. */
static void add_samples (const FkSlidingSums *self, FkLowering *lowering, FkPixel *total,
    FkPoint point, gint32 first, gint32 end)
{
  for (gint32 k = MIN (first, end); k < MAX (first, end); k++) {
    add_sample (self, lowering, total, fk_point_move (lowering->b, point, FK_AXIS_X, k),
        first < end ? 1 : -1);
  }
}

/* Returns: the total of @count blocks from number @first on, in the row of @point */
static FkPixel add_blocks (
    const FkSlidingSums *self, FkLowering *lowering, FkPoint point, FkValue first, gint32 count)
{
  FkBuilder *b = lowering->b;
  guint channels = self->samples->picture.channels;
  FkPixel total = { 0 };

  for (guint c = 0; c < channels; c++)
    total.v[c] = fk_ir_float (b, 0);
  for (gint32 k = 0; k < count; k++) {
    point.at[FK_AXIS_X] = fk_ir_affine (b, first, 1, k);
    FkPixel block = fk_stage_sample (lowering, self->blocks, FK_GROUP_MAIN, point);
    for (guint c = 0; c < channels; c++)
      total.v[c] = fk_ir_add (b, total.v[c], block.v[c]);
  }
  for (guint c = 0; has_integers (self) && c < channels; c++)
    total.v[c] = count_grains (b, self, total.v[c]);
  return total;
}

/* Returns: the sum from @first on, where a strip of @count starts */
static FkPixel start_strip (
    const FkSlidingSums *self, FkLowering *lowering, FkPoint first, gint32 count)
{
  FkBuilder *b = lowering->b;
  gint32 block = FK_SLIDING_BLOCK, half = block / 2;
  FkValue halves = fk_ir_floor_div (b, first.at[FK_AXIS_X], half);
  FkValue next = fk_ir_floor_div (b, fk_ir_affine (b, halves, 1, 1), 2);
  /* The samples that are then too many are loaded anyway, as they enter later windows. */
  gint32 n_blocks = !self->blocks ? 0
      : count < block             ? (self->length - half) / block
      : has_integers (self)       ? (self->length + block - 1) / block
                                  : self->length / block;
  FkPixel total = add_blocks (self, lowering, first, next, n_blocks);
  gint32 done = n_blocks * block;

  /* Half a block lies before the whole ones in every other strip, and after them in the rest. */
  if (self->blocks && count < block) {
    FkValue is_odd = fk_ir_floor_mod (b, halves, 2);
    FkPoint rest = first;
    rest.at[FK_AXIS_X] = fk_ir_affine (
        b, fk_ir_iadd (b, halves, fk_ir_affine (b, is_odd, -2 * n_blocks, 2 * n_blocks)), half, 0);
    add_samples (self, lowering, &total, rest, 0, half);
    done += half;
  }
  add_samples (self, lowering, &total, first, done, self->length);
  return total;
}

FkPixel fk_sliding_sums_compute (
    const FkSlidingSums *self, FkLowering *lowering, FkPoint point, FkStrip strip)
{
  FkBuilder *b = lowering->b;
  FkPoint first = fk_point_move (b, point, FK_AXIS_X, -strip.phase);
  gint32 most = (gint32) ceil (ldexp (self->element.facts.high, -self->element.exponent));
  FkPixel total = start_strip (self, lowering, first, strip.count);

  /* The sample leaves first, so that no float gets larger than a window's sum can be. */
  for (gint32 k = 0; k < strip.phase; k++) {
    add_sample (self, lowering, &total, fk_point_move (b, first, FK_AXIS_X, k), -1);
    add_sample (self, lowering, &total, fk_point_move (b, first, FK_AXIS_X, k + self->length), 1);
  }
  for (guint c = 0; has_integers (self) && c < self->samples->picture.channels; c++) {
    FkValue grains = fk_ir_op (b, FK_OP_TO_FLOAT, total.v[c], 0, 0, MAX (most, 0) * self->length);
    total.v[c] = fk_ir_scale (b, grains, ldexp (1, self->element.exponent));
  }
  return total;
}
