/* A library's filter as a kernel reads it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/library-filter.h"
#include "stage/sizes.h"

/* How the weights of two taps fill words. */
typedef enum {
  FK_PACKING_WORDS,  /* Each has a word. */
  FK_PACKING_HALVES, /* Each has 16 bits of one word. */
  FK_PACKING_SPLIT,  /* One word has their 256ths as halves, and the next what is left. */
} FkPacking;

/* The table starts with a word that has the bits of the weights' fraction. Rows of words follow,
 * with a word for each result. The first has each first sample in 16 bits, and the rest weights. */
#define FK_LIBRARY_HEADER_BYTES 64
#define FK_LIBRARY_FIRST_BIAS 8 /* Each first sample has this added, so none is negative. */

typedef struct {
  FkSizedTable table;
  FkLibraryFilter filter;
  FkPacking packing;
  gint32 taps;        /* The filter's taps are padded with weights of zero to so many. */
  gint32 row_units;   /* A row has FK_WEIGHT_LANES words so many times. */
  gboolean is_inside; /* Every tap lies inside the picture. */
} FkLibraryTable;

/* The taps become a multiple of @multiple. With @may_fold, those beyond an edge hand their weights
 * to it if the picture is long enough, which changes no sum of integers. */
void fk_library_table_init (FkLibraryTable *self, const FkLibraryFilter *filter, FkPacking packing,
    gint32 multiple, gboolean may_fold);
