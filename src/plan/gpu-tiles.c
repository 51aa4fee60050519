/* Chooses a GPU's tile by an estimate of its time, and lays out its shared memory.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan/gpu-tiles.h"

#include <math.h>
#include <string.h>

#include "ir/integers.h"
#include "ir/skew.h"
#include "plan/costs.h"
#include "plan/gpu-time.h"
#include "plan/lanes.h"
#include "plan/overlay.h"
#include "stage/buffer.h"

#define WARP 32

GHashTable *fk_gpu_works_new (void)
{
  return g_hash_table_new_full (NULL, NULL, NULL, g_free);
}

static const FkCellWork *get_work (GHashTable *works, const FkPass *pass)
{
  FkCellWork *work = g_hash_table_lookup (works, pass);

  if (!work) {
    work = g_new (FkCellWork, 1);
    fk_cell_work_measure (work, pass);
    g_hash_table_insert (works, (gpointer) pass, work);
  }
  return work;
}

double fk_estimate_gpu_pass (const GArray *buffers, FkPass *pass, GHashTable *works)
{
  const guint cells[] = { FK_GPU_BLOCK_THREADS, 1 };
  FkBlockWork block = { FK_GPU_BLOCK_THREADS,
    (double) fk_pass_count_cells (pass, FK_AXIS_X) * fk_pass_count_cells (pass, FK_AXIS_Y) *
        pass->items / FK_GPU_BLOCK_THREADS };
  FkPassGroup group;

  fk_pass_group_init (&group, buffers, pass);
  double bytes = fk_pass_group_count_bytes (&group, FALSE);
  fk_pass_group_clear (&group);
  fk_block_work_add (&block, get_work (works, pass), cells, 0);
  return fk_block_work_estimate (&block, bytes);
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
  double bytes; /* So many go to and from device memory. */

  guint size[2]; /* These three describe the best tile so far. */
  FkBlockWork block;
  double time;
} Search;

/* Judges by a tile in the middle of the picture. */
static void try_size (Search *self, const guint size[2])
{
  const FkPassGroup *group = self->group;
  guint columns = fk_pass_group_count_tiles (group, size, FK_AXIS_X);
  guint rows = fk_pass_group_count_tiles (group, size, FK_AXIS_Y);
  FkTileRanges ranges = fk_pass_group_find_ranges (group, size, (columns - 1) / 2, (rows - 1) / 2);
  guint64 sizes[FK_MAX_SLOTS], offsets[FK_MAX_SLOTS];

  for (guint i = 0; i < group->n_memories; i++) {
    const FkTileMemory *m = &group->memories[i];
    const FkCellRange *cells = ranges.cells[m->writer];
    sizes[i] = (guint64) fk_tile_memory_choose_pitch (m, count_in (cells[FK_AXIS_X])) *
        m->cell[FK_AXIS_Y] * count_in (cells[FK_AXIS_Y]);
  }
  guint64 shared_bytes = fk_overlay (sizes, self->lifetimes, group->n_memories, offsets);
  if (shared_bytes > FK_GPU_TILE_BYTES)
    return;

  guint forced = self->schedule->threads_x * self->schedule->threads_y;
  for (guint n_threads = forced ?: 2 * WARP; n_threads <= (forced ?: 8 * WARP); n_threads *= 2) {
    FkBlockWork block = { n_threads, (double) columns * rows * group->members[0].pass->items,
      (double) shared_bytes };
    for (guint i = 0; i < group->n_members; i++) {
      const guint cells[] = { count_in (ranges.cells[i][0]), count_in (ranges.cells[i][1]) };
      fk_block_work_add (&block, self->works[i], cells, self->tile_slots[i]);
    }
    double time = fk_block_work_estimate (&block, self->bytes);
    if (time < self->time) {
      memcpy (self->size, size, sizeof self->size);
      self->block = block;
      self->time = time;
    }
  }
}

static void search (Search *self, guint most_cells)
{
  static const guint heights[] = { 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64 };
  const FkPass *tiled = self->group->members[0].pass;

  self->time = INFINITY;
  if (self->schedule->tile_width) {
    const guint size[] = { self->schedule->tile_width, self->schedule->tile_height };
    if (size[0] * size[1] <= most_cells)
      try_size (self, size);
    return;
  }
  for (guint width = 4; width <= 256; width *= 2) {
    for (guint i = 0; i < G_N_ELEMENTS (heights) && width * heights[i] <= most_cells; i++) {
      if (i == 0 || heights[i - 1] < fk_pass_count_cells (tiled, FK_AXIS_Y))
        try_size (self, (const guint[]){ width, heights[i] });
    }
    if (width >= fk_pass_count_cells (tiled, FK_AXIS_X))
      break;
  }
}

static void begin_search (Search *self, GHashTable *works)
{
  const FkPassGroup *group = self->group;

  self->bytes = fk_pass_group_count_bytes (group, FALSE);
  fk_pass_group_find_lifetimes (group, self->lifetimes);
  for (guint i = 0; i < group->n_members; i++) {
    const FkMember *member = &group->members[i];
    self->works[i] = get_work (works, member->pass);
    for (guint m = 0; m < group->n_memories; m++)
      for (guint s = 0; s < MIN (member->pass->n_slots, FK_MAX_SLOTS); s++)
        self->tile_slots[i] |= (guint32) (group->memories[m].slot == member->slots[s]) << s;
  }
}

gboolean fk_choose_gpu_tiles (
    const FkPassGroup *group, const FkSchedule *schedule, GHashTable *works, FkTileChoice *choice)
{
  double apart =
      fk_estimate_gpu_pass (group->buffers, group->members[group->n_members - 1].pass, works) +
      (choice->tiling ? choice->time
                      : fk_estimate_gpu_pass (group->buffers, group->members[0].pass, works));
  Search best = { group, schedule };

  begin_search (&best, works);
  /* Other tiles may need more memory than the one in the middle. */
  for (guint most_cells = FK_GPU_MOST_TILE_CELLS, attempt = 0; attempt < 2; attempt++) {
    search (&best, most_cells);
    if (isinf (best.time) || !fk_choose (schedule->tiles, best.time < apart))
      return FALSE;

    FkTiling *tiling = fk_pass_group_make_tiling (group, best.size);
    if (tiling->shared_bytes <= FK_MAX_SHARED_BYTES) {
      fk_tile_choice_set (choice, tiling);
      choice->n_threads = best.block.n_threads;
      choice->registers = best.block.registers;
      choice->time = best.time;
      return TRUE;
    }
    fk_pass_group_discard_tiling (tiling);
    most_cells = best.size[0] * best.size[1] / 2;
  }
  return FALSE;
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

void fk_lay_out_gpu_tiles (const FkPassGroup *group, const FkTileChoice *choice)
{
  FkTiling *tiling = choice->tiling;
  FkPass *tiled = group->members[0].pass;

  tiled->threads_x = choice->n_threads;
  tiled->threads_y = 1;
  for (guint i = 0, busy = 0; i < tiling->n_phases; i++) {
    FkPhase *phase = &tiling->phases[i];
    busy = phase->needs_barrier ? 0 : busy;
    phase->first_thread = busy % choice->n_threads;
    if (choice->n_threads % WARP == 0)
      busy +=
          WARP * (guint) fk_ceil_div ((gint64) phase->most_cells[0] * phase->most_cells[1], WARP);
  }
  fk_tiling_arrange_lanes (tiling);
  skew_memories (tiling);
  if (choice->registers * FK_GPU_SQUEEZE <= FK_GPU_MOST_REGISTERS) {
    tiling->resident_blocks = fk_block_work_count_resident (&(FkBlockWork){
        choice->n_threads, .shared_bytes = tiling->shared_bytes, .registers = choice->registers });
  }
}
