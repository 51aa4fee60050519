/* How long a step of work takes in a harness.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "clock.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#define MAX_ROUNDS 15

static struct {
  guint rounds, min_graph_steps, min_round_microseconds;
} effort = { MAX_ROUNDS, 64, 4000 };

typedef struct {
  const Harness *harness;
  StepFunc step;
  gpointer data;
  GError *error; /* After which no step is made. */
} Work;

void clock_hurry (void)
{
  effort.rounds = 5;
  effort.min_graph_steps = 16;
  effort.min_round_microseconds = 1000;
}

static void make_steps (Work *work, guint n_steps)
{
  for (guint i = 0, set = 0; i < n_steps && !work->error; i++) {
    work->step (work->harness, set, work->data, &work->error);
    set = set + 1 < work->harness->n_sets ? set + 1 : 0;
  }
}

static void time_graph (Work *work, double *times)
{
  const Harness *harness = work->harness;
  guint n_steps =
      (effort.min_graph_steps + harness->n_sets - 1) / harness->n_sets * harness->n_sets;
  CU (more_cuda ()->cuStreamBeginCapture_v2 (harness->stream, 0));
  make_steps (work, n_steps);
  if (work->error) {
    gpointer broken = NULL;
    if (more_cuda ()->cuStreamEndCapture (harness->stream, &broken) == 0)
      CU (more_cuda ()->cuGraphDestroy (broken));
    return;
  }
  gpointer graph = finish_graph (harness->stream);

  /* All rounds are queued behind one that warms up, so that the GPU never waits for the host. */
  gpointer events[MAX_ROUNDS + 1] = { 0 };
  for (guint i = 0; i <= effort.rounds; i++)
    CU (fk_cu.cuEventCreate (&events[i], 0));
  for (guint i = 0; i <= effort.rounds; i++) {
    CU (more_cuda ()->cuGraphLaunch (graph, harness->stream));
    CU (fk_cu.cuEventRecord (events[i], harness->stream));
  }
  harness_wait (harness);

  for (guint i = 0; i < effort.rounds; i++) {
    float milliseconds;
    CU (more_cuda ()->cuEventElapsedTime (&milliseconds, events[i], events[i + 1]));
    times[i] = milliseconds * 1000.0 / n_steps;
  }
  for (guint i = 0; i <= effort.rounds; i++)
    CU (fk_cu.cuEventDestroy_v2 (events[i]));
  CU (more_cuda ()->cuGraphExecDestroy (graph));
}

static double read_microseconds (clockid_t clock)
{
  struct timespec now;
  clock_gettime (clock, &now);
  return (double) now.tv_sec * 1e6 + (double) now.tv_nsec / 1e3;
}

double clock_read_thread (void)
{
  return read_microseconds (CLOCK_THREAD_CPUTIME_ID);
}

double clock_read_process (void)
{
  return read_microseconds (CLOCK_PROCESS_CPUTIME_ID);
}

static double read_clock (const Harness *harness)
{
  return harness->is_one_thread ? clock_read_thread () : (double) g_get_monotonic_time ();
}

static double time_round (Work *work, guint n_steps)
{
  double start = read_clock (work->harness);
  make_steps (work, n_steps);
  harness_wait (work->harness);
  return read_clock (work->harness) - start;
}

static void time_calls (Work *work, double *times)
{
  guint n_steps = 1;
  while (!work->error && time_round (work, n_steps) < effort.min_round_microseconds)
    n_steps *= 2;
  for (guint i = 0; i < effort.rounds; i++)
    times[i] = time_round (work, n_steps) / n_steps;
}

static int compare_times (const void *a, const void *b)
{
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

double clock_time (const Harness *harness, StepFunc step, gpointer data, GError **error)
{
  Work work = { harness, step, data };
  double times[MAX_ROUNDS];

  /* The first run may allocate, which a capture forbids. */
  time_round (&work, 1);
  harness_blank (harness);
  (harness->uses_graph ? time_graph : time_calls) (&work, times);
  if (work.error) {
    g_propagate_error (error, work.error);
    return NAN;
  }
  qsort (times, effort.rounds, sizeof *times, compare_times);
  return times[harness->stream ? effort.rounds / 2 : 0];
}
