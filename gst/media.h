/* What fixed caps say about the buffers on a pad.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>
#include <gst/video/video.h>

#define FK_CAPS_VIDEO "video/x-raw"
#define FK_CAPS_BAYER "video/x-bayer"
#define FK_CAPS_TENSORS "other/tensors"
#define FK_CAPS_HDR_FIELDS "mastering-display-info", "content-light-level"

typedef struct {
  guint count;
  FkPlaneSize sizes[FK_MAX_PLANES];
} FkPlanes;

typedef struct {
  FkShape shape;
  FkPlanes planes;   /* Of that shape. */
  gboolean is_cuda;  /* By the caps. A buffer may hold either kind of memory all the same. */
  gboolean is_mixed; /* Each buffer's flag says whether it is interlaced. */
  /* Its size, offsets and strides describe a buffer without a video meta. For Bayer and tensors,
   * the format is GST_VIDEO_FORMAT_UNKNOWN. */
  GstVideoInfo info;
} FkMedia;

/* @layout is how to read a tensor's dimensions. */
gboolean fk_media_from_caps (FkMedia *media, const GstCaps *caps, FkLayout layout, GError **error);

/* Returns: the planes of a frame like those of @media, but of this size */
FkPlanes fk_media_get_planes (const FkMedia *media, guint width, guint height);

static inline gboolean fk_media_is_raw_video (const FkMedia *media)
{
  return GST_VIDEO_INFO_FORMAT (&media->info) != GST_VIDEO_FORMAT_UNKNOWN;
}

/* Sets the size, frames, channels and items of @shape, by its layout, from a tensor's "dimensions".
 * Returns: whether @text is a list of positive numbers, those beyond the layout's rank all 1 */
gboolean fk_dimensions_parse (const char *text, FkShape *shape);
char *fk_dimensions_print (const FkShape *shape);

/* Returns: the part of @shape that is the picture */
FkRect fk_shape_get_picture (const FkShape *shape);
gboolean fk_shape_equal (const FkShape *a, const FkShape *b);
