/* The process's worker threads.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

#define FK_MAX_THREADS 256

/* No two threads of a job have the same @seat, which is below the job's n_threads. */
typedef void (*FkPartFunc) (gpointer data, guint part, guint n_parts, guint seat);

/* Calls @func for every part, on this thread and on up to @n_threads - 1 others, and returns when
 * all are done. Jobs from different threads run side by side, and none waits for a free worker. */
void fk_pool_run (FkPartFunc func, gpointer data, guint n_parts, guint n_threads);

/* @quota is the text of a cgroup's cpu.max. Returns: how many of @n_cores it can keep busy */
guint fk_pool_keep_to_quota (guint n_cores, const char *quota);

/* Returns: how many cores this thread may run on, within its container's quota */
guint fk_pool_count_cores (void);
