/* The regions of interest that a buffer carries.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>
#include <gst/gst.h>

/* Returns: an FkRegion for each region of @buffer, in its order. They are relative to the picture
 * of @shape, which is the buffer's own. */
GArray *fk_regions_read (GstBuffer *buffer, const FkShape *shape);
