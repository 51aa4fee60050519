/* Code for frames in device memory that are not aligned as a kernel's bodies need them. It is
 * a little slower on aligned ones, so a kernel gets it only once it has met such a frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "runtime/kernel-private.h"

/* Adds to the `loose_frames` of @kernel, if the frames of a run would be much slower without. */
void fk_kernel_note_alignment (FkKernel *kernel, const FkFrame *inputs, const FkFrame *outputs);

/* Compiles code for those frames in this thread, unless the kernel has it or @stream is being
 * captured. Where that fails, the kernel goes on as it is, and does not try again. */
void fk_kernel_loosen (FkKernel *kernel, gpointer stream);
