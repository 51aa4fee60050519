/* The part of a kernel file's manifest that tells of its inputs and outputs.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/plan.h"

void fk_manifest_print_frames (GString *out, const FkPlan *plan);

/* Plans the chain of @plan again, with the output frames of the manifest @text for what its
 * constraints leave open.
 * Returns: (nullable): that plan, unless it has the frames of @plan or the chain cannot give them
 */
FkPlan *fk_manifest_plan_own_frames (const char *text, const FkPlan *plan);

/* Fails with FK_ERROR_SHAPE unless code for the frames of @keys is right for those of @plan. */
gboolean fk_manifest_check_frames (GKeyFile *keys, const FkPlan *plan, GError **error);
