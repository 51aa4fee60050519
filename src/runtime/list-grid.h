/* The one grid on which a GPU runs a general pass for a list of frames.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * It has a row of thread blocks for each part of a frame. A large frame has several parts, so that
 * the rows of the small ones are not mostly idle. */
#pragma once

#include "runtime/run.h"

/* A list has at most so many parts for each of its frames. */
#define FK_MOST_PARTS_PER_FRAME 5

/* Returns: the most bytes that the grid of @pass takes among the records, for @count frames */
gsize fk_list_grid_measure (const FkPass *pass, guint count);

/* Adds each part's arguments to the records that @runs send, whose own records have their places.
 */
FkListGrid fk_list_grid_add (const FkPass *pass, const FkRun *runs, guint count);
