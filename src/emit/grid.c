/* Maps threads to the cells and the blocks of a pass that has no tiles.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/grid.h"

#include "emit/grid-mapper.h"
#include "emit/grid-tables.h"
#include "ir/integers.h"
#include "ir/shared-tables.h"
#include "plan/costs.h"

FkGridBody fk_grid_body_new (const FkPass *pass, const FkBody *body)
{
  FkGridBody placed = { pass, body->ir, .loose_slots = pass->loose_slots };

  for (guint s = 0; s < FK_MAX_SLOTS; s++)
    placed.slots[s] = s;
  return placed;
}

/* Gives each thread a place in a rectangle from (@left, 0), and ends those that fall outside it.
 * Returns: its x */
static FkGridValue find_place (
    FkMapper *m, FkDivision at, FkGridValue left, FkGridValue width, FkGridValue height)
{
  FkGridValue x = fk_mapper_affine (m, at.rest, m->pass->threads_x, thread_x);
  FkGridValue y = fk_mapper_affine (m, at.quotient, m->pass->threads_y, thread_y);

  DO (RETURN_UNLESS, x, width);
  DO (RETURN_UNLESS, y, height);
  x = DO (ADD, x, left);
  fk_mapper_set_position (m, x, y);
  return x;
}

static void map_cells (FkMapper *m, const FkGridSizes *sizes, FkGridValue index)
{
  const FkPass *pass = m->pass;
  FkGridBody body = fk_grid_body_new (pass, &pass->fast);
  FkCover cover = fk_pass_cover_cells (pass);
  const FkWarpStores stores = fk_mapper_survey_stores (m);
  guint n_lanes = fk_warp_stores_count_lanes (&stores, pass->threads_x, 1);

  if (n_lanes > 0)
    body.staging_bytes = stores.longest_row_bytes * pass->threads_x * pass->threads_y;
  fk_mapper_comment (
      m, "The fast body stores a cell of %ux%u blocks.", pass->cell_width, pass->cell_height);
  FkDivision at =
      fk_mapper_divide_by_size (m, index, IN_GRID (columns), cover.columns, cover.count);
  at.quotient = DO (ADD, at.quotient, m->first_row);
  if (fk_pass_has_quads (pass)) {
    const FkGridRange cells[] = {
      { fk_mapper_affine (m, at.rest, pass->threads_x, sizes->first_cell_x), sizes->end_cell_x },
      { fk_mapper_affine (m, at.quotient, pass->threads_y, number (0)), sizes->end_cell_y },
    };
    fk_mapper_map_quads (m, &body, fk_mapper_affine (m, thread_y, pass->threads_x, thread_x),
        pass->threads_x, cells, n_lanes);
    DO (RETURN, number (0));
    return;
  }
  FkGridValue x = find_place (m, at, sizes->first_cell_x,
      DO (SUB, sizes->end_cell_x, sizes->first_cell_x), sizes->end_cell_y);
  if (n_lanes > 0) {
    gboolean are_whole = !pass->is_general && fk_pass_count_cells_in_row (pass) % n_lanes == 0;
    fk_mapper_name_segment (m, fk_mapper_affine (m, thread_y, pass->threads_x, thread_x), n_lanes,
        1, x, are_whole ? NULL : &sizes->end_cell_x);
  }
  fk_grid_code_add_body (m->code, &body);
  DO (RETURN, number (0));
}

/* Returns: the blocks that a launch without tiles computes */
static FkEdgeFrame find_frame (FkMapper *m, const FkGridSizes *sizes)
{
  const FkPass *pass = m->pass;
  FkEdgeFrame frame = { number (0), number (0), sizes->sides[FK_AXIS_X], sizes->sides[FK_AXIS_Y] };

  frame.covered_left = DO (MUL, sizes->first_cell_x, number (pass->cell_width));
  frame.covered_width =
      DO (MUL, DO (SUB, sizes->end_cell_x, sizes->first_cell_x), number (pass->cell_width));
  frame.covered_height = DO (MUL, sizes->end_cell_y, number (pass->cell_height));
  if (!pass->slices)
    return frame;

  FkGridValue step = number ((gint64) pass->threads_y * fk_pass_get_cell (pass, FK_AXIS_Y));
  frame.top = DO (MUL, m->first_row, step);
  frame.height = DO (SUB, DO (MIN, DO (MUL, m->end_row, step), frame.height), frame.top);
  frame.covered_height = DO (MAX, DO (SUB, frame.covered_height, frame.top), number (0));
  frame.covered_height = DO (MIN, frame.covered_height, frame.height);
  return frame;
}

/* The first thread blocks take the blocks that no cell covers. Their threads wait for memory far
 * more often, so at the end they would keep a whole launch waiting. */
static void map_aligned (FkMapper *m, const FkGridSizes *sizes)
{
  const FkPass *pass = m->pass;
  gint64 n_threads = (gint64) pass->threads_x * pass->threads_y;
  FkEdgeFrame frame = find_frame (m, sizes);
  FkGridValue n_first = pass->is_general
      ? fk_mapper_get_size (m, IN_GRID (n_edge_thread_blocks), 0)
      : DO (DIV, DO (ADD, fk_mapper_count_edge_blocks (m, &frame), number (n_threads - 1)),
            number (n_threads));

  FkGridValue index = DO (SUB, block, n_first);
  DO (IF, number (-1), index);
  map_cells (m, sizes, index);
  fk_grid_code_end (m->code);

  FkGridValue i = fk_mapper_affine (
      m, fk_mapper_affine (m, block, pass->threads_y, thread_y), pass->threads_x, thread_x);
  DO (RETURN_UNLESS, i, fk_mapper_count_edge_blocks (m, &frame));
  fk_mapper_find_edge_block (m, &frame, i);
}

static void map_whole (FkMapper *m)
{
  const FkPass *pass = m->pass;
  const FkGridBody edge = fk_grid_body_new (pass, &pass->edge);
  gboolean has_rest = pass->fast.ir && (pass->is_general || fk_pass_count_edge_blocks (pass) > 0);
  guint rows = fk_pass_count_unaligned_rows (pass);
  const FkGridValue y = { "y" };
  const FkGridSizes sizes = fk_mapper_get_sizes (m, 0, pass);
  FkCover cover = fk_pass_cover_blocks (pass);

  if (pass->fast.ir) {
    DO (IF_SET, aligned);
    if (has_rest)
      map_aligned (m, &sizes);
    else
      map_cells (m, &sizes, block);
    fk_grid_code_end (m->code);
  }
  if (has_rest)
    DO (IF, aligned, number (1));
  FkDivision at =
      fk_mapper_divide_by_size (m, block, IN_GRID (block_columns), cover.columns, cover.count);
  at.quotient = fk_mapper_affine (m, m->first_row, fk_pass_get_cell (pass, FK_AXIS_Y), at.quotient);
  find_place (m, at, number (0), sizes.sides[FK_AXIS_X],
      rows > 1 ? number (fk_ceil_div (pass->height, rows)) : sizes.sides[FK_AXIS_Y]);
  if (rows > 1)
    NAMED (SET, "y", DO (MUL, y, number (rows)));
  if (has_rest)
    fk_grid_code_end (m->code);
  fk_mapper_comment (m, "The edge body stores one block, at any alignment.");
  if (rows > 1) {
    FkGridValue count =
        has_rest ? DO (CHOOSE, aligned, number (1), number (rows), number (1)) : number (rows);
    NAMED (SET, "y", DO (FOR, y, DO (MIN, DO (ADD, y, count), number (pass->height)), number (1)));
  }
  fk_grid_code_add_body (m->code, &edge);
  if (rows > 1)
    fk_grid_code_end (m->code);
}

static void map_in_turns (FkMapper *m)
{
  const FkPass *pass = m->pass;
  FkGridValue count =
      DO (CHOOSE, number (0), aligned, number (fk_pass_count_thread_blocks (pass, TRUE)),
          number (fk_pass_count_thread_blocks (pass, FALSE)));

  NAMED (SET, "block", DO (FOR, block, count, number (pass->persistent_blocks)));
  fk_grid_code_continue_for_return (m->code);
  map_whole (m);
  DO (NEXT_BLOCK, number (0));
  fk_grid_code_end (m->code);
}

void fk_emit_grid (GString *out, const FkPass *pass, const FkGridSyntax *syntax, guint indent)
{
  g_autoptr (FkGridCode) code = fk_grid_code_new ();
  FkMapper *m = &(FkMapper){ code, pass, syntax };

  if (pass->slices) {
    m->first_row = DO (AND, slice, number (G_MAXUINT16));
    m->end_row = DO (ADD, DO (SHR, slice, number (16)), number (1));
  }
  /* A launch is as large as its largest frame needs. */
  if (pass->is_general && pass->items > 1)
    DO (RETURN_UNLESS, item, fk_mapper_get_size (m, IN_GRID (items), 0));
  if (fk_pass_has (pass, FK_OP_PRODUCT, FK_AXIS_X, FK_AXIS_Y)) {
    FkGridValue thread = fk_mapper_affine (m, thread_y, pass->threads_x, thread_x);
    NAMED (NAME, "warp_lane", DO (AND, thread, number (FK_GPU_WARP_THREADS - 1)));
    NAMED (NAME, "has_cell", number (0));
  }
  if (syntax->has_shared_tables && pass->n_shared_tables > 0)
    fk_grid_code_share_tables (code, pass);
  (pass->tiling ? fk_mapper_map_tiles : pass->persistent_blocks > 0 ? map_in_turns : map_whole) (m);
  fk_grid_code_print (code, syntax, indent, out);
}
