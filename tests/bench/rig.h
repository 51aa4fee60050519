/* The buffers and the clock with which a job is timed on one device.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "job.h"

typedef struct {
  FkDevice *device;
  const Job *job;
  gpointer stream; /* NULL on the CPU. */
  gboolean uses_graph;
  /* Sets of buffers that are used in turn. For a graph, enough to exceed the GPU's cache. */
  guint n_sets;
  Mirror **inputs, **outputs;
} Rig;

/* The context of @device must be current for as long as the rig lives. */
Rig *rig_new (FkDevice *device, const Job *job, gboolean uses_graph);
void rig_free (Rig *rig);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Rig, rig_free)

/* Does, or queues, the work for one frame. */
typedef void (*StepFunc) (const Rig *rig, guint set, gpointer data);

/* A step whose data is an FkKernel. */
void rig_run_kernel (const Rig *rig, guint set, gpointer kernel);
void rig_wait (const Rig *rig);

/* Returns: the median microseconds of a step */
double rig_time (const Rig *rig, StepFunc step, gpointer data);

/* Returns: whether every output has the expected bytes. It leaves them blank again. */
gboolean rig_check_outputs (const Rig *rig);

/* Times a plain copy that reads @read_bytes of the input and writes as many bytes as the output
 * has. Returns: the microseconds of the fastest way to do that */
double rig_time_floor (const Rig *rig, gsize read_bytes);
