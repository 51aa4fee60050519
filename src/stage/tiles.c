/* Tiles that cover a picture. The last of a row or a column is moved inside.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/tiles.h"

#include "ir/integers.h"
#include "stage/sizes.h"

typedef struct {
  FkStage stage;
  FkTiles tiling;
  gint32 columns;
} Tiles;

gint32 fk_tiles_count (const FkTiles *tiling, FkAxis axis)
{
  return 1 +
      (gint32) fk_ceil_div (
          tiling->whole[axis] - tiling->size[axis], tiling->size[axis] - tiling->overlap);
}

gint32 fk_tiles_get_corner (const FkTiles *tiling, gint32 item, FkAxis axis)
{
  gint32 columns = fk_tiles_count (tiling, FK_AXIS_X);
  gint32 index = axis == FK_AXIS_X ? item % columns : item / columns;
  return MIN (
      index * (tiling->size[axis] - tiling->overlap), tiling->whole[axis] - tiling->size[axis]);
}

static FkPixel sample_tiles (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Tiles *self = (const Tiles *) stage;
  const FkTiles *tiling = &self->tiling;
  FkBuilder *b = lowering->b;
  FkValue index[2];

  index[FK_AXIS_Y] = fk_ir_divide_by (
      b, point.at[FK_AXIS_ITEM], fk_size_get_count (lowering, &self->columns), &index[FK_AXIS_X]);
  for (FkAxis axis = 0; axis < 2; axis++) {
    FkValue size = fk_size_get_count (lowering, &tiling->size[axis]);
    FkValue room = fk_ir_isub (b, fk_size_get_count (lowering, &tiling->whole[axis]), size);
    FkValue corner = fk_ir_imul (b, index[axis], fk_ir_affine (b, size, 1, -tiling->overlap));
    corner = fk_ir_confine (b, corner, fk_ir_affine (b, room, 1, 1));
    point.at[axis] = fk_ir_iadd (b, point.at[axis], corner);
  }
  point.at[FK_AXIS_ITEM] = fk_ir_int (b, 0);
  return fk_stage_sample (lowering, stage->source, group, point);
}

FkStage *fk_stage_tiles (FkStage *source, const FkTiles *tiling)
{
  Tiles *self = fk_stage_new (source, sizeof *self, sample_tiles, 12);

  self->tiling = *tiling;
  self->columns = fk_tiles_count (tiling, FK_AXIS_X);
  for (FkAxis axis = 0; axis < 2; axis++) {
    self->stage.picture.size[axis] = tiling->size[axis];
    self->stage.work.period[axis] = 1;
  }
  fk_picture_start_batch (&self->stage.picture,
      fk_tiles_count (tiling, FK_AXIS_X) * fk_tiles_count (tiling, FK_AXIS_Y));
  return &self->stage;
}
