/* The sum, minimum or maximum of a run of neighbours, at a cost that hardly grows with its length.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/taps.h"

/* Combines runs of @length samples along @axis, in a stage from fk_stage_new_inner(). For a minimum
 * or a maximum, @source has no NaN and no -0. */
FkStage *fk_stage_run (FkStage *source, FkAxis axis, gint32 length, FkCombine combine);

/* Makes a running sum in which the first and the last sample weigh @end, and all others @inner. */
FkStage *fk_stage_run_with_ends (
    FkStage *source, FkAxis axis, gint32 length, double inner, double end);
