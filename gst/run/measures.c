/* Writes FkMeasureMeta, and posts the messages of `measure`.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "run/measures.h"

#include "log.h"

static GType run_type;

void fk_measures_register_meta (void)
{
  static const char *tags[] = { NULL };

  run_type = g_type_from_name (FK_MEASURED_RUN_TYPE)
      ?: g_boxed_type_register_static (
             FK_MEASURED_RUN_TYPE, g_atomic_rc_box_acquire, fk_measured_frame_unref);
  if (!gst_meta_get_info (FK_MEASURE_META))
    gst_meta_register_custom (FK_MEASURE_META, tags, NULL, NULL, NULL);
}

FkMeasuredFrame *fk_measured_frame_new (const FkMeasuredFrame *model)
{
  fk_measures_ref (model->run.measures);
  fk_shared_device_ref (model->device);
  return g_atomic_rc_box_dup (sizeof *model, (gpointer) model);
}

static void clear_frame (gpointer data)
{
  FkMeasuredFrame *frame = data;

  fk_measures_unref (frame->run.measures);
  fk_shared_device_unref (frame->device);
}

void fk_measured_frame_unref (gpointer frame)
{
  g_atomic_rc_box_release_full (frame, clear_frame);
}

void fk_measures_add_meta (GstBuffer *buffer, const GPtrArray *frames)
{
  if (!frames)
    return;

  GstStructure *fields =
      gst_custom_meta_get_structure (gst_buffer_get_custom_meta (buffer, FK_MEASURE_META)
              ?: gst_buffer_add_custom_meta (buffer, FK_MEASURE_META));
  const GValue *earlier = gst_structure_get_value (fields, FK_MEASURE_FIELD);
  GValue array = G_VALUE_INIT;

  g_value_init (&array, GST_TYPE_ARRAY);
  if (earlier && GST_VALUE_HOLDS_ARRAY (earlier))
    g_value_copy (earlier, &array);
  for (guint i = 0; i < frames->len; i++) {
    GValue entry = G_VALUE_INIT;
    g_value_set_boxed (g_value_init (&entry, run_type), frames->pdata[i]);
    gst_value_array_append_and_take_value (&array, &entry);
  }
  gst_structure_take_value (fields, FK_MEASURE_FIELD, &array);
}

/* If the GPU has failed, the next run reports that. */
static void post_frame (const FkMeasuredFrame *frame, GstElement *element)
{
  g_autoptr (GArray) list = g_array_new (FALSE, FALSE, sizeof (FkMeasurement));
  g_autoptr (GError) error = NULL;

  if (!fk_measured_run_read (&frame->run, list, &error))
    GST_WARNING_OBJECT (element, "%s", error->message);
  for (guint i = 0; i < list->len; i++) {
    const FkMeasurement *found = &g_array_index (list, FkMeasurement, i);
    GstStructure *fields = gst_structure_new ("fkfuse-measure", "name", G_TYPE_STRING, found->name,
        "value", G_TYPE_DOUBLE, found->value, "pts", G_TYPE_UINT64, frame->pts, "item", G_TYPE_UINT,
        found->item, "input", G_TYPE_INT, found->input, NULL);
    gst_element_post_message (element, gst_message_new_element (GST_OBJECT (element), fields));
  }
}

void fk_measures_post (GQueue *queue, GstElement *element, gboolean waits)
{
  FkMeasuredFrame *frame;

  while ((frame = g_queue_peek_head (queue)) &&
      (waits || fk_measures_are_ready (frame->run.measures))) {
    post_frame (g_queue_pop_head (queue), element);
    fk_measured_frame_unref (frame);
  }
}
