/* The state of a kernel from run to run: its values, its regions, its history, and the passes that
 * each run needs. SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <fkfuse/kernel.h>

#include "plan/plan.h"

typedef struct FkRunState FkRunState;

/* The passes of @plan that a run needs. The arrays have an entry for each pass and each buffer. */
typedef struct {
  const FkPlan *plan;
  gboolean *runs_pass, *needs_buffer;
  gboolean has_tables; /* They have been filled, for these live values. */
  guint32 table_values[FK_MAX_VALUES];
} FkPassChoice;

/* @applied must outlast the state. */
FkRunState *fk_run_state_new (struct FkApplied *applied);
void fk_run_state_free (FkRunState *state);

/* These implement the public functions of the same names, such as fk_kernel_set_params(), whose
 * contracts are in <fkfuse/kernel.h>. */
gboolean fk_run_state_set_params (FkRunState *state, const FkParams *params, GError **error);
/* After this, runs are refused until new values are set. */
void fk_run_state_unset_params (FkRunState *state);
guint fk_run_state_set_regions (FkRunState *state, const FkRegion *regions, guint n_regions);
gboolean fk_run_state_check_regions (const FkRunState *state, GError **error);
void fk_run_state_set_overlays (FkRunState *state, const FkOverlay *overlays, guint n_overlays);
void fk_run_state_set_geometry (FkRunState *state, guint input, const FkInputGeometry *geometry);
gboolean fk_run_state_will_write (const FkRunState *state, guint output);
guint fk_run_state_get_items (const FkRunState *state, guint output, FkItem *items);
void fk_run_state_reset (FkRunState *state);
gboolean fk_run_state_will_keep (const FkRunState *state);
gboolean fk_run_state_drain (FkRunState *state);

/* Returns: whether the next runs of two kernels of one chain have the same values and passes,
 * leaving aside what alternating buffers need */
gboolean fk_run_state_runs_alike (const FkRunState *a, const FkRunState *b);
/* Returns: whether they also use the same half of those */
gboolean fk_run_state_has_same_half (const FkRunState *a, const FkRunState *b);

/* Returns: whether the next run reads its inputs, as all do but one that drains a history */
gboolean fk_run_state_reads_inputs (const FkRunState *state);
/* Returns: whether the run that has begun stores state and takes measures */
gboolean fk_run_state_sees_frame (const FkRunState *state);
/* Returns: how many regions its batch has */
guint fk_run_state_count_regions (const FkRunState *state);
/* Moves the count of a history's frames from @from to @state. The caller moves the frames. */
void fk_run_state_take_history (FkRunState *state, FkRunState *from);

/* Readies the feeds, and fills @choice and the values of @arguments. */
gboolean fk_run_state_begin_run (FkRunState *state, const FkRunOptions *options,
    FkArguments *arguments, FkPassChoice *choice, GError **error);

/* Returns: whether the run that has begun writes output number @output */
gboolean fk_run_state_is_writing (const FkRunState *state, guint output);

/* Call it once the run's work is done or queued. */
void fk_run_state_end_run (FkRunState *state, FkPassChoice *choice);
