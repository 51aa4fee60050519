/* Reads regions of both kinds, and follows them through a kernel's geometry.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meta/regions.h"

#include <math.h>

#include "meta/analytics.h"
#include "meta/numbers.h"

/* This parameter of a region's meta has its key points, and its angle, corners or matrix. */
#define DETAIL_PARAM "detection"
/* This one names the pad that a region of a composition came from, since pads share their ids. */
#define LAYER_PARAM "layer"
/* A turned detection has whole numbers for its corner and size, which move its centre this far. */
#define CENTRE_SLACK 1.5

/* Returns: (nullable): the detail in @param as one block, moved by @shift */
static FkRegionDetail *read_detail (const GstStructure *param, const double shift[2])
{
  if (!param)
    return NULL;

  g_autoptr (GArray) numbers = g_array_new (FALSE, FALSE, sizeof (double));
  double angle = fk_structure_append_numbers (param, "angle", numbers) == 1
      ? g_array_index (numbers, double, 0)
      : 0;
  g_array_set_size (numbers, 0);
  guint n_points = fk_structure_append_numbers (param, "points", numbers) / 2;
  g_array_set_size (numbers, 2 * n_points);
  gboolean has_corners = fk_structure_append_numbers (param, "corners", numbers) == 8;
  guint n_positions = 2 * n_points + (has_corners ? 8 : 0);
  g_array_set_size (numbers, n_positions);
  gboolean has_matrix = fk_structure_append_numbers (param, "to-source", numbers) == 9;

  FkRegionDetail *detail = g_malloc (sizeof *detail + numbers->len * sizeof (double));
  double *kept = (double *) (detail + 1), *matrix = kept + n_positions;
  for (guint i = 0; i < numbers->len; i++)
    kept[i] = g_array_index (numbers, double, i) + (i < n_positions ? shift[i % 2] : 0);
  for (guint i = 0; has_matrix && i < 6; i++)
    matrix[i] += shift[i / 3] * matrix[6 + i % 3];
  *detail = (FkRegionDetail){ n_points ? kept : NULL, n_points, angle,
    has_corners ? matrix - 8 : NULL, has_matrix ? matrix : NULL };
  return detail;
}

/* Detectors put a negative start into the unsigned fields as it is. */
static FkRegion read_region (GstVideoRegionOfInterestMeta *meta, const FkShape *shape)
{
  const double shift[] = { -(double) shape->window.x, -(double) shape->window.y };
  FkRegion region = { (gint32) meta->x, (gint32) meta->y, meta->w, meta->h,
    g_quark_to_string (meta->roi_type),
    read_detail (gst_video_region_of_interest_meta_get_param (meta, DETAIL_PARAM), shift) };

  fk_region_enter_window (&region, shape);
  return region;
}

static gboolean are_twins (const FkRegion *region, const FkRegion *detection)
{
  const double *corners = region->detail ? region->detail->corners : NULL;
  const double centre[] = { (double) detection->x + (double) detection->width / 2,
    (double) detection->y + (double) detection->height / 2 };
  gboolean shares_centre = corners != NULL;

  for (guint axis = 0; corners && axis < 2; axis++) {
    double mean = (corners[axis] + corners[2 + axis] + corners[4 + axis] + corners[6 + axis]) / 4;
    shares_centre &= fabs (mean - centre[axis]) <= CENTRE_SLACK;
  }
  return region->label == detection->label &&
      ((shares_centre && detection->detail) ||
          (region->x == detection->x && region->y == detection->y &&
              region->width == detection->width && region->height == detection->height &&
              (!detection->detail || corners)));
}

/* A detector may report each object in both ways. Only a region's meta has key points, so that one
 * stays. @is_detection tells the kinds apart, and twins mostly come in the same order. */
static void drop_twins (GArray *regions, const GByteArray *is_detection)
{
  g_autofree guint8 *is_paired = g_malloc0 (regions->len);
  FkRegion *all = (FkRegion *) (gpointer) regions->data;
  guint count = regions->len, n_kept = 0, next = 0;

  for (guint i = 0; i < count; i++) {
    for (guint k = 0; !is_detection->data[i] && !is_paired[i] && k < count; k++) {
      guint other = (next + k) % count;
      if (is_detection->data[other] && !is_paired[other] && are_twins (&all[i], &all[other])) {
        is_paired[i] = is_paired[other] = TRUE;
        next = other;
      }
    }
  }
  for (guint i = 0; i < count; i++) {
    FkRegion region = all[i];
    all[i].detail = NULL;
    if (is_detection->data[i] && is_paired[i])
      fk_region_clear (&region);
    else
      all[n_kept++] = region;
  }
  g_array_set_size (regions, n_kept);
}

GArray *fk_regions_read (GstBuffer *buffer, const FkShape *shape)
{
  GArray *regions = g_array_new (FALSE, FALSE, sizeof (FkRegion));
  g_autoptr (GByteArray) is_detection = g_byte_array_new ();
  gboolean has_detections = FALSE;
  gpointer state = NULL;
  GstMeta *meta;

  g_array_set_clear_func (regions, (GDestroyNotify) fk_region_clear);
  while ((meta = gst_buffer_iterate_meta (buffer, &state))) {
    guint8 is_analytics = fk_meta_is_analytics (meta);
    if (meta->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) {
      FkRegion region = read_region ((GstVideoRegionOfInterestMeta *) meta, shape);
      g_array_append_val (regions, region);
    } else if (is_analytics) {
      fk_analytics_read (meta, shape, regions);
    }
    has_detections |= is_analytics;
    while (is_detection->len < regions->len)
      g_byte_array_append (is_detection, &is_analytics, 1);
  }
  if (has_detections)
    drop_twins (regions, is_detection);
  return regions;
}

static void set_mapped_points (
    GstStructure *param, const char *name, const double *points, gsize count, const FkPointMap *map)
{
  g_autofree double *mapped = g_memdup2 (points, 2 * count * sizeof *points);

  for (gsize i = 0; i < count; i++)
    fk_point_map_apply_inverse (map, &mapped[2 * i], &mapped[2 * i + 1]);
  fk_structure_set_numbers (param, name, mapped, 2 * count);
}

/* An angle becomes corners, which stay right under any matrix. No matrix leads through a lens. */
static void map_detail (GstStructure *param, const FkRegion *region, const FkFrameOrigin *origin)
{
  const FkRegionDetail *detail = region->detail;
  g_autofree FkPointMap *map = fk_origin_copy_point_map (origin);
  double corners[8], from_source[9], matrix[9] = { 0 };

  gst_structure_remove_fields (param, "angle", "to-source", NULL);
  if (detail->points)
    set_mapped_points (param, "points", detail->points, detail->n_points, map);
  if (detail->corners || detail->angle_degrees != 0) {
    fk_region_get_corners (region, corners);
    set_mapped_points (param, "corners", corners, 4, map);
  }
  if (!detail->to_source || origin->composer || !origin->result->is_projective ||
      !fk_matrix_invert (origin->result->to_source, from_source))
    return;
  for (guint i = 0; i < 9; i++)
    for (guint k = 0; k < 3; k++)
      matrix[i] += from_source[i - i % 3 + k] * detail->to_source[3 * k + i % 3];
  fk_structure_set_numbers (param, "to-source", matrix, 9);
}

/* GStreamer's own transforms would lose the region's params. */
void fk_region_meta_map (
    GstBuffer *output, GstVideoRegionOfInterestMeta *meta, const FkFrameOrigin *origin)
{
  g_auto (FkRegion) region = read_region (meta, origin->shape);
  FkRect box;
  if (!fk_origin_map_region (origin, &region, &box))
    return;

  GstVideoRegionOfInterestMeta *mapped = gst_buffer_add_video_region_of_interest_meta_id (
      output, meta->roi_type, box.x, box.y, box.width, box.height);
  mapped->id = meta->id;
  mapped->parent_id = meta->parent_id;
  for (const GList *param = meta->params; param; param = param->next)
    gst_video_region_of_interest_meta_add_param (mapped, gst_structure_copy (param->data));
  if (origin->composer) {
    gst_video_region_of_interest_meta_add_param (
        mapped, gst_structure_new (LAYER_PARAM, "source", G_TYPE_UINT, origin->source, NULL));
  }
  if (region.detail)
    map_detail (
        gst_video_region_of_interest_meta_get_param (mapped, DETAIL_PARAM), &region, origin);
}
