/* The buffers and the clock with which a job is timed on one device.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "rig.h"

#include <stdlib.h>

#define ROTATED_BYTES (256 << 20)
#define MAX_SETS 128
#define MIN_GRAPH_STEPS 64
#define ROUNDS 15
#define MIN_ROUND_MICROSECONDS 10000

Rig *rig_new (FkDevice *device, const Job *job, gboolean uses_graph)
{
  Rig *rig = g_new (Rig, 1);
  *rig = (Rig){ .device = device, .job = job, .n_sets = 1 };
  if (fk_device_get_cuda_context (device))
    CU (fk_cu.cuStreamCreate (&rig->stream, FK_CU_STREAM_NON_BLOCKING));

  rig->uses_graph = uses_graph && rig->stream;
  if (rig->uses_graph) {
    gsize bytes = job->input->block_bytes + job->blank->block_bytes;
    rig->n_sets = MIN (ROTATED_BYTES / bytes + 2, MAX_SETS);
  }

  rig->inputs = g_new (Mirror *, rig->n_sets);
  rig->outputs = g_new (Mirror *, rig->n_sets);
  for (guint i = 0; i < rig->n_sets; i++) {
    rig->inputs[i] = mirror_new (device, FK_MEMORY_DEVICE, job->input);
    rig->outputs[i] = mirror_new (device, FK_MEMORY_DEVICE, job->blank);
  }
  return rig;
}

void rig_free (Rig *rig)
{
  for (guint i = 0; i < rig->n_sets; i++) {
    mirror_free (rig->inputs[i]);
    mirror_free (rig->outputs[i]);
  }
  if (rig->stream)
    CU (fk_cu.cuStreamDestroy_v2 (rig->stream));
  g_free (rig->inputs);
  g_free (rig->outputs);
  g_free (rig);
}

void rig_run_kernel (const Rig *rig, guint set, gpointer kernel)
{
  g_autoptr (GError) error = NULL;
  fk_kernel_run (kernel, &rig->inputs[set]->frame, &rig->outputs[set]->frame,
      &(FkRunOptions){ .stream = rig->stream }, &error);
  g_assert_no_error (error);
}

void rig_wait (const Rig *rig)
{
  if (rig->stream)
    CU (fk_cu.cuStreamSynchronize (rig->stream));
}

static int compare_times (const void *a, const void *b)
{
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

static double get_median (double *times)
{
  qsort (times, ROUNDS, sizeof *times, compare_times);
  return times[ROUNDS / 2];
}

static double time_graph (const Rig *rig, StepFunc step, gpointer data)
{
  guint n_steps = (MIN_GRAPH_STEPS + rig->n_sets - 1) / rig->n_sets * rig->n_sets;
  CU (more_cuda ()->cuStreamBeginCapture_v2 (rig->stream, 0));
  for (guint i = 0; i < n_steps; i++)
    step (rig, i % rig->n_sets, data);
  gpointer graph = finish_graph (rig->stream);

  /* All rounds are queued behind one that warms up, so that the GPU never waits for the host. */
  gpointer events[ROUNDS + 1];
  for (guint i = 0; i <= ROUNDS; i++)
    CU (fk_cu.cuEventCreate (&events[i], 0));
  for (guint i = 0; i <= ROUNDS; i++) {
    CU (more_cuda ()->cuGraphLaunch (graph, rig->stream));
    CU (fk_cu.cuEventRecord (events[i], rig->stream));
  }
  rig_wait (rig);

  double times[ROUNDS];
  for (guint i = 0; i < ROUNDS; i++) {
    float milliseconds;
    CU (more_cuda ()->cuEventElapsedTime (&milliseconds, events[i], events[i + 1]));
    times[i] = milliseconds * 1000.0 / n_steps;
  }
  for (guint i = 0; i <= ROUNDS; i++)
    CU (fk_cu.cuEventDestroy_v2 (events[i]));
  CU (more_cuda ()->cuGraphExecDestroy (graph));
  return get_median (times);
}

static gint64 time_round (const Rig *rig, StepFunc step, gpointer data, guint n_steps)
{
  gint64 start = g_get_monotonic_time ();
  for (guint i = 0; i < n_steps; i++)
    step (rig, 0, data);
  rig_wait (rig);
  return g_get_monotonic_time () - start;
}

static double time_calls (const Rig *rig, StepFunc step, gpointer data)
{
  guint n_steps = 1;
  while (time_round (rig, step, data, n_steps) < MIN_ROUND_MICROSECONDS)
    n_steps *= 2;

  double times[ROUNDS];
  for (guint i = 0; i < ROUNDS; i++)
    times[i] = (double) time_round (rig, step, data, n_steps) / n_steps;
  return get_median (times);
}

double rig_time (const Rig *rig, StepFunc step, gpointer data)
{
  /* The first run may allocate, which a capture forbids. */
  time_round (rig, step, data, 1);
  return rig->uses_graph ? time_graph (rig, step, data) : time_calls (rig, step, data);
}

gboolean rig_check_outputs (const Rig *rig)
{
  gboolean is_right = TRUE;
  for (guint i = 0; i < rig->n_sets; i++) {
    is_right &= mirror_equals (rig->outputs[i], rig->job->expected);
    mirror_write (rig->outputs[i], rig->job->blank);
  }
  return is_right;
}
