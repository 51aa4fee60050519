/* Shares builds among their holders, and runs the queued ones in a thread of their own.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/build.h"

#include <pthread.h>
#include <string.h>

#include "backend/exit.h"
#include "plan/binding.h"
#include "plan/shapes.h"

typedef enum {
  STATE_IDLE,
  STATE_QUEUED,
  STATE_RUNNING,
  STATE_ENDED,
} State;

struct FkBuild {
  FkDevice *device;
  FkChain *chain;
  FkSchedule schedule;
  guint64 variant;
  guint n_inputs, n_outputs;
  FkShape shapes[FK_MAX_INPUTS + FK_MAX_OUTPUTS]; /* The inputs, and then the constraints. */
  FkParams *params;                               /* These are there only where they set a size. */

  /* The lock guards changes of these. */
  guint n_holders;
  gboolean is_held_by_thread;
  _Atomic State state;
  FkCode *_Atomic code;
  GError *_Atomic error; /* This is the first failure. */
};

static GMutex lock;
static GCond has_ended;
static GList *builds;
static GQueue queue;
static gboolean has_thread;

static void lock_builds (void)
{
  g_mutex_lock (&lock);
}

static void unlock_builds (void)
{
  g_mutex_unlock (&lock);
}

/* The child has none of the threads that were at work. Who still wants a build starts it again. */
static void restart_in_child (void)
{
  for (GList *link = builds; link; link = link->next) {
    FkBuild *build = link->data;
    build->n_holders -= build->is_held_by_thread;
    build->is_held_by_thread = FALSE;
    if (build->state != STATE_ENDED)
      build->state = STATE_IDLE;
  }
  g_queue_clear (&queue);
  has_thread = FALSE;
  unlock_builds ();
}

/* The priority has fork() take the lock after it has given a running compile time to end. */
__attribute__ ((constructor (101))) static void watch_forks (void)
{
  pthread_atfork (lock_builds, unlock_builds, restart_in_child);
}

static gboolean are_same (const FkBuild *a, const FkBuild *b)
{
  gboolean is_same = a->device == b->device && a->chain == b->chain && a->variant == b->variant &&
      memcmp (&a->schedule, &b->schedule, FK_SCHEDULE_WORD_BYTES) == 0;

  is_same &= a->schedule.is_general || (!a->params && !b->params);
  for (guint i = 0; is_same && !a->schedule.is_general && i < a->n_inputs + a->n_outputs; i++)
    is_same = fk_shape_is_same (&a->shapes[i], &b->shapes[i]);
  return is_same;
}

FkBuild *fk_build_get (FkDevice *device, const FkApplied *applied, const FkSchedule *schedule)
{
  applied = fk_applied_get_sized (applied);
  FkBuild wanted = { device, applied->chain, *schedule,
    schedule->is_general ? fk_applied_get_variant (applied) : 0, applied->n_inputs,
    applied->n_outputs, .params = applied->params };
  memcpy (wanted.shapes, applied->inputs, applied->n_inputs * sizeof (FkShape));
  memcpy (wanted.shapes + applied->n_inputs, applied->constraints,
      applied->n_outputs * sizeof (FkShape));

  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  GList *link = builds;
  while (link && !are_same (link->data, &wanted))
    link = link->next;
  if (!link) {
    fk_device_ref (device);
    fk_chain_ref (wanted.chain);
    wanted.params = wanted.params ? fk_params_copy (wanted.params) : NULL;
    link = builds = g_list_prepend (builds, g_memdup2 (&wanted, sizeof wanted));
  }
  ((FkBuild *) link->data)->n_holders++;
  return link->data;
}

/* The caller holds the lock, which this gives up. */
static void release_and_unlock (FkBuild *build)
{
  gboolean is_last = --build->n_holders == 0;

  if (is_last) {
    builds = g_list_remove (builds, build);
    g_queue_remove (&queue, build);
  }
  unlock_builds ();
  if (!is_last)
    return;

  if (build->code)
    fk_code_unref (build->code);
  if (build->error)
    g_error_free (build->error);
  fk_params_free (build->params);
  fk_chain_unref (build->chain);
  fk_device_unref (build->device);
  g_free (build);
}

void fk_build_release (FkBuild *build)
{
  lock_builds ();
  while (build->device->borrows_context && build->is_held_by_thread && build->n_holders == 2)
    g_cond_wait (&has_ended, &lock);
  release_and_unlock (build);
}

/* The caller holds the lock, which is given up meanwhile. */
static void run (FkBuild *build, GError **error)
{
  GError *failure = NULL;

  build->state = STATE_RUNNING;
  unlock_builds ();
  FkCode *code = fk_code_new (build->chain, build->device, build->shapes, build->n_inputs,
      build->shapes + build->n_inputs, build->n_outputs, &build->schedule, build->params, &failure);
  lock_builds ();

  build->code = code;
  if (failure && !build->error)
    build->error = g_error_copy (failure);
  if (failure)
    g_propagate_error (error, failure);
  build->state = STATE_ENDED;
  g_cond_broadcast (&has_ended);
}

/* One thread is enough to keep up, and leaves the other cores to the frames. */
static gpointer serve (gpointer unused)
{
  fk_thread_set_background ();
  lock_builds ();
  for (FkBuild *build; (build = g_queue_pop_head (&queue));) {
    build->n_holders++;
    build->is_held_by_thread = TRUE;
    run (build, NULL);
    build->is_held_by_thread = FALSE;
    release_and_unlock (build);
    lock_builds ();
  }
  has_thread = FALSE;
  unlock_builds ();
  return NULL;
}

void fk_build_start (FkBuild *build)
{
  if (build->state != STATE_IDLE)
    return;

  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  GThread *thread = has_thread ? NULL : g_thread_try_new ("fkfuse-compile", serve, NULL, NULL);
  if (thread) {
    g_thread_unref (thread);
    has_thread = TRUE;
  }
  /* Where the system refuses a thread, the next call asks again. */
  if (has_thread && build->state == STATE_IDLE) {
    build->state = STATE_QUEUED;
    (build->schedule.is_general ? g_queue_push_head : g_queue_push_tail) (&queue, build);
  }
}

FkCode *fk_build_get_code (const FkBuild *build)
{
  return build->code;
}

const GError *fk_build_get_error (const FkBuild *build)
{
  return build->state == STATE_ENDED && !build->code ? build->error : NULL;
}

FkCode *fk_build_wait (FkBuild *build, GError **error)
{
  if (build->code)
    return build->code;
  /* With this, exit() does not halt a thread that we wait for. */
  if (!fk_exit_hold (error))
    return NULL;

  lock_builds ();
  while (build->state == STATE_RUNNING)
    g_cond_wait (&has_ended, &lock);
  g_queue_remove (&queue, build);
  if (g_error_matches (build->error, FK_ERROR, FK_ERROR_LIMIT))
    g_propagate_error (error, g_error_copy (build->error));
  else if (!build->code)
    run (build, error);
  unlock_builds ();
  fk_exit_release ();
  return build->code;
}
