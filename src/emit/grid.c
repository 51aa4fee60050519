/* Maps threads to the cells and the blocks of a pass, with tiles or without.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "emit/grid.h"

#include "emit/grid-code.h"
#include "emit/grid-prefetch.h"
#include "emit/grid-tables.h"
#include "ir/integers.h"
#include "ir/shared-tables.h"
#include "ir/sized-grid.h"
#include "ir/warp-stores.h"
#include "plan/costs.h"

typedef FkGridValue Value;

typedef struct {
  FkGridCode *code;
  const FkPass *pass;
  const FkGridSyntax *syntax;
  Value first_row, end_row; /* A slice has these rows of tiles, or of thread blocks of cells. */
  Value tile[2];            /* Its position among the tiles. */
} Mapper;

static const Value block = { "block" }, thread_x = { "thread_x" }, thread_y = { "thread_y" },
                   aligned = { "aligned" }, item = { "item" }, slice = { "slice" };

static Value number (gint64 constant)
{
  return (Value){ .constant = (gint32) constant };
}

#define NAMED(op, name, ...) \
  fk_grid_code_add (m->code, FK_GRID_##op, name, (const Value[4]){ __VA_ARGS__ })
#define DO(op, ...) NAMED (op, NULL, __VA_ARGS__)

static Value affine (Mapper *m, Value x, gint64 scale, Value offset)
{
  return DO (ADD, DO (MUL, x, number (scale)), offset);
}

typedef struct {
  Value quotient, rest;
} Division;

static Division divide (Mapper *m, Value x, Value divisor)
{
  Value quotient = DO (DIV, x, divisor);
  return (Division){ quotient, DO (SUB, x, DO (MUL, quotient, divisor)) };
}

/* The same for a constant, and an @x below @limit. An assembler would leave it a slow division. */
static Division divide_by (Mapper *m, Value x, guint divisor, guint limit)
{
  gboolean is_power = (divisor & (divisor - 1)) == 0;
  if (divisor == 1 || (!is_power && (guint64) limit * divisor > G_MAXUINT32))
    return divide (m, x, number (divisor));

  Value quotient = is_power ? DO (SHR, x, number (__builtin_ctz (divisor)))
                            : DO (MUL_HIGH, x, number (G_MAXUINT32 / divisor + 1));
  return (Division){ quotient, DO (SUB, x, DO (MUL, quotient, number (divisor))) };
}

/* Returns: the word at @offset of a general pass's FkSizedGrid, or else @constant */
static Value get_size (Mapper *m, gsize offset, gint64 constant)
{
  return m->pass->is_general
      ? DO (READ_RECORD, number ((gint64) (m->pass->grid_offset_bytes + offset)))
      : number (constant);
}

#define IN_GRID(field) G_STRUCT_OFFSET (FkSizedGrid, field)
#define IN_PHASE(phase, field) \
  (sizeof (FkSizedGrid) + (phase) * sizeof (FkSizedPhase) + G_STRUCT_OFFSET (FkSizedPhase, field))
#define IN_MEMORY(index, field) \
  (fk_sized_grid_locate_memory (m->pass, index) + G_STRUCT_OFFSET (FkSizedMemory, field))

/* Divides by the FkDivisor at @offset of a general pass's grid, or else as divide_by() does. */
static Division divide_by_size (Mapper *m, Value x, gsize offset, guint divisor, guint limit)
{
  if (!m->pass->is_general)
    return divide_by (m, x, divisor, limit);

  Value inverse = get_size (m, offset + G_STRUCT_OFFSET (FkDivisor, inverse), 0);
  Value quotient = DO (MUL_HIGH, DO (ADD, x, x), inverse);
  return (Division){ quotient, DO (SUB, x, DO (MUL, quotient, get_size (m, offset, 0))) };
}

/* The grid of a pass or a phase, as FkPass has it. */
typedef struct {
  Value sides[2], first_cell_x, end_cell_x, end_cell_y;
} Sizes;

static Sizes get_sizes (Mapper *m, guint phase, const FkPass *pass)
{
  Sizes sizes;

  sizes.sides[FK_AXIS_X] = get_size (m, IN_PHASE (phase, width), pass->width);
  sizes.sides[FK_AXIS_Y] = get_size (m, IN_PHASE (phase, height), pass->height);
  sizes.first_cell_x = get_size (m, IN_PHASE (phase, first_cell_x), pass->first_cell_x);
  sizes.end_cell_x = get_size (m, IN_PHASE (phase, end_cell_x), pass->end_cell_x);
  sizes.end_cell_y = get_size (m, IN_PHASE (phase, end_cell_y), pass->end_cell_y);
  return sizes;
}

G_GNUC_PRINTF (2, 3) static void comment (Mapper *m, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  g_autofree char *text = g_strdup_vprintf (format, args);
  va_end (args);
  NAMED (COMMENT, text, number (0));
}

static void set_position (Mapper *m, Value x, Value y)
{
  NAMED (SET, "x", x);
  NAMED (SET, "y", y);
}

FkGridBody fk_grid_body_new (const FkPass *pass, const FkBody *body)
{
  FkGridBody placed = { pass, body->ir, .loose_slots = pass->loose_slots };

  for (guint s = 0; s < FK_MAX_SLOTS; s++)
    placed.slots[s] = s;
  return placed;
}

static FkWarpStores survey_stores (const Mapper *m)
{
  /* Lanes that go on to their next cell would not wait for the others. */
  return m->syntax->has_warp_stores && m->pass->persistent_blocks == 0
      ? fk_warp_stores_survey (m->pass)
      : (FkWarpStores){ 0 };
}

/* Names the variables of FkGridBody.staging_bytes. The cells from @end on are left out. */
static void name_segment (
    Mapper *m, Value thread, guint n_lanes, guint lane_rows, Value x, const Value *end)
{
  Division row = divide_by (m, thread, lane_rows, G_MAXUINT16);
  Value lane = DO (AND, row.quotient, number (n_lanes - 1));
  Value first = DO (AND, thread, number (-(gint64) n_lanes * lane_rows));

  NAMED (NAME, "lane", lane);
  NAMED (NAME, "segment", affine (m, row.rest, n_lanes, first));
  NAMED (NAME, "lanes",
      end ? DO (MIN, DO (SUB, *end, DO (SUB, x, lane)), number (n_lanes)) : number (n_lanes));
}

/* A rectangle of blocks, some of whose top rows have a run of blocks that cells cover. */
typedef struct {
  Value left, top, width, height;
  Value covered_left, covered_width, covered_height;
} Frame;

static Value count_edge_blocks (Mapper *m, const Frame *f)
{
  Value all = DO (MUL, f->width, f->height);
  return DO (SUB, all, DO (MUL, f->covered_width, f->covered_height));
}

/* The edge blocks are numbered beside the cells, from their right round to their left, and then
 * below them. */
static void find_edge_block (Mapper *m, const Frame *f, Value i)
{
  Value strip = DO (SUB, f->width, f->covered_width), beside = DO (MUL, strip, f->covered_height);
  Value index = DO (CHOOSE, i, beside, i, DO (SUB, i, beside));
  Division at = divide (m, index, DO (CHOOSE, i, beside, strip, f->width));
  Value after = DO (ADD, f->covered_left, f->covered_width);
  Value x = DO (ADD, DO (CHOOSE, i, beside, after, f->left), at.rest);
  Value y = DO (CHOOSE, i, beside, f->top, DO (ADD, f->top, f->covered_height));
  Value right = DO (ADD, f->left, f->width), wrapped = DO (SUB, x, f->width);

  x = DO (CHOOSE, x, right, x, wrapped);
  set_position (m, x, DO (ADD, y, at.quotient));
}

/* Gives each thread a place in a rectangle from (@left, 0), and ends those that fall outside it.
 * Returns: its x */
static Value find_place (Mapper *m, Division at, Value left, Value width, Value height)
{
  Value x = affine (m, at.rest, m->pass->threads_x, thread_x);
  Value y = affine (m, at.quotient, m->pass->threads_y, thread_y);

  DO (RETURN_UNLESS, x, width);
  DO (RETURN_UNLESS, y, height);
  x = DO (ADD, x, left);
  set_position (m, x, y);
  return x;
}

typedef struct {
  Value first, end;
} Range;

/* Runs a fast body with PRODUCTs for thread @i of a rectangle of @cells, which is @width cells wide
 * at most. A quad that falls outside it repeats the nearest one. */
static void map_quads (
    Mapper *m, const FkGridBody *body, Value i, guint width, const Range cells[2])
{
  const guint quad[] = { fk_pass_get_quad (body->pass, FK_AXIS_X),
    fk_pass_get_quad (body->pass, FK_AXIS_Y) };
  Division lane = divide_by (m, i, FK_QUAD_LANES, G_MAXUINT16);
  Division at =
      divide_by (m, lane.quotient, (guint) fk_ceil_div (width, quad[FK_AXIS_X]), G_MAXUINT16);
  Value position[] = { at.rest, at.quotient }, has_cell = number (1);

  for (FkAxis axis = 0; axis < 2; axis++) {
    Value first = affine (m, position[axis], quad[axis], cells[axis].first);
    has_cell = DO (CHOOSE, first, cells[axis].end, has_cell, number (0));
    first = DO (MIN, first, DO (SUB, cells[axis].end, number (quad[axis])));
    position[axis] = quad[axis] > 1 ? DO (ADD, first, lane.rest) : first;
  }
  NAMED (SET, "has_cell", has_cell);
  set_position (m, position[FK_AXIS_X], position[FK_AXIS_Y]);
  fk_grid_code_add_body (m->code, body);
}

static void map_cells (Mapper *m, const Sizes *sizes, Value index)
{
  const FkPass *pass = m->pass;
  FkGridBody body = fk_grid_body_new (pass, &pass->fast);
  FkCover cover = fk_pass_cover_cells (pass);

  comment (m, "The fast body stores a cell of %ux%u blocks.", pass->cell_width, pass->cell_height);
  Division at = divide_by_size (m, index, IN_GRID (columns), cover.columns, cover.count);
  at.quotient = DO (ADD, at.quotient, m->first_row);
  if (fk_pass_has_quads (pass)) {
    const Range cells[] = {
      { affine (m, at.rest, pass->threads_x, sizes->first_cell_x), sizes->end_cell_x },
      { affine (m, at.quotient, pass->threads_y, number (0)), sizes->end_cell_y },
    };
    map_quads (m, &body, affine (m, thread_y, pass->threads_x, thread_x), pass->threads_x, cells);
    DO (RETURN, number (0));
    return;
  }
  Value x = find_place (m, at, sizes->first_cell_x,
      DO (SUB, sizes->end_cell_x, sizes->first_cell_x), sizes->end_cell_y);
  const FkWarpStores stores = survey_stores (m);
  guint n_lanes = fk_warp_stores_count_lanes (&stores, pass->threads_x, 1);
  if (n_lanes > 0) {
    body.staging_bytes = stores.longest_row_bytes * pass->threads_x * pass->threads_y;
    gboolean are_whole = !pass->is_general && fk_pass_count_cells_in_row (pass) % n_lanes == 0;
    name_segment (m, affine (m, thread_y, pass->threads_x, thread_x), n_lanes, 1, x,
        are_whole ? NULL : &sizes->end_cell_x);
  }
  fk_grid_code_add_body (m->code, &body);
  DO (RETURN, number (0));
}

/* Returns: the blocks that a launch without tiles computes */
static Frame find_frame (Mapper *m, const Sizes *sizes)
{
  const FkPass *pass = m->pass;
  Frame frame = { number (0), number (0), sizes->sides[FK_AXIS_X], sizes->sides[FK_AXIS_Y] };

  frame.covered_left = DO (MUL, sizes->first_cell_x, number (pass->cell_width));
  frame.covered_width =
      DO (MUL, DO (SUB, sizes->end_cell_x, sizes->first_cell_x), number (pass->cell_width));
  frame.covered_height = DO (MUL, sizes->end_cell_y, number (pass->cell_height));
  if (!pass->slices)
    return frame;

  Value step = number ((gint64) pass->threads_y * fk_pass_get_cell (pass, FK_AXIS_Y));
  frame.top = DO (MUL, m->first_row, step);
  frame.height = DO (SUB, DO (MIN, DO (MUL, m->end_row, step), frame.height), frame.top);
  frame.covered_height = DO (MAX, DO (SUB, frame.covered_height, frame.top), number (0));
  frame.covered_height = DO (MIN, frame.covered_height, frame.height);
  return frame;
}

/* The first thread blocks take the blocks that no cell covers. Their threads wait for memory far
 * more often, so at the end they would keep a whole launch waiting. */
static void map_aligned (Mapper *m, const Sizes *sizes)
{
  const FkPass *pass = m->pass;
  gint64 n_threads = (gint64) pass->threads_x * pass->threads_y;
  Frame frame = find_frame (m, sizes);
  Value n_first = pass->is_general
      ? get_size (m, IN_GRID (n_edge_thread_blocks), 0)
      : DO (DIV, DO (ADD, count_edge_blocks (m, &frame), number (n_threads - 1)),
            number (n_threads));

  Value index = DO (SUB, block, n_first);
  DO (IF, number (-1), index);
  map_cells (m, sizes, index);
  fk_grid_code_end (m->code);

  Value i = affine (m, affine (m, block, pass->threads_y, thread_y), pass->threads_x, thread_x);
  DO (RETURN_UNLESS, i, count_edge_blocks (m, &frame));
  find_edge_block (m, &frame, i);
}

static void map_whole (Mapper *m)
{
  const FkPass *pass = m->pass;
  const FkGridBody edge = fk_grid_body_new (pass, &pass->edge);
  gboolean has_rest = pass->fast.ir && (pass->is_general || fk_pass_count_edge_blocks (pass) > 0);
  guint rows = fk_pass_count_unaligned_rows (pass);
  const Value y = { "y" };
  const Sizes sizes = get_sizes (m, 0, pass);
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
  Division at = divide_by_size (m, block, IN_GRID (block_columns), cover.columns, cover.count);
  at.quotient = affine (m, m->first_row, fk_pass_get_cell (pass, FK_AXIS_Y), at.quotient);
  find_place (m, at, number (0), sizes.sides[FK_AXIS_X],
      rows > 1 ? number (fk_ceil_div (pass->height, rows)) : sizes.sides[FK_AXIS_Y]);
  if (rows > 1)
    NAMED (SET, "y", DO (MUL, y, number (rows)));
  if (has_rest)
    fk_grid_code_end (m->code);
  comment (m, "The edge body stores one block, at any alignment.");
  if (rows > 1) {
    Value count =
        has_rest ? DO (CHOOSE, aligned, number (1), number (rows), number (1)) : number (rows);
    NAMED (SET, "y", DO (FOR, y, DO (MIN, DO (ADD, y, count), number (pass->height)), number (1)));
  }
  fk_grid_code_add_body (m->code, &edge);
  if (rows > 1)
    fk_grid_code_end (m->code);
}

static void map_in_turns (Mapper *m)
{
  const FkPass *pass = m->pass;
  Value count = DO (CHOOSE, number (0), aligned, number (fk_pass_count_thread_blocks (pass, TRUE)),
      number (fk_pass_count_thread_blocks (pass, FALSE)));

  NAMED (SET, "block", DO (FOR, block, count, number (pass->persistent_blocks)));
  fk_grid_code_continue_for_return (m->code);
  map_whole (m);
  DO (NEXT_BLOCK, number (0));
  fk_grid_code_end (m->code);
}

/* Where the @count ranges of a row or a column of tiles move by a constant, but for the ends of the
 * grid, arithmetic saves the wait for the table. Returns: whether they do */
static gboolean compute_range (
    Mapper *m, const FkCellRange *all, guint count, Value t, Range *range)
{
  gint64 middle = (count - 1) / 2;
  gint64 step = count > 1 ? all[middle + 1].first - all[middle].first : 0;
  gint64 first = all[middle].first - step * middle, end = all[middle].end - step * middle;
  gint64 least = all[0].first, most = all[count - 1].end;

  for (guint i = 0; i < count; i++)
    if (all[i].first != MAX (first + step * i, least) || all[i].end != MIN (end + step * i, most))
      return FALSE;
  *range = (Range){ affine (m, t, step, number (first)), affine (m, t, step, number (end)) };
  if (first < least)
    range->first = DO (MAX, range->first, number (least));
  if (end + step * (count - 1) > most)
    range->end = DO (MIN, range->end, number (most));
  return TRUE;
}

static Range unpack_range (Mapper *m, Value word)
{
  Value first = DO (AND, word, number (G_MAXUINT16));
  return (Range){ first, DO (SHR, word, number (16)) };
}

static Range read_range (Mapper *m, guint phase, FkAxis axis)
{
  Value table = get_size (m, IN_PHASE (phase, ranges) + axis * sizeof (guint32), 0);
  return unpack_range (m, DO (READ_RECORD, affine (m, m->tile[axis], sizeof (FkCellRange), table)));
}

static Range find_range (Mapper *m, const FkRangeIndex *index)
{
  const FkTiling *tiling = m->pass->tiling;
  const FkCellRange *all = &g_array_index (tiling->ranges, FkCellRange, index->start);
  FkAxis along = index->steps[FK_AXIS_X] ? FK_AXIS_X : FK_AXIS_Y;
  Range range;

  if (index->steps[1 - along] == 0 &&
      compute_range (
          m, all, index->steps[along] ? tiling->counts[along] : 1, m->tile[along], &range))
    return range;

  Value offset = number ((gint64) (tiling->table_offset_bytes + index->start * sizeof *all));
  for (FkAxis axis = 0; axis < 2; axis++)
    offset = affine (m, m->tile[axis], (gint64) (index->steps[axis] * sizeof *all), offset);
  return unpack_range (m, DO (READ, offset));
}

static void name_tiles (Mapper *m, guint phase, const Range cells[2])
{
  const FkTiling *tiling = m->pass->tiling;

  for (const FkTileMemory *t = tiling->memories; t < tiling->memories + tiling->n_memories; t++) {
    if (t->writer != phase)
      continue;
    g_autofree char *name = g_strdup_printf ("tile%u", t->slot);
    Value left = affine (m, cells[FK_AXIS_X].first, t->cell[0], number (t->origin[0]));
    Value top = affine (m, item, t->item_rows, number (t->origin[1]));
    top = affine (m, cells[FK_AXIS_Y].first, t->cell[1], top);
    if ((t->cell[0] | t->origin[0]) % FK_TILE_ALIGNMENT != 0)
      left = DO (AND, left, number (-FK_TILE_ALIGNMENT));
    guint index = (guint) (t - tiling->memories);
    g_autofree char *pitch_name = g_strdup_printf ("pitch%u", t->slot);
    Value pitch = get_size (m, IN_MEMORY (index, pitch_bytes), t->pitch_bytes);
    Value corner = DO (ADD, DO (MUL, top, pitch), left);
    NAMED (NAME_TILE, name,
        DO (SUB, get_size (m, IN_MEMORY (index, offset_bytes), t->offset_bytes), corner));
    if (m->pass->is_general)
      NAMED (NAME, pitch_name, pitch);
  }
}

static FkGridBody place_body (const Mapper *m, guint phase, const FkBody *body)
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

static guint count_threads (const Mapper *m)
{
  return m->syntax->is_serial ? 1 : m->pass->threads_x;
}

static void map_edge_blocks (
    Mapper *m, guint phase, const Sizes *sizes, const Range cells[2], const Range inner[2])
{
  const FkPass *pass = m->pass->tiling->passes[phase];
  const FkGridBody body = place_body (m, phase, &pass->edge);
  Value start[2], length[2], covered[2];

  for (FkAxis axis = 0; axis < 2; axis++) {
    Value cell = number (fk_pass_get_cell (pass, axis));
    Value end = DO (MIN, DO (MUL, cells[axis].end, cell), sizes->sides[axis]);
    start[axis] = DO (MUL, cells[axis].first, cell);
    length[axis] = DO (SUB, end, start[axis]);
    covered[axis] =
        DO (MUL, DO (MAX, DO (SUB, inner[axis].end, inner[axis].first), number (0)), cell);
  }
  Value left = DO (MUL, DO (MIN, inner[0].first, cells[0].end), number (pass->cell_width));
  const Frame frame = { start[0], start[1], length[0], length[1],
    DO (CHOOSE, number (0), covered[0], left, start[0]), covered[0], covered[1] };

  comment (m, "The edge body stores single blocks, at any alignment.");
  /* The last threads often have no cell, so they come first. */
  Value first = DO (SUB, number (count_threads (m) - 1), thread_x);
  Value i = DO (FOR, first, count_edge_blocks (m, &frame), number (count_threads (m)));
  find_edge_block (m, &frame, i);
  fk_grid_code_add_body (m->code, &body);
  fk_grid_code_end (m->code);
}

/* Returns: the number of this thread, counted from the one that takes the first cell of a phase */
static Value number_thread (Mapper *m, guint phase)
{
  guint first = m->pass->tiling->phases[phase].first_thread;
  if (first == 0 || m->syntax->is_serial)
    return thread_x;

  Value later = DO (SUB, thread_x, number (first));
  return DO (CHOOSE, thread_x, number (first), DO (ADD, later, number (count_threads (m))), later);
}

static void map_tile_cells (Mapper *m, guint index, const FkBody *served, const Range cells[2])
{
  const FkPhase *phase = &m->pass->tiling->phases[index];
  FkGridBody body = place_body (m, index, served);
  guint count = phase->most_cells[FK_AXIS_X] * phase->lane_rows *
      (guint) fk_ceil_div (phase->most_cells[FK_AXIS_Y], phase->lane_rows);
  guint limit = MAX (count, count_threads (m));
  gboolean loops = m->pass->is_general || count > count_threads (m);
  Value thread = number_thread (m, index);
  Value i = loops ? DO (FOR, thread, get_size (m, IN_PHASE (index, most_cells), count),
                        number (count_threads (m)))
                  : thread;
  Division lane = divide_by (m, i, phase->lane_rows, limit);
  Division at = divide_by_size (
      m, lane.quotient, IN_PHASE (index, most_columns), phase->most_cells[FK_AXIS_X], limit);
  Value x = DO (ADD, cells[FK_AXIS_X].first, at.rest);
  Value y =
      phase->lane_rows > 1 ? affine (m, at.quotient, phase->lane_rows, lane.rest) : at.quotient;

  y = DO (ADD, cells[FK_AXIS_Y].first, y);
  set_position (m, x, y);
  const FkWarpStores stores =
      body.pass == m->pass && !m->pass->is_general ? survey_stores (m) : (FkWarpStores){ 0 };
  guint n_lanes = fk_warp_stores_count_tile_lanes (&stores, count_threads (m),
      phase->most_cells[FK_AXIS_X], phase->lane_rows,
      m->pass->tiling->shared_bytes + fk_pass_count_shared_table_bytes (m->pass));
  body.staging_bytes = n_lanes > 0 ? stores.longest_row_bytes * count_threads (m) : 0;
  FkGridOp guard = body.staging_bytes > 0 ? FK_GRID_RETURN_UNLESS : FK_GRID_IF;
  fk_grid_code_add (m->code, guard, NULL, (const Value[4]){ y, cells[FK_AXIS_Y].end });
  fk_grid_code_add (m->code, guard, NULL, (const Value[4]){ x, cells[FK_AXIS_X].end });
  if (n_lanes > 0)
    name_segment (m, thread_x, n_lanes, phase->lane_rows, x, &cells[FK_AXIS_X].end);
  fk_grid_code_add_body (m->code, &body);
  for (guint open = (guard == FK_GRID_IF ? 2 : 0) + loops; open > 0; open--)
    fk_grid_code_end (m->code);
}

static void map_tile_quads (Mapper *m, guint index, const Range cells[2])
{
  const FkPass *pass = m->pass->tiling->passes[index];
  const FkGridBody body = place_body (m, index, &pass->fast);
  const guint *most = m->pass->tiling->phases[index].most_cells;
  gint64 count = FK_QUAD_LANES;

  for (FkAxis axis = 0; axis < 2; axis++) {
    count *= fk_ceil_div (most[axis], fk_pass_get_quad (pass, axis));
    DO (IF, cells[axis].first, cells[axis].end);
  }
  Value end = number (fk_ceil_div (count, FK_GPU_WARP_THREADS) * FK_GPU_WARP_THREADS);
  Value i = DO (FOR, number_thread (m, index), end, number (count_threads (m)));
  map_quads (m, &body, i, most[FK_AXIS_X], cells);
  for (guint open = 3; open > 0; open--)
    fk_grid_code_end (m->code);
}

static void map_phase (Mapper *m, guint phase, const Range cells[2])
{
  const FkPass *pass = m->pass->tiling->passes[phase];

  const Sizes sizes = get_sizes (m, phase, pass);

  comment (m, "Phase %u has cells of %ux%u blocks.", phase + 1, fk_pass_get_cell (pass, FK_AXIS_X),
      fk_pass_get_cell (pass, FK_AXIS_Y));
  if (m->pass->tiling->phases[phase].needs_barrier)
    DO (BARRIER, number (0));
  if (!pass->fast.ir) {
    map_tile_cells (m, phase, &pass->edge, cells);
    return;
  }

  Value rows = DO (CHOOSE, number (0), aligned, sizes.end_cell_y, number (0));
  Range inner[] = { cells[FK_AXIS_X], cells[FK_AXIS_Y] };
  if (pass->is_general || pass->first_cell_x > 0)
    inner[FK_AXIS_X].first = DO (MAX, inner[FK_AXIS_X].first, sizes.first_cell_x);
  if (pass->is_general || pass->end_cell_x < fk_pass_count_cells (pass, FK_AXIS_X))
    inner[FK_AXIS_X].end = DO (MIN, inner[FK_AXIS_X].end, sizes.end_cell_x);
  inner[FK_AXIS_Y].end = DO (MIN, inner[FK_AXIS_Y].end, rows);
  Value uncovered = DO (SUB, cells[FK_AXIS_Y].end, inner[FK_AXIS_Y].end);
  uncovered = DO (ADD, uncovered, DO (SUB, cells[FK_AXIS_X].end, inner[FK_AXIS_X].end));
  DO (IF_SET, DO (ADD, uncovered, DO (SUB, inner[FK_AXIS_X].first, cells[FK_AXIS_X].first)));
  map_edge_blocks (m, phase, &sizes, cells, inner);
  fk_grid_code_end (m->code);
  comment (m, "The fast body stores whole cells.");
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
static void find_tile (Mapper *m)
{
  const FkPass *pass = m->pass;
  guint columns = pass->tiling->counts[FK_AXIS_X], limit = fk_pass_count_thread_blocks (pass, TRUE);

  if (!starts_with_edges (pass)) {
    Division at = divide_by_size (m, block, IN_GRID (columns), columns, limit);
    m->tile[FK_AXIS_X] = at.rest;
    m->tile[FK_AXIS_Y] = DO (ADD, at.quotient, m->first_row);
    return;
  }

  Value end = pass->slices ? m->end_row : number (pass->tiling->counts[FK_AXIS_Y]);
  Value n_outer = DO (MUL, DO (SUB, end, m->first_row), number (2));
  Division inner = divide_by (m, DO (SUB, block, n_outer), columns - 2, limit);
  Value side = DO (MUL, DO (AND, block, number (1)), number (columns - 1));
  Value row = DO (CHOOSE, block, n_outer, DO (SHR, block, number (1)), inner.quotient);

  m->tile[FK_AXIS_X] = DO (CHOOSE, block, n_outer, side, DO (ADD, inner.rest, number (1)));
  m->tile[FK_AXIS_Y] = DO (SUB, DO (SUB, end, number (1)), row);
}

static void map_tiles (Mapper *m)
{
  const FkTiling *tiling = m->pass->tiling;
  Range cells[FK_MAX_PHASES][2];

  if (m->pass->is_general)
    DO (RETURN_UNLESS, block, get_size (m, IN_GRID (thread_blocks), 0));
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
      fk_grid_code_prefetch (m->code, tiling, m->tile, starts_with_edges (m->pass));
      prefetches = FALSE;
    }
    name_tiles (m, phase, cells[phase]);
    map_phase (m, phase, cells[phase]);
  }
}

void fk_emit_grid (GString *out, const FkPass *pass, const FkGridSyntax *syntax, guint indent)
{
  g_autoptr (FkGridCode) code = fk_grid_code_new ();
  Mapper *m = &(Mapper){ code, pass, syntax };

  if (pass->slices) {
    m->first_row = DO (AND, slice, number (G_MAXUINT16));
    m->end_row = DO (ADD, DO (SHR, slice, number (16)), number (1));
  }
  /* A launch is as large as its largest frame needs. */
  if (pass->is_general && pass->items > 1)
    DO (RETURN_UNLESS, item, get_size (m, IN_GRID (items), 0));
  if (fk_pass_has (pass, FK_OP_PRODUCT, FK_AXIS_X, FK_AXIS_Y)) {
    Value thread = affine (m, thread_y, pass->threads_x, thread_x);
    NAMED (NAME, "warp_lane", DO (AND, thread, number (FK_GPU_WARP_THREADS - 1)));
    NAMED (NAME, "has_cell", number (0));
  }
  if (syntax->has_shared_tables && pass->n_shared_tables > 0)
    fk_grid_code_share_tables (code, pass);
  (pass->tiling ? map_tiles : pass->persistent_blocks > 0 ? map_in_turns : map_whole) (m);
  fk_grid_code_print (code, syntax, indent, out);
}
