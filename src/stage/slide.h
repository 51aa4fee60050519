/* A crop whose place is known only when a frame runs.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* @corner is rounded and moved so that the rectangle lies inside @source, which is no mosaic. */
FkStage *fk_stage_slide (FkStage *source, const FkScalar corner[2], const gint32 size[2]);
