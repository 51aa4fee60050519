/* The course of a plan from run to run: its values, its regions, its history, and the passes that
 * each run needs. SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>

#include "plan/plan.h"

typedef struct FkCourse FkCourse;

/* @plan must outlast the course. */
FkCourse *fk_course_new (FkPlan *plan);
void fk_course_free (FkCourse *course);

/* These five are as their namesakes of FkKernel. */
gboolean fk_course_set_params (FkCourse *course, const FkParams *params, GError **error);
guint fk_course_set_regions (FkCourse *course, const FkRegion *regions, guint n_regions);
gboolean fk_course_will_write (const FkCourse *course, guint output);
guint fk_course_get_items (const FkCourse *course, guint output, FkItem *items);
void fk_course_reset (FkCourse *course);

/* Readies the feeds and fills the values of @arguments.
 * Returns: for each pass whether the run needs it; or NULL with @error set */
const gboolean *fk_course_begin_run (
    FkCourse *course, const FkRunOptions *options, FkArguments *arguments, GError **error);

/* Call it once the run's work is done or queued. */
void fk_course_end_run (FkCourse *course);
