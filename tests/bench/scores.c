/* The table of results, and its summary: the spread of time over floor, and the worst jobs.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#include "scores.h"

#include <math.h>
#include <stdio.h>

static double get_ratio (const Score *score)
{
  return score->microseconds / score->floor_microseconds;
}

static gboolean misses_target (const Score *score)
{
  return score->job->target > 0 && get_ratio (score) > score->job->target;
}

void score_print_headings (void)
{
  printf ("# us\tfloor\tratio\ttarget\tpasses\tcompile ms\tjob\tschedule\n");
}

void score_print (const Score *score)
{
  printf ("%.2f\t%.2f\t%.2f\t", score->microseconds, score->floor_microseconds, get_ratio (score));
  if (score->job->target > 0)
    printf ("%g %s", score->job->target, misses_target (score) ? "MISS" : "met");
  printf ("\t%u\t%.0f\t%s\t%s\n", score->n_passes, score->compile_milliseconds, score->job->name,
      score->schedule);
}

static int compare_worst_first (const void *a, const void *b)
{
  return (get_ratio (a) < get_ratio (b)) - (get_ratio (a) > get_ratio (b));
}

static void summarise (const char *title, const Score *worst_first, guint n, guint n_worst)
{
  double log_sum = 0;
  guint n_targets = 0, n_missed = 0;
  const Score *slowest_compile = worst_first;
  for (const Score *score = worst_first; score < worst_first + n; score++) {
    log_sum += log (get_ratio (score));
    n_targets += score->job->target > 0;
    n_missed += misses_target (score);
    if (score->compile_milliseconds > slowest_compile->compile_milliseconds)
      slowest_compile = score;
  }

  printf (
      "# %u %s jobs, time over floor: geometric mean %.2f; best %.2f, quartiles %.2f %.2f %.2f, "
      "worst %.2f\n",
      n, title, exp (log_sum / n), get_ratio (&worst_first[n - 1]),
      get_ratio (&worst_first[n * 3 / 4]), get_ratio (&worst_first[n / 2]),
      get_ratio (&worst_first[n / 4]), get_ratio (worst_first));
  if (n_targets > 0)
    printf ("# %u of %u targets are met\n", n_targets - n_missed, n_targets);
  printf ("# The longest compile takes %.0f ms: %s\n", slowest_compile->compile_milliseconds,
      slowest_compile->job->name);
  for (guint i = 0; n > n_worst && i < n_worst; i++) {
    printf ("# ");
    score_print (&worst_first[i]);
  }
}

void scores_summarise (const GArray *scores, guint n_worst)
{
  for (gboolean is_drawn = FALSE; is_drawn <= TRUE; is_drawn++) {
    g_autoptr (GArray) group = g_array_new (FALSE, FALSE, sizeof (Score));
    for (guint i = 0; i < scores->len; i++) {
      if (g_array_index (scores, Score, i).job->is_drawn == is_drawn)
        g_array_append_val (group, g_array_index (scores, Score, i));
    }
    g_array_sort (group, compare_worst_first);
    if (group->len > 1)
      summarise (is_drawn ? "drawn" : "listed", (gpointer) group->data, group->len, n_worst);
  }
}
