/* Rolling rows: how one thread of the CPU runs the phases of a tiled pass, strip by strip.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/tiling.h"

typedef struct FkRolling FkRolling;

/* A strip is as wide as the grid, and has @merged rows of the tiles of @tiling. The result keeps
 * no pointer to @tiling, and serves any that has the same hash. */
FkRolling *fk_rolling_new (const FkTiling *tiling, guint merged);
/* Does that for one frame of a general @pass, with strips of about @least_rows rows or more. */
FkRolling *fk_rolling_new_general (const FkPass *pass, const guint8 *record, guint least_rows);
void fk_rolling_free (FkRolling *rolling);

/* Returns: the memory that one thread needs, which must be aligned to 64 bytes */
gsize fk_rolling_get_bytes (const FkRolling *rolling);

/* Returns: how many parts the strips can be split into before their halos take much of the time */
guint fk_rolling_count_cheap_parts (const FkRolling *rolling);

/* Computes the rows of cells from @first up to @end in one item of a phase. */
typedef void FkRollingFunc (
    gpointer data, guint phase, const FkArguments *arguments, guint item, FkCellRange rows);

/* Runs share number @part of @n_parts of the strips. @arguments are those of the tiled pass.
 * With a @slice, only its rows of tiles run, and none may be merged. */
void fk_rolling_run (const FkRolling *rolling, const FkTiling *tiling, const FkArguments *arguments,
    const FkSlice *slice, guint part, guint n_parts, guint8 *memory, FkRollingFunc *func,
    gpointer data);
