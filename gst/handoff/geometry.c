/* Reads FkGeometryMeta, and maps positions in a result back to its source.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/gst.h>

#include <math.h>

#define META_NAME "FkGeometryMeta"
#define MATRIX_SIZE 9

struct FkGeometry {
  guint count;
  FkItemGeometry items[];
};

/* Returns: (nullable): entry @index of the array @name, if there is one and it has @type */
static const GValue *get_entry (const GstStructure *meta, const char *name, guint index, GType type)
{
  const GValue *array = gst_structure_get_value (meta, name);

  if (!array || !GST_VALUE_HOLDS_ARRAY (array) || index >= gst_value_array_get_size (array))
    return NULL;

  const GValue *entry = gst_value_array_get_value (array, index);
  return G_VALUE_HOLDS (entry, type) ? entry : NULL;
}

static gboolean read_matrix (const GstStructure *meta, guint index, double matrix[MATRIX_SIZE])
{
  for (guint i = 0; i < MATRIX_SIZE; i++) {
    const GValue *entry = get_entry (meta, "to-source", index * MATRIX_SIZE + i, G_TYPE_DOUBLE);

    if (!entry || !isfinite (g_value_get_double (entry)))
      return FALSE;
    matrix[i] = g_value_get_double (entry);
  }
  return matrix[6] != 0 || matrix[7] != 0 || matrix[8] != 0;
}

static gboolean read_item (const GstStructure *meta, guint index, FkItemGeometry *item)
{
  const GValue *source = get_entry (meta, "source", index, G_TYPE_UINT);
  const GValue *pts = get_entry (meta, "pts", index, G_TYPE_UINT64);
  const GValue *roi_index = get_entry (meta, "roi-index", index, G_TYPE_INT);
  const GValue *width = get_entry (meta, "source-width", index, G_TYPE_UINT);
  const GValue *height = get_entry (meta, "source-height", index, G_TYPE_UINT);
  const GValue *used_width = get_entry (meta, "used-width", index, G_TYPE_UINT);
  const GValue *used_height = get_entry (meta, "used-height", index, G_TYPE_UINT);
  const GValue *buffer = get_entry (meta, "buffer", index, GST_TYPE_BUFFER);

  if (!source || !pts || !roi_index || !width || !height)
    return FALSE;

  item->source = g_value_get_uint (source);
  item->pts = g_value_get_uint64 (pts);
  item->roi_index = g_value_get_int (roi_index);
  item->source_width = g_value_get_uint (width);
  item->source_height = g_value_get_uint (height);
  item->used_width = used_width ? g_value_get_uint (used_width) : 0;
  item->used_height = used_height ? g_value_get_uint (used_height) : 0;
  item->is_projective = read_matrix (meta, index, item->to_source);
  item->buffer = buffer ? g_value_dup_boxed (buffer) : NULL;
  return TRUE;
}

static FkGeometry *read_geometry (const GstStructure *meta)
{
  guint count;

  if (!gst_structure_get_uint (meta, "count", &count) || count > FK_MAX_ITEMS)
    return NULL;

  FkGeometry *geometry = g_malloc0 (sizeof (FkGeometry) + count * sizeof (FkItemGeometry));

  geometry->count = count;
  for (guint i = 0; i < count; i++) {
    if (!read_item (meta, i, &geometry->items[i])) {
      fk_geometry_free (geometry);
      return NULL;
    }
  }
  return geometry;
}

FkGeometry *fk_geometry_new (GstBuffer *buffer, GError **error)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer), NULL);

  GstCustomMeta *meta = gst_buffer_get_custom_meta (buffer, META_NAME);
  if (!meta) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "the buffer has no " META_NAME ", which only tensors and frames whose geometry changed "
        "have; take the buffer straight from fkfuse");
    return NULL;
  }

  FkGeometry *geometry = read_geometry (gst_custom_meta_get_structure (meta));
  if (!geometry) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "the buffer's " META_NAME " is malformed; it needs a count, and that many entries in "
        "source, pts, roi-index, source-width and source-height");
  }
  return geometry;
}

void fk_geometry_free (FkGeometry *geometry)
{
  for (guint i = 0; geometry && i < geometry->count; i++)
    gst_clear_buffer (&geometry->items[i].buffer);
  g_free (geometry);
}

guint fk_geometry_get_count (const FkGeometry *geometry)
{
  g_return_val_if_fail (geometry, 0);

  return geometry->count;
}

const FkItemGeometry *fk_geometry_get_item (const FkGeometry *geometry, guint index)
{
  g_return_val_if_fail (geometry, NULL);

  return index < geometry->count ? &geometry->items[index] : NULL;
}

static const FkItemGeometry *get_projective_item (
    const FkGeometry *geometry, guint index, GError **error)
{
  const FkItemGeometry *item = fk_geometry_get_item (geometry, index);

  if (!item) {
    g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT,
        "there is no item %u; give a number below the count, which is %u", index,
        fk_geometry_get_count (geometry));
  } else if (!item->is_projective) {
    g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT,
        "no matrix takes item %u back to its source; move the op that bends the picture to an "
        "element of its own",
        index);
    return NULL;
  }
  return item;
}

static void map_point (const double m[MATRIX_SIZE], double point[2])
{
  double x = point[0], y = point[1];
  double w = m[6] * x + m[7] * y + m[8];

  point[0] = (m[0] * x + m[1] * y + m[2]) / w;
  point[1] = (m[3] * x + m[4] * y + m[5]) / w;
}

gboolean fk_geometry_map_points (
    const FkGeometry *geometry, guint index, double *points, gsize n_points, GError **error)
{
  const FkItemGeometry *item = get_projective_item (geometry, index, error);

  for (gsize i = 0; item && i < n_points; i++)
    map_point (item->to_source, points + 2 * i);
  return item != NULL;
}

static void map_box (const FkItemGeometry *item, double box[4], gboolean clip)
{
  double corners[4][2] = {
    { box[0], box[1] },
    { box[2], box[1] },
    { box[0], box[3] },
    { box[2], box[3] },
  };
  const double sides[2] = { item->source_width, item->source_height };

  for (guint i = 0; i < 4; i++)
    map_point (item->to_source, corners[i]);

  for (guint axis = 0; axis < 2; axis++) {
    double low = corners[0][axis], high = low;

    for (guint i = 1; i < 4; i++) {
      low = MIN (low, corners[i][axis]);
      high = MAX (high, corners[i][axis]);
    }
    box[axis] = clip ? CLAMP (low, 0, sides[axis]) : low;
    box[axis + 2] = clip ? CLAMP (high, 0, sides[axis]) : high;
  }
}

gboolean fk_geometry_map_boxes (const FkGeometry *geometry, guint index, double *boxes,
    gsize n_boxes, gboolean clip, GError **error)
{
  const FkItemGeometry *item = get_projective_item (geometry, index, error);

  for (gsize i = 0; item && i < n_boxes; i++)
    map_box (item, boxes + 4 * i, clip);
  return item != NULL;
}
