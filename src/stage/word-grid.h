/* Word grids: what a pass of its own works out at each point of a grid, for later passes to read.
 * Partial sums, histograms, tables that follow the picture, and state are all made of these.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/sink.h"

#define FK_MAX_GRID_WORDS 128

typedef struct FkWordGrid FkWordGrid;

/* Fills @words with the integers of @point. */
typedef void FkWordsFunc (FkLowering *lowering, FkWordGrid *grid, FkPoint point, FkValue *words);

/* Its stage has the grid's size and the work of its pass, and cannot be sampled. */
struct FkWordGrid {
  FkStage stage;
  FkWordsFunc *compute;
  guint n_words, word_bytes;
  /* The words of a point lie side by side, so that a row is one table. Otherwise each word has a
   * row of its own. */
  gboolean is_table;
  gint32 whole[2]; /* So many points along each axis have all that they read inside the picture. */
  /* This is FK_BUFFER_SCRATCH, FK_BUFFER_MEASURE, or FK_BUFFER_STATE for a grid that keeps the
   * words of the frame before as well. */
  FkBufferRole role;
  gboolean is_whole;  /* Its readers need all of it, so it is never cut into tiles. */
  FkSink *counting;   /* If it is set, this sink then counts in the words. */
  guint buffer;       /* This is zero until a pass uses the grid. */
  gboolean is_needed; /* A pass must fill it. */
  gboolean is_filled; /* That pass has been made. */
};

/* Returns: a struct of @bytes that starts with a grid of scratch memory, whose words have 4 bytes.
 * Make it after the stages that @compute samples, and before those that read it. */
gpointer fk_word_grid_new (
    FkGraph *graph, gsize bytes, FkWordsFunc *compute, const gint32 size[3], guint n_words);

/* Returns: (nullable): @stage as a grid, if it is one */
FkWordGrid *fk_stage_as_word_grid (const FkStage *stage);

/* The caller keeps @point inside the grid. */
FkValue fk_word_grid_read (FkLowering *lowering, FkWordGrid *grid, FkPoint point, guint word);
/* Does that for a @word that is worked out, in a grid that is no table. */
FkValue fk_word_grid_pick (FkLowering *lowering, FkWordGrid *grid, FkPoint point, FkValue word);
/* Reads a table, where the x of @point counts the words of all points in a row. */
FkValue fk_word_grid_look_up (FkLowering *lowering, FkWordGrid *grid, FkPoint point);
/* Returns: the slot of @grid, which is then needed */
guint fk_word_grid_get_slot (FkLowering *lowering, FkWordGrid *grid);

/* Reads what a grid of state had for the frame before, which is anything unless the condition from
 * fk_ir_has_state() holds. */
FkValue fk_word_grid_read_before (
    FkLowering *lowering, FkWordGrid *grid, FkPoint point, guint word);
FkValue fk_ir_has_state (FkBuilder *b);

/* Gives @grid its number among @buffers now, rather than when a pass first uses it. */
void fk_word_grid_reserve (FkWordGrid *grid, GArray *buffers);

/* Returns: the sink that fills @grid. The caller makes a pass of it, and sets `is_filled`. */
FkSink *fk_word_grid_new_sink (FkWordGrid *grid, GArray *buffers);
