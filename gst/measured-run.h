/* What FkMeasureMeta holds. The plugin writes it, and the hand-off library reads it.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/measures.h>

#define FK_MEASURE_META "FkMeasureMeta"
/* The meta's only field is an array of the boxed type of this name. */
#define FK_MEASURE_FIELD "runs"
#define FK_MEASURED_RUN_TYPE "FkMeasuredRun"

typedef struct {
  FkMeasures *measures;
  guint item; /* The run's frame has this place in a batch. */
  gint input; /* In fkbatch, this is the number of that frame's pad. Otherwise it is -1. */
} FkMeasuredRun;

/* Waits for @run, and appends what it has found to @list, an array of FkMeasurement. */
static inline gboolean fk_measured_run_read (const FkMeasuredRun *run, GArray *list, GError **error)
{
  guint count;
  const FkMeasurement *found = fk_measures_read (run->measures, &count, error);

  for (guint i = 0; found && i < count; i++) {
    FkMeasurement measurement = found[i];
    measurement.item += run->item;
    measurement.input = MAX (measurement.input, run->input);
    g_array_append_val (list, measurement);
  }
  return found != NULL;
}
