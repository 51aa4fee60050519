/* Takes positions between a result and its source.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "meta/origin.h"

#define FK_GEOMETRY_META "FkGeometryMeta"

void fk_geometry_register_meta (void);

/* Returns: whether @result gets an FkGeometryMeta of its own */
static inline gboolean fk_result_needs_geometry (const FkResult *result)
{
  return result->moves_pixels || result->shape.layout != FK_LAYOUT_VIDEO;
}

/* Adds to @buffer an FkGeometryMeta that lists the items of each origin in turn. */
void fk_geometry_add_meta (
    GstBuffer *buffer, const FkFrameOrigin *origins, guint n_origins, gboolean keep_source);

/* Fills @geometry. Returns: whether @buffer has an FkGeometryMeta of one item, with a matrix */
gboolean fk_geometry_read_meta (GstBuffer *buffer, FkInputGeometry *geometry);

/* Returns: @event, a navigation event, with its position taken through @map */
GstEvent *fk_geometry_map_navigation (GstEvent *event, const FkPointMap *map);
