/* A binding: what a general plan needs in order to run on the sizes of one frame.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/apply.h"
#include "plan/plan.h"

/* @applied had a general schedule. Sizes with equal variants can run on one general plan, if the
 * chain and the schedule are the same. */
guint64 fk_applied_get_variant (const FkApplied *applied);

typedef struct {
  /* This is the content of the plan's FK_BUFFER_RECORD, which must be aligned to 16 bytes. */
  guint8 *record;
  /* These sizes replace those of each of the plan's buffers. A block of scratch memory must have
   * FK_SCRATCH_SLACK_BYTES more, which loads may touch. */
  FkPlaneSize planes[][FK_MAX_PLANES];
} FkBinding;

/* @plan is general, and @applied has its variant. The binding needs neither afterwards.
 * Returns: (nullable): NULL for extreme sizes, whose tables or tiles do not fit */
FkBinding *fk_binding_new (const FkPlan *plan, const FkApplied *applied);
void fk_binding_free (FkBinding *binding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkBinding, fk_binding_free)
