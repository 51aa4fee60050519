/* Carries what surrounds the pixels from an input buffer to an output buffer.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "geometry.h"
#include "media.h"

/* One input buffer, and what a kernel made of it. */
typedef struct {
  GstBuffer *buffer;
  const FkMedia *media;
  const FkShape *shape; /* The buffer's own. */
  const FkMedia *output_media;
  const FkResult *result;
  gboolean has_parts; /* The items are different parts of the buffer. */
} FkOrigin;

/* Returns: whether @result gets an FkGeometryMeta of its own */
static inline gboolean fk_result_needs_geometry (const FkResult *result)
{
  return result->moves_pixels || result->shape.layout != FK_LAYOUT_VIDEO;
}

/* Gives @output the timestamps, the flags and the metas that still hold. */
void fk_metas_carry (GstBuffer *output, const FkOrigin *origin);
