/* Histograms, and the totals of their bins in groups, which sums and searches go through.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/word-grid.h"

/* A point of a histogram's grid has so many bins, and a total covers so many of the level below. */
#define FK_GROUPED_BINS 16

/* Counts one in @bin where @condition holds. */
typedef struct {
  FkValue bin, condition;
} FkVote;

/* Fills @votes for the pixel at @point. Their bins must be in range, even if they do not count. */
typedef void FkVotesFunc (FkLowering *lowering, gconstpointer data, FkPoint point, FkVote votes[4]);

typedef struct {
  const FkStage *domain; /* Each of its pixels votes. */
  guint cost;            /* The votes cost so much more than a sample of it. */
  FkVotesFunc *lower;
  gconstpointer data;
  guint n_votes;
  gint32 n_bins; /* This is a multiple of 256. */
  /* Each tile has a histogram of its own. Where tiles reach beyond the picture, it is reflected. */
  gint32 tiles[2], tile_size[2];
} FkHistogram;

/* Returns: a table with a row for each row of tiles, in which the bins of those tiles follow each
 * other. It keeps a copy of @histogram. */
FkWordGrid *fk_histogram_count (const FkHistogram *histogram);

/* The words of a point in a grid of totals. */
enum {
  FK_TOTAL_COUNT,
  FK_TOTAL_FIRST, /* This is the count of the first bin that is not empty, or zero. */
  FK_N_TOTAL_WORDS,
};

/* Returns: a grid with the totals of each point of @counts. If @limit is not NULL, a bin counts for
 * at most that, which lowers to an integer. */
FkWordGrid *fk_histogram_add_up (FkWordGrid *counts, const FkScalar *limit);
/* Returns: a grid with the totals of each FK_GROUPED_BINS points of the grid of @totals */
FkWordGrid *fk_totals_add_up (FkWordGrid *totals);
