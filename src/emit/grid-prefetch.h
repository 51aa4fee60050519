/* The statements with which a tile fetches part of the input for later tiles.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "emit/grid-code.h"

/* Appends them for the tile at @tile, in a launch that may run @upwards. */
void fk_grid_code_prefetch (
    FkGridCode *code, const FkTiling *tiling, const FkGridValue tile[2], gboolean upwards);
