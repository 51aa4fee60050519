/* Reads attached tensors, and stands between an application's detector and the element.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/gst.h>

#include <math.h>

#define META_NAME "FkTensorMeta"
#define SIGNAL_NAME "add-detector"

struct FkDetections {
  GPtrArray *structures; /* They are as the plugin's meta/detections.h describes them. */
  gint64 n_items;
  GError *error; /* This is the fault of the first detection that has one. */
};

typedef struct {
  GClosure closure;
  FkDetectFunc func;
  GDestroyNotify destroy;
} Detector;

GstSample *fk_buffer_get_attached (GstBuffer *buffer, const char *name, guint index)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer) && name, NULL);

  GstCustomMeta *meta = gst_buffer_get_custom_meta (buffer, META_NAME);
  const GValue *array =
      meta ? gst_structure_get_value (gst_custom_meta_get_structure (meta), name) : NULL;
  if (!array || !GST_VALUE_HOLDS_ARRAY (array) || index >= gst_value_array_get_size (array))
    return NULL;
  const GValue *entry = gst_value_array_get_value (array, index);
  return GST_VALUE_HOLDS_SAMPLE (entry) ? gst_value_get_sample (entry) : NULL;
}

static gboolean are_finite (const double *numbers, guint count)
{
  for (guint i = 0; numbers && i < count; i++) {
    if (!isfinite (numbers[i]))
      return FALSE;
  }
  return TRUE;
}

/* Returns: (nullable): what is wrong with @detection, and what to do about it */
static char *find_fault (const FkDetections *found, const FkDetection *detection)
{
  const double *box = detection->box;
  const FkRegionDetail *detail = &detection->detail;
  if (!are_finite (box, 4) || box[2] < box[0] || box[3] < box[1]) {
    return g_strdup_printf ("has the box (%g, %g, %g, %g); give left, top, right and bottom",
        box[0], box[1], box[2], box[3]);
  }
  if (!isfinite (detail->angle_degrees) || !are_finite (detail->corners, 8) ||
      !are_finite (detail->to_source, 9))
    return g_strdup ("has an angle, corners or a matrix that is not finite; check the model");
  if (detail->angle_degrees != 0 && detail->corners)
    return g_strdup ("has both an angle and corners; give one");
  if (detection->item >= found->n_items) {
    return g_strdup_printf ("is of item %u; give a number below the tensor's %" G_GINT64_FORMAT,
        detection->item, found->n_items);
  }
  if (detection->label && !g_utf8_validate (detection->label, -1, NULL))
    return g_strdup ("has a label that is not UTF-8; convert it");
  return NULL;
}

/* @numbers may be NULL, for no field. */
static void set_numbers (GstStructure *fields, const char *name, const double *numbers, guint count)
{
  if (!numbers || count == 0)
    return;
  GValue array = G_VALUE_INIT;
  gst_value_array_init (&array, count);
  for (guint i = 0; i < count; i++) {
    GValue entry = G_VALUE_INIT;
    g_value_set_double (g_value_init (&entry, G_TYPE_DOUBLE), numbers[i]);
    gst_value_array_append_and_take_value (&array, &entry);
  }
  gst_structure_take_value (fields, name, &array);
}

/* An angle would not survive a resize that stretches, but corners do. */
static void turn_box (const double box[4], double degrees, double corners[8])
{
  double cosine = cos (degrees * G_PI / 180), sine = sin (degrees * G_PI / 180);
  for (gsize i = 0; i < 4; i++) {
    double x = (box[2] - box[0]) * (i == 1 || i == 2 ? 0.5 : -0.5);
    double y = (box[3] - box[1]) * (i >= 2 ? 0.5 : -0.5);
    corners[2 * i] = (box[0] + box[2]) / 2 + x * cosine - y * sine;
    corners[2 * i + 1] = (box[1] + box[3]) / 2 + x * sine + y * cosine;
  }
}

void fk_detections_add (FkDetections *found, const FkDetection *detection)
{
  g_return_if_fail (found && detection);

  g_autofree char *fault = find_fault (found, detection);
  if (fault && !found->error) {
    found->error =
        g_error_new (FK_ERROR, FK_ERROR_ARGUMENT, "detection %u %s", found->structures->len, fault);
  }
  if (found->error)
    return;

  const FkRegionDetail *detail = &detection->detail;
  GstStructure *fields =
      gst_structure_new ("detection", "label", G_TYPE_STRING, detection->label ?: "object", "item",
          G_TYPE_UINT, detection->item, "confidence", G_TYPE_DOUBLE, detection->score, NULL);
  double turned[8];
  turn_box (detection->box, detail->angle_degrees, turned);
  set_numbers (fields, "box", detection->box, 4);
  set_numbers (fields, "points", detail->points, 2 * detail->n_points);
  set_numbers (fields, "corners", detail->angle_degrees != 0 ? turned : detail->corners, 8);
  set_numbers (fields, "to-source", detail->to_source, 9);
  g_ptr_array_add (found->structures, fields);
}

static void call_detector (GClosure *closure, GValue *result, guint n_arguments,
    const GValue *arguments, gpointer hint, gpointer unused)
{
  GstSample *sample = g_value_get_pointer (&arguments[0]);
  GError **error = g_value_get_pointer (&arguments[2]);
  g_autoptr (FkTensor) tensor = fk_tensor_new (sample, error);
  g_autoptr (FkGeometry) geometry =
      tensor ? fk_geometry_new (gst_sample_get_buffer (sample), error) : NULL;
  if (!geometry)
    return;

  FkDetections found = { g_value_get_pointer (&arguments[1]),
    fk_tensor_get_info (tensor)->shape[0] };
  g_autoptr (GError) failure = NULL;
  if (!((Detector *) closure)->func (tensor, geometry, &found, closure->data, &failure) ||
      failure) {
    g_set_error_literal (error, FK_ERROR, FK_ERROR_ARGUMENT,
        failure ? failure->message : "it gave no reason; have it set its GError");
    g_clear_error (&found.error);
  } else if (found.error) {
    g_propagate_error (error, found.error);
  }
}

static void finalize_detector (gpointer user_data, GClosure *closure)
{
  if (((Detector *) closure)->destroy)
    ((Detector *) closure)->destroy (user_data);
}

gboolean fk_detect (GstElement *element, const char *name, FkDetectFunc func, gpointer user_data,
    GDestroyNotify destroy, GError **error)
{
  g_return_val_if_fail (GST_IS_ELEMENT (element) && name && func, FALSE);

  g_autoptr (GClosure) closure =
      g_closure_ref (g_closure_new_simple (sizeof (Detector), user_data));
  g_closure_sink (closure);
  ((Detector *) closure)->func = func;
  ((Detector *) closure)->destroy = destroy;
  g_closure_set_marshal (closure, call_detector);
  g_closure_add_finalize_notifier (closure, user_data, finalize_detector);

  if (!g_signal_lookup (SIGNAL_NAME, G_OBJECT_TYPE (element))) {
    g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT,
        "%s attaches no tensors; give the fkfuse or fkmix whose chain has attach:%s",
        GST_ELEMENT_NAME (element), name);
    return FALSE;
  }
  gboolean is_added = FALSE;
  g_signal_emit_by_name (element, SIGNAL_NAME, name, closure, &is_added);
  if (!is_added) {
    g_set_error (error, FK_ERROR, FK_ERROR_ARGUMENT,
        "%s has started, so frames may have gone by already; add the detector before the pipeline "
        "starts",
        GST_ELEMENT_NAME (element));
  }
  return is_added;
}
