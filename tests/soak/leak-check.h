/* Tells whether the process's use of resources stays flat over equal iterations of work.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

/* Does one iteration, and leaves all as after the one before. Returns: the amount of work so far */
typedef guint (*Iteration) (gpointer data);

/* Runs iterations until the work, which is counted in @unit, reaches @goal. Fails the test if the
 * process then has more of anything than after a quarter of it, when caches were warm. */
void leak_check_run (Iteration iteration, gpointer data, guint goal, const char *unit);

/* Lets later checks pass with @count more kernels, each with its code, stream and event. */
void leak_check_spare_kernels (guint count);
/* Says how many frames in system memory each kernel reads and writes, where those are many. */
void leak_check_set_staged_frames (guint count);

/* An iteration reports how much code was new to the process. Which sizes last long enough for the
 * background to compile them depends on timing, so no number of iterations is sure to warm all. */
void leak_check_add_compiles (guint64 count);

/* An element that outlives the iterations may finish a compile between them, so the check itself
 * asks for its count, with the iterations' data. */
typedef guint64 (*CompileCounter) (gpointer data);
void leak_check_set_compile_counter (CompileCounter counter);
