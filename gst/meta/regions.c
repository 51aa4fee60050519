/* Reads region of interest metas and analytics detections.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meta/regions.h"

#include <gst/video/video.h>

#ifdef FK_HAVE_GST_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

static void append (GArray *regions, const FkShape *shape, FkRegion region)
{
  region.x -= shape->window.x;
  region.y -= shape->window.y;
  g_array_append_val (regions, region);
}

static void read_detections (GArray *regions, const FkShape *shape, GstMeta *meta)
{
#ifdef FK_HAVE_GST_ANALYTICS
  if (meta->info->api != GST_ANALYTICS_RELATION_META_API_TYPE)
    return;
  gpointer state = NULL;
  GstAnalyticsODMtd detection;
  while (gst_analytics_relation_meta_iterate ((GstAnalyticsRelationMeta *) meta, &state,
      gst_analytics_od_mtd_get_mtd_type (), &detection)) {
    gint x = 0, y = 0, width = 0, height = 0;
    gfloat confidence;
    gst_analytics_od_mtd_get_location (&detection, &x, &y, &width, &height, &confidence);
    const char *label = g_quark_to_string (gst_analytics_od_mtd_get_obj_type (&detection));
    append (regions, shape, (FkRegion){ x, y, MAX (width, 0), MAX (height, 0), label });
  }
#endif
}

GArray *fk_regions_read (GstBuffer *buffer, const FkShape *shape)
{
  GArray *regions = g_array_new (FALSE, FALSE, sizeof (FkRegion));
  gpointer state = NULL;
  GstMeta *meta;
  while ((meta = gst_buffer_iterate_meta (buffer, &state))) {
    if (meta->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) {
      const GstVideoRegionOfInterestMeta *own = (GstVideoRegionOfInterestMeta *) meta;
      append (regions, shape,
          (FkRegion){ own->x, own->y, own->w, own->h, g_quark_to_string (own->roi_type) });
    } else {
      read_detections (regions, shape, meta);
    }
  }
  return regions;
}
