/* Keeps an element's launches in order with the CUDA streams of its neighbours.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "memory/mapping.h"

/* After a launch, at most this many buffers of one pad are held until the kernel has read them. */
#define FK_SYNC_HELD_BUFFERS 1

/* One thread at a time uses it. Without CUDA memory or surfaces it has nothing to do. */
typedef struct FkStreamSync FkStreamSync;

FkStreamSync *fk_stream_sync_new (FkSharedDevice *device);
void fk_stream_sync_free (FkStreamSync *self);

/* These are the buffers of one launch. An output that it does not write is all zero. */
typedef struct {
  FkMapping *inputs, *outputs;
  guint n_inputs, n_outputs;
} FkLaunchBuffers;

/* Sets the stream of @options, and makes it wait for whatever still uses @buffers. */
gboolean fk_stream_sync_begin (
    FkStreamSync *self, const FkLaunchBuffers *buffers, FkRunOptions *options, GError **error);

/* Zeroes a part of the tensor @output, in order with the launch that has begun. */
gboolean fk_stream_sync_zero (
    FkStreamSync *self, const FkMapping *output, gsize offset, gsize bytes, GError **error);

/* Sees to it that nobody reads an output or reuses an input before the queued work is done. After a
 * launch that failed, @has_run is FALSE, and this waits for that work and returns FALSE. */
gboolean fk_stream_sync_end (
    FkStreamSync *self, const FkLaunchBuffers *buffers, gboolean has_run, GError **error);

/* Waits for all launches so far, as the element must before it frees a kernel.
 * Returns: whether the wait succeeded */
gboolean fk_stream_sync_finish (FkStreamSync *self);

/* Gives back the inputs that are held, once the kernel has read them. */
void fk_stream_sync_drain (FkStreamSync *self);
