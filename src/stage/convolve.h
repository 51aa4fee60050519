/* Stages that weigh a rectangle around each pixel, or take its least or its largest sample. An
 * alpha that rides along is left as it is. Their sources are not in YUV, and their sizes are odd.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/extension.h"
#include "stage/mask.h"
#include "stage/taps.h"

/* With more weights than this, none may be live. */
#define FK_MAX_LIVE_WEIGHTS 1024

/* A window with no longer side takes one pass. That decides the order of its sums, so it is the
 * same on all targets. */
#define FK_MAX_SMALL_SIDE 5

/* The @weights go row by row, and last as long as the graph. */
FkStage *fk_stage_convolve (
    FkStage *source, const gint32 size[2], const FkBorder *border, const FkScalar *weights);

/* Combines along one axis and then the other. A sum may have @weights for each, and is otherwise
 * the mean. With a @demand, only what that reads is right. */
FkStage *fk_stage_convolve_apart (FkStage *source, const gint32 size[2], const FkBorder *border,
    FkCombine combine, const FkScalar *const weights[2], const FkDemand *demand);

/* The next two are steps of such a filter that is not small, over @extension. */

/* Returns: @stage, which is the pass along y, ready for the one along x */
FkStage *fk_convolution_keep_columns (
    const FkExtension *extension, FkStage *stage, const gint32 size[2], const FkDemand *demand);

/* Ends the filter as fk_extension_close() does, but only for the @demand. */
FkStage *fk_convolution_close (
    const FkExtension *extension, FkStage *stage, double factor, const FkDemand *demand);
