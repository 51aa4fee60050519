/* The memory that a kernel's runs write their measures to, each run to a block of its own.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/measures.h>

#include "runtime/run.h"

/* Call this before the passes of @run are launched, and on a GPU after fk_gpu_enter(). It finds
 * memory for the buffers whose role is FK_BUFFER_MEASURE. */
gboolean fk_run_begin_measures (const FkRun *run, gpointer stream, GError **error);
/* On a GPU, call this once they are all launched. */
gboolean fk_run_end_measures (const FkRun *run, gpointer stream, GError **error);
/* Waits for the runs that still write. */
void fk_kernel_clear_measures (FkKernel *kernel);
