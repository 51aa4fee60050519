/* Maps detections back to their frame, and writes them as regions.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meta/detections.h"

#include <math.h>
#include <string.h>

#include "meta/analytics.h"
#include "meta/numbers.h"
#include "meta/regions.h"
#include "meta/view.h"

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
  fk_structure_append_numbers (detection, name, numbers);
  return numbers;
}

static double *get_data (const GArray *numbers)
{
  return (double *) (gpointer) numbers->data;
}

/* It writes no empty array. */
static void write_numbers (GstStructure *detection, const char *name, const GArray *numbers)
{
  if (numbers->len > 0)
    fk_structure_set_numbers (detection, name, get_data (numbers), numbers->len);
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

/* Returns: the id of the ROI meta that gave @region of @origin, or -1 if it has none */
static gint find_id (const FkFrameOrigin *origin, const FkRegion *region)
{
  const FkRect *window = &origin->shape->window;
  gpointer state = NULL;
  const GstVideoRegionOfInterestMeta *meta;
  while ((meta = (gconstpointer) gst_buffer_iterate_meta_filtered (
              origin->buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE))) {
    if ((gint32) meta->x == region->x + window->x && (gint32) meta->y == region->y + window->y &&
        meta->w == region->width && meta->h == region->height &&
        g_quark_to_string (meta->roi_type) == region->label)
      return meta->id;
  }
  return -1;
}

gboolean fk_detections_map (
    GPtrArray *found, const FkFrameOrigin *origins, guint n_surfaces, GError **error)
{
  g_autofree FkItem *items = g_new (FkItem, n_surfaces + MAX (origins->result->shape.items, 1));
  guint count = 0;
  for (guint i = 0; i < MAX (n_surfaces, 1); i++)
    count += fk_kernel_get_items (origins[i].kernel, origins[i].output, items + count);
  g_autoptr (GArray) parents = origins->batching == FK_BATCHING_REGIONS && found->len > 0
      ? fk_regions_read (origins->buffer, origins->shape)
      : NULL;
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
    if (is_left && parents) {
      gst_structure_set (detection, "parent", G_TYPE_INT,
          find_id (origins, &g_array_index (parents, FkRegion, items[item].region)), NULL);
    }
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
  g_autoptr (GArray) corners = read_numbers (detection, "corners");
  fk_analytics_add_detection (meta, region->roi_type,
      &(FkRect){ region->x, region->y, region->w, region->h },
      corners->len > 0 ? get_data (corners) : NULL, (float) score, NULL);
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
    region->parent_id = -1;
    gst_structure_get_int (detection, "parent", &region->parent_id);
    gst_structure_remove_fields (detection, "parent", "label", "item", "box", NULL);
    gst_video_region_of_interest_meta_add_param (region, detection);
    /* An analytics meta could not say which surface it means. */
    if (!gst_structure_has_field (detection, "surface"))
      add_analytics (buffer, region, detection);
  }
}
