/* What the CPU does to a pass's rows as soon as those are stored, since the IR cannot: it turns
 * them into prefix sums, or fills their margins. SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/tiling.h"

/* Which rows of which slot a pass stores. One that has nothing to finish has no rows. */
typedef struct {
  guint slot, scan_step, row_words;
  FkMargins margins;
  guint first_row, item_rows;
  guint cell_rows, n_rows; /* These are of one cell and of one item. */
} FkFinishing;

FkFinishing fk_pass_find_finishing (const FkPass *pass);

/* Finishes what the rows of @cells in @item have stored. Each must be finished only once. */
void fk_finishing_run (
    const FkFinishing *finishing, const FkArguments *arguments, guint item, FkSpan cells);
