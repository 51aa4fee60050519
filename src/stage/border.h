/* What lies outside a picture.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

typedef enum {
  FK_BORDER_CONSTANT,
  FK_BORDER_REPLICATE,
  FK_BORDER_REFLECT,
  FK_BORDER_REFLECT101,
  FK_BORDER_WRAP,
} FkBorderKind;

typedef struct {
  FkBorderKind kind;
  /* The fill is given for each channel, so as RGB even in YUV. The fourth number is alpha, on the
   * scale of white. */
  FkScalar fill[4];
  gboolean is_near; /* One reflection leads inside, which a general kernel cannot see for itself. */
} FkBorder;

/* Returns: the position from 0 to @count - 1 that stands for @i, which is at most 2^24 either way
 */
FkValue fk_border_confine (FkBuilder *b, const FkBorder *border, FkValue i, FkValue count);

/* Says that no sample which matters lies more than @reach pixels outside the picture of @stage. */
void fk_border_set_reach (FkBorder *border, const FkStage *stage, const gint32 reach[2]);

/* Returns: the constant border's colour as a pixel of @picture */
FkPixel fk_border_get_fill (
    FkLowering *lowering, const FkBorder *border, const FkPicture *picture, FkGroup group);

/* Does what fk_stage_sample() does, at a @point that may lie outside the picture. */
FkPixel fk_border_sample (
    FkLowering *lowering, const FkBorder *border, FkStage *stage, FkGroup group, FkPoint point);

/* Returns: a picture of @size with @source at @corner and the border around it */
FkStage *fk_stage_pad (
    FkStage *source, const gint32 corner[2], const gint32 size[2], const FkBorder *border);
