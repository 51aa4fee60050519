/* The process's worker threads, which take jobs through a mailbox each, without a lock.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/pool.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "backend/exit.h"

/* About what it costs to sleep and be woken. It bridges the gap between two passes or strips. */
#define SPIN_MICROSECONDS 50

typedef struct {
  FkPartFunc func;
  gpointer data;
  guint n_parts;
  atomic_uint next_part, next_seat;
  sem_t left; /* Posted by each worker that took the job, as its last use of it. */
} Job;

typedef struct {
  _Alignas(64) Job *_Atomic offer; /* NULL while idle, &taken while working. */
  sem_t bell;
} Worker;

static Job taken;
static Worker workers[FK_MAX_THREADS - 1];
static atomic_uint n_workers;
static GMutex start_lock;

/* The child of a fork() starts workers of its own. */
static void forget_workers (void)
{
  for (guint i = 0; i < n_workers; i++)
    workers[i].offer = NULL;
  n_workers = 0;
  g_mutex_init (&start_lock);
}

__attribute__ ((constructor)) static void watch_forks (void)
{
  pthread_atfork (NULL, NULL, forget_workers);
}

static void await (sem_t *semaphore)
{
  gint64 deadline = g_get_monotonic_time () + SPIN_MICROSECONDS;
  do {
    if (sem_trywait (semaphore) == 0)
      return;
  } while (g_get_monotonic_time () < deadline);

  while (sem_wait (semaphore) != 0 && errno == EINTR)
    continue;
}

static gboolean swap_offer (Worker *worker, Job *expected, Job *wanted)
{
  return atomic_load (&worker->offer) == expected &&
      atomic_compare_exchange_strong (&worker->offer, &expected, wanted);
}

static gboolean run_next_part (Job *job, guint seat)
{
  guint part = atomic_fetch_add (&job->next_part, 1);
  if (part >= job->n_parts)
    return FALSE;
  job->func (job->data, part, job->n_parts, seat);
  return TRUE;
}

static gpointer serve (gpointer data)
{
  Worker *worker = data;
  for (;;) {
    await (&worker->bell);
    Job *job = atomic_load (&worker->offer);
    if (!job || !swap_offer (worker, job, &taken))
      continue;

    guint seat = atomic_fetch_add (&job->next_seat, 1);
    while (run_next_part (job, seat))
      continue;
    atomic_store (&worker->offer, NULL);
    sem_post (&job->left);
  }
  return NULL;
}

/* Where the system refuses a thread, jobs run on those that there are. */
static void start_workers (guint wanted)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&start_lock);

  while (n_workers < wanted) {
    Worker *worker = &workers[n_workers];
    sem_init (&worker->bell, 0, 0);
    GThread *thread = g_thread_try_new ("fkfuse", serve, worker, NULL);
    if (!thread)
      return;
    g_thread_unref (thread);
    n_workers++;
  }
}

/* Returns: how many idle workers, at most @wanted, were offered @job and listed in @asked */
static guint make_offers (Job *job, Worker **asked, guint wanted)
{
  guint count = 0;
  for (guint i = 0, end = n_workers; i < end && count < wanted; i++) {
    if (job->next_part + 1 >= job->n_parts)
      break;
    if (swap_offer (&workers[i], NULL, job)) {
      sem_post (&workers[i].bell);
      asked[count++] = &workers[i];
    }
  }
  return count;
}

void fk_pool_run (FkPartFunc func, gpointer data, guint n_parts, guint n_threads)
{
  n_threads = MIN (MIN (n_threads, n_parts), FK_MAX_THREADS);
  /* A compile in the background leaves the workers to the frames. */
  if (n_threads <= 1 || fk_thread_is_background ()) {
    for (guint part = 0; part < n_parts; part++)
      func (data, part, n_parts, 0);
    return;
  }

  guint wanted = n_threads - 1;
  if (n_workers < wanted)
    start_workers (wanted);

  Job job = { .func = func, .data = data, .n_parts = n_parts, .next_seat = 1 };
  sem_init (&job.left, 0, 0);

  /* Workers that are busy with another job are asked again after each part. */
  Worker *asked[FK_MAX_THREADS];
  guint n_asked = 0;
  do
    n_asked += make_offers (&job, asked + n_asked, wanted - n_asked);
  while (run_next_part (&job, 0));

  /* One that is still waking up is not waited for. */
  guint n_working = 0;
  for (guint i = 0; i < n_asked; i++)
    n_working += !swap_offer (asked[i], &job, NULL);
  while (n_working-- > 0)
    await (&job.left);
  sem_destroy (&job.left);
}

guint fk_pool_keep_to_quota (guint n_cores, const char *quota)
{
  char *end;
  guint64 share = g_ascii_strtoull (quota, &end, 10), period = g_ascii_strtoull (end, NULL, 10);

  return share > 0 && period > 0 ? (guint) MIN (n_cores, (share - 1) / period + 1) : n_cores;
}

/* More threads than a container's quota would use it up early, and then all wait out the period. */
guint fk_pool_count_cores (void)
{
  cpu_set_t allowed;
  g_autofree char *quota = NULL;
  guint n_cores = sched_getaffinity (0, sizeof allowed, &allowed) == 0
      ? (guint) CPU_COUNT (&allowed)
      : g_get_num_processors ();

  g_file_get_contents ("/sys/fs/cgroup/cpu.max", &quota, NULL, NULL);
  return fk_pool_keep_to_quota (n_cores, quota ?: "max");
}
