/* Filter weights in fixed point. Their sums over bytes are exact, as floats and as integers alike.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/taps.h"

/* Each weight is off by at most 2^-15, and neighbours make up for each other. With more taps than
 * this, that could add up to a tenth of a level. */
#define FK_MAX_FIXED_TAPS 24
/* So many more may have weights of zero. */
#define FK_MOST_PADDING_TAPS 6

gboolean fk_weights_may_round (gint32 taps);

/* Takes the weights of @count results as fk_filter_tabulate() gives them, with a pitch of @count.
 * It fills a row of @rows for each result, and one of @halves unless that is NULL. Rows are @pitch
 * apart, and end in zeros. With @halves, both are rounded.
 * Returns: the binary places that they then have, or else zero */
gint fk_weights_make_rows (
    const float *by_tap, guint taps, guint count, guint pitch, float *rows, gint16 *halves);

/* Each row has the weights of one result, which add up to exactly 1. */
typedef struct {
  guint taps;
  gint fraction_bits;
  GBytes *floats;   /* This has a float for each weight. */
  GBytes *halves;   /* This has a 16-bit integer for each, in units of 2^-fraction_bits. */
  guint width;      /* A row of either table is this long, and ends in zeros. */
  gboolean repeats; /* All rows but a few at either end are alike. */
} FkFixedWeights;

/* Rounds a constant table that has a row of @taps weights for each of @count results. */
FkFixedWeights fk_fixed_weights_new (
    FkGraph *graph, const FkTables *tables, const FkTable *exact, guint taps, guint count);

/* Sets `repeats` in @weights, whose other fields are complete. */
void fk_fixed_weights_compare_rows (FkFixedWeights *weights);

/* Adds up the taps of result @i. @tap may give a weight that it knows, or else leaves it. */
FkPixel fk_fixed_weights_combine (FkLowering *lowering, const FkFixedWeights *weights, FkValue i,
    const FkTaps *taps, FkTapFunc *tap, gpointer data);
