/* Histogram equalisation, as OpenCV does it. It changes the luma of colour, and leaves its chroma.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/levels.h"
#include "stage/stage.h"

/* @source is YUV, gray or RGB. In YUV, the @levels reach from black to white whatever they say. */
FkStage *fk_stage_equalize (FkStage *source, FkLevels levels);

/* Each of the @tiles gets a table from its own histogram, whose bins are first cut to @clip times
 * their mean unless that is zero. A pixel blends the tables of the four nearest tiles. */
FkStage *fk_stage_equalize_tiles (
    FkStage *source, FkLevels levels, FkScalar clip, const gint32 tiles[2]);
