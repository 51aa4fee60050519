/* Takes points and boxes between a picture and the input, through matrices and lenses alike.
 * Positions have their origin at the corner of the first pixel.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>

#include "stage/stage.h"

/* Replaces @at, a position after a lens model, by the one before it. Here the centres of pixels lie
 * at whole numbers. */
typedef void FkBendFunc (const double *numbers, double at[2]);

/* Records that the new @stage shows its source through a lens, whose @numbers are copied. */
void fk_stage_note_lens (FkStage *stage, FkBendFunc *bend, const double *numbers, gsize count);

/* Returns: one block of memory, which needs nothing of the graph */
FkPointMap *fk_picture_copy_point_map (const FkPicture *picture);

/* Fills @box with the rectangle of @picture around what shows the input's @region.
 * Returns: whether anything does */
gboolean fk_picture_map_region (const FkPicture *picture, const FkRect *region, FkRect *box);
