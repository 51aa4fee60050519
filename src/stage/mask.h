/* A picture of which only some rectangles are replaced.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* A mask is the union of any number of rectangles. Looking a pixel up in it has a fixed cost. */
typedef struct FkMask FkMask;

/* Returns: an empty mask, which lasts as long as the graph */
FkMask *fk_mask_new (const FkStage *stage);

/* @rectangles lie inside the picture. */
void fk_mask_set (FkMask *mask, const FkRect *rectangles, guint count);

/* Returns: @source, with the channels of @cover inside the mask. If @source is in YUV, @cover may
 * be in RGB, and the samples outside stay as they are. */
FkStage *fk_stage_mask (FkStage *source, FkStage *cover, FkMask *mask);
