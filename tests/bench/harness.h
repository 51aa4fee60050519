/* The buffers in which one job after another runs on a device.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "job.h"
#include "mirror.h"

#define MAX_SETS 128

/* Memory that only grows, since thousands of large allocations would take longer than the jobs. */
typedef struct {
  FkMemory memory;
  guint8 *data;
  gsize bytes;
} Arena;

typedef struct {
  FkDevice *device;
  gpointer stream; /* NULL on the CPU. */
  gboolean uses_graph;
  gboolean is_one_thread;          /* All the work is done by the calling thread. */
  Arena source, expected, fetched; /* On the host, one frame each. */
  Arena input_sets, output_sets;

  const Job *job;
  guint runs_per_result;
  gsize input_bytes, output_bytes; /* Of one set, with padding. */
  /* Sets of buffers that are used in turn. For a graph, enough to exceed the GPU's cache. */
  guint n_sets;
  FkFrame inputs[MAX_SETS], outputs[MAX_SETS];
} Harness;

/* The context of @device must be current for as long as the harness lives. */
Harness *harness_new (FkDevice *device, gboolean uses_graph);
void harness_free (Harness *harness);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Harness, harness_free)

/* Turns to @job, whose output is expected to be that of @reference, a kernel on the CPU. The input
 * is the tightly packed frame in the file @pixels, or noise if that is NULL. */
gboolean harness_load (
    Harness *harness, const Job *job, FkKernel *reference, const char *pixels, GError **error);

/* Writes the expected output, which has @shape, tightly packed. */
gboolean harness_save (
    const Harness *harness, const FkShape *shape, const char *path, GError **error);

/* Does, or queues, the work for one result. */
gboolean harness_run (const Harness *harness, guint set, FkKernel *kernel, GError **error);
void harness_wait (const Harness *harness);

/* Overwrites all outputs, so that what is found in them later is new. */
void harness_blank (const Harness *harness);
/* Returns: (transfer none): the last set's output, on the host */
const guint8 *harness_fetch (const Harness *harness);
/* Compares that with the expected bytes, and says how they differ. */
gboolean harness_check (const Harness *harness, GError **error);
