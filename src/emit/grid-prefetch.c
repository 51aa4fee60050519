/* Cuts the rows of each plane into one run of bytes for each tile.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/grid-mapper.h"

/* The last row is left out, since the memory may end before its stride does. */
void fk_mapper_prefetch (FkMapper *m, gboolean upwards)
{
  const FkTiling *tiling = m->pass->tiling;
  gint64 columns = tiling->counts[FK_AXIS_X], rows = tiling->counts[FK_AXIS_Y];
  gint64 ahead = tiling->rows_ahead;
  FkGridValue row = DO (ADD, m->tile[FK_AXIS_Y], number (upwards ? -ahead : ahead));

  fk_mapper_comment (m, "One thread fetches input for later tiles.");
  DO (IF, thread_x, number (1));
  DO (IF, upwards ? number (-1) : row, upwards ? row : number (rows));
  FkGridValue index = DO (ADD, DO (MUL, row, number (columns)), m->tile[FK_AXIS_X]);
  for (guint i = 0; i < tiling->n_prefetches; i++) {
    const FkPrefetch *prefetch = &tiling->prefetches[i];
    gint64 first = (gint64) prefetch->rows.first * FK_GRID_ROW_PARTS;
    gint64 length = ((gint64) prefetch->rows.last * FK_GRID_ROW_PARTS - first) / (columns * rows);

    DO (PREFETCH, number ((gint64) (prefetch->slot * sizeof ((FkArguments *) NULL)->slots[0])),
        DO (ADD, DO (MUL, index, number (length)), number (first)), number (length),
        number (prefetch->most_stride_bytes));
  }
  fk_grid_code_end (m->code);
  fk_grid_code_end (m->code);
}
