/* Progressive pictures from interlaced ones.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

typedef enum {
  FK_DEINTERLACE_LINEAR, /* Keeps the field that comes first, and interpolates the other's rows. */
  FK_DEINTERLACE_BLEND,  /* Weighs each row 1:2:1 with its neighbours. */
} FkDeinterlacing;

/* Each plane is treated on its own. @source is no mosaic. */
FkStage *fk_stage_deinterlace (FkStage *source, FkDeinterlacing method, gboolean weighs_by_alpha);
