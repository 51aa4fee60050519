/* Carries what surrounds the pixels from an input buffer to an output buffer.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "media.h"

/* One input buffer, and what a kernel made of it. */
typedef struct {
  GstBuffer *buffer;
  const FkMedia *media;
  const FkShape *shape; /* The buffer's own. */
  const FkMedia *output_media;
  const FkResult *result;
} FkOrigin;

/* Gives @output the timestamps, the flags and the metas that still hold, and an FkGeometryMeta if
 * it is a tensor or its geometry changed. */
void fk_metas_carry (GstBuffer *output, const FkOrigin *origin, gboolean keep_source);
