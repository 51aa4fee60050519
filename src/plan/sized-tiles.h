/* The tiles of a general pass for one frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/reach.h"
#include "ir/sized-grid.h"
#include "plan/plan.h"

/* @grid has the sizes of its phases and the row_bytes of its memories, and gets all else but the
 * offsets of its ranges. @columns and @rows get those ranges, phase after phase.
 * Returns: FALSE if not even the smallest tile fits its memory */
gboolean fk_size_tiles (const FkPlan *plan, const FkTiling *tiling, FkRecordView record,
    FkSizedGrid *grid, FkCellRange **columns, FkCellRange **rows);
