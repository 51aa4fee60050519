/* One pass of a blur in fixed point. It adds up integers of 32 bits, so it is exact in any order.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* A table has two weights in a float, and a word with this in its upper half is a finite one. */
#define FK_MAX_INTEGER_WEIGHT 0x7f00
/* No sample is so many grains from zero. */
#define FK_INTEGER_SAMPLE_LIMIT (1 << 14)

typedef struct {
  FkAxis axis;
  const FkScalar *weights; /* These are whole and symmetric, and add up to 2^weight_bits. */
  gint32 count;
  gint weight_bits;
  gint32 skipped; /* A result's first tap lies so many samples past its own position. */
  gint grain;     /* The samples are whole multiples of two to this power. */
  /* This is a whole number of levels, and no sum is 2^31 of its last bits away from it. */
  double centre;
  gboolean may_multiply; /* All lanes of a warp need the result, so they may work together. */
} FkIntegerFilter;

/* A sample is a whole number from zero to `span`, less `bias`, times 2^grain. */
typedef struct {
  gint grain;
  gint32 bias, span;
} FkIntegers;

/* Returns: the narrowest such form that range facts find for @stage, whose samples have @grain */
FkIntegers fk_integers_find (const FkLowering *lowering, FkStage *stage, gint grain);

/* Returns: a stage from fk_stage_new_inner(), which is the filtered @source less the centre, times
 * two to the power of the weights' bits */
FkStage *fk_stage_add_integers (FkStage *source, const FkIntegerFilter *filter);
