/* What a chain's ops leave for the runs of its kernel to decide.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>

#include "stage/mask.h"
#include "stage/regions.h"
#include "stage/tiles.h"

/* Which of a frame's regions an op takes, and in what picture. */
typedef struct {
  const char *const *labels; /* NULL for all. */
  double expansion;
  gint32 size[2];       /* This is the size of the stored picture, which regions refer to. */
  gboolean is_live;     /* The expansion may change from run to run. */
  FkOrientation obeyed; /* The op sees the picture turned upright from this. */
} FkPicking;

typedef struct {
  FkPicking picking;
  FkMask *mask;
} FkRedaction;

/* The one op of a chain that makes a batch. */
typedef struct FkBatch {
  gint32 items;

  FkRegions *regions;       /* `rois` and `crops` set this. */
  FkPicking picking;        /* Only `rois` sets this. */
  const FkRect *rectangles; /* Only `crops` sets this. */
  FkTiles tiles;

  guint step, hop; /* Only `history` sets these. */
} FkBatch;

/* Fills @rectangle. Returns: whether @picking takes @region, and something is left of it */
gboolean fk_picking_clip (const FkPicking *picking, const FkRegion *region, FkRect *rectangle);
