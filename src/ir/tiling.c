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

const FkTileMemory *fk_tiling_find_memory (const FkTiling *tiling, guint slot)
{
  for (guint i = 0; i < tiling->n_memories; i++)
    if (tiling->memories[i].slot == slot)
      return &tiling->memories[i];
  return NULL;
}
