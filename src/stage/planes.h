/* Filters that work on each plane and each field of a picture by itself.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/border.h"

/* The part of a picture that a filter is given. */
typedef struct {
  /* This is a plain, progressive picture. Chroma is two channels. Luma is one, and a second is
   * alpha if that is a channel of the whole picture. */
  FkStage *stage;
  FkGroup group;
  gint32 step[2]; /* Its samples lie so many pixels of the picture, or of its field, apart. */
  gboolean is_field;
  FkBorder border; /* Its fill is in the plane's own numbers. */
} FkPlane;

/* Returns: a stage with the size and the channels of the plane's */
typedef FkStage *FkPlaneFunc (const FkPlane *plane, gconstpointer data);

typedef struct {
  FkPlaneFunc *func;
  gconstpointer data; /* It lasts as long as the graph. */
  FkBorder border;
  gboolean mixes_rows; /* Fields are taken apart only for a filter that mixes rows. */
} FkPlaneFilter;

/* A @source in YUV stays so, which is right for a linear filter only. */
FkStage *fk_stage_filter_planes (FkStage *source, const FkPlaneFilter *filter);
