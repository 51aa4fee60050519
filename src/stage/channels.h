/* Changes to a picture's channels.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* Converts YUV to RGB, and returns any other stage as it is. */
FkStage *fk_stage_to_channels (FkStage *stage);

/* Returns: three or four channels: gray is replicated, and a mosaic interpolated */
FkStage *fk_stage_to_colour (FkStage *stage);

/* Does what fk_stage_to_colour() does, except that gray stays one channel. */
FkStage *fk_stage_to_gray_or_colour (FkStage *stage);

/* Returns: @stage as one channel of gray, which still carries any alpha along */
FkStage *fk_stage_to_gray (FkStage *stage);

FkValue fk_ir_to_gray (FkBuilder *b, const FkValue rgb[3]);

/* Returns: @count channels. YUV stays if that is three or four. */
FkStage *fk_stage_with_channels (FkStage *stage, guint count);

/* Returns: @stage with an alpha, which is opaque if it had none */
FkStage *fk_stage_with_alpha (FkStage *stage);

/* Returns: the alpha of @pixel on the scale of white */
FkValue fk_picture_get_alpha (FkBuilder *b, const FkPicture *picture, const FkPixel *pixel);

/* Records that a new stage has @count channels, the fourth of which is alpha. */
void fk_picture_set_channels (FkPicture *picture, guint count);

/* Records that a new stage's numbers run from 0 to @white. */
void fk_picture_set_white (FkPicture *picture, double white);

/* Returns: @source with each pixel changed by @func, marked as having other colours */
FkStage *fk_stage_recolour (FkStage *source, FkMapFunc *func, gconstpointer data, guint cost);

/* Returns: @stage with its channels rounded to @type */
FkStage *fk_stage_round (FkStage *stage, FkType type);

/* Returns: a stage with the samples of @stage, which is converted from those and in no other way */
FkStage *fk_stage_settle (FkStage *stage);

/* Returns: a stage with the samples of @stage, whose picture the caller may describe anew */
FkStage *fk_stage_relabel (FkStage *stage);
FkStage *fk_stage_with_aspect (FkStage *stage, gint64 par_n, gint64 par_d);
