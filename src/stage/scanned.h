/* Long sums along a row, as the difference of two of the row's prefix sums.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* @run adds up runs of @length samples of @source along x.
 * Returns: a stage with the same samples. If they are exact, it costs a CPU the same at any
 * length. */
FkStage *fk_stage_run_by_scan (FkStage *run, FkStage *source, gint32 length);
