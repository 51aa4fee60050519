/* A run: one kernel on one set of frames. These are the steps that the CPU and a GPU share.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "runtime/kernel-private.h"

typedef struct {
  FkKernel *kernel;
  FkFrame *frames; /* This says where each buffer of its executor's plan lies. */
} FkRun;

/* Checks the caller's frames, and notes them and the kernel's state in @run. The values and the
 * choice of passes go to the kernel's executor. */
gboolean fk_run_begin (const FkRun *run, const FkFrame *inputs, const FkFrame *outputs,
    const FkRunOptions *options, GError **error);
/* Call it once the work is done or queued. */
void fk_run_end (const FkRun *run);

/* Returns: whether @run, which has begun, reads or writes input or output number @index */
gboolean fk_run_uses (const FkRun *run, guint index);

/* Returns: how many bytes the scratch buffers and the feeds of @run take */
gsize fk_run_measure_memory (const FkRun *run);
/* Lays those out from @base. */
void fk_run_place_memory (const FkRun *run, gpointer base);

/* Returns: (nullable): the kernel's own feed for buffer number @index, if that is a feed */
const FkFeed *fk_run_get_feed (const FkRun *run, guint index);
/* Brings the feeds that have changed to where they lie in @run. */
gboolean fk_run_send_feeds (const FkRun *run, gpointer stream, GError **error);

/* Sets the slots of @arguments for @pass, and whether they are aligned. */
void fk_run_fill_slots (const FkRun *run, const FkPass *pass, FkArguments *arguments);

/* Launches the passes from number @first up to @end that the run needs, with the arguments,
 * the stream and the workspace of @given. It does not count them.
 * Returns: how many those are, or -1 with @error set */
gint fk_run_launch (
    const FkRun *run, guint first, guint end, const FkLaunch *given, GError **error);

/* Each of these makes @count runs at once. If that is more than one, the kernels' executors take
 * lists, and their runs are alike. On a GPU they have one executor, too. */
gboolean fk_run_on_cpu (FkKernel *const *kernels, const FkFrame *inputs, const FkFrame *outputs,
    guint count, const FkRunOptions *options, GError **error);
gboolean fk_run_on_gpu (FkKernel *const *kernels, const FkFrame *inputs, const FkFrame *outputs,
    guint count, const FkRunOptions *options, GError **error);

/* Returns: (transfer full): @count runs of @kernels that have not begun, to be freed with g_free()
 */
FkRun *fk_runs_new (FkKernel *const *kernels, guint count);
