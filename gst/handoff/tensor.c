/* Tensors: a buffer, mapped where it is, with the shape that its caps give.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tensor.h"

#include <string.h>

/* The element's tensors have 4 dimensions, its clips 5, and its patches the 3 that their caps
 * state as their rank. */
#define PATCHES_RANK 3
#define USUAL_RANK 4
#define CLIP_RANK 5

static gboolean parse_dimensions (const char *text, guint least_rank, FkTensorInfo *info)
{
  g_auto (GStrv) parts = g_strsplit (text, ":", FK_MAX_RANK + 1);
  guint rank = g_strv_length (parts);
  guint64 sizes[FK_MAX_RANK];

  if (rank == 0 || rank > FK_MAX_RANK)
    return FALSE;
  /* NNStreamer may write the unused ranks as 0. */
  while (rank > least_rank && g_str_equal (g_strstrip (parts[rank - 1]), "0"))
    rank--;

  info->bytes = fk_type_get_bytes (info->type);
  for (guint i = 0; i < FK_MAX_RANK; i++) {
    sizes[i] = 1;
    if (i < rank &&
        !g_ascii_string_to_unsigned (g_strstrip (parts[i]), 10, 1, G_MAXUINT32, &sizes[i], NULL))
      return FALSE;
    if (!g_size_checked_mul (&info->bytes, info->bytes, sizes[i]))
      return FALSE;
  }

  /* NNStreamer's elements may leave out trailing ones, or pad with them to 8 or 16 dimensions. */
  if (rank > CLIP_RANK || least_rank == PATCHES_RANK) {
    while (rank > least_rank && sizes[rank - 1] == 1)
      rank--;
  }
  info->rank = MAX (rank, least_rank);
  for (guint i = 0; i < info->rank; i++)
    info->shape[i] = (gint64) sizes[info->rank - 1 - i];
  return TRUE;
}

static gboolean parse_caps (const GstCaps *caps, FkTensorInfo *info, GError **error)
{
  const GstStructure *fields = gst_caps_is_fixed (caps) ? gst_caps_get_structure (caps, 0) : NULL;

  if (!fields || !gst_structure_has_name (fields, "other/tensors")) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "the buffer holds %s, not a tensor; end the chain with write:chw or write:hwc, or ask for "
        "an attached one",
        fields ? gst_structure_get_name (fields) : "no fixed type");
    return FALSE;
  }

  const char *format = gst_structure_get_string (fields, "format");
  const char *type = gst_structure_get_string (fields, "types");
  const char *dimensions = gst_structure_get_string (fields, "dimensions");
  int n_tensors = 1, rank = USUAL_RANK;

  gst_structure_get_int (fields, "num_tensors", &n_tensors);
  gst_structure_get_int (fields, "rank", &rank);
  if ((format && !g_str_equal (format, "static")) || n_tensors != 1 || !type || !dimensions ||
      !fk_type_find (type, &info->type) ||
      !parse_dimensions (dimensions, rank == PATCHES_RANK ? PATCHES_RANK : USUAL_RANK, info)) {
    g_autofree char *text = gst_caps_to_string (caps);

    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "the caps %s are not those of one static tensor; they need num_tensors=1, dimensions "
        "such as 224:224:3:1, and types of uint8, int8, uint16, int16, int32, int64, float16, "
        "bfloat16 or float32",
        text);
    return FALSE;
  }
  return TRUE;
}

static FkTensor *wrap_buffer (GstBuffer *buffer, const FkTensorInfo *info, GError **error)
{
  g_autoptr (FkTensor) tensor = g_atomic_rc_box_new0 (FkTensor);

  g_mutex_init (&tensor->lock);
  tensor->info = *info;
  tensor->buffer = gst_buffer_ref (buffer);
  if (!gst_buffer_map (buffer, &tensor->map, fk_tensor_locate (tensor))) {
    g_set_error (error, FK_ERROR, FK_ERROR_DEVICE,
        "the tensor's buffer cannot be mapped for reading; unmap it where it is being written");
    return NULL;
  }
  tensor->info.data = tensor->map.data;
  return g_steal_pointer (&tensor);
}

FkTensor *fk_tensor_new_from_buffer (GstBuffer *buffer, const GstCaps *caps, GError **error)
{
  FkTensorInfo info = { 0 };

  g_return_val_if_fail (GST_IS_BUFFER (buffer) && GST_IS_CAPS (caps), NULL);

  if (!parse_caps (caps, &info, error))
    return NULL;
  if (gst_buffer_get_size (buffer) != info.bytes) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "the buffer has %" G_GSIZE_FORMAT " bytes, but its caps say %" G_GSIZE_FORMAT
        "; give the caps that came with this buffer",
        gst_buffer_get_size (buffer), info.bytes);
    return NULL;
  }
  return wrap_buffer (buffer, &info, error);
}

FkTensor *fk_tensor_new (GstSample *sample, GError **error)
{
  g_return_val_if_fail (GST_IS_SAMPLE (sample), NULL);

  GstBuffer *buffer = gst_sample_get_buffer (sample);
  const GstCaps *caps = gst_sample_get_caps (sample);

  if (!buffer || !caps) {
    g_set_error (error, FK_ERROR, FK_ERROR_SHAPE,
        "the sample has no %s; give one that was pulled from an appsink",
        buffer ? "caps" : "buffer");
    return NULL;
  }
  return fk_tensor_new_from_buffer (buffer, caps, error);
}

FkTensor *fk_tensor_copy_to_host (FkTensor *tensor, GError **error)
{
  g_return_val_if_fail (tensor, NULL);

  FkTensorInfo info = {
    .bytes = tensor->info.bytes, .type = tensor->info.type, .rank = tensor->info.rank
  };
  GstMapInfo map;

  /* For CUDA memory, this map waits and downloads. */
  if (!gst_buffer_map (tensor->buffer, &map, GST_MAP_READ)) {
    g_set_error (error, FK_ERROR, FK_ERROR_DEVICE,
        "the tensor cannot be downloaded; GST_DEBUG=cuda*:2 shows the driver's error");
    return NULL;
  }
  g_autoptr (GstBuffer) buffer = gst_buffer_new_memdup (map.data, info.bytes);
  gst_buffer_unmap (tensor->buffer, &map);

  memcpy (info.shape, tensor->info.shape, sizeof info.shape);
  FkTensor *copy = wrap_buffer (buffer, &info, error);
  if (copy)
    copy->is_copy = TRUE;
  return copy;
}

FkTensor *fk_tensor_copy (FkTensor *tensor, GError **error)
{
  g_return_val_if_fail (tensor, NULL);

  if (tensor->info.memory != FK_MEMORY_DEVICE)
    return fk_tensor_copy_to_host (tensor, error);
  GstMemory *memory = gst_memory_copy (gst_buffer_peek_memory (tensor->buffer, 0), 0, -1);
  if (!memory) {
    g_set_error (error, FK_ERROR, FK_ERROR_DEVICE,
        "the tensor cannot be copied on GPU %u; free some of its memory", tensor->info.gpu_index);
    return NULL;
  }
  g_autoptr (GstBuffer) buffer = gst_buffer_new ();
  gst_buffer_append_memory (buffer, memory);
  FkTensor *copy = wrap_buffer (buffer, &tensor->info, error);
  if (copy)
    copy->is_copy = TRUE;
  return copy;
}

FkTensor *fk_tensor_ref (FkTensor *tensor)
{
  return g_atomic_rc_box_acquire (tensor);
}

static void clear_tensor (gpointer data)
{
  FkTensor *tensor = data;

  fk_tensor_release_consumers (tensor);
  if (tensor->info.data)
    gst_buffer_unmap (tensor->buffer, &tensor->map);
  gst_buffer_unref (tensor->buffer);
  g_mutex_clear (&tensor->lock);
}

void fk_tensor_unref (FkTensor *tensor)
{
  g_atomic_rc_box_release_full (tensor, clear_tensor);
}

const FkTensorInfo *fk_tensor_get_info (const FkTensor *tensor)
{
  g_return_val_if_fail (tensor, NULL);

  return &tensor->info;
}
