/* Runs along a row that are built from shorter ones, each of which is kept.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/taps.h"

/* Does what fk_stage_run() does, along x. The order of a sum follows from @length alone, and is
 * from left to right if that is below 9. */
FkStage *fk_stage_run_in_steps (FkStage *source, gint32 length, FkCombine combine);
