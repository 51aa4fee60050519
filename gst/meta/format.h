/* GStreamer's numbers for the library's formats.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/shape.h>
#include <gst/video/video.h>

/* Returns: GST_VIDEO_FORMAT_UNKNOWN for Bayer, and for a format that this GStreamer lacks */
GstVideoFormat fk_format_to_gst (const FkFormat *format);
