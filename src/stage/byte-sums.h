/* Sums down a column of bytes with whole weights, two taps in each instruction. They are exact, and
 * so equal those in floats.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/patch.h"

typedef struct FkByteSums FkByteSums;

/* Returns: (nullable): such sums by @count @weights over @source, which last as long as its graph;
 * or %NULL if the weights or the samples are of another kind, or a sum could reach @limit */
const FkByteSums *fk_byte_sums_new (
    FkLowering *lowering, FkStage *source, const FkScalar *weights, gint32 count, double limit);

/* Sets the values of @patch, which has an even number of rows, to @start plus its sums, as
 * integers. */
void fk_byte_sums_compute (const FkByteSums *self, FkPatch *patch, gint32 start, gboolean may_loop);
