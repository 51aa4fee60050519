/* State: pictures that are kept from one frame to the next.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "stage/sink.h"

/* Returns: a stage with the samples of @source, which is not in YUV. It keeps their channels for
 * the next frame, as floats, or as bytes if they @may_be_bytes and their range shows it. */
FkStage *fk_stage_keep_state (FkStage *source, gboolean may_be_bytes);

/* Returns: channel @c of what the stage @state had at @point for the frame before; or @first if
 * there was none */
FkValue fk_state_read (FkLowering *lowering, FkStage *state, FkPoint point, guint c, FkValue first);

/* Call this before any pass is made that runs before that of @sink.
 * Returns: @sink, or one that also stores the state that its pixels come from */
const FkSink *fk_sink_join_state (const FkSink *sink, const FkLowering *lowering);
