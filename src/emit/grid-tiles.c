/* Maps a thread block to its tile, and its threads to the cells and the blocks of each phase.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/grid-mapper.h"
#include "ir/integers.h"
#include "ir/shared-tables.h"
#include "plan/costs.h"

/* Where the @count ranges of a row or a column of tiles move by a constant, but for the ends of the
 * grid, arithmetic saves the wait for the table. Returns: whether they do */
static gboolean compute_range (
    FkMapper *m, const FkCellRange *all, guint count, FkGridValue t, FkGridRange *range)
{
  gint64 middle = (count - 1) / 2;
  gint64 step = count > 1 ? all[middle + 1].first - all[middle].first : 0;
  gint64 first = all[middle].first - step * middle, end = all[middle].end - step * middle;
  gint64 least = all[0].first, most = all[count - 1].end;

  for (guint i = 0; i < count; i++)
    if (all[i].first != MAX (first + step * i, least) || all[i].end != MIN (end + step * i, most))
      return FALSE;
  *range = (FkGridRange){ fk_mapper_affine (m, t, step, number (first)),
    fk_mapper_affine (m, t, step, number (end)) };
  if (first < least)
    range->first = DO (MAX, range->first, number (least));
  if (end + step * (count - 1) > most)
    range->end = DO (MIN, range->end, number (most));
  return TRUE;
}

static FkGridRange unpack_range (FkMapper *m, FkGridValue word)
{
  FkGridValue first = DO (AND, word, number (G_MAXUINT16));
  return (FkGridRange){ first, DO (SHR, word, number (16)) };
}

static FkGridRange read_range (FkMapper *m, guint phase, FkAxis axis)
{
  FkGridValue table = fk_mapper_get_size (m, IN_PHASE (phase, ranges) + axis * sizeof (guint32), 0);
  return unpack_range (
      m, DO (READ_RECORD, fk_mapper_affine (m, m->tile[axis], sizeof (FkCellRange), table)));
}

static FkGridRange find_range (FkMapper *m, const FkRangeIndex *index)
{
  const FkTiling *tiling = m->pass->tiling;
  const FkCellRange *all = &g_array_index (tiling->ranges, FkCellRange, index->start);
  FkAxis along = index->steps[FK_AXIS_X] ? FK_AXIS_X : FK_AXIS_Y;
  FkGridRange range;

  if (index->steps[1 - along] == 0 &&
      compute_range (
          m, all, index->steps[along] ? tiling->counts[along] : 1, m->tile[along], &range))
    return range;

  FkGridValue offset = number ((gint64) (tiling->table_offset_bytes + index->start * sizeof *all));
  for (FkAxis axis = 0; axis < 2; axis++)
    offset =
        fk_mapper_affine (m, m->tile[axis], (gint64) (index->steps[axis] * sizeof *all), offset);
  return unpack_range (m, DO (READ, offset));
}

static void name_tiles (FkMapper *m, guint phase, const FkGridRange cells[2])
{
  const FkTiling *tiling = m->pass->tiling;

  for (const FkTileMemory *t = tiling->memories; t < tiling->memories + tiling->n_memories; t++) {
    if (t->writer != phase)
      continue;
    g_autofree char *name = g_strdup_printf ("tile%u", t->slot);
    FkGridValue left =
        fk_mapper_affine (m, cells[FK_AXIS_X].first, t->cell[0], number (t->origin[0]));
    FkGridValue top = fk_mapper_affine (m, item, t->item_rows, number (t->origin[1]));
    top = fk_mapper_affine (m, cells[FK_AXIS_Y].first, t->cell[1], top);
    if ((t->cell[0] | t->origin[0]) % FK_TILE_ALIGNMENT != 0)
      left = DO (AND, left, number (-FK_TILE_ALIGNMENT));
    guint index = (guint) (t - tiling->memories);
    g_autofree char *pitch_name = g_strdup_printf ("pitch%u", t->slot);
    FkGridValue pitch = fk_mapper_get_size (m, IN_MEMORY (index, pitch_bytes), t->pitch_bytes);
    FkGridValue corner = DO (ADD, DO (MUL, top, pitch), left);
    NAMED (NAME_TILE, name,
        DO (SUB, fk_mapper_get_size (m, IN_MEMORY (index, offset_bytes), t->offset_bytes), corner));
    if (m->pass->is_general)
      NAMED (NAME, pitch_name, pitch);
  }
}

static FkGridBody place_body (const FkMapper *m, guint phase, const FkBody *body)
{
  const FkTiling *tiling = m->pass->tiling;
  FkGridBody placed = { tiling->passes[phase], body->ir };

  for (guint s = 0; s < placed.pass->n_slots; s++) {
    placed.slots[s] = tiling->phases[phase].slots[s];
    placed.tiles[s] = fk_tiling_find_memory (tiling, placed.slots[s]);
    placed.loose_slots |= (m->pass->loose_slots >> placed.slots[s] & 1) << s;
  }
  return placed;
}

static guint count_threads (const FkMapper *m)
{
  return m->syntax->is_serial ? 1 : m->pass->threads_x;
}

static void map_edge_blocks (FkMapper *m, guint phase, const FkGridSizes *sizes,
    const FkGridRange cells[2], const FkGridRange inner[2])
{
  const FkPass *pass = m->pass->tiling->passes[phase];
  const FkGridBody body = place_body (m, phase, &pass->edge);
  FkGridValue start[2], length[2], covered[2];

  for (FkAxis axis = 0; axis < 2; axis++) {
    FkGridValue cell = number (fk_pass_get_cell (pass, axis));
    FkGridValue end = DO (MIN, DO (MUL, cells[axis].end, cell), sizes->sides[axis]);
    start[axis] = DO (MUL, cells[axis].first, cell);
    length[axis] = DO (SUB, end, start[axis]);
    covered[axis] =
        DO (MUL, DO (MAX, DO (SUB, inner[axis].end, inner[axis].first), number (0)), cell);
  }
  FkGridValue left = DO (MUL, DO (MIN, inner[0].first, cells[0].end), number (pass->cell_width));
  const FkEdgeFrame frame = { start[0], start[1], length[0], length[1],
    DO (CHOOSE, number (0), covered[0], left, start[0]), covered[0], covered[1] };

  fk_mapper_comment (m, "The edge body stores single blocks, at any alignment.");
  /* The last threads often have no cell, so they come first. */
  FkGridValue first = DO (SUB, number (count_threads (m) - 1), thread_x);
  FkGridValue i =
      DO (FOR, first, fk_mapper_count_edge_blocks (m, &frame), number (count_threads (m)));
  fk_mapper_find_edge_block (m, &frame, i);
  fk_grid_code_add_body (m->code, &body);
  fk_grid_code_end (m->code);
}

/* Returns: the number of this thread, counted from the one that takes the first cell of a phase */
static FkGridValue number_thread (FkMapper *m, guint phase)
{
  guint first = m->pass->tiling->phases[phase].first_thread;
  if (first == 0 || m->syntax->is_serial)
    return thread_x;

  FkGridValue later = DO (SUB, thread_x, number (first));
  return DO (CHOOSE, thread_x, number (first), DO (ADD, later, number (count_threads (m))), later);
}

/* Gives @body the memory for it, if lanes make its stores together. Returns: how many do, or zero
 */
static guint stage_stores (FkMapper *m, const FkPhase *phase, FkGridBody *body)
{
  const FkWarpStores stores = body->pass == m->pass && !m->pass->is_general
      ? fk_mapper_survey_stores (m)
      : (FkWarpStores){ 0 };
  guint n_lanes = fk_warp_stores_count_tile_lanes (&stores, count_threads (m),
      phase->most_cells[FK_AXIS_X], phase->lane_rows,
      m->pass->tiling->shared_bytes + fk_pass_count_shared_table_bytes (m->pass));

  body->staging_bytes = n_lanes > 0 ? stores.longest_row_bytes * count_threads (m) : 0;
  return n_lanes;
}

static void map_tile_cells (
    FkMapper *m, guint index, const FkBody *served, const FkGridRange cells[2])
{
  const FkPhase *phase = &m->pass->tiling->phases[index];
  FkGridBody body = place_body (m, index, served);
  guint count = phase->most_cells[FK_AXIS_X] * phase->lane_rows *
      (guint) fk_ceil_div (phase->most_cells[FK_AXIS_Y], phase->lane_rows);
  guint limit = MAX (count, count_threads (m));
  gboolean loops = m->pass->is_general || count > count_threads (m);
  FkGridValue thread = number_thread (m, index);
  FkGridValue i = loops
      ? DO (FOR, thread, fk_mapper_get_size (m, IN_PHASE (index, most_cells), count),
            number (count_threads (m)))
      : thread;
  FkDivision lane = fk_mapper_divide_by (m, i, phase->lane_rows, limit);
  FkDivision at = fk_mapper_divide_by_size (
      m, lane.quotient, IN_PHASE (index, most_columns), phase->most_cells[FK_AXIS_X], limit);
  FkGridValue x = DO (ADD, cells[FK_AXIS_X].first, at.rest);
  FkGridValue y = phase->lane_rows > 1
      ? fk_mapper_affine (m, at.quotient, phase->lane_rows, lane.rest)
      : at.quotient;

  y = DO (ADD, cells[FK_AXIS_Y].first, y);
  fk_mapper_set_position (m, x, y);
  guint n_lanes = stage_stores (m, phase, &body);
  FkGridOp guard = body.staging_bytes > 0 ? FK_GRID_RETURN_UNLESS : FK_GRID_IF;
  fk_grid_code_add (m->code, guard, NULL, (const FkGridValue[4]){ y, cells[FK_AXIS_Y].end });
  fk_grid_code_add (m->code, guard, NULL, (const FkGridValue[4]){ x, cells[FK_AXIS_X].end });
  if (n_lanes > 0)
    fk_mapper_name_segment (m, thread_x, n_lanes, phase->lane_rows, x, &cells[FK_AXIS_X].end);
  fk_grid_code_add_body (m->code, &body);
  for (guint open = (guard == FK_GRID_IF ? 2 : 0) + loops; open > 0; open--)
    fk_grid_code_end (m->code);
}

static void map_tile_quads (FkMapper *m, guint index, const FkGridRange cells[2])
{
  const FkPass *pass = m->pass->tiling->passes[index];
  const FkPhase *phase = &m->pass->tiling->phases[index];
  FkGridBody body = place_body (m, index, &pass->fast);
  guint n_lanes = stage_stores (m, phase, &body);
  guint width = phase->most_cells[FK_AXIS_X], quad = fk_pass_get_quad (pass, FK_AXIS_X);

  for (FkAxis axis = 0; axis < 2; axis++)
    DO (IF, cells[axis].first, cells[axis].end);
  FkGridValue rows = DO (SUB, cells[FK_AXIS_Y].end, cells[FK_AXIS_Y].first);
  FkGridValue end = fk_mapper_affine (
      m, rows, fk_ceil_div (width, quad) * quad, number (FK_GPU_WARP_THREADS - 1));
  end = DO (AND, end, number (-FK_GPU_WARP_THREADS));
  FkGridValue i = DO (FOR, number_thread (m, index), end, number (count_threads (m)));
  fk_mapper_map_quads (m, &body, i, width, cells, n_lanes);
  for (guint open = 3; open > 0; open--)
    fk_grid_code_end (m->code);
}

static void map_phase (FkMapper *m, guint phase, const FkGridRange cells[2])
{
  const FkPass *pass = m->pass->tiling->passes[phase];

  const FkGridSizes sizes = fk_mapper_get_sizes (m, phase, pass);

  fk_mapper_comment (m, "Phase %u has cells of %ux%u blocks.", phase + 1,
      fk_pass_get_cell (pass, FK_AXIS_X), fk_pass_get_cell (pass, FK_AXIS_Y));
  if (m->pass->tiling->phases[phase].needs_barrier)
    DO (BARRIER, number (0));
  if (!pass->fast.ir) {
    map_tile_cells (m, phase, &pass->edge, cells);
    return;
  }

  FkGridValue rows = DO (CHOOSE, number (0), aligned, sizes.end_cell_y, number (0));
  FkGridRange inner[] = { cells[FK_AXIS_X], cells[FK_AXIS_Y] };
  if (pass->is_general || pass->first_cell_x > 0)
    inner[FK_AXIS_X].first = DO (MAX, inner[FK_AXIS_X].first, sizes.first_cell_x);
  if (pass->is_general || pass->end_cell_x < fk_pass_count_cells (pass, FK_AXIS_X))
    inner[FK_AXIS_X].end = DO (MIN, inner[FK_AXIS_X].end, sizes.end_cell_x);
  inner[FK_AXIS_Y].end = DO (MIN, inner[FK_AXIS_Y].end, rows);
  FkGridValue uncovered = DO (SUB, cells[FK_AXIS_Y].end, inner[FK_AXIS_Y].end);
  uncovered = DO (ADD, uncovered, DO (SUB, cells[FK_AXIS_X].end, inner[FK_AXIS_X].end));
  DO (IF_SET, DO (ADD, uncovered, DO (SUB, inner[FK_AXIS_X].first, cells[FK_AXIS_X].first)));
  map_edge_blocks (m, phase, &sizes, cells, inner);
  fk_grid_code_end (m->code);
  fk_mapper_comment (m, "The fast body stores whole cells.");
  if (fk_pass_has_quads (pass))
    map_tile_quads (m, phase, inner);
  else
    map_tile_cells (m, phase, &pass->fast, inner);
}

static gboolean starts_with_edges (const FkPass *pass)
{
  const FkTiling *tiling = pass->tiling;

  for (guint p = 0; !pass->is_general && tiling->counts[FK_AXIS_X] > 2 && p < tiling->n_phases; p++)
    if (tiling->passes[p]->fast.ir && fk_pass_count_edge_blocks (tiling->passes[p]) > 0)
      return TRUE;
  return FALSE;
}

/* Tiles with edge blocks take longest, so the two outer columns come first, and then the rest from
 * the bottom up. */
static void find_tile (FkMapper *m)
{
  const FkPass *pass = m->pass;
  guint columns = pass->tiling->counts[FK_AXIS_X], limit = fk_pass_count_thread_blocks (pass, TRUE);

  if (!starts_with_edges (pass)) {
    FkDivision at = fk_mapper_divide_by_size (m, block, IN_GRID (columns), columns, limit);
    m->tile[FK_AXIS_X] = at.rest;
    m->tile[FK_AXIS_Y] = DO (ADD, at.quotient, m->first_row);
    return;
  }

  FkGridValue end = pass->slices ? m->end_row : number (pass->tiling->counts[FK_AXIS_Y]);
  FkGridValue n_outer = DO (MUL, DO (SUB, end, m->first_row), number (2));
  FkDivision inner = fk_mapper_divide_by (m, DO (SUB, block, n_outer), columns - 2, limit);
  FkGridValue side = DO (MUL, DO (AND, block, number (1)), number (columns - 1));
  FkGridValue row = DO (CHOOSE, block, n_outer, DO (SHR, block, number (1)), inner.quotient);

  m->tile[FK_AXIS_X] = DO (CHOOSE, block, n_outer, side, DO (ADD, inner.rest, number (1)));
  m->tile[FK_AXIS_Y] = DO (SUB, DO (SUB, end, number (1)), row);
}

void fk_mapper_map_tiles (FkMapper *m)
{
  const FkTiling *tiling = m->pass->tiling;
  FkGridRange cells[FK_MAX_PHASES][2];

  if (m->pass->is_general)
    DO (RETURN_UNLESS, block, fk_mapper_get_size (m, IN_GRID (thread_blocks), 0));
  find_tile (m);
  /* All reads of the table come first, so that their waits overlap. */
  for (guint phase = 0; phase < tiling->n_phases; phase++) {
    for (FkAxis axis = 0; axis < 2; axis++)
      cells[phase][axis] = m->pass->is_general
          ? read_range (m, phase, axis)
          : find_range (m, &tiling->phases[phase].ranges[axis]);
  }
  gboolean prefetches = m->syntax->has_prefetches && tiling->n_prefetches > 0;
  for (guint phase = 0; phase < tiling->n_phases; phase++) {
    if (prefetches && tiling->phases[phase].needs_barrier) {
      fk_mapper_prefetch (m, starts_with_edges (m->pass));
      prefetches = FALSE;
    }
    name_tiles (m, phase, cells[phase]);
    map_phase (m, phase, cells[phase]);
  }
}
