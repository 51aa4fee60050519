/* The overlay compositions that a buffer carries.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>
#include <gst/video/video.h>

/* Gives @kernel the overlays of @buffer. Their places count from the corner of its crop. */
void fk_overlays_give (FkKernel *kernel, GstBuffer *buffer);
