/* What fixed caps say about the buffers on a pad.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>
#include <gst/video/video.h>

typedef struct FkMemoryKind FkMemoryKind;

typedef struct {
  guint count;
  FkPlaneSize sizes[FK_MAX_PLANES];
} FkPlanes;

typedef struct {
  FkShape shape;
  FkPlanes planes;
  const FkMemoryKind *kind; /* The caps name this kind, but a buffer may hold any. */
  /* Its size, offsets and strides describe a buffer without a video meta. For Bayer and tensors,
   * the format is GST_VIDEO_FORMAT_UNKNOWN. */
  GstVideoInfo info;
  guint n_surfaces; /* A buffer has room for this many, which is one in most kinds of memory. */
  guint placement;  /* The kind says what this means. Buffers pass through only if it is equal. */
} FkMedia;

static inline FkPlanes fk_planes_measure (const FkShape *shape)
{
  FkPlanes planes;
  planes.count = fk_shape_get_planes (shape, planes.sizes);
  return planes;
}

static inline gboolean fk_media_is_raw_video (const FkMedia *media)
{
  return GST_VIDEO_INFO_FORMAT (&media->info) != GST_VIDEO_FORMAT_UNKNOWN;
}
