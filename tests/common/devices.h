/* Runs a test on every back end, and moves its data there.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "frame.h"

typedef void (*DeviceTest) (FkDevice *device, gconstpointer data);

/* Adds the test PATH/BACKEND for each back end. One that does not work here is skipped, or fails if
 * FK_REQUIRE_GPU is 1. Where FK_TEST_BACKENDS leaves cuda out, a test that loads NVRTC fails. */
void add_device_test (const char *path, DeviceTest test, gconstpointer data);

/* Skips the test for what @error says is missing, or fails it if FK_REQUIRE_GPU is 1. */
void skip_for_lack (const GError *error);

/* Returns: (transfer none): the interpreter, which defines what the others must give */
FkDevice *get_portable_device (void);
gboolean is_gpu (FkDevice *device);
/* Returns: whether each kernel costs a compile, so that a test can afford fewer */
gboolean is_compiled (FkDevice *device);

/* Returns: @n, times FK_TEST_LENGTH if that is set: how many rounds a random test makes */
guint count_rounds (guint n);
/* The same where each round plans a chain. Under ASan that is slow, so it is a third. */
guint count_chains (guint n);
/* Returns: the seed of round @round, which FK_TEST_SEED shifts */
guint32 get_seed (guint round);

/* Returns: a copy of @data in @memory, to be given to fetch_from_device() */
gpointer send_to_device (FkDevice *device, FkMemory memory, gconstpointer data, gsize bytes);
/* Waits for the default stream, copies @copy back unless @data is NULL, and frees it. */
void fetch_from_device (
    FkDevice *device, FkMemory memory, gpointer copy, gpointer data, gsize bytes);

/* Runs @kernel on copies of the frames in the two kinds of memory, with the same alignment. */
void run_kernel (FkKernel *kernel, FkDevice *device, const Frame *input, FkMemory input_memory,
    Frame *output, FkMemory output_memory);

typedef struct {
  Frame *const *frames; /* NULL for an output that the run leaves out. */
  guint count;
  FkMemory memory;
} Frames;

/* The same for all inputs and outputs of one run, or with @is_many for fk_kernel_run_many(). */
void run_kernel_on_all (FkKernel *kernel, FkDevice *device, const Frames *inputs,
    const Frames *outputs, gboolean is_many);

/* Has NVRTC and ptxas compile @passes (FkPass) as one program, which needs no GPU. Skips where one
 * of them is missing. */
void compile_for_gpu (const GPtrArray *passes);
/* The same for the passes of one plan, which may share kernels. */
void compile_plan_for_gpu (const GPtrArray *passes);
/* The second half alone, for the passes of one plan. */
void compile_with_ptxas (const GPtrArray *passes);
