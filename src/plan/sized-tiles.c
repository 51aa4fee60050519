/* Chooses a tile in a few microseconds, from two probes along each axis, and follows all tiles back
 * through the phases.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/sized-tiles.h"

#include <math.h>

#include "ir/integers.h"
#include "plan/costs.h"
#include "plan/general.h"

typedef struct {
  const FkPlan *plan;
  const FkTiling *tiling;
  FkRecordView record;
  FkSizedGrid *grid;
  /* A tile of n cells along an axis needs about start + slope * n of a phase's. */
  struct {
    float start, slope;
  } growth[FK_MAX_PHASES][2];
} Sizer;

static gint32 count_blocks (const Sizer *self, guint phase, FkAxis axis)
{
  const FkSizedPhase *sized = &self->grid->phases[phase];
  return (gint32) (axis == FK_AXIS_X ? sized->width : sized->height);
}

static gint32 count_cells (const Sizer *self, guint phase, FkAxis axis)
{
  return (gint32) fk_ceil_div (
      count_blocks (self, phase, axis), fk_pass_get_cell (self->tiling->passes[phase], axis));
}

/* Adds what a phase loads for @cells to the @needed spans of each memory. */
static void add_loads (const Sizer *self, guint phase, FkAxis axis, const FkCellRange *cells,
    gsize count, FkSpan *needed)
{
  const FkPass *pass = self->tiling->passes[phase];
  const FkGeneralPass *reaches = g_hash_table_lookup (self->plan->general->passes, pass);
  const FkSizedPhase *sized = &self->grid->phases[phase];
  gint32 cell = (gint32) fk_pass_get_cell (pass, axis), blocks = count_blocks (self, phase, axis);
  gint32 first = axis == FK_AXIS_X ? (gint32) sized->first_cell_x : 0;
  gint32 last = (gint32) (axis == FK_AXIS_X ? sized->end_cell_x : sized->end_cell_y) - 1;
  FkSpan *by_slot[FK_MAX_SLOTS] = { NULL }, *spans = needed + self->tiling->n_memories * count;
  gboolean reads_tiles = FALSE;

  for (guint s = 0; s < self->tiling->phases[phase].n_slots; s++) {
    const FkTileMemory *m =
        fk_tiling_find_memory (self->tiling, self->tiling->phases[phase].slots[s]);
    by_slot[s] = m ? needed + (m - self->tiling->memories) * count : NULL;
    reads_tiles |= m && m->writer < phase;
  }
  if (!reads_tiles)
    return;
  for (gsize i = 0; i < count; i++)
    spans[i] = (FkSpan){ cells[i].first * cell, MIN (cells[i].end * cell, blocks) - 1 };
  fk_reach_follow (reaches->edge, self->record, axis, spans, (guint) count, by_slot);
  if (last < first)
    return;
  for (gsize i = 0; i < count; i++)
    spans[i] =
        (FkSpan){ CLAMP (cells[i].first, first, last), CLAMP (cells[i].end - 1, first, last) };
  fk_reach_follow (reaches->fast, self->record, axis, spans, (guint) count, by_slot);
}

/* Sets @cells to those of a phase that store what is @needed, and at least one. */
static void cover (const Sizer *self, guint phase, FkAxis axis, const FkSpan *needed, gsize count,
    FkCellRange *cells)
{
  gint32 last = count_cells (self, phase, axis) - 1;

  for (gsize i = 0; i < count; i++)
    cells[i] = (FkCellRange){ (guint16) last, 1 };
  for (guint m = 0; m < self->tiling->n_memories; m++, needed += count) {
    gint32 cell = self->tiling->memories[m].cell[axis];
    for (gsize i = 0; self->tiling->memories[m].writer == phase && i < count; i++) {
      gint32 first = CLAMP (needed[i].first / cell, 0, last);
      gint32 end = CLAMP (needed[i].last / cell, 0, last) + 1;
      cells[i] =
          (FkCellRange){ (guint16) MIN (cells[i].first, first), (guint16) MAX (cells[i].end, end) };
    }
  }
  for (gsize i = 0; i < count; i++)
    cells[i].first = MIN (cells[i].first, cells[i].end - 1);
}

/* @ranges has @count for each phase, of which the last one's are given. */
static void follow (const Sizer *self, FkAxis axis, FkCellRange *ranges, gsize count)
{
  gsize n_spans = self->tiling->n_memories * count;
  g_autofree FkSpan *needed = g_new0 (FkSpan, n_spans + count);

  for (gsize i = 0; i < n_spans; i++)
    needed[i] = (FkSpan){ G_MAXINT32, -1 };
  for (guint p = self->tiling->n_phases - 1; p > 0; p--) {
    add_loads (self, p, axis, ranges + p * count, count, needed);
    cover (self, p - 1, axis, needed, count, ranges + (p - 1) * count);
  }
}

static gint32 measure_range (FkCellRange range)
{
  return range.end - range.first;
}

static void probe (Sizer *self, FkAxis axis)
{
  gsize last = self->tiling->n_phases - 1;
  gint32 cells = count_cells (self, (guint) last, axis), length = MIN (cells, FK_PROBED_CELLS);
  guint16 first = (guint16) ((cells - length) / 2);
  FkCellRange ranges[2 * FK_MAX_PHASES];

  ranges[2 * last] = (FkCellRange){ first + length / 2, first + length / 2 + 1 };
  ranges[2 * last + 1] = (FkCellRange){ first, first + length };
  follow (self, axis, ranges, 2);
  for (gsize p = 0; p <= last; p++) {
    float one = (float) measure_range (ranges[2 * p]);
    float slope = ((float) measure_range (ranges[2 * p + 1]) - one) / (float) MAX (length - 1, 1);
    self->growth[p][axis].slope = slope;
    self->growth[p][axis].start = one - slope;
  }
}

static float estimate_cells (const Sizer *self, guint phase, FkAxis axis, gint32 tile)
{
  return self->growth[phase][axis].start + self->growth[phase][axis].slope * (float) tile;
}

static void choose_strips (const Sizer *self, gint32 size[2])
{
  const FkTiling *tiling = self->tiling;
  const FkSizedMemory *memories = (const FkSizedMemory *) (self->grid->phases + tiling->n_phases);
  float row_bytes = 1;

  for (guint i = 0; i < tiling->n_memories; i++) {
    const FkTileMemory *m = &tiling->memories[i];
    row_bytes += (float) (memories[i].row_bytes * (guint) m->cell[FK_AXIS_Y]) *
        self->growth[m->writer][FK_AXIS_Y].slope;
  }
  size[FK_AXIS_X] = count_cells (self, tiling->n_phases - 1, FK_AXIS_X);
  size[FK_AXIS_Y] = (gint32) CLAMP (FK_STRIP_BYTES / row_bytes, 1, FK_TALLEST_STRIP);
}

/* Returns: a number that grows with the time of a GPU for tiles of @size */
static float estimate_time (const Sizer *self, const gint32 size[2])
{
  const FkTiling *tiling = self->tiling;
  float bytes = 0, issued = 0, waited = 0, n_tiles = 1;

  for (const FkTileMemory *m = tiling->memories; m < tiling->memories + tiling->n_memories; m++) {
    bytes += estimate_cells (self, m->writer, FK_AXIS_X, size[0]) *
        (float) (m->cell[0] * m->cell[1]) * estimate_cells (self, m->writer, FK_AXIS_Y, size[1]);
  }
  if (bytes > FK_GPU_GENERAL_TILE_BYTES && size[0] * size[1] > 1)
    return INFINITY;
  for (guint p = 0; p < tiling->n_phases; p++) {
    const FkPass *pass = tiling->passes[p];
    gint32 cells = (gint32) (estimate_cells (self, p, FK_AXIS_X, size[0]) *
        estimate_cells (self, p, FK_AXIS_Y, size[1]));
    float length = (float) (pass->fast.ir ?: pass->edge.ir)->length;
    issued += (float) fk_ceil_div (cells, FK_GPU_WARP_THREADS) * length +
        (float) FK_GPU_GENERAL_TILE_THREADS / FK_GPU_WARP_THREADS * FK_GPU_GENERAL_PHASE_OVERHEAD;
    waited += (float) fk_ceil_div (cells, FK_GPU_GENERAL_TILE_THREADS) * length;
  }
  for (FkAxis axis = 0; axis < 2; axis++)
    n_tiles *= (float) fk_ceil_div (count_cells (self, tiling->n_phases - 1, axis), size[axis]);
  return n_tiles * issued / (FK_GPU_MULTIPROCESSORS * FK_GPU_ISSUE_RATE) +
      waited * FK_GPU_GENERAL_LATENCY;
}

static void choose_tile (const Sizer *self, gint32 best[2])
{
  float least = INFINITY;

  best[0] = best[1] = 1;
  for (gint32 width = 2; width <= FK_GPU_WIDEST_GENERAL_TILE; width *= 2) {
    for (gint32 height = 1; height <= FK_GPU_TALLEST_GENERAL_TILE; height *= 2) {
      float time = estimate_time (self, (const gint32[]){ width, height });
      if (isinf (time))
        break;
      if (time < least) {
        least = time;
        best[0] = width;
        best[1] = height;
      }
    }
  }
}

/* Returns: the ranges of all tiles of @size cells along @axis, of which there are *@count */
static FkCellRange *list_ranges (const Sizer *self, FkAxis axis, gint32 size, guint32 *count)
{
  gsize last = self->tiling->n_phases - 1;
  gint32 cells = count_cells (self, (guint) last, axis), n = (gint32) fk_ceil_div (cells, size);
  FkCellRange *ranges = g_new (FkCellRange, (last + 1) * n);

  for (gint32 i = 0; i < n; i++)
    ranges[last * n + i] =
        (FkCellRange){ (guint16) (i * size), (guint16) MIN ((i + 1) * size, cells) };
  follow (self, axis, ranges, (gsize) n);
  *count = (guint32) n;
  return ranges;
}

static guint32 find_longest (const FkCellRange *ranges, gsize phase, gsize count)
{
  gint32 most = 0;

  for (gsize i = 0; i < count; i++)
    most = MAX (most, measure_range (ranges[phase * count + i]));
  return (guint32) most;
}

/* Returns: the bytes of one tile's memories */
static guint64 lay_out (const Sizer *self, const FkCellRange *columns, const FkCellRange *rows)
{
  const FkTiling *tiling = self->tiling;
  FkSizedGrid *grid = self->grid;
  FkSizedMemory *memories = (FkSizedMemory *) (grid->phases + tiling->n_phases);
  guint64 bytes = 0;

  for (guint p = 0; p < tiling->n_phases; p++) {
    FkSizedPhase *phase = &grid->phases[p];
    phase->most_columns = fk_divisor_new (find_longest (columns, p, grid->columns.value));
    phase->most_rows = find_longest (rows, p, grid->tile_rows);
    phase->most_cells = phase->most_columns.value * phase->most_rows;
  }
  for (guint i = 0; i < tiling->n_memories; i++) {
    const FkTileMemory *m = &tiling->memories[i];
    const FkSizedPhase *writer = &grid->phases[m->writer];
    memories[i].offset_bytes = (guint32) bytes;
    memories[i].pitch_bytes = fk_tile_memory_choose_pitch (m, writer->most_columns.value);
    bytes += (guint64) memories[i].pitch_bytes * writer->most_rows * m->cell[FK_AXIS_Y];
  }
  return bytes;
}

gboolean fk_size_tiles (const FkPlan *plan, const FkTiling *tiling, FkRecordView record,
    FkSizedGrid *grid, FkCellRange **columns, FkCellRange **rows)
{
  gboolean is_gpu = plan->schedule->target == FK_TARGET_GPU;
  Sizer self = { plan, tiling, record, grid };
  gint32 size[2];

  for (guint p = 0; p < tiling->n_phases; p++)
    if (MAX (count_cells (&self, p, FK_AXIS_X), count_cells (&self, p, FK_AXIS_Y)) > G_MAXUINT16)
      return FALSE;
  probe (&self, FK_AXIS_Y);
  if (is_gpu)
    probe (&self, FK_AXIS_X);
  (is_gpu ? choose_tile : choose_strips) (&self, size);
  if (is_gpu && plan->schedule->tile_width && plan->schedule->tile_height) {
    size[FK_AXIS_X] = (gint32) plan->schedule->tile_width;
    size[FK_AXIS_Y] = (gint32) plan->schedule->tile_height;
  }

  /* The probes may have missed what other tiles need. */
  for (;; size[size[1] > 1] /= 2) {
    guint32 n_columns;
    *columns = list_ranges (&self, FK_AXIS_X, size[FK_AXIS_X], &n_columns);
    *rows = list_ranges (&self, FK_AXIS_Y, size[FK_AXIS_Y], &grid->tile_rows);
    grid->columns = fk_divisor_new (n_columns);
    grid->thread_blocks[FALSE] = grid->thread_blocks[TRUE] = n_columns * grid->tile_rows;

    /* A load that is widened may reach past the last row. */
    guint64 bytes = lay_out (&self, *columns, *rows) + FK_TILE_ALIGNMENT;
    grid->shared_bytes = (guint32) bytes;
    if (bytes <= (is_gpu ? FK_MAX_SHARED_BYTES : FK_MOST_ROLLING_BYTES))
      return TRUE;
    g_clear_pointer (columns, g_free);
    g_clear_pointer (rows, g_free);
    if (size[1] == 1 && (size[0] == 1 || !is_gpu))
      return FALSE;
  }
}
