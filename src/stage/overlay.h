/* An image blended over a picture, which stays as it is wherever the image does not cover it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* Sets @is_inside to whether the image has a pixel at @point of @picture.
 * Returns: that pixel in RGB, with the share that it covers, from 0 to 1, at FK_ALPHA */
typedef FkPixel FkImageFunc (FkLowering *lowering, gconstpointer data, const FkPicture *picture,
    FkPoint point, FkValue *is_inside);

/* @source is gray, RGB or YUV, and stays so. @data lasts as long as the graph. */
FkStage *fk_stage_overlay (FkStage *source, FkImageFunc *image, gconstpointer data);
