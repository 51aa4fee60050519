/* What back ends need to know of a tiling.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "ir/tiling.h"

void fk_tiling_free (FkTiling *tiling)
{
  for (guint i = 0; i + 1 < tiling->n_phases; i++)
    fk_pass_free (tiling->passes[i]);
  g_array_unref (tiling->ranges);
  g_free (tiling);
}

/* The members before the pointers are all words, with no padding between them. */
void fk_tiling_hash (const FkTiling *tiling, GChecksum *checksum)
{
  g_checksum_update (checksum, (const guchar *) tiling,
      offsetof (FkTiling, table_offset_bytes) + sizeof tiling->table_offset_bytes);
  g_checksum_update (checksum, (const guchar *) tiling->ranges->data,
      (gssize) (tiling->ranges->len * sizeof (FkCellRange)));
  for (guint i = 0; i + 1 < tiling->n_phases; i++)
    fk_pass_hash (tiling->passes[i], checksum);
}

FkCellRange fk_tiling_get_range (
    const FkTiling *tiling, guint phase, FkAxis axis, guint tile_x, guint tile_y)
{
  const FkRangeIndex *index = &tiling->phases[phase].ranges[axis];
  return g_array_index (tiling->ranges, FkCellRange,
      index->start + tile_x * index->steps[0] + tile_y * index->steps[1]);
}

static FkCellRange unite_tiles (const FkTiling *tiling, guint phase, FkAxis axis, FkSpan rows)
{
  guint columns = tiling->phases[phase].ranges[axis].steps[FK_AXIS_X] ? tiling->counts[0] : 1;
  FkCellRange all = { G_MAXUINT16, 0 };

  for (gint32 y = rows.first; y <= rows.last; y++) {
    for (guint x = 0; x < columns; x++) {
      FkCellRange one = fk_tiling_get_range (tiling, phase, axis, x, (guint) y);
      all = (FkCellRange){ MIN (all.first, one.first), MAX (all.end, one.end) };
    }
  }
  return all;
}

/* Behind a turn, a GPU's tiles need only some columns of a row, and say nothing of what the others
 * read. */
FkCellRange fk_tiling_find_rows (const FkTiling *tiling, guint phase, FkSpan tile_rows)
{
  for (guint later = phase + 1; later + 1 < tiling->n_phases; later++) {
    if (!tiling->phases[later].ranges[FK_AXIS_X].steps[FK_AXIS_Y])
      continue;
    for (gint32 y = tile_rows.first; y <= tile_rows.last; y++) {
      FkCellRange columns = unite_tiles (tiling, later, FK_AXIS_X, (FkSpan){ y, y });
      if ((guint) (columns.end - columns.first) <
          fk_pass_count_cells (tiling->passes[later], FK_AXIS_X))
        return (FkCellRange){ 0, (guint16) fk_pass_count_cells (tiling->passes[phase], FK_AXIS_Y) };
    }
  }
  return unite_tiles (tiling, phase, FK_AXIS_Y, tile_rows);
}

const FkTileMemory *fk_tiling_find_memory (const FkTiling *tiling, guint slot)
{
  for (guint i = 0; i < tiling->n_memories; i++)
    if (tiling->memories[i].slot == slot)
      return &tiling->memories[i];
  return NULL;
}
