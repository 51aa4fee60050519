/* A picture of block means.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* Blocks start at the corner; those that the far edges cut are the mean of what is left of them. An
 * alpha that rides along is left as it is. @source is not in YUV. */
FkStage *fk_stage_pixelate (FkStage *source, gint32 side);
