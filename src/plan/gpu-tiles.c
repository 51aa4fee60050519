/* Chooses a GPU's tile by an estimate of its time, and lays out its shared memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/gpu-tiles.h"

#include <math.h>
#include <string.h>

#include "ir/fingerprint.h"
#include "ir/integers.h"
#include "ir/shared-tables.h"
#include "ir/skew.h"
#include "ir/tables.h"
#include "plan/costs.h"
#include "plan/gpu-tables.h"
#include "plan/gpu-time.h"
#include "plan/lanes.h"
#include "plan/overlay.h"
#include "stage/buffer.h"

struct FkGpuEstimator {
  GHashTable *works, *choices; /* FkCellWork and FkTileChoice, by a hash. */
  FkGpuLimits limits;
  double effort;
};

FkGpuEstimator *fk_gpu_estimator_new (const FkGpuLimits *limits)
{
  FkGpuEstimator *estimator = g_new0 (FkGpuEstimator, 1);

  estimator->limits = *limits;
  estimator->works = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, g_free);
  estimator->choices = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, g_free);
  return estimator;
}

void fk_gpu_estimator_free (FkGpuEstimator *estimator)
{
  g_hash_table_unref (estimator->works);
  g_hash_table_unref (estimator->choices);
  g_free (estimator);
}

double fk_gpu_estimator_get_effort (const FkGpuEstimator *estimator)
{
  return estimator->effort;
}

static guint64 hash_pass (const FkPass *pass)
{
  return fk_fingerprint_add_ir (
      fk_fingerprint_add_ir (pass->loose_slots, pass->edge.ir), pass->fast.ir);
}

static const FkCellWork *get_work (FkGpuEstimator *estimator, const FkPass *pass)
{
  guint64 key = hash_pass (pass);
  FkCellWork *work = g_hash_table_lookup (estimator->works, &key);

  if (!work) {
    work = g_new (FkCellWork, 1);
    fk_cell_work_measure (work, pass);
    g_hash_table_insert (estimator->works, g_memdup2 (&key, sizeof key), work);
  }
  return work;
}

static FkBlockWork start_block (const FkPassGroup *group)
{
  return (FkBlockWork){ .frame_bytes = fk_pass_group_count_bytes (group, FALSE),
    .scratch_bytes = fk_pass_group_count_bytes (group, TRUE) };
}

static gboolean reads_scratch (const GArray *buffers, const FkPass *pass)
{
  for (const FkSlot *slot = pass->slots; slot < pass->slots + pass->n_slots; slot++) {
    if (slot->buffer != pass->target &&
        g_array_index (buffers, FkBuffer, slot->buffer).role == FK_BUFFER_SCRATCH)
      return TRUE;
  }
  return FALSE;
}

double fk_estimate_gpu_pass (const GArray *buffers, FkPass *pass, FkGpuEstimator *estimator)
{
  const guint cells[] = { pass->threads_x, pass->threads_y };
  FkPassGroup group;

  fk_pass_group_init (&group, buffers, pass);
  FkBlockWork block = start_block (&group);
  fk_pass_group_clear (&group);
  block.n_threads = pass->threads_x * pass->threads_y;
  block.n_blocks = pass->items *
      (pass->fast.ir ? fk_pass_cover_cells (pass) : fk_pass_cover_blocks (pass)).count;
  fk_block_work_add (&block, pass, get_work (estimator, pass), cells, 0);

  double time = fk_block_work_estimate (&block);
  if (block.lookups == 0 || block.table_bytes > estimator->limits.most_shared_bytes ||
      !fk_pass_may_be_persistent (pass) || reads_scratch (buffers, pass))
    return time;

  /* Persistent thread blocks copy a large table, and then look it up in shared memory. That leaves
   * the L1 cache too little for a filter's scratch memory, so such a pass is not counted on. */
  block.cache_cycles += block.lookups * FK_GPU_SHARED_LOOKUP_CYCLES;
  block.lookups = 0;
  double copying = block.table_bytes / FK_BANK_ROW_BYTES * FK_GPU_TABLE_ROW_CYCLES;
  return fmin (time, fk_block_work_estimate (&block) + copying);
}

double fk_estimate_gpu_transfers (const GArray *buffers, FkPass *pass)
{
  FkPassGroup group;

  fk_pass_group_init (&group, buffers, pass);
  double bytes = start_block (&group).frame_bytes;
  fk_pass_group_clear (&group);
  return bytes / FK_GPU_BYTES_PER_CYCLE;
}

static guint count_in (FkCellRange range)
{
  return (guint) (range.end - range.first);
}

typedef struct {
  const FkPassGroup *group;
  const FkSchedule *schedule;
  const FkCellWork *works[FK_MAX_PHASES];
  guint32 tile_slots[FK_MAX_PHASES];
  FkLifetime lifetimes[FK_MAX_SLOTS];
  FkBlockWork empty;       /* This has what all sizes have in common. */
  gboolean has_wide_edges; /* The outer tiles need much more memory, which all then have. */

  guint size[2]; /* These three describe the best tile so far. */
  FkBlockWork block;
  double time;
  guint n_tried;
  gboolean is_fine; /* Thread blocks may have any number of warps. */
} Search;

static guint round_up_to_quads (const FkPassGroup *group, const guint size[2], FkAxis axis)
{
  guint quad = fk_pass_get_quad (group->members[0].pass, axis);
  return (guint) fk_ceil_div (size[axis], quad) * quad;
}

static gboolean has_tall_quads (const FkPassGroup *group)
{
  for (guint i = 1; i < group->n_members; i++)
    if (fk_pass_get_quad (group->members[i].pass, FK_AXIS_Y) > 1)
      return TRUE;
  return FALSE;
}

/* Returns: the ranges of a tile in the middle of the picture. One may be lucky in how it meets the
 * rows of quads, so with those each range is the longest of a few in a column. */
static FkTileRanges find_typical_ranges (
    const FkPassGroup *group, const guint size[2], guint columns, guint rows)
{
  guint x = (columns - 1) / 2, y = (rows - 1) / 2;
  guint end = has_tall_quads (group) ? MIN (y + FK_GPU_JUDGED_TILES, rows) : 0;
  FkTileRanges ranges = fk_pass_group_find_ranges (group, size, x, y);

  while (++y < end) {
    FkTileRanges next = fk_pass_group_find_ranges (group, size, x, y);
    for (guint i = 0; i < group->n_members; i++)
      if (count_in (next.cells[i][FK_AXIS_Y]) > count_in (ranges.cells[i][FK_AXIS_Y]))
        ranges.cells[i][FK_AXIS_Y] = next.cells[i][FK_AXIS_Y];
  }
  return ranges;
}

/* Judges by a typical tile. Returns: whether that fits into shared memory */
static gboolean try_size (Search *self, const guint wanted[2])
{
  const FkPassGroup *group = self->group;
  const guint size[] = { round_up_to_quads (group, wanted, FK_AXIS_X),
    round_up_to_quads (group, wanted, FK_AXIS_Y) };
  guint columns = fk_pass_group_count_tiles (group, size, FK_AXIS_X);
  guint rows = fk_pass_group_count_tiles (group, size, FK_AXIS_Y);
  FkTileRanges ranges = find_typical_ranges (group, size, columns, rows);
  FkTileRanges outer =
      self->has_wide_edges ? fk_pass_group_find_ranges (group, size, 0, 0) : ranges;
  guint64 sizes[FK_MAX_SLOTS], offsets[FK_MAX_SLOTS];

  self->n_tried++;
  for (guint i = 0; i < group->n_memories; i++) {
    const FkTileMemory *m = &group->memories[i];
    const FkCellRange *cells = ranges.cells[m->writer];
    guint width = MAX (count_in (cells[FK_AXIS_X]), count_in (outer.cells[m->writer][FK_AXIS_X]));
    sizes[i] = (guint64) fk_tile_memory_choose_pitch (m, width) * m->cell[FK_AXIS_Y] *
        count_in (cells[FK_AXIS_Y]);
  }
  guint64 shared_bytes = fk_overlay (sizes, self->lifetimes, group->n_memories, offsets);
  if (shared_bytes > FK_GPU_TILE_BYTES)
    return FALSE;

  guint forced = self->schedule->threads_x * self->schedule->threads_y;
  for (guint n_threads = forced ?: 2 * FK_GPU_WARP_THREADS;
       n_threads <= (forced ?: 8 * FK_GPU_WARP_THREADS);
       n_threads += self->is_fine ? FK_GPU_WARP_THREADS : n_threads) {
    FkBlockWork block = self->empty;

    block.n_threads = n_threads;
    block.n_blocks = (double) columns * rows * group->members[0].pass->items;
    block.shared_bytes = (double) shared_bytes;
    for (guint i = 0; i < group->n_members; i++) {
      const guint cells[] = { count_in (ranges.cells[i][0]), count_in (ranges.cells[i][1]) };
      fk_block_work_add (
          &block, group->members[i].pass, self->works[i], cells, self->tile_slots[i]);
    }
    double time = fk_block_work_estimate (&block);
    if (time < self->time) {
      memcpy (self->size, size, sizeof self->size);
      self->block = block;
      self->time = time;
    }
  }
  return TRUE;
}

/* Between powers of two lie widths that leave room for a wide halo. */
static guint get_next_width (guint width)
{
  return width % 3 == 0 ? width / 3 * 4 : width < 16 || width > 64 ? width * 2 : width / 2 * 3;
}

static void search (Search *self, guint most_cells)
{
  static const guint heights[] = { 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64 };
  const FkPass *tiled = self->group->members[0].pass;

  self->time = INFINITY;
  if (self->schedule->tile_width) {
    const guint size[] = { self->schedule->tile_width, self->schedule->tile_height };
    if (size[0] * size[1] <= most_cells)
      try_size (self, size);
    return;
  }
  for (guint width = 4; width <= 256; width = get_next_width (width)) {
    for (guint i = 0; i < G_N_ELEMENTS (heights) && width * heights[i] <= most_cells; i++) {
      /* A tile that cuts through quads needs more memory than a taller one that does not. */
      gboolean may_grow = try_size (self, (const guint[]){ width, heights[i] }) ||
          (heights[i] % 3 == 0 && has_tall_quads (self->group));
      if (!may_grow || heights[i] >= fk_pass_count_cells (tiled, FK_AXIS_Y))
        break;
    }
    if (width >= fk_pass_count_cells (tiled, FK_AXIS_X))
      break;
  }
}

/* A wide border's columns may all reach back to the same ones, however narrow their tile. */
static gboolean has_wide_edges (const FkPassGroup *group)
{
  const guint size[] = { FK_QUAD_LANES, FK_QUAD_LANES };
  guint columns = fk_pass_group_count_tiles (group, size, FK_AXIS_X);
  FkTileRanges middle = fk_pass_group_find_ranges (group, size, (columns - 1) / 2, 0);
  FkTileRanges outer = fk_pass_group_find_ranges (group, size, 0, 0);

  for (guint i = 1; i < group->n_members; i++) {
    guint width = count_in (middle.cells[i][FK_AXIS_X]);
    if (width > 0 && count_in (outer.cells[i][FK_AXIS_X]) > 2 * width)
      return TRUE;
  }
  return FALSE;
}

static void begin_search (Search *self, FkGpuEstimator *estimator)
{
  const FkPassGroup *group = self->group;

  self->empty = start_block (group);
  self->has_wide_edges = has_wide_edges (group);
  fk_pass_group_find_lifetimes (group, self->lifetimes);
  for (guint i = 0; i < group->n_members; i++) {
    const FkMember *member = &group->members[i];
    self->works[i] = get_work (estimator, member->pass);
    for (guint m = 0; m < group->n_memories; m++)
      for (guint s = 0; s < MIN (member->pass->n_slots, FK_MAX_SLOTS); s++)
        self->tile_slots[i] |= (guint32) (group->memories[m].slot == member->slots[s]) << s;
  }
}

static void take_best (const Search *best, FkTileChoice *choice)
{
  memcpy (choice->size, best->size, sizeof choice->size);
  choice->n_threads = best->block.n_threads;
  choice->registers = best->block.registers;
  choice->time = best->time;
}

/* Returns: the best tile for @group, whose time is infinite if none fits */
static const FkTileChoice *find_best (
    const FkPassGroup *group, const FkSchedule *schedule, FkGpuEstimator *estimator)
{
  guint64 key = 0;

  for (const FkMember *m = group->members; m < group->members + group->n_members; m++) {
    key = fk_fingerprint_add (key, hash_pass (m->pass));
    for (guint s = 0; s < m->pass->n_slots; s++)
      key = fk_fingerprint_add (key, m->slots[s]);
  }

  FkTileChoice *choice = g_hash_table_lookup (estimator->choices, &key);
  if (choice)
    return choice;

  Search best = { group, schedule };
  begin_search (&best, estimator);
  search (&best, FK_GPU_MOST_TILE_CELLS);
  for (guint i = 0; i + 1 < group->n_members; i++) {
    const FkMember *m = &group->members[i];
    estimator->effort += (double) best.n_tried *
        (fk_bounds_get_length (m->edge) + (m->fast ? fk_bounds_get_length (m->fast) : 0));
  }
  choice = g_new0 (FkTileChoice, 1);
  take_best (&best, choice);
  g_hash_table_insert (estimator->choices, g_memdup2 (&key, sizeof key), choice);
  return choice;
}

gboolean fk_choose_gpu_tiles (const FkPassGroup *group, const FkSchedule *schedule,
    FkGpuEstimator *estimator, FkTileChoice *choice)
{
  double apart =
      fk_estimate_gpu_pass (group->buffers, group->members[group->n_members - 1].pass, estimator) +
      (group->n_members > 2
              ? choice->time
              : fk_estimate_gpu_pass (group->buffers, group->members[0].pass, estimator));
  const FkTileChoice *best = find_best (group, schedule, estimator);

  if (isinf (best->time) ||
      !fk_choose (schedule->tiles, best->time < apart * FK_GPU_PRICE_OF_FRAME))
    return FALSE;
  *choice = *best;
  choice->most_time = apart * FK_GPU_PRICE_OF_FRAME;
  return TRUE;
}

/* A phase's last warp may be nearly idle, and so may the last wave of thread blocks. Sizes near the
 * best of the search often suit both better, and are tried once the plan is settled. */
static void refine (const FkPassGroup *group, const FkSchedule *schedule, FkGpuEstimator *estimator,
    FkTileChoice *choice)
{
  Search near = { group, schedule, .time = choice->time * FK_GPU_REFINING_GAIN, .is_fine = TRUE };
  guint width = choice->size[FK_AXIS_X], height = choice->size[FK_AXIS_Y];

  if (schedule->tile_width)
    return;
  begin_search (&near, estimator);
  for (guint rows = (height + 1) / 2; rows <= height; rows += MAX (height / 4, 1)) {
    guint even = width * height / rows, step = MAX (even / 16, 1);
    for (guint columns = (even * 3 / 4 + step - 1) / step * step; columns <= even * 4 / 3;
         columns += step)
      try_size (&near, (const guint[]){ columns, rows });
  }
  if (near.block.n_threads > 0)
    take_best (&near, choice);
}

/* Other tiles may need more memory than the one in the middle. Smaller ones must still pay. */
static gboolean make_tiling (const FkPassGroup *group, const FkSchedule *schedule,
    FkGpuEstimator *estimator, FkTileChoice *choice)
{
  for (guint attempt = 1;; attempt++) {
    Search smaller = { group, schedule };

    fk_tile_choice_set (choice, fk_pass_group_make_tiling (group, choice->size));
    if (choice->tiling->shared_bytes <= FK_MAX_SHARED_BYTES)
      return TRUE;
    fk_tile_choice_set (choice, NULL);
    if (attempt == FK_GPU_TILE_ATTEMPTS)
      return FALSE;
    begin_search (&smaller, estimator);
    search (&smaller, choice->size[FK_AXIS_X] * choice->size[FK_AXIS_Y] / 2);
    if (isinf (smaller.time) || !fk_choose (schedule->tiles, smaller.time < choice->most_time))
      return FALSE;
    take_best (&smaller, choice);
  }
}

static void skew_body (FkBody *body, guint32 slots)
{
  g_autoptr (FkIr) straight = body->ir;
  body->ir = straight ? fk_ir_skew (straight, slots) : NULL;
}

/* Where the gaps would not fit into shared memory, all stays as it is. */
static void skew_memories (FkTiling *tiling)
{
  FkTiling wider = *tiling;

  for (guint i = 0; i < tiling->n_memories; i++) {
    FkTileMemory *m = &wider.memories[i];
    tiling->memories[i].is_skewed = FALSE;
    if (!m->is_skewed)
      continue;
    m->cell[FK_AXIS_X] += m->cell[FK_AXIS_X] * FK_SKEW_GAP_BYTES / FK_SKEW_RUN_BYTES;
    m->origin[FK_AXIS_X] +=
        m->origin[FK_AXIS_X] * FK_SKEW_GAP_BYTES / FK_SKEW_RUN_BYTES - FK_SKEW_GAP_BYTES;
    m->row_bytes = (guint) fk_skew (m->row_bytes);
  }
  fk_tiling_place_memories (&wider);
  if (wider.shared_bytes > FK_MAX_SHARED_BYTES)
    return;

  *tiling = wider;
  for (guint p = 0; p < tiling->n_phases; p++) {
    guint32 slots = 0;
    for (guint s = 0; s < tiling->phases[p].n_slots; s++) {
      const FkTileMemory *memory = fk_tiling_find_memory (tiling, tiling->phases[p].slots[s]);
      slots |= (guint32) (memory && memory->is_skewed) << s;
    }
    if (slots) {
      skew_body (&tiling->passes[p]->edge, slots);
      skew_body (&tiling->passes[p]->fast, slots);
    }
  }
}

gboolean fk_lay_out_gpu_tiles (const FkPassGroup *group, const FkSchedule *schedule,
    FkGpuEstimator *estimator, FkTileChoice *choice)
{
  refine (group, schedule, estimator, choice);
  if (!make_tiling (group, schedule, estimator, choice))
    return FALSE;

  FkTiling *tiling = choice->tiling;
  FkPass *tiled = group->members[0].pass;

  tiled->threads_x = choice->n_threads;
  tiled->threads_y = 1;
  for (guint i = 0, busy = 0; i < tiling->n_phases; i++) {
    FkPhase *phase = &tiling->phases[i];
    busy = phase->needs_barrier ? 0 : busy;
    phase->first_thread = busy % choice->n_threads;
    if (choice->n_threads % FK_GPU_WARP_THREADS == 0)
      busy += FK_GPU_WARP_THREADS *
          (guint) fk_ceil_div (
              (gint64) phase->most_cells[0] * phase->most_cells[1], FK_GPU_WARP_THREADS);
  }
  fk_tiling_arrange_lanes (tiling);
  skew_memories (tiling);
  if (fk_gpu_can_squeeze (choice->registers)) {
    tiling->resident_blocks = fk_block_work_count_resident (&(FkBlockWork){
        choice->n_threads, .shared_bytes = tiling->shared_bytes, .registers = choice->registers });
  }
  return TRUE;
}
