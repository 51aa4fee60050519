/* A batch with one more picture among its items.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/stage.h"

/* Returns: @batch with @thumbnail, which has the size and the channels of its items, inserted as
 * item number @place. The caller sets the count of the items. */
FkStage *fk_stage_add_thumbnail (FkStage *batch, FkStage *thumbnail, gint32 place);
