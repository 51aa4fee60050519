/* Makes and reads buffers of surfaces. The first call loads the fake library.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/gst.h>

#include "fake-library.h"

/* Returns: how many batches the library has made and not yet destroyed */
gint surfaces_count_alive (void);

/* Returns: a buffer of @capacity surfaces, of which @count are valid. Their bytes are undefined. */
GstBuffer *surfaces_new (FkNvRequest request, guint capacity, guint count);
FkNvBatch *surfaces_get_batch (GstBuffer *buffer);

/* These copy the planes of surface number @index, without their padding. They wait for no stream
 * that the element uses. */
void surfaces_write (GstBuffer *buffer, guint index, const guint8 *pixels);
GBytes *surfaces_read (GstBuffer *buffer, guint index);
