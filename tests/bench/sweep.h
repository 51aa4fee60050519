/* Lists of jobs: the sweep over all formats and ops, and those in a file.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "job.h"

/* Adds the jobs of the sweep for which the regular expression @filter is found in
 * "GROUP INPUT CHAIN". @size is that of the frames whose size is not the point. */
gboolean sweep_add_jobs (GPtrArray *jobs, const char *filter, const char *size,
    const JobOptions *options, GError **error);

/* Adds a job for each line "[TARGET] INPUT CHAIN" that does not start with #. */
gboolean sweep_read_jobs (
    GPtrArray *jobs, const char *path, const JobOptions *options, GError **error);
