/* A picture of block means.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* Blocks of @side pixels start at the corner; those that the far edges cut are the mean of what is
 * left of them. The pixels are the frame's, whatever the plane or the field. @source is no mosaic,
 * and an alpha that rides along is left as it is. */
FkStage *fk_stage_pixelate (FkStage *source, gint32 side);
