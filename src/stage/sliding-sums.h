/* Exact sums along a row on a GPU. Each in a strip is the one before it, plus the sample that
 * enters the window, less the one that leaves it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/element.h"
#include "stage/extension.h"

#define FK_SLIDING_BLOCK FK_MAX_STRIP

typedef struct {
  FkStage *samples;
  FkElement element; /* This is what fk_element_choose() finds for the samples. */
  gint32 length;
  FkStage *blocks; /* If this is set, it has the totals of aligned blocks of FK_SLIDING_BLOCK. */
} FkSlidingSums;

/* Returns: the sum from @point on, which lies in @strip. With blocks, that is at least half as long
 * as one. */
FkPixel fk_sliding_sums_compute (
    const FkSlidingSums *self, FkLowering *lowering, FkPoint point, FkStrip strip);
