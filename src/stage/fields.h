/* The two fields of an interlaced picture, as pictures of their own.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* Returns: the even rows of @source if @field is 0, or the odd ones if it is 1. @source is not in
 * YUV, and has at least two rows. */
FkStage *fk_stage_take_field (FkStage *source, gint32 field);

/* Returns: the field that comes first, as a frame that holds only that one has it: with half of the
 * rows, rounded up. @source may be in YUV. */
FkStage *fk_stage_take_single_field (FkStage *source);

/* Returns: the interlaced picture whose fields @top and @bottom are */
FkStage *fk_stage_weave (FkStage *top, FkStage *bottom);

/* A sample of chroma stands for a block of pixels, whose rows are all in one field.
 * Returns: the position along @axis of pixel number @k in the block of sample number @index, or of
 * the nearest pixel that @picture has */
FkValue fk_picture_find_pixel (FkLowering *lowering, const FkPicture *picture, FkGroup group,
    FkAxis axis, FkValue index, gint32 k);

/* Returns: the sample of one field, or of the other, by whether @is_bottom */
FkPixel fk_fields_choose (
    FkBuilder *b, FkValue is_bottom, FkPixel top, FkPixel bottom, guint places);
