/* A chain applied to shapes: its stages and its results, with no IR yet.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "plan/chain.h"
#include "plan/limits.h"

/* One op, applied. */
typedef struct {
  const FkCall *call;
  guint input, output;
  gboolean precedes_mix;
  FkPicture picture; /* Its result. */
} FkAppliedOp;

typedef struct FkApplied {
  FkChain *chain;
  FkParams *params; /* It has been applied with these, if with any. */
  FkContext context;
  FkShape *inputs, *constraints;
  guint n_inputs, n_outputs;
  FkEffort effort;
  GArray *steps; /* FkAppliedOp */
  /* The chain applied once more with the latest live values. The outputs' pictures point into it.
   */
  struct FkApplied *with_live_values;
  FkAppliedOutput outputs[]; /* The shapes follow them. */
} FkApplied;

/* Takes the arguments of fk_chain_query(), and fails as it does. @params may be NULL, and else
 * gives the live names the values that the results' geometry is worked out for. */
FkApplied *fk_chain_apply (const FkChain *chain, const FkShape *inputs, guint n_inputs,
    const FkShape *constraints, guint n_outputs, const FkSchedule *schedule, const FkParams *params,
    GError **error);

/* Returns: (transfer none): what has the sizes that the latest live values make */
static inline const FkApplied *fk_applied_get_sized (const FkApplied *applied)
{
  return applied->context.controls.has_live_size && applied->with_live_values
      ? applied->with_live_values
      : applied;
}

void fk_applied_free (FkApplied *applied);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FkApplied, fk_applied_free)
