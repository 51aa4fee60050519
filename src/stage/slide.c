/* The live crop. Its source has chroma at every pixel, from which it picks.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/slide.h"

#include <math.h>

#include "stage/resample.h"
#include "stage/sizes.h"
#include "stage/yuv.h"

typedef struct {
  FkStage stage;
  FkStage *original; /* The source, before its chroma was moved. */
  FkScalar corner[2];
} Slide;

static FkPixel sample_slide (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  const Slide *self = (const Slide *) stage;
  FkGrid grid = fk_picture_get_grid (&stage->picture, group);
  FkBuilder *b = lowering->b;

  for (FkAxis axis = 0; axis < 2; axis++) {
    FkValue whole = fk_stage_count_samples (lowering, stage->source, FK_GROUP_MAIN, axis);
    FkValue room =
        fk_ir_isub (b, whole, fk_stage_count_samples (lowering, stage, FK_GROUP_MAIN, axis));
    FkValue corner = fk_ir_to_int (b, fk_scalar_lower (lowering, &self->corner[axis]));
    FkValue within = fk_ir_affine (b, point.at[axis], grid.axes[axis].step, 0);
    FkValue index = fk_ir_iadd (b, within, fk_ir_confine (b, corner, fk_ir_affine (b, room, 1, 1)));
    point.at[axis] = grid.axes[axis].step > 1 ? fk_ir_confine (b, index, whole) : index;
  }
  return fk_stage_sample (lowering, stage->source, group, point);
}

static FkStage *convert_slide (FkStage *stage, const FkGrid *grid);

static FkStage *build (
    FkStage *original, const FkScalar corner[2], const gint32 size[2], const FkGrid *chroma)
{
  const gint32 *whole = original->picture.size;
  const FkGrid everywhere = { { { 1, chroma->axes[0].origin, whole[0] },
      { 1, chroma->axes[1].origin, whole[1] } } };
  FkStage *source =
      original->picture.space == FK_SPACE_YUV ? fk_stage_regrid (original, &everywhere) : original;
  Slide *self = fk_stage_new (source, sizeof *self, sample_slide, 12);
  double to_previous[9] = { 1, 0, 0, 0, 1, 0, 0, 0, 1 };

  self->original = original;
  self->stage.convert = convert_slide;
  self->stage.picture.mapping.moves_live = TRUE;
  self->stage.picture.yuv.chroma = *chroma;
  self->stage.picture.yuv.is_resampled = FALSE;
  for (FkAxis axis = 0; axis < 2; axis++) {
    self->corner[axis] = corner[axis];
    self->stage.picture.size[axis] = size[axis];
    self->stage.work.period[axis] = 1;
    to_previous[3 * axis + 2] =
        fmin (fmax (nearbyint (corner[axis].value), 0), whole[axis] - size[axis]);
  }
  fk_picture_move (&self->stage.picture, to_previous);
  return &self->stage;
}

/* Picking serves along each axis where no chroma has to be averaged. */
static FkStage *convert_slide (FkStage *stage, const FkGrid *grid)
{
  const Slide *self = (const Slide *) stage;
  const FkPicture *original = &self->original->picture;

  if (!grid)
    return fk_stage_slide (fk_stage_to_rgb (self->original), self->corner, stage->picture.size);
  if (original->interlaced)
    return NULL;

  FkGrid picked = *grid;
  gboolean averages = FALSE;
  for (FkAxis axis = 0; axis < 2; axis++) {
    if (grid->axes[axis].step > original->yuv.chroma.axes[axis].step) {
      picked.axes[axis] = (FkGridAxis){ 1, 1, stage->picture.size[axis] };
      averages = TRUE;
    }
  }
  FkStage *slide = build (self->original, self->corner, stage->picture.size, &picked);
  return averages ? fk_stage_resample_chroma (slide, grid) : slide;
}

FkStage *fk_stage_slide (FkStage *source, const FkScalar corner[2], const gint32 size[2])
{
  const FkGrid pixels = fk_grid_of_pixels (size);
  return build (source, corner, size, &pixels);
}
