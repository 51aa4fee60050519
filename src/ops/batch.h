/* What a chain's ops leave for the runs of its kernel to decide.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/framing.h"
#include "stage/tiles.h"

/* The one op of a chain that makes a batch. */
typedef struct FkBatch {
  gint32 items;

  FkRegions *regions; /* `rois` and `crops` set this and the framing. */
  FkFraming framing;
  FkPicking picking; /* Only `rois` sets this. */
  FkCutout *cutouts; /* Only `crops` sets these, which may be live. */
  gboolean is_live;
  FkTiles tiles;

  guint step, hop; /* Only `history` sets these. */
} FkBatch;

/* Copies what live values decide from @live, which is the same chain as applied with new ones. */
void fk_controls_follow (FkControls *controls, const FkControls *live);
