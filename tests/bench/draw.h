/* Draws chains as users write them, on the frames that decoders and cameras give.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "job.h"

/* Adds @count jobs of one to five ops. The same @seed gives the same jobs. */
gboolean draw_jobs (
    GPtrArray *jobs, guint count, guint seed, const JobOptions *options, GError **error);
