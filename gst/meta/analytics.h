/* The detections in GStreamer's analytics metas. A build without that library knows none.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "meta/origin.h"

gboolean fk_meta_is_analytics (const GstMeta *meta);

/* Fails if @buffer has such a meta and this build cannot read it. */
gboolean fk_analytics_check_readable (GstBuffer *buffer, GError **error);

/* The rest take a meta for which fk_meta_is_analytics() holds. */

/* Appends an FkRegion for each detection to @regions, relative to the picture of @shape. */
void fk_analytics_read (GstMeta *meta, const FkShape *shape, GArray *regions);

/* Returns: whether fk_analytics_map() would lose nothing. It knows detections,
 * classifications and tracks, but not masks or other kinds of entry. */
gboolean fk_analytics_is_plain (GstMeta *meta);

#ifdef FK_HAVE_GST_ANALYTICS
#include <gst/analytics/analytics.h>

/* Adds a detection to @meta: the turned box that is most like the quadrilateral @corners if there
 * is one, and else the upright @box. @corners and @added may be NULL. */
gboolean fk_analytics_add_detection (GstAnalyticsRelationMeta *meta, GQuark label,
    const FkRect *box, const double corners[8], float confidence, GstAnalyticsMtd *added);
#endif

/* Gives @output the boxes around the detections of @origin, with what is related to them. It
 * replaces what an earlier attempt has left on @output, but the layers of a canvas add up. */
void fk_analytics_map (GstBuffer *output, GstMeta *meta, const FkFrameOrigin *origin);
