/* What the measure op leaves for the runtime.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/call.h"
#include "stage/word-grid.h"

typedef struct FkMeasure {
  const FkCall *call;
  const char *name; /* It lasts as long as the chain. */
  gint input;       /* In the chain of a mix's input, this is the N of inN. Otherwise it is -1. */
  guint output_buffer; /* The op was applied for this output. */
  gboolean has_valid_count;
  FkWordGrid
      *results; /* It has a float for each item. The source of each level is the one below. */
  struct FkMeasure *next;
} FkMeasure;
