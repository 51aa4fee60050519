/* The regions of interest that a buffer carries.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "meta/origin.h"

/* Returns: an FkRegion for each region of @buffer, in its order. They are relative to the picture
 * of @shape, which is the buffer's own. The array owns their details. An analytics detection that
 * repeats a region's meta is left out. */
GArray *fk_regions_read (GstBuffer *buffer, const FkShape *shape);

/* Gives @output a copy of @meta where the region has moved to, unless nothing is left of it. */
void fk_region_meta_map (
    GstBuffer *output, GstVideoRegionOfInterestMeta *meta, const FkFrameOrigin *origin);
