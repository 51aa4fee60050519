/* Samples through a matrix that differs from item to item, and comes in a feed.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/warp.h"

/* One item's matrix, as the kernel reads it. Pixel centres lie at whole numbers. It is aligned so
 * that a plain item takes two loads. */
typedef struct __attribute__ ((aligned (FK_WIDEST_ACCESS))) {
  gint32 is_plain; /* The matrix is affine, and the item lies between the source's outer pixels. */
  float matrix[9];
  gint32 counts[2]; /* An antialiased pixel is the mean of so many samples along each axis. */
  float steps[2];   /* These are the inverses of the counts. */
} FkItemWarpTerms;

/* Returns: the terms for a picture of @size, whose positions @to_source takes to @source. Here both
 * have their origin at the corner of the first pixel. */
FkItemWarpTerms fk_item_warp_describe (
    const double to_source[9], const gint32 size[2], const FkPicture *source);

typedef struct {
  FkStage *source; /* It is one picture, and no batch. */
  FkWarp warp;     /* Only its filter and its border count. */
  gboolean antialias;
  gboolean has_shortcut; /* Plain items get code of their own, without a division or a border. */
  FkFeed *feed;
} FkItemWarp;

/* The terms of the item of @point start at byte @record of the feed. The chroma of the result has a
 * sample for each pixel. */
FkPixel fk_item_warp_sample (
    FkLowering *lowering, const FkItemWarp *self, FkValue record, FkGroup group, FkPoint point);
