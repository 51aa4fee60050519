/* A kernel's insides.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "runtime/external.h"
#include "runtime/feeder.h"
#include "runtime/module.h"
#include "runtime/port.h"
#include "runtime/run-state.h"

struct FkKernel {
  guint n_holders; /* fk_kernel_free() frees it once the last has called that. */
  FkDevice *device;
  FkPlan *plan;
  const FkModule *module;
  /* A kernel has this or a module. With this, the plan's passes and own buffers go unused. */
  FkExternalCode *external;
  guint n_inputs, n_ports; /* The plan's first n_ports buffers are the inputs and outputs. */
  FkFrame *frames;         /* Where each buffer of the plan lies in the current run. */
  FkArguments arguments;
  FkRunState *state;
  const gboolean *runs_pass; /* This says for each pass whether the current run needs it. */
  GArray *feeders;           /* FkFeeder */
  GPtrArray *blocks;         /* The kernel owns these blocks of device memory. */

  /* Only the CPU uses this. */
  gpointer workspace;

  /* Only a GPU uses these. */
  FkPort *ports;
  gpointer own_stream; /* A run in system memory that is given no stream takes this one. */
  gboolean writes_own_memory;
  gboolean has_queued; /* Some run has returned before its work was done. */
  /* What fk_kernel_free() must wait for, besides memory_free. */
  gboolean used_default_stream, used_unknown_stream;
  /* A graph has captured a run, and fills the tables anew whenever it is launched. */
  gboolean was_captured;
  gpointer memory_free; /* An event, after the last such run that used memory of the kernel's. */
};
