/* A draft: a plan whose passes are lowered, but not yet fused.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/apply.h"
#include "plan/body-cache.h"
#include "plan/plan.h"
#include "plan/trace.h"

typedef struct {
  FkPlan *plan;
  FkTables *tables;
  guint tables_buffer; /* This buffer of the plan is to hold the tables. */
  GArray *recipes;
  FkBodyCache *cache;
  FkTrace *trace;
} FkDraft;

/* The draft takes @applied over. It adds its bodies to @cache, unless that is NULL. If the schedule
 * has decisions it also takes bodies from there, and then serves only for estimates. */
FkDraft fk_draft_new (FkApplied *applied, FkBodyCache *cache);
void fk_draft_clear (FkDraft *draft);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (FkDraft, fk_draft_clear)

/* Returns: the pass that was made after @number others */
const FkPass *fk_draft_get_pass (const FkDraft *draft, guint number);

/* Puts @pass in the place of the one that was made after @number others. If @pass is NULL, that one
 * is lowered anew, by the present decisions. The other passes do not learn what it reads, so the
 * draft then serves only for estimates.
 * Returns: (transfer full): the pass that was there */
FkPass *fk_draft_replace_pass (const FkDraft *draft, guint number, FkPass *pass);
