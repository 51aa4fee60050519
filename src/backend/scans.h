/* The prefix sums that the CPU makes of a pass's rows, as soon as those are stored.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/tiling.h"

/* Which rows of which slot a pass stores. One without a scanned slot has a step of zero. */
typedef struct {
  guint slot, step, row_words;
  guint first_row, item_rows;
  guint cell_rows, n_rows; /* These are of one cell and of one item. */
} FkScan;

FkScan fk_pass_find_scan (const FkPass *pass);

/* Scans what the rows of @cells in @item have stored. Each must be scanned only once. */
void fk_scan_run (const FkScan *scan, const FkArguments *arguments, guint item, FkSpan cells);
