/* Weighted sums over a window.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* Weighs windows of @size, in a stage from fk_stage_new_inner(). The @weights go row by row, and
 * last as long as the graph. Each sum is an fma for each weight, in that order. */
FkStage *fk_stage_weigh (FkStage *source, const gint32 size[2], const FkScalar *weights);

/* Asks for the cell that suits @stage, which weighs @taps along y. If it @multiplies, it expects to
 * do that by products of matrices. */
void fk_stage_ask_for_columns (FkStage *stage, gint32 taps, gboolean multiplies);
