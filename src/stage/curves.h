/* Stages that change each channel by itself, replaced by a table for each channel.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* Returns: a stand-in for the RGB or gray @source, on which to build stages that read only their
 * own pixel, and whose work adds up to less than a pass may have */
FkStage *fk_stage_begin_curves (FkStage *source);

/* @end was built on a stage from fk_stage_begin_curves().
 * Returns: a stage like @end. Each channel of it that depends on the same channel alone, and on
 * nothing live, comes from a table if a small one is within 0.05 levels. Numbers below black or
 * above white are computed as @end does. */
FkStage *fk_stage_end_curves (FkStage *end);
