/* Chooses the height of a CPU's strips, and whether rolling rows beat a whole frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/cpu-tiles.h"

#include "plan/costs.h"

/* Returns: the bytes that the phases write for each row of cells of the tiled pass */
static double measure_row (const FkPassGroup *group)
{
  double bytes = 0;

  for (const FkTileMemory *m = group->memories; m < group->memories + group->n_memories; m++) {
    const FkPass *writer = group->members[m->writer].pass;
    bytes += (double) m->row_bytes * m->cell[FK_AXIS_Y] * fk_pass_count_cells (writer, FK_AXIS_Y);
  }
  return bytes / fk_pass_count_cells (group->members[0].pass, FK_AXIS_Y);
}

/* Returns: whether the first phase's rows mostly move one way, and each strip needs few of them */
static gboolean rolls (const FkTiling *tiling)
{
  guint rows = fk_pass_count_cells (tiling->passes[0], FK_AXIS_Y), travel = 0;

  for (guint y = 1; y < tiling->counts[FK_AXIS_Y]; y++) {
    travel += (guint) ABS (fk_tiling_get_range (tiling, 0, FK_AXIS_Y, 0, y).first -
        fk_tiling_get_range (tiling, 0, FK_AXIS_Y, 0, y - 1).first);
  }
  return travel <= (1 + FK_CPU_MOST_BACKWARD_SHARE) * rows &&
      2 * tiling->phases[0].most_cells[FK_AXIS_Y] <= rows;
}

gboolean fk_choose_cpu_tiles (
    const FkPassGroup *group, const FkSchedule *schedule, FkTileChoice *choice)
{
  const FkPass *tiled = group->members[0].pass;
  double tallest = MIN (FK_TALLEST_STRIP, fk_pass_count_cells (tiled, FK_AXIS_Y) / 4);
  guint height = (guint) MAX (MIN (FK_STRIP_BYTES / measure_row (group), tallest), 1);
  const guint size[] = { fk_pass_count_cells (tiled, FK_AXIS_X), schedule->tile_height ?: height };
  FkTiling *tiling = fk_pass_group_make_tiling (group, size);

  if (!fk_choose (schedule->tiles, rolls (tiling)) ||
      tiling->shared_bytes > FK_MOST_ROLLING_BYTES) {
    fk_pass_group_discard_tiling (tiling);
    return FALSE;
  }
  fk_tile_choice_set (choice, tiling);
  return TRUE;
}
