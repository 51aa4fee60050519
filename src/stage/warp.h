/* Stages whose pixels come from computed positions. Pixel centres lie at whole numbers.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/interpolate.h"

/* Replaces the floats @at, a position in the result, by the one in the source. */
typedef void FkLocateFunc (FkLowering *lowering, gconstpointer data, FkValue at[2]);

typedef struct {
  FkLocateFunc *locate;
  gconstpointer data;
  guint cost; /* That function costs about so many instructions. */
  gint32 size[2];
  FkFilterKind filter; /* This is nearest, bilinear, or OpenCV's bicubic or Lanczos. */
  FkBorder border;
  gboolean is_rough;     /* Bilinear weights may be in fixed point. */
  gboolean stays_inside; /* No position is near a border. This changes no result. */
} FkWarp;

/* The caller tells the new picture how it has moved. */
FkStage *fk_stage_warp (FkStage *source, const FkWarp *warp);

/* Samples @source by the filter and the border of @warp. @at counts pixels, also for chroma. */
FkPixel fk_warp_sample (FkLowering *lowering, const FkWarp *warp, FkStage *source, FkGroup group,
    const FkValue at[2], FkValue item);
