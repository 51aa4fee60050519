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

/* Returns: the memory that a kernel of @plan takes at most, besides its frames and its compiler */
guint64 fk_plan_count_own_bytes (const FkPlan *plan);
/* Fails with FK_ERROR_LIMIT if that is too much. */
gboolean fk_plan_check_memory (const FkPlan *plan, GError **error);
