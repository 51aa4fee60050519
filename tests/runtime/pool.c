/* The worker threads.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "backend/pool.h"

#include "runtime.h"

#define MAX_PARTS 40
#define MAX_THREADS 6

typedef struct {
  guint n_threads;
  int visits[MAX_PARTS], is_seated[MAX_THREADS];
} Tally;

static void visit (gpointer data, guint part, guint n_parts, guint seat)
{
  Tally *tally = data;
  g_assert_cmpuint (seat, <, tally->n_threads);
  g_assert_cmpint (g_atomic_int_add (&tally->is_seated[seat], 1), ==, 0);
  if (part % 7 == 0)
    g_thread_yield ();
  tally->visits[part]++;
  g_atomic_int_set (&tally->is_seated[seat], 0);
}

static gpointer run_jobs (gpointer unused)
{
  for (guint i = 0; i < 300; i++) {
    Tally tally = { .n_threads = i % MAX_THREADS + 1 };
    guint n_parts = i % (MAX_PARTS + 1);
    fk_pool_run (visit, &tally, n_parts, tally.n_threads);
    for (guint part = 0; part < MAX_PARTS; part++)
      g_assert_cmpint (tally.visits[part], ==, part < n_parts);
  }
  return NULL;
}

static void test_each_part_once (void)
{
  run_side_by_side (run_jobs, NULL, 4);
}

/* Ends only if all parts run at the same time. */
static void meet (gpointer data, guint part, guint n_parts, guint seat)
{
  g_atomic_int_inc ((int *) data);
  for (guint tries = 0; g_atomic_int_get ((int *) data) < (int) n_parts; tries++) {
    g_assert_cmpuint (tries, <, 20000);
    g_usleep (1000);
  }
}

static void test_parts_overlap (void)
{
  for (guint i = 0; i < 20; i++) {
    int n_arrived = 0;
    fk_pool_run (meet, &n_arrived, 4, 4);
  }
}

static void test_quota (void)
{
  g_assert_cmpuint (fk_pool_keep_to_quota (64, "max 100000\n"), ==, 64);
  g_assert_cmpuint (fk_pool_keep_to_quota (64, "200000 100000\n"), ==, 2);
  g_assert_cmpuint (fk_pool_keep_to_quota (64, "250000 100000\n"), ==, 3);
  g_assert_cmpuint (fk_pool_keep_to_quota (64, "1000 100000\n"), ==, 1);
  g_assert_cmpuint (fk_pool_keep_to_quota (4, "800000 100000\n"), ==, 4);
}

void add_pool_tests (void)
{
  g_test_add_func ("/pool/keeps-to-the-quota-of-a-container", test_quota);
  g_test_add_func ("/pool/racing-jobs-run-each-part-once", test_each_part_once);
  g_test_add_func ("/pool/parts-run-at-the-same-time", test_parts_overlap);
}
