/* Reductions: statistics of terms that are worked out at every pixel, for each item.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 * The order of a sum follows from the pixels' positions alone, so no schedule or target changes it.
 * Sums of whole numbers of up to 16 bits are exact until the result is rounded. */
#pragma once

#include "stage/word-grid.h"

#define FK_MAX_TERMS 16

typedef enum {
  FK_STATISTIC_MEAN,
  FK_STATISTIC_STD, /* This is the population's. */
  FK_STATISTIC_MINIMUM,
  FK_STATISTIC_MAXIMUM,
  FK_STATISTIC_SUM,
  FK_N_STATISTICS,
} FkStatistic;

/* Fills @terms with the floats of the pixel at @point. */
typedef void FkTermsFunc (FkLowering *lowering, gconstpointer data, FkPoint point, FkValue *terms);

typedef struct {
  const FkStage *domain; /* The terms are worked out at each of its pixels. */
  gint32 items;
  guint cost, slots; /* These are of the terms of one pixel, with all that they sample. */
  FkTermsFunc *lower;
  gconstpointer data;
  guint n_terms;
  guint8 wanted[FK_MAX_TERMS]; /* Each term has a bit for each of its FkStatistic. */
} FkReduction;

/* Returns: a grid with a point for each term of each item. It keeps a copy of @reduction. */
FkWordGrid *fk_reduce (const FkReduction *reduction);

/* @results is from fk_reduce(). Returns: a float */
FkValue fk_reduction_read (
    FkLowering *lowering, FkWordGrid *results, guint term, FkStatistic statistic, FkValue item);
