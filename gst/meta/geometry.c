/* Writes and reads FkGeometryMeta, and maps points through a result's matrix.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meta/geometry.h"

#include <math.h>
#include <string.h>

#include "meta/numbers.h"
#include "meta/view.h"

void fk_geometry_register_meta (void)
{
  /* Without tags it passes through an inference element, to where the detections are. */
  static const char *tags[] = { NULL };
  if (!gst_meta_get_info (FK_GEOMETRY_META))
    gst_meta_register_custom (FK_GEOMETRY_META, tags, NULL, NULL, NULL);
}

enum {
  SOURCE,
  PTS,
  ROI_INDEX,
  WIDTH,
  HEIGHT,
  USED_WIDTH,
  USED_HEIGHT,
  TO_SOURCE,
  BUFFER,
  N_ARRAYS
};

/* Adds an entry of @type to @array, with the value that @set gives it. */
#define APPEND(array, type, set, number)                   \
  G_STMT_START                                             \
  {                                                        \
    GValue entry = G_VALUE_INIT;                           \
    set (g_value_init (&entry, type), number);             \
    gst_value_array_append_and_take_value (array, &entry); \
  }                                                        \
  G_STMT_END

/* Adds the items that come from @origin. Returns: how many they are */
static guint append_items (GValue *arrays, const FkFrameOrigin *origin, gboolean keep_source)
{
  FkRect picture = fk_shape_get_picture (origin->shape);
  g_autofree FkItem *items = g_new (FkItem, MAX (origin->result->shape.items, 1));
  guint count = fk_kernel_get_items (origin->kernel, origin->output, items);
  for (const FkItem *item = items; item < items + count; item++) {
    const FkLoggedFrame own = { .buffer = origin->buffer, .has_pixels = TRUE };
    const FkLoggedFrame *frame = &own;
    if (origin->batching == FK_BATCHING_HISTORY)
      frame = fk_frame_log_look_up (origin->log, item->age) ?: &own;
    APPEND (&arrays[SOURCE], G_TYPE_UINT, g_value_set_uint, origin->source);
    APPEND (&arrays[PTS], G_TYPE_UINT64, g_value_set_uint64, frame->buffer->pts);
    APPEND (&arrays[ROI_INDEX], G_TYPE_INT, g_value_set_int, item->region);
    APPEND (&arrays[WIDTH], G_TYPE_UINT, g_value_set_uint, picture.width);
    APPEND (&arrays[HEIGHT], G_TYPE_UINT, g_value_set_uint, picture.height);
    APPEND (&arrays[USED_WIDTH], G_TYPE_UINT, g_value_set_uint, item->used_width);
    APPEND (&arrays[USED_HEIGHT], G_TYPE_UINT, g_value_set_uint, item->used_height);
    for (guint i = 0; origin->result->is_projective && i < 9; i++)
      APPEND (&arrays[TO_SOURCE], G_TYPE_DOUBLE, g_value_set_double, item->to_source[i]);
    if (keep_source)
      APPEND (&arrays[BUFFER], GST_TYPE_BUFFER, g_value_set_boxed,
          frame->has_pixels ? frame->buffer : NULL);
  }
  return count;
}

void fk_geometry_add_meta (
    GstBuffer *buffer, const FkFrameOrigin *origins, guint n_origins, gboolean keep_source)
{
  static const char *const names[N_ARRAYS] = { "source", "pts", "roi-index", "source-width",
    "source-height", "used-width", "used-height", "to-source", "buffer" };
  GValue arrays[N_ARRAYS] = { G_VALUE_INIT };
  for (guint a = 0; a < N_ARRAYS; a++)
    gst_value_array_init (&arrays[a], a == TO_SOURCE ? 9 * n_origins : n_origins);
  guint count = 0;
  for (guint i = 0; i < n_origins; i++)
    count += append_items (arrays, &origins[i], keep_source);
  gboolean is_projective = gst_value_array_get_size (&arrays[TO_SOURCE]) == 9 * count;

  GstStructure *fields =
      gst_custom_meta_get_structure (gst_buffer_add_custom_meta (buffer, FK_GEOMETRY_META));
  gst_structure_set (fields, "count", G_TYPE_UINT, count, "width", G_TYPE_UINT,
      origins->result->shape.width, "height", G_TYPE_UINT, origins->result->shape.height, NULL);
  for (guint a = 0; a < N_ARRAYS; a++) {
    if ((a == TO_SOURCE && !is_projective) || (a == BUFFER && !keep_source))
      g_value_unset (&arrays[a]);
    else
      gst_structure_take_value (fields, names[a], &arrays[a]);
  }
}

/* Returns: the first number of the field @name, or zero */
static guint read_side (const GstStructure *fields, const char *name, GArray *numbers)
{
  g_array_set_size (numbers, 0);
  return fk_structure_append_numbers (fields, name, numbers) > 0
      ? (guint) fmin (fmax (g_array_index (numbers, double, 0), 0), FK_MAX_SIDE)
      : 0;
}

gboolean fk_geometry_read_meta (GstBuffer *buffer, FkInputGeometry *geometry)
{
  GstCustomMeta *meta = gst_buffer_get_custom_meta (buffer, FK_GEOMETRY_META);
  if (!meta)
    return FALSE;

  const GstStructure *fields = gst_custom_meta_get_structure (meta);
  g_autoptr (GArray) numbers = g_array_new (FALSE, FALSE, sizeof (double));
  *geometry = (FkInputGeometry){ 0 };
  if (fk_structure_append_numbers (fields, "to-source", numbers) != 9)
    return FALSE;
  memcpy (geometry->to_source, numbers->data, sizeof geometry->to_source);
  geometry->width = read_side (fields, "width", numbers);
  geometry->height = read_side (fields, "height", numbers);
  geometry->source_width = read_side (fields, "source-width", numbers);
  geometry->source_height = read_side (fields, "source-height", numbers);
  return TRUE;
}

GstEvent *fk_geometry_map_navigation (GstEvent *event, const FkPointMap *map)
{
  /* gst_navigation_event_set_coordinates() sets these two fields, but is newer than 1.20. */
  const GstStructure *fields = gst_event_get_structure (event);
  double x, y;
  if (!fields || !gst_structure_get_double (fields, "pointer_x", &x) ||
      !gst_structure_get_double (fields, "pointer_y", &y) || !fk_point_map_apply (map, &x, &y))
    return event;
  event = gst_event_make_writable (event);
  gst_structure_set (gst_event_writable_structure (event), "pointer_x", G_TYPE_DOUBLE, x,
      "pointer_y", G_TYPE_DOUBLE, y, NULL);
  return event;
}
