/* The table of results, and its summary: the spread of time over floor, and the worst jobs.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "job.h"

typedef struct {
  const Job *job;
  const char *schedule;
  double microseconds, floor_microseconds, compile_milliseconds;
  guint n_passes;
} Score;

void score_print_headings (void);
void score_print (const Score *score);

/* Sums up the listed jobs of @scores, and then the drawn ones. */
void scores_summarise (const GArray *scores, guint n_worst);
