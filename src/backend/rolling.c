/* Keeps the rows that the next strip still needs, and has the phases compute only the new ones.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/rolling.h"

#include <string.h>

#include "ir/integers.h"
#include "ir/sized-grid.h"
#include "plan/costs.h"

#define LINE_BYTES 64

struct FkRolling {
  guint n_strips, n_items;
  gboolean goes_up;
  FkCellRange (*strips)[FK_MAX_PHASES]; /* In the order that they run. */
  guint capacities[FK_MAX_PHASES];      /* In rows of cells. */
  gsize offsets[FK_MAX_SLOTS], pitches[FK_MAX_SLOTS], bytes;
  double halo_strips; /* The deepest halo, counted in strips. */
};

/* Returns: the rows of cells of @phase that row @y of the tiles needs */
typedef FkCellRange RowsFunc (gconstpointer data, guint phase, guint y);

typedef struct {
  RowsFunc *get_rows;
  gconstpointer data;
  guint n_rows, merged;
} Tiles;

static FkCellRange unite (FkCellRange x, FkCellRange y)
{
  return (FkCellRange){ MIN (x.first, y.first), MAX (x.end, y.end) };
}

/* Behind a flip the strips run from the bottom up, so that the first phase's rows move down. */
static void list_strips (FkRolling *self, const Tiles *tiles, guint n_phases)
{
  self->goes_up = tiles->get_rows (tiles->data, 0, 0).first >
      tiles->get_rows (tiles->data, 0, tiles->n_rows - 1).first;

  self->n_strips = (guint) fk_ceil_div (tiles->n_rows, tiles->merged);
  self->strips = g_malloc0_n (self->n_strips, sizeof *self->strips);
  for (guint y = 0; y < tiles->n_rows; y++) {
    guint i = y / tiles->merged;
    FkCellRange *strip = self->strips[self->goes_up ? self->n_strips - 1 - i : i];
    for (guint p = 0; p < n_phases; p++) {
      FkCellRange rows = tiles->get_rows (tiles->data, p, y);
      strip[p] = y % tiles->merged == 0 ? rows : unite (strip[p], rows);
    }
  }
}

/* With room for its halo a second time, a phase moves at most one row for each that it computes. */
static void measure_phase (FkRolling *self, guint phase)
{
  guint most = 0, halo = 0;
  FkCellRange all = self->strips[0][phase];

  for (guint i = 0; i < self->n_strips; i++) {
    FkCellRange rows = self->strips[i][phase], before = self->strips[i ? i - 1 : 0][phase];
    all = unite (all, rows);
    most = MAX (most, (guint) (rows.end - rows.first));
    if (i > 0 && before.first <= rows.first && before.end > rows.first)
      halo = MAX (halo, (guint) (before.end - rows.first));
  }
  self->capacities[phase] = most + halo;
  self->halo_strips =
      MAX (self->halo_strips, (double) halo * self->n_strips / (all.end - all.first));
}

/* @sized is NULL unless the pass is general. */
static FkRolling *new_rolling (
    const FkTiling *tiling, const Tiles *tiles, const FkSizedMemory *sized)
{
  FkRolling *self = g_new0 (FkRolling, 1);

  self->n_items = tiling->passes[0]->items;
  list_strips (self, tiles, tiling->n_phases);
  for (guint p = 0; p + 1 < tiling->n_phases; p++)
    measure_phase (self, p);
  for (guint i = 0; i < tiling->n_memories; i++) {
    const FkTileMemory *memory = &tiling->memories[i];
    guint row_bytes = sized ? sized[i].row_bytes : memory->row_bytes;
    /* An odd count of lines spreads a column over the sets of the cache. */
    self->pitches[i] = (gsize) (fk_ceil_div (row_bytes, LINE_BYTES) | 1) * LINE_BYTES;
    self->offsets[i] = self->bytes;
    self->bytes += self->pitches[i] * memory->cell[FK_AXIS_Y] * self->capacities[memory->writer];
  }
  return self;
}

static FkCellRange merge_tiles (gconstpointer tiling, guint phase, guint y)
{
  return fk_tiling_find_rows (tiling, phase, (FkSpan){ (gint32) y, (gint32) y });
}

FkRolling *fk_rolling_new (const FkTiling *tiling, guint merged)
{
  return new_rolling (
      tiling, &(Tiles){ merge_tiles, tiling, tiling->counts[FK_AXIS_Y], merged }, NULL);
}

typedef struct {
  const FkSizedGrid *grid;
  const guint8 *record;
} SizedTiles;

static FkCellRange read_rows (gconstpointer data, guint phase, guint y)
{
  const SizedTiles *tiles = data;
  return fk_sized_phase_find_ranges (&tiles->grid->phases[phase], FK_AXIS_Y, tiles->record)[y];
}

FkRolling *fk_rolling_new_general (const FkPass *pass, const guint8 *record, guint least_rows)
{
  const FkSizedGrid *grid = fk_pass_find_grid (pass, record);
  guint n_phases = pass->tiling->n_phases;
  guint tile_rows = grid->phases[n_phases - 1].most_rows * fk_pass_get_cell (pass, FK_AXIS_Y);

  return new_rolling (pass->tiling,
      &(Tiles){ read_rows, &(SizedTiles){ grid, record }, grid->tile_rows,
          MAX (least_rows / tile_rows, 1) },
      fk_pass_find_memories (pass, record));
}

void fk_rolling_free (FkRolling *rolling)
{
  g_free (rolling->strips);
  g_free (rolling);
}

gsize fk_rolling_get_bytes (const FkRolling *rolling)
{
  return rolling->bytes;
}

guint fk_rolling_count_cheap_parts (const FkRolling *rolling)
{
  double n_strips = (double) rolling->n_strips * rolling->n_items;
  return (guint) (n_strips / MAX (rolling->halo_strips / FK_HALO_SHARE, 1));
}

typedef struct {
  const FkRolling *rolling;
  const FkTiling *tiling;
  guint8 *memory;
  FkArguments arguments;           /* Those of the tiled pass, with the addresses of the rows. */
  FkCellRange held[FK_MAX_PHASES]; /* The rows that each phase's memory has, from its start. */
} Roll;

/* Makes room for the rows @needed of a phase. Returns: those of them that are not yet computed */
static FkCellRange advance (Roll *roll, guint phase, guint item, FkCellRange needed)
{
  const FkRolling *rolling = roll->rolling;
  FkCellRange *held = &roll->held[phase];

  if (needed.first < held->first || needed.first >= held->end)
    *held = (FkCellRange){ needed.first, needed.first };
  gsize dropped = (guint) (needed.end - held->first) > rolling->capacities[phase]
      ? (gsize) (needed.first - held->first)
      : 0;
  FkCellRange missing = { held->end, MAX (held->end, needed.end) };

  held->first += dropped;
  for (guint i = 0; i < roll->tiling->n_memories; i++) {
    const FkTileMemory *m = &roll->tiling->memories[i];
    if (m->writer != phase)
      continue;
    guint8 *start = roll->memory + rolling->offsets[i];
    gsize pitch = rolling->pitches[i], cell_bytes = pitch * m->cell[FK_AXIS_Y];
    gsize top = m->origin[FK_AXIS_Y] + (gsize) item * m->item_rows;
    if (dropped > 0)
      memmove (start, start + dropped * cell_bytes, (held->end - held->first) * cell_bytes);
    roll->arguments.slots[m->slot].address =
        (guintptr) start - top * pitch - held->first * cell_bytes;
    roll->arguments.slots[m->slot].stride_bytes = pitch;
  }
  held->end = missing.end;
  return missing;
}

void fk_rolling_run (const FkRolling *rolling, const FkTiling *tiling, const FkArguments *arguments,
    const FkSlice *slice, guint part, guint n_parts, guint8 *memory, FkRollingFunc *func,
    gpointer data)
{
  FkSpan all = slice ? slice->rows : (FkSpan){ 0, (gint32) rolling->n_strips - 1 };
  guint64 first =
      (guint) (rolling->goes_up ? (gint32) rolling->n_strips - 1 - all.last : all.first);
  guint64 total = (guint64) (all.last + 1 - all.first) * rolling->n_items;
  Roll roll = { rolling, tiling, memory, *arguments };
  FkArguments own = *arguments;

  for (guint64 i = first + total * part / n_parts; i < first + total * (part + 1) / n_parts; i++) {
    guint item = (guint) (i / rolling->n_strips), strip = (guint) (i % rolling->n_strips);
    if (strip == 0)
      memset (roll.held, 0, sizeof roll.held);
    for (guint p = 0; p < tiling->n_phases; p++) {
      FkCellRange rows = rolling->strips[strip][p];
      if (p + 1 < tiling->n_phases)
        rows = advance (&roll, p, item, rows);
      for (guint s = 0; s < tiling->phases[p].n_slots; s++)
        own.slots[s] = roll.arguments.slots[tiling->phases[p].slots[s]];
      if (rows.first < rows.end)
        func (data, p, &own, item, rows);
    }
  }
}
