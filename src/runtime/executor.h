/* An executor is code with the memory that it works in. Nothing in it must last from one run to the
 * next, so kernels can share one, or change theirs between two runs.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "runtime/code.h"
#include "runtime/external.h"
#include "runtime/port.h"
#include "runtime/records.h"

/* One thread at a time may use it. */
typedef struct {
  FkCode *code;
  FkDevice *device; /* These two are the code's. */
  const FkPlan *plan;
  /* With this, the plan's passes and own buffers go unused. */
  FkExternalCode *external;
  guint n_inputs, n_ports; /* The plan's first n_ports buffers are the inputs and outputs. */
  GArray *feeders;         /* FkFeeder */
  GPtrArray *blocks;       /* The executor owns these blocks of device memory. */

  gboolean takes_lists; /* Several of its runs can be made at once. */
  gboolean alternates;  /* It has a buffer whose halves alternate. */

  /* General code has no scratch memory or feeds of its own, and neither has a run in a list. Each
   * run lays them out in the arena. Buffers with the same home share a block there. */
  FkArena arena;
  guint *homes, n_homes;
  guint record; /* This is the number of the buffer whose role is FK_BUFFER_RECORD, or zero. */
  /* The feeds were last sent for this kernel, into an arena of this size. */
  gconstpointer fed_kernel;
  gsize fed_arena_bytes;

  /* These belong to the current run. */
  FkFrame *frames; /* This says where each buffer of the plan lies. */
  FkArguments arguments;
  FkPassChoice choice;

  /* Only the CPU uses these. */
  gpointer workspace;
  gsize workspace_bytes;

  /* Only a GPU uses these. */
  FkPort *ports; /* There are n_ports for each run of the longest list so far. */
  guint n_port_sets;
  FkArena pinned_arena;
  FkRecords records;
  gpointer own_stream; /* A run in system memory that is given no stream takes this one. */
  /* Odd slices run in this stream, so that they fill the GPU while a launch of an even one ends.
   * The event orders it with the run's stream. A plan without slices has neither. */
  gpointer side_stream, crossing;
  gboolean writes_own_memory;
  gboolean has_queued; /* Some run has returned before its work was done. */
  /* What freeing it must wait for, besides memory_free. */
  gboolean used_default_stream, used_unknown_stream;
  /* A graph has captured a run, and fills the tables anew whenever it is launched. */
  gboolean was_captured;
  gpointer memory_free; /* An event, after the last such run that used memory of its own. */
} FkExecutor;

/* Takes its own reference to @code, and owns @external, which may be NULL, even on failure. */
FkExecutor *fk_executor_new (FkCode *code, FkExternalCode *external, GError **error);
FkExecutor *fk_executor_ref (FkExecutor *self);
/* The last reference waits for the queued work. */
void fk_executor_unref (FkExecutor *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkExecutor, fk_executor_unref)

/* Returns: the ports for run number @index of a list, which is at most one past the last so far */
FkPort *fk_executor_get_ports (FkExecutor *self, guint index);

/* Waits for the queued runs that use a kernel's state. */
void fk_executor_wait_for_state (const FkExecutor *self);
