/* Writes FkTensorMeta, which has an array of samples for each name, and GStreamer's GstTensorMeta.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meta/attached.h"

#define META_NAME "FkTensorMeta"

void fk_attached_register_meta (void)
{
  static const char *tags[] = { NULL };
  if (!gst_meta_get_info (META_NAME))
    gst_meta_register_custom (META_NAME, tags, NULL, NULL, NULL);
}

void fk_buffer_open_for_metas (GstBuffer **buffer)
{
  if (gst_buffer_is_writable (*buffer))
    return;
  /* The original must stay out of its pool, whose owner would write the next frame into it. */
  g_autoptr (GstBuffer) original = *buffer;
  *buffer = gst_buffer_copy (original);
  gst_buffer_add_parent_buffer_meta (*buffer, original);
}

#if defined(FK_HAVE_GST_ANALYTICS) && GST_CHECK_VERSION(1, 26, 0)

#include <fkfuse/shape.h>
#include <gst/analytics/analytics.h>

static GstTensorDataType find_data_type (const char *name)
{
  static const struct {
    const char *name;
    GstTensorDataType type;
  } types[] = {
    { "uint8", GST_TENSOR_DATA_TYPE_UINT8 },
    { "int8", GST_TENSOR_DATA_TYPE_INT8 },
    { "uint16", GST_TENSOR_DATA_TYPE_UINT16 },
    { "int16", GST_TENSOR_DATA_TYPE_INT16 },
    { "int32", GST_TENSOR_DATA_TYPE_INT32 },
    { "int64", GST_TENSOR_DATA_TYPE_INT64 },
    { "float16", GST_TENSOR_DATA_TYPE_FLOAT16 },
    { "bfloat16", GST_TENSOR_DATA_TYPE_BFLOAT16 },
  };
  for (guint i = 0; i < G_N_ELEMENTS (types); i++) {
    if (g_str_equal (types[i].name, name))
      return types[i].type;
  }
  return GST_TENSOR_DATA_TYPE_FLOAT32;
}

static GstTensor *new_tensor (const char *name, GstSample *sample)
{
  const GstStructure *fields = gst_caps_get_structure (gst_sample_get_caps (sample), 0);
  g_auto (GStrv) innermost_first =
      g_strsplit (gst_structure_get_string (fields, "dimensions"), ":", FK_MAX_DIMENSIONS);
  gsize dims[FK_MAX_DIMENSIONS];
  guint rank = g_strv_length (innermost_first);
  for (guint i = 0; i < rank; i++)
    dims[i] = g_ascii_strtoull (innermost_first[rank - 1 - i], NULL, 10);
  return gst_tensor_new_simple (g_quark_from_string (name),
      find_data_type (gst_structure_get_string (fields, "types")),
      gst_buffer_ref (gst_sample_get_buffer (sample)), GST_TENSOR_DIM_ORDER_ROW_MAJOR, rank, dims);
}

/* Most readers look only at a buffer's first such meta, so the tensors go into that one. */
static void set_tensor_meta (GstBuffer *buffer, const char *name, const GPtrArray *samples)
{
  GstTensorMeta *meta = gst_buffer_get_tensor_meta (buffer);
  if (!meta && !samples)
    return;
  meta = meta ?: gst_buffer_add_tensor_meta (buffer);
  GPtrArray *tensors = g_ptr_array_new ();
  for (gsize i = 0; i < meta->num_tensors; i++) {
    if (meta->tensors[i]->id != g_quark_try_string (name))
      g_ptr_array_add (tensors, gst_tensor_copy (meta->tensors[i]));
  }
  for (guint i = 0; samples && i < samples->len; i++)
    g_ptr_array_add (tensors, new_tensor (name, samples->pdata[i]));
  guint count = tensors->len;
  gst_tensor_meta_set (meta, count, (GstTensor **) g_ptr_array_free (tensors, FALSE));
}

#else

static void set_tensor_meta (GstBuffer *buffer, const char *name, const GPtrArray *samples)
{
}

#endif

void fk_attached_set (GstBuffer *buffer, const char *name, const GPtrArray *samples)
{
  GValue array = G_VALUE_INIT;
  g_value_init (&array, GST_TYPE_ARRAY);
  for (guint i = 0; samples && i < samples->len; i++) {
    GValue entry = G_VALUE_INIT;
    g_value_set_boxed (g_value_init (&entry, GST_TYPE_SAMPLE), samples->pdata[i]);
    gst_value_array_append_and_take_value (&array, &entry);
  }
  GstCustomMeta *meta = gst_buffer_get_custom_meta (buffer, META_NAME)
      ?: gst_buffer_add_custom_meta (buffer, META_NAME);
  gst_structure_take_value (gst_custom_meta_get_structure (meta), name, &array);
  set_tensor_meta (buffer, name, samples);
}
