/* Maps detections back to their frame, and writes them as regions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meta/detections.h"

#include <math.h>
#include <string.h>

#include "meta/analytics.h"
#include "meta/view.h"

#ifdef FK_HAVE_GST_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

/* A lens bends the sides of a box, so each is followed through this many points. */
#define POINTS_PER_SIDE 16
/* A side that is this near a pixel's border lies on it. Models compute in single precision. */
#define SLACK_PIXELS 1e-3

/* This is the way from an item to the whole buffer. */
typedef struct {
  const double *to_source;
  const FkPointMap *through_lens; /* If it is set, it replaces the matrix. */
  FkRect picture;
} Route;

static GArray *read_numbers (const GstStructure *detection, const char *name)
{
  GArray *numbers = g_array_new (FALSE, FALSE, sizeof (double));
  const GValue *array = gst_structure_get_value (detection, name);
  for (guint i = 0; array && i < gst_value_array_get_size (array); i++)
    g_array_append_vals (
        numbers, &(double){ g_value_get_double (gst_value_array_get_value (array, i)) }, 1);
  return numbers;
}

static double *get_data (const GArray *numbers)
{
  return (double *) (gpointer) numbers->data;
}

/* It writes no empty array. */
static void write_numbers (GstStructure *detection, const char *name, const GArray *numbers)
{
  if (numbers->len == 0)
    return;
  GValue array = G_VALUE_INIT;
  gst_value_array_init (&array, numbers->len);
  for (guint i = 0; i < numbers->len; i++) {
    GValue entry = G_VALUE_INIT;
    g_value_set_double (g_value_init (&entry, G_TYPE_DOUBLE), get_data (numbers)[i]);
    gst_value_array_append_and_take_value (&array, &entry);
  }
  gst_structure_take_value (detection, name, &array);
}

/* A point that has no place in the frame becomes NaN. */
static void map_point (const Route *route, double point[2])
{
  const double *m = route->to_source;
  double x = point[0], y = point[1], w = m[6] * x + m[7] * y + m[8];
  point[0] = (m[0] * x + m[1] * y + m[2]) / w;
  point[1] = (m[3] * x + m[4] * y + m[5]) / w;
  if (route->through_lens) {
    gboolean has_place = fk_point_map_apply (route->through_lens, &x, &y);
    point[0] = has_place ? x : NAN;
    point[1] = has_place ? y : NAN;
  }
  point[0] += route->picture.x;
  point[1] += route->picture.y;
}

static void map_points (const Route *route, GstStructure *detection, const char *name)
{
  g_autoptr (GArray) points = read_numbers (detection, name);
  for (guint i = 0; i < points->len; i += 2)
    map_point (route, get_data (points) + i);
  write_numbers (detection, name, points);
}

/* Fills @box with the whole pixels of the picture around the quadrilateral @corners of an item.
 * Returns: whether there are any */
static gboolean surround (const Route *route, const double corners[8], double box[4])
{
  double low[2] = { INFINITY, INFINITY }, high[2] = { -INFINITY, -INFINITY };
  guint steps = route->through_lens ? POINTS_PER_SIDE : 1;
  for (guint i = 0; i < 4 * steps; i++) {
    const double *from = corners + 2 * (gsize) (i / steps),
                 *to = corners + 2 * (gsize) ((i / steps + 1) % 4);
    double share = (double) (i % steps) / steps;
    double point[2] = { from[0] + (to[0] - from[0]) * share, from[1] + (to[1] - from[1]) * share };
    map_point (route, point);
    for (guint axis = 0; axis < 2; axis++) {
      low[axis] = fmin (low[axis], point[axis]);
      high[axis] = fmax (high[axis], point[axis]);
    }
  }
  const FkRect *picture = &route->picture;
  box[0] = fmax (floor (low[0] + SLACK_PIXELS), picture->x);
  box[1] = fmax (floor (low[1] + SLACK_PIXELS), picture->y);
  box[2] = fmin (ceil (high[0] - SLACK_PIXELS), picture->x + picture->width);
  box[3] = fmin (ceil (high[1] - SLACK_PIXELS), picture->y + picture->height);
  return box[0] < box[2] && box[1] < box[3];
}

static void map_matrix (const Route *route, GstStructure *detection)
{
  g_autoptr (GArray) matrix = read_numbers (detection, "to-source");
  double own[9], *product = get_data (matrix);
  if (matrix->len == 0)
    return;
  memcpy (own, product, sizeof own);
  for (guint i = 0; i < 9; i++) {
    const double *row = route->to_source + (gsize) (i / 3) * 3, *column = own + i % 3;
    product[i] = row[0] * column[0] + row[1] * column[3] + row[2] * column[6];
  }
  for (guint column = 0; column < 3; column++) {
    product[column] += route->picture.x * product[6 + column];
    product[3 + column] += route->picture.y * product[6 + column];
  }
  write_numbers (detection, "to-source", matrix);
}

/* Returns: whether anything of @detection is in the picture */
static gboolean map_detection (const Route *route, GstStructure *detection)
{
  g_autoptr (GArray) box = read_numbers (detection, "box");
  g_autoptr (GArray) corners = read_numbers (detection, "corners");
  double *b = get_data (box);
  const double upright[8] = { b[0], b[1], b[2], b[1], b[2], b[3], b[0], b[3] };
  if (!surround (route, corners->len ? get_data (corners) : upright, b))
    return FALSE;
  write_numbers (detection, "box", box);
  map_points (route, detection, "corners");
  map_points (route, detection, "points");
  map_matrix (route, detection);
  return TRUE;
}

/* Sets @is_left to whether anything is left of @detection, which lies in @item of @origin. */
static gboolean map_from_item (GstStructure *detection, const FkFrameOrigin *origin,
    const FkItem *item, gboolean *is_left, GError **error)
{
  gboolean has_lens = !origin->result->is_projective;
  g_autofree FkPointMap *map =
      has_lens ? fk_kernel_copy_point_map (origin->kernel, origin->output) : NULL;
  if (has_lens && (!map || gst_structure_has_field (detection, "to-source"))) {
    g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT,
        "%s cannot be taken back through an op that bends the picture; move that op to an element "
        "in front",
        map ? "a matrix" : "the items of a batch");
    return FALSE;
  }
  *is_left = map_detection (
      &(Route){ item->to_source, map, fk_shape_get_picture (origin->shape) }, detection);
  return TRUE;
}

gboolean fk_detections_map (
    GPtrArray *found, const FkFrameOrigin *origins, guint n_surfaces, GError **error)
{
  g_autofree FkItem *items = g_new (FkItem, n_surfaces + MAX (origins->result->shape.items, 1));
  guint count = 0;
  for (guint i = 0; i < MAX (n_surfaces, 1); i++)
    count += fk_kernel_get_items (origins[i].kernel, origins[i].output, items + count);
  for (guint i = 0; i < found->len;) {
    GstStructure *detection = found->pdata[i];
    guint item = 0;
    gboolean is_left = FALSE;
    gst_structure_get_uint (detection, "item", &item);
    if (n_surfaces > 0)
      gst_structure_set (detection, "surface", G_TYPE_INT, item, NULL);
    if (item < count &&
        !map_from_item (detection, &origins[n_surfaces ? item : 0], &items[item], &is_left, error))
      return FALSE;
    if (is_left)
      i++;
    else
      g_ptr_array_remove_index (found, i);
  }
  return TRUE;
}

static gboolean drop_other_surface (GstBuffer *buffer, GstMeta **meta, gpointer surface)
{
  const GstStructure *detection = (*meta)->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE
      ? gst_video_region_of_interest_meta_get_param (
            (GstVideoRegionOfInterestMeta *) *meta, "detection")
      : NULL;
  gint own;
  if (detection && gst_structure_get_int (detection, "surface", &own) &&
      own != GPOINTER_TO_INT (surface))
    *meta = NULL;
  return TRUE;
}

static gboolean copy_region (GstBuffer *buffer, GstMeta **meta, gpointer copy)
{
  GstMetaTransformCopy whole = { .region = FALSE, .offset = 0, .size = (gsize) -1 };
  if ((*meta)->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE ||
      fk_meta_is_analytics (*meta))
    (*meta)->info->transform_func (copy, *meta, buffer, _gst_meta_transform_copy, &whole);
  return TRUE;
}

GstBuffer *fk_detections_select (GstBuffer *buffer, guint surface)
{
  GstBuffer *copy = gst_buffer_new ();
  gst_buffer_foreach_meta (buffer, copy_region, copy);
  gst_buffer_foreach_meta (copy, drop_other_surface, GUINT_TO_POINTER (surface));
  return copy;
}

#ifdef FK_HAVE_GST_ANALYTICS

static void add_analytics (
    GstBuffer *buffer, const GstVideoRegionOfInterestMeta *region, const GstStructure *detection)
{
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta (buffer)
      ?: gst_buffer_add_analytics_relation_meta (buffer);
  double score = 0;
  gst_structure_get_double (detection, "confidence", &score);
#if GST_CHECK_VERSION(1, 26, 0)
  g_autoptr (GArray) corners = read_numbers (detection, "corners");
  const double *c = get_data (corners);
  double across[2] = { 0 }, down[2] = { 0 }, centre[2] = { 0 };
  for (guint axis = 0; corners->len > 0 && axis < 2; axis++) {
    across[axis] = (c[2 + axis] - c[axis] + c[4 + axis] - c[6 + axis]) / 2;
    down[axis] = (c[6 + axis] - c[axis] + c[4 + axis] - c[2 + axis]) / 2;
    centre[axis] = (c[axis] + c[2 + axis] + c[4 + axis] + c[6 + axis]) / 4;
  }
  double width = hypot (across[0], across[1]), height = hypot (down[0], down[1]);
  double angle = atan2 (across[1], across[0]);
  if (angle != 0 && width + height < FK_MAX_SIDE * 4) {
    gst_analytics_relation_meta_add_oriented_od_mtd (meta, region->roi_type,
        (gint) lround (centre[0] - width / 2), (gint) lround (centre[1] - height / 2),
        (gint) lround (width), (gint) lround (height), (gfloat) angle, (gfloat) score, NULL);
    return;
  }
#endif
  gst_analytics_relation_meta_add_od_mtd (meta, region->roi_type, (gint) region->x,
      (gint) region->y, (gint) region->w, (gint) region->h, (gfloat) score, NULL);
}

#else

static void add_analytics (
    GstBuffer *buffer, const GstVideoRegionOfInterestMeta *region, const GstStructure *detection)
{
}

#endif

/* Returns: an id above those of the buffer's ROI metas */
static gint find_free_id (GstBuffer *buffer)
{
  gint id = 0;
  gpointer state = NULL;
  const GstMeta *meta;
  while ((meta = gst_buffer_iterate_meta_filtered (
              buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)))
    id = MAX (id, MIN (((const GstVideoRegionOfInterestMeta *) meta)->id, G_MAXINT / 2) + 1);
  return id;
}

void fk_detections_write (const GPtrArray *found, GstBuffer *buffer)
{
  gint id = find_free_id (buffer);
  for (guint i = 0; i < found->len; i++) {
    GstStructure *detection = gst_structure_copy (found->pdata[i]);
    g_autoptr (GArray) box = read_numbers (detection, "box");
    const double *b = get_data (box);
    GstVideoRegionOfInterestMeta *region = gst_buffer_add_video_region_of_interest_meta (buffer,
        gst_structure_get_string (detection, "label"), (guint) b[0], (guint) b[1],
        (guint) (b[2] - b[0]), (guint) (b[3] - b[1]));
    region->id = id++;
    gst_structure_remove_fields (detection, "label", "item", "box", NULL);
    gst_video_region_of_interest_meta_add_param (region, detection);
    /* An analytics meta could not say which surface it means. */
    if (!gst_structure_has_field (detection, "surface"))
      add_analytics (buffer, region, detection);
  }
}
