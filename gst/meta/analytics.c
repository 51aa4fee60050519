/* Reads and moves detections. GStreamer moves them only through scales and upright matrices, and
 * has no way to set a box, so the meta is built anew.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meta/analytics.h"

#ifdef FK_HAVE_GST_ANALYTICS

#include <math.h>

#define DROPPED G_MAXUINT

gboolean fk_meta_is_analytics (const GstMeta *meta)
{
  return meta->info->api == GST_ANALYTICS_RELATION_META_API_TYPE;
}

gboolean fk_analytics_check_readable (GstBuffer *buffer, GError **error)
{
  return TRUE;
}

/* Returns: the GstAnalyticsMtd of each entry */
static GArray *list_entries (GstMeta *meta)
{
  GArray *entries = g_array_new (FALSE, FALSE, sizeof (GstAnalyticsMtd));
  gpointer state = NULL;
  GstAnalyticsMtd entry;
  while (gst_analytics_relation_meta_iterate (
      (GstAnalyticsRelationMeta *) meta, &state, GST_ANALYTICS_MTD_TYPE_ANY, &entry))
    g_array_append_val (entries, entry);
  return entries;
}

static GstAnalyticsMtd *get_entry (GArray *entries, guint index)
{
  return &g_array_index (entries, GstAnalyticsMtd, index);
}

static gboolean is_detection (GstAnalyticsMtd *entry)
{
  return gst_analytics_mtd_get_mtd_type (entry) == gst_analytics_od_mtd_get_mtd_type ();
}

static gboolean is_classification (GstAnalyticsMtd *entry)
{
  return gst_analytics_mtd_get_mtd_type (entry) == gst_analytics_cls_mtd_get_mtd_type ();
}

static gboolean is_track (GstAnalyticsMtd *entry)
{
  return gst_analytics_mtd_get_mtd_type (entry) == gst_analytics_tracking_mtd_get_mtd_type ();
}

/* Returns: a region that owns its detail, relative to the picture of @shape */
static FkRegion read_detection (GstAnalyticsODMtd *detection, const FkShape *shape)
{
  gint x = 0, y = 0, width = 0, height = 0;
  gfloat radians = 0;
#if GST_CHECK_VERSION(1, 26, 0)
  gst_analytics_od_mtd_get_oriented_location (detection, &x, &y, &width, &height, &radians, NULL);
#else
  gst_analytics_od_mtd_get_location (detection, &x, &y, &width, &height, NULL);
#endif
  const FkRegionDetail turn = { .angle_degrees = radians * 180 / G_PI };
  FkRegion region = { x, y, MAX (width, 0), MAX (height, 0),
    g_quark_to_string (gst_analytics_od_mtd_get_obj_type (detection)),
    radians != 0 ? g_memdup2 (&turn, sizeof turn) : NULL };

  fk_region_enter_window (&region, shape);
  return region;
}

void fk_analytics_read (GstMeta *meta, const FkShape *shape, GArray *regions)
{
  g_autoptr (GArray) entries = list_entries (meta);
  for (guint i = 0; i < entries->len; i++) {
    if (!is_detection (get_entry (entries, i)))
      continue;
    FkRegion region = read_detection (get_entry (entries, i), shape);
    g_array_append_val (regions, region);
  }
}

gboolean fk_analytics_is_plain (GstMeta *meta)
{
  g_autoptr (GArray) entries = list_entries (meta);
  for (guint i = 0; i < entries->len; i++) {
    GstAnalyticsMtd *entry = get_entry (entries, i);
    if (!is_detection (entry) && !is_classification (entry) && !is_track (entry))
      return FALSE;
  }
  return TRUE;
}

static GstAnalyticsRelTypes get_relation (GArray *entries, guint from, guint to)
{
  const GstAnalyticsMtd *first = get_entry (entries, from);
  return gst_analytics_relation_meta_get_relation (
      first->meta, first->id, get_entry (entries, to)->id);
}

/* Returns: whether entry number @index describes detections, and none of them is left */
static gboolean is_orphan (GArray *entries, guint index, const FkRect *boxes)
{
  gboolean describes_any = FALSE;
  for (guint i = 0; i < entries->len; i++) {
    if (!(get_relation (entries, index, i) | get_relation (entries, i, index)) ||
        !is_detection (get_entry (entries, i)))
      continue;
    if (boxes[i].width > 0)
      return FALSE;
    describes_any = TRUE;
  }
  return describes_any;
}

/* A turned box lies along the quadrilateral's width, has its centre, and holds all of it. */
gboolean fk_analytics_add_detection (GstAnalyticsRelationMeta *meta, GQuark label,
    const FkRect *box, const double corners[8], float confidence, GstAnalyticsMtd *added)
{
#if GST_CHECK_VERSION(1, 26, 0)
  const double *c = corners ?: (const double[8]){ 0 };
  double angle = atan2 (c[3] - c[1] + c[5] - c[7], c[2] - c[0] + c[4] - c[6]);
  double x = (c[0] + c[2] + c[4] + c[6]) / 4, y = (c[1] + c[3] + c[5] + c[7]) / 4;
  double width = 0, height = 0;

  for (guint i = 0; i < 8; i += 2) {
    width = fmax (width, 2 * fabs ((c[i] - x) * cos (angle) + (c[i + 1] - y) * sin (angle)));
    height = fmax (height, 2 * fabs ((c[i + 1] - y) * cos (angle) - (c[i] - x) * sin (angle)));
  }
  if (angle != 0 && fabs (x) + fabs (y) + width + height < 8 * FK_MAX_SIDE) {
    return gst_analytics_relation_meta_add_oriented_od_mtd (meta, label,
        (gint) lround (x - round (width) / 2), (gint) lround (y - round (height) / 2),
        (gint) lround (width), (gint) lround (height), (gfloat) angle, confidence, added);
  }
#endif
  return gst_analytics_relation_meta_add_od_mtd (meta, label, (gint) box->x, (gint) box->y,
      (gint) box->width, (gint) box->height, confidence, added);
}

/* @box is where @detection lies in the output of @origin. A turned one stays so. */
static gboolean add_detection (GstAnalyticsRelationMeta *meta, GstAnalyticsODMtd *detection,
    const FkRect *box, const FkFrameOrigin *origin, GstAnalyticsMtd *added)
{
  g_auto (FkRegion) region = read_detection (detection, origin->shape);
  g_autofree FkPointMap *map = region.detail ? fk_origin_copy_point_map (origin) : NULL;
  gfloat confidence = 0;
  double corners[8];

  gst_analytics_od_mtd_get_confidence_lvl (detection, &confidence);
  fk_region_get_corners (&region, corners);
  for (guint i = 0; map && i < 8; i += 2)
    fk_point_map_apply_inverse (map, &corners[i], &corners[i + 1]);
  return box->width > 0 &&
      fk_analytics_add_detection (meta, gst_analytics_od_mtd_get_obj_type (detection), box,
          map ? corners : NULL, confidence, added);
}

static gboolean add_classification (
    GstAnalyticsRelationMeta *meta, GstAnalyticsClsMtd *classes, GstAnalyticsMtd *added)
{
  gsize count = gst_analytics_cls_mtd_get_length (classes);
  g_autofree gfloat *levels = g_new (gfloat, count + 1);
  g_autofree GQuark *names = g_new (GQuark, count + 1);
  for (gsize i = 0; i < count; i++) {
    levels[i] = gst_analytics_cls_mtd_get_level (classes, i);
    names[i] = gst_analytics_cls_mtd_get_quark (classes, i);
  }
  return gst_analytics_relation_meta_add_cls_mtd (meta, count, levels, names, added);
}

static gboolean add_track (
    GstAnalyticsRelationMeta *meta, GstAnalyticsTrackingMtd *track, GstAnalyticsMtd *added)
{
  guint64 id;
  GstClockTime first_seen, last_seen;
  gboolean is_lost;
  if (!gst_analytics_tracking_mtd_get_info (track, &id, &first_seen, &last_seen, &is_lost) ||
      !gst_analytics_relation_meta_add_tracking_mtd (meta, id, first_seen, added))
    return FALSE;
  gst_analytics_tracking_mtd_update_last_seen (added, last_seen);
  if (is_lost)
    gst_analytics_tracking_mtd_set_lost (added);
  return TRUE;
}

/* A pool's buffer keeps its meta from one use to the next, and has it emptied. */
static GstAnalyticsRelationMeta *get_meta (GstBuffer *buffer, gboolean keeps_entries)
{
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta (buffer);
  if (meta && (keeps_entries || gst_analytics_relation_get_length (meta) == 0))
    return meta;
  if (meta)
    gst_buffer_remove_meta (buffer, (GstMeta *) meta);
  return gst_buffer_add_analytics_relation_meta (buffer);
}

void fk_analytics_map (GstBuffer *output, GstMeta *meta, const FkFrameOrigin *origin)
{
  g_autoptr (GArray) entries = list_entries (meta);
  g_autofree FkRect *boxes = g_new0 (FkRect, entries->len);
  g_autofree guint *new_ids = g_new (guint, entries->len);
  GstAnalyticsRelationMeta *mapped = get_meta (output, origin->composer != NULL);

  for (guint i = 0; i < entries->len; i++) {
    if (!is_detection (get_entry (entries, i)))
      continue;
    g_auto (FkRegion) region = read_detection (get_entry (entries, i), origin->shape);
    if (!fk_origin_map_region (origin, &region, &boxes[i]))
      boxes[i].width = 0;
  }
  for (guint i = 0; i < entries->len; i++) {
    GstAnalyticsMtd *entry = get_entry (entries, i), added;
    gboolean is_added = FALSE;
    if (is_detection (entry))
      is_added = add_detection (mapped, entry, &boxes[i], origin, &added);
    else if (is_classification (entry) && !is_orphan (entries, i, boxes))
      is_added = add_classification (mapped, entry, &added);
    else if (is_track (entry) && !is_orphan (entries, i, boxes))
      is_added = add_track (mapped, entry, &added);
    new_ids[i] = is_added ? added.id : DROPPED;
  }
  for (guint from = 0; from < entries->len; from++) {
    for (guint to = 0; new_ids[from] != DROPPED && to < entries->len; to++) {
      GstAnalyticsRelTypes relation = get_relation (entries, from, to);
      if (relation && new_ids[to] != DROPPED)
        gst_analytics_relation_meta_set_relation (mapped, relation, new_ids[from], new_ids[to]);
    }
  }
}

#else

gboolean fk_meta_is_analytics (const GstMeta *meta)
{
  return FALSE;
}

gboolean fk_analytics_check_readable (GstBuffer *buffer, GError **error)
{
  GType api = g_type_from_name ("GstAnalyticsRelationMetaAPI");
  if (!api || !gst_buffer_get_meta (buffer, api))
    return TRUE;

  g_set_error_literal (error, FK_ERROR, FK_ERROR_UNAVAILABLE,
      "the frame has analytics detections, which this build cannot read; build fkfuse with "
      "gstreamer-analytics-1.0, which is in libgstreamer-plugins-bad1.0-dev 1.24 or later");
  return FALSE;
}

void fk_analytics_read (GstMeta *meta, const FkShape *shape, GArray *regions)
{
}

gboolean fk_analytics_is_plain (GstMeta *meta)
{
  return FALSE;
}

void fk_analytics_map (GstBuffer *output, GstMeta *meta, const FkFrameOrigin *origin)
{
}

#endif
