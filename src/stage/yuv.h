/* Into and out of YUV.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* Returns: the YUV @stage with its chroma on @grid, or on one that only has more samples */
FkStage *fk_stage_regrid (FkStage *stage, const FkGrid *grid);

/* Returns: the YUV @stage in RGB, clamped to white */
FkStage *fk_stage_to_rgb (FkStage *stage);
/* For an op that can scale its source for nothing, and then restores the picture's white.
 * Returns: @stage; or, if that is plain YUV or a matrix's result, RGB whose white may be 1. A GPU
 * clamps to that in the instruction that computes a number. */
FkStage *fk_stage_to_rgb_for_curve (FkStage *stage);

/* Returns: one channel: the luma of the YUV @stage, on the scale of white */
FkStage *fk_stage_take_luma (FkStage *stage);

/* Returns: the RGB @stage, clamped to white, in YUV with chroma for every pixel */
FkStage *fk_stage_to_yuv (FkStage *stage, FkMatrix matrix, double luma_span, double chroma_span);
/* Converts to YUV a picture that only has its chroma put on a grid before it is written. Codes of 8
 * bits are worked out in fixed point, within 0.05 of a level, and are whole already. */
FkStage *fk_stage_to_yuv_codes (
    FkStage *stage, FkMatrix matrix, double luma_span, double chroma_span);
/* Does what fk_stage_to_gray() does, with weights in fixed point for codes of 8 bits. */
FkStage *fk_stage_to_gray_codes (FkStage *stage, guint depth);
/* Does the same within 0.05 of a level, and rounds to bytes. */
FkStage *fk_stage_to_gray_bytes (FkStage *stage);

/* Returns: the value that the colour @rgb has in place @c of the YUV @picture */
FkValue fk_picture_encode_rgb (
    FkBuilder *b, const FkPicture *picture, guint c, const FkValue rgb[3]);
