/* The controls of a fake that stands in for AMD's HIP runtime and for hipRTC.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

/* The compiler is this machine's for C++, and a launch runs the kernel for one thread after the
 * other. Work is put off until something waits for it, so that a missing wait gives wrong bytes. A
 * misuse of the API ends the program. The library exports one of these as "fake_hip". */
typedef struct {
  int n_gpus;
  const char *architecture; /* Of them all. */

  /* The call that brings fail_in to zero fails with failure. Those that only free are not counted.
   */
  guint fail_in;
  int failure;
  gboolean compiler_fails;

  guint n_objects; /* Blocks, streams, events and modules that are alive. */
  guint n_copies, n_compiles;
  int last_error;    /* Until hipGetLastError() takes it. */
  int launch_gpu;    /* Of the last launch. */
  char options[512]; /* Of the last compile. */
} FakeHip;

extern FakeHip fake_hip;

/* A code object is its size in these many bytes, then a shared library. That has the kernels, and
 * the two below. */
#define SIZE_BYTES sizeof (gsize)
#define ARGUMENT_BYTES_SYMBOL "argument_bytes"
#define RUN_GRID_SYMBOL "run_grid"
/* @sizes are those of the grid, then those of a thread block. */
typedef void RunGrid (
    gpointer kernel, gconstpointer arguments, gconstpointer frames, const guint sizes[6]);
