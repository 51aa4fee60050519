/* Order statistics: the samples that would have certain ranks if each channel were sorted.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/levels.h"
#include "stage/word-grid.h"

/* Returns: rank number @index for channel @c, as an integer that counts from zero */
typedef FkValue FkRankFunc (
    FkLowering *lowering, gconstpointer data, guint c, guint index, FkValue n_pixels);

typedef struct {
  FkStage *source; /* It is sampled in up to four passes. */
  guint channels;
  FkLevels levels; /* Samples are first rounded to these, unless they have no bits. */
  guint n_ranks;
  FkRankFunc *rank;
  gconstpointer data;
} FkRanking;

typedef struct FkRanks FkRanks;

/* The result keeps a copy of @ranking, and lasts as long as the graph. A rank beyond either end
 * gives the sample at that end. NaN counts as zero. */
const FkRanks *fk_ranks_find (const FkRanking *ranking);

/* Returns: as a float, the level of that rank, or without levels its sample */
FkValue fk_ranks_read (
    FkLowering *lowering, const FkRanks *ranks, guint c, guint index, FkValue item);

FkValue fk_stage_count_pixels (FkLowering *lowering, const FkStage *stage);
