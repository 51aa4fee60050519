/* An image blended over a picture, which stays as it is wherever the image does not cover it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* Returns: the pixel at @at, which lies inside the image, in the RGB of @picture. The share that it
 * covers, from 0 to 1, is at FK_ALPHA. */
typedef FkPixel FkImageFunc (
    FkLowering *lowering, gconstpointer data, const FkPicture *picture, const FkValue at[2]);

typedef struct {
  FkImageFunc *sample;
  gconstpointer data; /* It lasts as long as the graph. */
  gint32 size[2];
  FkScalar corner[2]; /* It is rounded to whole pixels. */
  /* An image with this function covers the whole picture, and has no size or corner. It returns
   * FALSE only where the image is transparent, and is best the same for 16 by 2 pixels. */
  FkValue (*may_cover) (FkLowering *lowering, gconstpointer data, const FkValue at[2]);
} FkPlacedImage;

/* @source is gray, RGB or YUV, and stays so. */
FkStage *fk_stage_overlay (FkStage *source, const FkPlacedImage *image);

/* It is exact at both ends. */
FkValue fk_ir_blend (FkBuilder *b, FkValue under, FkValue over, FkValue share);

/* Lays a pixel whose alpha is @cover, from 0 to 1, over one of @alpha, which becomes the result's.
 * Returns: the upper one's share of the colour */
FkValue fk_ir_cover_alpha (FkBuilder *b, FkValue cover, double opaque, FkValue *alpha);
