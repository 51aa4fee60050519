/* Reads FkMeasureMeta.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include <fkfuse/gst.h>

#include "../measured-run.h"

FkMeasurement *fk_buffer_read_measures (GstBuffer *buffer, guint *count, GError **error)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer) && count, NULL);

  GstCustomMeta *meta = gst_buffer_get_custom_meta (buffer, FK_MEASURE_META);
  const GValue *runs = meta
      ? gst_structure_get_value (gst_custom_meta_get_structure (meta), FK_MEASURE_FIELD)
      : NULL;
  g_autoptr (GArray) list = g_array_new (TRUE, FALSE, sizeof (FkMeasurement));

  if (!runs || !GST_VALUE_HOLDS_ARRAY (runs)) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "the buffer has no " FK_MEASURE_META "; put measure:NAME,EXPRESSION in the chain of an "
        "element upstream, and read the buffer before any element that drops metas");
    return NULL;
  }
  for (guint i = 0; i < gst_value_array_get_size (runs); i++) {
    const GValue *run = gst_value_array_get_value (runs, i);
    if (g_str_equal (G_VALUE_TYPE_NAME (run), FK_MEASURED_RUN_TYPE) &&
        !fk_measured_run_read (g_value_get_boxed (run), list, error))
      return NULL;
  }
  *count = list->len;
  return (FkMeasurement *) (gpointer) g_array_free (g_steal_pointer (&list), FALSE);
}
