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

/* A plane or a field of a cover is read only where its mask is. */
typedef struct {
  FkMask *mask;   /* Without one, all of the picture is read. */
  gint32 step[2]; /* The samples lie so many of the mask's pixels apart. */
} FkDemand;

/* Sample x of @source serves the samples from x - @before to x + @after of a row of the cover.
 * Returns: @source, which costs nothing and may be anything far from what @demand (nullable) reads
 */
FkStage *fk_stage_gate (FkStage *source, const FkDemand *demand, gint32 before, gint32 after);

/* Returns: @source, with the channels of @cover inside the mask. If @source is in YUV, @cover may
 * be in RGB, and the samples outside stay as they are. */
FkStage *fk_stage_mask (FkStage *source, FkStage *cover, FkMask *mask);
