/* What the tests of the CUDA back end share. They run on a GPU, or on the fake.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "fake.h"
#include "trial.h"

/* NULL on a real GPU. */
extern FakeCuda *the_fake;

/* trial_compile(), having told the fake what the module will stand for. */
FkKernel *compile_for_gpu (const Trial *trial, FkDevice *device, GError **error);

/* Returns: a trial whose kernel no cache holds yet */
Trial *invent_trial (void);

/* Runs @kernel on copies of the trial's frames in these kinds of memory, and checks all bytes. */
void check_run (const Trial *trial, FkKernel *kernel, FkDevice *device, FkMemory from, FkMemory to);

void check_frames_share_launches (FkDevice *gpu);
void check_queued_runs_keep_their_regions (FkDevice *gpu);
void check_measures_make_no_run_wait (FkDevice *gpu);
void add_fake_tests (void);
void add_file_tests (void);
void add_ptx_tests (void);
