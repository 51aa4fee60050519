/* Batches of parts of one picture.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/border.h"
#include "stage/filter.h"

/* What one item shows. */
typedef struct {
  gint32 corner[2],
      inner[2];       /* This part of the item shows the picture, and the rest is padding. */
  double to_frame[9]; /* This leads from a position in the item to one in the picture. */
  /* The item is sampled through its matrix, as by a warp. Otherwise it is what a crop to the
   * rectangle, which lies inside the picture, and then a resize would make. */
  gboolean is_warped;
  FkRect rectangle;
} FkCutout;

typedef struct {
  gint32 size[2];
  gint32 items;
  FkFilterKind filter;
  gboolean antialias;
  gboolean crops, warps, pads; /* The cutouts may be of these kinds. */
  FkBorder border;             /* It is the padding, and what a warp sees outside the picture. */
} FkCropping;

typedef struct FkRegions FkRegions;

/* Returns: the batch. Its cutouts are set through @regions, at any time and without a compile. */
FkStage *fk_stage_regions (FkStage *source, const FkCropping *cropping, FkRegions **regions);

/* There are no more @cutouts than items. */
void fk_regions_set (FkRegions *regions, const FkCutout *cutouts, guint count);
