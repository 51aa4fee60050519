/* The detections in GStreamer's analytics metas. A build without that library knows none.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "meta/origin.h"

gboolean fk_meta_is_analytics (const GstMeta *meta);

/* Fails if @buffer has such a meta and this build cannot read it. */
gboolean fk_analytics_check_readable (GstBuffer *buffer, GError **error);

/* The rest take a meta for which fk_meta_is_analytics() holds. */

/* Appends an FkRegion for each detection to @regions, in the coordinates of the whole buffer. */
void fk_analytics_read (GstMeta *meta, GArray *regions);

/* Returns: whether fk_analytics_map() would lose nothing. It knows detections with upright boxes,
 * classifications and tracks, but not masks or other kinds of entry. */
gboolean fk_analytics_is_plain (GstMeta *meta);

/* Gives @output the boxes around the detections of @origin, with what is related to them. It
 * replaces what an earlier attempt has left on @output. */
void fk_analytics_map (GstBuffer *output, GstMeta *meta, const FkFrameOrigin *origin);
