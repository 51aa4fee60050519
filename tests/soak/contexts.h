/* All that the tests need of libgstcuda.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/gst.h>

/* Returns: (nullable): what CUDA memory needs, if that is missing. Then the others may not be
 * called.
 */
const char *context_get_lack (void);

/* Returns: a GstCudaContext */
GstObject *context_new (void);
GstBufferPool *context_new_pool (GstObject *context);
/* Gives the configuration of such a pool a stream of its own. */
void context_give_new_stream (GstObject *context, GstStructure *config);
/* Uploads @buffer, and leaves it as a decoder would: with a write pending on its stream. */
void context_write_on_device (GstBuffer *buffer);
/* Returns: the device address at which libgstcuda would make a texture of @plane of @buffer */
gconstpointer context_find_texture (GstBuffer *buffer, guint plane);
