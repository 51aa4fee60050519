/* A tone curve that follows the scene's peak, as measured in each frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/light.h"
#include "stage/word-grid.h"

/* @source is HDR in RGB or gray, and is sampled once more for this. @mapping must last.
 * Returns: a table of the curve for each item */
FkWordGrid *fk_scene_peak_follow (FkStage *source, const FkToneMapping *mapping);

/* Does what fk_tone_map() does, with the curve that @table has for @item. */
void fk_scene_peak_map (FkLowering *lowering, FkWordGrid *table, FkValue item, FkValue rgb[3]);
