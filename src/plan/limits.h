/* The limits on a chain's whole cost, which hold its start to 10 s and 2 GiB beyond its frames.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/plan.h"
#include "stage/stage.h"

/* What the stages so far will take to plan. It starts as zeros. */
typedef struct {
  guint n_stages;
  guint64 instructions;
  guint64 largest_kept_bytes;
} FkEffort;

/* Adds the stages that @graph has gained since the last call. This is quick, so that a chain is
 * refused before any code is built. Fails with FK_ERROR_LIMIT. */
gboolean fk_effort_add_stages (FkEffort *effort, const FkGraph *graph, GError **error);

/* Fails with FK_ERROR_LIMIT if a picture between two ops is too large even as bytes. */
gboolean fk_effort_check_largest (const FkEffort *effort, GError **error);

/* Fails with FK_ERROR_LIMIT if a kernel of @plan would take too much memory besides its frames. */
gboolean fk_plan_check_memory (const FkPlan *plan, GError **error);
