/* All that the tests need of libgstcuda.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "contexts.h"

#ifdef FK_HAVE_GST_CUDA

#include <gst/cuda/gstcuda.h>

const char *context_get_lack (void)
{
  return gst_cuda_load_library () ? NULL : "a driver that libgstcuda can load";
}

GstObject *context_new (void)
{
  return GST_OBJECT_CAST (gst_cuda_context_new (0));
}

GstBufferPool *context_new_pool (GstObject *context)
{
  return gst_cuda_buffer_pool_new (GST_CUDA_CONTEXT (context));
}

void context_give_new_stream (GstObject *context, GstStructure *config)
{
  GstCudaStream *stream = gst_cuda_stream_new (GST_CUDA_CONTEXT (context));
  gst_buffer_pool_config_set_cuda_stream (config, stream);
  gst_cuda_stream_unref (stream);
}

void context_write_on_device (GstBuffer *buffer)
{
  GstMapInfo map;
  g_assert_true (gst_buffer_map (buffer, &map, GST_MAP_READWRITE | GST_MAP_CUDA));
  gst_buffer_unmap (buffer, &map);
}

gconstpointer context_find_texture (GstBuffer *buffer, guint plane)
{
  GstMapInfo map;
  g_assert_true (gst_buffer_map (buffer, &map, GST_MAP_READ | GST_MAP_CUDA));
  const guint8 *data = map.data + GST_CUDA_MEMORY_CAST (map.memory)->info.offset[plane];
  gst_buffer_unmap (buffer, &map);
  return data;
}

#else

const char *context_get_lack (void)
{
  return FK_GST_CUDA_LACKS;
}

GstObject *context_new (void)
{
  g_return_val_if_reached (NULL);
}

GstBufferPool *context_new_pool (GstObject *context)
{
  g_return_val_if_reached (NULL);
}

void context_give_new_stream (GstObject *context, GstStructure *config)
{
  g_return_if_reached ();
}

void context_write_on_device (GstBuffer *buffer)
{
  g_return_if_reached ();
}

gconstpointer context_find_texture (GstBuffer *buffer, guint plane)
{
  g_return_val_if_reached (NULL);
}

#endif
