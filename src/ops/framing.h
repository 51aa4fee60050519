/* How a region is framed in an item: stretched, letterboxed, widened or aligned by its key points.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ops/picking.h"
#include "stage/regions.h"

typedef enum {
  FK_FIT_STRETCH,
  FK_FIT_LETTERBOX,
  FK_FIT_WIDEN,
} FkFit;

typedef struct {
  gint32 size[2];
  FkFit fit;
  gboolean is_top_left;  /* A letterbox has its padding on the right and below. */
  const double *targets; /* These are x and y of where each key point belongs in an item. */
  guint n_targets;
  double pixel_width; /* A pixel of the picture is shown so many times as wide as high. */
} FkFraming;

/* Fails if the parameters "fit" and "align" of @call contradict each other. */
gboolean fk_call_check_framing (const FkCall *call, GError **error);
FkFraming fk_call_get_framing (FkContext *context, const FkCall *call, const FkPicture *picture);

/* Returns: whether an upright box is cropped and resized, and not warped */
static inline gboolean fk_framing_crops (const FkFraming *framing)
{
  return framing->fit != FK_FIT_WIDEN && !framing->targets;
}

/* Fills @cutout with the item of @region. @error is set if the region lacks what the framing needs,
 * and not if it only has another label or lies outside.
 * Returns: whether the region gives an item */
gboolean fk_framing_cut (const FkFraming *framing, const FkPicking *picking, const FkRegion *region,
    FkCutout *cutout, GError **error);
