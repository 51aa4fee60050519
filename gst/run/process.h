/* The one path of a frame through an element.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "run/launch.h"

/* Updates the runner for @frames, which are in the order of their pads' numbers, runs its kernels
 * on them and pushes the results. It posts its own errors. It clears the buffers of @frames as soon
 * as it is done with them, and the caller frees those that are left. */
GstFlowReturn fk_runner_process (
    FkRunner *self, FkInputFrame *frames, guint count, const FkFrameTime *time);

/* Does only the update of fk_runner_process(), and keeps the buffers. */
GstFlowReturn fk_runner_prepare (
    FkRunner *self, FkInputFrame *frames, guint count, const FkFrameTime *time);

/* Sends the frames that are left in the history of @pad when its stream ends, as a last result.
 * That gets @time, except that in fkfuse it has the timestamp of its newest frame. */
GstFlowReturn fk_runner_drain (FkRunner *self, const FkInputPad *pad, FkFrameTime time);
