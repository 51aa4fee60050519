/* Where the contents of an output buffer came from.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/fkfuse.h>
#include <gst/video/video.h>

#include "meta/frame-log.h"

/* This is one input buffer, and what a kernel's last run made of it for one output. */
typedef struct {
  GstBuffer *buffer;
  guint source;                  /* This is the number of the buffer's pad. */
  const FkShape *shape;          /* This is the buffer's own shape, with its crop. */
  const GstVideoInfo *from, *to; /* These are the caps of the input and of the output. */
  const FkKernel *kernel;
  guint output;
  const FkResult *result;
  FkBatching batching;
  const FkFrameLog *log; /* With `history` it has the earlier frames, and @buffer as its newest. */
  gboolean has_burnt;    /* The output shows the buffer's overlays. */

  /* If this is set, the output is its canvas, and the buffer is its layer with the id @layer. Of
   * the rest, only @source and @shape are set then. */
  const FkComposer *composer;
  guint64 layer;
} FkFrameOrigin;

static inline gboolean fk_origin_map_region (
    const FkFrameOrigin *origin, const FkRegion *region, FkRect *box)
{
  return origin->composer ? fk_composer_map_region (origin->composer, origin->layer, region, box)
                          : fk_kernel_map_region (origin->kernel, origin->output, region, box);
}

static inline FkPointMap *fk_origin_copy_point_map (const FkFrameOrigin *origin)
{
  return origin->composer ? fk_composer_copy_point_map (origin->composer, origin->layer)
                          : fk_kernel_copy_point_map (origin->kernel, origin->output);
}

/* Makes the box of @region, which is relative to a whole buffer of @shape, relative to its picture.
 */
static inline void fk_region_enter_window (FkRegion *region, const FkShape *shape)
{
  region->x -= shape->window.x;
  region->y -= shape->window.y;
}

/* A region that was read from a buffer owns its detail, which is one block of memory. */
static inline void fk_region_clear (FkRegion *region)
{
  g_free ((gpointer) g_steal_pointer (&region->detail));
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (FkRegion, fk_region_clear)
