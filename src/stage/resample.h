/* Stages that put a picture on another grid.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/power.h"
#include "stage/filter.h"
#include "stage/stage.h"

/* The fields of interlaced video stay apart. With rough precision, the weights along y may be in
 * fixed point. @insets is NULL unless the size of @source is live. */
FkStage *fk_stage_resize (FkStage *source, const FkInset *insets, const gint32 size[2],
    FkFilterKind kind, gboolean antialias, FkPrecision precision);

/* Interpolates or averages the chroma of a YUV stage. The fields of interlaced video stay apart. */
FkStage *fk_stage_resample_chroma (FkStage *source, const FkGrid *grid);
