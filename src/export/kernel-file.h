/* A kernel file, loaded and ready to launch in place of a plan's passes.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "runtime/port.h"
#include "runtime/run-state.h"

/* It has a module of its own, since its tables lie there, and no cache ever holds its code. */
typedef struct FkKernelFile FkKernelFile;

/* @device and @plan must outlast it. Fails as fk_kernel_new_from_file() does. */
FkKernelFile *fk_kernel_file_load (
    const char *path, FkDevice *device, const FkPlan *plan, GError **error);
void fk_kernel_file_free (FkKernelFile *file);

/* Tells @ports, one for each input and output, the alignment that the file needs. */
void fk_kernel_file_fit_ports (const FkKernelFile *file, FkPort *ports, guint n_ports);
/* Returns: whether runs share memory of the file's own, and so must follow each other */
gboolean fk_kernel_file_writes_own_memory (const FkKernelFile *file);

/* Gives the values to the file and to the chain's @state, or fails and changes neither. */
gboolean fk_kernel_file_set_params (
    FkKernelFile *file, FkRunState *state, const FkParams *params, GError **error);
void fk_kernel_file_set_clock (FkKernelFile *file, const FkRunOptions *options);

/* Queues one run on @frames, the inputs and then the outputs, with the GPU entered. Once a run
 * @was_captured, a graph may change the tables at any time, so each run fills them. */
gboolean fk_kernel_file_launch (FkKernelFile *file, const FkFrame *frames, gboolean was_captured,
    gpointer stream, GError **error);
