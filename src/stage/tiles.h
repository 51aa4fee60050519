/* A picture as a batch of tiles.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

typedef struct {
  gint32 whole[2], size[2], overlap;
} FkTiles;

/* Returns: the tiles along @axis */
gint32 fk_tiles_count (const FkTiles *tiling, FkAxis axis);

/* Returns: where tile @item, counted row by row, starts along @axis */
gint32 fk_tiles_get_corner (const FkTiles *tiling, gint32 item, FkAxis axis);

/* @source is neither in YUV nor a mosaic, and no tile is larger than it. */
FkStage *fk_stage_tiles (FkStage *source, const FkTiles *tiling);
