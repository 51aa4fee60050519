/* Batches of rectangles of one picture.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/border.h"
#include "stage/filter.h"

/* How each rectangle becomes an item: as a crop and then a resize or a letterbox would make it. */
typedef struct {
  gint32 size[2];
  gint32 items;
  FkFilterKind filter;
  gboolean antialias;
  /* Items are padded with this border, or stretched if it is NULL. */
  const FkBorder *letterbox;
} FkCropping;

typedef struct FkRegions FkRegions;

/* Returns: the batch. Its rectangles are set through @regions, at any time and without a compile.
 */
FkStage *fk_stage_regions (FkStage *source, const FkCropping *cropping, FkRegions **regions);

/* There are no more @rectangles than items, and they lie inside the picture. */
void fk_regions_set (FkRegions *regions, const FkRect *rectangles, guint count);

/* Fills the matrix from a position in the item of @rectangle to one in the source. */
void fk_regions_locate (const FkRegions *regions, const FkRect *rectangle, double to_source[9]);
