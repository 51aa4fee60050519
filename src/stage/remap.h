/* Stages that move whole pixels.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "format/orientation.h"
#include "stage/stage.h"

/* The rectangle lies inside the picture. */
FkStage *fk_stage_crop (FkStage *source, const gint32 corner[2], const gint32 size[2]);
/* This makes a stage even for the whole picture, so that one general kernel serves all. */
FkStage *fk_stage_crop_always (FkStage *source, const gint32 corner[2], const gint32 size[2]);

/* If it @keeps_siting, whole blocks of chroma change places. Otherwise chroma samples stay on their
 * pixels, though that changes their siting. */
FkStage *fk_stage_orient (FkStage *source, FkTurn turn, gboolean keeps_siting);
