/* A chain applied to shapes: its stages and its result, with no IR yet.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/chain.h"

/* Takes the arguments of fk_chain_query(), and fails as it does. The stages point into @chain. */
FkContext *fk_chain_apply (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *wishes, guint n_outputs, const FkSchedule *schedule, GError **error);

/* Applies @chain again as @context did, with @params as the present values of its live names. */
gboolean fk_chain_reapply (
    const FkChain *chain, const FkContext *context, const FkParams *params, FkResult *result);

void fk_context_free (FkContext *context);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkContext, fk_context_free)
