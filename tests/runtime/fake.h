/* The controls of a fake that stands in for NVIDIA's driver and for NVRTC.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "ir/pass.h"

#define OUT_OF_MEMORY 2
#define ILLEGAL_ADDRESS 700

/* Device memory is system memory. Queued work is put off until something waits for it, and streams
 * then take turns, so that a missing wait gives wrong bytes. A misuse of the API ends the program.
 * The library exports one of these as "fake_cuda". */
typedef struct {
  guint architecture, driver_version, nvrtc_version;
  gboolean refuses_pitches;    /* That every 2D copy fails, as some may. */
  gboolean refuses_inline_ptx; /* NVRTC fails on a source that has a whole module of it. */
  gboolean lacks_device_memory, lacks_pinned_memory;

  /* The call that brings fail_in to zero fails with failure. If that is sticky, so do all after. */
  guint fail_in;
  int failure;
  gboolean is_sticky, is_broken;
  gboolean (*is_spared) (void); /* If set, tells the calls that neither count nor fail. */

  /* What the driver's compiler returns for any PTX, and writes to its log. */
  int jit_failure;
  const char *jit_log;

  /* The compiler makes no real code. A module stands for the passes (FkPass) that were set here
   * when it was loaded, and a launch hands one of them to run_pass. */
  const GPtrArray *passes;
  void (*run_pass) (const FkPass *pass, const FkArguments *arguments, guint frames);
  /* If this is set and returns a pass, the launch that is being made stands for that one. */
  const FkPass *(*get_launched_pass) (void);

  guint n_calls, n_waits, n_context_waits, n_copies, n_modules, n_nvrtc_calls, n_jit_calls;
  guint n_objects;           /* Contexts, blocks, streams, events and modules that are alive. */
  char options[256];         /* Of the last compile, or the start of its PTX. */
  char loaded[16];           /* The last module's code: "cubin" or "ptx". */
  FkArguments last_launched; /* The arguments of the last launch. */
  guint last_frames;         /* Its grid along z. */
  guint last_grid_x;
  guint allowed_shared_bytes, last_shared_bytes;
} FakeCuda;

extern __attribute__ ((visibility ("default"))) FakeCuda fake_cuda;
