/* A kernel's insides.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "export/kernel-file.h"
#include "runtime/feeder.h"
#include "runtime/module.h"
#include "runtime/port.h"
#include "runtime/run-state.h"

struct FkKernel {
  FkDevice *device;
  FkPlan *plan;
  const FkModule *module;
  FkKernelFile *file;      /* Or else this, and the plan's passes and own buffers go unused. */
  guint n_inputs, n_ports; /* The plan's first n_ports buffers are the inputs and outputs. */
  FkFrame *frames;         /* Where each buffer of the plan lies in the current run. */
  FkArguments arguments;
  FkRunState *state;
  const gboolean *runs_pass; /* In the current run. */
  GArray *feeders;           /* FkFeeder */
  GPtrArray *blocks;         /* Of device memory. */

  /* On the CPU. */
  gpointer workspace;

  /* On a GPU. */
  FkPort *ports;
  gboolean writes_own_memory;
  gboolean has_queued; /* That some run returned before its work was done. */
  /* What fk_kernel_free() must wait for, besides memory_free. */
  gboolean used_default_stream, used_unknown_stream;
  gboolean was_captured; /* In a graph that, whenever it is launched, fills the tables anew. */
  gpointer memory_free;  /* An event, after the last such run that used memory of the kernel's. */
};
