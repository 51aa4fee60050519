/* Buffers of several surfaces, taken apart into frames.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "run/update.h"

/* Makes a frame of each valid surface of the @count @frames, whose buffers it takes over. A mix has
 * as many sets of frames as its first pad has surfaces, and a pad with a single one serves all.
 * Returns: (nullable): the frames, each with an input and a kernel that suit its surface */
GPtrArray *fk_runner_split_frames (
    FkRunner *self, FkInputFrame *const *frames, guint count, GError **error);
