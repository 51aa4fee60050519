/* The eight orientations, as moves of whole pixels.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/shape.h>

/* A picture is transposed if that is asked for, and then mirrored along its new x and y. */
typedef struct {
  gboolean transposes, flips[2];
} FkTurn;

/* Returns: what sets a picture of @orientation upright */
FkTurn fk_orientation_get_turn (FkOrientation orientation);

/* Returns: the orientation whose turn undoes that of @orientation */
FkOrientation fk_orientation_invert (FkOrientation orientation);

/* Returns: the orientation whose turn is nearest to the move that @to_source undoes */
FkOrientation fk_orientation_of_matrix (const double to_source[9]);

/* Fills the matrix from the upright picture to the stored one, which has @stored_size. */
void fk_orientation_get_matrix (
    FkOrientation orientation, const gint32 stored_size[2], double to_stored[9]);

/* Returns: where @stored, a rectangle of the stored picture, lies in the upright one */
FkRect fk_orientation_move_rect (
    FkOrientation orientation, const gint32 stored_size[2], FkRect stored);
