/* Progressive pictures from interlaced ones.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* Keeps the top field and interpolates the other's rows; or, if @blends, weighs each row 1:2:1 with
 * its neighbours. Each plane is treated on its own. */
FkStage *fk_stage_deinterlace (FkStage *source, gboolean blends);
