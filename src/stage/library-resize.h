/* Resizes that give the very bytes of another library's.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/library-filter.h"
#include "stage/stage.h"

/* Pillow's versions differ in when they go along y first. */
typedef enum {
  FK_LIBRARY_PILLOW,
  FK_LIBRARY_TORCH,
  FK_LIBRARY_OPENCV,
  FK_LIBRARY_PILLOW_12, /* Versions 12.2 and 12.3. */
  FK_LIBRARY_PILLOW_11, /* All versions before those. */
} FkLibrary;

static inline gboolean fk_library_is_pillow (FkLibrary library)
{
  return library != FK_LIBRARY_TORCH && library != FK_LIBRARY_OPENCV;
}

/* @source is progressive, and neither YUV nor a mosaic. Unless @weights take one sample, its white
 * is 255, and it is rounded to bytes first. OpenCV's weights are those for a picture that shrinks
 * at any ratio, and others take their place where OpenCV's do. With @premultiplies, colours are
 * weighed by alpha as Pillow does it. */
FkStage *fk_stage_resize_like (FkStage *source, const gint32 size[2], FkLibrary library,
    FkWeights weights, gboolean premultiplies);
