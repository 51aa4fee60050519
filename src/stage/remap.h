/* Stages that move whole pixels.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* The rectangle lies inside the picture. */
FkStage *fk_stage_crop (FkStage *source, const gint32 corner[2], const gint32 size[2]);

/* Transposes if asked to, and then mirrors the result's x and y. */
FkStage *fk_stage_orient (FkStage *source, gboolean transposes, gboolean flips_x, gboolean flips_y);
/* Flips or transposes the picture, but chroma samples stay on their pixels, though that changes
 * their siting. */
FkStage *fk_stage_orient_in_place (
    FkStage *source, gboolean transposes, gboolean flips_x, gboolean flips_y);
