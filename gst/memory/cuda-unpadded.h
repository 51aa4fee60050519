/* CUDA memory in the layout of system memory, for tensors and for readers that know no strides.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/video/video.h>

#include "memory/device.h"

/* @info gives the layout. For a tensor it has no format, and only its size and first stride count.
 * Returns: (nullable): memory that every element takes for that of libgstcuda */
GstMemory *fk_unpadded_memory_new (
    FkSharedDevice *device, GstCudaStream *stream, const GstVideoInfo *info);

gboolean fk_memory_is_unpadded (GstMemory *memory);
