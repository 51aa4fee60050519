/* Resampling that weighs colour by alpha, so that what is transparent tints nothing.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/border.h"

/* A resampling must be linear, with weights that add up to one. @border is NULL if the resampling
 * has none. */
typedef FkStage *FkResampleFunc (FkStage *source, const FkBorder *border, gpointer data);

typedef struct {
  FkResampleFunc *func; /* For a picture in YUV it is called twice. */
  gpointer data;
  const FkBorder *border;
  gboolean overshoots; /* Some of the weights are negative. */
  /* If this is set, it leads to a count, which is not zero at a size where no pixel moves. Nothing
   * is weighed then, so that transparent pixels keep their colours. */
  const gint32 *is_copy;
} FkResampling;

/* @source has an alpha that is carried along. Where that is opaque, the result has the very numbers
 * that it would have without the weighing. Where the result is wholly transparent, it is black. */
FkStage *fk_stage_weigh_by_alpha (FkStage *source, const FkResampling *resampling);

/* Returns: the alpha of the sample at @point of @group, which for chroma is the mean of its block
 */
FkValue fk_stage_sample_alpha (FkLowering *lowering, FkStage *stage, FkGroup group, FkPoint point);
