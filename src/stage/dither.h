/* Ordered dithering.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* Returns: @value, which is about to be rounded, moved by less than a half either way. Over any
 * block of 8 by 8 positions the rounded values then have its mean, to within 1/128. */
FkValue fk_ir_dither (FkBuilder *b, FkValue value, FkValue x, FkValue y);

/* Returns: @source, which is not in YUV, with its colours dithered */
FkStage *fk_stage_dither (FkStage *source);
