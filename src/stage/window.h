/* Stages that compute each channel from its neighbourhood. An alpha that rides along is left
 * as it is. Their sources are not in YUV.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/border.h"

#define FK_MAX_WINDOW_SIDE 3

/* @samples are one channel's, row by row. */
typedef FkValue FkWindowFunc (
    FkLowering *lowering, guint channel, FkValue *samples, gconstpointer data);

/* Any function, of @cost instructions, of a square whose @side is odd and small. */
FkStage *fk_stage_window (FkStage *source, gint32 side, const FkBorder *border, FkWindowFunc *func,
    gconstpointer data, guint cost);

/* Returns: @source ready for a stage that reads a rectangle of @size around each pixel */
FkStage *fk_stage_share_window (FkStage *source, const gint32 size[2]);

/* Adds that reading to the work of @stage. */
void fk_stage_count_window (FkStage *stage, const gint32 size[2]);
