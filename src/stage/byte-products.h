/* Sums along one axis as products of matrices of bytes, which a GPU's warp works out together. They
 * are exact, and so equal the same sums of integers in any other order.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/patch.h"

typedef struct {
  const FkScalar *weights; /* These are whole numbers from 0 to 65535. */
  gint32 count;
  gint32 skipped; /* A result's first tap lies so many samples past its own position. */
  /* Each sample is `least` plus a whole number of one byte or two, times 2^grain. */
  gint32 least, sample_bytes;
  gint grain;
  gint32 start; /* Each sum starts from this, and wraps. */
} FkByteFilter;

/* Returns: whether the plan of @stage is for a GPU that has such products */
gboolean fk_stage_may_multiply_bytes (const FkStage *stage);

/* Tries to set the values of @patch to the sums of its samples less the least, as integers.
 * Returns: whether it has, which takes a fast body in which four cells in a line can share work */
gboolean fk_byte_products_compute (FkPatch *patch, const FkByteFilter *filter);
