/* The regions of interest that a buffer carries.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>
#include <gst/gst.h>

/* Fills @regions, an array of FkRegion, with all those of @buffer in its order. They are relative
 * to the picture of @shape, which is the buffer's own. */
void fk_regions_read (GArray *regions, GstBuffer *buffer, const FkShape *shape);
