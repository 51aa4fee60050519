/* Takes points and boxes between a picture and the input, through matrices and lenses alike.
 * Positions have their origin at the corner of the first pixel.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* Replaces @at, a position after a lens model, by the one before it. Here the centres of pixels lie
 * at whole numbers. */
typedef void FkBendFunc (gconstpointer data, double at[2]);

/* Records that the new @stage shows its source through a lens. @data lasts as long as the graph. */
void fk_stage_note_lens (FkStage *stage, FkBendFunc *bend, gconstpointer data);

/* Replaces @at, a position in @picture, by the one in the input. Returns: whether that is finite */
gboolean fk_picture_map_point (const FkPicture *picture, double at[2]);

/* Fills @box with the rectangle of @picture around what shows the input's @region.
 * Returns: whether anything does */
gboolean fk_picture_map_region (const FkPicture *picture, const FkRect *region, FkRect *box);
