/* The memory of word grids, and the sinks that fill it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stage/word-grid.h"

#include "ir/integers.h"
#include "stage/sizes.h"
#include "stage/words.h"

typedef struct {
  FkSink sink;
  FkWordGrid *grid;
} GridSink;

static FkPixel sample_nothing (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point)
{
  g_assert_not_reached ();
}

gpointer fk_word_grid_new (
    FkGraph *graph, gsize bytes, FkWordsFunc *compute, const gint32 size[3], guint n_words)
{
  FkWordGrid *grid = fk_stage_new_root (graph, bytes, sample_nothing);

  g_assert (n_words <= FK_MAX_GRID_WORDS);
  grid->stage.picture = (FkPicture){
    .size = { size[0], size[1] }, .items = size[FK_AXIS_ITEM], .layers = 1, .channels = 1
  };
  /* Neighbours share no work, so each point is a cell. */
  grid->stage.work.is_linear = FALSE;
  grid->compute = compute;
  grid->n_words = n_words;
  grid->word_bytes = sizeof (guint32);
  grid->whole[FK_AXIS_X] = size[FK_AXIS_X];
  grid->whole[FK_AXIS_Y] = size[FK_AXIS_Y];
  grid->role = FK_BUFFER_SCRATCH;
  return grid;
}

FkWordGrid *fk_stage_as_word_grid (const FkStage *stage)
{
  return stage->sample == sample_nothing ? (FkWordGrid *) stage : NULL;
}

static gint32 count_point_bytes (const FkWordGrid *grid)
{
  return (gint32) (grid->word_bytes * (grid->is_table ? grid->n_words : 1));
}

static gint32 count_point_rows (const FkWordGrid *grid)
{
  return grid->is_table ? 1 : (gint32) grid->n_words;
}

/* Until it is used, the buffer is a tile, which has no memory. */
void fk_word_grid_reserve (FkWordGrid *grid, GArray *buffers)
{
  if (grid->buffer > 0)
    return;
  grid->buffer = buffers->len;
  g_array_append_val (buffers, ((FkBuffer){ .role = FK_BUFFER_TILE }));
}

/* A general plan takes every grid for as large as a picture, and so could not choose its tiles. */
static void add_buffer (FkWordGrid *grid, GArray *buffers)
{
  const FkPicture *picture = &grid->stage.picture;
  gboolean alternates = grid->role == FK_BUFFER_STATE;
  gsize alignment = grid->role == FK_BUFFER_MEASURE ? grid->word_bytes : FK_WIDEST_ACCESS;
  gint32 point_rows = count_point_rows (grid) * (alternates ? 2 : 1);
  gint64 row_bytes = (gint64) picture->size[FK_AXIS_X] * count_point_bytes (grid);
  const FkBuffer buffer = { .role = grid->role,
    .n_planes = 1,
    .planes = { { (gsize) fk_ceil_div (row_bytes, (gint64) alignment) * alignment,
        (gsize) picture->size[FK_AXIS_Y] * point_rows * picture->items } },
    .extents = { { { &picture->size[FK_AXIS_X], count_point_bytes (grid), 1 },
        { &picture->size[FK_AXIS_Y], point_rows, 1 }, &picture->items } },
    .alignment = (guint) alignment,
    .element_bytes = grid->word_bytes,
    .is_whole = grid->is_whole || fk_graph_is_general (grid->stage.graph),
    .alternates = alternates };

  fk_word_grid_reserve (grid, buffers);
  if (g_array_index (buffers, FkBuffer, grid->buffer).n_planes == 0)
    g_array_index (buffers, FkBuffer, grid->buffer) = buffer;
}

/* A trial's code never runs, so it needs no buffer. */
guint fk_word_grid_get_slot (FkLowering *lowering, FkWordGrid *grid)
{
  if (lowering->trial_depth > 0)
    return FK_MAX_SLOTS - 1;
  add_buffer (grid, lowering->buffers);
  grid->is_needed = TRUE;
  return fk_lowering_get_slot (lowering, grid->buffer, 0);
}

static FkValue get_state_bit (FkBuilder *b, guint bit)
{
  return fk_ir_field (b, fk_ir_param (b, FK_IR_I32, FK_WORD_NEWEST), bit, 1);
}

FkValue fk_ir_has_state (FkBuilder *b)
{
  return fk_ir_ieq (b, get_state_bit (b, FK_BIT_HAS_STATE), fk_ir_int (b, 1));
}

/* The two halves of an item's state follow each other, and change places from frame to frame. */
static FkValue find_row (
    FkLowering *lowering, const FkWordGrid *grid, FkPoint point, guint word, gboolean is_before)
{
  FkBuilder *b = lowering->b;
  FkValue layer = point.at[FK_AXIS_ITEM];

  if (grid->role == FK_BUFFER_STATE) {
    FkValue half = fk_ir_xor (b, get_state_bit (b, FK_BIT_STATE_HALF), fk_ir_int (b, is_before));
    layer = fk_ir_iadd (b, fk_ir_affine (b, layer, 2, 0), half);
  }
  FkValue height = fk_stage_count_samples (lowering, &grid->stage, FK_GROUP_MAIN, FK_AXIS_Y);
  FkValue y = fk_ir_iadd (b, fk_ir_imul (b, layer, height), point.at[FK_AXIS_Y]);
  return fk_ir_affine (b, y, count_point_rows (grid), grid->is_table ? 0 : (gint32) word);
}

static FkValue find_column (FkBuilder *b, const FkWordGrid *grid, FkPoint point, guint word)
{
  return fk_ir_affine (b, point.at[FK_AXIS_X], count_point_bytes (grid),
      grid->is_table ? (gint32) (word * grid->word_bytes) : 0);
}

static FkValue read_word (
    FkLowering *lowering, FkWordGrid *grid, FkPoint point, guint word, gboolean is_before)
{
  guint slot = fk_word_grid_get_slot (lowering, grid);
  FkValue row = find_row (lowering, grid, point, word, is_before);
  return fk_ir_load (
      lowering->b, slot, row, find_column (lowering->b, grid, point, word), grid->word_bytes);
}

FkValue fk_word_grid_read (FkLowering *lowering, FkWordGrid *grid, FkPoint point, guint word)
{
  return read_word (lowering, grid, point, word, FALSE);
}

FkValue fk_word_grid_read_before (FkLowering *lowering, FkWordGrid *grid, FkPoint point, guint word)
{
  return read_word (lowering, grid, point, word, TRUE);
}

FkValue fk_word_grid_pick (FkLowering *lowering, FkWordGrid *grid, FkPoint point, FkValue word)
{
  FkBuilder *b = lowering->b;
  guint slot = fk_word_grid_get_slot (lowering, grid);
  FkValue row = fk_ir_iadd (b, find_row (lowering, grid, point, 0, FALSE), word);
  return fk_ir_load (b, slot, row, find_column (b, grid, point, 0), grid->word_bytes);
}

FkValue fk_word_grid_look_up (FkLowering *lowering, FkWordGrid *grid, FkPoint point)
{
  guint slot = fk_word_grid_get_slot (lowering, grid);
  FkValue row = find_row (lowering, grid, point, 0, FALSE);
  FkValue column = fk_ir_affine (lowering->b, point.at[FK_AXIS_X], (gint32) grid->word_bytes, 0);
  return fk_ir_load (lowering->b, slot, row, column, grid->word_bytes);
}

static void store_words (FkLowering *lowering, const FkSink *sink, FkPoint point)
{
  FkWordGrid *grid = ((const GridSink *) sink)->grid;
  FkBuilder *b = lowering->b;
  FkValue words[FK_MAX_GRID_WORDS];

  grid->compute (lowering, grid, point, words);
  guint slot = fk_lowering_get_slot (lowering, grid->buffer, 0);
  for (guint word = 0; word < grid->n_words; word++) {
    FkValue row = find_row (lowering, grid, point, word, FALSE);
    FkValue column = find_column (b, grid, point, word);
    fk_ir_store (b, slot, row, column, grid->word_bytes, fk_ir_bool (b, TRUE), words[word]);
  }
}

FkSink *fk_word_grid_new_sink (FkWordGrid *grid, GArray *buffers)
{
  FkStage *stage = &grid->stage;
  GridSink *self = fk_graph_alloc (stage->graph, sizeof *self);

  add_buffer (grid, buffers);
  self->grid = grid;
  self->sink = (FkSink){ .stage = stage,
    .buffer = grid->buffer,
    .blocks = { (guint) stage->picture.size[FK_AXIS_X], (guint) stage->picture.size[FK_AXIS_Y] },
    .whole = { (guint) grid->whole[FK_AXIS_X], (guint) grid->whole[FK_AXIS_Y] },
    .block = { 1, 1 },
    .pixel_bytes = grid->role == FK_BUFFER_STATE ? count_point_bytes (grid) : FK_WIDEST_ACCESS,
    .store = store_words };
  fk_sink_weigh (&self->sink, 1);
  self->sink.origin = stage->origin;
  return &self->sink;
}
