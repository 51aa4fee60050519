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
  /* Where each valid item came from. If NULL, all are what the result says of the buffer. */
  const FkItemSource *items;
  guint n_items;
  gboolean has_parts; /* The items are different parts of the buffer. */
} FkOrigin;

/* Gives @output the timestamps, the flags and the metas that still hold, and an FkGeometryMeta if
 * it is a tensor or its geometry changed. */
void fk_metas_carry (GstBuffer *output, const FkOrigin *origin, gboolean keep_source);
