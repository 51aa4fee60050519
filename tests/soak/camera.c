/* A source that plays the scene without end, and can seek.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "camera.h"

#include <gst/base/gstbasesrc.h>

#include "contexts.h"
#include "fake-gpu.h"
#include "scene.h"

G_DECLARE_FINAL_TYPE (Camera, camera, SOAK, CAMERA, GstBaseSrc)

struct _Camera {
  GstBaseSrc parent;
  guint input, number;
  Platform platform;
  GstVideoInfo info;
};

G_DEFINE_TYPE (Camera, camera, GST_TYPE_BASE_SRC)

static gboolean negotiate (GstBaseSrc *base)
{
  Camera *self = SOAK_CAMERA (base);
  scene_get_info (self->number, &self->info);
  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&self->info);
  if (self->platform.in_cuda)
    gst_caps_set_features (caps, 0, gst_caps_features_from_string ("memory:CUDAMemory"));
  return gst_base_src_set_caps (base, caps);
}

static gboolean decide_allocation (GstBaseSrc *base, GstQuery *query)
{
  Camera *self = SOAK_CAMERA (base);
  if (self->platform.contexts) {
    guint phase = self->input + self->number / (2 * scene_get_period ());
    g_autoptr (GstBufferPool) pool = context_new_pool (self->platform.contexts[phase % 2]);
    while (gst_query_get_n_allocation_pools (query) > 0)
      gst_query_remove_nth_allocation_pool (query, 0);
    gst_query_add_allocation_pool (query, pool, self->info.size, 0, 0);
  }
  return GST_BASE_SRC_CLASS (camera_parent_class)->decide_allocation (base, query);
}

/* One frame in three is in pageable memory, or in CUDA memory that is yet to be uploaded. */
static GstFlowReturn create (GstBaseSrc *base, guint64 offset, guint size, GstBuffer **buffer)
{
  Camera *self = SOAK_CAMERA (base);
  GstVideoInfo info;
  scene_get_info (self->number, &info);
  if (info.width != self->info.width && !gst_base_src_negotiate (base))
    return GST_PAD_IS_FLUSHING (base->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;

  g_autoptr (GstBufferPool) pool = gst_base_src_get_buffer_pool (base);
  if (pool && (self->platform.in_cuda || self->number % 3 != 0)) {
    GstFlowReturn flow = gst_buffer_pool_acquire_buffer (pool, buffer, NULL);
    if (flow != GST_FLOW_OK)
      return flow;
  } else {
    *buffer = gst_buffer_new_allocate (NULL, info.size, NULL);
  }

  GstVideoFrame frame;
  fake_gpu_spare_thread (TRUE);
  g_assert_true (gst_video_frame_map (&frame, &info, *buffer, GST_MAP_WRITE));
  scene_paint (&frame, self->number, self->input);
  gst_video_frame_unmap (&frame);
  if (self->platform.in_cuda && self->number % 3 != 0)
    context_write_on_device (*buffer);
  fake_gpu_spare_thread (FALSE);
  GST_BUFFER_PTS (*buffer) = self->number++ * FRAME_TIME;
  GST_BUFFER_DURATION (*buffer) = FRAME_TIME;
  return GST_FLOW_OK;
}

static gboolean is_seekable (GstBaseSrc *base)
{
  return TRUE;
}

/* The base class also calls this at each start. */
static gboolean do_seek (GstBaseSrc *base, GstSegment *segment)
{
  SOAK_CAMERA (base)->number = segment->start / FRAME_TIME;
  segment->time = segment->start;
  return TRUE;
}

static void camera_class_init (CameraClass *klass)
{
  static GstStaticPadTemplate template =
      GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &template);
  gst_element_class_set_static_metadata (
      GST_ELEMENT_CLASS (klass), "Camera", "Source/Video", "Plays a formula", "The fkfuse project");

  GstBaseSrcClass *base_class = GST_BASE_SRC_CLASS (klass);
  base_class->negotiate = negotiate;
  base_class->decide_allocation = decide_allocation;
  base_class->create = create;
  base_class->is_seekable = is_seekable;
  base_class->do_seek = do_seek;
}

static void camera_init (Camera *self)
{
  gst_base_src_set_format (&self->parent, GST_FORMAT_TIME);
}

void camera_register (void)
{
  g_assert_true (gst_element_register (NULL, "camera", GST_RANK_NONE, camera_get_type ()));
}

void camera_set_up (GstElement *camera, guint input, const Platform *platform)
{
  SOAK_CAMERA (camera)->input = input;
  SOAK_CAMERA (camera)->platform = *platform;
}
