/* How long a step of work takes in a harness.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "harness.h"

/* Does, or queues, the work for one result. */
typedef gboolean (*StepFunc) (const Harness *harness, guint set, gpointer data, GError **error);

/* Trades a little precision for a tenth of the time, from now on. */
void clock_hurry (void);

/* Returns: the microseconds for which this thread has run, whatever else the machine has done */
double clock_read_thread (void);
/* Returns: the same for all threads together */
double clock_read_process (void);

/* Afterwards the outputs hold what the timed steps wrote.
 * Returns: the microseconds of a step, which are the median of rounds on a GPU and their minimum on
 *   the CPU; or NAN with @error set */
double clock_time (const Harness *harness, StepFunc step, gpointer data, GError **error);
