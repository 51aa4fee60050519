/* A picture of block means.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* Blocks of @side pixels start at the corner; those that the far edges cut are the mean of what is
 * left of them. Each sample of @source, which is not in YUV, stands for @step pixels, and gets
 * their mean. An alpha that rides along is left as it is. */
FkStage *fk_stage_pixelate (FkStage *source, gint32 side, const gint32 step[2]);
