/* A picture as a tensor of square patches.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/sink.h"

typedef struct {
  gint32 size;   /* A patch has so many pixels along each side. */
  gint32 merge;  /* Squares of so many patches along each side follow each other. */
  gint32 frames; /* A patch has so many frames. */
  /* The picture's items are frames in time, of which the last is repeated to fill a patch.
   * Otherwise each item stands for all frames of its patches. */
  gboolean is_clip;
  gboolean is_interleaved; /* A pixel's channels lie side by side. */
  gboolean is_padded;      /* There may be more patches than the picture fills, which are zero. */
} FkPatching;

/* Returns: the items of the tensor that @picture becomes */
gint32 fk_patching_count_items (const FkPatching *patching, const FkPicture *picture);

/* The sides of @stage are multiples of the merged patches. */
FkSink *fk_sink_new_patches (
    FkStage *stage, const FkPatching *patching, const FkShape *shape, guint buffer);
