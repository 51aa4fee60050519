/* Chooses by the item between a batch and its thumbnail.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/thumbnail.h"

#include "stage/sizes.h"

typedef struct {
  FkStage stage;
  FkStage *thumbnail;
  gint32 place, others;
} Joined;

static FkPixel sample_joined (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Joined *self = (const Joined *) stage;
  FkBuilder *b = lowering->b;
  FkValue item = point.at[FK_AXIS_ITEM], place = fk_size_get_count (lowering, &self->place);
  FkValue other = fk_ir_select (b, fk_ir_ilt (b, place, item), fk_ir_affine (b, item, 1, -1), item);

  point.at[FK_AXIS_ITEM] = fk_ir_confine (b, other, fk_size_get_count (lowering, &self->others));
  FkPixel pixel = fk_stage_sample (lowering, stage->source, group, point);
  point.at[FK_AXIS_ITEM] = fk_ir_int (b, 0);
  FkPixel small = fk_stage_sample (lowering, self->thumbnail, group, point);
  FK_FOR_EACH_PLACE (c, fk_picture_get_mask (&stage->picture, group))
    pixel.v[c] = fk_ir_merge (b, fk_ir_ieq (b, item, place), small.v[c], pixel.v[c]);
  return pixel;
}

FkStage *fk_stage_add_thumbnail (FkStage *batch, FkStage *thumbnail, gint32 place)
{
  Joined *self = fk_stage_new (batch, sizeof *self, sample_joined, thumbnail->work.cost);

  self->thumbnail = thumbnail;
  self->place = place;
  self->others = batch->picture.items;
  self->stage.work.slots += thumbnail->work.slots;
  self->stage.work.reads += thumbnail->work.reads;
  return &self->stage;
}
