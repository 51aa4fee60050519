/* Reads regions of both kinds, and follows them through a kernel's geometry.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meta/regions.h"

#include "meta/analytics.h"

/* Detectors put a negative start into the unsigned fields as it is. */
static FkRegion read_region (const GstVideoRegionOfInterestMeta *meta)
{
  return (FkRegion){ (gint32) meta->x, (gint32) meta->y, meta->w, meta->h,
    g_quark_to_string (meta->roi_type) };
}

GArray *fk_regions_read (GstBuffer *buffer, const FkShape *shape)
{
  GArray *regions = g_array_new (FALSE, FALSE, sizeof (FkRegion));
  gpointer state = NULL;
  GstMeta *meta;
  while ((meta = gst_buffer_iterate_meta (buffer, &state))) {
    if (meta->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) {
      FkRegion region = read_region ((GstVideoRegionOfInterestMeta *) meta);
      g_array_append_val (regions, region);
    } else if (fk_meta_is_analytics (meta)) {
      fk_analytics_read (meta, regions);
    }
  }
  for (guint i = 0; i < regions->len; i++)
    fk_region_enter_window (&g_array_index (regions, FkRegion, i), shape);
  return regions;
}

/* GStreamer's own transforms would lose the region's params. */
void fk_region_meta_map (
    GstBuffer *output, const GstVideoRegionOfInterestMeta *meta, const FkFrameOrigin *origin)
{
  FkRect box;
  if (!fk_region_map (read_region (meta), origin, &box))
    return;

  GstVideoRegionOfInterestMeta *mapped = gst_buffer_add_video_region_of_interest_meta_id (
      output, meta->roi_type, box.x, box.y, box.width, box.height);
  mapped->id = meta->id;
  mapped->parent_id = meta->parent_id;
  for (const GList *param = meta->params; param; param = param->next)
    gst_video_region_of_interest_meta_add_param (mapped, gst_structure_copy (param->data));
}
